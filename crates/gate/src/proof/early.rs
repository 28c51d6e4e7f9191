//! Follows the tests in a second checkout while the suite runs on the change, so that the verdict need not wait for that.

use std::collections::BTreeSet;
use std::time::{Duration, Instant};

use proofrun_config::Component as ComponentConfig;
use proofrun_languages::{Records, Selection, arm};
use proofrun_model::Check;

use super::sources::Sources;
use super::{plan, request, time_limit};
use crate::error::{AtPath, Halt, Step};
use crate::evaluation::JudgeInput;
use crate::outcome::TestRun;
use crate::project::Component;
use crate::workspace::{Lane, Workspace};

/// Runs of the marked tree: the changed test files, and then the whole suite if they left anything open.
#[derive(Default)]
pub(crate) struct EarlyRuns {
    pub(super) rounds: Vec<(TestRun, Records)>,
    /// The command that started the runner without the project's script.
    pub(super) direct: Option<String>,
    pub(super) time: Duration,
}

impl EarlyRuns {
    pub(crate) fn make(input: &JudgeInput, component: Component) -> Step<Self> {
        let is_plain = |request: &&crate::ProofRequest| request.subject.is_none() && input.components.len() == 1;
        let Some(request) = request(input).filter(is_plain) else { return Ok(Self::default()) };
        let (started, limit, base) = (Instant::now(), time_limit(input, request), &input.record.of(component).tests);
        // A mutant that hangs the runner must not take all the time.
        let timeout = Duration::from_millis(base.ended.ran.millis) * 2 + Duration::from_secs(5);
        let sources = Sources::of(input, None);
        if sources.files.is_empty() || timeout > limit + limit / 2 {
            return Ok(Self::default());
        }
        let mut workspace = Workspace::new(input.session, Lane::Proof);
        let folder = workspace.scratch()?.join("proof");
        let marked = sources.mark(input.tree, &folder, &vec![BTreeSet::new(); sources.files.len()], true);
        workspace.show(&marked.tree)?;

        let mut early = Self { direct: base.report.direct.clone(), ..Self::default() };
        let test = early.direct.clone().or(component.config.test.clone());
        let config = ComponentConfig { test, ..component.config.clone() };
        let mut plan = plan(input, &sources);
        let changed: Vec<_> = plan.old_tests.keys().cloned().collect();
        let first = (!changed.is_empty()).then_some(Selection::Files(changed));
        for selection in first.into_iter().chain([Selection::All]) {
            let timeout = timeout.min(limit.saturating_sub(started.elapsed()));
            workspace.set_timeout(timeout);
            arm(&folder, None).at(&folder)?;
            plan.write(&folder, &workspace.path("")?, timeout / 2).at(&folder)?;
            let run = match workspace.tests(component.with(&config), Check::Proof, &selection) {
                Ok(run) => run,
                Err(Halt::Red(_)) => break,
                Err(error) => return Err(error),
            };
            let records = Records::read(&folder, &workspace.path("")?);
            plan.mutants.retain(|(mutant, _)| records.caught.iter().all(|hit| hit.number != *mutant));
            plan.old_tests.clear();
            let is_survivor = |(mutant, _): &(usize, usize)| records.missed.iter().any(|hit| hit.number == *mutant);
            let reached: BTreeSet<_> = records.hits.iter().map(|hit| hit.number).collect();
            let mut counted =
                sources.files.iter().flat_map(|file| file.points()).filter(|(_, it)| !it.lines.is_empty());
            let is_open = plan.mutants.iter().any(is_survivor) || counted.any(|(id, _)| !reached.contains(&id));
            let has_more = base.report.tests.iter().any(|test| !selection.includes(test));
            early.rounds.push((run, records));
            if !is_open || !has_more {
                break;
            }
        }
        Ok(Self { time: started.elapsed(), ..early })
    }
}
