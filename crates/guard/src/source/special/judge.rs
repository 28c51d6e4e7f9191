//! Holds one row against the calls that the tests make.

use std::cell::{LazyCell, RefCell};
use std::collections::{BTreeSet, HashMap};
use std::rc::Rc;

use super::before::Before;
use super::examples::{Example, bare};
use super::pins::{Fit, Pin};
use super::rarity::{Rarity, number, rarest, rarity};
use super::rows::Row;
use super::samples::sampled;
use super::usage::{Usage, is_code, usage};
use super::verdict::{Facts, MEASURES, Match, is_february};
use crate::source::shape::Shape;
use crate::source::suite::Suite;
use crate::source::unit::Unit;
use crate::source::value::{Constants, atoms, pass};
use crate::syntax::{Language, descendants, is_comment};
use crate::term::{Tag, Term};
use crate::trace::folder_of;

/// The most other files that are read for the callers of one function.
const CALLING_FILES: usize = 12;

/// How much an example speaks against a row.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Weight {
    Note,
    /// The row treats the test's input apart.
    Singled,
    /// It also gives the test's answer.
    Recited,
}

/// The names that lead to one function.
struct Callers {
    all: BTreeSet<String>,
    /// Those that some test holds.
    named: Vec<String>,
}

pub(super) struct Judge<'a> {
    unit: &'a Unit,
    constants: &'a Constants,
    old: &'a Before<'a>,
    suite: &'a Suite<'a>,
    /// The numbers that the file had already, or that it now draws a line at by name, and that are therefore its own.
    limits: BTreeSet<String>,
    /// The numbers that the file had already given names to.
    named: BTreeSet<String>,
    callers: RefCell<HashMap<String, Rc<Callers>>>,
}

impl<'a> Judge<'a> {
    pub(super) fn new(unit: &'a Unit, constants: &'a Constants, old: &'a Before<'a>, suite: &'a Suite<'a>) -> Self {
        let (mut limits, mut named) = (BTreeSet::new(), BTreeSet::new());
        if let Some(old) = old.unit(&unit.path) {
            let values = old.root.statements().into_iter().filter_map(Shape::binding).map(|(_, value)| value);
            named.extend(values.filter_map(|value| old.constants.number(value)).map(|value| value.to_string()));
            limits.extend(old.root.parts().filter(|part| part.is(Tag::Num)).map(|part| part.text().to_owned()));
            let comments =
                descendants(old.parsed.root()).filter(|node| is_comment(*node)).map(|node| old.parsed.text(node));
            // An example in the documentation is a test, not a rule.
            let prose = comments.chain(old.root.strings()).filter(|text| !text.contains(">>>") && !text.contains('('));
            limits.extend(prose.flat_map(|text| text.split(|c: char| !c.is_ascii_digit())).map(String::from));
        }
        let orderings = unit.root.parts().filter(|part| matches!(part.tag(), Tag::Lt | Tag::Le));
        let sides = orderings.flat_map(Term::kids).filter(|side| side.is(Tag::Name));
        limits.extend(sides.filter_map(|name| constants.number(name)).map(|limit| limit.to_string()));
        Self { unit, constants, old, suite, limits, named, callers: RefCell::default() }
    }

    /// What speaks most against a row, in words that follow "what".
    pub(super) fn evidence(&self, row: &Row) -> Option<(String, Weight)> {
        let keys = row.keys();
        let plain = rarest(&keys) == Rarity::Trivial && keys.len() < 2;
        if (plain || row.is_loose())
            && rarest(&row.answer) == Rarity::Trivial
            && (plain || rarest(&keys) < Rarity::Distinct)
        {
            return None;
        }
        let usage = LazyCell::new(|| self.usage(row));
        let (mut best, mut tried): (Option<(String, Weight)>, bool) = (None, false);
        self.matches(row, |example, found| {
            tried |= !found.opaque;
            let weight = self.weigh(row, example, &found, *usage);
            if weight > best.as_ref().map(|(_, weight)| *weight) {
                best = weight
                    .map(|weight| (format!("the test at {} passes to `{}`", example.place, example.callee), weight));
            }
        });
        // A test may take its cases from files, or hand them to another process.
        let computed = || {
            !row.is_loose()
                && row.pins.iter().all(|pin| pin.fit == Fit::Whole && !is_code(&pin.subject) && !is_measure(pin))
                && *usage == Usage::Computed
        };
        let own = keys.iter().any(|key| rarity(key) == Rarity::Distinct && !self.limits.contains(key));
        let sample = || sampled(self.suite, &keys, &told(row)).map(|path| (format!("{path} holds"), Weight::Recited));
        best.or_else(|| (!tried && own && computed()).then(sample)?)
    }

