//! A project's secrets, and the search for any secret in the blobs of a change.

use std::collections::BTreeSet;
use std::os::unix::fs::MetadataExt;
use std::path::Path;
use std::time::{Duration, SystemTime, UNIX_EPOCH};
use std::{env, fs};

use proofrun_git::{Change, Entry, GitError, MAX_FILE_BYTES, Mode, Repo};
use proofrun_model::{Code, Finding};
use proofrun_sandbox::{Policy, Registries};
use proofrun_secrets::Secrets;
use walkdir::WalkDir;

use crate::error::{AtPath, Result};
use crate::signature::signature;
use crate::store::{self, digest};
use crate::{CacheLease, Project, Verdict, borrow, hosts};

/// A larger `copy` file is data, as are those past this count, which goes from the top folder down.
const MAX_SETTINGS_BYTES: u64 = 1 << 20;
const MOST_SETTINGS_FILES: usize = 200;
/// A larger file that `prepare` wrote is an archive or a program.
const MAX_SWEPT_BYTES: u64 = 16 << 20;
/// How far a file's change time can lag behind the clock.
const CLOCK_TICK: Duration = Duration::from_millis(10);

impl Project {
    /// The values of its `env` variables, `copy` files and mirrors' settings that look secret, less those that the base tracks.
    pub fn secrets(&self, checkout: &Path, cache: &Path) -> Result<Secrets> {
        let mut secrets = logins(&self.registries_in(cache));
        for component in self.each_component() {
            for name in &component.config.env {
                secrets.add_variable(name, &env::var(name).unwrap_or_default());
            }
            let mut files = borrow::copied_files(component, checkout);
            files.sort_by_key(|path| path.components().count());
            for path in files.iter().take(MOST_SETTINGS_FILES) {
                let file = checkout.join(path);
                if fs::metadata(&file).at(&file)?.len() <= MAX_SETTINGS_BYTES {
                    secrets.add_file(&path.to_string_lossy(), &fs::read(&file).at(&file)?);
                }
            }
        }
        if secrets.is_empty() {
            return Ok(secrets);
        }
        // Finding out means reading the whole base, so the answer is kept. It holds no secret.
        let (lease, base) = (CacheLease::take(cache, checkout)?, self.base.base_id());
        let answer = lease.home.join("results").join(&digest(&(base, Vec::from_iter(secrets.values())))[..32]);
        let tracked = match store::load(&answer) {
            Some(tracked) => tracked,
            None => {
                let tracked = tracked_in(self.base.repo(), base, &secrets)?;
                store::save(&answer, &tracked).map(|()| tracked)?
            }
        };
        secrets.retain(|value| !tracked.contains(value));
        Ok(secrets)
    }
}

/// The passwords of the user's mirrors and proxy.
fn logins(registries: &Registries) -> Secrets {
    let mut secrets = Secrets::default();
    for (origin, settings) in proofrun_sandbox::mirror_logins() {
        secrets.add_file(&origin, settings.as_bytes());
    }
    for (name, value) in hosts::login_variables(registries).filter(|(name, _)| !name.contains("USER")) {
        // Whatever its name, it is used as a token.
        secrets.add_variable(&name, &value);
        if !name.starts_with("BUNDLE_") {
            secrets.add(&name, &value);
        }
    }
    secrets
}

/// Takes the logins out of what a `prepare` wrote, since tests and agents read that. A file in its scratch folder is
/// deleted, and one in the checkout `root` is masked. A value that is not among `secrets` is tracked by the base.
pub(crate) fn sweep(policy: &Policy, root: &Path, started: SystemTime, secrets: &Secrets) -> Result<()> {
    let mut logins = logins(&policy.registries);
    logins.retain(|value| secrets.origin(value).is_some());
    if logins.is_empty() {
        return Ok(());
    }
    let since = started.duration_since(UNIX_EPOCH).unwrap_or_default().saturating_sub(CLOCK_TICK);
    for entry in [&policy.scratch, root].into_iter().flat_map(WalkDir::new).flatten() {
        let (path, Ok(found)) = (entry.path(), fs::symlink_metadata(entry.path())) else { continue };
        // Some file systems keep whole seconds.
        let nanos = if found.ctime_nsec() == 0 { 999_999_999 } else { found.ctime_nsec() as u32 };
        if !found.is_file() || found.len() > MAX_SWEPT_BYTES || Duration::new(found.ctime() as u64, nanos) < since {
            continue;
        }
        let Some(masked) = fs::read(path).ok().and_then(|bytes| logins.mask_bytes(&bytes)) else { continue };
        fs::remove_file(path).at(path)?;
        if !path.starts_with(&policy.scratch) {
            fs::write(path, masked).and_then(|()| fs::set_permissions(path, found.permissions())).at(path)?;
        }
    }
    Ok(())
}

