//! This machine's runs: finding them, and reading them without driving them.

use std::path::Path;

use proofrun_config::{Dirs, UserConfig};
use proofrun_engine::{Charter, Event, State, unticked};
use proofrun_git::{Checkout, Repo};
use proofrun_journal::{Entry, Journal, Listing};

use crate::folder::RunFolder;
use crate::layers::Layers;
use crate::logbook::{Logbook, decode};
use crate::{DriveError, Ended, Result, Standing, Summary, branches};

#[derive(Clone)]
pub struct Host {
    pub dirs: Dirs,
    pub user: UserConfig,
}

impl Host {
    pub fn load() -> Result<Self> {
        let dirs = Dirs::from_env()?;
        Ok(Self { user: UserConfig::load(&dirs.user_file())?, dirs })
    }

    /// The run whose id starts with `prefix`, or else the latest of the repository around `dir`.
    pub fn find(&self, prefix: Option<&str>, dir: &Path) -> Result<Summary> {
        let Some(prefix) = prefix else { return self.list(Some(dir), 1)?.pop().ok_or(DriveError::NoRuns) };
        match &self.journal()?.with_prefix(&prefix.trim().to_lowercase())?[..] {
            [] => Err(DriveError::UnknownRun(prefix.into())),
            [only] => self.summarize(only),
            several => {
                let ids = several.iter().map(|listing| listing.id.clone()).collect();
                Err(DriveError::AmbiguousRun { prefix: prefix.into(), ids })
            }
        }
    }

    /// The newest runs of the repository around `dir`, or of all.
    pub fn list(&self, dir: Option<&Path>, limit: u32) -> Result<Vec<Summary>> {
        let root = dir.map(Checkout::discover).transpose()?.map(|checkout| checkout.root.display().to_string());
        self.journal()?.latest(root.as_deref(), limit)?.iter().map(|listing| self.summarize(listing)).collect()
    }

    /// The newest runs of every repository that are older than the run `before`, with one outcome or any.
    pub fn page(&self, outcome: Option<Standing>, before: Option<&str>, limit: u32) -> Result<Vec<Summary>> {
        // A crashed run is stored as running, so a page of either may take more than one read.
        let stored = outcome.map(|outcome| if outcome == Standing::Crashed { Standing::Running } else { outcome });
        let (journal, stored) = (self.journal()?, stored.map(|stored| stored.to_string()));
        let (mut runs, mut before) = (Vec::new(), before.map(String::from));
        while runs.len() < limit as usize {
            let listings = journal.page(stored.as_deref(), before.as_deref(), limit)?;
            let Some(last) = listings.last() else { break };
            before = Some(last.id.clone());
            for listing in &listings {
                let run = self.summarize(listing)?;
                runs.extend(outcome.is_none_or(|wanted| wanted == run.outcome).then_some(run));
            }
        }
        runs.truncate(limit as usize);
        Ok(runs)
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
        self.journal()?.read(run, seen, |entry| {
            visit(entry, decode(run, &entry.body)?);
            Ok(())
        })
    }

    pub fn is_driven(&self, run: &str) -> bool {
        self.folder(run).is_driven()
    }

    /// The run's change so far, held-out tests included, as a patch on its base.
    pub fn diff(&self, run: &Summary) -> Result<String> {
        let state = self.state(run)?;
        let scratch = tempfile::tempdir().map_err(DriveError::at(Path::new("TMPDIR")))?;
        let (repo, tree) = match &run.commit {
            Some(commit) => (Repo::create(scratch.path(), &Checkout::discover(&run.repository)?)?, commit.clone()),
            None if !has_work(&state) => return Ok(String::new()),
            None => {
                let repo = self.private_repo(&run.id)?;
                let tree = Layers::new(&repo, &state)?.everything()?;
                (repo, tree)
            }
        };
        Ok(repo.patch(&state.charter.base_tree, &tree)?)
    }

    /// The latest run of this ticket, unless the ticket has changed since, or a new run could do what that one cannot.
    pub(crate) fn standing_run(&self, wanted: &Charter, checkout: &Checkout) -> Result<Option<Ended>> {
        let runs = self.journal()?.with_key(&wanted.repository.display().to_string(), &wanted.key)?;
        let summaries = runs.iter().map(|listing| self.summarize(listing)).collect::<Result<Vec<_>>>()?;
        let Some(summary) = summaries.into_iter().find(|run| run.command == wanted.route) else { return Ok(None) };
        let state = self.state(&summary)?;
        let still_stands = match (summary.outcome, &summary.branch) {
            (Standing::Delivered, _) if summary.pull_request.is_some() => true,
            (Standing::Delivered, Some(branch)) => {
                let tip = checkout.find(&branches::full_name(branch))?;
                let holds = |(tip, commit): (String, &String)| checkout.is_ancestor(commit, &tip).unwrap_or(false);
                wanted.links == state.charter.links && tip.zip(summary.commit.as_ref()).is_some_and(holds)
            }
            (Standing::Stopped, _) if !has_work(&state) => state.charter.base == wanted.base,
            _ => self.folder(&summary.id).git_dir().is_dir(),
        };
        let asked = |charter: &Charter| charter.ticket.as_ref().map(|ticket| unticked(&ticket.text));
        Ok((still_stands && asked(&state.charter) == asked(wanted)).then_some(Ended { summary, state }))
    }

    pub(crate) fn private_repo(&self, run: &str) -> Result<Repo> {
        let git_dir = self.folder(run).git_dir();
        if git_dir.is_dir() { Ok(Repo::open(&git_dir)?) } else { Err(DriveError::Cleaned(run.into())) }
    }

    pub(crate) fn journal(&self) -> Result<Journal> {
        Ok(Journal::open(&self.dirs.state)?)
    }

    pub(crate) fn logbook(&self, run: &Summary) -> Result<Logbook> {
        Logbook::load(self.journal()?, run)
    }

    pub(crate) fn folder(&self, run: &str) -> RunFolder {
        RunFolder::new(&self.dirs, run)
    }

    fn summarize(&self, listing: &Listing) -> Result<Summary> {
        let mut summary: Summary = decode(&listing.id, &listing.summary)?;
        if summary.outcome == Standing::Running && !self.is_driven(&listing.id) {
            summary.outcome = Standing::Crashed;
        }
        Ok(summary)
    }
}

/// Whether any test or code has been written.
pub(crate) fn has_work(state: &State) -> bool {
    [&state.building.work, &state.testing.tree].iter().any(|tree| **tree != state.charter.base_tree)
}
