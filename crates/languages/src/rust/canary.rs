//! Failing tests for Rust, in test files and in inline modules.

use std::collections::BTreeSet;

use super::replay::attributes;
use crate::canary::{Anchor, Canaries, Frame, Model, NAME, arguments, expected};
use crate::tree::{Node, Parsed, children, descendants};

const MACROS: &[(&str, &str)] =
    &[("assert", "<got>_u8 == <want>_u8"), ("assert_eq", "<got>_u8, <want>_u8"), ("assert_ne", "<got>_u8, <got>_u8")];
/// What a plain expected value is made of, apart from punctuation.
const VALUES: &str =
    "integer_literal float_literal string_literal string_content escape_sequence boolean_literal token_tree";

impl Canaries for super::Rust {
    fn anchors(&self, file: &Parsed) -> Vec<Anchor> {
        let functions = descendants(file.root()).filter(|node| node.kind() == "function_item");
        functions.filter_map(|function| anchor(file, function)).collect()
    }

    fn models<'a>(&self, file: &'a Parsed) -> Vec<Model<'a>> {
        descendants(file.root())
            .filter(|node| node.kind() == "function_item")
            .filter_map(|it| model(file, it))
            .collect()
    }

    /// A real name in mixed case has an `allow` attribute, which its neighbour lacks.
    fn name(&self, real: &str, words: &[&str]) -> String {
        let real = real.trim_start_matches("r#").trim_end_matches('_').to_lowercase().replace("__", "_");
        format!("{real}_{}", words.join("_"))
    }

    /// The file of the innermost module in a test's path that has one, starting from `root`.
    fn file_of(&self, paths: &BTreeSet<&str>, root: &str, test: &str) -> String {
        let mut home = root.to_string();
        let mut folder = root.rfind('/').map_or("", |at| &root[..=at]).to_string();
        for module in test.rsplit_once("::").map_or("", |(modules, _)| modules).split("::") {
            folder += module;
            if let Some(file) =
                [format!("{folder}.rs"), format!("{folder}/mod.rs")].iter().find(|f| paths.contains(f.as_str()))
            {
                home.clone_from(file);
            }
            folder += "/";
        }
        // Cargo's `tests/a.rs` may have an inline module named like its neighbour `tests/b.rs`.
        let is_target = |path: &str| path.rsplit('/').nth(1) == Some("tests");
        if is_target(root) && is_target(&home) && !root.ends_with("/main.rs") { root.into() } else { home }
    }
}

fn anchor(file: &Parsed, function: Node) -> Option<Anchor> {
    let attributes: Vec<&str> =
        attributes(function).filter_map(|node| file.text(node).strip_prefix("#[")?.split(['(', ']']).next()).collect();
    if !attributes.iter().any(|name| name.ends_with("test") || name.ends_with("test_case")) {
        return None;
    }
    // A bare `#[test]` on an async function is an imported macro, which may insist on one.
    let awaited = attributes.contains(&"test") && file.text(function).starts_with("async");
    // On the real test's last line, so that no line moves.
    let frame = Frame(format!(" #[test] {}fn {NAME}() {{ ", if awaited { "async " } else { "" }), "; }".into());
    let styles = descendants(function).filter(|node| node.kind() == "macro_invocation").filter_map(|node| {
        let path = file.field(node, "macro");
        let arguments = arguments(MACROS, path.rsplit("::").next()?)?;
        Some(frame.style(&format!("{path}!"), &format!("{path}!({arguments})")))
    });
    let fallback = frame.style("assert!", "assert!(<got>_u8 == <want>_u8)");
    Some(Anchor::new(file.field(function, "name"), function, styles.collect(), fallback))
}

fn model<'a>(file: &'a Parsed, function: Node<'a>) -> Option<Model<'a>> {
    let (name, body) = (function.child_by_field_name("name")?, function.child_by_field_name("body")?);
    let marks: Vec<_> = attributes(function).collect();
    if !marks.iter().all(|mark| file.text(*mark).ends_with("test]"))
        || descendants(body).any(|node| node.kind() == "return")
    {
        return None;
    }
    let is_plain = |node: Node| {
        VALUES.split(' ').any(|kind| kind == node.kind()) || ["Some", "Ok", "vec"].contains(&file.text(node))
    };
    let compared = |statement: Node<'a>| {
        let call = if statement.kind() == "expression_statement" { statement.named_child(0)? } else { statement };
        let tokens = children(call).pop().filter(|_| file.field(call, "macro") == "assert_eq")?;
        let tokens: Vec<_> = tokens.children(&mut tokens.walk()).collect();
        let mut sides = tokens.get(1..tokens.len() - 1)?.split(|token| token.kind() == ",");
        Some((statement, expected(file, [sides.next()?, sides.next()?], is_plain)?))
    };
    let whole = marks.last()?.start_byte()..function.end_byte();
    let spans_lines = |node: Node| node.kind().ends_with("string_literal") && file.text(node).contains('\n');
    let fits_a_line = !file.source[whole.clone()].contains("//") && !descendants(body).any(spans_lines);
    Some(Model { whole, name, comparisons: children(body).into_iter().filter_map(compared).collect(), fits_a_line })
}
