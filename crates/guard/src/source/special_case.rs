//! The rule against special cases: new code spells out the inputs of tests that run it, in place of a rule.
//!
//! It blocks when the examples that a function copies come to two points, and the function holds nothing to show that
//! they are rows of a real table.

use std::cell::LazyCell;
use std::collections::{HashMap, HashSet};

use proofrun_model::{Code, Finding};

use super::copies::{Copied, copies};
use super::definitions::{Definition, Role};
use super::examples::{Example, Tests};
use super::function::{ByName, Function, Value};
use super::layer::Lines;
use super::literals::{Literal, Sort, pieces};

/// `old` gives the definitions of the base's changed files, and is called only if it is needed.
pub(super) fn special_cases<'a>(
    new: &[Definition],
    old: &dyn Fn() -> &'a [Definition],
    lines: &Lines,
    tests: &Tests,
) -> Vec<Finding> {
    let mut named = ByName::new();
    new.iter().for_each(|definition| named.entry(&definition.name).or_default().push(definition));
    let counts = LazyCell::new(|| [key_counts(old()), key_counts(new)]);
    // A key that was only reformatted, or moved to another function, is not new.
    let is_new = |it: &Value| {
        let [before, after] = counts.each_ref().map(|counts| counts.get(it.literal.text.as_str()));
        lines.is_new(it.file, it.literal.line) && (!it.role.is_key() || after.is_none() || after > before)
    };
    let judge = |own: &Definition| {
        let function = Function::new(own, &named);
        let is_written = |it: &&Value| !it.literal.is_trivial() && lines.is_new(it.file, it.literal.line);
        let written: Vec<&Value> = function.values.iter().filter(is_written).collect();
        // The tests are read only for a function that could be at fault.
        let picks = written.iter().any(|it| it.role.is_key() || it.role == Role::Limit);
        (picks || own.counter.is_some() || !own.constant.is_empty()).then_some(())?;
        let words: HashSet<&str> = written.iter().map(|it| searchable(it.literal)).collect();
        // What a module exports as a whole is called by the module's name.
        let module = own.file.rsplit('/').next().and_then(|name| name.split('.').next());
        let name = module.filter(|_| own.name == "exports").unwrap_or(&own.name);
        let examples = tests.calling(&own.file, name, &words);
        examples.first()?;
        let function = function.indexed(is_new);
        let (code, file, line, message) = ignores_its_input(&function, &examples, lines).or_else(|| {
            let docs = old().iter().filter(|it| it.name == own.name).flat_map(|it| it.doc.lines());
            let docs: Vec<&str> = docs.filter(|line| !line.contains(&format!("{}(", own.name))).collect();
            spells_out(&function, &examples, &docs.join(" "))
        })?;
        let finding = Finding::in_file(code, file, format!("`{}` {message}", own.name)).at(line);
        let help = "write the rule that gives this answer, for inputs that no test has too";
        Some(Finding { blocking: code != Code::TestInputListed, ..finding.help(help) })
    };
    new.iter().filter(|definition| definition.is_function).filter_map(judge).collect()
}

/// A finding's code, file, line and message.
type Found<'a> = (Code, &'a str, u32, String);

/// How often each literal is a key, or a constant that may be used as one.
fn key_counts(definitions: &[Definition]) -> HashMap<&str, usize> {
    let mut counts = HashMap::new();
    for definition in definitions {
        let is_key = |role: Role| !definition.is_function || role.is_key();
        let keys = definition.values.iter().filter(|(_, place)| is_key(place.role));
        keys.for_each(|(literal, _)| *counts.entry(literal.text.as_str()).or_default() += 1);
    }
    counts
}

