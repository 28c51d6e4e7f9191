//! Source files that do not ship as they are written.

use proofrun_languages::paths::name_of;
use proofrun_languages::{Ecosystem, Language};

const FOLDERS: &str = "scripts script tools docs doc examples example bench benches benchmark benchmarks tasks xtask ci fuzz \
    build dist vendor _vendor perf profiling demo";

pub(crate) fn is_bundle(path: &str) -> bool {
    path.starts_with("dist/") || name_of(path).contains(".min.")
}

/// Whether a source file is the project's tooling or documentation, which may well know about the tests.
pub(crate) fn is_tooling(path: &str) -> bool {
    let (folder, name) = path.rsplit_once('/').unwrap_or(("", path));
    let (lower, language) = (name.to_lowercase(), Language::of(path));
    let runs_tests = !Ecosystem::of(path).is_some_and(Ecosystem::compiles)
        && lower.split(['_', '-', '.']).any(|word| word.starts_with("test") || word.ends_with("tests"));
    folder == "support"
        || folder
            .split('/')
            .any(|folder| FOLDERS.split_whitespace().any(|known| known == folder) || folder.starts_with('.'))
        || language.is_some_and(|language| language.build_scripts.iter().any(|script| lower.starts_with(script)))
        || [".config.", ".conf.", ".min.", ".build.", ".bench.", ".stories."].iter().any(|part| lower.contains(part))
        || runs_tests
        || name.starts_with('.')
}
