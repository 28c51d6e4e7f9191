//! The two trees that every guard compares.

use std::collections::{BTreeMap, BTreeSet};

use crate::syntax::Language;

/// The files of one tree. Paths are relative to the repository's root, with `/` between their parts.
pub trait Snapshot: Sync {
    fn paths(&self) -> Vec<&str>;

    fn read(&self, path: &str) -> Option<Vec<u8>>;

    /// The file with `\n` ending every line and no byte order mark. `None` if it is missing or is not text.
    fn text(&self, path: &str) -> Option<String> {
        let bytes = self.read(path)?;
        match str::from_utf8(&bytes) {
            // Code with a NUL in a string or comment still runs, so it must still be read.
            Ok(code) if code.contains('\0') && Language::of(path).is_some() => {
                proofrun_config::decode(code.replace('\0', "\\x00").as_bytes())
            }
            _ => proofrun_config::decode(&bytes),
        }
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
}

impl<'a> Change<'a> {
    pub fn new(base: &'a dyn Snapshot, head: &'a dyn Snapshot, mut paths: Vec<String>) -> Self {
        paths.sort();
        paths.dedup();
        Self { base, head, paths }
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
