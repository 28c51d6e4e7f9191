//! Counts and long texts, as messages show them.

use std::fmt::Display;

const NAMES_SHOWN: usize = 5;

/// `3 tests`, `1 test`.
pub fn plural(count: impl Display, noun: &str) -> String {
    let count = count.to_string();
    format!("{count} {noun}{}", if count == "1" { "" } else { "s" })
}

/// `a, b, c and 4 more`.
pub fn some_of(names: &[impl AsRef<str>]) -> String {
    let first: Vec<_> = names.iter().take(NAMES_SHOWN).map(AsRef::as_ref).collect();
    let rest = names.len() - first.len();
    first.join(", ") + &if rest == 0 { String::new() } else { format!(" and {rest} more") }
}

/// The first `most` characters, and an ellipsis if there are more.
pub fn clip(text: &str, most: usize) -> String {
    text.char_indices().nth(most).map_or_else(|| text.into(), |(end, _)| format!("{}…", &text[..end]))
}

/// The head and tail of a text, about `limit` bytes in all. The tail gets more, since a command says there how it ended.
pub fn elide(text: &str, limit: usize) -> String {
    if text.len() <= limit {
        return text.into();
    }
    let head = text.floor_char_boundary(limit * 2 / 5);
    let tail = text.ceil_char_boundary(text.len() - limit * 3 / 5);
    format!("{}\n[… {} bytes left out …]\n{}", &text[..head], tail - head, &text[tail..])
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_long_text_keeps_its_ends_and_whole_characters() {
        assert_eq!(super::elide("short", 10), "short");
        assert_eq!(super::elide(&format!("aé{}éz", "日".repeat(10)), 10), "aé\n[… 27 bytes left out …]\n日éz");
    }
}
