//! A worktree, a home and a conversation, as the engine would supply them.

use std::collections::BTreeMap;
use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::path::PathBuf;
use std::sync::LazyLock;
use std::time::Duration;

use proofrun_agents::{AgentError, Budget, Call, Choice, Ending, Environment, Record, Roster, Sink, SinkError, Usage};
use proofrun_config::{Role, UserConfig};
use proofrun_sandbox::{Cancel, Deadline, Policy, Sandbox};
use serde_json::{Value, json};

use crate::model::{Model, Step, tool};

static SANDBOX: LazyLock<Sandbox> = LazyLock::new(|| Sandbox::select().unwrap());
pub(crate) const KEY: &str = "test-key-7319";
pub(crate) const DONE: Ending = Ending::Stopped { result: None };

pub(crate) struct Bench {
    pub(crate) root: PathBuf,
    pub(crate) worktree: PathBuf,
    /// The user's `config.toml`.
    pub(crate) config: String,
    /// The whole environment in which agents are looked for.
    pub(crate) env: BTreeMap<String, String>,
    pub(crate) sandbox: Sandbox,
    pub(crate) role: Role,
    pub(crate) follow_up: Option<&'static str>,
    pub(crate) resumed: bool,
    pub(crate) turns: u32,
    pub(crate) budget: Budget,
    pub(crate) time: Duration,
    pub(crate) cancel: Cancel,
    pub(crate) trail: Trail,
    _folder: tempfile::TempDir,
}

#[derive(Default)]
pub(crate) struct Trail {
    pub(crate) records: Vec<Record>,
    pub(crate) activity: Vec<String>,
    pub(crate) secrets: Vec<String>,
    /// Storing fails, as in a crash, once there are this many records.
    pub(crate) room: Option<usize>,
}

impl Sink for Trail {
    fn record(&mut self, record: Record) -> Result<(), SinkError> {
        if self.room == Some(self.records.len()) {
            return Err(SinkError::new("crashed"));
        }
        // Through text, as the journal stores it.
        self.records.push(serde_json::from_str(&serde_json::to_string(&record).unwrap()).unwrap());
        Ok(())
    }

    fn activity(&mut self, text: &str) {
        self.activity.push(text.into());
    }

    fn checkpoint(&mut self) -> Result<(), SinkError> {
        Ok(())
    }

    fn secret(&mut self, value: &str) {
        self.secrets.push(value.into());
    }
}

/// A model that plays `steps` in order. The last repeats.
pub(crate) fn playing(steps: impl Into<Vec<Step>>) -> Model {
    let steps = steps.into();
    Model::new(move |_, turn| steps[turn.min(steps.len() - 1)].clone())
}

pub(crate) fn shell(command: &str) -> Step {
    tool("shell", json!({"command": command}))
}

pub(crate) fn stopped(result: Value) -> Ending {
    Ending::Stopped { result: Some(result) }
}

impl Bench {
    pub(crate) fn new() -> Self {
        let folder = tempfile::tempdir().unwrap();
        let root = folder.path().canonicalize().unwrap();
        let worktree = root.join("worktree");
        fs::create_dir(&worktree).unwrap();
        let env = [("HOME", root.join("user")), ("PATH", root.join("bin")), ("TEST_KEY", KEY.into())];
        Self {
            config: String::new(),
            env: env.map(|(name, value)| (name.into(), value.display().to_string())).into(),
            sandbox: SANDBOX.clone(),
            role: Role::Implement,
            follow_up: None,
            resumed: false,
            turns: 12,
            budget: Budget { tokens: 20_000_000, cost: None },
            time: Duration::from_secs(300),
            cancel: Cancel::new(),
            trail: Trail::default(),
            root,
            worktree,
            _folder: folder,
        }
    }

    /// With one agent, whose table holds these lines.
    pub(crate) fn with(table: &str) -> Self {
        Self { config: format!("[agents.tested]\n{table}\n"), ..Self::new() }
    }

    /// With the built-in loop, of the kind `openai` or `anthropic`.
    pub(crate) fn looping(kind: &str, model: &Model) -> Self {
        Self::with(&format!(
            "kind = '{kind}'\nbase_url = '{}/v1'\nmodel = 'scripted'\napi_key_env = 'TEST_KEY'",
            model.url
        ))
    }

    /// Writes an executable file under the root.
    pub(crate) fn write(&self, name: &str, content: impl AsRef<[u8]>) -> PathBuf {
        let path = self.root.join(name);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(&path, content).unwrap();
        fs::set_permissions(&path, fs::Permissions::from_mode(0o755)).unwrap();
        path
    }

    pub(crate) fn read(&self, name: &str) -> String {
        fs::read_to_string(self.root.join(name))
            .unwrap_or_else(|error| panic!("{name}: {error}\n{:#?}", self.trail.records))
    }

    pub(crate) fn roster(&self, choice: &Choice) -> Result<Roster, AgentError> {
        let user = UserConfig::load(&self.write("config.toml", &self.config)).unwrap();
        Roster::choose(&user, choice, &self.env.clone().into_iter().collect::<Environment>())
    }

    pub(crate) fn try_call(&mut self) -> Result<Ending, SinkError> {
        let roster = self.roster(&Choice::default()).unwrap();
        let policy = Policy::new(self.root.join("scratch")).hide(&self.root);
        let policy = if self.role.writes() { policy.write(&self.worktree) } else { policy.read(&self.worktree) };
        let call = Call {
            role: self.role,
            prompt: "The whole prompt.",
            follow_up: self.follow_up,
            history: &self.trail.records.clone(),
            resumed: self.resumed,
            turns: self.turns,
            schema: &json!({"type": "object", "properties": {"summary": {"type": "string"}, "blocked": {"type": "string"}}}),
            worktree: &self.worktree,
            sandbox: &self.sandbox,
            policy: &policy,
            env: &[("PROJECT_SETTING".into(), "passed".into())].into(),
            home: &self.root.join("home"),
            budget: self.budget,
            deadline: Deadline::after(self.time),
            cancel: &self.cancel,
        };
        roster.agent(self.role).call(&call, &mut self.trail)
    }

    pub(crate) fn call(&mut self) -> Ending {
        self.try_call().unwrap()
    }

    pub(crate) fn spent(&self) -> Usage {
        self.trail.records.iter().filter_map(Record::usage).copied().sum()
    }

    pub(crate) fn outputs(&self) -> Vec<&str> {
        let outputs = self.trail.records.iter().filter_map(|record| match record {
            Record::ToolOutput { text, .. } | Record::Output { text } => Some(text.as_str()),
            _ => None,
        });
        outputs.collect()
    }
}
