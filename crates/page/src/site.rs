//! Serves the pages on loopback, to whoever has the token.

use std::io;
use std::net::{Ipv4Addr, TcpListener};
use std::sync::Mutex;
use std::thread;

use proofrun_driver::{DriveError, Host, Standing};
use proofrun_model::locked;
use serde_json::json;
use sha2::{Digest, Sha256};
use tiny_http::{Header, Method, Request, Response, ResponseBox, Server};

use crate::html::{POLICY, render};
use crate::story::Story;
use crate::{list, run};

/// How many runs are kept as read so far, so that a live page costs only its new events.
const KEPT_STORIES: usize = 16;

pub struct Site {
    host: Host,
    server: Server,
    port: u16,
    token: String,
    /// The latest to be asked for comes first.
    stories: Mutex<Vec<Story>>,
}

impl Site {
    /// With port 0, the system picks one.
    pub fn bind(host: Host, port: u16) -> io::Result<Self> {
        let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, port))?;
        let port = listener.local_addr()?.port();
        let mut token = [0; 16];
        getrandom::fill(&mut token).map_err(|error| io::Error::other(error.to_string()))?;
        let server = Server::from_listener(listener, None).map_err(io::Error::other)?;
        Ok(Self { host, server, port, token: hex::encode(token), stories: Mutex::default() })
    }

    /// The address of the list, token included.
    pub fn address(&self) -> String {
        format!("http://127.0.0.1:{}/{}/", self.port, self.token)
    }

    /// Returns only if no more connections can be accepted.
    pub fn serve(&self) -> io::Error {
        thread::scope(|scope| {
            loop {
                match self.server.recv() {
                    // A thread each, so that a client that stalls holds up nobody else.
                    Ok(request) => scope.spawn(|| self.respond(request)),
                    Err(error) => return error,
                };
            }
        })
    }

    fn respond(&self, request: Request) {
        let headers = [
            ("Content-Type", "text/html; charset=utf-8"),
            ("Content-Security-Policy", &format!("{}; frame-ancestors 'none'", *POLICY)),
            ("Referrer-Policy", "no-referrer"),
            ("Cache-Control", "no-store"),
            ("X-Content-Type-Options", "nosniff"),
            ("Cross-Origin-Opener-Policy", "same-origin"),
            ("Cross-Origin-Resource-Policy", "same-origin"),
        ];
        let mut response = self.answer(&request);
        headers.into_iter().for_each(|(name, value)| response.add_header(header(name, value)));
        // A reader that has gone away is no error.
        let _ = request.respond(response);
    }

    fn answer(&self, request: &Request) -> ResponseBox {
        let (path, query) = request.url().split_once('?').unwrap_or((request.url(), ""));
        let mut parts = path.splitn(3, '/').skip(1);
        // Digests are compared, so that the time it takes says nothing of the token.
        let has_token = parts.next().is_some_and(|token| Sha256::digest(token) == Sha256::digest(&self.token));
        if !has_token || !self.is_for_this_host(request) {
            return problem(403, "Open the address that `proofrun ui` printed. It changes at each start.", None);
        }
        if !matches!(request.method(), Method::Get | Method::Head) {
            return problem(405, "This page only reads.", None).with_header(header("Allow", "GET, HEAD"));
        }
        let home = format!("/{}/", self.token);
        let answer = match parts.next() {
            None => Ok(redirect(&home)),
            Some("") => list::page(&self.host, query).map(|page| match page {
                Some(page) => Response::from_data(page).boxed(),
                None => problem(404, "No run can have that outcome.", Some(&home)),
            }),
            Some(run) if run.ends_with('/') => {
                self.host.named(run.trim_end_matches('/')).map(|run| redirect(&format!("{home}{}", run.id)))
            }
            Some(run) => self.run(run, header_of(request, "If-None-Match")),
        };
        answer.unwrap_or_else(|error| {
            let is_unknown = matches!(error, DriveError::UnknownRun(_) | DriveError::AmbiguousRun { .. });
            problem(if is_unknown { 404 } else { 500 }, &error.to_string(), Some(&home))
        })
    }

    /// Another site can point a name of its own at this machine, but the browser then sends that name.
    fn is_for_this_host(&self, request: &Request) -> bool {
        let host = header_of(request, "Host").unwrap_or_default();
        let (name, port) = host.split_once(':').unwrap_or((host, "80"));
        matches!(name, "127.0.0.1" | "localhost") && port == self.port.to_string()
    }

    fn run(&self, prefix: &str, known_version: Option<&str>) -> Result<ResponseBox, DriveError> {
        let run = self.host.named(prefix)?;
        let so_far = locked(&self.stories).extract_if(.., |story| story.run == run.id).next();
        let story = Story::read(&self.host, &run.id, so_far)?;
        let head = story.head.as_ref().map(|head| &head.hash);
        let version = format!("\"{}\"", hex::encode(Sha256::digest(json!([head, run]).to_string())));
        // The clock moves a running run's page on, even with no new event.
        let response = if known_version == Some(&version) && run.outcome != Standing::Running {
            Response::empty(304).boxed()
        } else {
            Response::from_data(run::page(&run, &story, true)).boxed()
        };
        let mut stories = locked(&self.stories);
        stories.insert(0, story);
        stories.truncate(KEPT_STORIES);
        Ok(response.with_header(header("ETag", &version)))
    }
}

fn redirect(to: &str) -> ResponseBox {
    Response::empty(308).with_header(header("Location", to)).boxed()
}

/// `home` holds the token, so it is only for those who have shown it.
fn problem(status: u16, text: &str, home: Option<&str>) -> ResponseBox {
    let page = render("problem.html", &json!({"live": false, "status": status, "text": text, "home": home}));
    Response::from_data(page).with_status_code(status).boxed()
}

fn header(name: &str, value: &str) -> Header {
    Header::from_bytes(name, value).expect("the page's own headers are ASCII")
}

fn header_of<'a>(request: &'a Request, name: &'static str) -> Option<&'a str> {
    request.headers().iter().find(|header| header.field.equiv(name)).map(|header| header.value.as_str())
}
