//! What one run of a test command showed.

use std::collections::BTreeSet;
use std::ops::Deref;

use proofrun_model::TestId;
use serde::{Deserialize, Serialize};

use crate::ecosystem::{Ecosystem, Naming};
use crate::run::selection::means;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Report {
    /// Each id once.
    pub tests: Vec<TestResult>,
    /// Files whose tests could not be loaded, or whose code could not be compiled.
    pub load_errors: Vec<LoadError>,
    /// Some runner was seen, and every one that started reached its own end.
    pub complete: bool,
    /// Why the run is not complete, a sentence for each cause.
    pub gaps: Vec<String>,
    /// The runners that were seen, such as `pytest` or `cargo test`.
    pub runners: Vec<String>,
    /// Absolute paths of the project's own modules that were imported from somewhere other than the tree under test.
    pub foreign: Vec<String>,
    /// Signs, seen from inside the runner, that its results were altered. A test named here is reported as failed.
    pub tampering: Vec<String>,
    /// The runner was handed compiled copies of the tests, which are reported under the files that they were made from.
    #[serde(default)]
    pub built: bool,
    /// A command that starts the same runner directly, where that is known. It may lack a step that the tests need.
    #[serde(default)]
    pub direct: Option<String>,
    /// The ids of the tests that failed, and passed when their runner tried them again. Each is reported as passed.
    #[serde(default)]
    pub retried: BTreeSet<String>,
}

impl Report {
    pub fn count(&self, outcome: Outcome) -> usize {
        self.tests.iter().filter(|test| test.outcome == outcome).count()
    }

    /// Whether each runner that was seen gives every file a process or realm of its own.
    pub fn isolates_files(&self) -> bool {
        self.runners.iter().all(|runner| Ecosystem::list(|it| it.runners.isolating).any(|name| name == runner))
    }

    /// Whether one runner was seen, and it honours [`Selection::AllBut`](crate::Selection::AllBut).
    pub fn can_exclude_tests(&self) -> bool {
        matches!(&self.runners[..], [runner] if Ecosystem::list(|it| it.runners.excluding).any(|name| name == runner))
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct TestResult {
    /// `file::name`, the same in every checkout. A name that repeats within a file ends in ` #2`, ` #3` and so on.
    pub id: String,
    /// Where a report gives no file, the file is the one that its class or title leads to, and `id` is the name alone.
    #[serde(flatten)]
    pub test: TestId,
    pub outcome: Outcome,
    /// Why it failed or was skipped, in a few lines. Empty for a pass.
    pub message: String,
}

impl Deref for TestResult {
    type Target = TestId;

    fn deref(&self) -> &TestId {
        &self.test
    }
}

impl TestResult {
    /// Whether this is the test that an author named, with or without its class, module or suite, or is a case or
    /// subtest of it.
    pub fn is(&self, wanted: &TestId<String>) -> bool {
        means(Some(&wanted.file), &wanted.name, self)
    }

    /// The same, for a name without a file.
    pub fn is_called(&self, name: &str) -> bool {
        means(None, name, self)
    }

    /// Whether it is a program of its own, which no other test can affect.
    pub fn is_standalone(&self) -> bool {
        let own = self.file.as_deref().and_then(Ecosystem::of);
        own.is_some_and(|it| it.runners.standalone.iter().any(|word| self.name.split(' ').next() == Some(word)))
    }

    /// The id less its case, subtest or repeat number. Cases are often named by position, so compare them by count.
    pub fn family(&self) -> &str {
        let file = self.file.as_deref().filter(|file| self.id.starts_with(file));
        let start = file.map_or(0, str::len);
        let mark = match file.map(Naming::of) {
            Some(Naming::Cases) => self.id[start..].find('['),
            Some(Naming::Subtests) => self.id[start..].find('/'),
            _ => None,
        };
        match (mark, self.id.rsplit_once(" #")) {
            (Some(at), _) => &self.id[..start + at],
            (None, Some((first, repeat))) if repeat.parse::<u32>().is_ok() && first.ends_with(&self.name) => first,
            _ => &self.id,
        }
    }
}

/// From best to worst.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Outcome {
    Passed,
    /// Also todo, and an expected failure whichever way it went.
    Skipped,
    /// It could not even start: a fixture or hook failed first.
    Errored,
    Failed,
}

impl Outcome {
    pub fn is_red(self) -> bool {
        matches!(self, Self::Errored | Self::Failed)
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct LoadError {
    /// The test file that did not load, or the file that stopped all of them from loading.
    pub file: Option<String>,
    pub message: String,
    pub cause: Cause,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Cause {
    Syntax,
    /// A module, name, member or parameter that does not exist yet.
    MissingName,
    Other,
}
