//! Follows the tests in a second checkout while the suite runs on the change, so that the verdict need not wait for that.

use std::collections::HashSet;
use std::time::{Duration, Instant};

use proofrun_guard::{Kind, tests_in};
use proofrun_languages::{Hit, Records, Selection};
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
use crate::workspace::{Lane, Workspace};

/// Runs of the marked tree: the likeliest test files, and then the whole suite if they left anything open.
#[derive(Default)]
pub(crate) struct EarlyRuns {
    pub(super) sources: Option<Sources>,
    pub(super) rounds: Vec<(TestRun, Records)>,
    /// The command that started the runner without the project's script.
    pub(super) direct: Option<String>,
    pub(super) time: Duration,
    /// See [`new_tests_on_base`].
    pub(crate) on_base: Option<TestRun>,
}

/// Runs the tests that the change's files spell out, and the base's do not, on the base's source.
pub(crate) fn new_tests_on_base(
    workspace: &mut Workspace,
    input: &JudgeInput,
    component: Component,
) -> Step<Option<TestRun>> {
    // Acceptance tests were run on the base when they were written.
    let Some(request) = plain_request(input).filter(|_| input.required.is_empty()) else { return Ok(None) };
    let mut new = Vec::new();
    for file in input.change.paths.iter().filter(|path| input.change.kind(path) == Kind::Test) {
        let [old, now] = [input.change.base, input.tree].map(|tree| tests_in(tree, file).unwrap_or_default());
        let old: HashSet<_> = old.iter().map(|test| &test.path).collect();
        new.extend(now.iter().filter(|test| !old.contains(&test.path)).map(|test| TestId::new(file, test.name())));
    }
    let is_few = (1..=MOST_NAMES).contains(&new.len());
    let Some(tree) = is_few.then(|| base_with_new_tests(input)).flatten() else { return Ok(None) };
    workspace.set_timeout(hang_limit(input, component).min(time_limit(input, request)));
    // An install may hold a copy of the change's source.
    match workspace.shown_change().is_none() || workspace.prepared_again() {
        true => workspace.show(&tree)?,
        false => workspace.switch(&tree)?,
    }
    workspace.tests(component, Check::Proof, &Selection::Tests(new)).map(Some)
}

fn plain_request<'a>(input: &JudgeInput<'a>) -> Option<&'a ProofRequest> {
    request(input).filter(|request| request.subject.is_none() && input.components.len() == 1)
}

/// A run that hangs must not take all the time that proof has.
fn hang_limit(input: &JudgeInput, component: Component) -> Duration {
    input.record.suite_time(component) * 2 + Duration::from_secs(5)
}

impl EarlyRuns {
    pub(crate) fn make(input: &JudgeInput, component: Component) -> Step<Self> {
        let Some(request) = plain_request(input) else { return Ok(Self::default()) };
        let (limit, base) = (time_limit(input, request), &input.record.of(component).tests);
        let (sources, suite) = (Sources::of(input, None), input.record.suite_time(component));
        let timeout = hang_limit(input, component);
        if sources.files.is_empty() || timeout > limit + limit / 2 {
            return Ok(Self { sources: Some(sources), ..Self::default() });
        }
        let mut workspace = Workspace::new(input.session, Lane::Proof);
        let marked = sources.mark(input.tree, &workspace.scratch()?.join("proof"), &[], true).tree;
        // As in the main checkout, the markers come after the install.
        if component.config.prepare.is_some() {
            workspace.show(input.tree)?;
        }
        let (started, direct, mut rounds) = (Instant::now(), base.report.direct.clone(), Vec::new());
        let mut runner = Runner::new(&mut workspace, started + limit);
        (runner.plan, runner.is_direct) = (plan(input, &sources), true);
        if runner.show(&marked, false)?.is_err() {
            return Ok(Self::default());
        }

        let mut files: Vec<_> = runner.plan.old_tests.keys().cloned().collect();
        files.extend(files.is_empty().then(|| likeliest_file(input, &sources)).flatten());
        let first = (suite > SHORT_SUITE && !files.is_empty()).then_some(Selection::Files(files));
        for selection in first.into_iter().chain([Selection::All]) {
            runner.arm_plan(timeout.min(runner.time_left()) / 2)?;
            let Some(run) = runner.start(component, direct.as_ref(), &selection, timeout, false)? else { break };
            let records = runner.records()?;
            runner.plan.old_tests.clear();
            let has = |hits: &[Hit], number| hits.iter().any(|hit| hit.number == number);
            let mut points = sources.files.iter().flat_map(|file| file.points());
            let is_open = runner.plan.mutants.iter().any(|(mutant, _)| has(&records.missed, *mutant))
                || points.any(|(id, point)| !point.lines.is_empty() && !has(&records.hits, id));
            rounds.push((run, records));
            if !is_open || base.report.tests.iter().all(|test| selection.includes(test)) {
                break;
            }
        }
        Ok(Self { sources: Some(sources), rounds, direct, time: started.elapsed(), on_base: None })
    }
}
