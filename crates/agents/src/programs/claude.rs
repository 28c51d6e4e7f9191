//! Claude Code, in its print mode.

use std::collections::BTreeMap;

use jiff::Timestamp;
use proofrun_config::AgentConfig;
use serde_json::Value;

use super::answer;
use super::driver::{Access, Driver, Visit, named_key};
use super::login::{Login, Store, read_json};
use super::process::{Heard, Process};
use crate::clip::clip;
use crate::fault::Fault;
use crate::json::{count, items, text};
use crate::transcript::Halt;
use crate::{Call, Ending, Environment, ToolCall, Usage, patience, prices};

/// Any of these stands in for a login.
const KEYS: [&str; 4] =
    ["ANTHROPIC_API_KEY", "ANTHROPIC_AUTH_TOKEN", "CLAUDE_CODE_OAUTH_TOKEN", "AWS_BEARER_TOKEN_BEDROCK"];
const SETTINGS: [&str; 10] = [
    "ANTHROPIC_BASE_URL",
    "ANTHROPIC_CUSTOM_HEADERS",
    "ANTHROPIC_MODEL",
    "ANTHROPIC_DEFAULT_HAIKU_MODEL",
    "ANTHROPIC_DEFAULT_OPUS_MODEL",
    "ANTHROPIC_DEFAULT_SONNET_MODEL",
    "AWS_REGION",
    "CLAUDE_CODE_USE_BEDROCK",
    "CLAUDE_CODE_USE_FOUNDRY",
    "CLAUDE_CODE_USE_VERTEX",
];
/// Its names for an account that may not call the model.
const LOCKED_OUT: [&str; 5] = [
    "authentication_failed",
    "oauth_org_not_allowed",
    "account_on_hold",
    "verification_required",
    "cloud_credential_error",
];

pub(super) struct ClaudeCode;

impl Driver for ClaudeCode {
    fn provider(&self) -> Option<&'static str> {
        Some("anthropic")
    }

    fn adopt(&self, config: &mut AgentConfig, environment: &mut Environment) {
        // A table that names an endpoint or a key describes another account than the user's usual one.
        if config.base_url.is_some() || config.api_key_env.is_some() {
            return;
        }
        let folder = environment.folder("CLAUDE_CONFIG_DIR", ".claude");
        let own = folder.and_then(|folder| read_json(&folder.join("settings.json"))).unwrap_or_default();
        for name in KEYS.into_iter().chain(SETTINGS) {
            own["env"][name].as_str().into_iter().for_each(|value| environment.set(name, value));
        }
        config.base_url = environment.get("ANTHROPIC_BASE_URL").map(Into::into);
        config.model =
            config.model.take().or(environment.get("ANTHROPIC_MODEL").or(own["model"].as_str()).map(Into::into));
    }

    fn access(&self, config: &AgentConfig, environment: &Environment) -> Result<Access, &'static str> {
        if let Some(key) = named_key(config, environment) {
            let usual = if key.starts_with("sk-ant-oat") { "CLAUDE_CODE_OAUTH_TOKEN" } else { "ANTHROPIC_API_KEY" };
            let name = config.api_key_env.as_deref().filter(|name| KEYS.contains(name)).unwrap_or(usual);
            return Ok(Access::by_key(config, name, BTreeMap::from([(name.into(), key.into())])));
        }
        let variables = environment.select(KEYS.into_iter().chain(SETTINGS));
        if let Some(name) = KEYS.into_iter().find(|name| variables.contains_key(*name)) {
            return Ok(Access::by_key(config, name, variables));
        }
        // A cloud's credentials come by the table's `env`.
        if variables.keys().any(|name| name.starts_with("CLAUDE_CODE_USE_")) {
            return Ok(Access { variables, login: None, cure: "pass your cloud's credentials with `env`".into() });
        }
        let keychain = environment.get("USER").filter(|_| cfg!(target_os = "macos"));
        let keychain =
            keychain.map(|user| Store::Keychain { service: "Claude Code-credentials", account: user.into() });
        let file =
            environment.folder("CLAUDE_CONFIG_DIR", ".claude").map(|own| Store::File(own.join(".credentials.json")));
        let mut stores = keychain.filter(|_| environment.get("CLAUDE_CONFIG_DIR").is_none()).into_iter().chain(file);
        let login =
            stores.find_map(|store| Login { store, name: ".credentials.json", part: Some("claudeAiOauth") }.found());
        let login = login.ok_or("log in with `claude auth login`, or set ANTHROPIC_API_KEY")?;
        Ok(Access::by_login(login, "claude auth login", variables))
    }

    fn how_to_answer(&self, call: &Call<'_>) -> String {
        let empty = if call.needs_result() { "" } else { " It may be empty." };
        format!("When you are done, hand in your result with the tool StructuredOutput.{empty}")
    }

    fn converse(&self, visit: &mut Visit<'_, '_>) -> Result<Ending, Halt> {
        prepare(visit)?;
        let mut process = Process::start(visit)?;
        process.send(visit.text.clone());
        process.close_input();
        let mut stream = Stream { resumed: visit.session.is_some(), ..Stream::default() };
        let followed = stream.follow(&mut process, visit);
        stream.count_message(visit)?;
        process.finish(followed?, visit)
    }
}

