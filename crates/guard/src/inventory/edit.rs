//! A test of the base beside those that it became, and what that plainly takes away. The rest is left to a run.

use std::cell::RefCell;
use std::collections::{HashMap, HashSet};

use proofrun_model::Code;

use super::calls::{reordered_steps, unrepeated_call, unwatched_call};
use super::cases::Taken;
use super::claims::Relation;
use super::compare::{counts, is_undisturbed};
use super::project::Project;
use super::reach::{Reached, Test};
use super::steps::Role;
use super::tokens::{Token, arguments_at, has_value, hash};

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
    pub(super) project: Project<'a>,
    pub(super) taken: RefCell<Taken>,
}

pub(super) struct Edit<'a> {
    pub(super) old: &'a Test,
    /// All that the new tests reach.
    pub(super) now: Vec<&'a Reached>,
    pub(super) lost: Vec<&'a Reached>,
    pub(super) added: Vec<&'a Reached>,
    added_keys: HashSet<u64>,
    pub(super) context: &'a Context<'a>,
}

/// Those of `steps` that `others` lack. A check of an object that a test makes twice counts twice.
fn lacking<'a>(steps: &[&'a Reached], others: &[&Reached]) -> Vec<&'a Reached> {
    let mut left = HashMap::<u64, usize>::new();
    others.iter().for_each(|step| *left.entry(step.key).or_default() += 1);
    let mut is_matched = |step: &Reached| match left.get_mut(&step.key) {
        Some(0) => false,
        Some(count) => {
            *count -= usize::from(step.checks() && step.is_own() && step.has_state());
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
        let (lost, added) = (lacking(&before, &now), lacking(&now, &before));
        let added_keys = added.iter().map(|step| step.key).collect();
        Self { old, now, lost, added, added_keys, context }
    }

    /// The first few. What takes away comes first, since an approval covers the rest.
    pub(super) fn losses(&self, most: usize) -> Vec<Loss<'a>> {
        if let Some(loss) = self.disarmed() {
            return vec![loss];
        }
        let mut losses = Vec::from_iter(unwatched_call(self.old, &self.now));
        losses.extend(reordered_steps(self.old, &self.now));
        losses.extend(unrepeated_call(self));
        for step in self.lost.iter().filter(|step| !self.is_spare(step)) {
            losses.extend(self.weakened(step).or_else(|| self.dropped(step)));
            if losses.iter().filter(|loss| !loss.is_expectation()).count() >= most {
                break;
            }
        }
        losses.sort_by_key(Loss::is_expectation);
        losses.truncate(most);
        losses
    }

    /// Whether all that differs is how expected values are written: `== set([])` becomes `== set()`. The old test is
    /// replayed, and two exact comparisons of one result can only both pass if they expect the same.
    pub(super) fn only_respells(&self, new: &Test) -> bool {
        let is_same = |old: &Reached, new: &Reached| {
            let (Some(before), Some(now)) = (&old.claim, &new.claim) else { return false };
            (before.relation, now.relation) == (Relation::Exact, Relation::Exact)
                && (old.setting, &before.subject, &before.verb) == (new.setting, &now.subject, &now.verb)
                && self.is_literal(&now.expected, &before.expected, new)
        };
        let is_kept = |old: &Reached| self.now.iter().any(|new| new.signature == old.signature || is_same(old, new));
        !self.lost.is_empty()
            && self.old.steps.iter().filter(|old| counts(old)).all(is_kept)
            && is_undisturbed(self.old, new, &self.context.project)
    }

    /// Whether an expected value is built from the old one's values, by brackets and the language's own functions.
    fn is_literal(&self, tokens: &[Token], before: &[Token], check: &Reached) -> bool {
        tokens.iter().enumerate().all(|(at, token)| {
            if !token.is_name() {
                return token.local.is_none() && (!token.is_value() || has_value(before, token));
            }
            let is_builtin = !self.is_the_projects(token) && !self.is_helper(token);
            let is_called = arguments_at(tokens, at).is_some() && before.contains(token);
            is_builtin && is_called && token.local.is_none() && !check.file.origins.contains_key(&token.text)
        })
    }

    /// Whether the project's source defines a name.
    pub(super) fn defines(&self, name: &str) -> bool {
        self.context.project.definition(name).is_some()
    }

    pub(super) fn is_the_projects(&self, token: &Token) -> bool {
        token.is_name() && !self.old.defined.contains(&token.text) && self.defines(&token.text)
    }

    /// Whether the new tests' own code defines a name.
    pub(super) fn is_helper(&self, name: &Token) -> bool {
        self.now.iter().any(|step| step.role == Role::Definition && step.names.contains(&name.text))
    }

    pub(super) fn is_added(&self, step: &Reached) -> bool {
        self.added_keys.contains(&step.key)
    }

    pub(super) fn adds(&self, role: Role) -> bool {
        self.added.iter().any(|step| step.role == role)
    }
}
