//! The faults that a language's query allows: stubs, small changes to a line, and deleted statements put back.

use std::collections::HashSet;
use std::ops::Range;

use crate::Mutant;
use crate::instrument::{Edit, Layer};
use crate::language::fill;
use crate::outline::Outline;
use crate::syntax::{Id, Match, Syntax};

/// The most bytes that are copied or shown for one mutant, so that cost grows in step with the file.
const COPY_LIMIT: usize = 2000;

pub(crate) struct Candidate {
    /// Its points are not known yet.
    pub mutant: Mutant,
    pub unit: usize,
    pub edit: Edit,
}

pub(crate) fn stub(syntax: &Syntax, outline: &Outline, unit: usize) -> Option<Candidate> {
    let (function, name) = (outline.units[unit].node, outline.units[unit].name(syntax)?);
    let found = syntax.role(function, "stub").filter(|_| !outline.contexts[function].is_fixed)?;
    let (body, to) = (syntax.role(function, "function")?.node("body")?, found.setting("to")?);

    // A body that does nothing, or does what the stub does, has no stub.
    let words = |text: &str| -> Vec<String> {
        text.split(|it: char| !it.is_alphanumeric())
            .filter(|it| !matches!(*it, "" | "return"))
            .map(Into::into)
            .collect()
    };
    let is_code = |id: &Id| outline.contexts[*id].unit.is_some() && !outline.contexts[*id].is_noise;
    let tokens = syntax.inside(body).filter(is_code).filter(|id| syntax.is_token(*id));
    let own: Vec<String> = tokens.flat_map(|id| words(syntax.source(id))).take(16).collect();
    if own.is_empty() || own == words(to) {
        return None;
    }

    let around = shown(syntax, syntax.nodes[name].byte_range())?;
    let start = syntax.nodes[body].start_byte();
    let signature = syntax.children(function).take_while(|id| *id != body).filter(|id| !syntax.nodes[*id].is_extra());
    let end = signature.last().map_or(start, |id| syntax.nodes[id].end_byte());
    let after = format!("{} {to}", one_line(syntax.text.get(around.start..end)?));
    let edit = Edit::in_body(syntax, outline, body, &fill(found.setting("wrap")?, &[("to", to)]));
    let (line, before) = (syntax.line(name), one_line(&syntax.text[around]));
    Some(Candidate { mutant: Mutant { is_stub: true, line, before, after, ..Mutant::default() }, unit, edit })
}

/// Every mutant on these lines of these units, the most telling first. `with_minor` includes those that would make poor notes.
pub(crate) fn on_lines<'a>(
    syntax: &'a Syntax,
    outline: &'a Outline,
    lines: &'a HashSet<(usize, u32)>,
    with_minor: bool,
) -> impl Iterator<Item = Candidate> {
    syntax.captured("mutate").filter_map(move |(target, found)| {
        let (context, line) = (outline.contexts[target], syntax.line(target));
        let (unwraps, is_boundary) = (found.node("inner").is_some(), found.setting("boundary").is_some());
        let is_minor = context.is_minor || unwraps || (is_boundary && !has_limit(syntax, syntax.parent(target)?));
        let is_wanted = !context.is_fixed && (with_minor || !is_minor);
        let unit = context.unit.filter(|unit| is_wanted && lines.contains(&(*unit, line)))?;
        if is_boundary && syntax.is(syntax.parent(target)?, "tie") {
            return None;
        }
        let bytes = syntax.nodes[target].byte_range();
        let around = shown(syntax, bytes.clone())?;
        let to = replacement(syntax, found, target)?;
        let edit = if let Some(template) = found.setting("wrap") {
            let edit = Edit::around(syntax, outline, target, template);
            if found.setting("alone").is_some() {
                is_alone(syntax, target).then(|| edit.on(Layer::Line))?
            } else {
                edit
            }
        } else {
            let mut own = syntax.ancestors(target).take_while(|id| outline.contexts[*id].unit == Some(unit));
            let (switch, found) = own.find_map(|id| Some((id, syntax.role(id, "switch")?)))?;
            let changes: Vec<_> =
                found.node("replace").zip(found.setting("with")).into_iter().chain([(target, &*to)]).collect();
            Edit::around(syntax, outline, switch, found.setting("wrap")?).with(copy(syntax, switch, &changes)?)
        };
        let after =
            one_line(&[&syntax.text[around.start..bytes.start], &to, &syntax.text[bytes.end..around.end]].concat());
        let (before, after) = (one_line(&syntax.text[around]), after.trim_start_matches([';', ' ']).to_owned());
        Some(Candidate {
            mutant: Mutant {
                is_boundary,
                unwraps,
                is_early: context.is_early,
                line,
                before,
                after,
                ..Mutant::default()
            },
            unit,
            edit,
        })
    })
}

/// Whether a comparison is with a limit that somebody chose, as in `grams > 500` or `size < MAX_SIZE`. Where two variables
/// are equal, as in `end > start`, both answers tend to lead to the same result.
fn has_limit(syntax: &Syntax, comparison: Id) -> bool {
    let limit = regex!(r"^(\w+(\.|::))*([A-Z][A-Z\d_]+|([2-9]|\d[\d_.]+)\w*)$");
    syntax.children(comparison).any(|operand| limit.is_match(syntax.source(operand)))
}

