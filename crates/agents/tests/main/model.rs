//! A scripted model server on loopback. It speaks whichever of four APIs a request's path asks for.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::{TcpListener, TcpStream};
use std::sync::{Arc, Mutex};
use std::thread;

use serde_json::{Value, json};

#[derive(Clone, Debug)]
pub(crate) struct Request {
    pub(crate) path: String,
    /// In lower case.
    pub(crate) head: String,
    pub(crate) body: Value,
}

/// What the model does in one turn. A whole reply counts 100 tokens in and 10 out.
#[derive(Clone, Debug)]
pub(crate) enum Step {
    Say(String),
    /// Tools by name, with their arguments as text.
    Use(Vec<(String, String)>),
    /// A status, header lines and a body.
    Raw(u16, String, String),
    /// The start of a stream, and then silence until the client hangs up.
    Hang(String),
}

pub(crate) fn say(text: impl ToString) -> Step {
    Step::Say(text.to_string())
}

pub(crate) fn tool(name: &str, arguments: Value) -> Step {
    Step::Use(vec![(name.into(), arguments.to_string())])
}

pub(crate) fn refuse(status: u16, headers: &str, error: Value) -> Step {
    Step::Raw(status, headers.into(), json!({"type": "error", "error": error}).to_string())
}

pub(crate) fn events(events: &[Value]) -> String {
    let name = |event: &Value| event["type"].as_str().map_or(String::new(), |name| format!("event: {name}\n"));
    events.iter().map(|event| format!("{}data: {event}\n\n", name(event))).collect()
}

pub(crate) struct Model {
    pub(crate) url: String,
    requests: Arc<Mutex<Vec<Request>>>,
}

impl Model {
    /// `script` gets each request that offers tools, and how many came before it.
    pub(crate) fn new(script: impl Fn(&Request, usize) -> Step + Send + Sync + 'static) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let model = Self { url: format!("http://{}", listener.local_addr().unwrap()), requests: Arc::default() };
        let (requests, script) = (Arc::clone(&model.requests), Arc::new(script));
        thread::spawn(move || {
            for stream in listener.incoming().flatten() {
                let (requests, script) = (Arc::clone(&requests), Arc::clone(&script));
                thread::spawn(move || serve(stream, &requests, &*script));
            }
        });
        model
    }

    pub(crate) fn requests(&self) -> Vec<Request> {
        self.requests.lock().unwrap().clone()
    }
}

fn serve(
    mut stream: TcpStream,
    requests: &Mutex<Vec<Request>>,
    script: &dyn Fn(&Request, usize) -> Step,
) -> Option<()> {
    let request = read(&stream)?;
    let (step, number) = if request.body.is_null() {
        (Step::Raw(404, String::new(), String::new()), 0)
    } else if !request.path.contains("/responses") && request.body["tools"].as_array().is_none_or(Vec::is_empty) {
        (say("A title"), 0)
    } else {
        let mut requests = requests.lock().unwrap();
        requests.push(request.clone());
        (script(&request, requests.len() - 1), requests.len())
    };
    let (status, headers, body) = match &step {
        Step::Raw(status, headers, body) => {
            (*status, headers.lines().map(|line| format!("{line}\r\n")).collect(), body.clone())
        }
        Step::Hang(start) => (200, String::new(), start.clone()),
        Step::Say(text) => (200, String::new(), reply(&request, number, text, &[])),
        Step::Use(calls) => (200, String::new(), reply(&request, number, "", calls)),
    };
    let kind = if body.starts_with('{') { "application/json" } else { "text/event-stream" };
    write!(stream, "HTTP/1.1 {status} Scripted\r\nContent-Type: {kind}\r\nConnection: close\r\n{headers}\r\n{body}")
        .ok()?;
    if matches!(step, Step::Hang(_)) {
        stream.read_to_end(&mut Vec::new()).ok()?;
    }
    Some(())
}

fn read(stream: &TcpStream) -> Option<Request> {
    let mut reader = BufReader::new(stream);
    let lines: Vec<_> = reader.by_ref().lines().map_while(Result::ok).take_while(|line| !line.is_empty()).collect();
    let head = lines.join("\n").to_lowercase();
    let length =
        head.lines().find_map(|line| line.strip_prefix("content-length: ")).map_or(Some(0), |n| n.parse().ok())?;
    let mut body = vec![0; length];
    reader.read_exact(&mut body).ok()?;
    let path = lines.first()?.split(' ').nth(1)?.into();
    Some(Request { path, head, body: serde_json::from_slice(&body).unwrap_or_default() })
}

