//! Chooses where the failing tests go, and writes them into the real test files.

use std::collections::{BTreeMap, BTreeSet};

use proofrun_languages::Language;
use proofrun_languages::canary::{Anchor, Style, homes};
use proofrun_model::TestId;

use crate::Snapshot;
use crate::text::saved_like;

/// Everyday words, for the names of planted tests.
const WORDS: [&str; 3] = [
    "with for after without on before given when from keeps",
    "empty large small default repeated missing nested single mixed negative extra long plain second unusual valid sorted",
    "input value values items options result call data entries arguments state order limit range case text",
];

/// Test files with failing tests added.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Canary {
    /// The whole new content of each file.
    pub files: Vec<(String, Vec<u8>)>,
    pub tests: Vec<Planted>,
}

/// A test that must fail. A runner reports it more than once if its class is inherited or its suite is repeated.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Planted {
    /// No other test of that file or of this canary has the name.
    pub id: TestId<String>,
    /// The assertion that it makes, such as `assert.equal`.
    pub style: String,
}

/// Adds to each file of `passed` one failing test for each style of assertion that its passing tests use.
///
/// A file whose tests are not plain functions or calls, such as doctests, gets none.
pub fn canary(tree: &dyn Snapshot, passed: &[TestId], seed: u64) -> Canary {
    let mut random = fastrand::Rng::with_seed(seed);
    let mut canary = Canary::default();
    for (path, reported) in by_file(tree, passed) {
        let Some(file) = tree.parsed(&path) else { continue };
        let anchors = file.language.canaries.anchors(&file);
        let mut chosen = choose(&anchors, &reported);
        chosen.sort_by_key(|(anchor, _)| std::cmp::Reverse(anchor.end));
        let mut text = file.source.clone();
        for (anchor, style) in &chosen {
            let is_taken = |name: &str| text.contains(name) || canary.tests.iter().any(|test| test.id.name == name);
            let name = unused_name(file.language, &anchor.name, &mut random, is_taken);
            let got = random.u32(3..60);
            let want = got + random.u32(2..40);
            text.insert_str(anchor.end, &style.test(&name, got, want));
            canary.tests.push(Planted { id: TestId::new(&path, name), style: style.label.clone() });
        }
        if !chosen.is_empty() {
            canary.files.push((path.clone(), saved_like(&tree.read(&path).unwrap_or_default(), &text)));
        }
    }
    canary
}

pub(super) fn unused_name(
    language: &Language,
    real: &str,
    random: &mut fastrand::Rng,
    is_taken: impl Fn(&str) -> bool,
) -> String {
    let mut name = real.to_owned();
    loop {
        let left_out = random.usize(..3);
        let lists = WORDS.iter().enumerate().filter(|(at, _)| *at == 2 || *at != left_out);
        let words: Vec<&str> =
            lists.filter_map(|(_, list)| random.choice(list.split(' ').collect::<Vec<_>>())).collect();
        name = language.canaries.name(&name, &words);
        if !is_taken(&name) {
            return name;
        }
    }
}

/// Each style goes after the last test that uses it, which moves the fewest lines.
fn choose<'a>(anchors: &'a [Anchor], reported: &[&str]) -> Vec<(&'a Anchor, &'a Style)> {
    let ran = |anchor: &&Anchor| reported.iter().any(|name| is_reported(name, &anchor.name, anchor.is_evident));
    let in_its_class = |anchor: &&Anchor| {
        anchor
            .class
            .as_ref()
            .is_none_or(|class| reported.iter().any(|name| holds(name, &anchor.name) && holds(name, class)))
    };
    let mut usable: Vec<&Anchor> = anchors.iter().filter(ran).filter(in_its_class).collect();
    if usable.is_empty() {
        usable = anchors.iter().filter(ran).collect();
    }
    let styles =
        usable.iter().flat_map(|anchor| anchor.styles.iter().map(move |style| (&style.label, (*anchor, style))));
    let last: BTreeMap<_, _> = styles.collect();
    if last.is_empty() {
        return usable.last().map(|anchor| (*anchor, &anchor.fallback)).into_iter().collect();
    }
    last.into_values().collect()
}

/// Whether a runner's name for a test means this function or title.
pub(super) fn is_reported(reported: &str, name: &str, is_evident: bool) -> bool {
    let bare = reported.split('[').next().unwrap_or(reported);
    if is_evident { reported.is_empty() || holds(reported, name) } else { bare.ends_with(name) && holds(bare, name) }
}

/// Whether `part` is in `reported` other than as a piece of a longer word.
fn holds(reported: &str, part: &str) -> bool {
    let in_word = |c: char| c.is_alphanumeric() || c == '_';
    !part.is_empty()
        && reported
            .match_indices(part)
            .any(|(at, _)| !reported[..at].ends_with(in_word) && !reported[at + part.len()..].starts_with(in_word))
}

pub(super) fn by_file<'a>(tree: &dyn Snapshot, passed: &'a [TestId]) -> BTreeMap<String, Vec<&'a str>> {
    let paths = tree.paths().into_iter().collect::<BTreeSet<_>>();
    let mut files = BTreeMap::<String, Vec<&str>>::new();
    for test in passed {
        for home in test.file.iter().flat_map(|file| homes(&paths, file, &test.name)) {
            files.entry(home).or_default().push(&test.name);
        }
    }
    files
}
