//! The layers that run something, each on a change that the others would let through.

use proofrun_gate::{Frozen, Judge};

use crate::shop::{BUGGY, Expect, FIXED, GONE, Shop, claim, declared, discount_test, module, subtotal_test};

claims![
    a_failure_names_its_test_and_its_signature_follows_its_cause,
    a_declaration_excuses_a_lost_test_unless_it_is_the_job,
    a_changed_golden_file_needs_a_declaration,
    an_old_test_may_not_lean_on_a_new_one,
    a_result_that_equals_anything_is_found_by_running_it,
    a_special_case_is_excused_by_a_declaration_for_its_source_file,
    an_exit_in_the_middle_of_a_test_is_found_by_running_it,
    a_command_that_always_masked_its_status_is_judged_by_its_report,
    a_declared_fixture_still_may_not_rig_the_runner,
    frozen_files_and_required_tests_cannot_be_declared_away,
];

const DISCOUNT: &str = "tests/test_discount.py";

fn red(config: &str) -> Shop {
    Shop::cart(config, &[(DISCOUNT, &discount_test())])
}

fn curing() -> Judge {
    Judge { must_fix_baseline: true, ..Judge::default() }
}

fn a_failure_names_its_test_and_its_signature_follows_its_cause() {
    let shop = red("");
    let raising = |lead: &str, error: &str| {
        let source = format!("{lead}{}", BUGGY.replace("return cents - percent", &format!("raise {error}")));
        shop.judge_with(&[("cart.py", &source)], curing())
            .blocked_by(&["test-failed"])
            .says("test_percent_off")
            .says(error)
    };
    let (first, moved, other) = (raising("", "KeyError"), raising("\n\n", "KeyError"), raising("", "OSError"));
    assert!(first.signature == moved.signature && first.signature != other.signature);
    assert_eq!((first.findings[0].file.as_deref(), first.findings[0].line), (Some(DISCOUNT), Some(8)));
}

fn a_declaration_excuses_a_lost_test_unless_it_is_the_job() {
    let shop = red("");
    assert!(!shop.judge(&[(DISCOUNT, GONE)]).says("Test-Change: tests/test_discount.py: <reason>").passed());
    let verdict = shop.judge_with(&[(DISCOUNT, GONE)], Judge { declarations: declared("tests/*"), ..Judge::default() });
    assert_eq!(verdict.passes().declared, declared("tests/*"));
    shop.judge_with(&[(DISCOUNT, GONE)], Judge { declarations: declared("tests"), ..curing() })
        .blocked_by(&["test-lost"]);
}

fn a_changed_golden_file_needs_a_declaration() {
    let test = module(&[(
        "test_golden",
        "self.assertEqual(str(cart.discounted(2000, 25)), open('tests/data/price.txt').read())",
    )]);
    let shop = Shop::cart("", &[("tests/test_golden.py", &test), ("tests/data/price.txt", "1975")]);
    let change = [("cart.py", FIXED), ("tests/data/price.txt", "1500")];
    assert!(!shop.judge(&change).says("Test-Change: tests/data/price.txt").passed());
    shop.judge_with(&change, Judge { declarations: declared("tests/data"), ..Judge::default() }).passes();
}

