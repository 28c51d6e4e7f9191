//! Follow-ups with no forge, and runs from a named base.

use serde_json::{Value, json};

use super::cart::{Cart, FIXED, WRONG, writing};
use super::model::Turn;

fn text<'a>(outcome: &'a Value, field: &str) -> &'a str {
    outcome[field].as_str().unwrap()
}

#[test]
fn a_sentence_revises_a_delivery_and_the_users_own_commits_are_judged_as_they_are() {
    let cart = Cart::new();
    let first = cart.run(&[]).expect(0).json();
    let (id, branch) = (text(&first, "id"), text(&first, "branch"));
    let follow_up = |flags: &[&str]| cart.proofrun(&[&["follow-up", id, "--json"], flags].concat());
    assert!(cart.resume(&["--note", "Explain."]).expect(2).stderr.contains(&format!("follow-up {id} -m")));
    assert_eq!(follow_up(&[]).expect(0).json()["outcome"], "nothing-to-do");

    let explained = format!("# Rounds down.\n{FIXED}");
    cart.model.on("implement", [writing(&explained)]);
    assert_eq!(cart.delivered(follow_up(&["-m", "Say how it rounds."]), "cart.py"), explained);
    assert_eq!(cart.git(&["log", "--format=%s", &format!("main..{branch}")]), "Say how it rounds\nTake a share\n");

    let commit = |files: &[(&str, &str)]| {
        cart.git(&["switch", branch]);
        cart.commit(files);
        cart.git(&["switch", "main"]);
    };
    commit(&[("cart.py", WRONG)]);
    assert!(follow_up(&[]).expect(1).stderr.contains("60 != 100"));
    commit(&[("cart.py", &explained), ("NOTES.md", "Mine.\n")]);
    cart.commit(&[("LATER.md", "The target branch has moved on.\n")]);
    cart.git(&["rebase", "main", branch]);
    cart.git(&["switch", "main"]);
    assert_eq!(follow_up(&[]).expect(0).json()["branch"], branch);
    cart.proofrun(&["verify", "--rev", branch]).expect(0);
    assert_eq!(cart.model.roles()[4..], ["implement", "review", "review"]);
    let review = cart.model.asked("review").pop().unwrap().text;
    assert!(review.contains("edited NOTES.md by hand") && review.contains("- Say how it rounds."), "{review}");
    assert!(!review.contains("LATER.md"), "{review}");

    cart.git(&["merge", "--ff-only", branch]);
    assert!(follow_up(&["-m", "More."]).expect(2).stderr.contains("has been merged"));
}

#[test]
fn a_run_takes_a_base_and_a_free_branch_and_says_when_no_agent_has_read_a_note() {
    let cart = Cart::new();
    cart.git(&["switch", "-c", "release/2"]);
    cart.commit(&[("VERSION", "2\n")]);
    cart.git(&["switch", "main"]);
    for flags in [["--base", "nowhere"], ["--branch", "a..b"], ["--branch", "release"], ["--branch", "release/2"]] {
        assert!(cart.run(&flags).expect(2).stderr.contains(flags[1]));
    }
    assert!(cart.model.roles().is_empty());

    cart.model.on("implement", [writing(WRONG), Turn::write(&[("cart.py", FIXED)]).submit(json!({}))]);
    let stopped = cart.run(&["--base", "release/2", "--branch", "mine", "--attempts", "1"]).expect(1).json();
    assert!(cart.proofrun(&["follow-up", text(&stopped, "id")]).expect(2).stderr.contains("proofrun resume"));
    assert!(cart.resume(&["--note", "Divide."]).expect(1).stderr.contains("No agent has read your note:\n  - Divide."));
    let done = cart.resume(&["--grant", "1"]).expect(0);
    assert!(!done.stderr.contains("No agent has read") && cart.model.asked("implement")[1].text.contains("Divide."));
    assert_eq!(cart.git(&["show", "mine:VERSION"]), "2\n");
}
