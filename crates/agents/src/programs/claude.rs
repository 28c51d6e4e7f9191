//! Claude Code, in its print mode.

use std::collections::BTreeMap;
use std::path::Path;

use jiff::Timestamp;
use proofrun_config::AgentConfig;
use proofrun_model::elide;
use serde_json::Value;

use super::driver::{Access, Driver, Program, named_key};
use super::login::Login;
use super::process::Process;
use super::store::{Store, read_json};
use super::{answer, gemini};
use crate::fault::Fault;
use crate::json::{count, items, text};
use crate::transcript::Halt;
use crate::{Call, Ending, Environment, ToolCall, Usage, prices, retries};
use sha2::{Digest, Sha256};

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
const BEDROCK: &str = "CLAUDE_CODE_USE_BEDROCK";
const BEDROCK_URL: &str = "ANTHROPIC_BEDROCK_BASE_URL";
/// The model's service, and where a login is renewed.
const LOGIN_HOSTS: [&str; 2] = ["api.anthropic.com", "platform.claude.com"];
/// Its names for an account that may not call the model.
const LOCKED_OUT: [&str; 5] = [
    "authentication_failed",
    "oauth_org_not_allowed",
    "account_on_hold",
    "verification_required",
    "cloud_credential_error",
];

/// Where an administrator lists the only MCP servers that it may load.
const MANAGED_MCP: &str = if cfg!(target_os = "macos") {
    "/Library/Application Support/ClaudeCode/managed-mcp.json"
} else {
    "/etc/claude-code/managed-mcp.json"
};
const EDITS_DENIED: &str = "Claude Code denied every edit, which managed settings can make it do; ask your \
    administrator to allow Bash, Edit and Write, or choose another agent";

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
            let mut variables = environment.select(config.env.iter().filter(|name| SETTINGS.contains(&name.as_str())));
            variables.insert(name.into(), key.into());
            return Ok(by_key(config, name, variables, environment));
        }
        let variables = environment.select(KEYS.into_iter().chain(SETTINGS));
        if let Some(name) = KEYS.into_iter().find(|name| variables.contains_key(*name)) {
            return Ok(by_key(config, name, variables, environment));
        }
        // A cloud's credentials come by the table's `env`.
        if let hosts @ [_, ..] = cloud_hosts(&variables, environment).as_slice() {
            let advice = "pass your cloud's credentials with `env`".into();
            return Ok(Access { variables, advice, ..Access::default() }.reaching(hosts));
        }
        let keychain = environment.get("USER").filter(|_| cfg!(target_os = "macos"));
        let keychain =
            keychain.map(|user| Store::Keychain { service: keychain_item(environment), account: user.into() });
        let file =
            environment.folder("CLAUDE_CONFIG_DIR", ".claude").map(|own| Store::File(own.join(".credentials.json")));
        let mut stores = keychain.into_iter().chain(file);
        let login = stores
            .find_map(|store| Login { store, name: ".credentials.json", part: Some("claudeAiOauth".into()) }.found());
        let login = login.ok_or("log in with `claude auth login`, or set ANTHROPIC_API_KEY")?;
        Ok(Access::by_login(login, "claude auth login", variables).reaching(LOGIN_HOSTS))
    }

    fn how_to_answer(&self, call: &Call<'_>) -> String {
        let empty = if call.needs_result() { "" } else { " It may be empty." };
        format!("When you are done, hand in your result with the tool StructuredOutput.{empty}")
    }

    fn converse(&self, program: &mut Program<'_, '_>) -> Result<Ending, Halt> {
        prepare(program)?;
        let mut process = Process::prompt(program)?;
        let mut stream = Stream { resumed: program.session.is_some(), ..Stream::default() };
        let followed = stream.follow(&mut process, program);
        stream.count_message(program)?;
        process.finish(followed?, program)
    }
}

