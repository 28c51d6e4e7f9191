//! The user's signing key, and the one-line form of a public key.

use std::fmt;
use std::fs::{self, DirBuilder};
use std::io::{self, ErrorKind, Write};
use std::os::unix::fs::DirBuilderExt;
use std::path::Path;
use std::str::FromStr;

use base64::prelude::{BASE64_STANDARD, Engine};
use ed25519_dalek::{Signature, Signer, VerifyingKey};
use tempfile::NamedTempFile;

use crate::{ReceiptError, Result};

const PUBLIC_PREFIX: &str = "ed25519:";
const SECRET_PREFIX: &str = "ed25519-secret:";

pub struct SigningKey(ed25519_dalek::SigningKey);

impl SigningKey {
    /// Makes the key, readable by its owner alone, if there is none. Processes that race all get the same one.
    pub fn open_or_create(path: &Path) -> Result<Self> {
        if !path.exists() {
            create(path).map_err(ReceiptError::at(path))?;
        }
        Self::open(path)?.ok_or_else(|| ReceiptError::DamagedKey(path.to_owned()))
    }

    /// `None` if this user has no key yet.
    pub fn open(path: &Path) -> Result<Option<Self>> {
        let text = match fs::read_to_string(path) {
            Err(error) if error.kind() == ErrorKind::NotFound => return Ok(None),
            read => read.map_err(ReceiptError::at(path))?,
        };
        let seed = decode(&text, SECRET_PREFIX).ok_or_else(|| ReceiptError::DamagedKey(path.to_owned()))?;
        Ok(Some(Self(ed25519_dalek::SigningKey::from_bytes(&seed))))
    }

    pub fn public(&self) -> PublicKey {
        PublicKey(self.0.verifying_key())
    }

    pub(crate) fn sign(&self, message: &[u8]) -> Vec<u8> {
        self.0.sign(message).to_bytes().to_vec()
    }
}

fn create(path: &Path) -> io::Result<()> {
    let folder = path.parent().unwrap_or(path);
    DirBuilder::new().recursive(true).mode(0o700).create(folder)?;
    let mut seed = [0; 32];
    getrandom::fill(&mut seed).map_err(|error| io::Error::other(error.to_string()))?;
    let mut file = NamedTempFile::new_in(folder)?;
    writeln!(file, "{SECRET_PREFIX}{}", BASE64_STANDARD.encode(seed))?;
    file.as_file().sync_all()?;
    match file.persist_noclobber(path) {
        Err(lost) if lost.error.kind() != ErrorKind::AlreadyExists => Err(lost.error),
        _ => fs::File::open(folder)?.sync_all(),
    }
}

/// The 32 bytes after `prefix` in the first word.
fn decode(text: &str, prefix: &str) -> Option<[u8; 32]> {
    BASE64_STANDARD.decode(text.split_whitespace().next()?.strip_prefix(prefix)?).ok()?.try_into().ok()
}

/// Written as `ed25519:` and the key in base64. When one is read, a comment may follow after a space.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct PublicKey(VerifyingKey);

impl PublicKey {
    pub(crate) fn signed(&self, message: &[u8], signature: &[u8]) -> bool {
        Signature::from_slice(signature).is_ok_and(|signature| self.0.verify_strict(message, &signature).is_ok())
    }
}

impl fmt::Display for PublicKey {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "{PUBLIC_PREFIX}{}", BASE64_STANDARD.encode(self.0.as_bytes()))
    }
}

impl FromStr for PublicKey {
    type Err = ReceiptError;

    fn from_str(text: &str) -> Result<Self> {
        let key = decode(text, PUBLIC_PREFIX).and_then(|bytes| VerifyingKey::from_bytes(&bytes).ok());
        key.map(Self).ok_or(ReceiptError::NotAPublicKey)
    }
}
