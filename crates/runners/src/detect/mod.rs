//! Works out a repository's components and their commands from its files.

mod components;
mod draft;
mod folder;
mod go;
mod installer;
mod needs;
mod node;
mod powershell;
mod python;
mod rust;

pub use components::{DetectError, detect};
pub use draft::draft;
pub use installer::only_installs;
pub use needs::{Needs, is_lock_file, is_manifest};

use folder::Folder;

/// A language with its package managers and tools.
trait Ecosystem: Sync {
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

const ECOSYSTEMS: [&dyn Ecosystem; 5] = [&rust::Rust, &go::Go, &python::Python, &node::Node, &powershell::PowerShell];

#[derive(Debug, Default)]
struct Commands {
    prepare: Option<String>,
    build: Option<String>,
    test: Option<String>,
    report: Option<String>,
    typecheck: Option<String>,
    lint: Option<String>,
    format: Option<String>,
    /// Whether any test is there yet.
    has_tests: bool,
    /// The installed folder that can stand in for `prepare`, and the files in it that the commands use.
    borrowable: Option<(&'static str, Vec<String>)>,
}
