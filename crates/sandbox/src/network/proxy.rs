//! One command's proxy. It reads where a connection is to go, and from then on only passes bytes, so TLS stays whole.

use std::collections::BTreeSet;
use std::io::{self, BufReader, Read, Write};
use std::net::{Ipv4Addr, Ipv6Addr, Shutdown, SocketAddr, TcpListener, TcpStream, ToSocketAddrs};
use std::sync::{Arc, Mutex};
use std::thread;
use std::time::Duration;

use proofrun_languages::Ecosystem;
use proofrun_model::locked;
use url::{Position, Url};

use super::hosts::{HostList, Scope, Target, explain_refusal, scope};
use super::upstream::Upstream;
use super::{Request, Server, Sockets};
use crate::environment::Variables;
use crate::{Cancel, Network, Policy, Sandbox};

const CONNECT_TIME: Duration = Duration::from_secs(15);
const BUFFER: usize = 64 << 10;
const MOST_REFUSALS: usize = 20;

#[derive(Debug)]
pub(crate) struct Proxy {
    rules: Arc<Rules>,
    server: Server,
    port: u16,
    /// On this machine's loopback, until it is known whether the command shares that.
    listener: Option<TcpListener>,
}

#[derive(Debug)]
struct Rules {
    sandbox: Sandbox,
    policy: Policy,
    listed: Arc<HostList>,
    /// What each of the registries' probes said. The next is run only when a command wants a host that none has named.
    asked: Mutex<Vec<Arc<HostList>>>,
    cancel: Cancel,
    refused: Mutex<BTreeSet<String>>,
}

impl Proxy {
    /// None if the policy needs none.
    pub(crate) fn new(sandbox: &Sandbox, policy: &Policy) -> io::Result<Option<Self>> {
        let hosts = match policy.network {
            Network::Listed => [policy.hosts.clone(), policy.registries.known()].concat(),
            // Behind a proxy that this one cannot use, the base's `prepare` must work all the same.
            Network::Observed if Upstream::is_usable() => Vec::new(),
            _ => return Ok(None),
        };
        let (sandbox, policy, listed) = (sandbox.clone(), policy.clone(), Arc::new(HostList::new(&hosts)));
        let rules = Rules {
            sandbox,
            policy,
            listed,
            asked: Mutex::default(),
            cancel: Cancel::new(),
            refused: Mutex::default(),
        };
        let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, 0))?;
        let port = listener.local_addr()?.port();
        Ok(Some(Self { rules: Arc::new(rules), server: Server::new()?, port, listener: Some(listener) }))
    }

    pub(crate) fn add_variables(&self, env: &mut Variables) {
        let (policy, url) = (&self.rules.policy, format!("http://127.0.0.1:{}", self.port));
        // An agent's tests talk to servers of their own. An installer's loopback is a mirror, which must be seen.
        let direct = if policy.mirror_logins { "" } else { "localhost,127.0.0.1,::1" };
        let usual = [("http_proxy", &*url), ("https_proxy", &url), ("all_proxy", &url), ("no_proxy", direct)];
        let in_both_cases =
            usual.into_iter().flat_map(|(name, value)| [(name.into(), value), (name.to_uppercase(), value)]);
        env.extend(in_both_cases.map(|(name, value)| (name.into(), value.into())));
        let filled = |value: &str| value.replace("$port", &self.port.to_string());
        for (name, options) in Ecosystem::list(|it| it.packages.proxy_options) {
            env.entry(name.into()).or_default().push(filled(options));
        }
        if policy.network == Network::Listed {
            let own = Ecosystem::list(|it| it.packages.proxy_variables);
            env.extend(own.map(|(name, value)| (name.into(), filled(value).into())));
        }
    }

    /// Where to listen in a command's own network. Each listed server of this machine gets its port there, since many
    /// programs use no proxy for loopback, and the proxy's comes last.
    pub(crate) fn addresses(&self) -> Vec<SocketAddr> {
        // Loopback may not be up yet, and the network has no other address.
        let any = |server: Target| match server.ip() {
            Some(ip) if ip.is_ipv6() => SocketAddr::from((Ipv6Addr::UNSPECIFIED, server.port)),
            _ => SocketAddr::from((Ipv4Addr::UNSPECIFIED, server.port)),
        };
        self.servers().map(any).chain([(Ipv4Addr::UNSPECIFIED, self.port).into()]).collect()
    }

    fn servers(&self) -> impl Iterator<Item = Target> {
        self.rules.listed.on_loopback().into_iter().filter(|server| server.port != self.port)
    }

    /// Serves a command that shares this machine's loopback.
    pub(crate) fn serve_here(&mut self) -> io::Result<()> {
        self.listener.take().map_or(Ok(()), |listener| self.serve(listener))
    }

    /// Serves a command that has a network of its own, with a listener there for each of [`Proxy::addresses`].
    pub(crate) fn serve_inside(&mut self, mut listeners: Vec<TcpListener>) -> io::Result<()> {
        self.listener = None;
        listeners.pop().map_or(Ok(()), |listener| self.serve(listener))?;
        self.servers().zip(listeners).try_for_each(|(server, listener)| {
            self.server.serve(listener, move |client, sockets| {
                join(client, BufReader::with_capacity(BUFFER, client), &*connect(&resolve(&server)?, sockets)?, true)
            })
        })
    }

    fn serve(&self, listener: TcpListener) -> io::Result<()> {
        let rules = Arc::clone(&self.rules);
        self.server.serve(listener, move |client, sockets| rules.answer(client, sockets))
    }

    pub(crate) fn refused(&self) -> Vec<String> {
        locked(&self.rules.refused).iter().cloned().collect()
    }
}

