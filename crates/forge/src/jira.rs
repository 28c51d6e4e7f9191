//! Jira Cloud, through version 3 of its REST API.

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use serde_json::{Value, json};
use ureq::http::Method;
use url::Url;

use crate::api::{Api, Token, under, with_query};
use crate::error::{ForgeError, Result};
use crate::{Labelled, Notice, Remark, Retries, Ticket, Tracker, adf};

/// Those that make a ticket's text.
const FIELDS: &str = "summary,description";

pub(crate) struct Jira {
    api: Api,
    site: Url,
}

impl Jira {
    pub(crate) fn new(site: Url, api: Option<Url>, email: &str, token: Token, retries: Retries) -> Result<Self> {
        let authorization = format!("Basic {}", STANDARD.encode(format!("{email}:{}", token.value)));
        let root = under(api.as_ref().unwrap_or(&site), ["rest", "api", "3"]);
        Ok(Self { api: Api::new(root, token, &authorization, retries)?, site })
    }

    fn fields(&self, key: &str, names: &str) -> Result<Value> {
        match self.api.get::<Value>(with_query(self.api.url(&["issue", key]), &[("fields", names)])) {
            Ok(issue) => Ok(issue["fields"].clone()),
            // Jira takes a wrong token for an anonymous visitor, from whom the issue is hidden.
            Err(missing @ ForgeError::NotFound { .. }) => {
                self.me().and(Err(missing.about(format!("the ticket {key}"))))
            }
            Err(error) => Err(error),
        }
    }
}

impl Tracker for Jira {
    fn ticket(&self, key: &str) -> Result<Ticket> {
        let fields = self.fields(key, &format!("{FIELDS},reporter"))?;
        let (title, author) = (self.api.read(&fields["summary"])?, self.api.read(&fields["reporter"]["accountId"])?);
        let url = under(&self.site, ["browse", key]).into();
        Ok(Ticket { title, body: adf::to_markdown(&fields["description"]), url, author })
    }

    fn discussion(&self, key: &str) -> Result<Vec<Remark>> {
        let comments = self.api.pages(0, |start, all: &mut Vec<Value>| {
            let paging = [("startAt", &*start.to_string()), ("maxResults", "100")];
            let page: Value = self.api.get(with_query(self.api.url(&["issue", key, "comment"]), &paging))?;
            all.extend(self.api.read::<Vec<Value>>(&page["comments"])?);
            Ok((start < all.len() && all.len() < self.api.read::<usize>(&page["total"])?).then_some(all.len()))
        })?;
        let is_for_all = |comment: &&Value| comment["visibility"].is_null();
        let remark = |comment: &Value| Remark {
            id: comment["id"].as_str().unwrap_or_default().into(),
            author: comment["author"]["displayName"].as_str().unwrap_or("an anonymous user").into(),
            account: comment["author"]["accountId"].as_str().map(Into::into),
            body: adf::to_markdown(&comment["body"]),
            // The others are apps, and the customers of a service desk.
            by_member: comment["author"]["accountType"] == "atlassian",
            ..Remark::default()
        };
        Ok(comments.iter().filter(is_for_all).map(remark).collect())
    }

    fn labelled(&self, label: &str) -> Result<Vec<Labelled>> {
        // With a wrong token, the search would succeed and find nothing.
        self.me()?;
        let jql = format!("labels = {} AND statusCategory != Done ORDER BY created ASC", json!(label));
        let query = [("jql", jql.as_str()), ("fields", FIELDS), ("maxResults", "100")];
        let first = with_query(self.api.url(&["search", "jql"]), &query);
        self.api.pages(first.clone(), |url, found| {
            let page: Value = self.api.get(url)?;
            for issue in self.api.read::<Vec<Value>>(&page["issues"])? {
                let (key, fields): (String, _) = (self.api.read(&issue["key"])?, &issue["fields"]);
                let title: String = self.api.read(&fields["summary"])?;
                found.push(Labelled::new(key, &title, &adf::to_markdown(&fields["description"])));
            }
            Ok(page["nextPageToken"].as_str().map(|token| with_query(first.clone(), &[("nextPageToken", token)])))
        })
    }

    fn check_commenting(&self, key: &str) -> Result<()> {
        self.me()?;
        let needed = ["ADD_COMMENTS", "EDIT_OWN_COMMENTS"];
        let url =
            with_query(self.api.url(&["mypermissions"]), &[("issueKey", key), ("permissions", &needed.join(","))]);
        let granted: Value = self.api.get(url)?;
        let missing = needed.into_iter().find(|name| granted["permissions"][name]["havePermission"] != true);
        missing.map_or(Ok(()), |name| Err(self.api.missing_scope(name)))
    }

    fn me(&self) -> Result<Option<String>> {
        self.api.read(&self.api.get::<Value>(self.api.url(&["myself"]))?["accountId"])
    }

    fn write_comment(&self, key: &str, replacing: Option<&str>, notice: &Notice) -> Result<()> {
        let body = adf::from_notice(notice);
        match replacing {
            Some(id) => self.api.send(Method::PUT, &["issue", key, "comment", id], &json!({"body": body})),
            None => self.api.comment(&["issue", key, "comment"], body),
        }
    }

    fn move_to(&self, key: &str, state: &str, _leaving: &[&str]) -> Result<()> {
        let is_wanted =
            |status: &Value| status["name"].as_str().is_some_and(|name| name.to_lowercase() == state.to_lowercase());
        if is_wanted(&self.fields(key, "status")?["status"]) {
            return Ok(());
        }
        let url = self.api.url(&["issue", key, "transitions"]);
        let transitions: Vec<Value> = self.api.read(&self.api.get::<Value>(url.clone())?["transitions"])?;
        let Some(transition) = transitions.iter().find(|transition| is_wanted(&transition["to"])) else {
            let names: Vec<_> = transitions.iter().filter_map(|transition| transition["to"]["name"].as_str()).collect();
            return Err(self.api.refused(format!("{key} cannot move to {state}, only to {}", names.join(", "))));
        };
        self.api.create::<Value>(url, &json!({"transition": {"id": transition["id"]}})).map(drop)
    }
}
