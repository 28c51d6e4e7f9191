//! Whether one claim is at least as strong as another.

use std::collections::HashMap;

use crate::syntax::Language;
use crate::term::{Tag, Term};
use crate::trace::{fold, normal, truth};

/// Errors that any other is a kind of.
const ANY_ERROR: &[&str] = &["BaseException", "Exception", "Error", "Warning"];
const BUILT_IN_BASES: &[(&str, &str)] = &[
    ("KeyError", "LookupError"),
    ("IndexError", "LookupError"),
    ("ZeroDivisionError", "ArithmeticError"),
    ("OverflowError", "ArithmeticError"),
    ("FileNotFoundError", "OSError"),
    ("PermissionError", "OSError"),
    ("IOError", "OSError"),
    ("OSError", "IOError"),
    ("UnicodeError", "ValueError"),
    ("UnicodeDecodeError", "UnicodeError"),
    ("UnicodeEncodeError", "UnicodeError"),
    ("JSONDecodeError", "ValueError"),
    ("NotImplementedError", "RuntimeError"),
    ("ModuleNotFoundError", "ImportError"),
];
/// What mocks can be asked: the first of each pair claims all that the second does.
const CALL_CLAIMS: &[(&str, &[&str])] = &[
    ("assert_called_with", &["assert_any_call", "assert_called"]),
    ("assert_called_once", &["assert_called"]),
    ("toHaveBeenCalledWith", &["toHaveBeenCalled"]),
    ("toHaveBeenCalledTimes", &["toHaveBeenCalled"]),
    ("toHaveBeenLastCalledWith", &["toHaveBeenCalledWith", "toHaveBeenCalled"]),
];

/// The order of claims, given what the project's classes derive from.
pub(super) struct Strength {
    pub(super) bases: HashMap<String, Vec<String>>,
}

fn rank(claim: &Term) -> Option<u8> {
    [Tag::Loose, Tag::Eq, Tag::Exact, Tag::Same].iter().zip(0..).find(|(tag, _)| claim.is(**tag)).map(|(_, rank)| rank)
}

fn same_sides(left: &Term, right: &Term) -> bool {
    (left[0] == right[0] && left[1] == right[1]) || (left[0] == right[1] && left[1] == right[0])
}

impl Strength {
    pub(super) fn implies(&self, new: &Term, old: &Term) -> bool {
        if new == old {
            return true;
        }
        let alike = match (new.tag(), old.tag()) {
            (Tag::Or, _) => return new.kids().iter().all(|part| self.implies(part, old)),
            (_, Tag::And) => return old.kids().iter().all(|part| self.implies(new, part)),
            (Tag::And, _) => new.kids().iter().any(|part| self.implies(part, old)),
            (_, Tag::Or) => old.kids().iter().any(|part| self.implies(new, part)),
            (Tag::Not, Tag::Not) => self.implies(&old[0], &new[0]),
            (Tag::In, Tag::Call) | (Tag::Call, Tag::In) => holds_text(new, old),
            (Tag::Matches, Tag::Eq) => {
                let variant = |side: &Term| side.is(Tag::Attr) && new[1].is_a(Tag::Name, side.text());
                old.kids().contains(&new[0]) && old.kids().iter().any(variant)
            }
            (Tag::Near, Tag::Near) => same_sides(new, old) && tighter(new, old),
            (Tag::Lt | Tag::Le, Tag::Lt | Tag::Le) => bounds(new, old),
            (Tag::In, Tag::In) => {
                let fewer = new[0] == old[0]
                    && new[1].is(Tag::List)
                    && new[1].kids().iter().all(|item| old[1].kids().contains(item));
                fewer || (new[1] == old[1] && says_more(&new[0], &old[0]))
            }
            (Tag::Matches, Tag::Matches) => new[0] == old[0] && refines(&new[1], &old[1]),
            (Tag::Call, Tag::Call) => self.calls(new, old),
            (_, Tag::Near | Tag::Le) => rank(new).is_some() && same_sides(new, old),
            _ => rank(new).zip(rank(old)).is_some_and(|(high, low)| high >= low && same_sides(new, old)),
        };
        let typed = |value: &Term, kind: &Term| {
            rank(new).is_some()
                && same_sides(new, &Term::of(Tag::Eq, [Term::name("type").call([value.clone()]), kind.clone()]))
        };
        let is_exact_type =
            old.word() == "isinstance" && matches!(old.arguments(), [value, kind] if typed(value, kind));
        alike || is_exact_type || settles(new, old) || presupposes(new, old)
    }

