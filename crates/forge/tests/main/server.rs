//! A server on loopback that expects a script of requests, in order, and fails the test on any other.

use std::collections::{BTreeMap, VecDeque};
use std::sync::{Arc, Mutex};
use std::thread;
use std::time::Duration;

use proofrun_forge::{
    Commented, Notice, Project, Proposal, PullRequest, PullState, Retries, Secrets, Services, Tracker, with_comments,
};
use proofrun_http::Backoff;
use serde_json::{Value, json};

pub(crate) const TOKEN: &str = "token_0123456789";

pub(crate) struct Step {
    /// The method, and how the address ends.
    request: String,
    status: u16,
    headers: Vec<(String, String)>,
    reply: Value,
}

pub(crate) fn on(request: &str, status: u16, reply: Value) -> Step {
    Step { request: request.into(), status, headers: Vec::new(), reply }
}

pub(crate) fn graphql(data: Value) -> Step {
    on("POST /graphql", 200, json!({"data": data}))
}

/// The last page of a GraphQL connection.
pub(crate) fn page(nodes: Value) -> Value {
    json!({"nodes": nodes, "pageInfo": {"hasNextPage": false}})
}

impl Step {
    pub(crate) fn header(mut self, name: &str, value: &str) -> Self {
        self.headers.push((name.into(), value.into()));
        self
    }
}

#[derive(Clone, Debug)]
pub(crate) struct Seen {
    pub(crate) url: String,
    pub(crate) authorization: Option<String>,
    pub(crate) body: Value,
}

#[derive(Default)]
struct Books {
    script: VecDeque<Step>,
    seen: Vec<Seen>,
    problems: Vec<String>,
}

pub(crate) struct Server {
    pub(crate) url: String,
    books: Arc<Mutex<Books>>,
    server: Arc<tiny_http::Server>,
}

impl Server {
    /// With a `published` service's name, every exchange is also checked against that service's description.
    pub(crate) fn start(published: Option<&'static str>, script: impl IntoIterator<Item = Step>) -> Self {
        let server = Arc::new(tiny_http::Server::http("127.0.0.1:0").unwrap());
        let books = Arc::new(Mutex::new(Books { script: script.into_iter().collect(), ..Books::default() }));
        let (listener, shared) = (server.clone(), books.clone());
        thread::spawn(move || {
            for mut request in listener.incoming_requests() {
                let response = shared.lock().unwrap().answer(&mut request, published);
                request.respond(response).unwrap();
            }
        });
        Self { url: format!("http://{}", server.server_addr()), books, server }
    }

    pub(crate) fn seen(&self) -> Vec<Seen> {
        self.books.lock().unwrap().seen.clone()
    }

    pub(crate) fn body(&self, index: usize) -> Value {
        self.seen()[index].body.clone()
    }

    /// The client of `team/app` on this server.
    pub(crate) fn forge(&self, kind: &str) -> Box<dyn proofrun_forge::Forge> {
        self.forge_from(kind, None)
    }

    /// The same, with the branches in `fork`.
    pub(crate) fn forge_from(&self, kind: &str, fork: Option<&str>) -> Box<dyn proofrun_forge::Forge> {
        let config = format!("[forge]\nkind = '{kind}'\nurl = '{}'\ntoken_env = 'MY_TOKEN'", self.url);
        let services = services(&config, &[("MY_TOKEN", TOKEN)]);
        let project = services.project(&format!("{}/team/app.git", self.url)).unwrap();
        services.forge(&Project { fork: fork.map(Into::into), ..project }).unwrap()
    }
}

impl Books {
    fn answer(&mut self, request: &mut tiny_http::Request, published: Option<&str>) -> tiny_http::ResponseBox {
        let (method, url) = (request.method().to_string(), request.url().to_owned());
        let body = serde_json::from_reader(request.as_reader()).unwrap_or(Value::Null);
        let authorization = request.headers().iter().find(|header| header.field.equiv("authorization"));
        let authorization = authorization.map(|header| header.value.to_string());
        self.seen.push(Seen { url: url.clone(), authorization, body: body.clone() });
        let expected = |step: &mut Step| {
            step.request.split_once(' ').is_some_and(|(verb, end)| verb == method && url.ends_with(end))
        };
        let Some(Step { status, headers, mut reply, .. }) = self.script.pop_front_if(expected) else {
            self.problems.push(format!("unexpected {method} {url} {body}"));
            return tiny_http::Response::empty(418).boxed();
        };
        if let Some(service) = published {
            let exchange = json!({"service": service, "method": method, "url": url, "body": body, "status": status, "reply": reply});
            let (whole, problems) = crate::published::check(&exchange);
            self.problems.extend(problems.iter().map(|problem| format!("{method} {url}: {problem}")));
            reply = whole;
        }
        let text = match reply {
            Value::Null => String::new(),
            Value::String(text) => text,
            other => other.to_string(),
        };
        let mut response = tiny_http::Response::from_string(text).with_status_code(status);
        for (name, value) in headers {
            response.add_header(tiny_http::Header::from_bytes(name, value).unwrap());
        }
        response.boxed()
    }
}

impl Drop for Server {
    #[expect(clippy::print_stderr, reason = "a second panic would abort the other tests")]
    fn drop(&mut self) {
        self.server.unblock();
        let books = self.books.lock().unwrap();
        let unsent = books.script.iter().map(|step| format!("never asked {}", step.request));
        let problems: Vec<_> = books.problems.iter().cloned().chain(unsent).collect();
        if thread::panicking() {
            eprintln!("{problems:#?}");
        } else {
            assert!(problems.is_empty(), "{problems:#?}");
        }
    }
}

/// Services that know only this configuration and environment, and retry twice without delay.
pub(crate) fn services(config: &str, environment: &[(&str, &str)]) -> Services {
    let environment: BTreeMap<_, _> = environment.iter().map(|&(name, value)| (name.into(), value.into())).collect();
    let retries = Retries { backoff: Backoff::new(2, Duration::ZERO, Duration::from_secs(1)), ..Retries::default() };
    Services::new(&toml::from_str(config).unwrap(), environment, retries).unwrap()
}

pub(crate) fn commented(tracker: &dyn Tracker, key: &str, most_bytes: usize) -> Commented {
    with_comments(tracker, key, &tracker.ticket(key).unwrap(), &Secrets::default(), most_bytes).unwrap()
}

/// The text of each comment of a ticket, where each is one line.
pub(crate) fn comments_in(ticket: &Commented) -> Vec<&str> {
    ticket.markdown.split("\n### From ").skip(1).filter_map(|section| section.lines().nth(2)).collect()
}

pub(crate) fn proposal(draft: bool) -> Proposal {
    Proposal {
        branch: "proofrun/issue-3".into(),
        base: "main".into(),
        title: "Add it".into(),
        body: "Body".into(),
        draft,
    }
}

pub(crate) fn pull() -> PullRequest {
    let Proposal { branch, base, title, body, draft } = proposal(false);
    let (url, head) = ("https://forge.example/pull/7".into(), "abc".into());
    PullRequest { number: 7, url, title, body, state: PullState::Open, draft, branch, base, head, foreign: false }
}

pub(crate) fn notice() -> Notice {
    Notice::new("delivered as", Some("https://forge.example/pull/7"), "", &Secrets::default())
}

pub(crate) const NOTICE: &str = "proofrun: delivered as https://forge.example/pull/7";
