//! Shortens a text that is too long for a page, and says so where it does.

/// The start and the end of `text`, about `most` bytes in all.
pub(crate) fn cut(text: &str, most: usize) -> String {
    proofrun_model::elide(text.trim_end(), most)
}

/// The start of the first line, marked if there is more.
pub(crate) fn opening(text: &str, most: usize) -> String {
    let line = text.lines().next().unwrap_or_default();
    let start = &line[..line.floor_char_boundary(most)];
    if start.len() < text.trim_end().len() { format!("{start} …") } else { start.into() }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_cut_keeps_both_ends_and_whole_characters_and_says_how_much_is_gone() {
        assert_eq!(cut("short\n", 5), "short");
        assert_eq!(cut("aéééééz", 4), "a\n[… 10 bytes left out …]\nz");
        assert_eq!([opening("one\n", 9), opening("one\ntwo", 9), opening("éé", 3)], ["one", "one …", "é …"]);
    }
}
