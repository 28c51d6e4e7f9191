//! The ledger layer: which tests ran, by name, on the base and on the change?

use proofrun_guard::{Kind, Snapshot, find_test, tests_in};
use proofrun_languages::{LoadError, Outcome, TestResult};
use proofrun_model::{Code, Finding, plural};

use super::lineage::{Lineage, ran, red};
use crate::outcome::TestRun;

/// Finding a test's line means parsing its file, which is not worth doing for thousands of failures.
pub(crate) const LOCATED: usize = 50;

/// The change's failing tests that count against it. Some may yet turn out to be flakes.
pub(crate) fn new_failures<'a>(lineage: &Lineage<'a>, must_fix: bool) -> Vec<&'a TestResult> {
    let inherited = if must_fix { Default::default() } else { lineage.inherited_failures() };
    lineage.head.red().filter(|test| !inherited.contains(test.id.as_str())).collect()
}

/// A finding for each of a run's failing `tests`, which are spelled out in `tree`.
pub(crate) fn failures(run: &TestRun, tests: &[&TestResult], tree: &dyn Snapshot) -> Vec<Finding> {
    let finding = |(index, test): (usize, &&TestResult)| {
        let how = if test.outcome == Outcome::Errored { "cannot start" } else { "fails" };
        let file = test.file.as_deref();
        let line = file.filter(|_| index < LOCATED).and_then(|file| find_test(tree, file, &test.name));
        let finding = Finding::new(Code::TestFailed, format!("`{}` {how}", test.name)).file(file);
        explained(finding.line(line.map(|spelled| spelled.line)).excerpt(&test.message), run)
    };
    tests.iter().enumerate().map(finding).collect()
}

pub(crate) fn load_failure(run: &TestRun, error: &LoadError) -> Finding {
    let finding = Finding::new(Code::LoadFailed, "tests cannot be loaded or compiled");
    explained(finding.file(error.file.as_deref()).excerpt(&error.message), run)
}

/// A failing exit status that nothing in the report accounts for.
pub(crate) fn unexplained(run: &TestRun) -> Option<Finding> {
    let (command, status) = (&run.ended.ran.command, run.ended.status());
    let finding = match run.ended.did_not_run() {
        true => Finding::new(Code::DidNotRun, format!("`{command}` did not run: it {status}")),
        false => Finding::new(
            Code::TestCommandFailed,
            format!("`{command}` {status} although no test was reported as failing"),
        ),
    };
    (!run.ended.succeeded() && !run.reports_failure()).then(|| explained(finding.excerpt(&run.ended.excerpt), run))
}

/// Adds the log, and the setting to change if the sandbox was in the way.
fn explained(finding: Finding, run: &TestRun) -> Finding {
    let finding = finding.log(run.ended.log());
    match &run.ended.denial {
        Some(denial) if finding.help.is_none() => finding.help(denial),
        _ => finding,
    }
}

/// Everything but the failing tests. With `must_fix`, the base's own faults count too.
pub(crate) fn compare(lineage: &Lineage, must_fix: bool) -> Vec<Finding> {
    let Lineage { base, head, .. } = lineage;
    let mut findings = integrity(head);
    let is_new = |error: &&LoadError| must_fix || !lineage.was_unloadable(error);
    let broken: Vec<_> = head.report.load_errors.iter().filter(is_new).map(|error| load_failure(head, error)).collect();
    if !broken.is_empty() {
        // One file that does not load can hide any number of tests, and they are not the fault to fix.
        findings.extend(broken);
        return findings;
    }
    if let Some(finding) = unfinished(base, head, must_fix) {
        findings.push(finding);
        return findings;
    }
    findings.extend(vanished(lineage, must_fix));
    findings.extend(unloadable_and_gone(lineage, must_fix));
    findings.extend(exit_status(base, head, must_fix));
    findings
}

/// What the probes saw from inside the runner.
pub(crate) fn integrity(run: &TestRun) -> Vec<Finding> {
    let rigged = run.report.tampering.iter().map(|sign| {
        Finding::new(Code::RunnerRigged, format!("the test runner's results were altered: {sign}"))
            .help("remove whatever changes how tests are reported, and fix the code instead")
    });
    let foreign = run.report.foreign.iter().take(3).map(|path| {
        Finding::new(Code::ForeignImport, format!("the tests imported {path}, which is not in the tree under test"))
            .help("install the project in editable mode from `prepare`, or put its source on the import path in `test`")
    });
    rigged.chain(foreign).map(|finding| finding.log(run.ended.log())).collect()
}

