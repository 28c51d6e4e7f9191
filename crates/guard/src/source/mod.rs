//! The source layer: new code that games the tests instead of passing them.

mod layer;

pub use layer::source;
