//! The guards, on trees held in memory.

mod cases;
mod inventory;
mod source;
