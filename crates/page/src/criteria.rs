//! Each criterion's way from red to green. Only the gate's verdicts colour one.

use std::collections::{BTreeMap, BTreeSet};

use proofrun_display::{Tone, without_test};
use proofrun_engine::{Criterion, Failure, Occasion, Outcome, State, Step, Task};
use proofrun_gate::{Finding, Ran};
use proofrun_model::{Check, Code};
use serde::Serialize;

const GREEN: (Tone, &str) = (Tone::Good, "green");
/// Findings about one test or file, which cast no doubt on the tests that passed in the same run.
const LEAVE_PASSES_STANDING: [Code; 7] = [
    Code::TestFailed,
    Code::TestLost,
    Code::TestSkipped,
    Code::ReplayFailed,
    Code::HeldOutFailed,
    Code::TestProvesNothing,
    Code::UnplannedFile,
];

#[derive(Default)]
pub(crate) struct Criteria {
    marks: BTreeMap<u32, Vec<Mark>>,
    /// Those that have tests.
    components: BTreeSet<String>,
    seen: Seen,
}

/// What the step that is under way has run.
#[derive(Default)]
struct Seen {
    /// The components whose acceptance tests have run.
    tested: BTreeSet<String>,
    held_out: bool,
    is_doubtful: bool,
}

/// What one step of the gate saw of a criterion's tests.
#[derive(Serialize)]
struct Mark {
    step: usize,
    tone: Tone,
    words: &'static str,
}

#[derive(Serialize)]
pub(crate) struct View<'a> {
    #[serde(flatten)]
    criterion: Criterion,
    /// That of the last mark.
    tone: Option<Tone>,
    marks: &'a [Mark],
    without_test: Option<String>,
}

impl Criteria {
    pub(crate) fn begin(&mut self) {
        self.seen = Seen::default();
    }

    pub(crate) fn note_commands<'a>(&mut self, step: Option<&Step>, commands: impl Iterator<Item = &'a Ran>) {
        for ran in commands {
            match (step, ran.check) {
                (Some(Step::Baseline), Check::Test) => drop(self.components.insert(ran.component.clone())),
                (_, Check::Test | Check::Targets) if ran.counts.is_some() => {
                    self.seen.tested.insert(ran.component.clone());
                }
                (_, Check::HeldOut) => self.seen.held_out = true,
                _ => {}
            }
        }
    }

    pub(crate) fn note_findings(&mut self, findings: &[Finding]) {
        let is_harmless = |it: &Finding| !it.blocking || it.gap().is_some() || LEAVE_PASSES_STANDING.contains(&it.code);
        self.seen.is_doubtful = !findings.iter().all(is_harmless);
    }

    /// `state` is as it was before the outcome.
    pub(crate) fn take(&mut self, number: usize, state: &State, step: &Step, outcome: &Outcome) {
        let mut found = BTreeMap::new();
        match (step, outcome) {
            (_, Outcome::Probed { suite }) => {
                let proving = suite.claims.iter().filter(|claim| !claim.guard);
                found.extend(proving.map(|claim| (claim.criterion, (Tone::Bad, "red on the base"))));
            }
            (Step::Verify(verify), Outcome::Passed(pass)) => {
                let hollow = pass.proof.as_ref().map_or(&[][..], |proof| &proof.hollow);
                let mark = |it| if hollow.contains(&it) { (Tone::Wary, "green, but proves nothing") } else { GREEN };
                found.extend(required(state, verify.task).into_iter().map(|criterion| (criterion, mark(criterion))));
            }
            (Step::Verify(verify), Outcome::Failed(failure)) if verify.occasion != Occasion::Early => {
                let criteria = required(state, verify.task).into_iter().chain(failure.criteria.iter().copied());
                found.extend(criteria.map(|criterion| (criterion, self.in_refusal(state, failure, criterion))));
            }
            _ => {}
        }
        for (criterion, (tone, words)) in found {
            let marks = self.marks.entry(criterion).or_default();
            // Each time that it was red is kept. Of a run of other marks, the latest is enough.
            marks.pop_if(|last| last.step == number || (last.words == words && tone != Tone::Bad));
            marks.push(Mark { step: number, tone, words });
        }
    }

    /// The gate stops at the first thing that blocks, so a test that it does not name may have passed, or not have run.
    fn in_refusal(&self, state: &State, failure: &Failure, criterion: u32) -> (Tone, &'static str) {
        let Seen { tested, held_out, is_doubtful } = &self.seen;
        // The type check, the lint and the proof come after every test.
        let has_passed_all = failure.static_checks_only || (!failure.hollow.is_empty() && !is_doubtful);
        let has_run = *held_out || (!tested.is_empty() && tested.is_superset(&self.components));
        if failure.hollow.contains(&criterion) {
            (Tone::Bad, "proves nothing")
        } else if has_passed_all {
            GREEN
        } else if failure.criteria.contains(&criterion) {
            (Tone::Bad, if failure.held_out.is_some() { "red when held out" } else { "red" })
        } else if *is_doubtful || !has_run {
            (Tone::Wary, "not checked")
        } else if !held_out && state.claims().iter().any(|claim| claim.criterion == criterion && claim.held_out) {
            (Tone::Wary, "held-out test not run")
        } else {
            GREEN
        }
    }

    pub(crate) fn view(&self, state: &State) -> Vec<View<'_>> {
        let view = |criterion: Criterion| {
            let marks = self.marks.get(&criterion.number).map_or(&[][..], Vec::as_slice);
            let without_test = criterion.proof.as_ref().map(without_test);
            View { criterion, tone: marks.last().map(|mark| mark.tone), marks, without_test }
        };
        state.criteria_with_proofs().into_iter().map(view).collect()
    }
}

/// The criteria whose tests all had to pass for `task`. A file is due with the last criterion that it tests.
fn required(state: &State, task: Task) -> Vec<u32> {
    let is_early = |criterion| match (task, &state.planning.plan) {
        (Task::Unit(unit), Some(plan)) => plan.due(criterion) > unit,
        _ => false,
    };
    let claims = state.claims();
    let waiting: Vec<_> = claims.iter().filter(|claim| is_early(claim.criterion)).map(|claim| &claim.id.file).collect();
    let waits =
        |criterion| claims.iter().any(|claim| claim.criterion == criterion && waiting.contains(&&claim.id.file));
    claims.iter().map(|claim| claim.criterion).filter(|criterion| !waits(*criterion)).collect()
}
