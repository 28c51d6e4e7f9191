//! The user's own `config.toml`: agents, endpoints and the names of tokens.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::time::Duration;
use std::{fmt, io};

use bytesize::ByteSize;
use serde::{Deserialize, Serialize};

use crate::secret::is_variable_name;
use crate::{AgentConfig, ConfigError, LimitOverrides};

/// Variables that hold an account token or a model's key wherever they are set.
const ACCOUNT_VARIABLES: &[&str] = &[
    "ANTHROPIC_API_KEY",
    "ANTHROPIC_AUTH_TOKEN",
    "CLAUDE_CODE_OAUTH_TOKEN",
    "CODEX_API_KEY",
    "FORGEJO_TOKEN",
    "GEMINI_API_KEY",
    "GH_ENTERPRISE_TOKEN",
    "GH_TOKEN",
    "GITEA_TOKEN",
    "GITHUB_ENTERPRISE_TOKEN",
    "GITHUB_TOKEN",
    "GITLAB_TOKEN",
    "GOOGLE_API_KEY",
    "JIRA_API_TOKEN",
    "LINEAR_API_KEY",
    "OPENAI_API_KEY",
];

pub fn is_account_variable(name: &str) -> bool {
    ACCOUNT_VARIABLES.contains(&name)
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(default, deny_unknown_fields)]
pub struct UserConfig {
    /// Who plans, writes tests and implements.
    pub agent: Option<String>,
    /// Who reviews plans and diffs.
    pub reviewer: Option<String>,
    /// An agent for `plan`, `plan-review`, `tests`, `implement` or `review` alone, which wins over `agent` and `reviewer`.
    pub roles: BTreeMap<Role, String>,
    /// Agents, by the names that the other keys and the flags use.
    pub agents: BTreeMap<String, AgentConfig>,
    /// Whose review lets a pull request be marked ready. The default is `other-provider`.
    pub ready: Ready,
    /// A shell command that gets each run's outcome as JSON on stdin.
    pub notify: Option<String>,
    /// Where pull requests go. It is inferred from the remote for github.com and gitlab.com.
    pub forge: Option<ForgeConfig>,
    /// Linear or Jira, and how tickets are moved.
    pub tracker: TrackerConfig,
    /// What sandboxed commands may reach, where the defaults do not suit.
    pub sandbox: SandboxConfig,
    /// The bounds of each run, as in `proofrun.toml`, which wins.
    pub limits: LimitOverrides,
    /// How much room prepared checkouts and package caches may take.
    pub cache: CacheConfig,
    /// The Temporal service that `submit` and `worker` use.
    pub temporal: TemporalConfig,
    /// More variables that hold secrets, which the command at hand has a use for.
    #[serde(skip)]
    pub withheld: Vec<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(rename_all = "kebab-case")]
pub enum Role {
    Plan,
    PlanReview,
    Tests,
    Implement,
    Review,
}

impl Role {
    pub const ALL: [Self; 5] = [Self::Plan, Self::PlanReview, Self::Tests, Self::Implement, Self::Review];

    pub fn name(self) -> &'static str {
        match self {
            Self::Plan => "plan",
            Self::PlanReview => "plan-review",
            Self::Tests => "tests",
            Self::Implement => "implement",
            Self::Review => "review",
        }
    }

    /// Whether the role may edit the worktree.
    pub fn writes(self) -> bool {
        matches!(self, Self::Tests | Self::Implement)
    }

    pub fn reviews(self) -> bool {
        matches!(self, Self::PlanReview | Self::Review)
    }
}

impl fmt::Display for Role {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.pad(self.name())
    }
}

/// Whose review lets a pull request be marked ready.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(rename_all = "kebab-case")]
pub enum Ready {
    #[default]
    OtherProvider,
    AnyReviewer,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(deny_unknown_fields)]
pub struct ForgeConfig {
    /// Which software it runs. `forgejo` stands for `gitea`.
    pub kind: ForgeKind,
    /// The address that a browser opens. The token goes nowhere else.
    pub url: Option<String>,
    /// The variable that holds its token.
    pub token_env: Option<String>,
    /// The host that SSH remotes name, where it is not the one in `url`.
    pub ssh_host: Option<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(rename_all = "kebab-case")]
pub enum ForgeKind {
    Github,
    Gitlab,
    #[serde(alias = "forgejo")]
    Gitea,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(default, deny_unknown_fields)]
pub struct TrackerConfig {
    /// Whose tickets keys such as `ENG-123` name: Linear's, if none is given. Giving one also has labels looked up there.
    pub kind: Option<TrackerKind>,
    /// The Jira site.
    pub url: Option<String>,
    /// Where the API is, if not in its usual place.
    pub api_url: Option<String>,
    /// The Atlassian account that the token belongs to.
    pub email: Option<String>,
    /// The variable that holds its token.
    pub token_env: Option<String>,
    /// The state, or on a forge the label, that a ticket gets when its run starts.
    pub on_start: Option<String>,
    /// Likewise, once the work is delivered.
    pub on_delivery: Option<String>,
    /// Likewise, when the run stops.
    pub on_stop: Option<String>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(rename_all = "kebab-case")]
