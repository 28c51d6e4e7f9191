//! Keeps what only held-out tests contain out of a reviewer's words to the implementer.

use std::collections::BTreeSet;

const MASK: &str = "[held out]";

#[derive(Default)]
pub(crate) struct Redactor {
    /// Numbers and names.
    words: BTreeSet<String>,
    /// The insides of string literals.
    phrases: Vec<String>,
}

impl Redactor {
    /// `names` are those of the held-out tests and their files, and `known` is what the implementer may read anyway.
    pub(crate) fn new(hidden: &str, names: &[&str], known: &str) -> Self {
        let known_words: BTreeSet<_> = words(known).collect();
        let is_number = |word: &&str| word.len() > 1 && word.contains(|c: char| c.is_ascii_digit());
        let words =
            words(hidden).filter(is_number).filter(|word| !known_words.contains(word)).map(Into::into).collect();
        let quoted = hidden
            .lines()
            .flat_map(|line| ['"', '\'', '`'].map(|quote| line.split(quote).skip(1).step_by(2)))
            .flatten();
        let phrases =
            quoted.chain(names.iter().copied()).filter(|phrase| phrase.trim().len() > 2 && !known.contains(phrase));
        let mut phrases: Vec<String> = phrases.map(Into::into).collect();
        phrases.sort_by_key(|phrase| std::cmp::Reverse(phrase.len()));
        Self { words, phrases }
    }

    pub(crate) fn apply(&self, text: &str) -> String {
        let text = self.phrases.iter().fold(text.to_owned(), |text, phrase| text.replace(phrase, MASK));
        let masked = |piece: &str| {
            let word = piece.trim_end_matches(|c| !is_word(c));
            if self.words.contains(word) { piece.replacen(word, MASK, 1) } else { piece.into() }
        };
        text.split_inclusive(|c| !is_word(c)).map(masked).collect()
    }
}

fn is_word(c: char) -> bool {
    c.is_alphanumeric() || c == '_'
}

fn words(text: &str) -> impl Iterator<Item = &str> {
    text.split(|c| !is_word(c)).filter(|word| !word.is_empty())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn values_and_names_that_only_held_out_tests_have_are_masked() {
        let hidden = "def test_unseen():\n    assert label('Big parcel', 73100, 25) == 36550\n";
        let redactor = Redactor::new(hidden, &["test_unseen"], "label('Letter', 2000, 25)");
        assert_eq!(
            redactor.apply("test_unseen wants label(Big parcel, 73100, 25) to be 36550. Not 136550."),
            "[held out] wants label([held out], [held out], 25) to be [held out]. Not 136550."
        );
    }
}
