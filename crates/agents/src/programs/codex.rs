//! Codex, through `codex exec`.

use std::collections::BTreeMap;

use jiff::civil::{DateTime, Time};
use jiff::{SignedDuration, Timestamp, ZonedDateTime};
use proofrun_config::AgentConfig;
use proofrun_model::elide;
use serde_json::{Value, json};

use super::answer;
use super::driver::{Access, Driver, Program, named_key};
use super::login::Login;
use super::process::Process;
use super::relay::{Extras, NO_KEY};
use super::rollout::{self, Rollout};
use super::store::{Store, read_json, read_text};
use crate::fault::Fault;
use crate::json::{items, text};
use crate::transcript::Halt;
use crate::{Call, Ending, Environment, ToolCall, prices, retries};

const KEY: &str = "CODEX_API_KEY";
const SERVICE: &str = "https://api.openai.com/v1";
/// A subscription's service, and where its login is renewed.
pub(super) const LOGIN_HOSTS: [&str; 2] = ["chatgpt.com", "auth.openai.com"];

pub(super) struct Codex;

impl Driver for Codex {
    fn provider(&self) -> Option<&'static str> {
        Some("openai")
    }

    fn adopt(&self, config: &mut AgentConfig, environment: &mut Environment) {
        // A table that names an endpoint or a key describes another account than the user's usual one.
        if config.base_url.is_some() || config.api_key_env.is_some() {
            return;
        }
        let own = own_settings(environment);
        let provider = &own["model_providers"][text(&own["model_provider"])];
        config.model = config.model.take().or(own["model"].as_str().map(Into::into));
        config.api_key_env = provider["env_key"].as_str().map(Into::into);
        config.base_url = provider["base_url"].as_str().or(own["openai_base_url"].as_str()).map(Into::into);
        // Codex would give this server neither the user's login nor their OpenAI key.
        if provider.is_object() && config.api_key_env.is_none() && provider["requires_openai_auth"] != true {
            environment.set(KEY, provider["experimental_bearer_token"].as_str().unwrap_or(NO_KEY));
        }
        if config.base_url.is_none() && login(environment).is_none() && stored_key(environment).is_none() {
            config.base_url = environment.get("OPENAI_BASE_URL").map(Into::into);
        }
    }

    fn access(&self, config: &AgentConfig, environment: &Environment) -> Result<Access, &'static str> {
        let own = own_settings(environment);
        let elsewhere = own["model_provider"].as_str().is_some_and(|name| name != "openai");
        if elsewhere && config.base_url.is_none() && config.api_key_env.is_none() {
            return Err("give the `base_url` of the provider that its own settings name, in its table");
        }
        let by_key =
            |name, key: &str| Access::by_key(config, name, BTreeMap::from([(KEY.into(), key.into())]), SERVICE);
        let named = named_key(config, environment).or(environment.get(KEY)).map(|key| by_key(KEY, key));
        let logged_in =
            || Some(Access::by_login(login(environment)?, "codex login", BTreeMap::new()).reaching(LOGIN_HOSTS));
        let stored = || {
            Some(Access { advice: "log in again with `codex login`".into(), ..by_key(KEY, &stored_key(environment)?) })
        };
        let usual = || Some(by_key("OPENAI_API_KEY", environment.get("OPENAI_API_KEY")?));
        let keyless = || config.base_url.as_ref().map(|_| Access::by_key(config, KEY, BTreeMap::new(), SERVICE));
        let advice = match own["cli_auth_credentials_store"].as_str() {
            None | Some("file") => "log in with `codex login`, or set OPENAI_API_KEY",
            Some(_) => {
                "set cli_auth_credentials_store = \"file\" in its config.toml and log in again, or set OPENAI_API_KEY"
            }
        };
        let mut access = named.or_else(stored).or_else(logged_in).or_else(usual).or_else(keyless).ok_or(advice)?;
        // They may hold a key, so they go to no other address than their provider's.
        let provider = &own["model_providers"][text(&own["model_provider"])];
        if config.base_url.as_ref().is_some_and(|url| provider["base_url"] == **url) {
            *access.relayed.as_mut().map_or(&mut access.extras, |service| &mut service.extras) =
                extras(provider, environment);
        }
        Ok(access)
    }

    fn how_to_answer(&self, _: &Call<'_>) -> String {
        "Your last message is your result, as JSON. Give null for each field that does not apply.".into()
    }

    fn converse(&self, program: &mut Program<'_, '_>) -> Result<Ending, Halt> {
        prepare(program)?;
        let mut rollout = Rollout::default();
        rollout.catch_up(program)?;
        rollout.error = Value::Null;
        let mut process = Process::prompt(program)?;
        let followed = follow(&mut process, &mut rollout, program);
        let ended = followed.and_then(|last| {
            // The rollout is whole only once the program has gone.
            let exit = process.finish(last.as_ref().ok().cloned(), program)?;
            Ok(last.map_err(|failure| (failure, exit)))
        });
        drop(process);
        rollout.catch_up(program)?;
        Ok(match ended? {
            Ok(ending) | Err((None, ending)) => ending,
            Err((Some(message), _)) => failure(&rollout.error, &message, &program.access.advice, &ZonedDateTime::now()),
        })
    }
}

