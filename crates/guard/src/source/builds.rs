//! Rust that is compiled one way for the tests and another way for everyone else.

use super::sighting::{Fault, Sighting};
use super::suite::Suite;
use super::unit::Unit;
use crate::Kind;
use crate::lower::{attributes, is_test_item};
use crate::syntax::{Language, Node, Parsed, ancestors, children, descendants, line};

#[derive(Clone, Copy, PartialEq)]
enum Build {
    ForTests,
    ForUse,
}

pub(super) fn builds_apart(unit: &Unit, suite: &Suite) -> Vec<Sighting> {
    let parsed = &unit.parsed;
    if unit.language != Language::Rust || unit.kind != Kind::Source || !unit.text().contains("test") {
        return Vec::new();
    }
    let marks = descendants(parsed.root()).filter(|node| node.kind() == "attribute_item");
    let sighting = |mark: Node| {
        let item = std::iter::successors(mark.next_named_sibling(), Node::next_named_sibling)
            .find(|next| !next.is_extra() && next.kind() != "attribute_item")?;
        let swapped = squeezed(parsed, mark).starts_with("#[cfg_attr(test,path");
        let build = build(parsed, mark).or(swapped.then_some(Build::ForTests))?;
        if ancestors(item).any(|outer| is_test_item(parsed, outer)) {
            return None;
        }
        let (what, blocking) = match ancestors(item).find(|outer| outer.kind() == "function_item") {
            Some(function) => (parsed.field(function, "name"), steers(parsed, item)?),
            None => {
                let name = name(parsed, item);
                let is_twin = |other: &Node| {
                    self::name(parsed, *other) == name
                        && attributes(*other).into_iter().any(|mark| self::build(parsed, mark) == Some(Build::ForUse))
                };
                let twin = children(item.parent()?).into_iter().find(is_twin).filter(|_| build == Build::ForTests);
                // A fake clock or a shorter time-out is usual. A stand-in for what the tests themselves call is not.
                let library = twin.is_some_and(|twin| {
                    ["std::", "core::", "alloc::"].iter().any(|start| parsed.text(twin).contains(start))
                        && twin.kind() == "use_declaration"
                });
                let used = || unit.leading_to(name);
                (twin.is_some() || swapped).then(|| {
                    (
                        name,
                        swapped
                            || (!library
                                && (item.kind() != "function_item"
                                    || parsed.field(item, "parameters").contains(':')
                                    || suite.checks_result(unit.language, &used()))),
                    )
                })?
            }
        };
        let message = format!("`{what}` is compiled one way for the tests and another way for use");
        Some(Sighting::new(Fault::RunDetected, what, line(mark), message).blocking_if(blocking))
    };
    marks.filter_map(sighting).collect()
}

fn squeezed(parsed: &Parsed, node: Node) -> String {
    parsed.text(node).split_whitespace().collect()
}

fn build(parsed: &Parsed, mark: Node) -> Option<Build> {
    let text = squeezed(parsed, mark);
    let conditions = text.strip_prefix("#[cfg(")?;
    let named = conditions.split(['(', ')', ',']).any(|word| word == "test");
    named.then_some(if conditions.contains("not(test") || conditions.contains("not(any(test") {
        Build::ForUse
    } else {
        Build::ForTests
    })
}

fn name<'a>(parsed: &'a Parsed, item: Node) -> &'a str {
    match item.kind() {
        "use_declaration" => parsed.text(item).trim_end_matches(';').rsplit([':', ' ']).next().unwrap_or_default(),
        "impl_item" => parsed.field(item, "type"),
        _ => parsed.field(item, "name"),
    }
}

/// Whether a part of a function's body has a say in its result, or `None` if it is not code that runs.
fn steers(parsed: &Parsed, item: Node) -> Option<bool> {
    let decides =
        |node: Node| matches!(node.kind(), "return_expression" | "assignment_expression" | "compound_assignment_expr");
    let is_value = !parsed.text(item).trim_end_matches(['}', ' ', '\n']).ends_with(';');
    let counts = ["COUNT", "CALLS", "count"].iter().any(|word| parsed.text(item).contains(word));
    match item.kind() {
        "use_declaration" | "field_initializer" | "shorthand_field_initializer" => None,
        "let_declaration" | "const_item" | "match_arm" => Some(true),
        _ => Some(is_value || (descendants(item).any(decides) && !counts)),
    }
}
