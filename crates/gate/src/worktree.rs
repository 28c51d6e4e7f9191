//! Gives a checkout that is not the gate's, such as an agent's, what its commands need.

use std::fs;
use std::path::{Path, PathBuf};

use proofrun_git::{Worktree, os_path};
use proofrun_runners::is_manifest;

use crate::bench::files::clear;
use crate::bench::go;
use crate::error::{AtPath, Result};
use crate::place::Place;
use crate::project::Part;
use crate::session::Session;
use crate::tree::Tree;
use crate::{Project, Site, stock};

/// Lock files of large projects stay well below this.
const MAX_MANIFEST_BYTES: u64 = 32 << 20;

pub(crate) fn has_work(project: &Project, site: &Site, dir: &Path) -> bool {
    let is_furnished = |part: Part| !part.component.copy.is_empty() || !part.lent(&site.checkout).is_empty();
    if project.parts().any(|part| part.component.prepare.is_some() || is_furnished(part)) {
        return true;
    }
    let manifests = manifests_in(project, dir);
    project.parts().any(|part| part.prepare_again(&manifests, false).is_some())
}

/// The base, with the manifests that `dir` holds now.
fn manifests_in(project: &Project, dir: &Path) -> Tree {
    let mut paths: Vec<_> = project.parts().flat_map(|part| part.needs.manifests.clone()).collect();
    for part in project.parts() {
        let names = fs::read_dir(part.dir(dir)).into_iter().flatten().flatten();
        let beside = names.filter_map(|entry| Some(part.component.join(entry.file_name().to_str()?)));
        paths.extend(beside.filter(|path| is_manifest(path) && !proofrun_runners::is_lock_file(path)));
    }
    let read = |path: String| {
        let place = dir.join(os_path(&path));
        fs::symlink_metadata(&place).ok().filter(|found| found.is_file() && found.len() < MAX_MANIFEST_BYTES)?;
        Some((path, Some(fs::read(place).ok()?)))
    };
    project.base.edited(paths.into_iter().filter_map(read))
}

/// Whether a fresh checkout has anything to gain from the shared stock.
pub(crate) fn is_stocked(project: &Project, site: &Site) -> bool {
    !site.no_cache && (go::is_used(project) || project.parts().any(|part| part.prepare(&site.checkout).is_some()))
}

pub(crate) fn stock(session: &Session, dir: PathBuf, scratch: PathBuf) -> Result<()> {
    if stock::supply(session, &dir, &scratch)? { Ok(()) } else { provision(session, dir, scratch) }
}

pub(crate) fn provision(session: &Session, dir: PathBuf, scratch: PathBuf) -> Result<()> {
    let (site, project) = (session.site, &session.project);
    let manifests = manifests_in(project, &dir);
    let mut place = Place::new(session, dir, scratch);
    // `prepare` may ask git for the project's version, and where the caller keeps its view is not known here.
    let folder = tempfile::tempdir_in(&site.git_dir).at(&site.git_dir)?;
    let worktree = Worktree::new(project.base.repo(), &place.root, folder.path().join("index"));
    place.view = Some(worktree.attach_view(&folder.path().join("view"), &site.base)?);
    let outcome = project.parts().try_for_each(|part| {
        place.furnish(part)?;
        let again = part.prepare_again(&manifests, !part.lent(&site.checkout).is_empty());
        if again.is_some() {
            place.give_back(part)?;
        }
        place.prepare(part, again.as_deref().or(part.prepare(&site.checkout)))
    });
    clear(&place.root.join(".git"))?;
    outcome
}
