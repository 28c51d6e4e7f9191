//! The guards, on trees held in memory.

mod canary;
mod cases;
mod inventory;
mod replay;
mod settings;
mod source;
