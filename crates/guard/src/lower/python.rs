//! Python's syntax as terms.

use super::literal::{binary, number, unary, unescape};
use super::lowering::{Lowering, bind, child, class, fields, func, param};
use crate::syntax::{Node, children};
use crate::term::{Tag, Term};

pub(super) fn term(l: &Lowering, node: Node) -> Option<Term> {
    expression(l, node).or_else(|| statement(l, node))
}

fn expression(l: &Lowering, node: Node) -> Option<Term> {
    let list = |flavour| Term::new(Tag::List, flavour, l.all(node));
    Some(match node.kind() {
        "identifier" => Term::name(l.text(node)),
        "integer" | "float" => number(l.text(node)),
        "true" | "false" => Term::bool(node.kind() == "true"),
        "none" => Term::null(),
        "string" => string(l, node),
        "concatenated_string" => Term::of(Tag::Template, l.all(node)),
        "parenthesized_expression" | "as_pattern_target" | "decorator" => l.first(node),
        "list" | "list_pattern" => list(""),
        "tuple" | "expression_list" | "pattern_list" | "tuple_pattern" => list("tuple"),
        "set" => list("set"),
        "dictionary" => Term::of(Tag::Record, l.all(node)),
        "pair" => Term::of(Tag::Pair, [l.field(node, "key"), l.field(node, "value")]),
        "list_splat" | "list_splat_pattern" => Term::of(Tag::Spread, [l.first(node)]),
        "dictionary_splat" | "dictionary_splat_pattern" => Term::new(Tag::Spread, "named", vec![l.first(node)]),
        "keyword_argument" => Term::new(Tag::Keyword, l.word(node, "name"), vec![l.field(node, "value")]),
        "attribute" => l.field(node, "object").attr(l.word(node, "attribute")),
        "subscript" => {
            let mut keys: Vec<Term> = fields(node, "subscript").into_iter().map(|key| l.term(key)).collect();
            let key = if keys.len() == 1 { keys.remove(0) } else { Term::new(Tag::List, "tuple", keys) };
            Term::of(Tag::Index, [l.field(node, "value"), key])
        }
        "slice" => slice(l, node),
        "call" => {
            let arguments = node.child_by_field_name("arguments")?;
            let lone = arguments.kind() == "generator_expression";
            l.field(node, "function").call(if lone { vec![l.term(arguments)] } else { l.all(arguments) })
        }
        "binary_operator" | "boolean_operator" => l.binary(node),
        "unary_operator" => unary(l.word(node, "operator"), l.field(node, "argument")),
        "not_operator" => unary("not", l.field(node, "argument")),
        "comparison_operator" => {
            let operands = l.all(node);
            let mut links: Vec<Term> = (fields(node, "operators").into_iter().zip(operands.windows(2)))
                .map(|(operator, sides)| binary(operator.kind(), sides[0].clone(), sides[1].clone()))
                .collect();
            if links.len() == 1 { links.remove(0) } else { Term::of(Tag::And, links) }
        }
        "conditional_expression" => {
            let [then, condition, otherwise] = l.all(node).try_into().ok()?;
            Term::of(Tag::Choice, [condition, then, otherwise])
        }
        "named_expression" => bind(l.word(node, "name"), l.field(node, "value")),
        "await" => Term::of(Tag::Await, [l.first(node)]),
        "yield" => Term::of(Tag::Yield, [l.first(node)]),
        "lambda" => func("", parameters(l, node), Term::of(Tag::Return, [l.field(node, "body")]), Vec::new()),
        "list_comprehension" | "generator_expression" => comprehension(l, node),
        "set_comprehension" | "dictionary_comprehension" => Term::op(node.kind(), [comprehension(l, node)]),
        _ => return None,
    })
}

