//! Assertions that are called as functions: those of unittest, node, ava, tape, testify, Rust and Pester.

use super::claims::{length, near, search};
use super::event::guard;
use super::expectations::of_types;
use super::failures::expected_error;
use super::fold::fold;
use super::machine::{Machine, own};
use crate::syntax::Language;
use crate::term::{Tag, Term, keyword, positional};

impl Machine<'_> {
    /// Records the check that a call makes. `None` if it is no assertion.
    pub(super) fn assertion(&mut self, callee: &Term, arguments: &[Term]) -> Option<Term> {
        let word = callee.word();
        let root = callee.root();
        let by_runner = callee.is(Tag::Attr) && root.is(Tag::Context);
        let by_name = word.to_lowercase().starts_with("assert") && !callee.is(Tag::Call);
        if root.is_a(Tag::Name, "console") {
            return None;
        }
        if word.starts_with("debug_assert") {
            let claim = rust(word, arguments)?;
            return Some(self.under([guard("if", [Term::name("debug_assertions")])], |machine| machine.checked(claim)));
        }
        let claim = match self.language {
            Language::Python => {
                if let Some(kind) = expected_error(word).filter(|_| !callee.is(Tag::Call)) {
                    return self.raises_by_call(kind, word, arguments);
                }
                let library = !callee.marks().own || root.is(Tag::Instance);
                let name = word.trim_start_matches("assert").replace('_', "").to_lowercase();
                let known = (by_name && library).then(|| python(&name, arguments)).flatten();
                known.or_else(|| by_name.then(|| whole(callee, arguments)))?
            }
            Language::Rust => rust(word, arguments).or_else(|| by_name.then(|| whole(callee, arguments)))?,
            Language::Go if callee.is(Tag::Attr) && matches!(root.text(), "assert" | "require") => {
                let given = if callee[0].is(Tag::Name) { arguments.get(1..)? } else { arguments };
                if word == "New" {
                    return None;
                }
                testify(word, given).unwrap_or_else(|| Term::name(word).call(given.to_vec()))
            }
            Language::PowerShell if word == "should" => return self.should(arguments),
            Language::Go | Language::PowerShell => return None,
            _ if root.is_a(Tag::Name, "tsd") => of_types(word, arguments.first()?.clone(), &arguments[1..]),
            _ => {
                let words: Vec<&str> =
                    std::iter::successors(Some(callee), |part| part.kids().first()).map(Term::text).collect();
                let library =
                    words.iter().any(|word| matches!(*word, "assert" | "assert/strict")) && !callee.is(Tag::Call);
                if !library && !by_runner {
                    return by_name.then(|| self.checked(whole(callee, arguments)));
                }
                let strict = words.iter().any(|word| word.ends_with("strict")) || (by_runner && !library);
                let name = if word.ends_with("strict") { "ok" } else { word };
                return self.script_assertion(name, strict, library, arguments);
            }
        };
        Some(self.checked(claim))
    }

    fn checked(&mut self, claim: Term) -> Term {
        self.check(claim);
        Term::nothing()
    }

    /// `assertRaises(Error, f, x)`. With no function it is a context manager, which `with` takes care of.
    fn raises_by_call(&mut self, kind: &str, name: &str, arguments: &[Term]) -> Option<Term> {
        let at = 1 + usize::from(name.contains("Regex"));
        let action = positional(arguments).get(at)?.clone();
        let message = if at == 2 { arguments[1].clone() } else { Term::nothing() };
        Some(self.raising_call(kind, arguments[0].clone(), message, action, arguments[at + 1..].to_vec()))
    }

    fn script_assertion(&mut self, name: &str, strict: bool, library: bool, arguments: &[Term]) -> Option<Term> {
        let argument =
            |index: usize| arguments.get(index).cloned().unwrap_or_else(|| Term::leaf(Tag::Null, "undefined"));
        let of = |tag| Term::of(tag, [argument(0), argument(1)]);
        let is = |value: Term| Term::of(Tag::Same, [argument(0), value]);
        let opposite = name.strip_prefix("not").or(name.strip_prefix("isNot")).or(name.strip_prefix("doesNot"));
        let claim = match opposite.unwrap_or(name).to_lowercase().as_str() {
            "throws" | "rejects" | "throwsasync" => {
                let kind = if name == "throws" { "raises" } else { "rejects" };
                // A string in this place is the assertion's own message.
                let (error, message) =
                    super::expectations::error_and_message(arguments.get(1).filter(|given| !given.is(Tag::Str)));
                let message = arguments.get(2).filter(|given| given.is_a(Tag::Op, "regex")).cloned().unwrap_or(message);
                if opposite.is_some() {
                    return Some(self.must_work(argument(0)));
                }
                let raised = self.raising_call(kind, error, message, argument(0), Vec::new());
                self.promised.extend(self.events.len().checked_sub(1).filter(|_| kind == "rejects"));
                return Some(raised);
            }
            "throw" | "reject" if opposite.is_some() => return Some(self.must_work(argument(0))),
            "assert" | "ok" | "isok" | "truthy"
                if opposite.is_none() && argument(0).is_a(Tag::Bool, "false") && self.owner == 0 =>
            {
                self.fail(true);
                return Some(Term::nothing());
            }
            "assert" | "ok" | "isok" | "truthy" => argument(0),
            "falsy" => argument(0).negated(),
            "true" | "istrue" => is(Term::bool(true)),
            "false" | "isfalse" => is(Term::bool(false)),
            "isnull" | "null" => is(Term::null()),
            "isundefined" => is(Term::leaf(Tag::Null, "undefined")),
            "equal" | "equals" => of(if strict { Tag::Same } else { Tag::Loose }),
            "strictequal" | "is" | "" => of(Tag::Same),
            "deepequal" | "deepequals" | "same" => of(if strict { Tag::Eq } else { Tag::Loose }),
            "deepstrictequal" | "strictsame" => of(Tag::Eq),
            "match" | "regex" if argument(1).is_a(Tag::Op, "regex") => search(argument(1), argument(0)),
            "include" => Term::of(Tag::In, [argument(1), argument(0)]),
            "instanceof" => Term::name("isinstance").call([argument(0), argument(1)]),
            "lengthof" => length(argument(0), argument(1)),
            "closeto" | "approximately" => near(argument(0), argument(1), argument(2), Term::number(0)),
            "iferror" | "error" => argument(0).negated(),
            "plan" => Term::name("plan").call([argument(0)]),
            "pass" => Term::name("reached").call([]),
            "snapshot" | "matchsnapshot" => Term::name("snapshot").call([argument(0)]),
            "match" | "like" | "has" | "type" => Term::name(&name.to_lowercase()).call([argument(0), argument(1)]),
            other if library => Term::name(other).call(arguments.to_vec()),
            _ => return None,
        };
        Some(self.checked(if opposite.is_some() { claim.negated() } else { claim }))
    }

    /// That a function does not throw is what calling it claims anyway.
    pub(super) fn must_work(&mut self, action: Term) -> Term {
        let value = if action.is(Tag::Call) { action } else { self.apply(action, Vec::new()) };
        self.step(own(value));
        Term::nothing()
    }

    fn should(&mut self, arguments: &[Term]) -> Option<Term> {
        let arguments = &dashed(arguments);
        let value =
            keyword(arguments, "input").or(keyword(arguments, "actualvalue")).cloned().unwrap_or_else(Term::nothing);
        let not = keyword(arguments, "not").is_some();
        let rest: Vec<Term> = arguments
            .iter()
            .filter(|given| {
                !(given.is(Tag::Keyword) && matches!(given.text(), "input" | "actualvalue" | "not" | "because"))
            })
            .cloned()
            .collect();
        let operator = rest.iter().find(|given| given.is(Tag::Keyword))?;
        let expected = keyword(&rest, "expectedvalue").unwrap_or(&operator[0]).clone();
        let of = |tag| Term::of(tag, [value.clone(), expected.clone()]);
        let reversed = |tag| Term::of(tag, [expected.clone(), value.clone()]);
        let claim = match operator.text() {
            "throw" if not => return Some(self.must_work(value)),
            "throw" => {
                let message = keyword(&rest, "expectedmessage").or(Some(&expected).filter(|text| !text.is(Tag::Bool)));
                let error = keyword(&rest, "exceptiontype").or(keyword(&rest, "errorid"));
                let [error, message] = [error, message].map(|part| part.cloned().unwrap_or_else(Term::nothing));
                return Some(self.raising_call("raises", error, message, value, Vec::new()));
            }
            "be" | "eq" if expected.is_a(Tag::Bool, "true") => value.clone(),
            "be" | "eq" if expected.is_a(Tag::Bool, "false") => value.clone().negated(),
            "be" | "eq" => of(Tag::Eq),
            "beexactly" | "ceq" => of(Tag::Exact),
            "betrue" => value.clone(),
            "befalse" => value.clone().negated(),
            "benullorempty" => Term::of(Tag::Eq, [value.clone(), Term::null()]),
            "belessthan" | "lt" => of(Tag::Lt),
            "belessorequal" | "le" => of(Tag::Le),
            "begreaterthan" | "gt" => reversed(Tag::Lt),
            "begreaterorequal" | "ge" => reversed(Tag::Le),
            "bein" => of(Tag::In),
            "contain" => reversed(Tag::In),
            "havecount" => length(value.clone(), expected.clone()),
            "match" => search(expected.clone(), value.clone()),
            _ => Term::name("should").call(std::iter::once(value.clone()).chain(rest.clone())),
        };
        Some(self.checked(if not { claim.negated() } else { claim }))
    }
}

