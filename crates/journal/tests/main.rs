//! The journal's chain, format version, sharing and scrubbing.

#![allow(clippy::unwrap_used, reason = "a failed set-up should fail the test")]

use std::path::Path;

use proofrun_journal::{FORMAT, Journal, JournalError, Listing, Scrubber};
use serde_json::json;

fn write_run(state: &Path, id: &str, events: u32) {
    let mut journal = Journal::open(state).unwrap();
    let listing = Listing { id: id.into(), repository: "/repo".into(), key: "key".into(), summary: "0".into() };
    journal.start(&listing, "0".into()).unwrap();
    for number in 1..events {
        journal.append(id, number.to_string(), &number.to_string()).unwrap();
    }
}

fn bodies(state: &Path, id: &str) -> Result<Vec<String>, JournalError> {
    let mut bodies = Vec::new();
    Journal::open(state)?.read::<JournalError>(id, None, |entry| {
        bodies.push(entry.body.clone());
        Ok(())
    })?;
    Ok(bodies)
}

fn tamper(state: &Path, sql: &str) {
    rusqlite::Connection::open(state.join("journal.db")).unwrap().execute_batch(sql).unwrap();
}

#[test]
fn an_edited_or_removed_event_breaks_the_chain() {
    for sql in ["UPDATE events SET body = '9' WHERE seq = 2", "DELETE FROM events WHERE seq = 2"] {
        let state = tempfile::tempdir().unwrap();
        write_run(state.path(), "run", 3);
        assert_eq!(bodies(state.path(), "run").unwrap(), ["0", "1", "2"]);
        tamper(state.path(), sql);
        assert!(matches!(bodies(state.path(), "run"), Err(JournalError::Broken { seq: 2, .. })), "{sql}");
    }
}

#[test]
fn a_newer_format_is_refused() {
    let state = tempfile::tempdir().unwrap();
    write_run(state.path(), "run", 1);
    tamper(state.path(), &format!("PRAGMA user_version = {}", FORMAT + 1));
    assert!(matches!(Journal::open(state.path()), Err(JournalError::Newer { .. })));
}

#[test]
fn many_writers_share_a_new_file() {
    let state = tempfile::tempdir().unwrap();
    let path = state.path();
    std::thread::scope(|scope| {
        (0..8).for_each(|number| drop(scope.spawn(move || write_run(path, &format!("r{number}"), 5))))
    });
    let runs = Journal::open(path).unwrap().latest(Some("/repo"), 100).unwrap();
    assert_eq!(runs.len(), 8);
    assert!(runs.iter().all(|run| run.summary == "4" && bodies(path, &run.id).unwrap().len() == 5));
}

#[test]
fn a_prefix_is_text_and_not_a_pattern() {
    let state = tempfile::tempdir().unwrap();
    ["abc", "abd", "b"].iter().for_each(|id| write_run(state.path(), id, 1));
    let journal = Journal::open(state.path()).unwrap();
    let found = |prefix| journal.with_prefix(prefix).unwrap().len();
    assert_eq!([found("ab"), found("abd"), found("%"), found("a_"), found("' OR 1 --")], [2, 1, 0, 0, 0]);
}

#[test]
fn secrets_are_masked_wherever_they_stand_and_placeholders_are_not() {
    let scrubber = Scrubber::new(["ghp_12\"34", "ghp_12\"3456\n", "anything", "x1"].map(String::from));
    let mut value = json!({"a": ["x ghp_12\"3456 y"], "ghp_12\"34": "anything x1"});
    scrubber.json(&mut value);
    assert_eq!(value, json!({"a": ["x [redacted] y"], "[redacted]": "anything x1"}));
}
