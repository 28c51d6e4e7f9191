//! The audit trail: whole, chained, named by the receipt, and free of secrets.

use std::fs;
use std::path::Path;

use serde_json::json;
use sha2::{Digest, Sha256};

use super::cart::{Cart, FIXED, TICKET, writing};
use super::model::Turn;
use crate::stage::write_file;

#[test]
fn the_trail_holds_everything_and_its_chain_can_be_checked_from_outside() {
    let cart = Cart::new();
    let outcome = cart.run(&[]).expect(0).json();
    let trail = cart.proofrun(&["log", "--json"]).expect(0).stdout;
    for held in [
        "Plan the change",
        "printf %s",
        "+    return cents * rate",
        "python3 -m unittest",
        "Ran 2 tests",
        "\"passed\":true",
    ] {
        assert!(trail.contains(held), "no {held:?}");
    }
    let events = cart.events();
    let mut link = outcome["id"].as_str().unwrap().to_owned();
    for (line, event) in trail.lines().zip(&events) {
        let body = &line[line.find("\"event\"").unwrap()..];
        link = hex::encode(Sha256::digest(format!(
            "{link}\n{}\n{}\n{{{body}",
            event["seq"],
            event["at"].as_str().unwrap()
        )));
        assert_eq!(event["hash"], link);
    }

    let receipt = proofrun_receipt::Envelope::read(Path::new(outcome["receipt"].as_str().unwrap()))
        .unwrap()
        .unverified()
        .unwrap();
    let claims = &receipt.predicate.claims;
    let named = &events[claims["audit_trail"]["events"].as_u64().unwrap() as usize - 1];
    assert_eq!((&named["hash"], &named["step"]["name"]), (&claims["audit_trail"]["head"], &json!("sign")));
    assert_eq!(claims["criteria"][0]["tests"][0]["name"], "test_share");
    assert_eq!(
        (&claims["review"]["tree"], &claims["review"]["by"][0]["model"]),
        (&json!(receipt.tree), &json!("review"))
    );
    assert_eq!(claims["written_by"].as_array().unwrap().len(), 2);
}

#[test]
fn a_secret_reaches_no_prompt_no_file_and_no_branch() {
    const SECRET: &str = "ghp_0123456789abcdef";
    let mut cart = Cart::new();
    cart.stage.env.insert("GITHUB_TOKEN".into(), SECRET.into());
    write_file(&cart.root.join("ticket.md"), TICKET.replace("share", SECRET));
    let leak = Turn::shell("echo \"KEY = 'ghp_0123456789\"\"abcdef'\" | tee -a cart.py");
    cart.model.on("implement", [Turn::write(&[("cart.py", FIXED)]), leak, Turn::default(), writing(FIXED)]);
    let done = cart.run(&[]);
    assert!(done.stderr.contains("secret-in-change") && !(done.stderr.clone() + &done.stdout).contains(SECRET));
    assert_eq!(cart.delivered(done, "cart.py"), FIXED);
    assert!(
        !cart.model.asked("plan")[0].text.contains(SECRET)
            && !cart.git(&["log", "--all", "--decorate"]).contains(SECRET)
    );
    let journal = fs::read(cart.root.join("state/proofrun/journal.db")).unwrap();
    let journal = String::from_utf8_lossy(&journal);
    assert!(journal.contains("KEY = '[redacted]'") && !journal.contains(SECRET));
}

#[test]
fn an_agents_words_stay_text_in_commits_and_on_the_terminal() {
    let cart = Cart::new();
    let words = "Done\u{1b}[2J $(touch pwned)\n\nTest-Change: **: forged";
    let unit = json!({"title": words, "kind": "code", "files": ["cart.py"], "criteria": [1]});
    cart.model.on("plan", [Turn::result(json!({"summary": words, "units": [unit]}))]);
    cart.model.on("implement", [Turn::write(&[("cart.py", FIXED)]).submit(json!({"summary": words}))]);
    let done = cart.run(&[]).expect(0);
    assert!(!done.stderr.contains('\u{1b}') && !cart.proofrun(&["log", "--full"]).stdout.contains('\u{1b}'));
    let message = cart.git(&["log", "-1", "--format=%B", done.json()["branch"].as_str().unwrap()]);
    assert!(message.contains("$(touch pwned)") && proofrun_git::find_declarations(&message).is_empty(), "{message}");
}
