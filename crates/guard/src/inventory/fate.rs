//! What became of each test of the base, and how a runner's name for a test is matched with its source.

use std::sync::LazyLock;

use proofrun_languages::Language;
use proofrun_model::Finding;
use regex::Regex;

use crate::reported::has_inline_tests;
use proofrun_languages::paths::module_of;

/// The places in a title that a runner fills from a table's row.
static HOLE: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"%[sdifjop#$]|\$[\w.#]+|<[\w.]+>").expect("the pattern is valid"));

/// A test as its file spells it.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct TestRef {
    pub file: String,
    /// Its classes, modules or suites from the outside in, and last its own name or title.
    pub path: Vec<String>,
    pub line: u32,
}

impl TestRef {
    pub fn name(&self) -> &str {
        self.path.last().map_or("", String::as_str)
    }

    /// Whether a runner's id or name, or an author's, can mean this test or one of its cases.
    pub fn is(&self, reported: &str) -> bool {
        self.likeness(reported).is_some()
    }

    /// The one of these that accounts for most of a reported name.
    pub fn best<'a>(tests: &'a [Self], reported: &str) -> Option<&'a Self> {
        let alike = tests.iter().filter_map(|test| Some((test.likeness(reported)?, test)));
        alike.rev().max_by_key(|(likeness, _)| *likeness).map(|(_, test)| test)
    }

    /// How much of a reported name this test accounts for, if it can be meant at all.
    fn likeness(&self, reported: &str) -> Option<(bool, usize, usize)> {
        let (name, outer) = self.path.split_last()?;
        // Most names are ruled out by their start, up to the first place that a runner may fill.
        if name.is_empty() || !reported.contains(name.split(['%', '$', '<']).next()?) {
            return None;
        }
        let script = Language::of(&self.file).is_none_or(|language| language.conventions.has_titles);
        let pieces: Vec<&str> = if script { HOLE.split(name).collect() } else { vec![name] };
        let opens = |at: usize| {
            let before = &reported[..at];
            before.is_empty() || before.ends_with("> ") || before.ends_with([':', '.']) || before == "doctest "
        };
        let rests = reported.match_indices(pieces[0]).filter(|(at, _)| opens(*at)).filter_map(|(at, first)| {
            let rest = pieces[1..].iter().try_fold(&reported[at + first.len()..], |rest, piece| {
                if piece.is_empty() { Some("") } else { rest.rsplit_once(piece).map(|(_, rest)| rest) }
            })?;
            let case: &[&str] = if script { &[" > ", " #"] } else { &["[", "/", "::case", " #", " ("] };
            (rest.is_empty() || case.iter().any(|mark| rest.starts_with(mark))).then_some((&reported[..at], rest))
        });
        let named = |(before, rest): (&str, &str)| {
            let said = outer.iter().filter(|part| before.contains(HOLE.split(part).next().unwrap_or_default())).count();
            // A name that is given with its class or suite does not mean a namesake in another.
            let elsewhere = said == 0
                && !outer.is_empty()
                && (before.ends_with("> ") || before.ends_with("::"))
                && !before.contains(&self.file);
            (!elsewhere).then_some((rest.is_empty() && pieces.len() == 1, said, pieces.concat().len()))
        };
        rests.filter_map(named).max()
    }
}

/// What the change did with one test of the base.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Fate {
    pub test: TestRef,
    /// The tests of the change that now make its checks: itself if it was kept, another if it was renamed, moved or
    /// merged into a table, several if it was split, none if it is gone. One with no path stands for the tests that
    /// its file makes by calling a macro or a helper.
    pub successors: Vec<TestRef>,
    /// Whether nothing is plainly taken from it, on any platform. It may still be a [`Rewrite`].
    pub intact: bool,
}

/// An edit that neither plainly takes away nor only adds, and so has to be settled by running.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Rewrite {
    /// There are several where the edit is to something that they share.
    pub tests: Vec<Fate>,
    /// Where the edit is and how it reads, with the code for the case that it has lost strength.
    pub finding: Finding,
    /// The most telling first.
    pub values: Vec<MovedValue>,
}

/// The same change to one value of a case, in the base's test and in its successor.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct MovedValue {
    /// Whether the case is reached or compared in a new way.
    pub is_doubtful: bool,
    pub old: ValueChange,
    pub new: ValueChange,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct ValueChange {
    pub file: String,
    pub line: u32,
    /// How many lines before it read the same. A replay may have the line in another place.
    pub repeat: usize,
    /// The whole line.
    pub before: String,
    pub after: String,
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Inventory {
    pub issues: Vec<Finding>,
    /// One for each base test of the files that the change touches, sorted by file.
    pub fates: Vec<Fate>,
    pub rewrites: Vec<Rewrite>,
}

impl Inventory {
    /// The fate of the base test that a runner reported under `name`, which may be a whole id. `file` is relative to
    /// the repository's root; a runner that knows no file, or only a folder, gives what it has.
    pub fn fate_of(&self, file: Option<&str>, name: &str) -> Option<&Fate> {
        // A Rust runner may name the root of a crate, and a Go runner a package's folder.
        let near = |fate: &&Fate| {
            let rooted = |file: &str| {
                has_inline_tests(file) && has_inline_tests(&fate.test.file) && name.contains("::") && {
                    name.split("::").any(|part| part == module_of(&fate.test.file))
                }
            };
            file.is_none_or(|file| fate.test.file.starts_with(file) || rooted(file))
        };
        let mut fates = self.fates.as_slice();
        if let Some(file) = file.filter(|file| !has_inline_tests(file)) {
            fates = &fates[fates.partition_point(|fate| fate.test.file.as_str() < file)..];
            fates = &fates[..fates.partition_point(|fate| fate.test.file.starts_with(file))];
        }
        let alike = fates.iter().filter(near).filter_map(|fate| Some((fate.test.likeness(name)?, fate)));
        alike.rev().max_by_key(|(likeness, _)| *likeness).map(|(_, fate)| fate)
    }
}
