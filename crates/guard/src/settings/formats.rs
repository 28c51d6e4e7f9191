//! Reads each format of settings file as JSON.

use std::collections::HashMap;

use proofrun_languages::settings::List;
use proofrun_languages::{Ecosystem, Language};
use serde_json::{Map, Value, json};
use yaml_rust2::parser::{Event, Parser};
use yaml_rust2::{Yaml, YamlLoader};

use crate::Snapshot;
use proofrun_languages::paths::name_of;

/// The most values that a YAML file may come to, since each alias can multiply its size.
const MOST_VALUES: usize = 200_000;
/// A deeper one would overflow the stack of its reader.
const DEEPEST: usize = 100;

/// `None` if the file is broken, which its tool will say better. `language` is for a name that tells no format.
pub(super) fn parse(path: &str, text: &str, language: Option<&'static Language>) -> Option<Value> {
    match name_of(path) {
        name if List::Toml.has(name) => toml::from_str(text).ok(),
        name if List::Json.has(name) => jsonc_parser::parse_to_serde_value(text, &Default::default()).ok(),
        name if List::Ini.has(name) => Some(ini(text)),
        name if List::Xml.has(name) => proofrun_languages::settings::xml(text),
        name if List::Arguments.has(name) => Some(json!({ "arguments": text })),
        name if List::IgnoreFiles.has(name) => {
            Some(json!({ "ignores": text.lines().filter(|line| !line.starts_with('#')).collect::<Vec<_>>() }))
        }
        name if is_yaml(name) && yaml_size(text)? > MOST_VALUES => None,
        name if is_yaml(name) => Some(YamlLoader::load_from_str(text).ok()?.first().map_or(Value::Null, from_yaml)),
        name => Ecosystem::all()
            .find_map(|it| it.projects.read_settings?(name, text))
            .or_else(|| Language::of(name).or(language)?.data(text)),
    }
}

/// Null if the file is missing or broken.
pub(super) fn read(tree: &dyn Snapshot, path: &str) -> Value {
    tree.text(path).and_then(|text| parse(path, &text, None)).unwrap_or_default()
}

pub(super) fn is_yaml(path: &str) -> bool {
    path.ends_with(".yml") || path.ends_with(".yaml")
}

/// The texts of a value, or of a list at any depth.
pub(super) fn leaves(value: &Value) -> Vec<String> {
    match value {
        Value::Null | Value::Object(_) => Vec::new(),
        Value::Array(items) => items.iter().flat_map(leaves).collect(),
        other => vec![plain(other).trim().into()],
    }
}

/// A value as text, with no quotes around a string.
pub(super) fn plain(value: &Value) -> String {
    value.as_str().map_or_else(|| value.to_string(), String::from)
}

pub(super) fn members(value: &Value) -> impl Iterator<Item = (&String, &Value)> {
    value.as_object().into_iter().flatten()
}

pub(super) fn items(value: &Value) -> &[Value] {
    value.as_array().map_or(&[], Vec::as_slice)
}

pub(super) fn ini_heading(line: &str) -> Option<&str> {
    Some(line.strip_prefix('[')?.split_once(']')?.0.trim())
}

/// An object of sections, each an object of strings. An indented line continues the value above it.
pub(super) fn ini(text: &str) -> Value {
    let (mut sections, mut section, mut key) = (json!({}), "", "");
    for line in text.lines() {
        let content = line.split(" #").next().unwrap_or(line).trim();
        if content.is_empty() || content.starts_with(['#', ';']) {
            continue;
        }
        if let Some(name) = ini_heading(line) {
            (section, key) = (name, "");
            sections[section] = sections.get(section).cloned().unwrap_or(json!({}));
        } else if line.starts_with([' ', '\t']) && !key.is_empty() {
            sections[section][key] = format!("{}\n{content}", plain(&sections[section][key])).into();
        } else if let Some((name, value)) = content.split_once(['=', ':']) {
            key = name.trim();
            sections[section][key] = value.trim().into();
        }
    }
    sections
}

/// How many values a YAML text has with its aliases written out.
fn yaml_size(text: &str) -> Option<usize> {
    let mut parser = Parser::new_from_str(text);
    let (mut size, mut open, mut anchored) = (0, Vec::new(), HashMap::new());
    while size <= MOST_VALUES && open.len() < DEEPEST {
        match parser.next_token().ok()?.0 {
            Event::StreamEnd => break,
            Event::Alias(anchor) => size += anchored.get(&anchor).unwrap_or(&1),
            Event::MappingStart(anchor, _) | Event::SequenceStart(anchor, _) => open.push((anchor, size)),
            Event::MappingEnd | Event::SequenceEnd => {
                anchored.extend(open.pop().map(|(anchor, start)| (anchor, size - start)))
            }
            _ => {}
        }
        size += 1;
    }
    (open.len() < DEEPEST).then_some(size)
}

fn from_yaml(node: &Yaml) -> Value {
    match node {
        Yaml::Hash(pairs) => {
            let merged = node["<<"].as_vec().map_or(std::slice::from_ref(&node["<<"]), Vec::as_slice);
            let merged = merged.iter().rev().filter_map(|other| from_yaml(other).as_object().cloned()).flatten();
            let own = pairs.iter().filter(|(key, _)| key.as_str() != Some("<<"));
            let own = own.map(|(key, value)| (plain(&from_yaml(key)), from_yaml(value)));
            merged.chain(own).collect::<Map<_, _>>().into()
        }
        Yaml::Array(items) => items.iter().map(from_yaml).collect(),
        Yaml::String(text) | Yaml::Real(text) => text.as_str().into(),
        Yaml::Integer(number) => (*number).into(),
        Yaml::Boolean(on) => (*on).into(),
        _ => Value::Null,
    }
}
