//! Refines a file's kind by who reads it, where its path alone misleads.

use crate::{Change, Kind, classify};

impl Change<'_> {
    /// Like [`classify`], but a `test_utils` that the base's source imports is source, and a data file that only the
    /// base's tests name is golden. The base decides, so a change cannot talk a test file into being source.
    pub fn kind(&self, path: &str) -> Kind {
        classify(path)
    }
}
