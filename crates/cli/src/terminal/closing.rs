//! What a person reads on coming back to a run: how it ended, the evidence or the reason, and the next command.

use console::style;
use proofrun_driver::{Standing, Summary, describe_objection, describe_setback};
use proofrun_engine::{Claim, Criterion, Reason, State};
use proofrun_model::TestId;

use super::display::{self, clip_lines, indent, next_commands};
use super::{color, inert};

/// `show --json` has the rest.
const GAP_LINES: usize = 20;

/// The text is already inert.
pub(crate) fn closing(run: &Summary, state: &State) -> String {
    let mut sections = match run.outcome {
        Standing::Delivered => vec![
            criteria(state),
            listed("Requests:", requests(state)),
            set_aside(state),
            indent(&display::declared(state).join("\n"), 2),
            gaps(state),
            listed(
                "Answers:",
                state.building.answers.iter().map(|(request, text)| format!("request {request}: {text}")),
            ),
        ],
        Standing::NothingToDo => vec![display::why_idle(state).into()],
        _ if run.reason == Some(Reason::AwaitingApproval) => vec![criteria(state), set_aside(state), plan(state)],
        _ => vec![run.detail.clone().unwrap_or_default(), attempts(state)],
    };
    sections.push(listed("Advice from reviewers, which did not block:", state.advice.iter().map(describe_objection)));
    sections.push(listed("No agent has read your note:", state.unread_notes.iter().cloned()));
    sections.extend((run.outcome != Standing::NothingToDo).then(|| facts(run, state)));
    let next = next_commands(run, state).into_iter().map(|(command, why)| format!("  {command}    # {why}"));
    let next =
        Some(next.collect::<Vec<_>>().join("\n")).filter(|next| !next.is_empty()).map(|next| format!("Next:\n{next}"));
    let body: Vec<_> = sections.into_iter().chain(next).filter(|section| !section.is_empty()).collect();
    format!("{}\n\n{}", headline(run), inert(&body.join("\n\n")))
}

fn headline(run: &Summary) -> String {
    let (tone, word) = display::outcome(run.outcome);
    let reason = run.reason.map(|reason| format!(" ({reason})")).unwrap_or_default();
    format!("{}: {}", style(format!("{word}{reason}")).fg(color(tone)).bold(), inert(&run.title))
}

/// Empty if there are no items.
fn listed(heading: &str, items: impl Iterator<Item = String>) -> String {
    let items: Vec<_> = items.map(|item| format!("  - {}", indent(&item, 4).trim_start())).collect();
    if items.is_empty() { String::new() } else { format!("{heading}\n{}", items.join("\n")) }
}

/// What a follow-up was asked for, each by its first line.
fn requests(state: &State) -> impl Iterator<Item = String> {
    let all = state.spec.follow_up.iter().flat_map(|follow_up| &follow_up.requests);
    all.zip(1..)
        .map(|(request, number)| format!("request {number}: {}", request.text.lines().next().unwrap_or_default()))
}

fn set_aside(state: &State) -> String {
    listed("Checklist items that the plan dropped or reworded:", state.set_aside().into_iter())
}

fn criteria(state: &State) -> String {
    if state.spec.must_fix_baseline() {
        return format!(
            "These were red, and are green:\n{}",
            indent(&first_lines(state.red.as_deref().unwrap_or_default()), 2)
        );
    }
    let mut lines = vec!["Criteria:".to_owned()];
    for Criterion { number, text, proof, tests } in state.criteria_with_proofs() {
        lines.push(format!("  {number}. {}", text.lines().next().unwrap_or_default()));
        lines.extend(proof.map(|proof| format!("     {}", display::without_test(&proof))));
        for Claim { id: TestId { file, name }, held_out, guard, .. } in tests {
            let course = if guard { "green before and after" } else { "red, then green" };
            lines.push(format!("     {course}: {file}: {name}{}", if held_out { " (held out)" } else { "" }));
        }
    }
    lines.join("\n")
}

fn gaps(state: &State) -> String {
    let Some(proof) = state.proof().filter(|proof| !proof.gaps.is_empty()) else { return String::new() };
    format!("  Not proved by the tests:\n{}", indent(&clip_lines(&display::gaps(proof), GAP_LINES), 4))
}

fn plan(state: &State) -> String {
    let Some(plan) = &state.planning.plan else { return String::new() };
    let units = plan.units.iter().zip(1..).map(|(unit, number)| {
        format!("  {number}. {}\n     files: {}\n     criteria: {:?}", unit.title, unit.files.join(", "), unit.criteria)
    });
    [plan.summary.clone()].into_iter().chain(units).collect::<Vec<_>>().join("\n")
}

/// What each attempt at the task that ran out tried, and the last failure in full.
fn attempts(state: &State) -> String {
    let task = state.halt().and_then(|halt| halt.task).unwrap_or(state.building_task());
    let Some(attempts) = state.attempts.get(&task).filter(|attempts| !attempts.tried.is_empty()) else {
        return String::new();
    };
    let mut lines = vec![format!("What was tried for {task}:")];
    for (index, (summary, setback)) in attempts.tried.iter().enumerate() {
        let failure = describe_setback(setback);
        let failure = if index + 1 == attempts.tried.len() { failure } else { clip_lines(&first_lines(&failure), 2) };
        let summary = summary.as_deref().and_then(|summary| summary.lines().next());
        let is_request = index == 0 && requests(state).next().is_some();
        let summary = summary.unwrap_or(if is_request { "What was asked for" } else { "(no summary)" });
        lines.push(format!("  {}. {summary}\n{}", index + 1, indent(&failure, 5)));
    }
    lines.join("\n")
}

/// The first line of each finding.
fn first_lines(failure: &str) -> String {
    let firsts = failure.lines().filter(|line| !line.starts_with(' ') && !line.starts_with("Full log: "));
    clip_lines(&firsts.collect::<Vec<_>>().join("\n"), 10)
}

fn facts(run: &Summary, state: &State) -> String {
    let facts = display::facts(run, state);
    let width = facts.iter().map(|(name, _)| name.len()).max().unwrap_or_default();
    facts.iter().map(|(name, value)| format!("  {name:width$}  {value}")).collect::<Vec<_>>().join("\n")
}
