//! Puts the base's runner settings into the change's manifests, for replay.

use crate::text::{decode, saved_like};
use crate::trace::name_of;
use serde_json::Value;

use super::ini;

/// Keys of `package.json` that configure a runner.
const RUNNER_KEYS: &[&str] = &["jest", "mocha", "ava", "tap", "vitest", "c8", "nyc"];
const RUNNER_FILES: &[&str] = &[
    "pytest.ini",
    ".pytest.ini",
    "pytest.toml",
    ".pytest.toml",
    "jest.config.",
    "vitest.config.",
    "vitest.workspace.",
    "ava.config.",
    "node.config.",
    ".mocharc.",
    "mocha.opts",
    ".taprc",
    "nextest.toml",
    "PesterConfiguration.psd1",
];

/// What a settings file holds during replay: the change's version, with the base's runner settings and nothing else of
/// the base's. `None` stands for no file. Where the runner settings are the same, this is `head` byte for byte.
pub fn base_settings(path: &str, base: Option<&[u8]>, head: Option<&[u8]>) -> Option<Vec<u8>> {
    let name = name_of(path);
    if RUNNER_FILES.iter().any(|start| name.starts_with(start)) {
        return base.map(Vec::from);
    }
    let text = |bytes: Option<&[u8]>| bytes.and_then(|bytes| decode(path, bytes)).unwrap_or_default();
    let (old, new) = (text(base), text(head));
    let merged = match name {
        "pyproject.toml" => tables(&old, &new, &[&["tool", "pytest"]]),
        "setup.cfg" => sections(&old, &new, "tool:pytest"),
        "tox.ini" => sections(&old, &new, "pytest"),
        "bunfig.toml" => tables(&old, &new, &[&["test"]]),
        // A package that is new or gone has no settings of the base's to be judged by.
        _ if base.is_none() || head.is_none() => None,
        "package.json" => package(&old, &new),
        "Cargo.toml" => tables(
            &old,
            &new,
            &[
                &["lib", "test"],
                &["lib", "doctest"],
                &["lib", "harness"],
                &["package", "autotests"],
                &["test"],
                &["profile", "test"],
            ],
        ),
        _ => None,
    };
    merged.map(|text| saved_like(head.unwrap_or_default(), &text)).or_else(|| head.map(Vec::from))
}

/// `None` if there is nothing to put back, or the change's file cannot be read.
fn tables(base: &str, head: &str, keys: &[&[&str]]) -> Option<String> {
    let (base, head): (toml::Table, toml::Table) = (base.parse().ok()?, head.parse().ok()?);
    let mut merged = head.clone();
    for key in keys {
        put_back(&base, &mut merged, key);
    }
    (merged != head).then(|| toml::to_string(&merged).ok())?
}

fn put_back(base: &toml::Table, head: &mut toml::Table, key: &[&str]) {
    let Some((first, rest)) = key.split_first() else { return };
    if rest.is_empty() {
        match base.get(*first) {
            Some(value) => head.insert(first.to_string(), value.clone()),
            None => head.remove(*first),
        };
        return;
    }
    let table = |of: &toml::Table| of.get(*first).and_then(toml::Value::as_table).cloned().unwrap_or_default();
    let mut inner = table(head);
    put_back(&table(base), &mut inner, rest);
    if inner != table(head) {
        head.insert(first.to_string(), inner.into());
    }
}

fn sections(base: &str, head: &str, name: &str) -> Option<String> {
    if ini::parse(base).get(name) == ini::parse(head).get(name) {
        return None;
    }
    let lines = |text: &str, wanted: bool| {
        let mut inside = false;
        let kept = text.lines().filter(|line| {
            inside = ini::heading(line).map_or(inside, |heading| heading == name);
            inside == wanted
        });
        kept.flat_map(|line| [line, "\n"]).collect::<String>()
    };
    Some(lines(head, false) + &lines(base, true))
}

fn package(base: &str, head: &str) -> Option<String> {
    let (base, head): (Value, Value) = (serde_json::from_str(base).ok()?, serde_json::from_str(head).ok()?);
    let mut merged = head.as_object()?.clone();
    for key in RUNNER_KEYS {
        match base.get(key) {
            Some(value) => merged.insert(key.to_string(), value.clone()),
            None => merged.shift_remove(*key),
        };
    }
    let scripts = |of: &Value| of["scripts"].as_object().cloned().unwrap_or_default();
    let is_test = |name: &str| {
        name.split([':', '-', '_']).any(|word| ["test", "pretest", "posttest", "unit", "tests"].contains(&word))
    };
    let (old, mut new) = (scripts(&base), scripts(&head));
    if old.contains_key("test") {
        new.retain(|name, _| old.contains_key(name) || !["pretest", "posttest"].contains(&name.as_str()));
        // The base's test script may call a script that the change dropped.
        let dropped = new.get("test") != old.get("test");
        let restored: Vec<_> =
            old.into_iter().filter(|(name, _)| is_test(name) || (dropped && !new.contains_key(name))).collect();
        new.extend(restored);
        merged.insert("scripts".into(), new.into());
    }
    let merged = Value::Object(merged);
    (merged != head).then(|| serde_json::to_string_pretty(&merged).ok())?
}
