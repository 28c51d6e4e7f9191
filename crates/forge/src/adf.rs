//! The Atlassian Document Format, in which Jira keeps descriptions and comments.
//!
//! A node of an unknown kind gives up its contents, so that no part of a ticket goes missing.

use jiff::Timestamp;
use serde_json::{Value, json};

use crate::Notice;

pub(crate) fn to_markdown(document: &Value) -> String {
    blocks(document, "\n\n")
}

/// Text nodes are never interpreted, so nothing needs escaping.
pub(crate) fn from_notice(notice: &Notice) -> Value {
    let text = |text: &str| json!({"type": "text", "text": text});
    let paragraph = |content: Vec<Value>| json!({"type": "paragraph", "content": content});
    let mut first = vec![text(&notice.headline)];
    if let Some(url) = &notice.link {
        first.extend([
            text(" "),
            json!({"type": "text", "text": url, "marks": [{"type": "link", "attrs": {"href": url}}]}),
        ]);
    }
    let mut content = vec![paragraph(first)];
    if !notice.detail.is_empty() {
        let quoted: Vec<_> = notice.detail.iter().map(|line| paragraph(vec![text(line)])).collect();
        content.push(json!({"type": "blockquote", "content": quoted}));
    }
    json!({"version": 1, "type": "doc", "content": content})
}

fn children(node: &Value) -> &[Value] {
    node["content"].as_array().map_or(&[], Vec::as_slice)
}

fn kind(node: &Value) -> &str {
    node["type"].as_str().unwrap_or_default()
}

fn attribute<'a>(node: &'a Value, name: &str) -> &'a str {
    node["attrs"][name].as_str().unwrap_or_default()
}

fn blocks(parent: &Value, separator: &str) -> String {
    children(parent).iter().map(block).filter(|text| !text.is_empty()).collect::<Vec<_>>().join(separator)
}

fn block(node: &Value) -> String {
    match kind(node) {
        "paragraph" | "caption" => inlines(node),
        "heading" => {
            let level = node["attrs"]["level"].as_u64().unwrap_or(1).clamp(1, 6);
            format!("{} {}", "#".repeat(level as usize), inlines(node))
        }
        "codeBlock" => {
            let code: String = children(node).iter().filter_map(|text| text["text"].as_str()).collect();
            let fence = fence(&code, 3);
            format!("{fence}{}\n{code}\n{fence}", attribute(node, "language"))
        }
        "bulletList" | "decisionList" | "orderedList" | "taskList" => list(node),
        "blockquote" | "panel" => hang("> ", "> ", &blocks(node, "\n\n")),
        "rule" => "---".into(),
        "table" => table(node),
        "expand" | "nestedExpand" => format!("{}\n\n{}", attribute(node, "title"), blocks(node, "\n\n")).trim().into(),
        _ => contents(node),
    }
}

/// What a node holds, whether that is blocks or text.
fn contents(node: &Value) -> String {
    let is_inline =
        |node| matches!(kind(node), "text" | "hardBreak" | "mention" | "emoji" | "inlineCard" | "status" | "date");
    match children(node) {
        [] => inline(node),
        nodes if nodes.iter().any(is_inline) => inlines(node),
        _ => blocks(node, "\n"),
    }
}

fn list(node: &Value) -> String {
    let first = node["attrs"]["order"].as_u64().unwrap_or(1);
    let items = children(node).iter().enumerate().map(|(at, item)| match (kind(node), kind(item)) {
        // A task list holds its sublists beside its items, not inside them.
        (_, "taskList") => hang("  ", "  ", &list(item)),
        ("taskList", _) => {
            hang(if attribute(item, "state") == "DONE" { "- [x] " } else { "- [ ] " }, "  ", &contents(item))
        }
        ("orderedList", _) => {
            let marker = format!("{}. ", first.saturating_add(at as u64));
            hang(&marker, &" ".repeat(marker.len()), &contents(item))
        }
        _ => hang("- ", "  ", &contents(item)),
    });
    items.filter(|item| !item.is_empty()).collect::<Vec<_>>().join("\n")
}

fn table(node: &Value) -> String {
    let cell = |cell| blocks(cell, " ").replace('\n', " ").replace('|', "\\|");
    let row = |row| format!("| {} |", children(row).iter().map(cell).collect::<Vec<_>>().join(" | "));
    let mut rows: Vec<_> = children(node).iter().map(row).collect();
    if let Some(head) = children(node).first() {
        rows.insert(1, format!("|{}", " --- |".repeat(children(head).len())));
    }
    rows.join("\n")
}

/// Puts `first` before the first line, and `rest` before each of the others.
fn hang(first: &str, rest: &str, text: &str) -> String {
    let lines = text.lines().enumerate().map(|(at, line)| format!("{}{line}", if at == 0 { first } else { rest }));
    lines.collect::<Vec<_>>().join("\n")
}

fn inlines(parent: &Value) -> String {
    children(parent).iter().map(inline).collect()
}

fn inline(node: &Value) -> String {
    match kind(node) {
        "text" => marked(node),
        "hardBreak" => "\n".into(),
        "media" | "mediaInline" => format!("(attachment {})", attribute(node, "alt")).replace(" )", ")"),
        "date" => {
            let time =
                attribute(node, "timestamp").parse().ok().and_then(|time| Timestamp::from_millisecond(time).ok());
            time.map(|time| time.strftime("%F").to_string()).unwrap_or_default()
        }
        _ => {
            let named = ["text", "url", "shortName"]
                .into_iter()
                .map(|name| attribute(node, name))
                .find(|text| !text.is_empty());
            named.map_or_else(|| inlines(node), Into::into)
        }
    }
}

fn marked(node: &Value) -> String {
    let whole = node["text"].as_str().unwrap_or_default();
    let core = whole.trim();
    let marks = node["marks"].as_array().filter(|_| !core.is_empty()).map_or(&[][..], Vec::as_slice);
    let mut text = core.to_owned();
    if marks.iter().any(|mark| kind(mark) == "code") {
        let (fence, pad) = (fence(core, 1), if core.contains('`') { " " } else { "" });
        text = format!("{fence}{pad}{core}{pad}{fence}");
    }
    for mark in marks {
        text = match kind(mark) {
            "strong" => format!("**{text}**"),
            "em" => format!("*{text}*"),
            "strike" => format!("~~{text}~~"),
            "link" if attribute(mark, "href") != core => format!("[{text}]({})", attribute(mark, "href")),
            _ => text,
        };
    }
    // Markdown's marks do not work with a space inside them.
    whole.replacen(core, &text, 1)
}

/// A run of backticks longer than any in the code.
fn fence(code: &str, least: usize) -> String {
    let longest = code.split(|character| character != '`').map(str::len).max().unwrap_or_default();
    "`".repeat(least.max(longest + 1))
}
