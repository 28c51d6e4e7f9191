//! Failing tests for the JavaScript and TypeScript runners.

use crate::canary::{Anchor, Canaries, Frame, NAME, Style, arguments};
use crate::tree::{Node, Parsed, ancestors, children, descendants};

/// Functions of `node:assert` and its kin, and methods of a test's context.
const FUNCTIONS: &[(&str, &str)] = &[
    ("equal equals strictEqual is same strictSame", "<got>, <want>"),
    ("deepEqual deepStrictEqual", "[<got>], [<want>]"),
    ("notEqual notStrictEqual not", "<got>, <got>"),
    ("notDeepEqual notDeepStrictEqual", "[<got>], [<got>]"),
    ("ok assert true truthy isTrue", "<got> > <want>"),
    ("false falsy notOk isFalse", "<got> < <want>"),
    ("match regex", "\"<got>\", /<want>/"),
    ("throws", "function () {}"),
];
/// What to hand to `expect`, and then to the matcher, with `|` between them.
const MATCHERS: &[(&str, &str)] = &[
    ("toBe toEqual toStrictEqual toBeCloseTo toBeGreaterThan toBeGreaterThanOrEqual", "<got>|<want>"),
    ("equal equals eq eql above", "<got>|<want>"),
    ("toBeLessThan toBeLessThanOrEqual below", "<want>|<got>"),
    ("toBeTruthy", "<got> > <want>|"),
    ("toBeFalsy toBeNull toBeUndefined", "<got>|"),
    ("toBeDefined", "undefined|"),
    ("toContain toContainEqual toHaveLength include contain lengthOf", "[<got>]|<want>"),
    ("toMatch match", "\"<got>\"|/<want>/"),
    ("toMatchObject", "{ n: <got> }|{ n: <want> }"),
    ("toThrow toThrowError throw", "function () {}|"),
];
const CHAI_WORDS: &[&str] = &["to", "be", "have", "deep"];

impl Canaries for super::JavaScript {
    fn anchors(&self, file: &Parsed) -> Vec<Anchor> {
        descendants(file.root())
            .filter(|node| node.kind() == "call_expression")
            .filter_map(|call| anchor(file, call))
            .collect()
    }
}

/// `test` or `it`, whether the call is plain or goes through a modifier or a table.
fn declarer<'a>(file: &'a Parsed, call: Node) -> Option<&'a str> {
    let callee = (call.kind() == "call_expression").then(|| file.field(call, "function"))?;
    let mut parts = callee.split(['(', '`']).next()?.split('.');
    let root = parts.next().filter(|root| ["test", "it", "specify"].contains(root))?;
    parts.all(|part| ["concurrent", "serial", "sequential", "each", "for"].contains(&part)).then_some(root)
}

fn anchor(file: &Parsed, call: Node) -> Option<Anchor> {
    let declarer = declarer(file, call)?;
    let statement =
        call.parent().filter(|node| node.kind() != "await_expression").or_else(|| call.parent()?.parent())?;
    let listed = statement.kind() == "expression_statement"
        && matches!(statement.parent()?.kind(), "program" | "statement_block");
    // A failing subtest would fail the real test around it.
    if !listed || ancestors(call).any(|outer| self::declarer(file, outer).is_some()) {
        return None;
    }
    let given = children(call.child_by_field_name("arguments")?);
    let title = given.first().filter(|node| matches!(node.kind(), "string" | "template_string"))?;
    let callback = *given.iter().find(|node| matches!(node.kind(), "arrow_function" | "function_expression"))?;
    let first = callback
        .child_by_field_name("parameter")
        .or_else(|| callback.child_by_field_name("parameters")?.named_child(0));
    let tabled = file.field(call, "function").contains(['(', '`']);
    let context = first.filter(|_| !tabled).map_or("", |node| file.text(node));

    let outer = file.indent(statement);
    // Many `test` scripts lint first, and some compile with type checks.
    let exempt = if std::ptr::eq(file.language, &super::JAVASCRIPT) { "" } else { "/* @ts-ignore */" };
    // A linter that is set to ES5 cannot parse an arrow, whatever is disabled.
    let (keyword, arrow) = if callback.kind() == "arrow_function" { ("", "=> ") } else { ("function ", "") };
    let frame = |parameter: &str| {
        let head = format!(
            "\n{outer}/* eslint-disable */ /* prettier-ignore */\n{outer}{declarer}(\"{NAME}\", {keyword}({parameter}) {arrow}{{{exempt}\n{outer}  "
        );
        Frame(head, format!(";\n{outer}}});"))
    };
    let calls = descendants(callback).filter(|node| node.kind() == "call_expression");
    let styles = calls.filter_map(|call| style(file, call, callback, context, &frame)).collect();
    let fallback = frame("").style("throw", "throw new Error(\"expected <got> to be <want>\")");
    Some(Anchor::new(&fixed_words(file.text(*title)), statement, styles, fallback))
}

