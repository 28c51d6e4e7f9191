//! GitLab, hosted or self-managed.

use serde::Deserialize;
use serde_json::{Value, json};
use ureq::http::Method;
use url::Url;

use crate::api::{Api, Token, under, with_query};
use crate::error::{ForgeError, Result, optional, permitted};
use crate::forge::{current, gate_status, undrafted};
use crate::replies::{Status, account};
use crate::{
    Check, Forge, GATE_STATUS, Labelled, Notice, Project, Proposal, PullRequest, PullState, Remark, Retries, Ticket,
    Tracker,
};

const DRAFT_PREFIXES: &[&str] = &["draft:", "[draft]", "(draft)"];
/// The access level of the Developer role, the lowest that may push.
const DEVELOPER: u64 = 30;

pub(crate) struct GitLab {
    api: Api,
    path: String,
    fork: Option<String>,
}

impl GitLab {
    pub(crate) fn new(site: &Url, project: &Project, token: Token, retries: Retries) -> Result<Self> {
        let authorization = format!("Bearer {}", token.value);
        let api =
            Api::new(under(site, ["api", "v4"]), token, &authorization, retries)?.within(["projects", &project.path]);
        Ok(Self { api, path: project.path.clone(), fork: project.fork.clone() })
    }

    fn url_in(&self, project: &str, route: &[&str]) -> Url {
        under(&self.api.root, ["projects", project].into_iter().chain(route.iter().copied()))
    }

    /// The project that has our branches. Merge requests are created there, and their pipelines run there.
    fn source(&self) -> &str {
        self.fork.as_deref().unwrap_or(&self.path)
    }

    fn id_of(&self, project: &str) -> Result<u64> {
        self.api.read(&self.api.get::<Value>(self.url_in(project, &[]))?["id"])
    }

    fn fork_id(&self) -> Result<Option<u64>> {
        self.fork.as_ref().map(|fork| self.id_of(fork)).transpose()
    }

    fn edit(&self, pull: &PullRequest, edit: &Value) -> Result<()> {
        self.api.send(Method::PUT, &["merge_requests", &pull.number.to_string()], edit)
    }
}

fn title(proposal: &Proposal) -> String {
    format!("{}{}", if proposal.draft { "Draft: " } else { "" }, undrafted(&proposal.title, DRAFT_PREFIXES))
}

impl Tracker for GitLab {
    fn ticket(&self, key: &str) -> Result<Ticket> {
        self.api.issue(key)
    }

    fn discussion(&self, key: &str) -> Result<Vec<Remark>> {
        let url = self.api.paged(&["issues", key, "notes"], &[("sort", "asc")]);
        let notes = self.api.list::<Note>(url, "")?.into_iter();
        Ok(notes.filter(|note| !note.system && !note.internal).map(Remark::from).collect())
    }

    fn can_write(&self, account: &str) -> Result<Option<bool>> {
        let member = optional(self.api.get::<Value>(self.api.url(&["members", "all", account])))?;
        Ok(Some(member.and_then(|member| member["access_level"].as_u64()).is_some_and(|level| level >= DEVELOPER)))
    }

    fn labelled(&self, label: &str) -> Result<Vec<Labelled>> {
        self.api.labelled_issues("opened", label)
    }

    fn check_commenting(&self, key: &str) -> Result<()> {
        permitted(self.api.comment(&["issues", key, "notes"], ""))
    }

    fn me(&self) -> Result<Option<String>> {
        Ok(Some(account(&self.api.user()?)))
    }

    fn write_comment(&self, key: &str, replacing: Option<&str>, notice: &Notice) -> Result<()> {
        match replacing {
            Some(id) => self.api.send(Method::PUT, &["issues", key, "notes", id], &json!({"body": notice.markdown()})),
            None => self.api.comment(&["issues", key, "notes"], notice.markdown()),
        }
    }

    fn move_to(&self, key: &str, state: &str, leaving: &[&str]) -> Result<()> {
        self.api.send(Method::PUT, &["issues", key], &json!({"add_labels": state, "remove_labels": leaving.join(",")}))
    }
}

