//! A test of the base beside those that it became, and what that plainly takes away. The rest is left to a run.

use std::cell::RefCell;
use std::collections::{HashMap, HashSet};

use proofrun_model::Code;

use super::calls::unwatched_call;
use super::cases::Taken;
use super::compare::counts;
use super::reach::{By, Reached, Test};
use super::steps::Role;
use super::tokens::{Token, hash};

pub(super) struct Loss<'a> {
    pub(super) code: Code,
    /// It follows the test's name.
    pub(super) message: String,
    pub(super) old: Option<&'a Reached>,
    pub(super) new: Option<&'a Reached>,
}

impl<'a> Loss<'a> {
    pub(super) fn new(code: Code, message: &str, old: Option<&'a Reached>, new: Option<&'a Reached>) -> Self {
        Self { code, message: message.into(), old, new }
    }

    /// Whether the test expects something else, rather than less.
    fn is_expectation(&self) -> bool {
        self.code.changes_expectation(self.new.is_some())
    }
}

/// What all the edits of one change share.
pub(super) struct Context<'a> {
    /// The values in the data files that the change adds, and the paths of those that it moves.
    pub(super) data: Vec<Token>,
    /// The line of the project's source that defines a name.
    pub(super) definition: &'a dyn Fn(&str) -> Option<String>,
    pub(super) taken: RefCell<Taken>,
}

pub(super) struct Edit<'a> {
    pub(super) old: &'a Test,
    /// All that the new tests reach.
    pub(super) now: Vec<&'a Reached>,
    pub(super) lost: Vec<&'a Reached>,
    pub(super) added: Vec<&'a Reached>,
    pub(super) context: &'a Context<'a>,
}

/// Those of `steps` that `others` lack. A check of an object that a test makes twice counts twice.
fn lacking<'a>(steps: &[&'a Reached], others: &[&Reached]) -> Vec<&'a Reached> {
    let mut left = HashMap::<u64, usize>::new();
    others.iter().for_each(|step| *left.entry(step.key).or_default() += 1);
    let mut is_matched = |step: &Reached| match left.get_mut(&step.key) {
        Some(0) => false,
        Some(count) => {
            *count -= usize::from(step.checks() && step.by == By::Itself && step.has_state());
            true
        }
        None => false,
    };
    steps.iter().copied().filter(|step| counts(step) && !is_matched(step)).collect()
}

/// The one of `steps` that shares the most tokens with `step`.
pub(super) fn closest<'a>(step: &Reached, steps: &[&'a Reached]) -> Option<&'a Reached> {
    let own: HashSet<u64> = step.tokens.iter().map(hash).collect();
    let likeness = |other: &&Reached| {
        let other: HashSet<u64> = other.tokens.iter().map(hash).collect();
        own.intersection(&other).count() * 1000 / own.union(&other).count().max(1)
    };
    steps.iter().copied().rev().max_by_key(likeness)
}

impl<'a> Edit<'a> {
    pub(super) fn new(old: &'a Test, new: &[&'a Test], context: &'a Context<'a>) -> Self {
        let mut seen = HashSet::new();
        let now: Vec<_> =
            new.iter().flat_map(|test| &test.steps).filter(|step| seen.insert((&step.file.path, step.at))).collect();
        let before: Vec<_> = old.steps.iter().collect();
        Self { old, lost: lacking(&before, &now), added: lacking(&now, &before), now, context }
    }

    /// The first few. What takes away comes first, since an approval covers the rest.
    pub(super) fn losses(&self, most: usize) -> Vec<Loss<'a>> {
        let loss = |step: &&'a Reached| self.weakened(step).or_else(|| self.dropped(step));
        let whole = self
            .disarmed()
            .or_else(|| self.reordered_steps())
            .or_else(|| unwatched_call(self.old, &self.now))
            .or_else(|| self.unrepeated_call());
        if whole.as_ref().is_some_and(|loss| !loss.is_expectation()) {
            return whole.into_iter().collect();
        }
        let (mut less, mut other) = (Vec::new(), Vec::new());
        for loss in self.lost.iter().filter_map(loss) {
            if loss.is_expectation() { &mut other } else { &mut less }.push(loss);
            if less.len() == most {
                break;
            }
        }
        less.into_iter().chain(whole.map_or(other, |loss| vec![loss])).take(most).collect()
    }

    pub(super) fn is_own(&self, name: &str) -> bool {
        (self.context.definition)(name).is_some()
    }

    pub(super) fn is_added(&self, step: &Reached) -> bool {
        self.added.iter().any(|added| added.key == step.key)
    }

    pub(super) fn adds(&self, role: Role) -> bool {
        self.added.iter().any(|step| step.role == role)
    }
}
