//! Reads each format of settings file as JSON.

use std::collections::HashMap;

use serde_json::Value;
use yaml_rust2::parser::{Event, Parser};
use yaml_rust2::{Yaml, YamlLoader};

use super::ini;
use crate::lower::lower;
use crate::syntax::{Language, MAX_PARSED, Parsed};
use crate::term::{Tag, Term};

/// The most values that a YAML file may come to, since each alias can multiply its size.
const MOST_VALUES: usize = 200_000;

/// A deeper one would overflow the stack of its reader.
const DEEPEST: usize = 100;

/// `None` if the file is broken, which its tool will say better.
pub(super) fn parse(name: &str, text: &str) -> Option<Value> {
    let ending = name.rsplit('.').next().unwrap_or(name);
    let script = |language, text: &str| {
        Some(Parsed::new(language, text))
            .filter(|parsed| parsed.error_line().is_none())
            .map(|parsed| lower(&parsed, true))
    };
    match ending {
        "toml" | "config" => toml::from_str(text).ok(),
        "yml" | "yaml" if yaml_size(text)? > MOST_VALUES => None,
        "yml" | "yaml" => {
            YamlLoader::load_from_str(text).ok().map(|documents| documents.first().map_or(Value::Null, from_yaml))
        }
        "ini" | "cfg" | "flake8" | "pylintrc" | "coveragerc" | "npmrc" => Some(ini::parse(text)),
        "eslintignore" => Some(
            serde_json::json!({ "ignores": text.lines().filter(|line| !line.starts_with('#')).collect::<Vec<_>>() }),
        ),
        "json" if text.len() >= MAX_PARSED - 3 => serde_json::from_str(text).ok(),
        // JSON with comments and trailing commas is JavaScript.
        "json" | "jsonc" | "eslintrc" | "lintrc" | "nycrc" | "c8rc" => {
            script(Language::JavaScript, &format!("({text}\n)"))?.kids().first().map(json)
        }
        "psd1" => script(Language::PowerShell, text).map(|root| written(&root)),
        "py" => script(Language::Python, text).map(|root| assigned(&root)),
        _ => script(Language::of(name)?, text).map(|root| written(&root)),
    }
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
            let mut members = serde_json::Map::new();
            members.extend(merged.iter().rev().filter_map(|other| from_yaml(other).as_object().cloned()).flatten());
            let key = |key: &Yaml| {
                key.as_i64()
                    .map(|number| number.to_string())
                    .or(key.as_str().filter(|key| *key != "<<").map(String::from))
            };
            members.extend(pairs.iter().filter_map(|(name, value)| Some((key(name)?, from_yaml(value)))));
            members.into()
        }
        Yaml::Array(items) => items.iter().map(from_yaml).collect(),
        Yaml::String(text) | Yaml::Real(text) => text.as_str().into(),
        Yaml::Integer(number) => (*number).into(),
        Yaml::Boolean(on) => (*on).into(),
        _ => Value::Null,
    }
}

/// The objects that a program spells out, in order, and the presets that it names.
fn written(root: &Term) -> Value {
    let (mut found, mut pending) = (Vec::new(), vec![root]);
    while let Some(term) = pending.pop() {
        match term.tag() {
            Tag::Record => found.push(json(term)),
            Tag::Call if term.word() == "globalIgnores" => {
                found.push(serde_json::json!({ "ignores": term.arguments().first().map(json) }))
            }
            Tag::Attr if term[0].word() == "configs" => found.push(serde_json::json!({ "extends": term.to_string() })),
            Tag::Let => pending.push(&term[1]),
            _ => pending.extend(term.kids().iter().rev()),
        }
    }
    found.into()
}

/// What a Python module assigns whatever the platform.
fn assigned(root: &Term) -> Value {
    let statements = root.kids().iter().filter(|statement| statement.is(Tag::Block)).flat_map(Term::kids);
    let constants = statements.filter(|statement| statement.is(Tag::Let) && statement[1].is_literal());
    Value::Object(constants.map(|constant| (constant[0].text().to_owned(), json(&constant[1]))).collect())
}

fn json(term: &Term) -> Value {
    match term.tag() {
        Tag::Null => Value::Null,
        Tag::Record => Value::Object(
            term.kids()
                .iter()
                .filter(|pair| pair.is(Tag::Pair))
                .map(|pair| (pair[0].text().to_owned(), json(&pair[1])))
                .collect(),
        ),
        Tag::List => term.kids().iter().map(json).collect(),
        _ if term.is_scalar() => term.text().into(),
        _ => term.to_string().into(),
    }
}
