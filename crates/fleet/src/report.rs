//! Where a submitted run stands, as `--json` prints it and Temporal keeps it. Fields are added, never changed.

use std::fmt;
use std::path::PathBuf;

use jiff::Timestamp;
use proofrun_driver::{Standing, Summary};
use proofrun_engine::{Reason, State};
use proofrun_model::clip;
use serde::{Deserialize, Serialize};

use crate::Origin;

/// Temporal indexes each report, so the words in one are cut to this.
const MOST_CHARS: usize = 2000;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Report {
    pub id: String,
    pub outcome: Outcome,
    /// A run's own reason, or [`Self::ERROR`].
    pub reason: Option<String>,
    /// On the origin.
    pub branch: Option<String>,
    /// Where the command that prints this has saved it.
    pub receipt: Option<PathBuf>,
    pub pull_request: Option<String>,
    pub detail: Option<String>,
    pub resets_at: Option<Timestamp>,
    pub commit: Option<String>,
    pub title: String,
    pub repository: Origin,
    pub started_at: Timestamp,
    pub tokens: u64,
    pub cost: Option<f64>,
    /// The step that is under way, or at which the run halted.
    pub step: Option<String>,
    /// The worker that has the run, or had it last.
    pub worker: Option<String>,
    /// Whether the store holds the run.
    pub stored: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Outcome {
    /// It waits for a free worker.
    Queued,
    Running,
    Delivered,
    NothingToDo,
    Stopped,
    Parked,
}

/// What a worker hands back, and a workflow in its turn.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Ending {
    pub(crate) report: Report,
    /// The receipt's own text.
    pub(crate) receipt: Option<String>,
}

impl Report {
    /// The reason of a run that could not start, or that no worker could go on with.
    pub const ERROR: &str = "error";

    pub(crate) fn new(id: String, title: String, repository: Origin) -> Self {
        Self {
            id,
            outcome: Outcome::Queued,
            reason: None,
            branch: None,
            receipt: None,
            pull_request: None,
            detail: None,
            resets_at: None,
            commit: None,
            title,
            repository,
            started_at: Timestamp::now(),
            tokens: 0,
            cost: None,
            step: None,
            worker: None,
            stored: false,
        }
    }

    pub fn is_for(&self, reason: Reason) -> bool {
        self.reason == Some(reason.to_string())
    }

    pub(crate) fn going(self, outcome: Outcome) -> Self {
        Self { outcome, reason: None, detail: None, resets_at: None, ..self }
    }

    pub(crate) fn halted(self, outcome: Outcome, reason: impl ToString, detail: &str) -> Self {
        Self { reason: Some(reason.to_string()), detail: Some(clip(detail, MOST_CHARS)), ..self.going(outcome) }
    }

    pub(crate) fn cancelled(self) -> Self {
        self.halted(Outcome::Stopped, Reason::Cancelled, "The run was cancelled.")
    }

    /// Takes in how far the run has come.
    pub(crate) fn follow(&mut self, state: &State) {
        let spent = state.total_spent();
        (self.tokens, self.cost, self.stored) = (spent.tokens, spent.whole_cost(), true);
        self.title = state.spec.title().into();
        self.step = state.open.as_ref().map(|open| open.step.name().into());
    }

    /// For a run at rest. The submitter cannot read its journal, so `detail` has the plan or the last failure too.
    pub(crate) fn ended(mut self, summary: &Summary, state: &State) -> Self {
        self.follow(state);
        let more = match (summary.reason, &state.planning.plan) {
            (Some(Reason::AwaitingApproval), Some(plan)) => {
                let units = plan.units.iter().map(|unit| format!("\n- {} ({})", unit.title, unit.files.join(", ")));
                Some(format!("{}{}", plan.summary, units.collect::<String>()))
            }
            (Some(reason), _) if !reason.parks() => {
                state.agent_failure.clone().or_else(|| state.building.failure.clone()).or(state.testing.failure.clone())
            }
            _ => None,
        };
        let outcome = match summary.outcome {
            Standing::Delivered => Outcome::Delivered,
            Standing::NothingToDo => Outcome::NothingToDo,
            Standing::Stopped => Outcome::Stopped,
            Standing::Parked => Outcome::Parked,
            Standing::Running | Standing::Crashed => Outcome::Queued,
        };
        let delivered = outcome == Outcome::Delivered;
        Self {
            outcome,
            reason: summary.reason.map(|reason| reason.to_string()),
            branch: delivered.then(|| state.spec.branch.clone()),
            pull_request: summary.pull_request.clone(),
            detail: summary
                .detail
                .clone()
                .into_iter()
                .chain(more)
                .reduce(|a, b| a + "\n\n" + &b)
                .map(|it| clip(&it, MOST_CHARS)),
            resets_at: summary.resets_at,
            commit: summary.commit.clone().filter(|_| delivered),
            ..self
        }
    }
}

impl From<Report> for Ending {
    fn from(report: Report) -> Self {
        Self { report, receipt: None }
    }
}

impl fmt::Display for Outcome {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.serialize(out)
    }
}
