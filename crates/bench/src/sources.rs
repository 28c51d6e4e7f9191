//! Where a task's repository comes from, and the copy of it that ends at the task's base.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};

use proofrun_driver::Session;
use proofrun_git::Checkout;
use proofrun_sandbox::remove_tree;

use crate::tasks::Task;
use crate::{BenchError, Result};

pub(crate) struct Sources {
    /// `--repos`. Without it, repositories are cloned into proofrun's state folder, which is always hidden.
    folder: Option<PathBuf>,
    cloned: BTreeMap<String, PathBuf>,
}

impl Sources {
    pub(crate) fn new(folder: Option<&Path>) -> Result<Self> {
        let real = |folder: &Path| {
            let found = folder.canonicalize().ok().filter(|found| found.is_dir());
            found.ok_or_else(|| BenchError::Input(format!("--repos: {} is not a folder", folder.display())))
        };
        Ok(Self { folder: folder.map(real).transpose()?, cloned: BTreeMap::new() })
    }

    /// The places that hold commits after a task's base. A clone may be a link, or a worktree of another.
    pub(crate) fn places(&self, tasks: &[Task]) -> Vec<PathBuf> {
        let mut clones: Vec<_> = tasks.iter().filter_map(|task| self.local(task)).collect();
        clones.sort();
        clones.dedup();
        let git_dirs: Vec<_> = clones.iter().filter_map(|clone| git_dir_around(clone)).collect();
        self.folder.iter().cloned().chain(clones).chain(git_dirs).collect()
    }

    fn local(&self, Task { owner, name, .. }: &Task) -> Option<PathBuf> {
        let folder = self.folder.as_ref()?;
        let names = [format!("{owner}__{name}"), format!("{owner}/{name}"), name.clone()];
        let mut paths = names.iter().flat_map(|name| [folder.join(name), folder.join(format!("{name}.git"))]);
        paths.find(|path| path.join(".git").exists() || path.join("objects").is_dir())?.canonicalize().ok()
    }

    fn source(&mut self, session: &Session, task: &Task) -> Result<PathBuf> {
        let Task { owner, name, .. } = task;
        if let Some(folder) = &self.folder {
            let missing =
                || format!("{} has no clone named {owner}__{name}, {owner}/{name} or {name}", folder.display());
            return self.local(task).ok_or_else(|| BenchError::Unfit(missing()));
        }
        let url = format!("https://github.com/{owner}/{name}.git");
        if !self.cloned.contains_key(&url) {
            self.cloned.insert(url.clone(), session.host.fresh_clone(&url, &session.interruption)?);
        }
        Ok(self.cloned[&url].clone())
    }

    /// The task's own repository in `folder`, which is made if it is not there yet.
    pub(crate) fn checkout(&mut self, session: &Session, task: &Task, folder: &Path) -> Result<Checkout> {
        // Some projects import themselves by the name of their folder.
        let (dir, draft) = (folder.join(&task.name), folder.join(".draft"));
        if !dir.is_dir() {
            remove_tree(&draft).map_err(BenchError::at(&draft))?;
            Checkout::copy_up_to(&self.source(session, task)?, &task.base_commit, &draft)?;
            fs::rename(&draft, &dir).map_err(BenchError::at(&dir))?;
        }
        let checkout = Checkout::discover(&dir)?;
        if checkout.head()? != task.base_commit {
            return Err(BenchError::Unfit(format!("{} is not at `base_commit`; check that out again", dir.display())));
        }
        Ok(checkout)
    }
}

/// Where the repository around `dir`, if there is one, keeps its objects.
pub(crate) fn git_dir_around(dir: &Path) -> Option<PathBuf> {
    Checkout::discover(dir).ok().map(|checkout| checkout.common_dir)
}
