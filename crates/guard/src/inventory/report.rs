//! Puts an edit into a finding that quotes the source.

use std::collections::HashSet;

use proofrun_model::{Code, Finding, clip};

use super::edit::{Edit, Loss, closest};
use super::reach::{Reached, Test};
use super::steps::Role;
use crate::Change;

const LONGEST_QUOTE: usize = 600;

pub(super) fn title(test: &Test) -> String {
    match test.reference.name() {
        "" | "%s" => "a test of this file".into(),
        name => format!("`{name}`"),
    }
}

/// The first step on each side whose text the other lacks. A check may read the same and use a variable that does not.
fn difference<'a>(edit: &Edit<'a>) -> (Option<&'a Reached>, Option<&'a Reached>) {
    let before: Vec<&Reached> = edit.old.steps.iter().collect();
    let first = |steps: &[&'a Reached], others: &[&Reached], changed: &[&Reached]| {
        let text = |step: &Reached| step.quote().split_whitespace().collect::<String>();
        let known: HashSet<String> = others.iter().filter(|step| step.at > 0).map(|step| text(step)).collect();
        let is_shown = |step: &&Reached| {
            step.at > 0 && !matches!(step.role, Role::Suite | Role::Test | Role::Import) && !known.contains(&text(step))
        };
        let differing: Vec<_> = steps.iter().copied().filter(is_shown).collect();
        differing
            .iter()
            .copied()
            .find(|step| changed.iter().any(|it| it.key == step.key))
            .or(differing.first().copied())
    };
    let old = first(&before, &edit.now, &edit.lost);
    let alike: Vec<_> = edit
        .added
        .iter()
        .copied()
        .filter(|new| old.is_some_and(|old| old.role == new.role && old.quote() != new.quote()))
        .collect();
    (old, old.and_then(|old| closest(old, &alike)).or_else(|| first(&edit.now, &before, &edit.added)))
}

/// Two quotes, without the lines that they both start and end with.
fn quotes(old: Option<&Reached>, new: Option<&Reached>) -> [Option<String>; 2] {
    let [before, after] = [old, new].map(|step| step.map(Reached::quote));
    let [one, other] = [&before, &after].map(|quote| quote.as_deref().unwrap_or_default().lines().collect::<Vec<_>>());
    let room = one.len().min(other.len()).saturating_sub(1);
    let start = one.iter().zip(&other).take(room).take_while(|(one, other)| one == other).count();
    let end =
        one.iter().rev().zip(other.iter().rev()).take(room - start).take_while(|(one, other)| one == other).count();
    [one, other].map(|lines| {
        Some(clip(lines[start..lines.len() - end].join("\n").trim(), LONGEST_QUOTE)).filter(|it| !it.is_empty())
    })
}

/// It is in the changed file that a declaration would have to name.
pub(super) fn finding(change: &Change, edit: &Edit, loss: Loss) -> Finding {
    let (old, new) = shown(edit, &loss);
    let head = edit.now.iter().copied().find(|step| step.role == Role::Test);
    let gap = old.and_then(|old| step_before(edit, old).or(head.filter(|_| old.is_own())));
    let place = [new, gap, old, head].into_iter().flatten().find(|step| change.touches(&step.file.path));
    let test = &edit.old.reference;
    let (file, line) = place.map_or((&test.file, test.line), |step| (&step.file.path, step.line()));
    let origin = old.map_or(&test.file, |old| &old.file.path);
    let [before, after] = quotes(old, new);
    let finding = Finding::in_file(loss.code, file, format!("{} {}", title(edit.old), loss.message))
        .at(line)
        .help("restore the test, and mend the code")
        .excusable(change.touches(origin).then_some(origin.as_str()));
    Finding { before, after, ..finding }
}

/// The steps to quote: those of the loss, unless it has none or they read as they did.
fn shown<'a>(edit: &Edit<'a>, loss: &Loss<'a>) -> (Option<&'a Reached>, Option<&'a Reached>) {
    let reads_the_same = |old: &Reached| {
        !old.is_row() && edit.now.iter().any(|new| new.at > 0 && new.role == old.role && new.quote() == old.quote())
    };
    let is_unclear = match loss.old {
        Some(old) => loss.code != Code::AssertionConditional && !edit.lost.is_empty() && reads_the_same(old),
        None => loss.new.is_none(),
    };
    is_unclear.then(|| difference(edit)).filter(|(old, new)| old.or(*new).is_some()).unwrap_or((loss.old, loss.new))
}

/// The last step before a lost one that is still there, as the change has it.
fn step_before<'a>(edit: &Edit<'a>, lost: &Reached) -> Option<&'a Reached> {
    let earlier =
        edit.old.steps.iter().filter(|it| it.file.path == lost.file.path && it.by == lost.by && it.at < lost.at);
    let kept = earlier.filter_map(|old| edit.now.iter().find(|new| new.signature == old.signature && new.by == old.by));
    kept.copied().filter(|new| new.at > 0 && new.role != Role::Nothing).max_by_key(|new| new.at)
}
