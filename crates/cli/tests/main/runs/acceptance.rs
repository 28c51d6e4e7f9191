//! Which of the test author's files are required, frozen, hidden or dropped, and when.

use serde_json::{Value, json};

use super::cart::{BUGGY, Cart, FIXED, claim, test_file, unit, writing};
use super::model::Turn;
use crate::stage::write_file;

fn held_out(name: &str) -> Value {
    let mut claim = claim(1, name);
    claim["held_out"] = true.into();
    claim
}

fn share() -> String {
    test_file("share", "tax(500, 20)", 100)
}

#[test]
fn a_claimed_test_that_was_red_in_the_base_must_turn_green_and_is_frozen() {
    let cart = Cart::with(&[("tests/test_share.py", &share())]);
    cart.model.on("tests", [Turn::result(json!({"tests": [claim(1, "share")]}))]);
    let excuse = json!({"test_changes": [{"path": "tests/test_share.py", "reason": "It is wrong."}]});
    let edit = Turn::write(&[("tests/test_share.py", &test_file("share", "tax(500, 20)", 20))]).submit(excuse);
    cart.model.on("implement", [writing(&format!("{BUGGY}# Done.\n")), edit, writing(FIXED)]);
    let done = cart.run(&[]);
    assert!(done.stderr.contains("20 != 100") && done.stderr.contains("[acceptance-edited]"), "{}", done.stderr);
    assert_eq!(cart.delivered(done, "tests/test_share.py"), share());
    assert_eq!(cart.model.roles(), ["plan", "tests", "implement", "implement", "implement", "review"]);
}

#[test]
fn an_obsolete_test_is_updated_with_a_reason_and_holds_up_no_unit_and_a_helper_joins_at_once() {
    let cart = Cart::with(&[("tests/test_flat.py", &test_file("flat", "tax(300, 7)", 7))]);
    let units = [unit("Share", "cart.py", &[1]), unit("Explain", "README.md", &[])];
    cart.model.on("plan", [Turn::result(json!({"summary": "Two.", "units": units}))]);
    let (test, updated) =
        (share().replace("import cart", "import cart\nimport tests.test_tools"), test_file("flat", "tax(300, 7)", 21));
    let files =
        [("tests/test_share.py", &*test), ("tests/test_tools.py", "FIFTH = 20\n"), ("tests/test_flat.py", &updated)];
    let reason = json!([{"path": "tests/test_flat.py", "reason": "Tax is no longer flat."}]);
    cart.model.on("tests", [Turn::write(&files).submit(json!({"tests": [claim(1, "share")], "test_changes": reason}))]);
    cart.model.on("implement", [writing(FIXED), Turn::write(&[("README.md", "A share.\n")]).done()]);
    assert_eq!(cart.delivered(cart.run(&["--attempts", "1"]), "tests/test_flat.py"), updated);
}

#[test]
fn neither_a_held_out_tests_data_nor_an_abandoned_draft_reaches_the_implementer() {
    let cart = Cart::new();
    let reads = test_file("unseen", "tax(8300, 50)", 0).replace(", 0)", ", int(open('tests/data/half.txt').read()))");
    let first = [
        ("tests/test_share.py", &*share().replace("100", "20")),
        ("tests/test_draft.py", &test_file("draft", "tax(8300, 50)", 4150)),
    ];
    let second =
        [("tests/test_share.py", &*share()), ("tests/test_unseen.py", &reads), ("tests/data/half.txt", "4150")];
    let claiming = |name| json!({"tests": [claim(1, "share"), held_out(name)]});
    cart.model
        .on("tests", [Turn::write(&first).submit(claiming("draft")), Turn::write(&second).submit(claiming("unseen"))]);
    cart.model.on("implement", [Turn::shell("grep -r '41[5]0' ."), writing(FIXED)]);
    let branch = cart.run(&[]).expect(0).json()["branch"].as_str().unwrap().to_owned();
    assert!(!cart.model.asked("implement")[1].text.contains("4150"));
    let changed = cart.git(&["diff", "--name-only", "main", &branch]);
    assert_eq!(changed, "cart.py\ntests/data/half.txt\ntests/test_share.py\ntests/test_unseen.py\n");
}

#[test]
fn one_test_cannot_prove_two_criteria_and_a_unit_whose_test_has_not_run_is_not_skipped() {
    let cart = Cart::new();
    write_file(&cart.root.join("ticket.md"), "# Tax\n\n- [ ] one\n- [ ] two\n- [ ] three\n");
    let units = [1, 2, 3].map(|number| unit("Tax", "cart.py", &[number]));
    cart.model.on("plan", [Turn::result(json!({"summary": "Three.", "units": units}))]);
    let case = |number| {
        format!("\n    def test_{number}(self):\n        self.assertEqual(cart.tax(800, {number}), {})\n", 8 * number)
    };
    let tests = Turn::write(&[("tests/test_share.py", &(share() + &case(2) + &case(3)))]);
    let claiming = |names: [&str; 3]| {
        let claims = (1..)
            .zip(names)
            .map(|(number, name)| json!({"criterion": number, "file": "tests/test_share.py", "name": name}));
        tests.clone().submit(json!({"tests": claims.collect::<Vec<_>>()}))
    };
    cart.model
        .on("tests", [claiming(["test_share", "test_2", "test_2"]), claiming(["test_share", "test_2", "test_3"])]);
    cart.run(&[]).expect(0);
    assert!(cart.model.asked("tests")[1].text.contains("criterion 2 shares its test"));
    assert!(cart.model.asked("implement")[1].text.contains("Implement unit 2"));
}
