//! The variables that a command gets: an allow list of proofrun's own, and a few fixed ones.

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::path::Path;

use proofrun_languages::Ecosystem;

use crate::Policy;

pub(crate) type Variables = BTreeMap<OsString, OsString>;

/// Names, and families that end in `*`. Each language adds its own. Case is ignored, as many tools ignore it.
#[rustfmt::skip]
const ALLOWED: &[&str] = &[
    // The user and the locale.
    "PATH", "HOME", "USER", "LOGNAME", "SHELL", "TERM", "TZ", "TZDIR", "LANG", "LANGUAGE", "LC_*", "LOCALE_ARCHIVE",
    "XDG_CONFIG_HOME", "XDG_CONFIG_DIRS", "XDG_DATA_HOME", "XDG_DATA_DIRS",
    // Certificate authorities.
    "SSL_CERT_FILE", "SSL_CERT_DIR", "NIX_SSL_CERT_FILE", "CURL_CA_BUNDLE", "GIT_SSL_CAINFO", "AWS_CA_BUNDLE",
    // Version managers, and the system's compilers and libraries.
    "ASDF_*", "MISE_DATA_DIR", "HOMEBREW_PREFIX", "CC", "CXX", "AR", "CFLAGS", "CXXFLAGS", "CPPFLAGS", "LDFLAGS", "CPATH",
    "LIBRARY_PATH", "LD_LIBRARY_PATH", "PKG_CONFIG_PATH", "LIBCLANG_PATH", "OPENSSL_DIR", "SDKROOT", "DEVELOPER_DIR",
    "MACOSX_DEPLOYMENT_TARGET", "NIX_CC*", "NIX_BINTOOLS*", "NIX_CFLAGS_*", "NIX_LDFLAGS", "NIX_LD", "NIX_LD_LIBRARY_PATH",
];

const PROXIES: &[&str] = &["HTTP_PROXY", "HTTPS_PROXY", "ALL_PROXY", "NO_PROXY"];

/// No member of a family passes if its name has one of these in it.
const SECRET_WORDS: &[&str] = &["TOKEN", "SECRET", "PASS", "AUTH", "KEY", "CREDENTIAL"];

pub(crate) fn allowed(own: impl Iterator<Item = (OsString, OsString)>, policy: &Policy) -> Variables {
    own.filter_map(|(name, value)| {
        let upper = name.to_str()?.to_ascii_uppercase();
        if PROXIES.contains(&upper.as_str()) {
            // A proxy's login is kept, since nothing is reachable without it.
            return policy.network.is_open().then_some((name, value));
        }
        let cleaned = value.to_str().filter(|_| !policy.keeps_login_in(&upper)).map(without_logins);
        is_allowed(&upper).then(|| (name, cleaned.map_or(value, Into::into)))
    })
    .collect()
}

pub(crate) fn is_allowed(name: &str) -> bool {
    Ecosystem::list(|it| it.packages.variables).chain(ALLOWED.iter().copied()).any(|pattern| {
        match pattern.strip_suffix('*') {
            Some(family) => name.starts_with(family) && !SECRET_WORDS.iter().any(|word| name.contains(word)),
            None => name == pattern,
        }
    })
}

/// Drops the `user:password@` from each URL. Dropping the whole setting instead would send a private
/// package's name to the public registry.
pub(crate) fn without_logins(text: &str) -> String {
    let mut parts = text.split("://");
    let first = parts.next().unwrap_or_default();
    let rest = parts.map(|part| {
        let authority = part.split(|c: char| c == '/' || c.is_whitespace()).next().unwrap_or_default();
        &part[authority.rfind('@').map_or(0, |at| at + 1)..]
    });
    std::iter::once(first).chain(rest).collect::<Vec<_>>().join("://")
}

pub(crate) fn fixed(temp: &Path, dir: &Path) -> Variables {
    // git stops at a settings file that exists but cannot be read, which is how some back ends hide one.
    let nothing = Path::new("/dev/null");
    let mut fixed = vec![("TMPDIR", temp), ("PWD", dir), ("GIT_CONFIG_GLOBAL", nothing)];
    fixed.push(("GIT_TERMINAL_PROMPT", Path::new("0")));
    // Both would use /tmp: zsh for here-documents, and Claude Code on macOS.
    let prefix = temp.join("zsh");
    fixed.extend([("TMPPREFIX", &*prefix), ("CLAUDE_CODE_TMPDIR", temp)]);
    fixed.into_iter().map(|(name, value)| (name.into(), value.into())).collect()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::Network;

    fn passed(name: &str, value: &str, network: Network) -> Option<String> {
        let kept = allowed([(name.into(), value.into())].into_iter(), &Policy::new("").network(network));
        kept.into_values().next().map(|value| value.into_string().unwrap())
    }

    #[test]
    fn settings_pass_and_tokens_do_not() {
        for name in ["PATH", "LC_ALL", "npm_config_registry", "CARGO_REGISTRIES_ACME_INDEX", "RUSTUP_HOME"] {
            assert_eq!(passed(name, "x", Network::Private).as_deref(), Some("x"), "{name}");
        }
        for name in ["GITHUB_TOKEN", "CARGO_REGISTRIES_ACME_TOKEN", "ASDF_GITHUB_API_TOKEN", "SSH_AUTH_SOCK", "ANY"] {
            assert_eq!(passed(name, "x", Network::Host), None, "{name}");
        }
    }

    #[test]
    fn proxies_pass_only_with_the_hosts_network() {
        let proxy = "http://me:pw@proxy.example:3128";
        assert_eq!(passed("https_proxy", proxy, Network::Host).as_deref(), Some(proxy));
        assert_eq!(passed("https_proxy", proxy, Network::Private), None);
    }

    #[test]
    fn a_registry_keeps_its_address_and_loses_its_login() {
        let given = "https://me:p@ss@one.example/simple https://token@two.example https://three.example/@scope";
        let kept = "https://one.example/simple https://two.example https://three.example/@scope";
        assert_eq!(passed("PIP_EXTRA_INDEX_URL", given, Network::Host).as_deref(), Some(kept));
    }
}
