//! The real agent programs, and the network namespace outside which they are never started.

use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, thread};

use serde_json::{Value, json};

use super::model::{Step, refuse, say, tool};

const INSIDE: &str = "PROOFRUN_TEST_IS_ISOLATED";
/// What the programs read whatever their home folder is.
const MACHINE_SETTINGS: [&str; 4] = ["/etc/claude-code", "/etc/codex", "/etc/gemini-cli", "/etc/opencode"];
pub(crate) const DUMMY_KEY: &str = "dummy-key-5821";

/// Runs the calling test again in a process that has a loopback and no other network, and `test` only there.
pub(crate) fn isolated(test: impl FnOnce()) {
    if env::var_os(INSIDE).is_some() {
        return test();
    }
    let home = tempfile::tempdir().unwrap();
    let kept = ["PATH", "PROOFRUN_TOOLS", "PROOFRUN_SANDBOX"].map(|name| Some(name).zip(env::var_os(name)));
    let done = Command::new("bwrap")
        .args(["--dev-bind", "/", "/", "--unshare-net", "--die-with-parent"])
        .args(MACHINE_SETTINGS.into_iter().filter(|folder| Path::new(folder).is_dir()).flat_map(|it| ["--tmpfs", it]))
        .arg(env::current_exe().unwrap())
        .args(["--exact", thread::current().name().unwrap()])
        .env_clear()
        .envs(kept.into_iter().flatten())
        .env("PYENV_ROOT", env::var_os("PYENV_ROOT").unwrap_or(env::home_dir().unwrap().join(".pyenv").into()))
        .env("HOME", home.path())
        .env(INSIDE, "1")
        .output()
        .expect("bwrap is missing; run scripts/test");
    let (stdout, stderr) = (String::from_utf8_lossy(&done.stdout), String::from_utf8_lossy(&done.stderr));
    assert!(done.status.success() && stdout.contains(" 1 passed"), "{stdout}{stderr}");
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Program {
    Claude,
    Codex,
    Gemini,
    OpenCode,
}

impl Program {
    pub(crate) fn path(self) -> PathBuf {
        assert!(env::var_os(INSIDE).is_some(), "a real agent program is started only by an `isolated` test");
        let tools = env::var_os("PROOFRUN_TOOLS").expect("PROOFRUN_TOOLS is not set; run scripts/test");
        let path = PathBuf::from(tools).join("agents/node_modules/.bin").join(format!("{self:?}").to_lowercase());
        assert!(path.exists(), "{} is missing; run scripts/test", path.display());
        path
    }

    /// The lines of its table in the user's file, less its key.
    pub(crate) fn table(self, url: &str) -> String {
        let path = self.path();
        match self {
            Self::Claude => format!("kind = 'claude-code'\nprogram = {path:?}\nbase_url = '{url}'\n"),
            Self::Codex => {
                format!("kind = 'codex'\nprogram = {path:?}\nbase_url = '{url}/v1'\n")
            }
            Self::Gemini => {
                format!("kind = 'acp'\ncommand = [{path:?}]\nbase_url = '{url}'\nmodel = 'gemini-2.5-pro'\n")
            }
            Self::OpenCode => {
                format!("kind = 'acp'\ncommand = [{path:?}]\nbase_url = '{url}/v1'\nmodel = 'scripted'\n")
            }
        }
    }

    pub(crate) fn shell(self, command: &str) -> Step {
        match self {
            Self::Claude => tool("Bash", json!({"command": command})),
            // Its own default model runs commands from JavaScript.
            Self::Codex => {
                Step::Use(vec![("exec".into(), format!("text(await tools.exec_command({}))", json!({"cmd": command})))])
            }
            Self::Gemini => tool("run_shell_command", json!({"command": command})),
            Self::OpenCode => tool("bash", json!({"command": command, "description": "A step"})),
        }
    }

    pub(crate) fn answer(self, result: Value) -> Step {
        match self {
            Self::Claude => tool("StructuredOutput", result),
            Self::Codex => say(result),
            Self::Gemini | Self::OpenCode => say(format!("Done.\n```json\n{result:#}\n```")),
        }
    }

    /// A subscription's usage limit, which lasts until `time`.
    pub(crate) fn usage_limit(self, time: i64) -> Step {
        let name = "anthropic-ratelimit-unified";
        let headers = format!("{name}-status: rejected\n{name}-reset: {time}\n{name}-representative-claim: five_hour");
        match self {
            Self::Claude => refuse(429, &headers, json!({"type": "rate_limit_error", "message": "Limit"})),
            _ => refuse(429, "", json!({"type": "usage_limit_reached", "resets_at": time})),
        }
    }
}
