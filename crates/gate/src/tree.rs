//! Trees held as their differences from the base, so that deriving one writes nothing.

use std::collections::BTreeMap;
use std::sync::{Arc, OnceLock};

use proofrun_git::{Entry, GitError, Mode, Repo, TreeFiles};
use proofrun_guard::{Edit, Kind, Snapshot, classify};
use proofrun_languages::{Ecosystem, Files, Invocation};

use crate::GateError;
use crate::error::Result;

/// Detection and the guards take a larger file for data, and do not read it.
const MAX_TEXT_BYTES: u64 = 16 << 20;

impl From<GitError> for GateError {
    fn from(error: GitError) -> Self {
        match error {
            GitError::TooLarge { .. } | GitError::NoGit(_) => Self::Configuration(error.to_string()),
            _ => Self::crashed(error),
        }
    }
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) enum Content {
    Stored(Entry),
    /// Made by the gate, and in no repository.
    Made(Mode, Arc<[u8]>),
}

impl Content {
    pub(crate) fn mode(&self) -> Mode {
        match self {
            Self::Stored(entry) => entry.mode,
            Self::Made(mode, _) => *mode,
        }
    }
}

#[derive(Debug)]
struct Base {
    id: String,
    files: TreeFiles,
    /// Readers are told only that a file is absent, so the cause is kept for [`Tree::check_reads`].
    failure: OnceLock<String>,
    invocations: OnceLock<Vec<Invocation>>,
}

#[derive(Clone, Debug)]
pub(crate) struct Tree {
    base: Arc<Base>,
    /// Only what differs from the base. `None` is a deletion.
    edits: BTreeMap<String, Option<Content>>,
}

impl Tree {
    pub(crate) fn base(repo: &Repo, rev: &str) -> Result<Self> {
        let id = repo.tree_of(rev)?;
        let base = Base { files: repo.files(&id)?, id, failure: OnceLock::new(), invocations: OnceLock::new() };
        Ok(Self { base: Arc::new(base), edits: BTreeMap::new() })
    }

    pub(crate) fn repo(&self) -> &Repo {
        &self.base.files.repo
    }

    /// The id of the base's tree.
    pub(crate) fn base_id(&self) -> &str {
        &self.base.id
    }

    /// Another tree of the same repository.
    pub(crate) fn open(&self, id: &str) -> Result<Self> {
        let changes = self.repo().changes(&self.base.id, id)?;
        let edits = changes.into_iter().map(|change| (change.path, change.new.map(Content::Stored))).collect();
        Ok(Self { base: self.base.clone(), edits })
    }

    /// Writes this tree into the repository, and returns its id.
    pub(crate) fn store(&self) -> Result<String> {
        Ok(self.store_in(self.repo())?)
    }

    /// As [`Self::store`], for any repository that has the base.
    pub(crate) fn store_in(&self, repo: &Repo) -> Result<String, GitError> {
        let entry = |content: &Content| match content {
            Content::Stored(entry) if entry.mode == Mode::Submodule => Ok(entry.clone()),
            Content::Stored(entry) => repo.copy_blob(self.repo(), &entry.id).map(|()| entry.clone()),
            Content::Made(mode, bytes) => repo.write_blob(bytes).map(|id| Entry { mode: *mode, id }),
        };
        let edits = self.edits.iter().map(|(path, content)| Ok((path, content.as_ref().map(entry).transpose()?)));
        repo.edit(&self.base.id, edits.collect::<Result<Vec<_>, GitError>>()?)
    }

    pub(crate) fn get(&self, path: &str) -> Option<Content> {
        self.edits.get(path).cloned().unwrap_or_else(|| self.on_base(path))
    }

    fn on_base(&self, path: &str) -> Option<Content> {
        self.base.files.get(path).map(Content::Stored)
    }

    pub(crate) fn has(&self, path: &str) -> bool {
        self.edits.get(path).map_or_else(|| self.base.files.has(path), Option::is_some)
    }

    /// The blob's id, if the file is in the repository.
    pub(crate) fn id_of(&self, path: &str) -> Option<String> {
        match self.get(path)? {
            Content::Stored(entry) => Some(entry.id),
            Content::Made(..) => None,
        }
    }

