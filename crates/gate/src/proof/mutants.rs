//! Tries each mutant on the tests that reach it, the likeliest first, until one fails.

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use proofrun_languages::Mutant;
use proofrun_model::{Code, Finding, Proof};

use super::coverage::Coverage;
use super::ranking::Tests;
use super::runner::{GRACE, Runner};
use super::sources::{File, Sources};
use crate::error::Step;

/// Most mutants fail one of the first few tests, so the others get a run of their own.
const FIRST_TESTS: usize = 8;
/// That is worth a second start of the runner only if they take longer than this.
const QUICK: Duration = Duration::from_millis(300);

#[derive(Default)]
pub(super) struct Trials(BTreeMap<usize, Trial>);

#[derive(Default)]
struct Trial {
    is_caught: bool,
    /// By a crash or a hang, which says nothing of any one test.
    has_stopped_runner: bool,
    passed: BTreeSet<usize>,
    failed: BTreeSet<usize>,
    /// Whether they ran without the rest of their files.
    failed_by_name: bool,
    /// A test that went unreported, if nothing else caught the mutant.
    unloaded: Option<usize>,
}

/// A mutant that some test reaches.
struct Candidate<'a> {
    id: usize,
    file: &'a File,
    mutant: &'a Mutant,
    /// The likeliest first.
    tests: Vec<usize>,
}

/// A mutant that is neither caught nor a survivor.
pub(super) struct Untried<'a> {
    pub(super) path: &'a String,
    /// Whether any test that reaches it passes with the markers in.
    pub(super) has_tests: bool,
}

/// Stubs come first, and then the functions take turns, so that running out of time leaves none of them out.
fn candidates<'a>(sources: &'a Sources, coverage: &Coverage) -> Vec<Candidate<'a>> {
    let (mut all, mut turns) = (Vec::new(), BTreeMap::new());
    for file in &sources.files {
        for (id, mutant) in file.mutants().filter(|(id, _)| coverage.mutants.contains(id)) {
            let Some(reach) = coverage.reached.get(&(file.first_point + mutant.point)) else { continue };
            let mut tests = Vec::from_iter(&(&reach.surely | &reach.perhaps) | &reach.later);
            tests.retain(|test| coverage.followed.contains_key(test));
            tests.sort_by_key(|test| !reach.surely.contains(test));
            let turn: &mut usize = turns.entry((file.first_point, mutant.function)).or_default();
            *turn += usize::from(!mutant.is_stub);
            let turn = if mutant.is_stub { 0 } else { *turn };
            all.push((turn, Candidate { id, file, mutant, tests }));
        }
    }
    all.sort_by_key(|(turn, _)| *turn);
    all.into_iter().map(|(_, candidate)| candidate).collect()
}

impl Trials {
    /// Tries every mutant that is not caught on the tests that it has yet to meet, for as long as there is time.
    pub(super) fn advance(
        &mut self,
        runner: &mut Runner,
        sources: &Sources,
        tests: &Tests,
        coverage: &Coverage,
    ) -> Step<()> {
        let candidates = candidates(sources, coverage);
        for Candidate { id, .. } in &candidates {
            let trial = self.0.entry(*id).or_default();
            trial.passed.extend(coverage.missed.get(id).into_iter().flatten());
            if let Some(failed) = coverage.caught.get(id) {
                (trial.is_caught, trial.failed_by_name) = (true, false);
                trial.failed.extend(failed);
            }
        }
        for is_first_pass in [true, false] {
            for candidate in &candidates {
                if self.is_in_surviving_stub(candidate) {
                    continue;
                }
                // Each new test has to be seen to notice something, so it also meets mutants that others caught.
                let in_doubt =
                    candidate.tests.iter().filter(|test| tests.all[**test].is_new && !self.has_noticed(**test));
                let in_doubt: BTreeSet<_> = in_doubt.collect();
                let trial = self.0.entry(candidate.id).or_default();
                let is_due = |test: &usize| {
                    !trial.passed.contains(test)
                        && (!trial.is_caught || (in_doubt.contains(test) && !trial.has_stopped_runner))
                };
                let mut left: Vec<_> = candidate.tests.iter().copied().filter(is_due).collect();
                if is_first_pass && tests.time(left.iter().copied()) > QUICK {
                    let mut room = FIRST_TESTS.saturating_sub(trial.passed.len());
                    left.retain(|test| {
                        in_doubt.contains(test) || room.checked_sub(1).inspect(|less| room = *less).is_some()
                    });
                }
                if left.is_empty() || runner.time_left().is_zero() {
                    continue;
                }
                let rounds: BTreeSet<_> = left.iter().map(|test| coverage.followed[test]).collect();
                let limit = rounds.iter().sum::<Duration>() * 2 + GRACE;
                let has_time = limit < runner.time_left();
                runner.arm(Some(candidate.id))?;
                let results =
                    runner.run_armed(tests, &left, limit, !left.iter().any(|test| in_doubt.contains(test)))?;
                let is_stopped = results.timed_out || (results.broken.is_some() && results.failed.is_empty());
                trial.has_stopped_runner |= is_stopped;
                trial.failed_by_name = results.by_name && (trial.failed_by_name || !trial.is_caught);
                trial.unloaded = results.unloaded.first().copied().filter(|_| is_stopped && !trial.is_caught);
                trial.is_caught |=
                    !results.failed.is_empty() || results.broken.is_some() || (results.timed_out && has_time);
                if !results.timed_out && results.broken.is_none() {
                    trial.passed.extend(results.passed);
                }
                trial.failed.extend(results.failed);
            }
        }
        runner.plan.mutants.retain(|(mutant, _)| !self.0.get(mutant).is_some_and(|trial| trial.is_caught));
        Ok(())
    }