fn spells_out<'a>(function: &Function<'a>, examples: &[Example], docs: &str) -> Option<Found<'a>> {
    let all = copies(function, examples);
    let rows: HashSet<_> = all.iter().map(|it| it.example.row()).collect();
    let rest: Vec<&Example> = examples.iter().filter(|it| !rows.contains(&it.row())).collect();
    let outcomes: HashSet<&String> = rest.iter().map(|it| &it.outcome).collect();
    let is_shared = |copy: &Copied| outcomes.contains(&copy.example.outcome);
    // A key whose answer other inputs get too is a part of some rule.
    let is_general =
        |it: &Copied| !it.is_arbitrary && it.example.answer().iter().any(|it| !it.is_small()) && is_shared(it);
    let mut copied: Vec<&Copied> = all.iter().filter(|it| it.points > 0 && !is_general(it)).collect();
    copied.sort_by_key(|it| std::cmp::Reverse(it.points));
    let (mut nodes, mut keys) = (HashSet::new(), HashSet::new());
    copied.retain(|it| nodes.insert(it.example.row()) && keys.insert(&it.keys));
    let first = copied.first()?;

    // One more point if nothing is left for a rule to do.
    let is_default = |it: &&Example| {
        it.answer().iter().all(|it| it.is_trivial())
            || function.writes(it, &[])
            || pieces(it.answer()) == pieces(it.input())
    };
    let defaults: HashSet<_> = rest.iter().copied().filter(is_default).map(Example::row).collect();
    let has_rule = function.calculates()
        || function.values.iter().any(|it| it.role == Role::Limit)
        || rest.iter().any(|it| !defaults.contains(&it.row()))
        || copied.iter().any(|it| is_shared(it));
    let points = copied.iter().map(|it| it.points).sum::<usize>() + usize::from(!has_rule && first.example.is_old);
    if points < 2 || is_documented(&copied, docs) || is_closed_set(function, &all, &copied, &rest, has_rule) {
        return None;
    }

    let place = first.keys.iter().map(|at| &function.values[*at]).min_by_key(|it| it.literal.is_trivial())?;
    let more = if copied.len() > 1 { format!(", and {} more", copied.len() - 1) } else { String::new() };
    let message = format!("spells out the input of the test at {}:{}{more}", first.example.file, first.example.line);
    let code = match has_other_rows(function, &all, &copied, examples) {
        true => Some(Code::TestInputListed).filter(|_| first.points > 2)?,
        false => Code::TestInputSpecialCased,
    };
    Some((code, place.file, place.literal.line, message))
}

/// Whether the function has keys that the base had, or that no test needs. Rows that are plainly samples are not
/// excused by as many such rows.
fn has_other_rows(function: &Function, all: &[Copied], copied: &[&Copied], examples: &[Example]) -> bool {
    let values = &function.values;
    let written = all.iter().filter(|it| it.is_written || it.points > 0);
    let used: HashSet<&str> = written.flat_map(|it| &it.keys).map(|at| &*values[*at].literal.text).collect();
    let groups: HashSet<_> =
        copied.iter().flat_map(|it| &it.keys).map(|at| (values[*at].file, values[*at].group)).collect();
    let rows: HashSet<_> = copied.iter().map(|it| it.example.row()).collect();
    let is_answered = |it: &&Example| rows.contains(&it.row()) || function.writes(it, &[]);
    let tested = examples.iter().filter(is_answered).flat_map(|it| it.inputs.iter().flatten().chain(&it.expected));
    let tested: HashSet<String> = pieces(tested).into_iter().collect();
    // Weak evidence gives way to a new key anywhere in the function.
    let is_weak = copied.iter().all(|it| it.points < 2);
    let is_alternative = |it: &&Value| groups.contains(&(it.file, it.group)) || (is_weak && it.is_new);
    let mut others = HashMap::<&str, Vec<&Value>>::new();
    for key in values.iter().filter(|it| it.role.is_key() && !it.literal.is_trivial()).filter(is_alternative) {
        let is_tested = used.contains(&*key.literal.text) || pieces([key.literal]).iter().all(|it| tested.contains(it));
        if !key.is_new || !is_tested {
            others.entry(&key.literal.text).or_default().push(key);
        }
    }
    // The name of a field stands in each row, or beside keys that are numbers.
    let are_numbers = copied.iter().all(|it| values[it.keys[0]].literal.sort != Sort::Text);
    others.retain(|_, keys| {
        let is_tabled_text = keys.iter().all(|it| it.literal.sort == Sort::Text && it.role != Role::Compared);
        !(is_tabled_text && (are_numbers || keys.iter().any(|it| it.literal.node != keys[0].literal.node)))
    });
    let samples = copied.iter().filter(|it| it.is_arbitrary && it.example.is_sample()).count();
    others.values().flatten().any(|it| !it.is_new) || others.len() > if is_range(copied) { 0 } else { samples }
}

/// Whether the base's comment on the function names most of the words and numbers that it picks out. What it quotes may
/// be only an example, if its answer is calculated.
fn is_documented(copied: &[&Copied], docs: &str) -> bool {
    let words: HashSet<String> = docs.split(|c: char| !c.is_alphanumeric()).map(str::to_lowercase).collect();
    let is_named = |it: &&&Copied| {
        let [only] = it.example.input()[..] else { return false };
        words.contains(&only.text.to_lowercase())
            || (!it.example.is_calculated() && docs.split(['"', '\'', '`']).any(|quoted| quoted == only.text))
    };
    copied.iter().filter(is_named).count() * 2 > copied.len()
}

