//! Linear, through its GraphQL API.

use serde::Deserialize;
use serde_json::{Value, json};
use url::Url;

use crate::api::{Api, Token};
use crate::error::{Result, optional, permitted};
use crate::{Labelled, Notice, OwnComment, Patience, Remark, Ticket, Tracker};

const ENDPOINT: &str = "https://api.linear.app/graphql";
const UPDATE_COMMENT: &str =
    "mutation($id: String!, $body: String!) { result: commentUpdate(id: $id, input: {body: $body}) { success } }";

pub(crate) struct Linear {
    api: Api,
    url: Url,
}

impl Linear {
    pub(crate) fn new(url: Option<Url>, token: Token, patience: Patience) -> Result<Self> {
        let url = url.unwrap_or_else(|| Url::parse(ENDPOINT).expect("a valid address"));
        // A personal key goes as it is, and only an OAuth token as a bearer.
        let scheme = if token.value.starts_with("lin_oauth_") { "Bearer " } else { "" };
        let authorization = format!("{scheme}{}", token.value);
        Ok(Self { api: Api::new(url.clone(), token, &authorization, patience)?, url })
    }

    fn issue(&self, key: &str, fields: &str) -> Result<Value> {
        let query = format!("query($id: String!) {{ issue(id: $id) {{ {fields} }} }}");
        let data = self.api.graphql(&self.url, &query, json!({"id": key}));
        Ok(data.map_err(|error| error.about(format!("the ticket {key}")))?["issue"].clone())
    }

    fn mutate(&self, query: &str, variables: Value) -> Result<()> {
        let data = self.api.graphql(&self.url, query, variables)?;
        if data["result"]["success"] == true { Ok(()) } else { Err(self.api.refused("it reported no success")) }
    }
}

impl Tracker for Linear {
    fn ticket(&self, key: &str) -> Result<Ticket> {
        #[derive(Deserialize)]
        struct Issue {
            title: String,
            description: Option<String>,
            url: String,
        }
        let fields = self.issue(key, "title description url creator { id } externalUserCreator { id }")?;
        let issue: Issue = self.api.read(&fields)?;
        let author = fields["externalUserCreator"]["id"].as_str().or(fields["creator"]["id"].as_str()).map(Into::into);
        Ok(Ticket { title: issue.title, body: issue.description.unwrap_or_default(), url: issue.url, author })
    }

    fn discussion(&self, key: &str) -> Result<Vec<Remark>> {
        let query = "query($id: String!, $after: String) { issue(id: $id) { comments(first: 100, after: $after) { \
                     nodes { body createdAt user { id name app } externalUser { id name } } \
                     pageInfo { hasNextPage endCursor } } } }";
        let mut comments: Vec<Value> = self.api.nodes(&self.url, query, json!({"id": key}), "/issue/comments")?;
        comments.sort_by(|one, other| one["createdAt"].as_str().cmp(&other["createdAt"].as_str()));
        let remark = |comment: &Value| {
            // An external user writes through an integration, such as Slack or Intercom.
            let author = &comment[if comment["externalUser"].is_null() { "user" } else { "externalUser" }];
            Remark {
                author: author["name"].as_str().unwrap_or("an integration").into(),
                account: author["id"].as_str().map(Into::into),
                body: comment["body"].as_str().unwrap_or_default().into(),
                by_member: author["app"] == false,
                ..Remark::default()
            }
        };
        Ok(comments.iter().map(remark).collect())
    }

    fn labelled(&self, label: &str) -> Result<Vec<Labelled>> {
        #[derive(Deserialize)]
        #[serde(rename_all = "camelCase")]
        struct Issue {
            identifier: String,
            created_at: String,
            title: String,
            description: Option<String>,
        }
        let query = "query($label: String!, $after: String) { issues(first: 100, after: $after, filter: { \
                     labels: {some: {name: {eqIgnoreCase: $label}}}, \
                     state: {type: {in: [\"triage\", \"backlog\", \"unstarted\", \"started\"]}}}) { \
                     nodes { identifier createdAt title description } pageInfo { hasNextPage endCursor } } }";
        let mut issues: Vec<Issue> = self.api.nodes(&self.url, query, json!({"label": label}), "/issues")?;
        issues.sort_by(|one, other| one.created_at.cmp(&other.created_at));
        let labelled =
            |issue: Issue| Labelled::new(issue.identifier, &issue.title, &issue.description.unwrap_or_default());
        Ok(issues.into_iter().map(labelled).collect())
    }

    fn check_commenting(&self, _key: &str) -> Result<()> {
        permitted(optional(
            self.mutate(UPDATE_COMMENT, json!({"id": "00000000-0000-4000-8000-000000000000", "body": ""})),
        ))
    }

    fn own_comments(&self, key: &str) -> Result<Vec<OwnComment>> {
        let query = "query($id: String!, $after: String) { issue(id: $id) { \
                     comments(first: 100, after: $after, filter: {user: {isMe: {eq: true}}}) { \
                     nodes { id body } pageInfo { hasNextPage endCursor } } } }";
        self.api.nodes(&self.url, query, json!({"id": key}), "/issue/comments")
    }

    fn write_comment(&self, key: &str, replacing: Option<&str>, notice: &Notice) -> Result<()> {
        let create = "mutation CreateComment($id: String!, $body: String!) { \
                      result: commentCreate(input: {issueId: $id, body: $body}) { success } }";
        let query = if replacing.is_some() { UPDATE_COMMENT } else { create };
        self.mutate(query, json!({"id": replacing.unwrap_or(key), "body": notice.markdown()}))
    }

    fn move_to(&self, key: &str, state: &str, _leaving: &[&str]) -> Result<()> {
        #[derive(Deserialize)]
        struct State {
            id: String,
            name: String,
        }
        let issue = self.issue(key, "team { states(first: 250) { nodes { id name } } }")?;
        let states: Vec<State> = self.api.read(&issue["team"]["states"]["nodes"])?;
        let Some(wanted) = states.iter().find(|known| known.name.to_lowercase() == state.to_lowercase()) else {
            let names: Vec<_> = states.iter().map(|known| known.name.as_str()).collect();
            return Err(self.api.refused(format!("the team of {key} has no state {state}, only {}", names.join(", "))));
        };
        let query = "mutation($id: String!, $state: String!) { result: issueUpdate(id: $id, input: {stateId: $state}) { success } }";
        self.mutate(query, json!({"id": key, "state": wanted.id}))
    }
}
