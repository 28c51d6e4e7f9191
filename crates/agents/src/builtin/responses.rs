//! OpenAI's Responses API, the only one over which its current models both reason and call tools.
//!
//! Nothing is stored at the service. Each request holds the whole conversation, with earlier reasoning in encrypted form.

use serde_json::{Value, json};

use super::context::Message;
use super::dialect::{Dialect, Progress, Reader, Request, SYSTEM};
use super::openai::usage;
use super::tools::SUBMIT;
use crate::json::{items, text};
use crate::{Reply, ToolCall};

pub(super) const RESPONSES: Dialect = Dialect { route: "/responses", body, reader: || Box::<Events>::default() };

fn body(request: &Request<'_>) -> Value {
    // Tools are strict by default here, which allows no optional argument.
    let tools = request.tools.iter().map(|tool| {
            let (name, description) = (tool.name, tool.description);
            json!({"type": "function", "name": name, "description": description, "parameters": tool.schema, "strict": false})
        });
    let mut body = json!({
        "model": request.model,
        "instructions": SYSTEM,
        "input": request.messages.iter().flat_map(input).collect::<Value>(),
        "tools": tools.collect::<Value>(),
        "store": false,
        "stream": true,
    });
    // A model that does not reason refuses this.
    if !request.refused.contains(&"include") {
        body["include"] = json!(["reasoning.encrypted_content"]);
    }
    if request.must_submit && !request.refused.contains(&"tool_choice") {
        body["tool_choice"] = json!({"type": "function", "name": SUBMIT});
    }
    if let Some(limit) = request.output_tokens {
        body["max_output_tokens"] = limit.into();
    }
    body
}

fn input(message: &Message<'_>) -> Vec<Value> {
    match message {
        Message::User(text) => vec![json!({"role": "user", "content": text})],
        Message::Tool { id, text, .. } => vec![json!({"type": "function_call_output", "call_id": id, "output": text})],
        Message::Assistant { text, calls, carried, intact } => {
            let mut calls = calls.iter().map(|(call, arguments)| {
                json!({"type": "function_call", "call_id": call.id, "name": call.name, "arguments": arguments.to_string()})
            });
            let layout = carried.and_then(|carried| carried["output"].as_array()).filter(|_| *intact);
            let mut output: Vec<Value> = match layout {
                Some(layout) => layout
                    .iter()
                    .filter_map(|item| if item["type"] == "function_call" { calls.next() } else { Some(item.clone()) })
                    .collect(),
                None => (!text.is_empty()).then(|| said(text)).into_iter().chain(calls).collect(),
            };
            // The service refuses reasoning that nothing follows.
            if output.last().is_none_or(|last| last["type"] == "reasoning") {
                output.push(said("(no reply)"));
            }
            output
        }
    }
}

fn said(text: &str) -> Value {
    json!({"role": "assistant", "content": text})
}

fn words(message: &Value) -> String {
    items(&message["content"]).iter().flat_map(|part| [text(&part["text"]), text(&part["refusal"])]).collect()
}

/// An item as it goes back. It has no id, which the service would look for in its store.
fn replayed(item: &Value) -> Option<Value> {
    match text(&item["type"]) {
        "function_call" => Some(json!({"type": "function_call"})),
        "message" => {
            let mut message = said(&words(item));
            // It tells commentary from a final answer.
            if item["phase"].is_string() {
                message["phase"] = item["phase"].clone();
            }
            Some(message)
        }
        "reasoning" => {
            let content = item["encrypted_content"].as_str()?;
            Some(json!({"type": "reasoning", "summary": items(&item["summary"]), "encrypted_content": content}))
        }
        _ => None,
    }
}

#[derive(Default)]
struct Events {
    output: Vec<Value>,
}

impl Events {
    fn finish(&mut self, response: &Value, progress: &mut Progress) {
        // Some gateways list the items only as they finish.
        if let output @ [_, ..] = items(&response["output"]) {
            self.output = output.into();
        }
        let incomplete = response["incomplete_details"]["reason"].as_str();
        (progress.is_complete, progress.cut_short) = (true, incomplete.is_some());
        progress.declined = incomplete.filter(|reason| *reason == "content_filter").map(Into::into);
        progress.usage = usage(&response["usage"], "input", "output");
    }

    fn of_type(&self, kind: &str) -> impl Iterator<Item = &Value> {
        self.output.iter().filter(move |item| item["type"] == kind)
    }
}

impl Reader for Events {
    fn take(&mut self, event: &Value, progress: &mut Progress) {
        match text(&event["type"]) {
            "response.output_item.done" => self.output.push(event["item"].clone()),
            "response.completed" | "response.incomplete" => self.finish(&event["response"], progress),
            "" if event["object"] == "response" => self.finish(event, progress),
            _ => progress.written += text(&event["delta"]).len(),
        }
    }

    fn reply(&self) -> Reply {
        let call = |item: &Value| {
            let [id, name, arguments] = ["call_id", "name", "arguments"].map(|key| text(&item[key]).into());
            ToolCall { id, name, arguments }
        };
        Reply {
            text: self.of_type("message").map(words).collect::<Vec<_>>().join("\n\n"),
            calls: self.of_type("function_call").map(call).collect(),
            carried: Some(json!({"output": self.output.iter().filter_map(replayed).collect::<Value>()})),
            ..Reply::default()
        }
    }
}
