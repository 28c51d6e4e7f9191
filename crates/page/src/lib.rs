//! Shows runs as a read-only web page, served on loopback or written as one file.
//!
//! A run's page is made from its journal alone, where secrets are already masked and which outlasts `clean`.

mod criteria;
mod cut;
mod diff;
mod findings;
mod html;
mod list;
mod passage;
mod run;
mod site;
mod story;
mod timeline;

pub use run::standalone;
pub use site::Site;