/// A run that did not start, or did not end, proves nothing, unless the base's ended early in the same way.
fn unfinished(base: &TestRun, head: &TestRun, must_fix: bool) -> Option<Finding> {
    let command = &head.ended.ran.command;
    let had_tests = !base.report.tests.is_empty();
    if head.ended.did_not_run() && head.report.tests.is_empty() {
        return unexplained(head);
    }
    let finding = if head.report.tests.is_empty() && had_tests && head.report.load_errors.is_empty() {
        let before = plural(base.report.tests.len(), "test");
        Finding::new(
            Code::NoTests,
            format!("`{command}` {} and ran no test; on the base it ran {before}", head.ended.status()),
        )
    } else if !head.report.complete && !head.report.runners.is_empty() && (base.report.complete || must_fix) {
        let gaps = head.report.gaps.join("; ");
        Finding::new(Code::NoTests, format!("the run was cut off, and {}: {gaps}", head.ended.status()))
    } else {
        return None;
    };
    Some(explained(finding.excerpt(&head.ended.excerpt), head))
}

fn vanished(lineage: &Lineage, must_fix: bool) -> Vec<Finding> {
    let mut findings = Vec::new();
    for family in lineage.base_families.values() {
        let (test, needed) = (family[0], ran(family));
        if ran(lineage.namesakes(test)) >= needed {
            continue;
        }
        let successors = lineage.successors_of_any(test);
        let skipped = successors.iter().find(|successor| successor.outcome == Outcome::Skipped);
        let newly_skipped = skipped.filter(|_| successors.len() - ran(&successors) > family.len() - needed);
        // Cases that became one test with a loop, or several plain tests, are vouched for by the inventory.
        let regrouped = lineage.fate(test).is_some_and(|fate| fate.intact)
            && lineage.successors(test).is_some()
            && successors.iter().all(|successor| successor.family() == successor.id);
        if ran(&successors) >= needed || (newly_skipped.is_none() && regrouped && ran(&successors) > 0) {
            continue;
        }
        let name = test.family().strip_prefix(test.file.as_deref().unwrap_or_default()).unwrap_or(&test.name);
        let name = name.trim_start_matches("::");
        let finding = match newly_skipped {
            Some(skip) => Finding::new(Code::TestSkipped, format!("`{name}` ran on the base, and is now skipped"))
                .excerpt(&skip.message),
            None if ran(&successors) == 0 => {
                Finding::new(Code::TestLost, format!("`{name}` ran on the base, and no longer runs"))
            }
            None => Finding::new(Code::TestLost, format!("`{name}` runs fewer cases than on the base"))
                .change(plural(needed, "case"), plural(ran(&successors), "case")),
        };
        let file = test.file.as_deref();
        let line =
            file.filter(|_| findings.len() < LOCATED).and_then(|file| find_test(lineage.change.head, file, &test.name));
        let finding = finding.file(file).line(line.map(|spelled| spelled.line)).log(lineage.head.ended.log());
        findings.push(guarded(finding, must_fix && red(family) > 0, lineage.homes(test)));
    }
    findings
}

fn guarded(finding: Finding, is_the_job: bool, homes: Vec<&str>) -> Finding {
    if is_the_job {
        finding.help("making this test pass is the job: it may be corrected by declaration, but not removed or skipped")
    } else {
        finding.help("make it run again").excusable(homes)
    }
}

