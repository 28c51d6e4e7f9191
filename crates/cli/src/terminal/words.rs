//! How amounts, times and agents are worded.

use std::time::Duration;

use proofrun_config::Limits;
use proofrun_driver::{Summary, describe_objection};
use proofrun_engine::{Objection, Spent, Who};

pub(crate) fn plural(count: u64, noun: &str) -> String {
    format!("{} {noun}{}", indicatif::HumanCount(count), if count == 1 { "" } else { "s" })
}

pub(crate) fn duration(time: Duration) -> String {
    match time.as_secs() {
        0..60 => format!("{:.1}s", time.as_secs_f64()),
        seconds => humantime::format_duration(Duration::from_secs(seconds)).to_string(),
    }
}

pub(crate) fn local_time(time: jiff::Timestamp) -> String {
    time.to_zoned_datetime(jiff::tz::TimeZone::system()).strftime("%F %H:%M %Z").to_string()
}

/// An unknown price is never shown as zero.
pub(crate) fn spending(spent: &Spent) -> String {
    let cost = match (spent.whole_cost().is_none(), spent.cost > 0.0) {
        (false, _) => format!("${:.2}", spent.cost),
        (true, true) => format!("${:.2} and more at an unknown price", spent.cost),
        (true, false) => "cost unknown".into(),
    };
    if spent.tokens == 0 { cost } else { format!("{}, {cost}", plural(spent.tokens, "token")) }
}

pub(crate) fn limits(limits: &Limits) -> String {
    let [design, implement, verify, review] =
        [limits.design, limits.implement, limits.verify, limits.review].map(humantime::format_duration);
    format!(
        "{}, {}, {}{}; design {design}, implement {implement}, verify {verify}, review {review}",
        plural(limits.attempts.into(), "attempt"),
        plural(limits.turns.into(), "turn"),
        plural(limits.tokens, "token"),
        limits.cost.map(|cost| format!(", ${cost:.2}")).unwrap_or_default(),
    )
}

pub(crate) fn standing(run: &Summary) -> String {
    run.reason.map_or(run.outcome.to_string(), |reason| format!("{}: {reason}", run.outcome))
}

pub(crate) fn who(who: &Who) -> String {
    who.model.as_ref().map_or_else(|| who.name.clone(), |model| format!("{} ({model})", who.name))
}

pub(crate) fn objections(findings: &[Objection]) -> String {
    findings.iter().map(describe_objection).collect::<Vec<_>>().join("\n")
}

pub(crate) fn indent(text: &str, width: usize) -> String {
    text.lines().map(|line| format!("{:width$}{line}", "").trim_end().to_owned()).collect::<Vec<_>>().join("\n")
}

/// The first lines of a text, and how many more there are.
pub(crate) fn clip(text: &str, most: usize) -> String {
    let lines: Vec<_> = text.lines().collect();
    match lines.len().saturating_sub(most) {
        0 | 1 => text.into(),
        more => format!("{}\n… {more} more lines", lines[..most].join("\n")),
    }
}

/// A word as a shell would need it typed.
pub(crate) fn quoted(word: &str) -> String {
    shlex::try_quote(word).map_or_else(|_| word.into(), Into::into)
}
