//! Drives each real runner on small projects, and detection on small trees.
#![allow(clippy::unwrap_used)]

mod cargo;
mod ctest;
mod detection;
mod diagnostics;
mod go;
mod java;
mod javascript;
mod node;
mod php;
mod project;
mod proof;
mod pytest;
mod reports;
mod retries;
mod ruby;
mod unittest;
