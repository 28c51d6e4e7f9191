//! The scripts of GitLab CI and of other services that are set up in YAML, which share most of their words.

use globset::Glob;
use proofrun_languages::paths::{folder_of, join};
use proofrun_languages::settings::List;
use serde_json::Value;

use super::{MAIN_BRANCHES, NESTING, script, variables};
use crate::Snapshot;
use crate::settings::context::{Context, Script, always_holds};
use crate::settings::formats::{self, is_yaml, items, leaves, members, plain};

const SCRIPTS: &[&str] = &["script", "run", "command", "commands", "bash", "after_success"];
const WAIVERS: &[&str] = &["allow_failure", "continueOnError", "soft_fail", "skip", "background"];
const CONDITIONS: &[&str] = &["when", "only", "condition", "only_if", "filters", "branches", "trigger", "pr"];

pub(super) fn scripts(tree: &dyn Snapshot, path: &str, mut start: Context) -> Vec<Script> {
    let mut root = read(tree, path, NESTING);
    if path.starts_with(".gitlab") || path.starts_with(".circleci") {
        start.shell = "-eo pipefail";
    } else if path.contains("azure") {
        start.shell = "+e";
    }
    if path.starts_with(".gitlab") {
        enter(&mut start, &root["workflow"]);
        let jobs = members(&root).filter(|(name, _)| !name.starts_with('.'));
        root = jobs.map(|(name, job)| (name, extended(&root, job, NESTING))).collect();
    }
    if !root["workflows"].is_object() || !root["jobs"].is_object() {
        return walk(tree, &root, start, NESTING);
    }
    // CircleCI runs the jobs that its workflows list, under the conditions that they give.
    let mut found = Vec::new();
    for (_, workflow) in members(&root["workflows"]) {
        for entry in items(&workflow["jobs"]) {
            let (name, options) = members(entry).next().map_or((plain(entry), entry), |(name, it)| (name.clone(), it));
            let mut context = start.clone();
            enter(&mut context, workflow);
            enter(&mut context, options);
            found.extend(walk(tree, &root["jobs"][name], context, NESTING));
        }
    }
    found.extend(walk(tree, &root["commands"], start, NESTING));
    found
}

/// A file with the jobs of the local files that it includes.
fn read(tree: &dyn Snapshot, path: &str, room: usize) -> Value {
    let Value::Object(mut own) = formats::read(tree, path) else { return Value::Null };
    let included = own.get("include").filter(|_| room > 0).map(|given| one_or_more(given).to_vec()).unwrap_or_default();
    let globs = included.iter().flat_map(|entry| Glob::new(&join("", &plain(entry.get("local").unwrap_or(entry)))));
    for glob in globs.map(|glob| glob.compile_matcher()) {
        for path in tree.paths().into_iter().filter(|path| is_yaml(path) && glob.is_match(path)) {
            for (name, value) in members(&read(tree, path, room - 1)) {
                own.insert(name.clone(), merged(value.clone(), own.get(name).unwrap_or(value)));
            }
        }
    }
    own.into()
}

fn one_or_more(value: &Value) -> &[Value] {
    value.as_array().map_or(std::slice::from_ref(value), Vec::as_slice)
}

fn merged(mut under: Value, over: &Value) -> Value {
    match (under.as_object_mut(), over.as_object()) {
        (Some(members), Some(more)) => members.extend(more.clone()),
        _ => return over.clone(),
    }
    under
}

/// A GitLab job with what it takes from others, by `extends` or `!reference`.
fn extended(root: &Value, job: &Value, room: usize) -> Value {
    let names = leaves(&job["extends"]).into_iter().take(if room > 0 { 8 } else { 0 });
    let parents = names.map(|name| extended(root, &root[name], room - 1));
    let mut job = merged(parents.fold(Value::Null, |under, over| merged(under, &over)), job);
    let referred = |value: &Value| Some(root.get(value[0].as_str()?)?.get(value[1].as_str()?)?.clone());
    for value in job.as_object_mut().into_iter().flat_map(|members| members.values_mut()) {
        *value = referred(value).unwrap_or(value.take());
        for line in value.as_array_mut().into_iter().flatten() {
            *line = referred(line).unwrap_or(line.take());
        }
    }
    job
}

