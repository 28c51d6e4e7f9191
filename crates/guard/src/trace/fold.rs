//! Works out what can be worked out from values alone.

use std::collections::HashSet;

use super::imports::PRIMITIVES;
use super::{data, mocks, text};
use crate::term::{Tag, Term, keyword, positional};

/// Simplifies a term whose children are already simple.
pub(crate) fn fold(term: Term) -> Term {
    let simpler = match term.tag() {
        Tag::Op => operation(term.text(), term.kids()),
        Tag::Template => Some(template(term.kids())),
        Tag::Index => item(&term[0], &term[1]),
        Tag::Attr => term[0].member(term.text()).cloned(),
        Tag::Call => (call(&term).or_else(|| text::call(&term)))
            .or_else(|| mocks::call(&term))
            .or_else(|| data::read(&term))
            .or_else(|| data::usual_options(&term)),
        Tag::Record => overridden(&term),
        // `rows or []` is a value rather than a condition.
        Tag::Or if term.kids().len() == 2 && matches!(term[1].tag(), Tag::List | Tag::Record) => {
            truth(&term[0]).map(|given| term[usize::from(!given)].clone())
        }
        _ => None,
    };
    simpler.unwrap_or(term)
}

fn operation(operator: &str, operands: &[Term]) -> Option<Term> {
    let textual = |term: &Term| matches!(term.tag(), Tag::Str | Tag::Template);
    match (operator, operands) {
        ("-", [only]) if only.is(Tag::Num) => {
            Some(Term::number(only.text().strip_prefix('-').map_or_else(|| format!("-{}", only.text()), str::to_owned)))
        }
        ("typeof", [value]) => Some(Term::string(match value.tag() {
            Tag::Str => "string",
            Tag::Num => "number",
            Tag::Bool => "boolean",
            Tag::List | Tag::Record => "object",
            Tag::Closure => "function",
            Tag::Null if value.text() == "undefined" => "undefined",
            _ => return None,
        })),
        ("*", [text, count]) if text.is(Tag::Str) => text::repeated(text, count),
        ("|", [left, _]) if left.is(Tag::Record) => merged(operands),
        ("/", [path, name]) if name.is(Tag::Str) && path.is_a(Tag::Op, "/") && path[1].is(Tag::Str) => {
            Some(Term::op("/", [path[0].clone(), Term::string(&format!("{}/{}", path[1].text(), name.text()))]))
        }
        ("??", [value, fallback]) if value.is_literal() => {
            Some(if value.is(Tag::Null) { fallback } else { value }.clone())
        }
        ("+", [left, right]) if is_bytes(left) && is_bytes(right) => Some(template(operands)),
        ("+", [left, right]) if textual(left) || textual(right) => Some(template(operands)),
        ("+", [left, right]) if left.is(Tag::List) && right.is(Tag::List) => {
            Some(Term::new(Tag::List, left.text(), [left.kids(), right.kids()].concat()))
        }
        ("+", [left, right]) if left.is(Tag::List) || right.is(Tag::List) => {
            let items = |side: &Term| {
                if side.is(Tag::List) { side.kids().to_vec() } else { vec![Term::of(Tag::Spread, [side.clone()])] }
            };
            Some(Term::of(Tag::List, [items(left), items(right)].concat()))
        }
        ("%", [text, values]) if text.is(Tag::Str) => fill(
            text.text(),
            &["%s", "%d"],
            if values.is_a(Tag::List, "tuple") { values.kids() } else { &operands[1..] },
        ),
        (_, [left, right]) => {
            let (left, right) = (left.as_integer()?, right.as_integer()?);
            let value = match operator {
                "+" => left.checked_add(right),
                "-" => left.checked_sub(right),
                "*" => left.checked_mul(right),
                "**" => left.checked_pow(right.try_into().ok()?),
                "/" | "//" if left.checked_rem(right) == Some(0) => left.checked_div(right),
                "%" if left >= 0 && right > 0 => Some(left % right),
                _ => None,
            };
            value.map(Term::number)
        }
        _ => None,
    }
}

/// Text with values in its holes, if the holes are all of the plain kinds given.
fn fill(text: &str, holes: &[&str], values: &[Term]) -> Option<Term> {
    let marked = holes.iter().fold(text.to_owned(), |text, hole| text.replace(hole, "\u{1}"));
    let pieces: Vec<&str> = marked.split('\u{1}').collect();
    if pieces.len() != values.len() + 1 || marked.contains(holes.first()?.get(..1)?) {
        return None;
    }
    let rest = values.iter().zip(&pieces[1..]).flat_map(|(value, piece)| [value.clone(), Term::string(piece)]);
    Some(template(&std::iter::once(Term::string(pieces[0])).chain(rest).collect::<Vec<_>>()))
}

