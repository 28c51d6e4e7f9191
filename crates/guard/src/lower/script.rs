//! The syntax of JavaScript and TypeScript as terms.

use super::literal::{number, unary, unescape};
use super::lowering::{Lowering, bind, child, class, fields, func, hoisted, pair, param, scope};
use crate::syntax::{Node, children};
use crate::term::{Tag, Term};

pub(super) fn term(l: &Lowering, node: Node) -> Option<Term> {
    expression(l, node).or_else(|| statement(l, node))
}

fn expression(l: &Lowering, node: Node) -> Option<Term> {
    let text = l.text(node);
    Some(match node.kind() {
        "identifier" | "this" | "meta_property" => Term::name(text),
        "property_identifier" | "private_property_identifier" => Term::string(text),
        "number" => number(text),
        "true" | "false" => Term::bool(text == "true"),
        "null" | "undefined" => Term::leaf(Tag::Null, text),
        "string" => Term::string(&unescape(text.get(1..text.len() - 1)?)),
        "template_string" => {
            let part = |part: Node| match part.kind() {
                "template_substitution" => l.first(part),
                _ => Term::string(&unescape(l.text(part))),
            };
            Term::of(Tag::Template, children(node).into_iter().map(part).collect::<Vec<_>>())
        }
        "regex" => Term::op("regex", [Term::string(l.word(node, "pattern")), Term::string(l.word(node, "flags"))]),
        "jsx_text" => Term::string(&text.split_whitespace().collect::<Vec<_>>().join(" ")),
        "parenthesized_expression"
        | "as_expression"
        | "satisfies_expression"
        | "non_null_expression"
        | "computed_property_name" => l.first(node),
        "type_assertion" => l.term(*children(node).last()?),
        "array" | "array_pattern" => Term::of(Tag::List, elements(l, node)),
        "object" | "object_pattern" => Term::of(Tag::Record, l.all(node)),
        "pair" | "pair_pattern" => Term::of(Tag::Pair, [l.field(node, "key"), l.field(node, "value")]),
        "shorthand_property_identifier" | "shorthand_property_identifier_pattern" => pair(text, Term::name(text)),
        "object_assignment_pattern" => {
            let name = l.word(node, "left");
            pair(name, param(Term::name(name), l.field(node, "right")))
        }
        "assignment_pattern" => param(l.field(node, "left"), l.field(node, "right")),
        "method_definition" => Term::of(Tag::Pair, [l.field(node, "name"), function(l, node)]),
        "spread_element" | "rest_pattern" => Term::of(Tag::Spread, [l.first(node)]),
        "member_expression" => l.field(node, "object").attr(l.word(node, "property")),
        "subscript_expression" => match l.field(node, "index") {
            key if key.is(Tag::Str) => l.field(node, "object").attr(key.text()),
            key => Term::of(Tag::Index, [l.field(node, "object"), key]),
        },
        "call_expression" => call(l, node)?,
        "new_expression" => l.field(node, "constructor").call(arguments(l, node)),
        "binary_expression" => {
            let sides = || [l.field(node, "left"), l.field(node, "right")];
            match l.word(node, "operator") {
                "===" => Term::of(Tag::Same, sides()),
                "!==" => Term::of(Tag::Same, sides()).negated(),
                "==" => Term::of(Tag::Loose, sides()),
                "!=" => Term::of(Tag::Loose, sides()).negated(),
                "instanceof" => Term::name("isinstance").call(sides()),
                _ => l.binary(node),
            }
        }
        "unary_expression" => match l.word(node, "operator") {
            "delete" => Term::of(Tag::Assign, [l.field(node, "argument"), Term::leaf(Tag::Other, "deleted")]),
            "void" if l.word(node, "argument") == "0" => Term::leaf(Tag::Null, "undefined"),
            operator => unary(operator, l.field(node, "argument")),
        },
        "update_expression" => {
            let operator = if l.word(node, "operator") == "++" { "+=" } else { "-=" };
            l.assignment(operator, l.field(node, "argument"), Term::number(1))
        }
        "ternary_expression" => {
            Term::of(Tag::Choice, ["condition", "consequence", "alternative"].map(|part| l.field(node, part)))
        }
        "sequence_expression" => Term::of(Tag::Block, l.all(node)),
        "assignment_expression" | "augmented_assignment_expression" => assignment(l, node),
        "await_expression" => Term::of(Tag::Await, [l.first(node)]),
        "yield_expression" => Term::of(Tag::Yield, [l.first(node)]),
        "arrow_function" | "function_expression" | "generator_function" => function(l, node),
        "class" => class_of(l, node),
        _ => return None,
    })
}