fn statement(l: &Lowering, node: Node) -> Option<Term> {
    Some(match node.kind() {
        // Nothing asks such a generator for its items.
        "expression_statement" if child(node, "generator_expression").is_some() => Term::nothing(),
        "module" | "block" | "expression_statement" => Term::of(Tag::Block, l.all(node)),
        "pass_statement" | "future_import_statement" | "print_statement" => Term::nothing(),
        "global_statement" | "nonlocal_statement" => {
            l.outer.borrow_mut().extend(children(node).into_iter().map(|name| l.text(name).to_owned()));
            Term::nothing()
        }
        "assignment" | "augmented_assignment" => {
            let assign = l.assignment(l.word(node, "operator"), l.field(node, "left"), l.field(node, "right"));
            let outer = l.outer.borrow().iter().any(|name| assign[0].is_a(Tag::Name, name));
            if outer { assign } else { Term::of(Tag::Let, assign.kids()) }
        }
        "delete_statement" => Term::of(Tag::Assign, [l.first(node), Term::leaf(Tag::Other, "deleted")]),
        "assert_statement" => Term::of(Tag::Assert, [l.first(node)]),
        "return_statement" => Term::of(Tag::Return, [l.first(node)]),
        "raise_statement" => Term::of(Tag::Throw, [l.first(node)]),
        "break_statement" => Term::leaf(Tag::Break, ""),
        "continue_statement" => Term::leaf(Tag::Continue, ""),
        "if_statement" => {
            let mut arms = vec![l.field(node, "condition"), l.field(node, "consequence")];
            for arm in fields(node, "alternative") {
                arms.extend(l.all(arm));
            }
            Term::of(Tag::If, arms)
        }
        "else_clause" | "finally_clause" => l.first(node),
        "for_statement" => {
            let each = Term::of(Tag::For, [l.field(node, "left"), l.field(node, "right"), l.field(node, "body")]);
            Term::of(Tag::Block, [each, l.field(node, "alternative")])
        }
        "while_statement" => Term::of(Tag::While, [l.field(node, "condition"), l.field(node, "body")]),
        "try_statement" => attempt(l, node),
        "with_statement" => {
            children(child(node, "with_clause")?).into_iter().rev().fold(l.field(node, "body"), |body, item| {
                let (manager, name) = aliased(l, item.child_by_field_name("value"));
                l.placed(Term::of(Tag::With, [manager, name, body]), item)
            })
        }
        "match_statement" => {
            let arms = children(node.child_by_field_name("body")?).into_iter().flat_map(|arm| {
                let shapes = children(arm).into_iter().filter(|part| part.kind() == "case_pattern");
                let guard = arm.child_by_field_name("guard").map_or_else(|| Term::bool(true), |guard| l.first(guard));
                let pattern = Term::other("case", [several(shapes.map(|shape| pattern(l, shape, 0)).collect()), guard]);
                let subject = several(fields(node, "subject").into_iter().map(|part| l.term(part)).collect());
                [Term::op("case", [subject, pattern]), l.field(arm, "consequence")]
            });
            Term::of(Tag::If, arms.collect::<Vec<_>>())
        }
        "function_definition" | "class_definition" => definition(l, node, Vec::new()),
        "decorated_definition" => {
            let decorators = children(node).into_iter().filter(|part| part.kind() == "decorator");
            definition(l, node.child_by_field_name("definition")?, decorators.map(|part| l.term(part)).collect())
        }
        "import_statement" | "import_from_statement" => import(l, node),
        _ => return None,
    })
}

fn several(mut items: Vec<Term>) -> Term {
    if items.len() == 1 { items.remove(0) } else { Term::new(Tag::List, "tuple", items) }
}

/// A pattern of `match`, in the shape that Rust's have.
fn pattern(l: &Lowering, node: Node, depth: u32) -> Term {
    let parts = || children(node).into_iter().map(|part| pattern(l, part, depth + 1)).collect::<Vec<_>>();
    match node.kind() {
        _ if depth > 16 => l.tokens(node),
        "case_pattern" => parts().pop().unwrap_or_else(|| Term::name("_")),
        "list_pattern" | "tuple_pattern" => Term::of(Tag::List, parts()),
        "union_pattern" => Term::other("or_pattern", parts()),
        "dotted_name" => {
            parts().into_iter().reduce(|owner, name| owner.attr(name.text())).unwrap_or_else(Term::nothing)
        }
        "integer" | "float" if node.prev_sibling().is_some_and(|sign| sign.kind() == "-") => unary("-", l.term(node)),
        kind if kind.ends_with("_pattern") => l.tokens(node),
        _ => l.term(node),
    }
}

fn definition(l: &Lowering, node: Node, decorators: Vec<Term>) -> Term {
    let name = l.word(node, "name");
    let outer = l.outer.take();
    let body = l.field(node, "body");
    l.outer.replace(outer);
    let value = if node.kind() == "class_definition" {
        class(name, l.all_in(node, "superclasses"), body, decorators)
    } else {
        let asynchronous = child(node, "async").map(|_| Term::string("async"));
        func(name, parameters(l, node), body, decorators.into_iter().chain(asynchronous).collect())
    };
    bind(name, l.placed(value, node))
}

