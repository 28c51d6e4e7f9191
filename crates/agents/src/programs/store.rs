//! Where the user's own agent keeps its login: a file, or the macOS keychain.

use std::fs;
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::time::Duration;

use serde_json::Value;

#[derive(Clone)]
pub(super) enum Store {
    File(PathBuf),
    /// An item in the macOS keychain.
    Keychain {
        service: String,
        account: String,
    },
}

impl Store {
    /// Runs that share a login should hear of a renewal before they try their own. The keychain is slow to ask.
    pub(super) fn pause_between_looks(&self) -> Duration {
        Duration::from_millis(if matches!(self, Self::File(_)) { 250 } else { 2_000 })
    }

    /// Another store next to this one, which is as private.
    pub(super) fn beside(&self, suffix: &str) -> Self {
        match self {
            Self::File(path) => Self::File(path.with_added_extension(suffix)),
            Self::Keychain { service, account } => {
                Self::Keychain { service: format!("{service}.{suffix}"), account: account.clone() }
            }
        }
    }

    pub(super) fn read(&self) -> Option<Value> {
        match self {
            Self::File(path) => read_json(path),
            Self::Keychain { service, account } => {
                let found = security().args(["find-generic-password", "-w", "-a", account, "-s", service]).output();
                serde_json::from_slice(&found.ok()?.stdout).ok()
            }
        }
    }

    pub(super) fn write(&self, login: &Value) -> io::Result<()> {
        match self {
            Self::File(path) => replace_file(&path.canonicalize().unwrap_or(path.clone()), login),
            Self::Keychain { service, account } => {
                // On stdin, where other processes cannot see it. `security` cuts a longer line short.
                let secret = hex::encode(login.to_string());
                let line = format!("add-generic-password -U -a {account:?} -s {service:?} -X {secret}\n");
                let mut child = if line.len() > 4000 {
                    // As Claude Code itself does with a long login. The renewal would otherwise be lost.
                    security()
                        .args(["add-generic-password", "-U", "-a", account, "-s", service, "-X", &secret])
                        .spawn()?
                } else {
                    security().arg("-i").stdin(Stdio::piped()).stdout(Stdio::null()).spawn()?
                };
                child.stdin.take().map_or(Ok(()), |mut stdin| stdin.write_all(line.as_bytes()))?;
                if child.wait()?.success() { Ok(()) } else { Err(io::Error::other("the keychain refused it")) }
            }
        }
    }
}

fn security() -> Command {
    let mut command = Command::new("/usr/bin/security");
    command.stderr(Stdio::null());
    command
}

/// One of the user's own files, however it was saved.
pub(super) fn read_text(path: &Path) -> Option<String> {
    proofrun_config::decode(&fs::read(path).ok()?)
}

pub(super) fn read_json(path: &Path) -> Option<Value> {
    serde_json::from_str(&read_text(path)?).ok()
}

/// In one step, and readable by its owner alone.
pub(super) fn replace_file(path: &Path, content: &Value) -> io::Result<()> {
    proofrun_model::replace_file_with(path, format!("{content:#}").as_bytes(), fs::File::sync_all)
}
