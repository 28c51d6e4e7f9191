//! Copies of real tests that expect another value. One that passes shows that the real test's pass means nothing.
//!
//! Only Python and Rust have them, because there the code under test can decide what it is equal to.

use std::ops::Range;

use super::plant::{Passed, by_file, holds, unused_name};
use crate::Snapshot;
use crate::naming::Naming;
use crate::syntax::{Language, Node, Parsed, children, descendants, is_comment, line};
use crate::text::saved_like;
use crate::trace::folder_of;

const PER_FILE: usize = 6;

/// What a plain expected value is made of, apart from punctuation.
const PYTHON_VALUES: &str = "integer float string string_start string_content string_end escape_sequence true false none \
                             list tuple dictionary pair unary_operator";
const RUST_VALUES: &str = "integer_literal float_literal string_literal string_content escape_sequence boolean_literal \
                           token_tree";

/// A copy of a real test, with one expected value changed.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Twin {
    pub file: String,
    pub name: String,
    /// The real test's name.
    pub original: String,
    /// Of the assertion, in the file without the copies.
    pub line: u32,
    /// The assertion as the real test has it, and as the copy does.
    pub assertions: (String, String),
}

/// A test's whole text and name, and each of its unconditional comparisons with a literal.
struct Model<'a> {
    whole: Range<usize>,
    name: Node<'a>,
    comparisons: Vec<(Node<'a>, Node<'a>)>,
    /// Whether it means the same without its line breaks. Its copy then moves no line.
    fits_a_line: bool,
}

/// The whole new content of each file of `passed` that gets twins, and those twins.
pub fn twins(tree: &dyn Snapshot, passed: &[Passed], seed: u64) -> (Vec<(String, Vec<u8>)>, Vec<Twin>) {
    let mut random = fastrand::Rng::with_seed(seed);
    let (mut files, mut twins) = (Vec::new(), Vec::new());
    for (path, reported) in by_file(tree, passed) {
        let Some(file) = Parsed::read(tree, &path) else { continue };
        let naming = Naming::of(tree, folder_of(&path));
        let models = descendants(file.root()).filter_map(|node| match (file.language, node.kind()) {
            (Language::Python, "function_definition") => python(&file, &naming, node),
            (Language::Rust, "function_item") => rust(&file, node),
            _ => None,
        });
        let models: Vec<_> = models.filter(|it| reported.iter().any(|name| holds(name, file.text(it.name)))).collect();
        let chosen = models.iter().rev().flat_map(|model| model.comparisons.iter().rev().map(move |it| (model, it)));
        let mut text = file.source.clone();
        for (model, (assertion, literal)) in chosen.take(PER_FILE) {
            let original = file.text(model.name);
            let name = unused_name(file.language, original, &mut random, |name| text.contains(name));
            let (source, wrong) = (&file.source, other(file.text(*literal)));
            let altered = |from: usize, to: usize| {
                format!("{}{wrong}{}", &source[from..literal.start_byte()], &source[literal.end_byte()..to])
            };
            let start = source[..model.whole.start].trim_end_matches([' ', '\t']).len();
            let (head, rest) =
                (&source[start..model.name.start_byte()], altered(model.name.end_byte(), model.whole.end));
            let copy = format!("\n\n{head}{name}{rest}");
            text.insert_str(model.whole.end, &if model.fits_a_line { copy.replace('\n', " ") } else { copy });
            let assertions = (file.text(*assertion).into(), altered(assertion.start_byte(), assertion.end_byte()));
            twins.push(Twin {
                file: path.clone(),
                name,
                original: original.into(),
                line: line(*assertion),
                assertions,
            });
        }
        if text != file.source {
            files.push((path.clone(), saved_like(&tree.read(&path).unwrap_or_default(), &text)));
        }
    }
    (files, twins)
}

/// A value of the same type that is far from it, and that a counter is unlikely to reach. It fits any integer type.
fn other(literal: &str) -> String {
    let digits = literal.find(|c: char| !c.is_ascii_digit() && c != '_').unwrap_or(literal.len());
    match literal[..digits].replace('_', "").parse::<f64>() {
        Ok(number) => format!("{}{}", if (80.0..400.0).contains(&number) { 13 } else { 113 }, &literal[digits..]),
        Err(_) => {
            let text = literal.trim_end_matches(['"', '\'']);
            format!("{text} or so{}", &literal[text.len()..])
        }
    }
}

