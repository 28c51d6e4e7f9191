//! A journal that is damaged or deleted costs what was lost, and no more.

use std::fs;

use serde_json::json;

use super::cart::{Cart, FIXED, writing};
use super::moves::{listed, park};

fn edit_journal(cart: &Cart, edit: impl Fn(&mut Vec<u8>)) {
    let path = cart.root.join("state/proofrun/journal.db");
    let mut bytes = fs::read(&path).unwrap();
    edit(&mut bytes);
    fs::write(path, bytes).unwrap();
}

#[test]
fn a_journal_that_is_cut_short_is_named_and_kept_and_its_runs_go_on() {
    let cart = Cart::new();
    let parked = park(&cart);
    edit_journal(&cart, |bytes| bytes.truncate(bytes.len() - 4096));
    let done = cart.resume(&[&parked]);
    let kept = done.stderr.split("is kept as ").nth(1).and_then(|rest| rest.split(". ").next());
    assert!(fs::exists(kept.unwrap()).unwrap());
    assert_eq!(cart.delivered(done, "cart.py"), FIXED);

    edit_journal(&cart, |bytes| bytes.fill(b'x'));
    assert!(cart.proofrun(&["ls"]).expect(0).stderr.contains("journal.db was damaged"));
    assert_eq!(cart.proofrun(&["clean", "--all", "--json"]).json()["kept"][0]["id"], parked);
    assert_eq!(cart.proofrun(&["clean", "--all", "--force", "--json"]).json()["removed"], json!([parked]));
}

#[test]
fn one_runs_broken_chain_stops_nothing_else() {
    let cart = Cart::new();
    let bad = park(&cart);
    edit_journal(&cart, |bytes| {
        let places = Vec::from_iter((0..bytes.len()).filter(|at| bytes[*at..].starts_with(b"Multiply.")));
        places.into_iter().for_each(|at| bytes[at] = b'm');
    });
    assert!(cart.resume(&[]).expect(2).stderr.contains("journal.db"));
    assert!(cart.proofrun(&["log"]).expect(2).stdout.contains("baseline"));
    let good = cart.proofrun(&["run", "../ticket.md", "../ticket.md", "--json"]).expect(0).stdout;
    let runs = listed(&cart);
    assert!(runs[1] == bad && good.contains(&runs[0]));
    let cleaned = cart.proofrun(&["clean", "--json"]).expect(0).json();
    assert_eq!((&cleaned["removed"], &cleaned["kept"][0]["id"]), (&json!([runs[0]]), &json!(bad)));
    cart.proofrun(&["clean", &bad, "--force"]).expect(0);
}

#[test]
fn a_run_whose_state_is_deleted_promises_no_resume() {
    let cart = Cart::new();
    let state = cart.root.join("state");
    cart.model.play("implement", move |_| {
        let _ = fs::remove_dir_all(&state);
        writing(FIXED)
    });
    let said = cart.run(&[]).expect(1).stderr;
    assert!(said.contains("were deleted") && !said.contains("proofrun resume"), "{said}");
    assert_eq!(cart.git(&["for-each-ref", "refs/proofrun"]), "");
}