fn prepare(visit: &mut Visit<'_, '_>) -> Result<(), Halt> {
    let (launch, config, state) = (&mut visit.launch, visit.config, visit.state);
    // The sandbox, not the list of tools, is what keeps a reviewer's commands from writing.
    let tools = if visit.call.role.writes() { "Bash,Edit,Write,Read,Grep,Glob" } else { "Bash,Read,Grep,Glob" };
    launch.args(["-p", "--output-format", "stream-json", "--verbose", "--include-partial-messages"]);
    // Without these it runs the repository's hooks and MCP servers.
    launch.args(["--setting-sources", "", "--strict-mcp-config", "--disable-slash-commands"]);
    // The mode that skips every question is refused to root.
    launch.args(["--permission-mode", "dontAsk", "--tools", tools, "--allowedTools", tools]);
    launch.args(["--json-schema", &visit.call.schema.to_string()]);
    launch.args(config.model.iter().flat_map(|model| ["--model", model]));
    launch.args(visit.session.iter().flat_map(|id| ["--resume", id]));
    // It knows the prices of models that are newer than proofrun's table.
    if let Some(cost) = visit.call.budget.cost.filter(|_| config.price.is_none() && config.base_url.is_none()) {
        launch.args(["--max-budget-usd".into(), format!("{:.4}", cost.max(0.0001))]);
    }
    // It reads this before each shell command, which would otherwise inherit the key.
    state.write("shell.sh", &format!("unset {}\n", KEYS.join(" ")))?;
    launch.env("CLAUDE_ENV_FILE", state.path().join("shell.sh"));
    launch.env("CLAUDE_CONFIG_DIR", state.path());
    launch.env("CLAUDE_CODE_MAX_RETRIES", patience::RETRIES.to_string());
    launch.env("BASH_DEFAULT_TIMEOUT_MS", "300000");
    launch.envs(config.base_url.as_ref().map(|url| ("ANTHROPIC_BASE_URL", url)));
    let off = ["DISABLE_AUTOUPDATER", "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC", "CLAUDE_CODE_DISABLE_AUTO_MEMORY"];
    launch.envs(off.into_iter().chain(["CLAUDE_CODE_DISABLE_BACKGROUND_TASKS"]).map(|name| (name, "1")));
    Ok(())
}

#[derive(Default)]
struct Stream {
    resumed: bool,
    model: String,
    /// The counts of the message that is arriving.
    message: Usage,
    /// What has been recorded since the program started.
    counted: Usage,
    /// The program's word for why its last request failed.
    error: String,
    resets_at: Option<Timestamp>,
}

impl Stream {
    fn follow(&mut self, process: &mut Process, visit: &mut Visit<'_, '_>) -> Result<Option<Ending>, Halt> {
        loop {
            let event = match process.hear(visit)? {
                Heard::Message(event) => event,
                Heard::Nothing => continue,
                Heard::End => return Ok(None),
            };
            match (text(&event["type"]), text(&event["subtype"])) {
                ("system", "init") => visit.enter_session(text(&event["session_id"]))?,
                ("system", "api_retry") => retry(&event, visit)?,
                ("stream_event", _) => self.take_counts(&event["event"], visit)?,
                ("assistant", _) => {
                    self.error = text(&event["error"]).into();
                    if self.error.is_empty() {
                        relay(&event, visit)?;
                    }
                }
                ("user", _) => relay(&event, visit)?,
                ("rate_limit_event", _) => {
                    let limit = Some(&event["rate_limit_info"]).filter(|limit| limit["status"] == "rejected");
                    self.resets_at = limit.and_then(|limit| Timestamp::from_second(limit["resetsAt"].as_i64()?).ok());
                }
                ("result", _) => {
                    self.settle(&event, visit)?;
                    return Ok(Some(self.ending(&event, visit)));
                }
                _ => {}
            }
        }
    }

    /// Only these raw events have a message's final counts before the program ends.
    fn take_counts(&mut self, event: &Value, visit: &mut Visit<'_, '_>) -> Result<(), Halt> {
        match text(&event["type"]) {
            "message_start" => {
                self.count_message(visit)?;
                self.model = text(&event["message"]["model"]).into();
                self.message = Usage::default().with_anthropic_totals(&event["message"]["usage"]);
            }
            "message_delta" => self.message = self.message.with_anthropic_totals(&event["usage"]),
            "message_stop" => self.count_message(visit)?,
            _ => {}
        }
        Ok(())
    }

    fn count_message(&mut self, visit: &mut Visit<'_, '_>) -> Result<(), Halt> {
        let usage = std::mem::take(&mut self.message).priced(prices::of(visit.config, Some(&self.model)));
        self.counted = self.counted + usage;
        Ok(visit.spend(usage)?)
    }

