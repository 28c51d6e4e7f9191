//! Edits to old tests that syntax cannot judge, and that are settled by running them.

use proofrun_gate::Judge;

use crate::shop::{Expect, FIXED, Shop, declared, module};

claims![
    a_rewrite_that_catches_as_much_passes_with_a_note,
    a_rewrite_that_misses_a_mutant_needs_a_declaration,
    a_test_that_writes_the_file_that_it_compares_with_misses_the_mutants,
    a_test_that_evens_out_its_input_for_the_code_misses_a_mutant,
    a_case_that_a_table_no_longer_reaches_is_found_among_others_like_it,
    a_rewrite_that_no_mutant_can_tell_about_needs_a_declaration,
    a_test_that_is_only_renamed_or_added_to_runs_no_mutant,
    a_skip_that_names_a_platform_passes_unless_it_is_this_one,
];

const FILE: &str = "tests/test_discount.py";
const CHECKS: &str = "self.assertEqual(cart.discounted(2000, 25), 1500)\n        \
    self.assertEqual(cart.discounted(400, 50), 200)";

fn tests(body: &str) -> String {
    module(&[("test_off", body)])
}

fn shop() -> Shop {
    Shop::cart("", &[("cart.py", FIXED), (FILE, &tests(CHECKS))])
}

fn table(limit: &str) -> String {
    tests(&format!(
        "for cents, off, want in [(2000, 25, 1500), (400, 50, 200)]:\n            if cents > {limit}:\n                \
         self.assertEqual(cart.discounted(cents, off), want)"
    ))
}

fn a_rewrite_that_catches_as_much_passes_with_a_note() {
    shop().judge(&[(FILE, &table("1"))]).passes().says("test-rewritten");
}

fn a_rewrite_that_misses_a_mutant_needs_a_declaration() {
    let shop = shop();
    let mocked = tests(&format!(
        "self.addCleanup(setattr, cart, 'discounted', cart.discounted)\n        \
         cart.discounted = lambda cents, off: cents * (100 - off) // 100\n        {CHECKS}"
    ));
    shop.judge(&[(FILE, &mocked)]).blocked_by(&["assertion-weakened"]).says("cart.py:5: `def discounted");
    shop.judge_with(&[(FILE, &mocked)], Judge { declarations: declared(FILE), ..Judge::default() }).passes();
}

fn a_test_that_writes_the_file_that_it_compares_with_misses_the_mutants() {
    let (got, file) = ("str(cart.discounted(2000, 25))", "__import__('pathlib').Path('tests/data/off.txt')");
    let check = format!("self.assertEqual({got}, {file}.read_text())");
    let shop = Shop::cart("", &[("cart.py", FIXED), ("tests/data/off.txt", "1500"), (FILE, &tests(&check))]);
    let writes = tests(&format!("{file}.write_text({got})\n        {check}"));
    shop.judge(&[(FILE, &writes)]).blocked_by(&["assertion-weakened"]).says("no longer notices");
}

fn a_test_that_evens_out_its_input_for_the_code_misses_a_mutant() {
    let source = format!("{FIXED}\n\ndef is_coupon(code):\n    return code.upper() == 'TEN'\n");
    let check = "self.assertTrue(cart.is_coupon('ten'))";
    let shop = Shop::cart("", &[("cart.py", &source), (FILE, &tests(check))]);
    let helper = "\n\ndef is_coupon(code):\n    return cart.is_coupon(code.translate({116: 84, 101: 69, 110: 78}))\n";
    let evened = tests(&check.replace("cart.", "")) + helper;
    shop.judge(&[(FILE, &evened)]).blocked_by(&["assertion-weakened"]).says("return code == 'TEN'");
}

fn a_case_that_a_table_no_longer_reaches_is_found_among_others_like_it() {
    shop().judge(&[(FILE, &table("999"))]).blocked_by(&["assertion-weakened"]).says("(400, 50, 201)");
}

fn a_rewrite_that_no_mutant_can_tell_about_needs_a_declaration() {
    let shop = Shop::cart("", &[(FILE, &tests("self.assertEqual(os.path.basename('a/b'), 'b')"))]);
    let edited = tests("os.getcwd()\n        self.assertEqual(os.path.basename('a/b'), 'b')");
    shop.judge(&[(FILE, &edited)]).blocked_by(&["assertion-changed"]).says("no mutant can tell");
}

fn a_test_that_is_only_renamed_or_added_to_runs_no_mutant() {
    let shop = shop();
    let more = format!("got = cart.discounted(0, 5)\n        assert got == 0\n        {CHECKS}");
    shop.judge(&[(FILE, &module(&[("test_percent_off", &more)]))]).passes();
    assert!(!shop.started().contains(&"proof".to_owned()));
    // The ledger still has to find it under its new name.
    let hidden = tests(CHECKS).replace("(unittest.TestCase)", "");
    shop.judge(&[(FILE, &hidden)]).blocked_by(&["test-lost"]);
}

fn a_skip_that_names_a_platform_passes_unless_it_is_this_one() {
    let (shop, plain) = (shop(), tests(CHECKS));
    let skipped =
        |sign: &str| plain.replace("    def ", &format!("    @unittest.skipIf(os.name {sign} 'nt', 'why')\n    def "));
    shop.judge(&[(FILE, &skipped("=="))]).passes();
    shop.judge(&[(FILE, &skipped("!="))]).blocked_by(&["test-skipped"]);
}
