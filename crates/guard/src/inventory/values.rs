//! Small changes to a test's own values, which its successor has to notice if it did.
//!
//! One for each case shows that the case is still reached. Several for one case show that each of its values is still
//! used, and that the comparison is as strict.

use std::collections::HashSet;

use super::claims::Relation;
use super::edit::Edit;
use super::fate::{MovedValue, ValueChange};
use super::reach::{By, Reached};
use super::steps::{Mark, Role};
use super::tokens::{Sort, Token};

/// Of a longer table, some cases are left out.
const CASES: usize = 10;
const VALUES_PER_CASE: usize = 4;

/// The last cases come first, since it is those that a loop most easily misses.
pub(super) fn moved_values(edit: &Edit) -> Vec<MovedValue> {
    let exits = edit.added.iter().any(|step| step.has(Mark::Exit));
    let cases = edit.old.steps.iter().filter(|step| step.is_case() && (step.by != By::Suite || step.role == Role::Row));
    let homes = cases.filter_map(|old| {
        let kept = edit.now.iter().copied().find(|new| new.key == old.key);
        Some((old, kept.or_else(|| edit.home(edit.lost.iter().find(|it| it.key == old.key)?))?))
    });
    let is_as_before =
        |old: &Reached, new: &Reached| !exits && new.role == Role::Check && new.signature == old.signature;
    let (kept, moved): (Vec<_>, Vec<_>) = homes.partition(|(old, new)| is_as_before(old, new));
    let (mut firsts, mut others, mut shapes) = (Vec::new(), Vec::new(), HashSet::new());
    for cases in [moved, kept] {
        for (old, new) in cases.iter().rev().step_by(cases.len().div_ceil(CASES).max(1)) {
            let is_doubtful = !is_as_before(old, new);
            let mut changes = pairs(edit, old, new).into_iter().enumerate().flat_map(|(nth, (before, now))| {
                let both = changed(&old.file.path, &old.file.text, before).into_iter().zip(changed(
                    &new.file.path,
                    &new.file.text,
                    now,
                ));
                both.take(if nth == 0 { usize::MAX } else { 1 }).map(|(old, new)| MovedValue { is_doubtful, old, new })
            });
            firsts.extend(changes.next());
            if is_doubtful && shapes.insert(old.shape()) {
                others.extend(changes);
            }
        }
    }
    [firsts, others].concat()
}

/// A case's last values, as both sides spell them. One that now stands for several is left out, since to change the
/// input along with the answer shows nothing.
fn pairs<'a>(edit: &Edit, old: &'a Reached, new: &'a Reached) -> Vec<(&'a Token, &'a Token)> {
    let (before, now) = (spelled_once(old), spelled_once(new));
    let is_built = |text: &&Token| text.sort == Sort::Text && places(edit.now.iter().copied(), text) == 0;
    let is_tolerance = |value: &Token| {
        old.claim.as_ref().is_some_and(|claim| {
            claim.relation == Relation::Near && value.number().is_some_and(|it| claim.limit == Some(it))
        })
    };
    let mut found = Vec::new();
    for (at, value) in
        before.iter().copied().enumerate().rev().filter(|(_, value)| !value.is("null") && !is_tolerance(value))
    {
        let alike = |values: &[&'a Token]| Vec::from_iter(values.iter().copied().filter(|it| it.same_value(value)));
        let others = alike(&now);
        let stands_alone = others.len() == alike(&before).len()
            && places(edit.old.steps.iter(), value) <= places(edit.now.iter().copied(), value)
            && !before.iter().any(|text| text.text.contains(&*value.text) && is_built(text));
        if stands_alone {
            found.push((value, others[alike(&before[..at]).len()]));
        }
    }
    found.truncate(VALUES_PER_CASE);
    found
}

/// A step's values that stand in the source, each once, however often a variable brings it in.
fn spelled_once(step: &Reached) -> Vec<&Token> {
    let (mut values, mut seen) = (step.values(), HashSet::new());
    values.retain(|value| !value.bytes.is_empty() && seen.insert(value.bytes.start));
    values
}

/// In how many places these steps spell a value.
fn places<'a>(steps: impl Iterator<Item = &'a Reached>, value: &Token) -> usize {
    let spelled = steps.flat_map(|step| &step.tokens).filter(|it| it.same_value(value));
    spelled.map(|it| it.bytes.start).collect::<HashSet<_>>().len()
}

/// Values near to this one. The first is plainly another, and the rest get past a bound, a prefix or a trim.
fn near(value: &Token, source: &str) -> Option<Vec<String>> {
    Some(match value.sort {
        Sort::Number => {
            let end = source.find(|it: char| !it.is_ascii_digit()).filter(|_| !source.starts_with("0x"));
            let (digits, rest) = source.split_at(end.unwrap_or(source.len()));
            let number: u128 = digits.parse().ok()?;
            [number.checked_add(1), number.checked_sub(1)].iter().flatten().map(|it| format!("{it}{rest}")).collect()
        }
        Sort::Text => {
            let start = source.find(['"', '\'', '`', '/'])?;
            let quote = &source[start..=start];
            let width = if source[start..].len() >= 6 && source[start..].starts_with(&quote.repeat(3)) { 3 } else { 1 };
            let (open, rest) = source.split_at(start + width);
            let (text, close) = rest.split_at(rest.rfind(&quote.repeat(width))?);
            let mut all = vec![format!("X{text}")];
            if !text.contains(['\\', '\n']) && text.chars().count() > 1 {
                let shorter = text.strip_suffix(|_| true)?;
                all.extend([shorter.into(), format!("{text} "), text.to_uppercase()]);
            }
            all.iter().filter(|other| *other != text).map(|text| [open, text, close].concat()).collect()
        }
        Sort::Name => vec![format!("X{source}")],
        _ => {
            let flips = [("true", "false"), ("false", "true"), ("True", "False"), ("False", "True")];
            vec![flips.into_iter().find(|(from, _)| *from == source)?.1.into()]
        }
    })
}

/// The line of a value, with each of the values near to it in its place.
pub(super) fn changed(path: &str, text: &str, value: &Token) -> Vec<ValueChange> {
    let bytes = &value.bytes;
    let start = text[..bytes.start].rfind('\n').map_or(0, |at| at + 1);
    let first_line = |text: &str| text.lines().next().unwrap_or_default().to_owned();
    let before = first_line(&text[start..]);
    let repeat = text[..start].lines().filter(|line| *line == before).count();
    let change = |other: String| ValueChange {
        file: path.into(),
        line: text[..start].lines().count() as u32 + 1,
        repeat,
        before: before.clone(),
        after: first_line(&[&text[start..bytes.start], &other, &first_line(&text[bytes.end..])].concat()),
    };
    near(value, &text[bytes.clone()]).unwrap_or_default().into_iter().map(change).collect()
}
