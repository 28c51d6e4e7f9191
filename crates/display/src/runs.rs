//! How a run's outcome, its facts and the next command are worded.

use proofrun_driver::{Standing, Summary};
use proofrun_engine::{Proof, ProofKind, Proved, Reason, State};

use crate::{Tone, label, local_time, quoted, spending, who};

pub fn outcome(standing: Standing) -> (Tone, &'static str) {
    match standing {
        Standing::Delivered => (Tone::Good, "Delivered"),
        Standing::NothingToDo => (Tone::Good, "Nothing to do"),
        Standing::Stopped => (Tone::Bad, "Stopped"),
        Standing::Parked => (Tone::Wary, "Parked"),
        Standing::Running => (Tone::Busy, "Running"),
        Standing::Crashed => (Tone::Bad, "Crashed"),
    }
}

pub fn standing(run: &Summary) -> String {
    run.reason.map_or(run.outcome.to_string(), |reason| format!("{}: {reason}", run.outcome))
}

/// What a reason's code means.
pub fn reason(reason: Reason) -> &'static str {
    match reason {
        Reason::ProvisionFailed => "the dependencies could not be installed",
        Reason::AttemptsExhausted => "a step used all its attempts",
        Reason::SameFailure => "the same failure came back after a fresh start",
        Reason::CriterionUntestable => "a criterion got no usable test",
        Reason::NoProgress => "several rounds made no progress",
        Reason::CostExhausted => "the run used up its budget",
        Reason::Blocked => "the agent cannot go on without you",
        Reason::BaselineUnusable => "most tests cannot start on the base",
        Reason::AuthFailed => "a key, login or permission was refused",
        Reason::PublishRefused => "the forge or tracker refused the delivery",
        Reason::Cancelled => "you cancelled it",
        Reason::LimitReached => "the model's usage limit was reached",
        Reason::Unreachable => "a service could not be reached",
        Reason::AwaitingApproval => "the plan waits for your approval",
        Reason::Interrupted => "it was interrupted",
    }
}

/// Why there was nothing to do.
pub fn why_idle(state: &State) -> &'static str {
    if state.spec.follow_up.is_some() && state.spec.links.is_none() {
        "The branch is signed as it stands. Say what to change with -m, or commit on it first. No model was called."
    } else if state.spec.follow_up.is_some() {
        "No review comment waits for an answer, CI has no failure so far, and there is no conflict. No model was called.\n\
         Only reviews count, and not comments in the conversation."
    } else {
        "The tests, build, type check and lint are green. No model was called."
    }
}

/// How a criterion with no acceptance test is proved.
pub fn without_test(proof: &Proof) -> String {
    match proof.proof {
        ProofKind::Preserved => format!("no new test; the suite holds: {}", proof.why),
        ProofKind::Mutants => format!("judged by the faults that its tests notice: {}", proof.why),
        ProofKind::Review => format!("no test; judged by the reviewer: {}", proof.why),
    }
}

/// The changed tests and unplanned files of the change that passed, each with its reason.
pub fn declared(state: &State) -> Vec<String> {
    let Some(pass) = &state.building.pass else { return Vec::new() };
    let kinds = [("Changed test", &pass.test_changes), ("Unplanned file", &pass.extra_files)];
    let lines = kinds
        .iter()
        .flat_map(|(kind, excuses)| excuses.iter().map(move |each| format!("{kind} {}: {}", each.path, each.reason)));
    lines.collect()
}

/// One line for each thing that the tests do not prove.
pub fn gaps(proof: &Proved) -> String {
    proof.gaps.iter().map(ToString::to_string).collect::<Vec<_>>().join("\n")
}