impl Drop for Proxy {
    fn drop(&mut self) {
        self.rules.cancel.cancel();
    }
}

enum Failure {
    /// With the entry that the list lacks.
    Refused(Target),
    Unreachable(io::Error),
}

impl From<io::Error> for Failure {
    fn from(error: io::Error) -> Self {
        Self::Unreachable(error)
    }
}

impl Rules {
    fn answer(&self, mut client: &TcpStream, sockets: &Sockets) -> io::Result<()> {
        let mut from_client = BufReader::with_capacity(BUFFER, client);
        let request = Request::read(&mut from_client)?;
        let is_tunnel = request.method == "CONNECT";
        let url = Url::parse(&if is_tunnel { format!("https://{}", request.target) } else { request.target.clone() });
        let url = url.ok().filter(|url| is_tunnel || url.scheme() == "http");
        let Some((target, url)) = url.as_ref().and_then(Target::of).zip(url) else {
            return Request::refuse(client, "400 Bad Request", "This is a proxy. Send CONNECT, or an http:// URL.");
        };
        let upstream = Upstream::toward(&target, url.scheme());
        let opened = self.open(&target, upstream.as_ref(), sockets).and_then(|server| {
            upstream.iter().filter(|_| is_tunnel).try_for_each(|upstream| upstream.tunnel(&server, &target))?;
            Ok(server)
        });
        let server = match opened {
            Ok(server) => server,
            Err(Failure::Refused(entry)) => {
                self.note_refusal(&entry);
                let why = explain_refusal(&[entry.to_string()]).unwrap_or_default();
                return Request::refuse(client, "403 Not on the sandbox's allow list", &why);
            }
            Err(Failure::Unreachable(error)) => {
                return Request::refuse(client, "502 Bad Gateway", &format!("Cannot reach {target}: {error}"));
            }
        };
        if is_tunnel {
            client.write_all(b"HTTP/1.1 200 Connected\r\n\r\n")?;
            return join(client, from_client, &server, true);
        }
        // The user's proxy would take a second request to any host, so it gets nothing past the first one's body.
        let Some(length) = upstream.as_ref().map_or(Some(u64::MAX), |_| request.length()) else {
            return Request::refuse(client, "411 Length Required", "State the body's length.");
        };
        let (host, path) =
            (&url[Position::BeforeHost..Position::AfterPort], &url[Position::BeforePath..Position::AfterQuery]);
        let (origin, login) =
            upstream.map(|upstream| (format!("http://{host}"), upstream.authorization())).unwrap_or_default();
        let headers: String = request.headers.iter().map(|(name, value)| format!("{name}: {value}\r\n")).collect();
        let head = format!(
            "{} {origin}{path} HTTP/1.1\r\nhost: {host}\r\n{login}{headers}connection: close\r\n\r\n",
            request.method
        );
        (&*server).write_all(head.as_bytes())?;
        join(client, from_client.take(length), &server, false)
    }

