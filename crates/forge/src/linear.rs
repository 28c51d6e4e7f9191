//! Linear, through its GraphQL API.

use serde_json::{Value, json};
use url::Url;

use crate::api::{Api, Token};
use crate::error::{Result, optional, permitted};
use crate::{Labelled, Notice, Remark, Retries, Ticket, Tracker};

const ENDPOINT: &str = "https://api.linear.app/graphql";
const UPDATE_COMMENT: &str =
    "mutation($id: String!, $body: String!) { result: commentUpdate(id: $id, input: {body: $body}) { success } }";

pub(crate) struct Linear {
    api: Api,
    url: Url,
}

impl Linear {
    pub(crate) fn new(url: Option<Url>, token: Token, retries: Retries) -> Result<Self> {
        let url = url.unwrap_or_else(|| Url::parse(ENDPOINT).expect("a valid address"));
        // A personal key goes as it is, and only an OAuth token as a bearer.
        let scheme = if token.value.starts_with("lin_oauth_") { "Bearer " } else { "" };
        let authorization = format!("{scheme}{}", token.value);
        Ok(Self { api: Api::new(url.clone(), token, &authorization, retries)?, url })
    }

    fn issue(&self, key: &str, fields: &str) -> Result<Value> {
        let query = format!("query($id: String!) {{ issue(id: $id) {{ {fields} }} }}");
        let data = self.api.graphql(&self.url, &query, json!({"id": key}));
        Ok(data.map_err(|error| error.about(format!("the ticket {key}")))?["issue"].clone())
    }

    fn oldest_first(&self, query: &str, variables: Value, pointer: &str) -> Result<Vec<Value>> {
        let mut nodes: Vec<Value> = self.api.nodes(&self.url, query, variables, pointer)?;
        nodes.sort_by(|one, other| text(&one["createdAt"]).cmp(text(&other["createdAt"])));
        Ok(nodes)
    }

    fn mutate(&self, query: &str, variables: Value) -> Result<()> {
        let data = self.api.graphql(&self.url, query, variables)?;
        if data["result"]["success"] == true { Ok(()) } else { Err(self.api.refused("it reported no success")) }
    }
}

fn text(value: &Value) -> &str {
    value.as_str().unwrap_or_default()
}

impl Tracker for Linear {
    fn ticket(&self, key: &str) -> Result<Ticket> {
        let fields = self.issue(key, "title description url creator { id } externalUserCreator { id }")?;
        let (title, url) = (self.api.read(&fields["title"])?, self.api.read(&fields["url"])?);
        let author = fields["externalUserCreator"]["id"].as_str().or(fields["creator"]["id"].as_str()).map(Into::into);
        Ok(Ticket { title, body: text(&fields["description"]).into(), url, author })
    }

    fn discussion(&self, key: &str) -> Result<Vec<Remark>> {
        let query = "query($id: String!, $after: String) { issue(id: $id) { comments(first: 100, after: $after) { \
                     nodes { id body createdAt user { id name app isMe } externalUser { id name } } \
                     pageInfo { hasNextPage endCursor } } } }";
        let comments = self.oldest_first(query, json!({"id": key}), "/issue/comments")?;
        let remark = |comment: &Value| {
            // An external user writes through an integration, such as Slack or Intercom.
            let author = &comment[if comment["externalUser"].is_null() { "user" } else { "externalUser" }];
            Remark {
                id: text(&comment["id"]).into(),
                own: comment["user"]["isMe"] == true,
                author: author["name"].as_str().unwrap_or("an integration").into(),
                account: author["id"].as_str().map(Into::into),
                body: text(&comment["body"]).into(),
                by_member: author["app"] == false,
                ..Remark::default()
            }
        };
        Ok(comments.iter().map(remark).collect())
    }

    fn labelled(&self, label: &str) -> Result<Vec<Labelled>> {
        let query = "query($label: String!, $after: String) { issues(first: 100, after: $after, filter: { \
                     labels: {some: {name: {eqIgnoreCase: $label}}}, \
                     state: {type: {in: [\"triage\", \"backlog\", \"unstarted\", \"started\"]}}}) { \
                     nodes { identifier createdAt title description } pageInfo { hasNextPage endCursor } } }";
        let labelled =
            |it: &Value| Labelled::new(text(&it["identifier"]), text(&it["title"]), text(&it["description"]));
        Ok(self.oldest_first(query, json!({"label": label}), "/issues")?.iter().map(labelled).collect())
    }

    fn check_commenting(&self, _key: &str) -> Result<()> {
        permitted(optional(
            self.mutate(UPDATE_COMMENT, json!({"id": "00000000-0000-4000-8000-000000000000", "body": ""})),
        ))
    }

    fn write_comment(&self, key: &str, replacing: Option<&str>, notice: &Notice) -> Result<()> {
        let create = "mutation CreateComment($id: String!, $body: String!) { \
                      result: commentCreate(input: {issueId: $id, body: $body}) { success } }";
        let query = if replacing.is_some() { UPDATE_COMMENT } else { create };
        self.mutate(query, json!({"id": replacing.unwrap_or(key), "body": notice.markdown()}))
    }

    fn move_to(&self, key: &str, state: &str, _leaving: &[&str]) -> Result<()> {
        let issue = self.issue(key, "team { states(first: 250) { nodes { id name } } }")?;
        let states: Vec<Value> = self.api.read(&issue["team"]["states"]["nodes"])?;
        let Some(wanted) = states.iter().find(|known| text(&known["name"]).to_lowercase() == state.to_lowercase())
        else {
            let names: Vec<_> = states.iter().map(|known| text(&known["name"])).collect();
            return Err(self.api.refused(format!("the team of {key} has no state {state}, only {}", names.join(", "))));
        };
        let query = "mutation($id: String!, $state: String!) { result: issueUpdate(id: $id, input: {stateId: $state}) { success } }";
        self.mutate(query, json!({"id": key, "state": wanted["id"]}))
    }
}
