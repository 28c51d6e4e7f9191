//! A real test, and what it takes to write a failing neighbour for it.

use crate::syntax::{Node, Parsed};

/// Stands for the planted test's name in a template.
pub(super) const NAME: &str = "\u{1}";
/// Stand for two different numbers in an assertion.
pub(super) const GOT: &str = "\u{2}";
pub(super) const WANT: &str = "\u{3}";
const BODY: &str = "\u{4}";

pub(super) struct Anchor {
    /// The function's name or the test's title.
    pub name: String,
    /// The class around it, where the runner may know the test by a subclass instead.
    pub class: Option<String>,
    /// Where a neighbour can be inserted.
    pub end: usize,
    pub styles: Vec<Style>,
    /// For a file in which no assertion is of a known style.
    pub fallback: Style,
}

/// One way of asserting, as a whole failing test.
#[derive(Clone)]
pub(super) struct Style {
    pub label: String,
    pub template: String,
}

/// A test with a hole for its assertion.
pub(super) struct Frame(String);

impl Frame {
    pub(super) fn new(before: &str, after: &str) -> Self {
        Self(format!("{before}{BODY}{after}"))
    }

    /// In `assertion`, `<got>` and `<want>` stand for two different numbers.
    pub(super) fn style(&self, label: &str, assertion: &str) -> Style {
        let assertion = assertion.replace("<got>", GOT).replace("<want>", WANT);
        Style { label: label.into(), template: self.0.replace(BODY, &assertion) }
    }
}

/// The white space that starts a node's line.
pub(super) fn indent<'a>(file: &'a Parsed, node: Node) -> &'a str {
    let line = &file.source[file.source[..node.start_byte()].rfind('\n').map_or(0, |at| at + 1)..];
    &line[..line.len() - line.trim_start_matches([' ', '\t']).len()]
}

/// Looks a method up in rows of names, separated by spaces, and the arguments with which each of them fails.
pub(super) fn arguments(rows: &[(&str, &'static str)], method: &str) -> Option<&'static str> {
    rows.iter().find(|(names, _)| names.split(' ').any(|name| name == method)).map(|(_, arguments)| *arguments)
}
