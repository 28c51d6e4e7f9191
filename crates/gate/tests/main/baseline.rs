//! What the base's run is made to say, and when it runs again.

use proofrun_gate::{GateError, Judge, Provision, Scope};
use proofrun_model::{Check, Code};

use crate::shop::{BUGGY, Expect, FIXED, GONE, Shop, discount_test, module};

claims![
    the_baseline_runs_once_until_something_it_depends_on_changes,
    a_tree_is_never_run_twice,
    an_empty_suite_is_a_baseline_but_proves_nothing,
    a_suite_that_cannot_start_is_unusable_in_its_own_words_and_is_tried_again,
    a_missing_script_did_not_run_and_is_no_red_test,
    a_missing_tool_or_a_bad_file_is_bad_configuration,
    a_failing_prepare_is_reported_with_its_output,
];

fn the_baseline_runs_once_until_something_it_depends_on_changes() {
    let mut shop = Shop::cart("copy = ['.env']", &[("tests/test_discount.py", &discount_test())]);
    let first = shop.gate().baseline().unwrap();
    assert_eq!((first.red.len(), first.unusable), (1, None));
    assert!(
        first.red[0].message.contains("test_percent_off") && first.red[0].excerpt.as_ref().unwrap().contains("1975")
    );
    assert_eq!(shop.started(), ["base test"]);

    shop.site.logs = shop.root.join("later-logs");
    let again = shop.gate().baseline().unwrap();
    assert_eq!(shop.started(), ["base rerun"]);
    assert!(again.red[0].log.as_ref().unwrap().starts_with(&shop.site.logs) && shop.holds(&["later-logs"], "1975"));

    shop.install(&[(".env", "RATE=2")]);
    shop.gate().baseline().unwrap();
    assert_eq!(shop.started(), ["base test"]);
    shop.site.no_cache = true;
    shop.gate().baseline().unwrap();
    assert_eq!(shop.started(), ["base test"]);
}

fn a_tree_is_never_run_twice() {
    let shop = Shop::cart("lint = 'true'", &[("tests/test_discount.py", &discount_test())]);
    shop.judge_with(&[], Judge { must_fix_baseline: true, ..Judge::default() }).blocked_by(&["test-failed"]);
    assert_eq!(shop.started(), ["base lint", "base test"]);
    let touched = shop.judge_with(&[("cart.py", FIXED)], Judge { scope: Scope::Touched, ..Judge::default() }).passes();
    assert_eq!((shop.started(), touched.evidence), (vec!["canary".into(), "test".into()], None));
    let full = shop.judge(&[("cart.py", FIXED)]).passes();
    assert_eq!(shop.started(), ["base rerun", "lint"]);
    assert!(full.evidence.is_some() && full.commands.iter().any(|ran| ran.check == Check::Test));
}

fn an_empty_suite_is_a_baseline_but_proves_nothing() {
    let mut shop = Shop::cart("", &[]);
    shop.advance(&[("tests/test_subtotal.py", GONE)]);
    let baseline = shop.gate().baseline().unwrap();
    assert_eq!((baseline.red, baseline.unusable), (vec![], None));
    shop.judge(&[("cart.py", FIXED)]).blocked_by(&["no-tests"]);
    let skipped = module(&[("test_later", "self.skipTest('later')")]);
    shop.judge(&[("tests/test_later.py", &skipped)]).blocked_by(&["no-tests"]);
    shop.judge(&[("cart.py", FIXED), ("tests/test_discount.py", &discount_test())]).passes();
}

fn a_suite_that_cannot_start_is_unusable_in_its_own_words_and_is_tried_again() {
    let tests = "import pytest\n\n@pytest.fixture\ndef db():\n    raise ConnectionError('no database')\n\n\
        @pytest.mark.parametrize('n', range(5))\ndef test_query(db, n):\n    assert db\n";
    let shop = Shop::cart("test = 'python3 -m pytest'", &[("tests/test_db.py", tests)]);
    for _ in 0..2 {
        assert!(shop.gate().baseline().unwrap().unusable.unwrap().contains("no database"));
        assert_eq!(shop.started(), ["base test"]);
    }
}

fn a_missing_script_did_not_run_and_is_no_red_test() {
    let shop = Shop::cart("test = './run-tests'", &[]);
    let baseline = shop.gate().baseline().unwrap();
    assert!(baseline.unusable.unwrap().contains("run-tests"));
    assert_eq!(baseline.red[0].code, Code::DidNotRun);
    shop.judge(&[("cart.py", FIXED)]).blocked_by(&["did-not-run"]);
}

fn a_missing_tool_or_a_bad_file_is_bad_configuration() {
    let refusal = |error| match error {
        GateError::Configuration(message) => message,
        other => panic!("{other:?}"),
    };
    let provision = |shop: Shop| refusal(shop.gate().provision().unwrap_err());
    assert!(provision(Shop::cart("test = 'no-such-runner --all'", &[])).contains("`no-such-runner`"));
    assert!(provision(Shop::cart("tset = 1", &[])).contains("tset"));
    assert!(provision(Shop::of(&[("cart.c", BUGGY)])).contains("--test"));
    assert!(
        refusal(Shop::cart("lint = './no-such-linter'", &[]).gate().baseline().unwrap_err()).contains("no-such-linter")
    );
}

fn a_failing_prepare_is_reported_with_its_output() {
    let shop = Shop::cart("prepare = 'echo no-such-$((1 + 1)); exit 3'", &[]);
    let Provision::Failed { output, log, .. } = shop.gate().provision().unwrap() else { panic!("it was ready") };
    assert!(output.contains("no-such-2") && log.is_file());
    assert!(matches!(shop.gate().baseline(), Err(GateError::Unprepared { .. })));
}
