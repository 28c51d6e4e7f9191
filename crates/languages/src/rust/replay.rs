//! Rust's definitions, inline tests and doctests, for a replay.

use std::ops::Range;

use crate::paths::name_of;
use crate::replay::{Documentation, Edits, Moves, Replay, Sort, is_local, owners};
use crate::tree::{Node, Parsed, children, descendants, is_comment};

impl Replay for super::Rust {
    fn definition<'a>(&self, _: &Parsed, node: Node<'a>) -> Option<(Sort, Node<'a>, Node<'a>)> {
        let name = node.child_by_field_name("name")?;
        Some(match node.kind() {
            "function_item" | "function_signature_item" | "macro_definition" => (Sort::Value, name, node),
            "const_item" | "static_item" if !is_local(node) => (Sort::Value, name, node),
            "struct_item" | "enum_item" | "trait_item" | "type_item" => (Sort::Type, name, node),
            "mod_item" => (Sort::Module, name, node),
            "field_declaration" | "enum_variant" => (Sort::Member, name, node.parent()?),
            _ => return None,
        })
    }

    fn redirect(&self, _: &Parsed, _: &Moves) -> Option<Edits> {
        None
    }

    fn package(&self, path: &str, text: &dyn Fn() -> Option<String>) -> Option<String> {
        let manifest: toml::Table = (name_of(path) == "Cargo.toml").then(text)??.parse().ok()?;
        let named = |table: &str| manifest.get(table)?.get("name")?.as_str();
        Some(named("lib").or(named("package"))?.replace('-', "_"))
    }

    fn names_package(&self, before: &str, after: &str) -> bool {
        after.starts_with("::") && !before.ends_with("::")
    }

    fn acts_unasked(&self, _: &str, _: bool) -> bool {
        false
    }

    fn has_inline_tests(&self) -> bool {
        true
    }

    fn may_hold_tests(&self, text: &str) -> bool {
        ["test]", "test(", "test)", "```", "~~~"].iter().any(|mark| text.contains(mark))
    }

    fn test_items(&self, file: &Parsed, container: Node) -> Vec<Range<usize>> {
        let with_attributes = |item: Node| {
            let first = attributes(item).last().unwrap_or(item);
            // A doc comment with nothing after it would not compile.
            let before = std::iter::successors(first.prev_sibling(), Node::prev_sibling);
            let first = before.take_while(|node| node.child_by_field_name("outer").is_some()).last().unwrap_or(first);
            let semicolon = item.next_sibling().filter(|next| next.kind() == "empty_statement");
            first.start_byte()..semicolon.unwrap_or(item).end_byte()
        };
        let items = children(container).into_iter().filter(|item| !item.kind().ends_with("attribute_item"));
        items.filter(|item| is_for_tests(file, *item)).map(with_attributes).collect()
    }

    fn modules<'a>(&self, file: &'a Parsed, container: Node<'a>) -> Vec<(&'a str, Node<'a>)> {
        let modules = children(container).into_iter().filter(|it| it.kind() == "mod_item" && !is_for_tests(file, *it));
        modules.filter_map(|module| Some((file.field(module, "name"), module.child_by_field_name("body")?))).collect()
    }

    fn documentation(&self, file: &Parsed) -> Vec<Documentation> {
        let style = |node: Node| {
            ["outer", "inner"].into_iter().find(|style| is_comment(node) && node.child_by_field_name(style).is_some())
        };
        let is_first = |node: &Node| style(*node).is_some() && node.prev_sibling().and_then(style) != style(*node);
        let run = |first: Node| {
            let following = || std::iter::successors(Some(first), Node::next_sibling);
            let last = following().take_while(|node| style(*node) == style(first)).last().unwrap_or(first);
            let item = following().find(|node| !is_comment(*node) && node.kind() != "attribute_item");
            let mut owner = owners(file, item.filter(|_| style(first) == Some("outer")).unwrap_or(first));
            // One style of comment cannot take the place of another.
            owner.push(file.text(first).chars().take(3).collect());
            let bytes = first.start_byte()..last.end_byte();
            Documentation { owner, examples: examples(&file.source[bytes.clone()]), bytes }
        };
        descendants(file.root()).filter(is_first).map(run).collect()
    }
}

/// The fenced blocks of a doc comment that rustdoc tests.
fn examples(comment: &str) -> Vec<String> {
    let text: Vec<&str> = comment.lines().map(|line| line.trim_start().trim_start_matches(['/', '!', '*'])).collect();
    let is_tested = |block: &&str| {
        let mut words = block.lines().next().unwrap_or_default().split([',', ' ']).filter(|word| !word.is_empty());
        words.all(|word| {
            ["rust", "no_run", "should_panic", "compile_fail", "edition", "E0"].iter().any(|it| word.starts_with(it))
        })
    };
    let text = text.join("\n").replace("~~~", "```");
    text.split("```").skip(1).step_by(2).filter(is_tested).map(|block| block.split_whitespace().collect()).collect()
}

/// An item's attributes, the nearest first.
pub(super) fn attributes(item: Node<'_>) -> impl Iterator<Item = Node<'_>> {
    let before = std::iter::successors(item.prev_sibling(), Node::prev_sibling).filter(|node| !is_comment(*node));
    before.take_while(|node| node.kind() == "attribute_item")
}

/// Whether an item is a test, or is compiled for tests alone.
fn is_for_tests(file: &Parsed, item: Node) -> bool {
    let marks =
        regex!(r"^#\[((\w+::)*(test|rstest|test_case|quickcheck|proptest|\w+_test)[(\]]|cfg\((all\((.*,)?)?test[,)])");
    let is_marked = attributes(item).any(|it| marks.is_match(&file.text(it).split_whitespace().collect::<String>()));
    let is_named = item.kind() == "mod_item" && matches!(file.field(item, "name"), "test" | "tests");
    is_marked || (is_named && file.text(item).contains("test]"))
}
