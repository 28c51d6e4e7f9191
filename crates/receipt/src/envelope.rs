//! The DSSE envelope: its JSON form, signing, and checking a signature.

use std::fs;
use std::io::{self, Write};
use std::os::unix::fs::PermissionsExt;
use std::path::Path;

use base64::engine::general_purpose::{STANDARD, STANDARD_PAD_INDIFFERENT};
use base64::prelude::Engine;
use serde::{Deserialize, Serialize};
use serde_json::json;

use crate::{PublicKey, Receipt, ReceiptError, Result, SigningKey};

const PAYLOAD_TYPE: &str = "application/vnd.in-toto+json";

/// A thousand times a usual receipt.
pub const MAX_RECEIPT_BYTES: usize = 4 << 20;

const MAX_SIGNATURES: usize = 16;

/// A signed receipt. Nothing in it is to be believed until [`Self::verify`] returns it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Envelope {
    pub(crate) payload: Vec<u8>,
    pub(crate) signatures: Vec<Signature>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Signature {
    /// The signer's public key. It serves only to explain a failure.
    #[serde(default)]
    keyid: String,
    sig: String,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Json {
    payload_type: String,
    payload: String,
    signatures: Vec<Signature>,
}

impl Envelope {
    pub fn sign(receipt: &Receipt, key: &SigningKey) -> Self {
        let payload = receipt.to_statement();
        let sig = STANDARD.encode(key.sign(&signed_bytes(PAYLOAD_TYPE, &payload)));
        Self { payload, signatures: vec![Signature { keyid: key.public().to_string(), sig }] }
    }

    /// The receipt and its signer, if one of `trusted` signed it.
    pub fn verify(&self, trusted: &[PublicKey]) -> Result<(Receipt, PublicKey)> {
        let message = signed_bytes(PAYLOAD_TYPE, &self.payload);
        let signatures = || self.signatures.iter().take(MAX_SIGNATURES);
        let has_signed = |key: &PublicKey| {
            signatures().filter_map(|signature| decode(&signature.sig).ok()).any(|sig| key.signed(&message, &sig))
        };
        if let Some(signer) = trusted.iter().find(|key| has_signed(key)) {
            return Ok((Receipt::from_statement(&self.payload)?, *signer));
        }
        let stranger = signatures().filter_map(|signature| signature.keyid.parse().ok()).find(has_signed);
        Err(stranger.map_or(ReceiptError::BadSignature, |key| ReceiptError::Untrusted(Box::new(key))))
    }

    /// What the receipt says, whoever signed it: for showing a receipt that this program has just had signed.
    pub fn unverified(&self) -> Result<Receipt> {
        Receipt::from_statement(&self.payload)
    }

    pub fn from_json(text: &str) -> Result<Self> {
        if text.len() > MAX_RECEIPT_BYTES {
            return Err(ReceiptError::malformed(format!("it is over {} MiB", MAX_RECEIPT_BYTES >> 20)));
        }
        let json: Json = serde_json::from_str(text).map_err(ReceiptError::malformed)?;
        if json.payload_type != PAYLOAD_TYPE {
            return Err(ReceiptError::UnknownType(json.payload_type));
        }
        Ok(Self { payload: decode(&json.payload)?, signatures: json.signatures })
    }

    pub fn to_json(&self) -> String {
        let payload = STANDARD.encode(&self.payload);
        format!("{:#}\n", json!({"payloadType": PAYLOAD_TYPE, "payload": payload, "signatures": self.signatures}))
    }

    /// Reads a file that [`Self::write`] wrote.
    pub fn read(path: &Path) -> Result<Self> {
        Self::from_json(&fs::read_to_string(path).map_err(ReceiptError::at(path))?)
    }

    /// Writes the file whole or not at all, making its folder if need be.
    pub fn write(&self, path: &Path) -> Result<()> {
        let write = || -> io::Result<()> {
            let path = std::path::absolute(path)?;
            let folder = path.parent().unwrap_or(&path);
            fs::create_dir_all(folder)?;
            let mut file =
                tempfile::Builder::new().permissions(fs::Permissions::from_mode(0o666)).tempfile_in(folder)?;
            file.write_all(self.to_json().as_bytes())?;
            file.as_file().sync_all()?;
            file.persist(&path)?;
            Ok(())
        };
        write().map_err(ReceiptError::at(path))
    }
}

/// DSSE's pre-authentication encoding.
fn signed_bytes(payload_type: &str, payload: &[u8]) -> Vec<u8> {
    [format!("DSSEv1 {} {payload_type} {} ", payload_type.len(), payload.len()).as_bytes(), payload].concat()
}

/// DSSE has verifiers accept both the standard and the URL-safe alphabet.
pub(crate) fn decode(text: &str) -> Result<Vec<u8>> {
    STANDARD_PAD_INDIFFERENT.decode(text.replace('-', "+").replace('_', "/")).map_err(ReceiptError::malformed)
}

#[cfg(test)]
mod tests {
    #[test]
    fn what_is_signed_is_the_encoding_that_dsse_specifies() {
        assert_eq!(super::signed_bytes("a/b", "é 1".as_bytes()), "DSSEv1 3 a/b 4 é 1".as_bytes());
    }
}
