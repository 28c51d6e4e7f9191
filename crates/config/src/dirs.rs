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
    /// Whether agents work below `checkouts`, since the user has not set the state's folder.
    pub has_default_state: bool,
}

impl Dirs {
    pub fn from_env() -> Result<Self, ConfigError> {
        let xdg = etcetera::base_strategy::Xdg::new().map_err(|_| ConfigError::NoHome)?;
        let checkouts = xdg.home_dir().join("proofrun-checkouts");
        let is_set = |variable: &str| env::var_os(variable).is_some_and(|value| Path::new(&value).is_absolute());
        Ok(Self {
            state: xdg.state_dir().ok_or(ConfigError::NoHome)?.join("proofrun"),
            cache: if is_set("XDG_CACHE_HOME") { xdg.cache_dir().join("proofrun") } else { checkouts.join("gate") },
            config: xdg.config_dir().join("proofrun"),
            has_default_state: !is_set("XDG_STATE_HOME"),
            checkouts,
        })
    }

    pub fn user_file(&self) -> PathBuf {
        self.config.join("config.toml")
    }

    pub fn worktrees(&self) -> PathBuf {
        self.checkouts.join("agents")
    }

    pub fn signing_key(&self) -> PathBuf {
        self.state.join("keys/signing.key")
    }

    pub fn all(&self) -> [PathBuf; 4] {
        [&self.state, &self.cache, &self.config, &self.checkouts].map(PathBuf::clone)
    }
}
