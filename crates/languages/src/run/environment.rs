//! The variables that make a component's commands use the tree that they run in.

use std::path::{Path, PathBuf};

use proofrun_config::Component;

/// Variables for any command of `component` in the tree at `root`, given the `PATH` that it would otherwise get.
///
/// Call it once dependencies are prepared or borrowed. [`crate::TestCommand`] does the same for tests by itself.
pub fn environment(component: &Component, root: &Path, path: &str) -> Vec<(String, String)> {
    let dir = folder(component, root);
    let mut variables = Vec::new();
    if let Some(programs) = venv_programs(&dir) {
        variables.push(("PATH".into(), format!("{}:{path}", programs.display())));
    }
    if let Some(imports) = import_root(&dir) {
        variables.push(("PYTHONPATH".into(), imports.display().to_string()));
    }
    variables
}

pub(crate) fn folder(component: &Component, root: &Path) -> PathBuf {
    if component.path == "." { root.into() } else { root.join(&component.path) }
}

pub(crate) fn venv_programs(dir: &Path) -> Option<PathBuf> {
    dir.join(".venv/pyvenv.cfg").is_file().then(|| dir.join(".venv/bin"))
}

/// Where an installable Python project keeps its code. It must come before any installed copy, which may be stale or
/// may lead to another checkout.
pub(crate) fn import_root(dir: &Path) -> Option<PathBuf> {
    if !["pyproject.toml", "setup.py", "setup.cfg"].iter().any(|manifest| dir.join(manifest).is_file()) {
        return None;
    }
    let is_python =
        |path: PathBuf| path.extension().is_some_and(|end| end == "py") || path.join("__init__.py").is_file();
    let holds_modules = |folder: &PathBuf| {
        !folder.join("__init__.py").exists()
            && folder.read_dir().is_ok_and(|entries| entries.flatten().any(|entry| is_python(entry.path())))
    };
    ["src", "lib", "python"].iter().map(|name| dir.join(name)).find(holds_modules).or_else(|| Some(dir.into()))
}
