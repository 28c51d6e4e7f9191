//! The user's own proxy, through which proofrun's goes on.

use std::io::{self, Read, Write};
use std::net::TcpStream;

use base64::Engine;
use percent_encoding::percent_decode_str;
use url::Url;

use super::hosts::Target;

pub(super) struct Upstream(Url);

fn variable(name: &str) -> Option<String> {
    [name.to_owned(), name.to_uppercase()].iter().find_map(|name| std::env::var(name).ok().filter(|it| !it.is_empty()))
}

impl Upstream {
    /// The proxy that the user's variables name for `https` or `http`.
    fn named(scheme: &str) -> Option<Self> {
        let value = variable(&format!("{scheme}_proxy")).or_else(|| variable("all_proxy"))?;
        Url::parse(&if value.contains("://") { value } else { format!("http://{value}") }).ok().map(Self)
    }

    pub(super) fn toward(target: &Target, scheme: &str) -> Option<Self> {
        let is_direct = target.is_loopback() || is_exempt(target, &variable("no_proxy").unwrap_or_default());
        Self::named(scheme).filter(|_| !is_direct)
    }

    /// Whether each proxy that the user has speaks plain HTTP, as opposed to SOCKS or TLS.
    pub(super) fn is_usable() -> bool {
        ["http", "https"].into_iter().filter_map(Self::named).all(|proxy| proxy.0.scheme() == "http")
    }

    pub(super) fn target(&self) -> io::Result<Target> {
        let unusable = || io::Error::other("proofrun goes through an http:// proxy only; name one in HTTPS_PROXY");
        Target::of(&self.0).filter(|_| self.0.scheme() == "http").ok_or_else(unusable)
    }

    /// The header line with its login, or nothing.
    pub(super) fn authorization(&self) -> String {
        if self.0.username().is_empty() {
            return String::new();
        }
        let login = format!("{}:{}", self.0.username(), self.0.password().unwrap_or_default());
        let login = base64::engine::general_purpose::STANDARD.encode(percent_decode_str(&login).collect::<Vec<_>>());
        format!("proxy-authorization: Basic {login}\r\n")
    }

    /// Has the proxy at the other end of `stream` join it to `target`.
    pub(super) fn tunnel(&self, mut stream: &TcpStream, target: &Target) -> io::Result<()> {
        let (to, login) = (target.authority(), self.authorization());
        stream.write_all(format!("CONNECT {to} HTTP/1.1\r\nhost: {to}\r\n{login}\r\n").as_bytes())?;
        // Byte by byte, since what follows the head is the server's.
        let (mut head, mut byte) = (Vec::new(), [0]);
        while !head.ends_with(b"\r\n\r\n") && head.len() < 16 << 10 {
            stream.read_exact(&mut byte)?;
            head.extend(byte);
        }
        match String::from_utf8_lossy(&head).split_whitespace().nth(1).unwrap_or_default() {
            "200" => Ok(()),
            status => Err(io::Error::other(format!("your proxy answered with the status {status}"))),
        }
    }
}

/// Whether NO_PROXY has `*`, the host, a domain above it or a network around it.
fn is_exempt(target: &Target, no_proxy: &str) -> bool {
    no_proxy.to_lowercase().split([',', ' ']).filter(|entry| !entry.is_empty()).any(|entry| {
        let name = entry.strip_suffix(&format!(":{}", target.port)).unwrap_or(entry).trim_start_matches(['*', '.']);
        let in_network = || Some(name.parse::<ipnet::IpNet>().ok()?.contains(&target.ip()?));
        entry == "*" || target.host == name || target.host.ends_with(&format!(".{name}")) || in_network() == Some(true)
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn no_proxy_names_hosts_domains_and_networks() {
        let exempt = |host: &str| {
            is_exempt(&Target { host: host.into(), port: 443 }, "One.example, .two.example:443,10.0.0.0/8,")
        };
        assert_eq!(["one.example", "a.one.example", "two.example", "10.1.1.1"].map(exempt), [true; 4]);
        assert_eq!(["none.example", "example", "11.0.0.1"].map(exempt), [false; 3]);
    }
}
