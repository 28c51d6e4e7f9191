//! GitHub and GitHub Enterprise.
//!
//! GraphQL does what REST cannot: the draft switch, resolved threads, and telling which comments are the token's
//! own when it belongs to a workflow, which may not ask who it is.

use serde::Deserialize;
use serde_json::{Value, json};
use ureq::http::Method;
use url::Url;

use crate::api::{Api, Token, header, under};
use crate::error::{ForgeError, Result, optional, permitted};
use crate::forge::{add_review, current, gate_status};
use crate::replies::{CheckRun, Pull, Said, Status};
use crate::{
    Check, Forge, GATE_STATUS, Labelled, Notice, Project, Proposal, PullRequest, Remark, Retries, Ticket, Tracker,
};

const SAID: &str = "id body viewerDidAuthor authorAssociation author { __typename login }";
const PAGE: &str = "pageInfo { hasNextPage endCursor }";

pub(crate) struct GitHub {
    api: Api,
    graphql: Url,
    owner: String,
    name: String,
    fork: Option<String>,
}

impl GitHub {
    pub(crate) fn new(site: &Url, project: &Project, token: Token, retries: Retries) -> Result<Self> {
        let (rest, graphql) = endpoints(site);
        let authorization = format!("Bearer {}", token.value);
        let api = Api::new(rest, token, &authorization, retries)?
            .within(["repos"].into_iter().chain(project.path.split('/')))
            .with_header("accept", "application/vnd.github+json")
            .with_header("x-github-api-version", "2022-11-28");
        let (owner, name) = project.path.split_once('/').unwrap_or((&project.path, ""));
        Ok(Self { api, graphql, owner: owner.into(), name: name.into(), fork: project.fork.clone() })
    }

    /// One of our branches, as `owner:branch`.
    fn head(&self, branch: &str) -> String {
        format!("{}:{branch}", self.fork.as_ref().and_then(|fork| fork.split('/').next()).unwrap_or(&self.owner))
    }

    /// Every node of a connection of an `issue` or a `pullRequest`.
    fn nodes<T: serde::de::DeserializeOwned>(
        &self,
        of: &str,
        number: u64,
        connection: &str,
        fields: &str,
    ) -> Result<Vec<T>> {
        let query = format!(
            "query($owner: String!, $name: String!, $number: Int!, $after: String) {{ \
             repository(owner: $owner, name: $name) {{ {of}(number: $number) {{ \
             {connection}(first: 50, after: $after) {{ nodes {{ {fields} }} {PAGE} }} }} }} }}"
        );
        let variables = json!({"owner": self.owner, "name": self.name, "number": number});
        self.api.nodes(&self.graphql, &query, variables, &format!("/repository/{of}/{connection}"))
    }

    fn thread_remarks(&self, thread: &Value) -> Result<Vec<Remark>> {
        let said: Vec<Said> = if thread["comments"]["pageInfo"]["hasNextPage"] == true {
            let query = format!(
                "query($id: ID!, $after: String) {{ node(id: $id) {{ ... on PullRequestReviewThread {{ \
                 comments(first: 100, after: $after) {{ nodes {{ {SAID} state }} {PAGE} }} }} }} }}"
            );
            self.api.nodes(&self.graphql, &query, json!({"id": thread["id"]}), "/node/comments")?
        } else {
            self.api.read(&thread["comments"]["nodes"])?
        };
        let submitted = said.into_iter().filter(|said| said.state.as_deref() != Some("PENDING"));
        Ok(Vec::from_iter(submitted.map(|said| Remark {
            thread: thread["id"].as_str().map(Into::into),
            file: thread["path"].as_str().map(Into::into),
            line: thread["line"].as_u64().or(thread["originalLine"].as_u64()),
            ..said.remark(thread["isResolved"] == false)
        })))
    }
}

/// The roots of the REST and GraphQL APIs. GitHub's own hosts keep them on a subdomain.
fn endpoints(site: &Url) -> (Url, Url) {
    let hosted = site.host_str().filter(|host| *host == "github.com" || host.ends_with(".ghe.com"));
    match hosted.and_then(|host| Url::parse(&format!("https://api.{host}")).ok()) {
        Some(root) => (root.clone(), under(&root, ["graphql"])),
        None => (under(site, ["api", "v3"]), under(site, ["api", "graphql"])),
    }
}

impl Tracker for GitHub {
    fn ticket(&self, key: &str) -> Result<Ticket> {
        self.api.issue(key)
    }

