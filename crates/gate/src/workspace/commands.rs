//! Runs tests and checks on a workspace.

use std::time::Duration;

use proofrun_languages::{Selection, TestCommand, diagnostics};
use proofrun_model::Check;

use super::Workspace;
use super::watch::Census;
use crate::error::{AtPath, Step};
use crate::executor::{Output, Task};
use crate::outcome::{CheckRun, Ended, TestRun, counts};
use crate::project::Component;
use crate::{GateError, Progress, Ran};

/// The most that is read of a check's log. A linter that prints more has thousands of findings.
const MAX_CHECK_BYTES: u64 = 16 << 20;

#[derive(Clone, Copy, Default)]
pub(crate) struct TestOptions {
    /// A runner that can stops at the first failure.
    pub(crate) fail_fast: bool,
    /// The files that the command makes stay until the next such run, or until another tree is shown.
    pub(crate) keeps_output: bool,
}

impl Workspace<'_> {
    pub(crate) fn shell(&mut self, component: Component, check: Check, line: &str) -> Step<Output> {
        let open = self.open()?;
        open.used = true;
        let output = open.executor.run(&Task { component, check, shown: line, line })?;
        self.record(&output.ended);
        Ok(output)
    }

    /// `check` says why they run, such as `replay`.
    pub(crate) fn tests(&mut self, component: Component, check: Check, selection: &Selection) -> Step<TestRun> {
        self.tests_with(component, check, selection, TestOptions::default())
    }

    pub(crate) fn tests_with(
        &mut self,
        component: Component,
        check: Check,
        selection: &Selection,
        TestOptions { fail_fast, keeps_output }: TestOptions,
    ) -> Step<TestRun> {
        let session = self.session;
        let _turn = component.config.exclusive.then(|| session.take_turn(component.name())).transpose()?;
        let open = self.open()?;
        open.used = true;
        if keeps_output {
            open.sweep()?;
        }
        let (root, work) = (&open.executor.root, open.executor.scratch.join("probes"));
        let instrumented = TestCommand::new(component.config, root, &work, selection).at(&work)?;
        let instrumented = if fail_fast { instrumented.fail_fast().at(&work)? } else { instrumented };
        // A mutant may keep a test from closing what it opened.
        let instrumented = if check == Check::Proof { instrumented.force_exit().at(&work)? } else { instrumented };
        let census = Census::take(root, &session.project.excludes());
        let shown = component.config.test.as_deref().unwrap_or_default();
        let Output { mut ended, log, text } =
            open.executor.run(&Task { component, check, shown, line: instrumented.command() })?;
        let report = session.secrets.masked(instrumented.collect(&log, ended.ran.exit)).map_err(GateError::crashed)?;
        if keeps_output {
            open.unswept = Some(census);
        } else {
            census.sweep(root)?;
        }
        if report.tests.is_empty() && ended.excerpt.is_empty() {
            ended.excerpt = proofrun_languages::excerpt(&text);
        }
        ended.ran.counts = Some(counts(&report));
        self.record(&ended);
        Ok(TestRun { ended, report })
    }

    /// `None` if the component has no such command.
    pub(crate) fn check(&mut self, component: Component, check: Check) -> Step<Option<CheckRun>> {
        let Some(line) = component.command(check) else { return Ok(None) };
        let Output { ended, text, log } = self.shell(component, check, line)?;
        if ended.succeeded() {
            return Ok(Some(CheckRun { ended, ..CheckRun::default() }));
        }
        let whole = std::fs::metadata(&log).is_ok_and(|found| found.len() <= MAX_CHECK_BYTES);
        let text = if whole { String::from_utf8_lossy(&std::fs::read(&log).at(&log)?).into_owned() } else { text };
        let root = &self.open()?.executor.root;
        let diagnostics = diagnostics(&text, root, &component.config.path);
        // The base may have run in another slot.
        let lines = text.replace(&format!("{}/", root.display()), "").lines().map(Into::into).collect();
        Ok(Some(CheckRun { ended, diagnostics, lines }))
    }

    /// Takes the runs of altered trees since `before` off the list, and gives one entry that stands for them all. Most of
    /// them fail by design.
    pub(crate) fn take_as_one(&mut self, before: usize, time: Duration) -> Option<Ran> {
        let first = self.ran.split_off(before).into_iter().find(|ran| ran.check == Check::Proof)?;
        Some(Ran { exit: Some(0), counts: None, log: None, millis: time.as_millis() as u64, ..first })
    }

    fn record(&mut self, ended: &Ended) {
        (self.session.report)(Progress::Finished(ended.ran.clone()));
        self.ran.push(ended.ran.clone());
    }
}
