//! Anthropic's Messages API.

use serde_json::{Value, json};

use super::context::Message;
use super::dialect::{Dialect, Progress, Reader, Request, SYSTEM};
use super::tools::SUBMIT;
use crate::json::{items, text};
use crate::{Reply, ToolCall};

/// The API demands a limit. Thinking counts against it, and every current model allows this much.
const OUTPUT_TOKENS: u64 = 32_000;

pub(super) const MESSAGES: Dialect = Dialect { route: "/messages", body, reader: || Box::<Events>::default() };

fn body(request: &Request<'_>) -> Value {
    let mut turns: Vec<(&str, Vec<Value>)> = Vec::new();
    for (role, blocks) in request.messages.iter().map(blocks) {
        match turns.last_mut() {
            Some((last, earlier)) if *last == role => earlier.extend(blocks),
            _ => turns.push((role, blocks)),
        }
    }
    // The mark on the last message writes the cache. The one before finds the previous request's entry, which
    // a turn of many calls would otherwise push beyond the service's short search.
    let cached = json!({"type": "ephemeral"});
    for (_, blocks) in turns.iter_mut().rev().filter(|(role, _)| *role == "user").take(2) {
        blocks.last_mut().into_iter().for_each(|block| block["cache_control"] = cached.clone());
    }
    let tools = request.tools.iter();
    let tools =
        tools.map(|tool| json!({"name": tool.name, "description": tool.description, "input_schema": tool.schema}));
    let mut body = json!({
        "model": request.model,
        "max_tokens": request.output_tokens.unwrap_or(OUTPUT_TOKENS),
        "system": [{"type": "text", "text": SYSTEM, "cache_control": cached}],
        "tools": tools.collect::<Value>(),
        "messages": turns.into_iter().map(|(role, content)| json!({"role": role, "content": content})).collect::<Value>(),
        "stream": true,
    });
    if request.must_submit && !request.refused.contains(&"tool_choice") {
        body["tool_choice"] = json!({"type": "tool", "name": SUBMIT});
    }
    body
}

fn blocks(message: &Message<'_>) -> (&'static str, Vec<Value>) {
    match message {
        Message::User(text) => ("user", vec![json!({"type": "text", "text": text})]),
        Message::Tool { id, text, failed } => {
            ("user", vec![json!({"type": "tool_result", "tool_use_id": id, "content": text, "is_error": failed})])
        }
        Message::Assistant { text, calls, carried, intact } => {
            let mut uses = calls
                .iter()
                .map(|(call, input)| json!({"type": "tool_use", "id": call.id, "name": call.name, "input": input}));
            let mut blocks: Vec<Value> = match carried.and_then(Value::as_array).filter(|_| *intact) {
                Some(layout) => layout
                    .iter()
                    .filter_map(|block| if block["type"] == "tool_use" { uses.next() } else { Some(block.clone()) })
                    .collect(),
                None => [json!({"type": "text", "text": text})].into_iter().chain(uses).collect(),
            };
            blocks.retain(|block| block["type"] != "text" || !self::text(&block["text"]).trim().is_empty());
            if blocks.iter().all(is_thinking) {
                blocks.push(json!({"type": "text", "text": "(no reply)"}));
            }
            ("assistant", blocks)
        }
    }
}

fn is_thinking(block: &Value) -> bool {
    matches!(text(&block["type"]), "thinking" | "redacted_thinking")
}

#[derive(Default)]
struct Events {
    /// Each block, with the index that its deltas bear. A tool's input grows as text under `partial_json`.
    blocks: Vec<(Value, Value)>,
}

impl Events {
    fn take_delta(&mut self, index: &Value, delta: &Value, progress: &mut Progress) {
        let Some((_, block)) = self.blocks.iter_mut().rfind(|(known, _)| known == index) else { return };
        for key in ["text", "thinking", "signature", "partial_json"] {
            if let Some(more) = delta[key].as_str() {
                progress.written += if key == "signature" { 0 } else { more.len() };
                match &mut block[key] {
                    Value::String(so_far) => so_far.push_str(more),
                    absent => *absent = more.into(),
                }
            }
        }
    }

    fn of_type(&self, kind: &str) -> impl Iterator<Item = &Value> {
        self.blocks.iter().map(|(_, block)| block).filter(move |block| block["type"] == kind)
    }
}

fn take_totals(message: &Value, usage: &Value, progress: &mut Progress) {
    if let Some(reason) = message["stop_reason"].as_str() {
        let explanation = message["stop_details"]["explanation"].as_str().unwrap_or(reason);
        (progress.is_complete, progress.declined) = (true, (reason == "refusal").then(|| explanation.into()));
        progress.cut_short = matches!(reason, "max_tokens" | "model_context_window_exceeded" | "pause_turn");
    }
    let usage = progress.usage.unwrap_or_default().with_anthropic_totals(usage);
    progress.usage = (usage.context() > 0).then_some(usage);
}

impl Reader for Events {
    fn take(&mut self, event: &Value, progress: &mut Progress) {
        match text(&event["type"]) {
            "message_start" => take_totals(&Value::Null, &event["message"]["usage"], progress),
            "content_block_start" if event["content_block"].is_object() => {
                self.blocks.push((event["index"].clone(), event["content_block"].clone()));
            }
            "content_block_delta" => self.take_delta(&event["index"], &event["delta"], progress),
            "message_delta" => take_totals(&event["delta"], &event["usage"], progress),
            "message" => {
                let content = items(&event["content"]).iter().filter(|block| block.is_object());
                self.blocks = content.map(|block| (Value::Null, block.clone())).collect();
                progress.written = event["content"].to_string().len();
                take_totals(event, &event["usage"], progress);
            }
            _ => {}
        }
    }

    fn reply(&self) -> Reply {
        let call = |block: &Value| ToolCall {
            id: text(&block["id"]).into(),
            name: text(&block["name"]).into(),
            arguments: match text(&block["partial_json"]) {
                "" => block["input"].to_string(),
                streamed => streamed.into(),
            },
        };
        // Thinking goes back in its place among the other blocks. One that was cut off has no signature, and cannot.
        let layout = self.blocks.iter().filter_map(|(_, block)| match text(&block["type"]) {
            "tool_use" => Some(json!({"type": "tool_use"})),
            "text" => Some(json!({"type": "text", "text": block["text"]})),
            "thinking" if text(&block["signature"]).is_empty() => None,
            _ => is_thinking(block).then(|| block.clone()),
        });
        let layout: Vec<_> = layout.collect();
        Reply {
            text: self.of_type("text").map(|block| text(&block["text"])).collect::<Vec<_>>().join("\n\n"),
            calls: self.of_type("tool_use").map(call).collect(),
            carried: layout.iter().any(is_thinking).then(|| layout.into()),
            ..Reply::default()
        }
    }
}
