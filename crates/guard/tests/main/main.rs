//! The guards, on trees held in memory.

mod canary;
mod cases;
mod inventory;
mod reading;
mod replay;
mod settings;
mod source;
