//! Runs follow their repository when it moves, and go to no other.

use std::fs;

use serde_json::json;

use super::cart::{Cart, FIXED, writing};
use super::model::Turn;

/// Parks a run at its implementer, and gives its id.
pub(super) fn park(cart: &Cart) -> String {
    cart.model.on("implement", [Turn::refuse(429, "insufficient_quota"), writing(FIXED)]);
    cart.run(&[]).expect(75).json()["id"].as_str().unwrap().into()
}

pub(super) fn listed(cart: &Cart) -> Vec<String> {
    cart.proofrun(&["ls"]).expect(0).stdout.lines().map(|line| line[..8].into()).collect()
}

fn rename(cart: &mut Cart, name: &str) {
    fs::rename(&cart.repo, cart.root.join(name)).unwrap();
    cart.stage.repo = cart.root.join(name);
}

#[test]
fn runs_follow_a_moved_repository_and_not_what_took_its_place() {
    let mut cart = Cart::new();
    let cleaned = cart.run(&[]).expect(0).json()["id"].as_str().unwrap().to_owned();
    cart.proofrun(&["clean"]).expect(0);
    let parked = park(&cart);
    rename(&mut cart, "moved");

    cart.git(&["init", "../repo"]);
    cart.stage.repo = cart.root.join("repo");
    assert!(listed(&cart).is_empty());
    assert!(cart.resume(&[&parked]).expect(2).stderr.contains("wherever it is now"));

    cart.stage.repo = cart.root.join("moved");
    assert_eq!(listed(&cart), [parked.as_str(), &cleaned]);
    assert!(cart.proofrun(&["diff", &cleaned]).expect(0).stdout.contains("cents * rate"));
    assert!(cart.proofrun(&["diff"]).expect(0).stdout.contains("test_share"));
    assert_eq!(cart.proofrun(&["show", "--json"]).json()["repository"], json!(cart.repo));
    assert_eq!(cart.delivered(cart.resume(&[]), "cart.py"), FIXED);

    rename(&mut cart, "again");
    assert_eq!(cart.proofrun(&["clean", "--json"]).expect(0).json()["removed"], json!([parked]));
    assert_eq!(cart.git(&["for-each-ref", "refs/proofrun"]), "");
    rename(&mut cart, "last");
    assert_eq!(listed(&cart).len(), 2);
}

#[test]
fn neither_a_clone_nor_a_copy_takes_a_run_but_a_clone_stands_in_for_a_deleted_repository() {
    let mut cart = Cart::new();
    let parked = park(&cart);
    cart.git(&["clone", ".", "../clone"]);
    assert!(cart.command("cp").args(["-R", ".", "../copy"]).status().unwrap().success());
    for other in ["copy", "clone"] {
        cart.stage.repo = cart.root.join(other);
        assert!(listed(&cart).is_empty());
        assert_eq!(cart.proofrun(&["show", &parked, "--json"]).json()["repository"], json!(cart.root.join("repo")));
    }
    fs::remove_dir_all(cart.root.join("repo")).unwrap();
    assert!(listed(&cart).is_empty());
    assert_eq!(cart.delivered(cart.resume(&[&parked]), "cart.py"), FIXED);
}

#[test]
fn a_run_outlives_the_renaming_of_a_folder_that_holds_its_state_too() {
    let mut cart = Cart::new();
    let (before, after) = (cart.root.join("before"), cart.root.join("after"));
    fs::create_dir(&before).unwrap();
    fs::copy(cart.root.join("ticket.md"), before.join("ticket.md")).unwrap();
    rename(&mut cart, "before/repo");
    cart.stage.env.insert("XDG_STATE_HOME".into(), before.join("state").into());
    park(&cart);
    fs::rename(before, &after).unwrap();
    cart.stage.repo = after.join("repo");
    cart.stage.env.insert("XDG_STATE_HOME".into(), after.join("state").into());
    cart.model.on("implement", [Turn::shell("git log --format=seen:%s"), writing(FIXED)]);
    assert_eq!(cart.delivered(cart.resume(&[]), "cart.py"), FIXED);
    assert!(cart.model.asked("implement").last().unwrap().text.contains("seen:Change"));
}
