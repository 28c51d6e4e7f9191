//! Gitea, and Forgejo, which shares its API.

use std::collections::BTreeMap;

use serde::Deserialize;
use serde::de::IgnoredAny;
use serde_json::{Value, json};
use ureq::http::Method;
use url::Url;

use crate::api::{Api, Token, under};
use crate::error::{ForgeError, Result, optional, permitted};
use crate::forge::{add_review, current, gate_status, undrafted};
use crate::replies::{Pull, Status, account};
use crate::{
    Check, CheckState, Forge, GATE_STATUS, Labelled, Notice, Project, Proposal, PullRequest, Remark, Retries, Ticket,
    Tracker,
};

const DRAFT_PREFIXES: &[&str] = &["wip:", "[wip]"];

pub(crate) struct Gitea {
    api: Api,
    path: String,
    fork: Option<String>,
}

impl Gitea {
    pub(crate) fn new(site: &Url, project: &Project, token: Token, retries: Retries) -> Result<Self> {
        let authorization = format!("token {}", token.value);
        let api = Api::new(under(site, ["api", "v1"]), token, &authorization, retries)?;
        let api = api.within(["repos"].into_iter().chain(project.path.split('/'))).with_page_size("limit", "50");
        Ok(Self { api, path: project.path.clone(), fork: project.fork.clone() })
    }

    fn pull_request(&self, pull: Pull) -> PullRequest {
        let pull = pull.seen_from(self.fork.as_deref());
        let title = undrafted(&pull.title, DRAFT_PREFIXES).to_owned();
        PullRequest { draft: pull.draft || title != pull.title, title, ..pull }
    }

    fn comments(&self, number: &str, me: Option<&str>) -> Result<Vec<Remark>> {
        let comments: Vec<Comment> = self.api.list(self.api.url(&["issues", number, "comments"]), "")?;
        Ok(comments.iter().map(|comment| comment.remark(me, false)).collect())
    }
}

/// Gitea ignores a `draft` field, and goes by the title.
fn title(proposal: &Proposal) -> String {
    format!("{}{}", if proposal.draft { "WIP: " } else { "" }, undrafted(&proposal.title, DRAFT_PREFIXES))
}

impl Tracker for Gitea {
    fn ticket(&self, key: &str) -> Result<Ticket> {
        self.api.issue(key)
    }

    fn discussion(&self, key: &str) -> Result<Vec<Remark>> {
        self.comments(key, None)
    }

    fn can_write(&self, login: &str) -> Result<Option<bool>> {
        let access = match optional(self.api.get::<Value>(self.api.url(&["collaborators", login, "permission"]))) {
            // Only an admin may ask that. Assignees are the writers, and also readers who come through a team.
            Err(ForgeError::MissingScope { .. }) => {
                let assignees: Vec<Value> = self.api.get(self.api.url(&["assignees"]))?;
                let is_owner = self.path.split('/').next().is_some_and(|owner| owner.eq_ignore_ascii_case(login));
                let listed = || optional(self.api.get_reply(self.api.url(&["collaborators", login])));
                let is_assignee = assignees.iter().any(|user| user["login"] == login);
                return Ok(Some(is_assignee && (is_owner || listed()?.is_some())));
            }
            access => access?.unwrap_or_default(),
        };
        Ok(Some(matches!(access["permission"].as_str(), Some("write" | "admin" | "owner"))))
    }

    fn labelled(&self, label: &str) -> Result<Vec<Labelled>> {
        self.api.labelled_issues("open", label)
    }

    fn check_commenting(&self, key: &str) -> Result<()> {
        self.me()?;
        permitted(self.api.comment(&["issues", key, "comments"], ""))
    }

    fn me(&self) -> Result<Option<String>> {
        Ok(Some(account(&self.api.user()?)))
    }

