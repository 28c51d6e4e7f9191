//! `proofrun verify` and `proofrun key`: whose receipts count, and for which commits.

use std::fs;

use proofrun_receipt::{Envelope, Predicate, Receipt, SigningKey, attach};

use crate::check::{BROKEN, HONEST, enter_clone, project};
use crate::stage::{Stage, write_file};

/// Somebody else's machine.
fn signer(stage: &Stage) -> SigningKey {
    SigningKey::open_or_create(&stage.root.join("elsewhere/key")).unwrap()
}

fn trusting(key: &SigningKey) -> String {
    format!("trusted_keys = [\"{} the build server\"]\n", key.public())
}

/// Commits the files with a receipt against HEAD in the message.
fn commit_signed(stage: &Stage, files: &[(&str, &str)], key: &SigningKey) {
    stage.write(files);
    stage.git(&["add", "-A"]);
    let predicate = Predicate { base: stage.git(&["rev-parse", "HEAD"]).trim().into(), ..Predicate::default() };
    let receipt = Receipt { tree: stage.git(&["write-tree"]).trim().into(), predicate };
    stage.git(&["commit", "-m", &attach("Change", &Envelope::sign(&receipt, key))]);
}

/// `main` trusts the signer, and `change` has a signed commit.
fn signed_project() -> Stage {
    let stage = project();
    stage.commit(&[("proofrun.toml", &trusting(&signer(&stage)))]);
    stage.git(&["branch", "-f", "main"]);
    commit_signed(&stage, &[HONEST], &signer(&stage));
    stage
}

#[track_caller]
fn refusal(stage: &Stage, args: &[&str]) -> String {
    stage.proofrun(&[&["verify", "--json"], args].concat()).expect(1).json()["reason"].as_str().unwrap().to_owned()
}

#[test]
fn a_checks_receipt_verifies_once_that_tree_is_committed() {
    let mut stage = project();
    stage.write(&[BROKEN]);
    stage.proofrun(&["check", "--receipt", "receipt.json"]).expect(1);
    assert!(!stage.repo.join("receipt.json").exists());
    stage.write(&[HONEST, ("receipt.json", "an earlier one, which is no part of the change")]);
    stage.proofrun(&["check", "--receipt", "receipt.json"]).expect(0);
    assert_eq!(refusal(&stage, &["receipt.json"]), "wrong-tree");
    stage.git(&["commit", "-am", "Change"]);
    assert!(stage.proofrun(&["verify", "receipt.json"]).expect(0).stdout.contains("2 passed"));

    let key = stage.proofrun(&["key"]).expect(0).stdout;
    assert_eq!(key.lines().count(), 1);
    // As Windows PowerShell saves the output of a command.
    let saved = format!("\u{feff}{}\r\n", key.trim()).encode_utf16().flat_map(u16::to_le_bytes).collect::<Vec<_>>();
    write_file(&stage.root.join("key.pub"), saved);
    write_file(&stage.root.join("other.pub"), signer(&stage).public().to_string());
    assert_eq!(refusal(&stage, &["receipt.json", "--key", "../other.pub"]), "untrusted-key");

    stage.env.insert("XDG_STATE_HOME".into(), stage.root.join("stranger").into());
    assert_eq!(refusal(&stage, &["receipt.json"]), "untrusted-key");
    stage.proofrun(&["verify", "receipt.json", "--key", "../key.pub"]).expect(0);
    assert!(!stage.root.join("stranger").exists(), "verifying makes no key");
}

#[test]
fn a_fresh_clone_verifies_the_branch_until_a_commit_is_added() {
    let mut stage = signed_project();
    stage.git(&["switch", "main"]);
    stage.commit(&[("docs/a.md", "main moves on")]);
    enter_clone(&mut stage, &[]);
    let result = stage.proofrun(&["verify", "--rev", "origin/change", "--json"]).expect(0).json();
    assert_eq!(result["signer"], signer(&stage).public().to_string());

    stage.git(&["switch", "change"]);
    stage.commit(&[BROKEN]);
    assert_eq!(refusal(&stage, &[]), "no-receipt");
    stage.git(&["commit", "--amend", "-C", "HEAD~"]);
    assert_eq!(refusal(&stage, &[]), "wrong-tree");
}

#[test]
fn a_removed_key_is_revoked_even_for_a_base_that_trusted_it() {
    let stage = signed_project();
    stage.git(&["switch", "main"]);
    stage.commit(&[("proofrun.toml", "")]);
    assert_eq!(refusal(&stage, &["--rev", "change"]), "untrusted-key");
}

#[test]
fn a_change_cannot_vouch_for_itself_even_on_a_local_main() {
    let mut stage = project();
    stage.git(&["switch", "main"]);
    enter_clone(&mut stage, &[]);
    commit_signed(&stage, &[("proofrun.toml", &trusting(&signer(&stage)))], &signer(&stage));
    assert_eq!(refusal(&stage, &[]), "untrusted-key");
}

#[test]
fn a_base_outside_the_target_counts_only_for_its_own_branch() {
    let stage = signed_project();
    stage.commit(&[("test_calc.py", "")]);
    stage.git(&["branch", "gutted"]);
    commit_signed(&stage, &[BROKEN], &signer(&stage));
    assert_eq!(refusal(&stage, &[]), "foreign-base");
    stage.proofrun(&["verify", "--base", "gutted"]).expect(0);
}

#[test]
fn a_merged_commit_still_verifies_and_its_tree_cannot_undo_later_work() {
    let stage = signed_project();
    stage.git(&["switch", "-C", "main"]);
    stage.commit(&[("test_more.py", "def test_more(): ...\n")]);
    stage.proofrun(&["verify", "--rev", "change"]).expect(0);
    let message = stage.git(&["log", "-1", "--format=%B", "change"]);
    let replayed = stage.git(&["commit-tree", "change^{tree}", "-p", "main", "-m", &message]);
    assert_eq!(refusal(&stage, &["--rev", replayed.trim()]), "stale-base");
}

#[test]
fn a_damaged_receipt_is_not_verified_and_bad_arguments_exit_2() {
    let stage = signed_project();
    fs::write(stage.root.join("cut.json"), "{\"payload\":").unwrap();
    assert_eq!(refusal(&stage, &["../cut.json"]), "malformed");
    for args in [&["missing.json"][..], &["/dev/zero"], &["--rev", "nope"], &["--base", "nope"], &["--key", "calc.py"]]
    {
        stage.proofrun(&[&["verify"], args].concat()).expect(2);
    }
}