fn is_bytes(term: &Term) -> bool {
    term.is_a(Tag::Op, "bytes")
}

fn template(parts: &[Term]) -> Term {
    if parts.len() > 1 && parts.iter().all(|part| is_bytes(part) && part[0].is(Tag::Str)) {
        return Term::op("bytes", [template(&parts.iter().map(|part| part[0].clone()).collect::<Vec<_>>())]);
    }
    let flat =
        parts.iter().flat_map(|part| if part.is(Tag::Template) { part.kids() } else { std::slice::from_ref(part) });
    let mut joined: Vec<Term> = Vec::new();
    for part in flat.filter(|part| !part.is_a(Tag::Str, "")) {
        let plain = part.is(Tag::Str) || part.as_integer().is_some();
        match joined.last_mut() {
            Some(last) if plain && last.is(Tag::Str) && last.text().len() < 100_000 => {
                *last = Term::string(&[last.text(), part.text()].concat())
            }
            _ => joined.push(if plain { Term::string(part.text()) } else { part.clone() }),
        }
    }
    match joined.as_slice() {
        [] => Term::string(""),
        [only] if only.is(Tag::Str) => only.clone(),
        _ => Term::of(Tag::Template, joined),
    }
}

fn is_closed(container: &Term) -> bool {
    matches!(container.tag(), Tag::List | Tag::Record) && !container.kids().iter().any(|item| item.is(Tag::Spread))
}

fn item(container: &Term, key: &Term) -> Option<Term> {
    let items = container.kids();
    match (container.tag(), key.as_integer()) {
        (Tag::Str, Some(place)) if container.text().is_ascii() => {
            Some(Term::string(container.text().get(usize::try_from(place).ok()?..)?.get(..1)?))
        }
        _ if !is_closed(container) => None,
        (Tag::Record, Some(place)) if container.text() == "namedtuple" => {
            items.get(usize::try_from(place).ok()?).map(|pair| pair[1].clone())
        }
        (Tag::Record, _) => {
            items.iter().rev().find(|pair| pair.is(Tag::Pair) && pair[0] == *key).map(|pair| pair[1].clone())
        }
        (_, Some(index)) => {
            items.get(usize::try_from(if index < 0 { index + items.len() as i64 } else { index }).ok()?).cloned()
        }
        _ => None,
    }
}

