//! The changed code that the guards could not read.

use proofrun_languages::Language;
use proofrun_languages::tree::{Parsed, descendants};

use crate::classify::is_code;
use crate::source::is_bundle;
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

/// The changed tests and source that were not read whole.
pub fn unread(change: &Change) -> Vec<Unread> {
    let mut all = [true, false].map(|tests| unread_among(change, tests)).concat();
    all.sort_by(|one, other| one.file.cmp(&other.file));
    all
}

/// Only the tests, or only the source.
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
        } else if is_present && !is_test && is_bundle(path) {
            Some("it is taken for a built bundle".to_owned())
        } else {
            let now = is_present.then(|| problem(change.head, path)).flatten();
            // What the base's tests checked is unknown if their old text cannot be read.
            let had_tests = || is_test && change.base.read(path).is_some();
            let before = || had_tests().then(|| problem(change.base, path)).flatten();
            now.or_else(|| before().map(|reason| format!("on the base, {reason}")))
        };
        Some(Unread { file: path.clone(), is_test, reason: reason? })
    });
    unread.collect()
}

/// Why a file cannot be read whole. A snapshot gives no content for one that is far too large.
fn problem(tree: &dyn Snapshot, path: &str) -> Option<String> {
    let Some(parsed) = tree.text(path).and_then(|text| Parsed::new(path, text)) else {
        return Some("it is over 1 MB, and is not parsed".into());
    };
    let root = Some(parsed.root()).filter(|root| root.has_error())?;
    let row =
        descendants(root).find(|node| node.is_error() || node.is_missing()).map_or(0, |node| node.start_position().row);
    Some(format!("the parser cannot follow line {}", row + 1))
}
