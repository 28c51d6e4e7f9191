//! What each released format stored opens whole. A folder under `tests/fixtures` is never edited once it is released.

use std::fs;
use std::path::{Path, PathBuf};

use serde_json::Value;

use super::cart::{Cart, WRONG, writing};
use super::model::Turn;
use crate::stage::{Stage, write_file};

fn fixtures() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/fixtures")
}

fn current() -> PathBuf {
    fixtures().join(format!("format-{}", proofrun_journal::FORMAT))
}

fn each_format(check: impl Fn(&Stage, &Path)) {
    assert!(current().is_dir(), "this format has no fixture: scripts/test write_the_fixture -- --ignored");
    fs::read_dir(fixtures()).unwrap().for_each(|folder| check(&Stage::new(), &folder.unwrap().path()));
}

/// What `show` and `log` print of every run, oldest last.
fn printed(stage: &Stage) -> (String, String) {
    let listed = stage.proofrun(&["ls", "--all", "--json"]).expect(0).stdout;
    let ids: Vec<_> = listed.lines().map(|line| serde_json::from_str::<Value>(line).unwrap()["id"].clone()).collect();
    let of_all = |command| {
        ids.iter().map(|id| stage.proofrun(&[command, id.as_str().unwrap(), "--json"]).expect(0).stdout).collect()
    };
    (of_all("show"), of_all("log"))
}

/// Whether `new` is `old`, with at most some more fields.
fn extends(new: &Value, old: &Value) -> bool {
    match (new, old) {
        (Value::Object(new), Value::Object(old)) => {
            old.iter().all(|(name, old)| new.get(name).is_some_and(|new| extends(new, old)))
        }
        (Value::Array(new), Value::Array(old)) => {
            new.len() == old.len() && new.iter().zip(old).all(|(new, old)| extends(new, old))
        }
        _ => new == old,
    }
}

#[test]
fn every_released_journal_shows_the_same_runs_and_the_same_trail() {
    each_format(|stage, folder| {
        write_file(&stage.root.join("state/proofrun/journal.db"), fs::read(folder.join("journal.db")).unwrap());
        let (shown, trail) = printed(stage);
        let parsed = |lines: &str| lines.lines().map(|line| serde_json::from_str::<Value>(line).unwrap()).collect();
        let stored = fs::read_to_string(folder.join("shown.jsonl")).unwrap();
        assert!(extends(&parsed(&shown), &parsed(&stored)), "{shown}");
        assert_eq!(hashes(&trail), fs::read_to_string(folder.join("hashes.txt")).unwrap());
    });
}

fn hashes(trail: &str) -> String {
    trail.lines().map(|line| format!("{}\n", serde_json::from_str::<Value>(line).unwrap()["hash"])).collect()
}

#[test]
fn every_released_receipt_verifies_as_a_file_and_as_a_trailer() {
    each_format(|stage, folder| {
        let [bundle, receipt, key] =
            ["repository.bundle", "receipt.json", "key.pub"].map(|name| folder.join(name).display().to_string());
        stage.git(&["pull", &bundle, "main"]);
        stage.git(&["fetch", &bundle, "delivered:delivered"]);
        stage.proofrun(&["verify", &receipt, "--rev", "delivered", "--key", &key]).expect(0);
        stage.proofrun(&["verify", "--rev", "delivered", "--key", &key]).expect(0);
        stage.proofrun(&["verify", &receipt, "--rev", "main", "--key", &key]).expect(1);
    });
}

#[test]
#[ignore = "writes the fixture of a format that is about to be released"]
fn write_the_fixture() {
    let (cart, folder) = (Cart::new(), current());
    assert!(!folder.exists(), "{} exists; a released fixture is never replaced", folder.display());
    let delivered = cart.run(&[]).expect(0).json();
    cart.model.on("implement", [writing(WRONG)]);
    cart.run(&[]).expect(1);
    cart.model.on("implement", [Turn::refuse(429, "insufficient_quota")]);
    cart.resume(&["--grant", "1", "--note", "Divide."]).expect(75);
    cart.run(&["--approve"]).expect(75);

    let (shown, trail) = printed(&cart);
    write_file(&folder.join("shown.jsonl"), shown);
    write_file(&folder.join("hashes.txt"), hashes(&trail));
    write_file(&folder.join("key.pub"), cart.proofrun(&["key"]).expect(0).stdout);
    fs::copy(cart.root.join("state/proofrun/journal.db"), folder.join("journal.db")).unwrap();
    fs::copy(delivered["receipt"].as_str().unwrap(), folder.join("receipt.json")).unwrap();
    cart.git(&["branch", "delivered", delivered["commit"].as_str().unwrap()]);
    cart.git(&["bundle", "create", folder.join("repository.bundle").to_str().unwrap(), "main", "delivered"]);
}
