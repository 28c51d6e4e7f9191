//! Runs in a second checkout give the verdicts that the first would.

use proofrun_gate::{Judge, ProofRequest};
use proofrun_model::{Check, OnBase};

use crate::shop::{Expect, FIXED, Shop, discount_test, module, subtotal_test};

claims![
    a_suite_that_ran_beside_a_slow_baseline_is_weighed_and_cached_like_any_other,
    a_suite_that_ran_beside_a_slow_baseline_may_not_write_tracked_files,
    a_second_checkout_gets_a_copy_of_the_install,
];

/// Its suite is slow only while the bug is there, so the change's starts late and ends first.
fn slow_cart() -> Shop {
    let waits = "__import__('time').sleep(4 * (cart.discounted(200, 1) == 199))";
    Shop::cart("", &[("tests/test_slow.py", &module(&[("test_waits", waits)])), ("prices.txt", "1\n")])
}

/// Whether this machine lets two runs go side by side.
fn overlaps(shop: &Shop) -> bool {
    shop.site.sandbox.enforcement().private_tmp && std::thread::available_parallelism().unwrap().get() > 1
}

fn has_second_checkout(shop: &Shop, file: &str) -> bool {
    let mut paths = walkdir::WalkDir::new(&shop.site.dirs.cache).into_iter().flatten();
    paths.any(|entry| entry.path().ends_with(format!("aside-1/live/tree/shop/{file}")))
}

fn a_suite_that_ran_beside_a_slow_baseline_is_weighed_and_cached_like_any_other() {
    let shop = slow_cart();
    for started in [&["base test", "canary", "test"][..], &[]] {
        let verdict = shop.judge(&[("cart.py", FIXED)]).passes();
        assert_eq!(verdict.commands.iter().map(|ran| ran.check).collect::<Vec<_>>(), [Check::Test, Check::Canary]);
        assert_eq!(shop.started(), started);
    }
    assert_eq!(has_second_checkout(&shop, "cart.py"), overlaps(&shop));
}

fn a_suite_that_ran_beside_a_slow_baseline_may_not_write_tracked_files() {
    let source = format!("open('prices.txt', 'w').write('2')\n{}", FIXED.replace("sum(", "max("));
    slow_cart().judge(&[("cart.py", &source)]).blocked_by(&["tree-modified", "test-failed"]);
}

fn a_second_checkout_gets_a_copy_of_the_install() {
    let config = "prepare = 'mkdir site && pwd > site/home'\nprepare_inputs = []";
    let at_home = module(&[("test_home", "self.assertEqual(open('site/home').read().strip(), os.getcwd())")]);
    let shop = Shop::cart(config, &[(".gitignore", "site/\n"), ("tests/test_home.py", &at_home)]);
    shop.judge(&[("cart.py", FIXED)]).passes();
    assert!(shop.started().contains(&"base prepare".into()) && !has_second_checkout(&shop, "site/home"));

    let more = format!("{at_home}\n{}", subtotal_test().replace("Cart", "More"));
    let files = [("cart.py", FIXED), ("tests/test_home.py", &more), ("tests/test_discount.py", &discount_test())];
    let verdict = shop.judge_with(&files, Judge { proof: Some(ProofRequest::default()), ..Judge::default() }).passes();
    assert!(shop.started().iter().all(|check| !check.ends_with("prepare")));
    assert_eq!(has_second_checkout(&shop, "site/home"), overlaps(&shop));
    let on_base: Vec<_> = verdict.proof.unwrap().new_tests.iter().map(|test| test.on_base).collect();
    assert!(on_base.len() == 2 && on_base.contains(&OnBase::Red) && on_base.contains(&OnBase::Green), "{on_base:?}");
}
