//! What the gate must know to keep a checkout between commands without keeping anything stale.

use std::path::{Path, PathBuf};

use super::{Ecosystem, Pairs, Patterns, Variables, Words};
use crate::Files;
use crate::run::context::read_text;

#[derive(Default)]
pub struct Builds {
    /// The program that its projects run on, whatever their commands start with.
    pub runtime: Option<&'static str>,
    /// Variables that choose among installed versions.
    pub selectors: Words,
    /// The paths that change when what a program stands for does, as the versions behind a shim.
    pub behind: Option<fn(&Path) -> Vec<PathBuf>>,
    /// The caches in a checkout whose entries the compiler looks up by their inputs.
    pub find_caches: Option<fn(&Path) -> Vec<PathBuf>>,
    /// The cache entries that its tools would wrongly take for current after an edit.
    pub stale: Option<fn(&Edit) -> Vec<PathBuf>>,
    pub bytecode: Option<Bytecode>,
    pub standard_library: Option<StandardLibrary>,
    /// Whether its compiler builds a file that is dated in the future again at every command.
    pub rebuilds_future_files: bool,
    /// Files that an installer may run if it reads them, even in a folder of tests.
    pub run_by_installers: Patterns,
    /// Variables for a command that has no network.
    pub offline: Pairs,
    /// Entries of a borrowed folder that tools write while tests run.
    pub written_in_packages: Words,
    /// Entries of a borrowed folder that hold packages or programs, each of which is linked on its own.
    pub package_groups: Patterns,
    /// Variables for a checkout that uses the user's installed folders. A search path is joined with the one there is.
    pub borrowing: Option<fn(&Borrowed) -> Variables>,
}

/// A checkout is about to go from `old` to `new`.
pub struct Edit<'a> {
    pub old: &'a Files<'a>,
    pub new: &'a Files<'a>,
    pub changed: &'a [String],
    /// What `find_caches` gave, in all ecosystems.
    pub build_caches: &'a [PathBuf],
    /// The sandbox's folder of package caches.
    pub caches: &'a Path,
}

/// The checkout at `root` reads these `folders` of the user's `checkout`.
pub struct Borrowed<'a> {
    pub folders: &'a [PathBuf],
    /// Whether any stands in for `prepare`, rather than being on `PATH`.
    pub is_linked: bool,
    pub checkout: &'a Path,
    pub root: &'a Path,
}

/// Compiled files that are written beside the source, and trusted while it has the same size and second.
#[derive(Clone, Copy)]
pub struct Bytecode {
    pub folder: &'static str,
    pub extension: &'static str,
    /// The extension of the source, whose stem starts the compiled file's name.
    pub source: &'static str,
    /// Those whose paths are not corrected when they are loaded from another place.
    pub immovable: &'static str,
    /// Whether a file with this content is used whatever its source holds.
    pub is_unchecked: fn(&[u8]) -> bool,
}

/// A standard library that takes long to compile, so that is done once for each toolchain.
pub struct StandardLibrary {
    pub program: &'static str,
    /// Compiles it, in an empty folder.
    pub script: &'static str,
    /// The place in the caches that this fills. Its entries must be named by all that went into them.
    pub cache: &'static str,
}

impl Ecosystem {
    pub fn bytecodes() -> impl Iterator<Item = Bytecode> {
        Self::all().filter_map(|ecosystem| ecosystem.builds.bytecode)
    }

    /// Whether a committed file is bytecode that a fresh clone would not use in place of its source.
    pub fn is_stale_bytecode(path: &str, content: impl Fn() -> Vec<u8>) -> bool {
        let is_in = |bytecode: &Bytecode| Path::new(path).parent().is_some_and(|it| it.ends_with(bytecode.folder));
        let is_named = |bytecode: &Bytecode| Path::new(path).extension().is_some_and(|it| it == bytecode.extension);
        Self::bytecodes().any(|it| is_in(&it) && is_named(&it) && !(it.is_unchecked)(&content()))
    }

    /// Whether an installer that read a source file only looked for the version in it: it states one, and has not left the
    /// bytecode that an import would.
    pub fn only_gave_its_version(source: &Path) -> bool {
        let has_version = |text: String| regex!(r#"(?mi)^_*version_*( *:[^=]*)? *= *["']"#).is_match(&text);
        let is_compiled = |bytecode: &Bytecode| {
            let mut compiled = source.with_file_name(bytecode.folder).read_dir().into_iter().flatten().flatten();
            compiled.any(|entry| entry.path().file_prefix() == source.file_prefix())
        };
        Self::bytecodes().any(|it| source.extension().is_some_and(|own| own == it.source) && !is_compiled(&it))
            && read_text(source).is_some_and(has_version)
    }

    pub fn is_bytecode_folder(folder: &Path) -> bool {
        Self::bytecodes().any(|bytecode| folder.ends_with(bytecode.folder))
    }
}
