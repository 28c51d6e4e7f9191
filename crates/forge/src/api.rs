//! Requests to one service with one token: redirects, paging, rate limits and retries.

use std::io::{self, Read};
use std::time::Duration;

use jiff::Timestamp;
use proofrun_http::Backoff;
use proofrun_sandbox::Cancel;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};
use ureq::Agent;
use ureq::http::header::AUTHORIZATION;
use ureq::http::{HeaderMap, HeaderValue, Method, Request};
use url::Url;

use crate::Secrets;
use crate::error::{ForgeError, Result};
use crate::fault::{self, Fault};

/// A token, and where the user would go to change it.
#[derive(Clone)]
pub(crate) struct Token {
    pub(crate) value: String,
    pub(crate) origin: String,
}

const SILENCE: Duration = Duration::from_secs(60);
const MAX_REDIRECTS: usize = 5;
const MAX_PAGES: usize = 200;
const MAX_REPLY: u64 = 32 << 20;
/// A log is read this far, and its last `LOG_TAIL` bytes are kept.
const MAX_LOG: u64 = 256 << 20;
const LOG_TAIL: usize = 256 << 10;

/// How long to keep trying, and when to leave off.
#[derive(Clone)]
pub struct Retries {
    pub backoff: Backoff,
    pub cancel: Cancel,
}

impl Default for Retries {
    fn default() -> Self {
        Self { backoff: Backoff::new(3, Duration::from_secs(1), Duration::from_secs(60)), cancel: Cancel::new() }
    }
}

impl Retries {
    /// Sits out the wait before the next try, and tells whether to make one. `asked` is the server's wish.
    pub(crate) fn wait(&mut self, asked: Option<Duration>) -> bool {
        self.backoff.next_wait(asked).is_some_and(|time| self.cancel.sleep(time))
    }
}

pub(crate) struct Reply {
    pub(crate) headers: HeaderMap,
    status: u16,
    bytes: Vec<u8>,
}

type Exchanged = std::result::Result<Reply, ureq::Error>;

/// What kind of request it is, beyond its method.
#[derive(Clone, Copy, PartialEq)]
enum Mode {
    /// Doing it twice does no harm.
    Repeatable,
    Creates,
    /// The reply is long text, and may lie on another host.
    Log,
}

pub(crate) struct Api {
    pub(crate) root: Url,
    /// Where routes start: at the root, or for a forge at one of its repositories.
    home: Url,
    /// The parameter that asks for the longest page.
    page_size: (&'static str, &'static str),
    agent: Agent,
    headers: HeaderMap,
    token: Token,
    retries: Retries,
}

impl Api {
    pub(crate) fn new(root: Url, token: Token, authorization: &str, retries: Retries) -> Result<Self> {
        let stray = format!("the token from {} holds characters that no token has; set it again", token.origin);
        let mut value = HeaderValue::from_str(authorization).map_err(|_| ForgeError::Unusable(stray))?;
        value.set_sensitive(true);
        let (agent, headers) = (proofrun_http::agent(&root, SILENCE), HeaderMap::from_iter([(AUTHORIZATION, value)]));
        let api = Self { home: root.clone(), page_size: ("per_page", "100"), agent, root, headers, token, retries };
        Ok(api.with_header("accept", "application/json"))
    }

