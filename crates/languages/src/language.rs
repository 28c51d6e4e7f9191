//! What a language's folder provides.

use std::sync::OnceLock;

use tree_sitter::Query;

use crate::canary::Canaries;
use crate::replay::Replay;
use crate::syntax::{Syntax, parse};

pub struct Language {
    /// Files of one family can name each other's definitions.
    pub family: &'static str,
    pub extensions: &'static [&'static str],
    pub grammar: fn() -> tree_sitter::Language,
    /// Finds functions, statements and the places of mutants. Where patterns compete, the earlier one wins.
    pub(crate) proof: LazyQuery,
    /// Finds literals, what picks them out, and code that games the tests.
    pub source: LazyQuery,
    pub canaries: &'static dyn Canaries,
    pub replay: &'static dyn Replay,
    /// How the names of the files that build or manage a project start, in lower case.
    pub build_scripts: &'static [&'static str],
    /// Finds the values in a settings file that is written in it.
    pub(crate) data: LazyQuery,
    /// The kinds of node that, like a comment, may speak to a checker.
    pub(crate) attributes: &'static [&'static str],
    /// Finds tests, their checks and cases, and what can keep a check from failing.
    pub tests: LazyQuery,
    pub conventions: Conventions,
    /// Whether a path says that the tests cannot run this file, as when it is for another platform.
    pub is_out_of_reach: fn(&str) -> bool,
    /// `None` for a language that gets no hit markers or mutants.
    pub(crate) runtime: Option<&'static Runtime>,
}

/// Gives the text of another file of the same tree.
pub(crate) type Read<'a> = &'a dyn Fn(&str) -> Option<String>;

/// What has to be known of a language besides its queries.
pub struct Conventions {
    /// Whether a runner loads the first file for the tests of the second, with no import.
    pub is_loaded_with: fn(&str, &str) -> bool,
    /// Whether other files import this one by the name of its folder.
    pub is_imported_as_folder: fn(&str) -> bool,
    /// The words in the head of a test or suite that do not change how it runs.
    pub usual_words: &'static [&'static str],
    /// The tests and examples in its source files run without any setting.
    pub always_runs_doctests: bool,
    /// Elsewhere, one of these in a setting or a test shows that examples are run.
    pub doctest_signs: &'static [&'static str],
    /// The tool and the option that give more names of test functions.
    pub test_names_option: Option<(&'static str, &'static str)>,
    /// Whether a file is for tests alone. A runner also names source that has tests in it, or that a plug-in lints.
    pub is_only_tests: Option<fn(&ReportedFile) -> bool>,
    /// Whether another file has this one built only for some platform or feature.
    pub is_conditional: fn(&str, Read) -> bool,
    /// Tests are named by strings, in which a runner may fill places.
    pub has_titles: bool,
    /// A condition can only be true or false.
    pub is_typed: bool,
    /// `==` converts types.
    pub has_loose_operator: bool,
    pub ignores_case: bool,
    /// What the grammar reads in place of a text, such as one with its macros hidden. No byte may move.
    pub(crate) for_grammar: Option<fn(&str) -> String>,
}

/// A file that may hold tests although its path does not say so.
pub struct ReportedFile<'a> {
    pub path: &'a str,
    pub text: &'a str,
    pub is_among_source: bool,
    pub read: Read<'a>,
    pub is_test_name: &'a dyn Fn(&str) -> bool,
}

impl Conventions {
    pub(crate) const fn new(usual_words: &'static [&'static str]) -> Self {
        Self {
            is_loaded_with: |_, _| false,
            is_imported_as_folder: |_| false,
            usual_words,
            always_runs_doctests: false,
            doctest_signs: &[],
            test_names_option: None,
            is_only_tests: None,
            is_conditional: |_, _| false,
            has_titles: false,
            is_typed: false,
            has_loose_operator: false,
            ignores_case: false,
            for_grammar: None,
        }
    }
}

/// The query for one job. It is compiled when it is first used, which takes tens of milliseconds.
pub struct LazyQuery {
    parts: &'static [&'static str],
    compiled: OnceLock<Query>,
}

impl LazyQuery {
    pub(crate) const fn new(parts: &'static [&'static str]) -> Self {
        Self { parts, compiled: OnceLock::new() }
    }
}

/// Templates for the code that is added to a file.
pub(crate) struct Runtime {
    /// Records the point `$id`.
    pub hit: &'static str,
    /// Whether the mutant `$id` is active.
    pub on: &'static str,
    /// Goes before `hit` and `on` as `$up`, once for each `@module` around them.
    pub up: &'static str,
    /// Lines for the top of the file.
    pub banner: &'static str,
    /// What defines `hit` and `on`. It ends the file, unless the query's `@header` takes it as the string `$runtime`.
    pub code: &'static str,
}

impl Language {
    pub fn all() -> impl Iterator<Item = &'static Self> {
        crate::Ecosystem::list(|ecosystem| &ecosystem.languages)
    }

    pub fn of(path: &str) -> Option<&'static Self> {
        let (_, extension) = path.rsplit_once('.')?;
        Self::all().find(|language| language.extensions.iter().any(|known| known.eq_ignore_ascii_case(extension)))
    }

    /// The file's language, if it can be given hit markers and mutants.
    pub(crate) fn with_runtime(path: &str) -> Option<&'static Self> {
        Self::of(path).filter(|language| language.runtime.is_some())
    }

    /// Parses a text, and runs one of this language's queries on it. `None` if the text is too long.
    pub fn read<T>(&'static self, query: &'static LazyQuery, text: &str, with: impl FnOnce(&Syntax) -> T) -> Option<T> {
        let tree = parse(self, text)?;
        Some(with(&Syntax::with_query(self, self.compiled(query), text, &tree)))
    }

    pub(crate) fn compiled(&self, query: &'static LazyQuery) -> &'static Query {
        query.compiled.get_or_init(|| Query::new(&(self.grammar)(), &query.parts.concat()).expect("the query is valid"))
    }
}

/// Compiles, in the background, the queries that these files will need.
pub fn compile_queries(paths: Vec<String>, for_proof: bool) {
    std::thread::spawn(move || {
        for language in paths.iter().filter_map(|path| Language::of(path)) {
            for query in [&language.tests, &language.source].into_iter().chain(for_proof.then_some(&language.proof)) {
                language.compiled(query);
            }
        }
    });
}

pub fn is_supported(path: &str) -> bool {
    Language::with_runtime(path).is_some()
}

/// Whether two files can name each other's definitions.
pub fn same_family(one: &str, other: &str) -> bool {
    Language::of(one).zip(Language::of(other)).is_some_and(|(one, other)| one.family == other.family)
}

/// Replaces each `$name` that has a value. Values are not searched for further names.
pub(crate) fn fill(template: &str, values: &[(&str, &str)]) -> String {
    let mut parts = template.split('$');
    let mut filled = parts.next().unwrap_or_default().to_owned();
    for part in parts {
        match values.iter().find_map(|(name, value)| Some([*value, part.strip_prefix(name)?])) {
            Some(pieces) => filled.extend(pieces),
            None => filled.extend(["$", part]),
        }
    }
    filled
}
