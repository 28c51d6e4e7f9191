//! Lays the acceptance tests over the implementer's tree: each file when its unit starts, and held-out ones never.

use std::collections::BTreeMap;

use proofrun_engine::{Claim, State, Suite, Task};
use proofrun_git::{Change, Entry, Repo};
use proofrun_guard::{Kind, classify};
use proofrun_runners::{is_lock_file, is_manifest};

use crate::Result;

pub(crate) struct Layers<'a> {
    repo: &'a Repo,
    state: &'a State,
    /// What the test author changed, less what belongs to later units.
    due: Vec<Change>,
}

impl<'a> Layers<'a> {
    /// For the unit that the implementer has now.
    pub(crate) fn new(repo: &'a Repo, state: &'a State) -> Result<Self> {
        let mut due = Vec::new();
        if let (Some(suite), Some(plan)) = (&state.testing.suite, &state.planning.plan) {
            let unit = match state.building_task() {
                Task::Unit(index) => index,
                _ => plan.last(),
            };
            due = repo.changes(&state.charter.base_tree, &suite.tree)?;
            due.retain(|change| {
                let claims = suite.claims.iter().filter(|claim| claim.file == change.path);
                // A test or expectation that no criterion claims may need any unit's work.
                let expects =
                    matches!((classify(&change.path), &change.old), (Kind::Test, _) | (Kind::Golden, Some(_)));
                claims.map(|claim| plan.due(claim.criterion)).max().unwrap_or(if expects { plan.last() } else { 0 })
                    <= unit
            });
        }
        Ok(Self { repo, state, due })
    }

    fn suite(&self) -> Option<&'a Suite> {
        self.state.testing.suite.as_ref()
    }

    fn is_hidden(&self, path: &str) -> bool {
        self.suite().is_some_and(|suite| suite.hidden().any(|hidden| hidden == path))
    }

    fn is_frozen(&self, path: &str) -> bool {
        self.suite().is_some_and(|suite| suite.frozen.iter().any(|frozen| frozen == path))
    }

    /// The tests that must pass now.
    pub(crate) fn claims(&self) -> impl Iterator<Item = &'a Claim> {
        self.suite().into_iter().flat_map(|suite| &suite.claims).filter(|claim| self.holds(&claim.file))
    }

    /// Whether the test author wrote this file, and it is due.
    pub(crate) fn holds(&self, path: &str) -> bool {
        self.due.iter().any(|change| change.path == path)
    }

    pub(crate) fn hidden(&self) -> Vec<String> {
        self.paths(|path| self.is_hidden(path))
    }

    /// The visible files that the implementer must leave alone.
    pub(crate) fn frozen(&self) -> Vec<String> {
        self.paths(|path| self.is_frozen(path) && !self.is_hidden(path))
    }

    fn paths(&self, wanted: impl Fn(&str) -> bool) -> Vec<String> {
        self.due.iter().filter(|change| wanted(&change.path)).map(|change| change.path.clone()).collect()
    }

    /// The implementer's tree with the visible tests that are due, as their author left them.
    pub(crate) fn joined(&self) -> Result<String> {
        let (base, work) = (&self.state.charter.base_tree, &self.state.building.work);
        if self.suite().is_none() {
            return Ok(work.clone());
        }
        let changed = self.repo.changes(base, work)?.into_iter().map(|change| (change.path, change.new));
        let mut theirs: BTreeMap<_, _> = changed.collect();
        let mut edits: BTreeMap<String, Option<Entry>> = BTreeMap::new();
        for replaced in &self.state.testing.replaced {
            for change in self.repo.changes(base, replaced)? {
                if theirs.get(&change.path) == Some(&change.new) {
                    theirs.remove(&change.path);
                    edits.insert(change.path, change.old);
                }
            }
        }
        for change in self.due.iter().filter(|change| !self.is_hidden(&change.path)) {
            if self.is_frozen(&change.path) || !theirs.contains_key(&change.path) {
                edits.insert(change.path.clone(), change.new.clone());
            }
        }
        Ok(self.repo.edit(work, edits)?)
    }

    /// `work` with the held-out tests that are due.
    pub(crate) fn with_hidden(&self, work: &str) -> Result<String> {
        let hidden = self.due.iter().filter(|change| self.is_hidden(&change.path));
        Ok(self.repo.edit(work, hidden.map(|change| (&change.path, change.new.clone())))?)
    }

    /// All that has been written so far, for the user's eyes.
    pub(crate) fn everything(&self) -> Result<String> {
        if self.state.is_building() { self.with_hidden(&self.joined()?) } else { Ok(self.state.testing.tree.clone()) }
    }
}

/// The test author's files, less those that the implementer may need too, such as a manifest.
pub(crate) fn to_freeze(changes: Vec<Change>) -> Vec<String> {
    let shared = |path: &String| is_manifest(path) || is_lock_file(path) || classify(path) == Kind::Settings;
    changes.into_iter().map(|change| change.path).filter(|path| !shared(path)).collect()
}
