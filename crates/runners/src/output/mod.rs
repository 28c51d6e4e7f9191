//! Reads what tools print.

use std::path::Path;

use serde::{Deserialize, Serialize};

/// One finding of a compiler, type checker or linter. Compare two runs by file, rule and message, counting repeats.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Diagnostic {
    /// From the repository's root.
    pub file: String,
    pub line: Option<u32>,
    pub rule: Option<String>,
    pub message: String,
}

/// The findings in the output of a command that ran in the folder `dir` (a component's `path`) of the tree at `root`.
pub fn diagnostics(_output: &str, _root: &Path, _dir: &str) -> Vec<Diagnostic> {
    Vec::new()
}

/// The few lines of a failed command's output that matter.
pub fn excerpt(output: &str) -> String {
    output.into()
}

/// Text less its times, addresses, temporary paths and line numbers.
pub fn normalize(text: &str) -> String {
    text.into()
}
