//! OpenCode, over ACP.

use std::collections::BTreeMap;
use std::net::{Ipv4Addr, TcpListener};
use std::path::PathBuf;
use std::time::Duration;

use proofrun_config::AgentConfig;
use proofrun_sandbox::{Deadline, host_of};
use serde_json::{Value, json};
use ureq::http::HeaderMap;

use super::driver::{Access, Driver, Program, named_key};
use super::login::Login;
use super::store::{Store, read_json};
use super::{acp, codex};
use crate::fault::Fault;
use crate::json::{count, items, text};
use crate::transcript::Halt;
use crate::{Ending, Environment, Record, Usage};
use proofrun_sandbox::Folder;

/// Over ACP it loads the plugins that these name or hold, whatever its flags and variables say.
const PROJECT_FILES: [&str; 3] = [".opencode", "opencode.json", "opencode.jsonc"];
/// An empty folder that the agent can read and not write.
const EMPTY_FOLDER: &str = "empty";
const KEY: &str = "PROOFRUN_MODEL_KEY";
const SERVICE: &str = "PROOFRUN_MODEL_SERVICE";
const EXPORT_BYTES: usize = 64 << 20;
/// Where it looks up models.
const CATALOG: &str = "models.opencode.ai";
/// The services whose addresses its catalog leaves to their libraries, and the commonest others.
const ADDRESSES: &[(&str, &str)] = &[
    ("anthropic", "https://api.anthropic.com/v1"),
    ("cerebras", "https://api.cerebras.ai/v1"),
    ("github-copilot", "https://api.githubcopilot.com"),
    ("google", "https://generativelanguage.googleapis.com/v1beta"),
    ("groq", "https://api.groq.com/openai/v1"),
    ("mistral", "https://api.mistral.ai/v1"),
    ("openai", "https://api.openai.com/v1"),
    ("opencode", "https://opencode.ai/zen/v1"),
    ("openrouter", "https://openrouter.ai/api/v1"),
    ("togetherai", "https://api.together.xyz/v1"),
    ("xai", "https://api.x.ai/v1"),
];
/// What a login needs besides its service's address.
const LOGIN_HOSTS: &[(&str, &[&str])] = &[("openai", &codex::LOGIN_HOSTS), ("anthropic", &["platform.claude.com"])];

pub(super) struct OpenCode;

impl Driver for OpenCode {
    fn adopt(&self, config: &mut AgentConfig, environment: &mut Environment) {
        let folder = environment.folder("XDG_CONFIG_HOME", ".config").filter(|_| config.base_url.is_none());
        let own = folder.and_then(|folder| read_json(&folder.join("opencode/opencode.json"))).unwrap_or_default();
        config.model = config.model.take().or(own["model"].as_str().map(Into::into));
    }

