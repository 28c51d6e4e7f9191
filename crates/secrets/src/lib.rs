//! The one set of secrets that the journal, prompts, logs, the gate and every push use.
//!
//! It holds proofrun's own tokens, lent logins, and those values of a project's `env` variables and `copy` files that
//! look secret.

mod files;
mod set;
mod values;

pub use set::Secrets;
