//! What is stored of a conversation. The journal keeps these for good, so the format only ever grows.

use proofrun_config::Role;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::{Ending, Usage};

/// One thing that was said or done in a conversation.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(tag = "type", rename_all = "kebab-case")]
pub enum Record {
    /// What proofrun said.
    Prompt { role: Role, text: String },
    /// What the model answered.
    Reply(Reply),
    /// What came of one of a reply's tool calls.
    ToolOutput { id: String, text: String, failed: bool },
    /// The name under which an agent's program keeps this conversation.
    Session { id: String },
    /// What an agent's program printed outside its protocol.
    Output { text: String },
    /// Something that a reader of the trail should know, such as a retry. The model never sees it.
    Notice { text: String },
    /// From here on the model is sent none of the first `dropped` turns, and the first `shortened` only in brief.
    Trimmed { dropped: usize, shortened: usize },
    /// Spending that belongs to no stored reply: a broken stream, or a program's own count.
    Spent { usage: Usage },
    /// How a call ended. It is the call's last record.
    Ended { ending: Ending },
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Reply {
    pub text: String,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub calls: Vec<ToolCall>,
    /// The parts of the reply that its service wants back unchanged, such as signed thinking.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub carried: Option<Value>,
    /// The reply ran into the service's limit on output.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub cut_short: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub usage: Option<Usage>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct ToolCall {
    pub id: String,
    pub name: String,
    /// As the model wrote them, so not always JSON.
    pub arguments: String,
}

impl Record {
    /// What this record cost. Summed over a run's records, it is the run's spending.
    pub fn usage(&self) -> Option<&Usage> {
        match self {
            Self::Reply(reply) => reply.usage.as_ref(),
            Self::Spent { usage } => Some(usage),
            _ => None,
        }
    }

    /// Whether this is a model call that counts against `limits.turns`.
    pub fn is_turn(&self) -> bool {
        matches!(self, Self::Reply(_))
    }

    /// A word for what this is, and its content as text, for a person who reads the trail.
    pub fn describe(&self) -> (&'static str, String) {
        match self {
            Self::Prompt { text, .. } => ("prompt", text.clone()),
            Self::Reply(reply) => {
                let calls = reply.calls.iter().map(|call| format!("{} {}", call.name, call.arguments));
                let text = Some(reply.text.clone()).filter(|text| !text.is_empty());
                ("reply", text.into_iter().chain(calls).collect::<Vec<_>>().join("\n"))
            }
            Self::ToolOutput { text, .. } => ("tool output", text.clone()),
            Self::Session { id } => ("session", id.clone()),
            Self::Output { text } => ("output", text.clone()),
            Self::Notice { text } => ("notice", text.clone()),
            Self::Trimmed { .. } => ("notice", "older turns are now shortened or left out".into()),
            Self::Spent { usage } => ("spent", usage.to_string()),
            Self::Ended { ending } => ("ended", ending.to_string()),
        }
    }
}