    fn discussion(&self, key: &str) -> Result<Vec<Remark>> {
        let said: Vec<Said> = self.nodes("issue", key.parse().unwrap_or_default(), "comments", SAID)?;
        Ok(said.into_iter().map(|said| said.remark(false)).collect())
    }

    fn can_write(&self, account: &str) -> Result<Option<bool>> {
        match optional(self.api.get::<Value>(self.api.url(&["collaborators", account, "permission"]))) {
            // Only those who may push may ask.
            Err(ForgeError::MissingScope { .. }) => Ok(None),
            access => Ok(Some(access?.is_some_and(|it| it["permission"] == "admin" || it["permission"] == "write"))),
        }
    }

    fn labelled(&self, label: &str) -> Result<Vec<Labelled>> {
        self.api.labelled_issues("open", label)
    }

    fn check_commenting(&self, key: &str) -> Result<()> {
        permitted(self.api.comment(&["issues", key, "comments"], ""))
    }

    fn write_comment(&self, key: &str, replacing: Option<&str>, notice: &Notice) -> Result<()> {
        let Some(id) = replacing else { return self.api.comment(&["issues", key, "comments"], notice.markdown()) };
        let query = "mutation($id: ID!, $body: String!) { updateIssueComment(input: {id: $id, body: $body}) { clientMutationId } }";
        self.api.graphql(&self.graphql, query, json!({"id": id, "body": notice.markdown()})).map(drop)
    }

    fn move_to(&self, key: &str, state: &str, leaving: &[&str]) -> Result<()> {
        let labels: Vec<Value> =
            self.api.set(Method::POST, self.api.url(&["issues", key, "labels"]), &json!({"labels": [state]}))?;
        for name in labels.iter().filter_map(|label| label["name"].as_str()).filter(|name| leaving.contains(name)) {
            optional(self.api.send(Method::DELETE, &["issues", key, "labels", name], &Value::Null))?;
        }
        Ok(())
    }
}

impl Forge for GitHub {
    fn check_access(&self) -> Result<String> {
        #[derive(Deserialize)]
        struct Repository {
            default_branch: String,
            private: bool,
        }
        let name = format!("the repository {}/{}", self.owner, self.name);
        let reply = self.api.get_reply(self.api.url(&[])).map_err(|error| error.about(name))?;
        let Repository { default_branch: base, private } = self.api.parse(&reply)?;
        // Only classic tokens list their scopes, and GitHub answers 404 to what they may not do.
        if let Some(scopes) = header(&reply.headers, "x-oauth-scopes")
            && !scopes.split(',').map(str::trim).any(|scope| scope == "repo" || (scope == "public_repo" && !private))
        {
            return Err(self.api.missing_scope("repo"));
        }
        let denied = |error| match error {
            ForgeError::NotFound { .. } => self.api.missing_scope("write access to the repository"),
            other => other,
        };
        let pull = json!({"title": "Access check", "head": base, "base": base});
        permitted(self.api.send(Method::POST, &["pulls"], &pull)).map_err(denied)?;
        if self.fork.is_none() {
            let status = json!({"state": "pending", "context": GATE_STATUS});
            permitted(self.api.send(Method::POST, &["statuses", &"0".repeat(40)], &status)).map_err(denied)?;
        }
        Ok(base)
    }

    fn parent(&self) -> Result<Option<String>> {
        self.api.read(&self.api.get::<Value>(self.api.url(&[]))?["parent"]["full_name"])
    }

    fn pull(&self, number: u64) -> Result<PullRequest> {
        let pull = self.api.get::<Pull>(self.api.url(&["pulls", &number.to_string()]));
        Ok(pull.map_err(|error| error.about(format!("pull request #{number}")))?.seen_from(self.fork.as_deref()))
    }

    fn pull_from(&self, branch: &str, _base: &str) -> Result<Option<PullRequest>> {
        let url = self.api.paged(&["pulls"], &[("head", &self.head(branch)), ("state", "all")]);
        let pulls = self.api.list::<Pull>(url, "")?.into_iter().map(|pull| pull.seen_from(self.fork.as_deref()));
        Ok(current(pulls, branch))
    }

    fn create_pull(&self, proposal: &Proposal) -> Result<PullRequest> {
        let Proposal { branch, base, title, body, draft } = proposal;
        let mut pull = json!({"title": title, "body": body, "head": branch, "base": base, "draft": draft});
        if let Some(fork) = &self.fork {
            // `head_repo` is needed where one organisation owns both repositories.
            (pull["head"], pull["head_repo"]) = (self.head(branch).into(), fork.as_str().into());
            // By default maintainers may push, which GitHub refuses for a fork that the token's user does not own.
            pull["maintainer_can_modify"] = false.into();
        }
        Ok(self.api.create::<Pull>(self.api.url(&["pulls"]), &pull)?.seen_from(self.fork.as_deref()))
    }

