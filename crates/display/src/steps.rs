//! How a step, its agent and its result are worded.

use proofrun_driver::describe_objection;
use proofrun_engine::{Job, Objection, Occasion, Outcome, Pass, State, Step, Task, Who};

use crate::{Tone, gaps, plural};

/// What a change of approach means.
pub const RETHINK: &str = "the same failure twice: fresh context, edits rolled back";
/// What becomes of the user's edits to a halted run.
pub const EDITS: &str = "taking up your changes";

pub fn who(who: &Who) -> String {
    who.model.as_ref().map_or_else(|| who.name.clone(), |model| format!("{} ({model})", who.name))
}

/// What the step with this [`Step::name`] is for.
pub fn purpose(step: &str) -> Option<&'static str> {
    Some(match step {
        "provision" => "The project's dependencies are installed in a fresh worktree.",
        "baseline" => {
            "The gate runs every check before any edit, so that what is red already is not blamed on the change."
        }
        "plan" => "An agent reads the ticket and the code, and splits the work into units.",
        "plan-review" => "Another agent checks the plan against the ticket.",
        "tests" => "An agent writes tests for the criteria, before any code.",
        "probe" => "The gate runs the new tests on the unchanged code, where they must fail.",
        "implement" => {
            "An agent makes the change. What it says of its own work counts for nothing until the gate agrees."
        }
        "format" => "The project's formatter is run on the changed files.",
        "verify" => "The gate builds and tests the change, and checks that no test was weakened.",
        "widen" => "The gate runs every check of every component on the whole change.",
        "review" => "An agent that wrote none of the change reads the ticket and the diff.",
        "sign" => "The gate signs a receipt for the exact tree that passed.",
        "commit" => "The signed tree is committed, with its receipt.",
        "deliver" => "The commit is put on a branch in your repository.",
        "publish" => "Where there is a forge, the branch is pushed and its pull request is opened or updated.",
        "announce" => "The ticket, or those who commented, are told the result.",
        _ => return None,
    })
}

/// Which unit and attempt a step is at.
pub fn label(state: &State, step: &Step) -> String {
    let units = state.planning.plan.as_ref().map_or(1, |plan| plan.units.len());
    let place = |task| match task {
        Task::Unit(index) if units > 1 => Some(format!("unit {}/{units}", index + 1)),
        Task::Repair => Some("repair".into()),
        _ => None,
    };
    let parts = match step {
        Step::Agent(call) => {
            let job = match call.job {
                Job::Arbitrate(_) => Some("ruling on a test".into()),
                Job::Review { part } if part > 0 => Some(format!("part {}", part + 1)),
                _ => place(call.task),
            };
            [job, Some(format!("attempt {}/{}", call.attempt, state.attempts_allowed(call.task)))]
        }
        Step::Verify(verify) => [place(verify.task), None],
        _ => [None, None],
    };
    parts.into_iter().flatten().collect::<Vec<_>>().join(", ")
}

/// A tone, a few words, and the lines that go under them.
pub fn result(step: &Step, outcome: &Outcome) -> Option<(Tone, String, String)> {
    let good = |words: &str| Some((Tone::Good, words.into(), String::new()));
    match outcome {
        Outcome::Provisioned => good("ready"),
        Outcome::Measured { red: None, .. } => good("nothing is red"),
        Outcome::Measured { red: Some(red), .. } => Some((Tone::Wary, "red before any edit".into(), red.clone())),
        Outcome::Planned { plan } => good(&plural(plan.units.len() as u64, "unit")),
        Outcome::Reviewed { findings, .. } if findings.iter().any(|finding| finding.blocking) => {
            Some((Tone::Bad, "blocked".into(), objections(findings)))
        }
        Outcome::Reviewed { findings, .. } => Some((Tone::Good, "nothing blocks".into(), objections(findings))),
        Outcome::Wrote { suite } => {
            good(&format!("{}, {} held out", plural(suite.claims.len() as u64, "test"), suite.hidden().count()))
        }
        Outcome::Implemented { capped: true, .. } => Some((Tone::Wary, "out of turns".into(), String::new())),
        Outcome::Implemented { result, .. } => {
            let claim = result.summary.as_deref().and_then(|summary| summary.lines().next());
            good(&claim.map_or("says it is done".into(), |claim| format!("says \"{claim}\"")))
        }
        Outcome::Blocked { .. } => Some((Tone::Bad, "gave up".into(), String::new())),
        Outcome::AgentFailed { problem } => Some((Tone::Bad, "nothing to judge".into(), problem.clone())),
        Outcome::Probed { suite } if suite.claims.iter().any(|claim| claim.guard) => {
            good("the tests fail on today's code and the guards pass, as they should")
        }
        Outcome::Probed { .. } => good("the tests fail on today's code, as they should"),
        Outcome::Passed(Pass { proof: Some(proof), .. }) => {
            let (tone, words) =
                if proof.hollow.is_empty() { (Tone::Good, "passed") } else { (Tone::Wary, "a test proves nothing") };
            Some((tone, format!("{words}; {}", proof.counts), gaps(proof)))
        }
        Outcome::Passed(_) => good("passed"),
        Outcome::Failed(_) if matches!(step, Step::Verify(verify) if verify.occasion == Occasion::Early) => {
            good("still to do")
        }
        Outcome::Failed(failure) => Some((Tone::Bad, "refused".into(), failure.text.clone())),
        Outcome::Signed { .. } | Outcome::Committed { .. } => None,
        Outcome::Promoted { branch } => good(branch),
        Outcome::Published { publication } => good(&publication.as_ref()?.url),
        Outcome::Announced { told } => good(told.as_ref()?),
    }
}

fn objections(findings: &[Objection]) -> String {
    findings.iter().map(describe_objection).collect::<Vec<_>>().join("\n")
}
