//! A private repository: trees and commits that only proofrun reads and writes.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::process::Command;

use tempfile::TempDir;

use crate::layout::{self, Layout};
use crate::memory::Memory;
use crate::process::{self, Call};
use crate::snapshot::TemporaryIndex;
use crate::tree::{index_info, parse_changes, parse_listing};
use crate::{
    Blobs, Change, Checkout, Entry, GitError, Identity, MAX_FILE_BYTES, Mode, Result, TreeFiles, os_path,
    trailer_values,
};

/// The largest diff that is produced as text.
pub const MAX_PATCH_BYTES: u64 = 32 << 20;

/// Outranks every `.gitattributes`. Line endings stay the project's to choose; nothing else may come between a blob
/// and its file, or hide a file from a diff.
const ATTRIBUTES: &[u8] = b"* -filter -ident !working-tree-encoding !diff !merge\n";

/// Objects are synced because the journal, which is durable, names them.
const CORE: &str = "bare = true\nhooksPath = /dev/null\nquotePath = false\nsafecrlf = false\nprecomposeUnicode = true\n\
                    bigFileThreshold = 16m\nfsync = objects,reference\nfsyncMethod = batch";

#[derive(Clone, Debug)]
pub struct Repo {
    git_dir: PathBuf,
    pub(crate) sha256: bool,
    pub(crate) memory: Memory,
}

impl Repo {
    /// Makes a repository that borrows the objects of `checkout` and its submodules, or brings one up to date.
    ///
    /// In a partial clone, call [`Checkout::fetch_missing_files`] for any commit but HEAD.
    pub fn create(git_dir: &Path, checkout: &Checkout) -> Result<Self> {
        let git_dir = std::path::absolute(git_dir).map_err(GitError::at(git_dir))?;
        checkout.fetch_missing_files("HEAD")?;
        let modules = checkout.submodules()?;
        let lenders = [checkout].into_iter().chain(modules.iter().filter(|module| module.sha256 == checkout.sha256));
        let layout = Layout {
            sha256: checkout.sha256,
            core: CORE,
            alternates: &lenders.map(|lender| lender.common_dir.join("objects")).collect::<Vec<_>>(),
            files: &[("info/attributes", ATTRIBUTES), ("info/exclude", &checkout.personal_excludes()?)],
            shallow_like: &checkout.common_dir,
            head: "ref: refs/heads/unborn",
        };
        layout.write(&git_dir)?;
        Ok(Self { git_dir, sha256: checkout.sha256, memory: Memory::default() })
    }

    pub fn open(git_dir: &Path) -> Result<Self> {
        let git_dir = std::path::absolute(git_dir).map_err(GitError::at(git_dir))?;
        let config = git_dir.join("config");
        let sha256 = std::fs::read_to_string(&config).map_err(GitError::at(&config))?.contains("sha256");
        Ok(Self { git_dir, sha256, memory: Memory::default() })
    }

    pub fn git_dir(&self) -> &Path {
        &self.git_dir
    }

    /// git in this repository, with a cleared environment and no configuration of the user's.
    pub fn command(&self) -> Command {
        process::sealed(&self.git_dir, &self.git_dir)
    }

    pub(crate) fn call(&self, words: &'static str) -> Call {
        Call::new(self.command(), words)
    }

    /// The output of a command that only reads `objects`.
    pub(crate) fn about(&self, words: &'static str, objects: &[&str]) -> Result<Vec<u8>> {
        self.memory.recall(words, objects, || self.call(words).args(objects).bytes())
    }

    pub(crate) fn temporary_folder(&self) -> Result<TempDir> {
        TempDir::with_prefix_in("tmp-", &self.git_dir).map_err(GitError::at(&self.git_dir))
    }

    /// The tree of a commit id, tree id or ref of this repository. The user's branch names are unknown here.
    pub fn tree_of(&self, rev: &str) -> Result<String> {
        let tree = self.memory.recall("tree", &[rev], || Ok(tree_of(self.command(), rev)?.into()))?;
        Ok(String::from_utf8_lossy(&tree).into())
    }

