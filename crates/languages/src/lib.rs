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
pub mod canary;
mod changes;
mod detect;
pub mod ecosystem;
mod edits;
mod instrument;
mod language;
mod mutants;
mod names;
mod outline;
mod output;
pub mod paths;
mod records;
pub mod replay;
mod reports;
mod run;
pub mod settings;
mod syntax;
pub mod tree;

mod cpp;
mod dotnet;
mod go;
mod java;
mod javascript;
mod others;
mod php;
mod powershell;
mod python;
mod ruby;
mod rust;
mod typescript;

pub use analysis::{Analysis, Lines, Mutant, Point};
pub use detect::{
    DetectError, Files, Invocation, Needs, Origin, detect, draft, install_alike, is_lock_file, is_manifest, origins,
    ships_differently,
};
pub use ecosystem::Ecosystem;
pub use edits::Edits;
pub use instrument::{Ids, Instrumented};
pub use language::{Conventions, Language, LazyQuery, ReportedFile, compile_queries, is_supported, same_family};
pub use names::{Definition, definitions, names};
pub use output::{Diagnostic, diagnostics, excerpt, lacks_runner, normalize};
pub use records::{Hit, MutantPlan, Records, arm};
pub use run::{Cause, LoadError, Outcome, Report, Selection, TestCommand, TestResult, environment};
pub use syntax::{Id, Match, Syntax};

/// Where several have a project in one folder, their components come in this order.
const ECOSYSTEMS: &[fn() -> Ecosystem] = &[
    rust::ecosystem,
    go::ecosystem,
    python::ecosystem,
    python::conda,
    javascript::ecosystem,
    cpp::ecosystem,
    dotnet::ecosystem,
    powershell::ecosystem,
    java::ecosystem,
    ruby::ecosystem,
    php::ecosystem,
    others::ecosystem,
];
