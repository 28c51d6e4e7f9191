//! Reads a run's journal into what its page shows, going on from where it last stopped.

use jiff::Timestamp;
use proofrun_display::{EDITS, RETHINK, Tone, outline, reason};
use proofrun_driver::{DriveError, Host};
use proofrun_engine::{Event, FORMAT_NOTE, Occasion, Outcome, Reason, State, Step};
use proofrun_gate::Finding;
use proofrun_journal::Entry;
use serde_json::{Value, from_value};

use crate::criteria::Criteria;
use crate::diff::Diff;
use crate::findings::Findings;
use crate::passage::{Command, Passage};
use crate::timeline::Timeline;

const DIFF_FILES: usize = 200;
const DIFF_LINES: usize = 4000;

pub(crate) struct Story {
    pub(crate) run: String,
    pub(crate) head: Option<Entry>,
    pub(crate) state: State,
    pub(crate) timeline: Timeline,
    pub(crate) criteria: Criteria,
    pub(crate) findings: Findings,
    /// The last change that the gate was given, and at which step.
    pub(crate) change: Option<(usize, Diff)>,
}

impl Story {
    /// The whole story of `run`. Only the events after those in `so_far` are read.
    pub(crate) fn read(host: &Host, run: &str, mut so_far: Option<Self>) -> Result<Self, DriveError> {
        let seen = so_far.as_mut().and_then(|story| story.head.take());
        let head = host.trail(run, seen.as_ref(), |entry, event| match &mut so_far {
            Some(story) => story.take(entry.at.parse().unwrap_or_default(), event),
            None => so_far = State::fold([event]).map(|state| Self::new(run, state)),
        })?;
        Ok(Self { head, ..so_far.ok_or_else(|| DriveError::UnknownRun(run.into()))? })
    }

    fn new(run: &str, state: State) -> Self {
        let (timeline, criteria, findings) = Default::default();
        Self { run: run.into(), head: None, state, timeline, criteria, findings, change: None }
    }

    fn take(&mut self, at: Timestamp, event: Event) {
        // A later process may write the others, and a step that crashed did not last until then.
        let is_within_step = match &event {
            Event::Halted { halt } => halt.reason != Reason::Cancelled,
            event => matches!(event, Event::Heard { .. } | Event::Noted { .. } | Event::Ended { .. }),
        };
        if is_within_step {
            self.timeline.reach(at);
        }
        let (timeline, resumes) = (&mut self.timeline, matches!(event, Event::Resumed { .. }));
        match &event {
            Event::Began { step } => {
                self.criteria.begin();
                timeline.begin(at, &self.state, step);
            }
            Event::Assigned { who } => timeline.assign(who),
            Event::Heard { spent, record, .. } => {
                spent.iter().for_each(|spent| timeline.spend(*spent));
                Passage::heard(record).into_iter().for_each(|passage| timeline.add(passage));
            }
            Event::Noted { about, detail } => self.note(about, detail),
            Event::Ended { outcome } => self.end(outcome),
            Event::ChangedApproach { .. } => timeline.mark("rethink", Tone::Wary, RETHINK, ""),
            Event::Edited { .. } => timeline.mark("edits", Tone::Busy, EDITS, ""),
            Event::Halted { halt } => {
                timeline.break_off();
                let (name, tone) = if halt.reason.parks() { ("parked", Tone::Wary) } else { ("stopped", Tone::Bad) };
                timeline.mark(name, tone, &format!("{} ({})", reason(halt.reason), halt.reason), &halt.detail);
            }
            Event::Resumed { grant } => {
                timeline.break_off();
                let result = if grant.note.is_some() { "with a note" } else { "" };
                timeline.mark("resumed", Tone::Busy, result, grant.note.as_deref().unwrap_or_default());
            }
            _ => {}
        }
        self.state.apply(event);
        if let Some(open) = self.state.open.as_ref().filter(|_| resumes) {
            self.timeline.begin(at, &self.state, &open.step);
        }
    }

    fn end(&mut self, outcome: &Outcome) {
        let Some(open) = &self.state.open else { return };
        if let Outcome::Reviewed { findings, .. } = outcome {
            self.findings.of_reviewer(self.timeline.number(), findings);
        }
        self.criteria.take(self.timeline.number(), &self.state, &open.step, outcome);
        self.timeline.end(&open.step, outcome);
    }

    fn note(&mut self, about: &str, detail: &Value) {
        let step = self.state.open.as_ref().map(|open| &open.step);
        match about {
            "diff" => {
                let patch = detail["patch"].as_str().unwrap_or_default();
                self.change = Some((self.timeline.number(), Diff::read(patch, DIFF_FILES, DIFF_LINES)));
                self.timeline.add(Passage::judged(patch));
            }
            "commands" => {
                let commands: Vec<Command> = from_value(detail.clone()).unwrap_or_default();
                self.criteria.note_commands(step, commands.iter().map(|command| &command.ran));
                commands.into_iter().for_each(|command| self.timeline.add(Passage::command(command)));
            }
            // An early look at a unit that nobody has begun finds no fault of anyone's.
            "verdict" if matches!(step, Some(Step::Verify(verify)) if verify.occasion == Occasion::Early) => {}
            "verdict" => {
                let findings: Vec<Finding> = from_value(detail["findings"].clone()).unwrap_or_default();
                self.criteria.note_findings(&findings);
                if let Some((_, diff)) = &mut self.change {
                    findings.iter().filter_map(Finding::gap).for_each(|gap| diff.mark(&gap));
                }
                self.findings.of_gate(self.timeline.number(), findings);
            }
            FORMAT_NOTE => self.timeline.formatted(&outline(detail)),
            _ => self.timeline.mark("notice", Tone::Wary, about, &outline(detail)),
        }
    }
}
