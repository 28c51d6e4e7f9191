//! The agents that can be named: those in the user's file, and the well-known ones that need no table.

use std::path::Path;
use std::sync::Arc;

use proofrun_config::{AgentConfig, AgentKind, UserConfig};

use crate::builtin::Endpoint;
use crate::command::CommandAgent;
use crate::programs::ProgramAgent;
use crate::{Agent, AgentError, Environment};

/// In order of preference. A program is found on PATH under its name here, and a service by its key.
const WELL_KNOWN: &[(&str, AgentKind)] = &[
    ("claude", AgentKind::ClaudeCode),
    ("codex", AgentKind::Codex),
    ("gemini", AgentKind::Acp),
    ("opencode", AgentKind::Acp),
    ("anthropic", AgentKind::Anthropic),
    ("openai", AgentKind::Openai),
];

pub(crate) struct Catalog<'a> {
    user: &'a UserConfig,
    environment: &'a Environment,
}

impl<'a> Catalog<'a> {
    pub(crate) fn new(user: &'a UserConfig, environment: &'a Environment) -> Self {
        Self { user, environment }
    }

    pub(crate) fn is_described(&self, name: &str) -> bool {
        self.user.agents.contains_key(name)
    }

    pub(crate) fn config(&self, name: &str) -> Result<AgentConfig, AgentError> {
        let usual = if name == "claude-code" { "claude" } else { name };
        let described = self.user.agents.get(name).or_else(|| self.user.agents.get(usual)).cloned();
        described.or_else(|| self.well_known(usual)).ok_or_else(|| AgentError::Unknown {
            name: name.into(),
            known: self.names().into_iter().map(Into::into).collect(),
        })
    }

    /// The agents that are described or detected, in order of preference.
    pub(crate) fn present(&self) -> Vec<(&'a str, Arc<dyn Agent>)> {
        let names = self.names().into_iter().filter(|name| self.is_described(name) || self.is_detected(name));
        names.filter_map(|name| Some((name, build(name, self.config(name).ok()?, self.environment)))).collect()
    }

    /// The user's own tables come first.
    fn names(&self) -> Vec<&'a str> {
        let own = self.user.agents.keys().map(String::as_str).filter(|name| !is_well_known(name));
        let mut names: Vec<_> = own.chain(WELL_KNOWN.iter().map(|(name, _)| *name)).collect();
        names.sort_by_key(|name| !self.is_described(name));
        names
    }

    fn is_detected(&self, name: &str) -> bool {
        match self.well_known(name).map(|config| config.api_key_env) {
            Some(Some(variable)) => self.environment.get(&variable).is_some(),
            _ => self.environment.which(Path::new(name)).is_some(),
        }
    }

    fn well_known(&self, name: &str) -> Option<AgentConfig> {
        let (_, kind) = WELL_KNOWN.iter().find(|(known, _)| *known == name)?;
        let config = AgentConfig::of(*kind);
        let variable = |suffix: &str| format!("{}_{suffix}", name.to_uppercase());
        Some(match kind {
            // The services' own libraries read the same pair of variables.
            AgentKind::Anthropic | AgentKind::Openai => AgentConfig {
                api_key_env: Some(variable("API_KEY")),
                base_url: self.environment.get(&variable("BASE_URL")).map(Into::into),
                ..config
            },
            AgentKind::Acp => AgentConfig { command: vec![name.into()], ..config },
            _ => config,
        })
    }
}

pub(crate) fn is_well_known(name: &str) -> bool {
    WELL_KNOWN.iter().any(|(known, _)| *known == name)
}

pub(crate) fn build(name: &str, config: AgentConfig, environment: &Environment) -> Arc<dyn Agent> {
    match config.kind {
        AgentKind::Openai | AgentKind::Anthropic => Arc::new(Endpoint::new(name, config, environment)),
        AgentKind::ClaudeCode | AgentKind::Codex | AgentKind::Acp => {
            Arc::new(ProgramAgent::new(name, config, environment))
        }
        AgentKind::Command => Arc::new(CommandAgent::new(name, config, environment)),
    }
}

/// Every agent that is described in the user's file or found on this machine, in order of preference.
pub fn present(user: &UserConfig, environment: &Environment) -> Vec<Arc<dyn Agent>> {
    Catalog::new(user, environment).present().into_iter().map(|(_, agent)| agent).collect()
}
