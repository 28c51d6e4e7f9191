//! An agent's conversation, read back from the journal.

use proofrun_agents::Record;
use proofrun_engine::{Conversation, Event, Step};

use crate::Result;
use crate::logbook::{Logbook, decode};

/// The note on an attempt that proofrun's own death cut off.
pub(crate) const CUT_OFF: &str = "cut-off";

#[derive(Default)]
pub(crate) struct Transcript {
    pub(crate) records: Vec<Record>,
    /// Where those of the latest attempt start.
    attempt: usize,
    /// Where the agent was last given something new to do. An attempt that is cut off is spent, but the next one
    /// carries on with the same request, so that a reply which was stored and not yet acted on is not bought again.
    request: usize,
}

impl Transcript {
    /// What the agent that last had this conversation said and was told. Another agent cannot go on with it.
    pub(crate) fn read(log: &Logbook, wanted: Conversation) -> Result<Self> {
        let (mut transcript, mut owner, mut current, mut was_cut_off) = (Self::default(), None, false, false);
        log.journal.read(&log.id, None, |entry| {
            match decode(&log.id, &entry.body)? {
                Event::Began { step } => {
                    current = matches!(step, Step::Agent(call) if call.conversation == wanted);
                    if current {
                        transcript.attempt = transcript.records.len();
                        transcript.request = if was_cut_off { transcript.request } else { transcript.attempt };
                    }
                    was_cut_off = false;
                }
                Event::Noted { about, .. } if about == CUT_OFF => was_cut_off = current,
                Event::Resumed { grant } if grant.note.is_some() => {
                    (transcript.request, was_cut_off) = (transcript.records.len(), false);
                }
                Event::Assigned { who } if current && owner.as_ref() != Some(&who) => {
                    (transcript, owner) = (Self::default(), Some(who));
                }
                Event::Heard { record, .. } if current => {
                    transcript.records.push(decode(&log.id, &record.to_string())?);
                }
                _ => {}
            }
            Result::Ok(())
        })?;
        Ok(transcript)
    }

    /// The model calls of the latest attempt.
    pub(crate) fn turns(&self) -> u32 {
        self.records[self.attempt..].iter().filter(|record| record.is_turn()).count() as u32
    }

    /// Empty until the agent has been told what is wanted of it now.
    pub(crate) fn of_request(&self) -> &[Record] {
        &self.records[self.request..]
    }
}
