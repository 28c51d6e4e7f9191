//! Runs some of the tests on an altered tree, within the time that proof has.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::path::PathBuf;
use std::time::{Duration, Instant};

use proofrun_languages::{MutantPlan, Outcome, Records, Selection, is_manifest};
use proofrun_model::Check;

use super::LEAST_DEFAULT_TIME;
use super::ranking::{Test, Tests};
use crate::error::{AtPath, Halt, Result, Step};
use crate::evaluation::JudgeInput;
use crate::outcome::{Ended, TestRun};
use crate::project::Component;
use crate::tree::Tree;
use crate::workspace::{TestOptions, Workspace};

/// A run hangs once it has taken twice as long as without a mutant, and this much more.
pub(super) const GRACE: Duration = Duration::from_secs(3);

pub(super) struct Runner<'t, 's> {
    pub(super) workspace: &'t mut Workspace<'s>,
    pub(super) deadline: Instant,
    /// What the suites took on the base.
    suite_time: Duration,
    /// What the probes are to try while tests are followed.
    pub(super) plan: MutantPlan,
    /// Whether runners are started without the project's scripts around them.
    pub(super) is_direct: bool,
    /// Whether a script has to build what the tests run, once for each tree that is shown.
    pub(super) needs_script: bool,
    /// Whether the tests were seen to run the checkout's source, and no copy that `prepare` or a script made.
    pub(super) runs_checkout: bool,
    /// Whether a tree with other manifests than the one that is shown gets its own install.
    pub(super) reinstalls: bool,
}

/// What one run of some tests showed. A test that is in none of the sets was not reported.
#[derive(Default)]
pub(super) struct Results {
    pub(super) passed: BTreeSet<usize>,
    pub(super) failed: BTreeSet<usize>,
    pub(super) unloaded: BTreeSet<usize>,
    /// The last command that left a test out, or could not load one.
    pub(super) broken: Option<Ended>,
    /// How many failed that did not before, under whatever name: a case may be named for its values.
    pub(super) new_failures: usize,
    pub(super) timed_out: bool,
    pub(super) by_name: bool,
    pub(super) time: Duration,
}

impl Results {
    pub(super) fn take(&mut self, tests: &Tests, chosen: &[usize], run: &TestRun) {
        let outcomes: HashMap<_, _> = run.report.tests.iter().map(|test| (test.id.as_str(), test.outcome)).collect();
        self.new_failures += run.red().filter(|test| !tests.red.contains(test.id.as_str())).count();
        for &index in chosen {
            let test = &tests.all[index];
            let seen: Vec<_> = test.results.iter().filter_map(|result| outcomes.get(result.id.as_str())).collect();
            if seen.iter().any(|outcome| outcome.is_red()) {
                self.failed.insert(index);
            } else if seen.contains(&&Outcome::Passed) {
                self.passed.insert(index);
            } else if seen.is_empty() && !run.ended.succeeded() {
                self.unloaded.insert(index);
                self.broken = Some(run.ended.clone());
            }
        }
    }
}

impl<'t, 's> Runner<'t, 's> {
    pub(super) fn new(workspace: &'t mut Workspace<'s>, input: &JudgeInput, deadline: Instant) -> Self {
        Self {
            workspace,
            deadline,
            suite_time: input.suite_time(),
            plan: MutantPlan::default(),
            is_direct: false,
            needs_script: input.components.iter().any(|it| input.record.of(*it).tests.report.built),
            runs_checkout: false,
            reinstalls: false,
        }
    }

    pub(super) fn time_left(&self) -> Duration {
        self.deadline.saturating_duration_since(Instant::now())
    }

    /// Waits for something that is no work of proof's.
    pub(super) fn untimed<T>(&mut self, wait: impl FnOnce() -> T) -> T {
        let (started, result) = (Instant::now(), wait());
        self.deadline += started.elapsed();
        result
    }

    /// Whether `prepare` ran for the change, and so may have installed a copy of its source.
    pub(super) fn may_run_a_copy(&self) -> bool {
        self.workspace.prepared_again() && !self.runs_checkout
    }

    /// Where markers write, and read which mutant is active.
    pub(super) fn folder(&mut self) -> Result<PathBuf> {
        Ok(self.workspace.scratch()?.join("proof"))
    }

    /// Shows and builds `tree`, `afresh` or over what is there. Gives the build that fails, or `Err` if time runs out.
    pub(super) fn show(&mut self, tree: &Tree, afresh: bool) -> Step<Result<Option<Ended>, ()>> {
        let needs_install = |shown: &Tree| self.reinstalls && shown.differences(tree).iter().any(|it| is_manifest(it));
        let afresh = afresh || self.workspace.shown_change().is_none_or(needs_install);
        self.in_time(|workspace| {
            match afresh {
                true => workspace.show(tree)?,
                false => workspace.switch(tree)?,
            }
            workspace.build()
        })
    }

