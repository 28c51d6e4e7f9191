//! Go's syntax as terms.

use std::collections::HashMap;

use super::literal::{number, unary, unescape};
use super::lowering::{Lowering, bind, child, class, fields, func, hoisted, pair, param, scope};
use crate::syntax::{Node, Parsed, children, descendants, is_comment};
use crate::term::{Tag, Term};

/// A struct's fields in order, each with its zero value.
pub(super) type Layout = Vec<(String, Term)>;

pub(super) fn layouts(parsed: &Parsed) -> HashMap<String, Layout> {
    let specs = descendants(parsed.root()).filter(|node| node.kind() == "type_spec");
    specs
        .filter_map(|spec| {
            Some((parsed.field(spec, "name").to_owned(), layout(parsed, spec.child_by_field_name("type")?)?))
        })
        .collect()
}

fn layout(parsed: &Parsed, of: Node) -> Option<Layout> {
    let declarations = children(child(of, "field_declaration_list")?);
    let named = declarations.into_iter().flat_map(|declaration| {
        let kind = parsed.field(declaration, "type");
        let mut names: Vec<&str> = fields(declaration, "name").into_iter().map(|name| parsed.text(name)).collect();
        names.extend(names.is_empty().then_some(kind));
        names.into_iter().map(move |name| (name.to_owned(), zero(kind)))
    });
    Some(named.collect())
}

fn zero(kind: &str) -> Term {
    match kind {
        "bool" => Term::bool(false),
        "string" => Term::string(""),
        "error" | "any" | "interface{}" => Term::null(),
        _ if ["int", "uint", "float", "byte", "rune"].iter().any(|start| kind.starts_with(start)) => Term::number(0),
        _ if ["*", "[]", "map[", "func"].iter().any(|start| kind.starts_with(start)) => Term::null(),
        _ => Term::leaf(Tag::Record, kind.rsplit('.').next().unwrap_or(kind)),
    }
}

pub(super) fn term(l: &Lowering, node: Node) -> Option<Term> {
    expression(l, node).or_else(|| statement(l, node))
}

fn expression(l: &Lowering, node: Node) -> Option<Term> {
    let text = l.text(node);
    Some(match node.kind() {
        "identifier" | "type_identifier" | "package_identifier" => Term::name(text),
        "int_literal" | "float_literal" => number(text),
        "true" | "false" => Term::bool(text == "true"),
        "nil" => Term::null(),
        "interpreted_string_literal" => Term::string(&unescape(text.get(1..text.len() - 1)?)),
        "raw_string_literal" => Term::string(text.trim_matches('`')),
        "parenthesized_expression" | "literal_element" => l.first(node),
        "expression_list" => tuple(l.all(node)),
        "variadic_argument" => Term::of(Tag::Spread, [l.first(node)]),
        "selector_expression" => l.field(node, "operand").attr(l.word(node, "field")),
        "index_expression" => Term::of(Tag::Index, [l.field(node, "operand"), l.field(node, "index")]),
        "slice_expression" => Term::op("slice", ["operand", "start", "end"].map(|part| l.field(node, part))),
        "call_expression" => l.field(node, "function").call(l.all_in(node, "arguments")),
        "binary_expression" => l.binary(node),
        "unary_expression" => unary(l.word(node, "operator"), l.field(node, "operand")),
        "composite_literal" => composite(l, node.child_by_field_name("body")?, node.child_by_field_name("type"), 0),
        "func_literal" => function(l, node),
        _ => return None,
    })
}

