//! The list of runs, a page at a time. It reads the journal's index and no history.

use jiff::Timestamp;
use proofrun_display::{self as display, plural};
use proofrun_driver::{DriveError, Host, Standing, Summary};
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
/// These go no further without a command from the user.
const NEEDS_YOU: [Standing; 3] = [Standing::Stopped, Standing::Parked, Standing::Crashed];

/// There is no page for an outcome that does not exist. Neither value has characters that an address must escape.
pub(crate) fn page(host: &Host, query: &str) -> Result<Option<String>, DriveError> {
    let value = |name| query.split('&').find_map(|pair| pair.split_once('=').filter(|(key, _)| *key == name));
    let [wanted, before] = ["outcome", "before"].map(|name| value(name).map(|(_, value)| value));
    let single = OUTCOMES.map(|outcome| (outcome.to_string(), display::outcome(outcome).1, vec![outcome]));
    let filters: Vec<_> = [("needs-you".into(), "Needs you", NEEDS_YOU.into())].into_iter().chain(single).collect();
    let outcomes = match filters.iter().find(|(value, ..)| wanted == Some(value.as_str())) {
        Some((.., outcomes)) => outcomes.as_slice(),
        None if wanted.is_some() => return Ok(None),
        None => &[],
    };
    let counts = OUTCOMES.iter().map(|&outcome| Ok((outcome, host.count(outcome)?)));
    let counts = counts.collect::<Result<Vec<_>, DriveError>>()?;
    let count =
        |of: &[Standing]| counts.iter().filter(|(outcome, _)| of.contains(outcome)).map(|it| it.1).sum::<usize>();
    let mut runs = host.page(outcomes, before, PAGE_RUNS + 1)?;
    let has_more = runs.len() > PAGE_RUNS as usize;
    runs.truncate(PAGE_RUNS as usize);
    let values = json!({
        "live": true,
        "filters": filters.iter().map(|(value, name, outcomes)| (value, name, count(outcomes))).collect::<Vec<_>>(),
        "total": count(&OUTCOMES),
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
