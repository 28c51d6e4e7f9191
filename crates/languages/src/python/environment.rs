//! Makes Python import the tree under test, rather than an installed copy that may be stale or lead elsewhere.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::{env, fs};

use crate::ecosystem::{Borrowed, Ecosystem, Variables, entries};

pub(super) fn search_paths(dir: &Path) -> Variables {
    let programs = dir.join(".venv/pyvenv.cfg").is_file().then(|| dir.join(".venv/bin"));
    let folders = [("PATH", programs), ("PYTHONPATH", import_root(dir))];
    folders.into_iter().filter_map(|(name, folder)| Some((name, folder?.display().to_string()))).collect()
}

/// Where an installable project keeps its code.
pub(super) fn import_root(dir: &Path) -> Option<PathBuf> {
    if !["pyproject.toml", "setup.py", "setup.cfg"].iter().any(|manifest| dir.join(manifest).is_file()) {
        return None;
    }
    let is_python =
        |path: PathBuf| path.extension().is_some_and(|end| end == "py") || path.join("__init__.py").is_file();
    let holds_modules = |folder: &PathBuf| !folder.join("__init__.py").exists() && entries(folder).any(is_python);
    ["src", "lib", "python"].iter().map(|name| dir.join(name)).find(holds_modules).or_else(|| Some(dir.into()))
}

pub(super) fn borrowing(&Borrowed { folders, is_linked, checkout, root }: &Borrowed) -> Variables {
    let mut variables = Vec::new();
    if is_linked && folders.iter().any(|folder| Ecosystem::is_virtual_environment(folder)) {
        // It would try to point the user's environment at this checkout.
        variables.push(("UV_NO_SYNC", "1".into()));
    }
    let sources = folders.iter().flat_map(|folder| editable_sources(folder, checkout));
    let sources: Vec<_> = sources.map(|source| root.join(source).display().to_string()).collect();
    if !sources.is_empty() {
        variables.push(("PYTHONPATH", sources.join(":")));
    }
    variables
}

/// The folders of the checkout, from its root, that editable installs in a virtual environment put on the import path.
fn editable_sources(environment: &Path, checkout: &Path) -> BTreeSet<PathBuf> {
    let mut sources = BTreeSet::new();
    for path in site_packages(environment).flat_map(entries) {
        let name = path.file_name().unwrap_or_default().to_string_lossy();
        let is_finder = name.starts_with("__editable__") && name.ends_with("_finder.py");
        if !is_finder && !name.ends_with(".pth") {
            continue;
        }
        let text = fs::read_to_string(&path).unwrap_or_default();
        // A finder of setuptools maps each package to its own folder, and a `.pth` file lists their parents.
        let mapping = text.lines().filter(|line| is_finder && line.starts_with("MAPPING"));
        let packages = mapping.flat_map(|line| line.split(['\'', '"'])).filter_map(|path| Path::new(path).parent());
        let folders = packages.chain(text.lines().map(Path::new));
        sources.extend(folders.filter_map(|folder| folder.strip_prefix(checkout).ok()).map(Path::to_owned));
    }
    sources
}

/// The folders of packages beside a program, behind it if it is a shim of pyenv, and in the user's home.
pub(super) fn installed_packages(program: &Path) -> Vec<PathBuf> {
    let Some(home) = program.parent().and_then(Path::parent) else { return Vec::new() };
    let user = env::home_dir().unwrap_or_default().join(".local");
    let homes = entries(home.join("versions")).chain([home.into(), home.join("local"), user]);
    let packages = homes.flat_map(|home| site_packages(&home));
    packages.flat_map(|folder| [folder.with_file_name("dist-packages"), folder]).chain([home.join("version")]).collect()
}

fn site_packages(home: &Path) -> impl Iterator<Item = PathBuf> + use<> {
    let is_python = |path: &PathBuf| path.file_name().is_some_and(|name| name.to_string_lossy().starts_with("py"));
    entries(home.join("lib")).filter(is_python).map(|version| version.join("site-packages"))
}
