//! What a project itself runs, for detection, and which of its CI's checks the gate does not run.

use std::collections::BTreeSet;

use proofrun_config::{Component, REPO_FILE};
use proofrun_languages::Invocation;
use proofrun_languages::paths::{folder_of, join, name_of};
use serde_json::Value;

use super::checks::{Run, runs, runs_of};
use super::script::{Reach, Script};
use crate::Snapshot;
use crate::settings::formats::{items, leaves, plain, read};
use crate::settings::tasks::recipes;

const HOOKS: &str = ".pre-commit-config.yaml";
/// It says how to install the project, though no change starts it.
const SETUP_STEPS: &str = "copilot-setup-steps.";

/// Those of CI come first, then the tasks of the root and of the folders in it, then the pre-commit hooks.
pub fn invocations(tree: &dyn Snapshot) -> Vec<Invocation> {
    let is_regular =
        |run: &Run| run.script.reach(None) > Reach::ByHand || name_of(&run.script.file).starts_with(SETUP_STEPS);
    let mut found: Vec<_> = runs(tree, "").into_iter().filter(is_regular).collect();
    found.sort_by_key(|run| std::cmp::Reverse(run.script.reach(None)));
    let folders: BTreeSet<_> = tree.paths().into_iter().map(folder_of).filter(|it| !it.contains('/')).collect();
    let tasks = folders.into_iter().flat_map(|folder| recipes(tree, folder));
    let tasks = tasks.filter(|((file, _), _)| name_of(file) != REPO_FILE).map(|((file, job), lines)| Script {
        folder: folder_of(&file).into(),
        text: lines.join("\n"),
        shell: "-e",
        file,
        job,
        ..Script::default()
    });
    found.extend(runs_of(tree, tasks));
    let mut all: Vec<_> = found.into_iter().filter(|run| run.waived.is_none()).map(invocation).collect();

    let config = read(tree, HOOKS);
    let source = tree.text(HOOKS).unwrap_or_default();
    let hooks = items(&config["repos"]).iter().flat_map(|repo| items(&repo["hooks"]).iter().map(move |it| (repo, it)));
    for (repo, hook) in hooks {
        // A remote hook's id is the best sign of its command: `tool-format` runs `tool format`.
        let command = hook.get("entry").map_or_else(|| plain(&hook["id"]).replace('-', " "), plain);
        let words = shlex::split(&command).unwrap_or_default().into_iter().chain(leaves(&hook["args"])).collect();
        let text = |value: &Value| value.as_str().map(String::from);
        let excluded = [hook, &config].into_iter().filter_map(|it| Some(format!("(?:{})", text(&it["exclude"])?)));
        let excluded = excluded.reduce(|one, other| format!("{one}|{other}"));
        let files = text(&hook["files"]).or(text(&config["files"]));
        let version = repo["rev"].as_str().and_then(|rev| release(&source, rev));
        all.push(Invocation { file: HOOKS.into(), words, files, excluded, version, ..Invocation::default() });
    }
    all
}

/// The release of `rev: v1.2`, or of `rev: 3f2a… # frozen: v1.2`.
fn release(source: &str, rev: &str) -> Option<String> {
    let frozen = source.lines().filter(|line| line.contains(rev)).find_map(|line| line.split_once("frozen:"));
    let version = frozen.map_or(rev, |(_, tag)| tag.trim()).trim_start_matches('v');
    version.contains('.').then(|| version.into())
}

fn invocation(Run { script, step, folder, tool, role, .. }: Run) -> Invocation {
    let (file, job, tool) = (script.file.clone(), script.job.clone(), tool.map(|tool| tool.name.as_str()));
    Invocation { file, job, folder, words: step.words, tool, role, ..Invocation::default() }
}

/// Each check that CI makes of a change, and that none of the components' commands starts: its file and its command.
pub fn checks_not_run(tree: &dyn Snapshot, components: &[Component]) -> Vec<(String, String)> {
    let scripts = components.iter().flat_map(|it| {
        let commands = [&it.build, &it.test, &it.typecheck, &it.lint].into_iter().flatten();
        commands.map(|text| Script { text: text.clone(), folder: join("", &it.path), shell: "-e", ..Script::default() })
    });
    let gates = runs_of(tree, scripts);
    let is_same = |one: &Run, other: &Run| match (one.tool, other.tool) {
        (Some(tool), Some(its)) => tool == its && one.folder == other.folder,
        // An action that is named for the tool.
        (None, Some(its)) if one.step.name() == "uses" => one.shown().contains(&its.name),
        _ if one.step.script().is_some() => one.step.script().map(name_of) == other.step.script().map(name_of),
        _ => one.step.program() == other.step.program(),
    };
    let is_check = |run: &Run| {
        (run.role.is_some() || run.step.has("--check"))
            && !["--version", "update"].iter().any(|word| run.step.has(word))
            && run.waived.is_none()
            && run.script.reach(None) == Reach::Changes
    };
    let missing = runs(tree, "").into_iter().filter(|run| is_check(run) && !gates.iter().any(|it| is_same(run, it)));
    let missing: BTreeSet<_> =
        missing.map(|run| (run.script.file.clone(), run.shown().replace("$VALUE", "…"))).collect();
    missing.into_iter().collect()
}
