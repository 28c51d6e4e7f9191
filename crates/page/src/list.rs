//! The list of runs, a page at a time. It reads the journal's index and no history.

use jiff::Timestamp;
use proofrun_display::{self as display, plural};
use proofrun_driver::{DriveError, Host, Standing, Summary};
use serde_json::{Value, json};

use crate::html::render;

const PAGE_RUNS: u32 = 50;
const FILTERS: [Standing; 6] = [
    Standing::Running,
    Standing::Delivered,
    Standing::Stopped,
    Standing::Parked,
    Standing::Crashed,
    Standing::NothingToDo,
];

/// There is no page for an outcome that does not exist. Neither value has characters that an address must escape.
pub(crate) fn page(host: &Host, query: &str) -> Result<Option<String>, DriveError> {
    let value = |name| query.split('&').find_map(|pair| pair.split_once('=').filter(|(key, _)| *key == name));
    let [wanted, before] = ["outcome", "before"].map(|name| value(name).map(|(_, value)| value));
    let outcome = FILTERS.into_iter().find(|outcome| wanted == Some(&outcome.to_string()));
    if wanted.is_some() && outcome.is_none() {
        return Ok(None);
    }
    let mut runs = host.page(outcome, before, PAGE_RUNS + 1)?;
    let has_more = runs.len() > PAGE_RUNS as usize;
    runs.truncate(PAGE_RUNS as usize);
    let values = json!({
        "live": true,
        "filters": FILTERS.map(|outcome| (outcome, display::outcome(outcome).1)),
        "outcome": outcome,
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
