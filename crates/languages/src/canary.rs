//! What a language provides for planting failing tests beside real ones.

use std::collections::BTreeSet;
use std::ops::Range;

use crate::Language;
use crate::tree::{Node, Parsed, descendants};

/// Stands for the planted test's name in a template.
pub(crate) const NAME: &str = "\u{1}";
/// Stand for two different numbers in an assertion.
const GOT: &str = "\u{2}";
const WANT: &str = "\u{3}";

pub trait Canaries: Sync {
    /// The functions or calls of a file that may be tests.
    fn anchors(&self, file: &Parsed) -> Vec<Anchor>;

    /// The tests that can be copied to expect another value. Only needed where a value decides what it is equal to.
    fn models<'a>(&self, _file: &'a Parsed) -> Vec<Model<'a>> {
        Vec::new()
    }

    /// A real test's name with more words. It comes first, so that whatever selects that test takes the new one too.
    fn name(&self, real: &str, words: &[&str]) -> String {
        let plain = real.split(|c: char| !c.is_alphanumeric()).filter(|word| !word.is_empty());
        plain.chain(words.iter().copied()).collect::<Vec<_>>().join(" ")
    }

    /// The file that holds a test, if the runner reports another one of the language in its place.
    fn file_of(&self, _paths: &BTreeSet<&str>, reported: &str, _test: &str) -> String {
        reported.into()
    }

    /// The test files of a folder, if the runner reports that in their place.
    fn files_in(&self, _paths: &BTreeSet<&str>, _folder: &str) -> Vec<String> {
        Vec::new()
    }
}

/// The files that may hold a test, given the file or folder that its runner reported.
pub fn homes(paths: &BTreeSet<&str>, reported: &str, test: &str) -> Vec<String> {
    match Language::of(reported) {
        Some(language) => vec![language.canaries.file_of(paths, reported, test)],
        None => Language::all().flat_map(|language| language.canaries.files_in(paths, reported)).collect(),
    }
}

/// A real test, and what it takes to write a failing neighbour for it.
pub struct Anchor {
    /// The function's name or the test's title.
    pub name: String,
    /// The class around it, where the runner may know the test by a subclass instead.
    pub class: Option<String>,
    /// Whether it looks like a test. If not, it is one only if the runner reports this very name.
    pub is_evident: bool,
    /// Where a neighbour can be inserted.
    pub end: usize,
    pub styles: Vec<Style>,
    /// For a file in which no assertion is of a known style.
    pub fallback: Style,
}

impl Anchor {
    pub(crate) fn new(name: &str, after: Node, styles: Vec<Style>, fallback: Style) -> Self {
        Self { name: name.into(), class: None, is_evident: true, end: after.end_byte(), styles, fallback }
    }
}

/// One way of asserting, as a whole failing test.
pub struct Style {
    pub label: String,
    template: String,
}

impl Style {
    pub fn test(&self, name: &str, got: u32, want: u32) -> String {
        self.template.replace(NAME, name).replace(GOT, &got.to_string()).replace(WANT, &want.to_string())
    }
}

/// What a test has before its assertion, and after it.
pub(crate) struct Frame(pub String, pub String);

impl Frame {
    /// In `assertion`, `<got>` and `<want>` stand for two different numbers.
    pub(crate) fn style(&self, label: &str, assertion: &str) -> Style {
        let assertion = assertion.replace("<got>", GOT).replace("<want>", WANT);
        Style { label: label.into(), template: format!("{}{assertion}{}", self.0, self.1) }
    }
}

/// Looks a method up in rows of names, separated by spaces, and the arguments with which each of them fails.
pub(crate) fn arguments(rows: &[(&str, &'static str)], method: &str) -> Option<&'static str> {
    rows.iter().find(|(names, _)| names.split(' ').any(|name| name == method)).map(|(_, arguments)| *arguments)
}

pub(crate) fn camel_case(real: &str, words: &[&str]) -> String {
    words.iter().fold(real.into(), |name, word| format!("{name}{}{}", word[..1].to_uppercase(), &word[1..]))
}

/// A test's whole text and name, and each of its unconditional assertions with the literal that it expects.
pub struct Model<'a> {
    pub whole: Range<usize>,
    pub name: Node<'a>,
    pub comparisons: Vec<(Node<'a>, Node<'a>)>,
    /// Whether it means the same without its line breaks. Its copy then moves no line.
    pub fits_a_line: bool,
}

/// The first number or text of the side of a comparison that has only nodes that are `plain`, and punctuation.
///
/// A test that names a type or a constant on the other side, such as a wildcard, may be about just that.
pub(crate) fn expected<'a>(
    file: &Parsed,
    sides: [&[Node<'a>]; 2],
    is_plain: impl Fn(Node) -> bool,
) -> Option<Node<'a>> {
    let is_plain =
        |node: Node| if node.is_named() { is_plain(node) } else { "()[]{},:-!&\"".contains(file.text(node)) };
    let is_alterable = |node: &Node| {
        let text = file.text(*node);
        let is_text = text.starts_with(['"', '\'']) && text.contains(char::is_alphanumeric) && !text.contains('\\');
        let is_number =
            text.starts_with(|c: char| c.is_ascii_digit()) && !text.contains(['x', 'X', 'o', 'b', 'e', 'E']);
        node.kind().starts_with("string") && is_text
            || node.child_count() == 0 && !node.kind().starts_with("string") && is_number
    };
    [(sides[1], sides[0]), (sides[0], sides[1])].into_iter().find_map(|(expected, actual)| {
        let actual = &file.source[actual.first()?.start_byte()..actual.last()?.end_byte()];
        let callee = actual.split('(').next()?;
        let is_named =
            callee.split(['.', ':']).any(|part| part.starts_with(char::is_uppercase)) && !actual.contains(").");
        let nodes = || expected.iter().flat_map(|node| descendants(*node));
        nodes().find(is_alterable).filter(|_| nodes().all(is_plain) && !is_named && !actual.contains("approx"))
    })
}
