//! npm and its kin: `.npmrc` holds both the registry's address and its token, so commands get a copy
//! that has only the first.

use std::path::{Path, PathBuf};
use std::{fs, io};

use super::folder::replace_file;
use crate::Policy;
use crate::environment::{Variables, path_in, user_folder, without_logins};

const COPY: &str = "npmrc";

fn settings() -> Option<PathBuf> {
    path_in("npm_config_userconfig").or_else(|| user_folder("NPM_CONFIG_USERCONFIG", ".npmrc"))
}

pub(super) fn copy_settings(caches: &Path) -> io::Result<()> {
    let Some(bytes) = settings().and_then(|file| fs::read(file).ok()) else { return Ok(()) };
    replace_file(&caches.join(COPY), without_secrets(&String::from_utf8_lossy(&bytes)).as_bytes())
}

fn without_secrets(settings: &str) -> String {
    let is_secret = |line: &str| {
        let key = line.split('=').next().unwrap_or_default().trim().to_ascii_lowercase();
        // Keys that start with `//` are a registry's login, and a comment often holds an old one.
        key.starts_with(['/', '_', '#', ';']) || ["auth", "token", "password", "key"].iter().any(|it| key.contains(it))
    };
    let lines = settings.trim_start_matches('\u{feff}').lines();
    lines.filter(|line| !is_secret(line)).map(|line| without_logins(line) + "\n").collect()
}

pub(super) fn variables(caches: &Path, project: &Path, policy: &Policy) -> Variables {
    let opened = settings().filter(|file| policy.readable.contains(file) || policy.writable.contains(file));
    let mut all = Variables::from([("npm_config_userconfig".into(), opened.unwrap_or(caches.join(COPY)).into())]);
    // Left to itself, pnpm puts its store in the worktree. Up to version 10 it reads only npm's variables,
    // and npm warns about this one, so projects that use npm go without.
    if !project.ancestors().any(|above| above.join("package-lock.json").exists()) {
        all.insert("npm_config_store_dir".into(), caches.join("pnpm").into());
    }
    all
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_copy_keeps_registries_and_drops_logins() {
        let theirs = "\u{feff}//r.example/:_authToken=one\r\nregistry=https://me:two@r.example/\r\n_auth = three\r\n\
            ; _authToken=four\r\n@acme:registry=https://r.example/acme\r\n";
        assert_eq!(without_secrets(theirs), "registry=https://r.example/\n@acme:registry=https://r.example/acme\n");
    }
}
