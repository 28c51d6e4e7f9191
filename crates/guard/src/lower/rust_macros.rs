//! Reads through Rust's macros: the standard ones by their meaning, and a file's own by expanding them.

use std::collections::HashMap;

use super::lowering::{Lowering, child, func, hoisted};
use super::rust_items::{self, is_test_item};
use crate::syntax::{Language, Node, Parsed, ancestors, children, descendants, is_comment};
use crate::term::{Tag, Term};

/// An expansion that is longer than this is compared as tokens.
const MAX_EXPANSION: usize = 200_000;

/// One rule of a `macro_rules!`.
pub(super) struct Rule {
    pattern: Vec<Token>,
    body: Vec<Token>,
}

#[derive(Clone, PartialEq)]
enum Token {
    Word(String),
    /// Its opening bracket, and what is between the brackets.
    Group(char, Vec<Token>),
    /// A name with its `$`, and the kind of fragment if this is a pattern.
    Variable(String, String),
    /// What is repeated, and the separator.
    Repeat(Vec<Token>, String),
}

/// What each variable took: one fragment, or one for each round of its repetition.
type Captures = HashMap<String, Vec<String>>;

/// The macros that test code defines, and any that takes the name of an assertion. For `shipped` code, all.
/// Those of another file than the `own` hold from its first line.
pub(super) fn definitions(parsed: &Parsed, own: bool, shipped: bool) -> HashMap<String, Vec<Rule>> {
    let mut macros: HashMap<String, Vec<Rule>> = HashMap::new();
    let library =
        children(parsed.root()).into_iter().any(|item| item.kind() == "mod_item" && is_test_item(parsed, item));
    for node in descendants(parsed.root()).filter(|node| node.kind() == "macro_definition") {
        let name = parsed.field(node, "name");
        let for_tests = std::iter::once(node).chain(ancestors(node)).any(|item| is_test_item(parsed, item));
        if library && !shipped && !for_tests && !name.contains("assert") {
            continue;
        }
        let rules = children(node).into_iter().filter_map(|rule| {
            let side = |field| Some(inside(parsed, rule.child_by_field_name(field)?, 0));
            Some(Rule { pattern: side("left")?, body: side("right")? })
        });
        // Two tests may each define a macro of one name, so the line keeps them apart.
        macros.insert(format!("{name} {}", if own { node.start_position().row + 1 } else { 0 }), rules.collect());
    }
    macros
}

fn inside(parsed: &Parsed, group: Node, depth: u32) -> Vec<Token> {
    let mut cursor = group.walk();
    let parts: Vec<Node> = group.children(&mut cursor).filter(|part| !is_comment(*part)).collect();
    let repeat = group.kind().starts_with("token_repetition");
    let end = if repeat { parts.iter().rposition(|part| part.kind() == ")") } else { parts.len().checked_sub(1) };
    let inner = parts.get(1 + usize::from(repeat)..end.unwrap_or(0)).unwrap_or_default();
    let token = |part: &Node| {
        let text = parsed.text(*part);
        match part.kind() {
            _ if depth > 32 => Token::Word(text.to_owned()),
            "token_tree" | "token_tree_pattern" => {
                Token::Group(text.chars().next().unwrap_or('('), inside(parsed, *part, depth + 1))
            }
            "token_repetition" | "token_repetition_pattern" => {
                let separator = text.rsplit(')').next().unwrap_or_default().trim_end_matches(['*', '+', '?']);
                Token::Repeat(inside(parsed, *part, depth + 1), separator.trim().to_owned())
            }
            "token_binding_pattern" => {
                Token::Variable(parsed.field(*part, "name").to_owned(), parsed.field(*part, "type").to_owned())
            }
            "metavariable" => Token::Variable(text.to_owned(), String::new()),
            _ => Token::Word(text.to_owned()),
        }
    };
    inner.iter().map(token).collect()
}

