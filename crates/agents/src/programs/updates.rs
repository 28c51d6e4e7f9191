//! What an ACP agent reports while it works, and what that says about its spending.
//!
//! The protocol gives token counts at most when a prompt ends. Until then each model call is taken to cost the size
//! of the context: as the agent reports it, or else as far as it shows in the conversation.

use std::collections::BTreeSet;

use super::acp_messages::{Tokens, ToolState, Update};
use super::driver::Program;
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

    pub(super) fn take(&mut self, update: Update, program: &mut Program<'_, '_>) -> Result<(), SinkError> {
        match update {
            Update::AgentMessageChunk { content } => {
                self.message.push_str(&content.text);
                self.wrote(content.text.len());
            }
            Update::AgentThoughtChunk { content } => self.wrote(content.text.len()),
            Update::ToolCall(tool) => self.take_tool_call(tool, program)?,
            Update::Usage { used, cost } => {
                (self.reports_size, self.current) = (true, used);
                let dollars = cost.filter(|cost| cost.currency == "USD" && cost.amount > 0.0);
                self.cost = dollars.map(|cost| cost.amount).or(self.cost);
            }
            Update::Other => {}
        }
        Ok(())
    }

    /// A call is announced before its arguments are known, and then updated until it has ended.
    fn take_tool_call(&mut self, tool: ToolState, program: &mut Program<'_, '_>) -> Result<(), SinkError> {
        program.said(&std::mem::take(&mut self.message))?;
        let (has_ended, id, title) = (tool.has_ended(), tool.tool_call_id, tool.title.unwrap_or_default());
        let is_known = !matches!(tool.status.as_deref(), None | Some("pending")) || tool.raw_input.is_none();
        if is_known && self.recorded_calls.insert(id.clone()) {
            let arguments = tool.raw_input.map_or(title.clone(), |input| input.to_string());
            self.wrote(arguments.len());
            program.called(ToolCall { id: id.clone(), name: tool.kind.unwrap_or("tool".into()), arguments }, &title)?;
        }
        if has_ended {
            let parts = tool.content.into_iter().flatten().filter_map(|it| it.content.map(|it| it.text).or(it.path));
            let output = parts.collect::<Vec<_>>().join("\n");
            self.bytes += output.len() as u64;
            self.finished = self.finished.saturating_add(std::mem::take(&mut self.current));
            program.got(&id, &output, tool.status.as_deref() == Some("failed"))?;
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
    pub(super) fn end(&mut self, tokens: Option<Tokens>, program: &mut Program<'_, '_>) -> Result<String, SinkError> {
        let tokens = tokens.unwrap_or_default();
        let counts = [tokens.input_tokens, tokens.output_tokens, tokens.cached_read_tokens, tokens.cached_write_tokens];
        let [input, output, cache_read, cache_write] = counts.map(Option::unwrap_or_default);
        let mut counted = Usage { input, output, cache_read, cache_write, ..Usage::default() };
        // Agents differ in whether thinking and cached tokens are part of the two main counts. The total settles it.
        if let Some(total) = tokens.total_tokens {
            counted.input = counted.input.saturating_sub(counted.tokens().saturating_sub(total));
            counted.output = counted.output.saturating_add(total.saturating_sub(counted.tokens()));
        }
        self.ended = self.ended + if counted.tokens() > 0 { counted } else { self.estimate() };
        (self.finished, self.current) = (0, 0);
        let message = std::mem::take(&mut self.message);
        program.said(&message)?;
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
    pub(super) fn usage(&self, program: &Program<'_, '_>) -> Usage {
        let cost = self.cost.map(|cost| (cost - program.spent_in_session().known_cost).max(0.0));
        (self.ended + self.estimate()).billed(cost, program.config, program.config.model.as_deref())
    }
}
