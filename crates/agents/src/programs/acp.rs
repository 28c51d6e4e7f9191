//! A client of the Agent Client Protocol, version 1: JSON-RPC over a program's stdin and stdout.
//!
//! It offers the agent no files and no terminal, so all that the agent does happens in its own sandboxed process.

use std::collections::BTreeMap;
use std::path::Path;
use std::time::{Duration, Instant};

use proofrun_config::AgentConfig;
use proofrun_model::elide;
use serde_json::{Value, json};

use super::acp_messages::{Initialized, Session, Stopped, Update, read};
use super::answer;
use super::driver::{Access, Driver, Program};
use super::process::Process;
use super::updates::Updates;
use crate::fault::Fault;
use crate::json::{items, text};
use crate::transcript::Halt;
use crate::{Ending, Environment, Record, Usage};

const VERSION: u64 = 1;
const AUTH_REQUIRED: i64 = -32000;
const METHOD_NOT_FOUND: i64 = -32601;
const AUDIT_EVERY: Duration = Duration::from_secs(30);

/// A slow way, outside the protocol, to learn what the whole conversation has really used.
pub(super) type Audit = fn(&Program<'_, '_>) -> Option<Usage>;

/// An agent that has no profile: it is run as its table says, and given only the variables that the table names.
pub(super) struct AnyAcp;

impl Driver for AnyAcp {
    fn access(&self, config: &AgentConfig, environment: &Environment) -> Result<Access, &'static str> {
        if config.base_url.is_some() {
            return Err(
                "remove `base_url`, which only Gemini CLI and OpenCode take, and pass the program's own by `env`",
            );
        }
        let variables: BTreeMap<_, _> = environment.select(&config.api_key_env);
        Ok(Access { variables, advice: "give it a valid key with `api_key_env` or `env`".into(), ..Access::default() })
    }

    fn converse(&self, program: &mut Program<'_, '_>) -> Result<Ending, Halt> {
        // Its usual folders are hidden.
        program.use_own_xdg_folders();
        let (ending, usage) = converse(program, program.call.worktree, None);
        program.spend(usage)?;
        ending
    }
}

/// One conversation about the folder `root`, and the best account of what it used, which is not yet recorded.
pub(super) fn converse(
    program: &mut Program<'_, '_>,
    root: &Path,
    audit: Option<Audit>,
) -> (Result<Ending, Halt>, Usage) {
    let process = match Process::start(program) {
        Ok(process) => process,
        Err(halt) => return (Err(halt), Usage::default()),
    };
    let mut client = Client { process, last_id: 0, updates: Updates::default(), audit, audited: Instant::now() };
    let ending = match client.work(program, root) {
        Ok(ending) => client.process.finish(Some(ending), program),
        Err(Break::Refused(error)) => client.process.finish(Some(refusal(&error, &program.access.advice)), program),
        Err(Break::Gone) => client.process.finish(None, program),
        Err(Break::Halt(halt)) => Err(halt),
    };
    (ending, client.updates.usage(program))
}

enum Break {
    /// The agent answered a request with this error.
    Refused(Value),
    Gone,
    Halt(Halt),
}

impl<Cause: Into<Halt>> From<Cause> for Break {
    fn from(cause: Cause) -> Self {
        Self::Halt(cause.into())
    }
}

struct Client {
    process: Process,
    last_id: u64,
    updates: Updates,
    audit: Option<Audit>,
    audited: Instant,
}

impl Client {
    fn work(&mut self, program: &mut Program<'_, '_>, root: &Path) -> Result<Ending, Break> {
        let client = json!({"name": "proofrun", "version": env!("CARGO_PKG_VERSION")});
        let hello = json!({"protocolVersion": VERSION, "clientCapabilities": {}, "clientInfo": client});
        let agent: Initialized = read(&self.request("initialize", hello, program)?);
        if agent.protocol_version != VERSION {
            return Ok(Ending::Crashed { detail: format!("it speaks ACP {}, not {VERSION}", agent.protocol_version) });
        }
        let mut place = json!({"cwd": root.to_string_lossy(), "mcpServers": []});
        let mut method = "session/new";
        if let Some(id) = &program.session {
            let Some(continuing) = agent.agent_capabilities.and_then(|it| it.continuing()) else {
                return Ok(Ending::Crashed { detail: "its program does not keep conversations".into() });
            };
            (method, place["sessionId"]) = (continuing, id.as_str().into());
        }
        let session: Session = read(&self.request(method, place, program)?);
        if program.session.is_none() {
            program.enter_session(session.session_id.as_deref().unwrap_or_default())?;
        }
        self.choose_model(&session, program)?;

        let opening = program.text.clone();
        let ending = self.prompt(&opening, program)?;
        if program.call.needs_result() && ending == (Ending::Stopped { result: None }) {
            let reminder = format!("You stopped without a result. {}", answer::how_to_answer_in_text(program.call));
            program.transcript.say(&reminder)?;
            return self.prompt(&reminder, program);
        }
        Ok(ending)
    }

