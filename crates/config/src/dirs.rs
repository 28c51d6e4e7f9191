//! The folders that proofrun owns.

use std::env;
use std::path::{Path, PathBuf};

use etcetera::BaseStrategy;
use serde::{Deserialize, Serialize};

use crate::ConfigError;

/// proofrun's folders. No sandboxed command can read any of them, apart from the parts that it is handed.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Dirs {
    /// Journals, workspaces, receipts and the signing key.
    pub state: PathBuf,
    /// Prepared checkouts and package caches. Deleting it loses only time.
    pub cache: PathBuf,
    /// The user's `config.toml`.
    pub config: PathBuf,
    /// Where a project's commands run, unless the user has set the XDG folders. By default those lie below a folder whose
    /// name starts with a dot, and many programs refuse or skip a file with such a path.
    pub checkouts: PathBuf,
    /// The agents' worktrees, unless each is in its run's folder.
    pub worktrees: Option<PathBuf>,
}

impl Dirs {
    pub fn from_env() -> Result<Self, ConfigError> {
        let xdg = etcetera::base_strategy::Xdg::new().map_err(|_| ConfigError::NoHome)?;
        let checkouts = xdg.home_dir().join("proofrun-checkouts");
        let unless_set = |variable: &str, name: &str| {
            env::var_os(variable).is_none_or(|value| Path::new(&value).is_relative()).then(|| checkouts.join(name))
        };
        Ok(Self {
            state: xdg.state_dir().ok_or(ConfigError::NoHome)?.join("proofrun"),
            cache: unless_set("XDG_CACHE_HOME", "gate").unwrap_or_else(|| xdg.cache_dir().join("proofrun")),
            config: xdg.config_dir().join("proofrun"),
            worktrees: unless_set("XDG_STATE_HOME", "agents"),
            checkouts,
        })
    }

    pub fn user_file(&self) -> PathBuf {
        self.config.join("config.toml")
    }

    pub fn signing_key(&self) -> PathBuf {
        self.state.join("keys/signing.key")
    }

    pub fn all(&self) -> [PathBuf; 4] {
        [&self.state, &self.cache, &self.config, &self.checkouts].map(PathBuf::clone)
    }
}