/// Matches the start of `input`, and tells how many tokens that took.
fn capture(pattern: &[Token], input: &[Token], captures: &mut Captures) -> Option<usize> {
    let is = |token: Option<&Token>, text: &str| matches!(token, Some(Token::Word(word)) if word == text);
    let mut at = 0;
    for expected in pattern {
        match (expected, input.get(at)) {
            (Token::Repeat(inner, separator), _) => loop {
                let mut round = Captures::new();
                let Some(taken) = capture(inner, &input[at..], &mut round).filter(|taken| *taken > 0) else { break };
                round.into_iter().for_each(|(name, values)| captures.entry(name).or_default().extend(values));
                at += taken;
                if !separator.is_empty() && !is(input.get(at), separator) {
                    break;
                }
                at += usize::from(!separator.is_empty());
            },
            (Token::Variable(name, kind), Some(_)) => {
                let ends = |token: &Token| [",", ";", "=>"].iter().any(|end| is(Some(token), end));
                let single = matches!(kind.as_str(), "ident" | "tt" | "block" | "lifetime");
                let length = if single { 1 } else { input[at..].iter().take_while(|token| !ends(token)).count() };
                let text =
                    transcribe(input.get(at..at + length).filter(|taken| !taken.is_empty())?, &Captures::new(), None);
                let text = if kind == "expr" && length > 1 { format!("({text})") } else { text };
                captures.entry(name.clone()).or_default().push(text);
                at += length;
            }
            (Token::Group(open, inner), Some(Token::Group(found, given))) if open == found => {
                capture(inner, given, captures).filter(|taken| *taken == given.len())?;
                at += 1;
            }
            (word, Some(found)) if word == found => at += 1,
            _ => return None,
        }
    }
    Some(at)
}

fn rounds(tokens: &[Token], captures: &Captures) -> usize {
    let count = |token: &Token| match token {
        Token::Variable(name, _) => captures.get(name).map_or(0, Vec::len),
        Token::Group(_, inner) | Token::Repeat(inner, _) => rounds(inner, captures),
        Token::Word(_) => 0,
    };
    tokens.iter().map(count).max().unwrap_or(0)
}

fn transcribe(tokens: &[Token], captures: &Captures, round: Option<usize>) -> String {
    let spell = |token: &Token| match token {
        Token::Word(word) => word.clone(),
        Token::Group(open, inner) => {
            let close = ")]}".chars().nth("([{".find(*open).unwrap_or(0)).unwrap_or(')');
            format!("{open}{}{close}", transcribe(inner, captures, round))
        }
        Token::Variable(name, _) if name == "$crate" => "crate".to_owned(),
        Token::Variable(name, _) => {
            let values = captures.get(name).map_or(&[][..], Vec::as_slice);
            values.get(round.unwrap_or(0)).or(values.first()).cloned().unwrap_or_default()
        }
        Token::Repeat(inner, separator) => {
            let each = (0..rounds(inner, captures)).map(|round| transcribe(inner, captures, Some(round)));
            each.collect::<Vec<_>>().join(&format!("{separator} "))
        }
    };
    tokens.iter().map(spell).collect::<Vec<_>>().join(" ").replace("' ", "'")
}

/// The parts of `text` between separators that are outside brackets.
pub(super) fn split(text: &str, separator: char) -> Vec<&str> {
    let mut depth = 0;
    let at_top = |character: char| {
        depth += i32::from("([{".contains(character)) - i32::from(")]}".contains(character));
        character == separator && depth == 0
    };
    text.split(at_top).filter(|part| !part.is_empty()).collect()
}

/// Parses `body` as the inside of a block, if it is one.
fn block(l: &Lowering, body: &str, at: Node) -> Option<Vec<Term>> {
    let parsed = Parsed::new(Language::Rust, format!("fn f() {{ {body}\n}}"));
    let block = parsed.root().named_child(0)?.child_by_field_name("body").filter(|_| !parsed.root().has_error())?;
    Some(rust_items::items(&l.within(&parsed, at), block))
}