fn call(call: &Term) -> Option<Term> {
    let receiver = call[0].kids().first();
    match (call.word(), receiver, call.arguments()) {
        ("len", Some(receiver), []) => Some(Term::name("len").call([receiver.clone()])),
        ("range", None, [end]) => Some(Term::op("range", [Term::number(0), end.clone()])),
        ("range", None, [start, end]) => Some(Term::op("range", [start.clone(), end.clone()])),
        ("dict", None, given) if !given.is_empty() && positional(given).is_empty() => {
            Some(Term::of(Tag::Record, pairs(given)))
        }
        ("dict", None, []) => Some(Term::of(Tag::Record, [])),
        ("collect", Some(items), []) if items.is(Tag::List) => Some(items.clone()),
        ("all", Some(promise), [items]) if promise.is_a(Tag::Name, "Promise") && items.is(Tag::List) => {
            Some(items.clone())
        }
        ("split", Some(text), given @ ([] | [_]))
            if text.is(Tag::Str) && given.iter().all(|given| given.is(Tag::Str) && !given.text().is_empty()) =>
        {
            let words: Vec<&str> = given.first().map_or_else(
                || text.text().split_whitespace().collect(),
                |between| text.text().split(between.text()).collect(),
            );
            Some(Term::of(Tag::List, words.into_iter().map(Term::string).collect::<Vec<_>>()))
        }
        ("range", None, [start, end, step]) => {
            let step = usize::try_from(step.as_integer()?).ok().filter(|step| *step > 0)?;
            let all = (start.as_integer()?..end.as_integer()?).step_by(step);
            (all.size_hint().0 <= 100).then(|| Term::of(Tag::List, all.map(Term::number).collect::<Vec<_>>()))
        }
        // Go's and Rust's ways to give a number its type.
        ("int64" | "int32" | "uint" | "uint32" | "uint64" | "float64", None, [number]) if number.is(Tag::Num) => {
            Some(number.clone())
        }
        ("from", Some(kind), [number]) if number.is(Tag::Num) && PRIMITIVES.contains(&kind.text()) => {
            Some(number.clone())
        }
        ("cast", Some(module), [_, value]) if matches!(module.text(), "typing" | "typing_extensions") => {
            Some(value.clone())
        }
        ("type", None, [text]) if text.is(Tag::Str) && !call[0].marks().own => Some(Term::name("str")),
        ("unwrap", Some(option), [])
            if option.is(Tag::Call) && option.kids().len() == 1 && option[0].is_a(Tag::Attr, "ok") =>
        {
            Some(option[0][0].clone().attr("unwrap").call([]))
        }
        ("list", None, []) => Some(Term::of(Tag::List, [])),
        ("list", None, [list]) if list.is_a(Tag::List, "") => Some(list.clone()),
        ("tuple", None, [list]) if list.is(Tag::List) && list.text() != "set" && !call[0].marks().own => {
            Some(Term::new(Tag::List, "tuple", list.kids().to_vec()))
        }
        ("sorted", None, [list])
            if list.is(Tag::List) && !list.kids().is_empty() && list.kids().iter().all(Term::is_scalar) =>
        {
            let mut items = list.kids().to_vec();
            let size = |item: &Term| item.as_number().unwrap_or_default();
            items.sort_by(|a, b| size(a).total_cmp(&size(b)).then(a.text().cmp(b.text())));
            Some(Term::of(Tag::List, items))
        }
        ("str" | "String", None, [error]) | ("to_string" | "toString", Some(error), [])
            if error.is_a(Tag::Other, "raised") =>
        {
            Some(error.clone().attr("message"))
        }
        ("round", None, [number, places @ ..]) if number.is(Tag::Num) => {
            let decimals = number.text().split_once('.').map_or(0, |(_, decimals)| decimals.len() as i64);
            (decimals <= places.first().map_or(Some(0), Term::as_integer)?).then(|| number.clone())
        }
        ("freeze", Some(_), [value]) | ("structuredClone" | "deepcopy", _, [value]) if value.is_literal() => {
            Some(value.with_kids(value.kids().to_vec()))
        }
        ("assign", Some(_), records)
            if records.iter().all(|record| record.is(Tag::Record)) && records.first()?.marks().object == 0 =>
        {
            merged(records)
        }
        ("dict", None, [record, more @ ..]) if record.is(Tag::Record) && positional(more).is_empty() => {
            merged(&[record.clone(), Term::of(Tag::Record, pairs(more))])
        }
        (_, _, given) if call[0].is(Tag::Call) && call[0].word() == "namedtuple" => {
            let names = call[0].arguments().get(1)?;
            let names: Vec<&str> = names
                .parts()
                .flat_map(|part| part.text().split([' ', ',']))
                .filter(|name| !name.is_empty() && *name != "tuple")
                .collect();
            let field = |(place, name): (usize, &str)| {
                Some(Term::of(Tag::Pair, [Term::string(name), keyword(given, name).or(given.get(place))?.clone()]))
            };
            Some(Term::new(Tag::Record, "namedtuple", names.into_iter().enumerate().map(field).collect::<Option<_>>()?))
        }
        ("Map", None, [rows])
            if rows.is(Tag::List) && rows.kids().iter().all(|row| row.is(Tag::List) && row.kids().len() == 2) =>
        {
            Some(Term::op("Map", [rows.clone()]))
        }
        ("set", None, [list]) if list.is(Tag::List) => Some(Term::new(Tag::List, "set", list.kids().to_vec())),
        // Rust's two names for the empty value. Where a type's differ, replay says so.
        ("default", Some(kind), []) if kind.is(Tag::Name) && kind.text().starts_with(char::is_uppercase) => {
            Some(fold(kind.clone().attr("new").call([])))
        }
        ("new", Some(kind), []) if kind.text() == "Vec" => Some(Term::of(Tag::List, [])),
        ("new", Some(kind), []) if kind.text() == "String" => Some(Term::string("")),
        ("from", Some(kind), [text]) if kind.text() == "String" && text.is(Tag::Str) => Some(text.clone()),
        ("to_string" | "into", Some(text), []) if text.is(Tag::Str) => Some(text.clone()),
        ("clone", Some(value), []) if value.is_literal() || is_variant(value) => Some(value.clone()),
        ("format", Some(text), values) if text.is(Tag::Str) => Some(template(&text::formatted(text.text(), values)?)),
        ("Sprintf", _, [text, values @ ..]) if text.is(Tag::Str) => fill(text.text(), &["%s", "%d", "%v"], values),
        ("get", Some(record), [key, rest @ ..])
            if record.is(Tag::Record) && is_closed(record) && !record.kids().is_empty() && key.is_scalar() =>
        {
            item(record, key).or_else(|| rest.first().cloned()).or_else(|| Some(Term::null()))
        }
        _ => None,
    }
}