    fn narrower(&self, new: &Term, old: &Term) -> bool {
        let any = |error: &Term| error.is(Tag::Nothing) || (error.is(Tag::Name) && ANY_ERROR.contains(&error.text()));
        match (new.tag(), old.tag()) {
            _ if new == old || old.is(Tag::Nothing) => true,
            (Tag::List, _) => new.kids().iter().all(|error| self.narrower(error, old)),
            (_, Tag::List) => old.kids().iter().any(|error| self.narrower(new, error)),
            (Tag::Record, Tag::Record) => old.kids().iter().all(|pair| new.kids().contains(pair)),

            _ if any(old) => !new.is(Tag::Nothing) && new.word() != "BaseException",
            _ => !old.word().is_empty() && !old.is(Tag::Call) && self.derives(new.word(), old.word(), 0),
        }
    }

    fn derives(&self, class: &str, base: &str, depth: u32) -> bool {
        let built_in = BUILT_IN_BASES.iter().filter(|(derived, _)| *derived == class).map(|(_, base)| *base);
        let mut parents = self.bases.get(class).into_iter().flatten().map(String::as_str).chain(built_in);
        class == base || (depth < 6 && parents.any(|parent| self.derives(parent, base, depth + 1)))
    }

    fn calls(&self, new: &Term, old: &Term) -> bool {
        let (given, asked) = (new.arguments(), old.arguments());
        let receivers = new[0].kids() == old[0].kids();
        match (new.word(), old.word(), given, asked) {
            ("isinstance", "isinstance", [value, kind], [same, wider]) => value == same && self.narrower(kind, wider),
            ("search", "search", [pattern, text], [shorter, same]) => text == same && says_more(pattern, shorter),
            ("startswith" | "startsWith" | "starts_with", word, [start], [shorter]) if word == new.word() => {
                receivers && start.is(Tag::Str) && shorter.is(Tag::Str) && start.text().starts_with(shorter.text())
            }
            ("toMatchObject", "toMatchObject", [value, fields], [same, fewer]) => {
                value == same && self.narrower(fields, fewer)
            }
            ("toHaveProperty", "toHaveProperty", ..) => given.starts_with(asked),
            // A test that gains assertions has to count them.
            ("plan", "plan", [more], [fewer]) => {
                count(more).zip(count(fewer)).is_some_and(|(more, fewer)| more >= fewer)
            }
            ("plan", "plan", _, []) => true,
            (strong, weak, ..) => {
                let listed = CALL_CLAIMS.iter().any(|(claim, implied)| *claim == strong && implied.contains(&weak));
                listed
                    && receivers
                    && given.starts_with(asked)
                    && (asked.len() < 2 || given == asked)
                    && given.last() != Some(&Term::number(0))
            }
        }
    }
}

/// A number of checks, which may be worked out from the lengths of tables.
fn count(term: &Term) -> Option<f64> {
    match (term.tag(), term.kids()) {
        (Tag::Op, [left, right]) if term.text() == "+" => Some(count(left)? + count(right)?),
        (Tag::Op, [left, right]) if term.text() == "*" => Some(count(left)? * count(right)?),
        (Tag::Call, [_, table]) if term.word() == "len" && table.is(Tag::List) && !table.kids().is_empty() => {
            table.kids().iter().map(|row| (!row.is(Tag::Spread)).then_some(1.0)).sum()
        }
        _ => term.as_number(),
    }
}

/// Whether an expected text holds all of another, and no choice that the other lacks.
fn says_more(new: &Term, old: &Term) -> bool {
    let text = |term: &Term| match term.tag() {
        Tag::Str => Some(term.text().to_owned()),
        Tag::Op if term.text() == "regex" && term[1].text().is_empty() => Some(term[0].text().to_owned()),
        Tag::Call if term.word() == "escape" => term.arguments().first().map(|text| text.text().to_owned()),
        _ => None,
    };
    let longer = |(new, old): (String, String)| {
        let optional = |rest: &str| rest.starts_with(['?', '*', '{']) || rest.starts_with(")?");
        ["|", ")?", ")*", "){", "(?"].iter().all(|choice| new.matches(choice).count() == old.matches(choice).count())
            && new.split_once(&old).is_some_and(|(_, rest)| !optional(rest))
    };
    new == old || old.is(Tag::Nothing) || text(new).zip(text(old)).is_some_and(longer)
}

/// Whether a text that holds one thing matches a pattern, or the other way round.
fn holds_text(new: &Term, old: &Term) -> bool {
    let (search, part) = if new.is(Tag::In) { (old, new) } else { (new, old) };
    let [pattern, text] = search.arguments() else { return false };
    let unanchored = || !pattern.text().contains(['^', '$']);
    let found = || truth(&Term::name("search").call([pattern.clone(), part[0].clone()])) == Some(true);
    let holds = if new.is(Tag::In) {
        unanchored() && found()
    } else {
        says_more(&Term::string(&pattern.text().replace('\\', "")), &part[0])
    };
    search.word() == "search" && *text == part[1] && holds
}

