//! The steps of a run, and what each can come to.

use std::fmt;
use std::path::PathBuf;

use proofrun_config::Role;
use proofrun_model::{Declaration, Gap};
use serde::{Deserialize, Serialize};

use crate::{Claim, Dispute, Implemented, Objection, Plan};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(tag = "name", rename_all = "kebab-case")]
pub enum Step {
    Provision,
    Baseline,
    Agent(Call),
    /// The gate runs the new tests on the base.
    Probe,
    Verify(Verify),
    Sign,
    Commit,
    Promote,
    /// Pushes, and opens or updates the pull request.
    Publish,
    /// Tells the ticket, or answers the comments that a follow-up took.
    Announce,
}

/// One attempt by an agent.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Call {
    pub job: Job,
    /// Whose attempt this spends.
    pub task: Task,
    pub attempt: u32,
    pub conversation: Conversation,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Job {
    Plan,
    PlanReview,
    Tests,
    Implement,
    /// One part of the diff, from 0.
    Review {
        part: u32,
    },
    Arbitrate(Question),
}

/// Tests that may be at fault, for the reviewer to rule on.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Question {
    pub disputes: Vec<Dispute>,
    /// Criteria whose held-out test cannot load, or has failed the same way twice.
    pub held_out: Vec<u32>,
}

/// What attempts are counted against. Each plan, diff or dispute that goes before a reviewer is a task of its own.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Task {
    /// Numbered by how often the user has sent a plan back.
    Plan(u32),
    Tests,
    Unit(usize),
    /// Everything that follows a red widen or a blocking review.
    Repair,
    /// Numbered by the verdicts that reviewers have given so far.
    Review(u32),
}

/// Attempts with the same number share an agent's context.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Conversation(pub u32);

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Verify {
    /// A unit, or the repair step.
    pub task: Task,
    /// Whether this is the widen too: every check of every component.
    pub full: bool,
    pub occasion: Occasion,
}

/// Why a tree goes to the gate.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Occasion {
    /// The implementer stopped. Only this counts as a round.
    Round,
    TurnCap,
    /// An earlier unit may have done this one's work.
    Early,
    /// The acceptance tests were rewritten.
    NewTests,
    /// The user edited the work.
    Edits,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(tag = "is", rename_all = "kebab-case")]
pub enum Outcome {
    Provisioned,
    Measured {
        /// What is red on the base, in words for an agent.
        red: Option<String>,
        /// Why the suite proves nothing, if it does not.
        unusable: Option<String>,
    },
    Planned {
        plan: Plan,
    },
    Reviewed {
        findings: Vec<Objection>,
        /// How many parts the subject has.
        parts: u32,
    },
    Wrote {
        suite: Suite,
    },
    Implemented {
        tree: String,
        result: Implemented,
        /// Whether the turn cap ended the attempt.
        capped: bool,
    },
    Blocked {
        why: String,
    },
    /// An attempt that gave nothing to judge: a malformed result, a crash or a time-out.
    #[serde(rename = "fumbled")]
    AgentFailed {
        problem: String,
    },
    /// The tests are usable, and frozen as they are here.
    Probed {
        suite: Suite,
    },
    Passed(Pass),
    Failed(Failure),
    Signed {
        receipt: PathBuf,
    },
    Committed {
        commit: String,
    },
    Promoted {
        branch: String,
    },
    Published {
        /// There is none where the ticket has a tracker and the repository no forge.
        publication: Option<Publication>,
    },
    Announced {
        /// What was done, in words, if anybody was told anything.
        told: Option<String>,
    },
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Publication {
    pub url: String,
    /// Why the pull request is a draft. With no reason, it is ready.
    pub draft: Vec<String>,
    /// What the one look at CI saw.
    pub ci: String,
    /// The remote branch that it is for, where that is not the one that `verify` takes by default.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub target: Option<String>,
}

/// The acceptance tests.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Suite {
    /// The base with every test and support file.
    pub tree: String,
    pub claims: Vec<Claim>,
    pub test_changes: Vec<Declaration>,
    /// The files that the implementer must leave as they are.
    pub frozen: Vec<String>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Pass {
    /// The implementer's tree, once formatted.
    pub work: String,
    /// The tree that passed: `work` and the held-out tests.
    pub tree: String,
    /// What the gate can sign, after a widen.
    pub evidence: Option<String>,
    /// The declarations that excused a change to an existing test.
    pub test_changes: Vec<Declaration>,
    /// The unplanned files that are in the change, with their reasons.
    pub extra_files: Vec<Declaration>,
    /// What the gate noticed without blocking, for the reviewer.
    pub notes: Vec<String>,
    /// What the gate could not see, for the reviewer.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub blind_spots: Vec<String>,
    /// Whether the next unit's files have changed and it has tests, so that it may be done already.
    pub next_started: bool,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub proof: Option<Box<Proved>>,
}

/// What the proof layer made of a tree that passed. No held-out test took part.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Proved {
    pub counts: proofrun_model::Proof,
    pub gaps: Vec<Gap>,
    /// The criteria that have a test which proves nothing.
    pub hollow: Vec<u32>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Failure {
    pub signature: String,
    /// The few lines that matter, in words for an agent.
    pub text: String,
    /// The criteria whose tests failed, or cannot be used.
    pub criteria: Vec<u32>,
    /// The implementer's tree, once formatted.
    pub work: Option<String>,
    pub held_out: Option<HeldOut>,
    /// Whether only the widen's own checks are red: the type check and lint.
    #[serde(rename = "widen_only")]
    pub static_checks_only: bool,
    /// The criteria whose acceptance tests prove nothing, where proof is required.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub hollow: Vec<u32>,
}

/// How a held-out test failed.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum HeldOut {
    Failed,
    CannotLoad,
}

impl Job {
    pub fn role(&self) -> Role {
        match self {
            Self::Plan => Role::Plan,
            Self::PlanReview => Role::PlanReview,
            Self::Tests => Role::Tests,
            Self::Implement => Role::Implement,
            Self::Review { .. } | Self::Arbitrate(_) => Role::Review,
        }
    }
}

impl Step {
    pub fn name(&self) -> &'static str {
        match self {
            Self::Provision => "provision",
            Self::Baseline => "baseline",
            Self::Agent(call) => call.job.role().name(),
            Self::Probe => "probe",
            Self::Verify(Verify { task: Task::Repair, .. }) => "widen",
            Self::Verify(_) => "verify",
            Self::Sign => "sign",
            Self::Commit => "commit",
            Self::Promote => "deliver",
            Self::Publish => "publish",
            Self::Announce => "announce",
        }
    }
}

impl Suite {
    pub fn hidden(&self) -> impl Iterator<Item = &str> {
        self.claims.iter().filter(|claim| claim.held_out).map(|claim| claim.id.file.as_str())
    }
}

impl fmt::Display for Task {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Plan(_) => out.write_str("the plan"),
            Self::Tests => out.write_str("the tests"),
            Self::Unit(index) => write!(out, "unit {}", index + 1),
            Self::Repair => out.write_str("the repair"),
            Self::Review(_) => out.write_str("the review"),
        }
    }
}
