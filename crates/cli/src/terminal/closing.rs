//! What a person reads on coming back to a run: how it ended, the evidence or the reason, and the next command.

use console::style;
use proofrun_driver::{Standing, Summary, describe_setback};
use proofrun_engine::{ProofKind, Reason, State};

use super::inert;
use super::words::{clip, indent, local_time, quoted, spending, who};

/// The text is already inert.
pub(crate) fn closing(run: &Summary, state: &State) -> String {
    let sections = match run.outcome {
        Standing::Delivered => vec![criteria(state), declared(state), facts(run, state)],
        Standing::NothingToDo if state.charter.follow_up.is_some() => vec![
            "No review comment waits for an answer, CI has no failure so far, and there is no conflict. No model was called.\n\
             Only reviews count, and not comments in the conversation."
                .into(),
        ],
        Standing::NothingToDo => vec!["The tests, build, type check and lint are green. No model was called.".into()],
        _ if run.reason == Some(Reason::AwaitingApproval) => vec![plan(state), facts(run, state)],
        _ => vec![run.detail.clone().unwrap_or_default(), attempts(state), facts(run, state)],
    };
    let next = next_commands(run, state).into_iter().map(|(command, why)| format!("  {command}    # {why}"));
    let next =
        Some(next.collect::<Vec<_>>().join("\n")).filter(|next| !next.is_empty()).map(|next| format!("Next:\n{next}"));
    let body: Vec<_> = sections.into_iter().chain(next).filter(|section| !section.is_empty()).collect();
    format!("{}\n\n{}", headline(run), inert(&body.join("\n\n")))
}

fn headline(run: &Summary) -> String {
    let reason = run.reason.map(|reason| format!(" ({reason})")).unwrap_or_default();
    let word = match run.outcome {
        Standing::Delivered => style("Delivered".to_owned()).green(),
        Standing::NothingToDo => style("Nothing to do".to_owned()).green(),
        Standing::Stopped => style(format!("Stopped{reason}")).red(),
        Standing::Parked => style(format!("Parked{reason}")).yellow(),
        Standing::Running => style("Running".to_owned()).cyan(),
        Standing::Crashed => style("Crashed".to_owned()).red(),
    };
    format!("{}: {}", word.bold(), inert(&run.title))
}

fn criteria(state: &State) -> String {
    let (Some(ticket), Some(plan)) = (&state.charter.ticket, &state.planning.plan) else {
        return format!(
            "These were red, and are green:\n{}",
            indent(&first_lines(state.red.as_deref().unwrap_or_default()), 2)
        );
    };
    let mut lines = Vec::new();
    for (number, text) in ticket.numbers().zip(&ticket.criteria) {
        lines.push(format!("  {number}. {}", text.lines().next().unwrap_or_default()));
        lines.extend(plan.proof(number).map(|proof| match proof.proof {
            ProofKind::Preserved => format!("     no new test; the suite holds: {}", proof.why),
            ProofKind::Review => format!("     no test; judged by the reviewer: {}", proof.why),
        }));
        let claims =
            state.testing.suite.iter().flat_map(|suite| &suite.claims).filter(|claim| claim.criterion == number);
        lines.extend(claims.map(|claim| {
            format!(
                "     red, then green: {}: {}{}",
                claim.file,
                claim.name,
                if claim.held_out { " (held out)" } else { "" }
            )
        }));
    }
    lines.join("\n")
}

fn declared(state: &State) -> String {
    let Some(pass) = &state.building.pass else { return String::new() };
    let kinds = [("Changed test", &pass.test_changes), ("Unplanned file", &pass.extra_files)];
    let lines = kinds
        .iter()
        .flat_map(|(kind, excuses)| excuses.iter().map(move |each| format!("  {kind} {}: {}", each.path, each.reason)));
    lines.collect::<Vec<_>>().join("\n")
}

fn plan(state: &State) -> String {
    let Some(plan) = &state.planning.plan else { return String::new() };
    let units = plan.units.iter().zip(1..).map(|(unit, number)| {
        format!("  {number}. {}\n     files: {}\n     criteria: {:?}", unit.title, unit.files.join(", "), unit.criteria)
    });
    let proofs =
        plan.proofs.iter().map(|proof| format!("  Criterion {} gets no new test: {}", proof.criterion, proof.why));
    [plan.summary.clone()].into_iter().chain(units).chain(proofs).collect::<Vec<_>>().join("\n")
}

