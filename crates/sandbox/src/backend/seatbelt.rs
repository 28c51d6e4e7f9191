//! Seatbelt, on macOS: a profile for `sandbox-exec`, in which the last rule that matches wins.

use std::ffi::OsString;

use crate::layout::{Access, Layout};
use crate::{Backend, Enforcement, Network};

/// Named in full, so that nothing on PATH can stand in for it.
pub(crate) const PROGRAM: &str = "/usr/bin/sandbox-exec";

const BASE: &str = include_str!("seatbelt/base.sb");
const HOST_NETWORK: &str = include_str!("seatbelt/host-network.sb");
const PRIVATE_NETWORK: &str = include_str!("seatbelt/private-network.sb");
const TLS: &str = include_str!("seatbelt/tls.sb");
const USER_TEMP: &str = include_str!("seatbelt/user-temp.sb");

pub(crate) fn enforcement() -> Enforcement {
    Enforcement {
        private_tmp: false,
        // Other machines are out of reach, but loopback is the machine's own.
        private_network: false,
        listed_hosts: false,
        listed_ports: false,
        // Signals are confined, but any process of the user may ask for another's environment.
        isolated_processes: false,
        // macOS has no subreaper, so a process that leaves its group is lost.
        ended_processes: false,
        ..Enforcement::all(Backend::Seatbelt, true)
    }
}

/// Paths travel as parameters, so none of their characters can become part of the profile.
pub(crate) fn arguments(layout: &Layout, network: Network) -> Vec<OsString> {
    let mut profile = BASE.to_owned();
    let mut parameters = Vec::new();
    for (index, (path, rule)) in layout.changes().enumerate() {
        let mut parameter = OsString::from(format!("-DPATH_{index}="));
        parameter.push(path);
        parameters.push(parameter);
        let place = format!("(subpath (param \"PATH_{index}\"))");
        let verb = |allowed| if allowed { "allow" } else { "deny" };
        let (read, write) = (verb(rule.access.visible()), verb(rule.access == Access::Write));
        // Metadata stays readable, since resolving a path looks at every folder above it.
        profile += &format!("({read} file-read-data file-read-xattr {place})\n({write} file-write* {place})\n");
        profile += &format!("({write} network-bind network-inbound network-outbound {place})\n");
    }
    // These come last, since they open paths inside hidden folders.
    profile += USER_TEMP;
    profile += if network.is_open() { HOST_NETWORK } else { PRIVATE_NETWORK };
    profile += if network == Network::Private { "" } else { TLS };
    ["-p".into(), profile.into()].into_iter().chain(parameters).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn texts(rules: &[(&str, Access)], network: Network) -> Vec<String> {
        arguments(&Layout::example(rules), network).into_iter().map(|text| text.into_string().unwrap()).collect()
    }

    #[test]
    fn the_more_specific_rule_comes_later() {
        let rules = [("/s/work/git.file", Access::Read), ("/s/work", Access::Write), ("/s", Access::Hidden)];
        let all = texts(&rules, Network::Private);
        assert_eq!(all[2..], ["-DPATH_0=/s", "-DPATH_1=/s/work", "-DPATH_2=/s/work/git.file"]);
        let rules = all[1].strip_prefix(BASE).unwrap().strip_suffix(&[USER_TEMP, PRIVATE_NETWORK].concat()).unwrap();
        let expected = r#"(deny file-read-data file-read-xattr (subpath (param "PATH_0")))
(deny file-write* (subpath (param "PATH_0")))
(deny network-bind network-inbound network-outbound (subpath (param "PATH_0")))
(allow file-read-data file-read-xattr (subpath (param "PATH_1")))
(allow file-write* (subpath (param "PATH_1")))
(allow network-bind network-inbound network-outbound (subpath (param "PATH_1")))
(allow file-read-data file-read-xattr (subpath (param "PATH_2")))
(deny file-write* (subpath (param "PATH_2")))
(deny network-bind network-inbound network-outbound (subpath (param "PATH_2")))
"#;
        assert_eq!(rules, expected);
    }

    #[test]
    fn a_path_never_becomes_profile_text() {
        let all = texts(&[("/a\")) (allow default) ((\"", Access::Write)], Network::Host);
        assert!(!all[1].contains("(allow default)"));
        assert_eq!(all[2], "-DPATH_0=/a\")) (allow default) ((\"");
    }

    #[test]
    fn only_the_hosts_network_reaches_other_machines() {
        let open = "(allow network-outbound (remote ip))";
        assert!(texts(&[], Network::Host)[1].contains(open));
        for network in [Network::Private, Network::Listed] {
            assert!(!texts(&[], network)[1].contains(open) && !texts(&[], network)[1].contains("mDNSResponder"));
        }
    }

    #[test]
    fn name_lookup_and_temporary_files_are_allowed_after_their_folders_are_closed() {
        let closed = [("/private/var/run", Access::Temporary), ("/private/var/folders/a/b/T", Access::Temporary)];
        let profile = &texts(&closed, Network::Host)[1];
        for allowed in ["/private/var/run/mDNSResponder", "/T/tmp"] {
            assert!(profile.find(allowed) > profile.rfind("(deny "), "{allowed}");
        }
    }

    #[test]
    fn the_security_server_is_open_only_to_commands_that_have_a_network() {
        let has_it = |network| texts(&[], network)[1].contains("com.apple.SecurityServer");
        assert_eq!([Network::Private, Network::Listed, Network::Host].map(has_it), [false, true, true]);
    }

    #[test]
    fn every_bracket_in_the_profile_is_closed() {
        for network in [Network::Host, Network::Listed, Network::Private] {
            let profile = &texts(&[("/work", Access::Write)], network)[1];
            let code: String = profile.lines().filter(|line| !line.starts_with(';')).collect();
            assert_eq!(code.matches('(').count(), code.matches(')').count());
        }
    }
}