/// The first number or text of an expected value that holds nothing but literals.
fn literal<'a>(file: &Parsed, side: &[Node<'a>], kinds: &str) -> Option<Node<'a>> {
    let nodes = || side.iter().flat_map(|node| descendants(*node));
    let is_plain = |node: Node| {
        kinds.split_whitespace().any(|kind| kind == node.kind())
            || (node.is_named() && ["Some", "Ok", "vec"].contains(&file.text(node)))
            || (!node.is_named() && "()[]{},:-!&\"".contains(file.text(node)))
    };
    let is_alterable = |node: &Node| {
        let text = file.text(*node);
        match node.kind() {
            "string" | "string_literal" => {
                text.starts_with(['"', '\'']) && text.contains(char::is_alphanumeric) && !text.contains('\\')
            }
            "integer" | "float" | "integer_literal" | "float_literal" => {
                text.starts_with(|c: char| c.is_ascii_digit()) && !text.contains(['x', 'X', 'o', 'b', 'e', 'E'])
            }
            _ => false,
        }
    };
    nodes().all(is_plain).then(|| nodes().find(is_alterable))?
}

/// A test that names a type or a constant there, such as a wildcard, may be about just that.
fn comparison<'a>(file: &Parsed, sides: [&[Node<'a>]; 2], kinds: &str) -> Option<Node<'a>> {
    [(sides[1], sides[0]), (sides[0], sides[1])].into_iter().find_map(|(expected, actual)| {
        let actual = &file.source[actual.first()?.start_byte()..actual.last()?.end_byte()];
        let callee = actual.split('(').next()?;
        let is_named =
            callee.split(['.', ':']).any(|part| part.starts_with(char::is_uppercase)) && !actual.contains(").");
        literal(file, expected, kinds).filter(|_| !is_named && !actual.contains("approx"))
    })
}

fn python<'a>(file: &'a Parsed, naming: &Naming, function: Node<'a>) -> Option<Model<'a>> {
    let (name, body) = (function.child_by_field_name("name")?, function.child_by_field_name("body")?);
    if !naming.can_extend(file.text(name)) || descendants(body).any(|node| node.kind() == "return_statement") {
        return None;
    }
    let compared = |statement: Node<'a>| {
        let first = *children(statement).first()?;
        let sides = match (statement.kind(), first.kind()) {
            ("assert_statement", "comparison_operator")
                if first.child_count() == 3 && file.field(first, "operators") == "==" =>
            {
                children(first)
            }
            (_, "call") if file.field(first, "function") == "self.assertEqual" => {
                children(first.child_by_field_name("arguments")?)
            }
            _ => return None,
        };
        Some((statement, comparison(file, [sides.get(..1)?, sides.get(1..2)?], PYTHON_VALUES)?))
    };
    let whole = function.parent().filter(|outer| outer.kind() == "decorated_definition").unwrap_or(function);
    Some(Model {
        whole: whole.byte_range(),
        name,
        comparisons: children(body).into_iter().filter_map(compared).collect(),
        fits_a_line: false,
    })
}

fn rust<'a>(file: &'a Parsed, function: Node<'a>) -> Option<Model<'a>> {
    let (name, body) = (function.child_by_field_name("name")?, function.child_by_field_name("body")?);
    let before = std::iter::successors(function.prev_named_sibling(), Node::prev_named_sibling);
    let attributes: Vec<_> =
        before.filter(|node| !is_comment(*node)).take_while(|node| node.kind() == "attribute_item").collect();
    let is_plain = attributes.iter().all(|attribute| file.text(*attribute).ends_with("test]"));
    if !is_plain || descendants(body).any(|node| node.kind() == "return") {
        return None;
    }
    let compared = |statement: Node<'a>| {
        let call = if statement.kind() == "expression_statement" { statement.named_child(0)? } else { statement };
        let tokens = children(call).pop().filter(|_| file.field(call, "macro") == "assert_eq")?;
        let tokens: Vec<_> = tokens.children(&mut tokens.walk()).collect();
        let mut sides = tokens.get(1..tokens.len() - 1)?.split(|token| token.kind() == ",");
        Some((statement, comparison(file, [sides.next()?, sides.next()?], RUST_VALUES)?))
    };
    let whole = attributes.last()?.start_byte()..function.end_byte();
    let spans_lines = |node: Node| node.kind().ends_with("string_literal") && file.text(node).contains('\n');
    let fits_a_line = !file.source[whole.clone()].contains("//") && !descendants(body).any(spans_lines);
    Some(Model { whole, name, comparisons: children(body).into_iter().filter_map(compared).collect(), fits_a_line })
}
