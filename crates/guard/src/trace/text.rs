//! Works out texts that are put together from pieces.

use crate::term::{Tag, Term, keyword};

pub(super) fn call(call: &Term) -> Option<Term> {
    let texts = |items: &[Term]| -> Option<Vec<String>> {
        items.iter().map(|item| item.is(Tag::Str).then(|| item.text().to_owned())).collect()
    };
    let receiver = call[0].kids().first().filter(|_| call[0].is(Tag::Attr));
    let text = receiver.filter(|text| text.is(Tag::Str)).map(Term::text);
    let joined = |list: &Term, between: &Term| {
        Some(texts(list.kids()).filter(|_| list.is(Tag::List) && between.is(Tag::Str))?.join(between.text()))
    };
    let made = match (call.word(), call.arguments()) {
        ("join", [given]) => joined(given, receiver?).or_else(|| joined(receiver?, given))?,
        ("Join", [list, between]) => joined(list, between)?,
        ("concat!", pieces) => texts(pieces)?.concat(),
        ("dedent", [block]) if block.is(Tag::Str) && !call[0].marks().own => dedented(block.text()),
        ("indoc!", [block]) if block.is(Tag::Str) => dedented(block.text().strip_prefix('\n').unwrap_or(block.text())),
        ("lower" | "toLowerCase" | "to_lowercase", []) => text?.to_lowercase(),
        ("strip" | "trim", []) => text?.trim().to_owned(),
        ("lstrip" | "trimStart" | "trim_start", []) => text?.trim_start().to_owned(),
        ("repeat", [count]) => return repeated(receiver?, count),
        _ => return None,
    };
    Some(Term::string(&made))
}

pub(super) fn repeated(text: &Term, count: &Term) -> Option<Term> {
    let count = usize::try_from(count.as_integer()?).ok()?;
    (text.is(Tag::Str) && text.text().len().saturating_mul(count) < 10_000)
        .then(|| Term::string(&text.text().repeat(count)))
}

fn dedented(text: &str) -> String {
    let indent = |line: &str| line.len() - line.trim_start_matches([' ', '\t']).len();
    let margin = text.lines().filter(|line| !line.trim().is_empty()).map(indent).min().unwrap_or(0);
    let lines = text.split('\n').map(|line| if line.trim().is_empty() { "" } else { &line[margin..] });
    lines.collect::<Vec<_>>().join("\n")
}

/// The pieces of Python's `text.format(…)`, as an f-string would have them.
pub(super) fn formatted(text: &str, arguments: &[Term]) -> Option<Vec<Term>> {
    let mut next = arguments.iter();
    let mut pieces = Vec::new();
    let mut rest = text;
    while let Some((before, after)) = rest.split_once('{') {
        let (hole, after) = after.split_once('}')?;
        let (name, form) = hole.split_at(hole.find(['!', ':']).unwrap_or(hole.len()));
        let value = match name.parse::<usize>() {
            Ok(place) => arguments.get(place)?,
            Err(_) if name.is_empty() => next.next()?,
            Err(_) => keyword(arguments, name)?,
        };
        pieces.extend([
            Term::string(before),
            if form.is_empty() { value.clone() } else { Term::op(form, [value.clone()]) },
        ]);
        rest = after;
    }
    pieces.push(Term::string(rest));
    Some(pieces)
}