/// Before version 5, Pester also took its operators with no dash.
fn dashed(arguments: &[Term]) -> Vec<Term> {
    let [word, rest @ ..] = arguments else { return Vec::new() };
    if !word.is(Tag::Str) {
        return arguments.to_vec();
    }
    let name = word.text().to_lowercase();
    let (value, rest) = match rest {
        _ if name == "not" => (Term::bool(true), dashed(rest)),
        [value, rest @ ..] if !value.is(Tag::Keyword) => (value.clone(), rest.to_vec()),
        _ => (Term::bool(true), rest.to_vec()),
    };
    std::iter::once(Term::new(Tag::Keyword, &name, vec![value])).chain(rest).collect()
}

/// An assertion that is not known here claims exactly what it is called with, less its message.
fn whole(callee: &Term, arguments: &[Term]) -> Term {
    let message = |argument: &&Term| argument.is(Tag::Keyword) && matches!(argument.text(), "msg" | "err_msg");
    callee.clone().call(arguments.iter().filter(|argument| !message(argument)).cloned())
}

pub(super) fn is_unittest_method(name: &str) -> bool {
    let compares = |rest: &str| python(&rest.to_lowercase(), &[Term::null(), Term::null()]).is_some();
    matches!(name, "fail" | "subTest" | "skipTest")
        || expected_error(name).is_some()
        || name.strip_prefix("assert").is_some_and(compares)
}

