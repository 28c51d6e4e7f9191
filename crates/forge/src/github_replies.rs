//! The shapes of GitHub's replies, several of which Gitea has adopted.

use serde::Deserialize;
use serde::de::IgnoredAny;
use serde_json::Value;

use crate::error::{ForgeError, Result};
use crate::tracker::Candidate;
use crate::{Check, CheckState, PullRequest, PullState, Remark, Ticket};

/// An issue, in the shape that Gitea shares.
#[derive(Deserialize)]
pub(crate) struct Issue {
    title: String,
    body: Option<String>,
    html_url: String,
    user: Option<User>,
    pull_request: Option<IgnoredAny>,
}

#[derive(Deserialize)]
pub(crate) struct User {
    pub(crate) login: String,
}

impl Issue {
    pub(crate) fn ticket(self, key: &str) -> Result<Ticket> {
        if self.pull_request.is_some() {
            return Err(ForgeError::Unusable(format!(
                "#{key} is a pull request, not an issue; try `proofrun follow-up {key}`"
            )));
        }
        let author = self.user.map(|user| user.login);
        Ok(Ticket { title: self.title, body: self.body.unwrap_or_default(), url: self.html_url, author })
    }
}

/// A pull request, in the shape that Gitea shares.
#[derive(Deserialize)]
pub(crate) struct Pull {
    number: u64,
    pub(crate) node_id: Option<String>,
    html_url: String,
    title: String,
    body: Option<String>,
    state: String,
    merged_at: Option<String>,
    #[serde(default)]
    pub(crate) draft: bool,
    head: End,
    base: End,
}

#[derive(Deserialize)]
struct End {
    #[serde(rename = "ref")]
    branch: String,
    sha: String,
    repo: Option<Repository>,
}

#[derive(Deserialize)]
struct Repository {
    id: u64,
    #[serde(default)]
    full_name: String,
}

impl Pull {
    /// `fork` is [`crate::Project::fork`].
    pub(crate) fn seen_from(self, fork: Option<&str>) -> PullRequest {
        let is_ours = self.head.repo.is_some_and(|head| match fork {
            Some(fork) => head.full_name.eq_ignore_ascii_case(fork),
            None => self.base.repo.is_some_and(|base| base.id == head.id),
        });
        let state = match (self.state.as_str(), self.merged_at) {
            ("open", _) => PullState::Open,
            (_, Some(_)) => PullState::Merged,
            (_, None) => PullState::Closed,
        };
        PullRequest {
            number: self.number,
            url: self.html_url,
            title: self.title,
            body: self.body.unwrap_or_default(),
            state,
            draft: self.draft,
            foreign: !is_ours,
            branch: self.head.branch,
            base: self.base.branch,
            head: self.head.sha,
        }
    }
}

#[derive(Deserialize)]
pub(crate) struct Named {
    pub(crate) name: String,
}

/// A check run, or a job of GitHub Actions.
#[derive(Deserialize)]
pub(crate) struct CheckRun {
    pub(crate) id: u64,
    name: String,
    conclusion: Option<String>,
    html_url: Option<String>,
    #[serde(default)]
    output: Value,
    app: Option<Value>,
}

impl From<CheckRun> for Check {
    fn from(run: CheckRun) -> Self {
        let state = match run.conclusion.as_deref() {
            None | Some("action_required") => CheckState::Pending,
            Some("success") => CheckState::Passed,
            Some("failure" | "timed_out") => CheckState::Failed,
            Some(_) => CheckState::Neutral,
        };
        let summary: Vec<_> =
            ["title", "summary", "text"].iter().filter_map(|part| run.output[part].as_str()).collect();
        // A job of GitHub Actions has the id of its check run.
        let job = run.app.filter(|app| app["slug"] == "github-actions").map(|_| run.id);
        Self { name: run.name, state, url: run.html_url, summary: summary.join("\n"), job }
    }
}

/// A commit status, in the shape that Gitea shares but for one name.
#[derive(Deserialize)]
pub(crate) struct Status {
    pub(crate) id: u64,
    context: String,
    #[serde(alias = "status")]
    state: String,
    description: Option<String>,
    target_url: Option<String>,
}

impl From<Status> for Check {
    fn from(status: Status) -> Self {
        let state = match status.state.as_str() {
            "pending" => CheckState::Pending,
            "success" => CheckState::Passed,
            "failure" | "error" => CheckState::Failed,
            _ => CheckState::Neutral,
        };
        let url = status.target_url.filter(|url| !url.is_empty());
        Self { name: status.context, state, url, summary: status.description.unwrap_or_default(), job: None }
    }
}

/// A comment or a review.
#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct Said {
    id: String,
    body: String,
    viewer_did_author: bool,
    author: Option<Actor>,
    author_association: String,
    pub(crate) state: Option<String>,
}

#[derive(Deserialize)]
struct Actor {
    #[serde(rename = "__typename")]
    kind: String,
    login: String,
}

impl Said {
    pub(crate) fn remark(self, open: bool) -> Remark {
        // A bot's login may also be some user's, whose access it must not inherit.
        let (author, account) = match self.author {
            Some(Actor { kind, login }) if kind == "Bot" => (format!("{login}[bot]"), None),
            Some(Actor { login, .. }) => (login.clone(), Some(login)),
            None => ("a deleted user".into(), None),
        };
        let by_member = matches!(self.author_association.as_str(), "OWNER" | "MEMBER" | "COLLABORATOR");
        let (id, body, own) = (self.id, self.body, self.viewer_did_author);
        Remark { id, author, account, body, own, open, by_member, ..Remark::default() }
    }
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct ReviewThread {
    pub(crate) id: String,
    pub(crate) is_resolved: bool,
    pub(crate) path: String,
    pub(crate) line: Option<u64>,
    pub(crate) original_line: Option<u64>,
    pub(crate) comments: Comments,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct Comments {
    pub(crate) nodes: Vec<Said>,
    pub(crate) page_info: PageInfo,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub(crate) struct PageInfo {
    pub(crate) has_next_page: bool,
}

/// An entry in a list of issues, which holds pull requests too.
#[derive(Deserialize)]
pub(crate) struct Listed {
    number: u64,
    labels: Vec<Named>,
    title: String,
    body: Option<String>,
    pull_request: Option<serde::de::IgnoredAny>,
}

impl Listed {
    pub(crate) fn issue(self) -> Option<Candidate> {
        let Self { number, labels, title, body, pull_request } = self;
        let labels = labels.into_iter().map(|label| label.name).collect();
        pull_request.is_none().then_some(Candidate { number, labels, title, body })
    }
}