fn expression(l: &Lowering, text: &str, at: Node) -> Option<Term> {
    block(l, text, at)?.pop().filter(|last| last.is(Tag::Tail)).map(|last| last[0].clone())
}

fn between<'a>(l: &Lowering<'a>, tokens: Node) -> &'a str {
    let text = l.text(tokens);
    text.get(1..text.len().saturating_sub(1)).unwrap_or_default()
}

/// A macro's or an attribute's arguments. Those that are no expressions are one argument, of tokens.
pub(super) fn arguments(l: &Lowering, tokens: Node) -> Vec<Term> {
    let call = expression(l, &format!("f({}\n)", between(l, tokens)), tokens).filter(|call| call.is(Tag::Call));
    let named = |argument: &Term| match argument.tag() {
        Tag::Assign => Term::new(Tag::Keyword, argument[0].text(), vec![argument[1].clone()]),
        _ => argument.clone(),
    };
    call.map_or_else(|| vec![l.tokens(tokens)], |call| call.arguments().iter().map(named).collect())
}

pub(super) fn invocation(l: &Lowering, node: Node) -> Term {
    let path = l.field(node, "macro");
    let name = path.word();
    let Some(tokens) = child(node, "token_tree") else { return l.generic(node) };
    if let Some(expanded) = expand(l, name, tokens) {
        return expanded;
    }
    let known = match name {
        "vec" => expression(l, &format!("[{}\n]", between(l, tokens)), node),
        "matches" | "assert_matches" => {
            matches(l, tokens).map(|m| if name == "matches" { m } else { Term::of(Tag::Assert, [m]) })
        }
        "format" => format(&arguments(l, tokens)),
        "cfg" => Some(Term::name("cfg").call([Term::string(between(l, tokens))])),
        _ if l.shipped && ancestors(node).any(|outer| matches!(outer.kind(), "const_item" | "static_item")) => None,
        _ if ancestors(node).all(|outer| outer.kind() != "function_item") => Some(items(l, name, tokens)),
        _ => None,
    };
    known.unwrap_or_else(|| Term::name(&format!("{name}!")).call(arguments(l, tokens)))
}

fn expand(l: &Lowering, name: &str, tokens: Node) -> Option<Term> {
    let line = |key: &String| key.strip_prefix(name)?.strip_prefix(' ')?.parse::<u32>().ok();
    let earlier =
        l.macros.iter().filter_map(|(key, rules)| Some((line(key).filter(|line| *line <= l.line(tokens))?, rules)));
    let (_, rules) = earlier.max_by_key(|(line, _)| *line)?;
    let input = inside(l.parsed, tokens, 0);
    let text = rules.iter().find_map(|rule| {
        let mut captures = Captures::new();
        capture(&rule.pattern, &input, &mut captures).filter(|taken| *taken == input.len())?;
        Some(transcribe(&rule.body, &captures, None))
    });
    let expanded =
        text.filter(|text| text.len() < MAX_EXPANSION && l.may_expand()).and_then(|text| block(l, &text, tokens));
    Some(expanded.map_or_else(
        || {
            let rules = rules.iter().map(|rule| Term::string(&spelled(&rule.body)));
            Term::of(Tag::Assert, [Term::other("macro", rules.chain([l.tokens(tokens)]).collect::<Vec<_>>())])
        },
        |statements| Term::of(Tag::Block, statements),
    ))
}

fn spelled(tokens: &[Token]) -> String {
    let spell = |token: &Token| match token {
        Token::Word(word) | Token::Variable(word, _) => word.clone(),
        Token::Group(_, inner) | Token::Repeat(inner, _) => format!("({})", spelled(inner)),
    };
    tokens.iter().map(spell).collect::<Vec<_>>().join(" ")
}

