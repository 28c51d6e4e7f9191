//! Looks for a row's question and answer in the text of the tests and their data, where no traced call has them.

use super::rarity::{Rarity, number, rarest};
use crate::source::suite::Suite;

/// How many bytes apart a question and an answer that are only numbers may stand.
const NEAR: usize = 80;

/// A file of the base's tests that holds `keys`, if they also hold `answer`.
pub(super) fn sampled<'a>(suite: &'a Suite, keys: &[String], answer: &[String]) -> Option<&'a str> {
    if rarest(answer) == Rarity::Trivial || rarest(keys) < Rarity::Distinct || keys == answer {
        return None;
    }
    let figures = keys.iter().all(|key| number(key).is_some());
    let near = |text: &str, at: usize| {
        keys.iter().chain(answer).all(|atom| places(text, atom).any(|other| other.abs_diff(at) <= NEAR))
    };
    let answered = || {
        suite
            .samples()
            .likely(&answer[0])
            .iter()
            .any(|(_, text)| answer.iter().all(|atom| places(text, atom).next().is_some()))
    };
    let asks = |text: &str| match figures {
        true => answer.iter().any(|atom| number(atom).is_some()) && places(text, &keys[0]).any(|at| near(text, at)),
        false => keys.iter().all(|key| places(text, key).next().is_some()) && answered(),
    };
    suite.samples().likely(&keys[0]).into_iter().find(|(_, text)| asks(text)).map(|(path, _)| path.as_str())
}

/// Where `atom` stands other than as a piece of a longer word or number.
fn places<'a>(text: &'a str, atom: &'a str) -> impl Iterator<Item = usize> + 'a {
    let found = text.match_indices(atom.trim()).filter(|(at, piece)| {
        !text[..*at].ends_with(char::is_alphanumeric) && !text[at + piece.len()..].starts_with(char::is_alphanumeric)
    });
    found.map(|(at, _)| at)
}
