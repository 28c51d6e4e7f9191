//! Whether a project measures coverage, and the least that it must reach.

use proofrun_languages::settings::{Clue, List};
use proofrun_model::{Code, Finding};

use super::ci::is_ci_file;
use crate::{Change, Kind, Snapshot, classify};
use proofrun_languages::paths::name_of;

/// Whether too little coverage fails some check of this tree.
pub(super) fn is_enforced(tree: &dyn Snapshot) -> bool {
    let mut settings = tree.paths().into_iter().filter(|path| is_ci_file(path) || classify(path) == Kind::Settings);
    settings.any(|path| path.contains("codecov") || tree.text(path).is_some_and(|text| Clue::Enforcing.is_in(&text)))
}

/// A threshold that was lowered or removed in build files and helpers that are not parsed.
pub(super) fn lowered_minimums(change: &Change) -> Option<Finding> {
    let [before, after] = [change.base, change.head].map(|tree| {
        let mut found = Vec::new();
        let paths = change.paths.iter().filter(|path| List::Minimums.has(name_of(path)));
        for (path, text) in paths.filter_map(|path| Some((path, tree.text(path)?))) {
            let minimums = Clue::Minimum.patterns().flat_map(|pattern| pattern.captures_iter(&text));
            found.extend(minimums.filter_map(|minimum| Some((minimum[1].parse::<f64>().ok()?, path))));
        }
        found.sort_by(|one, other| other.0.total_cmp(&one.0));
        found
    });
    let mut pairs = before.into_iter().zip(after.into_iter().map(|(minimum, _)| minimum).chain(std::iter::repeat(0.0)));
    let ((then, path), now) = pairs.find(|((then, path), now)| now < then && change.head.read(path).is_some())?;
    let finding = Finding::in_file(Code::CheckLoosened, path, "coverage has a lower minimum");
    Some(finding.change(then.to_string(), now.to_string()).help("put the setting back, and test the new code"))
}