fn by_key(
    config: &AgentConfig,
    name: &str,
    mut variables: BTreeMap<String, String>,
    environment: &Environment,
) -> Access {
    let cloud = cloud_hosts(&variables, environment);
    // They often hold a gateway's key.
    let headers = variables.get_mut("ANTHROPIC_CUSTOM_HEADERS").map(std::mem::take).unwrap_or_default();
    let is_bedrock = variables.contains_key(BEDROCK);
    let mut access = Access::by_key(config, name, variables, "https://api.anthropic.com");
    if let Some(service) = &mut access.relayed {
        service.keys.retain(|key| !key.is_empty());
        let headers = headers.lines().filter_map(|line| line.split_once(':'));
        service.extras.headers.extend(headers.map(|(name, value)| (name.trim().into(), value.trim().into())));
        if is_bedrock && let Some(host) = cloud.first() {
            service.url = environment.get(BEDROCK_URL).map_or(format!("https://{host}"), Into::into);
        }
    }
    access.reaching(cloud)
}

/// The hosts of the cloud that the variables choose, if any, with the model's first.
fn cloud_hosts(variables: &BTreeMap<String, String>, environment: &Environment) -> Vec<String> {
    let named = |variable, default| environment.get(variable).unwrap_or(default);
    if variables.contains_key(BEDROCK) {
        let region = named("AWS_REGION", "us-east-1");
        ["bedrock-runtime", "bedrock", "sts"].map(|service| format!("{service}.{region}.amazonaws.com")).into()
    } else if variables.contains_key("CLAUDE_CODE_USE_VERTEX") {
        gemini::vertex_hosts(named("CLOUD_ML_REGION", "us-east5"))
    } else if variables.contains_key("CLAUDE_CODE_USE_FOUNDRY") {
        let resource =
            environment.get("ANTHROPIC_FOUNDRY_RESOURCE").map(|name| format!("{name}.services.ai.azure.com"));
        resource.into_iter().chain(["login.microsoftonline.com".into()]).collect()
    } else {
        Vec::new()
    }
}

/// Each folder of settings has its own login in the macOS keychain.
fn keychain_item(environment: &Environment) -> String {
    let suffix =
        environment.get("CLAUDE_CONFIG_DIR").map(|folder| format!("-{}", hex::encode(&Sha256::digest(folder)[..4])));
    format!("Claude Code-credentials{}", suffix.unwrap_or_default())
}

fn prepare(program: &mut Program<'_, '_>) -> Result<(), Halt> {
    let (launch, config, state) = (&mut program.launch, program.config, program.state);
    // The sandbox, not the list of tools, is what keeps a reviewer's commands from writing.
    let tools = if program.call.role.writes() { "Bash,Edit,Write,Read,Grep,Glob" } else { "Bash,Read,Grep,Glob" };
    launch.args(["-p", "--output-format", "stream-json", "--verbose", "--include-partial-messages"]);
    // Without these it runs the repository's hooks and MCP servers.
    launch.args(["--setting-sources", "", "--disable-slash-commands"]);
    // The administrator's list shuts out all other servers, and with it the program refuses this flag.
    launch.args((!Path::new(MANAGED_MCP).exists()).then_some("--strict-mcp-config"));
    // The mode that skips every question is refused to root.
    launch.args(["--permission-mode", "dontAsk", "--tools", tools, "--allowedTools", tools]);
    launch.args(["--json-schema", &program.call.schema.to_string()]);
    launch.args(config.model.iter().flat_map(|model| ["--model", model]));
    launch.args(program.session.iter().flat_map(|id| ["--resume", id]));
    // It knows the prices of models that are newer than proofrun's table.
    if let Some(cost) = program.call.budget.cost.filter(|_| config.price.is_none() && config.base_url.is_none()) {
        launch.args(["--max-budget-usd".into(), format!("{:.4}", cost.max(0.0001))]);
    }
    // It reads this before each shell command, which would otherwise inherit the key.
    state.write("shell.sh", &format!("unset {}\n", KEYS.join(" ")))?;
    launch.env("CLAUDE_ENV_FILE", state.path().join("shell.sh"));
    launch.env("CLAUDE_CONFIG_DIR", state.path());
    launch.env("CLAUDE_CODE_MAX_RETRIES", retries::RETRIES.to_string());
    launch.env("BASH_DEFAULT_TIMEOUT_MS", "300000");
    let is_bedrock = program.access.relayed.is_some() && program.access.variables.contains_key(BEDROCK);
    launch.envs(program.base_url.map(|url| (if is_bedrock { BEDROCK_URL } else { "ANTHROPIC_BASE_URL" }, url)));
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
    /// The ids of its first edit, and of each edit and command since.
    writes: Vec<Value>,
}

