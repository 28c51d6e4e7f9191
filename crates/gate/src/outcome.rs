//! What one command showed, in the form that is stored and compared.

use std::path::Path;

use proofrun_languages::{Diagnostic, Outcome, Report, TestResult};
use proofrun_model::Counts;
use serde::{Deserialize, Serialize};

use crate::Ran;

/// How a command ended.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct Ended {
    pub(crate) ran: Ran,
    /// The few lines of its output that matter. Empty if it succeeded.
    pub(crate) excerpt: String,
    /// The setting that would let it through, if it looks to have met the sandbox.
    pub(crate) denial: Option<String>,
}

impl Ended {
    pub(crate) fn succeeded(&self) -> bool {
        self.ran.exit == Some(0)
    }

    /// The shell found no such program, or could not execute it.
    pub(crate) fn did_not_run(&self) -> bool {
        matches!(self.ran.exit, Some(126 | 127))
    }

    pub(crate) fn log(&self) -> Option<&Path> {
        self.ran.log.as_deref()
    }

    /// Its own words, or its status if it had none, and the setting that may fix it.
    pub(crate) fn account(&self) -> String {
        let words = if self.excerpt.trim().is_empty() {
            format!("it {}", self.status())
        } else {
            self.excerpt.trim_end().into()
        };
        [Some(words), self.denial.clone()].into_iter().flatten().collect::<Vec<_>>().join("\n")
    }

    /// `exited with 1`.
    pub(crate) fn status(&self) -> String {
        self.ran.exit.map_or("was killed by a signal".into(), |code| format!("exited with {code}"))
    }
}

/// A run of a component's tests.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct TestRun {
    pub(crate) ended: Ended,
    pub(crate) report: Report,
}

impl TestRun {
    pub(crate) fn red(&self) -> impl Iterator<Item = &TestResult> {
        self.report.tests.iter().filter(|test| test.outcome.is_red())
    }

    pub(crate) fn green(&self) -> impl Iterator<Item = &TestResult> {
        self.report.tests.iter().filter(|test| test.outcome == Outcome::Passed)
    }

    /// Whether the report by itself accounts for a failing exit status.
    pub(crate) fn reports_failure(&self) -> bool {
        self.red().next().is_some() || !self.report.load_errors.is_empty()
    }

    /// Whether the command ran, and no runner's report of it could be read. An empty suite has a report.
    pub(crate) fn has_no_report(&self) -> bool {
        let Report { tests, load_errors, complete, .. } = &self.report;
        !self.ended.ran.command.is_empty() && tests.is_empty() && load_errors.is_empty() && !complete
    }

    /// Whether a file's tests are missing because it did not load, or because nothing at all compiled.
    pub(crate) fn hides(&self, file: &str) -> bool {
        self.could_not_load(Some(file)) || (self.report.tests.is_empty() && !self.report.load_errors.is_empty())
    }

    pub(crate) fn could_not_load(&self, file: Option<&str>) -> bool {
        self.report.load_errors.iter().any(|error| error.file.as_deref() == file)
    }
}

pub(crate) fn counts(report: &Report) -> Counts {
    let count = |outcome| report.count(outcome) as u32;
    Counts {
        passed: count(Outcome::Passed),
        failed: count(Outcome::Failed) + count(Outcome::Errored),
        skipped: count(Outcome::Skipped),
    }
}

/// A run of a build, type check or linter.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct CheckRun {
    pub(crate) ended: Ended,
    /// Empty if it succeeded, since warnings that the project tolerates are not the gate's to enforce.
    pub(crate) diagnostics: Vec<Diagnostic>,
    /// Its output if it failed, for a tool whose findings cannot be told apart.
    pub(crate) lines: Vec<String>,
}

/// Reports for the layers' own tests: `"t.py::a passed"`, with `failed`, `errored`, `skipped` or `unloadable`.
#[cfg(test)]
pub(crate) fn sketch(exit: i32, rows: &[&str]) -> TestRun {
    use proofrun_languages::{Cause, LoadError};
    let mut report = Report { complete: true, runners: vec!["pytest".into()], ..Report::default() };
    for (id, outcome) in rows.iter().map(|row| row.rsplit_once(' ').unwrap()) {
        if outcome == "unloadable" {
            report.load_errors.push(LoadError { file: Some(id.into()), message: "boom".into(), cause: Cause::Other });
            continue;
        }
        let (file, name) = id.split_once("::").unwrap();
        let outcome = serde_json::from_value(outcome.into()).unwrap();
        let test = proofrun_model::TestId::new(file, name);
        report.tests.push(TestResult { id: id.into(), test, outcome, message: String::new() });
    }
    TestRun {
        ended: Ended { ran: Ran { exit: Some(exit), command: "pytest".into(), ..Ran::default() }, ..Ended::default() },
        report,
    }
}
