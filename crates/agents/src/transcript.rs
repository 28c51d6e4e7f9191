//! A conversation as it grows during one call: every record goes to the sink, and spending is added up.

use crate::{Call, Ending, Record, Sink, SinkError, Usage};

const ACTIVITY_CHARS: usize = 100;

pub(crate) struct Transcript<'a> {
    pub(crate) sink: &'a mut dyn Sink,
    call: &'a Call<'a>,
    /// What this call has added to the history.
    added: Vec<Record>,
    /// What this call has spent.
    pub(crate) spent: Usage,
}

impl<'a> Transcript<'a> {
    /// Runs `work`, and stores the ending that it comes to.
    pub(crate) fn keep(
        call: &'a Call<'a>,
        sink: &'a mut dyn Sink,
        work: impl FnOnce(&mut Self) -> Result<Ending, Halt>,
    ) -> Result<Ending, SinkError> {
        let mut transcript = Self { sink, call, added: Vec::new(), spent: Usage::default() };
        let ending = match work(&mut transcript) {
            Ok(ending) | Err(Halt::Ended(ending)) => ending,
            Err(Halt::Sink(error)) => return Err(error),
        };
        transcript.record(Record::Ended { ending: ending.clone() })?;
        Ok(ending)
    }

    /// The whole conversation, earlier calls included.
    pub(crate) fn records(&self) -> impl DoubleEndedIterator<Item = &Record> {
        self.call.history.iter().chain(&self.added)
    }

    pub(crate) fn record(&mut self, record: Record) -> Result<(), SinkError> {
        self.spent = self.spent + record.usage().copied().unwrap_or_default();
        self.added.push(record.clone());
        self.sink.record(record)
    }

    pub(crate) fn say(&mut self, text: &str) -> Result<(), SinkError> {
        self.record(Record::Prompt { role: self.call.role, text: text.into() })
    }

    pub(crate) fn notice(&mut self, text: String) -> Result<(), SinkError> {
        self.activity(&text);
        self.record(Record::Notice { text })
    }

    /// Reports the hosts that the sandbox refused.
    pub(crate) fn refused(&mut self, hosts: &[String]) -> Result<(), SinkError> {
        proofrun_sandbox::explain_refusal(hosts).map_or(Ok(()), |text| self.warn(text))
    }

    /// Tells the user, once in a conversation.
    pub(crate) fn warn(&mut self, text: String) -> Result<(), SinkError> {
        let notice = Record::Notice { text: text.clone() };
        if self.records().any(|record| *record == notice) {
            return Ok(());
        }
        self.sink.warn(&text);
        self.record(notice)
    }

    /// A model wrote some of `text`, so it must not reach the terminal as escape sequences.
    pub(crate) fn activity(&mut self, text: &str) {
        let line = text.lines().map(str::trim).find(|line| !line.is_empty()).unwrap_or_default();
        let line: String = line.chars().map(|c| if c.is_control() { ' ' } else { c }).take(ACTIVITY_CHARS).collect();
        if !line.is_empty() {
            self.sink.activity(&line);
        }
    }

    pub(crate) fn checkpoint(&mut self) -> Result<(), SinkError> {
        if self.call.role.writes() { self.sink.checkpoint() } else { Ok(()) }
    }

    /// Ends the call if it is cancelled, out of time or out of budget.
    pub(crate) fn check_bounds(&self) -> Result<(), Ending> {
        let over_budget = self.call.budget.is_used_up_by(&self.spent).then_some(Ending::OverBudget);
        self.call.interruption().or(over_budget).map_or(Ok(()), Err)
    }
}

/// Why a call's work breaks off early.
pub(crate) enum Halt {
    Ended(Ending),
    Sink(SinkError),
}

impl Halt {
    pub(crate) fn crashed(detail: impl ToString) -> Self {
        Self::Ended(Ending::Crashed { detail: detail.to_string() })
    }
}

impl From<Ending> for Halt {
    fn from(ending: Ending) -> Self {
        Self::Ended(ending)
    }
}

impl From<SinkError> for Halt {
    fn from(error: SinkError) -> Self {
        Self::Sink(error)
    }
}

impl From<std::io::Error> for Halt {
    fn from(error: std::io::Error) -> Self {
        Self::crashed(format!("cannot use the agent's own folder: {error}"))
    }
}

impl From<proofrun_sandbox::SandboxError> for Halt {
    fn from(error: proofrun_sandbox::SandboxError) -> Self {
        Self::crashed(error)
    }
}

impl From<crate::AgentError> for Halt {
    fn from(error: crate::AgentError) -> Self {
        Self::Ended(Ending::AuthFailed { advice: error.to_string() })
    }
}
