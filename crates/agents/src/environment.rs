//! The variables in which agents, keys and logins are looked for.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

/// A copy of proofrun's environment. Nothing else in this crate reads the real one, so a test can make its own.
#[derive(Clone, Default)]
pub struct Environment(BTreeMap<String, String>);

impl Environment {
    pub fn of_process() -> Self {
        std::env::vars_os().filter_map(|(name, value)| name.into_string().ok().zip(value.into_string().ok())).collect()
    }

    /// The value, less the line end that a key read from a file brings along. An empty variable counts as unset.
    pub(crate) fn get(&self, name: &str) -> Option<&str> {
        self.0.get(name).map(|value| value.trim()).filter(|value| !value.is_empty())
    }

    pub(crate) fn set(&mut self, name: &str, value: &str) {
        self.0.insert(name.into(), value.into());
    }

    /// Those of `names` that are set, with their values.
    pub(crate) fn select(&self, names: impl IntoIterator<Item = impl AsRef<str>>) -> BTreeMap<String, String> {
        names.into_iter().filter_map(|name| Some((name.as_ref().into(), self.get(name.as_ref())?.into()))).collect()
    }

    /// The folder that `variable` names, or else `fallback` in the home folder.
    pub(crate) fn folder(&self, variable: &str, fallback: &str) -> Option<PathBuf> {
        self.get(variable).map(PathBuf::from).or_else(|| Some(self.home()?.join(fallback)))
    }

    pub(crate) fn home(&self) -> Option<&Path> {
        self.get("HOME").map(Path::new)
    }

    /// Finds a program as a shell would, but never through a relative part of PATH: a repository could fill that.
    pub(crate) fn which(&self, program: &Path) -> Option<PathBuf> {
        let folders = std::env::split_paths(self.get("PATH").unwrap_or_default()).filter(|folder| folder.is_absolute());
        let path = std::env::join_paths(folders).ok()?;
        let program = match (program.strip_prefix("~"), self.home()) {
            (Ok(rest), Some(home)) => home.join(rest),
            _ => program.into(),
        };
        which::which_in(program, Some(path), std::env::current_dir().ok()?).ok()
    }
}

impl<Name: Into<String>, Value: Into<String>> FromIterator<(Name, Value)> for Environment {
    fn from_iter<I: IntoIterator<Item = (Name, Value)>>(pairs: I) -> Self {
        Self(pairs.into_iter().map(|(name, value)| (name.into(), value.into())).collect())
    }
}
