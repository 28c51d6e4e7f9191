//! Turns each language's syntax tree into terms, dropping what is only spelling: layout, quotes, comments and types.

mod doctest;
mod go;
mod literal;
mod lowering;
mod powershell;
mod python;
mod rust;
mod rust_items;
mod rust_macros;
mod script;

pub(crate) use doctest::doctests;
pub(crate) use lowering::{lower, lower_among};
pub(crate) use rust_items::is_test_item;
