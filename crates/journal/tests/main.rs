//! The journal's chain, format version, sharing and repair.

#![allow(clippy::unwrap_used, reason = "a failed set-up should fail the test")]

use std::path::Path;

use proofrun_journal::{FORMAT, Journal, JournalError, Listing};

fn write_run(state: &Path, id: &str, events: u32) {
    let journal = Journal::open(state).unwrap();
    let listing = Listing { id: id.into(), repository: "/repo".into(), key: "key".into(), summary: "0".into() };
    journal.start(&listing, "0".into()).unwrap();
    for number in 1..events {
        journal.append(&Listing { summary: number.to_string(), ..listing.clone() }, number.to_string()).unwrap();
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

/// Damages a journal of three runs, repairs it, and gives how many events of each are left.
fn left_after(damage: impl Fn(&mut Vec<u8>)) -> [usize; 3] {
    let folder = tempfile::tempdir().unwrap();
    let (state, runs) = (folder.path(), ["a", "b", "c"]);
    let listing = |id: &str| Listing { id: id.into(), repository: "/r".into(), key: "k".into(), summary: "0".into() };
    let journal = Journal::open(state).unwrap();
    for id in runs {
        journal.start(&listing(id), "0".into()).unwrap();
        (1..20).for_each(|seq| drop(journal.append(&listing(id), format!("{id}-{seq}-").repeat(150)).unwrap()));
    }
    drop(journal);
    let mut bytes = std::fs::read(state.join("journal.db")).unwrap();
    damage(&mut bytes);
    std::fs::write(state.join("journal.db"), &bytes).unwrap();

    let repair = || Journal::repair(state, |_, id| Some(listing(id))).unwrap();
    assert!(runs.iter().any(|id| matches!(bodies(state, id), Err(JournalError::Damaged { .. }))));
    assert_eq!(std::fs::read(repair().unwrap().kept).unwrap(), bytes);
    assert!(repair().is_none());
    write_run(state, "new", 2);
    runs.map(|id| bodies(state, id).unwrap().len())
}

fn overwrite_page(bytes: &mut [u8], holding: &str) {
    let has_it = |page: &&mut [u8]| String::from_utf8_lossy(page).contains(holding);
    bytes.chunks_mut(4096).filter(has_it).for_each(|page| page.fill(0xA7));
}

#[test]
fn a_repair_keeps_the_damaged_file_and_every_event_before_a_lost_one() {
    assert!(matches!(left_after(|bytes| bytes.truncate(bytes.len() - 5000)), [20, 20, 10..20]));
    assert!(matches!(left_after(|bytes| overwrite_page(bytes, "b-10-")), [20, 5..=10, 20]));
    assert_eq!(left_after(|bytes| overwrite_page(bytes, "SQLite format")), [20, 20, 20]);
    assert_eq!(left_after(|bytes| bytes.fill(0xA7)), [0, 0, 0]);
    assert_eq!(left_after(Vec::clear), [0, 0, 0]);
}

#[test]
fn a_journal_that_is_open_is_not_replaced() {
    let state = tempfile::tempdir().unwrap();
    write_run(state.path(), "run", 2);
    tamper(state.path(), "UPDATE events SET body = CAST(x'ff' AS TEXT) WHERE seq = 2");
    let open = Journal::open(state.path()).unwrap();
    assert!(matches!(bodies(state.path(), "run"), Err(JournalError::Damaged { .. })));
    assert!(Journal::repair(state.path(), |_, _| None).unwrap().is_none());
    drop(open);
    assert!(Journal::repair(state.path(), |_, _| None).unwrap().is_some());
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
