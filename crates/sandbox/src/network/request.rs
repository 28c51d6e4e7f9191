//! The head of an HTTP request, from a command that may send anything.

use std::io::{self, BufRead, Read, Write};

const LONGEST_HEAD: u64 = 64 << 10;

/// Headers that concern one connection, and are not passed on.
const OF_CONNECTION: &[&str] =
    &["connection", "keep-alive", "proxy-connection", "proxy-authorization", "upgrade", "host"];

pub struct Request {
    pub method: String,
    /// A path, a URL or `host:port`.
    pub target: String,
    /// Those that are meant for the server, with their names in lower case.
    pub headers: Vec<(String, String)>,
}

impl Request {
    /// Reads no further than the head's end.
    pub fn read(from: &mut impl BufRead) -> io::Result<Self> {
        let (mut head, mut limited) = (Vec::new(), from.take(LONGEST_HEAD));
        while !head.ends_with(b"\r\n\r\n") && limited.read_until(b'\n', &mut head)? > 0 {}
        let mut headers = [httparse::EMPTY_HEADER; 128];
        let mut parsed = httparse::Request::new(&mut headers);
        if parsed.parse(&head).map_err(io::Error::other)?.is_partial() {
            return Err(io::ErrorKind::UnexpectedEof.into());
        }
        let headers =
            parsed.headers.iter().map(|it| (it.name.to_ascii_lowercase(), String::from_utf8_lossy(it.value).into()));
        Ok(Self {
            method: parsed.method.unwrap_or_default().into(),
            target: parsed.path.unwrap_or_default().into(),
            headers: headers.filter(|(name, _)| !OF_CONNECTION.contains(&name.as_str())).collect(),
        })
    }

    /// The body's length. None if it is not stated, as with a chunked one.
    pub fn length(&self) -> Option<u64> {
        let mut stated =
            self.headers.iter().filter(|(name, _)| name == "content-length" || name == "transfer-encoding");
        match (stated.next(), stated.next()) {
            (None, _) => Some(0),
            (Some((name, value)), None) if name == "content-length" => value.parse().ok(),
            _ => None,
        }
    }

    /// Answers in the server's place. `status` is a code and its reason.
    pub fn refuse(mut client: impl Write, status: &str, text: &str) -> io::Result<()> {
        let length = text.len() + 1;
        let head =
            format!("HTTP/1.1 {status}\r\nContent-Type: text/plain\r\nContent-Length: {length}\r\nConnection: close");
        client.write_all(format!("{head}\r\n\r\n{text}\n").as_bytes())
    }
}
