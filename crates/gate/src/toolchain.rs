//! Finds a project's tools, and notices when they change, without starting any of them.

use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::{env, fs};

use proofrun_git::os_path;
use proofrun_languages::Ecosystem;

use crate::borrow::copied_files;
use crate::error::Result;
use crate::store::digest;
use crate::{GateError, Project, Site};

/// Variables that choose how any tool behaves. Each language adds those that choose among its versions.
const SELECTORS: [&str; 3] = ["PATH", "LANG", "TZ"];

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
        let runtimes = component.needs.ecosystems().filter_map(|it| it.builds.runtime);
        let names = component.needs.programs.iter().map(String::as_str).chain(runtimes.map(|name| -> &str { name }));
        for program in names.filter_map(|name| which::which(name).ok()) {
            watched.extend(Ecosystem::all().filter_map(|it| it.builds.behind).flat_map(|behind| behind(&program)));
            watched.push(program);
        }
    }
    let selectors = Ecosystem::list(|it| it.builds.selectors).chain(SELECTORS);
    let selectors: Vec<_> = selectors.map(|name| env::var(name).ok()).collect();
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
