//! Assertions that are written as chains: `expect(x).toBe(y)`, `expect(x).to.equal(y)` and `x.should.equal(y)`.

use super::claims::{length, near, search};
use super::machine::Machine;
use crate::term::{Tag, Term};

/// Words of a chain that claim nothing themselves.
const LINKS: &[&str] = &[
    "to",
    "be",
    "been",
    "is",
    "that",
    "which",
    "and",
    "has",
    "have",
    "with",
    "at",
    "of",
    "does",
    "not",
    "deep",
    "resolves",
    "rejects",
    "eventually",
];

/// A word of a chain, and its arguments if it is called.
type Link<'t> = (&'t str, &'t [Term]);

/// What is expected of an error: its type, and its message.
pub(super) fn error_and_message(expected: Option<&Term>) -> (Term, Term) {
    match expected {
        Some(text) if text.is(Tag::Str) || text.is_a(Tag::Op, "regex") => (Term::nothing(), text.clone()),
        Some(error) if !error.is(Tag::Null) => (error.clone(), Term::nothing()),
        _ => (Term::nothing(), Term::nothing()),
    }
}

/// A chain's subject and its words, if the term is one.
fn unwind(term: &Term) -> Option<(&Term, Option<&Term>, Vec<Link<'_>>)> {
    let mut links = Vec::new();
    let mut rest = term;
    loop {
        let (inner, arguments) = if rest.is(Tag::Call) { (&rest[0], rest.arguments()) } else { (rest, &[][..]) };
        let opens = rest.is(Tag::Call)
            && (matches!(inner.word(), "expect" | "expectTypeOf")
                && !inner.is(Tag::Call)
                && (inner.is(Tag::Name) || inner[0].is(Tag::Name))
                || inner.is_a(Tag::Attr, "soft"));
        if (opens || inner.is_a(Tag::Attr, "should")) && !links.is_empty() {
            links.reverse();
            return Some(if opens { (arguments.first()?, Some(inner), links) } else { (&inner[0], None, links) });
        }
        links.push((inner.is(Tag::Attr).then(|| inner.text())?, arguments));
        rest = &inner[0];
    }
}

impl Machine<'_> {
    /// Records the check that a chain makes, and tells whether the term was one.
    pub(super) fn expectation(&mut self, term: &Term) -> bool {
        if !self.language.is_script() {
            return false;
        }
        let Some((subject, opener, links)) = unwind(term) else { return false };
        // An `expect` that the test code defines for itself is a helper like any other.
        if opener.is_some_and(|opener| self.eval(opener).marks().live || self.eval(opener.root()).marks().live) {
            return false;
        }
        let subject = self.eval(subject);
        let said = |word: &str| links.iter().any(|(link, _)| *link == word);
        let claims: Vec<(&str, Vec<Term>)> =
            (links.iter().filter(|(word, arguments)| !LINKS.contains(word) || !arguments.is_empty()))
                .map(|(word, arguments)| (*word, self.eval_all(arguments)))
                .collect();
        let mark = self.events.len();
        match claims.as_slice() {
            // A matcher that is named and not called does nothing.
            [(word, _)] if term.is(Tag::Attr) && word.starts_with("to") => {}
            [(word, given)] if matches!(*word, "toThrow" | "toThrowError" | "throw" | "throws" | "rejectedWith") => {
                if said("not") {
                    self.must_work(subject);
                } else {
                    let kind = if said("rejects") || *word == "rejectedWith" { "rejects" } else { "raises" };
                    let (error, message) = error_and_message(given.first());
                    self.raising_call(kind, error, given.get(1).cloned().unwrap_or(message), subject, Vec::new());
                }
            }
            [("type", _), (word, given)] | [(word @ "toEqualTypeOf", given)] => {
                let claim = of_types(word, subject, given);
                self.check(if said("not") { claim.negated() } else { claim });
            }
            [(word, given)] => {
                let subject = if said("rejects") { Term::other("raised", [subject]) } else { subject };
                let claim = matcher(word, said("deep"), &subject, given);
                let claim = claim.unwrap_or_else(|| {
                    Term::name(&usual_name(word)).call(std::iter::once(subject).chain(given.clone()))
                });
                self.check(if said("not") { claim.negated() } else { claim });
            }
            _ => {
                let all =
                    links.iter().filter(|(word, _)| matches!(*word, "not" | "deep")).map(|(word, _)| Term::name(word));
                let all: Vec<Term> =
                    all.chain(claims.iter().map(|(word, given)| Term::name(word).call(given.clone()))).collect();
                self.check(Term::other("expect", [subject, Term::of(Tag::List, all)]));
            }
        }
        if said("rejects") || said("resolves") || said("eventually") {
            self.promised.extend(mark..self.events.len());
        }
        true
    }
}

