//! A stop is a hand-over: the reason, the attempts, the work, and a way on.

use serde_json::json;

use super::cart::{Cart, FIXED, WRONG, claim, test_file, writing};
use super::model::Turn;
use crate::stage::Done;

/// A run that has used its one attempt, and the branch that holds its work.
fn stopped() -> (Cart, Done, String) {
    let cart = Cart::new();
    let files = [test_file("share", "tax(500, 20)", 100), test_file("unseen", "tax(8300, 50)", 4150)];
    let mut unseen = claim(1, "unseen");
    unseen["held_out"] = true.into();
    let tests = Turn::write(&[("tests/test_share.py", &files[0]), ("tests/test_unseen.py", &files[1])]);
    cart.model.on("tests", [tests.submit(json!({"tests": [claim(1, "share"), unseen]}))]);
    let first = Turn::write(&[("cart.py", WRONG)]).submit(json!({"summary": "Tripled the rate."}));
    cart.model.on("implement", [first, writing(FIXED)]);
    let done = cart.run(&["--attempts", "1"]).expect(1);
    let branch = done.json()["unverified"].as_str().unwrap().to_owned();
    (cart, done, branch)
}

fn edit(cart: &Cart, branch: &str, files: &[(&str, &str)]) {
    cart.git(&["switch", branch]);
    cart.commit(files);
}

#[test]
fn a_stop_says_what_was_tried_and_leaves_the_work_on_a_marked_branch() {
    let (cart, done, branch) = stopped();
    for words in ["attempts-exhausted", "Tripled the rate.", "60 != 100", &branch, "--grant 1"] {
        assert!(done.stderr.contains(words), "no {words:?} in {}", done.stderr);
    }
    assert!(
        branch.starts_with("unverified/") && cart.git(&["log", "-1", "--format=%s", &branch]).starts_with("UNVERIFIED")
    );
    assert_eq!((&done.json()["branch"], &done.json()["receipt"]), (&json!(null), &json!(null)));
    assert_eq!(cart.git(&["show", &format!("{branch}:cart.py")]), WRONG);
    assert!(!cart.git(&["cat-file", "--batch-all-objects", "--batch"]).contains("4150"), "a held-out test was exposed");
    assert!(cart.proofrun(&["diff"]).expect(0).stdout.contains("+    return rate * 3\n"));
    cart.proofrun(&["verify", "--rev", &branch]).expect(1);
    assert_eq!(cart.resume(&[]).expect(1).json(), done.json());
}

#[test]
fn a_grant_and_a_note_reach_the_agent_in_the_same_conversation() {
    let (cart, _, branch) = stopped();
    assert_eq!(cart.delivered(cart.resume(&["--grant", "1", "--note", "Divide by {{ 100 }}."]), "cart.py"), FIXED);
    let second = &cart.model.asked("implement")[1];
    assert!(second.replies == 1 && second.text.contains("Divide by {{ 100 }}.") && second.text.contains("60 != 100"));
    assert_eq!(cart.git(&["branch", "--list", &branch]), "");
}

#[test]
fn the_users_own_fix_goes_through_the_gate_and_the_review() {
    let (cart, _, branch) = stopped();
    edit(&cart, &branch, &[("cart.py", FIXED), ("NOTES.md", "Mine.\n")]);
    assert_eq!(cart.delivered(cart.resume(&[]), "NOTES.md"), "Mine.\n");
    assert_eq!(cart.model.roles(), ["plan", "tests", "implement", "review"]);
    assert_eq!(cart.git(&["branch", "--show-current"]).trim(), branch);
}

#[test]
fn edits_on_an_older_hand_over_join_the_work_that_was_done_since() {
    let (cart, _, branch) = stopped();
    cart.model.on("review", [Turn::refuse(429, "insufficient_quota"), Turn::result(json!({"findings": []}))]);
    cart.resume(&["--grant", "1"]).expect(75);
    edit(&cart, &branch, &[("NOTES.md", "Mine.\n")]);
    assert_eq!(cart.delivered(cart.resume(&[]), "NOTES.md"), "Mine.\n");
    assert_eq!(cart.model.asked("implement").len(), 2);
}

#[test]
fn the_user_cannot_weaken_an_acceptance_test_either() {
    let (cart, _, branch) = stopped();
    edit(&cart, &branch, &[("tests/test_share.py", &test_file("share", "tax(500, 20)", 60))]);
    let theirs = cart.git(&["rev-parse", "HEAD"]);
    assert!(cart.resume(&[]).expect(1).stderr.contains("acceptance-edited"));
    assert_eq!((cart.git(&["rev-parse", "HEAD"]), cart.git(&["status", "--porcelain"])), (theirs, String::new()));
}

#[test]
fn the_notification_command_gets_the_outcome_and_cannot_change_it() {
    let cart = Cart::new();
    cart.configure(&format!("notify = \"cat > ../told.json; echo noise; exit 3\"\n{}", cart.model.configuration()));
    let done = cart.run(&[]).expect(0);
    let told: serde_json::Value = serde_json::from_slice(&std::fs::read(cart.root.join("told.json")).unwrap()).unwrap();
    assert_eq!(told, done.json());
    assert!(done.stderr.contains("the notify command ended"));
}
