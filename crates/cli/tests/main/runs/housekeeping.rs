//! Listing, naming, rerunning and cleaning runs.

use serde_json::json;

use super::cart::{Cart, FIXED, WRONG, writing};

#[test]
fn clean_keeps_whatever_exists_nowhere_else_until_it_is_forced() {
    let cart = Cart::new();
    let delivered = cart.run(&[]).expect(0).json();
    cart.model.on("implement", [writing(WRONG)]);
    let stopped = cart.run(&["--attempts", "1"]).expect(1).json();
    let [good, bad] = [&delivered, &stopped].map(|run| run["id"].as_str().unwrap());
    let listed = cart.proofrun(&["ls"]).expect(0).stdout;
    assert_eq!(listed.lines().map(|line| &line[..8]).collect::<Vec<_>>(), [bad, good]);
    assert_eq!(cart.proofrun(&["show", &good[..6], "--json"]).json()["branch"], delivered["branch"]);
    assert!(cart.proofrun(&["show", ""]).expect(2).stderr.contains("could be"));
    assert!(cart.proofrun(&["show", "aaaa"]).expect(2).stderr.contains("proofrun ls"));

    cart.git(&["branch", "--delete", "--force", delivered["branch"].as_str().unwrap()]);
    assert_eq!(cart.proofrun(&["clean", "--json"]).expect(0).json()["removed"], json!([]));
    cart.git(&["branch", "kept", delivered["commit"].as_str().unwrap()]);
    assert_eq!(cart.proofrun(&["clean", "--json"]).expect(0).json()["removed"], json!([good]));
    cart.proofrun(&["verify", delivered["receipt"].as_str().unwrap(), "--rev", "kept"]).expect(0);
    assert!(cart.proofrun(&["diff", good]).expect(0).stdout.contains("cents * rate"));

    cart.proofrun(&["clean", bad]).expect(1);
    cart.proofrun(&["clean", bad, "--force"]).expect(0);
    assert!(cart.resume(&[bad, "--grant", "1"]).expect(2).stderr.contains("have been removed"));
    assert_eq!(cart.git(&["for-each-ref", "refs/proofrun"]), "");
}

#[test]
fn a_rerun_takes_its_tickets_branch_but_never_a_commit_of_the_users() {
    let cart = Cart::new();
    let first = cart.run(&[]).expect(0).json();
    let branch = first["branch"].as_str().unwrap();
    assert_eq!(cart.run(&[]).expect(0).json()["branch"], branch);
    assert!(cart.git(&["rev-list", "--all"]).contains(first["commit"].as_str().unwrap()));

    cart.git(&["switch", branch]);
    cart.commit(&[("mine.txt", "")]);
    let mine = cart.git(&["rev-parse", "HEAD"]);
    cart.git(&["switch", "main"]);
    let third = cart.run(&[]);
    assert_eq!(third.json()["branch"], format!("{branch}-2"));
    assert_eq!((cart.delivered(third, "cart.py"), cart.git(&["rev-parse", branch])), (FIXED.into(), mine));
}
