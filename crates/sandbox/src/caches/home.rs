//! A stand-in for the home folder, for Landlock. There a hidden file still seems to exist, and libgit2,
//! with which Cargo fetches git dependencies, gives up on a settings file that it cannot open.

use std::path::Path;
use std::{fs, io};

use super::folder::link;
use crate::environment::{Variables, user_folder};
use crate::folders::real_folder;

/// Links to everything in the home folder but git's settings. With no such settings, none is needed.
pub(crate) fn without_git_settings(caches: &Path) -> io::Result<Variables> {
    let (Some(home), Some(config)) = (std::env::home_dir(), user_folder("XDG_CONFIG_HOME", ".config")) else {
        return Ok(Variables::new());
    };
    if !home.join(".gitconfig").exists() && !config.join("git/config").exists() {
        return Ok(Variables::new());
    }
    let mut variables = Variables::new();
    for (variable, theirs, place, left_out) in [
        ("HOME", home, "home", [".gitconfig", ".config"].as_slice()),
        ("XDG_CONFIG_HOME", config, "home/.config", &["git"]),
    ] {
        let ours = real_folder(caches, place)?;
        for entry in fs::read_dir(theirs).into_iter().flatten().flatten() {
            if !left_out.iter().any(|name| entry.file_name() == *name) {
                link(&entry.path(), &ours.join(entry.file_name()))?;
            }
        }
        variables.insert(variable.into(), ours.into());
    }
    Ok(variables)
}
