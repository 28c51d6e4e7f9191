//! A worker's own clones, one for each remote. Its runs share them, and with that their baselines and environments.

use std::fs::{self, File};
use std::path::PathBuf;

use proofrun_git::{Checkout, user_git};
use proofrun_sandbox::{Cancel, remove_tree};
use sha2::{Digest, Sha256};

use super::links::{origin, unusable};
use crate::{DriveError, Host, Result};

impl Host {
    /// Makes or updates the clone of `url`, and leaves it at the tip of the remote's default branch.
    pub fn fresh_clone(&self, url: &str, cancel: &Cancel) -> Result<PathBuf> {
        let (clones, name) = (self.dirs.state.join("clones"), hex::encode(&Sha256::digest(url)[..8]));
        // It makes the state folder, for this user alone.
        self.journal()?;
        let turn = fs::create_dir_all(&clones).and_then(|()| File::create(clones.join(format!("{name}.lock"))));
        let _turn = turn.and_then(|file| file.lock().map(|()| file)).map_err(DriveError::at(&clones))?;
        let (clone, services) = (clones.join(&name), self.services(cancel)?);
        if !clone.is_dir() {
            let draft = format!("{name}.new");
            let (unfinished, place) = (clones.join(&draft), clones.clone());
            remove_tree(&unfinished).map_err(DriveError::at(&unfinished))?;
            services.any_remote(url, url, move || user_git(&place)).clone_into(&draft)?;
            fs::rename(&unfinished, &clone).map_err(DriveError::at(&clone))?;
        }
        let checkout = Checkout::discover(&clone)?;
        let usual = checkout.default_branch()?.map(|branch| branch.name);
        let Some(tip) = origin(&services, &checkout)?.fetch_default(usual.as_deref())? else {
            // A clone of an empty repository would never learn of its first branch.
            if usual.is_none() {
                remove_tree(&clone).map_err(DriveError::at(&clone))?;
            }
            return Err(unusable(format!("{url} has no default branch; push one first")));
        };
        checkout.force_to(&tip)?;
        Ok(checkout.root)
    }
}
