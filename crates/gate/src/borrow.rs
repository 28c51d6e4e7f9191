//! Lends a checkout the user's installed dependencies where it cannot install its own, and copies the ignored files that its tests need.

use std::os::unix::fs::symlink;
use std::path::{Path, PathBuf};
use std::{env, fs, io};

use proofrun_git::os_path;
use proofrun_languages::Ecosystem;
use proofrun_model::Finding;

use crate::error::{AtPath, Result};
use crate::project::Component;
use crate::workspace::files::{clear, make_way};

/// Tools write here while tests run, so the borrower gets its own. Each language adds to these.
const WRITTEN: [&str; 3] = [".cache", ".tmp", ".lock"];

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
        if Ecosystem::list(|it| it.builds.written_in_packages).chain(WRITTEN).any(|written| written == name) {
            continue;
        }
        if Ecosystem::lists(|it| it.builds.package_groups, &name) && entry.file_type()?.is_dir() {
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
    let installed = |folder: &Path| Ecosystem::is_package_folder(folder) || Ecosystem::is_virtual_environment(folder);
    (!target.ancestors().any(installed)).then(|| path.into())
}

/// Virtual environments inside the user's checkout that are on `PATH`, under whatever name.
pub(crate) fn activated(checkout: &Path, path: &str) -> Vec<PathBuf> {
    let homes = env::split_paths(path).filter_map(|programs| programs.parent().map(Path::to_owned));
    homes
        .filter(|home| home.starts_with(checkout) && home != checkout && Ecosystem::is_virtual_environment(home))
        .collect()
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
