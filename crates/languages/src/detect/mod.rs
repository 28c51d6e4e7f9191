//! Works out a repository's components and their commands from its files.

mod components;
mod draft;
mod files;
pub(crate) mod folder;
pub(crate) mod installer;
mod needs;

pub use components::{DetectError, detect};
pub use draft::draft;
pub use files::Files;
pub use installer::only_installs;
pub use needs::{Needs, is_lock_file, is_manifest};

use folder::Folder;

use crate::{go, javascript, powershell, python, rust};

/// A language with its package managers and tools.
pub(crate) trait Ecosystem: Sync {
    fn name(&self) -> &'static str;

    /// Whether a file of this name makes its folder a project.
    fn is_manifest(&self, name: &str) -> bool;

    /// The lock files and other files that say what is installed.
    fn lock_files(&self) -> &'static [&'static str];

    /// The programs that a test command of this ecosystem names.
    fn programs(&self) -> &'static [&'static str];

    /// Ignore patterns for what its tools write.
    fn outputs(&self, folder: &Folder) -> Vec<String>;

    /// Whether the project in `outer` takes in the one in `inner`, as a workspace does its members.
    fn covers(&self, _outer: &Folder, _inner: &Folder) -> bool {
        false
    }

    /// `test` is the command that the user gave, if any.
    fn commands(&self, folder: &Folder, test: Option<&str>) -> Commands;
}

const ECOSYSTEMS: [&dyn Ecosystem; 5] = [
    &rust::detect::Rust,
    &go::detect::Go,
    &python::detect::Python,
    &javascript::detect::Node,
    &powershell::detect::PowerShell,
];

#[derive(Debug, Default)]
pub(crate) struct Commands {
    pub prepare: Option<String>,
    pub build: Option<String>,
    pub test: Option<String>,
    pub report: Option<String>,
    pub typecheck: Option<String>,
    pub lint: Option<String>,
    pub format: Option<String>,
    /// Whether any test is there yet.
    pub has_tests: bool,
    /// The installed folder that can stand in for `prepare`, and the files in it that the commands use.
    pub borrowable: Option<(&'static str, Vec<String>)>,
}
