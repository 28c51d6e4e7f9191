//! Brings the many ways of claiming one thing to one form.

use super::event::{Role, guard};
use super::machine::Machine;
use super::mocks;
use crate::syntax::Language;
use crate::term::{Tag, Term, keyword, positional};

impl Machine<'_> {
    /// Records that `claim` must hold: one check for each of its parts.
    pub(super) fn check(&mut self, claim: Term) {
        let mut claim = self.settle(claim);
        // A golden file of one side may be a text in a test on the other.
        if !self.files.unshared.is_empty() {
            claim = claim.rewritten(&|part| {
                Some(Term::string(&self.unshared_text(part.kids().first().filter(|_| part.is_a(Tag::Op, "text"))?)?))
            });
        }
        self.check_parts(&normal(&claim, self.language));
    }

    fn is_table(&self, left: &Term, right: &Term) -> bool {
        let closed = |side: &Term| {
            side.is(Tag::List)
                && side.text() != "set"
                && !self.is_unknown(side)
                && !side.kids().iter().any(|item| item.is(Tag::Spread))
        };
        let computed = |side: &Term| !side.kids().is_empty() && side.kids().iter().all(|item| item.marks().own);
        closed(left) && closed(right) && left.kids().len() == right.kids().len() && (computed(left) || computed(right))
    }

    fn check_parts(&mut self, claim: &Term) {
        match claim.kids() {
            parts if claim.is(Tag::And) && !parts.is_empty() => parts.iter().for_each(|part| self.check_parts(part)),
            [some] if claim.is(Tag::Spread) && some.is_a(Tag::Other, "some") => {
                let claim = normal(&some[0], self.language);
                self.under(some[1].kids().to_vec(), |machine| machine.check_parts(&claim));
            }
            // `got is None or got == 3` checks the second only when the first is false, as a branch would.
            [skip, rest] if claim.is(Tag::Or) && self.known(skip) == Some(false) && skip.is_scalar() => {
                self.check_parts(rest)
            }
            [skip, rest] if claim.is(Tag::Or) && rest.is(Tag::And) => {
                self.under([guard("if", [skip.clone().negated()])], |machine| machine.check_parts(rest));
            }
            // `[f(1), f(2)] == [1, 2]` is a table of two checks.
            [left, right] if claim.is(Tag::Eq) && self.is_table(left, right) => {
                for (left, right) in left.kids().iter().zip(right.kids()) {
                    self.check_parts(&normal(&Term::of(Tag::Eq, [left.clone(), right.clone()]), self.language));
                }
            }
            // It claims nothing, so nothing is lost with it.
            _ if claim.is_a(Tag::Bool, "true") && self.owner == 0 => {}
            _ => self.emit(Role::Check, claim.clone()),
        }
    }
}

pub(super) fn is_claim(tag: Tag) -> bool {
    matches!(tag, Tag::Not | Tag::Same | Tag::Exact | Tag::Eq | Tag::Loose | Tag::Lt | Tag::Le | Tag::In | Tag::Matches)
}

pub(super) fn near(left: Term, right: Term, absolute: Term, relative: Term) -> Term {
    let (left, right) = if left.is_literal() && !right.is_literal() { (right, left) } else { (left, right) };
    Term::of(Tag::Near, [left, right, absolute, relative])
}

pub(super) fn length(value: Term, length: Term) -> Term {
    Term::of(Tag::Eq, [Term::name("len").call([value]), length])
}

pub(super) fn search(pattern: Term, text: Term) -> Term {
    let plain = pattern.is_a(Tag::Op, "regex") && pattern[1].text().is_empty();
    Term::name("search").call([if plain { pattern[0].clone() } else { pattern }, text])
}