/// A macro among items, which may make tests. What cannot be read as items is held to its tokens, piece by piece.
fn items(l: &Lowering, name: &str, tokens: Node) -> Term {
    if let Some(items) = block(l, between(l, tokens), tokens).filter(|items| items.iter().any(|item| item.is(Tag::Let)))
    {
        let test = |item: &Term| match item.kids() {
            [_, function] if name == "quickcheck" && function.is(Tag::Func) => hoisted(
                function.text(),
                func(function.text(), function[0].kids().to_vec(), function[1].clone(), vec![Term::string("test")]),
            ),
            _ => item.clone(),
        };
        return Term::of(Tag::Block, items.iter().map(test).collect::<Vec<_>>());
    }
    if matches!(name, "lazy_static" | "thread_local" | "include" | "doctest" | "compile_error") {
        return Term::nothing();
    }
    let all = inside(l.parsed, tokens, 0);
    let ends = |token: &Token| matches!(token, Token::Group('{', _)) || *token == Token::Word(";".to_owned());
    let tests = all.split_inclusive(ends).map(|piece| {
        let words: Vec<&str> = piece
            .iter()
            .filter_map(|token| if let Token::Word(word) = token { Some(word.as_str()) } else { None })
            .collect();
        let title = words
            .iter()
            .skip_while(|word| words.contains(&"fn") && **word != "fn")
            .find(|word| **word != "fn" && **word != "#");
        let claim = Term::other(name, [Term::string(&spelled(piece).replace(" ,)", ")"))]);
        let body = l.placed(Term::of(Tag::Assert, [claim]), tokens);
        let title = title.copied().unwrap_or(name);
        hoisted(title, l.placed(func(title, Vec::new(), body, vec![Term::string("test")]), tokens))
    });
    Term::of(Tag::Block, tests.collect::<Vec<_>>())
}

fn matches(l: &Lowering, tokens: Node) -> Option<Term> {
    let all = inside(l.parsed, tokens, 0);
    let mut parts =
        all.split(|token| *token == Token::Word(",".to_owned())).map(|part| transcribe(part, &Captures::new(), None));
    let text = format!("match {} {{ {} => true }}", parts.next()?, parts.next()?);
    let lowered = expression(l, &text, tokens)?;
    let subject = lowered.parts().find(|part| part.is(Tag::Let))?[1].clone();
    let condition = lowered.parts().filter(|part| part.is(Tag::If)).last()?[0].clone();
    let against = |matches: &Term| Term::of(Tag::Matches, [subject.clone(), matches[1].clone()]);
    Some(if condition.is(Tag::And) {
        Term::of(Tag::And, [against(&condition[0]), condition[1].clone()])
    } else {
        against(&condition)
    })
}

/// `format!`, with its arguments put in their places whether they are named inside the text or after it.
fn format(arguments: &[Term]) -> Option<Term> {
    let (template, given) = arguments.split_first().filter(|(template, _)| template.is(Tag::Str))?;
    let text = template.text().replace("{{", "\u{1}").replace("}}", "\u{2}");
    let plain = |text: &str| Term::string(&text.replace('\u{1}', "{").replace('\u{2}', "}"));
    let mut next = given.iter();
    let mut parts = Vec::new();
    let mut rest = text.as_str();
    while let Some((before, after)) = rest.split_once('{') {
        let (hole, after) = after.split_once('}')?;
        let (name, form) = hole.split_once(':').unwrap_or((hole, ""));
        let value = match name.parse::<usize>() {
            Ok(index) => given.get(index)?.clone(),
            Err(_) if name.is_empty() => next.next()?.clone(),
            Err(_) => crate::term::keyword(given, name).cloned().unwrap_or_else(|| Term::name(name)),
        };
        parts.extend([plain(before), if form.is_empty() { value } else { Term::op(&format!(":{form}"), [value]) }]);
        rest = after;
    }
    parts.push(plain(rest));
    Some(Term::of(Tag::Template, parts))
}