impl Stream {
    fn follow(&mut self, process: &mut Process, program: &mut Program<'_, '_>) -> Result<Option<Ending>, Halt> {
        while let Some(event) = process.next_message(program, |_| Ok(()))? {
            match (text(&event["type"]), text(&event["subtype"])) {
                ("system", "init") => program.enter_session(text(&event["session_id"]))?,
                ("system", "api_retry") => retry(&event, program)?,
                ("stream_event", _) => self.take_counts(&event["event"], program)?,
                ("assistant", _) => {
                    self.error = text(&event["error"]).into();
                    if self.error.is_empty() {
                        self.note_writes(&event);
                        relay(&event, program)?;
                    }
                }
                ("user", _) => relay(&event, program)?,
                ("rate_limit_event", _) => {
                    let limit = Some(&event["rate_limit_info"]).filter(|limit| limit["status"] == "rejected");
                    self.resets_at = limit.and_then(|limit| Timestamp::from_second(limit["resetsAt"].as_i64()?).ok());
                }
                ("result", _) => {
                    self.settle(&event, program)?;
                    let denials = items(&event["permission_denials"]);
                    let is_denied = |id: &Value| denials.iter().any(|denial| denial["tool_use_id"] == *id);
                    // Another attempt would fare no better.
                    if program.call.role.writes() && !self.writes.is_empty() && self.writes.iter().all(is_denied) {
                        return Ok(Some(Ending::AuthFailed { advice: EDITS_DENIED.into() }));
                    }
                    for tool in denials.iter().map(|denial| text(&denial["tool_name"])) {
                        program.transcript.warn(format!("Claude Code's permission rules denied a call of {tool}"))?;
                    }
                    return Ok(Some(self.ending(&event, program)));
                }
                _ => {}
            }
        }
        Ok(None)
    }

    fn note_writes(&mut self, event: &Value) {
        for block in items(&event["message"]["content"]) {
            let tool = text(&block["name"]);
            if matches!(tool, "Edit" | "Write") || (tool == "Bash" && !self.writes.is_empty()) {
                self.writes.push(block["id"].clone());
            }
        }
    }

    /// Only these raw events have a message's final counts before the program ends.
    fn take_counts(&mut self, event: &Value, program: &mut Program<'_, '_>) -> Result<(), Halt> {
        match text(&event["type"]) {
            "message_start" => {
                self.count_message(program)?;
                self.model = text(&event["message"]["model"]).into();
                self.message = Usage::default().with_anthropic_totals(&event["message"]["usage"]);
            }
            "message_delta" => self.message = self.message.with_anthropic_totals(&event["usage"]),
            "message_stop" => self.count_message(program)?,
            _ => {}
        }
        Ok(())
    }

    fn count_message(&mut self, program: &mut Program<'_, '_>) -> Result<(), Halt> {
        let usage = std::mem::take(&mut self.message).priced(prices::of(program.config, Some(&self.model)));
        self.counted = self.counted + usage;
        Ok(program.spend(usage)?)
    }

