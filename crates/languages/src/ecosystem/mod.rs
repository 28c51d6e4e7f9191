//! What a language's folder registers: its grammars, and the tools that build, install and test its projects.
//!
//! Every field may be left at its default. A field of type [`Patterns`] may use `*` for any text.
#![allow(clippy::type_complexity, reason = "a hook is clearest with its signature in place")]

mod builds;
mod packages;

use std::path::Path;
use std::sync::LazyLock;

pub use builds::{Borrowed, Builds, Bytecode, Edit, StandardLibrary};
pub use packages::{Caches, Environment, Home, Logins, PROXY, Packages, RegistryProbe, Seed, path_in, user_folder};
pub(crate) use proofrun_model::entries;

use crate::detect::Detected;
use crate::detect::folder::{Folder, split};
use crate::language::Language;
use crate::run::Runner;

pub type Words = &'static [&'static str];
pub type Pairs = &'static [(&'static str, &'static str)];
/// For a path, a pattern is matched with the file's name, or with its folder and name if it has a `/`.
pub type Patterns = Words;
pub type Variables = Vec<(&'static str, String)>;

#[derive(Default)]
pub struct Ecosystem {
    /// Also the name of a detected component.
    pub name: &'static str,
    pub(crate) languages: Vec<&'static Language>,
    /// Its tools and their settings, as a [`crate::settings::Table`].
    pub(crate) settings: &'static str,
    pub projects: Projects,
    pub(crate) runners: Runners,
    pub(crate) output: Output,
    pub paths: Paths,
    pub builds: Builds,
    pub packages: Packages,
    pub logins: Logins,
    pub caches: Caches,
}

/// How its projects and their commands are detected.
#[derive(Default)]
pub struct Projects {
    /// Files that make their folder a project.
    pub manifests: Patterns,
    /// Other files that list dependencies.
    pub dependency_lists: Patterns,
    pub lock_files: Patterns,
    pub(crate) keys: &'static [ManifestKeys],
    /// Reads a settings file of a format of its own, given the file's name and text.
    pub read_settings: Option<fn(&str, &str) -> Option<serde_json::Value>>,
    /// The words of a test command that show it to be for this ecosystem.
    pub programs: Words,
    /// Folders that never hold a project of the repository's own.
    pub foreign_folders: Words,
    /// Regexes for the start of a command that only installs packages.
    pub installer: Words,
    /// The second argument is the test command that the user gave, if any.
    pub(crate) commands: Option<fn(&Folder, Option<&str>) -> Detected>,
    /// Amends the commands for a component whose `prepare` is not the detected one.
    pub(crate) with_other_prepare: Option<fn(&mut Detected)>,
    /// Whether the first project takes in the second, as a workspace does its members.
    pub(crate) covers: Option<fn(&Folder, &Folder) -> bool>,
    /// Gitignore patterns for what its tools write in a project.
    pub(crate) outputs: Option<fn(&Folder) -> Vec<String>>,
}

/// JSON pointers into a manifest or lock file, which is JSON or TOML.
pub(crate) struct ManifestKeys {
    pub file: &'static str,
    /// What is installed for the package's users, and what code it exposes.
    pub shipped: Words,
    /// The other keys that decide what is installed.
    pub installed: Words,
    /// Parts of those that do not.
    pub ignored: Words,
    /// Scripts that installing runs.
    pub scripts: Words,
}

#[derive(Default)]
pub(crate) struct Runners {
    pub all: Option<fn() -> Vec<Box<dyn Runner>>>,
    pub naming: Naming,
    /// The names of those that give each file a process or realm of its own.
    pub isolating: Words,
    /// Whether the tests of each folder are a program of their own.
    pub isolates_folders: bool,
    /// What the names of tests start with that are each a program of their own.
    pub standalone: Words,
    /// The names of those that can leave tests out by name.
    pub excluding: Words,
    /// Parts of a test command that show it to compile what it tests.
    pub compiling: Words,
    /// Where a project's installed programs are, from its folder.
    pub program_folders: Words,
    /// For a project's folder, what must come first in each search path so that commands use that tree.
    pub search_paths: Option<fn(&Path) -> Variables>,
    /// The extensions of the files that a JUnit report's dotted class names stand for.
    pub junit_modules: Words,
    /// The JUnit suites in which a name that repeats is always another try of one test.
    pub junit_unique_suites: Words,
}

/// How its runners name a test.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub(crate) enum Naming {
    /// `cart > adds`
    #[default]
    Titles,
    /// `tests::adds`
    Modules,
    /// `Cart::test_total[2]`
    Cases,
    /// `TestTotal/empty`
    Subtests,
}

/// Regexes for what its tools print. They are tried on any command's output.
#[derive(Default)]
pub(crate) struct Output {
    /// A module, name, member or parameter does not exist.
    pub missing_name: Words,
    pub syntax_error: Words,
    /// The runner is not installed.
    pub missing_runner: Words,
    /// The rule of a finding that comes from a compiler.
    pub compiler_rules: Words,
    /// A line that is a finding, with the group `file` and perhaps `line`, `column`, `rule` and `message`. One with no
    /// message says that the file is not formatted.
    pub findings: Words,
    /// The start of a line that is left out of an excerpt.
    pub noise: Words,
    /// What differs between two runs of one failure, and its replacement.
    pub varying: Pairs,
}

