//! Turns the bytes of a file that a person saved into text.

/// Decodes UTF-8, or whatever a byte order mark names, with `\n` ending every line.
///
/// Returns `None` for bytes that are not text in that encoding.
pub fn decode(bytes: &[u8]) -> Option<String> {
    let (text, _, malformed) = encoding_rs::UTF_8.decode(bytes);
    (!malformed && !text.contains('\0')).then(|| text.replace("\r\n", "\n").replace('\r', "\n"))
}
