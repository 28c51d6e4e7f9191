//! Turns a file's bytes into the text that its language sees, and back.

use encoding_rs::{Encoding, UTF_8};

use crate::classify::is_code;
use crate::settings::is_ci_file;
use crate::{Kind, classify};
use proofrun_languages::Ecosystem;
use proofrun_languages::paths::name_of;

/// To these, a carriage return alone ends no line, so a comment goes on after it. Each language adds its own.
const NEWLINE_ONLY: &[&str] = &["Makefile", "makefile", "GNUmakefile"];

/// The text with `\n` ending every line and no byte order mark. `None` for binary data, which code and settings never
/// are: they still run with a NUL, or a byte that is not UTF-8, in a comment. Such a byte is read as Latin-1.
pub(crate) fn decode(path: &str, bytes: &[u8]) -> Option<String> {
    let (encoding, mark) = Encoding::for_bom(bytes).unwrap_or((UTF_8, 0));
    let mut text = String::with_capacity(bytes.len());
    if encoding == UTF_8 {
        for chunk in bytes[mark..].utf8_chunks() {
            text.push_str(chunk.valid());
            text.extend(chunk.invalid().iter().copied().map(char::from));
        }
    } else {
        text.push_str(&encoding.decode(bytes).0);
    }
    if text.contains('\0') {
        let is_run = is_code(path) || Ecosystem::lists(|it| it.paths.executed, path);
        if !is_run && classify(path) != Kind::Settings && !is_ci_file(path) {
            return None;
        }
        text = text.replace('\0', "\\x00");
    }
    if text.contains('\r') {
        let newline_only = name_of(path).rsplit('.').next().is_some_and(|ending| NEWLINE_ONLY.contains(&ending))
            || Ecosystem::lists(|it| it.paths.newline_only, path);
        text = text.replace("\r\n", "\n").replace('\r', if newline_only { " " } else { "\n" });
    }
    Some(text)
}

/// An edited text with the line endings, byte order mark and Latin-1 bytes of `original`, on which its strings depend.
pub(crate) fn saved_like(original: &[u8], text: &str) -> Vec<u8> {
    let mark = if original.starts_with("\u{feff}".as_bytes()) { "\u{feff}" } else { "" };
    let ending = if original.windows(2).any(|pair| pair == b"\r\n") { "\r\n" } else { "\n" };
    let mut raw = [false; 256];
    if Encoding::for_bom(original).is_none() {
        original.utf8_chunks().flat_map(|chunk| chunk.invalid()).for_each(|byte| raw[usize::from(*byte)] = true);
    }
    let mut bytes = Vec::from(mark);
    for letter in text.replace('\n', ending).chars() {
        match u8::try_from(letter) {
            Ok(byte) if raw[usize::from(byte)] => bytes.push(byte),
            _ => bytes.extend(letter.encode_utf8(&mut [0; 4]).as_bytes()),
        }
    }
    bytes
}
