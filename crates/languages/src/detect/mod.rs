//! Works out a repository's components and their commands from its files.

mod components;
mod draft;
pub(crate) mod folder;
mod invocation;
mod manifests;
mod needs;
mod origins;

use proofrun_config::Component;

pub use components::{DetectError, detect};
pub use draft::draft;
pub use folder::Files;
pub use invocation::Invocation;
pub(crate) use invocation::{spaced, values};
pub(crate) use manifests::has_install_script;
pub use manifests::{install_alike, is_lock_file, is_manifest, ships_differently};
pub use needs::Needs;
pub use origins::{Origin, origins};

#[derive(Debug, Default)]
pub(crate) struct Detected {
    /// Its commands, with `prepare_inputs` and `report`.
    pub component: Component,
    /// The keys of the commands that follow the project's own, each with the file that has those.
    pub sources: Vec<(&'static str, String)>,
    /// Whether any test is there yet.
    pub has_tests: bool,
    /// The installed folder that can stand in for `prepare`, and the files in it that the commands use.
    pub borrowable: Option<(&'static str, Vec<String>)>,
}

impl Detected {
    pub(crate) fn new(component: Component, has_tests: bool) -> Self {
        Self { component, has_tests, ..Self::default() }
    }
}
