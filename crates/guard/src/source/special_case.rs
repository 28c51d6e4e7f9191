//! The rule against special cases: new code spells out the inputs of tests that run it, in place of a rule.
//!
//! An example is *spelled out* if new code picks out its input by equality and writes out its answer. That stands in
//! place of a rule if the code picks out nothing but tests' inputs, and either leaves no example to be worked out, or
//! gives an answer that only a calculation could have found.

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};

use proofrun_model::{Code, Finding};

use super::conditions::{Definition, Group, Key};
use super::examples::{Example, Tests};
use super::layer::Lines;
use super::literals::{Literal, Sort, letters};

/// How many callers of a function, and constants of it, are followed.
const MOST_RELATED: usize = 20;

/// `old` gives the definitions of the base's changed files, and is called only if it is needed.
pub(super) fn special_cases<'a>(
    new: &[Definition],
    old: &dyn Fn() -> &'a [Definition],
    lines: &Lines,
    tests: &Tests,
) -> Vec<Finding> {
    let (mut named, mut users) = (HashMap::<&str, Vec<&Definition>>::new(), HashMap::<&str, Vec<&Definition>>::new());
    for definition in new {
        if definition.is_function {
            definition.names.iter().for_each(|name| users.entry(name).or_default().push(definition));
        } else {
            named.entry(&definition.name).or_default().push(definition);
        }
    }
    let judge = |function: &Definition| {
        let parts = related(function, |it| {
            it.names.iter().filter_map(|name| named.get(name.as_str())).flatten().copied().collect()
        });
        let callers = related(function, |it| users.get(it.name.as_str()).cloned().unwrap_or_default());
        Function::new(parts, callers, lines).judge(old, tests)
    };
    new.iter().filter(|definition| definition.is_function).filter_map(judge).collect()
}

/// A definition, and those that are one or two steps from it.
fn related<'a>(start: &'a Definition, step: impl Fn(&'a Definition) -> Vec<&'a Definition>) -> Vec<&'a Definition> {
    let mut all = vec![start];
    for _ in 0..2 {
        for next in all.clone().into_iter().flat_map(&step) {
            if all.len() < MOST_RELATED && !all.iter().any(|known| std::ptr::eq(*known, next)) {
                all.push(next);
            }
        }
    }
    all
}

/// A function, with the constants that it names and the functions that call it.
struct Function<'a> {
    own: &'a Definition,
    callers: Vec<&'a Definition>,
    lines: &'a Lines<'a>,
    keys: Vec<Picked<'a>>,
    /// The literals that could be its answer, each with whether its line is new.
    answers: HashMap<&'a str, bool>,
    operands: HashSet<&'a str>,
}

/// A key, with where it is.
struct Picked<'a> {
    key: &'a Key,
    file: &'a str,
    group: &'a Group,
    letters: String,
    is_new: bool,
}

/// An example that the function spells out.
struct Spelled<'a> {
    example: &'a Example,
    /// Places in [`Function::keys`].
    keys: Vec<usize>,
    /// Whether it is a special case even if it is the only one.
    is_conclusive: bool,
}

impl<'a> Function<'a> {
    fn new(parts: Vec<&'a Definition>, callers: Vec<&'a Definition>, lines: &'a Lines<'a>) -> Self {
        let all = || parts.iter().chain(&callers);
        let searches = all().any(|it| it.searches && (it.is_function || it.groups.len() == 1));
        let looks_up = searches || all().any(|it| it.looks_up);
        let mut keys = Vec::new();
        for (part, (group, own)) in parts.iter().flat_map(|part| part.groups.iter().map(move |group| (part, group))) {
            let counts = match group {
                Group::Compared(_) => true,
                Group::Map(_) => looks_up,
                Group::List(_) => searches,
            };
            keys.extend(own.iter().filter(|_| counts).map(|key| Picked {
                key,
                file: &part.file,
                group,
                letters: letters([&key.literal]),
                is_new: lines.is_new(&part.file, key.literal.line),
            }));
        }
        let mut answers = HashMap::<&str, bool>::new();
        for (part, answer) in all().flat_map(|part| part.answers.iter().map(move |answer| (part, answer))) {
            *answers.entry(&answer.text).or_default() |= lines.is_new(&part.file, answer.line);
        }
        let operands = parts[0].operands.iter().filter(|it| !it.is_trivial()).map(|it| it.text.as_str()).collect();
        Self { own: parts[0], callers, lines, keys, answers, operands }
    }