    fn access(&self, config: &AgentConfig, environment: &Environment) -> Result<Access, &'static str> {
        let key = named_key(config, environment);
        let holding =
            |key: Option<&str>| key.map(|key| (KEY.into(), key.into())).into_iter().collect::<BTreeMap<_, _>>();
        if config.base_url.is_some() {
            config.model.as_ref().ok_or("name the `model` that `base_url` serves")?;
            return Ok(Access::by_key(config, "`api_key_env`", holding(key), ""));
        }
        let file = environment.folder("XDG_DATA_HOME", ".local/share").map(|data| data.join("opencode/auth.json"));
        let stored = file.as_deref().and_then(read_json).unwrap_or_default();
        // Left with nothing, it would send the code to a free service of its own choosing.
        let log_in = "log in with `opencode auth login`, or set `api_key_env`";
        let service = service(config, &stored).ok_or(log_in)?;
        let url = address(&service, environment);
        // `anthropic/…` reads ANTHROPIC_API_KEY, and so on.
        let usual = format!("{}_API_KEY", service.to_uppercase());
        let login = file.and_then(|file| {
            Login { store: Store::File(file), name: "data/opencode/auth.json", part: Some(service.clone()) }.found()
        });
        let (stored_key, usual_key) = (stored[&service]["key"].as_str(), environment.get(&usual));
        let mut access = match (key.or(stored_key), login) {
            (None, Some(login)) => {
                let renewal = LOGIN_HOSTS
                    .iter()
                    .filter(|(name, _)| *name == service)
                    .flat_map(|(_, hosts)| hosts.iter().copied());
                Access::by_login(login, "opencode auth login", BTreeMap::new())
                    .reaching(url.as_deref().and_then(host_of))
                    .reaching(renewal)
            }
            // A cloud's credentials come by the table's `env`, and its hosts by `hosts`.
            (None, None) if usual_key.is_none() && !config.env.is_empty() => {
                Access::by_key(config, &usual, BTreeMap::new(), "")
            }
            (key, _) => {
                let key = key.or(usual_key).ok_or(log_in)?;
                let url = url.ok_or("give its service's `base_url`, so that the key can stay outside the sandbox")?;
                Access::by_key(config, &usual, holding(Some(key)), &url)
            }
        };
        access.variables.insert(SERVICE.into(), service);
        Ok(access.reaching([CATALOG]))
    }

    fn converse(&self, program: &mut Program<'_, '_>) -> Result<Ending, Halt> {
        prepare(program)?;
        let root = avoid_plugins(program)?;
        program.launch.command.dir.clone_from(&root);
        let (ending, mut usage) =
            acp::converse(program, &root, Some(|program| Some(total(&export(program)?["info"], program.config))));
        let export =
            if matches!(ending, Ok(_) | Err(Halt::Ended(Ending::OverBudget))) { export(program) } else { None };
        let Some(export) = export else {
            // Its count over ACP is of the last model call alone.
            usage.estimated = true;
            program.spend(usage)?;
            return ending;
        };
        program.spend_up_to(total(&export["info"], program.config))?;
        let error = items(&export["messages"]).last().map_or(&Value::Null, |message| &message["info"]["error"]);
        Ok(match ending? {
            crashed @ Ending::Crashed { .. } => failure(error, &program.access.advice).unwrap_or(crashed),
            ending => ending,
        })
    }
}

/// The one service that it may use: the model's, the named key's, or the first that the user has logged in to.
fn service(config: &AgentConfig, stored: &Value) -> Option<String> {
    let of_model = config.model.as_ref().and_then(|model| Some(model.split_once('/')?.0.to_owned()));
    let of_key = || {
        config
            .api_key_env
            .iter()
            .chain(&config.env)
            .find_map(|name| name.strip_suffix("_API_KEY"))
            .map(str::to_lowercase)
    };
    of_model.or_else(of_key).or_else(|| stored.as_object()?.keys().next().cloned())
}

fn address(service: &str, environment: &Environment) -> Option<String> {
    let known = ADDRESSES.iter().find(|(name, _)| *name == service).map(|(_, url)| url.to_string());
    known.or_else(|| {
        let catalog = read_json(&environment.folder("XDG_CACHE_HOME", ".cache")?.join("opencode/models.json"))?;
        catalog[service]["api"].as_str().filter(|url| host_of(url).is_some()).map(Into::into)
    })
}

fn prepare(program: &mut Program<'_, '_>) -> std::io::Result<()> {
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
    let options = json!({"baseURL": program.base_url, "apiKey": format!("{{env:{KEY}}}")});
    let model = program.config.model.as_deref();
    if let Some(service) = program.access.variables.get(SERVICE) {
        settings["enabled_providers"] = json!([service]);
        if program.access.relayed.is_some() {
            settings["provider"] = json!({service: {"options": options}});
        }
        model.into_iter().for_each(|model| settings["model"] = model.into());
    } else if let Some(model) = model {
        let provider = json!({"npm": "@ai-sdk/openai-compatible", "options": options, "models": {model: {}}});
        (settings["provider"], settings["enabled_providers"]) = (json!({"proofrun": provider}), json!(["proofrun"]));
        settings["model"] = format!("proofrun/{model}").into();
        program.launch.env("OPENCODE_DISABLE_MODELS_FETCH", "1");
    }
    // Unless it seems to be there, it installs a library for plugins, which are off.
    let installed = json!({"packages": {"": {"dependencies": {"@opencode-ai/plugin": "*"}}}});
    program.state.write("config/opencode/package-lock.json", &installed.to_string())?;
    program.state.write("config/opencode/node_modules/.keep", "")?;
    program.use_own_xdg_folders();
    let launch = &mut program.launch;
    launch.env("OPENCODE_CONFIG_CONTENT", settings.to_string());
    let off = ["AUTOUPDATE", "CLAUDE_CODE", "EXTERNAL_SKILLS", "LSP_DOWNLOAD", "PROJECT_CONFIG"];
    launch.envs(off.map(|what| (format!("OPENCODE_DISABLE_{what}"), "1")));
    launch.args(["acp", "--pure"].into_iter().filter(|word| !program.config.command.iter().any(|given| given == word)));
    // It talks to a server of its own. Landlock allows that only on a port that is known beforehand.
    let port = TcpListener::bind((Ipv4Addr::LOCALHOST, 0))?.local_addr()?.port();
    launch.args(["--port".into(), port.to_string()]);
    launch.command.own_port = Some(port);
    Ok(())
}

