//! Carries a receipt in a commit message, which any clone has and which is no part of the signed tree.

use base64::prelude::{BASE64_STANDARD, Engine};
use miniz_oxide::deflate::compress_to_vec_zlib;
use miniz_oxide::inflate::decompress_to_vec_zlib_with_limit;
use proofrun_git::trailer_values;
use serde_json::json;

use crate::envelope::decode;
use crate::{Envelope, MAX_RECEIPT_BYTES, ReceiptError, Result};

const TRAILER: &str = "Proofrun-Receipt";

const FORMAT: &str = "v1";
const LINE_WIDTH: usize = 70;

/// `message` with the receipt as its last trailer.
pub fn attach(message: &str, envelope: &Envelope) -> String {
    let packed = [json!(envelope.signatures).to_string().as_bytes(), b"\n", &envelope.payload].concat();
    let encoded = BASE64_STANDARD.encode(compress_to_vec_zlib(&packed, 9));
    let message = message.trim_end();
    let gap = if ends_with_trailers(message) { "\n" } else { "\n\n" };
    let mut attached = format!("{message}{gap}{TRAILER}: {FORMAT}\n");
    for line in encoded.as_bytes().chunks(LINE_WIDTH) {
        attached.extend([" ", &String::from_utf8_lossy(line), "\n"]);
    }
    attached
}

/// git counts only the last paragraph as trailers, so a new one has to join those that are there.
fn ends_with_trailers(message: &str) -> bool {
    let is_trailer = |line: &str| line.split_once(": ").is_some_and(|(key, _)| !key.contains(' '));
    let last = message.rsplit_once("\n\n").map(|(_, last)| last);
    last.is_some_and(|last| is_trailer(last) && last.lines().all(|line| is_trailer(line) || line.starts_with(' ')))
}

/// The receipt in a commit's message. Of several, as a squash leaves them, the last is the newest.
pub fn find(message: &str) -> Result<Option<Envelope>> {
    trailer_values(message, TRAILER).last().map(|value| unpack(value)).transpose()
}

fn unpack(value: &str) -> Result<Envelope> {
    let mut words = value.split_whitespace();
    match words.next() {
        Some(FORMAT) => {}
        other => return Err(ReceiptError::UnknownType(other.unwrap_or_default().chars().take(40).collect())),
    }
    let damaged = || ReceiptError::malformed(format!("the {TRAILER} trailer is cut short or damaged"));
    let compressed = decode(&words.collect::<String>()).map_err(|_| damaged())?;
    let packed = decompress_to_vec_zlib_with_limit(&compressed, MAX_RECEIPT_BYTES).map_err(|_| damaged())?;
    let end = packed.iter().position(|byte| *byte == b'\n').ok_or_else(damaged)?;
    let signatures = serde_json::from_slice(&packed[..end]).map_err(|_| damaged())?;
    Ok(Envelope { payload: packed[end + 1..].to_vec(), signatures })
}
