//! Rust's items as terms, and which of them are test code.

use super::lowering::{Lowering, bind, child, class, func, hoisted, param};
use super::rust_macros;
use crate::syntax::{Node, Parsed, children, descendants, is_comment};
use crate::term::{Tag, Term};

/// The attributes that stand before an item, in the order of the text.
pub(crate) fn attributes(item: Node<'_>) -> Vec<Node<'_>> {
    let before = std::iter::successors(item.prev_sibling(), Node::prev_sibling);
    let before = before.take_while(|node| node.kind() == "attribute_item" || is_comment(*node));
    let mut attributes: Vec<Node> = before.filter(|node| !is_comment(*node)).collect();
    attributes.reverse();
    attributes
}

/// Whether an item of a source file is a test, or is compiled for tests alone.
pub(crate) fn is_test_item(parsed: &Parsed, item: Node) -> bool {
    let marked = attributes(item).into_iter().filter_map(|outer| outer.named_child(0)).any(|attribute| {
        let text: String = parsed.text(attribute).split_whitespace().collect();
        let name = text.split(['(', '=']).next().and_then(|path| path.rsplit("::").next()).unwrap_or_default();
        let for_tests = text == "cfg(test)"
            || (text.starts_with("cfg(all(")
                && text.split(['(', ',', ')']).any(|word| word == "test")
                && !text.contains("not(test"));
        for_tests || is_test_attribute(name)
    });
    marked
        || (item.kind() == "mod_item"
            && matches!(parsed.field(item, "name"), "test" | "tests")
            && holds_tests(parsed, item))
}

fn is_test_attribute(name: &str) -> bool {
    matches!(name, "test" | "rstest" | "test_case" | "quickcheck" | "proptest") || name.ends_with("_test")
}

fn holds_tests(parsed: &Parsed, item: Node) -> bool {
    descendants(item).any(|node| node.kind() == "attribute" && parsed.text(node).ends_with("test"))
}

/// A file or a `mod` block, with the attributes that stand inside it.
pub(super) fn module(l: &Lowering, name: &str, body: Node, mut attributes: Vec<Term>) -> Term {
    let inner = children(body).into_iter().filter(|item| item.kind() == "inner_attribute_item");
    attributes.extend(inner.filter_map(|item| attribute(l, item)));
    Term::new(Tag::Mod, name, vec![Term::of(Tag::Block, items(l, body)), Term::of(Tag::List, attributes)])
}

pub(super) fn items(l: &Lowering, container: Node) -> Vec<Term> {
    let nodes = children(container);
    let mut terms = Vec::new();
    for (index, node) in nodes.iter().copied().enumerate().filter(|(_, node)| !node.kind().ends_with("attribute_item"))
    {
        // What is compiled for tests alone inside a function, or into a type, changes how shipped code behaves.
        if l.shipped && container.kind() != "block" && node.kind() != "impl_item" && is_test_item(l.parsed, node) {
            continue;
        }
        let outside = l.suite.get();
        l.suite.set(outside || is_test_item(l.parsed, node));
        if l.suite.get() || matches!(node.kind(), "mod_item" | "use_declaration") {
            let before = nodes[..index].iter().rev().take_while(|node| node.kind() == "attribute_item");
            let attributes: Vec<Term> = before.filter_map(|node| attribute(l, *node)).collect();
            let last = index + 1 == nodes.len() && container.kind() == "block";
            let term =
                item(l, node, &nodes, attributes.clone()).unwrap_or_else(|| statement(l, node, last, &attributes));
            terms.push(l.placed(term, node));
        }
        l.suite.set(outside);
    }
    terms
}

fn statement(l: &Lowering, node: Node, last: bool, attributes: &[Term]) -> Term {
    let term = l.term(node);
    let mut conditions = attributes.iter().filter(|attribute| attribute.word() == "cfg");
    let term = match conditions.next() {
        Some(cfg)
            if node.kind() == "macro_invocation" && node.parent().is_some_and(|parent| parent.kind() != "block") =>
        {
            Term::of(Tag::Mod, [term, Term::of(Tag::List, [cfg.clone()])])
        }
        Some(cfg) => Term::of(Tag::If, [cfg.clone(), term]),
        None => term,
    };
    if last && !l.text(node).ends_with(';') { Term::of(Tag::Tail, [term]) } else { term }
}

fn item(l: &Lowering, node: Node, siblings: &[Node], attributes: Vec<Term>) -> Option<Term> {
    let name = l.word(node, "name");
    Some(match node.kind() {
        "function_item" => hoisted(name, function(l, node, attributes)),
        "const_item" | "static_item" => hoisted(name, l.field(node, "value")),
        "mod_item" => match node.child_by_field_name("body") {
            Some(body) => module(l, name, body, attributes),
            None => {
                let path = attributes.iter().find(|attribute| attribute.word() == "path");
                let file = path.and_then(|path| path.arguments().first()).map_or(name, Term::text);
                hoisted(name, Term::leaf(Tag::Import, file))
            }
        },
        "use_declaration" => Term::new(Tag::Block, "hoisted", uses(l, node.child_by_field_name("argument")?, &[])),
        "struct_item" | "enum_item" => {
            hoisted(name, type_of(l, node, if l.shipped { &[] } else { siblings }, attributes))
        }
        "impl_item" | "trait_item" if l.shipped => {
            let owner = l.word(node, "type").split('<').next().filter(|owner| !owner.is_empty()).unwrap_or(name);
            let members = node.child_by_field_name("body").map(|body| items(l, body)).unwrap_or_default();
            class(owner, vec![Term::name(l.word(node, "trait"))], Term::of(Tag::Block, members), attributes)
        }
        "impl_item"
        | "trait_item"
        | "type_item"
        | "macro_definition"
        | "extern_crate_declaration"
        | "foreign_mod_item" => Term::nothing(),
        _ => return None,
    })
}

/// An attribute as a call. The conditions of `cfg` stay words, so that no local name can stand in for one.
fn attribute(l: &Lowering, item: Node) -> Option<Term> {
    let attribute = item.named_child(0)?;
    let name = l.term(attribute.named_child(0)?);
    let arguments = match attribute.child_by_field_name("arguments") {
        Some(tokens) if name.word().starts_with("cfg") || name.word() == "derive" => {
            let text: String = l.text(tokens).split_whitespace().collect();
            let text = text.get(1..text.len() - 1)?;
            let text = text.strip_prefix("all(").and_then(|all| all.strip_suffix(')')).unwrap_or(text);
            rust_macros::split(text, ',').into_iter().map(Term::string).collect()
        }
        Some(tokens) => rust_macros::arguments(l, tokens),
        None => attribute.child_by_field_name("value").map(|value| l.term(value)).into_iter().collect(),
    };
    Some(l.placed(Term::leaf(Tag::Other, "attribute").attr(name.word()).call(arguments), item))
}

pub(super) fn function(l: &Lowering, node: Node, mut attributes: Vec<Term>) -> Term {
    let mut parameters = Vec::new();
    let mut role = Term::nothing();
    let mut cursor = node.walk();
    for part in
        node.child_by_field_name("parameters").iter().flat_map(|list| list.children(&mut cursor).collect::<Vec<_>>())
    {
        let pattern = match part.kind() {
            "attribute_item" => {
                role = attribute(l, part).unwrap_or_else(Term::nothing);
                continue;
            }
            "self_parameter" => Term::name("self"),
            "parameter" => l.field(part, "pattern"),
            kind if kind == "_" || (part.is_named() && !is_comment(part)) => l.term(part),
            _ => continue,
        };
        parameters.push(param(pattern, std::mem::replace(&mut role, Term::nothing())));
    }
    if child(node, "function_modifiers").is_some_and(|modifiers| l.text(modifiers).contains("async")) {
        attributes.push(Term::string("async"));
    }
    if attributes.iter().any(|attribute| is_test_attribute(attribute.word())) {
        attributes.push(Term::string("test"));
    }
    let body = Term::of(Tag::Return, [l.field(node, "body")]);
    l.placed(func(l.word(node, "name"), parameters, body, attributes), node)
}

/// A struct or enum as a class, whose members are its fields, its attributes and the methods written beside it.
fn type_of(l: &Lowering, node: Node, siblings: &[Node], attributes: Vec<Term>) -> Term {
    let name = l.word(node, "name");
    let mut members = Vec::new();
    for part in node.child_by_field_name("body").map(children).unwrap_or_default() {
        let text: String = l.text(part).split_whitespace().collect();
        members.push(bind(&format!("part {}", text.trim_start_matches("pub")), Term::null()));
    }
    let shaping =
        attributes.iter().filter(|attribute| !matches!(attribute.word(), "derive" | "allow" | "cfg" | "expect"));
    members.extend(shaping.map(|attribute| bind(&format!("attribute {attribute}"), Term::null())));
    let named = |block: &&Node| l.word(**block, "type").split('<').next() == Some(name);
    for block in siblings.iter().filter(|node| node.kind() == "impl_item").filter(named) {
        members.extend(block.child_by_field_name("body").map(|body| items(l, body)).unwrap_or_default());
    }
    class(name, Vec::new(), Term::of(Tag::Block, members), Vec::new())
}

fn uses(l: &Lowering, node: Node, prefix: &[Term]) -> Vec<Term> {
    let joined = |part: Term| {
        let segments = if part.is(Tag::Path) { part.kids().to_vec() } else { vec![part] };
        let kept = |segment: &Term| segment.is(Tag::Name) && (segment.text() != "self" || prefix.is_empty());
        prefix.iter().cloned().chain(segments.into_iter().filter(kept)).collect::<Vec<_>>()
    };
    match node.kind() {
        "use_list" => children(node).into_iter().flat_map(|part| uses(l, part, prefix)).collect(),
        "scoped_use_list" => {
            let prefix = joined(l.field(node, "path"));
            node.child_by_field_name("list").map(|list| uses(l, list, &prefix)).unwrap_or_default()
        }
        "use_wildcard" => vec![Term::of(Tag::Glob, [Term::of(Tag::Path, joined(l.first(node)))])],
        "use_as_clause" => vec![bind(l.word(node, "alias"), Term::of(Tag::Path, joined(l.field(node, "path"))))],
        _ => {
            let path = Term::of(Tag::Path, joined(l.term(node)));
            vec![bind(path.word(), path.clone())]
        }
    }
}
