//! One prepared checkout of the base, from which every run's worktree gets its dependencies.
//!
//! Only `prepare` ever runs in it, so no run can leave anything there for another.

use std::collections::BTreeSet;
use std::fs;
use std::path::{Path, PathBuf};
use std::time::Duration;

use proofrun_git::Worktree;
use proofrun_sandbox::Policy;
use serde::{Deserialize, Serialize};

use crate::bench::files::clear;
use crate::bench::go;
use crate::error::{AtPath, Result};
use crate::place::Place;
use crate::relocate::Home;
use crate::session::Session;
use crate::store;

const QUESTION: &str = "stock";
/// How long the downloads of earlier bases stay. Every run gets a copy of them.
const DOWNLOADS_KEPT: Duration = Duration::from_secs(7 * 24 * 60 * 60);

#[derive(Serialize, Deserialize)]
struct Stocked {
    /// See [`Home::mentions`].
    mentions: Option<BTreeSet<PathBuf>>,
}

/// Fills a fresh checkout of the base. Returns whether that is all; otherwise it has the downloads for its own `prepare`.
pub(crate) fn supply(session: &Session, dir: &Path, scratch: &Path) -> Result<bool> {
    let folder = session.home.join("stock");
    let (_, _lock) = session.lock_any(&[folder.with_extension("lock")])?;
    let (ours, theirs) = (home(&folder.join("work"), &folder.join("scratch"))?, home(dir, scratch)?);

    // The folder is shared by every base, and says whose it is now.
    let (label, key) = (folder.join("label.json"), session.result_path(&QUESTION));
    let known = session.recall(&QUESTION).filter(|_| store::load::<PathBuf>(&label).as_ref() == Some(&key));
    let Stocked { mentions } = match known {
        Some(known) => known,
        None => {
            clear(&label)?;
            prepare(session, &folder, &ours)?;
            // A file that cannot be read cannot be copied either.
            let stocked = Stocked { mentions: ours.mentions(&theirs).ok().flatten() };
            session.remember(&QUESTION, &stocked)?;
            store::save(&label, &key)?;
            stocked
        }
    };
    ours.copy_caches(&theirs).at(scratch)?;
    let Some(mentions) = mentions.filter(|texts| texts.is_empty() || (ours.is_plain() && theirs.is_plain())) else {
        return Ok(false);
    };
    ours.copy_installed(&theirs, &mentions).at(dir)?;
    Ok(true)
}

fn home(root: &Path, scratch: &Path) -> Result<Home> {
    let real = |path: &Path| fs::create_dir_all(path).and_then(|()| path.canonicalize()).at(path);
    Ok(Home { root: real(root)?, scratch: real(scratch)? })
}

fn prepare(session: &Session, folder: &Path, home: &Home) -> Result<()> {
    let (site, project) = (session.site, &session.project);
    clear(&home.root)?;
    home.outside_environments().collect::<Vec<_>>().iter().try_for_each(|environment| clear(environment))?;
    let begun = fs::metadata(&home.scratch).and_then(|found| found.created());
    if begun.is_ok_and(|begun| begun.elapsed().is_ok_and(|age| age > DOWNLOADS_KEPT)) {
        clear(&home.scratch)?;
    }
    let worktree = Worktree::new(project.base.repo(), &home.root, folder.join("index"));
    worktree.reset(project.base.base_id())?;
    let mut place = Place::new(session, home.root.clone(), home.scratch.clone());
    place.view = Some(worktree.attach_view(&folder.join("view"), &site.base)?);
    let caches = Policy::new(&home.scratch).caches();
    clear(&caches.go_build())?;
    go::seed(session, &caches)?;
    for part in project.parts() {
        place.furnish(part)?;
        place.prepare(part, part.prepare(&site.checkout))?;
    }
    clear(&home.scratch.join("tmp"))
}
