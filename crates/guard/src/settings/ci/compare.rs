//! Finds, for each check of the base's CI, a step of the change's that still makes it.

use std::collections::BTreeSet;

use proofrun_model::{Code, Finding};

use super::checks::{Run, runs};
use super::script::Reach;
use super::{is_ci_file, may_configure};
use crate::Change;
use crate::classify::is_code;
use crate::settings::layer::Folder;
use crate::settings::tools::Role;
use crate::source::is_tooling;
use crate::syntax::Language;

const HELP: &str = "have CI run the check as before, and fix what it finds";

pub(in crate::settings) fn issues(change: &Change, base_paths: &BTreeSet<&str>, head_paths: &[&str]) -> Vec<Finding> {
    let edited: Vec<&String> = change.paths.iter().filter(|path| may_configure(path)).collect();
    let files = base_paths.iter().filter(|path| !edited.is_empty() && is_ci_file(path));
    let before: String = files.filter_map(|path| change.base.text(path)).collect();
    if before.is_empty() {
        return Vec::new();
    }
    let (old, new) = (runs(change.base, &before), runs(change.head, &before));
    let judge = Judge { change, base_paths, head_paths };
    let is_gone = |run: &Run| judge.folder(run).is_gone();
    let mut checks: Vec<&Run> = old.iter().filter(|run| run.role.is_some()).collect();
    // A step that could not fail on the base is paired too, so that it is not taken for one that the change disarmed.
    let is_live = |run: &Run| run.waived.is_none() && run.script.reach(None) > Reach::ByHand;
    checks.sort_by_key(|run| !is_live(run));
    let mut free: Vec<&Run> = new.iter().filter(|run| run.role.is_some()).collect();

    // Each step of the change stands for one of the base, the most alike first.
    for is_alike in [same_words, Run::is_like] {
        checks.retain(|old| {
            let heir = free.iter().position(|new| {
                is_alike(old, new) && if is_live(old) { judge.losses(old, new).is_empty() } else { !is_live(new) }
            });
            heir.map(|place| free.remove(place)).is_none()
        });
    }
    let mut issues = Vec::new();
    for old in checks.into_iter().filter(|run| is_live(run) && !is_gone(run)) {
        let stands = |new: &Run| judge.losses(old, new).is_empty();
        let twin = free.iter().find(|new| same_words(old, new)).or_else(|| free.iter().find(|new| old.is_like(new)));
        // Steps may be merged, and one runner may give way to another.
        let is_merged = || new.iter().any(|new| old.is_like(new) && old.folder.starts_with(&new.folder) && stands(new));
        let runs_anything = |run: &Run| run.role == Some(Role::Aid) && run.tool.is_none();
        let may_replace = |new: &Run| {
            old.role == new.role || runs_anything(new) || (runs_anything(old) && new.role == Some(Role::Test))
        };
        let is_replaced = || free.iter().any(|new| !old.is_like(new) && may_replace(new) && stands(new));
        let lost = match twin {
            Some(twin)
                if !stands(twin)
                    && (twin.waived.is_some() || twin.conditions.len() > old.conditions.len() || !is_merged()) =>
            {
                judge.losses(old, twin)
            }
            _ if is_merged() || is_replaced() => Vec::new(),
            _ => vec![disarmed(old, None, "is no longer run")],
        };
        issues.extend(lost.into_iter().map(|issue| {
            // The step may be as it was, in a file that another one calls or includes.
            let mut files = issue.file.iter().chain([&old.script.file]).filter(|file| change.touches(file));
            let file = files
                .next()
                .or(edited.iter().copied().find(|file| is_ci_file(file) || before.contains(*file)))
                .unwrap_or(edited[0])
                .clone();
            Finding { line: issue.line.or_else(|| judge.folder(old).line(&file, &[])), file: Some(file), ..issue }
        }));
    }
    issues
}

fn same_words(old: &Run, new: &Run) -> bool {
    old.step.words == new.step.words && old.folder == new.folder
}

fn disarmed(old: &Run, new: Option<&Run>, how: &str) -> Finding {
    let issue = Finding::in_file(
        Code::CheckDisarmed,
        &new.unwrap_or(old).script.file,
        format!("in CI, `{}` {how}", old.shown()),
    );
    issue.help(HELP)
}

struct Judge<'a> {
    change: &'a Change<'a>,
    base_paths: &'a BTreeSet<&'a str>,
    head_paths: &'a [&'a str],
}

impl<'a> Judge<'a> {
    fn folder(&self, run: &'a Run) -> Folder<'a> {
        Folder::new(self.change, &run.folder, self.base_paths, self.head_paths, &[])
    }

    /// The ways in which `new` checks less than `old` did.
    fn losses(&self, old: &'a Run, new: &'a Run) -> Vec<Finding> {
        let further = new.conditions.iter().find(|now| !old.conditions.iter().any(|then| now.follows_from(then)));
        let how = match (&new.waived, further) {
            (Some(why), _) => Some(format!("can no longer fail the build: {why}")),
            (_, Some(condition)) => Some(format!("now runs only under `{}`", condition.written)),
            _ => self.unstarted(old, new),
        };
        if let Some(how) = how {
            return vec![disarmed(old, Some(new), &how)];
        }
        if old.step.words == new.step.words || !old.is_like(new) {
            return Vec::new();
        }
        let mut issues = self.folder(new).between(&old.step.tools(&old.script.file), &new.step.tools(&new.script.file));
        issues.retain(|issue| issue.blocking);
        issues
    }

    /// Whether fewer changes start it.
    fn unstarted(&self, old: &Run, new: &Run) -> Option<String> {
        let is_lost = |file| new.script.reach(file) < old.script.reach(file);
        if is_lost(None) {
            return Some("is no longer started by a change as it was".into());
        }
        let is_read =
            |path: &str| old.tool.is_none_or(|tool| Language::of(path).is_some_and(|language| tool.reads(language)));
        let mut code =
            self.head_paths.iter().filter(|path| path.starts_with(&old.folder) && is_code(path) && is_read(path));
        let lost = code.find(|path| {
            is_lost(Some(path))
                && self.base_paths.contains(*path)
                && (!is_tooling(path) || self.change.kind(path).is_suite())
        })?;
        Some(format!("is no longer started by a change to {lost}"))
    }
}
