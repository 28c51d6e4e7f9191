//! What proofrun needs of a host of pull requests. There is no way to merge one.

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use crate::Tracker;
use crate::error::Result;

/// The name of the commit status that says the gate passed.
pub const GATE_STATUS: &str = "proofrun/gate";

/// One repository on a forge, which also tracks its issues.
pub trait Forge: Tracker {
    /// Fails unless the token may open pull requests, and gives the default branch. Writes nothing.
    fn check_access(&self) -> Result<String>;

    /// The path of the repository that this one is a fork of.
    fn parent(&self) -> Result<Option<String>>;

    fn pull(&self, number: u64) -> Result<PullRequest>;

    /// The pull request from our `branch`, which is in [`crate::Project::fork`] if there is one: an open one, or else the latest.
    fn pull_from(&self, branch: &str, base: &str) -> Result<Option<PullRequest>>;

    fn create_pull(&self, proposal: &Proposal) -> Result<PullRequest>;

    /// Sets the title, the body, and whether it is a draft.
    fn update_pull(&self, pull: &PullRequest, proposal: &Proposal) -> Result<()>;

    fn reopen_pull(&self, pull: &PullRequest) -> Result<()>;

    /// Marks `commit`, the tip of the pull request's branch, as passed by the gate.
    fn set_gate_status(&self, pull: &PullRequest, commit: &str) -> Result<()>;

    /// What CI says of `commit` right now, without the gate's own status.
    fn checks(&self, pull: &PullRequest, commit: &str) -> Result<Vec<Check>>;

    /// The end of the log of a [`Check::job`].
    fn job_log(&self, job: u64) -> Result<String>;

    /// Everything said on the pull request, with each thread's remarks in order.
    fn remarks(&self, pull: &PullRequest) -> Result<Vec<Remark>>;

    /// Replies in a [`Remark::thread`], or with none, on the pull request itself.
    fn reply(&self, pull: &PullRequest, thread: Option<&str>, body: &str) -> Result<()>;
}

/// What a pull request should say.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Proposal {
    pub branch: String,
    pub base: String,
    pub title: String,
    pub body: String,
    pub draft: bool,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct PullRequest {
    pub number: u64,
    pub url: String,
    /// Without the prefix by which GitLab and Gitea mark a draft.
    pub title: String,
    pub body: String,
    pub state: PullState,
    pub draft: bool,
    pub branch: String,
    pub base: String,
    /// The branch's tip as the forge last saw it, which lags behind a push.
    pub head: String,
    /// Whether the branch is in another repository than the one that proofrun pushes to.
    pub foreign: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum PullState {
    Open,
    Closed,
    Merged,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Check {
    pub name: String,
    pub state: CheckState,
    pub url: Option<String>,
    /// What the check says of itself.
    pub summary: String,
    /// Set where the forge ran the job itself and so has its log.
    pub job: Option<u64>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum CheckState {
    Pending,
    Passed,
    Failed,
    /// Skipped, cancelled or allowed to fail: it says nothing about the change.
    Neutral,
}

/// A comment, or the summary of a review.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Remark {
    pub id: String,
    pub thread: Option<String>,
    pub author: String,
    /// How the forge's permissions name the author. A bot or a deleted user has none.
    pub account: Option<String>,
    pub body: String,
    pub file: Option<String>,
    pub line: Option<u64>,
    /// Whether the token's own account wrote it.
    pub own: bool,
    /// Whether it is part of a review, and neither resolved, dismissed nor followed by its author's approval.
    pub open: bool,
    /// Whether the service marks the author as one of the team. It counts where [`Tracker::can_write`] cannot tell.
    #[serde(skip)]
    pub by_member: bool,
}

/// The commit status that says that the gate passed. `name` is the forge's word for the field that names one.
pub(crate) fn gate_status(pull: &PullRequest, name: &str) -> Value {
    let description = "The gate passed; the receipt is in the commit";
    json!({"state": "success", name: GATE_STATUS, "description": description, "target_url": pull.url})
}

/// The title without any of the forge's draft `prefixes`, which are given in lower case.
pub(crate) fn undrafted<'a>(mut title: &'a str, prefixes: &[&str]) -> &'a str {
    let starts =
        |title: &str, prefix: &str| title.get(..prefix.len()).is_some_and(|start| start.eq_ignore_ascii_case(prefix));
    while let Some(prefix) = prefixes.iter().find(|prefix| starts(title, prefix)) {
        title = title[prefix.len()..].trim_start();
    }
    title
}

/// The open pull request from `branch`, or else the latest. A stranger's fork may have a branch of the same name.
pub(crate) fn current(pulls: impl Iterator<Item = PullRequest>, branch: &str) -> Option<PullRequest> {
    let ours = pulls.filter(|pull| pull.branch == branch && !pull.foreign);
    ours.max_by_key(|pull| (pull.state == PullState::Open, pull.number))
}

/// Adds the next review's summary. An approval settles whatever its author's earlier summaries asked for.
pub(crate) fn add_review(reviews: &mut Vec<Remark>, review: Remark, approves: bool) {
    for earlier in reviews.iter_mut().filter(|earlier| approves && earlier.author == review.author) {
        earlier.open = false;
    }
    reviews.push(review);
}