/// Returns the folder to start in: the worktree with its OpenCode files masked, or else the [`EMPTY_FOLDER`].
fn avoid_plugins(program: &mut Program<'_, '_>) -> Result<PathBuf, Halt> {
    let empty = Folder::create(program.call.home.join(EMPTY_FOLDER))?.path().to_owned();
    program.launch.policy.readable.push(empty.clone());
    let worktree = program.call.worktree;
    let present: Vec<_> =
        PROJECT_FILES.iter().map(|name| worktree.join(name)).filter(|path| path.symlink_metadata().is_ok()).collect();
    let can_mask = program.call.sandbox.enforcement().protected_files && !present.iter().any(|path| path.is_symlink());
    if present.is_empty() || can_mask {
        program.launch.policy.hidden.extend(present);
        return Ok(worktree.into());
    }
    let directions = format!(
        "The repository is {}, which is not your working folder. Give absolute paths, and run every command there.",
        worktree.display()
    );
    program
        .transcript
        .record(Record::Notice { text: format!("OpenCode is kept from the repository's plugins: {directions}") })?;
    program.text = format!("{}\n\n{directions}", program.text);
    Ok(empty)
}

/// The program's own record of the conversation. Over ACP it gives neither whole counts nor an error's status.
fn export(program: &Program<'_, '_>) -> Option<Value> {
    const FILE: &str = "export.json";
    let (mut command, call) = (program.launch.command.clone(), program.call);
    let words = command.argv.iter().take_while(|word| *word != "acp").cloned();
    // To a pipe, it cuts a long export short.
    let redirect = ["/bin/sh", "-c", r#"exec "$@" >"$EXPORT""#, "sh"].map(Into::into);
    command.env.insert("EXPORT".into(), program.state.path().join(FILE).into());
    command.argv = redirect
        .into_iter()
        .chain(words)
        .chain(["export", "--pure", program.session.as_ref()?].map(Into::into))
        .collect();
    command.dir = call.home.join(EMPTY_FOLDER);
    program.state.remove(FILE).ok()?;
    let (log, deadline) = (call.home.join("export.log"), Deadline::after(Duration::from_secs(60)));
    call.sandbox.run(&program.launch.policy, &command, &log, deadline, call.cancel).ok()?;
    serde_json::from_slice(&program.state.read(FILE, EXPORT_BYTES).ok()?).ok()
}

fn total(session: &Value, config: &AgentConfig) -> Usage {
    let tokens = &session["tokens"];
    let mut usage =
        Usage::of([&tokens["input"], &tokens["output"], &tokens["cache"]["read"], &tokens["cache"]["write"]]);
    usage.output = usage.output.saturating_add(count(&tokens["reasoning"]));
    // It says zero for a price that it does not know.
    usage.billed(session["cost"].as_f64().filter(|cost| *cost > 0.0), config, session["model"]["id"].as_str())
}

fn failure(error: &Value, advice: &str) -> Option<Ending> {
    let (data, detail) = (&error["data"], text(&error["data"]["message"]).to_owned());
    match (text(&error["name"]), data["statusCode"].as_u64().and_then(|status| status.try_into().ok())) {
        ("ProviderAuthError", _) => Some(Ending::AuthFailed { advice: format!("{detail}; {advice}") }),
        ("APIError", None) => Some(Ending::Unreachable { detail }),
        ("APIError", Some(status)) => {
            let headers = data["responseHeaders"].as_object().into_iter().flatten();
            let headers: HeaderMap =
                headers.filter_map(|(name, value)| Some((name.parse().ok()?, text(value).parse().ok()?))).collect();
            Some(Fault::of_response(status, &headers, text(&data["responseBody"])).ending(advice))
        }
        _ => None,
    }
}