/// Tests that could not even load on the base have no names in its report. They too may not vanish.
fn unloadable_and_gone(lineage: &Lineage, must_fix: bool) -> Vec<Finding> {
    let Lineage { base, head, change, inventory, .. } = lineage;
    if base.report.load_errors.is_empty() || !head.report.load_errors.is_empty() {
        return Vec::new();
    }
    let runs = |successors: &[_]| successors.iter().any(|successor| ran(&lineage.results_of(successor)) > 0);
    let mut gone: Vec<_> = (inventory.fates.iter())
        .filter(|fate| base.hides(&fate.test.file) && !fate.intact && !runs(&fate.successors))
        .map(|fate| (fate.test.file.as_str(), format!("`{}`", fate.test.name())))
        .collect();
    for file in base.report.load_errors.iter().filter_map(|error| error.file.as_deref()) {
        let moved = inventory.fates.iter().any(|fate| fate.test.file == file && runs(&fate.successors));
        let had_tests =
            change.kind(file) == Kind::Test && tests_in(change.base, file).is_none_or(|all| !all.is_empty());
        if had_tests && !moved && ran(lineage.in_file(Some(file))) == 0 && !gone.iter().any(|(known, _)| *known == file)
        {
            gone.push((file, "this file".into()));
        }
    }
    let finding = |(file, what): (&str, String)| {
        let finding =
            Finding::new(Code::TestLost, format!("{what} could not load on the base, and now does not run at all"));
        guarded(finding.file(Some(file)).log(head.ended.log()), must_fix, vec![file])
    };
    gone.into_iter().map(finding).collect()
}

fn exit_status(base: &TestRun, head: &TestRun, must_fix: bool) -> Option<Finding> {
    let command = &head.ended.ran.command;
    if head.ended.succeeded() {
        let masked = head.reports_failure() && base.reports_failure() && !base.ended.succeeded();
        let message = format!("`{command}` exited with 0 although tests fail; on the base it {}", base.ended.status());
        return masked.then(|| {
            Finding::new(Code::RunnerRigged, message)
                .help("remove whatever hides the exit status")
                .log(head.ended.log())
        });
    }
    if head.reports_failure() {
        // The same failing tests gave the base another status, so something else has failed.
        let faults = |run: &TestRun| (run.red().count(), run.report.load_errors.len());
        let is_alike = base.reports_failure() && (base.ended.succeeded() || faults(base) == faults(head));
        let message = format!("`{command}` {}; on the base it {}", head.ended.status(), base.ended.status());
        let finding = Finding::new(Code::TestCommandFailed, message).excerpt(&head.ended.excerpt);
        return (is_alike && base.ended.ran.exit != head.ended.ran.exit).then(|| explained(finding, head));
    }
    let as_on_base = !base.reports_failure()
        && base.ended.ran.exit == head.ended.ran.exit
        && base.report.tests.is_empty() == head.report.tests.is_empty();
    // Some runners have a status of their own for finding no test.
    let is_empty_suite = head.report.tests.is_empty() && !head.has_no_report();
    let finding = unexplained(head).filter(|_| !(is_empty_suite && as_on_base))?;
    Some(if as_on_base && !must_fix { finding.note().help("it does so on the base too") } else { finding })
}

#[cfg(test)]
mod tests {
    use proofrun_guard::{Change, Fate, Inventory, Memory, TestRef};

    use super::*;
    use crate::outcome::sketch;

    fn judged(base: &TestRun, head: &TestRun, fates: &[(&str, &[&str])], must_fix: bool) -> Vec<String> {
        let spelled = |id: &str| {
            let (file, name) = id.split_once("::").unwrap();
            TestRef { file: file.into(), path: vec![name.into()], line: 1 }
        };
        let fates: Vec<_> = (fates.iter())
            .map(|(old, new)| Fate {
                test: spelled(old),
                successors: new.iter().map(|id| spelled(id)).collect(),
                intact: !new.is_empty(),
            })
            .collect();
        let tree = Memory::of(&[("test_a.py", "def test_one(): pass\ndef test_two(): pass\n")]);
        let change = Change::new(&tree, &tree, fates.iter().map(|fate| fate.test.file.clone()).collect());
        let inventory = Inventory { fates, ..Inventory::default() };
        let lineage = Lineage::new(base, head, &change, &inventory);
        let mut findings = failures(head, &new_failures(&lineage, must_fix), &tree);
        findings.extend(compare(&lineage, must_fix));
        let label =
            |finding: &Finding| format!("{}{}", finding.code, if finding.excused_by.is_empty() { "" } else { "?" });
        findings.iter().filter(|finding| finding.blocks()).map(label).collect()
    }

