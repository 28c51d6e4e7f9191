//! Which files' tests a change can have touched.

use std::collections::BTreeSet;

use crate::syntax::Language;
use crate::trace::{Files, folder_of, name_of};
use crate::{Change, Kind, Snapshot, classify};

/// Whether the project has a runner execute the examples in this file's documentation.
pub(crate) fn runs_examples(snapshot: &dyn Snapshot, path: &str) -> bool {
    let text = snapshot.text(path).unwrap_or_default();
    let name = name_of(path);
    let any = |wanted: &dyn Fn(&str) -> bool, says: &dyn Fn(&str) -> bool| {
        snapshot
            .paths()
            .iter()
            .filter(|path| wanted(path))
            .filter_map(|path| snapshot.text(path))
            .any(|text| says(&text))
    };
    let configures =
        |path: &str| classify(path) == Kind::Settings || (path.ends_with(".py") && classify(path).is_suite());
    match Language::of(path) {
        Some(Language::Rust) => true,
        Some(Language::Python) => {
            let runs = |text: &str| {
                ["doctest-modules", "-m doctest", "import doctest", "from doctest"]
                    .iter()
                    .any(|sign| text.contains(sign))
            };
            text.contains(">>>") && (runs(&text) || any(&configures, &runs))
        }
        Some(_) => false,
        None if text.contains(">>>") => {
            let ending = name.rsplit('.').next().unwrap_or_default();
            let globbed = |line: &str| line.contains("doctest-glob") && line.contains(ending);
            any(&configures, &|text| (text.contains("doctest") && text.contains(name)) || text.lines().any(globbed))
        }
        None => {
            let includes = |text: &str| {
                text.lines().any(|line| line.contains("doc") && line.contains(name) && line.contains("!("))
            };
            text.contains("```") && any(&|path| path.ends_with("lib.rs"), &includes)
        }
    }
}

/// The name that other files import this one by.
fn stem(path: &str) -> &str {
    let mut parts = path.rsplit('/');
    let stem = parts.next().and_then(|name| name.split('.').next()).unwrap_or_default();
    let by_folder = matches!(stem, "mod" | "index" | "__init__") || (path.ends_with(".go") && !stem.ends_with("_test"));
    if by_folder { parts.next().unwrap_or(stem) } else { stem }
}

/// Whether a runner loads this file for the tests beside and below it, with no import.
fn is_ambient(path: &str) -> bool {
    let name = name_of(path);
    matches!(name, "conftest.py" | "__init__.py") || name.ends_with("_test.go") || name.to_lowercase().contains("setup")
}

/// The changed files that can hold tests, and the unchanged ones that lean on changed test code.
pub(super) fn affected(change: &Change, base: &Files) -> BTreeSet<String> {
    let is_code = |path: &str| Language::of(path).is_some() && matches!(base.kind(path), Kind::Test | Kind::Support);
    let may_hold = |path: &&String| match Language::of(path) {
        Some(Language::Python | Language::Rust) => base.kind(path) != Kind::Golden,
        Some(_) => is_code(path),
        None => [".md", ".rst", ".txt"].iter().any(|ending| path.ends_with(ending)) && runs_examples(change.base, path),
    };
    let mut files: BTreeSet<String> = change.paths.iter().filter(may_hold).cloned().collect();
    // A new test file changes no other, except in Go, where a package's files share their names.
    let shared =
        |path: &&String| base.paths.contains(path) || base.kind(path) == Kind::Support || path.ends_with(".go");
    let mut pending: Vec<String> = files.iter().filter(|path| is_code(path)).filter(shared).cloned().collect();
    let in_source = pending.iter().any(|helper| helper.ends_with(".rs") && !helper.contains("tests/"));
    let wanted = |path: &&str| is_code(path) || (in_source && path.ends_with(".rs"));
    let imports = |path: &str| {
        let words = ["import", "require", "from ", "use ", "mod ", "::", ".ps", "\t\""];
        let text = change.base.text(path)?;
        Some(text.lines().filter(|line| words.iter().any(|word| line.contains(word))).collect::<Vec<_>>().join("\n"))
    };
    let mut others: Vec<(&str, String)> = Vec::new();
    if !pending.is_empty() {
        let unchanged = base.paths.iter().filter(|path| !files.contains(*path)).filter(wanted);
        others.extend(unchanged.filter_map(|path| Some((path, imports(path)?))));
    }
    while let Some(changed) = pending.pop() {
        let (name, folder) = (stem(&changed), folder_of(&changed));
        let ambient = is_ambient(&changed);
        let leans = |(path, imports): &mut (&str, String)| {
            let below = if changed.ends_with(".go") { folder_of(path) == folder } else { path.starts_with(folder) };
            (ambient && below) || (!imports.is_empty() && imports.contains(name))
        };
        for (path, _) in others.extract_if(.., leans) {
            files.insert(path.into());
            pending.push(path.into());
        }
    }
    files
}
