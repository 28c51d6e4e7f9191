//! Where a run stands, as `--json` prints it and the journal's index keeps it. Fields are added, never changed.

use std::fmt;
use std::path::PathBuf;

use jiff::Timestamp;
use proofrun_engine::{Reason, Rest, Route, State};
use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Summary {
    pub id: String,
    pub outcome: Standing,
    pub reason: Option<Reason>,
    pub branch: Option<String>,
    pub receipt: Option<PathBuf>,
    pub pull_request: Option<String>,
    /// The step that has begun and not ended.
    pub step: Option<String>,
    /// The reason, in words.
    pub detail: Option<String>,
    /// When the limit that parked the run resets.
    pub resets_at: Option<Timestamp>,
    /// The branch that holds the work of a stopped run.
    pub unverified: Option<String>,
    pub commit: Option<String>,
    pub title: String,
    pub command: Route,
    pub repository: PathBuf,
    pub started_at: Timestamp,
    pub tokens: u64,
    /// US dollars, or null where a price is unknown.
    pub cost: Option<f64>,
    /// What the proof layer measured on the tree that passed.
    pub proof: Option<proofrun_model::Proof>,
    /// Whether this is a worker's copy of a submitted run.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub on_workers: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Standing {
    Delivered,
    NothingToDo,
    Stopped,
    Parked,
    Running,
    /// Its process is gone, and `resume` takes it up.
    Crashed,
}

impl Summary {
    pub(crate) fn of(id: &str, started_at: Timestamp, state: &State) -> Self {
        let (halt, delivery, spent) = (state.halt(), &state.delivery, state.total_spent());
        let outcome = match &state.rest {
            None => Standing::Running,
            Some(Rest::Finished) if delivery.branch.is_some() => Standing::Delivered,
            Some(Rest::Finished) => Standing::NothingToDo,
            Some(Rest::Halted(halt)) if halt.reason.parks() => Standing::Parked,
            Some(Rest::Halted(_)) => Standing::Stopped,
        };
        let promoted = delivery.branch.is_some();
        Self {
            id: id.into(),
            outcome,
            reason: halt.map(|halt| halt.reason),
            branch: delivery.branch.clone(),
            receipt: delivery.receipt.clone().filter(|_| promoted),
            pull_request: delivery.publication.as_ref().map(|publication| publication.url.clone()),
            step: state.open.as_ref().map(|open| open.step.name().into()),
            detail: halt.map(|halt| halt.detail.clone()),
            resets_at: halt.and_then(|halt| Timestamp::from_second(halt.until?).ok()),
            unverified: delivery.unverified.clone().filter(|_| !promoted).map(|(branch, _)| branch),
            commit: delivery.commit.clone().filter(|_| promoted),
            title: state.spec.title().into(),
            command: state.spec.route,
            repository: state.spec.repository.clone(),
            started_at,
            tokens: spent.tokens,
            cost: spent.whole_cost(),
            proof: state.proof().map(|proof| proof.counts.clone()),
            on_workers: state.spec.options.on_workers,
        }
    }
}

impl fmt::Display for Standing {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.serialize(out)
    }
}