fn statement(l: &Lowering, node: Node) -> Option<Term> {
    Some(match node.kind() {
        "source_file" => file(l, node),
        "block" => scope(l.all(node)),
        "statement_list" | "var_declaration" | "const_declaration" | "var_spec_list" => {
            Term::of(Tag::Block, l.all(node))
        }
        "import_declaration" | "import_spec_list" => Term::new(Tag::Block, "hoisted", l.all(node)),
        "package_clause" | "type_declaration" | "method_declaration" | "empty_statement" => Term::nothing(),
        "import_spec" => {
            let path = l.field(node, "path");
            let mut segments = path.text().rsplit('/');
            let versioned = |segment: &&str| segment.strip_prefix('v').is_some_and(|rest| rest.parse::<u8>().is_ok());
            let last = segments.find(|segment| !versioned(segment)).unwrap_or_default();
            let name = node.child_by_field_name("name").map_or(last, |name| l.text(name));
            bind(name, Term::leaf(Tag::Import, path.text()))
        }
        "function_declaration" => hoisted(l.word(node, "name"), function(l, node)),
        "expression_statement" => l.first(node),
        "labeled_statement" => l.term(*children(node).last()?),
        "var_spec" | "const_spec" => {
            let names = fields(node, "name").into_iter().filter(|name| name.is_named()).map(|name| l.term(name));
            let value = node.child_by_field_name("value").map(|value| l.term(value));
            Term::of(Tag::Let, [tuple(names.collect()), value.unwrap_or_else(|| zero(l.word(node, "type")))])
        }
        "short_var_declaration" => Term::of(Tag::Let, [l.field(node, "left"), l.field(node, "right")]),
        "assignment_statement" => l.assignment(l.word(node, "operator"), l.field(node, "left"), l.field(node, "right")),
        "inc_statement" => l.assignment("+=", l.first(node), Term::number(1)),
        "dec_statement" => l.assignment("-=", l.first(node), Term::number(1)),
        "return_statement" => Term::of(Tag::Return, [l.first(node)]),
        "break_statement" => Term::leaf(Tag::Break, ""),
        "continue_statement" => Term::leaf(Tag::Continue, ""),
        "goto_statement" => Term::of(Tag::Return, [Term::nothing()]),
        "defer_statement" => Term::other("defer", [l.first(node)]),
        "go_statement" => Term::other("go", [l.first(node)]),
        "if_statement" => {
            let choice = Term::of(Tag::If, ["condition", "consequence", "alternative"].map(|part| l.field(node, part)));
            scope([l.field(node, "initializer"), l.placed(choice, node)])
        }
        "for_statement" => repeat(l, node),
        "expression_switch_statement" | "type_switch_statement" | "select_statement" => switch(l, node),
        _ => return None,
    })
}

fn tuple(mut items: Vec<Term>) -> Term {
    if items.len() == 1 { items.remove(0) } else { Term::new(Tag::List, "tuple", items) }
}

/// A file, with each type's methods gathered into a class, under its build constraints.
fn file(l: &Lowering, node: Node) -> Term {
    let mut methods: Vec<(&str, Vec<Term>)> = Vec::new();
    for method in children(node).into_iter().filter(|item| item.kind() == "method_declaration") {
        let receiver = method.child_by_field_name("receiver").into_iter().flat_map(descendants);
        let owner = receiver.into_iter().find(|part| part.kind() == "type_identifier").map_or("", |name| l.text(name));
        let member = bind(l.word(method, "name"), function(l, method));
        match methods.iter_mut().find(|(name, _)| *name == owner) {
            Some((_, members)) => members.push(member),
            None => methods.push((owner, vec![member])),
        }
    }
    let types = methods
        .into_iter()
        .map(|(name, members)| hoisted(name, class(name, Vec::new(), Term::of(Tag::Block, members), Vec::new())));
    let mut cursor = node.walk();
    let head = node.children(&mut cursor).take_while(|part| is_comment(*part)).map(|comment| l.text(comment));
    let constraints: Vec<&str> =
        head.filter_map(|text| text.strip_prefix("//go:build").or(text.strip_prefix("// +build"))).collect();
    let constraint = constraints.first().map(|tags| Term::name("cfg").call([Term::string(tags.trim())]));
    let body = Term::of(Tag::Block, types.chain(l.all(node)).collect::<Vec<_>>());
    Term::of(Tag::Mod, [body, Term::of(Tag::List, Vec::from_iter(constraint))])
}

fn function(l: &Lowering, node: Node) -> Term {
    let lists = ["receiver", "parameters"].into_iter().filter_map(|field| node.child_by_field_name(field));
    let parameters = lists.flat_map(children).flat_map(|declaration| {
        let mut names: Vec<Term> = fields(declaration, "name").into_iter().map(|name| l.term(name)).collect();
        names.extend(names.is_empty().then(|| Term::name("_")));
        let variadic = declaration.kind().starts_with("variadic");
        names
            .into_iter()
            .map(move |name| param(if variadic { Term::of(Tag::Spread, [name]) } else { name }, Term::nothing()))
    });
    let name = l.word(node, "name");
    let mut body = vec![l.field(node, "body")];
    if name.starts_with("Example") {
        body.extend(expected_output(l, node));
    }
    l.placed(func(name, parameters.collect(), Term::of(Tag::Block, body), Vec::new()), node)
}

