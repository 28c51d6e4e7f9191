//! Puts the base's runner settings and checkers into the change, so that they can judge it.

use std::collections::BTreeSet;

use proofrun_languages::settings::{List, TaskFile, Tool, task_files};
use serde_json::{Map, Value};

use super::formats::{ini, ini_heading};
use super::reader::Reader;
use super::tasks::tasks;
use crate::text::{decode, saved_like};
use crate::{Change, Edit, Kind};
use proofrun_languages::paths::{folders_above, name_of};

/// Words in the names of the files in which a checker keeps what it asks for, or what it lets off.
const RULE_FILES: &[&str] = &["lint", "rule", "limit", "baseline", "allow", "ignore"];

/// The edits that bring back the scripts which the base's lint and type checks run, and the rules that those read.
pub fn base_checkers(change: &Change) -> Vec<Edit> {
    let is_edited = |path: &&String| change.base.read(path).is_some() && change.head.read(path).is_some();
    let edited: Vec<&String> = change.paths.iter().filter(is_edited).collect();
    let mut reader = Reader::new(change.base);
    for folder in edited.iter().flat_map(|path| folders_above(path)).collect::<BTreeSet<_>>() {
        for task in tasks(change.base, folder).iter().filter(|task| task.lints()) {
            reader.task(task);
        }
    }
    let scripts = reader.files_run;
    let holds_rules = |path: &str| {
        let name = name_of(path);
        let is_named = || scripts.iter().filter_map(|script| change.base.text(script)).any(|text| text.contains(name));
        RULE_FILES.iter().any(|word| name.contains(word)) && change.kind(path) == Kind::Other && is_named()
    };
    let checkers = edited.into_iter().filter(|path| scripts.contains(*path) || holds_rules(path));
    checkers.map(|path| (path.clone(), change.base.read(path))).collect()
}

/// What a settings file holds during replay: the change's version, with the base's runner settings and nothing else of
/// the base's. `None` stands for no file. Where the runner settings are the same, this is `head` byte for byte.
pub fn base_settings(path: &str, base: Option<&[u8]>, head: Option<&[u8]>) -> Option<Vec<u8>> {
    let name = name_of(path);
    if List::Replayed.has(name) {
        return base.map(Vec::from);
    }
    let parts: Vec<_> = List::Replayed.iter().map(Tool::place).filter(|it| it.0 == name).map(|it| it.1).collect();
    let [old, new] = [base, head].map(|bytes| bytes.and_then(|bytes| decode(path, bytes)).unwrap_or_default());
    let merged = match parts.first() {
        None => None,
        Some(_) if List::Packages.has(name) && (base.is_none() || head.is_none()) => None,
        Some(_) if List::Toml.has(name) => tables(&old, &new, &parts),
        Some(section) if List::Ini.has(name) => sections(&old, &new, section),
        Some(_) => keys(&old, &new, &parts, task_files().find(|tasks| tasks.file == name)),
    };
    merged.map(|text| saved_like(head.unwrap_or_default(), &text)).or_else(|| head.map(Vec::from))
}

/// `None` if there is nothing to put back, or the change's file cannot be read.
fn tables(base: &str, head: &str, parts: &[&str]) -> Option<String> {
    let (base, head): (toml::Table, toml::Table) = (base.parse().ok()?, head.parse().ok()?);
    let mut merged = head.clone();
    parts.iter().for_each(|part| put_back(&base, &mut merged, part));
    (merged != head).then(|| toml::to_string(&merged).ok())?
}

fn put_back(base: &toml::Table, head: &mut toml::Table, part: &str) {
    let Some((first, rest)) = part.split_once('/') else {
        match base.get(part) {
            Some(value) => head.insert(part.into(), value.clone()),
            None => head.remove(part),
        };
        return;
    };
    let table = |of: &toml::Table| of.get(first).and_then(toml::Value::as_table).cloned().unwrap_or_default();
    let mut inner = table(head);
    put_back(&table(base), &mut inner, rest);
    if inner != table(head) {
        head.insert(first.into(), inner.into());
    }
}

fn sections(base: &str, head: &str, name: &str) -> Option<String> {
    let lines = |text: &str, wanted: bool| {
        let mut inside = false;
        let kept = text.lines().filter(|line| {
            inside = ini_heading(line).map_or(inside, |heading| heading == name);
            inside == wanted
        });
        kept.flat_map(|line| [line, "\n"]).collect::<String>()
    };
    (ini(base).get(name) != ini(head).get(name)).then(|| lines(head, false) + &lines(base, true))
}

fn keys(base: &str, head: &str, keys: &[&str], tasks: Option<&TaskFile>) -> Option<String> {
    let (base, head): (Value, Value) = (serde_json::from_str(base).ok()?, serde_json::from_str(head).ok()?);
    let mut merged = head.as_object()?.clone();
    for key in keys {
        match base.get(key) {
            Some(value) => merged.insert(key.to_string(), value.clone()),
            None => merged.shift_remove(*key),
        };
    }
    if let Some(TaskFile { table, hooks, .. }) = tasks {
        let [old, new] = [&base, &head].map(|all| all[table].as_object().cloned().unwrap_or_default());
        if old.contains_key("test") {
            merged.insert(table.clone(), with_test_tasks(old, new, hooks).into());
        }
    }
    (Some(&merged) != head.as_object()).then(|| serde_json::to_string_pretty(&merged).ok())?
}

fn with_test_tasks(old: Map<String, Value>, mut new: Map<String, Value>, hooks: &[String]) -> Map<String, Value> {
    let is_hook = |name: &str| hooks.iter().any(|hook| name.strip_prefix(hook) == Some("test"));
    let is_test =
        |name: &str| name.split([':', '-', '_']).any(|it| ["test", "tests", "unit"].contains(&it) || is_hook(it));
    new.retain(|name, _| old.contains_key(name) || !is_hook(name));
    // The base's test task may call one that the change dropped.
    let is_changed = new.get("test") != old.get("test");
    for (name, script) in old {
        if is_test(&name) || (is_changed && !new.contains_key(&name)) {
            new.insert(name, script);
        }
    }
    new
}