fn own_settings(environment: &Environment) -> Value {
    let text = environment.folder("CODEX_HOME", ".codex").and_then(|folder| read_text(&folder.join("config.toml")));
    text.and_then(|text| toml::from_str(&text).ok()).unwrap_or_default()
}

fn extras(provider: &Value, environment: &Environment) -> Extras {
    let pairs = |table: &str| -> Vec<(String, String)> {
        let entries = provider[table].as_object().into_iter().flatten();
        entries.map(|(name, value)| (name.clone(), text(value).into())).collect()
    };
    let from_variables = pairs("env_http_headers")
        .into_iter()
        .filter_map(|(name, variable)| Some((name, environment.get(&variable)?.into())));
    Extras { headers: pairs("http_headers").into_iter().chain(from_variables).collect(), query: pairs("query_params") }
}

/// The key that `codex login --with-api-key` keeps in place of a login.
fn stored_key(environment: &Environment) -> Option<String> {
    let stored = read_json(&environment.folder("CODEX_HOME", ".codex")?.join("auth.json"))?;
    let is_used = stored["tokens"].is_null() || stored["auth_mode"] == "apikey";
    stored["OPENAI_API_KEY"].as_str().filter(|_| is_used).map(Into::into)
}

fn login(environment: &Environment) -> Option<Login> {
    let store = Store::File(environment.folder("CODEX_HOME", ".codex")?.join("auth.json"));
    Login { store, name: "auth.json", part: None }.found()
}

