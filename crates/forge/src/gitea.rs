//! Gitea, and Forgejo, which shares its API.

use std::collections::BTreeMap;

use serde::Deserialize;
use serde::de::IgnoredAny;
use serde_json::{Value, json};
use ureq::http::Method;
use url::Url;

use crate::api::{Api, Token, under, with_query};
use crate::error::{ForgeError, Result, optional, permitted};
use crate::forge::{add_review, current, undrafted};
use crate::github_replies::{Issue, Listed, Pull, Status, User};
use crate::tracker::having;
use crate::{
    Check, CheckState, Forge, GATE_STATUS, Labelled, Notice, OwnComment, Patience, Project, Proposal, PullRequest,
    Remark, Ticket, Tracker,
};

const DRAFT_PREFIXES: &[&str] = &["wip:", "[wip]"];

pub(crate) struct Gitea {
    api: Api,
    path: String,
    fork: Option<String>,
}

impl Gitea {
    pub(crate) fn new(site: &Url, project: &Project, token: Token, patience: Patience) -> Result<Self> {
        let authorization = format!("token {}", token.value);
        let api = Api::new(under(site, ["api", "v1"]), token, &authorization, patience)?;
        Ok(Self { api, path: project.path.clone(), fork: project.fork.clone() })
    }

    fn pull_request(&self, pull: Pull) -> PullRequest {
        let pull = pull.seen_from(self.fork.as_deref());
        let title = undrafted(&pull.title, DRAFT_PREFIXES).to_owned();
        PullRequest { draft: pull.draft || title != pull.title, title, ..pull }
    }

    fn url(&self, route: &[&str]) -> Url {
        self.api.url(["repos"].into_iter().chain(self.path.split('/')).chain(route.iter().copied()))
    }

    fn paged(&self, route: &[&str]) -> Url {
        with_query(self.url(route), &[("limit", "50")])
    }

    fn me(&self) -> Result<String> {
        Ok(self.api.get::<User>(self.api.url(["user"]))?.login)
    }

    fn comments(&self, number: &str) -> Result<Vec<Comment>> {
        self.api.list(self.url(&["issues", number, "comments"]), "")
    }

    fn comment(&self, number: &str, body: &str) -> Result<IgnoredAny> {
        self.api.create(self.url(&["issues", number, "comments"]), &json!({"body": body}))
    }

    fn edit_pull(&self, pull: &PullRequest, edit: &Value) -> Result<()> {
        self.api.set::<IgnoredAny>(Method::PATCH, self.url(&["pulls", &pull.number.to_string()]), edit).map(drop)
    }

    /// The ids of the commit's Gitea Actions jobs, by name.
    fn jobs(&self, commit: &str) -> Result<BTreeMap<String, u64>> {
        #[derive(Deserialize)]
        struct Job {
            id: u64,
            name: String,
        }
        let url = with_query(self.paged(&["actions", "runs"]), &[("head_sha", commit), ("status", "failure")]);
        let mut jobs = BTreeMap::new();
        for run in self.api.list::<Value>(url, "/workflow_runs")? {
            let url =
                with_query(self.paged(&["actions", "runs", &run["id"].to_string(), "jobs"]), &[("status", "failure")]);
            jobs.extend(self.api.list::<Job>(url, "/jobs")?.into_iter().map(|job| (job.name, job.id)));
        }
        Ok(jobs)
    }
}

/// Gitea ignores a `draft` field, and goes by the title.
fn title(proposal: &Proposal) -> String {
    format!("{}{}", if proposal.draft { "WIP: " } else { "" }, undrafted(&proposal.title, DRAFT_PREFIXES))
}

impl Tracker for Gitea {
    fn ticket(&self, key: &str) -> Result<Ticket> {
        let issue = self.api.get::<Issue>(self.url(&["issues", key]));
        issue.map_err(|error| error.about(format!("issue #{key}")))?.ticket(key)
    }

    fn discussion(&self, key: &str) -> Result<Vec<Remark>> {
        Ok(self.comments(key)?.iter().map(|comment| comment.remark("", false)).collect())
    }

    fn can_write(&self, account: &str) -> Result<Option<bool>> {
        match optional(self.api.get::<Value>(self.url(&["collaborators", account, "permission"]))) {
            Ok(access) => {
                Ok(access
                    .is_some_and(|access| matches!(access["permission"].as_str(), Some("write" | "admin" | "owner"))))
            }
            // Only an admin may ask that. Assignees are the writers, and also readers who come through a team.
            Err(ForgeError::MissingScope { .. }) => {
                let assignees: Vec<User> = self.api.get(self.url(&["assignees"]))?;
                let owner = self.path.split('/').next().is_some_and(|owner| owner.eq_ignore_ascii_case(account));
                Ok(assignees.iter().any(|user| user.login == account)
                    && (owner || optional(self.api.get_reply(self.url(&["collaborators", account])))?.is_some()))
            }
            Err(error) => Err(error),
        }
        .map(Some)
    }

