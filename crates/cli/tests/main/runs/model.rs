//! A Chat Completions server on loopback that plays each role from a script.

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex};
use std::thread;
use std::time::{Duration, Instant};

use serde_json::{Value, json};
use tiny_http::{Header, Response, Server};

use crate::stage::Stage;

const ROLES: [&str; 5] = ["plan", "plan-review", "tests", "implement", "review"];

/// One reply: a shell command, then a result. With neither, the model just stops.
#[derive(Clone, Default)]
pub(crate) struct Turn {
    shell: Option<String>,
    result: Option<Value>,
    /// An HTTP status to answer with instead, and its error code.
    refusal: Option<(u16, &'static str)>,
}

impl Turn {
    pub(crate) fn shell(command: impl Into<String>) -> Self {
        Self { shell: Some(command.into()), ..Self::default() }
    }

    pub(crate) fn write(files: &[(&str, &str)]) -> Self {
        let commands = files.iter().map(|(name, text)| {
            let [name, text] = [name, text].map(|word| shlex::try_quote(word).unwrap());
            format!("mkdir -p \"$(dirname {name})\" && printf %s {text} > {name}")
        });
        Self::shell(commands.collect::<Vec<_>>().join(" && "))
    }

    pub(crate) fn result(result: Value) -> Self {
        Self::default().submit(result)
    }

    pub(crate) fn refuse(status: u16, code: &'static str) -> Self {
        Self { refusal: Some((status, code)), ..Self::default() }
    }

    pub(crate) fn submit(self, result: Value) -> Self {
        Self { result: Some(result), ..self }
    }

    /// Ends an implementer's attempt in the same turn.
    pub(crate) fn done(self) -> Self {
        self.submit(json!({}))
    }
}

/// A request, as the model saw it.
#[derive(Clone)]
pub(crate) struct Asked {
    pub(crate) role: String,
    /// Every message of the conversation.
    pub(crate) text: String,
    /// How many replies the conversation holds already.
    pub(crate) replies: usize,
}

type Player = Box<dyn FnMut(&Asked) -> Turn + Send>;

#[derive(Default)]
struct Script {
    players: BTreeMap<String, Player>,
    asked: Vec<Asked>,
}

pub(crate) struct Model {
    server: Arc<Server>,
    script: Arc<Mutex<Script>>,
}

impl Model {
    /// Starts the server and makes it the stage's agent. Its reviewers approve until they are told otherwise.
    pub(crate) fn start(stage: &Stage) -> Self {
        let model = Self { server: Arc::new(Server::http("127.0.0.1:0").unwrap()), script: Arc::default() };
        let (server, script) = (Arc::clone(&model.server), Arc::clone(&model.script));
        thread::spawn(move || server.incoming_requests().for_each(|request| answer(request, &script)));
        for reviewer in ["plan-review", "review"] {
            model.on(reviewer, [Turn::result(json!({"findings": []}))]);
        }
        stage.configure(&model.configuration());
        model
    }

    /// Each role is a model of its own name, which is how the server tells them apart.
    pub(crate) fn configuration(&self) -> String {
        let url = format!("http://{}/v1", self.server.server_addr());
        let roles = ROLES.map(|role| format!("{role} = \"{role}\"\n"));
        let agents =
            ROLES.map(|role| format!("[agents.{role}]\nkind = \"openai\"\nbase_url = \"{url}\"\nmodel = \"{role}\"\n"));
        format!("[roles]\n{}{}", roles.concat(), agents.concat())
    }

    /// The role's next replies, of which the last repeats.
    pub(crate) fn on(&self, role: &str, turns: impl IntoIterator<Item = Turn>) {
        let mut turns: Vec<_> = turns.into_iter().collect();
        self.play(role, move |_| if turns.len() > 1 { turns.remove(0) } else { turns[0].clone() });
    }

    pub(crate) fn play(&self, role: &str, player: impl FnMut(&Asked) -> Turn + Send + 'static) {
        self.script.lock().unwrap().players.insert(role.into(), Box::new(player));
    }

    pub(crate) fn asked(&self, role: &str) -> Vec<Asked> {
        self.script.lock().unwrap().asked.iter().filter(|asked| asked.role == role).cloned().collect()
    }

    pub(crate) fn roles(&self) -> Vec<String> {
        self.script.lock().unwrap().asked.iter().map(|asked| asked.role.clone()).collect()
    }
}

impl Drop for Model {
    fn drop(&mut self) {
        self.server.unblock();
    }
}

fn answer(mut request: tiny_http::Request, script: &Mutex<Script>) {
    // A client that was killed leaves half a request.
    let Ok(body) = serde_json::from_reader::<_, Value>(request.as_reader()) else { return };
    let messages = body["messages"].as_array().unwrap();
    let asked = Asked {
        role: body["model"].as_str().unwrap().into(),
        text: messages.iter().filter_map(|message| message["content"].as_str()).collect::<Vec<_>>().join("\n"),
        replies: messages.iter().filter(|message| message["role"] == "assistant").count(),
    };
    let mut script = script.lock().unwrap();
    let turn =
        script.players.get_mut(&asked.role).map_or(Turn::refuse(400, "unscripted_role"), |player| player(&asked));
    script.asked.push(asked);
    let response = match turn.refusal {
        Some((status, code)) => {
            Response::from_string(json!({"error": {"code": code, "type": code, "message": code}}).to_string())
                .with_status_code(status)
        }
        None => Response::from_string(stream(&turn, script.asked.len()))
            .with_header(Header::from_bytes("Content-Type", "text/event-stream").unwrap()),
    };
    drop(script);
    let _ = request.respond(response);
}

fn stream(turn: &Turn, number: usize) -> String {
    let tools =
        [("shell", turn.shell.as_ref().map(|command| json!({"command": command}))), ("submit", turn.result.clone())];
    let tools = tools.into_iter().filter_map(|(name, arguments)| Some((name, arguments?.to_string())));
    let calls = tools.enumerate().map(|(index, (name, arguments))| {
        json!({"index": index, "id": format!("{name}{number}"), "type": "function", "function": {"name": name, "arguments": arguments}})
    });
    let calls: Vec<_> = calls.collect();
    let (delta, reason) = if calls.is_empty() {
        (json!({"content": "Done."}), "stop")
    } else {
        (json!({"tool_calls": calls}), "tool_calls")
    };
    let chunks = [
        json!({"choices": [{"index": 0, "delta": delta, "finish_reason": reason}]}),
        json!({"choices": [], "usage": {"prompt_tokens": 100, "completion_tokens": 10}}),
    ];
    format!("data: {}\n\ndata: {}\n\ndata: [DONE]\n\n", chunks[0], chunks[1])
}

/// Polls until something has happened, and fails if it never does.
#[track_caller]
pub(crate) fn wait_until(mut has_happened: impl FnMut() -> bool) {
    let start = Instant::now();
    while !has_happened() {
        assert!(start.elapsed() < Duration::from_secs(120), "it never happened");
        thread::sleep(Duration::from_millis(20));
    }
}
