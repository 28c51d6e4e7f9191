//! A user's repository in a temporary folder.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use proofrun_git::{Checkout, Repo, Worktree, os_path};
use tempfile::TempDir;

pub(crate) struct Project {
    folder: TempDir,
    pub(crate) root: PathBuf,
}

impl Project {
    pub(crate) fn new(files: &[(&str, &str)]) -> Self {
        Self::with_format("sha1", files)
    }

    pub(crate) fn with_format(format: &str, files: &[(&str, &str)]) -> Self {
        let folder = TempDir::new().unwrap();
        let project = Self { root: folder.path().canonicalize().unwrap().join("my répo"), folder };
        fs::create_dir(&project.root).unwrap();
        project.git(&["init", "-b", "main", "--object-format", format]);
        // The crate reads the configuration of whoever runs the tests, which these settings outrank.
        for (key, value) in
            [("commit.gpgSign", "false"), ("core.autocrlf", "false"), ("core.excludesFile", "/dev/null")]
        {
            project.git(&["config", key, value]);
        }
        write(&project.root, files);
        project.commit("Base");
        project
    }

    pub(crate) fn beside(&self, name: &str) -> PathBuf {
        self.folder.path().canonicalize().unwrap().join(name)
    }

    pub(crate) fn git(&self, args: &[&str]) -> String {
        git(&self.root, args)
    }

    pub(crate) fn commit(&self, message: &str) -> String {
        self.git(&["add", "-A"]);
        self.git(&["commit", "--allow-empty", "-m", message]);
        self.git(&["rev-parse", "HEAD"])
    }

    pub(crate) fn checkout(&self) -> Checkout {
        Checkout::discover(&self.root).unwrap()
    }

    pub(crate) fn repo(&self) -> Repo {
        Repo::create(&self.beside("private.git"), &self.checkout()).unwrap()
    }

    /// A worktree at HEAD, and HEAD's tree.
    pub(crate) fn worktree(&self) -> (Worktree, String) {
        let worktree = Worktree::new(&self.repo(), self.beside("work"), self.beside("state/index"));
        let tree = self.git(&["rev-parse", "HEAD^{tree}"]);
        worktree.reset(&tree).unwrap();
        (worktree, tree)
    }
}

pub(crate) fn git(dir: &Path, args: &[&str]) -> String {
    let mut command = Command::new("git");
    command.env_clear().env("PATH", std::env::var_os("PATH").unwrap()).env("GIT_CONFIG_NOSYSTEM", "1");
    command.args(["-c", "user.name=Test", "-c", "user.email=test@example.com", "-c", "protocol.file.allow=always"]);
    let output = command.current_dir(dir).args(args).output().unwrap();
    assert!(output.status.success(), "git {args:?}: {}", String::from_utf8_lossy(&output.stderr));
    String::from_utf8_lossy(&output.stdout).trim_end().to_owned()
}

pub(crate) fn write(dir: &Path, files: &[(&str, &str)]) {
    for (name, text) in files {
        let path = dir.join(os_path(name));
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, text).unwrap();
    }
}

pub(crate) fn text(dir: &Path, name: &str) -> String {
    fs::read_to_string(dir.join(os_path(name))).unwrap()
}

/// Every file under `dir`, with its bytes.
pub(crate) fn contents(dir: &Path) -> BTreeMap<PathBuf, Vec<u8>> {
    let paths = fs::read_dir(dir).unwrap().map(|entry| entry.unwrap().path());
    paths
        .flat_map(|path| if path.is_dir() { contents(&path) } else { [(path.clone(), fs::read(path).unwrap())].into() })
        .collect()
}

/// The changed paths, each marked as added, removed or edited.
pub(crate) fn changed(repo: &Repo, old: &str, new: &str) -> Vec<String> {
    let mark = |old: bool, new: bool| {
        if old && new {
            '~'
        } else if new {
            '+'
        } else {
            '-'
        }
    };
    let changes = repo.changes(old, new).unwrap().into_iter();
    changes.map(|change| format!("{}{}", mark(change.old.is_some(), change.new.is_some()), change.path)).collect()
}
