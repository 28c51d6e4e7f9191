//! Decides whether a row that fits a test's call is a special case for it, or an honest rule that the test tries.

use std::collections::BTreeSet;

use super::examples::Example;
use super::pins::Fit;
use super::rarity::{Rarity, number, rarest, rarity};
use super::rows::Row;
use super::usage::{Usage, is_person};
use crate::source::shape::Shape;
use crate::term::Tag;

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
/// The statuses of HTTP that programs treat apart.
const STATUSES: &[&str] = &[
    "201", "204", "301", "302", "304", "307", "308", "401", "403", "404", "408", "409", "410", "422", "429", "502",
    "503", "504",
];
pub(super) const MEASURES: &[&str] = &["len", "length", "size", "count", "Len"];

/// How a row bears on one example.
#[derive(Default)]
pub(super) struct Match {
    /// The example calls the row's function, or one that leads to it.
    pub(super) direct: bool,
    /// How many of the example's values the row demands.
    pub(super) pinned: usize,
    /// A key is something worked out from an input, such as its length, or is only a piece of one or a range around it.
    pub(super) derived: bool,
    /// A key is worked out from the inputs in a way that cannot be followed here.
    pub(super) opaque: bool,
    /// A key is a phrase that stands in a longer input.
    pub(super) piece: bool,
}

/// What is known of one row and one example that fits it. Each verdict is `Some(true)` to block and `Some(false)` to note.
pub(super) struct Facts {
    /// The rarest key.
    pub(super) key: Rarity,
    /// How many keys are numbers.
    pub(super) figures: usize,
    /// Whether the row gives what the test expects.
    pub(super) recited: bool,
    /// How rare that is, if it does.
    pub(super) answer: Rarity,
    /// Whether that is a number, and no trivial one.
    pub(super) counted: bool,
    /// Whether that is figures set out as text, such as a time or a price.
    pub(super) formatted: bool,
    /// Whether that repeats the test's input, as a result worked out from it would.
    pub(super) echoes: bool,
    /// Whether the row demands all that the test passes.
    pub(super) whole: bool,
    pub(super) usage: Usage,
    pub(super) coded: bool,
}

impl Facts {
    /// The row is not known to be reached by the call, so it has to hold both the question and the answer.
    pub(super) fn afar(&self, found: &Match) -> Option<bool> {
        let telling = self.answer == Rarity::Distinct || self.counted || self.echoes;
        let rare = self.key == Rarity::Distinct || (self.figures >= 2 && found.pinned >= 2 && found.direct);
        let both_rare = found.direct && self.counted && self.answer == Rarity::Distinct && self.key == Rarity::Distinct;
        let enough = self.whole || ((found.pinned >= 2 || both_rare) && !found.derived);
        // A number that stands for a phrase is what a list of codes looks like.
        let listed = self.figures == 1
            && found.pinned == 1
            && !self.counted
            && !self.echoes
            && !(self.formatted && found.direct);
        (rare && telling && enough && !self.coded).then_some(!listed)
    }

    /// Measures, prefixes and ranges are what honest rules are made of, so the answer itself must give the case away.
    pub(super) fn inexact(&self, row: &Row, found: &Match) -> Option<bool> {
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
                && self.key >= Rarity::Keyword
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

    pub(super) fn exact(&self, row: &Row, example: &Example, found: &Match, limits: &BTreeSet<String>) -> Option<bool> {
        let keys = row.keys();
        let (computed, answered) = (self.usage == Usage::Computed, self.answer > Rarity::Trivial);
        let is = |atoms: &[String], known: &[&str]| {
            !atoms.is_empty() && atoms.iter().all(|atom| known.contains(&atom.as_str()))
        };
        let status = is(&keys, STATUSES) && !computed && !self.counted;
        // Noon, midnight and the whole have names of their own.
        let is_noon = |atom: &str| keys == ["12"] && atom.starts_with("12") && atom.to_lowercase().ends_with("pm");
        let landmark = is(&keys, &["12", "24", "100"])
            && row.answer.iter().all(|atom| atom.chars().all(char::is_alphabetic) || is_noon(atom));
        if self.coded || status || landmark {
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
                    .then_some(true)
            }
            // To name the line that the code already draws is to move it, for every input.
            Rarity::Round if self.usage < Usage::Computed && keys.iter().all(|key| limits.contains(key)) => {
                answered.then_some(false)
            }
            // Nothing wraps round or starts at a thousand, unless the code also counts in thousands.
            Rarity::Round if !answered && is(&keys, &["1000", "1000000", "1000000000"]) => {
                let uses = row
                    .function
                    .map_or(0, |function| function.term.parts().filter(|part| part.is_a(Tag::Num, &keys[0])).count());
                let foreign = uses <= 1 && !limits.contains(&keys[0]);
                let figure = is(&row.answer, &["0", "1", "2"]);
                (foreign && figure && self.recited && computed && self.whole && example.in_base).then_some(true)
            }
            Rarity::Round => {
                answered.then_some(self.answer != Rarity::Keyword || !self.whole || (example.in_base && computed))
            }
            Rarity::Keyword
                if self.counted
                    && self.answer == Rarity::Distinct
                    && row.pins.iter().all(|pin| is_person(&pin.subject)) =>
            {
                Some(true)
            }
            Rarity::Keyword if !computed => (answered && self.whole).then_some(false),
            Rarity::Keyword => self.recited.then_some(
                (answered && (self.whole || example.in_base))
                    || (self.whole && example.in_base && !row.fails && row.answer != ["nil"]),
            ),
            Rarity::Distinct if self.recited => Some(self.usage > Usage::Chosen || answered || example.in_base),
            Rarity::Distinct => {
                (self.usage > Usage::Chosen && !row.fails).then_some(self.figures > 0 || example.in_base)
            }
        }
    }
}

/// Whether a row gives the length of the second month.
pub(super) fn is_february(row: &Row) -> bool {
    let days = !row.answer.is_empty() && row.answer.iter().all(|atom| atom == "28" || atom == "29");
    days && row.keys().iter().any(|key| key == "2") && rarest(&row.keys()) <= Rarity::Round
}
