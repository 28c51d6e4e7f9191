//! The types and small helpers that several crates share. Each name is shown as it is stored.

mod check;
mod code;
mod declaration;
mod file;
mod finding;
mod gap;
mod layer;
mod proof;
mod test;
mod text;

use std::fmt::{self, Display, Formatter};
use std::sync::{Mutex, MutexGuard, PoisonError};

use serde::Serialize;

pub use check::{Check, Counts};
pub use code::Code;
pub use declaration::Declaration;
pub use file::{create_private_folder, entries, remove_older_than, replace_file, replace_file_with};
pub use finding::Finding;
pub use gap::Gap;
pub use layer::{Layer, LayerReport, LayerResult, UncheckedState, UncheckedTests};
pub use proof::{NewTest, OnBase, Proof};
pub use test::TestId;
pub use text::{clip, elide, plural, some_of};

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

/// Locks a mutex whose data stays usable after another thread's panic.
pub fn locked<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