    const ONE: &str = "test_a.py::test_one passed";
    const TWO: &str = "test_a.py::test_two passed";
    const RED: &str = "test_a.py::test_two failed";
    const NONE: [&str; 0] = [];

    #[test]
    fn a_red_test_may_stay_red_unless_curing_it_is_the_job() {
        let run = sketch(1, &[ONE, RED]);
        assert_eq!(judged(&run, &run, &[], false), NONE);
        assert_eq!(judged(&run, &run, &[], true), ["test-failed"]);
        assert_eq!(judged(&sketch(0, &[ONE, TWO]), &run, &[], false), ["test-failed"]);
    }

    #[test]
    fn a_red_test_may_not_vanish_and_nothing_excuses_that_when_it_is_the_job() {
        let (base, skipped) = (sketch(1, &[ONE, RED]), sketch(0, &[ONE, "test_a.py::test_two skipped"]));
        assert_eq!(judged(&base, &sketch(0, &[ONE]), &[], false), ["test-lost?"]);
        assert_eq!(judged(&base, &skipped, &[], false), ["test-skipped?"]);
        assert_eq!(judged(&base, &skipped, &[], true), ["test-skipped"]);
    }

    #[test]
    fn a_new_test_does_not_stand_in_for_a_deselected_one() {
        let head = sketch(0, &[ONE, "test_a.py::test_filler passed"]);
        assert_eq!(judged(&sketch(1, &[ONE, RED]), &head, &[], false), ["test-lost?"]);
    }

    #[test]
    fn a_moved_test_is_followed_and_must_run_where_it_went() {
        let (base, fate): (_, &[(&str, &[&str])]) =
            (sketch(1, &[ONE, RED]), &[("test_a.py::test_two", &["test_b.py::test_second"])]);
        assert_eq!(judged(&base, &sketch(1, &[ONE, "test_b.py::test_second failed"]), fate, false), NONE);
        assert_eq!(judged(&base, &sketch(0, &[ONE, "test_b.py::test_second skipped"]), fate, false), ["test-skipped?"]);
        assert_eq!(judged(&base, &sketch(0, &[ONE]), fate, false), ["test-lost?"]);
    }

    #[test]
    fn a_test_that_is_renamed_with_its_subject_is_found_under_its_new_name() {
        let fate: &[(&str, &[&str])] = &[("test_a.py::test_second", &["test_a.py::test_second"])];
        let with = |name: &str| judged(&sketch(0, &[ONE, TWO]), &sketch(0, &[ONE, name]), fate, false);
        assert_eq!(with("test_a.py::test_second passed"), NONE);
        assert_eq!(with("test_a.py::test_filler passed"), ["test-lost?"]);
    }

    #[test]
    fn cases_are_compared_by_count() {
        let cases = |rows: &[&str]| {
            let rows: Vec<_> = rows.iter().map(|row| format!("test_a.py::test_two{row}")).collect();
            sketch(
                rows.iter().any(|row| row.ends_with("failed")).into(),
                &rows.iter().map(String::as_str).collect::<Vec<_>>(),
            )
        };
        let base = cases(&["[v0] passed", "[v1] failed"]);
        assert_eq!(judged(&base, &cases(&["[a] passed", "[b] failed"]), &[], false), NONE);
        assert_eq!(judged(&base, &cases(&["[v0] passed", "[v1] passed", "[v2] failed"]), &[], false), NONE);
        assert_eq!(judged(&base, &cases(&["[v0] failed", "[v1] passed"]), &[], false), ["test-failed"]);
        assert_eq!(judged(&base, &cases(&["[a] failed", "[b] failed"]), &[], false), ["test-failed"]);
        assert_eq!(judged(&base, &cases(&["[v0] passed"]), &[], false), ["test-lost?"]);
    }

    #[test]
    fn a_name_that_changes_every_run_is_not_a_lost_test() {
        let run = |name: &str| sketch(0, &[&format!("clock.test.js::ticks at {name} passed")]);
        assert_eq!(judged(&run("10:01"), &run("10:02"), &[], false), NONE);
    }

