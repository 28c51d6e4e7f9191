//! What proofrun reads of the Agent Client Protocol's messages. Agents leave fields out or give `null`, so most are optional.

use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::Value;

/// A message of another shape says nothing.
pub(super) fn read<T: DeserializeOwned + Default>(value: &Value) -> T {
    T::deserialize(value).unwrap_or_default()
}

/// The reply to `initialize`.
#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(super) struct Initialized {
    pub(super) protocol_version: Value,
    pub(super) agent_capabilities: Option<Capabilities>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct Capabilities {
    load_session: Option<bool>,
    #[serde(default)]
    session_capabilities: Value,
}

impl Capabilities {
    /// The method that continues an earlier conversation, if there is one.
    pub(super) fn continuing(self) -> Option<&'static str> {
        if self.load_session == Some(true) {
            return Some("session/load");
        }
        self.session_capabilities["resume"].is_object().then_some("session/resume")
    }
}

/// The reply to `session/new`, `session/load` or `session/resume`.
#[derive(Default, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct Session {
    pub(super) session_id: Option<String>,
    pub(super) config_options: Option<Vec<Setting>>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(super) struct Setting {
    pub(super) id: String,
    pub(super) category: Option<String>,
    pub(super) current_value: Value,
    pub(super) options: Vec<Choice>,
}

/// One value of a setting, or a group of them.
#[derive(Default, Deserialize)]
#[serde(default)]
pub(super) struct Choice {
    value: String,
    options: Vec<Choice>,
}

impl Choice {
    pub(super) fn offers(&self, value: &str) -> bool {
        self.value == value || self.options.iter().any(|choice| choice.offers(value))
    }
}

/// The reply to `session/prompt`.
#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub(super) struct Stopped {
    pub(super) stop_reason: String,
    pub(super) usage: Option<Tokens>,
}

#[derive(Clone, Copy, Default, Deserialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct Tokens {
    pub(super) input_tokens: Option<u64>,
    pub(super) output_tokens: Option<u64>,
    pub(super) cached_read_tokens: Option<u64>,
    pub(super) cached_write_tokens: Option<u64>,
    pub(super) total_tokens: Option<u64>,
}

/// The `update` of a `session/update`.
#[derive(Default, Deserialize)]
#[serde(tag = "sessionUpdate", rename_all = "snake_case")]
pub(super) enum Update {
    AgentMessageChunk {
        content: Block,
    },
    AgentThoughtChunk {
        content: Block,
    },
    #[serde(alias = "tool_call_update")]
    ToolCall(ToolState),
    #[serde(rename = "usage_update")]
    Usage {
        used: u64,
        cost: Option<Cost>,
    },
    #[default]
    Other,
}

/// A picture or a resource has no text.
#[derive(Default, Deserialize)]
#[serde(default)]
pub(super) struct Block {
    pub(super) text: String,
}

#[derive(Deserialize)]
pub(super) struct Cost {
    pub(super) amount: f64,
    pub(super) currency: String,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub(super) struct ToolState {
    pub(super) tool_call_id: String,
    pub(super) title: Option<String>,
    pub(super) kind: Option<String>,
    pub(super) status: Option<String>,
    pub(super) raw_input: Option<Value>,
    pub(super) content: Option<Vec<ToolOutput>>,
}

impl ToolState {
    pub(super) fn has_ended(&self) -> bool {
        matches!(self.status.as_deref(), Some("completed" | "failed"))
    }
}

/// What a tool printed, or the path of a file that it edited.
#[derive(Deserialize)]
pub(super) struct ToolOutput {
    pub(super) content: Option<Block>,
    pub(super) path: Option<String>,
}
