//! The guards, on trees held in memory.

mod canary;
mod cases;
mod inventory;
mod settings;
mod source;
