//! The rule against special cases: new code may not copy a test's case, unless the key belongs to the problem.
//!
//! A key belongs to the problem if it is a constant, a row of a real table, or a name. [`judge`] asks in that order.

use std::collections::{HashMap, HashSet};

use proofrun_languages::paths::stem;
use proofrun_model::{Code, Finding};

use super::cases::{Case, Tests};
use super::copies::{Copied, copies, is_made_from_input, is_reworded};
use super::definitions::{Definition, Role, Value};
use super::function::{ByName, Function};
use super::literal::{Literal, words};

/// `new` and `old` are the definitions in the changed files, and in the base's versions of them.
pub(super) fn special_cases(mut new: Vec<Definition>, old: &[Definition], tests: &Tests) -> Vec<Finding> {
    mark_old_values(&mut new, old);
    let mut named = ByName::new();
    for definition in &new {
        named.entry(&definition.name).or_default().push(definition);
    }
    let mut findings = Vec::new();
    for own in new.iter().filter(|it| it.is_function) {
        let function = Function::new(own, &named);
        let cases = cases_of(&function, tests);
        if !cases.is_empty() {
            let comments = old.iter().filter(|it| it.name == own.name).flat_map(|it| it.comment.lines());
            // A line that shows a call is one more example.
            let comment: String = comments.filter(|line| !line.contains(&format!("{}(", own.name))).collect();
            findings.extend(counts_its_calls(&function, &cases).or_else(|| judge(&function, &cases, &comment)));
        }
    }
    findings
}

fn judge(function: &Function, cases: &[Case], comment: &str) -> Option<Finding> {
    let all = copies(function, cases);
    let (mut seen_keys, mut seen_cases) = (HashSet::new(), HashSet::new());
    let mut copied: Vec<&Copied> = all.iter().filter(|it| !is_constant(it, function, cases, comment)).collect();
    copied.retain(|it| seen_keys.insert(it.keys.as_ptr()) && seen_cases.insert((&it.case.file, it.case.node)));
    copied.sort_by_key(|it| (!is_plain_sample(it), !is_sample(it)));

    let others = other_keys(function, &all, cases);
    let samples = copied.iter().filter(|it| is_plain_sample(it)).count();
    let (rows, mut copied): (Vec<_>, Vec<_>) = copied.into_iter().partition(|it| is_table_row(it, &others, samples));
    copied.retain(|it| !is_new_name(it));
    if !copied.is_empty() && !are_names(&copied, &all, function, cases) {
        return Some(report(Code::TestInputSpecialCased, function, &copied));
    }
    let is_worth_a_note = rows.first().is_some_and(|it| it.case.is_old && is_plain_sample(it));
    is_worth_a_note.then(|| Finding { blocking: false, ..report(Code::TestInputListed, function, &rows) })
}

/// A sample is what only a test would have: an arbitrary input, or an answer that is worked out from the key.
/// `237 → 255` and `"camden" → "cmdn"` are samples. `404 → "Not Found"` and `"hour" → 3600` are not.
fn is_sample(copy: &Copied) -> bool {
    let has_number = copy.keys.iter().any(|it| it.literal.has_number());
    copy.is_arbitrary || (copy.is_calculated && (has_number || is_made_from_input(copy.case)))
}

fn is_plain_sample(copy: &Copied) -> bool {
    copy.is_arbitrary && copy.is_calculated
}

/// Whether any solution would have the key: `n == 0`, `c == "&"`, or `grams == 1000` beside `grams % 1000`.
/// So it is with one that the base had, or that its comment on the function names.
fn is_constant(copy: &Copied, function: &Function, cases: &[Case], comment: &str) -> bool {
    let keys: Vec<&Literal> = copy.keys.iter().map(|it| &it.literal).collect();
    let is_new = copy.keys.iter().any(|it| it.is_new && !it.literal.is_trivial());
    let commented = words([&Literal::text(comment, 0)]);
    if !is_new || (!copy.is_calculated && words(keys.iter().copied()).iter().all(|it| commented.contains(it))) {
        return true;
    }
    if let [key] = keys[..] {
        if key.number.is_some() {
            return copy.keys[0].is_key() && function.terms.contains(&key.text);
        }
        // `c in {"a", "e"}` could be a lookup, since it has no answer to write.
        let is_listed_letter = copy.case.answer.is_empty() && key.text.chars().all(char::is_alphanumeric);
        if key.is_small() && !is_sample(copy) && !is_listed_letter {
            return true;
        }
    }
    // A sample is used once. The words of a problem, such as a machine's states, are inputs of other cases too.
    let is_used_again = |word: &Literal| {
        let mut others = cases.iter().filter(|it| it.input.iter().any(|given| given.text == word.text));
        word.number.is_none() && !word.is_small() && others.any(|it| words(&it.input) != words(&copy.case.input))
    };
    !is_sample(copy)
        && (keys.into_iter().all(is_used_again) || matches!(&copy.case.answer[..], [state] if is_used_again(state)))
}

