//! A copy of a repository as it was at one commit.

use std::fs;
use std::path::Path;

use crate::process::{self, Call};
use crate::{Checkout, GitError, Result};

impl Checkout {
    /// Makes a repository in the new folder `dir` that holds `commit`, its ancestors and their tags.
    ///
    /// It has no other object of `source`, borrows none, and has no remote. Both paths must be absolute.
    pub fn copy_up_to(source: &Path, commit: &str, dir: &Path) -> Result<()> {
        fs::create_dir_all(dir).map_err(GitError::at(dir))?;
        let git = |words| Call::new(process::as_user(dir), words);
        let format = if commit.len() == 64 { "--object-format=sha256" } else { "--object-format=sha1" };
        git("init --quiet --template= --initial-branch=main").arg(format).run()?;
        git("fetch --quiet --update-head-ok --update-shallow --no-write-fetch-head --no-recurse-submodules --no-auto-gc --")
            .arg(source)
            .arg(format!("{commit}:refs/heads/main"))
            .run()?;
        git("reset --quiet --hard").run()
    }
}
