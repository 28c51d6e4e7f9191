//! Reads and appends to the SQLite file, which many processes share.

use std::fs::{DirBuilder, File};
use std::os::unix::fs::DirBuilderExt;
use std::path::Path;
use std::time::Duration;

use rusqlite::{Connection, OptionalExtension, Params, Transaction, TransactionBehavior, params};

use crate::{Entry, JournalError};

pub struct Journal {
    connection: Connection,
}

/// A run in the index, which lets a list be shown without reading any history.
#[derive(Clone, Debug, PartialEq)]
pub struct Listing {
    pub id: String,
    pub repository: String,
    /// What reruns of one ticket have in common.
    pub key: String,
    /// Where the run stands, as JSON. Its `outcome` is indexed.
    pub summary: String,
}

impl Journal {
    /// Opens the journal in a state folder, making both if need be.
    pub fn open(state: &Path) -> Result<Self, JournalError> {
        let path = state.join("journal.db");
        let failed = |cause: &dyn ToString| JournalError::Open { path: path.clone(), cause: cause.to_string() };
        DirBuilder::new().recursive(true).mode(0o700).create(state).map_err(|error| failed(&error))?;
        // SQLite does not wait for its turn to switch a new file to write-ahead logging.
        let turn =
            File::open(state).and_then(|folder| folder.lock().map(|()| folder)).map_err(|error| failed(&error))?;
        let mut connection = Connection::open(&path).map_err(|error| failed(&error))?;
        connection.busy_timeout(Duration::from_secs(60))?;
        connection
            .execute_batch("PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL; PRAGMA foreign_keys = ON;")
            .map_err(|error| failed(&error))?;
        crate::schema::migrate(&mut connection)?;
        drop(turn);
        Ok(Self { connection })
    }

    /// Adds a run with its first event.
    pub fn start(&mut self, listing: &Listing, body: String) -> Result<Entry, JournalError> {
        let transaction = self.connection.transaction_with_behavior(TransactionBehavior::Immediate)?;
        enlist(&transaction, listing)?;
        append(transaction, &listing.id, body)
    }

    /// Adds a run with the entries that another journal holds for it. Reading them checks their chain.
    pub fn restore(&mut self, listing: &Listing, entries: &[Entry]) -> Result<(), JournalError> {
        let transaction = self.connection.transaction_with_behavior(TransactionBehavior::Immediate)?;
        enlist(&transaction, listing)?;
        entries.iter().try_for_each(|entry| insert(&transaction, &listing.id, entry))?;
        Ok(transaction.commit()?)
    }

    /// Forgets a run, if it is there.
    pub fn remove(&mut self, run: &str) -> Result<(), JournalError> {
        let transaction = self.connection.transaction_with_behavior(TransactionBehavior::Immediate)?;
        transaction.execute("DELETE FROM events WHERE run = ?", [run])?;
        transaction.execute("DELETE FROM runs WHERE id = ?", [run])?;
        Ok(transaction.commit()?)
    }

    /// Adds an event, and replaces the run's summary in the same transaction.
    pub fn append(&mut self, run: &str, body: String, summary: &str) -> Result<Entry, JournalError> {
        let transaction = self.connection.transaction_with_behavior(TransactionBehavior::Immediate)?;
        transaction.execute("UPDATE runs SET summary = ?2 WHERE id = ?1 AND summary <> ?2", [run, summary])?;
        append(transaction, run, body)
    }

    /// Hands each entry after `seen` to `visit`, one at a time, checking the chain on the way.
    pub fn read<E: From<JournalError>>(
        &self,
        run: &str,
        seen: Option<&Entry>,
        mut visit: impl FnMut(&Entry) -> Result<(), E>,
    ) -> Result<Option<Entry>, E> {
        let mut last = seen.cloned();
        let query = "SELECT seq, at, body, hash FROM events WHERE run = ? AND seq > ? ORDER BY seq";
        let mut statement = self.connection.prepare_cached(query).map_err(JournalError::from)?;
        let rows = statement.query_map(params![run, seen.map_or(0, |entry| entry.seq)], |row| {
            Ok(Entry { seq: row.get(0)?, at: row.get(1)?, body: row.get(2)?, hash: row.get(3)? })
        });
        for stored in rows.map_err(JournalError::from)? {
            let Entry { seq, at, body, hash } = stored.map_err(JournalError::from)?;
            let entry = Entry::after(run, last.as_ref().map(|last| (last.seq, last.hash.as_str())), at, body);
            if (entry.seq, &entry.hash) != (seq, &hash) {
                return Err(JournalError::Broken { run: run.into(), seq: entry.seq }.into());
            }
            visit(&entry)?;
            last = Some(entry);
        }
        Ok(last)
    }

