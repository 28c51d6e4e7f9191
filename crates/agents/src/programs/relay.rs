//! Keeps an API key out of the sandbox. The program gets a placeholder and the address of this server, which puts
//! the key in the placeholder's place, sends the request to the model's service, and streams the reply back.

use std::io::{self, BufReader, Read, Write};
use std::net::{Ipv4Addr, TcpListener, TcpStream};
use std::time::Duration;

use proofrun_sandbox::{Request, Server};
use ureq::http;
use url::{Position, Url};

/// A placeholder is replaced in these alone, since a service may repeat any other in its reply.
const KEY_HEADERS: &[&str] = &["authorization", "x-api-key", "x-goog-api-key", "api-key"];
/// These concern one connection. Without `accept-encoding`, a reply can be searched for the key.
const OF_CONNECTION: &[&str] =
    &["connection", "keep-alive", "transfer-encoding", "content-length", "expect", "accept-encoding"];
const LARGEST_REQUEST: u64 = 128 << 20;
/// Longer than the programs wait themselves.
const SILENCE: Duration = Duration::from_secs(30 * 60);

/// Stands for the key of a service that takes none. It gets a placeholder like any other, and is not sent on.
pub(super) const NO_KEY: &str = "proofrun-no-key";

/// A model's service, and what it must be sent that a program must not see.
#[derive(Clone, Default)]
pub(super) struct Service {
    pub(super) url: String,
    pub(super) keys: Vec<String>,
    pub(super) extras: Extras,
}

/// What a gateway wants added to each request.
#[derive(Clone, Default)]
pub(super) struct Extras {
    pub(super) headers: Vec<(String, String)>,
    pub(super) query: Vec<(String, String)>,
}

pub(super) struct Relay {
    /// What the program takes for the service's URL.
    pub(super) url: String,
    placeholders: Vec<Placeholder>,
    _server: Server,
}

#[derive(Clone)]
struct Placeholder {
    /// Random, since every user of this machine can connect to the relay.
    text: String,
    key: String,
}

struct Route {
    service: Url,
    extras: Extras,
    placeholders: Vec<Placeholder>,
    client: ureq::Agent,
}

impl Relay {
    pub(super) fn start(service: &Service) -> io::Result<Self> {
        let upstream = Url::parse(&service.url).map_err(io::Error::other)?;
        let placeholders = service.keys.iter().map(|key| {
            let mut random = [0; 16];
            getrandom::fill(&mut random).map_err(io::Error::other)?;
            Ok(Placeholder { text: format!("proofrun-placeholder-{}", hex::encode(random)), key: key.clone() })
        });
        let placeholders = placeholders.collect::<io::Result<Vec<_>>>()?;
        let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, 0))?;
        let url =
            format!("http://{}{}", listener.local_addr()?, upstream[Position::BeforePath..].trim_end_matches('/'));
        let client = proofrun_http::agent(&upstream, SILENCE);
        let route =
            Route { service: upstream, extras: service.extras.clone(), placeholders: placeholders.clone(), client };
        let server = Server::new()?;
        server.serve(listener, move |program, _| route.answer(program))?;
        Ok(Self { url, placeholders, _server: server })
    }

    /// `value`, or its placeholder if it is a key.
    pub(super) fn conceal<'a>(&'a self, value: &'a str) -> &'a str {
        self.placeholders
            .iter()
            .find(|placeholder| placeholder.key == value)
            .map_or(value, |placeholder| &placeholder.text)
    }
}

