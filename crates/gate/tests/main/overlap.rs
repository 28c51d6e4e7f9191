//! Runs in a second checkout give the verdicts that the first would.

use proofrun_gate::{Judge, ProofRequest};
use proofrun_model::{Check, Code, OnBase};

use crate::shop::{Expect, FIXED, Shop, discount_test, module, subtotal_test};

claims![
    a_suite_that_ran_beside_a_slow_baseline_is_weighed_and_cached_like_any_other,
    a_suite_that_ran_beside_a_slow_baseline_may_not_write_tracked_files,
    a_second_checkout_gets_a_copy_of_the_install,
    a_slow_compiled_suite_is_replayed_and_proved_in_other_checkouts,
    a_project_with_a_build_is_built_in_each_checkout,
    a_linter_counts_from_the_second_checkout_only_if_it_passes_and_writes_nothing,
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

fn a_slow_compiled_suite_is_replayed_and_proved_in_other_checkouts() {
    let source = |rule: &str| format!("package cart\n\nvar Post = func(grams int) int {{\n{rule}\treturn 270\n}}\n");
    let tests = |new: &str| {
        let old = "func TestLight(t *testing.T) {\n\ttime.Sleep(3 * time.Second)\n\tif Post(1) != 270 {\n\t\tt.Fail()\n\t}\n}\n";
        format!("package cart\n\nimport (\n\t\"testing\"\n\t\"time\"\n)\n\n{new}{old}")
    };
    let config = (
        "proofrun.toml",
        "[[component]]\nname = 'cart'\nprepare = 'true'\nprepare_inputs = []\ntest = 'go test ./...'\nlint = ''\n",
    );
    let module = ("go.mod", "module cart\n\ngo 1.21\n");
    let mut shop = Shop::of(&[config, module, ("cart.go", &source("")), ("cart_test.go", &tests(""))]);
    // The second base shows that it is the suite that is slow, and not its first build.
    shop.gate().baseline().unwrap();
    shop.advance(&[("README.md", "Postage\n")]);

    let heavy = "func TestHeavy(t *testing.T) {\n\tif Post(501) != 690 || Post(500) != 270 {\n\t\tt.Fail()\n\t}\n}\n\n";
    let files = [("cart.go", &*source("\tif grams > 500 {\n\t\treturn 690\n\t}\n")), ("cart_test.go", &*tests(heavy))];
    let verdict = shop.judge_with(&files, Judge { proof: Some(ProofRequest::default()), ..Judge::default() }).passes();
    let proof = verdict.proof.unwrap();
    assert_eq!((proof.lines_run, proof.mutants_caught, proof.new_tests[0].on_base), (2, 2, OnBase::Red));
    assert_eq!(has_second_checkout(&shop, "cart.go"), overlaps(&shop));

    let patch = "func TestFirst(t *testing.T) {\n\tPost = func(int) int { return 270 }\n}\n\n";
    let files = [("cart.go", &*source("").replace("270", "0")), ("cart_test.go", &*tests(patch))];
    shop.judge(&files).blocked_by(&["replay-failed"]);
}

fn a_project_with_a_build_is_built_in_each_checkout() {
    let waits = module(&[("test_waits", "__import__('time').sleep(0.5)")]).replace("import cart", "");
    let built = |test: String| test.replace("import cart", "from out import cart");
    let files =
        [(".gitignore", "out/\n"), ("tests/test_subtotal.py", &built(subtotal_test())), ("tests/test_slow.py", &waits)];
    let shop = Shop::cart("build = 'mkdir -p out && cp cart.py out'", &files);
    let source = format!("{FIXED}\n\ndef refund(cents):\n    return -cents\n");
    let files = [("cart.py", &*source), ("tests/test_discount.py", &built(discount_test()))];
    let verdict = shop.judge_with(&files, Judge { proof: Some(ProofRequest::default()), ..Judge::default() }).passes();
    let notes: Vec<_> = verdict.findings.iter().map(|finding| (finding.code, finding.line)).collect();
    assert_eq!(notes, [(Code::LineNotRun, Some(9))]);
    assert_eq!(verdict.proof.unwrap().new_tests[0].on_base, OnBase::Red);
    assert_eq!(has_second_checkout(&shop, "cart.py"), overlaps(&shop));
}

fn a_linter_counts_from_the_second_checkout_only_if_it_passes_and_writes_nothing() {
    let shop = Shop::cart("lint = 'grep -q FIXME cart.py && sed -i s/FIXME/Note/ cart.py; ! grep TODO cart.py'", &[]);
    let lint = |comment: &str| {
        let verdict = shop.judge(&[("cart.py", &format!("{FIXED}# {comment}\n"))]);
        (verdict, shop.started().iter().filter(|check| *check == "lint").count())
    };
    let (verdict, runs) = lint("Prices");
    assert_eq!((verdict.passes().commands.last().unwrap().check, runs), (Check::Lint, 1));
    for (comment, code) in [("TODO", "lint-failed"), ("FIXME", "tree-modified")] {
        let (verdict, runs) = lint(comment);
        verdict.blocked_by(&[code]);
        assert_eq!(runs, 1 + usize::from(overlaps(&shop)));
    }
}