    /// Connects to the addresses that were checked, so that a second look-up cannot give others.
    fn open(&self, target: &Target, upstream: Option<&Upstream>, sockets: &Sockets) -> Result<Arc<TcpStream>, Failure> {
        let list = (self.policy.network == Network::Listed).then(|| self.list_with(target)).transpose()?;
        // Behind a proxy, this machine may be unable to look a name up, and needs to only for a pattern.
        let mut addresses = match upstream {
            Some(_) if list.as_ref().is_none_or(|list| list.names(target)) => Vec::new(),
            Some(_) => resolve(target).unwrap_or_default(),
            None => resolve(target)?,
        };
        if let Some(list) = list {
            let barred = addresses.extract_if(.., |address| !list.allows_address(target, address.ip())).last();
            if let Some(barred) = barred.filter(|_| addresses.is_empty() || upstream.is_some()) {
                return Err(Failure::Refused(if scope(barred.ip()) == Scope::Local {
                    barred.into()
                } else {
                    target.clone()
                }));
            }
        } else {
            let local = addresses.iter().filter(|address| scope(address.ip()) == Scope::Local && !target.is_loopback());
            for entry in local.map(|address| Target::from(*address)).chain([target.clone()]) {
                self.policy.registries.remember(&entry.to_string())?;
            }
        }
        if let Some(upstream) = upstream {
            addresses = resolve(&upstream.target()?)?;
        }
        Ok(connect(&addresses, sockets)?)
    }

    /// The list that allows `target`. A name that none does is not even looked up, since that too sends it away.
    fn list_with(&self, target: &Target) -> Result<Arc<HostList>, Failure> {
        if self.listed.allows(target) {
            return Ok(Arc::clone(&self.listed));
        }
        // The command may give up, and end, before the package managers have answered.
        self.note_refusal(target);
        let mut asked = locked(&self.asked);
        loop {
            if let Some(list) = asked.iter().find(|list| list.allows(target)) {
                locked(&self.refused).remove(&target.to_string());
                return Ok(Arc::clone(list));
            }
            let hosts = self.policy.registries.ask(asked.len(), &self.sandbox, &self.policy, &self.cancel);
            asked.push(Arc::new(HostList::new(&hosts.ok_or_else(|| Failure::Refused(target.clone()))?)));
        }
    }

    fn note_refusal(&self, target: &Target) {
        let mut refused = locked(&self.refused);
        if refused.len() < MOST_REFUSALS {
            refused.insert(target.to_string());
        }
    }
}

/// IPv4 first, since many networks hand out IPv6 addresses that they cannot route.
fn resolve(target: &Target) -> io::Result<Vec<SocketAddr>> {
    let mut addresses: Vec<_> = (target.host.as_str(), target.port).to_socket_addrs()?.collect();
    addresses.sort_by_key(SocketAddr::is_ipv6);
    Ok(addresses)
}

fn connect(addresses: &[SocketAddr], sockets: &Sockets) -> io::Result<Arc<TcpStream>> {
    let mut failure = None;
    for address in addresses {
        match TcpStream::connect_timeout(address, CONNECT_TIME) {
            Ok(stream) => return sockets.keep(stream),
            Err(error) => failure = failure.or(Some(error)),
        }
    }
    Err(failure.unwrap_or(io::ErrorKind::AddrNotAvailable.into()))
}

/// Passes bytes both ways as they arrive, until the server has no more. With `half_close`, the server is told when
/// the client has none.
fn join(client: &TcpStream, mut from_client: impl Read + Send, server: &TcpStream, half_close: bool) -> io::Result<()> {
    thread::scope(|scope| {
        thread::Builder::new().spawn_scoped(scope, move || match io::copy(&mut from_client, &mut &*server) {
            Ok(_) if half_close => server.shutdown(Shutdown::Write),
            Ok(_) => Ok(()),
            Err(_) => server.shutdown(Shutdown::Read),
        })?;
        let passed = io::copy(&mut BufReader::with_capacity(BUFFER, server), &mut &*client).map(drop);
        let _ = client.shutdown(if passed.is_ok() { Shutdown::Write } else { Shutdown::Both });
        passed
    })
}
