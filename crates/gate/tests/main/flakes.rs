//! Flaky tests are excused only on the base's word.

use proofrun_gate::Judge;

use crate::shop::{Expect, FIXED, Shop, claim, discount_test, module};

claims![
    a_test_that_flakes_on_the_base_too_is_excused,
    a_test_that_flakes_only_with_the_change_blocks,
    a_listed_test_is_excused_if_a_rerun_passes_and_only_then,
    an_acceptance_test_must_pass_every_time,
    a_flake_does_not_change_the_signature,
    a_pass_on_the_runners_own_retry_is_a_flake,
];

/// Each run of `test_tick` takes the next of `script`, and fails on an `F`. When it is used up, the test passes.
fn flaky(config: &str, script: &str) -> Shop {
    let tick = "script = open('$SHARED/script').read(); print(script[1:], end='', file=open('$SHARED/script', 'w'), flush=True); \
        self.assertNotEqual(script[:1], 'F')";
    let shop = Shop::cart(config, &[("tests/test_clock.py", &module(&[("test_tick", tick)]))]).share();
    std::fs::write(shop.root.join("shared/script"), script).unwrap();
    shop
}

const LISTED: &str = "flaky = ['tests/test_clock.py::test_tick']";

fn a_test_that_flakes_on_the_base_too_is_excused() {
    // The baseline, the change, two reruns of the change, and two of the base.
    flaky("", ".FF..F").judge(&[("cart.py", FIXED)]).passes().says("flakes on the base too");
}

fn a_test_that_flakes_only_with_the_change_blocks() {
    flaky("", ".F").judge(&[("cart.py", FIXED)]).blocked_by(&["test-unstable"]);
}

fn a_listed_test_is_excused_if_a_rerun_passes_and_only_then() {
    let shop = flaky(LISTED, "F.FFF");
    shop.judge(&[("cart.py", FIXED)]).passes().says("lists it as flaky");
    assert_eq!(shop.started().iter().filter(|check| *check == "rerun").count(), 3);
    flaky(LISTED, "F.FFFF").judge(&[("cart.py", FIXED)]).blocked_by(&["test-failed"]);
}

fn an_acceptance_test_must_pass_every_time() {
    let ask = Judge { required: vec![claim(4, "tests/test_clock.py", "test_tick")], ..Judge::default() };
    let verdict = flaky(LISTED, ".F").judge_with(&[("cart.py", FIXED)], ask).blocked_by(&["test-failed"]);
    assert_eq!(verdict.findings[0].requirement, Some(4));
}

fn a_pass_on_the_runners_own_retry_is_a_flake() {
    let judge =
        |script| flaky("test = 'python3 -m unittest || python3 -m unittest'", script).judge(&[("cart.py", FIXED)]);
    judge(".F").blocked_by(&["test-unstable"]).says("tried it again");
    judge(".F..F").passes().says("flakes on the base too");
}

fn a_flake_does_not_change_the_signature() {
    let (shop, test) = (flaky(LISTED, ".F"), discount_test());
    let [with, without] =
        [(); 2].map(|()| shop.judge(&[("tests/test_discount.py", &test)]).blocked_by(&["test-failed"]));
    assert_eq!((with.findings.len(), without.findings.len()), (2, 1));
    assert_eq!(with.signature, without.signature);
}
