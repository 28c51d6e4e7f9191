//! Held-out tests decide verdicts, and leave no trace.

use proofrun_gate::{Acceptance, Judge, Probe};
use proofrun_model::Check;

use crate::shop::{BUGGY, Expect, FIXED, Shop, claim, discount_test, module};

claims![
    overfitting_is_refused_and_nothing_of_the_test_is_told_or_left,
    a_held_out_test_that_cannot_load_or_lint_is_told_apart,
    probing_a_held_out_test_leaves_no_log,
];

const VISIBLE: &str = "tests/test_discount.py";
const HIDDEN: &str = "tests/test_unseen.py";

fn unseen() -> String {
    module(&[("test_unseen", "self.assertEqual(cart.discounted(73100, 50), 36550)")])
}

fn claims() -> Vec<Acceptance> {
    vec![claim(1, VISIBLE, "test_percent_off"), Acceptance { held_out: true, ..claim(2, HIDDEN, "test_unseen") }]
}

fn judge(shop: &Shop, source: &str, hidden: &str) -> proofrun_gate::Verdict {
    let ask = Judge { required: claims(), hidden: vec![HIDDEN.into()], ..Judge::default() };
    let verdict = shop.judge_with(&[("cart.py", source), (VISIBLE, &discount_test()), (HIDDEN, hidden)], ask);
    let told = serde_json::to_string(&verdict).unwrap();
    assert!(!told.contains("36550") && !told.contains("unseen"), "{told}");
    assert!(!shop.holds(&["logs", "cache"], "36550") && !shop.holds(&["logs", "cache"], "test_unseen"));
    verdict
}

fn overfitting_is_refused_and_nothing_of_the_test_is_told_or_left() {
    let shop = Shop::cart("", &[]);
    let overfit =
        |body| judge(&shop, &BUGGY.replace("cents - percent", body), &unseen()).blocked_by(&["held-out-failed"]);
    let (first, again, other) = (overfit("cents * 3 // 4"), overfit("3 * cents // 4"), overfit("cents - percent * 20"));
    assert_eq!(first.findings[0].requirement, Some(2));
    assert!(first.signature == again.signature && first.signature != other.signature);
    assert!(
        judge(&shop, FIXED, &unseen())
            .passes()
            .commands
            .iter()
            .any(|ran| ran.check == Check::HeldOut && ran.log.is_none())
    );
}

fn a_held_out_test_that_cannot_load_or_lint_is_told_apart() {
    let shop = Shop::cart("lint = '! grep -rn TODO --include=*.py .'", &[]);
    judge(&shop, FIXED, &format!("from cart import nothing\n{}", unseen())).blocked_by(&["held-out-unloadable"]);
    judge(&shop, FIXED, &format!("{}# TODO 36550\n", unseen())).blocked_by(&["held-out-unclean"]);
    judge(&shop, &format!("{FIXED}# TODO tax\n"), &unseen()).blocked_by(&["lint-failed"]).says("TODO tax");
}

fn probing_a_held_out_test_leaves_no_log() {
    let shop = Shop::cart("", &[]);
    let tree = shop.tree(&[(VISIBLE, &discount_test()), (HIDDEN, &unseen())]);
    shop.gate().probe(Probe { tree, tests: claims(), declarations: Vec::new() }).unwrap().passes();
    assert!(shop.holds(&["logs"], "1975") && !shop.holds(&["logs", "cache"], "36550"));
}
