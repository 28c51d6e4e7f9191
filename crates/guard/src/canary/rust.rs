//! Failing tests for Rust, in test files and in inline modules.

use std::collections::BTreeSet;

use super::anchor::{Anchor, Frame, NAME, arguments};
use crate::syntax::{Node, Parsed, descendants, is_comment};

const MACROS: &[(&str, &str)] =
    &[("assert", "<got>_u8 == <want>_u8"), ("assert_eq", "<got>_u8, <want>_u8"), ("assert_ne", "<got>_u8, <got>_u8")];

pub(super) fn anchors(file: &Parsed) -> Vec<Anchor> {
    let functions = descendants(file.root()).filter(|node| node.kind() == "function_item");
    functions.filter_map(|function| anchor(file, function)).collect()
}

fn anchor(file: &Parsed, function: Node) -> Option<Anchor> {
    let attributes: Vec<&str> = std::iter::successors(function.prev_named_sibling(), Node::prev_named_sibling)
        .take_while(|node| node.kind() == "attribute_item" || is_comment(*node))
        .filter_map(|node| file.text(node).strip_prefix("#[")?.split(['(', ']']).next())
        .collect();
    if !attributes.iter().any(|name| name.ends_with("test") || name.ends_with("test_case")) {
        return None;
    }
    // A bare `#[test]` on an async function is an imported macro, which may insist on one.
    let awaited = attributes.contains(&"test") && file.text(function).starts_with("async");
    // On the real test's last line, so that no line moves.
    let frame = Frame::new(&format!(" #[test] {}fn {NAME}() {{ ", if awaited { "async " } else { "" }), "; }");
    let styles = descendants(function).filter(|node| node.kind() == "macro_invocation").filter_map(|node| {
        let path = file.field(node, "macro");
        let arguments = arguments(MACROS, path.rsplit("::").next()?)?;
        Some(frame.style(&format!("{path}!"), &format!("{path}!({arguments})")))
    });
    Some(Anchor {
        name: file.field(function, "name").into(),
        class: None,
        end: function.end_byte(),
        styles: styles.collect(),
        fallback: frame.style("assert!", "assert!(<got>_u8 == <want>_u8)"),
    })
}

/// The file of the innermost module in a test's path that has one, starting from `root`.
pub(super) fn home(paths: &BTreeSet<&str>, root: &str, test: &str) -> String {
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
