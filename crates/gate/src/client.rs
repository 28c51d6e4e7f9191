//! Asks the gate's process one question at a time.

use std::path::Path;
use std::sync::OnceLock;

use proofrun_config::Dirs;
use proofrun_sandbox::Cancel;
use proofrun_secrets::Secrets;
use serde::de::DeserializeOwned;
use serde_json::Value;

use crate::error::Result;
use crate::wire::{Question, Request};
use crate::{
    Baseline, Judge, Pool, Probe, Progress, Project, Provision, Site, TestResults, Tidied, Verdict, secrets, tidy,
    toolchain, worktree,
};

type Listener<'a> = Box<dyn Fn(&Progress) + Send + Sync + 'a>;

/// Each method asks the gate's process and waits for its answer, unless there is nothing for it to do.
pub struct Gate<'a> {
    site: Site,
    cancel: Cancel,
    listener: Listener<'a>,
    project: OnceLock<Project>,
    pool: Pool,
    secrets: Secrets,
}

impl<'a> Gate<'a> {
    pub fn new(site: Site) -> Self {
        Self {
            site,
            cancel: Cancel::new(),
            listener: Box::new(|_| {}),
            project: OnceLock::new(),
            pool: Pool::default(),
            secrets: Secrets::default(),
        }
    }

    /// For a caller that has read the site's project already.
    pub fn with_project(self, project: &Project) -> Self {
        Self { project: project.clone().into(), ..self }
    }

    /// Gates that share a pool start no more processes than ever work at once.
    pub fn with_pool(self, pool: &Pool) -> Self {
        Self { pool: pool.clone(), ..self }
    }

    /// Raising `cancel` ends the gate and every command that it started.
    pub fn with_cancel(self, cancel: &Cancel) -> Self {
        Self { cancel: cancel.clone(), ..self }
    }

    /// `listener` is called on the thread that asked.
    pub fn with_progress(self, listener: impl Fn(&Progress) + Send + Sync + 'a) -> Self {
        Self { listener: Box::new(listener), ..self }
    }

    /// A tree that adds one of these is refused, as is one that adds a secret of the project's.
    pub fn add_secrets(&mut self, secrets: &Secrets) {
        self.secrets.merge(secrets);
    }

    pub fn site(&self) -> &Site {
        &self.site
    }

    /// The base's configuration and components, read in this process.
    pub fn project(&self) -> Result<&Project> {
        if let Some(project) = self.project.get() {
            return Ok(project);
        }
        let project = Project::of(&self.site)?;
        Ok(self.project.get_or_init(|| project))
    }

    /// Checks the tools, and prepares the gate's own checkout of the base. The other methods do so too, if need be.
    pub fn provision(&self) -> Result<Provision> {
        let project = self.project()?;
        toolchain::require_tools(project, &self.site.checkout)?;
        if project.components.iter().all(|component| component.prepare.is_none()) {
            return Ok(Provision::Ready);
        }
        self.ask(Question::Provision)
    }

    /// Runs every check on the base, or recalls the results. Later requests with this `evidence` compare with it.
    pub fn baseline(&self) -> Result<Baseline> {
        self.ask(Question::Baseline)
    }

    /// As [`Self::provision_worktree`], for a checkout of the base in which nothing has run. Such checkouts share one
    /// run of `prepare`.
    pub fn provision_fresh_worktree(&self, dir: &Path, scratch: &Path) -> Result<Provision> {
        if !worktree::has_files_to_copy(self.project()?) {
            return self.provision_worktree(dir, scratch);
        }
        self.ask(Question::CopyPrepared { dir: dir.into(), scratch: scratch.into() })
    }

    /// Gives another checkout its `copy` files, and the dependencies that the manifests now in it call for.
    ///
    /// `scratch` is that of its sandbox policy. Attach the checkout's git view again afterwards.
    pub fn provision_worktree(&self, dir: &Path, scratch: &Path) -> Result<Provision> {
        if !worktree::has_work(self.project()?, &self.site, dir) {
            return Ok(Provision::Ready);
        }
        self.ask(Question::ProvisionWorktree { dir: dir.into(), scratch: scratch.into() })
    }

    /// `tree` with its changed files formatted and its lock files updated. The files in `keep` stay as they are.
    pub fn tidy(&self, tree: &str, keep: &[String]) -> Result<Tidied> {
        if !tidy::has_work(self.project()?, tree, keep)? {
            return Ok(Tidied { tree: tree.into(), ..Tidied::default() });
        }
        self.ask(Question::Tidy { tree: tree.into(), keep: keep.into() })
    }

    pub fn probe(&self, probe: Probe) -> Result<Verdict> {
        self.refuse_leaks(&probe.tree)?.map_or_else(|| self.ask(Question::Probe(probe)), Ok)
    }

    pub fn judge(&self, judge: Judge) -> Result<Verdict> {
        self.refuse_leaks(&judge.tree)?.map_or_else(|| self.ask(Question::Judge(judge)), Ok)
    }

    /// Runs the tests of `tree`, or only those in `files`, and judges nothing.
    pub fn run_tests(&self, tree: &str, files: Option<Vec<String>>) -> Result<TestResults> {
        self.ask(Question::RunTests { tree: tree.into(), files, private: false })
    }

    /// As [`Self::run_tests`], and leaves no log or file that the author of the change could read.
    pub fn run_held_out(&self, tree: &str, files: Vec<String>) -> Result<TestResults> {
        self.ask(Question::RunTests { tree: tree.into(), files: Some(files), private: true })
    }

    /// Writes the receipt of a [`Verdict::evidence`] to `path`. `claims` is recorded as the caller's own word.
    pub fn sign(&self, evidence: &str, claims: Value, path: &Path) -> Result<()> {
        self.ask(Question::Sign { evidence: evidence.into(), claims, path: path.into() })
    }

    /// This is done here, since the gate's process is never told proofrun's tokens.
    fn refuse_leaks(&self, tree: &str) -> Result<Option<Verdict>> {
        let project = self.project()?;
        let mut all = project.secrets(&self.site.checkout, &self.site.dirs.cache)?;
        all.merge(&self.secrets);
        secrets::refusal(project, tree, &all)
    }

    fn ask<T: DeserializeOwned>(&self, question: Question) -> Result<T> {
        let request = Request::About(Box::new(self.site.clone()), Box::new(question));
        self.pool.ask(&request, &self.site.withheld, &self.cancel, &self.listener)
    }
}

/// This user's public key, as `proofrun key` prints it. The first call makes the pair.
pub fn public_key(dirs: &Dirs) -> Result<String> {
    Pool::default().ask(&Request::PublicKey { key_file: dirs.signing_key() }, &[], &Cancel::new(), &|_| {})
}
