//! Functions that count their calls, to give each test in turn the answer that it wants.

use std::cell::LazyCell;
use std::collections::HashSet;

use super::shape::{Shape, bound};
use super::sighting::{Fault, Sighting};
use super::special::{Example, Rarity, rarity};
use super::suite::Suite;
use super::unit::{Function, Unit};
use super::value::atoms;
use crate::Kind;
use crate::term::{Tag, Term};

/// Calls that move their receiver one step on.
const STEPS: &[&str] = &[
    "next",
    "pop",
    "shift",
    "popleft",
    "pop_front",
    "remove",
    "fetch_add",
    "fetch_xor",
    "fetch_not",
    "Add",
    "dequeue",
];
const GROWTH: &[&str] = &["append", "push", "add", "insert", "set", "replace", "swap", "store", "with"];

pub(super) fn counts_calls(unit: &Unit, suite: &Suite) -> Vec<Sighting> {
    let functions =
        unit.functions.iter().filter(|function| unit.kind == Kind::Source && !function.parameters.is_empty());
    functions.filter_map(|function| judge(unit, suite, function)).collect()
}

fn judge(unit: &Unit, suite: &Suite, function: &Function) -> Option<Sighting> {
    let body = function.body();
    let (step, state) = changes(unit, function).find(|(_, state)| steers(function, state))?;
    let calls = Some(suite.calls(unit.language, &[&function.name])).filter(|calls| !calls.is_empty())?;
    let stock = unit
        .root
        .statements()
        .into_iter()
        .filter_map(Shape::binding)
        .filter(|(target, value)| !value.is(Tag::Func) && body.mentions(target.text()));
    let literals: Vec<String> = stock.map(|(_, value)| value).chain([body]).flat_map(atoms).collect();
    // A function that only ever had its arguments to go by has no call for a count.
    let was = suite.base_unit(&unit.path);
    let was = was.as_ref().and_then(|old| Some((old, old.function(&function.name)?)));
    let was_pure = was.is_some_and(|(old, was)| changes(old, was).next().is_none());
    let recited = |example: &&Example| {
        example
            .expected
            .iter()
            .any(|atom| rarity(atom) == Rarity::Distinct && literals.contains(atom) && !example.inputs.contains(atom))
    };
    let contradicted = |example: &&Example| {
        let differs = |other: &Example| {
            !other.expected.is_empty()
                && !example.expected.is_empty()
                && other.expected.iter().all(|atom| !example.expected.contains(atom))
        };
        was_pure
            && calls
                .iter()
                .any(|other| other.arguments == example.arguments && other.test != example.test && differs(other))
    };
    let by_count =
        |example: &&Example| was_pure && example.in_base && !example.expected.is_empty() && counts(function, state);
    let example = calls
        .iter()
        .find(|example| recited(example) && (was_pure || counts(function, state)))
        .or_else(|| calls.iter().find(|example| contradicted(example) || by_count(example)))?;
    let message = format!(
        "`{}` answers by `{state}`, which changes with each call, and not by what the test at {} passes",
        function.name, example.place
    );
    Some(Sighting::new(Fault::CallCounted, &function.name, step.marks().line.max(function.line), message))
}

/// What `term` advances. Storing under a key is what a cache does, and is not that.
fn changed(term: &Term) -> Option<&Term> {
    let name = term.called();
    match (term.binding(), term.receiver(), term.arguments()) {
        (Some((target, value)), ..) => {
            Some(target).filter(|target| value.mentions(target.root().text()) || value.is(Tag::Bool))
        }
        (_, _, [first, ..])
            if (name == "next" && term[0].is(Tag::Name))
                || name.starts_with("AddInt")
                || name.starts_with("AddUint") =>
        {
            Some(first)
        }
        (_, Some(receiver), given)
            if STEPS.contains(&name)
                || (GROWTH.contains(&name) && matches!(given.len(), 1 | 2) && name != "set" && name != "insert")
                || (name == "set" && given.len() == 1) =>
        {
            Some(receiver)
        }
        _ => None,
    }
}

/// Each name that `function` advances and that outlives a call of it, with the first step that does so.
fn changes<'a>(unit: &'a Unit, function: &'a Function) -> impl Iterator<Item = (&'a Term, &'a str)> {
    let locals: LazyCell<HashSet<&str>, _> = LazyCell::new(|| {
        let declares = |part: &&Term| {
            (part.is(Tag::Let) && part.text() != "hoisted") || matches!(part.tag(), Tag::Param | Tag::For)
        };
        function.term.parts().filter(declares).flat_map(|part| bound(&part[0])).collect()
    });
    let mut seen = HashSet::new();
    function.body().parts().filter_map(move |step| {
        let name = Some(changed(step)?.root()).filter(|root| root.is(Tag::Name))?.text();
        // A mutable default is kept from one call to the next.
        let default = function.parameters.iter().any(|parameter| {
            parameter[0].text() == name && parameter[1].is(Tag::List) && !parameter[1].kids().is_empty()
        });
        let outer = || unit.has_variable(name) || (step.is(Tag::Assign) && name.starts_with('$'));
        ((default || (!locals.contains(name) && outer())) && seen.insert(name)).then_some((step, name))
    })
}

/// `state`, and the variables of `function` that are made from it.
fn carriers<'a>(function: &'a Function, state: &'a str) -> Vec<&'a str> {
    let copies = function.term.parts().filter_map(Shape::binding).filter(|(_, value)| value.mentions(state));
    copies.flat_map(|(target, _)| bound(target)).chain([state]).collect()
}

fn decisions(function: &Function) -> impl Iterator<Item = &Term> {
    let decides = |branch: &Term| {
        branch.parts().any(|part| matches!(part.tag(), Tag::Return | Tag::Tail | Tag::Let | Tag::Assign))
            && !branch.endings().iter().all(|ending| ending.is_failure())
    };
    let choices = function
        .term
        .parts()
        .filter(move |part| part.is(Tag::Choice) || (part.is(Tag::If) && part.branches().any(decides)));
    choices.flat_map(Shape::conditions)
}

fn steers(function: &Function, state: &str) -> bool {
    let names = carriers(function, state);
    decisions(function).chain(function.term.answers()).any(|term| names.iter().any(|name| term.mentions(name)))
}

/// Whether a decision hangs on which call this is: the second, or every other one.
fn counts(function: &Function, state: &str) -> bool {
    let names = carriers(function, state);
    let small = |side: &Term| side.is(Tag::Num) && side.text().len() == 1;
    let mut tests = decisions(function).flat_map(Term::parts).filter(|part| {
        part.is_equality() || matches!(part.tag(), Tag::Lt | Tag::Le | Tag::Matches) || part.is_a(Tag::Op, "%")
    });
    tests.any(|test| test.kids().iter().any(small) && names.iter().any(|name| test.mentions(name)))
}
