//! The two configuration files of proofrun, and where it keeps its state.
//!
//! A repository's `proofrun.toml` says how to build and test it. Only the user's own file can name
//! agents, endpoints and tokens, so that a repository cannot redirect a key.

mod agent;
mod dirs;
mod error;
mod hosts;
mod limits;
#[cfg(test)]
mod reference;
mod repo;
mod secret;
mod text;
mod user;

pub use agent::{AgentConfig, AgentKind, Price};
pub use dirs::Dirs;
pub use error::ConfigError;
pub use limits::{LimitOverrides, Limits};
pub use repo::{Component, Network, REPO_FILE, RepoConfig};
pub use text::decode;
pub use user::{
    CacheConfig, ForgeConfig, ForgeKind, Ready, Role, SandboxConfig, TemporalConfig, TrackerConfig, TrackerKind,
    UserConfig, is_account_variable,
};
