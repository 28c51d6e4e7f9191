//! The user's repository, and the questions that can be asked of it without changing it.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs};

use serde::{Deserialize, Serialize};

use crate::layout::read_optional;
use crate::objects::{Objects, hash_kind};
use crate::path::{fields, os_path};
use crate::process::{self, Call};
use crate::snapshot::{Nested, Scan, TemporaryIndex};
use crate::{GitError, MAX_FILE_BYTES, Repo, Result};

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Checkout {
    pub root: PathBuf,
    pub git_dir: PathBuf,
    /// Where objects and branches are. It differs from `git_dir` in a linked worktree.
    pub common_dir: PathBuf,
    pub sha256: bool,
}

/// The branch that changes are merged into. At least one of its refs exists.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct DefaultBranch {
    /// Such as `main`.
    pub name: String,
    /// Such as `refs/remotes/origin/main`.
    pub remote: Option<String>,
    /// Such as `refs/heads/main`.
    pub local: Option<String>,
}

impl DefaultBranch {
    /// The ref that speaks for the branch: the remote's if there is one, since the local one may be stale or unshared.
    pub fn reference(&self) -> &str {
        self.remote.as_deref().or(self.local.as_deref()).unwrap_or(&self.name)
    }
}

impl Checkout {
    /// Finds the repository around `dir`. `GIT_DIR` and its kin are ignored.
    pub fn discover(dir: &Path) -> Result<Self> {
        let words = "rev-parse --path-format=absolute --show-toplevel --git-dir --git-common-dir --show-object-format";
        let found = Call::new(process::as_user(dir), words).line().map_err(|error| match error {
            GitError::Failed { detail, .. } => GitError::NotARepository { dir: dir.to_owned(), detail },
            other => other,
        })?;
        let [root, git_dir, common_dir, format] = found.split('\n').collect::<Vec<_>>()[..] else {
            return Err(GitError::unreadable("rev-parse"));
        };
        let [root, git_dir, common_dir] = [root, git_dir, common_dir].map(os_path);
        Ok(Self { root, git_dir, common_dir, sha256: format == "sha256" })
    }

    /// git in this repository, with the user's configuration and no hooks.
    pub fn command(&self) -> Command {
        let mut command = process::as_user(&self.root);
        command.arg("--git-dir").arg(&self.git_dir).arg("--work-tree").arg(&self.root);
        command
    }

    pub(crate) fn call(&self, words: &'static str) -> Call {
        Call::new(self.command(), words)
    }

    pub fn head(&self) -> Result<String> {
        self.find("HEAD")?.ok_or(GitError::NoCommits)
    }

    /// The commit that `rev` names.
    pub fn resolve(&self, rev: &str) -> Result<String> {
        self.find(rev)?.ok_or_else(|| GitError::UnknownRevision(rev.to_owned()))
    }

    /// The commit that `rev` names, if it names one.
    pub fn find(&self, rev: &str) -> Result<Option<String>> {
        let found = self.call("rev-parse --quiet --verify --end-of-options").arg(format!("{rev}^{{commit}}")).answer();
        match found {
            // Some releases of git die on a branch that has no upstream, however quiet they are asked to be.
            Err(GitError::Failed { .. }) if rev.contains("@{") => Ok(None),
            found => Ok(found?.filter(|id| !id.starts_with('^'))),
        }
    }

    /// Whether the object is stored here. Unlike git, this never has a partial clone fetch it.
    pub fn has_object(&self, id: &str) -> bool {
        Objects::open(&self.common_dir, self.sha256).is_ok_and(|objects| objects.has(id))
    }

    pub fn tree_of(&self, rev: &str) -> Result<String> {
        let tree = self.call("rev-parse --quiet --verify --end-of-options").arg(format!("{rev}^{{tree}}")).answer()?;
        tree.ok_or_else(|| GitError::UnknownRevision(rev.to_owned()))
    }

    /// The bytes of a file at a revision, if it is there.
    pub fn read(&self, rev: &str, path: &str) -> Result<Option<Vec<u8>>> {
        let list = self.call("ls-tree -z --full-tree --").env("GIT_LITERAL_PATHSPECS", "1");
        let listing = list.arg(rev).arg(os_path(path)).line()?;
        let [_, "blob", id, ..] = listing.split([' ', '\t']).collect::<Vec<_>>()[..] else { return Ok(None) };
        let blob = self.call("cat-file blob").arg(id).bytes_up_to(MAX_FILE_BYTES)?;
        blob.map(Some).ok_or_else(|| GitError::oversized(path))
    }

    /// A commit's whole message.
    pub fn message(&self, commit: &str) -> Result<String> {
        Ok(self.messages(&format!("{commit}^!"))?.pop().unwrap_or_default())
    }