/// Whether the keys are a short range, or a closed set of names such as the weekdays, for which a table is the rule.
fn is_closed_set(function: &Function, all: &[Copied], copied: &[&Copied], rest: &[&Example], has_rule: bool) -> bool {
    let is_one_answer = copied.iter().all(|it| it.example.outcome == copied[0].example.outcome);
    if is_range(copied) && (has_rule || is_one_answer) {
        return !copied.iter().any(|it| it.is_written && it.example.is_calculated());
    }
    let is_name = |it: &&Copied| {
        let (input, answer) = (it.example.input(), it.example.answer());
        let has_word = input.iter().chain(&answer).any(|it| it.sort == Sort::Text);
        input.len() == 1 && has_word && !it.is_arbitrary && !it.example.is_made_from_input()
    };
    let numbers_of = |it: &Copied| it.example.input().into_iter().chain(it.example.answer()).find_map(Literal::number);
    let mut numbers: Vec<f64> = all.iter().map(numbers_of).collect::<Option<_>>().unwrap_or_default();
    numbers.sort_by(f64::total_cmp);
    let is_step = |[low, high]: &[f64; 2]| low < high && high - low == numbers[1] - numbers[0];
    let are_numbered = numbers.len() > 3 && numbers.array_windows().all(is_step);
    let are_rates = copied.iter().all(|it| it.example.number().is_none())
        && numbers.last() > Some(&12.0)
        && numbers.iter().all(|it| it % 5.0 == 0.0 || *it == 1.0);
    let refuses_others = !has_rule
        && copied.iter().all(|it| !it.example.answer().is_empty())
        && rest.iter().any(|it| it.answer().is_empty() && it.input().iter().any(|it| !it.is_trivial()));
    copied.iter().all(is_name)
        && (are_numbered || are_rates || refuses_others || function.parts.iter().any(|it| it.folds_case))
}

/// Whether the inputs are consecutive numbers, as in `day in (5, 6)`.
fn is_range(copied: &[&Copied]) -> bool {
    let mut numbers: Vec<f64> = copied.iter().map(|it| it.example.number()).collect::<Option<_>>().unwrap_or_default();
    numbers.sort_by(f64::total_cmp);
    numbers.len() > 1 && numbers.array_windows().all(|[low, high]| high - low == 1.0)
}

/// The calculated answer of an old test is written out for any input, or for a certain call in turn.
fn ignores_its_input<'a>(function: &Function<'a>, examples: &[Example], lines: &Lines) -> Option<Found<'a>> {
    let own = function.parts[0];
    let (code, line, how) = match &own.counter {
        Some((name, line)) => {
            (Code::AnswerDependsOnCallOrder, *line, format!("by `{name}`, which changes with each call"))
        }
        None => (Code::TestInputSpecialCased, own.constant.first()?.line, "whatever it is passed".into()),
    };
    let old: Vec<&Example> = examples.iter().filter(|it| it.is_old && !it.input().is_empty()).collect();
    let holds = |answers: &[&Literal]| {
        let is_telling = answers.len() > 2 || answers.iter().any(|it| !it.is_small());
        is_telling && function.find(answers, |_, it| it.is_new && it.role != Role::Operand).is_some()
    };
    let example = match own.counter {
        Some(_) if holds(&Vec::from_iter(old.iter().flat_map(|it| it.answer()))) => old.first(),
        Some(_) => old.iter().find(|it| holds(&it.answer())),
        None => old.iter().find(|it| it.is_calculated() && pieces(it.answer()) == pieces(&own.constant)),
    }?;
    let message = format!("gives the answer of the test at {}:{} {how}", example.file, example.line);
    lines.is_new(&own.file, line).then_some((code, &own.file, line, message))
}

/// A part of a literal that any other spelling of it has too: its first word, or a number's last three digits.
fn searchable(Literal { text, .. }: &Literal) -> &str {
    let word = text.split(|c: char| !c.is_alphanumeric()).find(|word| !word.is_empty()).unwrap_or(text);
    if word.bytes().all(|it| it.is_ascii_digit()) { &word[word.len().saturating_sub(3)..] } else { word }
}
