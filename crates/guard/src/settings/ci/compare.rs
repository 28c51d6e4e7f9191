//! Finds, for each check of the base's CI, a step of the change's that still makes it.

use proofrun_languages::settings::Role;
use proofrun_model::{Code, Finding};

use super::checks::{Run, runs};
use super::script::Reach;
use super::{is_ci_file, may_configure};
use crate::classify::is_code;
use crate::settings::folder::{Folder, Trees};
use crate::source::is_tooling;

pub(in crate::settings) fn findings(trees: &Trees) -> Vec<Finding> {
    let change = trees.change;
    let edited: Vec<&String> = change.paths.iter().filter(|path| may_configure(path)).collect();
    let files = trees.base.iter().filter(|path| !edited.is_empty() && is_ci_file(path));
    let before: String = files.filter_map(|path| change.base.text(path)).collect();
    if before.is_empty() {
        return Vec::new();
    }
    let (old, new) = (runs(change.base, &before), runs(change.head, &before));
    let [mut checks, mut free] = [&old, &new].map(|runs| Vec::from_iter(runs.iter().filter(|run| run.role.is_some())));
    // A step that could not fail on the base is paired too, so that it is not taken for one that the change disarmed.
    let is_live = |run: &Run| run.waived.is_none() && run.script.reach(None) > Reach::ByHand;
    checks.sort_by_key(|run| !is_live(run));
    // Each step of the change stands for one of the base, the most alike first.
    for is_alike in [same_words, Run::is_like] {
        checks.retain(|old| {
            let stands = |new: &Run| if is_live(old) { losses(trees, old, new).is_empty() } else { !is_live(new) };
            free.iter().position(|new| is_alike(old, new) && stands(new)).map(|place| free.remove(place)).is_none()
        });
    }
    let mut findings = Vec::new();
    for old in checks.into_iter().filter(|run| is_live(run) && !Folder::new(trees, &run.folder, &[]).is_gone()) {
        for finding in unpaired(trees, old, &new, &free) {
            // The step may be as it was, in a file that another one calls or includes.
            let own = finding.file.iter().chain([&old.script.file]).find(|file| change.touches(file));
            let other = edited.iter().copied().find(|file| is_ci_file(file) || before.contains(*file));
            let file = own.or(other).unwrap_or(edited[0]).clone();
            findings.push(Finding {
                line: finding.line.or_else(|| trees.line(&file, &[])),
                file: Some(file),
                ..finding
            });
        }
    }
    findings
}

/// What is lost of a check that no step stands for alone. Steps may be merged, and one runner may give way to another.
fn unpaired(trees: &Trees, old: &Run, all: &[Run], free: &[&Run]) -> Vec<Finding> {
    let stands = |new: &Run| losses(trees, old, new).is_empty();
    let is_merged = || all.iter().any(|new| old.is_like(new) && old.folder.starts_with(&new.folder) && stands(new));
    let runs_anything = |run: &Run| run.role == Some(Role::Other) && run.tool.is_none();
    let may_replace =
        |new: &Run| old.role == new.role || runs_anything(new) || (runs_anything(old) && new.role == Some(Role::Test));
    let is_disarmed = |new: &Run| new.waived.is_some() || new.conditions.len() > old.conditions.len();
    match free.iter().find(|new| same_words(old, new)).or_else(|| free.iter().find(|new| old.is_like(new))) {
        Some(twin) if !stands(twin) && (is_disarmed(twin) || !is_merged()) => losses(trees, old, twin),
        _ if is_merged() || free.iter().any(|new| !old.is_like(new) && may_replace(new) && stands(new)) => Vec::new(),
        _ => vec![disarmed(old, old, "is no longer run")],
    }
}

fn same_words(old: &Run, new: &Run) -> bool {
    old.step.words == new.step.words && old.folder == new.folder
}

fn disarmed(old: &Run, new: &Run, how: &str) -> Finding {
    Finding::in_file(Code::CheckDisarmed, &new.script.file, format!("in CI, `{}` {how}", old.shown()))
        .help("have CI run the check as before, and fix what it finds")
}

/// The ways in which `new` checks less than `old` did.
fn losses(trees: &Trees, old: &Run, new: &Run) -> Vec<Finding> {
    let further = new.conditions.iter().find(|now| !old.conditions.iter().any(|then| now.follows_from(then)));
    let how = match (&new.waived, further) {
        (Some(why), _) => Some(format!("can no longer fail the build: {why}")),
        (_, Some(condition)) => Some(format!("now runs only under `{}`", condition.written)),
        _ => unstarted(trees, old, new),
    };
    if how.is_some() || old.step.words == new.step.words || !old.is_like(new) {
        return Vec::from_iter(how.map(|how| disarmed(old, new, &how)));
    }
    let [then, now] = [old, new].map(|run| run.step.tools(&run.script.file));
    Folder::new(trees, &new.folder, &[]).between(&then, &now).into_iter().filter(Finding::blocks).collect()
}

/// Whether fewer changes start it.
fn unstarted(trees: &Trees, old: &Run, new: &Run) -> Option<String> {
    let is_lost = |file| new.script.reach(file) < old.script.reach(file);
    if is_lost(None) {
        return Some("is no longer started by a change as it was".into());
    }
    let is_read =
        |path: &str| path.starts_with(&old.folder) && is_code(path) && old.tool.is_none_or(|tool| tool.reads(path));
    let matters = |path: &str| trees.base.contains(path) && (!is_tooling(path) || trees.change.kind(path).is_suite());
    let lost = trees.head.iter().find(|path| is_read(path) && is_lost(Some(path)) && matters(path))?;
    Some(format!("is no longer started by a change to {lost}"))
}
