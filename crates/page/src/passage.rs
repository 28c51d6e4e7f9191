//! What is shown inside a step: a turn of the agent's transcript, or a command of the gate.

use std::time::Duration;

use proofrun_agents::{Ending, Record, ToolCall};
use proofrun_display::{duration, outline, plural};
use proofrun_gate::Ran;
use proofrun_model::Check;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::cut::{cut, opening};
use crate::diff::Diff;

const TEXT_BYTES: usize = 8 << 10;
const PROMPT_BYTES: usize = 32 << 10;
const TITLE_BYTES: usize = 200;
/// A longer text starts folded.
const UNFOLDED_LINES: usize = 8;

#[derive(Default, Serialize)]
pub(crate) struct Passage {
    /// Who or what it is from.
    from: String,
    /// What stands for it while it is folded. Without one, it is always shown.
    title: Option<String>,
    note: Option<String>,
    /// Why a command was run, where its result would mislead without that.
    purpose: Option<&'static str>,
    failed: bool,
    /// Whether `text` is sentences rather than code or output.
    prose: bool,
    text: String,
    diff: Option<Diff>,
}

/// A command, as the journal notes it.
#[derive(Deserialize)]
pub(crate) struct Command {
    #[serde(flatten)]
    pub(crate) ran: Ran,
    output: Option<String>,
}

impl Passage {
    pub(crate) fn heard(record: &Value) -> Vec<Self> {
        let Ok(record) = Record::deserialize(record) else {
            return vec![Self::new("record", &outline(record), TEXT_BYTES)];
        };
        match record {
            Record::Session { .. } | Record::Spent { .. } => Vec::new(),
            Record::Prompt { text, .. } => vec![Self::new("prompt", &text, PROMPT_BYTES)],
            Record::Reply(reply) => {
                let said = Self { prose: true, title: None, ..Self::new("agent", &reply.text, TEXT_BYTES) };
                let said = Some(said).filter(|said| !said.text.is_empty());
                said.into_iter().chain(reply.calls.iter().map(Self::call)).collect()
            }
            Record::ToolOutput { text, failed, .. } => {
                vec![Self { failed, ..Self::new(if failed { "failed" } else { "output" }, &text, TEXT_BYTES) }]
            }
            Record::Ended { ending: Ending::Stopped { result: Some(result) } } if !outline(&result).is_empty() => {
                vec![Self::new("result", &outline(&result), TEXT_BYTES)]
            }
            Record::Ended { ending } => {
                let how = if matches!(ending, Ending::Stopped { .. }) { "finished".into() } else { ending.to_string() };
                vec![Self { prose: true, title: None, ..Self::new("end", &format!("The agent {how}"), TEXT_BYTES) }]
            }
            other => {
                let (from, text) = other.describe();
                vec![Self::new(from, &text, TEXT_BYTES)]
            }
        }
    }

    pub(crate) fn command(Command { ran, output }: Command) -> Self {
        let counts = ran.counts.iter().flat_map(|counts| {
            [(counts.passed, "passed"), (counts.failed, "failed"), (counts.skipped, "skipped")]
                .map(|(count, word)| (count > 0).then(|| format!("{count} {word}")))
        });
        let exit = ran.exit.map_or("no exit status".into(), |exit| format!("exit {exit}"));
        let notes = [ran.component].into_iter().chain(counts.flatten());
        let notes: Vec<_> = notes.chain([exit, duration(Duration::from_millis(ran.millis))]).collect();
        let text = format!("$ {}\n{}", ran.command, output.as_deref().unwrap_or("(its output was not kept)"));
        Self {
            title: Some(opening(&ran.command, TITLE_BYTES)),
            note: Some(notes.join(" · ")),
            purpose: purpose(ran.check),
            ..Self::new(&ran.check.to_string(), &text, TEXT_BYTES)
        }
    }

    /// The change that a step of the gate was given.
    pub(crate) fn judged(patch: &str) -> Self {
        let (title, diff) = (Some("the change that was judged".into()), Some(Diff::read(patch, 20, 300)));
        Self { from: "diff".into(), title, diff, ..Self::default() }
    }

    /// About how many bytes it adds to a page.
    pub(crate) fn weight(&self) -> usize {
        300 + self.text.len() + self.diff.as_ref().map_or(0, Diff::weight)
    }

    fn call(call: &ToolCall) -> Self {
        let text = match serde_json::from_str(&call.arguments) {
            Ok(Value::Object(fields)) if fields.len() == 1 && fields.values().all(Value::is_string) => {
                fields.values().map(outline).collect()
            }
            Ok(arguments) => outline(&arguments),
            Err(_) => call.arguments.clone(),
        };
        Self::new(&opening(&call.name, TITLE_BYTES), &text, TEXT_BYTES)
    }

    fn new(from: &str, text: &str, most: usize) -> Self {
        let lines = text.lines().count();
        let folds = lines > UNFOLDED_LINES || text.len() > UNFOLDED_LINES * TITLE_BYTES;
        Self {
            from: from.into(),
            title: folds.then(|| opening(text.trim_start(), TITLE_BYTES)),
            note: folds.then(|| plural(lines as u64, "line")),
            text: cut(text, most),
            ..Self::default()
        }
    }
}

fn purpose(check: Check) -> Option<&'static str> {
    Some(match check {
        Check::Canary => "The gate planted tests that must fail, to see that the runner reports a failure.",
        Check::Probe => "New tests on the unchanged code. They must fail there.",
        Check::Proof => "The gate marked or broke changed lines on purpose. A failure means that the tests noticed.",
        Check::Replay => "The base's own tests, run on the new code.",
        Check::Rerun => "Some tests again, apart from the rest, to see whether their result is steady.",
        Check::Targets => "The tests that the change is for, or last broke, ahead of the whole suite.",
        Check::HeldOut => "Tests that the implementer never saw.",
        _ => return None,
    })
}
