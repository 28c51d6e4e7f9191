//! A client of the Agent Client Protocol, version 1: JSON-RPC over a program's stdin and stdout.
//!
//! It offers the agent no files and no terminal, so all that the agent does happens in its own sandboxed process.

use std::collections::BTreeMap;
use std::path::Path;
use std::time::{Duration, Instant};

use proofrun_config::AgentConfig;
use serde_json::{Value, json};

use super::answer;
use super::driver::{Access, Driver, Visit};
use super::process::Process;
use super::updates::Updates;
use crate::elide::elide;
use crate::fault::Fault;
use crate::json::{items, text};
use crate::transcript::Halt;
use crate::{Ending, Environment, Record, Usage};

const VERSION: u64 = 1;
const AUTH_REQUIRED: i64 = -32000;
const METHOD_NOT_FOUND: i64 = -32601;
const AUDIT_EVERY: Duration = Duration::from_secs(30);

/// A slow way, outside the protocol, to learn what the whole conversation has really used.
pub(super) type Audit = fn(&Visit<'_, '_>) -> Option<Usage>;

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
        Ok(Access { variables, cure: "give it a valid key with `api_key_env` or `env`".into(), ..Access::default() })
    }

    fn converse(&self, visit: &mut Visit<'_, '_>) -> Result<Ending, Halt> {
        // Its usual folders are hidden.
        visit.use_own_xdg_folders();
        let (ending, usage) = converse(visit, visit.call.worktree, None);
        visit.spend(usage)?;
        ending
    }
}

