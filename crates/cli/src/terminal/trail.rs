//! A run's audit trail, worded for a person.

use proofrun_agents::Record;
use proofrun_engine::{Event, Step};

use super::display::{clip_lines, indent, limits, outline, who};
use super::inert;

/// How much of each text is shown without `--full`.
const BRIEF_LINES: usize = 6;

/// The text is already inert.
pub(crate) fn trail_entry(at: &str, event: &Event, full: bool) -> String {
    let (kind, text) = match event {
        Event::Started { spec } => {
            ("started", format!("{}\nbase {}\n{}", spec.title(), spec.base, limits(&spec.limits)))
        }
        Event::Began { step: step @ Step::Agent(call) } => {
            ("began", format!("{}: attempt {} at {}", step.name(), call.attempt, call.task))
        }
        Event::Began { step } => ("began", step.name().into()),
        Event::Ended { outcome } => ("ended", outline(&serde_json::json!(outcome))),
        Event::ChangedApproach { task } => ("rethink", format!("fresh context and rolled-back edits for {task}")),
        Event::Assigned { who: agent } => ("agent", who(agent)),
        Event::Heard { record, .. } => serde_json::from_value(record.clone())
            .map_or_else(|_| ("record", outline(record)), |record: Record| record.describe()),
        Event::Checkpoint { tree } => ("files", tree.clone()),
        Event::Noted { about, detail } => (about.as_str(), outline(detail)),
        Event::Halted { halt } => ("halted", format!("{}: {}", halt.reason, halt.detail)),
        Event::HandedOver { branch, commit } => ("handed over", format!("{branch} at {commit}")),
        Event::StopAnnounced => ("announced", "the reason for halting".into()),
        Event::Edited { tree, .. } => ("edited", format!("by the user, to {tree}")),
        Event::Moved { repository, .. } => ("moved", format!("to {}", repository.display())),
        Event::Resumed { grant } => ("resumed", outline(&serde_json::json!(grant))),
        Event::Finished => ("finished", String::new()),
    };
    let text = if full { text } else { clip_lines(&text, BRIEF_LINES) };
    let time = at.get(..19).unwrap_or(at).replace('T', " ");
    format!("{time} {kind:<11} {}", indent(&inert(&text), 32).trim_start()).trim_end().into()
}
