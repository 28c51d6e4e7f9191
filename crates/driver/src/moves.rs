//! Lets runs follow a repository that has been moved or renamed.
//!
//! A run's repository is known by the ref that pins the run. A move or a copy takes that ref along, and a clone does
//! not. A run that has no such ref any more is known by its commit.

use std::collections::BTreeSet;
use std::path::Path;

use proofrun_engine::Event;
use proofrun_git::Checkout;
use proofrun_journal::{Journal, JournalError, Listing};
use proofrun_sandbox::remove_tree;

use crate::agent_workspace::AgentWorkspace;
use crate::logbook::{Logbook, decode};
use crate::{DriveError, Host, Result, Standing, Summary, branches};

impl Host {
    /// Takes over the runs whose repository is now `checkout`.
    pub fn follow_moves(&self, checkout: &Checkout) -> Result<()> {
        let (root, pinned) = (checkout.root.display().to_string(), branches::pinned_runs(checkout)?);
        self.with_journal(|journal| {
            let strays = journal.elsewhere(&root, &Vec::from_iter(pinned.iter().map(String::as_str)))?;
            let mut places: BTreeSet<_> = strays.into_iter().map(|listing| listing.repository).collect();
            for newest in journal.latest_of_each()? {
                if !Path::new(&newest.repository).join(".git").exists()
                    && let Ok(run) = decode(&newest.id, &newest.summary)
                    && has_commit(checkout, &journal, &run)?
                {
                    places.insert(newest.repository);
                }
            }
            places.iter().try_for_each(|place| self.take_over(&journal, place, checkout, &pinned))
        })
    }

    fn take_over(&self, journal: &Journal, place: &str, here: &Checkout, pinned: &BTreeSet<String>) -> Result<()> {
        let there = checkout_at(Path::new(place));
        let pinned_there = there.as_ref().map(branches::pinned_runs).transpose()?.unwrap_or_default();
        for Listing { id, summary, .. } in journal.latest(Some(place), u32::MAX)? {
            let Ok(run) = decode::<Summary>(&id, &summary) else { continue };
            if pinned_there.contains(&id) {
                continue;
            }
            let needs_no_pin = run.outcome == Standing::NothingToDo || !self.folder(&id).git_dir().is_dir();
            if pinned.contains(&id) || (needs_no_pin && has_only(here, there.as_ref(), journal, &run)?) {
                self.relocate(&run, here)?;
            }
        }
        Ok(())
    }

    /// Takes over a run that the user named, if its repository is gone and `checkout` can stand in for it.
    pub(crate) fn adopt(&self, run: &Summary, checkout: &Checkout) -> Result<()> {
        if run.repository == checkout.root {
            return Ok(());
        }
        let there = checkout_at(&run.repository);
        if self.with_journal(|journal| has_only(checkout, there.as_ref(), &journal, run))? {
            self.relocate(run, checkout)?;
        }
        Ok(())
    }

    /// The run's repository, provided that it is still at its last known path.
    pub(crate) fn checkout_of(&self, run: &Summary) -> Result<Checkout> {
        match checkout_at(&run.repository) {
            Some(checkout) if self.with_journal(|journal| belongs(&checkout, &journal, run))? => Ok(checkout),
            _ => Err(DriveError::RepositoryGone { run: run.id.clone(), path: run.repository.clone() }),
        }
    }

    /// A run that is under way, or that cannot be read, stays where it is.
    fn relocate(&self, run: &Summary, checkout: &Checkout) -> Result<()> {
        let folder = self.folder(&run.id);
        if run.on_workers || folder.is_driven() {
            return Ok(());
        }
        let relocate = || {
            let has_files = folder.git_dir().is_dir();
            let _lock = has_files.then(|| folder.lock()).transpose()?;
            let mut log = Logbook::load(self.journal()?, run)?;
            if has_files {
                // Each of these names the old path.
                proofrun_git::Repo::create(&folder.git_dir(), checkout)?;
                AgentWorkspace::derived(&folder)
                    .iter()
                    .try_for_each(|path| remove_tree(path).map_err(DriveError::at(path)))?;
            }
            let receipt = log.state.delivery.receipt.as_ref().map(|_| folder.receipt.clone());
            log.record(Event::Moved { repository: checkout.root.clone(), receipt })
        };
        match relocate() {
            Err(error) if error.is_unreadable_run() || matches!(error, DriveError::Busy(_)) => Ok(()),
            other => other,
        }
    }
}

/// Whether the run is this repository's, rather than that of an earlier one at the same path.
pub(crate) fn belongs(checkout: &Checkout, journal: &Journal, run: &Summary) -> Result<bool> {
    Ok(base(journal, run)?.is_none_or(|base| checkout.has_object(&base)))
}

fn checkout_at(path: &Path) -> Option<Checkout> {
    Checkout::discover(path).ok().filter(|checkout| checkout.root == path)
}

/// Whether `here` has the run's commit, and `there` has not.
fn has_only(here: &Checkout, there: Option<&Checkout>, journal: &Journal, run: &Summary) -> Result<bool> {
    let is_there = there.map(|there| has_commit(there, journal, run)).transpose()?.unwrap_or(false);
    Ok(!is_there && has_commit(here, journal, run)?)
}

/// Whether the repository has what the run delivered, or else what it started from.
fn has_commit(checkout: &Checkout, journal: &Journal, run: &Summary) -> Result<bool> {
    let commit = if run.commit.is_some() { run.commit.clone() } else { base(journal, run)? };
    Ok(commit.is_some_and(|commit| checkout.has_object(&commit)))
}

fn base(journal: &Journal, run: &Summary) -> std::result::Result<Option<String>, JournalError> {
    Ok(match journal.first(&run.id)?.map(|body| decode(&run.id, &body)) {
        Some(Ok(Event::Started { spec })) => Some(spec.base),
        _ => None,
    })
}
