//! The trait behind which every kind of agent stands, and what passes through it.

use std::collections::BTreeMap;
use std::path::Path;

use proofrun_config::Role;
use proofrun_sandbox::{Cancel, Deadline, Policy, Sandbox};
use serde_json::Value;

use crate::{AgentError, Budget, Ending, Identity, Record, SinkError};

/// The most that an agent's result may hold.
pub const MAX_RESULT_BYTES: usize = 1 << 20;

pub trait Agent: Send + Sync {
    fn identity(&self) -> &Identity;

    /// Checks that the program, key or login is there. It calls no model.
    fn preflight(&self) -> Result<(), AgentError>;

    /// Checks all that can be checked for free, and says what it found. `scratch` is a folder that it may write.
    fn examine(&self, sandbox: &Sandbox, scratch: &Path) -> Result<String, AgentError>;

    /// The keys and tokens that this agent holds right now. They change when a login is refreshed.
    fn secrets(&self) -> Vec<String>;

    /// Works until the agent stops or is stopped. No process of the call outlives it.
    fn call(&self, call: &Call<'_>, sink: &mut dyn Sink) -> Result<Ending, SinkError>;

    /// After a crash: the ending that is already in `records`, so that nothing is bought twice.
    ///
    /// Give it the records of the one call that was under way, not those of the whole conversation.
    fn concluded(&self, records: &[Record]) -> Option<Ending> {
        match records.last() {
            Some(Record::Ended { ending }) => Some(ending.clone()),
            _ => None,
        }
    }
}

/// One attempt of one role, or the rest of it after a park.
#[derive(Clone, Copy)]
pub struct Call<'a> {
    pub role: Role,
    /// All that a fresh conversation needs, the last failure included. An agent with no memory always gets this.
    pub prompt: &'a str,
    /// What to say instead where `history` can be continued. With `None`, `prompt` is said again.
    pub follow_up: Option<&'a str>,
    /// Every earlier record of this conversation, in order. It is empty for a fresh one.
    pub history: &'a [Record],
    /// The last call was parked, interrupted or cut off and now goes on, so there is nothing new to say.
    pub resumed: bool,
    /// Model calls left in this attempt; see [`Record::is_turn`]. It binds only the built-in loop.
    pub turns: u32,
    /// The JSON Schema of the result: an object with `properties`, and no `oneOf` or `anyOf` at its top.
    /// Each kind of agent adds its own words on how to hand the result in.
    pub schema: &'a Value,
    pub worktree: &'a Path,
    pub sandbox: &'a Sandbox,
    /// What the role's commands may reach. An agent's program also gets its service, its own files and `home`.
    pub policy: &'a Policy,
    /// Variables for the role's commands.
    pub env: &'a BTreeMap<String, String>,
    /// A folder that lasts as long as the conversation, and that `policy` hides. It need not exist yet.
    pub home: &'a Path,
    pub budget: Budget,
    pub deadline: Deadline,
    pub cancel: &'a Cancel,
}

/// Where a call reports what happens.
pub trait Sink {
    /// Stores a record. It is durable when this returns.
    fn record(&mut self, record: Record) -> Result<(), SinkError>;

    /// One short line for the progress display. It holds no control characters.
    fn activity(&mut self, text: &str);

    /// Something that the user should see even after the progress display has moved on.
    fn warn(&mut self, _text: &str) {}

    /// Tools may have edited the worktree.
    fn checkpoint(&mut self) -> Result<(), SinkError>;

    /// A token that was issued during the call, and that must be scrubbed like those of [`Agent::secrets`].
    fn secret(&mut self, _value: &str) {}

    /// The text without the run's secrets, for a model to read.
    fn mask(&self, text: &str) -> String {
        text.into()
    }
}

impl Call<'_> {
    /// Whether the role is pointless without a result.
    pub(crate) fn needs_result(&self) -> bool {
        self.role != Role::Implement
    }

    /// Why the call must end now, if it must.
    pub(crate) fn interruption(&self) -> Option<Ending> {
        if self.cancel.is_cancelled() {
            Some(Ending::Cancelled)
        } else {
            self.deadline.has_passed().then_some(Ending::TimedOut)
        }
    }
}