    /// The program's own bill also covers the requests that it makes on the side.
    fn settle(&mut self, result: &Value, program: &mut Program<'_, '_>) -> Result<(), Halt> {
        self.count_message(program)?;
        // `modelUsage` covers the whole conversation.
        let models = result.get("model_usage_since_last_result").or(result.get("modelUsage").filter(|_| !self.resumed));
        let bill = |(model, bill): (&String, &Value)| {
            let names = ["inputTokens", "outputTokens", "cacheReadInputTokens", "cacheCreationInputTokens"];
            // For a model that it does not know, it makes a cost up.
            let cost = bill["costUSD"].as_f64().filter(|_| bill["costBasis"] != "unknown");
            Usage::of(names.map(|name| &bill[name])).billed(cost, program.config, Some(model))
        };
        let total = match models.and_then(Value::as_object) {
            Some(models) => models.iter().map(bill).sum(),
            None => Usage::default()
                .with_anthropic_totals(&result["usage"])
                .priced(prices::of(program.config, Some(&self.model))),
        };
        if total.tokens() >= self.counted.tokens() {
            program.spend(total.beyond(self.counted))?;
        }
        Ok(())
    }

    /// A failed request comes with the subtype `success`.
    fn ending(&self, result: &Value, program: &Program<'_, '_>) -> Ending {
        let words = text(&result["result"]);
        let status = result["api_error_status"].as_u64().and_then(|status| status.try_into().ok());
        let detail = elide(words, 600);
        match (text(&result["subtype"]), self.error.as_str()) {
            ("error_max_budget_usd", _) => Ending::OverBudget,
            ("error_max_structured_output_retries", _) => {
                Ending::Malformed { problem: "nothing given to StructuredOutput matched its schema".into() }
            }
            ("success", _) if result["is_error"] != true => {
                let structured = result.get("structured_output").filter(|output| !output.is_null()).cloned();
                answer::stopped(structured.or_else(|| answer::at_end(words, program.call.schema)))
            }
            (_, "rate_limit") => Ending::Limit { resets_at: self.resets_at, detail },
            (_, "billing_error") => Ending::Limit { resets_at: None, detail },
            (_, error) if LOCKED_OUT.contains(&error) => {
                Ending::AuthFailed { advice: format!("{detail}; {}", program.access.advice) }
            }
            (_, "server_error" | "overloaded") => Ending::Unreachable { detail },
            _ if status.is_some() => Fault::of_error(status, &words.into(), None).ending(&program.access.advice),
            (subtype, _) => {
                let errors: Vec<_> = items(&result["errors"]).iter().map(text).chain([detail.as_str()]).collect();
                Ending::Crashed { detail: format!("Claude Code ended with {subtype}: {}", errors.join(" ").trim()) }
            }
        }
    }
}

/// It retries even a refused key. A login gets its retries, in which it is renewed.
fn retry(event: &Value, program: &mut Program<'_, '_>) -> Result<(), Halt> {
    let status = event["error_status"].as_u64();
    if status == Some(401) && program.access.login.is_none() {
        return Err(Ending::AuthFailed { advice: format!("HTTP 401; {}", program.access.advice) }.into());
    }
    // It would sit out a usage limit for hours.
    if let Some(time) = event["usage_limit"]["resets_at"].as_i64() {
        let detail = "Claude Code has reached its usage limit".into();
        return Err(Ending::Limit { resets_at: Timestamp::from_second(time).ok(), detail }.into());
    }
    let why = status.map_or("a failed connection".into(), |status| format!("HTTP {status}"));
    Ok(program
        .transcript
        .notice(format!("trying again in {} s after {why}", count(&event["retry_delay_ms"]) / 1000))?)
}

fn relay(event: &Value, program: &mut Program<'_, '_>) -> Result<(), Halt> {
    for block in items(&event["message"]["content"]) {
        match text(&block["type"]) {
            "text" if event["type"] == "assistant" => program.said(text(&block["text"]))?,
            "tool_use" => {
                let input = &block["input"];
                let subject = ["command", "file_path", "pattern"].into_iter().find_map(|key| input[key].as_str());
                let (id, name) = (text(&block["id"]).into(), text(&block["name"]).into());
                program.called(ToolCall { id, name, arguments: input.to_string() }, subject.unwrap_or_default())?;
            }
            "tool_result" => {
                let parts = items(&block["content"]).iter().map(|part| text(&part["text"]));
                let output: String = parts.chain([text(&block["content"])]).collect();
                program.got(text(&block["tool_use_id"]), &output, block["is_error"] == true)?;
            }
            _ => {}
        }
    }
    Ok(())
}
