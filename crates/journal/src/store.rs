//! Reads and appends to the SQLite file, which many processes share.

use std::fs::{self, DirBuilder, File};
use std::os::unix::fs::DirBuilderExt;
use std::path::{Path, PathBuf};
use std::time::Duration;

use rusqlite::types::Type;
use rusqlite::{Connection, OptionalExtension, Params, Transaction, TransactionBehavior, params};
use serde::de::IgnoredAny;

use crate::repair::is_damage;
use crate::{Entry, FORMAT, JournalError, schema};

pub(crate) const FILE: &str = "journal.db";
/// Shared by all who have the journal open. A repair needs it alone.
pub(crate) const LOCK: &str = "journal.lock";
/// This file exists from when damage is met until it is repaired.
pub(crate) const DAMAGE_MARK: &str = "journal.repair";

/// SQLite would take a file that is cut off before the end of its header for a new one.
const HEADER_BYTES: u64 = 100;

pub struct Journal {
    pub(crate) connection: Connection,
    path: PathBuf,
    _lock: File,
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
        let path = state.join(FILE);
        let failed = |cause: &dyn ToString| JournalError::Open { path: path.clone(), cause: cause.to_string() };
        DirBuilder::new().recursive(true).mode(0o700).create(state).map_err(|error| failed(&error))?;
        let lock = File::create(state.join(LOCK)).and_then(|file| file.lock_shared().map(|()| file));
        let lock = lock.map_err(|error| failed(&error))?;
        // SQLite does not wait for its turn to switch a new file to write-ahead logging.
        let _turn =
            File::open(state).and_then(|folder| folder.lock().map(|()| folder)).map_err(|error| failed(&error))?;
        if fs::metadata(&path).is_ok_and(|file| file.is_file() && file.len() < HEADER_BYTES) {
            return Err(damaged(&path, "it is cut short"));
        }
        let mut connection = Connection::open(&path).map_err(|error| failed(&error))?;
        let settings = "PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL; PRAGMA foreign_keys = ON;";
        let format = (connection.busy_timeout(Duration::from_secs(60)))
            .and_then(|()| connection.execute_batch(settings))
            .and_then(|()| schema::migrate(&mut connection));
        match format {
            Ok(FORMAT) => Ok(Self { connection, path, _lock: lock }),
            Ok(found) => Err(JournalError::Newer { found }),
            Err(error) if is_damage(&error) => Err(damaged(&path, error)),
            Err(error) => Err(failed(&error)),
        }
    }

    /// Adds a run with its first event.
    pub fn start(&self, listing: &Listing, body: String) -> Result<Entry, JournalError> {
        self.write(|connection| enlist(connection, listing).and_then(|()| append(connection, &listing.id, body)))
    }

    /// Adds a run with the entries that another journal holds for it. Reading them checks their chain.
    pub fn restore(&self, listing: &Listing, entries: &[Entry]) -> Result<(), JournalError> {
        self.write(|connection| {
            enlist(connection, listing)?;
            entries.iter().try_for_each(|entry| insert(connection, &listing.id, entry))
        })
    }

    /// Forgets a run, if it is there.
    pub fn remove(&self, run: &str) -> Result<(), JournalError> {
        self.write(|connection| {
            connection.execute("DELETE FROM events WHERE run = ?", [run])?;
            connection.execute("DELETE FROM runs WHERE id = ?", [run]).map(drop)
        })
    }

    /// Adds an event, and replaces the run's listing in the same transaction.
    pub fn append(&self, listing: &Listing, body: String) -> Result<Entry, JournalError> {
        self.write(|connection| relist(connection, listing).and_then(|()| append(connection, &listing.id, body)))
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
        let mut statement = self.checked(|| self.connection.prepare_cached(query))?;
        let rows = statement.query_map(params![run, seen.map_or(0, |entry| entry.seq)], |row| {
            Ok(Entry { seq: row.get(0)?, at: row.get(1)?, body: row.get(2)?, hash: row.get(3)? })
        });
        for stored in self.checked(|| rows)? {
            let Entry { seq, at, body, hash } = self.checked(|| stored)?;
            let entry = Entry::after(run, last.as_ref().map(|last| (last.seq, last.hash.as_str())), at, body);
            if (entry.seq, &entry.hash) != (seq, &hash) {
                return Err(JournalError::Broken { path: self.path.clone(), run: run.into(), seq: entry.seq }.into());
            }
            visit(&entry)?;
            last = Some(entry);
        }
        Ok(last)
    }

    /// The body of a run's first event, unchecked.
    pub fn first(&self, run: &str) -> Result<Option<String>, JournalError> {
        let query = "SELECT body FROM events WHERE run = ? AND seq = 1";
        self.checked(|| self.connection.prepare_cached(query)?.query_row([run], |row| row.get(0)).optional())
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

    /// The newest run of each repository.
    pub fn latest_of_each(&self) -> Result<Vec<Listing>, JournalError> {
        self.list("WHERE number IN (SELECT max(number) FROM runs GROUP BY repository)", [])
    }

    /// The newest runs that are older than the run `before`, with one of `outcomes`, or any if there are none.
    pub fn page(&self, outcomes: &[String], before: Option<&str>, limit: u32) -> Result<Vec<Listing>, JournalError> {
        let query = "SELECT number FROM runs WHERE id = ?";
        let number = self.checked(|| self.connection.query_row(query, [before], |row| row.get(0)).optional())?;
        let number = number.unwrap_or(i64::MAX);
        if outcomes.is_empty() {
            return self.list("WHERE number < ? ORDER BY number DESC LIMIT ?", params![number, limit]);
        }
        self.list(
            "WHERE summary ->> 'outcome' IN (SELECT value FROM json_each(?)) AND number < ? ORDER BY number DESC LIMIT ?",
            params![serde_json::json!(outcomes).to_string(), number, limit],
        )
    }

    /// How many runs have this outcome.
    pub fn count(&self, outcome: &str) -> Result<u32, JournalError> {
        let query = "SELECT count(*) FROM runs WHERE summary ->> 'outcome' = ?";
        self.checked(|| self.connection.query_row(query, [outcome], |row| row.get(0)))
    }

    pub fn with_prefix(&self, prefix: &str) -> Result<Vec<Listing>, JournalError> {
        self.list("WHERE id >= ?1 AND id < ?1 || '~' ORDER BY id LIMIT 10", [prefix])
    }

    /// Those of these runs that are listed under another repository than this one.
    pub fn elsewhere(&self, repository: &str, runs: &[&str]) -> Result<Vec<Listing>, JournalError> {
        let runs = serde_json::json!(runs).to_string();
        self.list("WHERE id IN (SELECT value FROM json_each(?)) AND repository <> ?", [&runs, repository])
    }

    /// Every run of one ticket, newest first.
    pub fn with_key(&self, repository: &str, key: &str) -> Result<Vec<Listing>, JournalError> {
        self.list("WHERE repository = ? AND key = ? ORDER BY number DESC", [repository, key])
    }

    fn list(&self, clauses: &'static str, values: impl Params) -> Result<Vec<Listing>, JournalError> {
        self.checked(|| {
            let query = format!("SELECT id, repository, key, summary FROM runs {clauses}");
            let mut statement = self.connection.prepare(&query)?;
            let rows = statement.query_map(values, |row| {
                let summary: String = row.get(3)?;
                serde_json::from_str::<IgnoredAny>(&summary)
                    .map_err(|error| rusqlite::Error::FromSqlConversionFailure(3, Type::Text, error.into()))?;
                Ok(Listing { id: row.get(0)?, repository: row.get(1)?, key: row.get(2)?, summary })
            })?;
            rows.collect()
        })
    }

    fn write<T>(&self, change: impl FnOnce(&Connection) -> rusqlite::Result<T>) -> Result<T, JournalError> {
        self.checked(|| {
            let transaction = Transaction::new_unchecked(&self.connection, TransactionBehavior::Immediate)?;
            let done = change(&transaction)?;
            transaction.commit().map(|()| done)
        })
    }

    pub(crate) fn checked<T>(&self, call: impl FnOnce() -> rusqlite::Result<T>) -> Result<T, JournalError> {
        call().map_err(|cause| match is_damage(&cause) {
            true => damaged(&self.path, cause),
            false => JournalError::Sqlite { path: self.path.clone(), cause },
        })
    }
}

