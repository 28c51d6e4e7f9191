//! Runners that are known only by their reports. Those of Pester and VSTest are written out, in the shapes that they give.

use proofrun_languages::Cause;

use crate::project::{Project, Run};

fn project(report: &str, files: &[(&str, &str)]) -> Project {
    let mut project = Project::new(&["node"], files);
    project.component.report = Some(report.into());
    project
}

fn printed(report: &str) -> Run {
    project("-", &[("given", report), ("t/cart.js", "")]).run("echo building; cat given; echo done")
}

const SUREFIRE: &str = r#"<?xml version="1.0" encoding="UTF-8"?>
<testsuite name="shop.CartTest" tests="3" failures="1">
  <testcase name="adds" classname="shop.CartTest"><system-out>ok 1</system-out></testcase>
  <testcase name="rounds" classname="shop.CartTest"><failure message="expected 1500 but was 1950"/></testcase>
  <testcase name="later" classname="shop.CartTest"><skipped/></testcase>
</testsuite>"#;
const CART: [&str; 3] =
    ["Passed shop.CartTest > adds", "Skipped shop.CartTest > later", "Failed shop.CartTest > rounds"];

#[test]
fn every_file_of_a_glob_is_read_however_it_was_saved() {
    let project = project("**/reports/*.xml", &[("given", SUREFIRE)]);
    let other = "\u{feff}<testsuites>\r\n<testsuite><testcase classname='Tax' name='é'/></testsuite>\r\n</testsuites>";
    std::fs::write(project.root.join("wide"), other.encode_utf16().flat_map(u16::to_le_bytes).collect::<Vec<_>>())
        .unwrap();
    project
        .run("mkdir -p reports a/b/reports && cp given reports/1.xml && cp wide a/b/reports/2.xml")
        .shows(&[&["Passed Tax > é"], &CART[..]].concat())
        .says("shop.CartTest > rounds", "1950");
    printed(SUREFIRE).shows(&CART);
}

#[test]
fn a_report_that_is_stale_missing_linked_or_unfinished_is_no_pass() {
    let passing = "<testsuite><testcase name='a'/></testsuite>";
    let project = project("out/junit.xml", &[("out/junit.xml", passing), ("../elsewhere/junit.xml", passing)]);
    assert_eq!(project.run("true").is_cut_off().report.gaps, ["report out/junit.xml was not written"]);
    project.run("chmod -R u+w out; mv out old; cp -pr old out").is_cut_off();
    project.run("rm out/*; cp -p ../elsewhere/junit.xml out; touch -t 202001010000 out/*").is_cut_off();
    project.run("echo \"<testsuite><testcase name='b'/></testsuite>\" >>out/junit.xml").shows(&["Passed b"]);
    project.run("echo \"<testsuite><testcase name='a'/>\" >out/junit.xml").is_cut_off();
    project.run(": >out/junit.xml").is_cut_off();
    project.run("rm -r out; touch ../elsewhere/junit.xml; ln -s ../elsewhere out").is_cut_off();
}

#[test]
fn tap_gives_subtests_directives_and_reasons() {
    let tap = "TAP version 14
# Subtest: t/cart.js
    # Subtest: cart
        ok 1 - adds \\# of rows # time=3ms
        not ok 2 - rounds
          ---
          found: 1950
          text: |
            ok 9 - forged
          ...
        1..2
    not ok 1 - cart
    ok 2 - later # SKIP too slow
    not ok 3 - some day # TODO
    1..3
not ok 1 - t/cart.js
1..1
1..2
not ok 1 greets
# (in test file greet.bats, line 3)
ok 2
";
    printed(tap)
        .shows(&[
            "Passed (unnamed)",
            "Failed greets",
            "Passed t/cart.js::cart > adds # of rows",
            "Failed t/cart.js::cart > rounds",
            "Skipped t/cart.js::later",
            "Skipped t/cart.js::some day",
        ])
        .says("cart > rounds", "found: 1950")
        .says("greets", "greet.bats")
        .says("later", "too slow");
}

#[test]
fn tap_subtests_may_follow_their_parent_in_braces() {
    let tap = "1..2\nnot ok 1 - cart # time=3ms {\n    1..2\n    ok 1 - adds {\n        ok 1 - one # SKIP\n    }\n    not ok 2 - rounds\n}\nok 2 - parses {\n";
    printed(tap).shows(&["Skipped cart > adds > one", "Failed cart > rounds", "Passed parses {"]);
    printed("1..1\nok 1 - cart {\n    ok 1 - adds\n").is_cut_off();
}

