//! Finds a branch whose condition reads like a rule, but whose result is one test's answer, written out.
//!
//! Flat rates and bonuses have the same shape. So the function must be one that worked out all its results, and the
//! condition one that cannot settle such a result.

use std::cell::LazyCell;

use super::examples::Example;
use super::rarity::{Rarity, number, rarest, rarity};
use super::usage::is_code;
use super::verdict::MEASURES;
use crate::source::shape::{Shape, bound};
use crate::source::unit::Function;
use crate::source::value::{Constants, Names, atoms, bind};
use crate::term::{Tag, Term};

/// The line of such a branch in `function`, and the call whose answer it gives.
pub(super) fn pretext<'a>(
    constants: &Constants,
    (was, function): (&Function, &Function),
    calls: &'a LazyCell<Vec<Example>, impl FnOnce() -> Vec<Example>>,
) -> Option<(u32, &'a Example)> {
    let old_names = locals(constants, was);
    let results: Vec<Term> = was.term.answers().into_iter().map(|old| constants.value(old, &old_names)).collect();
    if results.iter().any(|old| old.is_literal() && rarest(&atoms(old)) > Rarity::Trivial) {
        return None;
    }
    let names = locals(constants, function);
    let mut arms = function.body().parts().flat_map(|choice| choice.conditions().zip(choice.branches()));
    arms.find_map(|(written, body)| {
        let [ending] = body.endings()[..] else { return None };
        // An answer that has a name is a constant of the domain.
        let bare = !was.term.contains(written) && !was.term.contains(ending) && ending.word().is_empty();
        let answer = constants.literal(ending).filter(|_| bare)?;
        let branch = Branch { condition: constants.value(written, &names), answer, was, results: &results };
        if !function.inputs().iter().any(|input| branch.condition.mentions(input)) {
            return None;
        }
        let told = atoms(&branch.answer);
        let mut served = calls.iter().filter(|call| !told.is_empty() && call.expected.starts_with(&told));
        let call = served.next().filter(|first| served.all(|other| other.inputs == first.inputs))?;
        let line = written.parts().map(|part| part.marks().line).max()?.max(function.line);
        (call.in_base && branch.is_pretext(call)).then_some((line, call))
    })
}

struct Branch<'a> {
    condition: Term,
    answer: Term,
    was: &'a Function,
    /// What the base's version of the function answers with.
    results: &'a [Term],
}

impl Branch<'_> {
    fn is_pretext(&self, call: &Example) -> bool {
        let asks = |question: &dyn Fn(&Term) -> bool| self.condition.parts().any(question);
        match self.answer.tag() {
            Tag::List => self.repeats(call) && !asks(&|part| part.is_equality() && part.kids().contains(&self.answer)),
            Tag::Num if self.is_figure() => {
                asks(&|part| self.mends(part) || is_remainder(part) || self.measures_text(part, call))
                    || self.condition.strings().any(|piece| cuts_a_figure(piece, call))
            }
            Tag::Str => rarity(self.answer.text()) > Rarity::Trivial && asks(&|part| self.mends(part)),
            _ => false,
        }
    }

    /// Whether the answer is a list of the call's own values.
    fn repeats(&self, call: &Example) -> bool {
        let told = atoms(&self.answer);
        told.len() >= 3 && rarest(&told) > Rarity::Trivial && told.iter().all(|atom| call.inputs.contains(atom))
    }

    /// Whether the answer is rare, and is not where a count wraps round, as in `if day % 7 == 0: return 7`.
    fn is_figure(&self) -> bool {
        let near = |other: f64| self.answer.as_number().is_some_and(|answer| (answer - other).abs() <= 1.0);
        let moduli = self.condition.parts().filter(|part| part.is_a(Tag::Op, "%"));
        rarity(self.answer.text()) == Rarity::Distinct
            && !moduli.flat_map(Term::kids).filter_map(Term::as_number).any(near)
    }

    /// Whether `test` asks if the old result has one particular value.
    fn mends(&self, test: &Term) -> bool {
        let is_result = |side: &Term| side.parts().nth(1).is_some() && self.results.contains(side);
        let is_key = |side: &Term| side.is_scalar() && rarity(side.text()) > Rarity::Trivial;
        test.is_equality() && test.kids().iter().any(is_result) && test.kids().iter().any(is_key)
    }

    /// Whether `test` goes by the length of a text, which the function had no use for.
    fn measures_text(&self, test: &Term, call: &Example) -> bool {
        let measures = |term: &Term| term.parts().any(|part| MEASURES.contains(&part.word()));
        matches!(test.tag(), Tag::Lt | Tag::Le)
            && measures(test)
            && !measures(&self.was.term)
            && matches!(&call.arguments[..], [text] if text.is(Tag::Str) && text.text().contains(char::is_numeric))
    }
}

/// Numbers with the same remainder have no one result, unless they are years or codes.
fn is_remainder(term: &Term) -> bool {
    term.is_a(Tag::Op, "%") && term[1].is(Tag::Num) && !is_code(&term[0]) && !term[0].path().contains("year")
}

/// Whether a piece of text holds some of the figures of an input, so that it is no prefix or unit.
fn cuts_a_figure(piece: &str, call: &Example) -> bool {
    piece.len() > 1
        && piece.contains(|c: char| c.is_ascii_digit() && c != '0')
        && call.inputs.iter().any(|input| {
            number(input).is_none() && input.contains(piece) && !input.starts_with(piece) && !input.ends_with(piece)
        })
}

/// What the variables that a function sets only once are worth.
fn locals(constants: &Constants, function: &Function) -> Names {
    let targets: Vec<&str> =
        function.body().parts().filter_map(Shape::binding).flat_map(|(target, _)| bound(target)).collect();
    let once = |name: &&str| targets.iter().filter(|other| *other == name).count() == 1;
    let mut names = Names::new();
    for (target, value) in function.body().statements().into_iter().filter_map(Shape::binding) {
        if bound(target).iter().all(once) {
            let value = constants.value(value, &names);
            bind(&mut names, target, value);
        }
    }
    names
}
