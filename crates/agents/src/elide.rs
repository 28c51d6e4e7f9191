//! Cuts long text down to its head and tail.

/// Keeps about `limit` bytes. The tail gets more, since that is where a command says how it ended.
pub(crate) fn elide(text: &str, limit: usize) -> String {
    if text.len() <= limit {
        return text.into();
    }
    let head = text.floor_char_boundary(limit * 2 / 5);
    let tail = text.ceil_char_boundary(text.len() - limit * 3 / 5);
    format!("{}\n[… {} bytes left out …]\n{}", &text[..head], tail - head, &text[tail..])
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn both_ends_survive_and_no_character_is_split() {
        assert_eq!(elide("short", 5), "short");
        assert_eq!(elide(&format!("aé{}éz", "日".repeat(10)), 10), "aé\n[… 27 bytes left out …]\n日éz");
    }
}
