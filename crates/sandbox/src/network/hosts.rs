//! Which hosts a list allows, and which addresses their names may lead to.

use std::fmt;
use std::net::{IpAddr, Ipv4Addr, SocketAddr};

use url::{Host, Url};

/// What an entry with no port allows.
const WEB_PORTS: [u16; 2] = [80, 443];

/// Where a command asks to go. An IP address is in its usual form, however it was written.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Target {
    pub(crate) host: String,
    pub(crate) port: u16,
}

impl Target {
    pub(crate) fn of(url: &Url) -> Option<Self> {
        let port = url.port_or_known_default()?;
        Some(Self { host: normal(url.host_str()?).filter(|host| !host.contains('*'))?, port })
    }

    pub(crate) fn ip(&self) -> Option<IpAddr> {
        self.host.parse().ok()
    }

    pub(crate) fn is_loopback(&self) -> bool {
        self.host == "localhost" || self.ip().is_some_and(|ip| ip.is_loopback())
    }

    /// As `host:port`.
    pub(crate) fn authority(&self) -> String {
        self.ip()
            .map_or_else(|| format!("{}:{}", self.host, self.port), |ip| SocketAddr::new(ip, self.port).to_string())
    }
}

impl From<SocketAddr> for Target {
    fn from(address: SocketAddr) -> Self {
        Self { host: address.ip().to_canonical().to_string(), port: address.port() }
    }
}

/// The entry of a list that allows it.
impl fmt::Display for Target {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let is_usual = WEB_PORTS.contains(&self.port) && self.ip().is_none() && !self.is_loopback();
        out.write_str(&if is_usual { self.host.clone() } else { self.authority() })
    }
}

/// The entry of a list that allows a URL.
pub fn host_of(url: &str) -> Option<String> {
    Some(Target::of(&Url::parse(url).ok()?)?.to_string())
}

/// Names the hosts that a command was refused, and the setting that would allow them.
pub fn explain_refusal(hosts: &[String]) -> Option<String> {
    (!hosts.is_empty()).then(|| {
        format!(
            "The sandbox refused to connect to {}. To allow that, add `hosts = {hosts:?}` under `[sandbox]` in your \
             own config.toml.",
            hosts.join(", ")
        )
    })
}

fn normal(host: &str) -> Option<String> {
    match Host::parse(host).ok()? {
        Host::Ipv4(ip) => Some(ip.to_string()),
        Host::Ipv6(ip) => Some(ip.to_canonical().to_string()),
        // A refused name is shown to the user.
        Host::Domain(name) => Some(name.trim_end_matches('.').to_owned())
            .filter(|name| name.len() <= 253 && name.chars().all(|c| c.is_ascii_alphanumeric() || "-_.*".contains(c))),
    }
}

/// Entries such as `example.com`, `example.com:8443`, `*.example.com` and `*`.
#[derive(Debug, Default)]
pub(crate) struct HostList(Vec<Target>);

impl HostList {
    pub(crate) fn new<'a>(entries: impl IntoIterator<Item = &'a String>) -> Self {
        let targets = entries.into_iter().flat_map(|entry| {
            let with_port = entry.rsplit_once(':').and_then(|(host, port)| Some((host, vec![port.parse().ok()?])));
            let (host, ports) = with_port.unwrap_or((entry, WEB_PORTS.into()));
            ports.into_iter().filter_map(|port| Some(Target { host: normal(host)?, port }))
        });
        Self(targets.collect())
    }

    pub(crate) fn allows(&self, target: &Target) -> bool {
        let covers = |entry: &Target| entry.host.strip_prefix('*').is_some_and(|end| target.host.ends_with(end));
        self.names(target) || self.0.iter().any(|entry| entry.port == target.port && covers(entry))
    }

    pub(crate) fn names(&self, target: &Target) -> bool {
        let is_localhost = |it: &Target| ["localhost", "127.0.0.1", "::1"].contains(&it.host.as_str());
        let is_same = |entry: &Target| entry.host == target.host || is_localhost(entry) && is_localhost(target);
        self.0.iter().any(|entry| entry.port == target.port && is_same(entry))
    }

    /// Whether an allowed name may lead to `ip`. Whoever owns a name chooses its address, so a private network takes a
    /// name that is listed in full, and this machine or its link an address that is.
    pub(crate) fn allows_address(&self, target: &Target, ip: IpAddr) -> bool {
        self.names(&SocketAddr::new(ip, target.port).into())
            || match scope(ip) {
                Scope::Public => true,
                Scope::Private => self.names(target),
                Scope::Local => false,
            }
    }

    /// The listed servers of this machine, one for each port.
    pub(crate) fn on_loopback(&self) -> Vec<Target> {
        let mut found: Vec<_> = self.0.iter().filter(|entry| entry.is_loopback()).cloned().collect();
        found.sort_by_key(|entry| entry.port);
        found.dedup_by_key(|entry| entry.port);
        found
    }
}

