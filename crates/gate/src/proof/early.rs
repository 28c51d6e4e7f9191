//! What proof can run in other checkouts before the suite's result is known.

use std::collections::HashSet;
use std::sync::mpsc::Receiver;
use std::time::{Duration, Instant};

use proofrun_guard::tests_in;
use proofrun_languages::{Hit, MutantPlan, Records, Selection};
use proofrun_model::{Check, TestId};

use super::coverage::SHORT_SUITE;
use super::hollow::base_with_new_tests;
use super::ranking::{MOST_NAMES, likeliest_file};
use super::runner::Runner;
use super::sources::Sources;
use super::{plan, request, time_limit};
use crate::ProofRequest;
use crate::error::Step;
use crate::evaluation::JudgeInput;
use crate::outcome::TestRun;
use crate::project::Component;
use crate::workspace::Workspace;

/// Runs of the marked tree: the likeliest tests, and then more for as long as they leave anything open.
#[derive(Default)]
pub(super) struct EarlyRuns {
    pub(super) rounds: Vec<Round>,
    /// The command that started the runner without the project's script.
    pub(super) direct: Option<String>,
    pub(super) time: Duration,
    /// What [`new_tests_on_base`] gives.
    pub(super) on_base: Option<Receiver<Option<TestRun>>>,
}

pub(super) struct Round {
    pub(super) selection: Selection,
    pub(super) run: TestRun,
    pub(super) records: Records,
}

/// Runs the new tests on the base's source.
pub(crate) fn new_tests_on_base(workspace: &mut Workspace, input: &JudgeInput) -> Step<Option<TestRun>> {
    // Acceptance tests were run on the base when they were written.
    let Some((request, component)) = plain_request(input).filter(|_| input.required.is_empty()) else {
        return Ok(None);
    };
    let Some(new) = new_tests(input) else { return Ok(None) };
    let Some(tree) = base_with_new_tests(input) else { return Ok(None) };
    workspace.warm_up()?;
    workspace.set_timeout(hang_limit(input).min(time_limit(input, request)));
    workspace.show_other_tests(&tree)?;
    workspace.tests(component, Check::Proof, &new).map(Some)
}

/// The tests that the change's files spell out and the base's do not, if there are a few.
fn new_tests(input: &JudgeInput) -> Option<Selection> {
    let mut new = Vec::new();
    for file in input.change.paths.iter().filter(|path| input.may_hold_tests(path)) {
        let [old, now] = [input.change.base, input.tree].map(|tree| tests_in(tree, file).unwrap_or_default());
        let old: HashSet<_> = old.iter().map(|test| &test.path).collect();
        new.extend(now.iter().filter(|test| !old.contains(&test.path)).map(|test| TestId::new(file, test.name())));
    }
    (1..=MOST_NAMES).contains(&new.len()).then_some(Selection::Tests(new))
}

fn plain_request<'a>(input: &JudgeInput<'a>) -> Option<(&'a ProofRequest, Component<'a>)> {
    let &[component] = input.components else { return None };
    request(input).filter(|request| request.subject.is_none()).map(|request| (request, component))
}

/// A run that hangs must not take all the time that proof has.
fn hang_limit(input: &JudgeInput) -> Duration {
    input.suite_time() * 3 + Duration::from_secs(5)
}

impl EarlyRuns {
    /// The marked tree is left shown.
    pub(super) fn make(workspace: &mut Workspace, input: &JudgeInput, sources: &Sources) -> Step<Self> {
        let Some((request, component)) = plain_request(input).filter(|_| !sources.files.is_empty()) else {
            return Ok(Self::default());
        };
        let base = &input.record.of(component).tests.report;
        let marked = sources.mark(input.tree, &workspace.scratch()?.join("proof"), &[], true).tree;
        // As in the main checkout, the markers come after the install.
        if component.config.prepare.is_some() {
            workspace.show(input.tree)?;
        }
        let (started, mut rounds) = (Instant::now(), Vec::new());
        let mut runner = Runner::new(workspace, input, started + time_limit(input, request));
        (runner.plan, runner.is_direct) = (plan(input, sources), true);
        if !matches!(runner.show(&marked, false)?, Ok(None)) {
            return Ok(Self::default());
        }
        for selection in selections(input, component, sources, &runner.plan) {
            // A run that is cut off shows nothing, so what may not fit is left for smaller rounds.
            if expected_time(input, component, &selection) * 2 > runner.time_left() {
                break;
            }
            runner.arm_plan(hang_limit(input).min(runner.time_left()) / 3)?;
            let run = runner.start(component, base.direct.as_ref(), &selection, hang_limit(input), false)?;
            let Some(run) = run else { break };
            let records = runner.records()?;
            runner.plan.old_tests.clear();
            runner.is_direct |= !records.hits.is_empty();
            let is_done = run.green().next().is_none() || !leaves_open(&records, &rounds, sources, &runner.plan);
            rounds.push(Round { selection, run, records });
            if is_done {
                break;
            }
        }
        Ok(Self { rounds, direct: base.direct.clone(), time: started.elapsed(), on_base: None })
    }
}

/// The new tests, the likeliest files, and the whole suite. Each is left out unless it is much quicker than the next.
fn selections(input: &JudgeInput, component: Component, sources: &Sources, plan: &MutantPlan) -> Vec<Selection> {
    let mut files: Vec<_> = plan.old_tests.keys().cloned().collect();
    files.extend(files.is_empty().then(|| likeliest_file(input, sources)).flatten());
    let files = (!files.is_empty()).then_some(Selection::Files(files));
    let (mut chosen, mut next) = (vec![Selection::All], input.suite_time());
    for selection in files.into_iter().chain(new_tests(input)) {
        let time = expected_time(input, component, &selection);
        if next > SHORT_SUITE && time * 2 <= next {
            chosen.insert(0, selection);
            next = time;
        }
    }
    chosen
}

/// The share of the base's suite that a selection has.
fn expected_time(input: &JudgeInput, component: Component, selection: &Selection) -> Duration {
    let tests = &input.record.of(component).tests.report.tests;
    let chosen = tests.iter().filter(|test| selection.includes(test)).count();
    input.suite_time().mul_f64(chosen as f64 / tests.len().max(1) as f64)
}

/// Whether a line has yet to be run, or a mutant has met tests and is not caught.
fn leaves_open(latest: &Records, earlier: &[Round], sources: &Sources, plan: &MutantPlan) -> bool {
    let all = || earlier.iter().map(|round| &round.records).chain([latest]);
    let has = |hits: &[Hit], number| hits.iter().any(|hit| hit.number == number);
    let mut points = sources.files.iter().flat_map(|file| file.points());
    plan.mutants.iter().any(|(mutant, _)| all().any(|records| has(&records.missed, *mutant)))
        || points.any(|(id, point)| {
            !point.lines.is_empty() && !point.is_trivial && !all().any(|records| has(&records.hits, id))
        })
}
