//! The scripts of a workflow of GitHub, Gitea or Forgejo, with the local workflows and actions that it calls.

use std::collections::BTreeSet;
use std::sync::LazyLock;

use proofrun_languages::paths::join;
use regex::{Captures, Regex};
use serde_json::Value;

use super::{MAIN_BRANCHES, NESTING, script, variables};
use crate::Snapshot;
use crate::settings::context::{Context, Reach, Script, Trigger};
use crate::settings::formats::{items, leaves, members, plain, read};
use crate::settings::patterns::Pattern;

static COMPARISON: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"matrix\.([\w.-]+) *([=!]=) *'?([\w.+-]*)'?").expect("the pattern is valid"));

pub(super) fn scripts(tree: &dyn Snapshot, path: &str, start: Context, before: &str) -> Vec<Script> {
    let workflow = read(tree, path);
    let named = leaves(&workflow["on"]).into_iter().map(|event| trigger(&event, &Value::Null, before));
    let triggers = named.chain(members(&workflow["on"]).map(|(event, filters)| trigger(event, filters, before)));
    jobs(tree, &workflow, Context { triggers: Some(triggers.collect()), ..start }, NESTING)
}

fn trigger(event: &str, filters: &Value, before: &str) -> Trigger {
    let [branches, ignored, types] = ["branches", "branches-ignore", "types"].map(|key| leaves(&filters[key]));
    let was_named =
        |branch: &String| before.split(|c: char| c.is_whitespace() || "[],'\"".contains(c)).any(|it| it == branch);
    let has_all = |globs: &[String]| globs.iter().any(|glob| glob.trim_matches('*').is_empty());
    let on_main = (branches.is_empty() || has_main(&branches) || branches.iter().any(was_named)) && !has_main(&ignored);
    let on_each_push = types.is_empty() || types.iter().any(|kind| kind == "synchronize");
    let reach = match event {
        "pull_request" | "pull_request_target" if on_main && on_each_push => Reach::Changes,
        "merge_group" => Reach::Changes,
        "push" if branches.is_empty() && (filters.get("tags").is_some() || has_all(&ignored)) => Reach::ByHand,
        "push" if branches.is_empty() || has_all(&branches) => Reach::Changes,
        "push" if on_main => Reach::Later,
        "schedule" | "workflow_run" => Reach::Later,
        _ => Reach::ByHand,
    };
    let (otherwise, mut paths) = (filters.get("paths").is_none(), Vec::new());
    for glob in leaves(&filters[if otherwise { "paths-ignore" } else { "paths" }]) {
        let pattern = Pattern::new(&glob.trim_start_matches('!').replace("**.", "**/*."), false);
        paths.extend(pattern.map(|pattern| (pattern, otherwise == glob.starts_with('!'))));
    }
    Trigger { reach, otherwise, paths }
}

fn has_main(globs: &[String]) -> bool {
    let mut patterns = globs.iter().filter_map(|glob| Pattern::new(glob, false));
    patterns.any(|pattern| MAIN_BRANCHES.iter().any(|name| pattern.takes(name)))
}

fn jobs(tree: &dyn Snapshot, workflow: &Value, mut outer: Context, room: usize) -> Vec<Script> {
    enter(&mut outer, workflow, &Value::Null);
    let mut found = Vec::new();
    let always_runs = |job: &Value| ["always()", "cancelled()"].iter().any(|word| plain(&job["if"]).contains(word));
    for (name, job) in members(&workflow["jobs"]) {
        let (mut context, matrix) = (Context { job: name.clone(), ..outer.clone() }, &job["strategy"]["matrix"]);
        enter(&mut context, job, matrix);
        // A job is skipped when one that it needs is.
        let (mut needed, mut seen) = (vec![job], BTreeSet::new());
        while let Some(next) = needed.pop().filter(|job| !always_runs(job)) {
            for name in leaves(&next["needs"]).into_iter().filter(|name| seen.insert(name.clone())) {
                let other = &workflow["jobs"][name];
                context.only_if(&other.get("if").map_or("true".into(), plain));
                needed.push(other);
            }
        }
        let steps = job["steps"].as_array().map_or(std::slice::from_ref(job), Vec::as_slice);
        found.extend(steps.iter().flat_map(|own| step(tree, own, matrix, context.clone(), room)));
    }
    found
}

