//! Removes a run's files, and keeps the cache within its limit. A run's journal, receipt and branches stay.

use std::collections::BTreeSet;

use bytesize::ByteSize;
use proofrun_engine::Rest;
use proofrun_gate::{CacheFolder, disk_usage, trim_cache};
use proofrun_git::Checkout;
use proofrun_model::entries;

use crate::folder::RunFolder;
use crate::host::has_work;
use crate::{DriveError, Host, Message, Result, Standing, Summary, branches};

#[derive(Debug, PartialEq)]
pub enum Cleaned {
    /// With the bytes that this freed.
    Removed(u64),
    AlreadyGone,
    /// Why it was left.
    Kept(&'static str),
}

impl Host {
    /// Work that exists nowhere else goes only with `force`.
    pub fn clean(&self, run: &Summary, force: bool) -> Result<Cleaned> {
        let folder = self.folder(&run.id);
        if !folder.has_files() {
            return Ok(Cleaned::AlreadyGone);
        }
        self.remove_unless(&folder, || {
            let checkout = self.checkout_of(run).ok();
            let objection = self.objection(run, checkout.as_ref())?.filter(|_| !force);
            let pin = branches::pin_name(&run.id);
            if let Some(checkout) = checkout.filter(|_| objection.is_none())
                && let Some(commit) = checkout.find(&pin)?
            {
                branches::remove(&checkout, &pin, &commit)?;
            }
            Ok(objection)
        })
    }

    /// Cleans the folders of runs that the journal has lost, and gives each run's id with what came of it.
    pub fn clean_unlisted(&self, force: bool) -> Result<Vec<(String, Cleaned)>> {
        let mut folders = Vec::from_iter(entries(self.dirs.state.join("runs")));
        folders.extend(entries(self.dirs.worktrees()).filter(|_| self.dirs.has_default_state));
        let ids: BTreeSet<_> = folders.iter().filter_map(|folder| folder.file_name()?.to_str()).collect();
        let mut cleaned = Vec::new();
        for id in ids {
            let (folder, is_unlisted) = (self.folder(id), self.listings(id)?.is_empty());
            if is_unlisted && folder.has_files() {
                cleaned
                    .push((id.into(), self.remove_unless(&folder, || Ok((!force).then_some("it is in no journal")))?));
            }
        }
        Ok(cleaned)
    }

    fn objection(&self, run: &Summary, checkout: Option<&Checkout>) -> Result<Option<&'static str>> {
        let state = match self.state(run) {
            Err(error) if error.is_unreadable_run() => return Ok(Some("its events cannot be read")),
            state => state?,
        };
        Ok(match (&state.rest, &run.commit, checkout) {
            (Some(Rest::Finished), Some(_), None) => Some("its repository has moved or is gone"),
            (Some(Rest::Finished), Some(commit), Some(checkout)) => {
                (!is_on_a_branch(checkout, commit)).then_some("its commits are on no branch")
            }
            (Some(Rest::Finished), None, _) => None,
            _ if run.outcome == Standing::Stopped && !has_work(&state) => None,
            _ => Some("it is unfinished, and could no longer be resumed"),
        })
    }

    fn remove_unless(
        &self,
        folder: &RunFolder,
        objection: impl FnOnce() -> Result<Option<&'static str>>,
    ) -> Result<Cleaned> {
        let _lock = match folder.lock() {
            Err(DriveError::Busy(_)) => return Ok(Cleaned::Kept("it is running")),
            lock => lock?,
        };
        if let Some(objection) = objection()? {
            return Ok(Cleaned::Kept(objection));
        }
        (self.tell)(Message::Removing(&format!("the files of {}", folder.id)));
        let bytes = disk_usage(&folder.root)
            + if folder.workspace.starts_with(&folder.root) { 0 } else { disk_usage(&folder.workspace) };
        folder.remove()?;
        Ok(Cleaned::Removed(bytes))
    }

    /// Brings the cache within the user's limit. `removing` hears of each folder before the wait for it.
    pub fn trim_cache(&self, removing: impl Fn(&str)) {
        let limit = self.user.cache.limit;
        trim_cache(&self.dirs.cache, limit.as_u64(), |folder, bytes| {
            let why = if folder.is_orphan() { "is of no more use".into() } else { format!("does not fit in {limit}") };
            removing(&format!("{} ({}), which {why}", describe_cache(folder), ByteSize(bytes)));
        });
    }
}

pub fn describe_cache(folder: &CacheFolder) -> String {
    match &folder.checkout {
        Some(checkout) => format!("the cache of {}", checkout.display()),
        None => format!("the cache at {}", folder.path.display()),
    }
}

fn is_on_a_branch(checkout: &Checkout, commit: &str) -> bool {
    let mut git = checkout.command();
    git.args(["for-each-ref", "--count=1", "--contains", commit, "refs/heads", "refs/remotes", "refs/tags"]);
    git.output().is_ok_and(|output| !output.stdout.is_empty())
}