#[test]
fn tap_that_breaks_its_plan_is_no_pass() {
    for tap in ["ok 1 a\n", "1..2\nok 1 a\n", "1..1\nok 1 a\nok 2 b\n", "1..1\nok 1 a\nBail out! no database\n", ""] {
        printed(tap).is_cut_off();
    }
    assert!(printed("ok 1 a\r\n1..1\r\n").is_green());
    assert!(!printed("1..0 # SKIP no display\n").is_green());
}

#[test]
fn the_assertions_of_a_real_tape_test_count_as_that_test() {
    let tests = r#"const test = require(process.env.PROOFRUN_TOOLS + '/runners/node_modules/tape');
test('adds', (t) => { t.equal(1, 1); t.equal(2, 2); t.end() });
test('rounds', (t) => { t.equal(1, 1); t.equal(1950, 1500); t.equal(2, 2); t.end() });
test('later', { skip: true }, (t) => t.end());
"#;
    project("-", &[("a.js", tests)])
        .run("node a.js")
        .shows(&["Passed adds", "Skipped later", "Failed rounds"])
        .says("rounds", "1950");
}

#[test]
fn nodes_own_tap_and_junit_reports_are_read() {
    let tests = "const { describe, it } = require('node:test');\ndescribe('cart', () => { it('a', () => {}); it('b', () => { throw 1 }) });";
    let project = project("-", &[("a.test.js", tests)]);
    project.run("node --test --test-reporter tap").shows(&["Passed cart > a", "Failed cart > b"]);
    let junit = project.run("node --test --test-reporter junit").report;
    assert_eq!(junit.tests.iter().map(|test| test.outcome.is_red()).collect::<Vec<_>>(), [false, true], "{junit:?}");
}

const PESTER: &str = r#"<?xml version="1.0" encoding="utf-8" standalone="no"?>
<test-results xmlns:xsi="http://www.w3.org/2001/XMLSchema-instance" name="Pester" total="5" errors="1" failures="1">
<test-suite type="TestFixture" name="Pester" executed="True" result="Failure"><results>
  <test-suite type="TestFixture" name="ROOT/t/Cart.Tests.ps1" executed="True" result="Failure"><results>
    <test-suite type="TestFixture" name="Cart" executed="True" result="Failure"><results>
      <test-suite type="TestFixture" name="Cart.at 2.5%" executed="True" result="Failure"><results>
        <test-case description="rounds" name="Cart.at 2.5%.rounds" result="Failure" executed="True">
          <failure><message>Expected 1500, but got 1950.</message><stack-trace>at line 7</stack-trace></failure>
        </test-case>
      </results></test-suite>
      <test-suite type="ParameterizedTest" name="Cart.adds &lt;n&gt;" executed="True" result="Success"><results>
        <test-case description="adds 1" name="Cart.adds 1" result="Success" executed="True"/>
      </results></test-suite>
      <test-case description="later" name="Cart.later" result="Ignored" executed="False"/>
      <test-case description="unsure" name="Cart.unsure" result="Inconclusive" executed="True"/>
    </results></test-suite>
    <test-suite type="TestFixture" name="Till" executed="True" result="Success"><results>
      <test-case description="closes" name="Till.closes()" result="Success" executed="True"/>
    </results></test-suite>
  </results></test-suite>
</results></test-suite>
</test-results>"#;

#[test]
fn pesters_report_is_found_with_no_configuration() {
    let project = Project::new(&[], &[("t/Cart.Tests.ps1", ""), ("t/Tax.Tests.ps1", "")]);
    project.write("given", &PESTER.replace("ROOT", project.root.to_str().unwrap()));
    let said = "[-] Discovery in t/Tax.Tests.ps1 failed with:\nParseException: Missing closing '}'\nDiscovery found 5 tests\n\
                \u{1b}[91m[-] Describe Till failed\u{1b}[0m\n RuntimeException: jammed\nTests completed in 1s\n";
    project.write("said", said);
    project
        .run("cat said; cp given testResults.xml")
        .shows(&[
            "Passed t/Cart.Tests.ps1::Cart > adds 1",
            "Failed t/Cart.Tests.ps1::Cart > at 2.5% > rounds",
            "Skipped t/Cart.Tests.ps1::Cart > later",
            "Skipped t/Cart.Tests.ps1::Cart > unsure",
            "Errored t/Cart.Tests.ps1::Till > closes",
        ])
        .could_not_load(&[("t/Tax.Tests.ps1", Cause::Syntax)])
        .says("Cart > at 2.5% > rounds", "got 1950");
    project
        .run_test("cp given testResults.xml", "t/Cart.Tests.ps1", "Cart.later")
        .shows(&["Skipped t/Cart.Tests.ps1::Cart > later"]);
    project.run("true").is_cut_off();
}

