//! Reads what tools print.

mod cause;
mod diagnostics;
mod excerpt;
mod normalize;

pub(crate) use cause::cause;
pub use cause::lacks_runner;
pub use diagnostics::{Diagnostic, diagnostics};
pub(crate) use excerpt::brief;
pub use excerpt::excerpt;
pub use normalize::normalize;
pub(crate) use normalize::strip_colour;
