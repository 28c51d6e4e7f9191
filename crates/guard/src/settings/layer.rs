//! Finds the folders whose settings a change may have loosened, and gathers the findings.

use std::collections::BTreeSet;

use proofrun_languages::settings::{List, Tool, tools};
use proofrun_model::{Code, Finding};

use super::coverage::lowered_minimums;
use super::folder::{Folder, Trees};
use super::suppressions::suppressions;
use super::{ci, task_checks};
use crate::{Change, Kind, classify};
use proofrun_languages::paths::{folder_of, name_of};

/// Finds settings and suppression comments that make a check prove less than it did.
pub fn settings(change: &Change) -> Vec<Finding> {
    let mut findings = suppressions(change);
    findings.extend(lowered_minimums(change));
    let is_script = |path: &&String| path.ends_with(".sh") && change.kind(path) == Kind::Source;
    let scripts: Vec<&String> = change.paths.iter().filter(is_script).collect();
    let folders: BTreeSet<&str> =
        change.paths.iter().filter_map(|path| home(path)).chain(scripts.first().map(|_| "")).collect();
    if folders.is_empty() && !change.paths.iter().any(|path| ci::may_configure(path)) {
        return findings;
    }
    let trees = Trees { change, base: change.base.paths().into_iter().collect(), head: change.head.paths() };
    let folders =
        folders.into_iter().map(|path| Folder::new(&trees, path, if path.is_empty() { &scripts } else { &[] }));
    // A package that is new or gone has no settings of the base's to be judged by.
    let judged = folders.filter(|folder| !folder.is_gone() && !folder.is_new());
    let own = judged.flat_map(|folder| [task_checks::disarmed(&folder), folder.loosened()].concat());
    for new in own.chain(ci::findings(&trees)) {
        let is_same = |known: &Finding| {
            (known.code, &known.file, known.line) == (new.code, &new.file, new.line)
                && (known.message == new.message || new.code == Code::CheckDisarmed)
        };
        if !findings.iter().any(is_same) {
            findings.push(new);
        }
    }
    findings
}

/// The folder that a file holds settings for, if it does.
fn home(path: &str) -> Option<&str> {
    let (folder, name) = (folder_of(path), name_of(path));
    let mut places = tools().flat_map(|tool| &tool.files).flat_map(|places| places.iter().map(Tool::place));
    let configures = classify(path) == Kind::Settings || name.contains("lint") || places.any(|(file, _)| file == name);
    configures.then(|| if List::SettingsFolders.has(name_of(folder)) { folder_of(folder) } else { folder })
}
