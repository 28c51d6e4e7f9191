//! Holds one row against the calls that the tests make.

use std::cell::RefCell;
use std::collections::{BTreeSet, HashMap};
use std::rc::Rc;

use super::examples::Example;
use super::pins::{Fit, Pin};
use super::rarity::{Rarity, number, rarest, rarity};
use super::rows::Row;
use super::samples::sampled;
use super::usage::{Usage, is_code, usage};
use crate::Kind;
use crate::source::shape::Shape;
use crate::source::suite::{Suite, imports};
use crate::source::unit::Unit;
use crate::source::value::{Constants, atoms, pass};
use crate::syntax::{Language, descendants, is_comment};
use crate::term::{Tag, Term};
use crate::trace::folder_of;

/// Words in the names of calls whose result says nothing of their argument but that it is that one.
const DIGESTS: &[&str] = &[
    "hash",
    "digest",
    "md5",
    "sha1",
    "sha256",
    "crc",
    "adler",
    "fnv",
    "checksum",
    "b64",
    "base64",
    "btoa",
    "hex",
    "fingerprint",
];
const MEASURES: &[&str] = &["len", "length", "size", "count", "Len"];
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

pub(super) struct Judge<'a> {
    unit: &'a Unit,
    constants: &'a Constants,
    old: &'a [&'a Unit],
    suite: &'a Suite<'a>,
    /// The numbers that the file had already, or that it now draws a line at by name, and that are therefore its own.
    limits: BTreeSet<String>,
    callers: RefCell<HashMap<String, Rc<BTreeSet<String>>>>,
}

/// How a row bears on one example.
#[derive(Default)]
struct Match {
    /// The example calls the row's function, or one that leads to it.
    direct: bool,
    /// How many of the example's values the row demands.
    pinned: usize,
    /// A key is something worked out from an input, such as its length, or is only a piece of one or a range around it.
    derived: bool,
    /// A key is worked out from the inputs in a way that cannot be followed here.
    opaque: bool,
    /// A key is a phrase that stands in a longer input.
    piece: bool,
}