fn reply(request: &Request, number: usize, text: &str, calls: &[(String, String)]) -> String {
    let calls: Vec<_> = (0..)
        .zip(calls)
        .map(|(index, (name, arguments))| (format!("call_{number}_{index}"), name, arguments))
        .collect();
    let calls: Vec<_> =
        calls.iter().map(|(id, name, arguments)| (id.as_str(), name.as_str(), arguments.as_str())).collect();
    if request.path.contains("/messages") {
        events(&messages(&request.body["model"], number, text, &calls))
    } else if request.path.contains("/responses") {
        events(&responses(number, text, &calls))
    } else if request.path.contains("/models/") {
        events(&generate_content(text, &calls))
    } else {
        events(&chat_completions(text, &calls)) + "data: [DONE]\n\n"
    }
}

type Calls<'a> = [(&'a str, &'a str, &'a str)];

fn halves(text: &str) -> [&str; 2] {
    text.split_at(text.floor_char_boundary(text.len() / 2)).into()
}

fn messages(model: &Value, number: usize, text: &str, calls: &Calls<'_>) -> Vec<Value> {
    let usage = json!({"input_tokens": 100, "output_tokens": 1});
    let message = json!({"id": format!("msg_{number}"), "type": "message", "role": "assistant", "model": model, "content": [], "usage": usage});
    let mut events = vec![json!({"type": "message_start", "message": message})];
    let said = calls.is_empty().then(|| (json!({"type": "text", "text": ""}), "text_delta", "text", text));
    let uses = calls.iter().map(|(id, name, arguments)| {
        (
            json!({"type": "tool_use", "id": id, "name": name, "input": {}}),
            "input_json_delta",
            "partial_json",
            *arguments,
        )
    });
    for (index, (block, kind, field, content)) in said.into_iter().chain(uses).enumerate() {
        events.push(json!({"type": "content_block_start", "index": index, "content_block": block}));
        let delta = |half| json!({"type": "content_block_delta", "index": index, "delta": {"type": kind, field: half}});
        events.extend(halves(content).map(delta));
        events.push(json!({"type": "content_block_stop", "index": index}));
    }
    let reason = if calls.is_empty() { "end_turn" } else { "tool_use" };
    events.push(json!({"type": "message_delta", "delta": {"stop_reason": reason}, "usage": {"output_tokens": 10}}));
    events.push(json!({"type": "message_stop"}));
    events
}

fn chat_completions(text: &str, calls: &Calls<'_>) -> Vec<Value> {
    let chunk = |delta, reason: Option<&str>| json!({"id": "c", "choices": [{"index": 0, "delta": delta, "finish_reason": reason}]});
    let mut events: Vec<_> = halves(text).map(|half| chunk(json!({"role": "assistant", "content": half}), None)).into();
    for (index, (id, name, arguments)) in calls.iter().enumerate() {
        let [first, rest] = halves(arguments);
        let start =
            json!({"index": index, "id": id, "type": "function", "function": {"name": name, "arguments": first}});
        events.extend(
            [start, json!({"index": index, "function": {"arguments": rest}})]
                .map(|call| chunk(json!({"tool_calls": [call]}), None)),
        );
    }
    events.push(chunk(json!({}), Some(if calls.is_empty() { "stop" } else { "tool_calls" })));
    events.push(json!({"id": "c", "choices": [], "usage": {"prompt_tokens": 100, "completion_tokens": 10, "total_tokens": 110}}));
    events
}

fn responses(number: usize, text: &str, calls: &Calls<'_>) -> Vec<Value> {
    let said = json!({"type": "message", "role": "assistant", "content": [{"type": "output_text", "text": text}]});
    let uses = calls
        .iter()
        .map(|(id, name, input)| json!({"type": "custom_tool_call", "call_id": id, "name": name, "input": input}));
    let items = calls.is_empty().then_some(said).into_iter().chain(uses);
    let usage = json!({"input_tokens": 100, "output_tokens": 10, "total_tokens": 110});
    let id = format!("response_{number}");
    let mut events = vec![json!({"type": "response.created", "response": {"id": id}})];
    events.extend(items.map(|item| json!({"type": "response.output_item.done", "item": item})));
    events.push(json!({"type": "response.completed", "response": {"id": id, "usage": usage}}));
    events
}

fn generate_content(text: &str, calls: &Calls<'_>) -> Vec<Value> {
    let uses = calls.iter().map(|(_, name, arguments)| {
        json!({"functionCall": {"name": name, "args": serde_json::from_str::<Value>(arguments).unwrap()}})
    });
    let parts: Value = calls.is_empty().then(|| json!({"text": text})).into_iter().chain(uses).collect();
    let usage = json!({"promptTokenCount": 100, "candidatesTokenCount": 10, "totalTokenCount": 110});
    vec![
        json!({"candidates": [{"content": {"role": "model", "parts": parts}, "finishReason": "STOP"}], "usageMetadata": usage}),
    ]
}
