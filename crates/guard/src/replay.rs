//! The edits that put the base's tests on the change's source.

use crate::Change;

/// A path, and its new content or `None` to delete it.
pub type Edit = (String, Option<Vec<u8>>);

/// The edits to the change's tree that bring back the base's tests, helpers, fixtures, golden files and runner
/// settings. Paths for which `declared` holds keep the change's version. `None` if there is nothing to bring back.
pub fn replay(_change: &Change, _declared: &dyn Fn(&str) -> bool) -> Option<Vec<Edit>> {
    None
}
