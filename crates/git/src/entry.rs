//! The entries of a tree, and the differences between two.

use gix_hash::ObjectId;
use gix_object::tree::{EntryKind, EntryMode};
use serde::{Deserialize, Serialize};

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

    /// `None` for a folder.
    pub(crate) fn of(mode: EntryMode) -> Option<Self> {
        [Self::File, Self::Executable, Self::Symlink, Self::Submodule].into_iter().find(|own| own.kind() == mode.kind())
    }

    pub(crate) fn kind(self) -> EntryKind {
        match self {
            Self::File => EntryKind::Blob,
            Self::Executable => EntryKind::BlobExecutable,
            Self::Symlink => EntryKind::Link,
            Self::Submodule => EntryKind::Commit,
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

    /// `None` for a folder.
    pub(crate) fn of(mode: EntryMode, id: ObjectId) -> Option<Self> {
        Some(Self { mode: Mode::of(mode)?, id: id.to_string() })
    }
}

/// A path that differs between two trees. A rename is a removal and an addition.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Change {
    pub path: String,
    pub old: Option<Entry>,
    pub new: Option<Entry>,
}