/// The `// Output:` comment that makes an example a test.
fn expected_output(l: &Lowering, example: Node) -> Option<Term> {
    let comments = descendants(example).filter(|node| is_comment(*node));
    let comments: Vec<Node> =
        comments.skip_while(|comment| !l.text(*comment).to_lowercase().contains("output:")).collect();
    let output: Vec<&str> = comments.iter().map(|comment| l.text(*comment).trim_start_matches('/').trim()).collect();
    let printed = descendants(example).filter(|node| node.kind() == "call_expression");
    let printed = printed.filter(|call| l.word(*call, "function").starts_with("fmt.Print"));
    let printed: Vec<Term> = printed.map(|call| Term::op("printed", l.all_in(call, "arguments"))).collect();
    let text = output.join("\n");
    let (heading, text) = text.split_once(':')?;
    let lines: Vec<&str> = text.trim().lines().collect();
    let claim =
        |(printed, text): (Term, &str)| Term::of(Tag::Eq, [printed, Term::other(heading, [Term::string(text)])]);
    // Where each call prints one line, each line is a check of its own.
    let claim = match printed.len() == lines.len() {
        true => Term::of(Tag::And, printed.into_iter().zip(lines).map(claim).collect::<Vec<_>>()),
        false => claim((Term::of(Tag::List, printed), text.trim())),
    };
    Some(l.placed(Term::of(Tag::Assert, [claim]), *comments.first()?))
}

/// A literal whose type may be left to the literal around it. A struct's fields get their names, given or not.
fn composite(l: &Lowering, body: Node, kind: Option<Node>, depth: u32) -> Term {
    let kind = kind.map(|kind| if kind.kind() == "pointer_type" { kind.named_child(0).unwrap_or(kind) } else { kind });
    let inner = kind.and_then(|kind| kind.child_by_field_name("element").or(kind.child_by_field_name("value")));
    let value = |element: Node| match children(element).first() {
        Some(nested) if nested.kind() == "literal_value" && depth < 8 => composite(l, *nested, inner, depth + 1),
        _ => l.term(element),
    };
    let name = kind.filter(|kind| kind.kind().ends_with("identifier") || kind.kind() == "qualified_type");
    let name = name.and_then(|name| l.text(name).rsplit('.').next()).unwrap_or_default();
    let known = kind.and_then(|kind| layout(l.parsed, kind)).or_else(|| l.layouts.get(name).cloned());
    let mut items: Vec<Term> = Vec::new();
    for (index, element) in children(body).into_iter().enumerate() {
        let keyed = element.child_by_field_name("key").zip(element.child_by_field_name("value"));
        items.push(match (keyed, known.as_ref().and_then(|layout| layout.get(index))) {
            (Some((key, given)), _) if inner.is_none() && l.term(key).is(Tag::Name) => pair(l.text(key), value(given)),
            (Some((key, given)), _) => Term::of(Tag::Pair, [value(key), value(given)]),
            (None, Some((field, _))) => pair(field, value(element)),
            (None, None) => value(element),
        });
    }
    for (field, zero) in known.iter().flatten() {
        if !items.iter().any(|item| item.is(Tag::Pair) && item[0].text() == field) {
            items.push(pair(field, zero.clone()));
        }
    }
    let record = items.iter().any(|item| item.is(Tag::Pair)) || (items.is_empty() && inner.is_none());
    l.placed(Term::new(if record { Tag::Record } else { Tag::List }, name, items), body)
}

fn repeat(l: &Lowering, node: Node) -> Term {
    let body = l.field(node, "body");
    if let Some(range) = child(node, "range_clause") {
        let names = Term::of(Tag::List, l.all_in(range, "left"));
        scope([Term::of(Tag::For, [names, Term::op("entries", [l.field(range, "right")]), body])])
    } else if let Some(clause) = child(node, "for_clause") {
        l.counted(l.field(clause, "initializer"), l.field(clause, "condition"), l.field(clause, "update"), body)
    } else {
        let condition = children(node).into_iter().find(|part| part.kind() != "block");
        Term::of(Tag::While, [condition.map_or_else(Term::nothing, |condition| l.term(condition)), body])
    }
}

fn switch(l: &Lowering, node: Node) -> Term {
    let subject = l.field(node, "value");
    let mut arms = Vec::new();
    let mut otherwise = Term::nothing();
    for case in children(node).into_iter().filter(|part| part.kind().ends_with("_case")) {
        let body = child(case, "statement_list").map_or_else(Vec::new, |body| l.all(body));
        let body = scope(body.into_iter().filter(|statement| !statement.is(Tag::Break)).collect::<Vec<_>>());
        let labels = children(case).into_iter().filter(|part| part.kind() != "statement_list");
        let labels =
            labels.flat_map(|label| if label.kind() == "expression_list" { l.all(label) } else { vec![l.term(label)] });
        let is = |label| if subject.is(Tag::Nothing) { label } else { Term::of(Tag::Eq, [subject.clone(), label]) };
        match labels.map(is).collect::<Vec<_>>().as_slice() {
            [] => otherwise = body,
            [only] => arms.extend([only.clone(), body]),
            several => arms.extend([Term::of(Tag::Or, several), body]),
        }
    }
    arms.push(otherwise);
    scope([l.field(node, "initializer"), l.placed(Term::of(Tag::If, arms), node)])
}