/// The longest stretch of a title that is reported as it is written.
fn fixed_words(literal: &str) -> String {
    let mut pieces = literal[1..literal.len().max(2) - 1].split(['\\', '%', '$']);
    let first = pieces.next().unwrap_or_default();
    let later = pieces.filter_map(|piece| Some(piece.split_once(if piece.starts_with('{') { '}' } else { ' ' })?.1));
    later.chain([first]).map(str::trim).max_by_key(|piece| piece.len()).unwrap_or_default().into()
}

fn style(file: &Parsed, call: Node, callback: Node, context: &str, frame: &dyn Fn(&str) -> Frame) -> Option<Style> {
    let mut chain = Vec::new();
    let mut start = call.child_by_field_name("function")?;
    while start.kind() == "member_expression" {
        chain.insert(0, file.field(start, "property"));
        start = start.child_by_field_name("object")?;
    }
    let (root, label, assertion) = if start.kind() == "call_expression" {
        let (matcher, links) = chain.split_last()?;
        let (subject, expected) = arguments(MATCHERS, matcher)?.split_once('|')?;
        let plain = file.field(start, "function") == "expect" && links.iter().all(|link| CHAI_WORDS.contains(link));
        let chain = plain.then(|| chain.join("."))?;
        ("expect", format!("expect.{chain}"), format!("expect({subject}).{chain}({expected})"))
    } else {
        let root = (start.kind() == "identifier").then(|| file.text(start))?;
        let (method, links) = chain.split_last().unwrap_or((&root, &[]));
        let known = has_word(context, root) || root == "assert" || is_from_assert(file, root);
        let arguments = arguments(FUNCTIONS, method)
            .filter(|_| known && links.iter().all(|link| ["assert", "strict"].contains(link)))?;
        let callee = [&[root], chain.as_slice()].concat().join(".");
        (root, callee.clone(), format!("{callee}({arguments})"))
    };
    let binds = |node: Node| node.kind() == "variable_declarator" && has_word(file.field(node, "name"), root);
    if descendants(callback).any(binds) {
        return None;
    }
    if !has_word(context, root) {
        return Some(frame("").style(&label, &assertion));
    }
    // A context that is destructured may also ask for fixtures, which this test has no use for.
    let parameter = if context.starts_with('{') { format!("{{ {root} }}") } else { context.into() };
    let end = if file.text(callback).contains(&format!("{root}.end("))
        || file.text(callback).contains(&format!("{root}.plan("))
    {
        format!("; {root}.end?.()")
    } else {
        String::new()
    };
    Some(frame(&parameter).style(&label, &format!("{assertion}{end}")))
}

fn has_word(text: &str, word: &str) -> bool {
    text.split(|c: char| !c.is_alphanumeric() && c != '_' && c != '$').any(|part| part == word)
}

fn is_from_assert(file: &Parsed, name: &str) -> bool {
    let imports = children(file.root()).into_iter().filter(|node| node.kind() != "expression_statement");
    imports.map(|node| file.text(node)).any(|text| {
        let named = |(before, _): (&str, &str)| {
            has_word(before, name) && !before.contains(['\n', ';'])
                || text.starts_with("import") && has_word(text, name)
        };
        ["'assert", "\"assert", "node:assert"].iter().filter_map(|module| text.split_once(module)).any(named)
    })
}
