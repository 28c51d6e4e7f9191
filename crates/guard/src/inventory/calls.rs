//! Calls that a test made for their effect, and that can no longer show it. No mutant of the code stands for these.

use std::collections::HashMap;

use proofrun_model::Code;

use super::edit::{Edit, Loss};
use super::reach::{By, Reached};
use super::steps::{Mark, Role};
use super::tokens::{Token, depth_change, last_group, plain};

/// Words that make a copy of a value.
const COPYING: &[&str] = &["copy", "deepcopy", "clone", "clonedeep", "structuredclone", "dict", "list", "slice", "..."];

fn is_own_effect(step: &Reached) -> bool {
    step.role == Role::Effect && step.by == By::Itself && !step.has(Mark::Unused)
}

/// Each call in a step that has values, as its name and those values. One that a variable stands for is left out.
fn calls(step: &Reached) -> Vec<Vec<&str>> {
    let tokens = &step.tokens;
    let call = |at: usize| {
        let rest = &tokens[at + 1..];
        rest.first().filter(|open| open.is("(") && tokens[at].is_name())?;
        let mut depth = 0;
        let end = rest.iter().position(|token| {
            depth += depth_change(token);
            depth == 0
        })?;
        let values = rest[..end].iter().filter(|token| token.is_value());
        let call: Vec<&str> = [&tokens[at]].into_iter().chain(values).map(|token| &*token.text).collect();
        (call.len() > 1 && tokens[at].local.is_none()).then_some(call)
    };
    (0..tokens.len()).filter_map(call).collect()
}

impl<'a> Edit<'a> {
    /// `sort(copy(items)); assert items == [3, 1]` passes whatever `sort` does to its input.
    pub(super) fn copied_input(&self) -> Option<Loss<'a>> {
        let is_new_copy = |token: &Token| {
            !token.is_value()
                && COPYING.contains(&&*plain(&token.text))
                && !self.old.steps.iter().any(|step| step.tokens.contains(token))
        };
        let is_checked = |binding: &usize| self.now.iter().any(|step| step.checks() && step.uses.contains(binding));
        self.added.iter().filter(|new| is_own_effect(new) && new.uses.iter().any(is_checked)).find_map(|new| {
            let (callee, _) = last_group(&new.tokens).filter(|(_, arguments)| arguments.iter().any(is_new_copy))?;
            let is_before = |old: &&&Reached| is_own_effect(old) && old.tokens.starts_with(callee);
            let message = "now hands the code a copy of what it goes on to check";
            Some(Loss::new(Code::TestInputChanged, message, Some(self.lost.iter().find(is_before)?), Some(new)))
        })
    }

    /// A second `load("home")` is there to show what the first one left behind.
    pub(super) fn unrepeated_call(&self) -> Option<Loss<'a>> {
        if self.added.iter().any(|new| new.by != By::Itself || new.has(Mark::Loop) || new.role == Role::Row) {
            return None;
        }
        let mut before = HashMap::<Vec<&str>, usize>::new();
        for call in self.old.steps.iter().filter(|step| step.by == By::Itself).flat_map(calls) {
            *before.entry(call).or_default() += 1;
        }
        let now: Vec<_> = self.now.iter().flat_map(|step| calls(step)).collect();
        let is_lessened = |call: &Vec<&str>| (1..before[call]).contains(&now.iter().filter(|it| *it == call).count());
        let old = self.old.steps.iter().find(|old| is_own_effect(old) && calls(old).iter().any(is_lessened))?;
        Some(Loss::new(Code::TestInputChanged, "no longer repeats this call", Some(old), None))
    }
}
