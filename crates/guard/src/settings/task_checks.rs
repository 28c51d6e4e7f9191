//! Finds tasks that used to fail when one of their checks did, and that now do not.

use proofrun_config::REPO_FILE;
use proofrun_languages::settings::Role;
use proofrun_model::{Code, Finding};

use super::commands::Step;
use super::folder::Folder;
use super::tasks::Task;

pub(super) fn disarmed(folder: &Folder) -> Vec<Finding> {
    let ([before, after], trees) = (folder.versions(), folder.trees);
    let added: Vec<_> = after.tasks.iter().filter(|new| before.tasks.iter().all(|old| old.name != new.name)).collect();
    let finding = |(old, new): (&Task, Option<&Task>)| {
        let finding = |file: &str, message: String| {
            let finding = Finding::in_file(Code::CheckDisarmed, file, message).before(&old.text);
            finding.help("run the check as before, and fix what it finds")
        };
        let Some(new) = new else {
            // A script that is gone fails whoever calls it. A command that is gone from proofrun.toml is just not run.
            let is_renamed = added.iter().any(|task| task.file == old.file && task.role() == old.role());
            let is_lost = old.file.ends_with(REPO_FILE) && !is_renamed;
            return is_lost.then(|| finding(&old.file, format!("the {} is no longer set", old.name)));
        };
        let lost = lost_step(old, new, &added)?.program();
        let words: Vec<&str> = [&old.name].into_iter().chain(lost).map(String::as_str).collect();
        // The task may be as it was, and call one in another file that is not.
        let is_called =
            |task: &&Task| task.steps.iter().any(|step| new.steps.iter().any(|own| own.words == step.words));
        let called = after.tasks.iter().filter(is_called).map(|task| &task.file);
        let file = [&old.file].into_iter().chain(called).find(|file| trees.change.touches(file))?;
        let message = format!("`{}` no longer fails when `{}` does", old.name, lost.join(" "));
        Some(finding(file, message).line(trees.line(file, &words)).after(&new.text))
    };
    folder.checks().filter_map(finding).collect()
}

fn lost_step<'a>(old: &'a Task, new: &Task, added: &[&Task]) -> Option<&'a Step> {
    let (before, now) = (live(old), live(new));
    let is_unknown = |step: &&Step| role(step).is_none() && before.iter().all(|old| old.program() != step.program());
    before.iter().copied().find(|step| {
        let own = role(step);
        let is_alike = |other: &Step| other.program() == step.program() || (own.is_some() && role(other) == own);
        let is_silenced = new.steps.iter().any(|other| !other.counts && is_alike(other));
        // A linter may move to a task of its own, and any check may give way to a program that is not known here.
        let has_moved =
            own != old.role() && added.iter().any(|task| task.role() == own && live(task).into_iter().any(is_alike));
        let is_last = before.last().is_some_and(|last| last.words == step.words);
        let matters = own.is_some_and(|role| role != Role::Other) || now.is_empty() || (is_silenced && is_last);
        matters && !now.iter().copied().any(is_alike) && (is_silenced || !(has_moved || now.iter().any(is_unknown)))
    })
}

/// The steps that can fail the task.
fn live(task: &Task) -> Vec<&Step> {
    task.steps.iter().filter(|step| step.counts && !step.is_inert()).collect()
}

fn role(step: &Step) -> Option<Role> {
    let says = |word: &str, role: Role| step.words.iter().any(|own| own.contains(word)).then_some(role);
    step.tools("").last().map(|(tool, _)| tool.role).or(says("lint", Role::Lint)).or(says("typecheck", Role::Types))
}
