//! Finds the CI files, tasks and folders that a change may have loosened, and gathers the findings.

use std::collections::BTreeSet;

use proofrun_config::REPO_FILE;
use proofrun_languages::paths::{folder_of, name_of};
use proofrun_languages::settings::{List, Tool, tools};
use proofrun_model::{Code, Finding};

use super::checks::Checks;
use super::ci;
use super::command::Command;
use super::coverage::lowered_minimums;
use super::reader::Reader;
use super::setup::{Setup, Trees};
use super::suppressions::suppressions;
use super::tasks::{Task, tasks};
use crate::{Change, Kind, Snapshot, classify};

/// Finds settings and suppression comments that make a check prove less than it did.
pub fn settings(change: &Change) -> Vec<Finding> {
    let mut findings = suppressions(change);
    findings.extend(lowered_minimums(change));
    let folders: BTreeSet<&str> = change.paths.iter().filter_map(|path| home(change, path)).collect();
    if folders.is_empty() && !change.paths.iter().any(|path| ci::may_configure(path)) {
        return findings;
    }
    let trees = &Trees::new(change);
    let [old, new] = &ci::checks(change);
    // A package that is new or gone has no settings of the base's to be judged by.
    let judged = folders.into_iter().filter(|folder| !trees.is_new(folder) && !trees.is_gone(folder));
    let in_folders = judged.flat_map(|folder| in_folder(trees, folder, new));
    for finding in in_folders.chain(Checks { trees, place: "CI", old, new, ci: &[] }.findings()) {
        if !findings.iter().any(|known| is_same_edit(known, &finding)) {
            findings.push(finding);
        }
    }
    findings
}

/// One edit is found again through each task and CI step that reaches it.
fn is_same_edit(one: &Finding, other: &Finding) -> bool {
    let is_same_step = one.code == Code::CheckDisarmed && one.line == other.line;
    (one.code, &one.file) == (other.code, &other.file) && (one.message == other.message || is_same_step)
}

fn is_script(change: &Change, path: &str) -> bool {
    path.ends_with(".sh") && change.kind(path) == Kind::Source
}

/// The folder that a file holds settings or tasks for, if it does. A shell script is a task of the root.
fn home<'a>(change: &Change, path: &'a str) -> Option<&'a str> {
    if is_script(change, path) {
        return Some("");
    }
    let (folder, name) = (folder_of(path), name_of(path));
    let is_a_tools = tools().flat_map(Tool::places).any(|(file, _)| file == name);
    let configures = classify(path) == Kind::Settings || name.contains("lint") || is_a_tools;
    configures.then(|| if List::SettingsFolders.has(name_of(folder)) { folder_of(folder) } else { folder })
}

/// Compares each of a folder's tasks, and then the files of each tool that no task starts.
fn in_folder(trees: &Trees, folder: &str, ci: &[Command]) -> Vec<Finding> {
    let change = trees.change;
    let (before, after) = (checking_tasks(change, change.base, folder), checking_tasks(change, change.head, folder));
    let mut findings = Vec::new();
    let mut unstarted: Vec<&Tool> = tools().collect();
    for (task, old) in &before {
        let Some((text, new)) = &successor(task, old, &before, &after) else { continue };
        if text.is_empty() && !task.shown().is_empty() && !trees.is_gone(&task.folder) {
            let finding =
                Finding::in_file(Code::CheckDisarmed, &task.file, format!("`{}` is no longer set", task.name));
            findings.push(finding.before(task.shown()).help("run the check as before, and fix what it finds"));
            continue;
        }
        for finding in (Checks { trees, place: &format!("`{}`", task.name), old, new, ci }).findings() {
            let is_disarmed = finding.code == Code::CheckDisarmed;
            findings.push(if is_disarmed { finding.change(task.shown(), text) } else { finding });
        }
        let starts = |all: &[Command], tool| all.iter().any(|it| it.is_live_in(folder) && it.tools.contains(tool));
        unstarted = unstarted.iter().filter(|tool| !starts(old, tool) || !starts(new, tool)).copied().collect();
    }
    let bare = Command::bare(folder);
    let started: Vec<&Command> = after.iter().flat_map(|(_, commands)| commands).collect();
    for tool in unstarted {
        let setup = Setup::read(trees, tool, &bare, &bare);
        let found = setup.loosened(ci.iter());
        if !found.is_empty() && setup.was_used() && !setup.is_replaced(&started) {
            findings.extend(found);
        }
    }
    findings
}

type ReadTask = (Task, Vec<Command>);

/// The tasks whose names say that they check something.
fn checking_tasks(change: &Change, tree: &dyn Snapshot, folder: &str) -> Vec<ReadTask> {
    let mut all = tasks(tree, folder);
    for path in change.paths.iter().filter(|path| folder.is_empty() && is_script(change, path)) {
        all.extend(tree.text(path).map(|text| Task::new(path, name_of(path), "", vec![text])));
    }
    let mut reader = Reader::new(tree);
    all.retain(|task| task.role().is_some());
    all.into_iter().map(|task| (task.clone(), reader.task(&task))).collect()
}

/// The text and the commands that stand in a task's place now. `None` if it is gone, which fails whoever calls it.
fn successor(task: &Task, old: &[Command], before: &[ReadTask], after: &[ReadTask]) -> Option<(String, Vec<Command>)> {
    let same = after.iter().find(|(other, _)| (&other.file, &other.name) == (&task.file, &task.name));
    let (mut text, mut commands) = match same {
        Some((same, commands)) => (same.shown(), commands.clone()),
        // A command that is gone from proofrun.toml is just not run.
        None if name_of(&task.file) == REPO_FILE => Default::default(),
        None => return None,
    };
    for (added, own) in after.iter().filter(|(other, _)| before.iter().all(|(known, _)| known.name != other.name)) {
        let role = added.role();
        if role != task.role() && old.iter().any(|command| command.role == role) {
            // As when the linter moves out of `test`, to a new `lint`.
            commands.extend(own.iter().filter(|command| command.role == role).cloned());
        } else if role == task.role() && same.is_none() && added.file == task.file {
            // Its component was renamed.
            text = added.shown();
            commands.extend(own.iter().cloned());
        }
    }
    Some((text, commands))
}
