//! The guards, on trees held in memory.

mod canary;
mod cases;
mod detection;
mod inventory;
mod reading;
mod replay;
mod settings;
mod source;