impl Route {
    fn answer(&self, program: &TcpStream) -> io::Result<()> {
        let mut from_program = BufReader::new(program);
        let request = Request::read(&mut from_program)?;
        let Some(length) = request.length().filter(|length| *length <= LARGEST_REQUEST) else {
            return Request::refuse(
                program,
                "413 Content Too Large",
                "A request must state its length, of 128 MiB at most.",
            );
        };
        let mut body = Vec::new();
        from_program.take(length).read_to_end(&mut body)?;
        let Some(url) = self.locate(&request.target) else {
            return Request::refuse(program, "404 Not Found", "That path is outside the model's API.");
        };
        let (mut outgoing, mut has_placeholder) =
            (http::Request::builder().method(&*request.method).uri(url.as_str()), false);
        let is_own = |name: &str| {
            OF_CONNECTION.contains(&name) || self.extras.headers.iter().any(|(own, _)| own.eq_ignore_ascii_case(name))
        };
        for (name, value) in &request.headers {
            let found =
                self.placeholders.iter().find(|it| KEY_HEADERS.contains(&name.as_str()) && value.ends_with(&it.text));
            has_placeholder |= found.is_some();
            if !is_own(name) && found.is_none_or(|it| it.key != NO_KEY) {
                outgoing = outgoing.header(name, found.map_or(value.clone(), |it| value.replace(&it.text, &it.key)));
            }
        }
        if !has_placeholder {
            return Request::refuse(program, "401 Unauthorized", "The request lacks the key that proofrun handed out.");
        }
        let outgoing =
            self.extras.headers.iter().fold(outgoing, |outgoing, (name, value)| outgoing.header(name, value));
        let sent = match body.is_empty() {
            true => outgoing.body(()).map_err(Into::into).and_then(|outgoing| self.client.run(outgoing)),
            false => outgoing.body(body).map_err(Into::into).and_then(|outgoing| self.client.run(outgoing)),
        };
        match sent {
            Ok(reply) => self.pass_back(reply, program),
            Err(error) => {
                Request::refuse(program, "502 Bad Gateway", &format!("Cannot reach the model's service: {error}"))
            }
        }
    }

    /// The service's URL for a request's path, if that is under the service's own.
    fn locate(&self, target: &str) -> Option<Url> {
        let (path, query) = target.split_once('?').map_or((target, None), |(path, query)| (path, Some(query)));
        let mut url = self.service.clone();
        url.set_path(path);
        url.set_query(query);
        for (name, value) in &self.extras.query {
            url.query_pairs_mut().append_pair(name, value);
        }
        let rest = url.path().strip_prefix(self.service.path().trim_end_matches('/'))?;
        (rest.is_empty() || rest.starts_with('/')).then_some(url)
    }

    /// In chunks, each as soon as it has come. A stream that breaks lacks the last, so the program can tell.
    fn pass_back(&self, reply: http::Response<ureq::Body>, mut program: &TcpStream) -> io::Result<()> {
        let (head, body) = reply.into_parts();
        let mut text = format!("HTTP/1.1 {}\r\nconnection: close\r\ntransfer-encoding: chunked\r\n", head.status);
        for (name, value) in head.headers.iter().filter(|(name, _)| !OF_CONNECTION.contains(&name.as_str())) {
            text += &format!("{name}: {}\r\n", String::from_utf8_lossy(value.as_bytes()));
        }
        program.write_all(self.without_keys(text + "\r\n").as_bytes())?;
        let mut body: Box<dyn Read> = Box::new(body.into_reader());
        // Some services repeat a key that they refuse.
        if !head.status.is_success() {
            let mut bytes = Vec::new();
            body.take(1 << 20).read_to_end(&mut bytes)?;
            body = Box::new(io::Cursor::new(self.without_keys(String::from_utf8_lossy(&bytes).into())));
        }
        let mut buffer = vec![0; 64 << 10];
        loop {
            let length = body.read(&mut buffer)?;
            program.write_all(&[format!("{length:x}\r\n").as_bytes(), &buffer[..length], b"\r\n"].concat())?;
            if length == 0 {
                return Ok(());
            }
        }
    }

