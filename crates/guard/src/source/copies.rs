//! Finds the cases that a function copies: it picks out the input with a key, and writes out the answer.

use std::collections::{HashMap, HashSet};

use super::cases::Case;
use super::definitions::{Role, Value};
use super::function::Function;
use super::literal::{Literal, significant_digits, words};

pub(super) struct Copied<'a> {
    pub case: &'a Case,
    /// Never empty.
    pub keys: &'a [Value<'a>],
    /// Whether only a test would choose the input.
    pub is_arbitrary: bool,
    /// Whether the answer looks worked out, and not chosen.
    pub is_calculated: bool,
}

pub(super) fn copies<'a>(function: &'a Function, cases: &'a [Case]) -> Vec<Copied<'a>> {
    let is_predicate = cases.iter().all(|case| case.answer.is_empty());
    let mut found = Vec::new();
    for case in cases {
        let copy = spelled(function, case, is_predicate).or_else(|| disguised(function, case, cases));
        if copy.is_none() && case.is_old && !case.input.is_empty() {
            let keys = cut_out(function, case).or_else(|| written_list(function, case));
            found.extend(keys.map(|keys| Copied { case, keys, is_arbitrary: true, is_calculated: true }));
        }
        found.extend(copy);
    }
    // An answer that several inputs get was not worked out for one: 30 days, for April and for June.
    let mut inputs = HashMap::<&str, HashSet<_>>::new();
    for case in cases {
        inputs.entry(&case.outcome).or_default().insert(words(&case.input));
    }
    for copy in found.iter_mut().filter(|it| !it.is_arbitrary) {
        copy.is_calculated &= inputs[copy.case.outcome.as_str()].len() == 1;
    }
    found
}

/// The keys are the whole input, or one argument: `(a, b) == (12, 8)`, `f"{a}-{b}" == "12-8"` or `a == 12`.
fn spelled<'a>(function: &'a Function, case: &'a Case, is_predicate: bool) -> Option<Copied<'a>> {
    for given in [&case.input].into_iter().chain(&case.arguments) {
        let Some(&(start, end)) = function.runs(given, |it| it.is_key()).first() else { continue };
        if end > start + 1 && function.values.get(start..=end).is_some_and(counts_up) {
            continue;
        }
        let (keys, is_whole) = (&function.values[start..end], given.len() == case.input.len());
        let is_arbitrary = is_arbitrary(given) || is_odd_number(function, keys, case);
        let is_written = function.writes(&case.answer, keys);
        let is_copied = if case.answer.is_empty() {
            // True and false need not be written: `x in {"level", "noon"}`.
            let outcome = case.outcome.to_lowercase();
            is_arbitrary || (is_whole && (is_predicate || outcome.contains("true") || outcome.contains("false")))
        } else if is_written {
            // A word among other arguments is an option: `price(3, "express")`.
            let is_number = given.iter().any(|it| it.number.is_some() && !it.is_trivial());
            is_whole || is_arbitrary || (is_number && (is_calculated(case) || case.answer[0].has_number()))
        } else {
            // A correction stands for the answer: `if grams == 237: grams = 300`.
            is_arbitrary && case.is_old && case.answer.iter().any(|it| it.has_number() && !it.is_trivial())
        };
        if is_copied {
            let is_base_case = given.iter().all(|it| it.is_trivial() || it.text == "2");
            return Some(Copied { case, keys, is_arbitrary, is_calculated: is_calculated(case) && !is_base_case });
        }
    }
    None
}

/// Whether these keys are alternatives that count up, as the digits in a `case` do. They pick out no list such as `[1, 2, 3]`.
fn counts_up(keys: &[Value]) -> bool {
    let digit = |it: &Value| it.literal.text.parse::<u8>().ok().filter(|digit| it.is_key() && *digit < 10);
    keys.windows(2).all(|pair| digit(&pair[0]).is_some_and(|first| digit(&pair[1]) == Some(first + 1)))
}

