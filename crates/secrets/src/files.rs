//! Reads the names and values of a file of settings.

use std::sync::LazyLock;

use regex::Regex;
use serde_json::Value;
use yaml_rust2::{Yaml, YamlLoader};

/// A nested value's name has those of its parents in front.
type Settings = Vec<(String, String)>;

/// A file with a single value, such as `secrets/db_password`, is named by its path.
pub(crate) fn settings(path: &str, bytes: &[u8]) -> Settings {
    let lossy = || proofrun_config::decode(String::from_utf8_lossy(bytes).as_bytes());
    let Some(text) = proofrun_config::decode(bytes).or_else(lossy) else { return Vec::new() };
    let parsed = match path.rsplit('.').next() {
        Some("toml") => toml::from_str(&text).ok().map(|value| flatten("", &value)),
        Some("yaml" | "yml") => {
            YamlLoader::load_from_str(&text).ok().map(|all| flatten("", &all.iter().map(to_json).collect()))
        }
        _ => in_json(&text),
    };
    let mut settings = parsed.unwrap_or_else(|| assignments(&text));
    if text.contains("-----BEGIN ")
        || text.split_whitespace().count() == 1 && !text.trim_end_matches(['=', '\n']).contains(['=', '"', '>'])
    {
        settings.push((path.trim_end_matches(".txt").into(), text));
    }
    settings
}

pub(crate) fn in_json(text: &str) -> Option<Settings> {
    serde_json::from_str(text)
        .ok()
        .filter(|value: &Value| value.is_object() || value.is_array())
        .map(|value| flatten("", &value))
}

fn flatten(name: &str, value: &Value) -> Settings {
    match value {
        Value::String(text) => vec![(name.into(), text.clone())],
        Value::Array(items) => items.iter().flat_map(|item| flatten(name, item)).collect(),
        Value::Object(fields) => {
            fields.iter().flat_map(|(key, field)| flatten(&format!("{name} {key}"), field)).collect()
        }
        _ => Vec::new(),
    }
}

fn to_json(yaml: &Yaml) -> Value {
    match yaml {
        Yaml::Array(items) => items.iter().map(to_json).collect(),
        Yaml::Hash(fields) => {
            fields.iter().map(|(key, field)| (key.as_str().unwrap_or_default(), to_json(field))).collect()
        }
        other => other.as_str().into(),
    }
}

/// `NAME=value` and `name: value` as dotenv, INI, shell and source files write them, and `<name>value<` of XML.
fn assignments(text: &str) -> Settings {
    static ASSIGNMENT: LazyLock<Regex> = LazyLock::new(|| {
        let value = r#""((?:\\.|[^"\\\n])*)"|'([^'\n]*)'|`([^`\n]*)`|([^\s'"`{\[].*?)(?:[ \t]+#.*)?$"#;
        let pattern = format!(r#"(?m)([\w.-]+)['"\]]*[ \t]*(?:=>|[=:])[ \t]*(?:{value})|<([\w.-]+)>([^<\n]+)<"#);
        Regex::new(&pattern).expect("the pattern is valid")
    });
    // `password = read_password()` and `token = os.environ["TOKEN"]` are code, and hold no value.
    static CALL: LazyLock<Regex> =
        LazyLock::new(|| Regex::new(r"^[\w.]+[(\[].*[)\]][,;]?$").expect("the pattern is valid"));
    let setting = |found: regex::Captures| {
        let mut groups = found.iter().skip(1).flatten().map(|group| group.as_str());
        let (name, value) = (groups.next()?, groups.next()?);
        // The `https:` of a URL that stands alone is no name.
        let value = if value.starts_with("//") { &found[0] } else { value };
        let unescaped = found.get(2).and_then(|_| serde_json::from_str(&format!("\"{value}\"")).ok());
        (!CALL.is_match(value)).then(|| (name.into(), unescaped.unwrap_or_else(|| value.into())))
    };
    ASSIGNMENT.captures_iter(text).filter_map(setting).collect()
}
