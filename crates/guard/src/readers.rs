//! Refines a file's kind by who reads it, where its path alone misleads.

use crate::syntax::Language;
use crate::trace::{folder_of, join, name_of};
use crate::{Change, Kind, Snapshot, classify};

/// Names that say a file outside a test folder is there for tests.
const HELPER_NAMES: &[&str] = &["testutil", "testhelp", "testsupport", "testfixture", "helpers", "fixtures"];
const DATA_FOLDERS: &[&str] = &["fixture", "fixtures", "golden", "goldens", "snapshots", "expected"];
const DATA_ENDINGS: &[&str] =
    &["txt", "json", "jsonl", "csv", "tsv", "xml", "html", "yaml", "yml", "out", "expected", "bin", "png", "svg"];

impl Change<'_> {
    /// Like [`classify`], but a `test_utils` that the base's source imports is source, and a data file that only the
    /// base's tests name is golden. The base decides, so a change cannot talk a test file into being source.
    pub fn kind(&self, path: &str) -> Kind {
        let by_path = classify(path);
        let name = name_of(path);
        let stem = name.split('.').next().unwrap_or(name);
        // Under another name, the file would be source: so it is outside any test folder.
        let among_source = || classify(&join(folder_of(path), "a.py")) == Kind::Source;
        let plain: String = path.to_lowercase().replace(['_', '-'], "");
        match (by_path, Language::of(path)) {
            (Kind::Test, Some(language))
                if (language == Language::Python || language.is_script())
                    && stem.starts_with("test")
                    && stem.len() > 5 =>
            {
                let ships = among_source()
                    && self.base.text(path).is_some_and(|text| !holds_tests(&text))
                    && imported_by_source(self.base, path, stem);
                if ships { Kind::Source } else { by_path }
            }
            (Kind::Source, Some(Language::Rust))
                if plain.contains("test") || plain.contains("mock") || plain.contains("fixture") =>
            {
                let side = if self.base.read(path).is_some() { self.base } else { self.head };
                if is_test_module(side, path) { Kind::Test } else { by_path }
            }
            (Kind::Source, Some(_)) if HELPER_NAMES.iter().any(|word| plain.contains(word)) => {
                let packaged = self.base.read(&join(folder_of(path), "__init__.py")).is_some();
                let side = if self.base.read(path).is_some() { self.base } else { self.head };
                let checks = side
                    .text(path)
                    .is_some_and(|text| ["assert", "expect(", "testing.T"].iter().any(|word| text.contains(word)));
                let imported_as = if name.ends_with(".go") { folder_of(path) } else { stem };
                let for_tests = !packaged
                    && checks
                    && (plain.contains("test") || !name.ends_with(".go"))
                    && !imported_by_source(side, path, imported_as);
                if for_tests { Kind::Support } else { by_path }
            }
            (Kind::Other, _) if only_tests_read(self.base, path) => Kind::Golden,
            _ => by_path,
        }
    }
}

fn holds_tests(text: &str) -> bool {
    ["def test", "test(", "it(", "describe("]
        .iter()
        .any(|start| text.lines().any(|line| line.trim_start().starts_with(start)))
}

fn any_text(snapshot: &dyn Snapshot, wanted: impl Fn(&str, Kind) -> bool, says: impl Fn(&str) -> bool) -> bool {
    let paths = snapshot.paths();
    paths
        .iter()
        .filter(|path| wanted(path, classify(path)))
        .filter_map(|path| snapshot.text(path))
        .any(|text| says(&text))
}

fn imported_by_source(snapshot: &dyn Snapshot, path: &str, name: &str) -> bool {
    let imports = |line: &str| {
        line.contains(name) && ["import", "require", "from ", "\t\""].iter().any(|word| line.contains(word))
    };
    any_text(snapshot, |other, kind| kind == Kind::Source && other != path, |text| text.lines().any(imports))
}

/// Whether a Rust file is declared under `#[cfg(test)]`.
fn is_test_module(snapshot: &dyn Snapshot, path: &str) -> bool {
    let module = path.trim_end_matches(".rs").trim_end_matches("/mod");
    let (folder, name) = module.rsplit_once('/').unwrap_or(("", module));
    let parents = [join(folder, "lib.rs"), join(folder, "main.rs"), join(folder, "mod.rs"), format!("{folder}.rs")];
    let declares = |text: String| {
        let statements = text.split(';').filter(|statement| statement.ends_with(&format!("mod {name}")));
        statements
            .filter_map(|statement| statement.rsplit('}').next())
            .any(|attributes| attributes.contains("#[cfg(test)]"))
    };
    parents.iter().filter_map(|parent| snapshot.text(parent)).any(declares)
}

fn only_tests_read(snapshot: &dyn Snapshot, path: &str) -> bool {
    let name = name_of(path);
    let folder = path.rsplit('/').skip(1).find(|folder| DATA_FOLDERS.contains(folder));
    let is_data = name.rsplit_once('.').is_some_and(|(_, ending)| DATA_ENDINGS.contains(&ending))
        && !name.contains("lock")
        && !name.starts_with("requirements");
    // Data inside a package ships with it, and its code may build the file's name from parts.
    let shipped = path.starts_with("src/")
        || path.starts_with('.')
        || snapshot.read(&join(path.split('/').next().unwrap_or_default(), "__init__.py")).is_some();
    if folder.is_none() && (!is_data || shipped) {
        return false;
    }
    let quoted = |text: &str, word: &str| {
        let edge = |character: char| "\"'`/".contains(character);
        text.match_indices(word).any(|(at, _)| text[..at].ends_with(edge) && text[at + word.len()..].starts_with(edge))
    };
    let names = |text: &str| quoted(text, name) || folder.is_some_and(|folder| quoted(text, folder));
    let shipped_part = |text: &str| names(text.split("#[cfg(test)]").next().unwrap_or(text));
    let tests = |other: &str, kind: Kind| matches!(kind, Kind::Test | Kind::Support) || other.ends_with(".rs");
    any_text(snapshot, tests, names)
        && !any_text(snapshot, |_, kind| matches!(kind, Kind::Source | Kind::Settings), shipped_part)
}
