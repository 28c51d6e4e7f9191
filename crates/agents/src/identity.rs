//! Who an agent is, as a receipt names it.

use std::fmt;

use proofrun_config::{AgentConfig, AgentKind};

/// The start of a model's name, and who makes it.
const MAKERS: &[(&str, &str)] = &[
    ("claude", "anthropic"),
    ("fable", "anthropic"),
    ("opus", "anthropic"),
    ("sonnet", "anthropic"),
    ("haiku", "anthropic"),
    ("gpt-", "openai"),
    ("codex", "openai"),
    ("o3", "openai"),
    ("o4", "openai"),
    ("gemini", "google"),
    ("gemma", "google"),
    ("grok", "xai"),
    ("deepseek", "deepseek"),
    ("qwen", "alibaba"),
    ("kimi", "moonshot"),
    ("glm", "zhipu"),
    ("llama", "meta"),
    ("mistral", "mistral"),
    ("codestral", "mistral"),
    ("devstral", "mistral"),
];

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Identity {
    pub name: String,
    pub kind: AgentKind,
    /// Who makes the model, in lower case, where that is known.
    pub provider: Option<String>,
    /// `None` where the agent's program chooses.
    pub model: Option<String>,
}

impl Identity {
    /// `usual` is whose models the agent uses when it is left to choose. It says nothing of a model that was named
    /// for another endpoint.
    pub(crate) fn new(name: &str, config: &AgentConfig, usual: Option<&str>) -> Self {
        let usual = usual.filter(|_| config.base_url.is_none() || config.model.is_none());
        let provider = config.provider.as_deref().or_else(|| maker(config.model.as_deref()?)).or(usual);
        Self {
            name: name.into(),
            kind: config.kind,
            provider: provider.map(|provider| provider.trim().to_lowercase()),
            model: config.model.clone(),
        }
    }

    /// Whether the two are known to use models of different makers.
    pub fn is_independent_of(&self, other: &Self) -> bool {
        self.provider.as_ref().zip(other.provider.as_ref()).is_some_and(|(ours, theirs)| ours != theirs)
    }
}

/// Gateways put their own names in front: `anthropic/claude-…`, `us.anthropic.claude-…`.
fn maker(model: &str) -> Option<&'static str> {
    let model = model.rsplit('/').next()?.to_lowercase();
    model.split('.').find_map(|part| MAKERS.iter().find(|(start, _)| part.starts_with(start))).map(|(_, maker)| *maker)
}

impl fmt::Display for Identity {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        let known: Vec<_> = [&self.provider, &self.model].into_iter().flatten().map(String::as_str).collect();
        if known.is_empty() {
            write!(out, "{}", self.name)
        } else {
            write!(out, "{} ({})", self.name, known.join(", "))
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn claude_code(model: Option<&str>, base_url: Option<&str>) -> Identity {
        let config = AgentConfig {
            model: model.map(Into::into),
            base_url: base_url.map(Into::into),
            ..AgentConfig::of(AgentKind::ClaudeCode)
        };
        Identity::new("agent", &config, Some("anthropic"))
    }

    #[test]
    fn the_provider_is_the_models_maker_whoever_serves_it() {
        let provider = |model, url| claude_code(model, url).provider;
        let gateway = Some("https://gateway.example");
        assert_eq!(provider(Some("us.anthropic.claude-opus-5"), gateway).unwrap(), "anthropic");
        assert_eq!(provider(Some("openai/GPT-5.5"), gateway).unwrap(), "openai");
        assert_eq!(provider(Some("default"), None).unwrap(), "anthropic");
        assert_eq!(provider(Some("house-model"), gateway), None);
    }

    #[test]
    fn an_unknown_provider_is_independent_of_nobody() {
        let gateway = Some("https://gateway.example");
        let (known, unknown) = (claude_code(None, None), claude_code(Some("house-model"), gateway));
        assert!(!known.is_independent_of(&unknown) && !unknown.is_independent_of(&known));
        assert!(!known.is_independent_of(&known));
        assert!(known.is_independent_of(&claude_code(Some("glm-5"), gateway)));
    }
}
