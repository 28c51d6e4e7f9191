//! Lays the acceptance tests over the implementer's tree: each file when its unit starts, and held-out ones never.

use std::collections::{BTreeMap, BTreeSet};

use proofrun_engine::{Claim, State, Suite, Task};
use proofrun_git::{Change, Entry, Repo};
use proofrun_guard::{Kind, Memory, classify, tests_in};
use proofrun_languages::{is_lock_file, is_manifest};

use crate::{Result, held_out};

pub(crate) struct Overlay<'a> {
    repo: &'a Repo,
    state: &'a State,
    /// The unit whose tests are due.
    unit: usize,
    /// What the test author changed, less what belongs to later units.
    due: Vec<Change>,
    /// What belongs to later units.
    later: Vec<Change>,
    /// The held-out tests, and the data that only they read.
    hidden: BTreeSet<String>,
}

impl<'a> Overlay<'a> {
    /// For the unit that the implementer has now.
    pub(crate) fn new(repo: &'a Repo, state: &'a State) -> Result<Self> {
        let mut overlay = Self { repo, state, unit: 0, due: Vec::new(), later: Vec::new(), hidden: BTreeSet::new() };
        let (Some(suite), Some(plan)) = (&state.testing.suite, &state.planning.plan) else { return Ok(overlay) };
        overlay.unit = match state.building_task() {
            Task::Unit(index) => index,
            _ => plan.last(),
        };
        let changes = repo.changes(&state.spec.base_tree, &suite.tree)?;
        overlay.hidden = held_out::files(repo, suite, &changes)?;
        for change in changes {
            let unit = match overlay.unit_of(&change.path) {
                Some(unit) => unit,
                // A test or expectation that no criterion claims may need any unit's work.
                None if overlay.unit < plan.last() && expects(repo, suite, &change)? => plan.last(),
                None => 0,
            };
            if unit <= overlay.unit { overlay.due.push(change) } else { overlay.later.push(change) }
        }
        Ok(overlay)
    }

    fn suite(&self) -> Option<&'a Suite> {
        self.state.testing.suite.as_ref()
    }

    /// The last unit whose criteria a file is claimed to test.
    fn unit_of(&self, path: &str) -> Option<usize> {
        let (suite, plan) = self.suite().zip(self.state.planning.plan.as_ref())?;
        suite.claims.iter().filter(|claim| claim.id.file == path).map(|claim| plan.due(claim.criterion)).max()
    }

    /// Whether a unit has tests, and they can all run once it starts. One that shares a file with a later unit's cannot.
    pub(crate) fn can_test(&self, unit: usize) -> bool {
        let Some((suite, plan)) = self.suite().zip(self.state.planning.plan.as_ref()) else { return false };
        let mut own = suite.claims.iter().filter(|claim| !claim.guard && plan.due(claim.criterion) == unit).peekable();
        own.peek().is_some() && own.all(|claim| self.unit_of(&claim.id.file) == Some(unit))
    }

    fn is_hidden(&self, path: &str) -> bool {
        self.hidden.contains(path)
    }

    fn is_frozen(&self, path: &str) -> bool {
        self.suite().is_some_and(|suite| suite.frozen.iter().any(|frozen| frozen == path))
    }

    /// The tests that must pass now. Some may have been in the base all along.
    pub(crate) fn claims(&self) -> impl Iterator<Item = &'a Claim> {
        self.state.claims().iter().filter(|claim| self.unit_of(&claim.id.file) <= Some(self.unit))
    }

    /// Whether the test author wrote this file, and it is due.
    pub(crate) fn holds(&self, path: &str) -> bool {
        self.due.iter().any(|change| change.path == path)
    }

    /// The old files whose update by the tests' author has yet to join.
    pub(crate) fn pending_updates(&self) -> Vec<String> {
        self.later.iter().filter(|change| change.old.is_some()).map(|change| change.path.clone()).collect()
    }

    pub(crate) fn hidden(&self) -> Vec<String> {
        self.paths(|path| self.is_hidden(path))
    }

    /// The visible files that the implementer must leave alone.
    pub(crate) fn frozen(&self) -> Vec<String> {
        self.paths(|path| self.is_frozen(path) && !self.is_hidden(path))
    }

    fn paths(&self, wanted: impl Fn(&str) -> bool) -> Vec<String> {
        let changed = self.due.iter().map(|change| &change.path);
        let paths: BTreeSet<_> = changed.chain(self.claims().map(|claim| &claim.id.file)).collect();
        paths.into_iter().filter(|path| wanted(path)).cloned().collect()
    }

    /// The implementer's tree with the visible tests that are due, as their author left them.
    pub(crate) fn joined(&self) -> Result<String> {
        let (base, work) = (&self.state.spec.base_tree, &self.state.building.work);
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
        // A test that was in the base already is frozen as it is there.
        for claim in self.claims().filter(|claim| !self.holds(&claim.id.file) && theirs.contains_key(&claim.id.file)) {
            edits.insert(claim.id.file.clone(), self.repo.entry(base, &claim.id.file)?);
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

/// Whether a file of the test author's says what the code must do, rather than helping the tests that do.
fn expects(repo: &Repo, suite: &Suite, change: &Change) -> Result<bool> {
    let path = change.path.as_str();
    Ok(match classify(path) {
        Kind::Golden => change.old.is_some(),
        Kind::Test => {
            let file = Memory(repo.read(&suite.tree, path)?.map(|bytes| (path.into(), bytes)).into_iter().collect());
            tests_in(&file, path).is_none_or(|tests| !tests.is_empty())
        }
        _ => false,
    })
}

/// The files of the claimed tests and the test author's others, less those that the implementer may need too, such as
/// a manifest.
pub(crate) fn to_freeze(claims: &[Claim], changes: Vec<Change>) -> Vec<String> {
    let shared = |path: &String| is_manifest(path) || is_lock_file(path) || classify(path) == Kind::Settings;
    let own = changes.into_iter().map(|change| change.path).filter(|path| !shared(path));
    own.chain(claims.iter().map(|claim| claim.id.file.clone())).collect::<BTreeSet<_>>().into_iter().collect()
}
