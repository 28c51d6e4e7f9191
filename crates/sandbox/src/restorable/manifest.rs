//! What a saved folder held, and how to recognise each of its files in place.

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::fs::Metadata;
use std::os::unix::ffi::OsStringExt;
use std::os::unix::fs::MetadataExt;

use serde::{Deserialize, Serialize, Serializer};

/// Seconds and nanoseconds.
pub(super) type Time = (i64, i64);

/// The entries of each folder, by its path from the root. The root is the one entry of `ABOVE_ROOT`.
pub(super) type Manifest = BTreeMap<String, Folder>;
pub(super) const ABOVE_ROOT: &str = "..";

/// Entries by name. It is stored as a map, and held as a list, which takes half the memory.
#[derive(Default, Deserialize)]
#[serde(from = "BTreeMap<String, Entry>")]
pub(super) struct Folder(pub(super) Vec<(String, Entry)>);

impl From<BTreeMap<String, Entry>> for Folder {
    fn from(entries: BTreeMap<String, Entry>) -> Self {
        Self(entries.into_iter().collect())
    }
}

impl Serialize for Folder {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_map(self.0.iter().map(|(name, entry)| (name, entry)))
    }
}

/// What it is, its mode, and when it was modified.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(super) struct Entry(pub(super) Kind, pub(super) u32, pub(super) Time);

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub(super) enum Kind {
    Folder,
    Link(String),
    /// The number of its copy, and how to recognise the file in place.
    File(u64, Stamp),
}

/// Inode, change time and size.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub(super) struct Stamp(u64, pub(super) Time, pub(super) u64);

impl Stamp {
    pub(super) fn of(found: &Metadata) -> Self {
        Self(found.ino(), (found.ctime(), found.ctime_nsec()), found.size())
    }
}

/// The number of each file's copy, and its stamp.
pub(super) fn files(manifest: &Manifest) -> impl Iterator<Item = (u64, Stamp)> {
    manifest.values().flat_map(|folder| &folder.0).filter_map(|(_, entry)| match entry.0 {
        Kind::File(copy, stamp) => Some((copy, stamp)),
        _ => None,
    })
}

/// One character for each byte, so that a name which is not UTF-8 survives JSON.
pub(super) fn to_text(name: OsString) -> String {
    name.into_vec().into_iter().map(char::from).collect()
}

pub(super) fn from_text(text: &str) -> OsString {
    OsString::from_vec(text.chars().map(|c| c as u8).collect())
}
