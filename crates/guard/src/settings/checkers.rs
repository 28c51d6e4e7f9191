//! Finds the project's own linters and type checkers among the files that a change edits.

use std::collections::BTreeSet;

use super::tasks::tasks;
use super::tools::Role;
use crate::trace::{folder_of, join, name_of};
use crate::{Change, Edit, Kind};

/// Words in the names of the files in which a checker keeps what it asks for, or what it lets off.
const RULE_FILES: &[&str] = &["lint", "rule", "limit", "baseline", "allow", "ignore"];

/// The edits that bring back the scripts which the base's lint and type checks run, and the rules that those read.
pub fn base_checkers(change: &Change) -> Vec<Edit> {
    let edited = |path: &&String| change.base.read(path).is_some() && change.head.read(path).is_some();
    let edited: Vec<&String> = change.paths.iter().filter(edited).collect();
    let above = |path: &&'_ String| {
        let folders =
            std::iter::successors(Some(folder_of(path)), |folder| (!folder.is_empty()).then(|| folder_of(folder)));
        folders.map(String::from).collect::<Vec<_>>()
    };
    let mut scripts = BTreeSet::new();
    for folder in edited.iter().flat_map(above).collect::<BTreeSet<_>>() {
        let checks = tasks(change.base, &folder, &[])
            .into_iter()
            .filter(|task| matches!(task.role(), Some(Role::Lint | Role::Types)));
        scripts.extend(checks.flat_map(|task| task.steps).filter_map(|step| Some(join(&folder, step.script()?))));
    }
    let holds_rules = |path: &str| {
        let name = name_of(path);
        let named = || scripts.iter().filter_map(|script| change.base.text(script)).any(|text| text.contains(name));
        RULE_FILES.iter().any(|word| name.contains(word)) && change.kind(path) == Kind::Other && named()
    };
    let checkers = edited.into_iter().filter(|path| scripts.contains(*path) || holds_rules(path));
    checkers.map(|path| (path.clone(), change.base.read(path))).collect()
}
