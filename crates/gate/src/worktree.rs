//! Gives a checkout that is not the gate's, such as an agent's, what its commands need.

use std::fs;
use std::path::{Path, PathBuf};

use proofrun_git::{Worktree, os_path};
use proofrun_languages::is_manifest;

use crate::error::{AtPath, Result};
use crate::executor::{BASE_TIMEOUT, Executor};
use crate::project::Component;
use crate::session::Session;
use crate::tree::Tree;
use crate::workspace::files::{clear, make_way};
use crate::workspace::install::prepare_or_borrow;
use crate::workspace::{Lane, Prepared, Workspace, standard_library};
use crate::{Project, Site, borrow};

/// Lock files of large projects stay well below this.
const MAX_MANIFEST_BYTES: u64 = 32 << 20;

pub(crate) fn has_work(project: &Project, site: &Site, dir: &Path) -> bool {
    let manifests = manifests_in(project, dir);
    let needs_any = |component: Component| {
        component.prepare_for(&manifests).is_some()
            || !component.config.copy.is_empty()
            || !component.borrowable(&site.checkout, &manifests).is_empty()
    };
    project.each_component().any(needs_any)
}

/// The base, with the manifests that `dir` holds now.
fn manifests_in(project: &Project, dir: &Path) -> Tree {
    let mut paths: Vec<_> = project.each_component().flat_map(|component| component.needs.manifests.clone()).collect();
    for component in project.each_component() {
        let names = fs::read_dir(component.dir(dir)).into_iter().flatten().flatten();
        let beside = names.filter_map(|entry| Some(component.config.join(entry.file_name().to_str()?)));
        paths.extend(beside.filter(|path| is_manifest(path) && !proofrun_languages::is_lock_file(path)));
    }
    let read = |path: String| {
        let on_disk = dir.join(os_path(&path));
        fs::symlink_metadata(&on_disk).ok().filter(|found| found.is_file() && found.len() < MAX_MANIFEST_BYTES)?;
        Some((path, Some(fs::read(on_disk).ok()?)))
    };
    project.base.edited(paths.into_iter().filter_map(read))
}

/// Whether the gate installs or compiles anything that a fresh checkout can copy.
pub(crate) fn has_files_to_copy(project: &Project) -> bool {
    standard_library::used(project).next().is_some()
        || project.components.iter().any(|component| component.prepare.is_some())
}

/// Fills a fresh checkout of the base from the gate's own, in which nothing of any change is left. If the installed
/// files cannot be moved, it gets the downloads, and runs `prepare` itself.
pub(crate) fn copy_prepared(session: &Session, dir: PathBuf, scratch: PathBuf) -> Result<()> {
    let is_copied = Prepared::of(&mut Workspace::new(session, Lane::Main))?.copy_to(&dir, &scratch)?;
    if is_copied { Ok(()) } else { install(Executor::new(session, dir, scratch)) }
}

/// An agent may have worked in the checkout, so its `prepare` is a change's.
pub(crate) fn provision(session: &Session, dir: PathBuf, scratch: PathBuf) -> Result<()> {
    install(Executor { timeout: Some(session.site.timeout.max(BASE_TIMEOUT)), ..Executor::new(session, dir, scratch) })
}

fn install(mut executor: Executor) -> Result<()> {
    let (site, project) = (executor.session.site, &executor.session.project);
    let manifests = manifests_in(project, &executor.root);
    // `prepare` may ask git for the project's version, and where the caller keeps its view is not known here.
    let folder = tempfile::tempdir_in(&site.git_dir).at(&site.git_dir)?;
    let worktree = Worktree::new(project.base.repo(), &executor.root, folder.path().join("index"));
    executor.readable = worktree.attach_view(&folder.path().join("view"), &site.base)?.readable;
    let outcome = project.each_component().try_for_each(|component| {
        borrow::copy(component, &site.checkout, &executor.root)?;
        // What is there was installed, or borrowed, for other manifests.
        component.needs.borrowable.iter().try_for_each(|installed| clear(&make_way(&executor.root, installed)?))?;
        prepare_or_borrow(&mut executor, component, &manifests).map(drop)
    });
    clear(&executor.root.join(".git"))?;
    outcome
}
