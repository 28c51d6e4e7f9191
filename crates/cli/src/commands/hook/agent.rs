//! Where each agent keeps its hooks, and what it calls them.

use std::env;
use std::path::{Path, PathBuf};
use std::time::Duration;

use clap::ValueEnum;

#[derive(Clone, Copy, Debug, PartialEq, Eq, ValueEnum)]
pub(super) enum Agent {
    #[value(alias = "claude-code")]
    Claude,
    Codex,
    #[value(alias = "gemini-cli")]
    Gemini,
}

impl Agent {
    pub(super) fn title(self) -> &'static str {
        match self {
            Self::Claude => "Claude Code",
            Self::Codex => "Codex",
            Self::Gemini => "Gemini CLI",
        }
    }

    pub(super) fn program(self) -> &'static str {
        match self {
            Self::Claude => "claude",
            Self::Codex => "codex",
            Self::Gemini => "gemini",
        }
    }

    pub(super) fn project_file(self, root: &Path) -> PathBuf {
        root.join(match self {
            Self::Claude => ".claude/settings.local.json",
            Self::Codex => ".codex/hooks.json",
            Self::Gemini => ".gemini/settings.json",
        })
    }

    pub(super) fn user_file(self, home: &Path) -> PathBuf {
        let set = |name| env::var_os(name).filter(|value| !value.is_empty()).map(PathBuf::from);
        match self {
            Self::Claude => set("CLAUDE_CONFIG_DIR").unwrap_or_else(|| home.join(".claude")).join("settings.json"),
            Self::Codex => set("CODEX_HOME").unwrap_or_else(|| home.join(".codex")).join("hooks.json"),
            Self::Gemini => set("GEMINI_CLI_HOME").unwrap_or_else(|| home.to_owned()).join(".gemini/settings.json"),
        }
    }

    pub(super) fn stop_event(self) -> &'static str {
        if self == Self::Gemini { "AfterAgent" } else { "Stop" }
    }

    /// `time` in the unit of the agent's `timeout` field.
    pub(super) fn timeout(self, time: Duration) -> u64 {
        time.as_secs() * if self == Self::Gemini { 1000 } else { 1 }
    }

    /// What the user has to do before the hook runs. It is never done for them.
    pub(super) fn approval(self) -> &'static str {
        match self {
            Self::Claude => "Start a new session in a folder that you trust. `/hooks` there shows the hook.",
            Self::Codex => {
                "Codex skips a hook until you approve it: start `codex`, trust the project, open `/hooks` and trust \
                 both of proofrun's entries."
            }
            Self::Gemini => {
                "Gemini CLI runs hooks only in a trusted folder: start `gemini` and trust this one. `/hooks panel` \
                 there shows the hook."
            }
        }
    }
}
