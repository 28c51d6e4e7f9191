//! The page, over journals that the tests write themselves. The binary's own tests show it a real run.

#![allow(clippy::unwrap_used, reason = "a failed set-up should fail the test")]

mod browser;
mod content;
mod in_chromium;
mod serving;
mod shelf;
