//! Tells a file's kind from the files in which a run reported tests.

use std::collections::BTreeSet;
use std::sync::LazyLock;

use proofrun_languages::paths::{folder_of, folders_above, name_of};
use proofrun_languages::{Language, ReportedFile};
use regex::Regex;

use crate::classify::{classify_in, is_code, words};
use crate::inventory::is_test_name;
use crate::source::is_tooling;
use crate::{Change, Kind, classify};

/// A word that code which checks something is sure to have, in any language.
static CHECKS: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"(?i)assert|expect|should|must|check|verify|test|\b(it|ok|is|describe|require)\b").expect("it is valid")
});
/// Folders that hold shipped code, whatever else they hold.
const SHIPPED: &[&str] = &["src", "lib", "app", "source", "main"];
const PROSE: &[&str] = &[".md", ".rst", ".txt"];

impl Change<'_> {
    /// What the run says of a file, if that is more than its path does.
    pub(crate) fn reported_kind(&self, path: &str, by_path: Kind) -> Option<Kind> {
        if !matches!(by_path, Kind::Source | Kind::Support | Kind::Other) || self.test_files.is_empty() {
            return (by_path == Kind::Test && self.test_files.contains(path)).then_some(by_path);
        }
        if self.test_files.contains(path) && self.is_only_tests(path, by_path) {
            // Code that is not parsed is replayed with the whole suite, since what else uses it is unknown.
            return Some(if Language::of(path).is_some() { Kind::Test } else { Kind::Support });
        }
        let folders = self.test_folders.get_or_init(|| self.find_test_folders());
        let folder = folders_above(path).find(|folder| folders.contains(*folder))?;
        // The runner has named the tests there, so other code is their support.
        let kind = classify_in(path, Some(folder.matches('/').count()));
        Some(if kind == Kind::Test { Kind::Support } else { kind })
    }

    /// Whether a file that a run named is for tests alone. A runner also names source that has tests or doctests in it,
    /// and source that one of its plugins lints. The base's text decides, where there is one.
    pub(crate) fn is_only_tests(&self, path: &str, by_path: Kind) -> bool {
        let tree = self.side_of(path);
        let Some(text) = tree.text(path) else { return false };
        let ships = || by_path == Kind::Source && self.is_used_by_source(path);
        match Language::of(path) {
            Some(language) => {
                let (read, is_among_source) = (|path: &str| tree.text(path), by_path == Kind::Source);
                let file = ReportedFile {
                    path,
                    text: &text,
                    is_among_source,
                    read: &read,
                    is_test_name: &is_test_name(tree, path),
                };
                let is_only_tests =
                    language.conventions.is_only_tests.map_or_else(|| CHECKS.is_match(&text), |holds| holds(&file));
                is_only_tests && (has_inline_tests(path) || !ships())
            }
            None if by_path == Kind::Source => {
                CHECKS.is_match(&text) && !path.split('/').any(|folder| SHIPPED.contains(&folder)) && !ships()
            }
            None => !PROSE.iter().any(|ending| path.ends_with(ending)),
        }
    }

    /// The folders that are for tests as `tests` is, though neither their names nor their tests' say so.
    fn find_test_folders(&self) -> BTreeSet<String> {
        let unusual = |path: &&String| {
            let by_path = classify(path);
            !by_path.is_suite() && !has_inline_tests(path) && self.is_only_tests(path, by_path)
        };
        let tests: Vec<&String> = self.test_files.iter().filter(unusual).collect();
        let folders: BTreeSet<&str> =
            tests.iter().flat_map(|path| folders_above(path)).filter(|folder| !folder.is_empty()).collect();
        if folders.is_empty() {
            return BTreeSet::new();
        }
        let all = self.base.paths().into_iter().chain(self.paths.iter().map(String::as_str));
        let sources: BTreeSet<&str> = all
            .filter(|path| is_code(path) && classify(path) == Kind::Source && !self.test_files.contains(*path))
            .collect();
        let stem = |path: &str| words(name_of(path).rsplit_once('.').map_or(path, |(stem, _)| stem));
        let is_for_tests = |folder: &&str| {
            let start = format!("{folder}/");
            let (inside, outside): (Vec<&str>, Vec<&str>) = sources.iter().partition(|path| path.starts_with(&start));
            // `check_fees.py` beside `fees.py` is a test that is kept with its subject.
            let own = tests.iter().filter(|test| test.starts_with(&start)).map(|test| stem(test));
            let subjects: BTreeSet<Vec<String>> = own
                .flat_map(|words| {
                    [words.iter().skip(1).cloned().collect(), words[..words.len().saturating_sub(1)].to_vec()]
                })
                .collect();
            let is_shipped = |path: &&str| {
                subjects.contains(&stem(path))
                    || folder_of(path).split('/').any(|name| SHIPPED.contains(&name))
                    || self.users_of(path).any(|user| !user.starts_with(&start))
            };
            let holds_a_test = || tests.iter().any(|test| folder_of(test) == *folder);
            // A folder further up counts if it has the word that marks its tests, as in `checks/unit/check_fees.py`.
            let is_marked = || {
                let word = name_of(folder).trim_end_matches('s');
                let mut own = tests.iter().filter(|test| test.starts_with(&start));
                own.all(|test| words(name_of(test)).iter().any(|own| own == word))
            };
            (holds_a_test() || is_marked())
                && !SHIPPED.contains(&name_of(folder))
                && outside.iter().any(|path| !is_tooling(path))
                && !inside.iter().any(is_shipped)
        };
        folders.into_iter().filter(is_for_tests).map(String::from).collect()
    }
}

/// Whether the file's language puts tests into source files.
pub(crate) fn has_inline_tests(path: &str) -> bool {
    Language::of(path).is_some_and(|language| language.replay.has_inline_tests())
}
