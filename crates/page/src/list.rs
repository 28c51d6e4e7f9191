//! The list of runs, a page at a time. It reads the journal's index and no history.

use jiff::Timestamp;
use proofrun_display::{self as display, plural};
use proofrun_driver::{DriveError, Host, Standing, Summary};
use proofrun_engine::Reason;
use serde_json::{Value, json};

use crate::html::render;

const PAGE_RUNS: u32 = 50;
const OUTCOMES: [Standing; 6] = [
    Standing::Running,
    Standing::Delivered,
    Standing::Stopped,
    Standing::Parked,
    Standing::Crashed,
    Standing::NothingToDo,
];
const HALTED: [Standing; 3] = [Standing::Stopped, Standing::Parked, Standing::Crashed];

/// A halted run goes no further without a command from the user, who has already answered one that is cancelled.
fn needs_you(run: &Summary) -> bool {
    run.reason != Some(Reason::Cancelled)
}

/// There is no page for an outcome that does not exist. Neither value has characters that an address must escape.
pub(crate) fn page(host: &Host, query: &str) -> Result<Option<String>, DriveError> {
    let value = |name| query.split('&').find_map(|pair| pair.split_once('=').filter(|(key, _)| *key == name));
    let [wanted, before] = ["outcome", "before"].map(|name| value(name).map(|(_, value)| value));
    let mut runs = match (wanted, OUTCOMES.into_iter().find(|outcome| wanted == Some(&outcome.to_string()))) {
        (Some("needs-you"), _) => host.page(&HALTED, needs_you, before, PAGE_RUNS + 1)?,
        (Some(_), None) => return Ok(None),
        (_, outcome) => host.page(outcome.as_slice(), |_| true, before, PAGE_RUNS + 1)?,
    };
    let mut filters = vec![("needs-you".into(), "Needs you", host.page(&HALTED, needs_you, None, u32::MAX)?.len())];
    for outcome in OUTCOMES {
        filters.push((outcome.to_string(), display::outcome(outcome).1, host.count(outcome)?));
    }
    let has_more = runs.len() > PAGE_RUNS as usize;
    runs.truncate(PAGE_RUNS as usize);
    let values = json!({
        "live": true,
        "filters": filters,
        "total": filters[1..].iter().map(|(.., count)| count).sum::<usize>(),
        "outcome": wanted,
        "is_first": before.is_none(),
        "older_than": runs.last().filter(|_| has_more).map(|run| &run.id),
        "runs": runs.iter().map(row).collect::<Vec<_>>(),
    });
    Ok(Some(render("list.html", &values)))
}

fn row(run: &Summary) -> Value {
    let (tone, outcome) = display::outcome(run.outcome);
    json!({
        "run": run,
        "tone": tone,
        "outcome": outcome,
        "why": run.reason.map(display::reason),
        "folder": run.repository.file_name().unwrap_or_default().to_string_lossy(),
        "started": display::local_time(run.started_at),
        "age": age(Timestamp::now().duration_since(run.started_at).as_secs()),
        "cost": run.cost.map(|cost| format!("${cost:.2}")),
    })
}

fn age(seconds: i64) -> String {
    let units = [(86_400, "day"), (3600, "hour"), (60, "minute")];
    let unit = units.into_iter().find(|(length, _)| seconds >= *length);
    unit.map_or("just now".into(), |(length, name)| format!("{} ago", plural((seconds / length) as u64, name)))
}
