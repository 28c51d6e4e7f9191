//! The INI dialect of Python's tools, in which an indented line continues the value above it.

use serde_json::{Map, Value};

pub(super) fn heading(line: &str) -> Option<&str> {
    Some(line.strip_prefix('[')?.split_once(']')?.0.trim())
}

/// An object of sections, each an object of strings.
pub(super) fn parse(text: &str) -> Value {
    let mut sections = Map::new();
    let (mut section, mut key) = ("", "");
    for line in text.lines() {
        let content = line.split(" #").next().unwrap_or(line).trim();
        if content.is_empty() || content.starts_with(['#', ';']) {
            continue;
        }
        if let Some(name) = heading(line) {
            (section, key) = (name, "");
            sections.entry(section).or_insert_with(|| Map::new().into());
            continue;
        }
        let values = sections.entry(section).or_insert_with(|| Map::new().into());
        if line.starts_with([' ', '\t']) && !key.is_empty() {
            values[key] = format!("{}\n{content}", values[key].as_str().unwrap_or_default()).into();
        } else if let Some((name, value)) = content.split_once(['=', ':']) {
            key = name.trim();
            values[key] = value.trim().into();
        }
    }
    sections.into()
}
