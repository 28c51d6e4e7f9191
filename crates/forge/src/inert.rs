//! Makes the text of agents and tickets inert, so that it is shown and does nothing else.
//!
//! Markdown is escaped. That is not enough for mentions and closing references, which forges also look for in raw
//! text, code spans and commit messages, so each gets an invisible word joiner in its middle.

use std::sync::LazyLock;

use proofrun_model::clip;
use regex::Regex;

use crate::Secrets;

const JOINER: char = '\u{2060}';

fn pattern(text: &str) -> Regex {
    Regex::new(text).expect("a valid pattern")
}

/// For a title, which forges scan but do not render.
pub(crate) fn plain(text: &str, secrets: &Secrets, limit: usize) -> String {
    defuse(&one_line(text, secrets, limit))
}

/// At most `limit` characters on one line, with no secrets and no control characters.
pub(crate) fn one_line(text: &str, secrets: &Secrets, limit: usize) -> String {
    clip(&visible(text, secrets).split_whitespace().collect::<Vec<_>>().join(" "), limit)
}

/// The lines of the text that are not blank, with no secrets and no control characters.
pub(crate) fn lines(text: &str, secrets: &Secrets, limit: usize) -> Vec<String> {
    let text = clip(&visible(text, secrets), limit);
    text.lines().map(str::trim).filter(|line| !line.is_empty()).map(Into::into).collect()
}

/// Markdown for the middle of a line.
pub(crate) fn inline(text: &str, secrets: &Secrets, limit: usize) -> String {
    markdown(&one_line(text, secrets, limit))
}

/// A name or a command, as a code span.
pub(crate) fn code(text: &str, secrets: &Secrets, limit: usize) -> String {
    match plain(text, secrets, limit).replace('`', "'") {
        text if text.is_empty() => text,
        text => format!("`{text}`"),
    }
}

/// A block quote of what [`lines`] gave. No line of it starts in the first column, where GitLab looks for commands.
pub(crate) fn quote(lines: &[String]) -> String {
    lines.iter().map(|line| format!("> {}\n", markdown(line))).collect::<Vec<_>>().join(">\n")
}

/// Secrets go after invisible characters, which could split one, and before any cut, which could leave half of one.
pub(crate) fn visible(text: &str, secrets: &Secrets) -> String {
    static HIDDEN: LazyLock<Regex> = LazyLock::new(|| {
        pattern(r"\x1b\[[0-9;]*[A-Za-z]|[\p{Cc}\p{Bidi_Control}\x{200b}\x{2060}\x{feff}\x{e0000}-\x{e007f}--\n\t]")
    });
    secrets.mask(&HIDDEN.replace_all(text, ""))
}

/// Breaks `@name`, `#12`, `!12`, `GH-12`, `ENG-12`, `[issue:12]` and web addresses.
fn defuse(text: &str) -> String {
    // Forges drop emphasis marks and backslashes before they look, so those do not count as a break.
    static LIVE: LazyLock<Regex> = LazyLock::new(|| {
        pattern(r"@+[^\s@]|[#!][*_~`\\]*[0-9]|(?:[A-Z][A-Z0-9_]+|(?i:gh))-[0-9]|://|(?i:www)\.|\[(?:issue|work_item):")
    });
    let mut text = text.to_owned();
    // A match can hide the start of the next, as in `@#1`, and a second pass finds that one.
    for _ in 0..2 {
        text = LIVE
            .replace_all(&text, |found: &regex::Captures| match found[0].char_indices().last() {
                Some((at, last)) if last != JOINER => format!("{}{JOINER}{last}", &found[0][..at]),
                _ => found[0].into(),
            })
            .into_owned();
    }
    text
}

/// Escapes everything but simple code spans, which agents use for names.
fn markdown(line: &str) -> String {
    static SPAN: LazyLock<Regex> = LazyLock::new(|| pattern("`[^`]+`"));
    let line = defuse(line);
    let (mut out, mut done) = (String::new(), 0);
    // The marks of lists, rules and commands, which count only at the start of a line.
    let marked = line.trim_start_matches(|character: char| character.is_ascii_digit());
    let line = if marked.starts_with(['-', '+', '=', '/', ':', '.', ')']) {
        out.extend([&line[..line.len() - marked.len()], "\\"]);
        marked
    } else {
        &line
    };
    for span in SPAN.find_iter(line) {
        if span.start() == done && done > 0 {
            // Side by side, two spans would read as one with a longer fence.
            out.push(' ');
        }
        out.extend([&escape(&line[done..span.start()]), span.as_str()]);
        done = span.end();
    }
    out + &escape(&line[done..])
}

fn escape(text: &str) -> String {
    let mut out = String::new();
    for character in text.chars() {
        match character {
            // Parsers disagree on whether an escaped backtick can belong to a fence.
            '`' => out.push('\''),
            '\\' | '*' | '_' | '[' | ']' | '<' | '>' | '#' | '|' | '~' | '&' | '$' | '{' => {
                out.extend(['\\', character])
            }
            _ => out.push(character),
        }
    }
    out
}
