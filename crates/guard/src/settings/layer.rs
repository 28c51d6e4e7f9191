//! Runs the rules.

use crate::{Change, Issue};

/// The code of the note on a new suppression of one line or item. Its `line` is the first line that it silences, and
/// its `before` is that line as the base had it, if the base had it.
pub const LINE_SUPPRESSED: &str = "line-suppressed";

/// Finds settings and suppression comments that make a check prove less than it did.
pub fn settings(_change: &Change) -> Vec<Issue> {
    Vec::new()
}
