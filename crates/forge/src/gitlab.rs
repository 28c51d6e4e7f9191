//! GitLab, hosted or self-managed.

use serde::Deserialize;
use serde::de::IgnoredAny;
use serde_json::{Value, json};
use ureq::http::Method;
use url::Url;

use crate::api::{Api, Token, under, with_query};
use crate::error::{ForgeError, Result, optional, permitted};
use crate::forge::{current, undrafted};
use crate::tracker::{Candidate, having};
use crate::{
    Check, CheckState, Forge, GATE_STATUS, Labelled, Notice, OwnComment, Patience, Proposal, PullRequest, PullState,
    Remark, Ticket, Tracker,
};

const DRAFT_PREFIXES: &[&str] = &["draft:", "[draft]", "(draft)"];
/// The access level of the Developer role, the lowest that may push.
const DEVELOPER: u64 = 30;

pub(crate) struct GitLab {
    api: Api,
    path: String,
}

impl GitLab {
    pub(crate) fn new(site: &Url, path: &str, token: Token, patience: Patience) -> Result<Self> {
        let authorization = format!("Bearer {}", token.value);
        Ok(Self { api: Api::new(under(site, ["api", "v4"]), token, &authorization, patience)?, path: path.into() })
    }

    fn url(&self, route: &[&str]) -> Url {
        self.api.url(["projects", &self.path].into_iter().chain(route.iter().copied()))
    }

    fn paged(&self, route: &[&str]) -> Url {
        with_query(self.url(route), &[("per_page", "100")])
    }

    fn me(&self) -> Result<u64> {
        Ok(self.api.get::<User>(self.api.url(["user"]))?.id)
    }

    fn note(&self, route: &[&str], body: &str) -> Result<IgnoredAny> {
        self.api.create(self.url(route), &json!({"body": body}))
    }

    fn edit(&self, route: &[&str], edit: &Value) -> Result<()> {
        self.api.set::<IgnoredAny>(Method::PUT, self.url(route), edit).map(drop)
    }
}

fn title(proposal: &Proposal) -> String {
    format!("{}{}", if proposal.draft { "Draft: " } else { "" }, undrafted(&proposal.title, DRAFT_PREFIXES))
}

impl Tracker for GitLab {
    fn ticket(&self, key: &str) -> Result<Ticket> {
        #[derive(Deserialize)]
        struct Issue {
            title: String,
            description: Option<String>,
            web_url: String,
        }
        let issue: Issue =
            self.api.get(self.url(&["issues", key])).map_err(|error| error.about(format!("issue #{key}")))?;
        Ok(Ticket { title: issue.title, body: issue.description.unwrap_or_default(), url: issue.web_url })
    }

    fn labelled(&self, label: &str) -> Result<Vec<Labelled>> {
        #[derive(Deserialize)]
        struct Issue {
            iid: u64,
            labels: Vec<String>,
            title: String,
            description: Option<String>,
        }
        let candidate =
            |Issue { iid, labels, title, description }| Candidate { number: iid, labels, title, body: description };
        let url = with_query(self.paged(&["issues"]), &[("state", "opened"), ("labels", label)]);
        Ok(having(label, self.api.list::<Issue>(url, "")?.into_iter().map(candidate)))
    }

    fn check_commenting(&self, key: &str) -> Result<()> {
        permitted(self.note(&["issues", key, "notes"], ""))
    }

    fn own_comments(&self, key: &str) -> Result<Vec<OwnComment>> {
        let me = self.me()?;
        let notes: Vec<Note> = self.api.list(self.paged(&["issues", key, "notes"]), "")?;
        let own = notes.into_iter().filter(|note| note.author.id == me && !note.system);
        Ok(own.map(|note| OwnComment { id: note.id.to_string(), body: note.body }).collect())
    }

    fn write_comment(&self, key: &str, replacing: Option<&str>, notice: &Notice) -> Result<()> {
        match replacing {
            Some(id) => self.edit(&["issues", key, "notes", id], &json!({"body": notice.markdown()})),
            None => self.note(&["issues", key, "notes"], &notice.markdown()).map(drop),
        }
    }

