//! Steps that a test took for their effect, and that can no longer show it. No mutant of the code stands for these.

use std::collections::HashMap;

use proofrun_model::Code;

use super::edit::{Edit, Loss};
use super::reach::{Reached, Test};
use super::steps::{Mark, Role};
use super::tokens::{Token, calls, hash, is_variable, outermost, split, values};

/// A call that is given a variable, and a later check of that variable: `sort(items); assert items == [3, 1]`.
struct Watch<'a> {
    call: &'a Reached,
    callee: &'a Token,
    /// Which argument the variable is.
    place: usize,
    check: &'a Reached,
}

fn watches(test: &Test) -> Vec<Watch<'_>> {
    let own: Vec<_> = test.steps.iter().filter(|step| step.is_own()).collect();
    let mut found = Vec::new();
    for (index, call) in own.iter().enumerate() {
        for (callee, arguments) in calls(&call.tokens) {
            for (place, argument) in split(arguments, &[","]).into_iter().enumerate() {
                if is_variable(argument) && !argument.iter().all(Token::is_value) {
                    let check = own[index + 1..].iter().rfind(|check| looks_at(check, argument, call));
                    found.extend(check.map(|check| Watch { call, callee, place, check }));
                }
            }
        }
    }
    found
}

/// Whether a check is of a variable. A part of it will do, if the call before it is made only for its effect.
fn looks_at(check: &Reached, variable: &[Token], call: &Reached) -> bool {
    let Some(claim) = &check.claim else { return false };
    let is_about = |side: &[Token]| {
        let is_all = side.len() == variable.len();
        side.starts_with(variable) && side[0].local == variable[0].local && (is_all || call.role == Role::Effect)
    };
    is_about(&claim.subject) || (is_about(&claim.expected) && claim.subject == variable)
}

/// A check of what a call does to its argument that can no longer see it.
pub(super) fn unwatched_call<'a>(old: &'a Test, now: &[&'a Reached]) -> Option<Loss<'a>> {
    watches(old).iter().find_map(|watch| copied_argument(watch, now).or_else(|| early_check(watch, now)))
}

/// `sort(items)` becomes `sort(list(items))`.
fn copied_argument<'a>(watch: &Watch<'a>, now: &[&'a Reached]) -> Option<Loss<'a>> {
    let mut copying = None;
    for new in now {
        for (_, arguments) in calls(&new.tokens).filter(|(name, _)| *name == watch.callee) {
            let argument = *split(arguments, &[","]).get(watch.place)?;
            let is_built = argument.iter().any(|it| it.local.is_none() && it.is_any(&["(", "[", "{"]));
            if is_variable(argument) || !is_built || is_function(argument) {
                return None;
            }
            copying.get_or_insert(*new);
        }
    }
    let message = "now hands the code a copy of what it goes on to check";
    Some(Loss::new(Code::TestInputChanged, message, Some(watch.call), Some(copying?)))
}

fn is_function(tokens: &[Token]) -> bool {
    outermost(tokens).into_iter().any(|at| tokens[at].is_any(&["lambda", "=>", "func", "function"]))
}

/// `assert items == [3, 1]` moves ahead of `out = sort(items)`.
fn early_check<'a>(watch: &Watch<'a>, now: &[&'a Reached]) -> Option<Loss<'a>> {
    let call = now.iter().find(|new| new.key == watch.call.key && new.role == Role::Binding)?;
    let check = now.iter().rfind(|new| new.key == watch.check.key)?;
    let is_early = check.function == call.function && check.at < call.at;
    let message = "now makes this check before the call";
    is_early.then(|| Loss::new(Code::AssertionWeakened, message, Some(watch.check), Some(check)))
}

/// Steps that differ only in their values are an input too: `add(2); add(1)` asks more of a sort than `add(1); add(2)`.
/// So are the rows of a list that is not known to be a table.
pub(super) fn reordered_steps<'a>(old: &'a Test, now: &[&'a Reached]) -> Option<Loss<'a>> {
    let before: Vec<_> =
        old.steps.iter().filter(|it| (it.role == Role::Effect && it.acts()) || it.is_listed()).collect();
    // Files that are loaded together may each have the same step.
    let identity = |step: &Reached| hash((step.key, (!step.is_own()).then_some(&step.file.path)));
    let firsts: HashMap<_, _> = now.iter().rev().map(|new| (identity(new), *new)).collect();
    let lasts: HashMap<_, _> = now.iter().map(|new| (identity(new), *new)).collect();
    let are_siblings = |one: &Reached, other: &Reached| one.parent == other.parent && one.file.path == other.file.path;
    let is_one_input =
        |pair: &&[&Reached]| are_siblings(pair[0], pair[1]) && (pair[0].is_row() || pair[0].is_like(pair[1]));
    before.windows(2).filter(is_one_input).find_map(|pair| {
        let (first, second) = (firsts.get(&identity(pair[0]))?, lasts.get(&identity(pair[1]))?);
        let is_swapped = are_siblings(first, second) && first.at > second.at;
        let message = "now takes its steps in another order";
        is_swapped.then(|| Loss::new(Code::TestInputChanged, message, Some(pair[0]), Some(second)))
    })
}

/// A second `load("home")` is there to show what the first one left behind. A new loop, table or helper may repeat it.
pub(super) fn unrepeated_call<'a>(edit: &Edit<'a>) -> Option<Loss<'a>> {
    if edit.added.iter().any(|new| !new.is_own() || new.has(Mark::Loop) || new.is_row()) {
        return None;
    }
    let own = || edit.old.steps.iter().filter(|step| step.is_own());
    // A conversion such as `float64(2)` leaves nothing behind.
    let has_effect = |name: &Token| {
        let is_method = own().any(|step| step.tokens.windows(2).any(|pair| pair[0].is(".") && pair[1] == *name));
        let Test { defined, file, .. } = edit.old;
        is_method || edit.defines(&name.text) || defined.contains(&name.text) || file.origins.contains_key(&name.text)
    };
    let before: Vec<_> = own().flat_map(|step| spelled_calls_of(step, &has_effect)).collect();
    let now: Vec<_> = edit.now.iter().copied().flat_map(spelled_calls).collect();
    let count = |calls: &[u64], call: &u64| calls.iter().filter(|it| *it == call).count();
    let is_lessened = |call: &u64| (1..count(&before, call)).contains(&count(&now, call));
    let mut effects = own().filter(|old| old.role == Role::Effect && !old.has(Mark::Unused) && !old.has(Mark::Log));
    let old = effects.find(|old| spelled_calls(old).iter().any(is_lessened))?;
    Some(Loss::new(Code::TestInputChanged, "no longer repeats this call", Some(old), None))
}

/// A hash of the name and values of each call that has values. One that a variable stands for is left out.
pub(super) fn spelled_calls(step: &Reached) -> Vec<u64> {
    spelled_calls_of(step, &|_| true)
}

fn spelled_calls_of(step: &Reached, is_wanted: &dyn Fn(&Token) -> bool) -> Vec<u64> {
    let own = calls(&step.tokens).filter(|(name, arguments)| name.local.is_none() && !values(arguments).is_empty());
    own.filter(|(name, _)| is_wanted(name)).map(|(name, arguments)| hash((name, values(arguments)))).collect()
}
