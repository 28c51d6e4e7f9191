//! What every part of the gate needs while it answers one request.

use std::fs::{self, File, TryLockError};
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use proofrun_git::Origin;
use proofrun_sandbox::Cancel;
use proofrun_secrets::Secrets;
use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::error::{AtPath, Result};
use crate::store::{self, digest};
use crate::{CacheLease, GateError, Progress, Project, Site, toolchain};

/// Results depend on more than their key can name, such as the date, so none is trusted for longer.
const LIFETIME: Duration = Duration::from_secs(24 * 60 * 60);
const LOCK_POLL: Duration = Duration::from_millis(25);

#[derive(Clone, Default)]
pub(crate) struct Cancels {
    pub(crate) main: Cancel,
    /// For what runs beside the tests, which is also stopped when they decide the verdict.
    pub(crate) aside: Cancel,
}

pub(crate) struct Session<'a> {
    pub(crate) site: &'a Site,
    pub(crate) project: Project,
    pub(crate) cancels: Cancels,
    pub(crate) report: fn(Progress),
    /// This repository's folder in the cache.
    pub(crate) home: PathBuf,
    pub(crate) toolchain: String,
    pub(crate) origin: Origin,
    /// The project's own. proofrun's tokens reach neither this process nor its commands.
    pub(crate) secrets: Secrets,
    /// Everything that a result depends on, apart from the change.
    key: String,
    _lease: CacheLease,
}

impl<'a> Session<'a> {
    pub(crate) fn open(site: &'a Site, cancels: Cancels, report: fn(Progress)) -> Result<Self> {
        let project = Project::of(site)?;
        let toolchain = toolchain::fingerprint(&project);
        let setting = (&site.sandbox, &site.allowed, &toolchain, toolchain::inputs(&project, site));
        let origin = Origin::of(project.base.repo())?;
        let key = digest(&(toolchain::own_build(), (&site.base, origin.tags()), &project.components, setting));
        let lease = CacheLease::take(&site.dirs.cache, &site.checkout)?;
        let secrets = project.secrets(&site.checkout, &site.dirs.cache)?;
        Ok(Self {
            site,
            project,
            secrets,
            cancels,
            report,
            home: lease.home.clone(),
            toolchain,
            origin,
            key,
            _lease: lease,
        })
    }

    /// Where the result of a question about this base is cached. Under `--no-cache`, only this run finds it again.
    pub(crate) fn result_path(&self, question: &impl Serialize) -> PathBuf {
        let folder = if self.site.no_cache { &self.site.evidence } else { &self.home };
        folder.join("results").join(&digest(&(&self.key, question))[..32])
    }

    pub(crate) fn recall<T: DeserializeOwned>(&self, question: &impl Serialize) -> Option<T> {
        self.recall_since(question, SystemTime::now() - LIFETIME)
    }

    pub(crate) fn recall_since<T: DeserializeOwned>(&self, question: &impl Serialize, time: SystemTime) -> Option<T> {
        let path = self.result_path(question);
        (fs::metadata(&path).ok()?.modified().ok()? >= time).then(|| store::load(&path))?
    }

    pub(crate) fn remember(&self, question: &impl Serialize, result: &impl Serialize) -> Result<()> {
        store::save(&self.result_path(question), result)
    }

    pub(crate) fn forget_expired(&self) {
        proofrun_model::remove_older_than(&self.home.join("results"), LIFETIME);
    }

    /// Waits until no other process is working out the answer to this question, which may then be there to recall.
    pub(crate) fn reserve(&self, question: &impl Serialize) -> Result<File> {
        self.lock_any(&[self.result_path(question).with_extension("lock")]).map(|(_, lock)| lock)
    }

    /// A file in `logs` that no other command has.
    pub(crate) fn new_log(&self, component: &str, check: &str) -> Result<PathBuf> {
        let logs = &self.site.logs;
        fs::create_dir_all(logs).at(logs)?;
        let name: String =
            component.chars().take(40).map(|c| if c.is_ascii_alphanumeric() { c } else { '-' }).collect();
        let mut number = fs::read_dir(logs).at(logs)?.count();
        loop {
            number += 1;
            let path = logs.join(format!("{number:03}-{name}-{check}.log"));
            match File::create_new(&path) {
                Err(error) if error.kind() == std::io::ErrorKind::AlreadyExists => {}
                created => return created.map(|_| path.clone()).at(&path),
            }
        }
    }

    /// Waits until no other process runs this component's tests.
    pub(crate) fn take_turn(&self, component: &str) -> Result<File> {
        self.lock_any(&[self.home.join(format!("turn-{}", &digest(&component)[..16]))]).map(|(_, lock)| lock)
    }

    /// Waits for the first of these locks that is free, and says which it was.
    pub(crate) fn lock_any(&self, paths: &[PathBuf]) -> Result<(usize, File)> {
        loop {
            for (index, path) in paths.iter().enumerate() {
                if let Some(lock) = try_lock(path)? {
                    return Ok((index, lock));
                }
            }
            if !self.cancels.main.sleep(LOCK_POLL) {
                return Err(GateError::Cancelled);
            }
        }
    }
}

/// `None` if another holds it. The lock ends with the file, or with the process. Its time tells eviction when it
/// was last taken.
pub(crate) fn try_lock(path: &Path) -> Result<Option<File>> {
    let folder = path.parent().unwrap_or(path);
    fs::create_dir_all(folder).at(folder)?;
    let file = File::options().create(true).append(true).open(path).at(path)?;
    match file.try_lock() {
        Ok(()) => file.set_modified(SystemTime::now()).at(path).map(|()| Some(file)),
        Err(TryLockError::WouldBlock) => Ok(None),
        Err(TryLockError::Error(error)) => Err(error).at(path),
    }
}
