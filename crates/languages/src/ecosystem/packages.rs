//! What the sandbox must know to keep toolchains and package managers working while the user's home is hidden.
//!
//! A place is a path from the user's home, or in [`Caches`] from the sandbox's folder of caches.

use std::ffi::OsString;
use std::path::{Path, PathBuf};

use super::{Ecosystem, Pairs, Patterns, Variables, Words};

/// The address of the sandbox's proxy, in [`Packages::proxy_variables`].
pub const PROXY: &str = "http://127.0.0.1:$port";

#[derive(Default)]
pub struct Packages {
    /// The user's variables that commands get, in capitals.
    pub variables: Patterns,
    /// Places that its tools use with no variable or entry of `PATH` to say so.
    pub toolchain_folders: Words,
    /// Places of files that choose a toolchain's version. No command gets a login from them.
    pub version_files: Words,
    /// The names of folders that hold only installed packages.
    pub folders: Words,
    pub environment: Option<Environment>,
    /// Places of the user's settings.
    pub settings: Words,
    /// Variables that name another file of settings, and the place of its copy.
    pub named_settings: Pairs,
    /// Settings inside an installation, from its root. A tool finds these by its own path.
    pub installed_settings: Words,
    /// A project's files that configure a package manager or choose its version.
    pub project_settings: Words,
    /// The files of a project that its registry probes read too.
    pub probe_inputs: Patterns,
    /// Parts of the names of settings whose value is a file that the tool needs.
    pub file_words: Words,
    /// Parts of the names of settings that give a registry.
    pub registry_words: Words,
    pub registry_probes: &'static [RegistryProbe],
    /// The endings of its packages' files.
    pub archives: Words,
    pub home: Option<Home>,
    /// What is added to the variables of tools that ignore `HOME`, given the private home.
    pub home_variables: Option<fn(&Path) -> Vec<(&'static str, OsString)>>,
    /// Variables for tools that ignore the usual ones for a proxy, or let their settings win. `$port` is the proxy's.
    pub proxy_variables: Pairs,
    /// The same for options that are added to a variable's, whenever there is a proxy.
    pub proxy_options: Pairs,
}

/// A folder with packages and programs of its own, which can be activated.
pub struct Environment {
    /// A file that each has.
    pub mark: &'static str,
    /// If it is made from an interpreter that is installed elsewhere: its link to that, and how that one's name starts.
    pub interpreter: Option<(&'static str, &'static str)>,
}

/// A tool's folder that holds both its settings and its caches.
pub struct Home {
    pub variable: &'static str,
    pub default: &'static str,
    /// Its place in the caches.
    pub place: &'static str,
}

/// Finds out where a package manager downloads from.
pub struct RegistryProbe {
    /// A project uses it if it has a file whose name starts with one of these, or its `prepare` has such a word.
    pub signs: Words,
    /// Downloads a package without running any of it, which shows the host of the files as well as that of the
    /// index. Addresses that it prints count too.
    pub script: Words,
    /// The lowest is run first, so give a slow one a high number.
    pub order: u8,
}

/// Which of the user's logins `prepare` gets. It gets none unless the base has one of `files` or `programs`.
#[derive(Default)]
pub struct Logins {
    pub files: Patterns,
    pub programs: Words,
    /// The starts of the names of its variables.
    pub prefixes: Words,
    /// The variables that it reads a login from by itself.
    pub variables: Patterns,
    /// Those of them that are only for publishing.
    pub publishing_variables: Patterns,
    /// The tables and keys whose logins are only for publishing.
    pub publishing_keys: Words,
    /// Lines of settings, in lower case, that hold a login although no word says so.
    pub lines: Patterns,
    /// Places of settings whose passwords cannot be taken out line by line.
    pub whole_files: Words,
    /// Places that stay hidden when the folder around them is opened.
    pub hidden: Words,
    /// The project's files that say which logins it needs.
    pub project_files: Words,
    /// Whether each login is for a host, and is needed only if a setting names that host.
    pub by_host: bool,
    /// The part of such a file that matters, if not all does.
    pub extract: Option<fn(&str) -> String>,
    /// A file of the user's with only the logins that those parts need, if it is not made of lines of settings.
    pub filter: Option<fn(&str, &str) -> String>,
}

#[derive(Default)]
pub struct Caches {
    /// Each variable that moves a cache, and the cache's place.
    pub places: Pairs,
    /// Other variables, given the folder of caches and the project's. The sandbox takes logins out of them.
    pub variables: Option<fn(&Path, &Path) -> Variables>,
    /// Places whose entries are named by their content or release, so that none can be out of date.
    pub reusable: Words,
    /// Those of them that never hold a package which was built from a project's own source.
    pub of_compilers: Words,
    /// Folders of whole programs that its tools download for the user, and their places.
    pub installed_tools: Option<fn() -> Vec<(Option<PathBuf>, &'static str)>>,
    /// A cache of the user's that commands read where it is.
    pub users_own: Option<fn() -> Option<PathBuf>>,
    pub seed: Option<Seed>,
}

/// Copies from the user's [`Home`] what a lock file names.
pub struct Seed {
    pub lock_file: &'static str,
    /// The files and folders, from that home, for a lock file's text. An agent may have written the text.
    pub paths: fn(&Path, &str) -> Vec<PathBuf>,
}

impl Ecosystem {
    /// Whether a folder is an [`Environment`] that was made from an interpreter.
    pub fn is_virtual_environment(folder: &Path) -> bool {
        let mut environments = Self::all().filter_map(|ecosystem| ecosystem.packages.environment.as_ref());
        environments.any(|environment| environment.interpreter.is_some() && folder.join(environment.mark).is_file())
    }

    pub fn is_package_folder(folder: impl AsRef<Path>) -> bool {
        Self::list(|it| it.packages.folders).any(|name| folder.as_ref().ends_with(name))
    }
}

/// The absolute path in one of proofrun's own variables.
pub fn path_in(name: &str) -> Option<PathBuf> {
    std::env::var_os(name).map(PathBuf::from).filter(|path| path.is_absolute())
}

/// The folder that a variable names, or else its default under the home folder.
pub fn user_folder(name: &str, default: &str) -> Option<PathBuf> {
    path_in(name).or_else(|| Some(std::env::home_dir()?.join(default)))
}