/// The values that some file of `tree` holds.
fn tracked_in(repo: &Repo, tree: &str, secrets: &Secrets) -> Result<BTreeSet<String>, GitError> {
    let (files, mut tracked) = (repo.files(tree)?, BTreeSet::new());
    for entry in files.paths().filter_map(|path| files.get(path)) {
        let bytes = repo.blob_up_to(&entry.id, MAX_FILE_BYTES)?.unwrap_or_default();
        tracked.extend(secrets.found_in(&bytes).into_iter().map(String::from));
    }
    Ok(tracked)
}

/// A file that holds a secret, in its bytes or in its path.
pub struct Leak {
    pub path: String,
    /// Where the secret comes from, such as `GITHUB_TOKEN` or `.env`.
    pub origin: String,
    entry: Entry,
}

/// The files of `tree` that hold a secret which is nowhere in `base`.
pub fn find_leaks(repo: &Repo, base: &str, tree: &str, secrets: &Secrets) -> Result<Vec<Leak>, GitError> {
    if secrets.is_empty() {
        return Ok(Vec::new());
    }
    let mut suspects = Vec::new();
    for Change { path, new, .. } in repo.changes(base, tree)? {
        let Some(entry) = new else { continue };
        let mut found = secrets.found_in(path.as_bytes());
        if entry.mode != Mode::Submodule {
            found.extend(secrets.found_in(&repo.blob(&entry.id)?));
        }
        suspects.extend((!found.is_empty()).then_some((path, entry, found)));
    }
    let tracked = if suspects.is_empty() { BTreeSet::new() } else { tracked_in(repo, base, secrets)? };
    let leak = |(path, entry, found): (String, Entry, BTreeSet<&str>)| {
        let value = found.into_iter().find(|value| !tracked.contains(*value))?;
        Some(Leak { origin: secrets.origin(value)?.into(), path, entry })
    };
    Ok(suspects.into_iter().filter_map(leak).collect())
}

/// `tree` with the secrets masked in the files that leak one. A file whose path holds one is left out.
pub fn without_leaks(repo: &Repo, base: &str, tree: &str, secrets: &Secrets) -> Result<String, GitError> {
    let mask = |Leak { path, entry, .. }| {
        let is_kept = secrets.found_in(path.as_bytes()).is_empty();
        let masked = if is_kept { secrets.mask_bytes(&repo.blob(&entry.id)?) } else { None };
        let id = masked.map(|bytes| repo.write_blob(&bytes)).transpose()?;
        Ok((path, id.map(|id| Entry { id, ..entry })))
    };
    repo.edit(tree, find_leaks(repo, base, tree, secrets)?.into_iter().map(mask).collect::<Result<Vec<_>, GitError>>()?)
}

/// The verdict on a tree that leaks, for which nothing is run.
pub(crate) fn refusal(project: &Project, tree: &str, secrets: &Secrets) -> Result<Option<Verdict>> {
    let finding = |Leak { path, origin, .. }| {
        Finding::new(Code::SecretInChange, format!("this file holds a secret from {origin}"))
            .file(Some(&secrets.mask(&path)))
            .help("take it out; read it where it is needed, or write a placeholder such as `your-key-here`")
    };
    let findings: Vec<_> =
        find_leaks(project.base.repo(), project.base.base_id(), tree, secrets)?.into_iter().map(finding).collect();
    let signature = signature(&findings);
    Ok((!findings.is_empty()).then(|| Verdict { findings, signature, ..Verdict::default() }))
}
