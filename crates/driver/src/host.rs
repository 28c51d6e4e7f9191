//! This machine's runs: finding them, and reading them without driving them.

use std::path::Path;

use proofrun_config::{Dirs, UserConfig};
use proofrun_engine::{Event, Route, RunSpec, State, unticked};
use proofrun_forge::without_comments;
use proofrun_gate::{Project, without_leaks};
use proofrun_git::{Checkout, Repo};
use proofrun_journal::{Entry, Journal, JournalError, Listing, Repaired};

use crate::folder::RunFolder;
use crate::logbook::{Logbook, decode, listing_from_events};
use crate::moves::belongs;
use crate::overlay::Overlay;
use crate::{DriveError, Ended, Result, Standing, Summary, branches};

#[derive(Clone)]
pub struct Host {
    pub dirs: Dirs,
    pub user: UserConfig,
    pub tell: fn(Message),
}

/// What the user should hear of outside any run.
pub enum Message<'a> {
    Warning(&'a str),
    /// What is about to be deleted, which may take a while.
    Removing(&'a str),
}

impl Host {
    pub fn load(tell: fn(Message)) -> Result<Self> {
        let dirs = Dirs::from_env()?;
        Ok(Self { user: UserConfig::load(&dirs.user_file())?, dirs, tell })
    }

    /// The run whose id starts with `prefix`, or else the latest of the repository around `dir`.
    ///
    /// If the run's repository has moved to `dir`, the run follows it.
    pub fn find(&self, prefix: Option<&str>, dir: &Path) -> Result<Summary> {
        let Some(prefix) = prefix else { return self.list(Some(dir), 1)?.pop().ok_or(DriveError::NoRuns) };
        let run = self.named(prefix)?;
        let Some(checkout) = Checkout::discover(dir).ok().filter(|here| here.root != run.repository) else {
            return Ok(run);
        };
        self.follow_moves(&checkout)?;
        self.adopt(&self.named(&run.id)?, &checkout)?;
        self.named(&run.id)
    }

    /// The run whose id starts with `prefix`.
    pub fn named(&self, prefix: &str) -> Result<Summary> {
        match &self.listings(&prefix.trim().to_lowercase())?[..] {
            [] => Err(DriveError::UnknownRun(prefix.into())),
            [only] => self.with_journal(|journal| self.summarize(&journal, only)),
            several => {
                let ids = several.iter().map(|listing| listing.id.clone()).collect();
                Err(DriveError::AmbiguousRun { prefix: prefix.into(), ids })
            }
        }
    }

    pub(crate) fn listings(&self, prefix: &str) -> Result<Vec<Listing>> {
        self.with_journal(|journal| Ok(journal.with_prefix(prefix)?))
    }

    /// The newest runs of the repository around `dir`, or of all.
    pub fn list(&self, dir: Option<&Path>, limit: u32) -> Result<Vec<Summary>> {
        let Some(checkout) = dir.map(Checkout::discover).transpose()? else {
            return self.page(&[], |_| true, None, limit);
        };
        self.follow_moves(&checkout)?;
        self.with_journal(|journal| {
            let mut runs = Vec::new();
            for run in self.summaries(&journal, &journal.latest(Some(&checkout.root.display().to_string()), limit)?)? {
                runs.extend(belongs(&checkout, &journal, &run)?.then_some(run));
            }
            Ok(runs)
        })
    }

    /// The newest `wanted` runs of every repository that are older than the run `before`. No `outcomes` means any.
    pub fn page(
        &self,
        outcomes: &[Standing],
        wanted: fn(&Summary) -> bool,
        before: Option<&str>,
        limit: u32,
    ) -> Result<Vec<Summary>> {
        // A crashed run is stored as running, so a page of either may take more than one read.
        let stored = |&outcome| if outcome == Standing::Crashed { Standing::Running } else { outcome }.to_string();
        let stored: Vec<_> = outcomes.iter().map(stored).collect();
        self.with_journal(|journal| {
            let (mut runs, mut before) = (Vec::new(), before.map(String::from));
            while runs.len() < limit as usize {
                let listings = journal.page(&stored, before.as_deref(), limit)?;
                let Some(last) = listings.last() else { break };
                before = Some(last.id.clone());
                let found = self.summaries(&journal, &listings)?.into_iter().filter(wanted);
                runs.extend(found.filter(|run| outcomes.is_empty() || outcomes.contains(&run.outcome)));
            }
            runs.truncate(limit as usize);
            Ok(runs)
        })
    }

    /// How many runs of every repository have this outcome.
    pub fn count(&self, outcome: Standing) -> Result<usize> {
        match outcome {
            Standing::Running | Standing::Crashed => Ok(self.page(&[outcome], |_| true, None, u32::MAX)?.len()),
            _ => self.with_journal(|journal| Ok(journal.count(&outcome.to_string())? as usize)),
        }
    }

    pub fn state(&self, run: &Summary) -> Result<State> {
        Ok(self.logbook(run)?.state)
    }

    /// Hands each event after `seen` to `visit`, and returns the last. A broken hash chain is an error.
    pub fn trail(
        &self,
        run: &str,
        seen: Option<&Entry>,
        mut visit: impl FnMut(&Entry, Event),
    ) -> Result<Option<Entry>> {
        let mut last = seen.cloned();
        self.with_journal(|journal| {
            journal.read(run, last.clone().as_ref(), |entry| {
                visit(entry, decode(run, &entry.body)?);
                last = Some(entry.clone());
                Ok(())
            })
        })
    }

    pub fn is_driven(&self, run: &str) -> bool {
        self.folder(run).is_driven()
    }

    /// The run's change so far, held-out tests included and secrets masked, as a patch on its base.
    pub fn diff(&self, run: &Summary) -> Result<String> {
        let state = self.state(run)?;
        let scratch = tempfile::tempdir().map_err(DriveError::at(Path::new("TMPDIR")))?;
        let (repo, tree) = match &run.commit {
            Some(commit) => (Repo::create(scratch.path(), &self.checkout_of(run)?)?, commit.clone()),
            None if !has_work(&state) => return Ok(String::new()),
            None => {
                let (checkout, repo) = (self.checkout_of(run)?, self.private_repo(&run.id)?);
                let RunSpec { base, options, .. } = &state.spec;
                let project = Project::read(&repo, base, options.test.as_deref())?;
                let secrets = self.secrets_at_rest(&project, &checkout.root, options)?;
                let tree = without_leaks(&repo, base, &Overlay::new(&repo, &state)?.everything()?, &secrets)?;
                (repo, tree)
            }
        };
        Ok(repo.patch(&state.spec.base_tree, &tree)?)
    }

    /// The latest run of this ticket, unless the ticket has changed since, or a new run could do what that one cannot.
    pub(crate) fn standing_run(&self, wanted: &RunSpec, checkout: &Checkout) -> Result<Option<Ended>> {
        let runs = self.with_journal(|journal| {
            self.summaries(&journal, &journal.with_key(&wanted.repository.display().to_string(), &wanted.key)?)
        })?;
        let Some(summary) = runs.into_iter().find(|run| run.command == wanted.route) else { return Ok(None) };
        let state = match self.state(&summary) {
            Ok(state) if checkout.has_object(&state.spec.base) => state,
            Err(error) if !error.is_unreadable_run() => return Err(error),
            _ => return Ok(None),
        };
        let still_stands = match (summary.outcome, &summary.branch) {
            (Standing::Delivered, _) if summary.pull_request.is_some() => true,
            (Standing::Delivered, Some(branch)) => {
                let tip = checkout.find(&branches::full_name(branch))?;
                let holds = |(tip, commit): (String, &String)| checkout.is_ancestor(commit, &tip).unwrap_or(false);
                wanted.links == state.spec.links && tip.zip(summary.commit.as_ref()).is_some_and(holds)
            }
            (Standing::Stopped, _) if !has_work(&state) => state.spec.base == wanted.base,
            _ => self.folder(&summary.id).git_dir().is_dir(),
        };
        // A comment may unblock a run that stopped. After a delivery it is more often thanks than a new request.
        let compared = |text| if summary.outcome == Standing::Delivered { without_comments(text) } else { text };
        let [earlier, now] =
            [&state.spec, wanted].map(|spec| spec.ticket.as_ref().map(|it| unticked(compared(&it.text))));
        Ok((still_stands && earlier == now).then_some(Ended { summary, state }))
    }

    /// The tips that a delivery may move its branch from: the one that it builds on, and the ticket's earlier deliveries.
    pub(crate) fn replaceable_commits(&self, spec: &RunSpec) -> Result<Vec<String>> {
        let listings = self.journal()?.with_key(&spec.repository.display().to_string(), &spec.key)?;
        let runs = listings.iter().filter_map(|listing| decode::<Summary>(&listing.id, &listing.summary).ok());
        // A local follow-up holds the user's revisions, and no forge has a copy of them.
        let runs = runs.filter(|run| run.command != Route::FollowUp || run.pull_request.is_some());
        let head = spec.follow_up.as_ref().map(|follow_up| follow_up.head.clone());
        Ok(runs.filter_map(|run| run.commit).chain(head).collect())
    }

    pub(crate) fn private_repo(&self, run: &str) -> Result<Repo> {
        let git_dir = self.folder(run).git_dir();
        if git_dir.is_dir() { Ok(Repo::open(&git_dir)?) } else { Err(DriveError::Cleaned(run.into())) }
    }

    pub(crate) fn journal(&self) -> Result<Journal> {
        self.with_journal(Ok)
    }

    /// If `work` meets damage, it is done again on the repaired journal.
    pub(crate) fn with_journal<T>(&self, mut work: impl FnMut(Journal) -> Result<T>) -> Result<T> {
        let mut attempt = || {
            let repaired = Journal::repair(&self.dirs.state, |journal, id| listing_from_events(journal, id).ok())?;
            if let Some(Repaired { path, kept, runs }) = repaired {
                (self.tell)(Message::Warning(&format!(
                    "the journal at {} was damaged, and is kept as {}. Runs that could be recovered: {runs}, each up \
                     to its last readable event; `proofrun ls --all` lists them",
                    path.display(),
                    kept.display(),
                )));
            }
            work(Journal::open(&self.dirs.state)?)
        };
        match attempt() {
            Err(DriveError::Journal(JournalError::Damaged { .. })) => attempt(),
            other => other,
        }
    }

    pub(crate) fn logbook(&self, run: &Summary) -> Result<Logbook> {
        self.with_journal(|journal| Logbook::load(journal, run))
    }

    pub(crate) fn folder(&self, run: &str) -> RunFolder {
        RunFolder::new(&self.dirs, run)
    }

    /// A run that cannot be read is named and left out.
    fn summaries(&self, journal: &Journal, listings: &[Listing]) -> Result<Vec<Summary>> {
        let readable = listings.iter().filter_map(|listing| match self.summarize(journal, listing) {
            Err(error) if error.is_unreadable_run() => {
                (self.tell)(Message::Warning(&error.to_string()));
                None
            }
            summary => Some(summary),
        });
        readable.collect()
    }

    fn summarize(&self, journal: &Journal, listing: &Listing) -> Result<Summary> {
        let Listing { id, summary, .. } = listing;
        let mut summary: Summary =
            decode(id, summary).or_else(|_| decode(id, &listing_from_events(journal, id)?.summary))?;
        if summary.outcome == Standing::Running && !self.is_driven(&listing.id) {
            summary.outcome = Standing::Crashed;
        }
        Ok(summary)
    }
}

/// Whether any test or code has been written.
pub(crate) fn has_work(state: &State) -> bool {
    [&state.building.work, &state.testing.tree].iter().any(|tree| **tree != state.spec.base_tree)
}
