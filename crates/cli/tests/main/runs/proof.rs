//! What a run does with the proof layer's findings.

use serde_json::json;

use super::cart::{BUGGY, CONFIG, Cart, FIXED, claim, test_file, writing};
use super::model::Turn;

const SHARE: &str = "tests/test_share.py";
const UNTESTED: &str = "\n\ndef refund(cents):\n    return -cents\n";

/// A test that names `cart.tax`, and never calls it.
fn hollow_test(wanted: &str) -> String {
    test_file("share", "tax.__doc__", wanted)
}

#[test]
fn a_hollow_test_goes_back_to_its_author_and_the_reviewer_hears_what_is_still_unproved() {
    let cart = Cart::new();
    let mut hidden = claim(1, "unseen");
    hidden["held_out"] = json!(true);
    let unseen = test_file("unseen", "tax.__doc__[:3]", "'Sha'");
    let author = |text: &str| {
        Turn::write(&[(SHARE, text), ("tests/test_unseen.py", &unseen)])
            .submit(json!({"tests": [claim(1, "share"), hidden]}))
    };
    cart.model.on("tests", [author(&hollow_test("'Share'")), author(&test_file("share", "tax(500, 20)", 100))]);
    let documented = |code: &str| code.replace(":\n", ":\n    'Share'\n") + UNTESTED;
    cart.model.on("implement", [writing(&documented(BUGGY)), writing(&documented(FIXED))]);

    let done = cart.run(&[]);
    assert!(done.stderr.contains("a test proves nothing") && done.json()["proof"]["lines"].as_u64() > Some(0));
    assert_eq!(cart.delivered(done, "cart.py"), documented(FIXED));
    assert_eq!(cart.model.roles(), ["plan", "tests", "implement", "tests", "implement", "review"]);
    assert!(cart.model.asked("tests")[1].text.contains("[test-proves-nothing]"));
    assert!(cart.model.asked("implement").iter().all(|asked| !asked.text.contains("unseen")));
    let review = &cart.model.asked("review")[0].text;
    assert!(review.contains("changed lines run") && review.contains("[line-not-run]"), "{review}");
    let shown = cart.proofrun(&["show"]).expect(0).stdout;
    assert!(shown.contains("Not proved by the tests:\n    cart.py:") && shown.contains("[line-not-run]"), "{shown}");
}

#[test]
fn required_proof_sends_untested_code_back_to_the_implementer() {
    let cart = Cart::with(&[("proofrun.toml", &format!("require_proof = true\n{CONFIG}"))]);
    cart.model.on("implement", [writing(&format!("{FIXED}{UNTESTED}")), writing(FIXED)]);
    assert_eq!(cart.delivered(cart.run(&[]), "cart.py"), FIXED);
    assert!(cart.model.asked("implement")[1].text.contains("[line-not-run]"));
}

#[test]
fn a_ticket_for_tests_alone_is_proved_by_the_mutants_that_they_catch() {
    let cart = Cart::with(&[("cart.py", FIXED)]);
    let unit = json!({"title": "Test the tax", "kind": "test", "files": [SHARE], "criteria": [1]});
    cart.model.on("plan", [Turn::result(json!({"summary": "Test `tax` in cart.py.", "units": [unit]}))]);
    let good = test_file("share", "tax(500, 20)", 100);
    let weak = test_file("share", "tax(500, 20) != 7", "True");
    cart.model.on("implement", [&weak, &good].map(|text| Turn::write(&[(SHARE, text)]).done()));

    let done = cart.run(&[]);
    let branch = done.json()["branch"].take();
    assert_eq!(cart.delivered(done, SHARE), good);
    assert_eq!(cart.model.roles(), ["plan", "plan-review", "implement", "implement", "review"]);
    let verified = cart.proofrun(&["verify", "--json", "--rev", branch.as_str().unwrap()]).expect(0).json();
    let claimed = &verified["receipt"]["predicate"]["claims"]["criteria"][0];
    assert!(claimed["proof"] == "mutants" && claimed["mutants_caught"].as_u64() > Some(0), "{claimed}");
}
