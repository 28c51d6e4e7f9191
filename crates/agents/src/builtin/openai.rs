//! Chat Completions, as OpenAI and the many servers modelled on it speak it.

use serde_json::{Map, Value, json};

use super::context::Message;
use super::dialect::{Dialect, Progress, Reader, Request, SYSTEM};
use super::tools::SUBMIT;
use crate::json::{count, items, text};
use crate::{Reply, ToolCall, Usage};

pub(super) const CHAT_COMPLETIONS: Dialect =
    Dialect { route: "/chat/completions", body, reader: || Box::<Chunks>::default() };

fn body(request: &Request<'_>) -> Value {
    let mut messages = vec![json!({"role": "system", "content": SYSTEM})];
    for next in request.messages.iter().map(message) {
        match messages.last_mut() {
            // Many chat templates refuse two user messages in a row.
            Some(last) if last["role"] == "user" && next["role"] == "user" => {
                last["content"] = format!("{}\n\n{}", text(&last["content"]), text(&next["content"])).into();
            }
            _ => messages.push(next),
        }
    }
    // llama.cpp and its kin ignore a choice by name. Offering one tool works everywhere, but misses the cache.
    let only_submit = request.must_submit && request.is_lookalike;
    let tools = request.tools.iter().filter(|tool| !only_submit || tool.name == SUBMIT).map(|tool| {
        let function = json!({"name": tool.name, "description": tool.description, "parameters": tool.schema});
        json!({"type": "function", "function": function})
    });
    let mut body =
        json!({"model": request.model, "messages": messages, "tools": tools.collect::<Value>(), "stream": true});
    let refused = |parameter| request.refused.contains(&parameter);
    if !refused("stream_options") {
        body["stream_options"] = json!({"include_usage": true});
    }
    if request.must_submit && !refused("tool_choice") {
        body["tool_choice"] =
            if only_submit { "required".into() } else { json!({"type": "function", "function": {"name": SUBMIT}}) };
    }
    // Some of OpenAI's models reason by default, and take tools on this endpoint only when told not to.
    if refused("reasoning_effort") {
        body["reasoning_effort"] = "none".into();
    }
    if let Some(limit) = request.output_tokens {
        body[if refused("max_tokens") { "max_completion_tokens" } else { "max_tokens" }] = limit.into();
    }
    body
}

fn message(message: &Message<'_>) -> Value {
    match message {
        Message::User(text) => json!({"role": "user", "content": text}),
        Message::Tool { id, text, .. } => json!({"role": "tool", "tool_call_id": id, "content": text}),
        Message::Assistant { text, calls, carried, .. } => {
            let carried = carried.unwrap_or(&Value::Null);
            let text = if text.is_empty() && calls.is_empty() { "(no reply)" } else { text };
            let mut message = json!({"role": "assistant", "content": Some(text).filter(|text| !text.is_empty())});
            for key in ["reasoning_content", "reasoning_details"] {
                if let Some(value) = carried.get(key) {
                    message[key] = value.clone();
                }
            }
            let calls = calls.iter().enumerate().map(|(index, (call, arguments))| {
                let function = json!({"name": call.name, "arguments": arguments.to_string()});
                let mut call = json!({"id": call.id, "type": "function", "function": function});
                if let Some(extra) = carried["extra_content"].get(index.to_string()) {
                    call["extra_content"] = extra.clone();
                }
                call
            });
            if calls.len() > 0 {
                message["tool_calls"] = calls.collect();
            }
            message
        }
    }
}

#[derive(Default)]
struct Chunks {
    text: String,
    /// Each call, with the index that its chunks bear.
    calls: Vec<(Option<u64>, ToolCall)>,
    reasoning: String,
    reasoning_details: Vec<Value>,
    /// Gemini's thought signatures, by the position of their call.
    extra_content: Map<String, Value>,
}

impl Chunks {
    fn take_call(&mut self, part: &Value, progress: &mut Progress) {
        let (index, id) = (part["index"].as_u64(), text(&part["id"]));
        let name = text(&part["function"]["name"]);
        // Some servers give every call the same index, or none: then only a new id or name shows a new call.
        let continued = self.calls.iter().rposition(|(known, call)| {
            let same = if id.is_empty() { index.is_some() || name.is_empty() } else { call.id == id };
            same && (index.is_none() || *known == index)
        });
        let position = continued.unwrap_or_else(|| {
            self.calls.push((index, ToolCall { id: id.into(), ..ToolCall::default() }));
            self.calls.len() - 1
        });
        let call = &mut self.calls[position].1;
        if !name.is_empty() {
            call.name = name.into();
        }
        let arguments = match &part["function"]["arguments"] {
            object @ Value::Object(_) => object.to_string(),
            other => text(other).into(),
        };
        progress.written += name.len() + arguments.len();
        call.arguments.push_str(&arguments);
        if let Some(extra) = part.get("extra_content") {
            self.extra_content.insert(position.to_string(), extra.clone());
        }
    }

    /// A gateway streams one signed block in pieces that share an index, and wants it back whole.
    fn take_detail(&mut self, piece: &Value) {
        let Some(fields) = piece.as_object() else { return };
        let is_same = |last: &&mut Value| last["index"] == piece["index"] && last["type"] == piece["type"];
        match self.reasoning_details.last_mut().filter(is_same).filter(|_| piece.get("data").is_none()) {
            None => self.reasoning_details.push(piece.clone()),
            Some(last) => {
                for (key, value) in fields.iter().filter(|(_, value)| !text(value).is_empty()) {
                    let grows = key == "text" || key == "summary";
                    last[key] = format!("{}{}", if grows { text(&last[key]) } else { "" }, text(value)).into();
                }
            }
        }
    }
}