fn statement(l: &Lowering, node: Node) -> Option<Term> {
    Some(match node.kind() {
        "program" | "lexical_declaration" | "variable_declaration" => Term::of(Tag::Block, l.all(node)),
        "statement_block" => scope(l.all(node)),
        "expression_statement" | "else_clause" | "finally_clause" => l.first(node),
        "labeled_statement" => l.field(node, "body"),
        "empty_statement"
        | "hash_bang_line"
        | "interface_declaration"
        | "type_alias_declaration"
        | "ambient_declaration"
        | "function_signature" => Term::nothing(),
        "variable_declarator" => Term::of(Tag::Let, [l.field(node, "name"), l.field(node, "value")]),
        "function_declaration" | "generator_function_declaration" => hoisted(l.word(node, "name"), function(l, node)),
        "class_declaration" | "abstract_class_declaration" => bind(l.word(node, "name"), class_of(l, node)),
        "return_statement" => Term::of(Tag::Return, [l.first(node)]),
        "throw_statement" => Term::of(Tag::Throw, [l.first(node)]),
        "break_statement" => Term::leaf(Tag::Break, ""),
        "continue_statement" => Term::leaf(Tag::Continue, ""),
        "if_statement" => {
            Term::of(Tag::If, ["condition", "consequence", "alternative"].map(|part| l.field(node, part)))
        }
        "switch_statement" => switch(l, node)?,
        "for_statement" => {
            let [start, condition, update, body] =
                ["initializer", "condition", "increment", "body"].map(|part| l.field(node, part));
            l.counted(start, condition, update, body)
        }
        "for_in_statement" => {
            let sequence = l.field(node, "right");
            let keys = l.word(node, "operator") == "in";
            let sequence = if keys { Term::name("Object").attr("keys").call([sequence]) } else { sequence };
            scope([Term::of(Tag::For, [l.field(node, "left"), sequence, l.field(node, "body")])])
        }
        "while_statement" | "do_statement" => Term::of(Tag::While, [l.field(node, "condition"), l.field(node, "body")]),
        "try_statement" => {
            let mut parts = vec![l.field(node, "body"), Term::nothing(), l.field(node, "finalizer")];
            parts.extend(node.child_by_field_name("handler").map(|handler| {
                Term::of(Tag::Handler, [Term::nothing(), l.field(handler, "parameter"), l.field(handler, "body")])
            }));
            Term::of(Tag::Try, parts)
        }
        "import_statement" => import(l, node),
        "export_statement" => export(l, node),
        _ => return None,
    })
}

/// An array's elements, with a place kept for each hole.
fn elements(l: &Lowering, node: Node) -> Vec<Term> {
    let mut cursor = node.walk();
    let mut elements = Vec::new();
    let mut filled = false;
    for part in node.children(&mut cursor).filter(|part| !part.is_extra() || part.is_error()) {
        if part.is_named() {
            elements.push(l.term(part));
        } else if part.kind() == "," && !filled {
            elements.push(Term::nothing());
        }
        filled = part.is_named();
    }
    elements
}

fn arguments(l: &Lowering, node: Node) -> Vec<Term> {
    let about_types = ["Type", "Assignable", ".type."].iter().any(|word| l.word(node, "function").contains(word));
    let types = node.child_by_field_name("type_arguments").filter(|_| about_types);
    let mut arguments = match node.child_by_field_name("arguments") {
        Some(template) if template.kind() == "template_string" => {
            vec![Term::new(Tag::List, "template", l.term(template).kids().to_vec())]
        }
        _ => l.all_in(node, "arguments"),
    };
    // To a test of types, such as `expectType<T>(value)`, the type is the expected value.
    let written = |types: Node| {
        let each: Vec<_> =
            types.named_children(&mut types.walk()).map(|it| l.tokens(any_in(l, it).unwrap_or(it))).collect();
        Term::other("types", each)
    };
    arguments.extend(types.map(written));
    arguments
}

/// A union that has `any` among its types is `any`.
fn any_in<'t>(l: &Lowering, kind: Node<'t>) -> Option<Node<'t>> {
    match kind.kind() {
        "union_type" => kind.named_children(&mut kind.walk()).find_map(|member| any_in(l, member)),
        _ => (l.text(kind) == "any").then_some(kind),
    }
}

fn call(l: &Lowering, node: Node) -> Option<Term> {
    let arguments = arguments(l, node);
    Some(match (l.word(node, "function"), arguments.as_slice()) {
        ("require" | "import", [path]) if joined(path).is(Tag::Str) => Term::leaf(Tag::Import, joined(path).text()),
        _ => l.term(node.child_by_field_name("function")?).call(arguments),
    })
}

/// A module's name, even if it is written in pieces.
fn joined(path: &Term) -> Term {
    if path.is_a(Tag::Op, "+") {
        crate::trace::fold(path.with_kids(path.kids().iter().map(joined).collect()))
    } else {
        path.clone()
    }
}