    fn move_to(&self, key: &str, state: &str, leaving: &[&str]) -> Result<()> {
        self.edit(&["issues", key], &json!({"add_labels": state, "remove_labels": leaving.join(",")}))
    }
}

impl Forge for GitLab {
    fn check_access(&self) -> Result<String> {
        let project: Value =
            self.api.get(self.url(&[])).map_err(|error| error.about(format!("the project {}", self.path)))?;
        if project["empty_repo"] == true {
            return Err(ForgeError::Empty(self.path.clone()));
        }
        let base: String = self.api.read(&project["default_branch"])?;
        let request = json!({"title": "Access check", "source_branch": base, "target_branch": base});
        permitted(self.api.set::<IgnoredAny>(Method::POST, self.url(&["merge_requests"]), &request))?;
        Ok(base)
    }

    fn pull(&self, number: u64) -> Result<PullRequest> {
        let request = self.api.get::<MergeRequest>(self.url(&["merge_requests", &number.to_string()]));
        Ok(request.map_err(|error| error.about(format!("merge request !{number}")))?.into())
    }

    fn pull_from(&self, branch: &str, _base: &str) -> Result<Option<PullRequest>> {
        let url = with_query(self.paged(&["merge_requests"]), &[("source_branch", branch), ("state", "all")]);
        Ok(current(self.api.list::<MergeRequest>(url, "")?.into_iter().map(PullRequest::from), branch))
    }

    fn create_pull(&self, proposal: &Proposal) -> Result<PullRequest> {
        let Proposal { branch, base, body, .. } = proposal;
        let request =
            json!({"title": title(proposal), "description": body, "source_branch": branch, "target_branch": base});
        Ok(self.api.create::<MergeRequest>(self.url(&["merge_requests"]), &request)?.into())
    }

    fn update_pull(&self, pull: &PullRequest, proposal: &Proposal) -> Result<()> {
        self.edit(
            &["merge_requests", &pull.number.to_string()],
            &json!({"title": title(proposal), "description": proposal.body}),
        )
    }

    fn reopen_pull(&self, pull: &PullRequest) -> Result<()> {
        self.edit(&["merge_requests", &pull.number.to_string()], &json!({"state_event": "reopen"}))
    }

    /// The status joins the merge request's own pipeline, or is left out. Alone, it would get a pipeline of its own, which
    /// takes the real one's place and meets "Pipelines must succeed".
    fn set_gate_status(&self, pull: &PullRequest, commit: &str, description: &str) -> Result<()> {
        let url = with_query(self.url(&["repository", "commits", commit, "statuses"]), &[("name", GATE_STATUS)]);
        // GitLab can refuse to move a status to the state that it is already in.
        if self
            .api
            .list::<Status>(url, "")?
            .iter()
            .any(|status| status.name == GATE_STATUS && status.status == "success")
        {
            return Ok(());
        }
        // GitLab makes the pipeline a moment after the push or the merge request.
        let pipeline = self.api.poll(|| {
            let mut request: Value = self.api.get(self.url(&["merge_requests", &pull.number.to_string()]))?;
            Ok(request.get_mut("head_pipeline").map(Value::take).filter(|pipeline| pipeline["sha"] == commit))
        })?;
        let Some(pipeline) = pipeline else { return Ok(()) };
        let status = json!({
            "state": "success", "name": GATE_STATUS, "description": description, "target_url": pull.url,
            "pipeline_id": pipeline["id"], "ref": pipeline["ref"],
        });
        self.api.set::<IgnoredAny>(Method::POST, self.url(&["statuses", commit]), &status).map(drop)
    }

    fn checks(&self, pull: &PullRequest, commit: &str) -> Result<Vec<Check>> {
        let request: Value = self.api.get(self.url(&["merge_requests", &pull.number.to_string()]))?;
        let mut statuses: Vec<Status> =
            self.api.list(self.paged(&["repository", "commits", commit, "statuses"]), "")?;
        // A pipeline for merged results runs on a commit of GitLab's own making.
        let pipeline = &request["head_pipeline"];
        let merged_result =
            pipeline["ref"].as_str().is_some_and(|name| name.starts_with("refs/") && name.ends_with("/merge"));
        if merged_result && request["sha"] == commit {
            statuses.extend(self.api.list(self.paged(&["pipelines", &pipeline["id"].to_string(), "jobs"]), "")?);
        }
        Ok(statuses.into_iter().filter(|status| status.name != GATE_STATUS).map(Check::from).collect())
    }

