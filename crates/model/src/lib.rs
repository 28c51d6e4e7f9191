//! The names that several crates share. Each is shown as it is stored.

mod check;
mod code;
mod gap;
mod layer;
mod proof;

use std::fmt::{self, Display, Formatter};

use serde::Serialize;

pub use check::Check;
pub use code::Code;
pub use gap::Gap;
pub use layer::{Layer, LayerReport, LayerResult, UncheckedState, UncheckedTests};
pub use proof::{NewTest, OnBase, Proof};

macro_rules! display_as_stored {
    ($($name:ty),*) => {$(
        impl Display for $name {
            fn fmt(&self, formatter: &mut Formatter<'_>) -> fmt::Result {
                self.serialize(formatter)
            }
        }
    )*};
}

display_as_stored!(Check, Code, Layer, UncheckedState);
