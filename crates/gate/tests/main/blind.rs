//! Each layer says how it ended, and what the gate could not see is named.

use std::time::Duration;

use proofrun_gate::{Judge, Scope, Verdict};
use proofrun_model::{LayerResult, UncheckedState};

use crate::shop::{Expect, FIXED, Shop, discount_test, module};

claims![
    every_layer_says_how_it_ended_and_a_cached_pass_says_the_same,
    tests_that_say_nothing_on_either_side_are_named,
    a_suite_that_mostly_cannot_start_blocks_unless_it_is_accepted,
    a_command_with_no_report_is_held_to_its_exit_status_and_replayed,
    a_test_that_awaits_its_update_may_fail_only_at_a_narrow_scope,
    the_gates_own_work_has_a_time_box,
    code_and_tests_that_nothing_runs_are_named,
    a_component_whose_tests_are_not_found_cannot_rest_on_another,
];

fn ended(verdict: &Verdict, result: LayerResult) -> String {
    let layers = verdict.layers.iter().filter(|report| report.result == result);
    layers.map(|report| report.layer.to_string()).collect::<Vec<_>>().join(" ")
}

fn every_layer_says_how_it_ended_and_a_cached_pass_says_the_same() {
    let shop = Shop::cart("lint = 'echo crashed; exit 2'", &[]);
    let change = [("cart.py", FIXED), ("rates.lua", "RATE = 2\n")];
    let verdict = shop.judge(&change).passes().says("rates.lua");
    assert_eq!(ended(&verdict, LayerResult::Passed), "settings ledger canary");
    assert_eq!(ended(&verdict, LayerResult::Blind), "source lint");
    assert_eq!(verdict.layers.len(), 14);
    assert_eq!(shop.judge(&change).layers, verdict.layers);

    let red = shop.judge(&[("cart.py", "")]).blocked_by(&["test-failed"]);
    assert_eq!(ended(&red, LayerResult::Blocked), "ledger");
    assert_eq!(red.layers.last().unwrap().reason.as_deref(), Some("an earlier layer blocked"));
}

fn tests_that_say_nothing_on_either_side_are_named() {
    let online = "import socket; socket.create_connection(('127.0.0.1', 9))";
    let others = module(&[("test_later", "self.skipTest('later')"), ("test_online", online)]);
    let shop = Shop::cart("", &[("tests/test_others.py", &others), ("tests/test_gone.py", "import not_installed\n")]);
    let verdict = shop.judge(&[("cart.py", FIXED)]).passes().says(r#"network = \"host\""#);
    let named: Vec<_> = verdict.unchecked.iter().map(|tests| (tests.state, tests.names.join(" "))).collect();
    let expected = [
        (UncheckedState::Failing, "tests/test_others.py::Cart::test_online".to_owned()),
        (UncheckedState::Skipped, "tests/test_others.py::Cart::test_later".to_owned()),
        (UncheckedState::Unloadable, "tests/test_gone.py".to_owned()),
    ];
    assert_eq!(named, expected);
}

fn a_suite_that_mostly_cannot_start_blocks_unless_it_is_accepted() {
    let broken = format!("import fees\n{}", module(&[("test_fee", "self.assertEqual(fees.RATE, 2)")]));
    let shop = Shop::cart("", &[("tests/test_one.py", &broken), ("tests/test_two.py", &broken)]);
    shop.judge(&[("cart.py", FIXED)]).blocked_by(&["baseline-unusable"]).says("fees");
    let accepted = shop.judge_with(&[("cart.py", FIXED)], Judge { accept_baseline: true, ..Judge::default() });
    assert_eq!(ended(&accepted.passes(), LayerResult::Blind), "ledger");
    assert_eq!(ended(&shop.judge(&[("fees.py", "RATE = 1 + 1\n")]).passes(), LayerResult::Blind), "");
}

fn a_command_with_no_report_is_held_to_its_exit_status_and_replayed() {
    let config = "[[component]]\nname = 'web'\npath = 'web'\ntest = 'sh tests/verify.sh'";
    let shop = Shop::cart(
        &format!("test = 'python3 -m unittest'\n{config}"),
        &[("web/rate", "2"), ("web/tests/verify.sh", "want=2\ngrep -q $want rate\n")],
    );
    shop.judge(&[("cart.py", FIXED)]).passes().says("only its exit status");
    shop.judge(&[("web/rate", "3")]).blocked_by(&["test-command-failed"]);
    let both = [("web/rate", "3"), ("web/tests/verify.sh", "want=3\ngrep -q $want rate\n")];
    shop.judge(&both).blocked_by(&["replay-failed"]);
}

fn a_test_that_awaits_its_update_may_fail_only_at_a_narrow_scope() {
    let old = module(&[("test_old", "self.assertEqual(cart.discounted(2000, 25), 1975)")]);
    let shop = Shop::cart("", &[("tests/test_old.py", &old)]);
    let judge = |scope| {
        let ask = Judge { scope, pending_updates: vec!["tests/test_old.py".into()], ..Judge::default() };
        shop.judge_with(&[("cart.py", FIXED), ("tests/test_discount.py", &discount_test())], ask)
    };
    assert!(ended(&judge(Scope::Touched).passes().says("test_old"), LayerResult::Passed).contains("canary"));
    judge(Scope::Full).blocked_by(&["test-failed"]);
}

fn code_and_tests_that_nothing_runs_are_named() {
    let config = "[[component]]\nname = 'api'\npath = 'api'\ntest = 'python3 -m unittest'\n";
    let shop =
        Shop::of(&[("proofrun.toml", config), ("api/cart.py", FIXED), ("api/test_discount.py", &discount_test())]);
    let more = format!("{config}[[component]]\nname = 'worker'\npath = 'worker'\n");
    let hidden = module(&[("test_hidden", "self.fail()")]);
    let verdict =
        shop.judge(&[("proofrun.toml", &more), ("worker/job.py", "RATE = 2\n"), ("api/deep/test_hidden.py", &hidden)]);
    let verdict = verdict.passes().says("covers worker/job.py").says("new tests in api/deep/test_hidden.py");
    assert_eq!(ended(&verdict, LayerResult::Blind), "settings ledger");
}

fn a_component_whose_tests_are_not_found_cannot_rest_on_another() {
    let config = "test = 'python3 -m unittest'\n[[component]]\nname = 'web'\npath = 'web'\ntest = 'node --test'";
    let test = "require('node:test')('rate', () => require('node:assert').equal(require('../rate'), 2));\n";
    let shop = Shop::cart(config, &[("web/rate.js", "module.exports = 2;\n"), ("web/spec/rate.spec.js", test)]);
    shop.judge(&[("cart.py", FIXED)]).passes().says("none of the tests of web");
    let broken = shop.judge(&[("web/rate.js", "module.exports = 3;\n")]).blocked_by(&["no-tests"]);
    assert!(broken.setup_fault.is_some());
}

fn the_gates_own_work_has_a_time_box() {
    let mut shop = Shop::cart("", &[]);
    shop.gate().baseline().unwrap();
    shop.site.timeout = Duration::from_millis(1);
    let functions: String = (0..8000).map(|n| format!("def f{n}(a):\n    return a + {n}\n")).collect();
    let gate = shop.gate();
    let verdict = gate.judge(Judge { tree: shop.tree(&[("many.py", &functions)]), ..Judge::default() }).unwrap();
    verdict.blocked_by(&["timed-out"]).says("reading the change");
    assert_eq!(gate.baseline().unwrap().red, []);
}
