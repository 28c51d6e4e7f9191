//! PowerShell's syntax as terms. Names are folded to lower case, as the language does.

use super::literal::{binary, number, unary};
use super::lowering::{Lowering, child, func, hoisted, pair, param};
use crate::syntax::{Node, children, descendants};
use crate::term::{Tag, Term};

/// Parameters that take no value, so that the word after one is an argument of its own.
const SWITCHES: &[&str] =
    &["not", "skip", "pending", "focus", "exactly", "passthru", "force", "recurse", "raw", "verifiable"];

pub(super) fn term(l: &Lowering, node: Node) -> Option<Term> {
    expression(l, node).or_else(|| statement(l, node))
}

fn variable(text: &str) -> Term {
    let name = text.to_ascii_lowercase().replace(['{', '}', '$'], "");
    match name.rsplit(':').next().filter(|_| !name.starts_with("env:")).unwrap_or(&name) {
        "true" => Term::bool(true),
        "false" => Term::bool(false),
        "null" => Term::null(),
        "psitem" => Term::name("$_"),
        name => Term::name(&format!("${name}")),
    }
}

fn expression(l: &Lowering, node: Node) -> Option<Term> {
    let text = l.text(node);
    let parts = children(node);
    let member = || child(node, "member_name").map_or_else(String::new, |name| l.text(name).to_ascii_lowercase());
    Some(match node.kind() {
        "variable" if text.starts_with('@') => Term::new(Tag::Spread, "named", vec![variable(&text[1..])]),
        "variable" | "braced_variable" => variable(text),
        "integer_literal" | "real_literal" => number(text),
        "generic_token" | "simple_name" => text.parse::<f64>().map_or_else(|_| Term::string(text), |_| number(text)),
        "verbatim_string_characters" => Term::string(&text.get(1..text.len() - 1)?.replace("''", "'")),
        "expandable_string_literal" => expandable(l, node),
        "type_literal" => Term::name(text.trim_matches(['[', ']']).to_ascii_lowercase().trim_start_matches("system.")),
        "array_literal_expression" | "argument_expression_list" if parts.len() > 1 => Term::of(Tag::List, l.all(node)),
        "array_expression" => {
            let items = l.all_in(node, "statements").into_iter().filter(|item| !item.is(Tag::Nothing));
            let flat = items.flat_map(|item| if item.is(Tag::List) { item.kids().to_vec() } else { vec![item] });
            Term::of(Tag::List, flat.collect::<Vec<_>>())
        }
        "sub_expression" => Term::of(Tag::List, l.all_in(node, "statements")).kids().last()?.clone(),
        "hash_literal_expression" => Term::of(Tag::Record, parts.first().map(|body| l.all(*body)).unwrap_or_default()),
        "hash_entry" => {
            pair(&l.text(*parts.first()?).trim_matches(['\'', '"']).to_ascii_lowercase(), l.term(*parts.last()?))
        }
        "member_access" => l.first(node).attr(&member()),
        "element_access" if parts.len() == 2 => Term::of(Tag::Index, l.all(node)),
        "invokation_expression" => {
            let list = child(node, "argument_list").and_then(|list| list.named_child(0));
            l.first(node).attr(&member()).call(list.map(|list| l.all(list)).unwrap_or_default())
        }
        "cast_expression" => match l.term(*parts.last()?) {
            value if matches!(value.tag(), Tag::Name | Tag::Record) => value,
            value => Term::op("cast", [l.first(node), value]),
        },
        "script_block_expression" => block(l, "", node),
        "expression_with_unary_operator" if node.child_count() == 2 => {
            let operator = l.text(node.child(0)?).to_ascii_lowercase();
            unary(if operator == "-not" { "not" } else { &operator }, l.first(node))
        }
        "assignment_expression" => {
            let assign = l.assignment(l.text(*parts.get(1)?), l.first(node), l.field(node, "value"));
            let shared = ["$script:", "$global:"].iter().any(|prefix| text.to_ascii_lowercase().starts_with(prefix));
            if shared { assign } else { Term::of(Tag::Let, assign.kids()) }
        }
        "range_expression" | "range_argument_expression" if parts.len() == 2 => {
            Term::op("range", [l.first(node), Term::op("+", [l.term(parts[1]), Term::number(1)])])
        }
        kind if kind.ends_with("expression") && node.child_count() == 3 && node.child(0)?.is_named() => {
            let operator = l.text(node.child(1)?).to_ascii_lowercase();
            binary(operator_of(&operator), l.first(node), l.term(*parts.last()?))
        }
        kind if (kind.ends_with("expression") || kind == "string_literal" || kind == "argument_expression_list")
            && parts.len() == 1 =>
        {
            l.first(node)
        }
        _ => return None,
    })
}