    fn update_pull(&self, pull: &PullRequest, proposal: &Proposal) -> Result<()> {
        let url = self.api.url(&["pulls", &pull.number.to_string()]);
        let now: Pull = self.api.set(Method::PATCH, url, &json!({"title": proposal.title, "body": proposal.body}))?;
        if now.draft != proposal.draft {
            let switch = if proposal.draft { "convertPullRequestToDraft" } else { "markPullRequestReadyForReview" };
            let query =
                format!("mutation($id: ID!) {{ {switch}(input: {{pullRequestId: $id}}) {{ clientMutationId }} }}");
            self.api.graphql(&self.graphql, &query, json!({"id": now.node_id}))?;
        }
        Ok(())
    }

    fn reopen_pull(&self, pull: &PullRequest) -> Result<()> {
        self.api.send(Method::PATCH, &["pulls", &pull.number.to_string()], &json!({"state": "open"}))
    }

    fn set_gate_status(&self, pull: &PullRequest, commit: &str) -> Result<()> {
        self.api.send(Method::POST, &["statuses", commit], &gate_status(pull, "context"))
    }

    fn checks(&self, _pull: &PullRequest, commit: &str) -> Result<Vec<Check>> {
        let runs =
            match self.api.list::<CheckRun>(self.api.paged(&["commits", commit, "check-runs"], &[]), "/check_runs") {
                // A fine-grained token cannot be given the permission to read check runs.
                Err(ForgeError::MissingScope { .. }) => self.api.actions_jobs(commit, &[])?,
                runs => runs?.into_iter().map(Check::from).collect(),
            };
        let statuses: Vec<Status> = self.api.list(self.api.paged(&["commits", commit, "status"], &[]), "/statuses")?;
        let checks = runs.into_iter().chain(statuses.into_iter().map(Check::from));
        Ok(checks.filter(|check| check.name != GATE_STATUS).collect())
    }

    fn job_log(&self, job: u64) -> Result<String> {
        self.api.log(self.api.url(&["actions", "jobs", &job.to_string(), "logs"]))
    }

    fn remarks(&self, pull: &PullRequest) -> Result<Vec<Remark>> {
        let fields =
            format!("id isResolved path line originalLine comments(first: 50) {{ nodes {{ {SAID} state }} {PAGE} }}");
        let mut remarks = Vec::new();
        for thread in self.nodes("pullRequest", pull.number, "reviewThreads", &fields)? {
            remarks.extend(self.thread_remarks(&thread)?);
        }
        let mut reviews: Vec<Remark> = Vec::new();
        for review in self.nodes::<Said>("pullRequest", pull.number, "reviews", &format!("{SAID} state"))? {
            let state = review.state.clone().unwrap_or_default();
            let review = review.remark(matches!(state.as_str(), "CHANGES_REQUESTED" | "COMMENTED"));
            add_review(&mut reviews, review, state == "APPROVED");
        }
        let comments: Vec<Said> = self.nodes("pullRequest", pull.number, "comments", SAID)?;
        remarks.extend(reviews.into_iter().chain(comments.into_iter().map(|said| said.remark(false))));
        Ok(remarks)
    }

    fn reply(&self, pull: &PullRequest, thread: Option<&str>, body: &str) -> Result<()> {
        let Some(id) = thread else { return self.api.comment(&["issues", &pull.number.to_string(), "comments"], body) };
        let query = "mutation CreateReply($id: ID!, $body: String!) { \
                     addPullRequestReviewThreadReply(input: {pullRequestReviewThreadId: $id, body: $body}) { clientMutationId } }";
        self.api.graphql(&self.graphql, query, json!({"id": id, "body": body})).map(drop)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_kind_of_host_has_its_api_in_its_own_place() {
        let roots = |site| <[Url; 2]>::from(endpoints(&Url::parse(site).unwrap())).map(String::from);
        assert_eq!(roots("https://github.com"), ["https://api.github.com/", "https://api.github.com/graphql"]);
        assert_eq!(roots("https://acme.ghe.com"), ["https://api.acme.ghe.com/", "https://api.acme.ghe.com/graphql"]);
        assert_eq!(roots("https://git.example"), ["https://git.example/api/v3", "https://git.example/api/graphql"]);
    }
}