    fn job_log(&self, job: u64) -> Result<String> {
        self.api.log(self.url(&["jobs", &job.to_string(), "trace"]))
    }

    fn remarks(&self, pull: &PullRequest) -> Result<Vec<Remark>> {
        #[derive(Deserialize)]
        struct Discussion {
            id: String,
            notes: Vec<Note>,
        }
        let me = self.me()?;
        let mut remarks = Vec::new();
        let url = self.paged(&["merge_requests", &pull.number.to_string(), "discussions"]);
        for Discussion { id, notes } in self.api.list(url, "")? {
            remarks.extend(notes.into_iter().filter(|note| !note.system).map(|note| Remark {
                id: note.id.to_string(),
                thread: Some(id.clone()),
                author: note.author.username,
                account: Some(note.author.id.to_string()),
                body: note.body,
                file: note.position["new_path"].as_str().map(Into::into),
                line: note.position["new_line"].as_u64().or(note.position["old_line"].as_u64()),
                own: note.author.id == me,
                open: note.resolvable && note.resolved != Some(true),
            }));
        }
        Ok(remarks)
    }

    fn can_write(&self, account: &str) -> Result<bool> {
        let member = optional(self.api.get::<Value>(self.url(&["members", "all", account])))?;
        Ok(member.and_then(|member| member["access_level"].as_u64()).is_some_and(|level| level >= DEVELOPER))
    }

    fn reply(&self, pull: &PullRequest, thread: Option<&str>, body: &str) -> Result<()> {
        let number = pull.number.to_string();
        match thread {
            Some(id) => self.note(&["merge_requests", &number, "discussions", id, "notes"], body),
            None => self.note(&["merge_requests", &number, "notes"], body),
        }
        .map(drop)
    }
}

#[derive(Deserialize)]
struct User {
    id: u64,
    username: String,
}

#[derive(Deserialize)]
struct Note {
    id: u64,
    body: String,
    author: User,
    system: bool,
    #[serde(default)]
    resolvable: bool,
    resolved: Option<bool>,
    #[serde(default)]
    position: Value,
}

#[derive(Deserialize)]
struct MergeRequest {
    iid: u64,
    web_url: String,
    title: String,
    description: Option<String>,
    state: String,
    draft: bool,
    source_branch: String,
    target_branch: String,
    sha: Option<String>,
    source_project_id: Option<u64>,
    target_project_id: u64,
}

impl From<MergeRequest> for PullRequest {
    fn from(request: MergeRequest) -> Self {
        Self {
            number: request.iid,
            url: request.web_url,
            title: undrafted(&request.title, DRAFT_PREFIXES).into(),
            body: request.description.unwrap_or_default(),
            state: match request.state.as_str() {
                "closed" => PullState::Closed,
                "merged" => PullState::Merged,
                _ => PullState::Open,
            },
            draft: request.draft,
            branch: request.source_branch,
            base: request.target_branch,
            head: request.sha.unwrap_or_default(),
            from_fork: request.source_project_id != Some(request.target_project_id),
        }
    }
}

/// A commit status or a job. GitLab lists its own jobs among the statuses, under the same ids.
#[derive(Deserialize)]
struct Status {
    id: u64,
    name: String,
    status: String,
    #[serde(default)]
    allow_failure: bool,
    description: Option<String>,
    target_url: Option<String>,
}

impl From<Status> for Check {
    fn from(status: Status) -> Self {
        let state = match status.status.as_str() {
            "success" => CheckState::Passed,
            "failed" if !status.allow_failure => CheckState::Failed,
            "failed" | "canceled" | "canceling" | "skipped" | "manual" => CheckState::Neutral,
            _ => CheckState::Pending,
        };
        let summary = status.description.unwrap_or_default();
        Self { name: status.name, state, url: status.target_url, summary, job: Some(status.id) }
    }
}