fn tighter(new: &Term, old: &Term) -> bool {
    let no_more = |index: usize| {
        new[index] == old[index] || new[index].as_number().zip(old[index].as_number()).is_some_and(|(a, b)| a <= b)
    };
    let room = |near: &Term| Some(near[2].as_number()?.max(near[3].as_number()? * near[1].as_number()?.abs()));
    // `assertAlmostEqual` and `approx` with no tolerance given are the same claim in two styles.
    let default = |near: &Term| {
        room(near).is_none_or(|room| room < 1.0) && (near[3] == Term::number(1e-6) && near[2] == Term::number(1e-12))
    };
    (no_more(2) && no_more(3))
        || room(new).zip(room(old)).is_some_and(|(new, old)| new <= old * (1.0 + 1e-9))
        || (default(new) && old[2] == Term::number(0.5 * 10f64.powf(-7.0)))
}

fn bounds(new: &Term, old: &Term) -> bool {
    let as_strict = new.is(Tag::Lt) || old.is(Tag::Le);
    let within = |low: &Term, high: &Term| {
        (low == high && as_strict) || low.as_number().zip(high.as_number()).is_some_and(|(low, high)| low < high)
    };
    (new[0] == old[0] && within(&new[1], &old[1])) || (new[1] == old[1] && within(&old[0], &new[0]))
}

fn refines(new: &Term, old: &Term) -> bool {
    let open = old.kids().iter().any(|part| part.is(Tag::Spread));
    let parts = || match open {
        true => {
            old.kids().iter().all(|part| part.is(Tag::Spread) || new.kids().iter().any(|found| refines(found, part)))
        }
        false => {
            new.kids().len() == old.kids().len()
                && new.kids().iter().zip(old.kids()).all(|(new, old)| refines(new, old))
        }
    };
    old.is_a(Tag::Name, "_") || (new.tag() == old.tag() && new.text() == old.text() && parts())
}

/// Whether `new` gives a value outright, and with that value `old` is plainly true.
fn settles(new: &Term, old: &Term) -> bool {
    if rank(new).is_none() {
        return false;
    }
    [(0, 1), (1, 0)].into_iter().any(|(subject, value)| {
        let (subject, value) = (&new[subject], &new[value]);
        if subject.is_literal() || old.parts().take(400).count() == 400 || !old.contains(subject) {
            return false;
        }
        // A weaker kind of equality does not give a stronger one, and equal values need not be of one type.
        if rank(old) > rank(new) && same_sides(new, old) {
            return false;
        }
        let given = substitute(old, subject, value);
        let fields =
            |all: &Term, some: &Term| some.is(Tag::Record) && some.kids().iter().all(|pair| all.kids().contains(pair));
        let is_empty = |value: &Term| matches!(value.tag(), Tag::List | Tag::Record) && value.kids().is_empty();
        truth(&normal(&given, Language::Python)) == Some(true)
            || (given.is(Tag::Not) && is_empty(&given[0]))
            || (rank(old).is_some() && given[0] == given[1] && old[0] != old[1])
            || (given.word() == "toMatchObject" && given.arguments().len() == 2 && fields(&given[1], &given[2]))
    })
}

fn substitute(term: &Term, from: &Term, to: &Term) -> Term {
    if term == from {
        to.clone()
    } else if term.kids().is_empty() || !term.contains(from) {
        term.clone()
    } else {
        fold(term.with_kids(term.kids().iter().map(|kid| substitute(kid, from, to)).collect()))
    }
}

/// Whether `old` only says that there is a value, or an error, which `new` goes on to look at.
fn presupposes(new: &Term, old: &Term) -> bool {
    let uses = |value: &Term, method: &str| new.contains(&value.clone().attr(method).call([]));
    let looks_into =
        |value: &Term| new.parts().any(|part| matches!(part.tag(), Tag::Attr | Tag::Index) && part[0] == *value);
    let equals = |value: &Term| {
        rank(new).is_some() && new.kids().contains(value) && new.kids().iter().all(|side| !side.is(Tag::Null))
    };
    let about = |value: &Term| matches!(new.word(), "isinstance" | "As") && new.arguments().first() == Some(value);

    let (denied, claim) = if old.is(Tag::Not) { (true, &old[0]) } else { (false, old) };
    match (denied, claim.kids()) {
        (true, [left, right]) if rank(claim).is_some() && (left.is(Tag::Null) || right.is(Tag::Null)) => {
            let value = if left.is(Tag::Null) { right } else { left };
            new == value || equals(value) || about(value) || (looks_into(value) && !new.is(Tag::Not))
        }
        (_, [callee]) if claim.is(Tag::Call) && callee.is_a(Tag::Attr, "is_ok") => {
            uses(&callee[0], if denied { "unwrap_err" } else { "unwrap" })
        }
        _ => false,
    }
}