    pub(crate) fn within<'a>(self, route: impl IntoIterator<Item = &'a str>) -> Self {
        Self { home: under(&self.root, route), ..self }
    }

    pub(crate) fn with_page_size(self, name: &'static str, value: &'static str) -> Self {
        Self { page_size: (name, value), ..self }
    }

    pub(crate) fn with_header(mut self, name: &'static str, value: &'static str) -> Self {
        self.headers.insert(name, HeaderValue::from_static(value));
        self
    }

    /// The address of a route. Each segment is escaped, so that a name cannot lead to another route.
    pub(crate) fn url(&self, route: &[&str]) -> Url {
        under(&self.home, route.iter().copied())
    }

    /// The address of the first page of a list.
    pub(crate) fn paged(&self, route: &[&str], query: &[(&str, &str)]) -> Url {
        with_query(self.url(route), &[&[self.page_size], query].concat())
    }

    /// The token's own account on a forge.
    pub(crate) fn user<T: DeserializeOwned>(&self) -> Result<T> {
        self.get(under(&self.root, ["user"]))
    }

    pub(crate) fn get<T: DeserializeOwned>(&self, url: Url) -> Result<T> {
        self.parse(&self.get_reply(url)?)
    }

    pub(crate) fn get_reply(&self, url: Url) -> Result<Reply> {
        self.request(&Method::GET, &url, None, Mode::Repeatable)
    }

    /// A write that may be repeated.
    pub(crate) fn set<T: DeserializeOwned>(&self, method: Method, url: Url, body: &Value) -> Result<T> {
        let body = Some(body).filter(|body| !body.is_null());
        self.parse(&self.request(&method, &url, body, Mode::Repeatable)?)
    }

    /// As [`Self::set`], where the reply is of no interest.
    pub(crate) fn send(&self, method: Method, route: &[&str], body: &Value) -> Result<()> {
        self.set::<Value>(method, self.url(route), body).map(drop)
    }

    pub(crate) fn comment(&self, route: &[&str], body: impl Into<Value>) -> Result<()> {
        self.create::<Value>(self.url(route), &json!({"body": body.into()})).map(drop)
    }

    /// A write that is sent again only if it certainly was not carried out.
    pub(crate) fn create<T: DeserializeOwned>(&self, url: Url, body: &Value) -> Result<T> {
        self.parse(&self.request(&Method::POST, &url, Some(body), Mode::Creates)?)
    }

    /// The `data` of a GraphQL operation. One whose name starts with `Create` is not repeated.
    pub(crate) fn graphql(&self, url: &Url, query: &str, variables: Value) -> Result<Value> {
        let mode = if query.starts_with("mutation Create") { Mode::Creates } else { Mode::Repeatable };
        let body = json!({"query": query, "variables": variables});
        let mut reply: Value = self.parse(&self.request(&Method::POST, url, Some(&body), mode)?)?;
        reply.get_mut("data").map(Value::take).ok_or_else(|| self.unreadable("no data"))
    }

    /// Every node of the GraphQL connection at `pointer`. The query takes its cursor as `$after`.
    pub(crate) fn nodes<T: DeserializeOwned>(
        &self,
        url: &Url,
        query: &str,
        variables: Value,
        pointer: &str,
    ) -> Result<Vec<T>> {
        self.pages(variables, |mut variables, all| {
            let data = self.graphql(url, query, variables.clone())?;
            let connection = data.pointer(pointer).unwrap_or(&Value::Null);
            all.extend(self.read::<Vec<Option<T>>>(&connection["nodes"])?.into_iter().flatten());
            variables["after"] = connection["pageInfo"]["endCursor"].clone();
            Ok((connection["pageInfo"]["hasNextPage"] == true).then_some(variables))
        })
    }

    /// Every item of a paged list, which each page holds at `pointer`.
    pub(crate) fn list<T: DeserializeOwned>(&self, first: Url, pointer: &str) -> Result<Vec<T>> {
        self.pages((first.clone(), 1), |(mut url, page), all| {
            let reply = self.get_reply(url.clone())?;
            let body: Value = self.parse(&reply)?;
            let items: Option<Vec<T>> = self.read(body.pointer(pointer).ok_or_else(|| self.unreadable("no list"))?)?;
            let Some(items) = items.filter(|items| !items.is_empty()) else { return Ok(None) };
            all.extend(items);
            if let Some(next) = next_link(&reply.headers, &url) {
                // Only the query is taken, so no link can lead the token to another host.
                url.set_query(next.query());
                return Ok(Some((url, page + 1)));
            }
            // Some of Gitea's lists give a count and no link.
            let total = header(&reply.headers, "x-total-count").and_then(|total| total.parse().ok()).unwrap_or(0);
            Ok((all.len() < total).then(|| (with_query(first.clone(), &[("page", &(page + 1).to_string())]), page + 1)))
        })
    }

    /// Gathers a list. `read` adds the items of the page at a cursor, and gives the next page's.
    pub(crate) fn pages<T, Cursor>(
        &self,
        mut cursor: Cursor,
        read: impl Fn(Cursor, &mut Vec<T>) -> Result<Option<Cursor>>,
    ) -> Result<Vec<T>> {
        let mut all = Vec::new();
        for _ in 0..MAX_PAGES {
            let Some(next) = read(cursor, &mut all)? else { return Ok(all) };
            cursor = next;
        }
        Err(self.unreadable(format!("a list of more than {MAX_PAGES} pages")))
    }

    /// Looks again until something is there, as often as a failed request is repeated.
    pub(crate) fn poll<T>(&self, look: impl Fn() -> Result<Option<T>>) -> Result<Option<T>> {
        let mut retries = self.retries.clone();
        loop {
            match look()? {
                None if retries.wait(None) => {}
                found => return Ok(found),
            }
        }
    }

    /// The end of a job's log.
    pub(crate) fn log(&self, url: Url) -> Result<String> {
        Ok(String::from_utf8_lossy(&self.request(&Method::GET, &url, None, Mode::Log)?.bytes).into_owned())
    }

    pub(crate) fn parse<T: DeserializeOwned>(&self, reply: &Reply) -> Result<T> {
        let bytes = if reply.bytes.is_empty() { b"null" } else { reply.bytes.as_slice() };
        serde_json::from_slice(bytes).map_err(|error| self.unreadable(error))
    }

    pub(crate) fn read<T: DeserializeOwned>(&self, value: &Value) -> Result<T> {
        T::deserialize(value).map_err(|error| self.unreadable(error))
    }

    pub(crate) fn missing_scope(&self, needed: impl Into<String>) -> ForgeError {
        ForgeError::MissingScope { host: self.host(), origin: self.token.origin.clone(), needed: needed.into() }
    }

    pub(crate) fn refused(&self, detail: impl Into<String>) -> ForgeError {
        ForgeError::Refused { host: self.host(), detail: detail.into() }
    }

    fn unreadable(&self, detail: impl ToString) -> ForgeError {
        ForgeError::Unreadable { host: self.host(), detail: self.quote(&detail.to_string()) }
    }

    fn host(&self) -> String {
        crate::address::authority(&self.root)
    }

    /// A server's words, made fit for a terminal and a journal.
    fn quote(&self, text: &str) -> String {
        let mut secrets = Secrets::default();
        secrets.add(&self.token.origin, &self.token.value);
        crate::inert::one_line(text, &secrets, 400)
    }

    fn request(&self, method: &Method, url: &Url, body: Option<&Value>, mode: Mode) -> Result<Reply> {
        let (host, origin) = (self.host(), self.token.origin.clone());
        let mut retries = self.retries.clone();
        loop {
            let (detail, asked, maybe_done) = match self.follow(method, url, body, mode) {
                Ok(reply) => {
                    let said = serde_json::from_slice(&reply.bytes).unwrap_or(Value::Null);
                    let detail = || self.quote(&format!("HTTP {} {}", reply.status, fault::message(&said)));
                    match fault::classify(reply.status, &reply.headers, &said, Timestamp::now()) {
                        None => return Ok(reply),
                        Some(Fault::Limited(wait)) => ("its rate limit is used up".into(), wait, false),
                        Some(Fault::Trouble(wait)) => (detail(), wait, true),
                        Some(Fault::WrongToken) => return Err(ForgeError::WrongToken { host, origin }),
                        Some(Fault::Forbidden(needed)) if needed.is_empty() => return Err(self.missing_scope(detail())),
                        Some(Fault::Forbidden(needed)) => return Err(self.missing_scope(self.quote(&needed))),
                        Some(Fault::NotFound) => {
                            return Err(ForgeError::NotFound { host, origin, what: url.path().into() });
                        }
                        Some(Fault::Refused) if (300..400).contains(&reply.status) => {
                            let place = header(&reply.headers, "location").unwrap_or("nowhere");
                            return Err(self.unreadable(format!("a redirect to {place}, where the token may not go")));
                        }
                        Some(Fault::Refused) => return Err(self.refused(detail())),
                    }
                }
                Err(error) if proofrun_http::error_is_transient(&error) => (error.to_string(), None, was_sent(&error)),
                Err(error) => return Err(self.unreadable(error)),
            };
            if maybe_done && mode == Mode::Creates {
                // The caller looks before it tries again, and the service needs a moment to show what it did.
                retries.wait(asked);
                return Err(ForgeError::Unconfirmed { host, detail });
            }
            if !retries.wait(asked) {
                let retry_at = asked.and_then(|wait| Timestamp::now().checked_add(wait).ok());
                return Err(ForgeError::Unreachable { host, detail, retry_at });
            }
        }
    }

    /// Follows redirects within the service. Only a log is followed elsewhere, and without the token.
    fn follow(&self, method: &Method, url: &Url, body: Option<&Value>, mode: Mode) -> Exchanged {
        let mut url = url.clone();
        for _ in 0..MAX_REDIRECTS {
            let reply = self.exchange(method, &url, body, mode)?;
            let next = header(&reply.headers, "location").and_then(|location| url.join(location).ok());
            match next.filter(|_| matches!(reply.status, 301 | 302 | 303 | 307 | 308)) {
                Some(next) if mode == Mode::Log || next.origin() == self.root.origin() => url = next,
                _ => return Ok(reply),
            }
        }
        Err(ureq::Error::TooManyRedirects)
    }

    fn exchange(&self, method: &Method, url: &Url, body: Option<&Value>, mode: Mode) -> Exchanged {
        let mut request = Request::builder().method(method).uri(url.as_str());
        let agent = if url.origin() == self.root.origin() {
            request = self.headers.iter().fold(request, |request, (name, value)| request.header(name, value));
            self.agent.clone()
        } else {
            proofrun_http::agent(url, SILENCE)
        };
        let response = match body {
            Some(body) => agent.run(request.header("content-type", "application/json").body(body.to_string())?),
            None => agent.run(request.body(())?),
        }?;
        let (head, mut body) = response.into_parts();
        let bytes = match mode {
            Mode::Log => tail(body.as_reader().take(MAX_LOG))?,
            _ => body.with_config().limit(MAX_REPLY).read_to_vec()?,
        };
        Ok(Reply { status: head.status.as_u16(), headers: head.headers, bytes })
    }
}

