//! Describes runs and their steps for a person, so that the terminal and the page say the same.

mod amounts;
mod runs;
mod steps;
mod text;

pub use amounts::{cost, count, duration, limits, local_time, plural, spending};
pub use runs::{declared, facts, gaps, next_commands, outcome, reason, standing, why_idle, without_test};
pub use steps::{EDITS, RETHINK, label, purpose, result, who};
pub use text::{clip_lines, escapes_shown, indent, legible, outline, quoted};

/// What kind of news something is.
#[derive(Clone, Copy, Debug, PartialEq, Eq, serde::Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Tone {
    Good,
    Bad,
    /// Worth a look, and no failure.
    Wary,
    /// Under way.
    Busy,
}