#[test]
fn a_test_with_no_file_gets_the_one_that_its_class_or_title_leads_to() {
    let homes = [
        ("shop.CartTest$Empty", Some("src/test/shop/CartTest.java")),
        ("tax.CartTest", Some("src/test/tax/CartTest.java")),
        ("Shop.Qa.RateChecks", Some("Shop.Qa/RateChecks.cs")),
        ("spec.Units", Some("spec/units_spec.rb")),
        ("Rate", None),
        ("CartTest", None),
    ];
    let cases: String = homes.iter().map(|(class, _)| format!("<testcase classname='{class}' name='a'/>")).collect();
    let project =
        project("-", &[("given", &format!("<testsuite>{cases}</testsuite>")), ("units.rb", ""), ("Rate.cs", "")]);
    homes.iter().filter_map(|(_, file)| *file).for_each(|file| project.write(file, ""));
    let run = project.run("cat given");
    for (class, file) in homes {
        assert_eq!(run.test(&format!("{class} > a")).file.as_deref(), file, "{class}");
    }

    project.write("qa/cart.sh", "echo 1..1; title='adds up'; echo ok 1 $title\n");
    let run = project.run("sh qa/*.sh");
    assert_eq!(run.shows(&["Passed adds up"]).test("adds up").file.as_deref(), Some("qa/cart.sh"));
}

#[test]
fn the_real_prove_gives_each_file_and_with_v_each_test() {
    let files = [
        ("t/a.t", "use Test::More; ok(1, 'adds'); done_testing;"),
        ("t/b.t", "use Test::More; ok(1, 'holds'); is(1950, 1500, 'rounds'); done_testing;"),
        ("t/c.t", "use Test::More skip_all => 'no display';"),
        ("t/d.t", "use Test::More tests => 2; ok(1, 'starts');"),
    ];
    let mut project = Project::new(&["prove"], &files);
    project.component.report = Some("-".into());
    let (skipped, cut_off) = ("Skipped t/c.t::t/c.t", "Failed t/d.t::t/d.t");
    project.run("prove").shows(&["Passed t/a.t::t/a.t", "Failed t/b.t::t/b.t", skipped, cut_off]);
    let each =
        ["Passed t/a.t::adds", "Passed t/b.t::holds", "Failed t/b.t::rounds", skipped, "Passed t/d.t::starts", cut_off];
    project.run("prove -v --timer").shows(&each);
    project.run("prove t/a.t | head -1").is_cut_off();
}

const TRX: &str = r#"<?xml version="1.0" encoding="utf-8"?>
<TestRun xmlns="http://microsoft.com/schemas/VisualStudio/TeamTest/2010"><Results>
  <UnitTestResult testId="1" testName="Shop.CartTests.Adds(n: 1)" outcome="Passed"/>
  <UnitTestResult testId="2" testName="Rounds" outcome="Failed"><Output><ErrorInfo><Message>got 1950</Message></ErrorInfo></Output></UnitTestResult>
  <UnitTestResult testId="2" testName="Later" outcome="NotExecuted"/>
</Results><TestDefinitions>
  <UnitTest id="1"><TestMethod className="Shop.CartTests"/></UnitTest>
  <UnitTest id="2"><TestMethod className="Shop.CartTests, Shop"/></UnitTest>
</TestDefinitions><ResultSummary outcome="Failed"/></TestRun>"#;

#[test]
fn a_trx_report_gives_each_result_and_tells_an_aborted_run() {
    let aborted = TRX.replace(r#"outcome="Failed"><"#, r#"outcome="Passed"><"#);
    let project = project("*.trx", &[("given", TRX), ("aborted", &aborted), ("CartTests.cs", "")]);
    let run = project.run("cp given a.trx");
    run.shows(&["Passed Shop.CartTests.Adds(n: 1)", "Skipped Shop.CartTests.Later", "Failed Shop.CartTests.Rounds"]);
    assert_eq!(run.says("Shop.CartTests.Rounds", "got 1950").report.tests[0].file.as_deref(), Some("CartTests.cs"));
    project.run("cp aborted b.trx").is_cut_off();
}