fn step(tree: &dyn Snapshot, own: &Value, matrix: &Value, mut context: Context, room: usize) -> Vec<Script> {
    enter(&mut context, own, matrix);
    let Some(uses) = own["uses"].as_str() else {
        // As in `run: ${{ matrix.command }}`.
        let text = own.get("run").map(plain).unwrap_or_default();
        let axis = text.trim().trim_matches(['$', '{', '}', ' ']).strip_prefix("matrix.");
        let texts = axis.map(|axis| values(matrix, axis)).filter(|texts| !texts.is_empty()).unwrap_or(vec![text]);
        return texts.iter().map(|text| script(text, &context)).collect();
    };
    let Some(local) = uses.strip_prefix("./").filter(|_| room > 0) else {
        // Some actions are only a way to run a command.
        let given = ["run", "command", "script"].iter().find_map(|key| own["with"][key].as_str()).unwrap_or_default();
        let text = if given.contains(' ') { given.into() } else { format!("uses {uses} {given}") };
        return vec![script(&text, &context)];
    };
    let mut files = [local.to_owned(), join(local, "action.yml"), join(local, "action.yaml")].into_iter();
    context.files = vec![files.find(|file| tree.read(file).is_some()).unwrap_or_default()];
    let called = read(tree, &context.files[0]);
    match called["runs"]["steps"].as_array() {
        Some(steps) => steps.iter().flat_map(|own| step(tree, own, matrix, context.clone(), room - 1)).collect(),
        None => jobs(tree, &called, context, room - 1),
    }
}

/// What a matrix gives one of its names.
fn values(matrix: &Value, name: &str) -> Vec<String> {
    let (axis, member) = name.split_once('.').unwrap_or((name, ""));
    let included = items(&matrix["include"]).iter().map(|entry| &entry[axis]);
    let entries = items(&matrix[axis]).iter().chain(included);
    entries.flat_map(|entry| leaves(if member.is_empty() { entry } else { &entry[member] })).collect()
}

/// Takes on what a workflow, a job or a step sets for all that is in it.
fn enter(context: &mut Context, own: &Value, matrix: &Value) {
    context.env.extend(variables(&own["env"]));
    if let Some(condition) = own.get("if").map(plain) {
        context.only_if(&COMPARISON.replace_all(&condition, |comparison: &Captures| settled(comparison, matrix)));
    }
    if let Some(value) = own.get("continue-on-error").map(plain).filter(|value| lets_all_fail(value, matrix)) {
        context.waive(format!("continue-on-error: {value}"));
    }
    for place in [&own["defaults"]["run"], own] {
        if let Some(folder) = place["working-directory"].as_str() {
            context.folder = join("", folder);
        }
        if let Some(shell) = place["shell"].as_str() {
            set_shell(context, shell);
        }
    }
}

/// `matrix.os == 'linux'` keeps nothing from running if some entry of the matrix satisfies it.
fn settled(comparison: &Captures, matrix: &Value) -> String {
    let (whole, [name, operator, wanted]) = comparison.extract();
    let holds = values(matrix, name).iter().any(|value| (value == wanted) == (operator == "=="));
    if holds || matrix.is_string() { "true".into() } else { whole.into() }
}

/// `continue-on-error: ${{ matrix.new }}` leaves the entries of the matrix that are not `new`.
fn lets_all_fail(value: &str, matrix: &Value) -> bool {
    let gist = value.trim_matches(['$', '{', '}', ' ']);
    if !gist.contains("matrix.") || gist.contains("true") {
        return gist != "false";
    }
    let name = gist.trim_start_matches("matrix.");
    let values = values(matrix, name);
    let is_in_each_include = members(matrix).count() == 1 && values.len() == items(&matrix["include"]).len();
    (matrix.get(name).is_some() || is_in_each_include) && values.iter().all(|value| value == "true")
}

/// A shell is a name such as `bash`, or a command line such as `sh -e {0}`.
fn set_shell(context: &mut Context, shell: &str) {
    let words: Vec<&str> = shell.split_whitespace().collect();
    let stops = words.iter().any(|word| word.starts_with('-') && !word.starts_with("--") && word.contains('e'));
    context.shell = match words[..] {
        ["bash"] => "-eo pipefail",
        [_] => "-e",
        _ if stops && shell.contains("pipefail") => "-eo pipefail",
        _ if stops => "-e",
        _ => "+e",
    };
    if words.len() > 1 && !words[0].contains("sh") && !shell.contains("sh ") {
        context.waive(format!("shell: {shell}"));
    }
}
