//! What an ACP agent reports while it works, and what that says about its spending.
//!
//! The protocol gives token counts at most when a prompt ends. Until then each model call is taken to cost the size
//! of the context: as the agent reports it, or else as far as it shows in the conversation.

use std::collections::BTreeSet;

use serde_json::Value;

use super::driver::Visit;
use crate::json::{count, items, text};
use crate::{SinkError, ToolCall, Usage};

const BYTES_PER_TOKEN: u64 = 4;

#[derive(Default)]
pub(super) struct Updates {
    /// The text since the last tool call.
    message: String,
    recorded_calls: BTreeSet<String>,
    /// The conversation's size in bytes.
    bytes: u64,
    /// Whether the agent reports its context's size.
    reports_size: bool,
    /// Tokens of this prompt's finished model calls, and of the one under way.
    finished: u64,
    current: u64,
    /// What the prompts that have ended used.
    ended: Usage,
    /// US dollars for the whole conversation, if the agent says.
    cost: Option<f64>,
}

impl Updates {
    pub(super) fn begin(&mut self, prompt: &str) {
        self.bytes += prompt.len() as u64;
    }

    pub(super) fn take(&mut self, update: &Value, visit: &mut Visit<'_, '_>) -> Result<(), SinkError> {
        match text(&update["sessionUpdate"]) {
            kind @ ("agent_message_chunk" | "agent_thought_chunk") => {
                let chunk = text(&update["content"]["text"]);
                self.message.push_str(if kind == "agent_message_chunk" { chunk } else { "" });
                self.wrote(chunk.len());
            }
            "tool_call" | "tool_call_update" => self.take_tool_call(update, visit)?,
            "usage_update" => {
                (self.reports_size, self.current) = (true, count(&update["used"]));
                let cost = Some(&update["cost"]).filter(|cost| cost["currency"] == "USD");
                self.cost = cost.and_then(|cost| cost["amount"].as_f64()).filter(|cost| *cost > 0.0).or(self.cost);
            }
            _ => {}
        }
        Ok(())
    }

    /// A call is announced before its arguments are known, and then updated until it has ended.
    fn take_tool_call(&mut self, update: &Value, visit: &mut Visit<'_, '_>) -> Result<(), SinkError> {
        visit.said(&std::mem::take(&mut self.message))?;
        let (id, title, status) = (text(&update["toolCallId"]), text(&update["title"]), text(&update["status"]));
        let is_known = !matches!(status, "" | "pending") || update.get("rawInput").is_none();
        if is_known && self.recorded_calls.insert(id.into()) {
            let arguments = update.get("rawInput").map_or(title.into(), Value::to_string);
            self.wrote(arguments.len());
            let name = update["kind"].as_str().unwrap_or("tool").into();
            visit.called(ToolCall { id: id.into(), name, arguments }, title)?;
        }
        if matches!(status, "completed" | "failed") {
            let parts =
                items(&update["content"]).iter().map(|part| part["content"]["text"].as_str().or(part["path"].as_str()));
            let output = parts.flatten().collect::<Vec<_>>().join("\n");
            self.bytes += output.len() as u64;
            self.finished = self.finished.saturating_add(std::mem::take(&mut self.current));
            visit.got(id, &output, status == "failed")?;
        }
        Ok(())
    }

    fn wrote(&mut self, bytes: usize) {
        self.bytes += bytes as u64;
        if !self.reports_size {
            self.current = self.bytes / BYTES_PER_TOKEN;
        }
    }

    /// Closes a prompt, and returns the agent's last message.
    pub(super) fn end(&mut self, reply: Option<&Value>, visit: &mut Visit<'_, '_>) -> Result<String, SinkError> {
        let counts = reply.map_or(&Value::Null, |reply| &reply["usage"]);
        let names = ["inputTokens", "outputTokens", "cachedReadTokens", "cachedWriteTokens"];
        let mut counted = Usage::of(names.map(|name| &counts[name]));
        // Agents differ in whether thinking and cached tokens are part of the two main counts. The total settles it.
        if let Some(total) = counts["totalTokens"].as_u64() {
            counted.input = counted.input.saturating_sub(counted.tokens().saturating_sub(total));
            counted.output = counted.output.saturating_add(total.saturating_sub(counted.tokens()));
        }
        self.ended = self.ended + if counted.tokens() > 0 { counted } else { self.estimate() };
        (self.finished, self.current) = (0, 0);
        let message = std::mem::take(&mut self.message);
        visit.said(&message)?;
        Ok(message)
    }

    /// What was spent so far has been recorded from a better source.
    pub(super) fn forget_spending(&mut self) {
        (self.finished, self.current, self.ended) = (0, 0, Usage::default());
    }

    fn estimate(&self) -> Usage {
        let input = self.finished.saturating_add(self.current);
        Usage { input, estimated: input > 0, ..Usage::default() }
    }

    /// What has been used since the program started.
    pub(super) fn usage(&self, visit: &Visit<'_, '_>) -> Usage {
        let cost = self.cost.map(|cost| (cost - visit.spent_in_session().known_cost).max(0.0));
        (self.ended + self.estimate()).billed(cost, visit.config, visit.config.model.as_deref())
    }
}