/// What a path says of a file.
#[derive(Default)]
pub struct Paths {
    /// The extensions of code that none of its grammars parses.
    pub other_code: Words,
    /// Files in which a carriage return alone ends no line, so that a comment goes on after it.
    pub newline_only: Patterns,
    /// Files that its tools run although they are neither code nor settings.
    pub executed: Patterns,
    /// Whether a stem is a test file's. The second argument says whether it is in a folder of tests.
    pub is_test: Option<fn(&str, bool) -> bool>,
    /// Where a build's layout says what a file is for: the place of the folder that does, and whether it is for tests.
    /// The names of the folders below that one then say nothing.
    pub layout: Option<fn(&[&str]) -> Option<(usize, bool)>>,
    /// Whether its runners take each file in a folder of tests, whatever its name.
    pub runs_whole_folders: bool,
    /// Files that are tests in any folder named `spec`.
    pub in_spec_folders: Patterns,
    /// Files that no runner takes for tests.
    pub never_tests: Patterns,
    /// Files that set tests up, wherever they are.
    pub setup: Patterns,
    /// Files that act on the tests around them by being there.
    pub hooks: Patterns,
    /// Files that make a folder importable, even when they are empty.
    pub markers: Patterns,
    /// The settings of its runners and checkers, manifests among them.
    pub settings: Patterns,
    /// Files that may be in a folder of tests although no test reads them.
    pub housekeeping: Patterns,
    /// Gitignore patterns for what its tools leave anywhere and nobody means to commit.
    pub litter: Words,
    /// The text by which another file declares this one, and then does not compile without it.
    pub declaration: Option<fn(&str) -> Option<String>>,
}

impl Naming {
    pub(crate) fn of(file: &str) -> Self {
        Ecosystem::of(file).map(|ecosystem| ecosystem.runners.naming).unwrap_or_default()
    }
}

impl Ecosystem {
    pub fn all() -> impl Iterator<Item = &'static Self> + Clone {
        static ALL: LazyLock<Vec<Ecosystem>> = LazyLock::new(|| crate::ECOSYSTEMS.iter().map(|make| make()).collect());
        ALL.iter()
    }

    /// The one that a file of code belongs to.
    pub fn of(path: &str) -> Option<&'static Self> {
        let (_, extension) = path.rsplit_once('.')?;
        Self::all().find(|ecosystem| ecosystem.extensions().any(|own| own.eq_ignore_ascii_case(extension)))
    }

    /// The same for a file that one of its grammars parses.
    pub fn parsing(path: &str) -> Option<&'static Self> {
        Language::of(path).and_then(|_| Self::of(path))
    }

    /// A list's items in all ecosystems.
    pub fn list<T: Copy + 'static>(field: fn(&'static Self) -> &'static [T]) -> impl Iterator<Item = T> + Clone {
        Self::all().flat_map(field).copied()
    }

    /// Whether some ecosystem has a pattern for the path.
    pub fn lists(field: fn(&'static Self) -> Patterns, path: &str) -> bool {
        Self::all().any(|ecosystem| has_file(field(ecosystem), path))
    }

    /// A regex that matches wherever one of a list's does, in any ecosystem.
    pub(crate) fn either(field: fn(&'static Self) -> Words) -> String {
        Self::list(field).map(|pattern| format!("(?:{pattern})")).collect::<Vec<_>>().join("|")
    }

    pub fn extensions(&self) -> impl Iterator<Item = &'static str> {
        self.languages.iter().flat_map(|language| language.extensions).chain(self.paths.other_code).copied()
    }

    /// Whether its runners compile what they test. Its test files then share their neighbours' helpers.
    pub fn compiles(&self) -> bool {
        !self.runners.compiling.is_empty()
    }

    pub fn isolates_folders(&self) -> bool {
        self.runners.isolates_folders
    }

    /// Whether a command names one of its programs.
    pub fn is_named_in(&self, command: &str) -> bool {
        let mut words = command.split(|letter: char| !letter.is_alphanumeric() && letter != '_');
        words.any(|word| self.projects.programs.contains(&word))
    }

    /// Whether a file says what it installs. An ecosystem whose projects are not detected has no such file.
    pub fn installs_from(&self, path: &str) -> bool {
        let Projects { manifests, dependency_lists, lock_files, .. } = &self.projects;
        !manifests.is_empty() && [manifests, dependency_lists, lock_files].iter().any(|list| has_file(list, path))
    }

    pub(crate) fn is_manifest(&self, name: &str) -> bool {
        has_file(self.projects.manifests, name)
    }

    pub(crate) fn covers(&self, outer: &Folder, inner: &Folder) -> bool {
        self.projects.covers.is_some_and(|covers| covers(outer, inner))
    }

    pub(crate) fn commands(&self, folder: &Folder, test: Option<&str>) -> Detected {
        self.projects.commands.map(|commands| commands(folder, test)).unwrap_or_default()
    }
}

fn has_file(patterns: Patterns, path: &str) -> bool {
    let with_folder = path.rmatch_indices('/').nth(1).map_or(path, |(at, _)| &path[at + 1..]);
    let name = split(with_folder).1;
    patterns.iter().any(|pattern| matches(pattern, name) || matches(pattern, with_folder) && pattern.contains('/'))
}

/// Whether `text` is `pattern`, in which `*` stands for any text.
pub fn matches(pattern: &str, text: &str) -> bool {
    fn fits(pattern: &[u8], text: &[u8]) -> bool {
        match pattern {
            [] => text.is_empty(),
            [b'*'] => true,
            [b'*', rest @ ..] => (0..=text.len()).any(|at| fits(rest, &text[at..])),
            [first, rest @ ..] => text.first() == Some(first) && fits(rest, &text[1..]),
        }
    }
    fits(pattern.as_bytes(), text.as_bytes())
}