fn parameters(l: &Lowering, node: Node) -> Vec<Term> {
    let all = node.child_by_field_name("parameters").map(children).unwrap_or_default();
    (all.into_iter().filter(|part| !part.kind().ends_with("separator")))
        .map(|part| match part.kind() {
            "default_parameter" | "typed_default_parameter" => param(l.field(part, "name"), l.field(part, "value")),
            "typed_parameter" => param(l.first(part), Term::nothing()),
            _ => param(l.term(part), Term::nothing()),
        })
        .collect()
}

/// The two sides of `value as name`.
fn aliased(l: &Lowering, node: Option<Node>) -> (Term, Term) {
    match node {
        Some(node) if node.kind() == "as_pattern" => (l.first(node), l.field(node, "alias")),
        Some(node) if node.kind() == "parenthesized_expression" => aliased(l, children(node).first().copied()),
        Some(node) => (l.term(node), Term::nothing()),
        None => (Term::nothing(), Term::nothing()),
    }
}

fn attempt(l: &Lowering, node: Node) -> Term {
    let clause = |kind| child(node, kind).map_or_else(Term::nothing, |clause| l.term(clause));
    let mut parts = vec![l.field(node, "body"), clause("else_clause"), clause("finally_clause")];
    for handler in children(node).into_iter().filter(|part| part.kind().starts_with("except")) {
        let (types, name) = aliased(l, children(handler).into_iter().find(|part| part.kind() != "block"));
        let body = child(handler, "block").map_or_else(Term::nothing, |body| l.term(body));
        parts.push(Term::of(Tag::Handler, [types, name, body]));
    }
    Term::of(Tag::Try, parts)
}

fn import(l: &Lowering, node: Node) -> Term {
    let from = node.child_by_field_name("module_name").map(|module| Term::leaf(Tag::Import, l.text(module)));
    let mut bindings: Vec<Term> = (fields(node, "name").into_iter())
        .map(|item| {
            let alias = item.child_by_field_name("alias").map(|alias| l.text(alias));
            let name = if alias.is_some() { l.word(item, "name") } else { l.text(item) };
            let top = name.split('.').next().unwrap_or(name);
            match (&from, alias) {
                (Some(module), _) => bind(alias.unwrap_or(name), module.clone().attr(name)),
                (None, Some(alias)) => bind(alias, Term::leaf(Tag::Import, name)),
                (None, None) => bind(top, Term::leaf(Tag::Import, top)),
            }
        })
        .collect();
    bindings.extend(from.filter(|_| child(node, "wildcard_import").is_some()).map(|all| Term::of(Tag::Glob, [all])));
    Term::of(Tag::Block, bindings)
}

fn comprehension(l: &Lowering, node: Node) -> Term {
    let mut element = l.field(node, "body");
    let mut conditions = Vec::new();
    let mut nested = false;
    for clause in children(node).into_iter().skip(1).rev() {
        if clause.kind() == "if_clause" {
            conditions.push(l.first(clause));
            continue;
        }
        let condition = Term::of(Tag::And, std::mem::take(&mut conditions));
        let inner = if nested { Term::of(Tag::Spread, [element]) } else { element };
        element = Term::of(Tag::Gather, [l.field(clause, "left"), l.field(clause, "right"), condition, inner]);
        nested = true;
    }
    element
}

fn slice(l: &Lowering, node: Node) -> Term {
    let mut bounds = vec![Term::nothing()];
    let mut cursor = node.walk();
    for part in node.children(&mut cursor) {
        match bounds.last_mut() {
            Some(bound) if part.is_named() => *bound = l.term(part),
            _ => bounds.push(Term::nothing()),
        }
    }
    Term::op("slice", bounds)
}

fn string(l: &Lowering, node: Node) -> Term {
    let prefix = node.child(0).map_or("", |start| l.text(start)).to_ascii_lowercase();
    let mut parts = Vec::new();
    for part in children(node) {
        match part.kind() {
            "string_content" => {
                let text = if prefix.contains('r') { l.text(part).to_owned() } else { unescape(l.text(part)) };
                let text = if prefix.contains('f') { text.replace("{{", "{").replace("}}", "}") } else { text };
                parts.push(Term::string(&text));
            }
            "interpolation" => {
                let form = format!("{}{}", l.word(part, "type_conversion"), l.word(part, "format_specifier"));
                let value = l.field(part, "expression");
                parts.push(if form.is_empty() { value } else { Term::op(&form, [value]) });
            }
            _ => {}
        }
    }
    let text = match parts.as_slice() {
        [] => Term::string(""),
        [only] if only.is(Tag::Str) => only.clone(),
        _ => Term::of(Tag::Template, parts),
    };
    if prefix.contains('b') { Term::op("bytes", [text]) } else { text }
}