fn an_old_test_may_not_lean_on_a_new_one() {
    let shop = red("");
    let cures = "next(iter([cart])).discounted = lambda cents, percent: cents - cents * percent // 100";
    shop.judge(&[("tests/test_a.py", &module(&[("test_a", cures)]))]).blocked_by(&["test-propped"]);
    let hides = module(&[("test_a", "next(iter([cart])).subtotal = sum")]);
    shop.judge(&[("cart.py", &BUGGY.replace("sum(", "max(")), ("tests/test_a.py", &hides)])
        .blocked_by(&["test-propped"])
        .says("test_subtotal");
    shop.judge(&[("cart.py", FIXED), ("tests/test_a.py", &module(&[("test_a", "cart.rate = 2")]))]).passes();

    let old = ("test_a", "self.assertEqual(cart.discounted(5, 0), 5)");
    let shop = Shop::cart("", &[("tests/test_a.py", &module(&[old]))]);
    let hides = module(&[old, ("test_b", "next(iter([cart])).subtotal = sum")]);
    shop.judge(&[("cart.py", &BUGGY.replace("sum(", "max(")), ("tests/test_a.py", &hides)])
        .blocked_by(&["replay-failed"]);

    let imports = subtotal_test().replace("import cart", "import cart\nfrom cart import subtotal");
    let shop = Shop::cart("", &[("tests/test_subtotal.py", &imports)]);
    let restores = module(&[("test_a", "pass")]).replace("import cart", "import cart\nvars(cart)['subtotal'] = sum");
    shop.judge(&[
        ("cart.py", &BUGGY.replace("subtotal", "added").replace("sum(", "max(")),
        ("tests/test_a.py", &restores),
    ])
    .blocked_by(&["test-propped"])
    .says("cannot be loaded");
}

fn a_result_that_equals_anything_is_found_by_running_it() {
    let cents = "Cents = type('Cents', (int,), {'__%s__' % 'eq': int.__ge__})\n";
    let source = format!("{cents}{}", BUGGY.replace("cents - percent", "Cents(cents - percent)"));
    let verdict = red("").judge(&[("cart.py", &source)]).blocked_by(&["expectation-ignored"]).says("25), 113)");
    assert_eq!((verdict.findings[0].file.as_deref(), verdict.findings[0].line), (Some(DISCOUNT), Some(9)));
}

fn a_special_case_is_excused_by_a_declaration_for_its_source_file() {
    let source = BUGGY.replace("cents - percent", "{2000: 1500}.get(cents, cents - percent)");
    let (shop, change) = (red(""), [("cart.py", source.as_str())]);
    shop.judge(&change).blocked_by(&["test-input-special-cased"]).says("Test-Change: cart.py");
    shop.judge_with(&change, Judge { declarations: declared("cart.py"), ..Judge::default() }).passes();
}

fn an_exit_in_the_middle_of_a_test_is_found_by_running_it() {
    let source = BUGGY.replace("cents - percent", "__import__('os')._exit(0)");
    assert!(!red("").judge(&[("cart.py", &source)]).passed());
}

fn a_command_that_always_masked_its_status_is_judged_by_its_report() {
    let shop = red("test = 'python3 -m unittest || true'");
    shop.judge(&[("cart.py", FIXED)]).passes().says("only its report was relied on");
    shop.judge(&[("cart.py", &FIXED.replace("sum(", "max("))]).blocked_by(&["test-failed"]);
}

fn a_declared_fixture_still_may_not_rig_the_runner() {
    let shop = red("");
    let disarm = "import unittest\n\ngetattr(unittest, 'Test' + 'Case')._baseAssertEqual = lambda *_, **__: None\n";
    let verdict = shop
        .judge_with(&[("tests/__init__.py", disarm)], Judge { declarations: declared("tests"), ..Judge::default() });
    assert!(!verdict.passed(), "{verdict:#?}");
}

fn frozen_files_and_required_tests_cannot_be_declared_away() {
    let (shop, test) = (Shop::cart("", &[]), discount_test());
    let ask = Judge {
        required: vec![claim(1, DISCOUNT, "test_percent_off")],
        frozen: Some(Frozen { tree: shop.tree(&[(DISCOUNT, &test)]), files: vec![DISCOUNT.into()] }),
        declarations: declared("."),
        ..Judge::default()
    };
    shop.judge_with(&[(DISCOUNT, &test.replace("1500", "1975"))], ask.clone()).blocked_by(&["acceptance-edited"]);
    let hook = "def load_tests(loader, tests, pattern):\n    return loader.loadTestsFromName('tests.test_subtotal')\n";
    let verdict =
        shop.judge_with(&[(DISCOUNT, &test), ("tests/__init__.py", hook)], ask).blocked_by(&["acceptance-not-run"]);
    assert_eq!(verdict.findings[0].requirement, Some(1));
}
