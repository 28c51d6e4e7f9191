//! Rust's expressions and patterns as terms. Borrowing is dropped, since it never changes what a test claims.

use super::literal::{number, unary, unescape};
use super::lowering::{Lowering, child, pair, scope};
use super::{rust_items, rust_macros};
use crate::syntax::{Node, children};
use crate::term::{Tag, Term};

const NUMBER_TYPES: &[&str] =
    &["usize", "isize", "u128", "i128", "u64", "i64", "u32", "i32", "u16", "i16", "u8", "i8", "f32", "f64"];
/// Methods that give the same value, or the same items, in another wrapping.
const TRANSPARENT: &[&str] =
    &["iter", "into_iter", "copied", "cloned", "to_owned", "to_vec", "as_str", "as_slice", "as_ref", "as_deref"];

pub(super) fn term(l: &Lowering, node: Node) -> Option<Term> {
    value(l, node).or_else(|| control(l, node)).or_else(|| pattern(l, node))
}

fn value(l: &Lowering, node: Node) -> Option<Term> {
    let text = l.text(node);
    Some(match node.kind() {
        "identifier" | "type_identifier" | "primitive_type" | "self" | "crate" | "super" => Term::name(text),
        "integer_literal" | "float_literal" => {
            let suffixes = NUMBER_TYPES.iter().filter(|suffix| !(text.starts_with("0x") && suffix.starts_with('f')));
            number(suffixes.filter_map(|suffix| text.strip_suffix(suffix)).next().unwrap_or(text))
        }
        "boolean_literal" => Term::bool(text == "true"),
        "string_literal" | "raw_string_literal" => {
            let inner = text.get(text.find('"')? + 1..text.rfind('"')?)?;
            let string = Term::string(&if node.kind() == "string_literal" { cooked(inner) } else { inner.to_owned() });
            if text.starts_with('b') { Term::op("bytes", [string]) } else { string }
        }
        "char_literal" => Term::op("char", [Term::string(&unescape(text))]),
        "parenthesized_expression" | "unsafe_block" | "const_block" => l.first(node),
        "reference_expression" => l.field(node, "value"),
        "generic_function" => generic(l, node, "function"),
        "generic_type" | "generic_type_with_turbofish" => generic(l, node, "type"),
        "scoped_identifier" | "scoped_type_identifier" => {
            let outer = l.field(node, "path");
            let outer = if outer.is(Tag::Path) { outer.kids().to_vec() } else { vec![outer] };
            let outer = outer.into_iter().filter(|segment| !segment.is(Tag::Nothing));
            Term::of(Tag::Path, outer.chain([Term::name(l.word(node, "name"))]).collect::<Vec<_>>())
        }
        "unit_expression" => Term::nothing(),
        "tuple_expression" => Term::new(Tag::List, "tuple", l.all(node)),
        "array_expression" if node.child_by_field_name("length").is_some() => Term::op("repeat", l.all(node)),
        "array_expression" => Term::of(Tag::List, l.all(node)),
        "struct_expression" => {
            // The defaults are written last, and give way to the other fields.
            let mut fields = l.all_in(node, "body");
            fields.sort_by_key(|field| !field.is(Tag::Spread));
            Term::new(Tag::Record, l.field(node, "name").word(), fields)
        }
        "field_initializer" => pair(l.word(node, "field"), l.field(node, "value")),
        "shorthand_field_initializer" => pair(text, Term::name(text)),
        "base_field_initializer" => Term::of(Tag::Spread, [l.first(node)]),
        "field_expression" => match l.word(node, "field").parse::<usize>() {
            Ok(index) => Term::of(Tag::Index, [l.field(node, "value"), Term::number(index)]),
            Err(_) => l.field(node, "value").attr(l.word(node, "field")),
        },
        "index_expression" => match l.all(node).as_slice() {
            [whole, all] if all.is_a(Tag::Op, "range") && all.kids().iter().all(|end| end.is(Tag::Nothing)) => {
                whole.clone()
            }
            [object, key] => Term::of(Tag::Index, [object.clone(), key.clone()]),
            _ => return None,
        },
        "range_expression" => range(l, node),
        "call_expression" => call(l, node),
        "try_expression" => l.first(node).attr("unwrap").call([]),
        "await_expression" => Term::of(Tag::Await, [l.first(node)]),
        "binary_expression" => l.binary(node),
        "unary_expression" => unary(text.get(..1)?, l.first(node)),
        "closure_expression" => rust_items::function(l, node, Vec::new()),
        "macro_invocation" => rust_macros::invocation(l, node),
        _ => return None,
    })
}