    /// The message of each commit in a range such as `base..head`, oldest first.
    pub fn messages(&self, range: &str) -> Result<Vec<String>> {
        let words = "rev-list --reverse --encoding=UTF-8 --format=%x00%B%x00 --end-of-options";
        let output = self.call(words).args([range, "--"]).bytes()?;
        Ok(String::from_utf8_lossy(&output).split('\0').skip(1).step_by(2).map(str::to_owned).collect())
    }

    /// The subjects of the latest commits up to `tip`, newest first and less merges.
    pub fn subjects(&self, tip: &str, count: usize) -> Result<Vec<String>> {
        let list = self.call("rev-list --no-merges --encoding=UTF-8 --format=%x00%s%x00");
        let output = list.args([&format!("--max-count={count}"), "--end-of-options", tip, "--"]).bytes()?;
        Ok(String::from_utf8_lossy(&output).split('\0').skip(1).step_by(2).map(str::to_owned).collect())
    }

    /// Whether git would let a branch have this name.
    pub fn is_branch_name(&self, name: &str) -> bool {
        self.call("check-ref-format --branch").arg(name).line().is_ok_and(|full| full == name)
    }

    /// The commits in the history of `tip` that are not in that of any of `known`.
    pub fn commits(&self, tip: &str, known: &[&str]) -> Result<Vec<String>> {
        let list = self.call("rev-list --end-of-options").arg(tip).args(known.iter().map(|id| format!("^{id}")));
        Ok(list.line()?.lines().map(Into::into).collect())
    }

    /// `None` on a detached HEAD.
    pub fn current_branch(&self) -> Result<Option<String>> {
        let head = self.call("symbolic-ref --quiet HEAD").answer()?;
        Ok(head.and_then(|name| name.strip_prefix("refs/heads/").map(str::to_owned)))
    }

    /// What a remote's HEAD names, else a branch with a customary name, else the only branch.
    pub fn default_branch(&self) -> Result<Option<DefaultBranch>> {
        let listing = self.call("for-each-ref --format=%(refname):%(symref) refs/heads refs/remotes").line()?;
        let refs: BTreeMap<_, _> = listing.lines().filter_map(|line| line.split_once(':')).collect();
        let existing = |name: String| refs.contains_key(name.as_str()).then_some(name);
        let branch = |remote: &str, name: &str| {
            let local = existing(format!("refs/heads/{name}"));
            let remote = existing(format!("refs/remotes/{remote}/{name}"));
            (local.is_some() || remote.is_some()).then(|| DefaultBranch { name: name.to_owned(), remote, local })
        };
        let remote_head = |target: &&str| {
            let (remote, name) = target.strip_prefix("refs/remotes/")?.split_once('/')?;
            branch(remote, name)
        };
        let declared = refs.get("refs/remotes/origin/HEAD").into_iter().chain(refs.values()).find_map(remote_head);
        if let Some(found) = declared.or_else(|| ["main", "master"].iter().find_map(|name| branch("origin", name))) {
            return Ok(Some(found));
        }
        let configured = self.config("init.defaultBranch")?;
        let locals = refs.keys().filter_map(|name| name.strip_prefix("refs/heads/"));
        let locals: Vec<_> = locals.filter(|name| !name.starts_with("proofrun/")).collect();
        // The only branch of a clone is merely the one that was asked for.
        let only = (locals.len() == 1 && self.remote_url("origin")?.is_none()).then(|| locals[0]);
        let mut names = configured.as_deref().into_iter().chain(["trunk", "develop"]).chain(only);
        Ok(names.find_map(|name| branch("origin", name)))
    }

    /// `None` if the two share no history, as far as this clone has it.
    pub fn merge_base(&self, one: &str, other: &str) -> Result<Option<String>> {
        self.call("merge-base --end-of-options").args([one, other]).answer()
    }

    /// Whether `ancestor` is `descendant` or in its history. Both must exist.
    pub fn is_ancestor(&self, ancestor: &str, descendant: &str) -> Result<bool> {
        Ok(self.call("merge-base --is-ancestor --end-of-options").args([ancestor, descendant]).answer()?.is_some())
    }

    /// Whether this clone itself pushed a commit of `range` to the branch that the ref `tracking` follows.
    pub fn has_pushed(&self, range: &str, tracking: &str) -> Result<bool> {
        let pushed =
            self.call("rev-list --walk-reflogs").args(["--grep-reflog=^update by push", tracking, "--"]).line()?;
        Ok(self.call("rev-list --end-of-options").arg(range).line()?.lines().any(|commit| pushed.contains(commit)))
    }