    fn has_noticed(&self, test: usize) -> bool {
        self.0.values().any(|trial| trial.failed.contains(&test))
    }

    /// If no test notices that a function does nothing, one note says it all.
    fn is_in_surviving_stub(&self, candidate: &Candidate) -> bool {
        let Candidate { file, mutant, tests, .. } = candidate;
        let mut stubs = file.mutants().filter(|(_, other)| other.is_stub && Some(other.point) == mutant.function);
        let survives = |trial: &Trial| !trial.is_caught && tests.iter().all(|test| trial.passed.contains(test));
        !mutant.is_stub && !tests.is_empty() && stubs.any(|(id, _)| self.0.get(&id).is_some_and(survives))
    }

    pub(super) fn has_survivor(&self) -> bool {
        self.0.values().any(|trial| !trial.is_caught && !trial.passed.is_empty())
    }

    /// A test that needs others fails or does not load without any mutant. What only such tests caught is not tried.
    pub(super) fn confirm(
        &mut self,
        runner: &mut Runner,
        tests: &Tests,
        coverage: &Coverage,
        is_required: bool,
    ) -> Step<()> {
        let failed = self.0.values().filter(|trial| trial.failed_by_name).filter_map(|trial| trial.failed.first());
        let doubtful = failed.copied().chain(self.0.values().filter_map(|trial| trial.unloaded));
        let doubtful = &doubtful.collect::<BTreeSet<_>>() - &coverage.passed_by_name;
        if doubtful.is_empty() {
            return Ok(());
        }
        let results = runner.run(tests, &Vec::from_iter(doubtful.iter().copied()), None, Duration::MAX)?;
        let failing = if results.timed_out && !is_required { results.failed } else { &doubtful - &results.passed };
        for trial in self.0.values_mut() {
            if trial.unloaded.is_some_and(|test| failing.contains(&test)) {
                trial.is_caught = false;
            } else if trial.failed_by_name && !trial.failed.is_empty() {
                trial.failed.retain(|test| !failing.contains(test));
                trial.is_caught = !trial.failed.is_empty();
            }
        }
        Ok(())
    }

    /// Counts the mutants, and names each that survived every test that reaches it.
    pub(super) fn report<'a>(
        &self,
        sources: &'a Sources,
        tests: &Tests,
        coverage: &Coverage,
        proof: &mut Proof,
    ) -> (Vec<Finding>, Vec<Untried<'a>>) {
        let (mut findings, mut untried) = (Vec::new(), Vec::new());
        for candidate in candidates(sources, coverage) {
            let (Candidate { file, mutant, .. }, trial) = (&candidate, self.0.get(&candidate.id));
            let has_tests = !candidate.tests.is_empty();
            let met_all = |trial: &Trial| has_tests && candidate.tests.iter().all(|test| trial.passed.contains(test));
            if trial.is_some_and(|trial| trial.is_caught) {
                (proof.mutants, proof.mutants_caught) = (proof.mutants + 1, proof.mutants_caught + 1);
            } else if self.is_in_surviving_stub(&candidate) {
                continue;
            } else if trial.is_some_and(met_all) && coverage.is_complete(tests) {
                proof.mutants += 1;
                let fault = if mutant.is_stub { "this function does nothing" } else { "this line is broken" };
                let message = format!("no test fails when {fault}");
                let finding =
                    Finding::new(Code::MutantSurvived, message).file(Some(&file.path)).line(Some(mutant.line));
                findings.push(finding.change(&mutant.before, &mutant.after).help("assert on what it changes"));
            } else {
                untried.push(Untried { path: &file.path, has_tests });
            }
        }
        findings.sort_by(|one, other| (&one.file, one.line).cmp(&(&other.file, other.line)));
        proof.mutants_untried = untried.len();
        (findings, untried)
    }

    /// The mutants that a test passed with, each with its file. `None` if it noticed one, or has yet to meet one.
    pub(super) fn missed_by<'a>(
        &self,
        test: usize,
        sources: &'a Sources,
        coverage: &Coverage,
    ) -> Option<Vec<(&'a File, &'a Mutant)>> {
        if self.has_noticed(test) {
            return None;
        }
        let is_own = |it: &Candidate| {
            it.tests.contains(&test)
                && !coverage.reached[&(it.file.first_point + it.mutant.point)].later.contains(&test)
        };
        let own = candidates(sources, coverage).into_iter().filter(|it| is_own(it) && !self.is_in_surviving_stub(it));
        own.map(|it| self.0.get(&it.id)?.passed.contains(&test).then_some((it.file, it.mutant))).collect()
    }
}
