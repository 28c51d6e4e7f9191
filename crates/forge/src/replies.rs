//! The shapes of forges' replies. Gitea has adopted most of GitHub's, and GitLab's often differ only in their names.

use std::collections::BTreeMap;

use serde::Deserialize;
use serde::de::IgnoredAny;
use serde_json::Value;

use crate::api::Api;
use crate::error::{ForgeError, Result};
use crate::{Check, CheckState, Labelled, PullRequest, PullState, Remark, Ticket};

/// An issue. GitHub and Gitea count pull requests among them.
#[derive(Deserialize)]
struct Issue {
    #[serde(default, alias = "iid")]
    number: u64,
    title: String,
    #[serde(alias = "description")]
    body: Option<String>,
    #[serde(default, alias = "web_url")]
    html_url: String,
    #[serde(alias = "author")]
    user: Option<Value>,
    /// Names, or objects with a `name`.
    labels: Option<Vec<Value>>,
    pull_request: Option<IgnoredAny>,
}

/// A user's login, or on GitLab, which has none, the id.
pub(crate) fn account(user: &Value) -> String {
    user["login"].as_str().map_or_else(|| user["id"].to_string(), Into::into)
}

impl Api {
    pub(crate) fn issue(&self, key: &str) -> Result<Ticket> {
        let issue: Issue =
            self.get(self.url(&["issues", key])).map_err(|error| error.about(format!("issue #{key}")))?;
        if issue.pull_request.is_some() {
            let problem = format!("#{key} is a pull request, not an issue; try `proofrun follow-up {key}`");
            return Err(ForgeError::Unusable(problem));
        }
        let author = issue.user.as_ref().map(account);
        Ok(Ticket { title: issue.title, body: issue.body.unwrap_or_default(), url: issue.html_url, author })
    }

    /// The issues that really have `label`, each once and in the order of their numbers. `open` is the forge's word.
    ///
    /// Asked for a label that does not exist, Gitea lists every issue, and so does GitLab for one called `Any`.
    pub(crate) fn labelled_issues(&self, open: &str, label: &str) -> Result<Vec<Labelled>> {
        let is_it =
            |it: &Value| it.as_str().or(it["name"].as_str()).map(str::to_lowercase) == Some(label.to_lowercase());
        let mut issues: Vec<Issue> = self.list(self.paged(&["issues"], &[("state", open), ("labels", label)]), "")?;
        issues.retain(|issue| issue.pull_request.is_none() && issue.labels.iter().flatten().any(is_it));
        let issues: BTreeMap<_, _> = issues.into_iter().map(|issue| (issue.number, issue)).collect();
        Ok(issues.into_values().map(|it| Labelled::new(it.number, &it.title, &it.body.unwrap_or_default())).collect())
    }

    /// The jobs of a commit's workflow runs on GitHub or Gitea that match `query`.
    pub(crate) fn actions_jobs(&self, commit: &str, query: &[(&str, &str)]) -> Result<Vec<Check>> {
        let mut jobs: Vec<CheckRun> = Vec::new();
        let runs = self.paged(&["actions", "runs"], &[&[("head_sha", commit)], query].concat());
        for run in self.list::<Value>(runs, "/workflow_runs")? {
            jobs.extend(self.list(self.paged(&["actions", "runs", &run["id"].to_string(), "jobs"], query), "/jobs")?);
        }
        Ok(jobs.into_iter().map(|job| Check { job: Some(job.id), ..job.into() }).collect())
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

/// A check run, or a job of GitHub Actions.
#[derive(Deserialize)]
pub(crate) struct CheckRun {
    id: u64,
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

/// A commit status, or a job of GitLab's.
#[derive(Deserialize)]
pub(crate) struct Status {
    pub(crate) id: u64,
    #[serde(alias = "context")]
    name: String,
    #[serde(alias = "status")]
    state: String,
    #[serde(default)]
    allow_failure: bool,
    description: Option<String>,
    target_url: Option<String>,
}

impl From<Status> for Check {
    fn from(status: Status) -> Self {
        let state = match status.state.as_str() {
            "success" => CheckState::Passed,
            "failure" | "error" | "failed" if !status.allow_failure => CheckState::Failed,
            "failed" | "canceled" | "canceling" | "skipped" | "manual" | "warning" => CheckState::Neutral,
            _ => CheckState::Pending,
        };
        let url = status.target_url.filter(|url| !url.is_empty());
        Self { name: status.name, state, url, summary: status.description.unwrap_or_default(), job: None }
    }
}

/// A comment or a review on GitHub.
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