/// What each attempt at the task that ran out tried, and the last failure in full.
fn attempts(state: &State) -> String {
    let task = state.halt().and_then(|halt| halt.task).unwrap_or(state.building_task());
    let Some(books) = state.attempts.get(&task).filter(|books| !books.tried.is_empty()) else { return String::new() };
    let mut lines = vec![format!("What was tried for {task}:")];
    for (index, (summary, setback)) in books.tried.iter().enumerate() {
        let failure = describe_setback(setback);
        let failure = if index + 1 == books.tried.len() { failure } else { clip(&first_lines(&failure), 2) };
        let summary = summary.as_deref().and_then(|summary| summary.lines().next()).unwrap_or("(no summary)");
        lines.push(format!("  {}. {summary}\n{}", index + 1, indent(&failure, 5)));
    }
    lines.join("\n")
}

/// The first line of each finding.
fn first_lines(failure: &str) -> String {
    let firsts = failure.lines().filter(|line| !line.starts_with(' ') && !line.starts_with("Full log: "));
    clip(&firsts.collect::<Vec<_>>().join("\n"), 10)
}

fn facts(run: &Summary, state: &State) -> String {
    let names = |agents: &std::collections::BTreeSet<_>| {
        Some(agents.iter().map(who).collect::<Vec<_>>().join(", ")).filter(|names| !names.is_empty())
    };
    let publication = state.delivery.publication.as_ref();
    let facts = [
        ("run", Some(run.id.clone())),
        ("branch", run.branch.clone()),
        ("pull request", run.pull_request.clone()),
        ("draft because", publication.map(|pull| pull.draft.join("; ")).filter(|reasons| !reasons.is_empty())),
        ("CI", publication.map(|pull| pull.ci.clone())),
        ("receipt", run.receipt.as_ref().map(|path| path.display().to_string())),
        ("unverified work", run.unverified.clone()),
        ("limit resets", run.resets_at.map(local_time)),
        ("written by", names(&state.building.authors)),
        ("reviewed by", names(&state.reviewing.reviewers)),
        ("spent", (!state.spent.is_empty()).then(|| spending(&state.total_spent()))),
    ];
    let facts: Vec<_> = facts.into_iter().filter_map(|(name, value)| Some((name, value?))).collect();
    let width = facts.iter().map(|(name, _)| name.len()).max().unwrap_or_default();
    facts.iter().map(|(name, value)| format!("  {name:width$}  {value}")).collect::<Vec<_>>().join("\n")
}

fn next_commands(run: &Summary, state: &State) -> Vec<(String, &'static str)> {
    let resume = |flags: &str, why| (format!("proofrun resume {} {flags}", run.id).trim_end().to_owned(), why);
    let mut next = match (run.outcome, run.reason) {
        (Standing::Delivered, _) => {
            let (branch, base) = (quoted(run.branch.as_deref().unwrap_or_default()), &state.charter.base[..10]);
            let follow_up = run
                .pull_request
                .iter()
                .map(|url| (format!("proofrun follow-up {}", quoted(url)), "once reviewers or CI object"));
            return [
                (format!("git diff {base} {branch}"), "read the change"),
                (format!("proofrun verify --rev {branch}"), "check its receipt"),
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
        (_, Some(Reason::AuthFailed)) => vec![resume("", "once the key or login is mended")],
        (_, Some(Reason::PublishRefused)) => vec![resume("", "deliver again, once that is mended")],
        (_, Some(Reason::ProvisionFailed)) => {
            vec![resume("", "once this machine is mended; a new `prepare` needs a new run")]
        }
        (_, Some(Reason::BaselineUnusable)) => {
            vec![resume("--accept-baseline", "go on although the suite proves little")]
        }
        (_, Some(Reason::CostExhausted)) if state.total_spent().tokens >= state.token_limit => {
            vec![resume("--grant-tokens 1000000", "allow more tokens")]
        }
        (_, Some(Reason::CostExhausted)) => vec![resume("--grant-cost 5", "allow more dollars")],
        (_, None | Some(Reason::Interrupted)) => vec![resume("", "go on where it was")],
        (_, Some(_)) => vec![resume("--grant 1 --note '…'", "another attempt, with your guidance")],
    };
    if let Some(branch) = &run.unverified {
        next.push((format!("git switch {}", quoted(branch)), "commit your own edits there, and resume"));
    }
    next
}
