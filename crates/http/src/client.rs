//! The one way that proofrun builds an HTTP client.

use std::time::Duration;

use ureq::tls::{RootCerts, TlsConfig};
use ureq::{Agent, Proxy};
use url::{Host, Url};

const CONNECT: Duration = Duration::from_secs(15);

/// A client for the server of `url`, which gives up on it after `silence` without a byte.
///
/// It trusts the system's certificates and follows the proxy variables. Every status comes back as a response.
/// Redirects are not followed: a key may travel in any header, so only the caller can tell whether one is safe.
pub fn agent(url: &Url, silence: Duration) -> Agent {
    Agent::config_builder()
        .http_status_as_error(false)
        .max_redirects(0)
        .user_agent(concat!("proofrun/", env!("CARGO_PKG_VERSION")))
        .tls_config(TlsConfig::builder().root_certs(RootCerts::PlatformVerifier).build())
        .proxy(if is_loopback(url) { None } else { Proxy::try_from_env() })
        .timeout_resolve(Some(CONNECT))
        .timeout_connect(Some(CONNECT))
        .timeout_per_read(Some(silence))
        .timeout_per_write(Some(silence))
        .build()
        .into()
}

/// Whether the URL names this machine, which a proxy would take for its own.
pub fn is_loopback(url: &Url) -> bool {
    match url.host() {
        Some(Host::Domain(name)) => name == "localhost" || name.ends_with(".localhost"),
        Some(Host::Ipv4(address)) => address.is_loopback(),
        Some(Host::Ipv6(address)) => address.to_canonical().is_loopback(),
        None => false,
    }
}

#[cfg(test)]
mod tests {
    use std::io::{BufRead, BufReader, Write};
    use std::net::TcpListener;
    use std::thread;

    use super::*;

    fn listen() -> (TcpListener, Url) {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let url = Url::parse(&format!("http://{}/", listener.local_addr().unwrap())).unwrap();
        (listener, url)
    }

    #[test]
    fn only_this_machine_counts_as_loopback() {
        let loopback = |url| is_loopback(&Url::parse(url).unwrap());
        assert!(
            ["http://localhost:1", "http://127.0.0.2", "http://[::1]:8080", "http://a.localhost"].map(loopback)
                == [true; 4]
        );
        assert!(["http://localhost.example", "http://127.0.0.1.example", "file:///x"].map(loopback) == [false; 3]);
    }

    #[test]
    fn a_redirect_is_handed_back_and_not_followed() {
        let (listener, url) = listen();
        let server = thread::spawn(move || {
            let (mut stream, _) = listener.accept().unwrap();
            BufReader::new(&stream).lines().find(|line| line.as_ref().unwrap().is_empty());
            stream.write_all(b"HTTP/1.1 302 Found\r\nLocation: /next\r\nContent-Length: 0\r\n\r\n").unwrap();
        });
        assert_eq!(agent(&url, CONNECT).get(url.as_str()).call().unwrap().status(), 302);
        server.join().unwrap();
    }

    #[test]
    fn a_silent_server_is_a_transient_error() {
        let (_listener, url) = listen();
        let error = agent(&url, Duration::from_millis(20)).get(url.as_str()).call().unwrap_err();
        assert!(crate::error_is_transient(&error), "{error}");
    }
}
