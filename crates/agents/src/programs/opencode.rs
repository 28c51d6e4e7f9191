//! OpenCode, over ACP.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::time::Duration;

use proofrun_config::AgentConfig;
use proofrun_sandbox::Deadline;
use serde_json::{Value, json};
use ureq::http::HeaderMap;

use super::driver::{Access, Driver, Visit, named_key};
use super::login::{Login, Store, read_json};
use super::{acp, answer};
use crate::fault::Fault;
use crate::json::{count, items, text};
use crate::transcript::Halt;
use crate::{Call, Ending, Environment, Record, Usage, prices};
use proofrun_sandbox::Folder;

/// Over ACP it loads the plugins that these name or hold, whatever its flags and variables say.
const PROJECT_FILES: [&str; 3] = [".opencode", "opencode.json", "opencode.jsonc"];
/// An empty folder that the agent can read and not write.
const DESK: &str = "desk";
const KEY: &str = "PROOFRUN_MODEL_KEY";
const EXPORT_BYTES: usize = 64 << 20;

pub(super) struct OpenCode;

impl Driver for OpenCode {
    fn provider(&self) -> Option<&'static str> {
        None
    }

    fn adopt(&self, config: &mut AgentConfig, environment: &mut Environment) {
        let folder = environment.folder("XDG_CONFIG_HOME", ".config").filter(|_| config.base_url.is_none());
        let own = folder.and_then(|folder| read_json(&folder.join("opencode/opencode.json"))).unwrap_or_default();
        config.model = config.model.take().or(own["model"].as_str().map(Into::into));
    }

    fn access(&self, config: &AgentConfig, environment: &Environment) -> Result<Access, &'static str> {
        let key = named_key(config, environment);
        if config.base_url.is_some() {
            config.model.as_ref().ok_or("name the `model` that `base_url` serves")?;
            return Ok(Access::by_key(
                config,
                "`api_key_env`",
                key.map(|key| (KEY.into(), key.into())).into_iter().collect(),
            ));
        }
        // `anthropic/…` reads ANTHROPIC_API_KEY, and so on.
        let usual = config.model.as_ref().and_then(|model| model.split_once('/'));
        let usual = usual.map(|(service, _)| format!("{}_API_KEY", service.to_uppercase()));
        let variables: BTreeMap<_, _> = environment.select(config.api_key_env.as_ref().or(usual.as_ref()));
        let store = environment
            .folder("XDG_DATA_HOME", ".local/share")
            .map(|data| Store::File(data.join("opencode/auth.json")));
        match store.and_then(|store| Login { store, name: "data/opencode/auth.json", part: None }.found()) {
            Some(login) if key.is_none() => Ok(Access::by_login(login, "opencode auth login", variables)),
            // Left with nothing, it would send the code to a free service of its own choosing.
            _ if variables.is_empty() && config.env.is_empty() => {
                Err("log in with `opencode auth login`, or set `api_key_env`")
            }
            _ => Ok(Access::by_key(config, usual.as_deref().unwrap_or("`api_key_env`"), variables)),
        }
    }

    fn how_to_answer(&self, call: &Call<'_>) -> String {
        answer::how_to_answer_in_text(call)
    }

    fn converse(&self, visit: &mut Visit<'_, '_>) -> Result<Ending, Halt> {
        prepare(visit);
        let root = avoid_plugins(visit)?;
        visit.launch.command.dir.clone_from(&root);
        let (ending, mut usage) =
            acp::converse(visit, &root, Some(|visit| Some(total(&export(visit)?["info"], visit.config))));
        let export = if matches!(ending, Ok(_) | Err(Halt::Ended(Ending::OverBudget))) { export(visit) } else { None };
        let Some(export) = export else {
            // Its count over ACP is of the last model call alone.
            usage.estimated = true;
            visit.spend(usage)?;
            return ending;
        };
        visit.spend_up_to(total(&export["info"], visit.config))?;
        let error = items(&export["messages"]).last().map_or(&Value::Null, |message| &message["info"]["error"]);
        Ok(match ending? {
            crashed @ Ending::Crashed { .. } => failure(error, &visit.access.cure).unwrap_or(crashed),
            ending => ending,
        })
    }
}

