//! The entries of an allow list for the network.

use std::net::Ipv6Addr;

pub(crate) fn check(hosts: &[String]) -> Result<(), String> {
    // The entry is not repeated: a URL may hold a password.
    hosts.iter().position(|entry| !is_host(entry)).map_or(Ok(()), |index| {
        Err(format!(
            "needs entry {} of `hosts` to be a host and no URL, such as \"example.com\", \"example.com:8443\" or \"*.example.com\"",
            index + 1
        ))
    })
}

fn is_host(entry: &str) -> bool {
    let host = entry.rsplit_once(':').filter(|(_, port)| port.parse::<u16>().is_ok()).map_or(entry, |(host, _)| host);
    let is_label = |label: &str| !label.is_empty() && label.chars().all(|c| c.is_alphanumeric() || "-_".contains(c));
    let address = host.strip_prefix('[').and_then(|rest| rest.strip_suffix(']'));
    host == "*"
        || address.is_some_and(|address| address.parse::<Ipv6Addr>().is_ok())
        || host.strip_prefix("*.").unwrap_or(host).trim_end_matches('.').split('.').all(is_label)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_entry_is_a_host_with_an_optional_port() {
        for entry in ["example.com", "Example.com.:8443", "*.example.com", "*", "10.0.0.1:80", "[::1]:8080", "[::1]"] {
            assert!(is_host(entry), "{entry}");
        }
        for entry in
            ["", "https://example.com", "example.com/path", "*example.com", "a.example b.example", "::1", "a:99999"]
        {
            assert!(!is_host(entry), "{entry}");
        }
    }
}
