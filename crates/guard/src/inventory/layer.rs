//! Finds the files that a change can have weakened, and compares their tests.

use super::{Inventory, TestRef};
use crate::{Change, Snapshot};

pub fn inventory(_change: &Change) -> Inventory {
    Inventory::default()
}

/// The tests that one file spells out. `None` if that is unknown: the file is missing, broken, or in another language.
pub fn tests_in(_snapshot: &dyn Snapshot, _path: &str) -> Option<Vec<TestRef>> {
    None
}

/// The test of that file which a runner or an author calls `name`.
pub fn find_test(snapshot: &dyn Snapshot, path: &str, name: &str) -> Option<TestRef> {
    tests_in(snapshot, path)?.into_iter().find(|test| test.is(name))
}
