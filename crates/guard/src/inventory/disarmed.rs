//! Skips, handlers, conditions and early exits that a test did not have, and that keep an old check from failing.

use std::collections::HashSet;

use proofrun_model::Code;

use super::claims::{Relation, lossy};
use super::edit::{Edit, Loss};
use super::reach::Reached;
use super::steps::{File, Mark, Role, Step};
use super::tokens::{calls, contains, has_any, plain, split};

/// These leave out some of a table's rows.
const NARROWING: &[&str] = &["slice", "islice", "filter", "take", "skip", "stepby", "takewhile", "sample", "splice"];

impl<'a> Edit<'a> {
    pub(super) fn disarmed(&self) -> Option<Loss<'a>> {
        self.gained(Self::skips, Code::TestDisabled, "is now skipped, retried or allowed to fail")
            .or_else(|| {
                self.gained(Self::swallows, Code::AssertionSwallowed, "no longer fails when one of its checks does")
            })
            .or_else(|| self.gained(Self::exits, Code::AssertionConditional, "may now end before one of its checks"))
            .or_else(|| self.gained(Self::narrows, Code::AssertionRemoved, "now leaves out some of its cases"))
            .or_else(|| self.old.steps.iter().filter(|old| old.checks()).find_map(|old| self.guarded(old)))
    }

    /// A step of some kind, if the new tests have more such steps than the old one had.
    fn gained(&self, is_such: fn(&Self, &Reached) -> bool, code: Code, message: &str) -> Option<Loss<'a>> {
        let before: Vec<_> = self.old.steps.iter().filter(|step| is_such(self, step)).map(|step| step.key).collect();
        let now: Vec<_> = self.now.iter().copied().filter(|step| is_such(self, step)).collect();
        let has_more = now.iter().map(|step| step.key).collect::<HashSet<_>>().len() > before.len();
        let new = now.into_iter().find(|step| has_more && !before.contains(&step.key))?;
        Some(Loss::new(code, message, None, Some(new)))
    }

    /// Whether these steps may have an old check among them. To skip only a new one takes nothing away.
    fn has_old_check(&self, steps: &[Step]) -> bool {
        let has_lost = self.lost.iter().any(|old| old.checks());
        steps.iter().any(|step| step.checks() && (has_lost || self.old.steps.iter().any(|old| old.key == step.key)))
    }

    /// Whether an old check is in the subtest or loop around a step, or else in its function.
    fn reaches_old_check(&self, step: &Reached, holder: Mark) -> bool {
        let mut around = [step.at].into_iter().chain(step.file.around(step.at));
        let holder = around.find(|at| step.file.steps[*at].has(holder)).or(step.function);
        !step.is_own() || holder.is_none_or(|at| self.has_old_check(step.file.subtree(at)))
    }

    fn skips(&self, step: &Reached) -> bool {
        (step.has(Mark::Skip) || step.has(Mark::Focus) || self.is_skipping_options(step))
            && !step.file.is_for_a_platform(step.at)
            && self.reaches_old_check(step, Mark::Subtest)
    }

    /// `const options = { skip: true }`, where the test's head names `options`.
    fn is_skipping_options(&self, step: &Reached) -> bool {
        let mut heads = self.now.iter().filter(|it| matches!(it.role, Role::Test | Role::Suite));
        step.role == Role::Definition
            && step.tokens.windows(3).any(|it| it[0].is_any(&["skip", "todo"]) && it[1].is(":") && !it[2].is("false"))
            && heads.any(|head| head.tokens.iter().any(|it| step.names.contains(&it.text)))
    }

    fn swallows(&self, step: &Reached) -> bool {
        if step.has(Mark::SwallowAll) && step.is_own() {
            return self.old.steps.iter().any(|old| old.checks() && old.relation() != Relation::Raises);
        }
        // `let _ = parse(text)` in place of `parse(text).unwrap()`.
        let result = step.tokens.splitn(2, |token| token.is("=")).nth(1).unwrap_or_default();
        let used_it = |old: &&Reached| old.tokens.len() > result.len() && contains(&old.tokens, result);
        step.has(Mark::Swallow) && (self.has_old_check(step.file.subtree(step.at)) || self.lost.iter().any(used_it))
    }

    /// A `return` or `continue` ahead of an old check, or a `break` in its loop. One in a helper is left to a run.
    fn exits(&self, step: &Reached) -> bool {
        let Some(function) = step.function.filter(|_| step.has(Mark::Exit)) else { return false };
        if step.file.is_for_a_platform(step.at) {
            return false;
        }
        let is_own = step.is_own() && step.around().all(|outer| outer.role != Role::Definition);
        if is_own && has_any(&step.tokens, &["break"]) {
            return self.reaches_old_check(step, Mark::Loop);
        }
        // A table's row may end early, once it has made the check that is for it.
        let is_after_check = function != step.parent && step.file.steps[step.parent..step.at].iter().any(Step::checks);
        let is_cut_off = |later: &Step| {
            let is_kept = || later.checks() && self.old.steps.iter().any(|old| old.key == later.key);
            !later.only_fails() && if is_own { self.has_old_check(std::slice::from_ref(later)) } else { is_kept() }
        };
        !is_after_check && step.file.steps[step.at..step.file.inside(function).end].iter().any(is_cut_off)
    }

    /// A loop over `rows[:1]`, `rows.filter(…)` or `range(0, 99, 7)`, or one that counts with `i += 2`.
    fn narrows(&self, step: &Reached) -> bool {
        if !step.has(Mark::Loop) {
            return false;
        }
        let had_loop = self.lost.iter().any(|old| old.has(Mark::Loop));
        let has_stride = step.tokens.windows(2).any(|pair| pair[0].is("+=") && pair[1].number() > Some(1.0))
            || calls(&step.tokens).any(|(name, ends)| had_loop && name.is("range") && split(ends, &[","]).len() > 2);
        let is_filtered = calls(&step.tokens).any(|(name, _)| NARROWING.contains(&&*plain(&name.text)));
        let body = step.file.subtree(step.at);
        (has_stride || is_filtered || lossy(&step.tokens).contains(&"slice".into()))
            && (self.has_old_check(body) || body.iter().any(|it| it.role == Role::Test))
    }

    /// A check that is under more conditions than it was. In a new table, a condition may only choose the rows that a
    /// check is for, which a run shows.
    fn guarded(&self, old: &'a Reached) -> Option<Loss<'a>> {
        let mut now: Vec<_> = self.now.iter().copied().filter(|new| new.key == old.key).collect();
        if now.is_empty() {
            now.extend(self.added.iter().filter(|new| new.relation() != Relation::Unknown && new.is_own()));
        }
        let new = now.into_iter().min_by_key(|new| conditions(new).len())?;
        let around = conditions(new);
        if around.len() <= conditions(old).len() || self.adds(Role::Row) {
            return None;
        }
        let condition = self.now.iter().copied().find(|step| step.at == around[0] && step.file.path == new.file.path);
        Some(Loss::new(Code::AssertionConditional, "now makes this check only on some runs", Some(old), condition))
    }
}

/// The conditions under which a step may not run.
fn conditions(step: &Reached) -> Vec<usize> {
    let file = &step.file;
    let around = file.around(step.at).filter(|at| file.steps[*at].has(Mark::Condition));
    around.filter(|at| is_one_sided(file, *at) && !file.is_for_a_platform(*at)).collect()
}

/// Whether an `if`, or the `match` that an arm belongs to, has a branch that checks nothing.
fn is_one_sided(file: &File, at: usize) -> bool {
    let step = &file.steps[at];
    let checks = |at: &usize| file.subtree(*at).iter().any(Step::checks);
    if step.is_arm() {
        return !file.steps[step.parent].children.iter().all(checks);
    }
    let is_else = |at: &&usize| file.steps[**at].tokens.first().is_some_and(|first| first.is_any(&["else", "elif"]));
    let (otherwise, then): (Vec<usize>, _) = step.children.iter().partition(is_else);
    !otherwise.iter().any(checks) || !then.iter().any(checks)
}