fn control(l: &Lowering, node: Node) -> Option<Term> {
    Some(match node.kind() {
        "source_file" => rust_items::module(l, "", node, Vec::new()),
        "block" => scope(rust_items::items(l, node)),
        "async_block" => Term::other("async", [l.first(node)]),
        "expression_statement" | "else_clause" => l.first(node),
        "empty_statement" | "label" => Term::nothing(),
        "let_declaration" => {
            let (pattern, value) = (l.field(node, "pattern"), l.field(node, "value"));
            match node.child_by_field_name("alternative") {
                Some(other) => {
                    Term::of(Tag::If, [Term::of(Tag::Matches, [value, pattern]), Term::nothing(), l.term(other)])
                }
                None => Term::of(Tag::Let, [pattern, value]),
            }
        }
        "assignment_expression" | "compound_assignment_expr" => {
            l.assignment(l.word(node, "operator"), l.field(node, "left"), l.field(node, "right"))
        }
        "let_condition" => Term::of(Tag::Matches, [l.field(node, "value"), l.field(node, "pattern")]),
        "let_chain" => Term::of(Tag::And, l.all(node)),
        "if_expression" => {
            tail(Term::of(Tag::If, ["condition", "consequence", "alternative"].map(|part| l.field(node, part))))
        }
        "match_expression" => tail(arms(l, node)?),
        "for_expression" => scope([Term::of(Tag::For, ["pattern", "value", "body"].map(|part| l.field(node, part)))]),
        "while_expression" | "loop_expression" => {
            scope([Term::of(Tag::While, [l.field(node, "condition"), l.field(node, "body")])])
        }
        "return_expression" => Term::of(Tag::Return, [l.first(node)]),
        "break_expression" => Term::leaf(Tag::Break, ""),
        "continue_expression" => Term::leaf(Tag::Continue, ""),
        _ => return None,
    })
}

/// In a pattern a name is a binding, so constructors and constants are given as opaque words.
fn pattern(l: &Lowering, node: Node) -> Option<Term> {
    let parts = || {
        let mut cursor = node.walk();
        let kind = node.child_by_field_name("type");
        let parts = node.children(&mut cursor).filter(|part| part.is_named() || part.kind() == "_");
        parts.filter(|part| Some(*part) != kind && !part.is_extra()).map(|part| l.term(part)).collect::<Vec<_>>()
    };
    Some(match node.kind() {
        "_" => Term::name("_"),
        "mut_pattern" | "ref_pattern" | "reference_pattern" => parts().pop()?,
        "tuple_pattern" | "slice_pattern" => Term::of(Tag::List, parts()),
        "remaining_field_pattern" => Term::of(Tag::Spread, [Term::name("_")]),
        "tuple_struct_pattern" => Term::other(l.field(node, "type").word(), parts()),
        "struct_pattern" => Term::new(Tag::Record, l.field(node, "type").word(), parts()),
        "field_pattern" => {
            let name = l.word(node, "name");
            pair(name, node.child_by_field_name("pattern").map_or_else(|| Term::name(name), |inner| l.term(inner)))
        }
        _ => return None,
    })
}