    pub fn is_shallow(&self) -> bool {
        self.common_dir.join("shallow").exists()
    }

    /// Whether anything is uncommitted, untracked files included.
    pub fn is_dirty(&self) -> Result<bool> {
        Ok(self
            .call("status --porcelain -z --no-renames --untracked-files=normal --ignore-submodules=none")
            .bytes_up_to(0)?
            .is_none())
    }

    pub fn config(&self, key: &str) -> Result<Option<String>> {
        self.call("config --get --").arg(key).answer()
    }

    /// The remote's URL as it is configured, before any `insteadOf`.
    pub fn remote_url(&self, name: &str) -> Result<Option<String>> {
        self.config(&format!("remote.{name}.url"))
    }

    /// The URL that git really uses for the remote.
    pub fn rewritten_url(&self, name: &str) -> Result<String> {
        self.call("ls-remote --get-url --").arg(name).line()
    }

    /// Has a partial clone fetch the files of `rev`, which a private repository cannot do for itself.
    pub fn fetch_missing_files(&self, rev: &str) -> Result<()> {
        let mut packs = proofrun_model::entries(self.common_dir.join("objects/pack"));
        if !packs.any(|pack| pack.extension().is_some_and(|extension| extension == "promisor")) {
            return Ok(());
        }
        let tree = self.tree_of(rev)?;
        if !self.call("rev-list --quiet --objects --missing=print").arg(&tree).bytes()?.is_empty() {
            // A diff fetches all that it needs in one request.
            let empty = hash_kind(self.sha256).empty_tree().to_string();
            self.call("diff-tree -r --shortstat --no-textconv").args([empty, tree]).run()?;
        }
        Ok(())
    }

    /// The tree that `git add --all` would stage, less tools' litter and untracked repositories.
    ///
    /// New objects go into `repo`. The user's index and object store gain nothing.
    pub fn snapshot(&self, repo: &Repo) -> Result<String> {
        self.snapshot_excluding(repo, &[])
    }

    /// As [`Self::snapshot`], also leaving out the untracked files that match these gitignore patterns.
    pub fn snapshot_excluding(&self, repo: &Repo, excludes: &[String]) -> Result<String> {
        let index = TemporaryIndex::copy_of(&self.git_dir.join("index"), repo)?;
        let git = || {
            let mut command = self.command();
            command.env("GIT_INDEX_FILE", index.path()).env("GIT_OBJECT_DIRECTORY", repo.git_dir().join("objects"));
            command.args(["-c", "core.splitIndex=false", "-c", "core.safecrlf=false"]);
            let mut lfs_storage = std::ffi::OsString::from("lfs.storage=");
            lfs_storage.push(repo.git_dir().join("lfs"));
            command.arg("-c").arg(lfs_storage);
            command
        };
        let scan = Scan { git: &git, dir: &self.root, excludes, hash: hash_kind(self.sha256), nested: Nested::Skip };
        scan.stage(|_| true)?;
        Call::new(git(), "write-tree").line()
    }

    /// The user's ignore rules that are in no tree, weakest first.
    pub(crate) fn personal_excludes(&self) -> Result<Vec<u8>> {
        let configured = self.call("config --type=path --get core.excludesFile").answer()?;
        let xdg = env::var_os("XDG_CONFIG_HOME").filter(|dir| !dir.is_empty()).map(PathBuf::from);
        let usual = xdg.or_else(|| Some(env::home_dir()?.join(".config"))).map(|dir| dir.join("git/ignore"));
        let global = configured.map(|file| self.root.join(os_path(&file))).or(usual);
        // git, too, carries on without a global file that it cannot read.
        let global = global.and_then(|file| fs::read(file).ok()).unwrap_or_default();
        let local = read_optional(&self.common_dir.join("info/exclude"))?;
        Ok([&global, &b"\n"[..], local.strip_prefix(b"\xEF\xBB\xBF").unwrap_or(&local), b"\n"].concat())
    }

    /// The submodules that are checked out, and theirs in turn.
    pub(crate) fn submodules(&self) -> Result<Vec<Self>> {
        if !self.root.join(".gitmodules").is_file() {
            return Ok(Vec::new());
        }
        let listed = self.call(r"config -z --file .gitmodules --get-regexp ^submodule\..*\.path$").bytes();
        let mut found = Vec::new();
        for setting in fields(&listed.unwrap_or_default()) {
            let dir = self.root.join(os_path(setting.split_once('\n').unwrap_or_default().1));
            if let Ok(module) = Self::discover(&dir)
                && module.root != self.root
                && module.root.starts_with(&self.root)
            {
                found.extend(module.submodules()?);
                found.push(module);
            }
        }
        Ok(found)
    }
}