fn operator_of(word: &str) -> &str {
    match word {
        "-eq" => "==",
        "-ne" => "!=",
        "-lt" => "<",
        "-le" => "<=",
        "-gt" => ">",
        "-ge" => ">=",
        "-in" => "in",
        "-and" => "and",
        "-or" => "or",
        other => other,
    }
}

fn statement(l: &Lowering, node: Node) -> Option<Term> {
    let parts = children(node);
    let of_kind = |kind: &'static str| {
        descendants(node)
            .filter(move |part| part.kind() == kind && part.parent().and_then(|list| list.parent()) == Some(node))
    };
    Some(match node.kind() {
        "program" | "statement_list" | "statement_block" | "script_block_body" | "named_block_list" | "named_block" => {
            Term::of(Tag::Block, l.all(node))
        }
        "empty_statement" | "param_block" | "block_name" => Term::nothing(),
        "else_clause" | "finally_clause" | "while_condition" | "for_initializer" | "for_condition" | "for_iterator" => {
            l.first(node)
        }
        "pipeline" if parts.len() == 1 => l.first(node),
        "pipeline_chain" => parts.iter().fold(None, |input, stage| Some(self::stage(l, *stage, input)))?,
        "command" => stage(l, node, None),
        "function_statement" => {
            let name = l.text(child(node, "function_name")?).to_ascii_lowercase();
            let name = name.rsplit(':').next()?;
            hoisted(name, block(l, name, node))
        }
        "if_statement" => {
            let mut arms = vec![l.field(node, "condition"), l.term(child(node, "statement_block")?)];
            arms.extend(of_kind("elseif_clause").flat_map(|clause| l.all(clause)));
            arms.push(l.field(node, "else_clause"));
            Term::of(Tag::If, arms)
        }
        "switch_statement" => switch(l, node)?,
        "foreach_statement" if parts.len() == 3 => Term::of(Tag::For, l.all(node)),
        "while_statement" if parts.len() == 2 => Term::of(Tag::While, l.all(node)),
        "for_statement" => {
            let [start, condition, update] =
                ["for_initializer", "for_condition", "for_iterator"].map(|part| l.field(node, part));
            l.counted(start, condition, update, l.term(*parts.last()?))
        }
        "post_increment_expression" => l.assignment("+=", l.first(node), Term::number(1)),
        "try_statement" => {
            let finally = child(node, "finally_clause").map_or_else(Term::nothing, |clause| l.term(clause));
            let handlers = of_kind("catch_clause").map(|clause| {
                let types = child(clause, "catch_type_list").map_or_else(Term::nothing, |types| l.first(types));
                let body = child(clause, "statement_block").map_or_else(Term::nothing, |body| l.term(body));
                Term::of(Tag::Handler, [types, Term::name("$_"), body])
            });
            Term::of(
                Tag::Try,
                [l.first(node), Term::nothing(), finally].into_iter().chain(handlers).collect::<Vec<_>>(),
            )
        }
        "flow_control_statement" => match l.text(node.child(0)?).to_ascii_lowercase().as_str() {
            "break" => Term::leaf(Tag::Break, ""),
            "continue" => Term::leaf(Tag::Continue, ""),
            "throw" => Term::of(Tag::Throw, [l.first(node)]),
            "exit" => Term::new(Tag::Return, "exit", vec![l.first(node)]),
            _ => Term::of(Tag::Return, [l.first(node)]),
        },
        _ => return None,
    })
}

fn switch(l: &Lowering, node: Node) -> Option<Term> {
    let subject = l.first(child(node, "switch_condition")?);
    let by_pattern = child(node, "switch_parameters").is_some();
    let (mut arms, mut otherwise) = (Vec::new(), Term::nothing());
    for clause in children(child(child(node, "switch_body")?, "switch_clauses")?) {
        let (label, body) = (child(clause, "switch_clause_condition")?, l.term(child(clause, "statement_block")?));
        let text = l.text(label).trim();
        let key = match l.first(label) {
            key if !key.is(Tag::Nothing) => key,
            _ => text.parse::<f64>().map_or_else(|_| Term::string(text.trim_matches(['\'', '"'])), |_| number(text)),
        };
        let key = l.placed(key, label);
        match key.tag() {
            _ if text.eq_ignore_ascii_case("default") => otherwise = body,
            Tag::Func => arms.extend([key.call([]), body]),
            _ => arms.extend([binary(if by_pattern { "-match" } else { "==" }, subject.clone(), key), body]),
        }
    }
    arms.push(otherwise);
    Some(Term::of(
        Tag::Block,
        [Term::of(Tag::Let, [Term::name("$_"), subject]), l.placed(Term::of(Tag::If, arms), node)],
    ))
}

