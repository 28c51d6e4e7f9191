//! Calls that a test made for their effect, and that can no longer show it. No mutant of the code stands for these.

use std::collections::HashMap;

use proofrun_model::Code;

use super::claims::Claim;
use super::edit::{Edit, Loss};
use super::reach::{By, Reached, Test};
use super::steps::{Mark, Role};
use super::tokens::{Token, calls, contains, split};

/// Each call in a step that has values, as its name and those values. One that a variable stands for is left out.
fn spelled_calls(step: &Reached) -> Vec<Vec<&str>> {
    let own = calls(&step.tokens).filter(|(name, _)| name.local.is_none());
    let spelled = own.map(|(name, arguments)| {
        let values = arguments.iter().filter(|token| token.is_value());
        [name].into_iter().chain(values).map(|token| &*token.text).collect::<Vec<_>>()
    });
    spelled.filter(|call| call.len() > 1).collect()
}

/// Whether these tokens are one variable, and nothing more.
pub(super) fn is_variable(tokens: &[Token]) -> bool {
    match tokens {
        [first, rest @ ..] if first.local.is_some() => rest.iter().all(|token| token.local == first.local),
        [sign, rest @ ..] if sign.is_any(&["&", "mut"]) => is_variable(rest),
        [_, equals, rest @ ..] if equals.is("=") => is_variable(rest),
        _ => matches!(tokens, [only] if only.is_name()),
    }
}

/// A check of what a call does to its argument that can no longer see it.
pub(super) fn unwatched_call<'a>(old: &'a Test, now: &[&'a Reached]) -> Option<Loss<'a>> {
    copied_input(old, now).or_else(|| checked_early(old, now))
}

/// `out = sort(items); assert items == [3, 1]` cannot fail once the check comes first.
fn checked_early<'a>(old: &'a Test, now: &[&'a Reached]) -> Option<Loss<'a>> {
    let own = || old.steps.iter().filter(|it| it.by == By::Itself);
    own().filter(|it| it.role == Role::Binding).find_map(|call| {
        let is_given = |claim: &Claim| {
            is_variable(&claim.subject)
                && calls(&call.tokens).any(|(_, given)| split(given, &[","]).contains(&&claim.subject[..]))
        };
        own().filter(|it| it.at > call.at && it.claim.as_ref().is_some_and(is_given)).find_map(|check| {
            let moved = now.iter().find(|it| it.key == call.key)?;
            let last = now.iter().copied().rfind(|it| it.key == check.key)?;
            let is_early = last.function == moved.function && last.at < moved.at;
            is_early.then(|| {
                Loss::new(Code::AssertionWeakened, "now makes this check before the call", Some(check), Some(last))
            })
        })
    })
}

/// `sort(items); assert items == [3, 1]` shows that `sort` leaves its input alone, but only while it is given `items`
/// itself, and no copy.
fn copied_input<'a>(old: &'a Test, now: &[&'a Reached]) -> Option<Loss<'a>> {
    let own: Vec<_> = old.steps.iter().filter(|step| step.by == By::Itself).collect();
    // The call is made for its effect on the variable, or the variable is compared with what it was.
    let is_watched = |argument: &[Token], step: &Reached| {
        let mut later = own.iter().filter(|check| check.at > step.at).filter_map(|check| check.claim.as_ref());
        let is_about = |side: &[Token]| side.starts_with(argument) && side[0].local == argument[0].local;
        let is_compared = |one: &[Token], other: &[Token]| is_about(one) && one == argument && contains(other, one);
        argument.iter().any(|it| !it.is_value())
            && is_variable(argument)
            && later.any(|Claim { subject, expected, .. }| match step.role {
                Role::Effect if is_about(subject) => true,
                _ => is_compared(subject, expected) || is_compared(expected, subject),
            })
    };
    own.iter().find_map(|step| {
        calls(&step.tokens).find_map(|(name, arguments)| {
            let place = split(arguments, &[","]).iter().position(|argument| is_watched(argument, step))?;
            let given = |new: &&'a Reached| -> Vec<_> {
                let alike = calls(&new.tokens).filter(|(other, _)| *other == name);
                alike.filter_map(|(_, arguments)| Some((*new, *split(arguments, &[","]).get(place)?))).collect()
            };
            let given: Vec<_> = now.iter().flat_map(given).collect();
            let is_copy = |it: &[Token]| !is_variable(it) && it.iter().any(|it| it.is_any(&["(", "[", "{"]));
            let (new, _) = given.first().filter(|_| given.iter().all(|(_, argument)| is_copy(argument)))?;
            let message = "now hands the code a copy of what it goes on to check";
            Some(Loss::new(Code::TestInputChanged, message, Some(step), Some(new)))
        })
    })
}

impl<'a> Edit<'a> {
    /// A second `load("home")` is there to show what the first one left behind.
    pub(super) fn unrepeated_call(&self) -> Option<Loss<'a>> {
        if self.added.iter().any(|new| new.by != By::Itself || new.has(Mark::Loop) || new.role == Role::Row) {
            return None;
        }
        let mut before = HashMap::<Vec<&str>, usize>::new();
        for call in self.old.steps.iter().filter(|step| step.by == By::Itself).flat_map(spelled_calls) {
            *before.entry(call).or_default() += 1;
        }
        let now: Vec<_> = self.now.iter().flat_map(|step| spelled_calls(step)).collect();
        let is_lessened = |call: &Vec<&str>| (1..before[call]).contains(&now.iter().filter(|it| *it == call).count());
        let is_for_effect = |old: &Reached| {
            old.role == Role::Effect && old.by == By::Itself && !old.has(Mark::Unused) && !old.has(Mark::Log)
        };
        let old = self.old.steps.iter().find(|old| is_for_effect(old) && spelled_calls(old).iter().any(is_lessened))?;
        Some(Loss::new(Code::TestInputChanged, "no longer repeats this call", Some(old), None))
    }
}
