//! One `[agents.NAME]` table of the user's file.

use std::fmt;
use std::path::PathBuf;
use std::time::Duration;

use serde::{Deserialize, Serialize};

use crate::secret::is_variable_name;

/// Tokens for forges and trackers, which no agent is ever given.
const NEVER_PASSED: &[&str] = &["GH_", "GITHUB_", "GITLAB_", "GITEA_", "FORGEJO_", "JIRA_", "LINEAR_"];

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(deny_unknown_fields)]
pub struct AgentConfig {
    /// How proofrun talks to it.
    pub kind: AgentKind,
    /// Where the model's API is, if not in its usual place.
    pub base_url: Option<String>,
    /// The model to ask for.
    pub model: Option<String>,
    /// The variable that holds its key.
    pub api_key_env: Option<String>,
    /// Who makes the model. It is inferred where it can be.
    pub provider: Option<String>,
    /// The program and its arguments, for `command` and `acp`.
    #[serde(default)]
    pub command: Vec<String>,
    /// The executable, for `claude-code` and `codex`.
    pub program: Option<PathBuf>,
    /// More variables that the agent's program is given.
    #[serde(default)]
    pub env: Vec<String>,
    /// More hosts that its program may reach. With this key, a `command` or unknown ACP agent is behind the allow list too.
    pub hosts: Option<Vec<String>>,
    /// What the model costs, where proofrun's own table does not say.
    pub price: Option<Price>,
    /// The size of the model's context, which the built-in loop stays within.
    pub context_tokens: Option<u64>,
    /// The longest reply that the built-in loop asks for.
    pub output_tokens: Option<u64>,
    /// How long the built-in loop waits on a silent server before it asks again.
    #[serde(default, with = "humantime_serde")]
    #[cfg_attr(test, schemars(with = "Option<String>"))]
    pub stall: Option<Duration>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(rename_all = "kebab-case")]
pub enum AgentKind {
    #[default]
    Openai,
    Anthropic,
    ClaudeCode,
    Codex,
    Acp,
    Command,
}

/// US dollars for a million tokens.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(deny_unknown_fields)]
pub struct Price {
    /// For tokens that the model reads.
    pub input: f64,
    /// For tokens that it writes.
    pub output: f64,
    /// For tokens that come from its cache.
    pub cache_read: Option<f64>,
    /// For tokens that go into its cache.
    pub cache_write: Option<f64>,
}

impl AgentKind {
    /// The keys that mean something for this kind, besides those that every kind takes.
    fn keys(self) -> &'static [&'static str] {
        match self {
            Self::Openai | Self::Anthropic => &["base_url", "price", "context_tokens", "output_tokens", "stall"],
            Self::ClaudeCode | Self::Codex => &["base_url", "price", "program", "env", "hosts"],
            Self::Acp => &["base_url", "price", "command", "env", "hosts"],
            Self::Command => &["command", "env", "hosts"],
        }
    }
}

impl fmt::Display for AgentKind {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.serialize(out)
    }
}

impl AgentConfig {
    /// An agent of `kind` with nothing else said.
    pub fn of(kind: AgentKind) -> Self {
        Self { kind, ..Self::default() }
    }

    pub(crate) fn check(&self) -> Result<(), String> {
        self.check_keys()?;
        crate::hosts::check(self.hosts.as_deref().unwrap_or_default())?;
        let texts = [("model", &self.model), ("provider", &self.provider)];
        if let Some((key, _)) = texts.iter().find(|(_, text)| text.as_ref().is_some_and(|text| text.trim().is_empty()))
        {
            return Err(format!("has an empty `{key}`; fill it in or leave it out"));
        }
        if self.base_url.as_ref().is_some_and(|url| !url.starts_with("http://") && !url.starts_with("https://")) {
            return Err("needs a `base_url` that starts with http:// or https://".into());
        }
        // The value is not repeated: it may be the key itself, pasted in by mistake.
        if self.api_key_env.iter().chain(&self.env).any(|name| !is_variable_name(name)) {
            return Err("must give only the names of variables in `api_key_env` and `env`, such as \"MY_KEY\"".into());
        }
        if let Some(name) = self.api_key_env.iter().chain(&self.env).find(|name| is_forge_or_tracker_token(name)) {
            return Err(format!("names {name}, an account token that no agent is given; use another variable"));
        }
        let prices = self.price.iter().flat_map(|p| [Some(p.input), Some(p.output), p.cache_read, p.cache_write]);
        if prices.flatten().any(|price| !(price.is_finite() && price >= 0.0)) {
            return Err("needs each `price` in US dollars for a million tokens, zero or more".into());
        }
        if [self.context_tokens, self.output_tokens].contains(&Some(0)) || self.stall == Some(Duration::ZERO) {
            return Err("needs `context_tokens`, `output_tokens` and `stall` to be more than zero".into());
        }
        Ok(())
    }