    /// The newest runs, of one repository or of all.
    pub fn latest(&self, repository: Option<&str>, limit: u32) -> Result<Vec<Listing>, JournalError> {
        match repository {
            Some(repository) => {
                self.list("WHERE repository = ? ORDER BY number DESC LIMIT ?", params![repository, limit])
            }
            None => self.list("ORDER BY number DESC LIMIT ?", [limit]),
        }
    }

    /// The newest runs that are older than the run `before`, with one outcome or any.
    pub fn page(&self, outcome: Option<&str>, before: Option<&str>, limit: u32) -> Result<Vec<Listing>, JournalError> {
        let query = "SELECT number FROM runs WHERE id = ?";
        let number = self.connection.query_row(query, [before], |row| row.get(0)).optional()?.unwrap_or(i64::MAX);
        match outcome {
            Some(outcome) => self.list(
                "WHERE summary ->> 'outcome' = ? AND number < ? ORDER BY number DESC LIMIT ?",
                params![outcome, number, limit],
            ),
            None => self.list("WHERE number < ? ORDER BY number DESC LIMIT ?", params![number, limit]),
        }
    }

    pub fn with_prefix(&self, prefix: &str) -> Result<Vec<Listing>, JournalError> {
        self.list("WHERE id >= ?1 AND id < ?1 || '~' ORDER BY id LIMIT 10", [prefix])
    }

    /// Every run of one ticket, newest first.
    pub fn with_key(&self, repository: &str, key: &str) -> Result<Vec<Listing>, JournalError> {
        self.list("WHERE repository = ? AND key = ? ORDER BY number DESC", [repository, key])
    }

    fn list(&self, clauses: &'static str, values: impl Params) -> Result<Vec<Listing>, JournalError> {
        let mut statement =
            self.connection.prepare(&format!("SELECT id, repository, key, summary FROM runs {clauses}"))?;
        let rows = statement.query_map(values, |row| {
            Ok(Listing { id: row.get(0)?, repository: row.get(1)?, key: row.get(2)?, summary: row.get(3)? })
        })?;
        Ok(rows.collect::<Result<_, _>>()?)
    }
}

fn append(transaction: Transaction<'_>, run: &str, body: String) -> Result<Entry, JournalError> {
    let last: Option<(u32, String)> = transaction
        .query_row("SELECT seq, hash FROM events WHERE run = ? ORDER BY seq DESC LIMIT 1", [run], |row| {
            Ok((row.get(0)?, row.get(1)?))
        })
        .optional()?;
    let at = format!("{:.3}", jiff::Timestamp::now());
    let entry = Entry::after(run, last.as_ref().map(|(seq, hash)| (*seq, hash.as_str())), at, body);
    insert(&transaction, run, &entry)?;
    transaction.commit()?;
    Ok(entry)
}

fn enlist(transaction: &Transaction<'_>, listing: &Listing) -> Result<(), JournalError> {
    transaction.execute(
        "INSERT INTO runs (id, repository, key, summary) VALUES (?, ?, ?, ?)",
        [&listing.id, &listing.repository, &listing.key, &listing.summary],
    )?;
    Ok(())
}

fn insert(transaction: &Transaction<'_>, run: &str, entry: &Entry) -> Result<(), JournalError> {
    transaction.execute(
        "INSERT INTO events (run, seq, at, body, hash) VALUES (?, ?, ?, ?, ?)",
        params![run, entry.seq, entry.at, entry.body, entry.hash],
    )?;
    Ok(())
}
