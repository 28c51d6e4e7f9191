//! What a change does across its files: the code that it moves, and the edits that it repeats.

use std::collections::{HashMap, HashSet};

use similar::{Algorithm, DiffTag, capture_diff_slices};

use crate::language::Language;
use crate::outline::Outline;
use crate::syntax::{Id, Syntax, parse};

/// It is filled with [`Edits::note_removals`] first, and then goes with the analysis from file to file.
#[derive(Debug, Default)]
pub struct Edits {
    /// Each of these may turn up once in another file, and has then only moved.
    pub(crate) removed: Counts,
    /// The words that were replaced in some statement, and those that took their place.
    made: HashSet<[String; 2]>,
    /// No line is trivial, as where proof is required.
    pub(crate) is_strict: bool,
}

/// Functions and statements, by their keys.
#[derive(Debug, Default)]
pub(crate) struct Counts(HashMap<String, usize>);

impl Edits {
    pub fn new(is_strict: bool) -> Self {
        Self { is_strict, ..Self::default() }
    }

    /// Takes in the functions and statements that a file's `new` text has less often than its `old` one.
    pub fn note_removals(&mut self, path: &str, old: &str, new: &str) {
        let [old, new] = [old, new].map(|text| {
            let language = Language::with_runtime(path)?;
            let tree = parse(language, text)?;
            let syntax = Syntax::new(language, text, &tree);
            Some(Outline::new(&syntax).keys(&syntax))
        });
        let mut kept = Counts::default();
        new.iter().flatten().for_each(|key| kept.put(key));
        old.iter().flatten().filter(|key| !kept.take(key)).for_each(|key| self.removed.put(key));
    }

    /// Whether one statement becomes the other by edits of words alone, all of which were made in an earlier place. That
    /// is how a rename reads, or `interface{}` that becomes `any`.
    pub(crate) fn is_repeated(&mut self, sides: [(&Syntax, &[Id]); 2]) -> bool {
        let texts = sides.map(|(syntax, tokens)| Vec::from_iter(tokens.iter().map(|token| syntax.source(*token))));
        let (mut is_repeated, ops) = (!self.is_strict, capture_diff_slices(Algorithm::Myers, &texts[0], &texts[1]));
        for op in ops.iter().filter(|op| op.tag() != DiffTag::Equal) {
            let ranges = [op.old_range(), op.new_range()];
            let is_wording =
                |side: usize| sides[side].1[ranges[side].clone()].iter().all(|it| is_word(sides[side].0, *it));
            let edit = [0, 1].map(|side| texts[side][ranges[side].clone()].join(" "));
            is_repeated &= is_wording(0) && is_wording(1) && !self.made.insert(edit);
        }
        is_repeated
    }
}

/// A name, a keyword or what joins them, and no value or operator.
fn is_word(syntax: &Syntax, token: Id) -> bool {
    regex!(r"^([\p{L}_$][\w$]*|[.()\[\]&]|::)$").is_match(syntax.source(token)) && !syntax.is(token, "mutate")
}

impl Counts {
    pub(crate) fn put(&mut self, key: &str) {
        *self.0.entry(key.into()).or_default() += 1;
    }

    /// Says whether one was left.
    pub(crate) fn take(&mut self, key: &str) -> bool {
        let Some(count) = self.0.get_mut(key).filter(|count| **count > 0) else { return false };
        *count -= 1;
        true
    }
}
