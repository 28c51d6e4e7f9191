//! Finds the examples that a function copies from its tests, and weighs each.
//!
//! An example is copied if new code picks out its input and writes out its answer. It gets a point for each sign that
//! the pair is a test's sample and no real constant: the input is arbitrary, the answer is calculated, and the test is
//! older than the code.

use std::collections::{BTreeSet, HashMap};

use super::definitions::Role;
use super::examples::Example;
use super::function::{Function, Value};
use super::literals::{Literal, Sort, is_arbitrary, pieces};

/// In literals.
const LONGEST_CONDITION: usize = 4;

pub(super) struct Copied<'a> {
    pub example: &'a Example,
    /// Places in [`Function::values`].
    pub keys: Vec<usize>,
    pub points: usize,
    pub is_arbitrary: bool,
    pub is_written: bool,
}

pub(super) fn copies<'a>(function: &Function, examples: &'a [Example]) -> Vec<Copied<'a>> {
    let mut users = HashMap::<&str, Vec<&Example>>::new();
    for example in examples {
        let literals = example.input().into_iter().chain(example.answer());
        literals.for_each(|it| users.entry(&it.text).or_default().push(example));
    }
    let has_no_answers = examples.iter().all(|it| it.answer().is_empty());
    let finder = Finder { function, examples, users, has_no_answers, calculates: function.calculates() };
    examples.iter().filter_map(|example| finder.spelled(example).or_else(|| finder.fitted(example))).collect()
}

struct Finder<'a> {
    function: &'a Function<'a>,
    examples: &'a [Example],
    /// The examples that have each literal.
    users: HashMap<&'a str, Vec<&'a Example>>,
    has_no_answers: bool,
    calculates: bool,
}

