//! Lends a checkout the user's installed dependencies where it cannot install its own, and copies the ignored files that its tests need.

use std::os::unix::fs::symlink;
use std::path::{Path, PathBuf};
use std::{env, fs, io};

use proofrun_git::os_path;
use proofrun_model::Finding;

use crate::error::{AtPath, Result};
use crate::project::Component;
use crate::workspace::files::{clear, make_way};

/// Tools write here while tests run, so the borrower gets its own.
const WRITTEN: &[&str] = &[".cache", ".vite", ".vite-temp", ".vitest", ".tmp", ".lock"];

/// Makes `folder` of the checkout at `root` a real folder of links into the user's.
pub(crate) fn lend(checkout: &Path, root: &Path, folder: &str) -> Result<()> {
    let (theirs, ours) = (checkout.join(os_path(folder)), make_way(root, folder)?);
    clear(&ours)?;
    link_entries(&theirs, &ours, checkout, root).at(&ours)
}

fn link_entries(theirs: &Path, ours: &Path, checkout: &Path, root: &Path) -> io::Result<()> {
    fs::create_dir_all(ours)?;
    for entry in fs::read_dir(theirs)? {
        let entry = entry?;
        let (name, link) = (entry.file_name().to_string_lossy().into_owned(), ours.join(entry.file_name()));
        if WRITTEN.contains(&name.as_str()) {
            continue;
        }
        if (name.starts_with('@') || name == ".bin") && entry.file_type()?.is_dir() {
            link_entries(&entry.path(), &link, checkout, root)?;
        } else {
            symlink(own_package(&entry.path(), checkout).map_or(entry.path(), |path| root.join(path)), link)?;
        }
    }
    Ok(())
}

/// Where a link to a package of the repository's own workspace leads. It has to lead to the tree under test.
fn own_package(link: &Path, checkout: &Path) -> Option<PathBuf> {
    let target = link.canonicalize().ok()?;
    let path = target.strip_prefix(checkout).ok()?;
    let installed = |folder: &Path| folder.ends_with("node_modules") || folder.join("pyvenv.cfg").is_file();
    (!target.ancestors().any(installed)).then(|| path.into())
}

/// Virtual environments inside the user's checkout that are on `PATH`, under whatever name.
pub(crate) fn activated(checkout: &Path, path: &str) -> Vec<PathBuf> {
    let homes = env::split_paths(path).filter_map(|programs| programs.parent().map(Path::to_owned));
    homes.filter(|home| home.starts_with(checkout) && home != checkout && home.join("pyvenv.cfg").is_file()).collect()
}

/// The blind spot of a borrowed folder.
pub(crate) fn note(folder: &str, why: &str) -> Finding {
    Finding::blind(format!("`{folder}` was borrowed from your checkout, so a fresh install may give other results"))
        .excerpt(why)
        .help("give the component a `prepare` that works, in proofrun.toml")
}

/// The same for a component that installs nothing, and finds its programs in such an environment.
pub(crate) fn activated_note(component: Component, checkout: &Path) -> Option<Finding> {
    let environments = activated(checkout, &env::var("PATH").ok().filter(|_| component.config.prepare.is_none())?);
    let is_used =
        |home: &&PathBuf| component.needs.programs.iter().any(|program| home.join("bin").join(program).exists());
    let folder = environments.iter().find(is_used)?.strip_prefix(checkout).ok()?;
    Some(note(&folder.to_string_lossy(), "it is on PATH, and the component has no `prepare`"))
}

/// The `site-packages` folders below a Python installation or virtual environment.
pub(crate) fn site_packages(home: &Path) -> impl Iterator<Item = PathBuf> + use<> {
    let versions = fs::read_dir(home.join("lib")).into_iter().flatten().flatten();
    let python = versions.filter(|entry| entry.file_name().to_string_lossy().starts_with("py"));
    python.map(|entry| entry.path().join("site-packages"))
}

/// The folders of the checkout, from its root, that editable installs in a virtual environment put on the import path.
pub(crate) fn editable_sources(environment: &Path, checkout: &Path) -> Vec<PathBuf> {
    let mut sources = Vec::new();
    for entry in site_packages(environment).filter_map(|folder| fs::read_dir(folder).ok()).flatten().flatten() {
        let name = entry.file_name().to_string_lossy().into_owned();
        let is_finder = name.starts_with("__editable__") && name.ends_with("_finder.py");
        let Some(text) = (is_finder || name.ends_with(".pth")).then(|| fs::read_to_string(entry.path()).ok()).flatten()
        else {
            continue;
        };
        // A finder of setuptools maps each package to its own folder, and a `.pth` file lists their parents.
        let mapping = text.lines().filter(|line| is_finder && line.starts_with("MAPPING"));
        let packages = mapping.flat_map(|line| line.split(['\'', '"'])).filter_map(|path| Path::new(path).parent());
        let folders = packages.chain(text.lines().map(Path::new));
        sources.extend(folders.filter_map(|folder| folder.strip_prefix(checkout).ok()).map(Path::to_owned));
    }
    sources.sort();
    sources.dedup();
    sources
}

/// Each file of a component's `copy`, from the repository's root. What the user's checkout lacks is left out.
pub(crate) fn copied_files(component: Component, checkout: &Path) -> Vec<PathBuf> {
    let walk =
        |path: String| walkdir::WalkDir::new(checkout.join(os_path(&path))).follow_links(true).sort_by_file_name();
    let files = component.copies().flat_map(walk).flatten().filter(|entry| entry.file_type().is_file());
    files.filter_map(|entry| Some(entry.path().strip_prefix(checkout).ok()?.to_owned())).collect()
}

pub(crate) fn copy(component: Component, checkout: &Path, root: &Path) -> Result<()> {
    for path in copied_files(component, checkout) {
        let name = path.to_string_lossy();
        if !component.is_tracked(&name) {
            let target = make_way(root, &name)?;
            clear(&target)?;
            fs::copy(checkout.join(&path), &target).at(&target)?;
        }
    }
    Ok(())
}