pub enum TrackerKind {
    #[default]
    Linear,
    Jira,
}

/// Folders and hosts that sandboxed commands may reach after all, and more folders that they may not.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(default, deny_unknown_fields)]
pub struct SandboxConfig {
    /// Absolute paths that commands may read.
    pub read: Vec<PathBuf>,
    /// Absolute paths that commands may write.
    pub write: Vec<PathBuf>,
    /// Absolute paths that no command may read, besides your home folder.
    pub hide: Vec<PathBuf>,
    /// Hosts that agent programs and a change's `prepare` may reach, besides the project's registries: `example.com`, `example.com:8443` or `*.example.com`.
    pub hosts: Vec<String>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(default, deny_unknown_fields)]
pub struct CacheConfig {
    /// Past this size, the caches that were used least recently are deleted. The default is `"10 GiB"`.
    #[serde(serialize_with = "write_size", deserialize_with = "read_size")]
    #[cfg_attr(test, schemars(with = "String"))]
    pub limit: ByteSize,
}

fn write_size<S: serde::Serializer>(size: &ByteSize, out: S) -> Result<S::Ok, S::Error> {
    out.collect_str(size)
}

fn read_size<'de, D: serde::Deserializer<'de>>(input: D) -> Result<ByteSize, D::Error> {
    let size = String::deserialize(input).ok().and_then(|text| text.trim().parse().ok());
    size.ok_or_else(|| serde::de::Error::custom("give a size with its unit, such as \"20 GB\""))
}

impl Default for CacheConfig {
    fn default() -> Self {
        Self { limit: ByteSize::gib(10) }
    }
}

/// How workers are reached. Keys and certificates are left to Temporal's own variables and file.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(default, deny_unknown_fields)]
pub struct TemporalConfig {
    /// Its host and port.
    pub address: Option<String>,
    /// The namespace that holds the workflows.
    pub namespace: Option<String>,
    /// The queue that tickets are submitted to, and that workers take them from.
    pub task_queue: Option<String>,
    /// How long a worker may be silent before its run goes to another.
    #[serde(with = "humantime_serde")]
    #[cfg_attr(test, schemars(with = "Option<String>"))]
    pub silence: Option<Duration>,
}

impl UserConfig {
    /// Reads the file, which need not exist.
    pub fn load(path: &Path) -> Result<Self, ConfigError> {
        let file = path.display().to_string();
        match std::fs::read(path) {
            Ok(bytes) => crate::error::parse(&file, &bytes, |config: &mut Self| config.check()),
            Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(Self::default()),
            Err(source) => Err(ConfigError::Unreadable { file, source }),
        }
    }

    fn check(&self) -> Result<(), String> {
        let SandboxConfig { read, write, hide, hosts } = &self.sandbox;
        crate::hosts::check(hosts).map_err(|problem| format!("[sandbox] {problem}"))?;
        if let Some(path) = read.iter().chain(write).chain(hide).find(|path| path.is_relative()) {
            return Err(format!("[sandbox] names {}; give an absolute path", path.display()));
        }
        if self.forge.as_ref().is_some_and(|forge| forge.kind == ForgeKind::Gitea && forge.url.is_none()) {
            return Err("[forge] needs the `url` of your Gitea or Forgejo".into());
        }
        // A token that was pasted here would be repeated by each error that says which variable to set.
        if self.token_variables().any(|name| !is_variable_name(name)) {
            return Err("`token_env` must give only the name of the token's variable, such as \"MY_TOKEN\"".into());
        }
        match (self.tracker.kind.unwrap_or_default(), &self.tracker.url, &self.tracker.email) {
            (TrackerKind::Jira, Some(_), Some(_)) | (TrackerKind::Linear, None, None) => {}
            (TrackerKind::Jira, ..) => return Err("[tracker] needs your Jira site's `url` and your `email`".into()),
            (TrackerKind::Linear, ..) => return Err("[tracker] has settings for Jira; add kind = \"jira\"".into()),
        }
        for (name, agent) in &self.agents {
            agent.check().map_err(|problem| format!("[agents.{name}] {problem}"))?;
        }
        if self.temporal.silence.is_some_and(|time| !(5..=3600).contains(&time.as_secs())) {
            return Err("temporal.silence must be from \"5s\" to \"1h\"".into());
        }
        self.limits.check()
    }

    /// Every variable that may hold a token or key of this user's.
    pub fn secret_variables(&self) -> Vec<String> {
        let keys = self.agents.values().filter_map(|agent| agent.api_key_env.clone());
        ACCOUNT_VARIABLES
            .iter()
            .map(|name| (*name).into())
            .chain(keys)
            .chain(self.token_variables().cloned())
            .chain(self.withheld.clone())
            .collect()
    }

    fn token_variables(&self) -> impl Iterator<Item = &String> {
        self.forge.iter().flat_map(|forge| &forge.token_env).chain(&self.tracker.token_env)
    }
}
