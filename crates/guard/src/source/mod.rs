//! The source layer: new code that games the tests instead of passing them.

mod builds;
mod corpus;
mod detection;
mod equality;
mod exits;
mod hooks;
mod layer;
mod memory;
mod patching;
mod reading;
mod shadows;
mod shape;
mod sighting;
mod special;
mod suite;
mod unit;
mod value;

pub(crate) use layer::is_bundle;
pub use layer::source;
pub(crate) use suite::is_tooling;
