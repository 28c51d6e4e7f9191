//! Numbered folders under a lock, so that several runs on one repository can go side by side.

use std::fs::File;
use std::path::PathBuf;
use std::thread;

use super::files::clear;
use super::open::Saved;
use crate::error::Result;
use crate::session::Session;
use crate::store;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Lane {
    Main,
    /// For the canaries and the replay, while the suite runs on the change. It belongs to whoever has the first main slot.
    Aside,
    /// The same, for the proof layer.
    Proof,
}

pub(super) struct Slot {
    pub(super) folder: PathBuf,
    pub(super) lane: Lane,
    pub(super) is_first: bool,
    _lock: File,
}

impl Slot {
    /// Waits for the first that is free. Its path never changes, since builds and virtual environments remember theirs.
    pub(super) fn take(session: &Session, lane: Lane) -> Result<Self> {
        // More test runs than cores would finish no sooner, and each further folder has to be prepared and built.
        let cores = thread::available_parallelism().map_or(1, usize::from);
        let (name, count) = match lane {
            Lane::Main => ("bench", cores.max(2)),
            Lane::Aside => ("aside", 1),
            Lane::Proof => ("proof", 1),
        };
        let locks: Vec<_> = (1..=count).map(|number| session.home.join(format!("{name}-{number}.lock"))).collect();
        let (index, lock) = session.lock_any(&locks)?;
        Ok(Self { folder: locks[index].with_extension(""), lane, is_first: index == 0, _lock: lock })
    }

    pub(super) fn saved(&self) -> Option<Saved> {
        store::load(&self.folder.join("saved.json"))
    }

    /// `None` marks the slot as being rebuilt, so that after a crash it is not taken for what it was.
    pub(super) fn mark(&self, saved: Option<&Saved>) -> Result<()> {
        let path = self.folder.join("saved.json");
        saved.map_or_else(|| clear(&path), |saved| store::save(&path, saved))
    }
}