    /// A local server's "key" may be a word such as `none`.
    fn without_keys(&self, text: String) -> String {
        let real = self.placeholders.iter().filter(|placeholder| placeholder.key.len() >= 8);
        real.fold(text, |text, placeholder| text.replace(&placeholder.key, &placeholder.text))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const KEY: &str = "dummy-key-4410";

    /// A relay to a service of the test's own, and a request to it that has been sent.
    fn send(path: &str, headers: impl Fn(&str) -> String) -> (TcpListener, Relay, TcpStream) {
        let service = TcpListener::bind("127.0.0.1:0").unwrap();
        let url = format!("http://{}/v1", service.local_addr().unwrap());
        let extras = Extras { headers: vec![("x-team".into(), "ours".into())], query: Vec::new() };
        let relay = Relay::start(&Service { url, keys: vec![KEY.into()], extras }).unwrap();
        let mut program = TcpStream::connect(proofrun_sandbox::host_of(&relay.url).unwrap()).unwrap();
        write!(program, "POST {path} HTTP/1.1\r\n{}\r\ncontent-length: 2\r\n\r\n{{}}", headers(relay.conceal(KEY)))
            .unwrap();
        (service, relay, program)
    }

    fn receive(service: &TcpListener) -> (TcpStream, Request) {
        let stream = service.accept().unwrap().0;
        let mut reader = BufReader::new(&stream);
        let request = Request::read(&mut reader).unwrap();
        reader.read_exact(&mut [0; 2]).unwrap();
        (stream, request)
    }

    fn read_until(mut program: &TcpStream, end: &str) {
        let (mut text, mut byte) = (Vec::new(), [0]);
        while !text.ends_with(end.as_bytes()) {
            program.read_exact(&mut byte).unwrap();
            text.extend(byte);
        }
    }

    #[test]
    fn the_key_goes_in_its_header_alone_and_each_event_comes_back_at_once() {
        let (service, _relay, program) =
            send("/v1/messages?a=1", |it| format!("Authorization: Bearer {it}\r\nx-echo: {it}"));
        let (mut stream, request) = receive(&service);
        let header = |name| request.headers.iter().find(|header| header.0 == name).unwrap().1.as_str();
        assert_eq!((request.target.as_str(), header("x-team")), ("/v1/messages?a=1", "ours"));
        assert_eq!(header("authorization"), format!("Bearer {KEY}"));
        assert!(header("x-echo").starts_with("proofrun-placeholder-"));
        stream.write_all(b"HTTP/1.1 200 OK\r\ntransfer-encoding: chunked\r\n\r\n").unwrap();
        // The next event is sent only when the last has arrived.
        for event in ["data: 1\n\n", "data: 2\n\n"] {
            stream.write_all(format!("9\r\n{event}\r\n").as_bytes()).unwrap();
            read_until(&program, event);
        }
        drop(stream);
        assert!(!io::read_to_string(program).unwrap().contains("0\r\n\r\n"), "a broken stream looks whole");
    }

    #[test]
    fn a_refusal_that_repeats_the_key_comes_back_without_it() {
        let (service, _relay, program) = send("/v1/messages", |it| format!("x-api-key: {it}\r\naccept-encoding: gzip"));
        let (mut stream, request) = receive(&service);
        assert!(!request.headers.iter().any(|(_, value)| value.contains("gzip")));
        write!(stream, "HTTP/1.1 401 No\r\nx-key: {KEY}\r\nconnection: close\r\n\r\n{KEY} is wrong").unwrap();
        drop(stream);
        let reply = io::read_to_string(program).unwrap();
        assert!(reply.starts_with("HTTP/1.1 401") && reply.contains("is wrong") && !reply.contains(KEY), "{reply}");
    }

    #[test]
    fn nothing_is_sent_on_without_the_placeholder_or_outside_the_api() {
        for (path, prefix, status) in
            [("/v1/messages", "x-other", "401"), ("/v1/%2e%2e/admin", "x-api-key", "404"), ("/v10", "x-api-key", "404")]
        {
            let (service, _relay, program) = send(path, |it| format!("{prefix}: {it}"));
            assert!(io::read_to_string(program).unwrap().starts_with(&format!("HTTP/1.1 {status}")), "{path}");
            service.set_nonblocking(true).unwrap();
            assert!(service.accept().is_err());
        }
    }
}