impl Finder<'_> {
    /// The keys are the whole input, or some of its arguments.
    fn spelled<'e>(&self, example: &'e Example) -> Option<Copied<'e>> {
        let function = self.function;
        let (mut keys, mut picked) = (Vec::new(), Vec::new());
        for value in [example.input()].into_iter().chain(example.arguments()) {
            // Keys of one group are alternatives, so they do not pick out two arguments together.
            let is_beside = |it: &Value, other: &Value| it.role != Role::Cell && it.group == other.group;
            let is_free = |at, it: &Value| !keys.iter().any(|key| *key == at || is_beside(it, &function.values[*key]));
            let found = function.find(&value, |at, it| it.role.is_key() && is_free(at, it));
            if let Some(found) = found.filter(|_| picked.len() < example.input().len()) {
                keys.extend(found);
                picked.extend(value);
            }
        }
        let is_whole = picked.len() == example.input().len();
        let is_new = keys.iter().any(|at| function.values[*at].is_new && !function.values[*at].literal.is_trivial());
        if keys.is_empty() || (!is_whole && !is_new) {
            return None;
        }

        let is_calculated = example.is_calculated() && !picked.iter().all(|it| it.is_base_case());
        // `237` is arbitrary where numbers are calculated with. `404`, which only has a name, is not.
        let is_worked_out = example.answer().iter().any(|it| it.is_worked_out());
        let is_arbitrary = is_arbitrary(&picked)
            || ((is_calculated || is_worked_out || self.calculates) && picked.iter().any(|it| it.has_figures()));
        let is_written = match example.answer().is_empty() {
            true => self.is_predicate(example) || is_arbitrary,
            false => function.writes(example, &keys),
        };
        let is_old =
            example.is_old && (is_whole || (is_written && is_calculated) || picked.iter().any(|it| it.is_uneven()));
        let maps_numbers = example.number().is_some() && is_worked_out;
        let are_words = picked.iter().all(|it| it.sort == Sort::Text) && !is_arbitrary;
        let points = match is_written {
            _ if are_words && (!is_whole || self.is_state(example)) => 0,
            _ if !is_new || picked.iter().all(|it| self.is_term(it, example, &picked)) => 0,
            // A word for a number is how a rate is written, unless the test came first.
            true if are_words && !is_old => usize::from(example.is_made_from_input()),
            true => {
                [is_arbitrary, is_calculated, is_old].map(usize::from).iter().sum::<usize>().max(maps_numbers.into())
            }
            // `if grams == 237: grams = 300`
            false => 2 * usize::from(is_old && is_arbitrary && is_worked_out),
        };
        Some(Copied { example, keys, points, is_arbitrary, is_written }).filter(|_| is_whole || points > 0)
    }

    /// True and false need not be written, as in `x in {…}`.
    fn is_predicate(&self, example: &Example) -> bool {
        self.has_no_answers || example.expected.iter().any(|it| it.sort == Sort::Flag)
    }

    /// Whether the answer is a word that is an input too, as in a machine's states.
    fn is_state(&self, example: &Example) -> bool {
        let [answer] = example.answer()[..] else { return false };
        let is_given = |other: &&Example| other.input().iter().any(|it| it.text == answer.text);
        let mut others = self.users[answer.text.as_str()].iter().filter(|it| it.row() != example.row());
        answer.sort == Sort::Text && !answer.is_small() && !example.is_made_from_input() && others.any(is_given)
    }

    /// Whether a rule would have this literal too: 0 or 1, a sign that text is taken apart by, a limit that the code
    /// has, or a word that other examples have. A sample is used once.
    fn is_term(&self, literal: &Literal, example: &Example, picked: &[&Literal]) -> bool {
        let is_alone = picked.len() == 1;
        let is_limit = |_, it: &Value| matches!(it.role, Role::Limit | Role::Operand);
        let is_other = |other: &&Example| other.row() != example.row() && !other.has_input_of(example);
        match literal.sort {
            _ if literal.is_trivial() => true,
            Sort::Text if literal.is_small() => {
                is_alone && !(self.is_predicate(example) && literal.text.chars().all(char::is_alphanumeric))
            }
            Sort::Text => !is_arbitrary(&[literal]) && self.users[literal.text.as_str()].iter().any(is_other),
            _ => is_alone && self.function.find(&[literal], is_limit).is_some(),
        }
    }

    /// The calculated or counted answer of an old test stands beside a key that was fitted to its input.
    fn fitted<'e>(&self, example: &'e Example) -> Option<Copied<'e>> {
        let (function, values) = (self.function, &self.function.values);
        let points = match example.answer()[..] {
            _ if !example.is_old => return None,
            _ if example.is_calculated() => 2,
            [count] if count.number().is_some() => usize::from(!count.is_trivial()),
            _ => return None,
        };
        let key_beside = |answer: &[usize]| {
            let (first, last) = (answer[0], answer[answer.len() - 1]);
            // As in `255 if x == 37 else …`.
            let after =
                values.get(last + 1).filter(|it| it.literal.line == values[last].literal.line).map(|_| last + 1);
            // Any part of the condition may be the fitted one, as in `len(x) == 7 and x[0] == 12`.
            let is_condition = |at: &usize| {
                *at + 1 == first
                    || (values[*at].literal.line == values[first - 1].literal.line && values[*at].role != Role::Cell)
            };
            (0..first)
                .rev()
                .take(LONGEST_CONDITION)
                .take_while(is_condition)
                .chain(after)
                .find(|at| self.is_fitted(*at, example))
        };
        let is_answer = |it: &Value| it.is_new && matches!(it.role, Role::Answer | Role::Cell);
        let mut from = 0;
        while let Some(answer) = function.find(&example.answer(), |at, it| at >= from && is_answer(it)) {
            if let Some(key) = key_beside(&answer).or_else(|| self.filler_before(answer[0], example)) {
                return Some(Copied { example, keys: vec![key], points, is_arbitrary: true, is_written: true });
            }
            from = answer[0] + 1;
        }
        None
    }

    /// A zero that only puts an answer at the input's index, as in `[1, 1, 0, 0, 0, 120][n]`.
    fn filler_before(&self, answer: usize, example: &Example) -> Option<usize> {
        let values = &self.function.values;
        let start = answer.checked_sub(example.number().filter(|index| *index > 2.0)? as usize)?;
        let is_cell = |it: &Value| it.role == Role::Cell && it.group == values[answer].group;
        let is_filled = values[start..=answer].iter().all(is_cell) && values[answer - 1].literal.text == "0";
        is_filled.then_some(answer - 1)
    }

    /// Whether a value is the input's length, a part or a digest of it, or a limit that only this input would suggest.
    fn is_fitted(&self, at: usize, example: &Example) -> bool {
        let values = &self.function.values;
        let Value { literal: key, role, is_new, .. } = values[at];
        let is_length = |value: Vec<&Literal>| match value[..] {
            [text] if text.sort == Sort::Text => key.number() == Some(text.text.chars().count() as f64),
            _ => key.number() == Some(value.len() as f64),
        };
        let is_at_limit =
            |it: &Example| it.number().zip(key.number()).is_some_and(|(x, limit)| (x - limit).abs() <= 1.0);
        // `236 < x < 238`
        let lower = at.checked_sub(1).map(|at| &values[at]).filter(|it| it.role == Role::Limit);
        let band = lower.and_then(|it| it.literal.number()).zip(key.number());
        let is_in_band =
            |x: f64| band.is_some_and(|(low, high)| (low..=high).contains(&x) && high - low <= (x / 20.0).min(10.0));
        let [given, answer] = [example.input(), example.answer()].map(|it| BTreeSet::from_iter(pieces(it)));
        match role {
            _ if !is_new || key.is_trivial() => false,
            Role::Compared | Role::MapKey => {
                let has_digits = !key.is_small() && key.text.contains(|c: char| c.is_ascii_digit());
                (has_digits && example.is_calculated())
                    || example.arguments().any(is_length)
                    || example.is_made_from_input()
            }
            // A real limit is round, or is tried from both sides.
            Role::Limit if example.is_calculated() => {
                let is_tried_once =
                    is_at_limit(example) && self.examples.iter().filter(|it| is_at_limit(it)).count() == 1;
                (is_arbitrary(&[key]) && is_tried_once && !answer.contains(&key.text))
                    || example.input().iter().filter_map(|it| it.number()).any(is_in_band)
                    || (answer.len() > 1 && answer == given)
            }
            _ => false,
        }
    }
}

impl Function<'_> {
    /// Whether it holds an example's answer, or half of the parts of one, besides the keys.
    pub(super) fn writes(&self, example: &Example, keys: &[usize]) -> bool {
        let holds = |value: &[&Literal]| {
            let is_answer = |at, it: &Value| !keys.contains(&at) && !matches!(it.role, Role::Operand | Role::Limit);
            self.find(value, is_answer).is_some()
        };
        let answer = example.answer();
        holds(&answer) || answer.iter().filter(|it| holds(&[it])).count() * 2 >= answer.len()
    }
}