/// Whether this is a variant of a Rust enum, written out.
fn is_variant(value: &Term) -> bool {
    value.word().starts_with(char::is_uppercase)
        && value.word().contains(char::is_lowercase)
        && value.arguments().iter().all(Term::is_literal)
}

fn pairs(keywords: &[Term]) -> Vec<Term> {
    keywords.iter().map(|given| Term::of(Tag::Pair, [Term::string(given.text()), given[0].clone()])).collect()
}

fn merged(records: &[Term]) -> Option<Term> {
    let all: Vec<Term> = records.iter().flat_map(Term::kids).cloned().collect();
    records.iter().all(|record| record.is(Tag::Record)).then(|| fold(Term::of(Tag::Record, all)))
}

/// A record in which a later value takes the place of an earlier one, as when defaults are spread into it.
fn overridden(record: &Term) -> Option<Term> {
    let pairs = record.kids();
    let mut seen = HashSet::new();
    let mut kept: Vec<Term> =
        pairs.iter().rev().filter(|pair| !pair.is(Tag::Pair) || seen.insert(pair[0].digest())).cloned().collect();
    kept.reverse();
    (kept.len() < pairs.len()).then(|| record.with_kids(kept))
}

/// Whether a name in a Rust pattern takes a value, rather than naming a variant or a constant.
pub(super) fn is_binder(name: &Term) -> bool {
    !name.text().starts_with(char::is_uppercase)
}

/// A pattern without the names that it binds.
pub(super) fn shape(pattern: &Term) -> Term {
    match pattern.tag() {
        Tag::Name if is_binder(pattern) => Term::name("_"),
        Tag::Path => Term::name(pattern.word()),
        _ => pattern.with_kids(pattern.kids().iter().map(shape).collect()),
    }
}

fn fits(value: &Term, shape: &Term) -> Option<bool> {
    let variant = if value.is(Tag::Null) {
        "None"
    } else if value.is(Tag::Record) {
        value.text()
    } else {
        value.word()
    };
    let constructed = variant.starts_with(char::is_uppercase) && variant.contains(char::is_lowercase);
    let all = |values: &[Term]| {
        let parts = values.iter().zip(shape.kids()).take_while(|(_, shape)| !shape.is(Tag::Spread));
        every(parts.map(|(value, shape)| fits(value, shape)))
    };
    match shape.tag() {
        Tag::Name if shape.text() == "_" => Some(true),
        Tag::Name | Tag::Other | Tag::Record if constructed && shape.text().starts_with(char::is_uppercase) => {
            let fields = shape.kids().iter().filter(|part| part.is(Tag::Pair));
            let fields = every(fields.map(|pair| fits(value.member(pair[0].text())?, &pair[1])));
            if variant == shape.text() { every([fields, all(value.arguments())].into_iter()) } else { Some(false) }
        }
        Tag::List if value.is(Tag::List) && value.kids().len() == shape.kids().len() => all(value.kids()),
        Tag::Op if matches!(shape.text(), "char" | "bytes") && value.is_a(Tag::Op, shape.text()) => {
            Some(value == shape)
        }
        _ => (value.is_scalar() && shape.is_scalar()).then(|| value == shape),
    }
}

fn every(mut parts: impl Iterator<Item = Option<bool>>) -> Option<bool> {
    parts
        .try_fold(Some(true), |so_far, part| if part == Some(false) { None } else { Some(so_far.and(part)) })
        .unwrap_or(Some(false))
}

/// A value with its lengths and absolute values worked out.
fn measured(term: &Term) -> Term {
    match (term.word(), term.arguments()) {
        ("len", [text]) if text.is(Tag::Str) && text.text().is_ascii() => Term::number(text.text().len()),
        ("len", [list]) if is_closed(list) => Term::number(list.kids().len()),
        _ => term.clone(),
    }
}

