//! The two trees that every guard compares.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::sync::{Mutex, MutexGuard, OnceLock, PoisonError};

use proofrun_languages::tree::Parsed;

use crate::Kind;
use crate::readers::{Quoted, Users};

/// The files of one tree. Paths are relative to the repository's root, with `/` between their parts.
pub trait Snapshot: Sync {
    fn paths(&self) -> Vec<&str>;

    fn read(&self, path: &str) -> Option<Vec<u8>>;

    /// The file with `\n` ending every line and no byte order mark. `None` if it is missing or is binary data.
    fn text(&self, path: &str) -> Option<String> {
        crate::text::decode(path, &self.read(path)?)
    }

    /// `None` if the file is missing, is too long, or is in no language that is parsed.
    fn parsed(&self, path: &str) -> Option<Parsed> {
        Parsed::new(path, self.text(path)?)
    }
}

/// A tree held in memory.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Memory(pub BTreeMap<String, Vec<u8>>);

impl Memory {
    pub fn of(files: &[(&str, &str)]) -> Self {
        Self::default().with(files)
    }

    /// This tree with `files` added or replaced.
    pub fn with(&self, files: &[(&str, &str)]) -> Self {
        let mut tree = self.clone();
        tree.0.extend(files.iter().map(|(path, text)| (path.to_string(), text.as_bytes().to_vec())));
        tree
    }

    pub fn without(&self, path: &str) -> Self {
        let mut tree = self.clone();
        tree.0.remove(path);
        tree
    }
}

impl Snapshot for Memory {
    fn paths(&self) -> Vec<&str> {
        self.0.keys().map(String::as_str).collect()
    }

    fn read(&self, path: &str) -> Option<Vec<u8>> {
        self.0.get(path).cloned()
    }
}

/// A base, and what somebody made of it.
pub struct Change<'a> {
    pub base: &'a dyn Snapshot,
    pub head: &'a dyn Snapshot,
    /// Every path that was added, edited or deleted, sorted. A moved file is here under both names.
    pub paths: Vec<String>,
    pub(crate) test_files: BTreeSet<String>,
    pub(crate) test_folders: OnceLock<BTreeSet<String>>,
    /// The base's, and the change's.
    pub(crate) users: [OnceLock<Users>; 2],
    pub(crate) quoted: OnceLock<Quoted>,
    kinds: Mutex<HashMap<String, Kind>>,
}

impl<'a> Change<'a> {
    pub fn new(base: &'a dyn Snapshot, head: &'a dyn Snapshot, mut paths: Vec<String>) -> Self {
        paths.sort();
        paths.dedup();
        Self {
            base,
            head,
            paths,
            test_files: BTreeSet::new(),
            test_folders: OnceLock::new(),
            users: Default::default(),
            quoted: OnceLock::new(),
            kinds: Mutex::default(),
        }
    }

    /// Gives the files in which a run of either side reported tests. [`Self::kind`] then goes by them, before paths.
    pub fn with_test_files(self, files: BTreeSet<String>) -> Self {
        Self { test_files: files, ..Self::new(self.base, self.head, self.paths) }
    }

    pub(crate) fn kinds(&self) -> MutexGuard<'_, HashMap<String, Kind>> {
        self.kinds.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// The tree that says what a file is: the base if it has the file, so that a change cannot alter a file's kind.
    pub(crate) fn side_of(&self, path: &str) -> &'a dyn Snapshot {
        if self.is_new(path) { self.head } else { self.base }
    }

    pub(crate) fn is_new(&self, path: &str) -> bool {
        self.touches(path) && self.base.read(path).is_none()
    }

    /// Finds the changed paths by reading every file, so it is for small trees.
    pub fn between(base: &'a dyn Snapshot, head: &'a dyn Snapshot) -> Self {
        let all: BTreeSet<&str> = base.paths().into_iter().chain(head.paths()).collect();
        Self::new(
            base,
            head,
            all.into_iter().filter(|path| base.read(path) != head.read(path)).map(Into::into).collect(),
        )
    }

    pub fn touches(&self, path: &str) -> bool {
        self.paths.binary_search_by(|changed| changed.as_str().cmp(path)).is_ok()
    }
}