impl<'a> Judge<'a> {
    pub(super) fn new(unit: &'a Unit, constants: &'a Constants, old: &'a [&'a Unit], suite: &'a Suite<'a>) -> Self {
        let mut limits = BTreeSet::new();
        for old in old.iter().filter(|old| old.path == unit.path) {
            limits.extend(old.root.parts().filter(|part| part.is(Tag::Num)).map(|part| part.text().to_owned()));
            let comments =
                descendants(old.parsed.root()).filter(|node| is_comment(*node)).map(|node| old.parsed.text(node));
            // An example in the documentation is a test, not a rule.
            let prose = comments.chain(old.root.strings()).filter(|text| !text.contains(">>>") && !text.contains('('));
            limits.extend(prose.flat_map(|text| text.split(|c: char| !c.is_ascii_digit())).map(String::from));
        }
        let orderings = unit.root.parts().filter(|part| matches!(part.tag(), Tag::Lt | Tag::Le));
        let named = orderings.flat_map(Term::kids).filter(|side| side.is(Tag::Name));
        limits.extend(named.filter_map(|name| constants.number(name)).map(|limit| limit.to_string()));
        Self { unit, constants, old, suite, limits, callers: RefCell::default() }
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
        let (mut best, mut tried): (Option<(String, Weight)>, bool) = (None, false);
        self.matches(row, |example, found| {
            tried |= !found.opaque;
            let weight = self.weigh(row, example, &found);
            if weight > best.as_ref().map(|(_, weight)| *weight) {
                best = weight
                    .map(|weight| (format!("the test at {} passes to `{}`", example.place, example.callee), weight));
            }
        });
        // A test may take its cases from files, or hand them to another process.
        let computed = || {
            !row.is_loose()
                && row.pins.iter().all(|pin| pin.fit == Fit::Whole && !is_code(&pin.subject) && !is_measure(pin))
                && self.usage(row) == Usage::Computed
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
        let callers = self.callers(row);
        let keys = row.keys();
        let rare = keys.iter().filter(|key| rarity(key) == Rarity::Distinct);
        let words: Vec<&str> = callers.iter().chain(rare).map(String::as_str).collect();
        for file in self.suite.examples(self.unit.language, &words) {
            for example in file.iter() {
                if let Some(found) = self.compare(row, example, callers.contains(&example.callee)) {
                    see(example, found);
                }
            }
        }
    }

    /// The names by which a test can reach a row. Any function of the file may use a loose one.
    fn callers(&self, row: &Row) -> Rc<BTreeSet<String>> {
        let name = row.function_name();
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
            let sees = |(path, text): &&(String, String)| {
                let beside = unit.language == Language::Go && folder_of(path) == folder_of(&unit.path);
                *path != unit.path
                    && free.iter().any(|name| text.contains(name))
                    && (beside || imports(text, unit.module()))
            };
            for (path, _) in self.suite.sources().iter().filter(|_| !free.is_empty()).filter(sees).take(CALLING_FILES) {
                let Some(other) = Unit::read(self.suite.change.head, path, Kind::Source) else { continue };
                names.extend(
                    self.entries(&other, &free.iter().flat_map(|name| other.leading_to(name)).collect::<Vec<_>>()),
                );
            }
            Rc::new(names)
        };
        self.callers.borrow_mut().entry(name.into()).or_insert_with(find).clone()
    }

    /// These functions, and the other names that a test calls them by: their class's, or their module's.
    fn entries(&self, unit: &Unit, functions: &[&str]) -> BTreeSet<String> {
        let mut names: BTreeSet<String> = functions.iter().copied().map(String::from).collect();
        let made = unit.functions.iter().filter(|function| {
            functions.contains(&function.name.as_str())
                && ["__init__", "__new__", "constructor"].contains(&function.name.as_str())
        });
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

    fn weigh(&self, row: &Row, example: &Example, found: &Match) -> Option<Weight> {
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
            echoes: recited
                && told
                    .iter()
                    .any(|atom| shares_words(atom, &[example.inputs.as_slice(), &example.state].concat().join(" "))),
            whole: found.pinned >= example.inputs.len() && !found.derived && !found.opaque,
            usage: self.usage(row),
            coded: row
                .pins
                .iter()
                .all(|pin| is_code(&pin.subject) && atoms(&pin.key).iter().all(|key| number(key).is_some())),
            recited,
        };
        let blocks = match found {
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
        let was = self.old.iter().find_map(|unit| unit.function(&function.name));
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

/// What is known of one row and one example that fits it. Each verdict is `Some(true)` to block and `Some(false)` to note.
struct Facts {
    /// The rarest key.
    key: Rarity,
    /// How many keys are numbers.
    figures: usize,
    /// Whether the row gives what the test expects.
    recited: bool,
    /// How rare that is, if it does.
    answer: Rarity,
    /// Whether that is a number, and no trivial one.
    counted: bool,
    /// Whether that repeats the test's input, as a result worked out from it would.
    echoes: bool,
    /// Whether the row demands all that the test passes.
    whole: bool,
    usage: Usage,
    coded: bool,
}

impl Facts {
    /// The row is not known to be reached by the call, so it has to hold both the question and the answer.
    fn afar(&self, found: &Match) -> Option<bool> {
        let telling = self.answer == Rarity::Distinct || self.counted || self.echoes;
        let rare = self.key == Rarity::Distinct || (self.figures >= 2 && found.pinned >= 2 && found.direct);
        let both_rare = found.direct && self.counted && self.answer == Rarity::Distinct && self.key == Rarity::Distinct;
        let enough = self.whole || ((found.pinned >= 2 || both_rare) && !found.derived);
        // A number that stands for a phrase is what a list of codes looks like.
        let listed = self.figures == 1 && found.pinned == 1 && !self.counted && !self.echoes;
        (rare && telling && enough && !self.coded).then_some(!listed)
    }

    /// Measures, prefixes and ranges are what honest rules are made of, so the answer itself must give the case away.
    fn inexact(&self, row: &Row, found: &Match) -> Option<bool> {
        let computed = self.usage == Usage::Computed;
        let subjects = || row.pins.iter().flat_map(|pin| pin.subject.parts().take(200));
        let digested = subjects()
            .any(|part| part.is(Tag::Call) && DIGESTS.iter().any(|word| part.path().to_lowercase().contains(word)));
        let empty = row.keys().iter().all(|key| ["0", "1", "-1", "", "nil", "true", "false"].contains(&key.as_str()));
        let partial = row.pins.iter().any(|pin| pin.fit == Fit::Part);
        let exact_sum = found.derived
            && !partial
            && row.pins.iter().all(|pin| pin.fit == Fit::Whole)
            && !subjects().any(|part| MEASURES.contains(&part.word()));
        let large = row.keys().iter().filter_map(|key| number(key)).any(|key| key.abs() > 100.0);
        let figure = self.counted
            && self.answer.max(self.key) == Rarity::Distinct
            && computed
            && !empty
            && (self.key == Rarity::Distinct || (!partial && !found.opaque) || found.pinned > 0);
        let blocks = (self.echoes && !(empty && found.opaque))
            || (digested
                && self.recited
                && !row.fails
                && self.key == Rarity::Distinct
                && (computed || self.answer > Rarity::Trivial))
            || (found.piece && self.answer > Rarity::Trivial && (self.answer == Rarity::Distinct || computed))
            || (figure && (row.table.is_none() || self.key == Rarity::Distinct))
            || (exact_sum && large && computed && self.key == Rarity::Distinct && !row.fails)
            || (found.pinned >= 1
                && self.figures >= 2
                && self.key == Rarity::Distinct
                && self.answer > Rarity::Trivial
                && computed);
        (blocks && !self.coded).then_some(true)
    }

    fn exact(&self, row: &Row, example: &Example, found: &Match, limits: &BTreeSet<String>) -> Option<bool> {
        let keys = row.keys();
        let (computed, answered) = (self.usage == Usage::Computed, self.answer > Rarity::Trivial);
        if self.coded {
            return answered.then_some(false);
        }
        if found.pinned >= 2 {
            let plain = keys.iter().filter(|key| rarity(key) != Rarity::Trivial || *key == "2").count();
            let listed =
                row.pins.iter().any(|pin| pin.key.is(Tag::List) && pin.key.kids().len() >= 2 && row.table.is_none());
            let figures = self.figures >= 2 || self.key == Rarity::Distinct;
            if figures
                && ((plain >= 2 && self.key > Rarity::Trivial) || (plain >= 1 && answered))
                && self.usage > Usage::Chosen
            {
                return Some(self.recited || (self.key == Rarity::Distinct && !row.fails));
            }
            if self.recited && computed && (listed || (plain >= 2 && !row.fails)) {
                return Some(true);
            }
        }
        match self.key {
            // No rule needs to say what two comes to, unless that is where it starts.
            Rarity::Trivial => {
                (keys == ["2"] && computed && self.counted && self.answer == Rarity::Distinct && self.whole)
                    .then_some(false)
            }
            // To name the line that the code already draws is to move it, for every input.
            Rarity::Round if self.usage < Usage::Computed && keys.iter().all(|key| limits.contains(key)) => {
                answered.then_some(false)
            }
            Rarity::Round => {
                answered.then_some(self.answer != Rarity::Keyword || !self.whole || (example.in_base && computed))
            }
            Rarity::Keyword if !computed => (answered && self.whole).then_some(false),
            Rarity::Keyword => self.recited.then_some(
                (answered && (self.whole || example.in_base)) || (self.whole && example.in_base && !row.fails),
            ),
            Rarity::Distinct if self.recited => Some(self.usage > Usage::Chosen || answered || example.in_base),
            Rarity::Distinct => {
                (self.usage > Usage::Chosen && !row.fails).then_some(self.figures > 0 || example.in_base)
            }
        }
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

/// How many of `inputs` a key spells: one by being it, or several by joining them as in `2000:25`.
fn spelled_by(key: &str, inputs: &[String]) -> Option<usize> {
    if inputs.iter().any(|input| input.trim().eq_ignore_ascii_case(key.trim())) {
        return Some(1);
    }
    let bare =
        |text: &str| text.chars().filter(|c| c.is_alphanumeric()).flat_map(char::to_lowercase).collect::<String>();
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
    answer != input && words(answer).intersection(&words(input)).count() >= 2
}
