//! Shows a run as it goes: a live line on a terminal, and plain lines when piped.

use std::sync::Mutex;
use std::time::Instant;

use console::Color;
use indicatif::ProgressBar;
use proofrun_driver::{Observer, describe_objection};
use proofrun_engine::{Event, FORMAT_NOTE, Outcome, State, Step};
use proofrun_model::locked;

use super::board::spinner;
use super::display::{EDITS, RETHINK, clip_lines, duration, indent, label, limits, plural, result, spending, who};
use super::{Board, color, inert, say, status, warn};

/// How much of a failure is shown as it happens.
const FAILURE_LINES: usize = 12;

#[derive(Default)]
pub(crate) struct Progress(Mutex<Current>);

#[derive(Default)]
struct Current {
    /// Set for a run among many. Its lines start with its id, and it has no live line of its own.
    board: Option<Board>,
    run: String,
    /// Hidden unless stderr is a terminal.
    line: Option<ProgressBar>,
    since: Option<Instant>,
    label: String,
    activity: String,
    tokens: u64,
}

impl Observer for Progress {
    fn event(&self, run: &str, state: &State, event: &Event) {
        let mut current = locked(&self.0);
        run.clone_into(&mut current.run);
        match event {
            Event::Started { spec } => {
                current.status("run", Color::Cyan, &current.titled(spec.title()));
                current.status("limits", Color::Cyan, &limits(&spec.limits));
                for request in spec.follow_up.iter().flat_map(|follow_up| &follow_up.requests).map(describe_objection) {
                    current.status("request", Color::Cyan, request.lines().next().unwrap_or_default());
                }
            }
            Event::Resumed { .. } => {
                current.status("resume", Color::Cyan, &current.titled(state.spec.title()));
                state.open.iter().for_each(|open| current.begin(state, &open.step));
            }
            Event::Began { step } => current.begin(state, step),
            Event::Assigned { who: agent } => {
                current.label = format!("{}, {}", current.label, who(agent));
                if current.line.as_ref().is_some_and(ProgressBar::is_hidden) {
                    let step = state.open.as_ref().map_or("", |open| open.step.name());
                    current.status(step, Color::Cyan, &format!("{} …", current.label));
                }
                current.redraw();
            }
            Event::Heard { spent: Some(spent), .. } => {
                current.tokens = state.total_spent().tokens + spent.tokens;
                current.redraw();
            }
            Event::Ended { outcome } => state.open.iter().for_each(|open| current.end(state, &open.step, outcome)),
            Event::ChangedApproach { .. } => {
                current.status("rethink", Color::Yellow, RETHINK);
            }
            Event::Edited { .. } => current.status("edits", Color::Cyan, EDITS),
            Event::Noted { about, detail } if about == FORMAT_NOTE => {
                current.clear();
                current.status("format", Color::Cyan, detail.as_str().unwrap_or_default());
                current.line =
                    state.open.as_ref().filter(|_| current.board.is_none()).map(|open| spinner(open.step.name()));
            }
            Event::Halted { .. } => current.clear(),
            _ => {}
        }
    }

    fn activity(&self, text: &str) {
        let mut current = locked(&self.0);
        current.activity = inert(text).replace(['\n', '\t'], " ");
        current.redraw();
    }

    fn removing(&self, what: &str) {
        let mut current = locked(&self.0);
        current.clear();
        current.status("remove", Color::Cyan, &format!("{what} …"));
    }

    fn warn(&self, text: &str) {
        let current = locked(&self.0);
        match (&current.board, &current.line) {
            (Some(board), _) => board.suspend(|| warn(format!("{} {text}", current.run).trim_start())),
            (None, Some(line)) => line.suspend(|| warn(text)),
            (None, None) => warn(text),
        }
    }
}

impl Progress {
    pub(crate) fn on(board: &Board) -> Self {
        let mut current = Current::default();
        current.board = Some(board.clone());
        Self(Mutex::new(current))
    }
}

impl Current {
    fn begin(&mut self, state: &State, step: &Step) {
        self.clear();
        self.line = self.board.is_none().then(|| spinner(step.name()));
        self.since = Some(Instant::now());
        self.label = label(state, step);
        self.activity.clear();
        self.tokens = state.total_spent().tokens;
        self.redraw();
    }

    fn redraw(&self) {
        let tokens = if self.tokens > 0 { plural(self.tokens, "token") } else { String::new() };
        let parts = [self.label.as_str(), &tokens, &self.activity];
        if let Some(line) = &self.line {
            line.set_message(inert(&parts.into_iter().filter(|part| !part.is_empty()).collect::<Vec<_>>().join(" · ")));
        }
    }

    fn end(&mut self, state: &State, step: &Step, outcome: &Outcome) {
        self.clear();
        let Some((tone, result, detail)) = result(step, outcome) else { return };
        let mut notes = Vec::from_iter(self.since.take().map(|since| duration(since.elapsed())));
        if let Some(spent) = state.open_call().and_then(|call| state.spent.get(&call.job.role())) {
            notes.extend((spent.tokens > 0).then(|| format!("{} so far", spending(&state.total_spent()))));
        }
        let label = if self.label.is_empty() { String::new() } else { format!("{}: ", self.label) };
        let notes = if notes.is_empty() { String::new() } else { format!(" ({})", notes.join(", ")) };
        let detail = indent(&clip_lines(&detail, FAILURE_LINES), 13);
        self.status(step.name(), color(tone), format!("{label}{result}{notes}\n{detail}").trim_end());
    }

    fn status(&self, word: &str, color: Color, text: &str) {
        let line = status(word, color, text);
        match &self.board {
            Some(board) => board.suspend(|| line.lines().for_each(|line| say(format_args!("{} {line}", self.run)))),
            None => say(line),
        }
    }

    fn titled(&self, title: &str) -> String {
        if self.board.is_some() { title.into() } else { format!("{}: {title}", self.run) }
    }

    fn clear(&mut self) {
        if let Some(line) = self.line.take() {
            line.finish_and_clear();
        }
    }
}

impl Drop for Current {
    fn drop(&mut self) {
        self.clear();
    }
}
