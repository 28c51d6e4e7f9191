//! Finds a project's tools, and notices when they change, without starting any of them.

use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::{env, fs};

use proofrun_git::os_path;

use crate::borrow::{copied_files, site_packages};
use crate::error::Result;
use crate::store::digest;
use crate::{GateError, Project, Site};

/// Variables that choose among installed versions.
const SELECTORS: &[&str] = &["PATH", "RUSTUP_TOOLCHAIN", "PYENV_VERSION", "GOTOOLCHAIN", "VIRTUAL_ENV", "LANG", "TZ"];

/// Part of a manifest's name, and the program that its project runs on whatever its commands start with.
const RUNTIMES: &[(&str, &str)] = &[
    ("pyproject.toml", "python3"),
    ("setup.", "python3"),
    ("requirements", "python3"),
    ("package.json", "node"),
    ("Cargo.toml", "cargo"),
    ("go.mod", "go"),
];

/// Refuses a project whose tools are missing, before anything is spent on it.
pub fn require_tools(project: &Project, checkout: &Path) -> Result<()> {
    // A `prepare` of the user's own may be what installs them.
    for component in project.each_component().filter(|component| !component.has_own_prepare()) {
        let lent = component.borrowable(checkout, &project.base);
        let installed = |program: &str| {
            let folders = lent.iter().map(|folder| checkout.join(os_path(folder)));
            folders.flat_map(|folder| [folder.join("bin"), folder.join(".bin")]).any(|bin| bin.join(program).exists())
        };
        let missing = |program: &String| which::which(program).is_err() && !installed(program);
        if let Some(program) = component.essential_programs(!lent.is_empty()).into_iter().find(missing) {
            return Err(GateError::Configuration(format!(
                "component `{}` needs `{program}`, which is not on PATH; install it, or change the command in proofrun.toml",
                component.name()
            )));
        }
    }
    Ok(())
}

/// Changes when a tool is replaced, or a package is installed beside it.
pub(crate) fn fingerprint(project: &Project) -> String {
    let mut watched = Vec::new();
    for component in project.each_component() {
        let is_used =
            |(manifest, _): &&(&str, &str)| component.needs.manifests.iter().any(|path| path.contains(manifest));
        let runtimes = RUNTIMES.iter().filter(is_used).map(|(_, program)| *program);
        for program in component
            .needs
            .programs
            .iter()
            .map(String::as_str)
            .chain(runtimes)
            .filter_map(|program| which::which(program).ok())
        {
            watched.extend(behind(&program));
            watched.push(program);
        }
    }
    let selectors: Vec<_> = SELECTORS.iter().map(|name| env::var(name).ok()).collect();
    digest(&(stamps(watched), selectors))
}

/// Changes when what the components are handed does: their variables and their `copy` files.
pub(crate) fn inputs(project: &Project, site: &Site) -> String {
    let files = project
        .each_component()
        .flat_map(|component| copied_files(component, &site.checkout))
        .map(|path| site.checkout.join(path));
    let variables: Vec<_> = project.each_component().map(|component| component.passed_through(site)).collect();
    digest(&(stamps(files.collect()), variables))
}

/// What a program stands for: the versions behind a shim of rustup or pyenv, and Python's installed packages.
fn behind(program: &Path) -> Vec<PathBuf> {
    let Some(home) = program.parent().and_then(Path::parent) else { return Vec::new() };
    let user = env::home_dir().unwrap_or_default();
    let inside = |folder: PathBuf| fs::read_dir(folder).into_iter().flatten().flatten().map(|entry| entry.path());
    if program.ends_with("cargo") {
        let rustup = env::var_os("RUSTUP_HOME").map_or(user.join(".rustup"), PathBuf::from);
        let compilers = inside(rustup.join("toolchains")).map(|toolchain| toolchain.join("bin/rustc"));
        return compilers.chain([rustup.join("settings.toml")]).collect();
    }
    let homes = inside(home.join("versions")).chain([home.into(), home.join("local"), user.join(".local")]);
    let packages = homes.flat_map(|home| site_packages(&home));
    packages.flat_map(|folder| [folder.with_file_name("dist-packages"), folder]).chain([home.join("version")]).collect()
}

fn stamps(mut paths: Vec<PathBuf>) -> Vec<(String, u64, i64, i64)> {
    paths.sort();
    paths.dedup();
    let stamp = |path: PathBuf| {
        let found = fs::metadata(&path).ok()?;
        Some((path.display().to_string(), found.len(), found.mtime(), found.mtime_nsec()))
    };
    paths.into_iter().filter_map(stamp).collect()
}

/// Changes when the program on `PATH` is replaced. `None` if there is none.
pub(crate) fn identity(program: &str) -> Option<String> {
    Some(digest(&stamps(vec![which::which(program).ok()?.canonicalize().ok()?])))
}

/// Another build of proofrun may judge differently.
pub(crate) fn own_build() -> String {
    digest(&(env!("CARGO_PKG_VERSION"), stamps(env::current_exe().into_iter().collect())))
}