fn assignment(l: &Lowering, node: Node) -> Term {
    let (left, right) = (l.field(node, "left"), l.field(node, "right"));
    let exports = Term::name("module").attr("exports");
    if left == exports {
        bind("default", right)
    } else if left.is(Tag::Attr) && (left[0] == exports || left[0].is_a(Tag::Name, "exports")) {
        let exported = bind(left.text(), right);
        Term::of(Tag::Block, [exported])
    } else {
        l.assignment(l.word(node, "operator"), left, right)
    }
}

fn function(l: &Lowering, node: Node) -> Term {
    let declared = node.child_by_field_name("parameters").map(children).unwrap_or_default();
    let parameters = declared.into_iter().chain(node.child_by_field_name("parameter")).filter_map(|part| {
        let typed = part.kind().ends_with("_parameter");
        let term = if typed { param(l.field(part, "pattern"), l.field(part, "value")) } else { l.term(part) };
        let term = if term.is(Tag::Param) { term } else { param(term, Term::nothing()) };
        (!term[0].is_a(Tag::Name, "this")).then_some(term)
    });
    let body = l.field(node, "body");
    let braces = node.child_by_field_name("body").is_some_and(|body| body.kind() == "statement_block");
    let body = if braces { body } else { Term::of(Tag::Return, [body]) };
    let decorators = child(node, "async").map(|_| Term::string("async")).into_iter().collect();
    l.placed(func(l.word(node, "name"), parameters.collect(), body, decorators), node)
}

fn class_of(l: &Lowering, node: Node) -> Term {
    let heritage = child(node, "class_heritage").map(|heritage| child(heritage, "extends_clause").unwrap_or(heritage));
    let members = node.child_by_field_name("body").map(children).unwrap_or_default();
    let members = members.into_iter().map(|member| match member.kind() {
        "method_definition" => bind(l.word(member, "name"), function(l, member)),
        _ => bind(&[l.word(member, "name"), l.word(member, "property")].concat(), l.field(member, "value")),
    });
    let bases = heritage.map(|heritage| l.first(heritage)).into_iter().collect();
    class(l.word(node, "name"), bases, Term::of(Tag::Block, members.collect::<Vec<_>>()), Vec::new())
}

fn switch(l: &Lowering, node: Node) -> Option<Term> {
    let mut arms = Vec::new();
    for arm in children(node.child_by_field_name("body")?) {
        let body = fields(arm, "body").into_iter().map(|part| l.term(part)).filter(|part| !part.is(Tag::Break));
        let value = arm.child_by_field_name("value").map(|value| l.term(value));
        arms.push(value.map_or_else(|| Term::bool(true), |value| Term::of(Tag::Same, [l.field(node, "value"), value])));
        arms.push(scope(body.collect::<Vec<_>>()));
    }
    Some(Term::of(Tag::If, arms))
}

/// Each `name as alias` of an import or export list, taken from `module` or else from this file.
fn specifiers(l: &Lowering, list: Node, module: Option<&Term>) -> Vec<Term> {
    let specifier = |item: Node| {
        let name = l.word(item, "name");
        let alias = item.child_by_field_name("alias").map_or(name, |alias| l.text(alias));
        bind(alias, module.map_or_else(|| Term::name(name), |module| module.clone().attr(name)))
    };
    children(list).into_iter().map(specifier).collect()
}

fn import(l: &Lowering, node: Node) -> Term {
    if let Some(clause) = child(node, "import_require_clause") {
        return Term::of(Tag::Let, [l.first(clause), Term::leaf(Tag::Import, l.field(clause, "source").text())]);
    }
    let module = Term::leaf(Tag::Import, l.field(node, "source").text());
    let Some(clause) = child(node, "import_clause") else { return module };
    let bindings = children(clause).into_iter().flat_map(|part| match part.kind() {
        "named_imports" => specifiers(l, part, Some(&module)),
        "namespace_import" => vec![Term::of(Tag::Let, [l.first(part), module.clone()])],
        _ => vec![bind(l.text(part), module.clone().attr("default"))],
    });
    Term::new(Tag::Block, "hoisted", bindings.collect())
}

fn export(l: &Lowering, node: Node) -> Term {
    let module = node.child_by_field_name("source").map(|source| Term::leaf(Tag::Import, l.term(source).text()));
    let declared = l.field(node, "declaration");
    if let Some(list) = child(node, "export_clause") {
        Term::of(Tag::Block, specifiers(l, list, module.as_ref()))
    } else if let Some(module) = module {
        Term::of(Tag::Glob, [module])
    } else if child(node, "default").is_none() {
        declared
    } else if declared.is(Tag::Let) {
        Term::of(Tag::Block, [declared.clone(), bind("default", declared[0].clone())])
    } else {
        bind("default", l.field(node, "value"))
    }
}
