//! A run's own folder, and the lock that lets one process drive it.

use std::fs::{self, File, TryLockError};
use std::path::{Path, PathBuf};
use std::thread;
use std::time::Duration;

use proofrun_config::Dirs;
use proofrun_engine::Conversation;
use proofrun_sandbox::remove_tree;

use crate::{DriveError, Result};

#[derive(Clone)]
pub(crate) struct RunFolder {
    pub(crate) id: String,
    pub(crate) root: PathBuf,
    /// The agents' worktree and scratch folder.
    pub(crate) workspace: PathBuf,
    /// Outside `root`, so that it outlasts `clean`.
    pub(crate) receipt: PathBuf,
}

impl RunFolder {
    pub(crate) fn new(dirs: &Dirs, id: &str) -> Self {
        let receipt = dirs.state.join(format!("receipts/{id}.json"));
        let Self { root, workspace: inside, .. } = Self::apart(&dirs.state.join("runs").join(id));
        // One that exists may hold work that is nowhere else, whichever variables were set when it was made.
        let outside = dirs.worktrees().join(id);
        let is_outside = outside.exists() || (dirs.has_default_state && !inside.exists());
        Self { id: id.into(), root, workspace: if is_outside { outside } else { inside }, receipt }
    }

    /// A folder laid out as a run's, which is in no journal.
    pub(crate) fn apart(root: &Path) -> Self {
        Self {
            id: root.display().to_string(),
            root: root.into(),
            workspace: root.join("desk"),
            receipt: PathBuf::new(),
        }
    }

    pub(crate) fn has_files(&self) -> bool {
        self.git_dir().is_dir() || self.workspace.is_dir()
    }

    pub(crate) fn remove(&self) -> Result<()> {
        [&self.workspace, &self.root].into_iter().try_for_each(|path| remove_tree(path).map_err(DriveError::at(path)))
    }

    /// The private repository. It holds the held-out tests, so no sandboxed command may read it.
    pub(crate) fn git_dir(&self) -> PathBuf {
        self.root.join("private.git")
    }

    pub(crate) fn logs(&self) -> PathBuf {
        self.root.join("logs")
    }

    pub(crate) fn evidence(&self) -> PathBuf {
        self.root.join("evidence")
    }

    pub(crate) fn home(&self, conversation: Conversation, agent: &str) -> PathBuf {
        self.root.join("conversations").join(format!("{}-{}", conversation.0, hex::encode(agent)))
    }

    /// While this file exists, the process that drives the run is asked to stop it for good.
    pub(crate) fn cancellation(&self) -> PathBuf {
        self.root.join("cancel")
    }

    /// The kernel drops the lock with the file, however the process ends.
    pub(crate) fn lock(&self) -> Result<File> {
        let path = self.root.join("lock");
        let file = fs::create_dir_all(&self.root).and_then(|()| File::create(&path)).map_err(DriveError::at(&path))?;
        // `is_driven` holds it for an instant, as does a child of a process that was just killed.
        for _ in 0..20 {
            match file.try_lock() {
                Ok(()) => return Ok(file),
                Err(TryLockError::WouldBlock) => thread::sleep(Duration::from_millis(25)),
                Err(TryLockError::Error(error)) => return Err(DriveError::File { path, error }),
            }
        }
        Err(DriveError::Busy(self.id.clone()))
    }

    pub(crate) fn is_driven(&self) -> bool {
        File::open(self.root.join("lock"))
            .is_ok_and(|file| matches!(file.try_lock_shared(), Err(TryLockError::WouldBlock)))
    }
}
