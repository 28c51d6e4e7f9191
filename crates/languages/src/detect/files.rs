//! The files that detection reads: a git tree, never a live folder.

use std::collections::BTreeMap;

use super::Invocation;

pub trait Files {
    /// Every file, from the repository's root, with `/` between folders.
    fn paths(&self) -> Vec<&str>;

    fn read(&self, path: &str) -> Option<Vec<u8>>;

    /// What the project itself runs. The guard reads that, since it has the parsers for CI files and shell scripts.
    fn invocations(&self) -> &[Invocation] {
        &[]
    }
}

impl Files for BTreeMap<String, Vec<u8>> {
    fn paths(&self) -> Vec<&str> {
        self.keys().map(String::as_str).collect()
    }

    fn read(&self, path: &str) -> Option<Vec<u8>> {
        self.get(path).cloned()
    }
}
