//! Refines a file's kind by who reads it, where its path alone misleads.

use std::collections::{HashMap, HashSet};

use proofrun_languages::paths::{folder_of, join, name_of, stem};
use proofrun_languages::{Ecosystem, Language};

use crate::classify::{is_code, is_housekeeping};
use crate::reported::has_inline_tests;
use crate::{Change, Kind, Snapshot, classify, tests_in};

/// Names that say a file outside a test folder is there for tests.
const HELPER_NAMES: &[&str] = &["testutil", "testhelp", "testsupport", "testfixture", "helpers", "fixtures"];
const DATA_FOLDERS: &[&str] = &["fixture", "fixtures", "golden", "goldens", "snapshots", "expected"];
const DATA_ENDINGS: &[&str] =
    &["txt", "json", "jsonl", "csv", "tsv", "xml", "html", "yaml", "yml", "out", "expected", "bin", "png", "svg"];

/// For each word by which source files can name another file, those source files.
pub(crate) struct Users {
    paths: Vec<String>,
    by_word: HashMap<String, Vec<usize>>,
}

/// The parts of quoted paths in the base's tests, and in its source and settings.
#[derive(Default)]
pub(crate) struct Quoted {
    by_tests: HashSet<String>,
    by_source: HashSet<String>,
}

impl Change<'_> {
    /// What part a file plays. The files in which a run reported tests come first, and then [`classify`], except that a
    /// `test_utils` that the base's source imports is source, and a data file that only the base's tests name is golden.
    pub fn kind(&self, path: &str) -> Kind {
        if let Some(kind) = self.kinds().get(path) {
            return *kind;
        }
        let by_path = classify(path);
        let kind = self.reported_kind(path, by_path).unwrap_or_else(|| self.kind_by_readers(path, by_path));
        self.kinds().insert(path.to_owned(), kind);
        kind
    }

    fn kind_by_readers(&self, path: &str, by_path: Kind) -> Kind {
        let stem = stem(path);
        // Under another name, the file would be source: so it is outside any test folder.
        let among_source = || classify(&join(folder_of(path), "a.pl")) == Kind::Source;
        let plain: String = path.to_lowercase().replace(['_', '-'], "");
        match (by_path, Language::of(path)) {
            (Kind::Test, Some(_))
                if !Ecosystem::of(path).is_some_and(Ecosystem::compiles)
                    && stem.starts_with("test")
                    && stem.len() > 5 =>
            {
                let ships = among_source()
                    && self.is_used_by_source(path)
                    && tests_in(self.base, path).is_some_and(|tests| tests.is_empty());
                if ships { Kind::Source } else { by_path }
            }
            (Kind::Source, Some(_))
                if has_inline_tests(path) && ["test", "mock", "fixture"].iter().any(|word| plain.contains(word)) =>
            {
                if self.is_only_tests(path, by_path) {
                    Kind::Test
                } else {
                    by_path
                }
            }
            (Kind::Source, Some(language)) if HELPER_NAMES.iter().any(|word| plain.contains(word)) => {
                let packaged = self.is_package(folder_of(path));
                let checks = self
                    .side_of(path)
                    .text(path)
                    .is_some_and(|text| ["assert", "expect(", "testing.T"].iter().any(|word| text.contains(word)));
                let for_tests = !packaged
                    && checks
                    && (plain.contains("test") || !(language.conventions.is_imported_as_folder)(path))
                    && !self.is_used_by_source(path);
                if for_tests { Kind::Support } else { by_path }
            }
            // `PodSpec.java` is named as a test is.
            (Kind::Support, None) if among_source() && self.is_used_by_source(path) => Kind::Source,
            (Kind::Other, _) if !is_code(path) && self.only_tests_read(path) => Kind::Golden,
            _ => by_path,
        }
    }

    fn is_package(&self, folder: &str) -> bool {
        Ecosystem::list(|it| it.paths.markers).any(|marker| self.base.read(&join(folder, marker)).is_some())
    }

    pub(crate) fn is_used_by_source(&self, path: &str) -> bool {
        self.users_of(path).next().is_some()
    }

    /// The source files that import a file. In a language that is not parsed, to name it is enough.
    pub(crate) fn users_of<'s>(&'s self, path: &'s str) -> impl Iterator<Item = &'s str> {
        let users = self.users[usize::from(self.is_new(path))].get_or_init(|| self.find_users(self.side_of(path)));
        let stem = name_of(path).rsplit_once('.').map_or(path, |(stem, _)| stem);
        let by_folder = Language::of(path).is_some_and(|language| (language.conventions.is_imported_as_folder)(path));
        let word = if by_folder { name_of(folder_of(path)) } else { stem };
        let parsed = Language::of(path).is_some();
        let found = users.by_word.get(word).into_iter().flatten().map(|user| users.paths[*user].as_str());
        found.filter(move |user| *user != path && Language::of(user).is_some() == parsed)
    }

    fn find_users(&self, tree: &dyn Snapshot) -> Users {
        let is_source = |path: &&str| {
            is_code(path)
                && classify(path) == Kind::Source
                && !self.test_files.contains(*path)
                && !path.ends_with(".sh")
        };
        let paths: Vec<String> = tree.paths().into_iter().filter(is_source).map(String::from).collect();
        let mut by_word = HashMap::<String, Vec<usize>>::new();
        for (user, path) in paths.iter().enumerate() {
            let (text, parsed) = (tree.text(path).unwrap_or_default(), Language::of(path).is_some());
            let imports =
                |line: &&str| !parsed || ["import", "require", "from ", "\t\""].iter().any(|word| line.contains(word));
            let chains = text
                .lines()
                .filter(imports)
                .flat_map(|line| line.split(|c: char| !c.is_alphanumeric() && !"_-.".contains(c)));
            // `cart.check.js` is imported with or without its ending, and `shop.cart` names two modules.
            let words = chains
                .flat_map(|chain| chain.split('.').chain([chain]).chain(chain.rsplit_once('.').map(|(stem, _)| stem)));
            for word in words.filter(|word| !word.is_empty()).collect::<HashSet<_>>() {
                by_word.entry(word.to_owned()).or_default().push(user);
            }
        }
        Users { paths, by_word }
    }

    fn only_tests_read(&self, path: &str) -> bool {
        let name = name_of(path);
        let folder = path.rsplit('/').skip(1).find(|folder| DATA_FOLDERS.contains(folder));
        let is_data = name.rsplit_once('.').is_some_and(|(_, ending)| DATA_ENDINGS.contains(&ending))
            && !name.contains("lock")
            && !is_housekeeping(name)
            && !Ecosystem::lists(|it| it.projects.dependency_lists, path);
        // Data inside a package ships with it, and its code may build the file's name from parts.
        let shipped = path.starts_with("src/")
            || path.starts_with('.')
            || self.is_package(path.split('/').next().unwrap_or_default());
        if folder.is_none() && (!is_data || shipped) {
            return false;
        }
        let quoted = self.quoted.get_or_init(|| self.find_quoted());
        let names =
            |words: &HashSet<String>| words.contains(name) || folder.is_some_and(|folder| words.contains(folder));
        names(&quoted.by_tests) && !names(&quoted.by_source)
    }

    fn find_quoted(&self) -> Quoted {
        let parts = |text: &str| {
            let parts = text.split(['"', '\'', '`', '/']).filter(|part| !part.contains('\n'));
            parts.filter(|part| part.contains('.') || DATA_FOLDERS.contains(part)).map(String::from).collect::<Vec<_>>()
        };
        let mut quoted = Quoted::default();
        for path in self.base.paths() {
            let kind = if is_code(path) { self.kind(path) } else { classify(path) };
            let Some(text) = (!matches!(kind, Kind::Golden | Kind::Other)).then(|| self.base.text(path)).flatten()
            else {
                continue;
            };
            if kind.is_suite() || has_inline_tests(path) {
                quoted.by_tests.extend(parts(&text));
            }
            if !kind.is_suite() {
                quoted.by_source.extend(parts(text.split("#[cfg(test)]").next().unwrap_or(&text)));
            }
        }
        quoted
    }
}