fn walk(tree: &dyn Snapshot, value: &Value, mut outer: Context, room: usize) -> Vec<Script> {
    enter(&mut outer, value);
    let mut found: Vec<_> = items(value).iter().flat_map(|item| walk(tree, item, outer.clone(), room)).collect();
    for (key, inner) in members(value) {
        let mut context = outer.clone();
        // These cannot fail a build, or are started by hand.
        if key.starts_with("after") || key == "custom" {
            context.waive(key.clone());
        }
        if SCRIPTS.contains(&key.as_str()) || key.ends_with("_script") || List::CiSteps.has(key) {
            found.push(in_one_shell(&leaves(inner), context.clone()));
        }
        if key == "template" && room > 0 {
            context.files = vec![join(folder_of(&context.files[0]), &plain(inner))];
            found.extend(walk(tree, &read(tree, &context.files[0], 0), context, room - 1));
        } else {
            found.extend(walk(tree, inner, context, room));
        }
    }
    found
}

/// The lines of a list share a shell, where `exit` and `set` bear on those that follow. Each ends it if it fails.
fn in_one_shell(lines: &[String], mut context: Context) -> Script {
    if lines.len() > 1 && context.shell == "+e" {
        context.shell = "-e";
    }
    let mut text = String::new();
    for line in lines {
        let escapes_errexit = lines.len() > 1 && !line.contains('\n') && line.contains("&&");
        text.extend([line.as_str(), if escapes_errexit { " || exit 1\n" } else { "\n" }]);
    }
    script(&text, &context)
}

/// Takes on what a pipeline, a job or a step sets for all that is in it.
fn enter(context: &mut Context, own: &Value) {
    for (key, value) in members(own) {
        let entries = one_or_more(value).iter().map(plain);
        match key.as_str() {
            key if is_waiver(key, value) => context.waive(format!("{key}: {}", plain(value))),
            "env" | "environment" | "variables" => context.env.extend(variables(value)),
            "workingDirectory" | "working_directory" if !plain(value).starts_with(['~', '/']) => {
                context.folder = join("", &plain(value))
            }
            "rules" => rules(context, value),
            // Azure lists the branches that start it here.
            "trigger" | "pr" if !["none", "manual"].contains(&plain(value).as_str()) => {}
            // Pull requests to a branch that is listed are built too.
            "branches" if leaves(&value["only"]).iter().any(|branch| MAIN_BRANCHES.contains(&branch.as_str())) => {}
            "except" | "unless" => entries.for_each(|entry| context.only_if_any([format!("{key} {entry}")])),
            "if" => context.only_if(&plain(value)),
            key if CONDITIONS.contains(&key) => context.only_if_any(entries),
            _ => {}
        }
    }
}

fn is_waiver(key: &str, value: &Value) -> bool {
    match key {
        "enabled" => *value == false,
        "failure" => *value == "ignore",
        "type" => *value == "approval",
        // A list names other jobs.
        "allow_failures" => *value == true,
        key => WAIVERS.contains(&key) && *value != false,
    }
}

/// GitLab's rules: a job runs if one that starts it fits before one that keeps it back does.
fn rules(context: &mut Context, rules: &Value) {
    let mut starting: Vec<String> = Vec::new();
    for rule in items(rules) {
        let parts: Vec<_> = ["if", "changes", "exists"].iter().filter_map(|key| rule.get(key).map(plain)).collect();
        let when = if parts.is_empty() { "true".into() } else { parts.join(" && ") };
        if !(rule["when"] == "never" || rule["when"] == "manual" || rule["allow_failure"] == true) {
            starting.push(when);
        } else if !starting.iter().any(|earlier| always_holds(earlier)) {
            context.only_if_any([format!("not ({when})")]);
        }
    }
    context.only_if_any(starting);
}
