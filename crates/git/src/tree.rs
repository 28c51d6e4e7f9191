//! The entries of a tree, and the differences between two.

use serde::{Deserialize, Serialize};

use crate::path::{fields, nul_terminated};
use crate::{GitError, Result};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Mode {
    File,
    Executable,
    /// Its blob holds the target.
    Symlink,
    /// Its id is a commit of another repository.
    Submodule,
}

impl Mode {
    /// Whether this is a regular file, executable or not.
    pub fn is_file(self) -> bool {
        matches!(self, Self::File | Self::Executable)
    }

    fn octal(self) -> &'static str {
        match self {
            Self::File => "100644",
            Self::Executable => "100755",
            Self::Symlink => "120000",
            Self::Submodule => "160000",
        }
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Entry {
    pub mode: Mode,
    pub id: String,
}

impl Entry {
    /// A regular file that is not executable.
    pub fn file(id: impl Into<String>) -> Self {
        Self { mode: Mode::File, id: id.into() }
    }

    /// `None` for a folder, and for the absent side of a change.
    fn parse(mode: &str, id: &str) -> Option<Self> {
        let modes = [Mode::File, Mode::Executable, Mode::Symlink, Mode::Submodule];
        modes.into_iter().find(|known| known.octal() == mode).map(|mode| Self { mode, id: id.to_owned() })
    }
}

/// A path that differs between two trees. A rename is a removal and an addition.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Change {
    pub path: String,
    pub old: Option<Entry>,
    pub new: Option<Entry>,
}

/// Reads `ls-tree -z`, leaving out folders.
pub(crate) fn parse_listing(output: &[u8]) -> impl Iterator<Item = (String, Entry)> {
    fields(output).filter_map(|record| {
        let (about, path) = record.split_once('\t')?;
        let (mode, kind_and_id) = about.split_once(' ')?;
        Some((path.to_owned(), Entry::parse(mode, kind_and_id.split_once(' ')?.1)?))
    })
}

/// Reads `diff-tree -r -z --no-renames`.
pub(crate) fn parse_changes(output: &[u8]) -> Result<Vec<Change>> {
    let mut fields = fields(output);
    let mut changes = Vec::new();
    while let (Some(about), Some(path)) = (fields.next(), fields.next()) {
        let words: Vec<_> = about.trim_start_matches(':').split(' ').collect();
        let [old_mode, new_mode, old, new, _] = words[..] else { return Err(GitError::unreadable("diff-tree")) };
        changes.push(Change { path, old: Entry::parse(old_mode, old), new: Entry::parse(new_mode, new) });
    }
    Ok(changes)
}

/// Input for `update-index -z --index-info`. `any_id` only has to be of the repository's length.
pub(crate) fn index_info(edits: impl IntoIterator<Item = (impl AsRef<str>, Option<Entry>)>, any_id: &str) -> Vec<u8> {
    nul_terminated(edits.into_iter().map(|(path, entry)| match entry {
        Some(entry) => format!("{} {}\t{}", entry.mode.octal(), entry.id, path.as_ref()),
        None => format!("0 {any_id}\t{}", path.as_ref()),
    }))
}