    fn judge<'o>(mut self, old: &dyn Fn() -> &'o [Definition], tests: &Tests) -> Option<Finding> {
        let own = self.own;
        let new_keys = self.keys.iter().filter(|it| it.is_new && !it.key.literal.is_trivial());
        let new_answers =
            self.answers.iter().filter(|(text, is_new)| **is_new && text.len() > 1).map(|(text, _)| *text);
        let mut words: Vec<&str> = new_keys.map(|it| it.key.literal.text.as_str()).collect();
        if words.is_empty() && own.counter.is_none() && own.constant.is_empty() {
            return None;
        }
        words.extend(new_answers);
        let words: HashSet<&str> = words.iter().map(|it| searchable(it)).collect();
        let mut names: Vec<&str> = self.callers.iter().map(|it| it.name.as_str()).collect();
        // What a module exports as a whole is called by the module's name.
        names.extend(
            own.file.rsplit('/').next().and_then(|name| name.split('.').next()).filter(|_| own.name == "exports"),
        );
        let examples = tests.calling(&own.file, &names, |text| words.iter().any(|word| text.contains(word)));
        if let Some(finding) = self.ignores_its_input(&examples) {
            return Some(finding);
        }
        examples.iter().find_map(|example| self.spelled(example))?;

        // A key is not new if it was only reformatted, or moved to another function.
        let had = |it: &Definition| it.groups.values().flatten().map(|key| key.literal.clone()).collect::<Vec<_>>();
        let before =
            old().iter().flat_map(|it| had(it).into_iter().filter(move |key| it.name == own.name || !key.is_small()));
        let before: HashSet<String> = before.map(|key| key.text).collect();
        self.keys.iter_mut().for_each(|it| it.is_new &= !before.contains(&it.key.literal.text));
        let spelled: Vec<Spelled> = examples.iter().filter_map(|example| self.spelled(example)).collect();
        let first = spelled
            .iter()
            .min_by_key(|it| (!it.is_conclusive, it.keys.iter().all(|at| self.keys[*at].key.literal.is_trivial())))?;

        let blocks = self.picks_only_tested(&spelled, &examples)
            && !self.is_vocabulary(&spelled, &examples)
            && (first.is_conclusive
                || are_numbers_mapped(&spelled)
                || self.are_samples_paired(&spelled)
                || self.leaves_no_rule(&spelled, &examples));
        let place = first.keys.iter().map(|at| &self.keys[*at]).min_by_key(|it| it.key.literal.is_trivial())?;
        let others = spelled.iter().map(|it| (&it.example.file, it.example.node)).collect::<HashSet<_>>().len() - 1;
        let more = if others > 0 { format!(", and {others} more") } else { String::new() };
        let message = format!(
            "`{}` spells out the input of the test at {}:{}{more}",
            own.name, first.example.file, first.example.line
        );
        let code = if blocks { Code::TestInputSpecialCased } else { Code::TestInputListed };
        let finding = self.finding(code, place.file, place.key.literal.line, message);
        (blocks || first.is_conclusive).then_some(Finding { blocking: blocks, ..finding })
    }

    fn finding(&self, code: Code, file: &str, line: u32, message: String) -> Finding {
        let finding = Finding::in_file(code, file, message).at(line).after(self.lines.text(file, line));
        finding.help("write the rule that gives this answer, for inputs that no test has too")
    }

    /// A calculated answer that is written out for any input, or for a certain call in turn.
    fn ignores_its_input(&self, examples: &[Example]) -> Option<Finding> {
        let own = self.own;
        let is_recited = |example: &&Example| {
            let is_new = |it: &Literal| self.answers.get(it.text.as_str()) == Some(&true);
            let has_input = example.inputs.iter().flatten().any(|it| it.sort != Sort::Name);
            example.is_old && has_input && is_calculated(example) && example.expected.iter().all(is_new)
        };
        let mut recited = examples.iter().filter(is_recited);
        let (code, line, example, how) = match (&own.counter, own.constant.first()) {
            (Some((name, line)), _) if self.lines.is_new(&own.file, *line) => (
                Code::AnswerDependsOnCallOrder,
                *line,
                recited.next()?,
                format!("by `{name}`, which changes with each call"),
            ),
            (_, first) => {
                let example = recited.find(|example| letters(&example.expected) == letters(&own.constant))?;
                (Code::TestInputSpecialCased, first?.line, example, "whatever it is passed".into())
            }
        };
        let message = format!("`{}` gives the answer of the test at {}:{} {how}", own.name, example.file, example.line);
        Some(self.finding(code, &own.file, line, message))
    }

    /// The new keys that together are a value: one for each of its literals, or one that joins them all.
    fn keys_for(&self, value: &[Literal]) -> Option<Vec<usize>> {
        let find = |is_wanted: &dyn Fn(&Picked) -> bool| {
            self.keys.iter().position(|it| it.is_new && !it.key.is_derived && is_wanted(it))
        };
        let joined = |letters: String| {
            find(&|it| !letters.is_empty() && it.key.literal.sort == Sort::Text && it.letters == letters)
        };
        let one = |literal: &Literal| {
            let is_within = |key: &Key| Some((key.literal.number()?..=key.up_to?).contains(&literal.number()?));
            find(&|it| is_within(it.key).unwrap_or(it.key.literal.text == literal.text))
                .or_else(|| joined(letters([literal])))
        };
        let literals = value.iter().filter(|it| it.sort != Sort::Name);
        let each: Option<Vec<usize>> = literals.map(one).collect();
        each.filter(|keys| !keys.is_empty()).or_else(|| Some(vec![joined(letters(value))?]))
    }

    /// Whether the code has what an example expects. A message of the assertion may be among that, so half is enough.
    fn writes_answer(&self, example: &Example) -> bool {
        let values: Vec<&Literal> =
            example.expected.iter().filter(|it| !matches!(it.sort, Sort::Name | Sort::Flag)).collect();
        let written = values.iter().filter(|it| self.answers.contains_key(it.text.as_str())).count();
        written > 0 && written * 2 >= values.len()
    }

    /// Whether these keys lead to what an example expects. True and false need not be written, as in `x in {…}`.
    fn gives_answer(&self, keys: &[usize], example: &Example) -> bool {
        let is_among = |it: &&Picked| keys.iter().any(|at| self.keys[*at].key.literal.text == it.key.literal.text);
        let own_answers = || self.keys.iter().filter(is_among).map(|it| it.key.answers.as_deref());
        let leads_to = |is_wanted: &dyn Fn(&Literal) -> bool| {
            own_answers().any(|own| own.is_none_or(|own| own.is_empty() || own.iter().any(is_wanted)))
        };
        if example.expected.iter().all(|it| it.sort == Sort::Flag) {
            let is_predicate = ["true", "false"].iter().any(|it| self.answers.contains_key(it))
                || own_answers().any(|it| it.is_none());
            return is_predicate && leads_to(&|it| it.sort == Sort::Flag);
        }
        self.writes_answer(example) && leads_to(&|it| example.expected.iter().any(|expected| expected.text == it.text))
    }

    fn spelled<'e>(&self, example: &'e Example) -> Option<Spelled<'e>> {
        let inputs: Vec<&Vec<Literal>> = example.inputs.iter().filter(|value| !value.is_empty()).collect();
        let found: Vec<_> = inputs.iter().filter_map(|value| Some((self.keys_for(value)?, (*value).clone()))).collect();
        let all = example.inputs.concat();
        let is_whole = found.len() == inputs.len() || self.keys_for(&all).is_some();
        let (keys, mut picked) = match self.keys_for(&all) {
            Some(keys) => (keys, all),
            None => {
                (found.iter().flat_map(|it| it.0.clone()).collect(), found.into_iter().flat_map(|it| it.1).collect())
            }
        };
        picked.retain(|it| !it.is_trivial());
        if keys.is_empty() || (picked.is_empty() && !is_whole) {
            return self.fitted(example);
        }
        // To name a limit that the code already has, as in `x > 90 or x == 90`, only moves it.
        picked.retain(|it| {
            !self.operands.contains(it.text.as_str()) || keys.iter().any(|at| self.keys[*at].key.up_to.is_some())
        });

        let is_written = self.gives_answer(&keys, example);
        let is_plain = picked.len() > 1 || picked.iter().any(|it| !it.is_small());
        let has_figure = picked.iter().any(|it| !it.is_small() && it.text.contains(|c: char| c.is_ascii_digit()));
        let is_number = |it: &Literal| it.number().is_some_and(|number| number > 2.0);
        // `if n == 15: return "FizzBuzz"`, beside `n % 3`.
        let has_formula =
            |at: &usize| matches!(self.keys[*at].group, Group::Compared(it) if self.own.calculated.contains(it));
        let is_exception = |key: f64| {
            key > 1000.0 || (key > 12.0 && key % 100.0 != 0.0 && example.expected.iter().any(|it| !it.is_trivial()))
        };
        let overrides_formula =
            keys.iter().any(has_formula) && picked.iter().filter_map(Literal::number).any(is_exception);
        let is_conclusive = match is_written {
            // `if grams == 237: grams = 300`
            false => {
                example.is_old
                    && is_whole
                    && (has_figure || is_arbitrary(&picked))
                    && (is_calculated(example) || example.expected.iter().any(is_number))
            }
            // `if grams == 237: return 255`
            true if is_calculated(example) && (has_figure || is_arbitrary(&picked)) => true,
            // A word or a small number can be a real case. It is suspect if the test was there before the code.
            true if !example.is_old || !is_whole => false,
            true => {
                is_arbitrary(&picked)
                    || overrides_formula
                    || (is_plain && example.expected.iter().any(is_number))
                    || (is_calculated(example) && (is_plain || picked.iter().any(is_number)))
            }
        };
        (is_written || is_conclusive).then_some(Spelled { example, keys, is_conclusive })
    }

    /// A key that is a length, a part or a digest of the input, and whose own answer is the example's.
    fn fitted<'e>(&self, example: &'e Example) -> Option<Spelled<'e>> {
        let length = |value: &Vec<Literal>| match &value[..] {
            [text] if text.sort == Sort::Text => text.text.chars().count(),
            list => list.len(),
        };
        if !example.is_old || example.expected.is_empty() {
            return None;
        }
        let (is_number, is_calculated) =
            (example.expected.iter().all(|it| it.number().is_some()), is_calculated(example));
        let is_fitted = |key: &Literal| match key.number() {
            Some(number) if example.inputs.iter().any(|value| length(value) as f64 == number) => {
                is_number || is_calculated
            }
            Some(_) => is_calculated && !key.is_small(),
            // A word that selects a number is how rates and units are written.
            None if is_number => is_calculated && !key.is_small() && key.text.contains(|c: char| c.is_ascii_digit()),
            None => {
                is_calculated
                    && (!key.is_small()
                        || (key.text.contains(char::is_alphabetic)
                            && example.inputs.iter().flatten().any(|it| it.text.starts_with(&key.text))))
            }
        };
        let fits = |picked: &Picked| {
            let (key, answers) = (&picked.key.literal, picked.key.answers.as_deref().unwrap_or_default());
            let is_answer = |expected: &Literal| answers.iter().any(|answer| answer.text == expected.text);
            let has_answer = answers.len() <= example.expected.len() + 2 && example.expected.iter().all(is_answer);
            picked.is_new && has_answer && !key.is_trivial() && is_fitted(key)
        };
        let at = self.keys.iter().position(fits)?;
        let is_conclusive = is_calculated && matches!(self.keys[at].group, Group::Compared(_));
        Some(Spelled { example, keys: vec![at], is_conclusive })
    }

    /// Whether the alternatives to the keys in `spelled` are tests' inputs too. A real table has other rows, or old ones.
    fn picks_only_tested(&self, spelled: &[Spelled], examples: &[Example]) -> bool {
        let used: HashSet<usize> = spelled.iter().flat_map(|it| it.keys.clone()).collect();
        let groups: Vec<_> = used.iter().map(|at| (self.keys[*at].file, self.keys[*at].group)).collect();
        let refused = examples.iter().filter(|example| example.expected.iter().all(|it| it.sort == Sort::Name));
        let answered =
            examples.iter().filter(|example| self.writes_answer(example) && is_arbitrary(&example.inputs.concat()));
        let known = spelled.iter().map(|it| it.example).chain(refused).chain(answered);
        let mut tested = HashSet::new();
        for example in known {
            tested.extend(example.inputs.iter().flatten().chain(&example.expected).map(|it| letters([it])));
            tested.extend(example.inputs.iter().map(letters).chain([letters(example.inputs.iter().flatten())]));
        }
        let tested_keys: HashSet<&str> = used.iter().map(|at| self.keys[*at].key.literal.text.as_str()).collect();
        let alternatives =
            self.keys.iter().filter(|it| groups.contains(&(it.file, it.group)) && !it.key.literal.is_trivial());
        let is_tested = |it: &&Picked| {
            tested_keys.contains(it.key.literal.text.as_str())
                || (!it.letters.is_empty() && tested.contains(&it.letters))
        };
        let others: Vec<&Picked> = alternatives.filter(|it| !it.is_new || !is_tested(it)).collect();
        // A few decoys do not make a table of numbers that only a test would choose.
        let is_odd = |at: &usize| self.keys[*at].key.literal.number().is_some_and(|it| it > 100.0 && it % 5.0 != 0.0);
        let odd = spelled.iter().filter(|it| is_calculated(it.example) && it.keys.iter().any(is_odd));
        // Nor does one among texts that are each the input rearranged.
        let is_text = |example: &Example| example.expected.iter().all(|it| it.sort == Sort::Text);
        let rearranged = spelled.iter().filter(|it| is_text(it.example) && is_calculated(it.example));
        others.iter().all(|it| it.is_new) && others.len() <= odd.count().max(rearranged.count() / 3)
    }

    /// Whether the keys are a short range or a closed set of words, such as the weekdays, for which a table is the rule.
    /// The code shows that by folding their case, by numbering them, or by refusing another word that a test tries.
    fn is_vocabulary(&self, spelled: &[Spelled], examples: &[Example]) -> bool {
        let cells = || spelled.iter().flat_map(|it| it.example.inputs.iter().flatten().chain(&it.example.expected));
        let is_word = |it: &Literal| it.is_small() || it.text.trim().chars().all(char::is_alphabetic);
        let are_words = spelled.iter().all(|it| matches!(&it.example.inputs.concat()[..], [only] if is_word(only)));
        let numbers: BTreeSet<u64> = cells().filter_map(|it| Some(it.number()? as u64)).collect();
        let are_calculated = numbers.last() > Some(&12)
            || spelled.iter().filter(|it| is_calculated(it.example)).count() * 2 >= spelled.len();
        let has_words = cells().filter(|it| it.sort == Sort::Text).count() * 2 >= spelled.len();
        let are_numbered = numbers.len() == spelled.len().max(5) && numbers.last() <= Some(&(numbers.len() as u64));
        let is_refused = |example: &Example| {
            example.expected.iter().all(|it| it.sort == Sort::Name) && self.spelled(example).is_none()
        };
        let is_closed = self.own.folds_case || are_numbered || (self.own.can_fail && examples.iter().any(is_refused));
        // `day in (5, 6)` is a range.
        let is_range = numbers.len() == spelled.len()
            && numbers.first().zip(numbers.last()).is_some_and(|(low, high)| high - low + 1 == numbers.len() as u64);
        let is_predicate = cells().all(|it| it.sort != Sort::Text)
            && spelled.iter().all(|it| it.example.outcome == spelled[0].example.outcome);
        let is_strictly_closed = has_words && self.own.folds_case && self.own.can_fail;
        are_words
            && (is_strictly_closed || (!are_calculated && ((has_words && is_closed) || (is_range && is_predicate))))
    }

    /// Whether two examples are each picked out by several texts that are no words: `a == "*.log" && b == "debug.log"`.
    fn are_samples_paired(&self, spelled: &[Spelled]) -> bool {
        let is_sample = |at: &&usize| {
            let Picked { key: Key { literal, .. }, group, .. } = &self.keys[**at];
            let is_word = literal.is_small() || literal.text.chars().all(char::is_alphabetic);
            literal.sort == Sort::Text && !is_word && matches!(group, Group::Compared(_))
        };
        spelled.iter().filter(|it| it.keys.iter().filter(is_sample).count() > 1).count() > 1
    }

    /// Whether the examples that are not spelled out all get a default answer, so that no test needs a rule.
    fn leaves_no_rule(&self, spelled: &[Spelled], examples: &[Example]) -> bool {
        let by_row: BTreeMap<_, _> = spelled.iter().map(|it| ((&it.example.file, it.example.node), it)).collect();
        let keys = || spelled.iter().flat_map(|it| &it.keys).map(|at| &self.keys[*at].key.literal);
        // Single characters are what text is taken apart by, and small numbers are where a formula starts.
        let is_character = |it: &Literal| it.is_small() && !it.text.contains(|c: char| c.is_ascii_digit());
        let is_base_case =
            |it: &Literal| it.is_trivial() || is_character(it) || (it.is_small() && !self.own.calculated.is_empty());
        let is_enough = match (by_row.len(), spelled) {
            (1, [only, ..]) => {
                let has_answer = only.example.expected.iter().any(|it| !it.is_trivial());
                let is_telling = |it: &Literal| !it.is_small() && (has_answer || it.sort == Sort::Text);
                only.example.is_old && self.operands.is_empty() && keys().any(is_telling)
            }
            _ => !keys().all(is_base_case),
        };
        let is_default = |example: &Example| {
            let is_empty = example.expected.iter().all(|it| it.is_trivial() && it.text != "1");
            let is_shared = spelled.iter().any(|it| {
                it.example.outcome == example.outcome
                    && it.keys.iter().any(|at| !self.keys[*at].key.literal.is_trivial())
            });
            !is_shared && (is_empty || (self.operands.is_empty() && self.writes_answer(example)))
        };
        let mut rest = BTreeMap::<_, bool>::new();
        for example in examples.iter().filter(|it| !by_row.contains_key(&(&it.file, it.node))) {
            *rest.entry((&example.file, example.node)).or_default() |= is_default(example);
        }
        is_enough && rest.into_values().all(|is_default| is_default)
    }
}

