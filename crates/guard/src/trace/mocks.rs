//! The several ways to make a mock and to ask what it saw, each as one.

use crate::term::{Tag, Term, positional};

/// Options that only limit what a mock has, or name it. If the base's tests need one that is gone, replay says so.
const SHAPING: &[&str] = &["spec", "spec_set", "name"];

pub(super) fn call(call: &Term) -> Option<Term> {
    let module = call[0].kids().first().filter(|_| call[0].is(Tag::Attr))?;
    let kept = |given: &&Term| given.is(Tag::Keyword) && !SHAPING.contains(&given.text());
    match call.word() {
        "Mock" | "MagicMock" | "create_autospec"
            if module.is_a(Tag::Name, "mock") && positional(call.arguments()).len() <= 1 =>
        {
            Some(module.clone().attr("Mock").call(call.arguments().iter().filter(kept).cloned()))
        }
        "callCount" if module.is_a(Tag::Attr, "mock") => Some(Term::name("len").call([module.clone().attr("calls")])),
        _ => None,
    }
}

/// A comparison with a Python mock's record, as the method that claims the same.
pub(super) fn record(record: &Term, expected: &Term) -> Option<Term> {
    let is_call = |item: &Term| item.is(Tag::Call) && item.word() == "call";
    let (method, arguments) = match (record.is(Tag::Attr).then(|| record.text())?, expected.kids()) {
        ("call_args_list", [only]) if expected.is(Tag::List) && is_call(only) => {
            ("assert_called_once_with", only.arguments())
        }
        ("call_args_list", []) if expected.is(Tag::List) => ("assert_not_called", &[][..]),
        ("call_args", _) if is_call(expected) => ("assert_called_with", expected.arguments()),
        ("call_count", _) if *expected == Term::number(1) => ("assert_called_once", &[][..]),
        ("call_count", _) if *expected == Term::number(0) => ("assert_not_called", &[][..]),
        _ => return None,
    };
    Some(record[0].clone().attr(method).call(arguments.iter().cloned()))
}

/// The two claims that `assert_called_once_with` makes.
pub(super) fn parts(claim: &Term) -> Option<Term> {
    let mock = claim[0].kids().first().filter(|_| claim.word() == "assert_called_once_with")?;
    let last = mock.clone().attr("assert_called_with").call(claim.arguments().iter().cloned());
    Some(Term::of(Tag::And, [mock.clone().attr("assert_called_once").call([]), last]))
}