fn prepare(program: &mut Program<'_, '_>) -> Result<(), Halt> {
    let (launch, state, worktree) = (&mut program.launch, program.state, program.call.worktree.canonicalize()?);
    let off =
        ["apps", "hooks", "plugins", "shell_snapshot", "skill_mcp_dependency_install", "unbounded_connection_retries"];
    let mut settings = json!({
        "approval_policy": "never",
        // proofrun's sandbox is around it. Its own does not nest everywhere, and then fails without a word.
        "sandbox_mode": "danger-full-access",
        // A login shell would reset the PATH that holds the project's tools.
        "allow_login_shell": false,
        "check_for_update_on_startup": false,
        "cli_auth_credentials_store": "file",
        "analytics": {"enabled": false},
        "features": off.into_iter().map(|feature| (feature, false)).collect::<Value>(),
        "shell_environment_policy": {"exclude": [KEY]},
        // Only a trusted project's settings, hooks and MCP servers are loaded.
        "projects": {worktree.to_string_lossy(): {"trust_level": "untrusted"}},
    });
    if let Some(url) = program.base_url {
        // The two counts of retries multiply.
        let mut provider = json!({"name": "proofrun", "base_url": url, "wire_api": "responses"});
        (provider["request_max_retries"], provider["stream_max_retries"]) = (0.into(), retries::RETRIES.into());
        provider["requires_openai_auth"] = program.access.login.is_some().into();
        if program.access.variables.contains_key(KEY) {
            provider["env_key"] = KEY.into();
        }
        let Extras { headers, query } = &program.access.extras;
        for (table, pairs) in [("http_headers", headers), ("query_params", query)] {
            if !pairs.is_empty() {
                provider[table] = pairs.iter().cloned().collect();
            }
        }
        (settings["model_provider"], settings["model_providers"]) = ("proofrun".into(), json!({"proofrun": provider}));
    }
    state.write("config.toml", &toml::to_string(&settings).map_err(Halt::crashed)?)?;
    state.write("schema.json", &answer::strict(program.call.schema).to_string())?;
    launch.env("CODEX_HOME", state.path());
    launch.args(["exec", "--json", "--ignore-rules", "--skip-git-repo-check", "--output-schema"]);
    launch.args([state.path().join("schema.json")]);
    launch.args(program.config.model.iter().flat_map(|model| ["--model", model]));
    launch.args(program.session.iter().flat_map(|id| ["resume", id]).chain(["-"]));
    Ok(())
}

/// How the turn ended, or else the program's message on why it failed, if it gave one.
fn follow(
    process: &mut Process,
    rollout: &mut Rollout,
    program: &mut Program<'_, '_>,
) -> Result<Result<Ending, Option<String>>, Halt> {
    let mut last_message = String::new();
    while let Some(event) = process.next_message(program, |program| rollout.catch_up(program))? {
        let item = &event["item"];
        match (text(&event["type"]), text(&item["type"])) {
            ("thread.started", _) => program.enter_session(text(&event["thread_id"]))?,
            ("item.started", "command_execution") => {
                program.called(tool_call(item, "shell", "command"), text(&item["command"]))?;
            }
            ("item.completed", "command_execution") => {
                program.got(text(&item["id"]), text(&item["aggregated_output"]), item["exit_code"] != 0)?;
            }
            ("item.completed", "file_change") => {
                let paths: Vec<_> = items(&item["changes"]).iter().map(|change| text(&change["path"])).collect();
                program.called(tool_call(item, "edit", "changes"), &paths.join(" "))?;
            }
            ("item.completed", "agent_message") => {
                last_message = text(&item["text"]).into();
                program.said(&last_message)?;
            }
            ("error", _) => retry(text(&event["message"]), program)?,
            ("turn.failed", _) => return Ok(Err(Some(text(&event["error"]["message"]).into()))),
            ("turn.completed", _) => {
                let model = rollout.model.as_deref().or(program.config.model.as_deref());
                let total = rollout::usage(&event["usage"]).priced(prices::of(program.config, model));
                program.spend_up_to(total)?;
                let mut result = answer::at_end(&last_message, program.call.schema);
                result.iter_mut().for_each(|result| answer::drop_blanks(result, program.call.schema));
                return Ok(Ok(answer::stopped(result)));
            }
            _ => {}
        }
    }
    Ok(Err(None))
}

fn tool_call(item: &Value, name: &str, field: &str) -> ToolCall {
    ToolCall { id: text(&item["id"]).into(), name: name.into(), arguments: json!({field: item[field]}).to_string() }
}

/// It retries even a refused key. A login gets its retries, in which it is renewed.
fn retry(message: &str, program: &mut Program<'_, '_>) -> Result<(), Halt> {
    if status_in(message) == Some(401) && program.access.login.is_none() {
        return Err(Ending::AuthFailed { advice: format!("HTTP 401; {}", program.access.advice) }.into());
    }
    Ok(program.transcript.notice(elide(message, 600))?)
}