    pub fn empty_tree(&self) -> &'static str {
        empty_tree(self.sha256)
    }

    /// Every file, symlink and submodule of a tree or commit.
    pub fn entries(&self, tree: &str) -> Result<BTreeMap<String, Entry>> {
        Ok(parse_listing(&self.about("ls-tree -r -z --end-of-options", &[tree])?).collect())
    }

    /// The bytes of one file, if it is there. To read several, use [`Self::files`].
    pub fn read(&self, tree: &str, path: &str) -> Result<Option<Vec<u8>>> {
        // A last byte tells an empty file from a missing one.
        let ask = || Ok(read(|| self.command(), tree, path)?.map_or(Vec::new(), |bytes| [&bytes[..], &[0]].concat()));
        let mut bytes = self.memory.recall(&format!("file {path}"), &[tree], ask)?;
        Ok(bytes.pop().map(|_| bytes))
    }

    pub fn blobs(&self) -> Blobs {
        Blobs::new(self)
    }

    pub fn files(&self, tree: &str) -> Result<TreeFiles> {
        Ok(TreeFiles { entries: self.entries(tree)?, blobs: self.blobs() })
    }

    pub fn changes(&self, old: &str, new: &str) -> Result<Vec<Change>> {
        if old == new {
            return Ok(Vec::new());
        }
        parse_changes(&self.about("diff-tree -r -z --no-renames --end-of-options", &[old, new])?)
    }

    /// A unified diff, with renames, for people and models to read. Refuses one over [`MAX_PATCH_BYTES`].
    pub fn patch(&self, old: &str, new: &str) -> Result<String> {
        let diff = self.call("diff-tree -r -p -M --no-ext-diff --no-textconv --end-of-options").args([old, new]);
        let patch = self.memory.recall("patch", &[old, new], || {
            diff.bytes_up_to(MAX_PATCH_BYTES)?.ok_or_else(|| GitError::TooLarge {
                what: "the diff".to_owned(),
                limit: MAX_PATCH_BYTES,
                cure: "leave generated files out of the change, or split it",
            })
        })?;
        Ok(String::from_utf8_lossy(&patch).into_owned())
    }

    pub fn write_blob(&self, bytes: &[u8]) -> Result<String> {
        self.call("hash-object -w --stdin --no-filters").input(bytes).line()
    }

    /// `tree` with each path set to its entry, or removed. An entry displaces a file or folder in its way.
    pub fn edit(
        &self,
        tree: &str,
        edits: impl IntoIterator<Item = (impl AsRef<str>, Option<Entry>)>,
    ) -> Result<String> {
        let edits = index_info(edits, self.empty_tree());
        if edits.is_empty() {
            return self.tree_of(tree);
        }
        let index = TemporaryIndex::empty(self)?;
        let call = |words| self.call(words).env("GIT_INDEX_FILE", index.path());
        call("read-tree --end-of-options").arg(tree).run()?;
        call("update-index -z --index-info").input(edits).run()?;
        call("write-tree").line()
    }

    /// Commits as proofrun at `time` (seconds since 1970), moving no ref. The same arguments give the same id.
    pub fn commit(&self, tree: &str, parents: &[&str], message: &str, time: i64) -> Result<String> {
        let (identity, call) = (Identity::fallback(), commit_tree(self.command(), tree, parents, message));
        identity.sign_as("COMMITTER", time, identity.sign_as("AUTHOR", time, call)).line()
    }

    /// What a full ref name points to.
    pub fn get_ref(&self, name: &str) -> Result<Option<String>> {
        self.call("rev-parse --quiet --verify --end-of-options").arg(name).answer()
    }

    /// Points a full ref name at an object. A ref has one writer, so a lock on it is a dead process's.
    pub fn set_ref(&self, name: &str, id: &str) -> Result<()> {
        let update = || self.call("update-ref --no-deref --").args([name, id]).run();
        update().or_else(|_| {
            self.call("check-ref-format").arg(name).run()?;
            layout::remove(&self.git_dir.join(format!("{name}.lock")))?;
            update()
        })
    }

    /// The message of each commit in a range such as `base..head`, oldest first.
    pub fn messages(&self, range: &str) -> Result<Vec<String>> {
        messages(self.command(), range)
    }

    /// The values of one trailer in a range's commits, oldest first.
    pub fn trailers(&self, range: &str, key: &str) -> Result<Vec<String>> {
        Ok(self.messages(range)?.iter().flat_map(|message| trailer_values(message, key)).collect())
    }
}

pub(crate) fn empty_tree(sha256: bool) -> &'static str {
    if sha256 {
        "6ef19b41225c5369f1c104d45d8d85efa9b057b53b14b4b9b939dd74decc5321"
    } else {
        "4b825dc642cb6eb9a060e54bf8d69288fbee4904"
    }
}

pub(crate) fn tree_of(git: Command, rev: &str) -> Result<String> {
    let tree = Call::new(git, "rev-parse --quiet --verify --end-of-options").arg(format!("{rev}^{{tree}}")).answer()?;
    tree.ok_or_else(|| GitError::UnknownRevision(rev.to_owned()))
}

pub(crate) fn read(git: impl Fn() -> Command, tree: &str, path: &str) -> Result<Option<Vec<u8>>> {
    if path.split('/').any(|part| matches!(part, "" | "." | "..")) {
        return Ok(None);
    }
    let list = Call::new(git(), "ls-tree -z --full-tree --").env("GIT_LITERAL_PATHSPECS", "1");
    let listing = list.arg(tree).arg(os_path(path)).bytes()?;
    let Some((_, entry)) = parse_listing(&listing).find(|(_, entry)| entry.mode != Mode::Submodule) else {
        return Ok(None);
    };
    let blob = Call::new(git(), "cat-file blob").arg(entry.id).bytes_up_to(MAX_FILE_BYTES)?;
    let cure = "keep files of that size in Git LFS";
    blob.map(Some).ok_or_else(|| GitError::TooLarge { what: path.to_owned(), limit: MAX_FILE_BYTES, cure })
}

pub(crate) fn messages(git: Command, range: &str) -> Result<Vec<String>> {
    let words = "rev-list --reverse --encoding=UTF-8 --format=%x00%B%x00 --end-of-options";
    let output = Call::new(git, words).args([range, "--"]).bytes()?;
    Ok(String::from_utf8_lossy(&output).split('\0').skip(1).step_by(2).map(str::to_owned).collect())
}

pub(crate) fn commit_tree(git: Command, tree: &str, parents: &[&str], message: &str) -> Call {
    let message = format!("{}\n", message.replace('\0', "").trim_end());
    Call::new(git, "commit-tree").arg(tree).args(parents.iter().flat_map(|parent| ["-p", parent])).input(message)
}
