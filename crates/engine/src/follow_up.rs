//! A run that takes up a pull request, or a local branch, where an earlier one left it.
//!
//! Whatever people or CI object to is treated as a blocking review of a change that is already written. The base stays
//! a commit of the target branch, so the gate judges the whole pull request again and the new receipt verifies there.

use std::collections::BTreeSet;

use proofrun_model::{Declaration, clip};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::state::Standing;
use crate::ticket::{one_line, shorten};
use crate::{Objection, Occasion, Plan, RunSpec, State, Suite, Who};

/// A request may hold a CI job's log, which later follow-ups have no use for.
const EARLIER_REQUEST_CHARS: usize = 2000;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct FollowUp {
    /// The branch's tip.
    pub head: String,
    /// Whether the tip carries a receipt for its own tree, as it does unless somebody pushed since.
    pub signed: bool,
    /// Whether the base is being merged in, because it conflicts.
    pub merging: bool,
    /// The tree that the work starts from, conflict markers included.
    pub tree: String,
    /// Request 1 comes first.
    pub requests: Vec<Objection>,
    /// One unit, with the criteria and proofs of the earlier run.
    pub plan: Plan,
    /// The earlier run's acceptance tests. They are published, so none is held out.
    pub suite: Option<Suite>,
    pub test_changes: Vec<Declaration>,
    pub extra_files: Vec<Declaration>,
    pub authors: BTreeSet<Who>,
    /// Whether the user's commits are to pass as they are, so that no agent writes without a grant.
    #[serde(default)]
    pub judge_only: bool,
    #[serde(default)]
    pub earlier: Earlier,
}

/// What the earlier runs on a branch were told and found, beyond what their receipts say.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Earlier {
    /// Requests and notes that the change meets already.
    pub requests: Vec<String>,
    /// Those of the last review.
    pub findings: Vec<Objection>,
    pub hand_edited: BTreeSet<String>,
}

/// What the implementer says to whoever made a request.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Answer {
    pub request: u32,
    pub text: String,
}

impl FollowUp {
    pub fn is_idle(&self) -> bool {
        self.signed && self.requests.is_empty()
    }
}

impl RunSpec {
    /// What the delivery's first commit is made on.
    pub fn parents(&self) -> Vec<&str> {
        match &self.follow_up {
            Some(FollowUp { head, merging: true, .. }) => vec![head, &self.base],
            Some(FollowUp { head, .. }) => vec![head],
            None => vec![&self.base],
        }
    }
}

impl State {
    /// What a follow-up to this run must know of it.
    pub fn as_earlier(&self) -> Earlier {
        let requests = self.spec.follow_up.iter().flat_map(|follow_up| {
            follow_up
                .earlier
                .requests
                .iter()
                .cloned()
                .chain(follow_up.requests.iter().map(|request| clip(&request.text, EARLIER_REQUEST_CHARS)))
        });
        let notes = self.notes.iter().filter(|note| !self.unread_notes.contains(note)).cloned();
        Earlier {
            requests: requests.chain(notes).collect(),
            findings: self.reviewing.findings.clone(),
            hand_edited: self.building.hand_edited.clone(),
        }
    }

    pub(crate) fn take_up(&mut self, follow_up: FollowUp) {
        let FollowUp { tree, requests, plan, suite, test_changes, extra_files, authors, earlier, .. } = follow_up;
        (self.planning.plan, self.planning.standing) = (Some(plan), Standing::Settled);
        let building = &mut self.building;
        (building.work, building.footing, building.milestones) = (tree.clone(), tree.clone(), vec![tree]);
        (building.test_changes, building.extra_files, building.authors) = (test_changes, extra_files, authors);
        (building.hand_edited, self.reviewing.earlier) = (earlier.hand_edited, earlier.findings);
        if let Some(suite) = &suite {
            self.testing.tree = suite.tree.clone();
        }
        self.testing.suite = suite;
        if requests.is_empty() {
            self.building.due = Some(Occasion::Edits);
        } else {
            // Every prompt has the requests in full.
            let brief = |(request, number): (Objection, u32)| Objection {
                text: format!("request {number}: {}", shorten(&one_line(&request.text))),
                ..request
            };
            self.review_blocked(requests.into_iter().zip(1..).map(brief).collect());
        }
        // That the tests fail on the base is shown again, not taken from the old receipt.
        self.testing.draft = self.testing.suite.clone().filter(|_| self.testing.wanted.is_none());
    }
}
