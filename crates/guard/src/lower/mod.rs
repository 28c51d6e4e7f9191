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

pub(crate) use doctest::{Doctest, doctests, rust_comments};
pub(crate) use lowering::{lower, lower_among};
pub(crate) use rust_items::{attributes, is_test_item};