    fn write_comment(&self, key: &str, replacing: Option<&str>, notice: &Notice) -> Result<()> {
        match replacing {
            Some(id) => self.api.send(Method::PATCH, &["issues", "comments", id], &json!({"body": notice.markdown()})),
            None => self.api.comment(&["issues", key, "comments"], notice.markdown()),
        }
    }

    fn move_to(&self, key: &str, state: &str, leaving: &[&str]) -> Result<()> {
        let labels: Vec<Value> =
            self.api.set(Method::POST, self.api.url(&["issues", key, "labels"]), &json!({"labels": [state]}))?;
        if !labels.iter().any(|label| label["name"] == state) {
            return Err(self.api.refused(format!("{} has no label named {state}; create it", self.path)));
        }
        for label in labels.iter().filter(|label| leaving.iter().any(|name| label["name"] == *name)) {
            self.api.send(Method::DELETE, &["issues", key, "labels", &label["id"].to_string()], &Value::Null)?;
        }
        Ok(())
    }
}

impl Forge for Gitea {
    fn check_access(&self) -> Result<String> {
        let repository = self.api.get::<Value>(self.api.url(&[]));
        let repository = repository.map_err(|error| error.about(format!("the repository {}", self.path)))?;
        let base: String = self.api.read(&repository["default_branch"])?;
        if self.fork.is_none() && repository["permissions"]["push"] != true {
            return Err(self.api.missing_scope("write access to the repository"));
        }
        if repository["empty"] == true {
            return Err(ForgeError::Empty(self.path.clone()));
        }
        let pull = json!({"title": "Access check", "head": base, "base": base});
        permitted(self.api.send(Method::POST, &["pulls"], &pull))
            .map_err(|error| error.about(format!("the pull request feature of {}", self.path)))?;
        Ok(base)
    }

    fn parent(&self) -> Result<Option<String>> {
        self.api.read(&self.api.get::<Value>(self.api.url(&[]))?["parent"]["full_name"])
    }

    fn pull(&self, number: u64) -> Result<PullRequest> {
        let pull = self.api.get(self.api.url(&["pulls", &number.to_string()]));
        Ok(self.pull_request(pull.map_err(|error| error.about(format!("pull request #{number}")))?))
    }

    fn pull_from(&self, branch: &str, base: &str) -> Result<Option<PullRequest>> {
        // The lookup by branch gives one pull request, which need not be the open one.
        let open = self.api.list(self.api.paged(&["pulls"], &[("state", "open")]), "")?;
        if let Some(pull) = current(open.into_iter().map(|pull| self.pull_request(pull)), branch) {
            return Ok(Some(pull));
        }
        let head = self.fork.as_ref().map_or(branch.into(), |fork| format!("{fork}:{branch}"));
        let route: Vec<_> = ["pulls", base].into_iter().chain(head.split('/')).collect();
        Ok(optional(self.api.get(self.api.url(&route)))?.map(|pull| self.pull_request(pull)))
    }

    fn create_pull(&self, proposal: &Proposal) -> Result<PullRequest> {
        let owner = self.fork.as_ref().and_then(|fork| fork.split('/').next());
        let head = owner.map_or(proposal.branch.clone(), |owner| format!("{owner}:{}", proposal.branch));
        let pull = json!({"title": title(proposal), "body": proposal.body, "head": head, "base": proposal.base});
        self.api.create(self.api.url(&["pulls"]), &pull).map(|pull| self.pull_request(pull))
    }

    fn update_pull(&self, pull: &PullRequest, proposal: &Proposal) -> Result<()> {
        let edit = json!({"title": title(proposal), "body": proposal.body});
        self.api.send(Method::PATCH, &["pulls", &pull.number.to_string()], &edit)
    }

    fn reopen_pull(&self, pull: &PullRequest) -> Result<()> {
        self.api.send(Method::PATCH, &["pulls", &pull.number.to_string()], &json!({"state": "open"}))
    }

