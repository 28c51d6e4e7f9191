//! Takes a terminal's escape sequences out of text.

use console::AnsiCodeIterator;

/// Only whole sequences go. The start of a title or a link that never ends would take all the text after it along.
pub fn without_escapes(text: &str) -> String {
    let is_open = |code: &str| {
        ["\x1b]", "\x1bP"].iter().any(|start| code.starts_with(start)) && !code.ends_with(['\x07', '\\', '\u{9c}'])
    };
    let pieces = text.split_inclusive('\n').flat_map(AnsiCodeIterator::new);
    pieces.filter(|&(piece, is_code)| !is_code || is_open(piece)).map(|(piece, _)| piece).collect()
}