impl Forge for GitLab {
    fn check_access(&self) -> Result<String> {
        let project: Value =
            self.api.get(self.api.url(&[])).map_err(|error| error.about(format!("the project {}", self.path)))?;
        if project["empty_repo"] == true {
            return Err(ForgeError::Empty(self.path.clone()));
        }
        let base: String = self.api.read(&project["default_branch"])?;
        let request = json!({"title": "Access check", "source_branch": base, "target_branch": base});
        permitted(self.api.set::<Value>(Method::POST, self.url_in(self.source(), &["merge_requests"]), &request))?;
        Ok(base)
    }

    fn parent(&self) -> Result<Option<String>> {
        self.api.read(&self.api.get::<Value>(self.api.url(&[]))?["forked_from_project"]["path_with_namespace"])
    }

    fn pull(&self, number: u64) -> Result<PullRequest> {
        let request = self.api.get::<MergeRequest>(self.api.url(&["merge_requests", &number.to_string()]));
        Ok(request.map_err(|error| error.about(format!("merge request !{number}")))?.seen_from(self.fork_id()?))
    }

    fn pull_from(&self, branch: &str, _base: &str) -> Result<Option<PullRequest>> {
        let url = self.api.paged(&["merge_requests"], &[("source_branch", branch), ("state", "all")]);
        let fork = self.fork_id()?;
        Ok(current(self.api.list::<MergeRequest>(url, "")?.into_iter().map(|request| request.seen_from(fork)), branch))
    }

    fn create_pull(&self, proposal: &Proposal) -> Result<PullRequest> {
        let Proposal { branch, base, body, .. } = proposal;
        let mut request =
            json!({"title": title(proposal), "description": body, "source_branch": branch, "target_branch": base});
        if self.fork.is_some() {
            request["target_project_id"] = self.id_of(&self.path)?.into();
        }
        let created: MergeRequest = self.api.create(self.url_in(self.source(), &["merge_requests"]), &request)?;
        let source = created.source_project_id;
        Ok(created.seen_from(source))
    }

    fn update_pull(&self, pull: &PullRequest, proposal: &Proposal) -> Result<()> {
        self.edit(pull, &json!({"title": title(proposal), "description": proposal.body}))
    }

    fn reopen_pull(&self, pull: &PullRequest) -> Result<()> {
        self.edit(pull, &json!({"state_event": "reopen"}))
    }

    /// The status joins the merge request's own pipeline, or is left out. Alone, it would get a pipeline of its own, which
    /// takes the real one's place and meets "Pipelines must succeed".
    fn set_gate_status(&self, pull: &PullRequest, commit: &str) -> Result<()> {
        let statuses = self.url_in(self.source(), &["repository", "commits", commit, "statuses"]);
        let url = with_query(statuses, &[("name", GATE_STATUS)]);
        // GitLab can refuse to move a status to the state that it is already in.
        if self.api.list::<Value>(url, "")?.iter().any(|it| it["name"] == GATE_STATUS && it["status"] == "success") {
            return Ok(());
        }
        // GitLab makes the pipeline a moment after the push or the merge request.
        let pipeline = self.api.poll(|| {
            let mut request: Value = self.api.get(self.api.url(&["merge_requests", &pull.number.to_string()]))?;
            Ok(request.get_mut("head_pipeline").map(Value::take).filter(|pipeline| pipeline["sha"] == commit))
        })?;
        // A maintainer can run a fork's pipeline in the parent project.
        let fork = self.fork_id()?;
        let is_ours = |pipeline: &Value| fork.is_none_or(|fork| pipeline["project_id"] == fork);
        let Some(pipeline) = pipeline.filter(is_ours) else { return Ok(()) };
        let mut status = gate_status(pull, "name");
        (status["pipeline_id"], status["ref"]) = (pipeline["id"].clone(), pipeline["ref"].clone());
        self.api.set::<Value>(Method::POST, self.url_in(self.source(), &["statuses", commit]), &status).map(drop)
    }