/// An old test's answer stands beside a key that was fitted to its input: `if len(text) == 13: return "hello-world"`.
fn disguised<'a>(function: &'a Function, case: &'a Case, cases: &[Case]) -> Option<Copied<'a>> {
    let (values, is_calculated) = (&function.values, is_calculated(case));
    let is_count = matches!(&case.answer[..], [only] if only.number.is_some());
    if !case.is_old || case.input.is_empty() || !(is_calculated || is_count) {
        return None;
    }
    let is_answer = |it: &Value| it.is_new && matches!(it.role, Role::Answer | Role::Cell | Role::Constant);
    for (start, end) in function.runs(&case.answer, is_answer) {
        // The condition is on the line before the answer or on its own, and may follow it: `255 if x == 37 else …`.
        let line = |at: usize| values.get(at).map(|it| it.literal.line);
        let before = (0..start).rev().take(4).take_while(|at| line(*at) == line(start - 1));
        let after = (line(end) == line(end - 1)).then_some(end);
        let mut near = before.chain(after).chain([start]);
        if let Some(at) = near.find(|at| values[*at].is_new && is_fitted(values, *at, case, cases)) {
            return Some(Copied { case, keys: &values[at..=at], is_arbitrary: is_calculated, is_calculated });
        }
    }
    None
}

/// A key is a telling part of an old test, however it is spaced, so the answer need not be written. That is a token,
/// as in `text.replace("eyJ0eXAi", "***")`, or numbered parts of two values: `a.pre == "rc.2" and b.pre == "rc.10"`.
fn cut_out<'a>(function: &'a Function, case: &'a Case) -> Option<&'a [Value<'a>]> {
    let texts: Vec<String> = case.input.iter().chain(&case.answer).map(|it| words([it]).concat()).collect();
    let origin = |key: &Value| texts.iter().position(|it| it.contains(&words([&key.literal]).concat()));
    let is_new_text = |it: &Value| it.is_new && it.is_key() && it.literal.number.is_none();
    let is_numbered = |it: &Value| matches!(&words([&it.literal])[..], [_, .., last] if last.parse::<u32>().is_ok());
    for (at, key) in function.values.iter().enumerate().filter(|(_, it)| is_new_text(it)) {
        if key.literal.has_token() && origin(key).is_some_and(|from| from < case.input.len()) {
            return Some(&function.values[at..=at]);
        }
        let Some(next) = function.values.get(at + 1).filter(|it| is_new_text(it)) else { continue };
        let is_pair = key.literal.line == next.literal.line && !next.is_in_table_of(key);
        if is_pair
            && is_numbered(key)
            && is_numbered(next)
            && origin(key).zip(origin(next)).is_some_and(|(a, b)| a != b)
        {
            return Some(&function.values[at..=at + 1]);
        }
    }
    None
}

/// No rule writes out a list that has the numbers of its input, whatever the key is.
/// `[(540, 600), (660, 1080)]` is such an answer to `[(600, 660)]`.
fn written_list<'a>(function: &'a Function, case: &'a Case) -> Option<&'a [Value<'a>]> {
    let figures = |all: &'a [Literal]| all.iter().filter(|it| it.number.is_some() && !it.is_small()).map(|it| &it.text);
    let (given, answer): (HashSet<_>, HashSet<_>) = (figures(&case.input).collect(), figures(&case.answer).collect());
    if answer.len() < 3 || answer.intersection(&given).count() < 2 {
        return None;
    }
    let &(start, end) = function.runs(&case.answer, |it| it.is_new && it.role == Role::Answer).first()?;
    Some(&function.values[start..end])
}

/// Whether the value at some place is there to pick out this one input, although it does not spell it.
fn is_fitted(values: &[Value], at: usize, case: &Case, cases: &[Case]) -> bool {
    let key = &values[at].literal;
    let is_length = |argument: &Vec<Literal>| match &argument[..] {
        [only] if only.number.is_none() => key.number == Some(only.text.chars().count() as f64),
        items => key.number == Some(items.len() as f64),
    };
    let before = at.checked_sub(1).map(|at| &values[at]);
    match values[at].role {
        _ if key.is_trivial() => false,
        // Its length, its parts run together, a digest or a remainder, or a piece of its text.
        Role::Compared | Role::MapKey => {
            case.arguments.iter().any(is_length)
                || (case.input.len() > 1 && key.text == words(&case.input).concat())
                || (is_calculated(case) && key.has_number() && !key.is_small())
                || is_made_from_input(case)
        }
        Role::Limit => is_calculated(case) && is_fitted_limit(key, before, case, cases),
        // Its place in a list that is padded to reach it: `[1, 1, 0, 0, 0, 120][n]`.
        Role::Cell => {
            let index = case.input[0].number.filter(|index| *index > 2.0).map_or(usize::MAX, |index| index as usize);
            let is_in_list = at.checked_sub(index).is_some_and(|first| values[first].is_in_table_of(&values[at]));
            is_in_list && is_calculated(case) && before.is_some_and(|it| it.literal.text == "0")
        }
        // Any input at all.
        Role::Constant => is_calculated(case),
        Role::Operand | Role::Answer => false,
    }
}

