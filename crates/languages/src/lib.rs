//! All that proofrun knows of programming languages and their tools.
//!
//! Each language is a folder, with its detection, runners, probes and tree-sitter queries. `README.md` is the reference.
//! The rest of the crate names no language. Paths in results are from the repository's root.

/// A pattern that is compiled once, when it is first used.
macro_rules! regex {
    ($pattern:expr) => {{
        static PATTERN: std::sync::LazyLock<regex::Regex> =
            std::sync::LazyLock::new(|| regex::Regex::new($pattern).expect("the pattern is valid"));
        &*PATTERN
    }};
}

mod analysis;
mod changes;
mod detect;
mod instrument;
mod language;
mod mutants;
mod names;
mod outline;
mod output;
mod records;
mod reports;
mod run;
mod syntax;

mod go;
mod javascript;
mod powershell;
mod python;
mod rust;
mod typescript;

pub use analysis::{Analysis, Lines, Mutant, Point, PointKind};
pub use detect::{DetectError, Files, Needs, detect, draft, is_lock_file, is_manifest, only_installs};
pub use instrument::{Ids, Instrumented};
pub use language::{Language, LazyQuery, is_supported, same_family};
pub use names::{Definition, definitions, names};
pub use output::{Diagnostic, diagnostics, excerpt, normalize};
pub use records::{Hit, MutantPlan, Records, arm};
pub use run::{Cause, LoadError, Outcome, Report, Selection, TestCommand, TestName, TestResult, environment};
pub use syntax::{Id, Match, Syntax};

static LANGUAGES: [&language::Language; 7] = [
    &python::PYTHON,
    &javascript::JAVASCRIPT,
    &typescript::TYPESCRIPT,
    &typescript::TSX,
    &rust::RUST,
    &go::GO,
    &powershell::POWERSHELL,
];
