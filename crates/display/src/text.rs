//! Shapes any text for reading.

use proofrun_engine::without_escapes;
use serde_json::Value;

/// Text from a ticket, an agent or a test, less the escapes and control characters that could hide or reorder it.
pub fn legible(text: &str) -> String {
    let reorders = |c: char| matches!(c, '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}');
    without_escapes(text)
        .replace("\r\n", "\n")
        .chars()
        .map(|c| if (c.is_control() && !matches!(c, '\n' | '\t')) || reorders(c) { '\u{fffd}' } else { c })
        .collect()
}

/// An escape sequence is dropped from output. In a patch it is part of the change, and must hide none of it.
pub fn escapes_shown(patch: &str) -> String {
    patch.replace(['\x1b', '\u{9b}'], "\u{fffd}")
}

pub fn indent(text: &str, width: usize) -> String {
    text.lines().map(|line| format!("{:width$}{line}", "").trim_end().to_owned()).collect::<Vec<_>>().join("\n")
}

/// The first lines of a text, and how many more there are.
pub fn clip_lines(text: &str, most: usize) -> String {
    let lines: Vec<_> = text.lines().collect();
    match lines.len().saturating_sub(most) {
        0 | 1 => text.into(),
        more => format!("{}\n… {more} more lines", lines[..most].join("\n")),
    }
}

/// A word as a shell would need it typed.
pub fn quoted(word: &str) -> String {
    shlex::try_quote(word).map_or_else(|_| word.into(), Into::into)
}

/// JSON as `name: value` lines, less what is empty.
pub fn outline(value: &Value) -> String {
    let lines: Vec<_> = match value {
        Value::Null | Value::Bool(false) => return String::new(),
        Value::String(text) => return text.trim_end().into(),
        Value::Bool(true) | Value::Number(_) => return value.to_string(),
        Value::Array(items) => {
            items.iter().map(|item| format!("- {}", indent(&outline(item), 2).trim_start())).collect()
        }
        Value::Object(fields) => {
            let fields = fields.iter().map(|(name, field)| (name, outline(field))).filter(|(_, text)| !text.is_empty());
            fields
                .map(|(name, text)| match (name.as_str(), text.contains('\n')) {
                    ("is", _) => text,
                    (_, true) => format!("{name}:\n{}", indent(&text, 2)),
                    (_, false) => format!("{name}: {text}"),
                })
                .collect()
        }
    };
    lines.join("\n")
}
