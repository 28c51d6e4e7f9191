//! The proxy and its list. Every server here is the test's own, on loopback.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::{TcpListener, TcpStream};
use std::sync::{Arc, Mutex};
use std::thread;

use proofrun_sandbox::{Backend, Finished, Network, Policy, Registries};

use crate::harness::claims;
use crate::home::set;
use crate::site::Site;

claims! {
    only_a_listed_server_is_reached_and_a_refusal_is_named: Promise(|it| it.backend != Backend::None),
    a_program_that_ignores_the_proxy_reaches_no_other_port: Promise(|it| it.listed_ports),
    a_suite_behind_the_list_can_serve_itself: Promise(|it| it.listed_hosts),
    a_pattern_opens_no_private_address: Promise(|it| it.listed_hosts),
    a_tunnel_passes_each_byte_as_it_comes: Promise(|it| it.listed_hosts),
    the_users_proxy_gets_listed_requests_and_its_login_stays_outside: Promise(|it| it.listed_hosts),
    where_the_base_went_a_change_may_go: Promise(|it| it.listed_ports),
    a_mirrors_files_may_come_from_another_host_than_its_index: Promise(|it| it.listed_hosts),
}

/// Answers each request with `body`, and keeps the requests' heads.
struct Server {
    host: String,
    heads: Arc<Mutex<Vec<String>>>,
}

fn read_head(stream: &TcpStream) -> String {
    let lines = BufReader::new(stream).lines().map_while(Result::ok);
    lines.take_while(|line| !line.is_empty()).collect::<Vec<_>>().join("\n")
}

impl Server {
    fn new(body: &str) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let server = Self { host: listener.local_addr().unwrap().to_string(), heads: Arc::default() };
        let (heads, body) = (Arc::clone(&server.heads), body.to_owned());
        thread::spawn(move || {
            for mut stream in listener.incoming().flatten() {
                heads.lock().unwrap().push(read_head(&stream));
                let _ = write!(stream, "HTTP/1.1 200 OK\r\nConnection: close\r\n\r\n{body}");
            }
        });
        server
    }

    fn heads(&self) -> Vec<String> {
        self.heads.lock().unwrap().clone()
    }
}

fn listing(site: &Site, hosts: &[&str]) -> Policy {
    let hosts = hosts.iter().map(|host| host.to_string()).collect();
    Policy { hosts, mirror_logins: true, ..site.policy().network(Network::Listed) }
}

fn fetch(site: &Site, policy: &Policy, options: &str) -> Finished {
    site.run(policy, &site.shell(&format!("curl --silent {options}")))
}

fn only_a_listed_server_is_reached_and_a_refusal_is_named(site: &Site) {
    let (listed, other) = (Server::new("listed"), Server::new("other"));
    let policy = listing(site, &[&listed.host]);
    for way in ["", "--proxytunnel", "--noproxy '*'"] {
        let finished = fetch(site, &policy, &format!("{way} {}", listed.host));
        assert_eq!((finished.output.as_str(), finished.refused.len()), ("listed", 0), "{way}");
    }
    assert_eq!(fetch(site, &policy, &format!("--proxytunnel {}", other.host)).refused, [other.host.as_str()]);
    let finished = fetch(site, &policy, &other.host);
    assert!(finished.output.contains(&format!("`hosts = [\"{}\"]`", other.host)), "{}", finished.output);
    assert!(other.heads().is_empty());
}

fn a_program_that_ignores_the_proxy_reaches_no_other_port(site: &Site) {
    let server = Server::new("other");
    assert_eq!(fetch(site, &listing(site, &[]), &format!("--noproxy '*' {}", server.host)).ending.code(), Some(7));
    assert!(server.heads().is_empty());
}

fn a_suite_behind_the_list_can_serve_itself(site: &Site) {
    let program = "import http.server as h, threading, urllib.request as u\n\
        server = h.HTTPServer(('127.0.0.1', 0), h.SimpleHTTPRequestHandler)\n\
        threading.Thread(target=server.handle_request).start()\n\
        print(u.urlopen(f'http://localhost:{server.server_port}').status)\n";
    site.write(site.work.join("serve.py"), program);
    assert_eq!(site.ok(&site.policy().network(Network::Listed), "python3 serve.py 2>/dev/null"), "200\n");
}