    /// Picks the table's model, if the agent offers it and has not already been told by other means.
    fn choose_model(&mut self, session: &Session, program: &mut Program<'_, '_>) -> Result<(), Break> {
        let Some(model) = program.config.model.as_deref() else { return Ok(()) };
        for setting in session.config_options.iter().flatten() {
            let is_offered = setting.options.iter().any(|choice| choice.offers(model));
            if setting.category.as_deref() == Some("model") && setting.current_value != model && is_offered {
                let choice = json!({"sessionId": program.session, "configId": setting.id, "value": model});
                self.request("session/set_config_option", choice, program)?;
            }
        }
        Ok(())
    }

    fn prompt(&mut self, text: &str, program: &mut Program<'_, '_>) -> Result<Ending, Break> {
        self.updates.begin(text);
        let earlier = program.transcript.records().count();
        let prompt = json!({"sessionId": program.session, "prompt": [{"type": "text", "text": text}]});
        let reply = self.request("session/prompt", prompt, program).map(|reply| read::<Stopped>(&reply));
        let message = self.updates.end(reply.as_ref().ok().and_then(|reply| reply.usage), program)?;
        let result = answer::at_end(&message, program.call.schema);
        let answered = program.transcript.records().skip(earlier).any(Record::is_turn);
        Ok(match reply?.stop_reason.as_str() {
            // So Gemini CLI answers every prompt once its context is full.
            "max_tokens" if !answered => Ending::Crashed { detail: "its context is full".into() },
            "end_turn" | "max_tokens" => answer::stopped(result),
            "max_turn_requests" if !program.call.needs_result() => Ending::TurnCap,
            other => Ending::Crashed { detail: format!("it stopped for the reason `{other}`") },
        })
    }

    fn request(&mut self, method: &str, params: Value, program: &mut Program<'_, '_>) -> Result<Value, Break> {
        self.last_id += 1;
        self.send(json!({"id": self.last_id, "method": method, "params": params}));
        loop {
            let mut message = self.process.next_message(program, |_| Ok(()))?.ok_or(Break::Gone)?;
            match (message["method"].as_str(), message.get("id")) {
                // Loading a conversation replays it, and those updates are in the records already.
                (Some("session/update"), _) if method == "session/prompt" => {
                    self.update(read(&message["params"]["update"]), program)?;
                }
                (Some("session/request_permission"), Some(id)) => {
                    self.send(json!({"id": id, "result": {"outcome": permission(&message["params"])}}));
                }
                (Some(_), Some(id)) => {
                    self.send(json!({"id": id, "error": {"code": METHOD_NOT_FOUND, "message": "Method not found"}}));
                }
                (None, Some(id)) if *id == self.last_id => {
                    return match message["error"].take() {
                        Value::Null => Ok(message["result"].take()),
                        error => Err(Break::Refused(error)),
                    };
                }
                _ => {}
            }
        }
    }

    fn update(&mut self, update: Update, program: &mut Program<'_, '_>) -> Result<(), Break> {
        let tool_ended = matches!(&update, Update::ToolCall(tool) if tool.has_ended());
        self.updates.take(update, program)?;
        let seems_over = program.call.budget.is_used_up_by(&(program.transcript.spent + self.updates.usage(program)));
        if let Some(audit) = self.audit {
            // Another model call is about to be made only when a tool has ended.
            if !tool_ended || !seems_over && self.audited.elapsed() < AUDIT_EVERY {
                return Ok(());
            }
            self.audited = Instant::now();
            if let Some(total) = audit(program) {
                self.updates.forget_spending();
                return Ok(program.spend_up_to(total)?);
            }
        }
        if seems_over { Err(Ending::OverBudget.into()) } else { Ok(()) }
    }

    fn send(&mut self, mut message: Value) {
        message["jsonrpc"] = "2.0".into();
        self.process.send(format!("{message}\n"));
    }
}

/// Everything is allowed, since the sandbox decides what can be done.
fn permission(request: &Value) -> Value {
    let of_kind = |kind| items(&request["options"]).iter().find(|option| option["kind"] == kind);
    match of_kind("allow_once").or(of_kind("allow_always")) {
        Some(option) => json!({"outcome": "selected", "optionId": option["optionId"]}),
        None => json!({"outcome": "cancelled"}),
    }
}

/// The protocol has a code only for a missing login. Gemini CLI passes on its service's HTTP status as the code.
fn refusal(error: &Value, advice: &str) -> Ending {
    let message = text(&error["message"]);
    match error["code"].as_i64().unwrap_or_default() {
        AUTH_REQUIRED => Ending::AuthFailed { advice: format!("{message}; {advice}") },
        // It has done its own retrying, and passes on neither the kind of quota nor the time to wait.
        429 => Ending::Limit { resets_at: None, detail: elide(message, 600) },
        status @ 400..600 => Fault::of_response(status as u16, &Default::default(), message).ending(advice),
        _ => Ending::Crashed { detail: elide(&format!("it answered with the error {error}"), 1500) },
    }
}