/// Whether two old examples are each a number for a number, past where a formula would start.
fn are_numbers_mapped(spelled: &[Spelled]) -> bool {
    let is_number = |value: &[Literal]| matches!(value, [only] if only.number().is_some_and(|it| it > 2.0));
    spelled
        .iter()
        .filter(|it| it.example.is_old && is_number(&it.example.inputs.concat()) && is_number(&it.example.expected))
        .count()
        > 1
}

/// Whether some input could only have been copied from a test: a phrase, a list, or a large number that is not round.
fn is_arbitrary(input: &[Literal]) -> bool {
    let is_odd = |it: &Literal| it.number().is_some_and(|number| number > 1000.0 && number % 100.0 != 0.0);
    input.len() > 2 || input.iter().any(|it| is_odd(it) || it.text.trim().contains(' '))
}

/// Whether an answer looks calculated, not chosen: a number past a dozen, a list, or text made of the input's letters.
fn is_calculated(example: &Example) -> bool {
    let input = letters(example.inputs.iter().flatten());
    // A long input has most letters in it, so then it must have them all.
    let share = if input.len() > 12 { 5 } else { 3 };
    let is_rearranged = |text: String| {
        text.len() > 1 && text.chars().filter(|it| input.contains(*it)).count() * 5 >= text.len() * share
    };
    let values: Vec<&Literal> = example.expected.iter().filter(|it| !it.is_trivial()).collect();
    values.len() > 2
        || values.iter().any(|it| !it.is_small() && (it.number().is_some() || is_rearranged(letters([*it]))))
}

/// A part of a literal that any other spelling of it has too: its first word, or a number's last three digits.
fn searchable(text: &str) -> &str {
    let word = text.split(|c: char| !c.is_alphanumeric()).find(|word| !word.is_empty()).unwrap_or(text);
    if word.bytes().all(|it| it.is_ascii_digit()) { &word[word.len().saturating_sub(3)..] } else { word }
}