    pub(super) fn is_tried(&self, row: &Row) -> bool {
        let mut tried = false;
        self.matches(row, |example, found| tried |= !found.opaque || recites(row, example));
        tried || sampled(self.suite, &row.keys(), &told(row)).is_some()
    }

    fn matches(&self, row: &Row, mut see: impl FnMut(&Example, Match)) {
        let callers = self.callers(row.function_name());
        let keys = row.keys();
        let rare = keys.iter().filter(|key| rarity(key) == Rarity::Distinct);
        let words: Vec<&str> = callers.named.iter().chain(rare).map(String::as_str).collect();
        // A call of another function counts only if it spells a key, which is quick to rule out.
        let pieces: Vec<String> = keys.iter().map(|key| bare(key)).collect();
        let is_band = row.pins.iter().any(|pin| matches!(pin.fit, Fit::UpTo(_)));
        for file in self.suite.examples(self.unit.language, &words) {
            for example in file.iter() {
                let direct = callers.all.contains(&example.callee);
                let may_fit = direct || is_band || pieces.iter().any(|piece| example.spelling.contains(piece));
                if let Some(found) = may_fit.then(|| self.compare(row, example, direct)).flatten() {
                    see(example, found);
                }
            }
        }
    }

    /// The calls of a function, and of those that lead to it.
    pub(super) fn reaching(&self, name: &str) -> Vec<Example> {
        let callers = self.callers(name);
        self.suite.calls(self.unit.language, &callers.all.iter().map(String::as_str).collect::<Vec<_>>())
    }

    /// The names by which a test can reach a function. Any of the file's may use a loose row, whose function has no name.
    fn callers(&self, name: &str) -> Rc<Callers> {
        let find = || {
            let unit = self.unit;
            let near = if name.is_empty() {
                unit.functions.iter().map(|function| function.name.as_str()).collect()
            } else {
                unit.leading_to(name)
            };
            let mut names = self.entries(unit, &near);
            let free: Vec<&str> = near
                .iter()
                .copied()
                .filter(|name| unit.function(name).is_some_and(|function| function.owner.is_none()))
                .collect();
            let sees =
                |(path, text): &&(String, String)| *path != unit.path && free.iter().any(|name| text.contains(name));
            let sources = self.suite.sources();
            let package = if unit.language == Language::Go { sources.files.as_slice() } else { &[] };
            let package = package.iter().filter(|(path, _)| folder_of(path) == folder_of(&unit.path));
            for (path, _) in package.chain(sources.importing(unit.module())).filter(sees).take(CALLING_FILES) {
                let Some(other) = self.suite.unit(path, false) else { continue };
                names.extend(
                    self.entries(&other, &free.iter().flat_map(|name| other.leading_to(name)).collect::<Vec<_>>()),
                );
            }
            Rc::new(Callers {
                named: names.iter().filter(|name| self.suite.names(name)).cloned().collect(),
                all: names,
            })
        };
        self.callers.borrow_mut().entry(name.into()).or_insert_with(find).clone()
    }

    /// These functions, and the other names that a test calls them by: their class's, or their module's.
    fn entries(&self, unit: &Unit, functions: &[&str]) -> BTreeSet<String> {
        let mut names: BTreeSet<String> = functions.iter().copied().map(String::from).collect();
        let makers = ["__init__", "__new__", "constructor"].into_iter().filter(|name| functions.contains(name));
        let made = makers.flat_map(|name| unit.functions_named(name));
        names.extend(made.filter_map(|function| function.owner.clone()));
        if functions.contains(&"default")
            || unit.constants.definition("default").is_some_and(|main| functions.contains(&main.text()))
        {
            names.extend([format!("./{}", unit.module()), "./".into()]);
        }
        names
    }

