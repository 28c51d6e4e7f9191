//! The record of one task: attempts spent, failures seen, and whether it is getting anywhere.

use std::collections::BTreeSet;

use crate::{Conversation, Objection};

/// Rounds without progress that stop a run.
pub(crate) const STALL_LIMIT: u32 = 3;

/// Why an attempt did not finish its task.
#[derive(Clone, Debug, PartialEq)]
pub enum Setback {
    /// The gate's findings.
    Gate(String),
    /// A reviewer's blocking findings.
    Review(Vec<Objection>),
    /// A malformed result, a crash or a time-out.
    AgentFailure(String),
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Attempts {
    pub spent: u32,
    pub granted: u32,
    /// What each attempt said that it did, and why that was not enough.
    pub tried: Vec<(Option<String>, Setback)>,
    /// Whether the approach has changed, so that the agent must be told what was tried.
    pub restarted: bool,
    pub(crate) conversation: Option<Conversation>,
    seen: BTreeSet<String>,
    /// The last round's signature.
    last: Option<String>,
    /// Whether the last two rounds failed alike.
    pub(crate) repeated: bool,
    /// Whether the approach changed after the last round.
    just_restarted: bool,
    /// Whether the first round of a new approach failed as the old one did.
    pub(crate) stuck: bool,
    /// Rounds since the last progress.
    pub(crate) stalled: u32,
}

impl Attempts {
    /// Records a red result. Only a round, an attempt that its agent ended, moves the bounds.
    pub(crate) fn failed(&mut self, signature: &str, round: bool) {
        let progress = self.seen.insert(signature.into());
        if progress {
            self.stalled = 0;
        }
        if round {
            self.repeated = self.last.as_deref() == Some(signature);
            self.stuck = self.repeated && self.just_restarted;
            self.just_restarted = false;
            self.last = Some(signature.into());
            self.stalled += u32::from(!progress);
        }
    }

    pub(crate) fn change_approach(&mut self) {
        (self.repeated, self.restarted, self.just_restarted) = (false, true, true);
        self.conversation = None;
    }

    /// Forgets the run of failures, once something has happened that could end it.
    pub(crate) fn start_afresh(&mut self) {
        (self.repeated, self.just_restarted, self.stuck) = (false, false, false);
        self.last = None;
        self.stalled = 0;
    }
}

/// Whether successive reviews of one subject close any finding.
#[derive(Clone, Debug, Default, PartialEq)]
pub(crate) struct Reviews {
    open: BTreeSet<String>,
    pub(crate) stalled: u32,
}

impl Reviews {
    pub(crate) fn blocked(&mut self, findings: &[Objection]) {
        let open = findings.iter().map(gist).collect();
        let progress = self.open.is_empty() || !self.open.is_subset(&open);
        self.stalled = if progress { 0 } else { self.stalled + 1 };
        self.open = open;
    }
}

/// A finding less its line, case and punctuation.
fn gist(finding: &Objection) -> String {
    let words = finding.text.to_lowercase().replace(|c: char| !c.is_alphanumeric(), "");
    format!("{}:{words}", finding.file.as_deref().unwrap_or_default())
}
