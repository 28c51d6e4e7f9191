//! Trailers in commit messages: reading them as people write them, and keeping other people's text from becoming one.

use proofrun_model::Declaration;

const TEST_CHANGE: &str = "Test-Change";

/// The words before an issue's number with which GitHub, GitLab or Gitea close it.
const CLOSING_STEMS: [&str; 4] = ["clos", "fix", "resolv", "implement"];

/// The trailer: always one line, which [`find_declarations`] reads back as one declaration of the same path.
pub fn declaration_trailer(Declaration { path, reason }: &Declaration) -> String {
    let is_plain = !path.is_empty() && path.chars().all(|c| c.is_alphanumeric() || "/._-*+".contains(c));
    let path = if is_plain { path.to_owned() } else { serde_json::Value::from(path.as_str()).to_string() };
    format!("{TEST_CHANGE}: {path}: {}", one_line(reason))
}

/// Every declaration in a message. One without a reason declares nothing.
pub fn find_declarations(message: &str) -> Vec<Declaration> {
    trailer_values(message, TEST_CHANGE).iter().filter_map(|value| parse_declaration(value)).collect()
}

/// Reads `PATH: REASON` or `PATH:REASON`. The path may be in quotes or backticks.
pub fn parse_declaration(value: &str) -> Option<Declaration> {
    let value = value.trim();
    let (path, reason) = if value.starts_with('"') {
        let mut strings = serde_json::Deserializer::from_str(value).into_iter::<String>();
        (strings.next()?.ok()?, value[strings.byte_offset()..].trim_start().strip_prefix(':')?)
    } else {
        // The `::` of a test's id does not end the path.
        let is_lone = |at: &usize| !value[..*at].ends_with(':') && !value[at + 1..].starts_with(':');
        let colon = value.match_indices(':').map(|(at, _)| at).find(is_lone)?;
        (value[..colon].trim().trim_matches(['`', '\'']).to_owned(), &value[colon + 1..])
    };
    let (path, reason) = (path.strip_prefix("./").unwrap_or(&path), reason.trim());
    (!path.is_empty() && !reason.is_empty()).then(|| Declaration { path: path.to_owned(), reason: reason.to_owned() })
}

/// The unfolded values of `key`, in any case and any paragraph: a squash or a blank line does not lose a trailer.
pub fn trailer_values(message: &str, key: &str) -> Vec<String> {
    let mut values: Vec<String> = Vec::new();
    let mut open_at_indent = None;
    for line in message.trim_start_matches('\u{feff}').lines() {
        let (text, indent) = (line.trim(), line.len() - line.trim_start().len());
        if let Some((_, value)) = text.split_once(':').filter(|(name, _)| name.trim_end().eq_ignore_ascii_case(key)) {
            values.push(value.trim().to_owned());
            open_at_indent = Some(indent);
        } else if let Some(value) = values.last_mut()
            && open_at_indent.is_some_and(|open| indent > open && !text.is_empty())
        {
            value.push(' ');
            value.push_str(text);
        } else {
            open_at_indent = None;
        }
    }
    values
}

/// Untrusted text for a subject or a trailer's value: one line that declares nothing, closes no issue and skips no CI.
pub fn one_line(text: &str) -> String {
    let words = text.split(|c: char| c.is_whitespace() || c.is_control()).filter(|word| !word.is_empty());
    let line = defuse(&words.collect::<Vec<_>>().join(" "));
    if trailer_values(&line, TEST_CHANGE).is_empty() { line } else { format!("> {line}") }
}

/// Untrusted text for a message's body, in which no line is a trailer, closes an issue or skips CI.
pub fn inert(text: &str) -> String {
    let text = text.replace(|c: char| c == '\u{feff}' || (c.is_control() && c != '\n' && c != '\t'), "");
    let quoted = |line: &str| {
        let key = line.split_once(':').map_or("", |(key, _)| key.trim());
        let is_trailer = key.contains('-') && key.chars().all(|c| c.is_ascii_alphanumeric() || c == '-');
        // `git am` and `git interpret-trailers` take a line of dashes for the end of the message.
        if is_trailer || line.starts_with("---") { format!("> {line}") } else { line.to_owned() }
    };
    defuse(&text.lines().map(quoted).collect::<Vec<_>>().join("\n"))
}

/// Puts brackets around an issue that follows a closing word, and takes them from a request to skip CI.
fn defuse(text: &str) -> String {
    let mut safe = String::with_capacity(text.len());
    let mut after_closing_word = false;
    for piece in text.split_inclusive(char::is_whitespace) {
        let word = piece.trim_end();
        let lower = word.to_lowercase();
        let bare = lower.trim_matches(|c: char| !c.is_alphanumeric());
        let numbered =
            |mark: &str| lower.split(mark).skip(1).any(|rest| rest.starts_with(|c: char| c.is_ascii_digit()));
        if after_closing_word && ["#", "!", "gh-", "/issues/"].into_iter().any(numbered) {
            safe.extend(["(", word, ")", &piece[word.len()..]]);
        } else {
            safe.push_str(piece);
        }
        let closes = |stem: &str| {
            let ending = bare.rsplit_once(stem).map(|(_, ending)| ending);
            ending.is_some_and(|ending| ["", "e", "s", "es", "ed", "ing"].contains(&ending))
        };
        after_closing_word = CLOSING_STEMS.into_iter().any(closes)
            || (after_closing_word && matches!(bare, "issue" | "issues"))
            || (after_closing_word && word.is_empty());
    }
    for request in ["[skip ci]", "[ci skip]", "[no ci]", "[skip actions]", "[actions skip]"] {
        while let Some(at) = safe.to_ascii_lowercase().find(request) {
            safe.replace_range(at..=at, "(");
            safe.replace_range(at + request.len() - 1..at + request.len(), ")");
        }
    }
    safe
}