/// `info` is the rollout's name for the error. `message` is Codex's own account of it, never the model's.
fn failure(info: &Value, message: &str, advice: &str, now: &ZonedDateTime) -> Ending {
    let (name, fields) = match info.as_object().and_then(|info| info.iter().next()) {
        Some((name, fields)) => (name.as_str(), fields),
        None => (text(info), &Value::Null),
    };
    let status = fields["http_status_code"].as_u64().and_then(|status| status.try_into().ok()).or(status_in(message));
    let detail = elide(message, 600);
    let starts = |openings: &[&str]| openings.iter().any(|opening| message.starts_with(opening));
    if name == "usage_limit_exceeded"
        || starts(&["You’ve hit your usage limit", "You've hit your usage limit", "Quota exceeded"])
    {
        Ending::Limit { resets_at: reset_time(message, now), detail }
    } else if name == "unauthorized" {
        Ending::AuthFailed { advice: format!("{detail}; {advice}") }
    } else if status.is_some() {
        Fault::of_error(status, &message.into(), None).ending(advice)
    } else if ["connection", "stream", "server", "attempts", "rate_limit"].iter().any(|word| name.contains(word))
        || starts(&["stream disconnected", "Connection failed"])
    {
        Ending::Unreachable { detail }
    } else {
        Ending::Crashed { detail }
    }
}

fn status_in(message: &str) -> Option<u16> {
    let (_, rest) = message.split_once("unexpected status ").or(message.split_once("last status: "))?;
    rest.get(..3)?.parse().ok()
}

/// Codex gives the time only in words, in the local zone and to the minute: "12:37 PM", "Dec 28th, 2026 10:41 AM".
fn reset_time(message: &str, now: &ZonedDateTime) -> Option<Timestamp> {
    let time = message.rsplit_once("again at ")?.1.trim_end_matches('.');
    let local = match time.split_once(", ") {
        Some((day, rest)) => {
            let day = day.trim_end_matches(char::is_alphabetic);
            DateTime::strptime("%b %d %Y %I:%M %p", format!("{day} {rest}")).ok()?
        }
        None => now.date().to_datetime(Time::strptime("%I:%M %p", time).ok()?),
    };
    now.time_zone().to_timestamp(local).ok()?.checked_add(SignedDuration::from_mins(1)).ok()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn ending(info: Value, message: &str) -> Ending {
        failure(&info, message, "the advice", &"2026-12-25T12:00:00+02:00[+02:00]".parse().unwrap())
    }

    #[test]
    fn a_usage_limits_local_time_is_read_in_both_its_forms_and_rounded_up() {
        for (words, time) in [
            ("Upgrade, or try again at 1:37 PM.", "2026-12-25T11:38:00Z"),
            ("Try again at Jan 2nd, 2027 8:00 AM.", "2027-01-02T06:01:00Z"),
        ] {
            let detail = format!("You’ve hit your usage limit. {words}");
            assert_eq!(ending(Value::Null, &detail), Ending::Limit { resets_at: time.parse().ok(), detail });
        }
    }

    #[test]
    fn a_failure_is_classified_by_the_rollouts_name_for_it_or_else_by_its_status() {
        let http = |status| json!({"http_connection_failed": {"http_status_code": status}});
        assert!(matches!(ending(json!("usage_limit_exceeded"), "x"), Ending::Limit { resets_at: None, .. }));
        assert!(matches!(ending(http(json!(401)), "x"), Ending::AuthFailed { .. }));
        assert!(matches!(ending(http(json!(402)), "x"), Ending::Limit { .. }));
        assert!(matches!(ending(http(json!(null)), "x"), Ending::Unreachable { .. }));
        assert!(matches!(ending(Value::Null, "unexpected status 529 <unknown>"), Ending::Unreachable { .. }));
        assert!(matches!(ending(json!("other"), "{\"error\": \"usage limit\"}"), Ending::Crashed { .. }));
    }
}
