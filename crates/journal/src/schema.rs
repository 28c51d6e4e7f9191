//! The tables, and the steps that bring an older file up to them.

use rusqlite::{Connection, TransactionBehavior};

/// Step `n` takes a file from format `n` to `n + 1`. A released step is never edited.
const MIGRATIONS: &[&str] = &["
    CREATE TABLE runs (
        number INTEGER PRIMARY KEY,
        id TEXT NOT NULL UNIQUE,
        repository TEXT NOT NULL,
        key TEXT NOT NULL,
        summary TEXT NOT NULL
    ) STRICT;
    CREATE INDEX runs_by_repository ON runs (repository, number);
    CREATE INDEX runs_by_key ON runs (repository, key);
    CREATE INDEX runs_by_outcome ON runs (summary ->> 'outcome', number);
    CREATE TABLE events (
        run TEXT NOT NULL REFERENCES runs (id),
        seq INTEGER NOT NULL,
        at TEXT NOT NULL,
        body TEXT NOT NULL,
        hash TEXT NOT NULL,
        PRIMARY KEY (run, seq)
    ) STRICT;
"];

/// The format that this version writes, as SQLite's `user_version`.
pub const FORMAT: u32 = MIGRATIONS.len() as u32;

/// Gives the file's format, which is left as it is if it is newer than [`FORMAT`].
pub(crate) fn migrate(connection: &mut Connection) -> rusqlite::Result<u32> {
    if let found @ FORMAT.. = format(connection)? {
        return Ok(found);
    }
    let transaction = connection.transaction_with_behavior(TransactionBehavior::Immediate)?;
    let found = format(&transaction)?;
    for step in MIGRATIONS.iter().skip(found as usize) {
        transaction.execute_batch(step)?;
    }
    transaction.pragma_update(None, "user_version", found.max(FORMAT))?;
    transaction.commit().map(|()| found.max(FORMAT))
}

fn format(connection: &Connection) -> rusqlite::Result<u32> {
    connection.pragma_query_value(None, "user_version", |row| row.get(0))
}
