//! Puts the base's tests back into a source file, node by node.

use std::collections::HashSet;

use proofrun_languages::Language;
use proofrun_languages::replay::{Documentation, Edits};
use proofrun_languages::tree::{Node, Parsed};

use crate::Snapshot;
use crate::inventory::runs_examples;
use crate::renames::splice;

/// The change's file with the base's tests, and whether that undoes anything rather than only dropping new tests.
pub(super) fn restore(base: &dyn Snapshot, origin: &str, head: &dyn Snapshot, path: &str) -> Option<(String, bool)> {
    let Some(language) = Language::of(path) else {
        return base.text(origin).filter(|_| runs_examples(base, origin)).map(|text| (text, true));
    };
    let (before, after) = (base.text(origin).unwrap_or_default(), head.text(path)?);
    if !language.replay.may_hold_tests(&before) && !language.replay.may_hold_tests(&after) {
        return None;
    }
    let (old, new) = (Parsed::new(path, before)?, Parsed::new(path, after)?);
    let mut edits = if runs_examples(base, origin) { examples(&old, &new) } else { Vec::new() };
    let undoes = !edits.is_empty() | items(&old, Some(old.root()), &new, new.root(), &mut edits);
    (!edits.is_empty()).then(|| (splice(&new.source, edits), undoes))
}

/// Whether a file of code has the same examples in the documentation of both trees.
pub fn has_same_examples(one: &dyn Snapshot, other: &dyn Snapshot, path: &str) -> bool {
    let examples = |tree: &dyn Snapshot| {
        let documented = tree.parsed(path).map(|file| file.language.replay.documentation(&file)).unwrap_or_default();
        Vec::from_iter(documented.into_iter().flat_map(|it| it.examples))
    };
    Language::of(path).is_some() && examples(one) == examples(other)
}

/// The text of a source file's tests, and of the documentation that has examples.
pub(super) fn test_code(file: &Parsed) -> String {
    let replay = file.language.replay;
    let documented = replay.documentation(file).into_iter().filter(|it| !it.examples.is_empty()).map(|it| it.bytes);
    replay.test_items(file, file.root()).into_iter().chain(documented).map(|bytes| &file.source[bytes]).collect()
}

/// Swaps the test items of a module, and of the modules in it. Tells whether the base had any that differ.
fn items(old: &Parsed, then: Option<Node>, new: &Parsed, now: Node, edits: &mut Edits) -> bool {
    let replay = new.language.replay;
    let before: Vec<&str> = then
        .map(|then| replay.test_items(old, then))
        .unwrap_or_default()
        .into_iter()
        .map(|range| &old.source[range])
        .collect();
    let after = replay.test_items(new, now);
    let mut undoes = false;
    if !before.iter().copied().eq(after.iter().map(|range| &new.source[range.clone()])) {
        // Inside the brace that closes a module.
        let end = now.end_byte() - usize::from(now.parent().is_some());
        let mut places = after.into_iter().chain(std::iter::once(end..end));
        // Each takes the place of one of the change's, since a macro must stay ahead of its uses.
        let mut texts = before.iter();
        edits.extend(places.by_ref().map(|place| {
            let text = if place.is_empty() {
                texts.by_ref().map(|text| format!("\n{text}\n")).collect()
            } else {
                texts.next().copied().unwrap_or_default().to_owned()
            };
            (place, text)
        }));
        undoes = !before.is_empty();
    }
    let earlier = then.map(|then| replay.modules(old, then)).unwrap_or_default();
    for (name, body) in replay.modules(new, now) {
        let same = earlier.iter().find(|(own, _)| *own == name).map(|(_, body)| *body);
        undoes |= items(old, same, new, body, edits);
    }
    undoes
}

/// Swaps each piece of documentation whose examples differ from the base's.
fn examples(old: &Parsed, new: &Parsed) -> Edits {
    let [then, now] = [old, new].map(|file| file.language.replay.documentation(file));
    let kept: HashSet<&String> = now.iter().flat_map(|it| &it.examples).collect();
    let swap = |(index, lost): (usize, &Documentation)| {
        let namesakes = then[..index].iter().filter(|other| other.owner == lost.owner).count();
        let place = now.iter().filter(|other| other.owner == lost.owner).nth(namesakes)?;
        Some((place.bytes.clone(), old.source[lost.bytes.clone()].to_owned()))
    };
    then.iter()
        .enumerate()
        .filter(|(_, it)| it.examples.iter().any(|example| !kept.contains(example)))
        .filter_map(swap)
        .collect()
}