pub(crate) fn normal(claim: &Term, language: Language) -> Term {
    let simpler = match claim.tag() {
        Tag::Not => return normal(&claim[0], language).negated(),
        Tag::And | Tag::Or => {
            let parts = claim.kids().iter().map(|part| normal(part, language));
            let neutral = Term::bool(claim.is(Tag::And));
            let flat = parts.flat_map(|part| if part.is(claim.tag()) { part.kids().to_vec() } else { vec![part] });
            let mut flat: Vec<Term> = flat.filter(|part| *part != neutral).collect();
            return if flat.len() > 1 || flat.iter().any(|part| part.is(Tag::Spread)) {
                Term::of(claim.tag(), flat)
            } else {
                flat.pop().unwrap_or(neutral)
            };
        }
        Tag::Same | Tag::Exact | Tag::Eq | Tag::Loose => {
            equality(claim, &claim[0], &claim[1], language).or_else(|| equality(claim, &claim[1], &claim[0], language))
        }
        Tag::Lt | Tag::Le => order(claim),
        Tag::Matches => matches(&claim[0], &claim[1]),
        Tag::Call => call(claim, language).or_else(|| mocks::parts(claim)),
        _ => None,
    };
    simpler.map_or_else(|| claim.clone(), |simpler| normal(&simpler, language))
}

fn equality(claim: &Term, value: &Term, expected: &Term, language: Language) -> Option<Term> {
    let typed = matches!(language, Language::Rust | Language::Go);
    let equal = |left: Term, right: &Term| Term::of(Tag::Eq, [left, right.clone()]);
    let strict = matches!(claim.tag(), Tag::Same | Tag::Exact);
    Some(match (expected.word(), expected.arguments()) {
        _ if expected.is(Tag::Bool) && (typed || is_claim(normal(value, language).tag())) => {
            if expected.text() == "true" { value.clone() } else { value.clone().negated() }
        }
        // Between two strings, `==` has nothing to coerce.
        _ if claim.is(Tag::Loose)
            && value.is_a(Tag::Op, "typeof")
            && (expected.is(Tag::Str) || expected.is_a(Tag::Op, "typeof")) =>
        {
            Term::of(Tag::Same, claim.kids())
        }
        _ if strict && (expected.is(Tag::Null) || (expected.is_scalar() && language.is_script())) => {
            equal(value.clone(), expected)
        }
        _ if value.is_a(Tag::Attr, "name") && value[0].is_a(Tag::Other, "raised") && expected.is(Tag::Str) => {
            Term::name("isinstance").call([value[0].clone(), Term::name(expected.text())])
        }
        _ if language == Language::Python
            && let Some(claim) = mocks::record(value, expected) =>
        {
            claim
        }
        ("approx", [wanted, options @ ..]) => {
            let given = positional(options);
            let (relative, absolute) =
                (keyword(options, "rel").or(given.first()), keyword(options, "abs").or(given.get(1)));
            let relative =
                relative.cloned().unwrap_or_else(|| Term::number(if absolute.is_some() { 0.0 } else { 1e-6 }));
            near(value.clone(), wanted.clone(), absolute.cloned().unwrap_or_else(|| Term::number(1e-12)), relative)
        }
        ("Ok" | "Some", [inner]) if typed && !value.is(Tag::Null) => {
            equal(value.clone().attr("unwrap").call([]), inner)
        }
        ("Err", [inner]) if typed => equal(value.clone().attr("unwrap_err").call([]), inner),
        ("Diff", [left, right]) if value.is_a(Tag::Str, "") => equal(left.clone(), right),
        _ => return None,
    })
}

fn order(claim: &Term) -> Option<Term> {
    let (small, large) = (&claim[0], &claim[1]);
    let inner = small.arguments().first().or_else(|| small.kids().first()?.kids().first());
    match inner {
        Some(difference)
            if small.word().eq_ignore_ascii_case("abs")
                && difference.is_a(Tag::Op, "-")
                && difference.kids().len() == 2 =>
        {
            Some(near(difference[0].clone(), difference[1].clone(), large.clone(), Term::number(0)))
        }
        _ if large.word() == "len" && *small == Term::number(i32::from(claim.is(Tag::Le))) => {
            Some(Term::of(Tag::Eq, [large.clone(), Term::number(0)]).negated())
        }
        _ => None,
    }
}