    fn labelled(&self, label: &str) -> Result<Vec<Labelled>> {
        let url = with_query(self.paged(&["issues"]), &[("state", "open"), ("type", "issues"), ("labels", label)]);
        Ok(having(label, self.api.list(url, "")?.into_iter().filter_map(Listed::issue)))
    }

    fn check_commenting(&self, key: &str) -> Result<()> {
        self.me()?;
        permitted(self.comment(key, ""))
    }

    fn own_comments(&self, key: &str) -> Result<Vec<OwnComment>> {
        let me = self.me()?;
        let own = self
            .comments(key)?
            .into_iter()
            .filter(|comment| comment.user.as_ref().is_some_and(|user| user.login == me));
        Ok(own.map(|comment| OwnComment { id: comment.id.to_string(), body: comment.body }).collect())
    }

    fn write_comment(&self, key: &str, replacing: Option<&str>, notice: &Notice) -> Result<()> {
        match replacing {
            Some(id) => {
                self.api.set(Method::PATCH, self.url(&["issues", "comments", id]), &json!({"body": notice.markdown()}))
            }
            None => self.comment(key, &notice.markdown()),
        }
        .map(drop)
    }

    fn move_to(&self, key: &str, state: &str, leaving: &[&str]) -> Result<()> {
        #[derive(Deserialize)]
        struct Label {
            id: u64,
            name: String,
        }
        let labels: Vec<Label> =
            self.api.set(Method::POST, self.url(&["issues", key, "labels"]), &json!({"labels": [state]}))?;
        if !labels.iter().any(|label| label.name == state) {
            return Err(self.api.refused(format!("{} has no label named {state}; create it", self.path)));
        }
        for label in labels.iter().filter(|label| leaving.contains(&label.name.as_str())) {
            let url = self.url(&["issues", key, "labels", &label.id.to_string()]);
            self.api.set::<IgnoredAny>(Method::DELETE, url, &Value::Null)?;
        }
        Ok(())
    }
}

impl Forge for Gitea {
    fn check_access(&self) -> Result<String> {
        let repository = self.api.get::<Value>(self.url(&[]));
        let repository = repository.map_err(|error| error.about(format!("the repository {}", self.path)))?;
        let base: String = self.api.read(&repository["default_branch"])?;
        if self.fork.is_none() && repository["permissions"]["push"] != true {
            return Err(self.api.missing_scope("write access to the repository"));
        }
        if repository["empty"] == true {
            return Err(ForgeError::Empty(self.path.clone()));
        }
        let pull = json!({"title": "Access check", "head": base, "base": base});
        permitted(self.api.set::<IgnoredAny>(Method::POST, self.url(&["pulls"]), &pull))
            .map_err(|error| error.about(format!("the pull request feature of {}", self.path)))?;
        Ok(base)
    }

    fn parent(&self) -> Result<Option<String>> {
        self.api.read(&self.api.get::<Value>(self.url(&[]))?["parent"]["full_name"])
    }

    fn pull(&self, number: u64) -> Result<PullRequest> {
        let pull = self.api.get(self.url(&["pulls", &number.to_string()]));
        Ok(self.pull_request(pull.map_err(|error| error.about(format!("pull request #{number}")))?))
    }

    fn pull_from(&self, branch: &str, base: &str) -> Result<Option<PullRequest>> {
        // The lookup by branch gives one pull request, which need not be the open one.
        let open = self.api.list(with_query(self.paged(&["pulls"]), &[("state", "open")]), "")?;
        if let Some(pull) = current(open.into_iter().map(|pull| self.pull_request(pull)), branch) {
            return Ok(Some(pull));
        }
        let head = self.fork.as_ref().map_or(branch.into(), |fork| format!("{fork}:{branch}"));
        let route: Vec<_> = ["pulls", base].into_iter().chain(head.split('/')).collect();
        Ok(optional(self.api.get(self.url(&route)))?.map(|pull| self.pull_request(pull)))
    }

    fn create_pull(&self, proposal: &Proposal) -> Result<PullRequest> {
        let owner = self.fork.as_ref().and_then(|fork| fork.split('/').next());
        let head = owner.map_or(proposal.branch.clone(), |owner| format!("{owner}:{}", proposal.branch));
        let pull = json!({"title": title(proposal), "body": proposal.body, "head": head, "base": proposal.base});
        self.api.create(self.url(&["pulls"]), &pull).map(|pull| self.pull_request(pull))
    }

    fn update_pull(&self, pull: &PullRequest, proposal: &Proposal) -> Result<()> {
        self.edit_pull(pull, &json!({"title": title(proposal), "body": proposal.body}))
    }

    fn reopen_pull(&self, pull: &PullRequest) -> Result<()> {
        self.edit_pull(pull, &json!({"state": "open"}))
    }

    fn set_gate_status(&self, pull: &PullRequest, commit: &str, description: &str) -> Result<()> {
        let status =
            json!({"state": "success", "context": GATE_STATUS, "description": description, "target_url": pull.url});
        self.api.set::<IgnoredAny>(Method::POST, self.url(&["statuses", commit]), &status).map(drop)
    }

