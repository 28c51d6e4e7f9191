//! What one start of one runner showed, and how those of a whole command become a report.

use std::collections::hash_map::Entry;
use std::collections::{BTreeSet, HashMap, HashSet};

use proofrun_model::TestId;

use crate::output::{brief, cause};
use crate::run::context::Context;
use crate::{LoadError, Outcome, Report, TestResult};

#[derive(Debug, Default)]
pub(crate) struct Session {
    pub(crate) runner: &'static str,
    /// Ids are given out when sessions are merged.
    pub(crate) tests: Vec<TestResult>,
    pub(crate) load_errors: Vec<LoadError>,
    /// Each goes on from the runner's name: "ended early".
    pub(crate) gaps: Vec<String>,
    pub(crate) foreign: Vec<String>,
    pub(crate) tampering: Vec<String>,
    pub(crate) built: bool,
    /// The places in `tests` of those that had failed before they were tried again.
    pub(crate) retried: HashSet<usize>,
}

pub(crate) const CUT_OFF: &str = "the run ended in the middle of this test";

impl Session {
    pub(crate) fn new(runner: &'static str) -> Self {
        Self { runner, ..Self::default() }
    }

    pub(crate) fn test(&mut self, file: Option<String>, name: impl Into<String>, outcome: Outcome, message: &str) {
        let message = if outcome == Outcome::Passed { String::new() } else { brief(message) };
        self.tests.push(TestResult { id: String::new(), test: TestId { file, name: name.into() }, outcome, message });
    }

    /// Has the test that was added last stand for an earlier try of it, at `place`.
    pub(crate) fn supersede(&mut self, place: usize) {
        self.tests.swap_remove(place);
        self.retried.insert(place);
    }

    pub(crate) fn load_error(&mut self, file: Option<String>, message: &str) {
        self.load_errors.push(LoadError { file, cause: cause(message), message: brief(message) });
    }
}

pub(crate) fn merge(sessions: Vec<Session>, context: &Context, exit: Option<i32>) -> Report {
    let root = format!("{}/", context.root.display());
    let mut report = Report::default();
    let mut positions: HashMap<String, usize> = HashMap::new();
    let (mut runners, mut gaps, mut foreign) = (BTreeSet::new(), BTreeSet::new(), BTreeSet::new());
    for session in sessions {
        let mut repeats: HashMap<String, u32> = HashMap::new();
        report.tests.reserve_exact(session.tests.len());
        for (place, mut test) in session.tests.into_iter().enumerate() {
            test.test.name = test.name.replace(&root, "");
            test.message = test.message.replace(&root, "");
            test.id = test.test.to_string();
            let repeat = *repeats.entry(test.id.clone()).and_modify(|count| *count += 1).or_insert(1);
            if repeat > 1 {
                test.id = format!("{} #{repeat}", test.id);
            }
            report.retried.extend(session.retried.contains(&place).then(|| test.id.clone()));
            match positions.entry(test.id.clone()) {
                // A command that succeeds although one of its runs of a test failed has tried that test again.
                Entry::Occupied(known) if exit == Some(0) && disagree(&test, &report.tests[*known.get()]) => {
                    (test.outcome, test.message) = (Outcome::Passed, String::new());
                    report.retried.insert(test.id.clone());
                    report.tests[*known.get()] = test;
                }
                Entry::Occupied(known) if weight(&test) > weight(&report.tests[*known.get()]) => {
                    report.tests[*known.get()] = test;
                }
                Entry::Vacant(new) if context.selection.includes(&test) => {
                    new.insert(report.tests.len());
                    report.tests.push(test);
                }
                _ => {}
            }
        }
        for mut error in session.load_errors {
            error.message = error.message.replace(&root, "");
            if !report.load_errors.iter().any(|known| known.file == error.file) {
                report.load_errors.push(error);
            }
        }
        runners.insert(session.runner.to_owned());
        gaps.extend(session.gaps.iter().map(|gap| format!("{} {}", session.runner, brief(gap).replace(&root, ""))));
        foreign.extend(session.foreign);
        report.built |= session.built;
        report.tampering.extend(session.tampering);
    }
    report.retried.retain(|id| positions.get(id).is_some_and(|place| report.tests[*place].outcome == Outcome::Passed));
    report.tests.sort_unstable_by(|left, right| left.id.cmp(&right.id));
    report.load_errors.sort_by(|left, right| left.file.cmp(&right.file));
    drop_unrelated_load_errors(&mut report, context);
    if exit.is_none() {
        gaps.insert("the command was stopped before it ended".into());
    } else if runners.is_empty() {
        gaps.insert("no test runner was seen to start".into());
    }
    report.complete = gaps.is_empty();
    report.gaps = gaps.into_iter().collect();
    report.runners = runners.into_iter().collect();
    report.foreign = foreign.into_iter().collect();
    report
}

fn disagree(one: &TestResult, other: &TestResult) -> bool {
    one.outcome.min(other.outcome) == Outcome::Passed && one.outcome.max(other.outcome).is_red()
}

/// Of a test that one command ran twice, a failure counts most, and a skip least: the other run did prove something.
fn weight(test: &TestResult) -> (bool, bool, Outcome) {
    (test.outcome.is_red(), test.outcome == Outcome::Passed, test.outcome)
}

/// Another file's load error stays only while it may be the reason why a selected file shows nothing.
fn drop_unrelated_load_errors(report: &mut Report, context: &Context) {
    let Some(files) = context.selection.files() else { return };
    let shown = report.tests.iter().map(|test| &test.file).chain(report.load_errors.iter().map(|error| &error.file));
    let shown: BTreeSet<_> = shown.flatten().map(String::as_str).collect();
    if files.iter().all(|file| shown.contains(file)) {
        report.load_errors.retain(|error| error.file.as_deref().is_none_or(|file| files.contains(&file)));
    }
}