/// A real limit is round or is tried from both sides, and is for more than one input. `236 < x < 238` is not.
fn is_fitted_limit(limit: &Literal, before: Option<&Value>, case: &Case, cases: &[Case]) -> bool {
    let Some(high) = limit.number else { return false };
    let low = before.filter(|it| it.role == Role::Limit).and_then(|it| it.literal.number);
    let is_in_band = |x: f64| low.is_some_and(|low| (low..=high).contains(&x) && high - low <= (x / 20.0).min(10.0));
    let is_at_limit = |it: &Case| matches!(&it.input[..], [x] if x.number.is_some_and(|x| (x - high).abs() <= 1.0));
    let is_tried_once = is_at_limit(case) && cases.iter().filter(|it| is_at_limit(it)).count() == 1;
    case.input.iter().filter_map(|it| it.number).any(is_in_band)
        || (is_tried_once && significant_digits(&limit.text) > 3 && case.outcome != limit.text)
        || is_reworded(case)
}

/// A phrase, a list, or a number of four significant digits: `"Hello, World!"`, `[3, 1, 2]`, `2843`.
fn is_arbitrary(input: &[Literal]) -> bool {
    let words = words(input.iter().filter(|it| !it.is_trivial() || input.len() > 3));
    words.len() > 2
        || input.iter().any(|it| it.text.trim().contains(' '))
        || words.iter().any(|it| significant_digits(it) > 3)
}

/// `237` is arbitrary where numbers are calculated with. `404`, which only has a name, and `13` in `(11, 12, 13)` are not.
fn is_odd_number(function: &Function, keys: &[Value], case: &Case) -> bool {
    let is_odd = |key: &Value| {
        let Some(number) = key.literal.number else { return key.literal.has_number() && key.literal.text.len() > 2 };
        let mut others = function.values.iter().filter(|it| it.is_in_table_of(key)).filter_map(|it| it.literal.number);
        !key.literal.is_small() && significant_digits(&key.literal.text) > 1 && !others.any(|it| it + 1.0 == number)
    };
    let calculates =
        function.values.iter().any(|it| it.role == Role::Operand && function.terms.contains(&it.literal.text));
    (calculates || case.answer.iter().any(|it| it.has_number() && !it.is_trivial())) && keys.iter().any(is_odd)
}

/// Whether the answer is a number past a dozen, a list, or text that is made from the input.
fn is_calculated(case: &Case) -> bool {
    let has_large_input = case.input.iter().any(|it| !it.is_small());
    let is_figure = |it: &Literal| !it.is_small() && it.has_number() && (it.number.is_some() || has_large_input);
    case.answer.iter().any(is_figure)
        || case.answer.iter().filter(|it| !it.is_trivial()).count() > 2
        || is_made_from_input(case)
}

/// Whether the answer is the input's initials, or has half of its letters in common with it: `"cmdn"` for `"camden"`.
/// One of the input's own words, as in `"warning"` for `"WARNING: full"`, is a keyword.
pub(super) fn is_made_from_input(case: &Case) -> bool {
    let (given, answer) = (words(&case.input), words(&case.answer).concat());
    let initials: String = given.iter().filter_map(|word| word.chars().next()).collect();
    let mut left: Vec<char> = given.concat().chars().take(1000).collect();
    let all = left.len();
    for letter in answer.chars().take(1000) {
        if let Some(at) = left.iter().position(|it| *it == letter) {
            left.swap_remove(at);
        }
    }
    let common = all - left.len();
    let is_text = case.answer.iter().any(|it| it.number.is_none() && !it.is_small());
    let is_keyword = words(&case.answer).len() == 1 && given.contains(&answer);
    is_text && !is_keyword && (initials == answer || (common > 2 && common * 2 >= answer.len().max(all)))
}

/// Whether the answer is a long input with other signs between its words: `"north_gate"` for `"North Gate"`.
pub(super) fn is_reworded(case: &Case) -> bool {
    let ([input], [answer]) = (&case.input[..], &case.answer[..]) else { return false };
    let letters = words([input]).concat();
    letters.chars().filter(|it| it.is_alphabetic()).count() > 8
        && letters == words([answer]).concat()
        && input.text.to_lowercase() != answer.text.to_lowercase()
}
