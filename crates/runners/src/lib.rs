//! Detects a project's components, and reads each test's outcome from its runner.
//!
//! This crate starts no process and knows no sandbox. [`Instrumented`] hands back a shell command with a probe armed
//! for every known runner, and afterwards reads what the probes wrote. Paths in results are from the repository's root.

/// A pattern that is compiled once, when it is first used.
macro_rules! regex {
    ($pattern:expr) => {{
        static PATTERN: std::sync::LazyLock<regex::Regex> =
            std::sync::LazyLock::new(|| regex::Regex::new($pattern).expect("the pattern is valid"));
        &*PATTERN
    }};
}

mod detect;
mod direct;
mod environment;
mod files;
mod homes;
mod instrumented;
mod output;
mod report;
mod rig;
mod runner;
mod selection;
mod session;
mod site;

pub use detect::{DetectError, Needs, detect, draft, is_lock_file, is_manifest, only_installs};
pub use environment::environment;
pub use files::Files;
pub use instrumented::Instrumented;
pub use output::{Diagnostic, diagnostics, excerpt, normalize};
pub use report::{Cause, LoadError, Outcome, Report, TestResult};
pub use selection::{Selection, TestName};
