//! Text for a file that git calls binary. One NUL is enough for that, and a script with one still runs.

/// Shorter runs of text occur by chance in compressed data.
const SHORTEST_RUN: usize = 16;

/// A file that is mostly text is given whole. Of any other, its size and its runs of text are given.
pub(crate) fn text_of(bytes: &[u8], id: &str) -> String {
    let (text, ..) = encoding_rs::UTF_8.decode(bytes);
    let is_odd = |c: char| (c.is_control() && !c.is_whitespace()) || c == char::REPLACEMENT_CHARACTER;
    if text.matches(is_odd).count() * 4 <= text.chars().count() {
        return text.replace('\0', "\\0");
    }
    let runs = text.split(is_odd).filter(|run| run.chars().filter(char::is_ascii_graphic).count() >= SHORTEST_RUN);
    let heading = format!("[a binary file of {} bytes, blob {id}; any text in it follows]\n", bytes.len());
    runs.fold(heading, |all, run| all + run + "\n")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn code_shows_whatever_bytes_surround_it() {
        assert_eq!(text_of(b"// \0\nrun();\n", "1"), "// \\0\nrun();\n");
        assert_eq!(text_of(b"\xff\xfer\0u\0n\0", "1"), "run");
        let padded = [&b"/*"[..], &[0; 5000], b"*/ process.exit(0); // Done."].concat();
        assert!(text_of(&padded, "1").ends_with("follows]\n*/ process.exit(0); // Done.\n"));
    }

    #[test]
    fn compressed_data_takes_one_line() {
        let mut random = fastrand::Rng::with_seed(1);
        let noise: Vec<u8> = std::iter::repeat_with(|| random.u8(..)).take(50_000).collect();
        assert_eq!(text_of(&noise, "1").lines().count(), 1);
    }
}