    fn set_gate_status(&self, pull: &PullRequest, commit: &str) -> Result<()> {
        self.api.send(Method::POST, &["statuses", commit], &gate_status(pull, "context"))
    }

    fn checks(&self, _pull: &PullRequest, commit: &str) -> Result<Vec<Check>> {
        let mut statuses: Vec<Status> = self.api.list(self.api.paged(&["commits", commit, "statuses"], &[]), "")?;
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
            let jobs = optional(self.api.actions_jobs(commit, &[("status", "failure")]))?.unwrap_or_default();
            for check in checks.iter_mut().filter(|check| failed_job(check)) {
                // Actions names a status "workflow / job (event)".
                check.job =
                    jobs.iter().rfind(|job| check.name.contains(&format!(" / {} (", job.name))).and_then(|job| job.job);
            }
        }
        Ok(checks)
    }

    fn job_log(&self, job: u64) -> Result<String> {
        self.api.log(self.api.url(&["actions", "jobs", &job.to_string(), "logs"]))
    }

    fn remarks(&self, pull: &PullRequest) -> Result<Vec<Remark>> {
        let (me, number) = (self.me()?, pull.number.to_string());
        let me = me.as_deref();
        let (mut reviews, mut inline) = (Vec::new(), Vec::<Comment>::new());
        for review in self.api.list::<Review>(self.api.paged(&["pulls", &number, "reviews"], &[]), "")? {
            if review.state == "PENDING" {
                continue;
            }
            if review.comments_count > 0 {
                let url = self.api.url(&["pulls", &number, "reviews", &review.said.id.to_string(), "comments"]);
                inline.extend(self.api.get::<Vec<Comment>>(url)?);
            }
            let open = !review.dismissed && matches!(review.state.as_str(), "REQUEST_CHANGES" | "COMMENT");
            let remark = Remark { id: format!("review-{}", review.said.id), ..review.said.remark(me, open) };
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
            ..comment.remark(me, !resolved.iter().any(|first| first.settles(comment)))
        });
        Ok(inline.chain(reviews).chain(self.comments(&number, me)?).collect())
    }

    fn reply(&self, pull: &PullRequest, thread: Option<&str>, body: &str) -> Result<()> {
        let number = pull.number.to_string();
        let Some((new, old, path)) = thread.and_then(|thread| serde_json::from_str::<(u64, u64, String)>(thread).ok())
        else {
            return self.api.comment(&["issues", &number, "comments"], body);
        };
        // There is no route for a reply, but a review's comment on the same line joins the conversation.
        let comment = json!({"path": path, "new_position": new, "old_position": old, "body": body});
        let review = json!({"event": "COMMENT", "comments": [comment]});
        self.api.create::<IgnoredAny>(self.api.url(&["pulls", &number, "reviews"]), &review).map(drop)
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
    user: Option<Value>,
    /// Set where a migration gave somebody else's comment to `user`.
    #[serde(default)]
    original_author: String,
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

    fn remark(&self, me: Option<&str>, open: bool) -> Remark {
        // All deleted users share one account, whose id is negative.
        let is_theirs = |user: &&Value| self.original_author.is_empty() && user["id"].as_i64().is_none_or(|id| id > 0);
        let account = self.user.as_ref().filter(is_theirs).map(account);
        Remark {
            id: self.id.to_string(),
            author: account.clone().unwrap_or_else(|| "an unknown user".into()),
            own: me.is_some() && account.as_deref() == me,
            account,
            body: self.body.clone(),
            open,
            ..Remark::default()
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_migrated_comment_or_a_deleted_users_belongs_to_no_account() {
        let account = |id: i64, original: &str| {
            let comment =
                json!({"id": 1, "body": "", "user": {"id": id, "login": "owner"}, "original_author": original});
            serde_json::from_value::<Comment>(comment).unwrap().remark(None, false).account
        };
        assert_eq!([account(7, ""), account(7, "stranger"), account(-1, "")], [Some("owner".into()), None, None]);
    }
}
