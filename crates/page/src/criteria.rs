//! Each criterion's way from red to green. Only the gate's verdicts colour one.

use std::collections::BTreeMap;

use proofrun_display::{Tone, without_test};
use proofrun_engine::{Claim, Occasion, Outcome, Pass, State, Step, Task};
use serde::Serialize;

#[derive(Default)]
pub(crate) struct Criteria(BTreeMap<u32, Vec<Mark>>);

/// What one step of the gate saw of a criterion's tests.
#[derive(Serialize)]
struct Mark {
    step: usize,
    tone: Tone,
    words: &'static str,
}

#[derive(Serialize)]
pub(crate) struct View<'a> {
    number: u32,
    text: &'a str,
    /// That of the last mark.
    tone: Option<Tone>,
    marks: &'a [Mark],
    tests: Vec<&'a Claim>,
    without_test: Option<String>,
}

impl Criteria {
    /// `state` is as it was before the outcome.
    pub(crate) fn take(&mut self, number: usize, state: &State, step: &Step, outcome: &Outcome) {
        let (criteria, tone, words) = match (step, outcome) {
            (_, Outcome::Probed { suite }) => {
                (suite.claims.iter().map(|claim| claim.criterion).collect(), Tone::Bad, "red on the base")
            }
            (Step::Verify(verify), Outcome::Passed(_)) => (required(state, verify.task), Tone::Good, "green"),
            (_, Outcome::Failed(failure)) if !failure.hollow.is_empty() => {
                (failure.hollow.clone(), Tone::Bad, "proves nothing")
            }
            (Step::Verify(verify), Outcome::Failed(failure)) if verify.occasion != Occasion::Early => {
                let words = if failure.held_out.is_some() { "red when held out" } else { "red" };
                (failure.criteria.clone(), Tone::Bad, words)
            }
            _ => return,
        };
        let hollow = match outcome {
            Outcome::Passed(Pass { proof: Some(proof), .. }) => proof.hollow.as_slice(),
            _ => &[],
        };
        for criterion in criteria {
            let (tone, words) =
                if hollow.contains(&criterion) { (Tone::Wary, "green, but proves nothing") } else { (tone, words) };
            let marks = self.0.entry(criterion).or_default();
            // A criterion that stays green keeps one mark, that of the latest pass.
            marks.pop_if(|last| last.step == number || (last.tone, tone) == (Tone::Good, Tone::Good));
            marks.push(Mark { step: number, tone, words });
        }
    }

    pub(crate) fn view<'a>(&'a self, state: &'a State) -> Vec<View<'a>> {
        let criteria = state.spec.ticket.iter().flat_map(|ticket| ticket.numbers().zip(&ticket.criteria));
        let view = |(number, text): (u32, &'a String)| {
            let marks = self.0.get(&number).map_or(&[][..], Vec::as_slice);
            View {
                number,
                text,
                tone: marks.last().map(|mark| mark.tone),
                marks,
                tests: claims(state).iter().filter(|claim| claim.criterion == number).collect(),
                without_test: state.planning.plan.as_ref().and_then(|plan| plan.proof(number)).map(without_test),
            }
        };
        criteria.map(view).collect()
    }
}

fn claims(state: &State) -> &[Claim] {
    state.testing.suite.as_ref().map_or(&[], |suite| &suite.claims)
}

/// The criteria whose tests all had to pass for `task`. A file is due with the last criterion that it tests.
fn required(state: &State, task: Task) -> Vec<u32> {
    let is_early = |criterion| match (task, &state.planning.plan) {
        (Task::Unit(unit), Some(plan)) => plan.due(criterion) > unit,
        _ => false,
    };
    let claims = claims(state);
    let waiting: Vec<_> = claims.iter().filter(|claim| is_early(claim.criterion)).map(|claim| &claim.file).collect();
    let waits = |criterion| claims.iter().any(|claim| claim.criterion == criterion && waiting.contains(&&claim.file));
    claims.iter().map(|claim| claim.criterion).filter(|criterion| !waits(*criterion)).collect()
}