fn expandable(l: &Lowering, node: Node) -> Term {
    let plain =
        |from: usize, to: usize| Term::string(&l.parsed.source.get(from..to).unwrap_or_default().replace("`n", "\n"));
    let mut parts = Vec::new();
    let mut at = node.start_byte() + 1;
    for hole in children(node) {
        parts.extend([plain(at, hole.start_byte()), l.term(hole)]);
        at = hole.end_byte();
    }
    let rest = plain(at, node.end_byte() - 1);
    if parts.is_empty() { rest } else { Term::of(Tag::Template, parts.into_iter().chain([rest]).collect::<Vec<_>>()) }
}

/// A script block or a function. What its last statement writes is taken for its value.
fn block(l: &Lowering, name: &str, node: Node) -> Term {
    let body = child(node, "script_block");
    let holders = [Some(node), body, child(node, "ERROR")].into_iter().flatten();
    let lists = holders
        .flat_map(children)
        .filter(|part| matches!(part.kind(), "param_block" | "function_parameter_declaration"));
    let parameters =
        lists.filter_map(|list| child(list, "parameter_list")).flat_map(children).filter_map(|parameter| {
            let default =
                child(parameter, "script_parameter_default").map_or_else(Term::nothing, |value| l.first(value));
            Some(param(variable(l.text(child(parameter, "variable")?)), default))
        });
    let mut statements = body.map(|body| l.all(body)).unwrap_or_default();
    while let Some(last) = statements.pop_if(|last| matches!(last.tag(), Tag::Block | Tag::Nothing)) {
        statements.extend(last.kids().iter().cloned());
    }
    let last = statements.pop().map(|last| Term::of(Tag::Return, [last]));
    let body = Term::of(Tag::Block, statements.into_iter().chain(last).collect::<Vec<_>>());
    l.placed(func(name, parameters.collect(), body, Vec::new()), node)
}

/// One stage of a pipeline. What is piped into a command is its argument `input`.
fn stage(l: &Lowering, node: Node, input: Option<Term>) -> Term {
    if node.kind() != "command" {
        return input.map_or_else(|| l.term(node), |input| Term::op("|", [input, l.term(node)]));
    }
    let name = l.word(node, "command_name").to_ascii_lowercase();
    let mut arguments = command_arguments(l, node);
    let operator = child(node, "command_invokation_operator").map(|operator| l.text(operator));
    if operator == Some(".") || name == "import-module" {
        let written = l.text(node).replace('\\', "/");
        let mut words = written.split(|character: char| character.is_whitespace() || "'\"()".contains(character));
        let file = words.rfind(|word| word.to_ascii_lowercase().contains(".ps")).unwrap_or_default();
        let file = file.split_once("Root/").map_or(file, |(_, relative)| relative);
        return Term::of(Tag::Glob, [Term::leaf(Tag::Import, file)]);
    }
    if let Some((Ok(low), Ok(high))) =
        name.split_once("..").map(|(low, high)| (low.parse::<i32>(), high.parse::<i32>()))
    {
        return Term::op("range", [Term::number(low), Term::number(i64::from(high) + 1)]);
    }
    let term = match (name.as_str(), input, arguments.first()) {
        ("foreach-object" | "foreach" | "%", Some(items), Some(body)) if body.is(Tag::Func) => {
            Term::of(Tag::Gather, [Term::name("$_"), items, Term::bool(true), body.clone().call([])])
        }
        ("out-null", Some(input), _) => input,
        (_, input, _) => {
            arguments.extend(input.map(|input| Term::new(Tag::Keyword, "input", vec![input])));
            let held = node.child_by_field_name("command_name").filter(|_| operator.is_some());
            held.map_or_else(|| Term::name(&name), |held| l.first(held)).call(arguments)
        }
    };
    l.placed(term, node)
}

fn command_arguments(l: &Lowering, command: Node) -> Vec<Term> {
    let elements = command.child_by_field_name("command_elements").map(children).unwrap_or_default();
    let mut elements = elements.into_iter().filter(|part| part.kind() != "command_argument_sep").peekable();
    let mut arguments = Vec::new();
    while let Some(element) = elements.next() {
        let word = l.text(element).trim_matches(['-', ':']).to_ascii_lowercase();
        if element.kind() != "command_parameter" || word.parse::<f64>().is_ok() {
            arguments.push(if element.kind() == "command_parameter" {
                number(l.text(element))
            } else {
                l.term(element)
            });
            continue;
        }
        let joined = l.text(element).ends_with(':') || l.parsed.source[element.end_byte()..].starts_with(':');
        let takes = |next: &Node| {
            let named = next.kind() == "command_parameter" && l.text(*next).parse::<f64>().is_err();
            joined || !(named || SWITCHES.contains(&word.as_str()))
        };
        let value = elements
            .next_if(takes)
            .map(|value| if value.kind() == "command_parameter" { number(l.text(value)) } else { l.term(value) });
        arguments.push(Term::new(Tag::Keyword, &word, vec![value.unwrap_or_else(|| Term::bool(true))]));
    }
    arguments
}