impl Reader for Chunks {
    fn take(&mut self, event: &Value, progress: &mut Progress) {
        progress.usage = usage(&event["usage"], "prompt", "completion").or(progress.usage);
        let choice = &event["choices"][0];
        let delta = choice.get("delta").unwrap_or(&choice["message"]);
        let [content, refusal, reasoning_content, reasoning] =
            ["content", "refusal", "reasoning_content", "reasoning"].map(|key| text(&delta[key]));
        self.text.extend([content, refusal]);
        self.reasoning.push_str(reasoning_content);
        progress.written += content.len() + refusal.len() + reasoning_content.len().max(reasoning.len());
        items(&delta["tool_calls"]).iter().for_each(|part| self.take_call(part, progress));
        items(&delta["reasoning_details"]).iter().for_each(|piece| self.take_detail(piece));
        let reason = text(&choice["finish_reason"]);
        if !reason.is_empty() || choice["message"].is_object() {
            (progress.is_complete, progress.cut_short) = (reason != "error", reason == "length");
            progress.declined = (reason == "content_filter").then(|| reason.into());
        }
    }

    fn reply(&self) -> Reply {
        let mut carried = Map::new();
        if !self.reasoning.is_empty() {
            carried.insert("reasoning_content".into(), self.reasoning.clone().into());
        }
        if !self.reasoning_details.is_empty() {
            carried.insert("reasoning_details".into(), self.reasoning_details.clone().into());
        }
        if !self.extra_content.is_empty() {
            carried.insert("extra_content".into(), self.extra_content.clone().into());
        }
        Reply {
            text: self.text.clone(),
            calls: self.calls.iter().map(|(_, call)| call.clone()).collect(),
            carried: (!carried.is_empty()).then(|| carried.into()),
            ..Reply::default()
        }
    }
}

/// OpenAI's two APIs have different words for what is `read` and `written`. The first count includes cached tokens.
pub(super) fn usage(usage: &Value, read: &str, written: &str) -> Option<Usage> {
    let prompt = usage[format!("{read}_tokens")].as_u64().filter(|prompt| *prompt > 0)?;
    let details = &usage[format!("{read}_tokens_details")];
    let cache_read = count(&details["cached_tokens"]).min(prompt);
    let cache_write = count(&details["cache_write_tokens"]).min(prompt - cache_read);
    // Some servers count reasoning only in the total.
    let output = count(&usage[format!("{written}_tokens")]).max(count(&usage["total_tokens"]).saturating_sub(prompt));
    Some(Usage { input: prompt - cache_read - cache_write, output, cache_read, cache_write, ..Usage::default() })
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::builtin::tools::Tool;

    fn calls(parts: &[Value]) -> Vec<String> {
        let mut chunks = Chunks::default();
        for part in parts {
            chunks.take(&json!({"choices": [{"delta": {"tool_calls": [part]}}]}), &mut Progress::default());
        }
        chunks.reply().calls.iter().map(|call| format!("{} {}", call.name, call.arguments)).collect()
    }

    #[test]
    fn calls_are_told_apart_however_a_server_numbers_them() {
        let part = |index: Option<u64>, id: &str, name: &str, arguments: &str| json!({"index": index, "id": id, "function": {"name": name, "arguments": arguments}});
        let (zero, one) = (Some(0), Some(1));
        for parts in [
            [part(zero, "a", "read", "{"), part(one, "b", "shell", "{}"), part(zero, "", "", "}")],
            [part(zero, "a", "read", "{"), part(zero, "a", "read", "}"), part(zero, "b", "shell", "{}")],
            [part(None, "", "read", "{"), part(None, "", "", "}"), part(None, "", "shell", "{}")],
        ] {
            assert_eq!(calls(&parts), ["read {}", "shell {}"]);
        }
    }

    #[test]
    fn submit_is_chosen_by_name_only_on_openais_own_server() {
        let tools = ["shell", SUBMIT].map(|name| Tool { name, description: "", schema: Value::Null });
        let forced = |is_lookalike| {
            let (model, messages, output_tokens) = ("m", Vec::new(), None);
            let request = Request {
                model,
                messages,
                tools: &tools,
                output_tokens,
                must_submit: true,
                is_lookalike,
                refused: &[],
            };
            let mut body = body(&request);
            (items(&body["tools"]).len(), body["tool_choice"].take())
        };
        assert_eq!(forced(false), (2, json!({"type": "function", "function": {"name": "submit"}})));
        assert_eq!(forced(true), (1, json!("required")));
    }

    #[test]
    fn cached_tokens_are_counted_once() {
        let usage = |counts: &Value| usage(counts, "prompt", "completion");
        let counts =
            json!({"prompt_tokens": 100, "completion_tokens": 7, "prompt_tokens_details": {"cached_tokens": 60}});
        assert_eq!(usage(&counts), Some(Usage { input: 40, output: 7, cache_read: 60, ..Usage::default() }));
        assert_eq!(usage(&json!({"prompt_tokens": 0, "completion_tokens": 0})), None);
    }
}
