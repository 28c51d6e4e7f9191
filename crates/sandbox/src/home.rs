//! The private home folder that a command gets in place of the user's.
//!
//! It lies in the policy's scratch folder and lasts as long as that does. Whatever the command may see of the user's
//! home has a link at the same place in it, so that `~/.rustup` still leads to the toolchain.

use std::ffi::OsStr;
use std::path::{Path, PathBuf};

use proofrun_languages::ecosystem::{Ecosystem, user_folder};
use proofrun_model::entries;

use crate::environment::Variables;
use crate::error::At;
use crate::layout::{Layout, resolve};
use crate::trees::real_folder;
use crate::{Folder, Policy, SandboxError, credentials};

pub(crate) const NAME: &str = "home";

/// Readies the folder, and points `env` at it.
pub(crate) fn prepare(policy: &Policy, layout: &Layout, env: &mut Variables) -> Result<(), SandboxError> {
    let home = real_folder(&policy.scratch, NAME).at(&policy.scratch)?;
    let scratch = Folder::create(policy.scratch.clone()).at(&policy.scratch)?;
    for (place, target) in links(layout) {
        // An earlier command may have put something of its own there, which then stays.
        let _ = scratch.link(Path::new(NAME).join(place), &target);
    }
    env.retain(|name, _| name != "XDG_CONFIG_HOME" && name != "XDG_DATA_HOME");
    let own = Ecosystem::all().filter_map(|it| it.packages.home_variables).flat_map(|variables| variables(&home));
    own.for_each(|(name, value)| env.entry(name.into()).or_default().push(value));
    env.insert("HOME".into(), home.into());
    Ok(())
}

/// The user's path for a place in a home folder, such as `.config/pip/pip.conf`.
pub(crate) fn users(place: impl AsRef<Path>) -> Option<PathBuf> {
    let place = place.as_ref();
    let moved = credentials::folders()
        .find_map(|(variable, default)| Some((user_folder(variable, default)?, place.strip_prefix(default).ok()?)));
    moved.map(|(folder, rest)| folder.join(rest)).or_else(|| Some(std::env::home_dir()?.join(place)))
}

/// Each place in the private home, and the visible path of the user's that it stands for.
fn links(layout: &Layout) -> Vec<(PathBuf, PathBuf)> {
    let places = credentials::folders().map(|(_, default)| default).chain([""]);
    let roots: Vec<_> = places.filter_map(|place| Some((resolve(&users(place)?)?.path, place))).collect();
    let shown = layout.rules.keys().chain(layout.links.keys()).filter(|path| {
        resolve(path)
            .is_some_and(|found| layout.access(&found.path).visible() && !layout.hides_something_in(&found.path))
    });
    let linked = shown.filter_map(|path| {
        let (above, _) = path.ancestors().skip(1).find_map(|above| layout.rules.get_key_value(above))?;
        let (root, place) = roots.iter().find(|(root, _)| root == above)?;
        Some((Path::new(place).join(path.strip_prefix(root).ok()?), path.clone()))
    });
    linked.collect()
}

/// What a policy opens by naming `path`. The home folder stands for its ordinary entries: its dotfiles, where logins
/// are kept, must be named one by one, and so must those that are `hidden`.
pub(crate) fn opened(path: &Path, hidden: &[PathBuf]) -> Vec<PathBuf> {
    if std::env::home_dir().is_none_or(|home| home != path) {
        return vec![path.into()];
    }
    let is_ordinary = |name: &OsStr| !name.as_encoded_bytes().starts_with(b".") && name != "Library";
    entries(path).filter(|entry| entry.file_name().is_some_and(is_ordinary) && !hidden.contains(entry)).collect()
}
