//! Seatbelt, on macOS: a profile for `sandbox-exec`, in which the last rule that matches wins.

use std::ffi::OsString;

use crate::layout::{Access, Layout};
use crate::{Backend, Enforcement, Network};

/// Named in full, so that nothing on PATH can stand in for it.
pub(crate) const PROGRAM: &str = "/usr/bin/sandbox-exec";

const BASE: &str = include_str!("seatbelt/base.sb");
const HOST_NETWORK: &str = include_str!("seatbelt/host-network.sb");
const PRIVATE_NETWORK: &str = include_str!("seatbelt/private-network.sb");

pub(crate) fn enforcement() -> Enforcement {
    Enforcement {
        private_tmp: false,
        // Other machines are out of reach, but loopback is the machine's own.
        private_network: false,
        // Signals are confined, but any process of the user may ask for another's environment.
        isolated_processes: false,
        // macOS has no subreaper, so a process that leaves its group is lost.
        ended_processes: false,
        ..Enforcement::all(Backend::Seatbelt, true)
    }
}

/// Paths travel as parameters, so none of their characters can become part of the profile.
pub(crate) fn arguments(layout: &Layout, network: Network) -> Vec<OsString> {
    let mut profile = [BASE, if network == Network::Host { HOST_NETWORK } else { PRIVATE_NETWORK }].concat();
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
        let rules = all[1].strip_prefix(&[BASE, PRIVATE_NETWORK].concat()).unwrap();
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
        assert!(!texts(&[], Network::Private)[1].contains(open));
    }

    #[test]
    fn every_bracket_in_the_profile_is_closed() {
        for network in [Network::Host, Network::Private] {
            let profile = &texts(&[("/work", Access::Write)], network)[1];
            let code: String = profile.lines().filter(|line| !line.starts_with(';')).collect();
            assert_eq!(code.matches('(').count(), code.matches(')').count());
        }
    }
}