/// Whether a condition holds, if its values alone say.
pub(crate) fn truth(term: &Term) -> Option<bool> {
    let sides = || (measured(&term[0]), measured(&term[1]));
    match term.tag() {
        Tag::Bool => Some(term.text() == "true"),
        Tag::Null => Some(false),
        Tag::Num => Some(term.as_number()? != 0.0),
        Tag::Str => Some(!term.text().is_empty()),
        Tag::List | Tag::Record if is_closed(term) && !term.kids().is_empty() => Some(true),
        Tag::Name if is_error(term) => Some(true),
        Tag::Not => truth(&term[0]).map(|holds| !holds),
        Tag::And => every(term.kids().iter().map(truth)),
        Tag::Or => every(term.kids().iter().map(|part| truth(part).map(|holds| !holds))).map(|none| !none),
        Tag::Same | Tag::Exact | Tag::Eq | Tag::Loose => {
            let (left, right) = sides();
            let built = |side: &Term| {
                is_error(side) || matches!(side.tag(), Tag::Closure | Tag::Type | Tag::List | Tag::Record)
            };
            if (left.is(Tag::Null) && built(&right)) || (right.is(Tag::Null) && built(&left)) {
                return Some(false);
            }
            (left.is_literal() && right.is_literal())
                .then(|| left == right)
                .filter(|equal| *equal || !term.is(Tag::Loose))
        }
        Tag::Lt => Some(sides().0.as_number()? < sides().1.as_number()?),
        Tag::Le => Some(sides().0.as_number()? <= sides().1.as_number()?),
        Tag::In if term[0].is(Tag::Str) && term[1].is(Tag::Str) => Some(term[1].text().contains(term[0].text())),
        Tag::In
            if term[1]
                .kids()
                .iter()
                .any(|item| item.kids().first().filter(|_| item.is(Tag::Pair)).unwrap_or(item) == &term[0]) =>
        {
            is_closed(&term[1]).then_some(true)
        }
        // An instance that a class of the project makes is not a class of errors.
        Tag::In if is_error(&term[0]) && term[1].is(Tag::List) => {
            let is_instance = |item: &Term| {
                item.is(Tag::Call)
                    && item[0].is(Tag::Name)
                    && item[0].marks().own
                    && item.word().starts_with(char::is_uppercase)
            };
            term[1].kids().iter().all(|item| item.is_literal() || is_instance(item)).then_some(false)
        }
        Tag::In => (term[0].is_literal() && term[1].is_literal()).then_some(false),
        Tag::Near => {
            let [left, right, absolute, relative] = [0, 1, 2, 3].map(|index| term[index].as_number());
            Some((left? - right?).abs() <= absolute?.max(relative? * right?.abs()))
        }
        Tag::Matches => fits(&term[0], &term[1]),
        Tag::Call => called(term),
        _ => None,
    }
}

/// Whether a name is that of a class of errors, or of one of Go's fixed errors.
fn is_error(name: &Term) -> bool {
    let text = name.text();
    name.is(Tag::Name)
        && text.starts_with(char::is_uppercase)
        && (text.starts_with("Err") || text.ends_with("Error") || text.ends_with("Exception"))
}

fn called(call: &Term) -> Option<bool> {
    let receiver = call[0].kids().first();
    match (call.word().to_ascii_lowercase().replace('_', "").as_str(), receiver, call.arguments()) {
        ("startswith", Some(text), [start]) if text.is(Tag::Str) && start.is(Tag::Str) => {
            Some(text.text().starts_with(start.text()))
        }
        ("hasprefix", _, [text, start]) if text.is(Tag::Str) && start.is(Tag::Str) => {
            Some(text.text().starts_with(start.text()))
        }
        ("hassuffix", _, [text, end]) if text.is(Tag::Str) && end.is(Tag::Str) => {
            Some(text.text().ends_with(end.text()))
        }
        ("endswith", Some(text), [end]) if text.is(Tag::Str) && end.is(Tag::Str) => {
            Some(text.text().ends_with(end.text()))
        }
        ("search", None, [pattern, text]) if pattern.is(Tag::Str) && text.is(Tag::Str) => {
            Some(regex::Regex::new(pattern.text()).ok()?.is_match(text.text()))
        }
        ("isinstance", None, [value, kind]) => {
            let kinds: &[&str] = match value.tag() {
                Tag::Str => &["str"],
                Tag::Num => &["int", "float"],
                Tag::Bool => &["bool"],
                Tag::Record => &["dict", "Object"],
                Tag::List if value.text().is_empty() => &["list", "Array"],
                Tag::List => &[value.text()],
                _ => &[value.word()],
            };
            (kinds.contains(&kind.word()) && !kind.word().is_empty()).then_some(true)
        }
        ("len", None, [_]) => measured(call).as_number().map(|length| length != 0.0),
        ("isok" | "issome" | "iserr", Some(value), []) if matches!(value.word(), "Ok" | "Some" | "Err") => {
            Some((value.word() == "Err") == (call.word() == "is_err"))
        }
        _ => None,
    }
}