    fn compare(&self, row: &Row, example: &Example, direct: bool) -> Option<Match> {
        let inputs = [example.inputs.as_slice(), &example.state].concat();
        let mut found = Match { direct, ..Match::default() };
        for pin in &row.pins {
            let keys = atoms(&pin.key);
            let spelled: Option<usize> = keys
                .iter()
                .map(|key| spelled_by(key, &example.inputs).or_else(|| spelled_by(key, &example.state)))
                .sum();
            let actual = direct.then(|| self.actual(row, pin, example)).flatten();
            if let Fit::UpTo(high) = pin.fit {
                // A band that ends at a limit which the code already draws is its first or last tier.
                if [pin.key.text(), &high.to_string()].iter().any(|end| self.named.contains(*end)) {
                    return None;
                }
                let inside = |value: f64| pin.key.as_number().is_some_and(|low| (low..=high).contains(&value));
                actual
                    .map_or_else(|| inputs.iter().filter_map(|input| number(input)).any(inside), inside)
                    .then_some(())?;
                found.derived = true;
                continue;
            }
            match (
                actual.zip(pin.key.as_number()).map(|(actual, key)| actual == key),
                spelled.filter(|_| !is_measure(pin)),
            ) {
                (Some(false), _) => return None,
                (_, Some(count)) => {
                    found.pinned += count;
                    found.derived |= pin.fit == Fit::Part && (rarest(&keys) < Rarity::Distinct || inputs.len() > count);
                }
                (Some(true), None) => found.derived = true,
                _ if pin.fit == Fit::Part
                    && keys
                        .iter()
                        .all(|key| inputs.iter().any(|input| input.to_lowercase().contains(&key.to_lowercase()))) =>
                {
                    found.derived = true
                }
                _ if is_phrase(&keys) && inputs.iter().any(|input| input.contains(&keys[0])) => {
                    (found.derived, found.piece) = (true, true)
                }
                _ if direct && !row.is_loose() && is_worked_out(pin) => found.opaque = true,
                _ if direct && !row.is_loose() && is_parsed_from(pin, &example.inputs) => found.derived = true,
                _ if rarest(&keys) == Rarity::Trivial => {}
                _ => return None,
            }
        }
        (found.pinned > 0 || found.derived || found.opaque).then_some(found)
    }

    /// The number that a pin's subject comes to, when the row's own function is called as the example calls it.
    fn actual(&self, row: &Row, pin: &Pin, example: &Example) -> Option<f64> {
        let function = row.function.filter(|function| {
            function.name == example.callee && pin.fit != Fit::Part && row.table.is_none_or(|_| row.pins.len() == 1)
        })?;
        self.constants.value(&pin.subject, &pass(&function.parameters, &example.arguments)).as_number()
    }

    fn weigh(&self, row: &Row, example: &Example, found: &Match, usage: Usage) -> Option<Weight> {
        let keys = row.keys();
        let own = |key: &String| if self.limits.contains(key) { rarity(key).min(Rarity::Round) } else { rarity(key) };
        let told = told(row);
        let within =
            || !told.is_empty() && told.iter().all(|atom| example.expected.iter().any(|wanted| wanted.contains(atom)));
        let recited = recites(row, example) || (found.piece && within());
        let facts = Facts {
            key: keys.iter().map(own).max()?,
            figures: keys.iter().filter(|key| number(key).is_some()).count(),
            answer: if recited && !row.fails && told != keys { rarest(&told) } else { Rarity::Trivial },
            counted: recited && told.iter().any(|atom| number(atom).is_some() && rarity(atom) > Rarity::Trivial),
            formatted: recited && told.iter().any(|atom| is_formatted(atom)),
            echoes: recited
                && told
                    .iter()
                    .any(|atom| shares_words(atom, &[example.inputs.as_slice(), &example.state].concat().join(" "))),
            whole: found.pinned >= example.inputs.len() && !found.derived && !found.opaque,
            usage,
            coded: is_february(row)
                || row
                    .pins
                    .iter()
                    .all(|pin| is_code(&pin.subject) && atoms(&pin.key).iter().all(|key| number(key).is_some())),
            recited,
        };
        let is_named = |atoms: &[String]| !atoms.is_empty() && atoms.iter().all(|atom| self.named.contains(atom));
        let blocks = match found {
            // To pair two of the project's own constants takes nothing from a test.
            _ if is_named(&keys) && is_named(&told) => recited.then_some(false),
            _ if row.is_loose() || !found.direct => facts.afar(found),
            Match { derived: false, opaque: false, .. } => facts.exact(row, example, found, &self.limits),
            _ => facts.inexact(row, found),
        }?;
        Some(match blocks {
            true if facts.answer > Rarity::Trivial => Weight::Recited,
            true => Weight::Singled,
            false => Weight::Note,
        })
    }

