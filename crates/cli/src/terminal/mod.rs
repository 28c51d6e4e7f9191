//! Everything that is shown to a person. Results go to stdout, and progress and errors to stderr.

mod streams;

pub(crate) use streams::{inert, report, say, show, show_json, warn};
