//! What the journal records. This is a stored format: fields and variants are added, never changed.

use std::fmt;
use std::ops::AddAssign;
use std::path::PathBuf;

use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::{Conversation, Implemented, Outcome, RunSpec, Step, Task};

/// What the note is about that says, in a sentence, what the formatter did.
pub const FORMAT_NOTE: &str = "format";

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(tag = "event", rename_all = "kebab-case")]
pub enum Event {
    Started {
        #[serde(rename = "charter")]
        spec: Box<RunSpec>,
    },
    /// The intent to take a step. An agent's attempt is spent here, before it begins.
    Began {
        step: Step,
    },
    Ended {
        outcome: Outcome,
    },
    /// The task's edits are rolled back, and its next attempt has a fresh context.
    ChangedApproach {
        task: Task,
    },
    /// The agent that takes the open step.
    Assigned {
        who: Who,
    },
    /// A prompt, reply, tool call or tool output, as its agent stores it.
    Heard {
        conversation: Conversation,
        spent: Option<Spent>,
        record: Value,
    },
    /// The files of an attempt that is under way.
    Checkpoint {
        tree: String,
    },
    /// Evidence for the audit trail, such as a diff or a command with its output. It decides nothing.
    Noted {
        about: String,
        detail: Value,
    },
    /// The run stops or parks.
    Halted {
        halt: Halt,
    },
    /// The unverified work is on this branch of the user's repository.
    HandedOver {
        branch: String,
        commit: String,
    },
    /// The ticket or the pull request has been told why the run stopped.
    StopAnnounced,
    /// The user changed the work while the run was halted.
    Edited {
        tree: String,
        reasons: Implemented,
    },
    /// The repository has moved, or a worker has taken the run up in its clone. It and the receipt are now here.
    Moved {
        repository: PathBuf,
        receipt: Option<PathBuf>,
    },
    Resumed {
        grant: Grant,
    },
    /// The branch is delivered, or there was nothing to do.
    Finished,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Halt {
    pub reason: Reason,
    pub detail: String,
    /// The task that ran out, which a grant goes to.
    pub task: Option<Task>,
    /// When a limit resets, in seconds since 1970.
    pub until: Option<i64>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Reason {
    ProvisionFailed,
    AttemptsExhausted,
    SameFailure,
    CriterionUntestable,
    NoProgress,
    CostExhausted,
    Blocked,
    BaselineUnusable,
    AuthFailed,
    PublishRefused,
    Cancelled,
    LimitReached,
    Unreachable,
    AwaitingApproval,
    Interrupted,
}

/// An agent, as a receipt names it.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Who {
    pub name: String,
    pub kind: String,
    pub provider: Option<String>,
    pub model: Option<String>,
}

/// What the user gives a run with `resume`.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Grant {
    pub attempts: u32,
    pub tokens: u64,
    /// US dollars.
    pub cost: f64,
    pub note: Option<String>,
    pub accept_baseline: bool,
}

/// Tokens and money.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Spent {
    pub tokens: u64,
    /// US dollars, for the calls whose price is known.
    pub cost: f64,
    /// Above zero while some price is unknown. A bill that prices tokens counted earlier brings it down again.
    pub unpriced: i64,
}

impl Halt {
    pub fn new(reason: Reason, detail: impl Into<String>) -> Self {
        Self { reason, detail: detail.into(), task: None, until: None }
    }
}

impl Reason {
    /// Whether the run only waits, so that a plain `resume` is expected.
    pub fn parks(self) -> bool {
        matches!(self, Self::LimitReached | Self::Unreachable | Self::AwaitingApproval | Self::Interrupted)
    }
}

impl fmt::Display for Reason {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.serialize(out)
    }
}

impl Spent {
    /// US dollars, unless a price is unknown and `cost` is only a floor.
    pub fn whole_cost(&self) -> Option<f64> {
        (self.unpriced <= 0).then_some(self.cost)
    }
}

impl AddAssign for Spent {
    fn add_assign(&mut self, more: Self) {
        self.tokens = self.tokens.saturating_add(more.tokens);
        self.cost += more.cost;
        self.unpriced = self.unpriced.saturating_add(more.unpriced);
    }
}