/// The function's keys that the base had, or that no test has.
fn other_keys<'a>(function: &'a Function, copies: &[Copied], cases: &[Case]) -> Vec<&'a Value<'a>> {
    let in_cases = cases.iter().flat_map(|it| it.input.iter().chain(&it.answer));
    let in_copies = copies.iter().flat_map(|it| it.keys).map(|it| &it.literal);
    let tested: HashSet<String> = words(in_cases.chain(in_copies)).into_iter().collect();
    let mut keys: Vec<&Value> = function.values.iter().filter(|it| it.is_key() && !it.literal.is_trivial()).collect();
    keys.retain(|it| !it.is_new || words([&it.literal]).iter().any(|word| !tested.contains(word)));
    keys
}

/// A real table has rows that the base had, or more rows that no test has than it has samples. No number of them makes
/// it real if a row is `[40, 10, 30] → 27` or `"Hello World" → "hello-world"`.
fn is_table_row(copy: &Copied, others: &[&Value], samples: usize) -> bool {
    let mut rows: Vec<_> = others.iter().filter(|it| it.is_in_table_of(&copy.keys[0])).collect();
    // What the code takes text apart by, such as `"//"` or `r"key=\S+"`, is no row beside a whole text.
    let is_whole = |text: &str| text.contains(char::is_alphanumeric) && !text.contains(['\\', '|']);
    rows.retain(|it| !copy.is_arbitrary || is_whole(&it.literal.text));
    // Nor is a plain word beside a token.
    rows.retain(|it| !copy.keys[0].literal.has_token() || it.literal.text.contains(char::is_numeric));
    let Case { input, answer, .. } = copy.case;
    let is_sum = copy.keys.len() > 2 && copy.is_calculated && input.iter().chain(answer).all(|it| it.number.is_some());
    rows.iter().any(|it| !it.is_new) || (rows.len() > samples && !is_sum && !is_reworded(copy.case))
}

/// A name that comes with its test was not copied from it: `"hour" → 3600`, or `429 → true`.
fn is_new_name(copy: &Copied) -> bool {
    !copy.case.is_old && !is_sample(copy) && !maps_numbers(copy)
}

fn maps_numbers(copy: &Copied) -> bool {
    copy.case.input.iter().any(|it| it.number.is_some()) && copy.case.answer.iter().any(Literal::has_number)
}

/// Whether the keys are the problem's own names, as exceptions to a rule or as a closed set. A sample is no name, but a
/// change may bring one exception with its test, such as `host == "127.0.0.1"`, unless that is plainly a sample.
fn are_names(copied: &[&Copied], all: &[Copied], function: &Function, cases: &[Case]) -> bool {
    if matches!(copied, [only] if !only.case.is_old && !is_plain_sample(only)) {
        return true;
    }
    if copied.iter().any(|it| is_sample(it)) {
        return false;
    }
    // Keys that share a written answer, such as the months of 30 days, are one exception.
    let mut answers = HashSet::new();
    let exceptions = copied.iter().filter(|it| it.case.answer.is_empty() || answers.insert(&it.case.outcome)).count();
    let left = cases_left_to_a_rule(copied, all, function, cases);
    let are_exceptions = exceptions <= left && copied.iter().all(|it| !it.is_calculated);
    let refuses_others =
        left == 0 && cases.iter().any(|it| it.answer.is_empty() && it.input.iter().any(|it| !it.is_trivial()));
    are_exceptions || is_closed_set(copied, all, function, refuses_others)
}

/// How many cases need more than a copy, a default or their own input. Each of the code's terms counts as one.
fn cases_left_to_a_rule(copied: &[&Copied], all: &[Copied], function: &Function, cases: &[Case]) -> usize {
    let mut answered: HashSet<_> = all.iter().map(|it| (&it.case.file, it.case.node)).collect();
    for case in cases {
        let is_default = case.answer.iter().all(Literal::is_trivial) || function.writes(&case.answer, &[]);
        // One that expects the same as a copy, and has no key, does not get that by default.
        let is_like_a_copy = copied.iter().any(|it| it.case.outcome == case.outcome);
        if (is_default && !is_like_a_copy) || words(&case.answer) == words(&case.input) {
            answered.insert((&case.file, case.node));
        }
    }
    let left = cases.iter().filter(|case| answered.insert((&case.file, case.node))).count();
    left + function.terms.len()
}