/// Each fact that applies, by name.
pub fn facts(run: &Summary, state: &State) -> Vec<(&'static str, String)> {
    let names = |agents: &std::collections::BTreeSet<_>| {
        Some(agents.iter().map(who).collect::<Vec<_>>().join(", ")).filter(|names| !names.is_empty())
    };
    let publication = state.delivery.publication.as_ref();
    let step = state.open.as_ref().filter(|_| run.reason.is_none()).map(|open| match label(state, &open.step) {
        place if place.is_empty() => open.step.name().to_owned(),
        place => format!("{} ({place})", open.step.name()),
    });
    let facts = [
        ("run", Some(run.id.clone())),
        ("step", step),
        ("branch", run.branch.clone()),
        ("pull request", run.pull_request.clone()),
        ("draft because", publication.map(|pull| pull.draft.join("; ")).filter(|reasons| !reasons.is_empty())),
        ("CI", publication.map(|pull| pull.ci.clone())),
        ("format", state.formatted.clone()),
        ("proof", state.proof().map(|proof| proof.counts.to_string())),
        ("receipt", run.receipt.as_ref().map(|path| path.display().to_string())),
        ("unverified work", run.unverified.clone()),
        ("limit resets", run.resets_at.map(local_time)),
        ("written by", names(&state.building.authors)),
        ("reviewed by", names(&state.reviewing.reviewers)),
        ("spent", (!state.spent.is_empty()).then(|| spending(&state.total_spent()))),
    ];
    facts.into_iter().filter_map(|(name, value)| Some((name, value?))).collect()
}

/// The commands to type next, each with what it is for.
pub fn next_commands(run: &Summary, state: &State) -> Vec<(String, &'static str)> {
    let resume = |flags: &str, why| (format!("proofrun resume {} {flags}", run.id).trim_end().to_owned(), why);
    let mut next = match (run.outcome, run.reason) {
        (Standing::Delivered, _) => {
            let (branch, base) = (quoted(run.branch.as_deref().unwrap_or_default()), &state.spec.base[..10]);
            let follow_up = run
                .pull_request
                .iter()
                .map(|url| (format!("proofrun follow-up {}", quoted(url)), "once reviewers or CI object"));
            let remote = state.delivery.publication.as_ref().and_then(|pull| pull.target.as_ref());
            let target = remote.or(state.spec.options.base.as_ref()).map(|base| format!(" --base {}", quoted(base)));
            return [
                (format!("git diff {base} {branch}"), "read the change"),
                (format!("proofrun verify --rev {branch}{}", target.unwrap_or_default()), "check its receipt"),
                (format!("proofrun follow-up {} -m '…'", run.id), "revise it"),
            ]
            .into_iter()
            .chain(follow_up)
            .collect();
        }
        (Standing::NothingToDo, _) => return Vec::new(),
        (Standing::Running, _) => return vec![(format!("proofrun log {} --follow", run.id), "watch it")],
        (_, Some(Reason::AwaitingApproval)) => {
            vec![resume("", "approve the plan"), resume("--note '…'", "have it planned again")]
        }
        (_, Some(Reason::LimitReached | Reason::Unreachable)) => vec![resume("--wait", "go on as soon as it can")],
        (_, Some(Reason::AuthFailed)) => vec![resume("", "once the key or login is fixed")],
        (_, Some(Reason::PublishRefused)) => vec![resume("", "deliver again, once that is fixed")],
        (_, Some(Reason::ProvisionFailed)) => {
            vec![resume("", "once this machine is fixed; a new `prepare` needs a new run")]
        }
        (_, Some(Reason::BaselineUnusable)) => {
            vec![resume("--accept-baseline", "go on although the suite proves little")]
        }
        (_, Some(Reason::CostExhausted)) if state.total_spent().tokens >= state.token_limit => {
            vec![resume("--grant-tokens 1000000", "allow more tokens")]
        }
        (_, Some(Reason::CostExhausted)) => vec![resume("--grant-cost 5", "allow more dollars")],
        (_, None | Some(Reason::Interrupted)) => vec![resume("", "go on where it was")],
        (_, Some(Reason::Blocked))
            if state.halt().and_then(|halt| halt.task).is_some_and(|it| state.has_attempts(it)) =>
        {
            vec![resume("--note '…'", "answer it, and go on")]
        }
        (_, Some(_)) => vec![resume("--grant 1 --note '…'", "another attempt, with your guidance")],
    };
    if let Some(branch) = &run.unverified {
        next.push((format!("git switch {}", quoted(branch)), "commit your own edits there, and resume"));
    }
    next
}
