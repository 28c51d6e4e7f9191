//! A run's page.

use jiff::Timestamp;
use proofrun_display as display;
use proofrun_driver::{DriveError, Host, Standing, Summary};
use proofrun_engine::{Reason, Spent, State};
use serde_json::{Value, json};

use crate::cut::cut;
use crate::html::render;
use crate::story::Story;

const DETAIL_BYTES: usize = 8 << 10;

/// The page of a run as one file, which loads nothing and runs no script.
pub fn standalone(host: &Host, run: &Summary) -> Result<String, DriveError> {
    Ok(page(run, &Story::read(host, &run.id, None)?, false))
}

pub(crate) fn page(run: &Summary, story: &Story, live: bool) -> String {
    let (state, (tone, outcome)) = (&story.state, display::outcome(run.outcome));
    let detail = match run.outcome {
        Standing::NothingToDo => Some(display::why_idle(state)),
        Standing::Crashed => Some("Its process is gone. Nothing that it stored is lost."),
        _ => run.detail.as_deref(),
    };
    let now = Timestamp::now();
    let values = json!({
        "live": live,
        "written": (!live).then(|| display::local_time(now)),
        "run": run,
        "tone": tone,
        "outcome": outcome,
        "why": run.reason.map(display::reason),
        "detail": detail.map(|detail| cut(detail, DETAIL_BYTES)),
        "started": display::local_time(run.started_at),
        "next": display::next_commands(run, state),
        "facts": facts(run, state),
        "limits": display::limits(&state.spec.limits),
        "awaits_approval": run.reason == Some(Reason::AwaitingApproval),
        "ticket": state.spec.ticket,
        "plan": state.planning.plan,
        "red": state.red.as_deref().filter(|_| state.spec.must_fix_baseline()).map(|red| cut(red, DETAIL_BYTES)),
        "declared": display::declared(state),
        "criteria": story.criteria.view(state),
        "timeline": story.timeline.view((run.outcome == Standing::Running).then_some(now)),
        "findings": story.findings,
        "change": story.change.as_ref().map(|(step, diff)| json!({"step": step, "diff": diff})),
        "spending": spending(state),
    });
    render("run.html", &values)
}

/// The pull request's address comes from a forge, so it is a link only if it leads to a web page.
fn facts(run: &Summary, state: &State) -> Vec<Value> {
    let link = run.pull_request.as_ref().filter(|url| url.starts_with("https://") || url.starts_with("http://"));
    let fact = |(name, value)| json!({"name": name, "is_link": link == Some(&value), "value": value});
    display::facts(run, state).into_iter().map(fact).collect()
}

fn spending(state: &State) -> Value {
    let total = state.total_spent();
    let row = |name: &str, spent: &Spent| {
        let share = (spent.tokens as f64 / total.tokens.max(1) as f64 * 100.0).round();
        json!({"name": name, "tokens": spent.tokens, "cost": display::cost(spent), "share": share})
    };
    let roles: Vec<_> = state.spent.iter().map(|(role, spent)| row(role.name(), spent)).collect();
    json!({"roles": roles, "total": row("Total", &total)})
}