    /// `Err` if time runs out, or an install fails.
    pub(super) fn in_time<T>(&mut self, work: impl FnOnce(&mut Workspace) -> Step<T>) -> Step<Result<T, ()>> {
        if self.time_left().is_zero() {
            return Ok(Err(()));
        }
        self.is_direct &= !self.needs_script;
        self.workspace.set_timeout(self.time_left());
        match work(self.workspace) {
            Err(Halt::Red(_)) => Ok(Err(())),
            done => done.map(Ok),
        }
    }

    /// Runs `chosen` with `mutant` active, for no longer than `limit`.
    pub(super) fn run(
        &mut self,
        tests: &Tests,
        chosen: &[usize],
        mutant: Option<usize>,
        limit: Duration,
    ) -> Step<Results> {
        // Each new test has to show for itself whether it notices the mutant.
        let fail_fast = mutant.is_some() && !chosen.iter().any(|index| tests.all[*index].is_new);
        self.arm(mutant)?;
        self.run_armed(tests, chosen, limit, fail_fast)
    }

    pub(super) fn arm(&mut self, mutant: Option<usize>) -> Result<()> {
        let folder = self.folder()?;
        proofrun_languages::arm(&folder, mutant).at(&folder)
    }

    /// Has the probes of the next run try the plan's mutants, for no longer than `time`.
    pub(super) fn arm_plan(&mut self, time: Duration) -> Result<()> {
        let folder = self.folder()?;
        self.arm(None)?;
        self.plan.write(&folder, &self.workspace.path("")?, time).at(&folder)
    }

    /// What the last run recorded. The mutants that it caught leave the plan.
    pub(super) fn records(&mut self) -> Result<Records> {
        let records = Records::read(&self.folder()?, &self.workspace.path("")?);
        self.plan.mutants.retain(|(mutant, _)| records.caught.iter().all(|hit| hit.number != *mutant));
        Ok(records)
    }

    /// Runs `chosen` for what the markers record, and has the probes try the plan's mutants on the way.
    pub(super) fn follow(&mut self, tests: &Tests, chosen: &[usize]) -> Step<(Results, Records)> {
        let mut caught = Vec::new();
        // A compiler takes a time of its own, which a hang could not be told from.
        if !self.plan.mutants.is_empty() && !chosen.iter().any(|index| tests.all[*index].component.compiles()) {
            let time = self.time_left().min(self.suite_time.max(LEAST_DEFAULT_TIME)) / 4;
            self.arm_plan(time)?;
            let results = self.run_armed(tests, chosen, time + self.suite_time * 2 + GRACE, false)?;
            let records = self.records()?;
            let has_tried = !records.caught.is_empty() || !records.missed.is_empty();
            let is_disturbed =
                results.timed_out || results.broken.is_some() || (has_tried && !results.failed.is_empty());
            if !is_disturbed || records.hits.is_empty() {
                return Ok((results, records));
            }
            // A mutant may have hung or crashed the runner, or left something behind that failed a later test.
            self.plan.mutants.clear();
            caught = records.caught;
        }
        let results = self.run(tests, chosen, None, Duration::MAX)?;
        Ok((results, Records { caught, ..self.records()? }))
    }

    pub(super) fn run_armed(
        &mut self,
        tests: &Tests,
        chosen: &[usize],
        limit: Duration,
        fail_fast: bool,
    ) -> Step<Results> {
        let (started, mut by_component) = (Instant::now(), BTreeMap::<_, Vec<_>>::new());
        for index in chosen {
            by_component.entry(tests.all[*index].component.name()).or_default().push(*index);
        }
        let mut results = Results::default();
        for chosen in by_component.values() {
            let (Test { component, direct, .. }, (selection, by_name)) =
                (&tests.all[chosen[0]], tests.selection(chosen));
            let Some(run) = self.start(*component, *direct, &selection, limit, fail_fast)? else {
                results.timed_out = true;
                break;
            };
            results.take(tests, chosen, &run);
            results.by_name |= by_name;
            if fail_fast && !results.failed.is_empty() {
                break;
            }
        }
        results.time = started.elapsed();
        Ok(results)
    }

    /// Starts a component's runner once, by the `direct` command where that serves. `None` if time runs out.
    pub(super) fn start(
        &mut self,
        component: Component,
        direct: Option<&String>,
        selection: &Selection,
        limit: Duration,
        fail_fast: bool,
    ) -> Step<Option<TestRun>> {
        let left = self.time_left().min(limit);
        if left.is_zero() {
            return Ok(None);
        }
        self.workspace.set_timeout(left);
        let direct = direct.filter(|_| self.is_direct);
        let options = TestOptions { fail_fast, keeps_output: self.needs_script && direct.is_none() };
        match component.with_test(direct, |it| self.workspace.tests_with(it, Check::Proof, selection, options)) {
            Err(Halt::Red(_)) => Ok(None),
            run => run.map(Some),
        }
    }
}
