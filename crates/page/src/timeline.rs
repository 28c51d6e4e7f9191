//! A run's steps and turning points in order, each with its time, its spending and what was said in it.

use std::collections::VecDeque;
use std::time::Duration;

use jiff::Timestamp;
use proofrun_display::{self as display, Tone};
use proofrun_engine::{Outcome, Spent, State, Step, Who};
use serde::Serialize;

use crate::cut::{cut, opening};
use crate::passage::Passage;

/// About how much transcript and output one page holds. The oldest goes first.
const PASSAGE_BYTES: usize = 2 << 20;
const DETAIL_BYTES: usize = 4 << 10;
const RESULT_BYTES: usize = 300;

#[derive(Default)]
pub(crate) struct Timeline {
    rows: Vec<Row>,
    /// The index of the step that is under way.
    open: Option<usize>,
    passages: usize,
    weight: usize,
}

#[derive(Default, Serialize)]
struct Row {
    name: &'static str,
    /// The unit, the attempt and the agent.
    label: String,
    tone: Option<Tone>,
    /// Whether the result is only an agent's word, which gets no colour.
    is_claim: bool,
    result: String,
    detail: String,
    /// Each with a number that stays its own, so that a live page keeps the right ones open.
    passages: VecDeque<(usize, Passage)>,
    passages_cut: usize,
    /// When a step began, and when it was last heard of. A turning point takes no time.
    #[serde(skip)]
    span: Option<(Timestamp, Timestamp)>,
    #[serde(skip)]
    spent: Option<Spent>,
}

#[derive(Serialize)]
pub(crate) struct View<'a> {
    rows: Vec<RowView<'a>>,
    /// The time that the steps took, without the waits between a halt and its `resume`.
    took: String,
}

#[derive(Serialize)]
struct RowView<'a> {
    #[serde(flatten)]
    row: &'a Row,
    number: usize,
    purpose: Option<&'static str>,
    is_open: bool,
    took: Option<String>,
    /// Where its bar starts and how long it is, in hundredths of the whole.
    bar: (f64, f64),
    tokens: Option<String>,
    cost: Option<String>,
}

impl Timeline {
    /// The number of the step that is under way, from 1.
    pub(crate) fn number(&self) -> usize {
        self.open.map_or(self.rows.len(), |index| index + 1)
    }

    pub(crate) fn begin(&mut self, at: Timestamp, state: &State, step: &Step) {
        self.open = Some(self.rows.len());
        let (name, label) = (step.name(), display::label(state, step));
        self.rows.push(Row { name, label, span: Some((at, at)), ..Row::default() });
    }

    /// The open step has lasted until `at`.
    pub(crate) fn reach(&mut self, at: Timestamp) {
        if let Some(Row { span: Some((_, last)), .. }) = self.current() {
            *last = at;
        }
    }

    pub(crate) fn assign(&mut self, who: &Who) {
        if let Some(row) = self.current() {
            row.label = format!("{}, {}", row.label, display::who(who));
        }
    }

    pub(crate) fn spend(&mut self, spent: Spent) {
        if let Some(row) = self.current() {
            *row.spent.get_or_insert_default() += spent;
        }
    }

    pub(crate) fn add(&mut self, passage: Passage) {
        let Some(index) = self.open else { return };
        self.passages += 1;
        self.weight += passage.weight();
        self.rows[index].passages.push_back((self.passages, passage));
        for row in &mut self.rows {
            while self.weight > PASSAGE_BYTES
                && let Some((_, oldest)) = row.passages.pop_front()
            {
                self.weight -= oldest.weight();
                row.passages_cut += 1;
            }
        }
    }

    pub(crate) fn end(&mut self, step: &Step, outcome: &Outcome) {
        let (tone, result, detail) =
            display::result(step, outcome).unwrap_or((Tone::Good, "done".into(), String::new()));
        let detail = if let Outcome::Blocked { why } = outcome { why } else { &detail };
        if let Some(row) = self.current().filter(|_| tone == Tone::Good) {
            row.is_claim =
                matches!(outcome, Outcome::Planned { .. } | Outcome::Wrote { .. } | Outcome::Implemented { .. });
        }
        self.close(tone, &result, detail);
    }

    /// Ends the open step, which came to no outcome.
    pub(crate) fn break_off(&mut self) {
        self.close(Tone::Wary, "did not finish", "");
    }

    /// Adds a turning point, such as a halt.
    pub(crate) fn mark(&mut self, name: &'static str, tone: Tone, result: &str, detail: &str) {
        let (result, detail) = (opening(result, RESULT_BYTES), cut(detail, DETAIL_BYTES));
        self.rows.push(Row { name, tone: Some(tone), result, detail, ..Row::default() });
    }

    /// The step that is under way has so far only formatted. That gets a row of its own, and the step a new one.
    pub(crate) fn formatted(&mut self, result: &str) {
        let Some(row) = self.current() else { return };
        let (name, span) = (std::mem::replace(&mut row.name, "format"), row.span.map(|(_, last)| (last, last)));
        let next = Row { name, label: row.label.clone(), span, ..Row::default() };
        self.close(Tone::Good, result, "");
        self.open = Some(self.rows.len());
        self.rows.push(next);
    }

    /// `now` is given while a process drives the run.
    pub(crate) fn view(&self, now: Option<Timestamp>) -> View<'_> {
        let time = |(index, row): (usize, &Row)| {
            let (began, last) = row.span?;
            let end = now.filter(|_| self.open == Some(index)).unwrap_or(last);
            Some(Duration::try_from(end.duration_since(began)).unwrap_or_default())
        };
        let times: Vec<_> = self.rows.iter().enumerate().map(time).collect();
        let whole: Duration = times.iter().flatten().sum();
        let share = |time: Duration| (time.as_secs_f64() / whole.as_secs_f64().max(0.001) * 1000.0).round() / 10.0;
        let mut elapsed = Duration::ZERO;
        let rows = self.rows.iter().zip(times).enumerate().map(|(index, (row, time))| {
            let length = share(time.unwrap_or_default()).max(1.0);
            let bar = (share(elapsed).min(100.0 - length), length);
            elapsed += time.unwrap_or_default();
            RowView {
                row,
                number: index + 1,
                purpose: display::purpose(row.name),
                is_open: self.open == Some(index),
                took: time.map(display::duration),
                bar,
                tokens: row.spent.filter(|spent| spent.tokens > 0).map(|spent| display::plural(spent.tokens, "token")),
                cost: row.spent.as_ref().map(display::cost),
            }
        });
        View { rows: rows.collect(), took: display::duration(whole) }
    }

    fn current(&mut self) -> Option<&mut Row> {
        self.rows.get_mut(self.open?)
    }

    fn close(&mut self, tone: Tone, result: &str, detail: &str) {
        if let Some(row) = self.current() {
            (row.tone, row.result, row.detail) = (Some(tone), opening(result, RESULT_BYTES), cut(detail, DETAIL_BYTES));
        }
        self.open = None;
    }
}