    fn checks(&self, _pull: &PullRequest, commit: &str) -> Result<Vec<Check>> {
        let mut statuses: Vec<Status> = self.api.list(self.paged(&["commits", commit, "statuses"]), "")?;
        statuses.sort_by_key(|status| status.id);
        let mut latest: BTreeMap<_, _> =
            statuses.into_iter().map(Check::from).map(|check| (check.name.clone(), check)).collect();
        latest.remove(GATE_STATUS);
        let mut checks: Vec<Check> = latest.into_values().collect();
        let failed_job = |check: &Check| {
            check.state == CheckState::Failed && check.url.as_ref().is_some_and(|url| url.contains("/actions/runs/"))
        };
        if checks.iter().any(failed_job) {
            // Forgejo and older Gitea have no such routes, and the checks stand without their logs.
            let jobs = optional(self.jobs(commit))?.unwrap_or_default();
            for check in checks.iter_mut().filter(|check| failed_job(check)) {
                // Actions names a status "workflow / job (event)".
                check.job =
                    jobs.iter().find(|(name, _)| check.name.contains(&format!(" / {name} ("))).map(|(_, id)| *id);
            }
        }
        Ok(checks)
    }

    fn job_log(&self, job: u64) -> Result<String> {
        self.api.log(self.url(&["actions", "jobs", &job.to_string(), "logs"]))
    }

    fn remarks(&self, pull: &PullRequest) -> Result<Vec<Remark>> {
        let (me, number) = (self.me()?, pull.number.to_string());
        let (mut reviews, mut inline) = (Vec::new(), Vec::<Comment>::new());
        for review in self.api.list::<Review>(self.paged(&["pulls", &number, "reviews"]), "")? {
            if review.state == "PENDING" {
                continue;
            }
            if review.comments_count > 0 {
                let url = self.url(&["pulls", &number, "reviews", &review.said.id.to_string(), "comments"]);
                inline.extend(self.api.get::<Vec<Comment>>(url)?);
            }
            let open = !review.dismissed && matches!(review.state.as_str(), "REQUEST_CHANGES" | "COMMENT");
            let remark = Remark { id: format!("review-{}", review.said.id), ..review.said.remark(&me, open) };
            add_review(&mut reviews, remark, review.state == "APPROVED");
        }
        inline.sort_by_key(|comment| comment.id);
        // A conversation is all the comments on one line. Resolving it marks only the first, and does not cover a
        // new comment on that line once the line has changed.
        let resolved: Vec<_> = inline.iter().filter(|comment| comment.resolver.is_some()).collect();
        let inline = inline.iter().map(|comment| Remark {
            thread: Some(comment.thread()),
            file: comment.path.clone(),
            line: Some(comment.position.max(comment.original_position)),
            ..comment.remark(&me, !resolved.iter().any(|first| first.settles(comment)))
        });
        let comments = self.comments(&number)?;
        Ok(inline.chain(reviews).chain(comments.iter().map(|comment| comment.remark(&me, false))).collect())
    }

    fn reply(&self, pull: &PullRequest, thread: Option<&str>, body: &str) -> Result<()> {
        let number = pull.number.to_string();
        let Some((new, old, path)) = thread.and_then(|thread| serde_json::from_str::<(u64, u64, String)>(thread).ok())
        else {
            return self.comment(&number, body).map(drop);
        };
        // There is no route for a reply, but a review's comment on the same line joins the conversation.
        let comment = json!({"path": path, "new_position": new, "old_position": old, "body": body});
        let review = json!({"event": "COMMENT", "comments": [comment]});
        self.api.create::<IgnoredAny>(self.url(&["pulls", &number, "reviews"]), &review).map(drop)
    }
}

#[derive(Deserialize)]
struct Review {
    #[serde(flatten)]
    said: Comment,
    state: String,
    dismissed: bool,
    comments_count: u64,
}

#[derive(Deserialize)]
struct Comment {
    id: u64,
    body: String,
    user: Option<User>,
    path: Option<String>,
    #[serde(default)]
    position: u64,
    #[serde(default)]
    original_position: u64,
    resolver: Option<IgnoredAny>,
    commit_id: Option<String>,
}

impl Comment {
    fn thread(&self) -> String {
        json!([self.position, self.original_position, self.path]).to_string()
    }

    fn settles(&self, other: &Self) -> bool {
        self.thread() == other.thread() && self.commit_id == other.commit_id
    }

    fn remark(&self, me: &str, open: bool) -> Remark {
        let account = self.user.as_ref().map(|user| user.login.clone());
        Remark {
            id: self.id.to_string(),
            author: account.clone().unwrap_or_else(|| "a deleted user".into()),
            own: account.as_deref() == Some(me),
            account,
            body: self.body.clone(),
            open,
            ..Remark::default()
        }
    }
}