    fn check_keys(&self) -> Result<(), String> {
        let (kind, keys) = (self.kind, self.kind.keys());
        let given = [
            ("base_url", self.base_url.is_some()),
            ("command", !self.command.is_empty()),
            ("program", self.program.is_some()),
            ("env", !self.env.is_empty()),
            ("hosts", self.hosts.is_some()),
            ("price", self.price.is_some()),
            ("context_tokens", self.context_tokens.is_some()),
            ("output_tokens", self.output_tokens.is_some()),
            ("stall", self.stall.is_some()),
        ];
        if let Some((key, _)) = given.iter().find(|(key, given)| *given && !keys.contains(key)) {
            let keys = keys.join(", ");
            return Err(format!("cannot have `{key}`; kind \"{kind}\" takes model, provider, api_key_env, {keys}"));
        }
        if keys.contains(&"command") && self.command.first().is_none_or(String::is_empty) {
            return Err("needs `command`, such as command = [\"python3\", \"/path/to/agent.py\"]".into());
        }
        Ok(())
    }
}

fn is_forge_or_tracker_token(name: &str) -> bool {
    crate::is_account_variable(name) && NEVER_PASSED.iter().any(|prefix| name.starts_with(prefix))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn problem(table: &str) -> String {
        toml::from_str::<AgentConfig>(table).unwrap().check().err().unwrap_or_default()
    }

    #[test]
    fn each_kind_takes_its_own_keys() {
        for table in [
            "kind = 'openai'\nbase_url = 'http://127.0.0.1:8080/v1'\nmodel = 'm'\napi_key_env = 'MY_KEY'\nstall = '1m'",
            "kind = 'claude-code'\nprogram = '/bin/claude'\nbase_url = 'https://example.com'\nenv = ['AWS_REGION']",
            "kind = 'acp'\ncommand = ['gemini']\nprice = { input = 0, output = 1.5 }",
            "kind = 'command'\ncommand = ['agent']\nprovider = 'acme'\nenv = ['OPENAI_API_KEY']",
        ] {
            assert_eq!(problem(table), "", "{table}");
        }
    }

    #[test]
    fn a_key_that_would_be_ignored_or_cannot_work_is_refused_by_name() {
        for (table, named) in [
            ("kind = 'openai'\ncommand = ['x']", "`command`"),
            ("kind = 'codex'\nstall = '1m'", "`stall`"),
            ("kind = 'command'\ncommand = ['x']\nbase_url = 'http://x'", "`base_url`"),
            ("kind = 'acp'", "needs `command`"),
            ("kind = 'command'\ncommand = ['']", "needs `command`"),
            ("kind = 'openai'\nbase_url = 'localhost:8080'", "http://"),
            ("kind = 'openai'\nmodel = ' '", "`model`"),
            ("kind = 'openai'\nprice = { input = -1, output = nan }", "`price`"),
            ("kind = 'openai'\ncontext_tokens = 0", "more than zero"),
            ("kind = 'codex'\nenv = ['GITHUB_TOKEN']", "GITHUB_TOKEN"),
        ] {
            assert!(problem(table).contains(named), "{table}: {}", problem(table));
        }
    }

    #[test]
    fn a_key_pasted_in_place_of_its_variable_is_refused_and_not_repeated() {
        let problem = problem("kind = 'openai'\napi_key_env = 'sk-12345'");
        assert!(problem.contains("names of variables") && !problem.contains("12345"), "{problem}");
    }
}
