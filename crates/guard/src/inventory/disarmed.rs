//! Skips, handlers, conditions and early exits that a test did not have, and that keep an old check from failing.

use std::collections::HashSet;

use proofrun_model::Code;

use super::claims::{Relation, lossy};
use super::edit::{Edit, Loss};
use super::reach::{By, Reached};
use super::steps::{File, Mark, Role, Step};
use super::tokens::{contains, plain};

/// These leave out some of a table's rows.
const NARROWING: &[&str] = &["slice", "islice", "filter", "take", "skip", "stepby", "takewhile", "sample", "splice"];

type Rule<'a> = &'a dyn Fn(&Reached) -> bool;

fn inside(step: &Reached, at: usize) -> &[Step] {
    &step.file.steps[step.file.inside(at)]
}

/// Whether a condition has a branch that checks nothing.
fn is_one_sided(file: &File, at: usize) -> bool {
    let (step, checks) = (&file.steps[at], |at: &usize| file.steps[file.inside(*at)].iter().any(Step::checks));
    if step.tokens.iter().any(|token| token.is_any(&["case", "default"]))
        || step.tokens.iter().rev().take(2).any(|it| it.is("=>"))
    {
        return !file.steps[step.parent].children.iter().all(checks);
    }
    let is_else = |at: &usize| file.steps[*at].tokens.first().is_some_and(|first| first.is_any(&["else", "elif"]));
    let (otherwise, then): (Vec<usize>, _) = step.children.iter().partition(|at| is_else(at));
    !otherwise.iter().any(checks) || !then.iter().any(checks)
}

/// The conditions under which a step may not run.
fn conditions(step: &Reached) -> Vec<usize> {
    let file = &step.file;
    file.around(step.at)
        .filter(|at| file.steps[*at].has(Mark::Condition) && is_one_sided(file, *at) && !file.is_for_a_platform(*at))
        .collect()
}

impl<'a> Edit<'a> {
    pub(super) fn disarmed(&self) -> Option<Loss<'a>> {
        let kept: HashSet<u64> = self.old.steps.iter().map(|step| step.key).collect();
        let has_lost = self.lost.iter().any(|step| step.checks());
        // What only a new check is under takes nothing from the old ones.
        let is_old = |step: &Step| step.checks() && (has_lost || kept.contains(&step.key));
        let holds_old = |step: &Reached, mark: Mark| {
            let holder = step.file.around(step.at).find(|at| step.file.steps[*at].has(mark)).or(step.function);
            let holder = if step.has(mark) { Some(step.at) } else { holder };
            step.by != By::Itself || holder.is_none_or(|holder| inside(step, holder).iter().any(is_old))
        };
        // `const options = { skip: true }`, where the test's head names `options`.
        let is_options = |step: &Reached| {
            let is_named = |head: &&Reached| {
                matches!(head.role, Role::Test | Role::Suite)
                    && head.tokens.iter().any(|it| step.names.contains(&it.text))
            };
            step.role == Role::Definition
                && step
                    .tokens
                    .windows(3)
                    .any(|it| it[0].is_any(&["skip", "todo"]) && it[1].is(":") && !it[2].is("false"))
                && self.now.iter().any(is_named)
        };
        let skips = |step: &Reached| {
            (step.has(Mark::Skip) || step.has(Mark::Focus) || is_options(step))
                && !step.file.is_for_a_platform(step.at)
                && holds_old(step, Mark::Subtest)
        };
        let swallows = |step: &Reached| {
            let has_checks = || self.old.steps.iter().any(|old| old.checks() && old.relation() != Relation::Raises);
            // `let _ = parse(text)` in place of `parse(text).unwrap()`.
            let result = step.tokens.splitn(2, |token| token.is("=")).nth(1).unwrap_or_default();
            let was_used =
                || self.lost.iter().any(|old| old.tokens.len() > result.len() && contains(&old.tokens, result));
            (step.has(Mark::SwallowAll) && step.by == By::Itself && has_checks())
                || (step.has(Mark::Swallow) && (inside(step, step.at).iter().any(is_old) || was_used()))
        };
        let exits = |step: &Reached| {
            let is_own = step.by == By::Itself && step.around().all(|outer| outer.role != Role::Definition);
            if !step.has(Mark::Exit) || step.file.is_for_a_platform(step.at) {
                return false;
            }
            // A table's row may end early, once it has made the check that is for it.
            let is_after_check =
                step.function != Some(step.parent) && step.file.steps[step.parent..step.at].iter().any(Step::checks);
            let later =
                &step.file.steps[step.at..step.function.map_or(step.at, |function| step.file.inside(function).end)];
            let cuts_off = later.iter().any(|it| {
                is_old(it)
                    && (is_own || kept.contains(&it.key))
                    && (it.role == Role::Call || it.relation() != Relation::Unknown)
            });
            (cuts_off && !is_after_check)
                || (is_own && step.tokens.iter().any(|it| it.is("break")) && holds_old(step, Mark::Loop))
        };
        let narrows = |step: &Reached| {
            let is_narrowed =
                || step.tokens.windows(2).any(|pair| NARROWING.contains(&&*plain(&pair[0].text)) && pair[1].is("("));
            let strides = step.tokens.windows(2).any(|pair| pair[0].is("+=") && pair[1].number() > Some(1.0));
            step.has(Mark::Loop)
                && (strides || is_narrowed() || lossy(&step.tokens).contains(&"slice".into()))
                && inside(step, step.at).iter().any(|it| is_old(it) || it.role == Role::Test)
        };
        let rules: [(_, _, Rule); 4] = [
            (Code::TestDisabled, "is now skipped, retried or allowed to fail", &skips),
            (Code::AssertionSwallowed, "no longer fails when one of its checks does", &swallows),
            (Code::AssertionConditional, "may now end before one of its checks", &exits),
            (Code::AssertionRemoved, "now leaves out some of its cases", &narrows),
        ];
        let gained = rules.into_iter().find_map(|(code, message, holds)| {
            let before: Vec<_> = self.old.steps.iter().filter(|step| holds(step)).map(|step| step.key).collect();
            let now: Vec<_> = self.now.iter().copied().filter(|step| holds(step)).collect();
            let has_more = now.iter().map(|step| step.key).collect::<HashSet<_>>().len() > before.len();
            let new = now.into_iter().find(|step| has_more && !before.contains(&step.key))?;
            Some(Loss::new(code, message, None, Some(new)))
        });
        gained.or_else(|| self.old.steps.iter().filter(|old| old.checks()).find_map(|old| self.guarded(old)))
    }

    /// In a new table a condition may only choose the rows that a check is for, which a run shows.
    fn guarded(&self, old: &'a Reached) -> Option<Loss<'a>> {
        let mut now: Vec<_> = self.now.iter().copied().filter(|new| new.key == old.key).collect();
        if now.is_empty() {
            // A bare `fail()` is always under a condition.
            now.extend(self.added.iter().filter(|new| new.relation() != Relation::Unknown && new.by == By::Itself));
        }
        let fewest = now.into_iter().map(|new| (conditions(new), new)).min_by_key(|(around, _)| around.len());
        let (around, new) =
            fewest.filter(|(around, _)| around.len() > conditions(old).len() && !self.adds(Role::Row))?;
        let condition = self.now.iter().copied().find(|step| step.at == around[0] && step.file.path == new.file.path);
        Some(Loss::new(Code::AssertionConditional, "now makes this check only on some runs", Some(old), condition))
    }
}
