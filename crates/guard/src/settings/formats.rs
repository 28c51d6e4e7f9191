//! Reads each format of settings file as JSON.

use serde_json::Value;
use yaml_rust2::{Yaml, YamlLoader};

use super::ini;
use crate::lower::lower;
use crate::syntax::{Language, Parsed};
use crate::term::{Tag, Term};

/// The most aliases that a YAML file may have, since each can multiply its size.
const ALIASES: usize = 24;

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
        "yml" | "yaml" if text.split([' ', '[', ',']).filter(|word| word.starts_with('*')).count() > ALIASES => None,
        "yml" | "yaml" => {
            YamlLoader::load_from_str(text).ok().map(|documents| documents.first().map_or(Value::Null, from_yaml))
        }
        "ini" | "cfg" | "flake8" | "pylintrc" | "coveragerc" | "npmrc" => Some(ini::parse(text)),
        "eslintignore" => Some(
            serde_json::json!({ "ignores": text.lines().filter(|line| !line.starts_with('#')).collect::<Vec<_>>() }),
        ),
        // JSON with comments and trailing commas is JavaScript.
        "json" | "jsonc" | "eslintrc" | "lintrc" | "nycrc" | "c8rc" => {
            script(Language::JavaScript, &format!("({text}\n)"))?.kids().first().map(json)
        }
        "psd1" => script(Language::PowerShell, text).map(|root| written(&root)),
        "py" => script(Language::Python, text).map(|root| assigned(&root)),
        _ => script(Language::of(name)?, text).map(|root| written(&root)),
    }
}

fn from_yaml(node: &Yaml) -> Value {
    match node {
        Yaml::Hash(pairs) => Value::Object(
            pairs.iter().filter_map(|(key, value)| Some((key.as_str()?.to_owned(), from_yaml(value)))).collect(),
        ),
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