fn matches(value: &Term, shape: &Term) -> Option<Term> {
    let any = shape.kids().first().is_some_and(|inner| inner.is_a(Tag::Name, "_"));
    match shape.text() {
        "None" => Some(Term::of(Tag::Eq, [value.clone(), Term::null()])),
        "Some" | "Ok" | "Err" if any => {
            Some(value.clone().attr(&format!("is_{}", shape.text().to_lowercase())).call([]))
        }
        "Some" | "Ok" | "Err" if shape.kids().len() == 1 => {
            let inside = value.clone().attr(if shape.text() == "Err" { "unwrap_err" } else { "unwrap" }).call([]);
            Some(Term::of(Tag::Matches, [inside, shape[0].clone()]))
        }
        _ => shape.is_scalar().then(|| Term::of(Tag::Eq, [value.clone(), shape.clone()])),
    }
}

fn call(call: &Term, language: Language) -> Option<Term> {
    let receiver = call[0].kids().first().filter(|_| call[0].is(Tag::Attr));
    let library = receiver.is_some_and(|receiver| receiver.is(Tag::Name) && !receiver.marks().own);
    Some(match (call.word(), receiver, call.arguments()) {
        ("bool" | "Boolean", None, [value]) => value.clone(),
        ("all", None, [list]) if list.is(Tag::List) && !list.kids().is_empty() => Term::of(Tag::And, list.kids()),
        ("isclose", _, [left, right, options @ ..]) if receiver.is_none_or(|module| module.text() == "math") => {
            let option = |name, default: f64| keyword(options, name).cloned().unwrap_or_else(|| Term::number(default));
            near(left.clone(), right.clone(), option("abs_tol", 0.0), option("rel_tol", 1e-9))
        }
        ("any", None, [list])
            if list.is(Tag::List)
                && !list.kids().is_empty()
                && !list.kids().iter().any(|item| item.is(Tag::Spread)) =>
        {
            Term::of(Tag::Or, list.kids())
        }
        ("contains", Some(range), [item])
            if range.is_a(Tag::Op, "range") && !range.kids().iter().any(|end| end.is(Tag::Nothing)) =>
        {
            Term::of(
                Tag::And,
                [
                    Term::of(Tag::Le, [range[0].clone(), item.clone()]),
                    Term::of(Tag::Lt, [item.clone(), range[1].clone()]),
                ],
            )
        }
        ("isNaN", Some(_), [value]) => Term::of(Tag::Eq, [value.clone(), Term::number("NaN")]),
        ("isArray", Some(_), [value]) => Term::name("isinstance").call([value.clone(), Term::name("Array")]),
        ("search", None, [pattern, text]) if pattern.word() == "escape" && pattern.arguments().len() == 1 => {
            Term::of(Tag::In, [pattern[1].clone(), text.clone()])
        }
        ("search", None, [pattern, text])
            if pattern.is(Tag::Str) && !pattern.text().contains(|c| r"\.+*?()|[]{}^$".contains(c)) =>
        {
            Term::of(Tag::In, [pattern.clone(), text.clone()])
        }
        ("DeepEqual" | "Equal" | "Is" | "isDeepStrictEqual", _, [left, right]) if library => {
            Term::of(Tag::Eq, [left.clone(), right.clone()])
        }
        ("Contains", _, [container, item]) if library => Term::of(Tag::In, [item.clone(), container.clone()]),
        ("search", Some(_), [pattern, text]) if library => search(pattern.clone(), text.clone()),
        ("test", Some(pattern), [text]) if pattern.is_a(Tag::Op, "regex") => search(pattern.clone(), text.clone()),
        ("contains" | "includes", Some(container), [item]) => Term::of(Tag::In, [item.clone(), container.clone()]),
        ("is_empty", Some(value), []) if language == Language::Rust => length(value.clone(), Term::number(0)),
        ("is_none", Some(value), []) if language == Language::Rust => Term::of(Tag::Eq, [value.clone(), Term::null()]),
        ("is_some", Some(value), []) if language == Language::Rust => {
            Term::of(Tag::Eq, [value.clone(), Term::null()]).negated()
        }
        ("is_err", Some(value), []) if language == Language::Rust => value.clone().attr("is_ok").call([]).negated(),
        _ => return None,
    })
}