fn prepare(visit: &mut Visit<'_, '_>) {
    let mut settings = json!({
        "share": "disabled",
        "autoupdate": false,
        "snapshot": false,
        // Both would run programs that the repository chooses.
        "formatter": false,
        "lsp": false,
        "permission": {"*": "allow", "question": "deny"},
        "agent": {"title": {"disable": true}},
    });
    match (&visit.config.base_url, &visit.config.model) {
        (Some(url), Some(model)) => {
            let options = json!({"baseURL": url, "apiKey": format!("{{env:{KEY}}}")});
            let provider = json!({"npm": "@ai-sdk/openai-compatible", "options": options, "models": {model: {}}});
            (settings["provider"], settings["enabled_providers"]) =
                (json!({"proofrun": provider}), json!(["proofrun"]));
            settings["model"] = format!("proofrun/{model}").into();
            visit.launch.env("OPENCODE_DISABLE_MODELS_FETCH", "1");
        }
        (_, Some(model)) => settings["model"] = model.as_str().into(),
        (_, None) => {}
    }
    visit.use_own_xdg_folders();
    let launch = &mut visit.launch;
    launch.env("OPENCODE_CONFIG_CONTENT", settings.to_string());
    let off = ["AUTOUPDATE", "CLAUDE_CODE", "EXTERNAL_SKILLS", "LSP_DOWNLOAD", "PROJECT_CONFIG"];
    launch.envs(off.map(|what| (format!("OPENCODE_DISABLE_{what}"), "1")));
    launch.args(["acp", "--pure"].into_iter().filter(|word| !visit.config.command.iter().any(|given| given == word)));
}

/// Returns the folder to start in: the worktree with its OpenCode files masked, or else the [`DESK`].
fn avoid_plugins(visit: &mut Visit<'_, '_>) -> Result<PathBuf, Halt> {
    let desk = Folder::create(visit.call.home.join(DESK))?.path().to_owned();
    visit.launch.policy.readable.push(desk.clone());
    let worktree = visit.call.worktree;
    let present: Vec<_> =
        PROJECT_FILES.iter().map(|name| worktree.join(name)).filter(|path| path.symlink_metadata().is_ok()).collect();
    let can_mask = visit.call.sandbox.enforcement().protected_files && !present.iter().any(|path| path.is_symlink());
    if present.is_empty() || can_mask {
        visit.launch.policy.hidden.extend(present);
        return Ok(worktree.into());
    }
    let directions = format!(
        "The repository is {}, which is not your working folder. Give absolute paths, and run every command there.",
        worktree.display()
    );
    visit
        .transcript
        .record(Record::Notice { text: format!("OpenCode is kept from the repository's plugins: {directions}") })?;
    visit.text = format!("{}\n\n{directions}", visit.text);
    Ok(desk)
}

/// The program's own record of the conversation. Over ACP it gives neither whole counts nor an error's status.
fn export(visit: &Visit<'_, '_>) -> Option<Value> {
    const FILE: &str = "export.json";
    let (mut command, call) = (visit.launch.command.clone(), visit.call);
    let program = command.argv.iter().take_while(|word| *word != "acp").cloned();
    // To a pipe, it cuts a long export short.
    let redirect = ["/bin/sh", "-c", r#"exec "$@" >"$EXPORT""#, "sh"].map(Into::into);
    command.env.insert("EXPORT".into(), visit.state.path().join(FILE).into());
    command.argv = redirect
        .into_iter()
        .chain(program)
        .chain(["export", "--pure", visit.session.as_ref()?].map(Into::into))
        .collect();
    command.dir = call.home.join(DESK);
    visit.state.remove(FILE).ok()?;
    let (log, deadline) = (call.home.join("export.log"), Deadline::after(Duration::from_secs(60)));
    call.sandbox.run(&visit.launch.policy, &command, &log, deadline, call.cancel).ok()?;
    serde_json::from_slice(&visit.state.read(FILE, EXPORT_BYTES).ok()?).ok()
}

fn total(session: &Value, config: &AgentConfig) -> Usage {
    let tokens = &session["tokens"];
    let usage = Usage {
        input: count(&tokens["input"]),
        output: count(&tokens["output"]).saturating_add(count(&tokens["reasoning"])),
        cache_read: count(&tokens["cache"]["read"]),
        cache_write: count(&tokens["cache"]["write"]),
        ..Usage::default()
    };
    // It says zero for a price that it does not know.
    match session["cost"].as_f64().filter(|cost| *cost > 0.0 && config.price.is_none()) {
        Some(known_cost) => Usage { known_cost, ..usage },
        None => usage.priced(prices::of(config, session["model"]["id"].as_str())),
    }
}

fn failure(error: &Value, cure: &str) -> Option<Ending> {
    let (data, detail) = (&error["data"], text(&error["data"]["message"]).to_owned());
    match (text(&error["name"]), data["statusCode"].as_u64().and_then(|status| status.try_into().ok())) {
        ("ProviderAuthError", _) => Some(Ending::AuthFailed { cure: format!("{detail}; {cure}") }),
        ("APIError", None) => Some(Ending::Unreachable { detail }),
        ("APIError", Some(status)) => {
            let headers = data["responseHeaders"].as_object().into_iter().flatten();
            let headers: HeaderMap =
                headers.filter_map(|(name, value)| Some((name.parse().ok()?, text(value).parse().ok()?))).collect();
            Some(Fault::of_response(status, &headers, text(&data["responseBody"])).ending(cure))
        }
        _ => None,
    }
}
