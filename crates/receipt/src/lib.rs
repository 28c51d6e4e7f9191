//! Receipts: in-toto statements about a git tree, signed with Ed25519 in a DSSE envelope.
//!
//! The gate signs with `Envelope::sign(&Receipt { .. }, &SigningKey::open_or_create(path)?)`. A receipt travels in
//! the message of the commit whose tree it names: see [`attach`] and [`find`].

mod envelope;
mod error;
mod key;
mod statement;
mod trailer;

pub use envelope::{Envelope, MAX_RECEIPT_BYTES};
pub use error::ReceiptError;
pub use key::{PublicKey, SigningKey};
pub use statement::{Command, Layer, Predicate, Proof, Receipt, UncheckedTests};
pub use trailer::{attach, find};

type Result<T> = std::result::Result<T, ReceiptError>;