/// One conversation about the folder `root`, and the best account of what it used, which is not yet recorded.
pub(super) fn converse(visit: &mut Visit<'_, '_>, root: &Path, audit: Option<Audit>) -> (Result<Ending, Halt>, Usage) {
    let process = match Process::start(visit) {
        Ok(process) => process,
        Err(halt) => return (Err(halt), Usage::default()),
    };
    let mut client = Client { process, last_id: 0, updates: Updates::default(), audit, audited: Instant::now() };
    let ending = match client.work(visit, root) {
        Ok(ending) => client.process.finish(Some(ending), visit),
        Err(Break::Refused(error)) => client.process.finish(Some(refusal(&error, &visit.access.cure)), visit),
        Err(Break::Gone) => client.process.finish(None, visit),
        Err(Break::Halt(halt)) => Err(halt),
    };
    (ending, client.updates.usage(visit))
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
    fn work(&mut self, visit: &mut Visit<'_, '_>, root: &Path) -> Result<Ending, Break> {
        let client = json!({"name": "proofrun", "version": env!("CARGO_PKG_VERSION")});
        let hello = json!({"protocolVersion": VERSION, "clientCapabilities": {}, "clientInfo": client});
        let agent = self.request("initialize", hello, visit)?;
        if agent["protocolVersion"] != VERSION {
            return Ok(Ending::Crashed {
                detail: format!("it speaks ACP {}, not {VERSION}", agent["protocolVersion"]),
            });
        }
        let mut place = json!({"cwd": root.to_string_lossy(), "mcpServers": []});
        let session = if let Some(id) = &visit.session {
            let can = &agent["agentCapabilities"];
            let method = if can["loadSession"] == true {
                "session/load"
            } else if can["sessionCapabilities"]["resume"].is_object() {
                "session/resume"
            } else {
                return Ok(Ending::Crashed { detail: "its program does not keep conversations".into() });
            };
            place["sessionId"] = id.as_str().into();
            self.request(method, place, visit)?
        } else {
            let session = self.request("session/new", place, visit)?;
            visit.enter_session(text(&session["sessionId"]))?;
            session
        };
        self.choose_model(&session, visit)?;

        let opening = visit.text.clone();
        let ending = self.prompt(&opening, visit)?;
        if visit.call.needs_result() && ending == (Ending::Stopped { result: None }) {
            let reminder = format!("You stopped without a result. {}", answer::how_to_answer_in_text(visit.call));
            visit.transcript.say(&reminder)?;
            return self.prompt(&reminder, visit);
        }
        Ok(ending)
    }

    /// Picks the table's model, if the agent offers it and has not already been told by other means.
    fn choose_model(&mut self, session: &Value, visit: &mut Visit<'_, '_>) -> Result<(), Break> {
        let Some(model) = visit.config.model.as_deref() else { return Ok(()) };
        let options = items(&session["configOptions"]).iter();
        for option in options
            .filter(|option| option["category"] == "model" && option["currentValue"] != model && offers(option, model))
        {
            let choice = json!({"sessionId": visit.session, "configId": option["id"], "value": model});
            self.request("session/set_config_option", choice, visit)?;
        }
        Ok(())
    }

    fn prompt(&mut self, text: &str, visit: &mut Visit<'_, '_>) -> Result<Ending, Break> {
        self.updates.begin(text);
        let earlier = visit.transcript.records().count();
        let prompt = json!({"sessionId": visit.session, "prompt": [{"type": "text", "text": text}]});
        let reply = self.request("session/prompt", prompt, visit);
        let message = self.updates.end(reply.as_ref().ok(), visit)?;
        let result = answer::at_end(&message, visit.call.schema);
        let answered = visit.transcript.records().skip(earlier).any(Record::is_turn);
        Ok(match reply?["stopReason"].as_str() {
            // So Gemini CLI answers every prompt once its context is full.
            Some("max_tokens") if !answered => Ending::Crashed { detail: "its context is full".into() },
            Some("end_turn" | "max_tokens") => answer::stopped(result),
            Some("max_turn_requests") if !visit.call.needs_result() => Ending::TurnCap,
            other => Ending::Crashed { detail: format!("it stopped for the reason `{}`", other.unwrap_or_default()) },
        })
    }

    fn request(&mut self, method: &str, params: Value, visit: &mut Visit<'_, '_>) -> Result<Value, Break> {
        self.last_id += 1;
        self.send(json!({"id": self.last_id, "method": method, "params": params}));
        loop {
            let mut message = self.process.hear(visit, |_| Ok(()))?.ok_or(Break::Gone)?;
            match (message["method"].as_str(), message.get("id")) {
                // Loading a conversation replays it, and those updates are in the records already.
                (Some("session/update"), _) if method == "session/prompt" => {
                    self.update(&message["params"]["update"], visit)?;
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

    fn update(&mut self, update: &Value, visit: &mut Visit<'_, '_>) -> Result<(), Break> {
        self.updates.take(update, visit)?;
        let seems_over = visit.call.budget.is_used_up_by(&(visit.transcript.spent + self.updates.usage(visit)));
        if let Some(audit) = self.audit {
            // Another model call is about to be made only when a tool has ended.
            let tool_ended = matches!(text(&update["status"]), "completed" | "failed");
            if !tool_ended || !seems_over && self.audited.elapsed() < AUDIT_EVERY {
                return Ok(());
            }
            self.audited = Instant::now();
            if let Some(total) = audit(visit) {
                self.updates.forget_spending();
                return Ok(visit.spend_up_to(total)?);
            }
        }
        if seems_over { Err(Ending::OverBudget.into()) } else { Ok(()) }
    }

    fn send(&mut self, mut message: Value) {
        message["jsonrpc"] = "2.0".into();
        self.process.send(format!("{message}\n"));
    }
}

/// The choices of a setting may come in groups.
fn offers(setting: &Value, value: &str) -> bool {
    items(&setting["options"]).iter().any(|choice| choice["value"] == value || offers(choice, value))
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
fn refusal(error: &Value, cure: &str) -> Ending {
    let message = text(&error["message"]);
    match error["code"].as_i64().unwrap_or_default() {
        AUTH_REQUIRED => Ending::AuthFailed { cure: format!("{message}; {cure}") },
        // It has done its own retrying, and passes on neither the kind of quota nor the time to wait.
        429 => Ending::Limit { resets_at: None, detail: elide(message, 600) },
        status @ 400..600 => Fault::of_response(status as u16, &Default::default(), message).ending(cure),
        _ => Ending::Crashed { detail: elide(&format!("it answered with the error {error}"), 1500) },
    }
}