    fn checks(&self, pull: &PullRequest, commit: &str) -> Result<Vec<Check>> {
        let request: Value = self.api.get(self.api.url(&["merge_requests", &pull.number.to_string()]))?;
        let pipeline = &request["head_pipeline"];
        // A fork's pipeline runs in either project.
        let project = pipeline["project_id"].as_u64().filter(|_| self.fork.is_some());
        let project = project.map_or(self.source().into(), |id| id.to_string());
        let paged = |route: &[&str]| with_query(self.url_in(&project, route), &[("per_page", "100")]);
        let mut statuses: Vec<Status> = self.api.list(paged(&["repository", "commits", commit, "statuses"]), "")?;
        // A pipeline for merged results runs on a commit of GitLab's own making.
        let merged_result =
            pipeline["ref"].as_str().is_some_and(|name| name.starts_with("refs/") && name.ends_with("/merge"));
        if merged_result && request["sha"] == commit {
            statuses.extend(self.api.list(paged(&["pipelines", &pipeline["id"].to_string(), "jobs"]), "")?);
        }
        // GitLab lists its own jobs among the statuses, under the same ids.
        let checks = statuses.into_iter().map(|status| Check { job: Some(status.id), ..status.into() });
        Ok(checks.filter(|check| check.name != GATE_STATUS).collect())
    }

    fn job_log(&self, job: u64) -> Result<String> {
        let log = |project| self.api.log(self.url_in(project, &["jobs", &job.to_string(), "trace"]));
        match log(self.source()) {
            Err(ForgeError::NotFound { .. }) if self.fork.is_some() => log(&self.path),
            log => log,
        }
    }

    fn remarks(&self, pull: &PullRequest) -> Result<Vec<Remark>> {
        #[derive(Deserialize)]
        struct Discussion {
            id: String,
            notes: Vec<Note>,
        }
        let me = self.me()?;
        let mut remarks = Vec::new();
        let url = self.api.paged(&["merge_requests", &pull.number.to_string(), "discussions"], &[]);
        for Discussion { id, notes } in self.api.list(url, "")? {
            remarks.extend(notes.into_iter().filter(|note| !note.system).map(|note| Remark {
                thread: Some(id.clone()),
                own: Some(account(&note.author)) == me,
                ..note.into()
            }));
        }
        Ok(remarks)
    }

    fn reply(&self, pull: &PullRequest, thread: Option<&str>, body: &str) -> Result<()> {
        let number = pull.number.to_string();
        match thread {
            Some(id) => self.api.comment(&["merge_requests", &number, "discussions", id, "notes"], body),
            None => self.api.comment(&["merge_requests", &number, "notes"], body),
        }
    }
}

#[derive(Deserialize)]
struct Note {
    id: u64,
    body: String,
    author: Value,
    system: bool,
    #[serde(default)]
    internal: bool,
    #[serde(default)]
    resolvable: bool,
    resolved: Option<bool>,
    #[serde(default)]
    position: Value,
}

impl From<Note> for Remark {
    fn from(note: Note) -> Self {
        Self {
            id: note.id.to_string(),
            author: note.author["username"].as_str().unwrap_or_default().into(),
            account: Some(account(&note.author)),
            body: note.body,
            file: note.position["new_path"].as_str().map(Into::into),
            line: note.position["new_line"].as_u64().or(note.position["old_line"].as_u64()),
            open: note.resolvable && note.resolved != Some(true),
            ..Self::default()
        }
    }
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

impl MergeRequest {
    /// `fork` is the id of [`Project::fork`].
    fn seen_from(self, fork: Option<u64>) -> PullRequest {
        PullRequest {
            number: self.iid,
            url: self.web_url,
            title: undrafted(&self.title, DRAFT_PREFIXES).into(),
            body: self.description.unwrap_or_default(),
            state: match self.state.as_str() {
                "closed" => PullState::Closed,
                "merged" => PullState::Merged,
                _ => PullState::Open,
            },
            draft: self.draft,
            branch: self.source_branch,
            base: self.target_branch,
            head: self.sha.unwrap_or_default(),
            foreign: self.source_project_id != fork.or(Some(self.target_project_id)),
        }
    }
}
