//! New tests must fail on today's code, for a right reason.

use proofrun_gate::{Acceptance, Probe, Verdict};
use proofrun_model::Code;

use crate::shop::{Expect, FIXED, Files, Shop, claim, discount_test};

claims![
    only_an_assertion_an_exception_or_a_missing_name_is_a_right_reason,
    a_file_must_load_or_lack_only_a_name,
    a_guard_must_be_seen_to_pass,
    the_diff_holds_tests_and_their_support_alone,
    a_new_fixture_may_not_break_the_old_tests,
    new_tests_are_linted,
    a_linter_in_the_test_script_may_stop_at_the_missing_name,
    a_rust_file_that_does_not_compile_masks_no_other,
];

const NEW: &str = "tests/test_new.py";

fn probe(shop: &Shop, files: Files, tests: &[Acceptance]) -> Verdict {
    shop.gate().probe(Probe { tree: shop.tree(files), tests: tests.into(), declarations: Vec::new() }).unwrap()
}

fn faults(verdict: &Verdict) -> Vec<(u32, Code)> {
    verdict.blocking().map(|finding| (finding.requirement.unwrap(), finding.code)).collect()
}

fn only_an_assertion_an_exception_or_a_missing_name_is_a_right_reason() {
    let tests = "import pytest\n\nimport cart\n\n\
        @pytest.fixture\ndef basket():\n    return cart.Basket()\n\n\
        def test_0():\n    assert cart.discounted(2000, 25) == 1500\n\n\
        def test_1():\n    assert cart.subtotal(None) == 0\n\n\
        def test_2():\n    assert cart.taxed(100) == 120\n\n\
        def test_3(basket):\n    assert basket.total() == 0\n\n\
        def test_4():\n    assert cart.discounted(2000, 25) > 0\n\n\
        @pytest.mark.skip\ndef test_5():\n    assert False\n\n\
        def test_6(no_such_fixture):\n    assert False\n\n\
        def test_7():\n    assert discounted(2000, 25) == 1500\n";
    let claims: Vec<_> = (0..9).map(|number| claim(number, NEW, &format!("test_{number}"))).collect();
    let verdict = probe(&Shop::cart("test = 'python3 -m pytest'", &[]), &[(NEW, tests)], &claims);
    let wrong = Code::TestWrongReason;
    assert_eq!(
        faults(&verdict),
        [(4, Code::TestPassesAlready), (5, wrong), (6, wrong), (7, wrong), (8, Code::TestMissing)]
    );
}

fn a_linter_in_the_test_script_may_stop_at_the_missing_name() {
    let head = "const assert = require('node:assert');\nconst { it } = require('node:test');\n";
    let test = |name: &str| format!("{head}it('{name}', () => assert.equal(require('./sum').{name}(2), 4));\n");
    let lint = "! grep -q double *.test.js || { echo 'double not found in ./sum  import/named'; exit 1; }\n\
        ! grep -q debugger *.test.js || { echo 'no-debugger'; exit 1; }\n";
    let shop = Shop::of(&[
        ("package.json", r#"{"scripts": {"test": "sh lint.sh && node --test"}}"#),
        ("lint.sh", lint),
        ("sum.js", "exports.square = (n) => n * n;\n"),
        ("square.test.js", &test("square")),
    ]);
    let with = |name: &str| probe(&shop, &[("new.test.js", &test(name))], &[claim(1, "new.test.js", name)]);
    with("double").passes();
    with("debugger").blocked_by(&["test-wrong-reason"]).says("no-debugger");
}

fn a_guard_must_be_seen_to_pass() {
    let shop = Shop::cart("", &[]);
    let guards = [Acceptance { guard: true, ..claim(1, NEW, "test_percent_off") }];
    let holding = discount_test().replace("1500", "1975");
    probe(&shop, &[(NEW, &holding)], &guards).passes();
    probe(&shop, &[(NEW, &discount_test())], &guards).blocked_by(&["test-wrong-reason"]).says("fails on today's code");
    let unloadable = format!("from cart import taxed\n{holding}");
    probe(&shop, &[(NEW, &unloadable)], &guards).blocked_by(&["test-wrong-reason"]).says("does not load");
}

fn a_file_must_load_or_lack_only_a_name() {
    let (shop, claims) = (Shop::cart("", &[]), [claim(1, NEW, "test_percent_off")]);
    let with = |first_line: &str| probe(&shop, &[(NEW, &format!("{first_line}\n{}", discount_test()))], &claims);
    with("from cart import taxed").passes();
    with("def broken(:").blocked_by(&["test-wrong-reason"]).says("syntax error");
    with("1 / 0").blocked_by(&["test-wrong-reason"]).says("ZeroDivisionError");
}

fn the_diff_holds_tests_and_their_support_alone() {
    let (shop, test) = (Shop::cart("", &[]), discount_test());
    let claims = [claim(1, NEW, "test_percent_off")];
    probe(&shop, &[(NEW, &test), ("cart.py", FIXED)], &claims).blocked_by(&["not-a-test"]);
    probe(&shop, &[(NEW, &test)], &[claim(1, "cart.py", "test_percent_off")]).blocked_by(&["test-misplaced"]);
    let sharing = [claims[0].clone(), Acceptance { held_out: true, ..claims[0].clone() }];
    probe(&shop, &[(NEW, &test)], &sharing).blocked_by(&["test-misplaced"]);
    assert_eq!(shop.started(), ["base test"]);
    probe(&shop, &[(NEW, &test), ("tests/data/prices.csv", "1,2\n"), ("tests/more/__init__.py", "")], &claims).passes();
    assert_eq!(shop.started(), ["probe"]);
}

fn a_new_fixture_may_not_break_the_old_tests() {
    let files = [(NEW, &*discount_test()), ("tests/__init__.py", "import no_such_library\n")];
    assert!(
        !probe(&Shop::cart("", &[]), &files, &[claim(1, NEW, "test_percent_off")]).says("no_such_library").passed()
    );
}

fn new_tests_are_linted() {
    let shop = Shop::cart("lint = 'ruff check --select F --no-cache'", &[]);
    let verdict =
        probe(&shop, &[(NEW, &discount_test())], &[claim(1, NEW, "test_percent_off")]).says("`os` imported but unused");
    assert_eq!(faults(&verdict), [(1, Code::LintFailed)]);
}

fn a_rust_file_that_does_not_compile_masks_no_other() {
    let shop = Shop::of(&[
        ("proofrun.toml", "[[component]]\nname = 'sums'\ntest = 'cargo test'\nbuild = ''\nlint = ''\ntypecheck = ''"),
        (
            "Cargo.toml",
            "[package]\nname = 'sums'\nversion = '0.1.0'\nedition = '2021'\n[lib]\ndoctest = false\ntest = false\n",
        ),
        ("src/lib.rs", "pub fn double(n: i32) -> i32 {\n    n + n\n}\n"),
    ]);
    let test = |call: &str| format!("#[test]\nfn works() {{\n    assert_eq!(sums::{call}, 12);\n}}\n");
    let files =
        [("tests/a.rs", &*test("triple(4)")), ("tests/b.rs", &test("double(6)")), ("tests/c.rs", &test("double(6"))];
    let claims: Vec<_> = (1..).zip(files).map(|(number, (file, _))| claim(number, file, "works")).collect();
    assert_eq!(faults(&probe(&shop, &files, &claims)), [(2, Code::TestPassesAlready), (3, Code::TestWrongReason)]);
}