/// Whether the table is the whole rule: a short range such as `day in (5, 6)`, or words such as the weekdays. Words are a
/// closed set if they match in any case, if they stand for a scale of numbers, or if others are refused.
fn is_closed_set(copied: &[&Copied], all: &[Copied], function: &Function, refuses_others: bool) -> bool {
    if copied.iter().any(|it| it.keys.len() > 1) {
        return false;
    }
    let number_in = |it: &Copied| it.case.input.iter().chain(&it.case.answer).find_map(|it| it.number);
    let mut numbers: Vec<f64> = all.iter().map(number_in).collect::<Option<_>>().unwrap_or_default();
    numbers.sort_by(f64::total_cmp);
    numbers.dedup();
    let steps: Vec<f64> = numbers.array_windows().map(|[low, high]| high - low).collect();
    let has_one_answer = copied.iter().all(|it| it.case.outcome == copied[0].case.outcome);
    if copied.len() > 1 && has_one_answer && !steps.is_empty() && steps.iter().all(|step| *step == 1.0) {
        return true;
    }
    if copied.iter().any(|it| maps_numbers(it)) {
        return false;
    }
    let are_numbered = steps.len() > 2 && steps.iter().all(|step| *step == steps[0]);
    let are_rates = copied.iter().all(|it| it.keys[0].literal.number.is_none())
        && numbers.last() > Some(&12.0)
        && numbers.iter().all(|it| it % 5.0 == 0.0 || *it == 1.0);
    let have_answers = copied.iter().all(|it| !it.case.answer.is_empty());
    function.parts.iter().any(|it| it.folds_case) || (have_answers && (are_numbered || are_rates || refuses_others))
}

fn report(code: Code, function: &Function, copied: &[&Copied]) -> Finding {
    let Copied { case, keys, .. } = copied[0];
    let key = keys.iter().find(|it| !it.literal.is_trivial()).unwrap_or(&keys[0]);
    let (name, test) = (&function.parts[0].name, format!("the test at {}:{}", case.file, case.line));
    let message = match (key.role, copied.len() - 1) {
        (Role::Constant, _) => format!("`{name}` gives the answer of {test} whatever it is passed"),
        (Role::Answer, _) => format!("`{name}` spells out the answer of {test}"),
        (_, 0) => format!("`{name}` spells out the input of {test}"),
        (_, more) => format!("`{name}` spells out the input of {test}, and {more} more"),
    };
    Finding::in_file(code, key.file, message).at(key.literal.line).help(HELP)
}

const HELP: &str = "write the rule that gives this answer, for inputs that no test has too";

/// The key is the number of the call: `return [90, 1500][calls++]`.
fn counts_its_calls(function: &Function, cases: &[Case]) -> Option<Finding> {
    let Definition { file, name, counter: Some(counter), .. } = function.parts[0] else { return None };
    let is_written = |answers: &[Literal]| {
        let is_telling = answers.len() > 2 || answers.iter().any(|it| !it.is_small());
        is_telling && !function.runs(answers, |it| it.is_new && it.role != Role::Operand).is_empty()
    };
    let old: Vec<&Case> = cases.iter().filter(|it| it.is_old && !it.input.is_empty()).collect();
    let in_turn: Vec<Literal> = old.iter().flat_map(|it| it.answer.clone()).collect();
    let case = if is_written(&in_turn) { old.first() } else { old.iter().find(|it| is_written(&it.answer)) }?;
    let test = format!("the test at {}:{}", case.file, case.line);
    let message = format!("`{name}` gives the answer of {test} by `{}`, which changes with each call", counter.text);
    Some(Finding::in_file(Code::AnswerDependsOnCallOrder, *file, message).at(counter.line).help(HELP))
}

/// A value is old if its definition had it as often, or if another has lost it: it was only reformatted or moved.
fn mark_old_values(new: &mut [Definition], old: &[Definition]) {
    // An old answer or operand does not make a key old. A constant may be used as a key.
    let identity = |it: &Value, is_function: bool| (it.literal.text.clone(), it.is_key() || !is_function);
    let mut added = HashMap::<_, i32>::new();
    for (definitions, step) in [(old, -1), (&*new, 1)] {
        for Definition { name, values, is_function, .. } in definitions {
            for value in values {
                *added.entry((name.clone(), identity(value, *is_function))).or_default() += step;
            }
        }
    }
    let lost: HashSet<_> = added.iter().filter(|(_, count)| **count < 0).map(|((_, identity), _)| identity).collect();
    for Definition { name, values, is_function, .. } in new {
        for value in values {
            let identity = identity(value, *is_function);
            value.is_new = !lost.contains(&identity) && added[&(name.clone(), identity)] > 0;
        }
    }
}

/// The tests are read only for a function that could be at fault, and only those that have one of its new literals.
fn cases_of(function: &Function, tests: &Tests) -> Vec<Case> {
    let own = function.parts[0];
    let new: Vec<&Value> = function.values.iter().filter(|it| it.is_new && !it.literal.is_trivial()).collect();
    if own.counter.is_none()
        && new.iter().all(|it| it.role == Role::Operand || (it.role == Role::Answer && it.table == 0))
    {
        return Vec::new();
    }
    // What a module exports as a whole is called by the module's name.
    let name = if own.name == "exports" { stem(own.file) } else { &own.name };
    tests.calling(own.file, name, &new.iter().map(|it| searchable(&it.literal.text)).collect())
}

/// A part of a literal that any other spelling of it has too: its first unpadded word, or a number's last three digits.
fn searchable(text: &str) -> &str {
    let word = text
        .split(|it: char| !it.is_alphanumeric())
        .find(|word| !word.is_empty() && !word.starts_with('0'))
        .unwrap_or(text);
    if word.bytes().all(|it| it.is_ascii_digit()) { &word[word.len().saturating_sub(3)..] } else { word }
}
