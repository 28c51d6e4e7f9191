//! The folders that proofrun owns.

use std::path::PathBuf;

use etcetera::BaseStrategy;
use serde::{Deserialize, Serialize};

use crate::ConfigError;

/// proofrun's folder under each XDG base directory. No sandboxed command can read any of them, apart
/// from the parts that it is handed.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Dirs {
    /// Journals, workspaces, receipts and the signing key.
    pub state: PathBuf,
    /// Prepared checkouts and package caches. Deleting it loses only time.
    pub cache: PathBuf,
    /// The user's `config.toml`.
    pub config: PathBuf,
}

impl Dirs {
    pub fn from_env() -> Result<Self, ConfigError> {
        let xdg = etcetera::base_strategy::Xdg::new().map_err(|_| ConfigError::NoHome)?;
        Ok(Self {
            state: xdg.state_dir().ok_or(ConfigError::NoHome)?.join("proofrun"),
            cache: xdg.cache_dir().join("proofrun"),
            config: xdg.config_dir().join("proofrun"),
        })
    }

    pub fn user_file(&self) -> PathBuf {
        self.config.join("config.toml")
    }

    pub fn signing_key(&self) -> PathBuf {
        self.state.join("keys/signing.key")
    }

    pub fn all(&self) -> [PathBuf; 3] {
        [self.state.clone(), self.cache.clone(), self.config.clone()]
    }
}
