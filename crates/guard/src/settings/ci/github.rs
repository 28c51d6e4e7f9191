//! The scripts of a GitHub Actions workflow, with the local workflows and actions that it calls.

use std::collections::BTreeSet;
use std::sync::LazyLock;

use regex::Regex;
use serde_json::Value;

use super::script::{Reach, Script, Trigger};
use crate::Snapshot;
use crate::settings::formats::{items, leaves, members, plain, read};
use crate::settings::patterns::Pattern;
use proofrun_languages::paths::join;

static COMPARISON: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"matrix\.([\w.-]+) *([=!]=) *'?([\w.+-]*)'?").expect("the pattern is valid"));

pub(super) const MAIN_BRANCHES: &[&str] = &["main", "master", "trunk", "develop", "dev"];
/// How many workflows and actions may call one another.
const NESTING: usize = 3;

/// `before` is the text of the base's CI files, where an unusual main branch is named.
pub(super) fn scripts(tree: &dyn Snapshot, path: &str, before: &str) -> Vec<Script> {
    let workflow = read(tree, path);
    let named = leaves(&workflow["on"]).into_iter().map(|event| trigger(&event, &Value::Null, before));
    let triggers = named.chain(members(&workflow["on"]).map(|(event, filters)| trigger(event, filters, before)));
    let start = Script { file: path.into(), shell: "-e", triggers: Some(triggers.collect()), ..Script::default() };
    jobs(tree, &workflow, start, NESTING)
}

fn trigger(event: &str, filters: &Value, before: &str) -> Trigger {
    let [branches, ignored, types] = ["branches", "branches-ignore", "types"].map(|key| leaves(&filters[key]));
    let is_main =
        |glob: &String| Pattern::new(glob, false).is_some_and(|it| MAIN_BRANCHES.iter().any(|name| it.takes(name)));
    let was_named =
        |branch: &String| before.split(|c: char| c.is_whitespace() || "[],'\"".contains(c)).any(|it| it == branch);
    let has_all = |globs: &[String]| globs.iter().any(|glob| glob.trim_matches('*').is_empty());
    let on_main = (branches.is_empty() || branches.iter().any(|branch| is_main(branch) || was_named(branch)))
        && !ignored.iter().any(is_main);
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
    let otherwise = filters.get("paths").is_none();
    let filter = |glob: &String| {
        let pattern = Pattern::new(&glob.trim_start_matches('!').replace("**.", "**/*."), false)?;
        Some((pattern, otherwise == glob.starts_with('!')))
    };
    let paths = leaves(&filters[if otherwise { "paths-ignore" } else { "paths" }]).iter().filter_map(filter).collect();
    Trigger { reach, otherwise, paths }
}

fn jobs(tree: &dyn Snapshot, workflow: &Value, mut outer: Script, room: usize) -> Vec<Script> {
    enter(&mut outer, workflow, &Value::Null);
    let mut found = Vec::new();
    let always_runs = |job: &Value| ["always()", "cancelled()"].iter().any(|word| plain(&job["if"]).contains(word));
    for (name, job) in members(&workflow["jobs"]) {
        let mut script = Script { job: name.clone(), ..outer.clone() };
        enter(&mut script, job, &job["strategy"]["matrix"]);
        // A job is skipped when one that it needs is.
        let (mut needed, mut seen) = (vec![job], BTreeSet::new());
        while let Some(next) = needed.pop().filter(|job| !always_runs(job)) {
            for name in leaves(&next["needs"]).into_iter().filter(|name| seen.insert(name.clone())) {
                let other = &workflow["jobs"][name];
                other.get("if").into_iter().for_each(|condition| script.only_if(&plain(condition)));
                needed.push(other);
            }
        }
        let steps = job["steps"].as_array().map_or(std::slice::from_ref(job), Vec::as_slice);
        found.extend(steps.iter().flat_map(|own| step(tree, own, &job["strategy"]["matrix"], script.clone(), room)));
    }
    found
}

fn step(tree: &dyn Snapshot, own: &Value, matrix: &Value, mut script: Script, room: usize) -> Vec<Script> {
    enter(&mut script, own, matrix);
    let Some(uses) = own["uses"].as_str() else {
        // Some actions are only a way to run a command. So is an entry of the matrix.
        let text = own.get("run").map(plain).unwrap_or_default();
        let axis =
            text.trim().strip_prefix("${{").and_then(|rest| rest.strip_suffix("}}")?.trim().strip_prefix("matrix."));
        let texts = axis.map(|axis| values(matrix, axis)).filter(|texts| !texts.is_empty()).unwrap_or(vec![text]);
        return texts.into_iter().map(|text| Script { text, ..script.clone() }).collect();
    };
    let Some(local) = uses.strip_prefix("./").filter(|_| room > 0) else {
        let given = ["run", "command", "script"].iter().find_map(|key| own["with"][key].as_str());
        let text = given
            .filter(|text| text.contains(' '))
            .map_or_else(|| format!("uses {uses} {}", given.unwrap_or_default()), String::from);
        return vec![Script { text, ..script }];
    };
    let mut files = [local.to_owned(), join(local, "action.yml"), join(local, "action.yaml")].into_iter();
    script.file = files.find(|file| tree.read(file).is_some()).unwrap_or_default();
    let called = read(tree, &script.file);
    match called["runs"]["steps"].as_array() {
        Some(steps) => steps.iter().flat_map(|own| step(tree, own, matrix, script.clone(), room - 1)).collect(),
        None => jobs(tree, &called, script, room - 1),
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
fn enter(script: &mut Script, own: &Value, matrix: &Value) {
    script.set(&own["env"]);
    // A comparison that some entry of the matrix satisfies keeps nothing from running.
    let settled = |found: &regex::Captures| {
        let values = values(matrix, &found[1]);
        let holds = values.iter().any(|value| (*value == found[3]) == (&found[2] == "=="))
            || (values.is_empty() && matrix.is_string());
        if holds { "true".to_owned() } else { found[0].to_owned() }
    };
    own.get("if").into_iter().for_each(|condition| script.only_if(&COMPARISON.replace_all(&plain(condition), settled)));
    if let Some(value) = own.get("continue-on-error").map(plain) {
        let gist = value.trim_matches(['$', '{', '}', ' ']);
        // To let some entries of a matrix fail leaves the others.
        let spares_some = gist.contains("matrix.") && !gist.contains("true") && {
            let name = gist.trim_start_matches("matrix.");
            let entries = items(&matrix["include"]).len();
            let is_listed =
                matrix.get(name).is_some() || (members(matrix).count() == 1 && values(matrix, name).len() == entries);
            !is_listed || values(matrix, name).iter().any(|value| value != "true")
        };
        script.waived =
            script.waived.take().or((gist != "false" && !spares_some).then(|| format!("continue-on-error: {value}")));
    }
    for place in [&own["defaults"]["run"], own] {
        if let Some(folder) = place["working-directory"].as_str() {
            script.folder = join("", folder);
        }
        let Some(shell) = place["shell"].as_str() else { continue };
        let words: Vec<&str> = shell.split_whitespace().collect();
        let stops = words.iter().any(|word| word.starts_with('-') && !word.starts_with("--") && word.contains('e'));
        script.shell = match words[..] {
            ["bash"] => "-eo pipefail",
            [_] => "-e",
            [program, ..] if !program.contains("sh") && !shell.contains("sh ") => {
                script.waived = Some(format!("shell: {shell}"));
                "-e"
            }
            _ if stops && shell.contains("pipefail") => "-eo pipefail",
            _ if stops => "-e",
            _ => "+e",
        };
    }
}