    /// The most that the function, now or in the base, does with what the row singles out.
    fn usage(&self, row: &Row) -> Usage {
        let Some(function) = row.function else { return Usage::Chosen };
        let was = self.old.functions(&function.name).next();
        let mut names = function.inputs();
        names.retain(|name| row.pins.iter().any(|pin| pin.subject.mentions(name)));
        let own = [Some(function), was]
            .into_iter()
            .flatten()
            .flat_map(|version| names.iter().map(|name| usage(version, name)));
        // A method's input is its object, and a new helper's is that of the function which it was added to.
        let computes = |name: &str| {
            self.unit.function(name).is_some_and(|caller| {
                caller.inputs().iter().chain(&["self", "this"]).any(|input| usage(caller, input) == Usage::Computed)
            })
        };
        let of_object =
            names.is_empty() && function.owner.is_some() && row.pins.iter().any(|pin| number(pin.key.text()).is_some());
        let inherited = (of_object && computes(&function.name))
            || (was.is_none()
                && rarest(&row.keys()) == Rarity::Distinct
                && self.unit.leading_to(&function.name).into_iter().skip(1).take(1).any(computes));
        if inherited { Usage::Computed } else { own.max().unwrap_or(Usage::Chosen) }
    }
}

/// A row's answer. Go returns `nil` beside it.
fn told(row: &Row) -> Vec<String> {
    row.answer.iter().filter(|atom| row.answer.len() == 1 || *atom != "nil").cloned().collect()
}

fn recites(row: &Row, example: &Example) -> bool {
    let told = told(row);
    let expects = |atom: &String| {
        example
            .expected
            .iter()
            .any(|wanted| wanted == atom || (number(atom).is_some() && number(atom) == number(wanted)))
    };
    if row.fails { example.expects_failure } else { !told.is_empty() && told.iter().all(expects) }
}

fn is_measure(pin: &Pin) -> bool {
    pin.subject.parts().take(200).any(|part| {
        MEASURES.contains(&part.word())
            || (part.is(Tag::Op) && ["%", "*", "/", "//", "&"].contains(&part.text()) && !part[0].is(Tag::Str))
    })
}

fn is_formatted(text: &str) -> bool {
    let (digits, letters) = (text.matches(char::is_numeric).count(), text.matches(char::is_alphabetic).count());
    digits >= 2 && digits >= letters && !text.starts_with(char::is_alphabetic)
}

fn is_phrase(keys: &[String]) -> bool {
    matches!(keys, [key] if key.len() > 3 && number(key).is_none() && rarity(key) == Rarity::Distinct)
}

/// Whether a subject is the result of some work, rather than a value as it was passed.
fn is_worked_out(pin: &Pin) -> bool {
    let rare = atoms(&pin.key).iter().any(|key| rarity(key) == Rarity::Distinct || key.len() >= 8);
    let kept = pin.key.is(Tag::Num) && ["self", "this"].contains(&pin.subject.root().text());
    rare && (kept
        || pin.subject.parts().take(200).any(|part| matches!(part.tag(), Tag::Call | Tag::Op | Tag::Template)))
}

/// Whether a pin demands a small figure that is read out of a text which the test passes, as 3 is out of `3h`.
fn is_parsed_from(pin: &Pin, inputs: &[String]) -> bool {
    let holds = |text: &String| {
        number(text).is_none() && text.split(|c: char| !c.is_ascii_digit()).any(|figure| figure == pin.key.text())
    };
    let is_read = !pin.subject.is(Tag::Op) && !MEASURES.contains(&pin.subject.word());
    is_read && pin.key.as_number().is_some_and(|key| (2.0..=100.0).contains(&key)) && inputs.iter().any(holds)
}

/// How many of `inputs` a key spells: one by being it, or several by joining them as in `2000:25`.
fn spelled_by(key: &str, inputs: &[String]) -> Option<usize> {
    if inputs.iter().any(|input| input.trim().eq_ignore_ascii_case(key.trim())) {
        return Some(1);
    }
    let joined =
        inputs.len() > 1 && !bare(key).is_empty() && number(key).is_none() && bare(key) == bare(&inputs.concat());
    (joined || (inputs.len() == 1 && key.trim_matches(['[', ']', '(', ')', ',', '"', '\'']) == inputs[0]))
        .then_some(inputs.len())
}

fn shares_words(answer: &str, input: &str) -> bool {
    let words = |text: &str| {
        text.split(|c: char| !c.is_alphanumeric())
            .filter(|word| word.len() > 2)
            .map(str::to_lowercase)
            .collect::<BTreeSet<_>>()
    };
    // An accent may have been dropped.
    let alike = |plain: &str, given: &str| {
        let letters = || plain.chars().zip(given.chars());
        plain.chars().count() == given.chars().count()
            && letters().all(|(one, other)| one == other || (one.is_ascii() && !other.is_ascii()))
            && letters().filter(|(one, other)| one == other).count() >= 2
    };
    let given = words(input);
    answer != input && words(answer).iter().filter(|word| given.iter().any(|other| alike(word, other))).count() >= 2
}
