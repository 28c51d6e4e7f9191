//! How amounts and times are worded.

use std::time::Duration;

use proofrun_config::Limits;
use proofrun_engine::Spent;

pub fn count(number: u64) -> String {
    indicatif::HumanCount(number).to_string()
}

pub fn plural(number: u64, noun: &str) -> String {
    proofrun_model::plural(count(number), noun)
}

pub fn duration(time: Duration) -> String {
    match time.as_secs() {
        0..60 => format!("{:.1}s", time.as_secs_f64()),
        seconds => humantime::format_duration(Duration::from_secs(seconds)).to_string(),
    }
}

pub fn local_time(time: jiff::Timestamp) -> String {
    time.to_zoned_datetime(jiff::tz::TimeZone::system()).strftime("%F %H:%M %Z").to_string()
}

/// An unknown price is never shown as zero.
pub fn cost(spent: &Spent) -> String {
    match (spent.whole_cost().is_none(), spent.cost > 0.0) {
        (false, _) => format!("${:.2}", spent.cost),
        (true, true) => format!("${:.2} and more at an unknown price", spent.cost),
        (true, false) => "cost unknown".into(),
    }
}

pub fn spending(spent: &Spent) -> String {
    if spent.tokens == 0 { cost(spent) } else { format!("{}, {}", plural(spent.tokens, "token"), cost(spent)) }
}

pub fn limits(limits: &Limits) -> String {
    let [design, implement, verify, review] =
        [limits.design, limits.implement, limits.verify, limits.review].map(humantime::format_duration);
    format!(
        "{}, {}, {}{}; design {design}, implement {implement}, verify {verify}, review {review}{}",
        plural(limits.attempts.into(), "attempt"),
        plural(limits.turns.into(), "turn"),
        plural(limits.tokens, "token"),
        limits.cost.map(|cost| format!(", ${cost:.2}")).unwrap_or_default(),
        limits.proof.map(|time| format!(", proof {}", humantime::format_duration(time))).unwrap_or_default(),
    )
}
