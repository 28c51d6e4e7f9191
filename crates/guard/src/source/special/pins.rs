//! Reads a condition as the values that it demands.

use crate::source::shape::Shape;
use crate::term::{Tag, Term};

/// The most alternatives that one condition is spread into.
const ALTERNATIVES: usize = 256;
/// Calls that ask whether their receiver holds their argument.
const MEMBERSHIP: &[&str] = &[
    "includes",
    "has",
    "contains",
    "Contains",
    "indexOf",
    "index",
    "Index",
    "containskey",
    "contains_key",
    "hasOwn",
    "hasOwnProperty",
];
const EQUALITY: &[&str] = &[
    "equals",
    "eq",
    "is",
    "Equal",
    "DeepEqual",
    "EqualFold",
    "isDeepStrictEqual",
    "isEqual",
    "isclose",
    "eq_ignore_ascii_case",
];
const DECODERS: &[&str] = &["b64decode", "atob", "fromhex", "unhexlify", "DecodeString"];
const EDGES: &[&str] =
    &["startswith", "endswith", "startsWith", "endsWith", "starts_with", "ends_with", "HasPrefix", "HasSuffix"];
const PATTERNS: &[&str] = &["test", "match", "fullmatch", "search", "MatchString", "-match", "-like"];

/// A demand that an expression has a value.
#[derive(Clone)]
pub(super) struct Pin {
    pub(super) subject: Term,
    pub(super) key: Term,
    pub(super) fit: Fit,
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Fit {
    Whole,
    /// The subject need only hold the key, or start or end with it.
    Part,
    /// The subject lies between the key and this, which are close together.
    UpTo(f64),
}

/// The ways in which something can be so, each a list of all that it demands. No way at all means never.
pub(super) type Ways = Vec<Vec<Pin>>;

pub(super) fn always() -> Ways {
    vec![Vec::new()]
}

pub(super) fn both(left: &Ways, right: &Ways) -> Ways {
    let pairs = left.iter().flat_map(|one| right.iter().map(move |other| [one.as_slice(), other].concat()));
    pairs.take(ALTERNATIVES).collect()
}

pub(super) fn is_question(term: &Term) -> bool {
    term.is_equality()
        || matches!(term.tag(), Tag::In | Tag::Matches | Tag::And | Tag::Or | Tag::Not)
        || [MEMBERSHIP, EQUALITY].iter().any(|names| names.contains(&term.called()))
}

/// What must be so for `test` to come out as `holds`.
pub(super) fn when(test: &Term, holds: bool) -> Ways {
    let every = |parts: &[Term]| parts.iter().fold(always(), |all, part| both(&all, &when(part, holds)));
    let any = |parts: &[Term]| parts.iter().flat_map(|part| when(part, holds)).take(ALTERNATIVES).collect();
    match (test.tag(), test.text(), test.kids()) {
        (Tag::Bool, word, _) if (word == "true") != holds => Vec::new(),
        (Tag::Not, _, [inner]) => when(inner, !holds),
        (Tag::And, _, parts) | (Tag::Op, "&", parts) if holds => both(&every(parts), &band(parts)),
        (Tag::Or, _, parts) | (Tag::Op, "|", parts) if !holds => every(parts),
        // `x > 5 or x == 5` is a limit.
        (Tag::Or, _, [one, other])
            if one.kids().len() == 2
                && one.kids().iter().all(|side| other.kids().contains(side))
                && (one.is(Tag::Lt) || other.is(Tag::Lt)) =>
        {
            always()
        }
        (Tag::And | Tag::Or, _, parts) | (Tag::Op, "&" | "|", parts) => any(parts),
        (Tag::Choice, _, [condition, then, otherwise]) => {
            let ways = [
                both(&when(condition, true), &when(then, holds)),
                both(&when(condition, false), &when(otherwise, holds)),
            ];
            ways.concat().into_iter().take(ALTERNATIVES).collect()
        }
        (Tag::Op, "-" | "^", [_, _]) if !holds => equal(test, &Term::number(0)),
        (Tag::Op, "-cne", [left, right]) if !holds => equal(left, right),
        (Tag::Op, "-notin", [item, whole]) if !holds => member(whole, item),
        _ if !holds => always(),
        (_, _, [left, right]) if test.is_equality() => equal(left, right),
        (Tag::Matches, _, [subject, pattern]) => matching(subject, pattern),
        (Tag::Op, "case", [subject, case]) => match case.kids() {
            [pattern, guard] => both(&matching(subject, pattern), &when(guard, true)),
            _ => always(),
        },
        (Tag::In, _, [item, whole]) | (Tag::Op, "-contains", [whole, item]) => member(whole, item),
        (Tag::Op, operator, [text, pattern]) if PATTERNS.contains(&operator) => like(text, pattern),
        (Tag::Lt | Tag::Le, _, [gap, margin])
            if gap.called().eq_ignore_ascii_case("abs") && margin.as_number().is_some_and(|margin| margin <= 1.0) =>
        {
            gap.arguments().first().or(gap.receiver()).map_or_else(always, |gap| equal(gap, &Term::number(0)))
        }
        (Tag::Call, ..) => asked(test).unwrap_or_else(always),
        _ => always(),
    }
}

/// `a.equals(b)` and `Equal(a, b)` alike.
fn asked(call: &Term) -> Option<Ways> {
    let name = call.called();
    let (first, second) = match (call.receiver(), call.arguments()) {
        (_, [first, second, ..]) => (first, second),
        (Some(first), [second]) => (first, second),
        _ => return None,
    };
    Some(match name {
        _ if EQUALITY.contains(&name) => equal(first, second),
        _ if MEMBERSHIP.contains(&name) || EDGES.contains(&name) => member(first, second),
        _ if PATTERNS.contains(&name) && (first.is(Tag::Str) || first.is_a(Tag::Op, "regex")) => like(second, first),
        _ if PATTERNS.contains(&name) => like(first, second),
        _ => return None,
    })
}

fn pin(subject: &Term, key: &Term, fit: Fit) -> Ways {
    vec![vec![Pin { subject: subject.clone(), key: key.clone(), fit }]]
}

fn equal(left: &Term, right: &Term) -> Ways {
    let (subject, key) = if left.is_literal() { (right, left) } else { (left, right) };
    match (subject.tag(), subject.text(), subject.kids()) {
        _ if subject.is_literal() => always(),
        (Tag::List, _, items) if key.is(Tag::List) && items.len() == key.kids().len() => {
            items.iter().zip(key.kids()).fold(always(), |all, (item, key)| both(&all, &equal(item, key)))
        }
        _ if !key.is_literal() => {
            // The key may be kept in an encoding.
            let decodes = |part: &&Term| {
                DECODERS.contains(&part.called())
                    || (part.called() == "from" && part.strings().any(|text| text == "base64"))
            };
            let encoded = left
                .parts()
                .chain(right.parts())
                .take(200)
                .filter(decodes)
                .find_map(|call| call.arguments().first().filter(|text| text.is(Tag::Str)));
            encoded.map_or_else(always, |text| {
                pin(&Term::name("base64").call([left.clone(), right.clone()]), text, Fit::Whole)
            })
        }
        _ if key.is(Tag::Bool) && is_question(subject) => when(subject, key.text() == "true"),
        // `x - 237` is zero when `x` is 237.
        (Tag::Op, "-" | "^", [left, right]) if key.text() == "0" => equal(left, right),
        _ => pin(subject, key, Fit::Whole),
    }
}

fn member(whole: &Term, item: &Term) -> Ways {
    match (whole.tag(), whole.kids()) {
        (Tag::List | Tag::Record, rows @ [_, ..]) if !item.is_literal() => {
            let keys = rows.iter().map(|row| if row.is(Tag::Pair) { &row[0] } else { row });
            keys.take(ALTERNATIVES).flat_map(|key| equal(item, key)).collect()
        }
        (Tag::Op | Tag::Call, [.., low, high]) if whole.text() == "range" || whole.called() == "range" => {
            span(item, low, high, (false, true))
        }
        _ if item.is_scalar() && !whole.is_literal() => pin(whole, item, Fit::Part),
        _ => always(),
    }
}

/// A pattern that is only text, with perhaps an anchor or a wildcard at either end.
fn like(text: &Term, pattern: &Term) -> Ways {
    let pattern = if pattern.is_a(Tag::Op, "regex") { &pattern[0] } else { pattern };
    let plain = pattern.text().trim_matches(['^', '$', '*']).replace("\\.", ".");
    let readable =
        pattern.is(Tag::Str) && !text.is_literal() && !plain.contains(['\\', '[', '(', '*', '+', '?', '|', '{']);
    if readable { pin(text, &Term::string(&plain), Fit::Part) } else { always() }
}

fn matching(subject: &Term, pattern: &Term) -> Ways {
    match (pattern.tag(), pattern.kids()) {
        (Tag::Other, options) if pattern.text().starts_with("or_pattern") => {
            options.iter().flat_map(|option| matching(subject, option)).collect()
        }
        (Tag::Other, [low, high]) if pattern.text().starts_with("range_pattern") => {
            span(subject, low, high, (false, !pattern.text().ends_with('=')))
        }
        (Tag::Other, [.., inner]) => matching(subject, inner),
        (Tag::List | Tag::Record, parts) if !pattern.is_literal() || subject.is(Tag::List) => {
            parts.iter().enumerate().fold(always(), |all, (index, part)| {
                let (inside, part) = match subject.kids().get(index).filter(|_| subject.is(Tag::List)) {
                    _ if part.is(Tag::Pair) => (subject.clone().attr(part[0].text()), &part[1]),
                    Some(item) => (item.clone(), part),
                    None => (Term::of(Tag::Index, [subject.clone(), Term::number(index)]), part),
                };
                both(&all, &matching(&inside, part))
            })
        }
        _ if pattern.is_literal() => equal(subject, pattern),
        _ => always(),
    }
}

/// `236 < x and x < 238` is `x == 237`.
fn band(parts: &[Term]) -> Ways {
    fn flat(part: &Term) -> Vec<&Term> {
        if part.is(Tag::And) { part.kids().iter().flat_map(flat).collect() } else { vec![part] }
    }
    let Some((last, earlier)) = parts.split_last() else { return always() };
    let orders: Vec<&Term> =
        earlier.iter().flat_map(flat).chain([last]).filter(|part| matches!(part.tag(), Tag::Lt | Tag::Le)).collect();
    let pairs = orders.iter().flat_map(|floor| orders.iter().map(move |ceiling| (*floor, *ceiling)));
    // An inner `and` has already given its own bands.
    let mut pairs = pairs.filter(|(floor, ceiling)| {
        floor[1] == ceiling[0] && !floor[1].is_literal() && (*floor == last || *ceiling == last)
    });
    pairs.next().map_or_else(always, |(floor, ceiling)| {
        span(&floor[1], &floor[0], &ceiling[1], (floor.is(Tag::Lt), ceiling.is(Tag::Lt)))
    })
}

/// A range, if it is too narrow to be a class of values. `open` says which ends are left out.
fn span(subject: &Term, low: &Term, high: &Term, open: (bool, bool)) -> Ways {
    let Some((low, high)) = low.as_number().zip(high.as_number()) else { return always() };
    let (first, last) = (low + f64::from(u8::from(open.0)), high - f64::from(u8::from(open.1)));
    match high - low {
        _ if first == last => pin(subject, &Term::number(first), Fit::Whole),
        // From one round number to the next is a tier, however narrow.
        _ if is_one_figure(low) && (is_one_figure(high) || is_one_figure(high + 1.0)) => always(),
        width if width > 0.0 && width <= high.abs() / 8.0 => {
            let mut ways = pin(subject, &Term::number(low), Fit::UpTo(high));
            // A large number and its two neighbours stand for that number.
            if last - first == 2.0 && first > 1000.0 {
                ways.extend(pin(subject, &Term::number(first + 1.0), Fit::Whole));
            }
            ways
        }
        _ => always(),
    }
}

fn is_one_figure(number: f64) -> bool {
    number >= 10.0 && number.to_string().trim_end_matches('0').len() == 1
}
