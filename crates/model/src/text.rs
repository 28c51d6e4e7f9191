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
