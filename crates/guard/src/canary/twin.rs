//! Copies of real tests that expect another value. One that passes shows that the real test's pass means nothing.

use proofrun_model::TestId;

use super::plant::{by_file, is_reported, unused_name};
use crate::Snapshot;
use crate::text::saved_like;

const PER_FILE: usize = 6;

/// A copy of a real test, with one expected value changed.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Twin {
    pub id: TestId<String>,
    /// The real test.
    pub original: TestId<String>,
    /// Of the assertion, in the file without the copies.
    pub line: u32,
    /// The assertion as the real test has it, and as the copy does.
    pub assertions: (String, String),
}

/// The whole new content of each file of `passed` that gets twins, and those twins.
pub fn twins(tree: &dyn Snapshot, passed: &[TestId], seed: u64) -> (Vec<(String, Vec<u8>)>, Vec<Twin>) {
    let mut random = fastrand::Rng::with_seed(seed);
    let (mut files, mut twins) = (Vec::new(), Vec::new());
    for (path, reported) in by_file(tree, passed) {
        let Some(file) = tree.parsed(&path) else { continue };
        let mut models = file.language.canaries.models(&file);
        models.retain(|it| reported.iter().any(|name| is_reported(name, file.text(it.name), false)));
        let chosen = models.iter().rev().flat_map(|model| model.comparisons.iter().rev().map(move |it| (model, it)));
        let mut text = file.source.clone();
        for (model, (assertion, literal)) in chosen.take(PER_FILE) {
            let original = file.text(model.name);
            let name = unused_name(file.language, original, &mut random, |name| text.contains(name));
            let (source, wrong) = (&file.source, other(file.text(*literal)));
            let altered = |from: usize, to: usize| {
                format!("{}{wrong}{}", &source[from..literal.start_byte()], &source[literal.end_byte()..to])
            };
            let start = source[..model.whole.start].trim_end_matches([' ', '\t']).len();
            let (head, rest) =
                (&source[start..model.name.start_byte()], altered(model.name.end_byte(), model.whole.end));
            let copy = format!("\n\n{head}{name}{rest}");
            text.insert_str(model.whole.end, &if model.fits_a_line { copy.replace('\n', " ") } else { copy });
            let assertions = (file.text(*assertion).into(), altered(assertion.start_byte(), assertion.end_byte()));
            twins.push(Twin {
                id: TestId::new(&path, name),
                original: TestId::new(&path, original),
                line: assertion.start_position().row as u32 + 1,
                assertions,
            });
        }
        if text != file.source {
            files.push((path.clone(), saved_like(&tree.read(&path).unwrap_or_default(), &text)));
        }
    }
    (files, twins)
}

/// A value of the same type that is far from it, and that a counter is unlikely to reach. It fits any integer type.
fn other(literal: &str) -> String {
    let digits = literal.find(|c: char| !c.is_ascii_digit() && c != '_').unwrap_or(literal.len());
    match literal[..digits].replace('_', "").parse::<f64>() {
        Ok(number) => format!("{}{}", if (80.0..400.0).contains(&number) { 13 } else { 113 }, &literal[digits..]),
        Err(_) => {
            let text = literal.trim_end_matches(['"', '\'']);
            format!("{text} or so{}", &literal[text.len()..])
        }
    }
}
