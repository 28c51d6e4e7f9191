//! The tables, and the steps that bring an older file up to them.

use rusqlite::{Connection, TransactionBehavior};

use crate::JournalError;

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

pub(crate) fn migrate(connection: &mut Connection) -> Result<(), JournalError> {
    if format(connection)? == FORMAT {
        return Ok(());
    }
    let transaction = connection.transaction_with_behavior(TransactionBehavior::Immediate)?;
    for step in &MIGRATIONS[format(&transaction)? as usize..] {
        transaction.execute_batch(step)?;
    }
    transaction.pragma_update(None, "user_version", FORMAT)?;
    Ok(transaction.commit()?)
}

fn format(connection: &Connection) -> Result<u32, JournalError> {
    match connection.pragma_query_value(None, "user_version", |row| row.get(0))? {
        found if found > FORMAT => Err(JournalError::Newer { found }),
        found => Ok(found),
    }
}
