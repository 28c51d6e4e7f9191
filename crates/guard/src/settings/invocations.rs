//! What a project itself runs, for detection, and which of its CI's checks the gate does not run.

use std::collections::BTreeSet;

use proofrun_config::{Component, REPO_FILE};
use proofrun_languages::Invocation;
use proofrun_languages::paths::{folder_of, join, name_of};
use serde_json::Value;

use super::ci;
use super::command::Command;
use super::context::{Context, Reach, Script};
use super::formats::{items, leaves, plain, read};
use super::reader::Reader;
use super::tasks::tasks;
use crate::Snapshot;

const HOOKS: &str = ".pre-commit-config.yaml";
/// It says how to install the project, though no change starts it.
const SETUP_STEPS: &str = "copilot-setup-steps.";

/// Those of CI come first, then the tasks of the root and of the folders in it, then the pre-commit hooks.
pub fn invocations(tree: &dyn Snapshot) -> Vec<Invocation> {
    let mut found = ci::commands(tree, "");
    found.retain(|it| it.is_live() || name_of(&it.context.files[0]).starts_with(SETUP_STEPS));
    found.sort_by_key(|command| std::cmp::Reverse(command.context.reach(None)));
    let folders: BTreeSet<_> = tree.paths().into_iter().map(folder_of).filter(|it| !it.contains('/')).collect();
    let mut reader = Reader::new(tree);
    for folder in folders {
        for task in tasks(tree, folder).iter().filter(|task| name_of(&task.file) != REPO_FILE) {
            found.extend(reader.task(task));
        }
    }
    found.into_iter().filter(|command| command.context.waived.is_none()).map(invocation).chain(hooks(tree)).collect()
}

fn invocation(Command { words, context, tool, role, .. }: Command) -> Invocation {
    let (file, tool) = (context.files[0].clone(), tool.map(|tool| tool.name.as_str()));
    Invocation { file, job: context.job, folder: context.folder, words, tool, role, ..Invocation::default() }
}

fn hooks(tree: &dyn Snapshot) -> Vec<Invocation> {
    let (config, source) = (read(tree, HOOKS), tree.text(HOOKS).unwrap_or_default());
    let text = |value: &Value| value.as_str().map(String::from);
    let mut found = Vec::new();
    for repo in items(&config["repos"]) {
        for hook in items(&repo["hooks"]) {
            // A remote hook's id is the best sign of its command: `tool-format` runs `tool format`.
            let command = hook.get("entry").map_or_else(|| plain(&hook["id"]).replace('-', " "), plain);
            let words = shlex::split(&command).unwrap_or_default().into_iter().chain(leaves(&hook["args"])).collect();
            let excluded = [hook, &config].into_iter().filter_map(|it| Some(format!("(?:{})", text(&it["exclude"])?)));
            let excluded = excluded.reduce(|one, other| format!("{one}|{other}"));
            let files = text(&hook["files"]).or(text(&config["files"]));
            let version = repo["rev"].as_str().and_then(|rev| release(&source, rev));
            found.push(Invocation { file: HOOKS.into(), words, files, excluded, version, ..Invocation::default() });
        }
    }
    found
}

/// The release of `rev: v1.2`, or of `rev: 3f2a… # frozen: v1.2`.
fn release(source: &str, rev: &str) -> Option<String> {
    let frozen = source.lines().filter(|line| line.contains(rev)).find_map(|line| line.split_once("frozen:"));
    let version = frozen.map_or(rev, |(_, tag)| tag.trim()).trim_start_matches('v');
    version.contains('.').then(|| version.into())
}

/// Each check that CI makes of a change, and that none of the components' commands starts: its file and its command.
pub fn checks_not_run(tree: &dyn Snapshot, components: &[Component]) -> Vec<(String, String)> {
    let mut scripts = Vec::new();
    for it in components {
        let context = Context { folder: join("", &it.path), ..Context::default() };
        let texts = [&it.build, &it.test, &it.typecheck, &it.lint].into_iter().flatten();
        scripts.extend(texts.map(|text| Script { text: text.clone(), context: context.clone() }));
    }
    let gates = Reader::new(tree).read(scripts, false);
    let mut missing = ci::commands(tree, "");
    missing.retain(|command| checks_changes(command) && !gates.iter().any(|gate| is_made_by(command, gate)));
    let named = missing.iter().map(|it| (it.context.files[0].clone(), it.shown().replace("$VALUE", "…")));
    BTreeSet::from_iter(named).into_iter().collect()
}

fn checks_changes(command: &Command) -> bool {
    let is_check = (command.role.is_some() || command.has("--check")) && !command.has("--version");
    is_check && !command.has("update") && command.is_live() && command.context.reach(None) == Reach::Changes
}

fn is_made_by(check: &Command, gate: &Command) -> bool {
    match (check.tool, gate.tool) {
        (Some(tool), Some(its)) => tool == its && check.context.folder == gate.context.folder,
        // An action that is named for the tool.
        (None, Some(its)) if check.name() == "uses" => check.shown().contains(&its.name),
        _ if check.script().is_some() => check.script().map(name_of) == gate.script().map(name_of),
        _ => check.program() == gate.program(),
    }
}
