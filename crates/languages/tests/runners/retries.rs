//! Runners that try a failed test again. In each project `second` passes on its second try, and `never` on none.

use crate::project::{Project, Run};

#[track_caller]
fn retried_only_second(run: &Run) {
    let tests = run.report.tests.iter();
    let mut found: Vec<_> =
        tests.map(|test| (&test.name, test.outcome.is_red(), run.report.retried.contains(&test.id))).collect();
    found.sort();
    let wanted = [("first", false, false), ("never", true, false), ("second", false, true)];
    let fits = found
        .iter()
        .zip(wanted)
        .all(|(found, (name, red, retried))| found.0.ends_with(name) && (found.1, found.2) == (red, retried));
    assert!(fits && found.len() == 3 && run.report.complete, "{:#?}\n{}", run.report, run.log);
}

fn report(cases: &str, suite: &str) -> Run {
    let mut project = Project::new(&[], &[("given", &format!("<testsuite name='{suite}'>{cases}</testsuite>"))]);
    project.component.report = Some("-".into());
    project.run("cat given; false")
}

#[test]
fn tries_in_a_junit_report_are_one_test() {
    let case = |name: &str, inner: &str| format!("<testcase name='{name}'>{inner}</testcase>");
    let (first, second, never) = (case("first", ""), case("second", ""), case("never", "<failure/>"));
    let surefire = [case("second", "<flakyError/>"), case("never", "<failure/><rerunFailure/>")].concat();
    retried_only_second(&report(&format!("{first}{surefire}"), "shop"));
    let failed = case("second", "<failure/>");
    retried_only_second(&report(&format!("{failed}{never}{first}{never}{second}{never}"), "shop"));
    retried_only_second(&report(&format!("{first}{second}{second}{}{never}", case("never", "")), "pytest"));
    let browsers = report(&format!("<testsuite>{failed}</testsuite><testsuite>{second}</testsuite>"), "shop");
    browsers.shows(&["Failed shop > second", "Passed shop > second #2"]);
    report(&format!("{first}{first}"), "shop").shows(&["Passed shop > first", "Passed shop > first #2"]);
}

#[test]
fn jest_vitest_and_mocha_say_what_they_tried_again() {
    let tests = "let n = 0; it('first', () => {}); it('second', () => { if (!n++) throw Error() }); it('never', () => { throw Error() });";
    let files =
        [("package.json", "{}"), ("a.test.js", &format!("if (typeof jest === 'object') jest.retryTimes(2);\n{tests}"))];
    let project = Project::new(&["node"], &files);
    for command in ["jest", "vitest --globals --retry 2", "mocha --retries 2 a.test.js"] {
        retried_only_second(&project.run(&format!("\"$PROOFRUN_TOOLS\"/runners/node_modules/.bin/{command}")));
    }
}

#[test]
fn a_pytest_plugin_that_tries_again_is_seen_and_so_is_a_second_command() {
    let tests = "import os\ndef test_first(): pass\ndef test_never(): assert 0\ndef test_second():\n    assert os.path.exists('seen') or open('seen', 'w').close()\n";
    let plugin = "from _pytest.runner import runtestprotocol\ndef pytest_runtest_protocol(item):\n    if any(report.failed for report in runtestprotocol(item, log=False)):\n        item._initrequest()\n";
    let project = Project::new(&["pytest"], &[("test_a.py", tests), ("again.py", plugin)]);
    retried_only_second(&project.run("python3 -m pytest -p again"));
    retried_only_second(&project.run("rm seen; pytest || pytest || true"));
}

#[test]
fn nextest_says_what_it_tried_again() {
    let tests = "#[test] fn first() {} #[test] fn never() { panic!() } #[test] fn second() { std::fs::create_dir(\"seen\").unwrap_err(); }";
    let manifest = "[package]\nname = 'a'\nedition = '2021'\n[workspace]\n";
    let project = Project::new(&["cargo-nextest"], &[("Cargo.toml", manifest), ("src/lib.rs", tests)]);
    retried_only_second(&project.run("cargo nextest run --retries 2"));
}
