//! Follows the tests in a second checkout while the suite runs on the change, so that the verdict need not wait for that.

use std::time::{Duration, Instant};

use proofrun_languages::{Hit, Records, Selection};

use super::coverage::SHORT_SUITE;
use super::ranking::likeliest_file;
use super::runner::Runner;
use super::sources::Sources;
use super::{plan, request, time_limit};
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
}

impl EarlyRuns {
    pub(crate) fn make(input: &JudgeInput, component: Component) -> Step<Self> {
        let is_plain = |request: &&crate::ProofRequest| request.subject.is_none() && input.components.len() == 1;
        let Some(request) = request(input).filter(is_plain) else { return Ok(Self::default()) };
        let (limit, base) = (time_limit(input, request), &input.record.of(component).tests);
        let (sources, suite) = (Sources::of(input, None), Duration::from_millis(base.ended.ran.millis));
        // A mutant that hangs the runner must not take all the time.
        let timeout = suite * 2 + Duration::from_secs(5);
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
        Ok(Self { sources: Some(sources), rounds, direct, time: started.elapsed() })
    }
}
