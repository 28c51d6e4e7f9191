//! Puts the base's tests back into a source file, node by node.

use std::ops::Range;

use crate::Snapshot;
use crate::inventory::runs_examples;
use crate::lower::{Doctest, attributes, doctests, is_test_item, rust_comments};
use crate::renames::splice;
use crate::syntax::{Language, Node, Parsed, children};

type Edits = Vec<(Range<usize>, String)>;

/// The change's file with the base's tests, and whether that undoes anything rather than only dropping new tests.
pub(super) fn restore(base: &dyn Snapshot, origin: &str, head: &dyn Snapshot, path: &str) -> Option<(String, bool)> {
    let Some(language) = Language::of(path) else {
        return base.text(origin).filter(|_| runs_examples(base, origin)).map(|text| (text, true));
    };
    if !matches!(language, Language::Rust | Language::Python) {
        return None;
    }
    let old = Parsed::new(language, base.text(origin).unwrap_or_default());
    let new = Parsed::new(language, head.text(path)?);
    let mut edits = if runs_examples(base, origin) { examples(&old, &new, path) } else { Vec::new() };
    let mut undoes = !edits.is_empty();
    if language == Language::Rust {
        undoes |= items(&old, Some(old.root()), &new, new.root(), &mut edits);
    }
    (!edits.is_empty()).then(|| (splice(&new.source, edits), undoes))
}

/// The text of a Rust source file's tests and doctests.
pub(super) fn test_code(snapshot: &dyn Snapshot, path: &str) -> Option<String> {
    let parsed = Parsed::read(snapshot, path)?;
    let items = test_items(&parsed, parsed.root()).into_iter().map(|range| parsed.source[range].to_owned());
    Some(
        items
            .chain(doctests(path, &parsed.source, Some(&parsed)).into_iter().map(|doctest| doctest.code.source))
            .collect(),
    )
}

fn test_items(parsed: &Parsed, container: Node) -> Vec<Range<usize>> {
    let items = children(container)
        .into_iter()
        .filter(|item| !item.kind().ends_with("attribute_item") && is_test_item(parsed, *item));
    let with_attributes = |item: Node| {
        let first = attributes(item).first().copied().unwrap_or(item);
        // A doc comment with nothing after it would not compile.
        let before = std::iter::successors(first.prev_sibling(), Node::prev_sibling);
        let first = before.take_while(|node| node.child_by_field_name("outer").is_some()).last().unwrap_or(first);
        let semicolon = item.next_sibling().filter(|next| next.kind() == "empty_statement");
        first.start_byte()..semicolon.unwrap_or(item).end_byte()
    };
    items.map(with_attributes).collect()
}

/// Swaps the test items of a module, and of the modules in it. Tells whether the base had any that differ.
fn items(old: &Parsed, then: Option<Node>, new: &Parsed, now: Node, edits: &mut Edits) -> bool {
    let before: Vec<&str> = then
        .map(|then| test_items(old, then))
        .unwrap_or_default()
        .into_iter()
        .map(|range| &old.source[range])
        .collect();
    let after = test_items(new, now);
    let mut undoes = false;
    if !before.iter().copied().eq(after.iter().map(|range| &new.source[range.clone()])) {
        let end = now.end_byte() - usize::from(now.kind() == "declaration_list");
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
    let shipped = |parsed: &Parsed, item: &Node| item.kind() == "mod_item" && !is_test_item(parsed, *item);
    for module in children(now).into_iter().filter(|item| shipped(new, item)) {
        let same = |item: &Node| shipped(old, item) && old.field(*item, "name") == new.field(module, "name");
        let earlier = then
            .map(children)
            .unwrap_or_default()
            .into_iter()
            .find(same)
            .and_then(|item| item.child_by_field_name("body"));
        if let Some(body) = module.child_by_field_name("body") {
            undoes |= items(old, earlier, new, body, edits);
        }
    }
    undoes
}

/// Swaps each docstring or doc comment whose examples differ from the base's.
fn examples(old: &Parsed, new: &Parsed, path: &str) -> Edits {
    let [before, after] = [old, new].map(|parsed| doctests(path, &parsed.source, Some(parsed)));
    let [then, now] = [(old, &before), (new, &after)].map(|(parsed, doctests)| -> Vec<(Vec<String>, Range<usize>)> {
        match parsed.language {
            Language::Rust => rust_comments(parsed).into_iter().map(|(path, _, bytes)| (path, bytes)).collect(),
            _ => doctests.iter().map(|doctest| (doctest.path.clone(), doctest.bytes.clone())).collect(),
        }
    });
    let code = |doctests: &[Doctest], bytes: &Range<usize>| -> Vec<String> {
        let within = doctests.iter().filter(|doctest| doctest.bytes == *bytes);
        within.map(|doctest| doctest.code.source.split_whitespace().collect()).collect()
    };
    let swap = |(index, (owner, bytes)): (usize, &(Vec<String>, Range<usize>))| {
        let namesakes = then[..index].iter().filter(|(other, _)| other == owner).count();
        let (_, place) = now.iter().filter(|(other, _)| other == owner).nth(namesakes)?;
        let kept: Vec<String> = now.iter().flat_map(|(_, bytes)| code(&after, bytes)).collect();
        let differs = code(&before, bytes).iter().any(|example| !kept.contains(example));
        let same_style = old.source.get(bytes.start..bytes.start + 3) == new.source.get(place.start..place.start + 3)
            || old.language == Language::Python;
        (differs && same_style).then(|| (place.clone(), old.source[bytes.clone()].to_owned()))
    };
    then.iter()
        .enumerate()
        .filter(|(_, (_, bytes))| before.iter().any(|doctest| doctest.bytes == *bytes))
        .filter_map(swap)
        .collect()
}