pub(crate) fn under<'a>(root: &Url, segments: impl IntoIterator<Item = &'a str>) -> Url {
    let mut url = root.clone();
    if let Ok(mut path) = url.path_segments_mut() {
        path.pop_if_empty().extend(segments);
    }
    url
}

pub(crate) fn with_query(mut url: Url, pairs: &[(&str, &str)]) -> Url {
    url.query_pairs_mut().extend_pairs(pairs);
    url
}

pub(crate) fn header<'a>(headers: &'a HeaderMap, name: &str) -> Option<&'a str> {
    headers.get(name)?.to_str().ok()
}

fn next_link(headers: &HeaderMap, current: &Url) -> Option<Url> {
    let links = header(headers, "link")?.split('<').filter_map(|link| link.split_once('>'));
    let (target, _) = links.into_iter().find(|(_, parameters)| parameters.contains("rel=\"next\""))?;
    current.join(target).ok()
}

fn was_sent(error: &ureq::Error) -> bool {
    match error {
        ureq::Error::Io(error) => error.kind() != io::ErrorKind::ConnectionRefused,
        ureq::Error::HostNotFound | ureq::Error::ConnectionFailed | ureq::Error::ConnectProxyFailed(_) => false,
        _ => true,
    }
}

fn tail(mut reader: impl Read) -> io::Result<Vec<u8>> {
    let mut kept = Vec::new();
    while reader.by_ref().take(LOG_TAIL as u64).read_to_end(&mut kept)? > 0 {
        kept.drain(..kept.len().saturating_sub(LOG_TAIL));
    }
    Ok(kept)
}
