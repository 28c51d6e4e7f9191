//! The changed code that the guards could not read.

use crate::classify::is_code;
use crate::source::is_bundle;
use crate::syntax::{Language, MAX_PARSED, Parsed};
use crate::{Change, Kind, Snapshot};

/// A changed file of code on which a layer is blind.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Unread {
    pub file: String,
    /// Whether it is the inventory that is blind. If not, it is the source layer.
    pub is_test: bool,
    /// Such as "its language is not parsed".
    pub reason: String,
}

/// The changed tests and source that were not read whole. What a layer has parsed is not parsed again.
pub fn unread(change: &Change) -> Vec<Unread> {
    let mut all = [true, false].map(|tests| unread_among(change, tests)).concat();
    all.sort_by(|one, other| one.file.cmp(&other.file));
    all
}

/// Only the tests, for after [`crate::inventory`], or only the source, for after [`crate::source`].
pub fn unread_among(change: &Change, tests: bool) -> Vec<Unread> {
    let present = change.head.paths().into_iter().collect::<std::collections::HashSet<_>>();
    let code = change.paths.iter().filter(|path| is_code(path) || change.test_files.contains(*path));
    let unread = code.filter_map(|path| {
        let is_test = match change.kind(path) {
            Kind::Test | Kind::Support if tests => true,
            Kind::Source if !tests => false,
            _ => return None,
        };
        let is_present = present.contains(path.as_str());
        let reason = if Language::of(path).is_none() {
            (is_present || is_test).then(|| "its language is not parsed".to_owned())
        } else if is_present && !is_test && is_bundle(path) && !change.was_parsed(path) {
            Some("it is taken for a built bundle".to_owned())
        } else {
            let now = is_present.then(|| change.parse_problem(change.head, path, false)).flatten();
            // What the base's tests checked is unknown if their old text cannot be read.
            let had_tests = || is_test && change.base.read(path).is_some();
            let before = || had_tests().then(|| change.parse_problem(change.base, path, true)).flatten();
            now.or_else(|| before().map(|reason| format!("on the base, {reason}")))
        };
        Some(Unread { file: path.clone(), is_test, reason: reason? })
    });
    unread.collect()
}

impl Change<'_> {
    /// Keeps what [`unread`] needs to know of a file that a layer has parsed.
    pub(crate) fn note_parsed(&self, path: &str, on_base: bool, parsed: &Parsed) {
        self.memo().problems.insert((path.to_owned(), on_base), problem(Some(parsed)));
    }

    fn was_parsed(&self, path: &str) -> bool {
        self.memo().problems.contains_key(&(path.to_owned(), false))
    }

    fn parse_problem(&self, tree: &dyn Snapshot, path: &str, on_base: bool) -> Option<String> {
        let noted = self.memo().problems.get(&(path.to_owned(), on_base)).cloned();
        noted.unwrap_or_else(|| problem(Parsed::read(tree, path).as_ref()))
    }
}

/// A snapshot gives no content for a file that is far too large.
fn problem(parsed: Option<&Parsed>) -> Option<String> {
    match parsed.filter(|parsed| parsed.source.len() <= MAX_PARSED) {
        Some(parsed) => parsed.error_line().map(|line| format!("the parser cannot follow line {line}")),
        None => Some(format!("it is over {} MB, and is not parsed", MAX_PARSED / 1_000_000)),
    }
}
