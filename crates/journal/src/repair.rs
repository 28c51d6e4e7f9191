//! Keeps a copy of a damaged journal, and puts one with all that can still be read in its place.

use std::collections::HashMap;
use std::fs::{self, File};
use std::io::{self, Read};
use std::os::unix::fs::FileExt;
use std::path::{Path, PathBuf};
use std::thread;
use std::time::Duration;

use rusqlite::{Connection, ErrorCode};

use crate::store::{DAMAGE_MARK, FILE, LOCK, insert, relist};
use crate::{Entry, Journal, JournalError, Listing};

/// After this many unreadable rows in a row, the rest of the table is taken for lost.
const MOST_MISSES: u32 = 50_000;
const PAGE_BYTES: usize = 4096;

#[derive(Debug)]
pub struct Repaired {
    pub path: PathBuf,
    /// The damaged file, as it was found.
    pub kept: PathBuf,
    /// How many runs the new journal has.
    pub runs: usize,
}

impl Journal {
    /// Does nothing unless a use of the journal has met damage, and nobody has it open.
    ///
    /// Each run keeps its events up to the first that is lost, as after a crash at that point. `describe` makes a
    /// run's listing from those events.
    pub fn repair(
        state: &Path,
        describe: impl Fn(&Self, &str) -> Option<Listing>,
    ) -> Result<Option<Repaired>, JournalError> {
        let (path, mark) = (state.join(FILE), state.join(DAMAGE_MARK));
        let failed = |error: io::Error| JournalError::Open { path: path.clone(), cause: error.to_string() };
        if !mark.exists() {
            return Ok(None);
        }
        let lock = File::create(state.join(LOCK)).map_err(failed)?;
        let is_locked = || lock.try_lock().inspect_err(|_| thread::sleep(Duration::from_millis(25))).is_ok();
        if !(0..20).any(|_| is_locked()) || !mark.exists() {
            return Ok(None);
        }
        if !path.exists() {
            return fs::remove_file(mark).map(|()| None).map_err(failed);
        }

        let scratch = tempfile::tempdir_in(state).map_err(failed)?;
        let (source, fresh) = (scratch.path().join("source.db"), scratch.path().join(FILE));
        let kept = path.with_added_extension(jiff::Timestamp::now().strftime("damaged-%Y%m%d-%H%M%S%.3f").to_string());
        drop(Self::open(scratch.path())?);
        let old = copy(&path, &source).and_then(|()| open_leniently(&source, &fresh)).map_err(failed)?;
        let runs = Self::open(scratch.path())?.salvage(old.as_ref(), describe)?;

        copy(&path, &kept).and_then(|()| File::open(&kept)?.sync_all()).map_err(failed)?;
        // A log that was left would be applied to the new file.
        for stale in [beside(&path, "-wal"), beside(&path, "-shm")].iter().filter(|file| file.exists()) {
            fs::remove_file(stale).map_err(failed)?;
        }
        fs::rename(&fresh, &path).and_then(|()| fs::remove_file(mark)).map_err(failed)?;
        Ok(Some(Repaired { path, kept, runs }))
    }

    fn salvage(
        self,
        old: Option<&Connection>,
        describe: impl Fn(&Self, &str) -> Option<Listing>,
    ) -> Result<usize, JournalError> {
        let Some(old) = old else { return Ok(0) };
        let mut heads: HashMap<String, (u32, String)> = HashMap::new();
        let copy_events = || {
            let transaction = self.connection.unchecked_transaction()?;
            for_each_readable_event(old, |run, stored| {
                let previous = heads.get(&run).map(|(seq, hash)| (*seq, hash.as_str()));
                let entry = Entry::after(&run, previous, stored.at, stored.body);
                if (entry.seq, &entry.hash) != (stored.seq, &stored.hash) {
                    return Ok(());
                }
                if entry.seq == 1 {
                    transaction.execute("INSERT INTO runs VALUES (NULL, ?, '', '', '{}')", [&run])?;
                }
                insert(&transaction, &run, &entry)?;
                heads.insert(run, (entry.seq, entry.hash));
                Ok(())
            })?;
            transaction.commit()
        };
        self.checked(copy_events)?;
        let mut runs = 0;
        for run in heads.keys() {
            match describe(&self, run) {
                Some(listing) => self.checked(|| relist(&self.connection, &listing)).map(|()| runs += 1)?,
                None => self.remove(run)?,
            }
        }
        Ok(runs)
    }
}

/// In the order in which they were written. A damaged page ends a query, so the next one starts a row further on.
fn for_each_readable_event(
    old: &Connection,
    mut visit: impl FnMut(String, Entry) -> rusqlite::Result<()>,
) -> rusqlite::Result<()> {
    let query = "SELECT rowid, run, seq, at, body, hash FROM events WHERE rowid > ? ORDER BY rowid LIMIT 1";
    let Ok(mut statement) = old.prepare(query) else { return Ok(()) };
    let (mut after, mut misses) = (0_i64, 0);
    while misses < MOST_MISSES {
        let next = statement.query_row([after], |row| {
            let entry = Entry { seq: row.get(2)?, at: row.get(3)?, body: row.get(4)?, hash: row.get(5)? };
            Ok((row.get::<_, i64>(0)?, row.get(1)?, entry))
        });
        match next {
            Ok((rowid, run, entry)) if rowid > after => {
                visit(run, entry)?;
                (after, misses) = (rowid, 0);
            }
            Err(rusqlite::Error::QueryReturnedNoRows) => break,
            _ => (after, misses) = (after.saturating_add(1), misses + 1),
        }
    }
    Ok(())
}

/// Opens a scratch copy, even if it is cut short. `None` if SQLite can read nothing of it.
///
/// A lost first page is taken from the empty journal `fresh`: it only says where each table starts, which is the same
/// in every journal.
fn open_leniently(source: &Path, fresh: &Path) -> io::Result<Option<Connection>> {
    let open = || {
        let connection = Connection::open(source).ok()?;
        connection.execute_batch("PRAGMA writable_schema = ON").ok()?;
        connection.prepare("SELECT run FROM events").ok()?;
        Some(connection)
    };
    if let Some(connection) = open() {
        return Ok(Some(connection));
    }
    let mut page = [0; PAGE_BYTES];
    File::open(fresh)?.read_exact(&mut page)?;
    // With no page count in the header, SQLite goes by the size of the file.
    page[28..32].fill(0);
    File::options().write(true).open(source)?.write_all_at(&page, 0)?;
    Ok(open())
}

/// Copies a database with its write-ahead log, which may hold the newest events.
fn copy(from: &Path, to: &Path) -> io::Result<()> {
    if fs::metadata(beside(from, "-wal")).is_ok_and(|log| log.len() > 0) {
        fs::copy(beside(from, "-wal"), beside(to, "-wal"))?;
    }
    fs::copy(from, to).map(drop)
}

fn beside(database: &Path, suffix: &str) -> PathBuf {
    let mut name = database.as_os_str().to_owned();
    name.push(suffix);
    name.into()
}

/// Whether the file's content is at fault, rather than the disk or another process.
pub(crate) fn is_damage(error: &rusqlite::Error) -> bool {
    match error.sqlite_error_code() {
        // A fixed statement gets the generic code only if a table is missing, or a summary is no JSON.
        Some(code) => matches!(code, ErrorCode::DatabaseCorrupt | ErrorCode::NotADatabase | ErrorCode::Unknown),
        // Otherwise a stored value was not of its column's type.
        None => true,
    }
}
