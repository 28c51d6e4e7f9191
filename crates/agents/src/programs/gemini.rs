//! Gemini CLI, over ACP.

use proofrun_config::AgentConfig;
use serde_json::json;

use super::acp;
use super::driver::{Access, Driver, Program, named_key};
use super::login::Login;
use super::store::{Store, read_json};
use crate::transcript::Halt;
use crate::{Ending, Environment};

const KEY: &str = "GEMINI_API_KEY";
const VERTEX: &str = "GOOGLE_GENAI_USE_VERTEXAI";
/// A login's service, and where the login is renewed and checked.
const LOGIN_HOSTS: [&str; 2] = ["cloudcode-pa.googleapis.com", "oauth2.googleapis.com"];

pub(super) struct Gemini;

impl Driver for Gemini {
    fn provider(&self) -> Option<&'static str> {
        Some("google")
    }

    fn adopt(&self, config: &mut AgentConfig, environment: &mut Environment) {
        let own =
            own_folder(environment).and_then(|folder| read_json(&folder.join("settings.json"))).unwrap_or_default();
        let chosen = config.command.iter().any(|word| word == "-m" || word.starts_with("--model"));
        let usual = environment.get("GEMINI_MODEL").or(own["model"]["name"].as_str()).filter(|_| !chosen);
        config.model = config.model.take().or(usual.map(Into::into));
        config.base_url = config.base_url.take().or(environment.get("GOOGLE_GEMINI_BASE_URL").map(Into::into));
    }

    fn access(&self, config: &AgentConfig, environment: &Environment) -> Result<Access, &'static str> {
        let mut variables = environment.select(["GOOGLE_CLOUD_PROJECT", "GOOGLE_CLOUD_LOCATION"]);
        if let Some(key) = named_key(config, environment).or(environment.get(KEY)) {
            variables.insert(KEY.into(), key.into());
            return Ok(Access::by_key(config, KEY, variables, "https://generativelanguage.googleapis.com"));
        }
        if environment.get(VERTEX) == Some("true") {
            variables.extend(environment.select([VERTEX, "GOOGLE_API_KEY"]));
            let hosts = vertex_hosts(environment.get("GOOGLE_CLOUD_LOCATION").unwrap_or("us-central1"));
            return Ok(
                Access::by_key(config, "GOOGLE_API_KEY", variables, &format!("https://{}", hosts[0])).reaching(hosts)
            );
        }
        let store = own_folder(environment).map(|folder| Store::File(folder.join("oauth_creds.json")));
        let login = store.and_then(|store| Login { store, name: ".gemini/oauth_creds.json", part: None }.found());
        Ok(Access::by_login(login.ok_or("run `gemini` once to log in, or set GEMINI_API_KEY")?, "gemini", variables)
            .reaching(LOGIN_HOSTS))
    }

    fn converse(&self, program: &mut Program<'_, '_>) -> Result<Ending, Halt> {
        let method = match program.access {
            Access { login: Some(_), .. } => "oauth-personal",
            Access { variables, .. } if variables.contains_key(VERTEX) => "vertex-ai",
            _ => "gemini-api-key",
        };
        let allowed: Vec<_> = program.call.env.keys().chain(&program.config.env).filter(|name| *name != KEY).collect();
        let settings = json!({
            "security": {
                "auth": {"selectedType": method},
                // No folder is trusted, so the repository's hooks, MCP servers and agents stay off.
                "folderTrust": {"enabled": true},
                "environmentVariableRedaction": {"enabled": true, "allowed": allowed},
            },
            // Even an untrusted folder's `.env` could otherwise swap the key.
            "advanced": {"ignoreLocalEnv": true},
            "general": {"enableAutoUpdate": false, "maxAttempts": 4},
            "privacy": {"usageStatisticsEnabled": false},
            "telemetry": {"enabled": false},
        });
        program.state.write(".gemini/settings.json", &settings.to_string())?;
        program.state.write(".gemini/trustedFolders.json", "{}")?;
        let launch = &mut program.launch;
        launch.env("GEMINI_CLI_HOME", program.state.path());
        launch.envs([("GEMINI_CLI_NO_RELAUNCH", "true"), ("NO_BROWSER", "true")]);
        let is_vertex = method == "vertex-ai" && program.access.relayed.is_some();
        launch.envs(
            program
                .base_url
                .map(|url| (if is_vertex { "GOOGLE_VERTEX_BASE_URL" } else { "GOOGLE_GEMINI_BASE_URL" }, url)),
        );
        launch.args(Some("--acp").filter(|_| !program.config.command.iter().any(|word| word.ends_with("-acp"))));
        launch.args(program.config.model.iter().flat_map(|model| ["--model", model]));

        let (ending, usage) = acp::converse(program, program.call.worktree, None);
        program.spend(usage)?;
        ending
    }
}

pub(super) fn vertex_hosts(region: &str) -> Vec<String> {
    ["aiplatform", &format!("{region}-aiplatform"), "oauth2"].map(|service| format!("{service}.googleapis.com")).into()
}

fn own_folder(environment: &Environment) -> Option<std::path::PathBuf> {
    Some(environment.folder("GEMINI_CLI_HOME", "")?.join(".gemini"))
}