fn python(name: &str, arguments: &[Term]) -> Option<Term> {
    let given = positional(arguments);
    let first = given.first().or(keyword(arguments, "first")).filter(|first| !first.is(Tag::Spread))?.clone();
    let second = given.get(1).or(keyword(arguments, "second")).cloned();
    let of = |tag| Some(Term::of(tag, [first.clone(), second.clone()?]));
    let reversed = |tag| Some(Term::of(tag, [second.clone()?, first.clone()]));
    let positive = name.replacen("not", "", 1);
    let claim = match positive.as_str() {
        "" | "true" => first.clone(),
        "false" => first.clone().negated(),
        "equal" | "equals" | "listequal" | "dictequal" | "setequal" | "tupleequal" | "multilineequal"
        | "sequenceequal" => of(Tag::Eq)?,
        "is" => of(Tag::Same)?,
        "isnone" => Term::of(Tag::Eq, [first.clone(), Term::null()]),
        "in" => of(Tag::In)?,
        "less" => of(Tag::Lt)?,
        "lessequal" => of(Tag::Le)?,
        "greater" => reversed(Tag::Lt)?,
        "greaterequal" => reversed(Tag::Le)?,
        "isinstance" => Term::name("isinstance").call([first.clone(), second?]),
        "regex" | "regexpmatches" => search(second?, first.clone()),
        "countequal" | "itemsequal" => {
            Term::of(Tag::Eq, [first.clone(), second?].map(|side| fold(Term::name("sorted").call([side]))))
        }
        "almostequal" | "almostequals" => {
            let places = keyword(arguments, "places").or(given.get(2)).map_or(Some(7.0), Term::as_number);
            let delta =
                keyword(arguments, "delta").cloned().or(places.map(|places| Term::number(0.5 * 10f64.powf(-places))))?;
            near(first.clone(), second?, delta, Term::number(0))
        }
        _ => return None,
    };
    Some(if positive.len() < name.len() { claim.negated() } else { claim })
}

fn rust(name: &str, arguments: &[Term]) -> Option<Term> {
    Some(match (name.trim_start_matches("prop_").trim_start_matches("debug_"), arguments) {
        ("assert!", [claim, ..]) => claim.clone(),
        ("assert_eq!", [left, right, ..]) => Term::of(Tag::Eq, [left.clone(), right.clone()]),
        ("assert_ne!", [left, right, ..]) => Term::of(Tag::Eq, [left.clone(), right.clone()]).negated(),
        _ => return None,
    })
}

fn testify(name: &str, given: &[Term]) -> Option<Term> {
    let name = name.strip_suffix('f').filter(|_| name != "InDeltaf" || given.len() > 3).unwrap_or(name);
    let equal = |left: &Term, right: &Term| Term::of(Tag::Eq, [left.clone(), right.clone()]);
    let claim = match (name.strip_prefix("Not").unwrap_or(name), given) {
        ("Equal" | "Exactly", [left, right, ..]) => equal(left, right),
        ("EqualValues", [left, right, ..]) => Term::of(Tag::Loose, [left.clone(), right.clone()]),
        ("True", [claim, ..]) => claim.clone(),
        ("False", [claim, ..]) => claim.clone().negated(),
        ("Nil" | "NoError", [value, ..]) => equal(value, &Term::null()),
        ("Error", [value, ..]) => equal(value, &Term::null()).negated(),
        ("ErrorIs", [error, target, ..]) => equal(error, target),
        ("Len", [value, count, ..]) => length(value.clone(), count.clone()),
        ("Empty", [value, ..]) => length(value.clone(), Term::number(0)),
        ("Contains", [container, item, ..]) => Term::of(Tag::In, [item.clone(), container.clone()]),
        ("Less", [left, right, ..]) | ("Greater", [right, left, ..]) => {
            Term::of(Tag::Lt, [left.clone(), right.clone()])
        }
        ("LessOrEqual", [left, right, ..]) | ("GreaterOrEqual", [right, left, ..]) => {
            Term::of(Tag::Le, [left.clone(), right.clone()])
        }
        ("InDelta", [left, right, delta, ..]) => near(right.clone(), left.clone(), delta.clone(), Term::number(0)),
        _ => return None,
    };
    Some(if name.starts_with("Not") { claim.negated() } else { claim })
}
