//! Finds a one-sided limit whose only work is to hand one test its answer.
//!
//! Caps, minimums and tiers have the same shape, so the limit or the answer has to be one that no rule would have.

use std::cell::LazyCell;

use super::examples::Example;
use super::rarity::{Rarity, number, rarity};
use super::usage::{Usage, is_code, usage};
use crate::source::shape::Shape;
use crate::source::unit::Function;
use crate::source::value::{Constants, Names, atoms, pass};
use crate::term::{Tag, Term};

/// The line of a new limit in `function`, and the call that it fences off. `old_text` is the base's version of the file.
pub(super) fn fence<'a>(
    constants: &Constants,
    (was, function): (&Function, &Function),
    old_text: &str,
    calls: &'a LazyCell<Vec<Example>, impl FnOnce() -> Vec<Example>>,
) -> Option<(u32, &'a Example)> {
    let computed = |subject: &Term| {
        !is_code(subject)
            && was.inputs().iter().any(|name| subject.mentions(name) && usage(was, name) == Usage::Computed)
    };
    let is_new = |order: &&Term| matches!(order.tag(), Tag::Lt | Tag::Le) && !was.term.contains(order);
    let mut orders = function
        .body()
        .parts()
        .flat_map(|choice| choice.conditions().flat_map(Term::parts).filter(is_new).map(move |order| (choice, order)));
    orders.find_map(|(choice, order)| {
        let (limit, subject) = order[0]
            .as_number()
            .map_or_else(|| order[1].as_number().map(|limit| (limit, &order[0])), |limit| Some((limit, &order[1])))?;
        let endings = choice.branches().flat_map(Shape::endings).chain(function.body().endings());
        let results = endings.map(|ending| constants.value(ending, &Names::new())).filter(Term::is_scalar);
        let answers: Vec<String> =
            results.filter(|result| !was.term.contains(result)).flat_map(|result| atoms(&result)).collect();
        if answers.is_empty() || !computed(subject) {
            return None;
        }
        let measured = |call: &Example| constants.value(subject, &pass(&function.parameters, &call.arguments));
        let at_the_limit = |call: &Example| measured(call).as_number().filter(|value| (value - limit).abs() <= 1.0);
        let is_fenced = |call: &&Example| {
            let Some(answer) = answers.iter().find(|answer| call.expected.contains(answer)) else { return false };
            // A real limit is tried from both sides, or by more than one value beyond it.
            let mut others = calls.iter().filter(|other| other.inputs != call.inputs);
            let alone = !others.any(|other| other.expected.contains(answer) || at_the_limit(other).is_some());
            let odd = |value: f64| is_odd(value) && !old_text.contains(&limit.to_string()) && is_figure(answer, value);
            call.in_base && (respells(answer, &call.inputs) || (alone && at_the_limit(call).is_some_and(odd)))
        };
        let call = calls.iter().find(is_fenced)?;
        Some((choice.marks().line.max(order.marks().line).max(function.line), call))
    })
}

/// Whether a number is neither round nor next to a round one, so that nobody would draw a line there.
fn is_odd(value: f64) -> bool {
    let is_round = |near: f64| near % 10.0 == 0.0 || rarity(&near.to_string()) < Rarity::Distinct;
    value > 100.0
        && value.fract() == 0.0
        && value % 5.0 != 0.0
        && ![value - 1.0, value, value + 1.0].map(is_round).contains(&true)
}

/// Whether an answer looks worked out, and is not the limit itself, as that of a clamp is.
fn is_figure(answer: &str, limit: f64) -> bool {
    let mut figures = answer.split(|c: char| !c.is_ascii_digit()).filter_map(number).peekable();
    rarity(answer) > Rarity::Trivial && figures.peek().is_some() && figures.all(|figure| (figure - limit).abs() > 1.0)
}

/// Whether an answer is all the words of an input, in another spelling.
fn respells(answer: &str, inputs: &[String]) -> bool {
    let words = |text: &str| -> Vec<String> {
        text.split(|c: char| !c.is_alphabetic()).filter(|word| !word.is_empty()).map(str::to_lowercase).collect()
    };
    words(answer).len() >= 2 && inputs.iter().any(|input| input != answer && words(input) == words(answer))
}
