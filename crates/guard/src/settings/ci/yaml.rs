//! The scripts of GitLab CI and of other services that are set up in YAML, which share most of their words.

use globset::Glob;
use proofrun_languages::settings::List;
use serde_json::Value;

use super::Service;
use super::github::MAIN_BRANCHES;
use super::script::{Condition, Script};
use crate::Snapshot;
use crate::settings::formats::{self, is_yaml, items, leaves, members, plain};
use proofrun_languages::paths::{folder_of, join};

const SCRIPTS: &[&str] = &["script", "run", "command", "commands", "bash"];
const WAIVERS: &[&str] = &["allow_failure", "allow_failures", "continueOnError", "soft_fail", "skip", "background"];
const CONDITIONS: &[&str] =
    &["if", "when", "unless", "only", "except", "condition", "only_if", "filters", "branches", "trigger", "pr"];
/// How many files may include, and jobs extend, one another.
const NESTING: usize = 4;

pub(super) fn scripts(tree: &dyn Snapshot, path: &str, service: Service) -> Vec<Script> {
    let mut root = read(tree, path, NESTING);
    let shell = match path {
        _ if service == Service::GitLab || path.starts_with(".circleci") => "-eo pipefail",
        _ if path.contains("azure") => "+e",
        _ => "-e",
    };
    let mut start = Script { file: path.into(), shell, ..Script::default() };
    if service == Service::GitLab {
        enter(&mut start, &root["workflow"]);
        let jobs = members(&root).filter(|(name, _)| !name.starts_with('.'));
        root = jobs.map(|(name, job)| (name, extended(&root, job, NESTING))).collect();
    }
    let mut found = Vec::new();
    // CircleCI runs the jobs that its workflows list, under the conditions that they give.
    let lists_jobs = root["workflows"].is_object() && root["jobs"].is_object();
    for (_, workflow) in members(&root["workflows"]).filter(|_| lists_jobs) {
        for entry in items(&workflow["jobs"]) {
            let (name, options) = members(entry).next().map_or((plain(entry), entry), |(name, it)| (name.clone(), it));
            let mut script = start.clone();
            [workflow, options].into_iter().for_each(|level| enter(&mut script, level));
            walk(tree, &root["jobs"][name], script, &mut found, NESTING);
        }
    }
    walk(tree, if lists_jobs { &root["commands"] } else { &root }, start, &mut found, NESTING);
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
        value.as_array_mut().into_iter().flatten().for_each(|line| *line = referred(line).unwrap_or(line.take()));
    }
    job
}

fn walk(tree: &dyn Snapshot, value: &Value, mut script: Script, found: &mut Vec<Script>, room: usize) {
    enter(&mut script, value);
    items(value).iter().for_each(|item| walk(tree, item, script.clone(), found, room));
    for (key, inner) in members(value) {
        let mut script = script.clone();
        // These cannot fail a build, or are started by hand.
        if key.starts_with("after") || key == "custom" {
            script.waived = Some(key.clone());
        }
        if SCRIPTS.contains(&key.as_str())
            || List::CiSteps.has(key)
            || key.ends_with("_script")
            || key == "after_success"
        {
            let lines = leaves(inner);
            // GitLab runs a job's lines in one shell, where `exit` and `set` bear on those that follow.
            let is_list = |line: &str| lines.len() > 1 && !line.contains('\n') && line.contains("&&");
            let text = lines
                .iter()
                .flat_map(|line| [line.as_str(), if is_list(line) { " || exit 1\n" } else { "\n" }])
                .collect();
            let shell = if lines.len() > 1 && script.shell == "+e" { "-e" } else { script.shell };
            found.push(Script { text, shell, ..script.clone() });
        }
        match inner.as_str().filter(|_| key == "template" && room > 0) {
            Some(template) => {
                script.file = join(folder_of(&script.file), template);
                walk(tree, &read(tree, &script.file, 0), script, found, room - 1);
            }
            None => walk(tree, inner, script, found, room),
        }
    }
}

/// Takes on what a pipeline, a job or a step sets for all that is in it.
fn enter(script: &mut Script, own: &Value) {
    for (key, value) in members(own) {
        let is_waiver = match key.as_str() {
            "enabled" => *value == false,
            "failure" => *value == "ignore",
            "type" => *value == "approval",
            // A list names other jobs, or exit statuses.
            "allow_failures" => *value == true,
            key => WAIVERS.contains(&key) && *value != false,
        };
        let entries = one_or_more(value).iter().map(plain);
        match key.as_str() {
            _ if is_waiver => script.waived = Some(format!("{key}: {}", plain(value))),
            "env" | "environment" | "variables" => script.set(value),
            "workingDirectory" | "working_directory" if !plain(value).starts_with(['~', '/']) => {
                script.folder = join("", &plain(value))
            }
            "rules" => rules(script, value),
            // Azure lists the branches that start it here.
            "trigger" | "pr" if !["none", "manual"].contains(&plain(value).as_str()) => {}
            // Pull requests to a branch that is listed are built too.
            "branches" if leaves(&value["only"]).iter().any(|branch| MAIN_BRANCHES.contains(&branch.as_str())) => {}
            "except" | "unless" => {
                script.conditions.extend(entries.filter_map(|entry| Condition::new([format!("{key} {entry}")])))
            }
            "if" => script.only_if(&plain(value)),
            key if CONDITIONS.contains(&key) => script.conditions.extend(Condition::new(entries)),
            _ => {}
        }
    }
}

/// GitLab's rules: a job runs if one that starts it fits before one that keeps it back does.
fn rules(script: &mut Script, rules: &Value) {
    let mut starting = Vec::new();
    for rule in items(rules) {
        let parts: Vec<String> =
            ["if", "changes", "exists"].iter().filter_map(|key| rule.get(key).map(plain)).collect();
        let when = if parts.is_empty() { "true".into() } else { parts.join(" && ") };
        if !(rule["when"] == "never" || rule["when"] == "manual" || rule["allow_failure"] == true) {
            starting.push(when);
        } else if Condition::new(&starting).is_some() {
            script.conditions.extend(Condition::new([format!("not ({when})")]));
        }
    }
    script.conditions.extend(Condition::new(starting));
}