    pub(crate) fn set(&mut self, path: &str, content: Option<Content>) {
        if content == self.on_base(path) {
            self.edits.remove(path);
        } else {
            self.edits.insert(path.into(), content);
        }
    }

    pub(crate) fn edited(&self, edits: impl IntoIterator<Item = Edit>) -> Self {
        let mut tree = self.clone();
        for (path, bytes) in edits {
            let as_on_base = self.on_base(&path).filter(|old| self.bytes(old).ok() == bytes);
            let mode = self.get(&path).map(|old| old.mode()).filter(|mode| mode.is_file()).unwrap_or(Mode::File);
            tree.set(&path, as_on_base.or(bytes.map(|bytes| Content::Made(mode, bytes.into()))));
        }
        tree
    }

    /// This tree with the test files at `paths` as the base has them, which usually means without them.
    pub(crate) fn without_tests(&self, paths: &[String]) -> Self {
        let mut tree = self.clone();
        for path in paths {
            let empty = || Content::Made(Mode::File, Arc::default());
            tree.set(path, self.on_base(path).or_else(|| self.is_declared_module(path).then(empty)));
        }
        tree
    }

    /// Whether a changed file declares this one, and does not compile without it.
    fn is_declared_module(&self, path: &str) -> bool {
        let Some(own) = Ecosystem::of(path) else { return false };
        let Some(declaration) = own.paths.declaration.and_then(|of| of(path)) else { return false };
        let declares = |other: &String| {
            Ecosystem::of(other).is_some_and(|it| it.name == own.name)
                && self.text(other).is_some_and(|text| text.contains(&declaration))
        };
        self.has(path) && self.edits.keys().any(declares)
    }

    /// The paths that differ from the base, sorted.
    pub(crate) fn changed(&self) -> Vec<String> {
        self.edits.keys().cloned().collect()
    }

    pub(crate) fn is_base(&self) -> bool {
        self.edits.is_empty()
    }

    pub(crate) fn differences(&self, other: &Self) -> Vec<String> {
        let candidates = self.edits.keys().chain(other.edits.keys().filter(|path| !self.edits.contains_key(*path)));
        candidates.filter(|path| self.get(path) != other.get(path)).cloned().collect()
    }

    /// Every file and symlink.
    pub(crate) fn files(&self) -> impl Iterator<Item = &str> {
        let kept = self.base.files.paths().filter(|path| !self.edits.contains_key(*path));
        let edited = self.edits.iter().filter(|(_, new)| new.as_ref().is_some_and(|new| new.mode() != Mode::Submodule));
        kept.chain(edited.map(|(path, _)| path.as_str()))
    }

    pub(crate) fn test_files(&self) -> impl Iterator<Item = &str> {
        self.files().filter(|path| classify(path) == Kind::Test)
    }

    pub(crate) fn bytes(&self, content: &Content) -> Result<Vec<u8>> {
        match content {
            Content::Stored(entry) => Ok(self.repo().blob(&entry.id)?),
            Content::Made(_, bytes) => Ok(bytes.to_vec()),
        }
    }

    /// What the project runs is always the base's, like the rest of the configuration.
    pub(crate) fn for_detection(&self) -> Files<'_> {
        let base = || Self { base: self.base.clone(), edits: BTreeMap::new() };
        let invocations = self.base.invocations.get_or_init(|| proofrun_guard::invocations(&base()));
        Files { paths: self.paths(), read: Box::new(|path| self.read(path)), invocations }
    }

    /// Fails if any file was taken for absent only because git could not read it.
    pub(crate) fn check_reads(&self) -> Result<()> {
        self.base.failure.get().map_or(Ok(()), |cause| Err(GateError::crashed(cause)))
    }
}

impl Snapshot for Tree {
    fn paths(&self) -> Vec<&str> {
        let mut paths: Vec<_> = self.files().collect();
        paths.sort();
        paths
    }

    fn read(&self, path: &str) -> Option<Vec<u8>> {
        match self.get(path).filter(|content| content.mode() != Mode::Submodule)? {
            Content::Made(_, bytes) => Some(bytes.to_vec()),
            Content::Stored(entry) => self.repo().blob_up_to(&entry.id, MAX_TEXT_BYTES).unwrap_or_else(|error| {
                self.base.failure.get_or_init(|| error.to_string());
                None
            }),
        }
    }
}
