//! What a run was started with. Nothing changes it afterwards.

use std::path::PathBuf;

use proofrun_config::Limits;
use serde::{Deserialize, Serialize};

use crate::{FollowUp, Ticket};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct RunSpec {
    pub route: Route,
    /// The ticket or bug report. A `fix` of whatever is red has none.
    pub ticket: Option<Ticket>,
    /// Tells a rerun of this ticket from another ticket with the same title.
    pub key: String,
    /// The root of the user's checkout.
    pub repository: PathBuf,
    pub base: String,
    pub base_tree: String,
    /// The name that the delivery asks for.
    pub branch: String,
    pub limits: Limits,
    pub options: Options,
    /// The ticket's tracker and the forge, in the driver's terms. A run without any ends at its local branch.
    #[serde(default)]
    pub links: Option<serde_json::Value>,
    #[serde(default)]
    pub follow_up: Option<FollowUp>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Route {
    Run,
    Fix,
    FollowUp,
}

/// The flags that a resumed run keeps.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Options {
    pub approve: bool,
    pub accept_baseline: bool,
    pub no_sandbox: bool,
    pub no_cache: bool,
    pub no_pr: bool,
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub no_proof: bool,
    /// Whether workers drive the run, so that it is stored off this machine and its branch is always pushed.
    pub on_workers: bool,
    /// What to start from, as the user named it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub base: Option<String>,
    /// The user's name for the delivery's branch.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub branch: Option<String>,
    pub test: Option<String>,
    pub agent: Option<String>,
    pub reviewer: Option<String>,
    pub model: Option<String>,
    /// What no agent or command of the run may read, beyond what the user's settings hide.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub hide: Vec<PathBuf>,
}

impl Route {
    pub fn default_attempts(self) -> u32 {
        match self {
            Self::Run | Self::FollowUp => 3,
            Self::Fix => 5,
        }
    }
}

impl RunSpec {
    pub fn title(&self) -> &str {
        self.ticket.as_ref().map_or("Fix the red build", |ticket| &ticket.title)
    }

    /// Whether the job is to make green whatever is red on the base.
    pub fn must_fix_baseline(&self) -> bool {
        self.ticket.is_none()
    }
}
