//! Git's paths are bytes. Here they are strings, with a lossless spelling for the bytes that are not UTF-8.

use std::ffi::OsString;
use std::os::unix::ffi::OsStringExt;
use std::path::PathBuf;

/// A stray byte is spelled as this private-use code point plus its value.
const ESCAPE: u32 = 0x10_FE00;

fn escaped_byte(character: char) -> Option<u8> {
    u8::try_from(u32::from(character).checked_sub(ESCAPE)?).ok().filter(|byte| !byte.is_ascii())
}

pub(crate) fn decode(bytes: &[u8]) -> String {
    let escape = |byte: &u8| char::from_u32(ESCAPE + u32::from(*byte));
    let mut text = String::with_capacity(bytes.len());
    for chunk in bytes.utf8_chunks() {
        for character in chunk.valid().chars() {
            match escaped_byte(character) {
                Some(_) => text.extend(character.to_string().as_bytes().iter().filter_map(escape)),
                None => text.push(character),
            }
        }
        text.extend(chunk.invalid().iter().filter_map(escape));
    }
    text
}

pub(crate) fn encode(path: &str) -> Vec<u8> {
    let mut bytes = Vec::with_capacity(path.len());
    for character in path.chars() {
        match escaped_byte(character) {
            Some(byte) => bytes.push(byte),
            None => bytes.extend(character.encode_utf8(&mut [0; 4]).as_bytes()),
        }
    }
    bytes
}

/// The name on disk of a path that this crate returned.
pub fn os_path(path: &str) -> PathBuf {
    OsString::from_vec(encode(path)).into()
}

/// The fields of output that was asked for with `-z`.
pub(crate) fn fields(output: &[u8]) -> impl Iterator<Item = String> {
    output.split(|byte| *byte == 0).filter(|field| !field.is_empty()).map(decode)
}

/// Input for a command that was given `-z`.
pub(crate) fn nul_terminated(fields: impl IntoIterator<Item = impl AsRef<str>>) -> Vec<u8> {
    fields.into_iter().flat_map(|field| encode(field.as_ref()).into_iter().chain([0])).collect()
}

/// Whether `path` is `folder` or lies in it.
pub(crate) fn is_within(path: &str, folder: &str) -> bool {
    path.strip_prefix(folder).is_some_and(|rest| rest.is_empty() || rest.starts_with('/'))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn any_bytes_survive_and_utf8_reads_as_itself() {
        for bytes in [&b"caf\xe9.txt"[..], b"\xff\xfe\xc3", "\u{10FEE9}\u{10FE41}".as_bytes()] {
            assert_eq!(encode(&decode(bytes)), bytes);
        }
        assert_eq!(decode("docs/café 日本.md".as_bytes()), "docs/café 日本.md");
    }
}
