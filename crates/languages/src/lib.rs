//! Puts hit markers and mutants into source files. All mutants are behind one run-time switch, so one build serves all.
//!
//! Each language is a folder with a tree-sitter query and a small runtime. `README.md` lists what a query may capture.
//! The rest of the crate names no language, and starts no process.

mod analysis;
mod changes;
mod instrument;
mod language;
mod mutants;
mod names;
mod outline;
mod records;
mod syntax;

mod go;
mod javascript;
mod python;
mod rust;
mod typescript;

pub use analysis::{Analysis, Lines, Mutant, Point, PointKind};
pub use instrument::{Ids, Instrumented};
pub use language::{is_supported, same_family};
pub use names::{Definition, definitions, names};
pub use records::{Hit, arm, hits};

static LANGUAGES: [&language::Language; 6] =
    [&python::PYTHON, &javascript::JAVASCRIPT, &typescript::TYPESCRIPT, &typescript::TSX, &rust::RUST, &go::GO];