    /// The program's own bill also covers the requests that it makes on the side.
    fn settle(&mut self, result: &Value, visit: &mut Visit<'_, '_>) -> Result<(), Halt> {
        self.count_message(visit)?;
        // `modelUsage` covers the whole conversation.
        let models = result.get("model_usage_since_last_result").or(result.get("modelUsage").filter(|_| !self.resumed));
        let bill = |(model, bill): (&String, &Value)| {
            let usage = Usage {
                input: count(&bill["inputTokens"]),
                output: count(&bill["outputTokens"]),
                cache_read: count(&bill["cacheReadInputTokens"]),
                cache_write: count(&bill["cacheCreationInputTokens"]),
                ..Usage::default()
            };
            // For a model that it does not know, it makes a cost up.
            match bill["costUSD"].as_f64().filter(|_| visit.config.price.is_none() && bill["costBasis"] != "unknown") {
                Some(known_cost) => Usage { known_cost, ..usage },
                None => usage.priced(prices::of(visit.config, Some(model))),
            }
        };
        let total = match models.and_then(Value::as_object) {
            Some(models) => models.iter().map(bill).sum(),
            None => Usage::default()
                .with_anthropic_totals(&result["usage"])
                .priced(prices::of(visit.config, Some(&self.model))),
        };
        if total.tokens() >= self.counted.tokens() {
            visit.spend(total.beyond(self.counted))?;
        }
        Ok(())
    }

    /// A failed request comes with the subtype `success`.
    fn ending(&self, result: &Value, visit: &Visit<'_, '_>) -> Ending {
        let words = text(&result["result"]);
        let status = result["api_error_status"].as_u64().and_then(|status| status.try_into().ok());
        let detail = clip(words, 600);
        match (text(&result["subtype"]), self.error.as_str()) {
            ("error_max_budget_usd", _) => Ending::OverBudget,
            ("error_max_structured_output_retries", _) => {
                Ending::Malformed { problem: "nothing given to StructuredOutput matched its schema".into() }
            }
            ("success", _) if result["is_error"] != true => {
                let structured = result.get("structured_output").filter(|output| !output.is_null()).cloned();
                answer::stopped(structured.or_else(|| answer::at_end(words, visit.call.schema)))
            }
            (_, "rate_limit") => Ending::Limit { resets_at: self.resets_at, detail },
            (_, "billing_error") => Ending::Limit { resets_at: None, detail },
            (_, error) if LOCKED_OUT.contains(&error) => {
                Ending::AuthFailed { cure: format!("{detail}; {}", visit.access.cure) }
            }
            (_, "server_error" | "overloaded") => Ending::Unreachable { detail },
            _ if status.is_some() => Fault::of_error(status, &words.into(), None).ending(&visit.access.cure),
            (subtype, _) => {
                let errors: Vec<_> = items(&result["errors"]).iter().map(text).chain([detail.as_str()]).collect();
                Ending::Crashed { detail: format!("Claude Code ended with {subtype}: {}", errors.join(" ").trim()) }
            }
        }
    }
}

/// It retries even a refused key. A login gets its retries, in which it is renewed.
fn retry(event: &Value, visit: &mut Visit<'_, '_>) -> Result<(), Halt> {
    let status = event["error_status"].as_u64();
    if status == Some(401) && visit.access.login.is_none() {
        return Err(Ending::AuthFailed { cure: format!("HTTP 401; {}", visit.access.cure) }.into());
    }
    // It would sit out a usage limit for hours.
    if let Some(time) = event["usage_limit"]["resets_at"].as_i64() {
        let detail = "Claude Code has reached its usage limit".into();
        return Err(Ending::Limit { resets_at: Timestamp::from_second(time).ok(), detail }.into());
    }
    let why = status.map_or("a failed connection".into(), |status| format!("HTTP {status}"));
    Ok(visit.transcript.notice(format!("trying again in {} s after {why}", count(&event["retry_delay_ms"]) / 1000))?)
}

fn relay(event: &Value, visit: &mut Visit<'_, '_>) -> Result<(), Halt> {
    for block in items(&event["message"]["content"]) {
        match text(&block["type"]) {
            "text" if event["type"] == "assistant" => visit.said(text(&block["text"]))?,
            "tool_use" => {
                let input = &block["input"];
                let subject = ["command", "file_path", "pattern"].into_iter().find_map(|key| input[key].as_str());
                let (id, name) = (text(&block["id"]).into(), text(&block["name"]).into());
                visit.called(ToolCall { id, name, arguments: input.to_string() }, subject.unwrap_or_default())?;
            }
            "tool_result" => {
                let parts = items(&block["content"]).iter().map(|part| text(&part["text"]));
                let output: String = parts.chain([text(&block["content"])]).collect();
                visit.got(text(&block["tool_use_id"]), &output, block["is_error"] == true)?;
            }
            _ => {}
        }
    }
    Ok(())
}
