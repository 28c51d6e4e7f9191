//! What every part of the gate needs while it answers one request.

use std::fs::{self, File, TryLockError};
use std::path::{Path, PathBuf};
use std::time::Duration;

use proofrun_git::Repo;
use proofrun_sandbox::Cancel;
use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::error::{AtPath, Result};
use crate::store::{self, digest};
use crate::{GateError, Progress, Project, Site, toolchain};

/// Results depend on more than their key can name, such as the date, so none is trusted for longer.
const LIFETIME: Duration = Duration::from_secs(24 * 60 * 60);
const RESULTS_KEPT: usize = 200;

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
    /// Everything that a result depends on, apart from the change.
    key: String,
}

impl<'a> Session<'a> {
    pub(crate) fn open(site: &'a Site, cancels: Cancels, report: fn(Progress)) -> Result<Self> {
        let project = Project::read(&Repo::open(&site.git_dir)?, &site.base, site.test.as_deref())?;
        let toolchain = toolchain::fingerprint(&project, site);
        let setting = (&site.sandbox, &site.allowed, &toolchain, toolchain::inputs(&project, site));
        let key = digest(&(toolchain::own_build(), project.base.base_id(), &project.components, setting));
        let home = site.dirs.cache.join("repositories").join(&digest(&site.checkout)[..16]);
        Ok(Self { site, project, cancels, report, home, toolchain, key })
    }

    /// Where the result of a question about this base is cached. Under `--no-cache`, only this run finds it again.
    pub(crate) fn result_path(&self, question: &impl Serialize) -> PathBuf {
        let folder = if self.site.no_cache { &self.site.evidence } else { &self.home };
        folder.join("results").join(&digest(&(&self.key, question))[..32])
    }

    pub(crate) fn recall<T: DeserializeOwned>(&self, question: &impl Serialize) -> Option<T> {
        let path = self.result_path(question);
        let age = fs::metadata(&path).ok()?.modified().ok()?.elapsed().unwrap_or_default();
        (age < LIFETIME).then(|| store::load(&path))?
    }

    pub(crate) fn remember(&self, question: &impl Serialize, result: &impl Serialize) -> Result<()> {
        let path = self.result_path(question);
        store::save(&path, result)?;
        store::trim(path.parent().unwrap_or(&path), RESULTS_KEPT);
        Ok(())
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
        let path = self.home.join(format!("turn-{}", &digest(&component)[..16]));
        loop {
            if let Some(lock) = try_lock(&path)? {
                return Ok(lock);
            }
            if !self.cancels.main.sleep(Duration::from_millis(50)) {
                return Err(GateError::Cancelled);
            }
        }
    }
}

/// `None` if another holds it. The lock ends with the file, or with the process.
pub(crate) fn try_lock(path: &Path) -> Result<Option<File>> {
    let folder = path.parent().unwrap_or(path);
    fs::create_dir_all(folder).at(folder)?;
    let file = File::options().create(true).append(true).open(path).at(path)?;
    match file.try_lock() {
        Ok(()) => Ok(Some(file)),
        Err(TryLockError::WouldBlock) => Ok(None),
        Err(TryLockError::Error(error)) => Err(error).at(path),
    }
}
