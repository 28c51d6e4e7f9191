//! Fills other checkouts from one that shows the prepared base.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use proofrun_languages::{is_lock_file, is_manifest};

use super::Workspace;
use super::install::Install;
use super::open::Open;
use super::slot::Lane;
use crate::error::{AtPath, Result};
use crate::relocate::Home;
use crate::session::Session;

/// It holds its workspace still, so several copies can be made side by side.
pub(crate) struct Prepared<'w, 's> {
    session: &'s Session<'s>,
    install: &'w Install,
    home: Home,
}

impl<'w, 's> Prepared<'w, 's> {
    pub(crate) fn of(workspace: &'w mut Workspace<'s>) -> Result<Self> {
        workspace.show_base()?;
        let (session, Open { executor, saved, .. }) = (workspace.session, workspace.open()?);
        let home = Home::new(&executor.root, &executor.scratch, saved.builds.caches.clone())?;
        Ok(Self { session, install: &saved.install, home })
    }

    /// Unless that checkout has an install which serves the base.
    pub(crate) fn copy_to_lane(&self, lane: Lane) -> Result<()> {
        Open::new(self.session, lane, Some(self)).map(drop)
    }

    /// No tracked file is copied, so none that `prepare` wrote or made executable may matter to the tests.
    pub(super) fn copy_whole_install(&self, root: &Path, scratch: &Path) -> Result<Option<Install>> {
        let mut written = self.install.written.altered.iter().chain(&self.install.written.touched);
        let is_whole = written.all(|path| is_lock_file(path) || is_manifest(path));
        Ok((is_whole && self.copy_to(root, scratch)?).then(|| self.install.clone()))
    }

    /// Gives a fresh checkout of the base the downloads and, if they can be moved, the installed files. Says whether they can.
    pub(crate) fn copy_to(&self, root: &Path, scratch: &Path) -> Result<bool> {
        let (ours, theirs) = (&self.home, Home::new(root, scratch, Vec::new())?);
        let question = ("mentions", &ours.root, self.install.time);
        let mentions: Option<BTreeSet<PathBuf>> = match self.session.recall(&question) {
            Some(known) => known,
            None => {
                // A file that cannot be read cannot be copied either.
                let found = ours.mentions(&theirs).ok().flatten();
                self.session.remember(&question, &found)?;
                found
            }
        };
        ours.copy_caches(&theirs).at(scratch)?;
        match mentions.filter(|texts| texts.is_empty() || (ours.is_plain() && theirs.is_plain())) {
            Some(mentions) => ours.copy_installed(&theirs, &mentions).at(root).map(|()| true),
            None => Ok(false),
        }
    }
}
