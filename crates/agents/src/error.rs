//! Why no call to an agent can be made.

#[derive(Debug, thiserror::Error)]
pub enum AgentError {
    #[error(
        "no agent found; install and log in to Claude Code, Codex, Gemini CLI or OpenCode, set ANTHROPIC_API_KEY or \
         OPENAI_API_KEY, or describe an agent in ~/.config/proofrun/config.toml (see docs/agents.md)"
    )]
    NoneFound,
    #[error("there is no agent named `{name}`; choose one of {}", known.join(", "))]
    Unknown { name: String, known: Vec<String> },
    #[error("your config.toml describes several agents; choose one of {} with `agent =` or --agent", names.join(", "))]
    Ambiguous { names: Vec<String> },
    #[error("agent `{agent}` cannot be used: {problem}; {advice}")]
    Unusable { agent: String, problem: String, advice: String },
}

impl AgentError {
    pub(crate) fn unusable(agent: &str, problem: impl Into<String>, advice: impl Into<String>) -> Self {
        Self::Unusable { agent: agent.into(), problem: problem.into(), advice: advice.into() }
    }
}

/// A record or checkpoint could not be stored, so the call cannot go on.
#[derive(Debug, thiserror::Error)]
#[error(transparent)]
pub struct SinkError(pub Box<dyn std::error::Error + Send + Sync>);

impl SinkError {
    pub fn new(cause: impl Into<Box<dyn std::error::Error + Send + Sync>>) -> Self {
        Self(cause.into())
    }
}