fn a_pattern_opens_no_private_address(site: &Site) {
    let server = Server::new("private");
    let port = server.host.rsplit(':').next().unwrap();
    let finished = fetch(site, &listing(site, &[&format!("*:{port}")]), &format!("localhost:{port} {}", server.host));
    assert!(finished.refused.contains(&server.host) && server.heads().is_empty(), "{finished:?}");
}

fn a_tunnel_passes_each_byte_as_it_comes(site: &Site) {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let host = listener.local_addr().unwrap().to_string();
    let policy = listing(site, &[&host]);
    for way in ["", "--proxytunnel", "--noproxy '*'"] {
        let mut child = site.sandbox.spawn(&policy, &site.shell(&format!("curl -sN {way} {host}"))).unwrap();
        let (mut stream, mut output) = (listener.accept().unwrap().0, child.stdout.take().unwrap());
        read_head(&stream);
        stream.write_all(b"HTTP/1.1 200 OK\r\n\r\n").unwrap();
        // The next byte is sent only when the last has arrived.
        for byte in *b"abc" {
            let mut arrived = [0];
            stream.write_all(&[byte]).and_then(|()| output.read_exact(&mut arrived)).unwrap();
            assert_eq!(arrived, [byte]);
        }
    }
}

/// The names are reserved ones that lead nowhere, and the user's proxy is the test's own.
fn the_users_proxy_gets_listed_requests_and_its_login_stays_outside(site: &Site) {
    let proxy = Server::new("answer");
    for name in ["http_proxy", "https_proxy"] {
        set(name, format!("http://me:p%40ss@{}", proxy.host));
    }
    let policy = listing(site, &["listed.invalid"]);
    assert_eq!(fetch(site, &policy, "http://listed.invalid/file").output, "answer");
    assert_eq!(fetch(site, &policy, "https://listed.invalid https://other.invalid").refused, ["other.invalid"]);
    let heads = proxy.heads();
    let lines: Vec<_> = heads.iter().filter_map(|head| head.lines().next()).collect();
    assert_eq!(lines, ["GET http://listed.invalid/file HTTP/1.1", "CONNECT listed.invalid:443 HTTP/1.1"]);
    assert!(heads.iter().all(|head| head.contains("proxy-authorization: Basic bWU6cEBzcw==")), "{heads:?}");
    assert!(!site.ok(&policy, "env").contains("p%40ss"));
}

fn where_the_base_went_a_change_may_go(site: &Site) {
    let (mirror, other) = (Server::new("mirror"), Server::new("other"));
    let with_store =
        |network| Policy { registries: Registries::new(site.path("state/hosts")), network, ..listing(site, &[]) };
    assert_eq!(fetch(site, &with_store(Network::Observed), &mirror.host).output, "mirror");
    for _ in 0..2 {
        let finished = fetch(site, &with_store(Network::Listed), &format!("{} {}", mirror.host, other.host));
        assert!(finished.output.starts_with("mirror") && finished.refused == [other.host.as_str()], "{finished:?}");
    }
}

fn a_mirrors_files_may_come_from_another_host_than_its_index(site: &Site) {
    let (files, other) = (Server::new("file"), Server::new("other"));
    let index = Server::new(&format!("http://{}/", files.host));
    site.script("home/.local/bin/npm", "curl -s \"$(curl -s \"$(cut -d= -f2 .npmrc)\")\"");
    let mut policy = Policy { registries: Registries::new(site.path("state/hosts")), ..listing(site, &[]) };
    policy
        .registries
        .add(".", "npm ci", &[], |path| (path == ".npmrc").then(|| format!("registry=http://{}", index.host)));
    // The change's own settings count for nothing.
    site.write(site.work.join(".npmrc"), &format!("registry=http://{}", other.host));
    for _ in 0..2 {
        let finished = fetch(site, &policy, &format!("{} {}", files.host, other.host));
        assert!(finished.output.starts_with("file") && finished.refused == [other.host.as_str()], "{finished:?}");
    }
    assert_eq!(index.heads().len(), 1, "the answer was not kept");
}