#[derive(Debug, PartialEq)]
pub(crate) enum Scope {
    Public,
    Private,
    /// This machine, or its link, where clouds hand out credentials.
    Local,
}

pub(crate) fn scope(ip: IpAddr) -> Scope {
    match ip.to_canonical() {
        IpAddr::V4(ip) => match ip.octets() {
            [0 | 127 | 224.., ..] | [169, 254, ..] => Scope::Local,
            [10, ..] | [172, 16..32, ..] | [192, 168, ..] | [100, 64..128, ..] | [192, 0, 0, _] => Scope::Private,
            _ => Scope::Public,
        },
        IpAddr::V6(ip) => match ip.segments() {
            // NAT64 carries an IPv4 address in its last bits.
            [0x64, 0xff9b, ..] => scope(Ipv4Addr::from_bits(ip.to_bits() as u32).into()),
            [0x2000..0x4000, ..] => Scope::Public,
            [0xfc00..0xfe00, ..] => Scope::Private,
            _ => Scope::Local,
        },
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn list(entries: &[&str]) -> HostList {
        HostList::new(&entries.iter().map(|entry| entry.to_string()).collect::<Vec<_>>())
    }

    fn target(url: &str) -> Target {
        Target::of(&Url::parse(url).unwrap()).unwrap()
    }

    #[test]
    fn an_entry_allows_its_own_name_and_port_only() {
        let list = list(&["One.example", "two.example:8443", "*.three.example", "localhost:81", "[2001:db8::1]"]);
        for url in [
            "https://one.example./",
            "http://ONE.example",
            "https://two.example:8443",
            "https://a.b.three.example",
            "http://0x7f.1:81",
            "https://[2001:db8:0::1]",
        ] {
            assert!(list.allows(&target(url)), "{url}");
        }
        for url in [
            "https://a.one.example",
            "https://one.example:22",
            "https://one.example@other.example",
            "https://two.example",
            "https://three.example",
            "https://notthree.example",
            "http://localhost:82",
        ] {
            assert!(!list.allows(&target(url)), "{url}");
        }
    }

    #[test]
    fn a_name_leads_to_a_private_address_only_if_it_is_listed_in_full() {
        let list = list(&["*", "mirror.example", "127.0.0.2:443"]);
        for (ip, by_pattern, by_name) in [
            ("203.0.113.7", true, true),
            ("2001:db8::1", true, true),
            ("127.0.0.2", true, true),
            ("10.1.2.3", false, true),
            ("172.31.0.1", false, true),
            ("100.64.0.1", false, true),
            ("::ffff:192.168.0.1", false, true),
            ("64:ff9b::10.0.0.1", false, true),
            ("fd12::1", false, true),
            ("127.0.0.1", false, false),
            ("0.0.0.0", false, false),
            ("169.254.1.1", false, false),
            ("::1", false, false),
            ("fe80::1", false, false),
        ] {
            let leads = |url| list.allows_address(&target(url), ip.parse().unwrap());
            assert_eq!((leads("https://any.example"), leads("https://mirror.example")), (by_pattern, by_name), "{ip}");
        }
    }

    #[test]
    fn the_entry_that_a_refusal_names_allows_what_was_refused() {
        for url in ["https://a.example/x", "http://a.example:8080", "http://[::1]", "https://10.0.0.1"] {
            assert!(list(&[&host_of(url).unwrap()]).allows(&target(url)), "{url}");
        }
        assert_eq!(host_of("http://a\"b.example"), None);
    }
}