/// Marks the journal for [`Journal::repair`]. If that fails, the damage is met and reported again.
fn damaged(path: &Path, cause: impl ToString) -> JournalError {
    let _ = File::create(path.with_file_name(DAMAGE_MARK));
    JournalError::Damaged { path: path.into(), cause: cause.to_string() }
}

fn append(connection: &Connection, run: &str, body: String) -> rusqlite::Result<Entry> {
    let last: Option<(u32, String)> = connection
        .query_row("SELECT seq, hash FROM events WHERE run = ? ORDER BY seq DESC LIMIT 1", [run], |row| {
            Ok((row.get(0)?, row.get(1)?))
        })
        .optional()?;
    let at = format!("{:.3}", jiff::Timestamp::now());
    let entry = Entry::after(run, last.as_ref().map(|(seq, hash)| (*seq, hash.as_str())), at, body);
    insert(connection, run, &entry).map(|()| entry)
}

fn enlist(connection: &Connection, listing: &Listing) -> rusqlite::Result<()> {
    let statement = "INSERT INTO runs (id, repository, key, summary) VALUES (?, ?, ?, ?)";
    connection.execute(statement, [&listing.id, &listing.repository, &listing.key, &listing.summary]).map(drop)
}

pub(crate) fn relist(connection: &Connection, listing: &Listing) -> rusqlite::Result<()> {
    let Listing { id, repository, key, summary } = listing;
    // Setting a column writes its indexes, even if the value stays the same.
    let place = "UPDATE runs SET repository = ?2, key = ?3 WHERE id = ?1 AND (repository, key) <> (?2, ?3)";
    connection.prepare_cached(place)?.execute([id, repository, key])?;
    connection.execute("UPDATE runs SET summary = ?2 WHERE id = ?1 AND summary <> ?2", [id, summary]).map(drop)
}

pub(crate) fn insert(connection: &Connection, run: &str, entry: &Entry) -> rusqlite::Result<()> {
    let statement = "INSERT INTO events (run, seq, at, body, hash) VALUES (?, ?, ?, ?, ?)";
    connection.execute(statement, params![run, entry.seq, entry.at, entry.body, entry.hash]).map(drop)
}