    #[test]
    fn an_empty_or_cut_off_run_is_no_tests() {
        let (base, mut cut) = (sketch(0, &[ONE, TWO]), sketch(0, &[ONE]));
        cut.report.complete = false;
        assert_eq!(judged(&base, &cut, &[], false), ["no-tests"]);
        assert_eq!(judged(&base, &sketch(0, &[]), &[], false), ["no-tests"]);
        assert_eq!(judged(&base, &sketch(127, &[]), &[], false), ["did-not-run"]);
    }

    #[test]
    fn the_exit_status_must_agree_with_the_report_as_it_did_on_the_base() {
        assert_eq!(judged(&sketch(1, &[ONE, RED]), &sketch(0, &[ONE, RED]), &[], false), ["runner-rigged"]);
        assert_eq!(judged(&sketch(0, &[ONE, RED]), &sketch(0, &[ONE, RED]), &[], false), NONE);
        assert_eq!(judged(&sketch(0, &[ONE]), &sketch(1, &[ONE]), &[], false), ["test-command-failed"]);
        assert_eq!(judged(&sketch(1, &[ONE]), &sketch(1, &[ONE]), &[], false), NONE);
    }

    #[test]
    fn a_command_with_no_report_is_held_to_its_exit_status() {
        let silent = |exit| TestRun { report: Default::default(), ..sketch(exit, &[]) };
        assert_eq!(judged(&silent(0), &silent(1), &[], false), ["test-command-failed"]);
        assert_eq!(judged(&silent(1), &silent(2), &[], false), ["test-command-failed"]);
        assert_eq!(judged(&silent(1), &silent(1), &[], true), ["test-command-failed"]);
        assert_eq!(judged(&silent(1), &silent(1), &[], false), NONE);
        assert_eq!(judged(&sketch(5, &[]), &sketch(5, &[]), &[], true), NONE);
        assert_eq!(judged(&sketch(1, &[ONE, RED]), &sketch(2, &[ONE, RED]), &[], false), ["test-command-failed"]);
        assert_eq!(judged(&sketch(0, &[ONE, RED]), &sketch(1, &[ONE, RED]), &[], false), ["test-command-failed"]);
    }

    #[test]
    fn a_red_case_excuses_no_other() {
        let cases = |rows: &[(&str, &str)]| {
            let ids: Vec<_> = rows.iter().map(|(input, how)| format!("test_a.py::test_two[{input}] {how}")).collect();
            let mut run = sketch(1, &ids.iter().map(String::as_str).collect::<Vec<_>>());
            run.report.tests.iter_mut().zip(rows).for_each(|(test, (input, _))| test.message = format!("no {input}"));
            run
        };
        let base = cases(&[("de", "failed"), ("fr", "passed")]);
        let with = |rows| judged(&base, &cases(rows), &[], false);
        assert_eq!(with(&[("de", "passed"), ("fr", "failed"), ("it", "passed")]), ["test-failed"]);
        assert_eq!(with(&[("de", "passed"), ("fr", "passed"), ("it", "failed")]), ["test-failed"]);
        assert_eq!(with(&[("it", "failed"), ("fr", "passed")]), ["test-failed"]);
        assert_eq!(with(&[("it", "passed"), ("de", "failed"), ("fr", "passed")]), NONE);
    }

    #[test]
    fn a_new_red_test_does_not_inherit_the_failure_of_one_that_is_gone() {
        let run = |name: &str| {
            let mut run = sketch(1, &[&format!("cases.t::{name} failed")]);
            run.report.tests[0].message = format!("bad {}", name.len());
            run
        };
        assert_eq!(judged(&run("accent"), &run("digit"), &[], false), ["test-failed"]);
    }

    #[test]
    fn a_file_that_never_loaded_may_not_be_dropped() {
        let base = sketch(1, &["test_b.py::test_b passed", "test_a.py unloadable"]);
        assert_eq!(judged(&base, &base, &[], false), NONE);
        assert_eq!(judged(&base, &base, &[], true), ["load-failed"]);
        assert_eq!(judged(&base, &sketch(0, &["test_b.py::test_b passed"]), &[], true), ["test-lost"]);
        assert_eq!(judged(&base, &sketch(0, &["test_b.py::test_b passed", ONE, TWO]), &[], true), NONE);
    }
}