/// A claim for the type checker, in the words of tsd, tstyche or vitest.
pub(super) fn of_types(word: &str, subject: Term, given: &[Term]) -> Term {
    let about = |name: &str| Term::name(name).call(std::iter::once(subject.clone()).chain(given.to_vec()));
    let compiles = |code: Term| Term::name("compiles").call([code]);
    match word {
        "expectType" | "toBe" | "toEqualTypeOf" => about("has type"),
        "expectAssignable" | "toBeAssignableTo" => about("is assignable"),
        "expectNotAssignable" => about("is assignable").negated(),
        "expectError" | "toRaiseError" => compiles(subject).negated(),
        "toBeCallableWith" | "toBeConstructableWith" => compiles(subject.call(given.to_vec())),
        _ => about(word),
    }
}

/// Jest's matchers for mocks each have a second name.
fn usual_name(word: &str) -> String {
    let aliases = [
        ("toBeCalled", "toHaveBeenCalled"),
        ("lastCalled", "toHaveBeenLastCalled"),
        ("nthCalled", "toHaveBeenNthCalled"),
    ];
    aliases.iter().fold(word.to_owned(), |word, (alias, usual)| word.replacen(alias, usual, 1))
}

pub(super) fn is_built_in_matcher(word: &str) -> bool {
    let any = Term::number(0);
    word.starts_with("toThrow")
        || matcher(word, false, &any, &[]).or_else(|| matcher(word, false, &any, std::slice::from_ref(&any))).is_some()
}

fn matcher(word: &str, deep: bool, subject: &Term, given: &[Term]) -> Option<Term> {
    let is = |value: Term| Term::of(Tag::Same, [subject.clone(), value]);
    let undefined = || is(Term::leaf(Tag::Null, "undefined"));
    let Some(expected) = given.first().cloned() else {
        return Some(match word {
            "toBeTruthy" | "ok" => subject.clone(),
            "toBeFalsy" => subject.clone().negated(),
            "true" | "toBeTrue" => is(Term::bool(true)),
            "false" | "toBeFalse" => is(Term::bool(false)),
            "null" | "toBeNull" => is(Term::null()),
            "undefined" | "toBeUndefined" => undefined(),
            "toBeDefined" => undefined().negated(),
            "empty" => length(subject.clone(), Term::number(0)),

            _ => return None,
        });
    };
    let of = |tag| Term::of(tag, [subject.clone(), expected.clone()]);
    let reversed = |tag| Term::of(tag, [expected.clone(), subject.clone()]);
    Some(match word {
        "equal" | "equals" | "eq" if deep => of(Tag::Eq),
        "toBe" | "equal" | "equals" | "eq" | "exactly" => of(Tag::Same),
        "toEqual" | "eql" | "deepEqual" => of(Tag::Eq),
        "toStrictEqual" => of(Tag::Exact),
        "toBeLessThan" | "below" | "lessThan" | "lt" => of(Tag::Lt),
        "toBeLessThanOrEqual" | "most" | "lte" => of(Tag::Le),
        "toBeGreaterThan" | "above" | "greaterThan" | "gt" => reversed(Tag::Lt),
        "toBeGreaterThanOrEqual" | "least" | "gte" => reversed(Tag::Le),
        "toContain" | "include" | "includes" | "contain" | "contains" | "string" => reversed(Tag::In),
        "toMatch" if expected.is(Tag::Str) => reversed(Tag::In),
        "toMatch" | "match" => search(expected, subject.clone()),
        "toHaveLength" | "length" | "lengthOf" => length(subject.clone(), expected),
        "toBeInstanceOf" | "instanceof" | "instanceOf" => Term::name("isinstance").call([subject.clone(), expected]),
        "toBeCloseTo" => {
            let digits = given.get(1).map_or(Some(2.0), Term::as_number)?;
            near(subject.clone(), expected, Term::number(0.5 * 10f64.powf(-digits)), Term::number(0))
        }
        "closeTo" | "approximately" => near(subject.clone(), expected, given.get(1)?.clone(), Term::number(0)),
        "toMatchInlineSnapshot" => {
            let lines: Vec<&str> = expected.text().trim().lines().map(str::trim).collect();
            Term::name(word).call([subject.clone(), Term::string(&lines.join("\n"))])
        }
        _ => return None,
    })
}