/// A scope for what a condition binds, whose value is that of `choice`.
fn tail(choice: Term) -> Term {
    scope([Term::of(Tag::Tail, [choice])])
}

/// A string's value. A backslash at a line's end also takes the next line's indentation.
fn cooked(text: &str) -> String {
    let pieces =
        text.split("\\\n").enumerate().map(|(index, piece)| if index == 0 { piece } else { piece.trim_start() });
    unescape(&pieces.collect::<String>())
}

/// A name with type arguments. They pick what is tested, as in `parse::<u8>`, unless they only say what to collect.
fn generic(l: &Lowering, node: Node, field: &str) -> Term {
    let plain = l.field(node, field);
    let types = l.word(node, "type_arguments");
    if types.contains('_') || matches!(plain.word(), "collect" | "sum" | "Vec") {
        return plain;
    }
    let types = node.child_by_field_name("type_arguments").into_iter().flat_map(children);
    let types = types.map(|kind| l.text(kind).rsplit("::").next().unwrap_or_default().split_whitespace().collect());
    let types = Term::leaf(Tag::Other, &types.collect::<Vec<String>>().join(","));
    Term::new(Tag::Op, "typed", vec![plain, types])
}

fn call(l: &Lowering, node: Node) -> Term {
    let mut arguments = l.all_in(node, "arguments");
    let mut callee = l.field(node, "function");
    if callee.is_a(Tag::Op, "typed") {
        arguments.push(Term::new(Tag::Keyword, "type", vec![callee[1].clone()]));
        callee = callee[0].clone();
    }
    match (callee.tag(), callee.text(), arguments.len()) {
        (Tag::Attr, method, 0) if TRANSPARENT.contains(&method) => callee[0].clone(),
        (Tag::Attr, "expect", 1) => callee[0].clone().attr("unwrap").call([]),
        (Tag::Attr, "unwrap_or_else", 1) if only_panics(&arguments[0]) => callee[0].clone().attr("unwrap").call([]),
        (Tag::Attr, "expect_err", 1) => callee[0].clone().attr("unwrap_err").call([]),
        _ => callee.call(arguments),
    }
}

fn only_panics(code: &Term) -> bool {
    match (code.tag(), code.kids()) {
        (Tag::Func, [_, body, _]) | (Tag::Return | Tag::Block | Tag::Tail, [body]) => only_panics(body),
        _ => code.word() == "panic!",
    }
}

fn range(l: &Lowering, node: Node) -> Term {
    let operator = child(node, "..").or(child(node, "..=")).map_or(0, |operator| operator.start_byte());
    let (before, after): (Vec<Node>, Vec<Node>) =
        children(node).into_iter().partition(|end| end.start_byte() < operator);
    let [start, end] = [before, after].map(|side| side.first().map_or_else(Term::nothing, |end| l.term(*end)));
    Term::op("range", [start, if child(node, "..=").is_some() { Term::op("+", [end, Term::number(1)]) } else { end }])
}

fn arms(l: &Lowering, node: Node) -> Option<Term> {
    let subject = Term::name("matched value");
    let mut arms = Vec::new();
    for arm in children(node.child_by_field_name("body")?) {
        arms.extend([arm_condition(l, arm.child_by_field_name("pattern")?, &subject), l.field(arm, "value")]);
    }
    let held = Term::of(Tag::Let, [subject, l.field(node, "value")]);
    Some(Term::of(Tag::Block, [held, Term::of(Tag::Tail, [l.placed(Term::of(Tag::If, arms), node)])]))
}

fn arm_condition(l: &Lowering, pattern: Node, subject: &Term) -> Term {
    let shape = pattern.child(0).map_or_else(|| Term::name("_"), |shape| l.term(shape));
    let matches = Term::of(Tag::Matches, [subject.clone(), shape]);
    match pattern.child_by_field_name("condition") {
        Some(condition) => Term::of(Tag::And, [matches, l.term(condition)]),
        None => matches,
    }
}