/// Puts the statement `gone` of the old file back before `unit`.
pub(crate) fn restore(syntax: &Syntax, outline: &Outline, unit: usize, old: &Syntax, gone: Id) -> Option<Candidate> {
    let (found, next) = (old.role(gone, "restore")?, outline.units[unit].node);
    let is_defined = |id: Id| !old.is_identifier(id) || syntax.text.contains(old.source(id));
    if outline.units[unit].is_function || syntax.indent(next).is_none() || !old.inside(gone).all(is_defined) {
        return None;
    }
    let (statement, start) = (copy(old, gone, &[])?, syntax.nodes[next].start_byte());
    let before = one_line(&syntax.text[shown(syntax, start..start)?]);
    let after = format!("{}; {before}", statement.trim_end_matches(';'));
    let edit = Edit::around(syntax, outline, next, found.setting("wrap")?).with(statement).on(Layer::Line);
    Some(Candidate { mutant: Mutant { line: syntax.line(next), before, after, ..Mutant::default() }, unit, edit })
}

fn replacement(syntax: &Syntax, found: &Match, target: Id) -> Option<String> {
    let text = syntax.source(target);
    if let Some(to) = found.setting("to") {
        return Some(to.to_owned());
    }
    if let Some(inner) = found.node("inner") {
        return Some(syntax.source(inner).to_owned());
    }
    if let Some(not) = found.setting("negate") {
        let is_operator =
            |id: Id| !syntax.nodes[id].is_named() && !syntax.source(id).contains(['.', '!', '(', ')', '[', ']']);
        return Some(match syntax.children(target).next() {
            Some(first) if syntax.source(first) == not.trim() => text[not.trim().len()..].trim_start().to_owned(),
            _ if syntax.children(target).any(|id| is_operator(id) || syntax.source(id).starts_with("!=")) => {
                format!("{not}({text})")
            }
            _ => format!("{not}{text}"),
        });
    }
    if let Some(pairs) = found.setting("swap") {
        let mut pairs = pairs.split(',').filter_map(|pair| pair.split_once(" to "));
        return pairs.find(|(from, _)| from.trim() == text).map(|(_, to)| to.to_owned());
    }
    if let Some(quoted) = text.find(['"', '\'']).map(|start| &text[start..]) {
        let is_tripled = quoted.len() >= 6 && quoted.starts_with(&quoted[..1].repeat(3));
        let (open, close) = text.split_at(text.len() - if is_tripled { 3 } else { 1 });
        return Some(format!("{open}X{close}"));
    }
    let (digits, rest) = text.split_at(text.find(|it: char| !it.is_ascii_digit() && it != '_').unwrap_or(text.len()));
    if digits.starts_with('0') && !rest.is_empty() && !rest.starts_with('.') {
        return None;
    }
    // Downwards, so that it still fits its type, but never to zero, which may be a divisor.
    let number: u128 = digits.replace('_', "").parse().ok()?;
    Some(format!("{}{rest}", if number < 2 { number + 1 } else { number - 1 }))
}

/// Whether a statement shares its lines with no other.
fn is_alone(syntax: &Syntax, id: Id) -> bool {
    syntax.indent(id).is_some() && !syntax.text[syntax.nodes[id].end_byte()..].trim_start().starts_with(';')
}

/// A node's source on one line and without comments, with some nodes inside it replaced.
fn copy(syntax: &Syntax, id: Id, changes: &[(Id, &str)]) -> Option<String> {
    if syntax.source(id).len() > COPY_LIMIT {
        return None;
    }
    let (mut copy, mut end, mut at) = (String::new(), syntax.nodes[id].start_byte(), id);
    while at < syntax.inside(id).end {
        let (node, to) = (syntax.nodes[at], changes.iter().find(|(target, _)| *target == at).map(|(_, to)| *to));
        // Line ends may be what separates the statements of a block.
        if syntax.is(at, "block") && syntax.source(at).contains('\n') {
            return None;
        }
        if to.is_none() && node.child_count() > 0 && !node.is_extra() && !syntax.is(at, "string") {
            at += 1;
            continue;
        }
        if !node.is_extra() {
            copy.extend([if node.start_byte() > end { " " } else { "" }, to.unwrap_or(syntax.source(at))]);
            end = node.end_byte();
        }
        at = syntax.inside(at).end;
    }
    (!copy.contains('\n')).then_some(copy)
}

/// The whole lines that a range of bytes touches, unless they are too long to show.
fn shown(syntax: &Syntax, bytes: Range<usize>) -> Option<Range<usize>> {
    let is_in_line = |byte: &&u8| **byte != b'\n';
    let before = syntax.text.as_bytes()[..bytes.start].iter().rev().take(COPY_LIMIT).take_while(is_in_line).count();
    let after = syntax.text.as_bytes()[bytes.end..].iter().take(COPY_LIMIT).take_while(is_in_line).count();
    Some(bytes.start - before..bytes.end + after).filter(|lines| lines.len() < COPY_LIMIT)
}

fn one_line(text: &str) -> String {
    text.lines().map(str::trim).collect::<Vec<_>>().join(" ")
}
