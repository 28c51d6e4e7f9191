//! Any program as an agent: the prompt on stdin, the result in a file, and the ending in its exit status.

use std::io::ErrorKind;
use std::path::{Path, PathBuf};

use proofrun_config::AgentConfig;
use proofrun_model::elide;
use proofrun_sandbox::Ending::Exited;
use proofrun_sandbox::Sandbox;
use serde_json::Value;

use crate::launch::{self, Launch};
use crate::transcript::{Halt, Transcript};
use crate::{Agent, AgentError, Call, Ending, Environment, Identity, MAX_RESULT_BYTES, Record, Sink, SinkError};
use proofrun_sandbox::Folder;

const RESULT: &str = "result.json";
/// `EX_TEMPFAIL`.
const PARK: i32 = 75;

pub(crate) struct CommandAgent {
    identity: Identity,
    config: AgentConfig,
    environment: Environment,
}

impl CommandAgent {
    pub(crate) fn new(name: &str, config: AgentConfig, environment: &Environment) -> Self {
        Self { identity: Identity::new(name, &config, None), config, environment: environment.clone() }
    }

    fn program(&self) -> Result<PathBuf, AgentError> {
        let program = Path::new(self.config.command.first().map_or("", String::as_str));
        launch::locate(&self.identity.name, &self.config, program, &self.environment)
    }

    fn run(&self, call: &Call<'_>, transcript: &mut Transcript<'_>) -> Result<Ending, Halt> {
        // Made anew, so that what an earlier call left is never taken for this one's result.
        let outbox = call.home.join("outbox");
        proofrun_sandbox::remove_tree(&outbox)?;
        let outbox = Folder::create(outbox)?;

        let mut launch = Launch::new(call, &self.config, &self.program()?, &outbox, None);
        launch.args(self.config.command.iter().skip(1));
        launch.envs(self.environment.select(self.config.env.iter().chain(&self.config.api_key_env)));
        launch.envs(self.config.model.as_ref().map(|model| ("PROOFRUN_MODEL", model)));
        launch.env("PROOFRUN_ROLE", call.role.name());
        launch.env("PROOFRUN_RESULT", outbox.path().join(RESULT));
        let when = if call.needs_result() { "Write your result" } else { "If you have a result, write it" };
        let (task, schema) = (call.prompt.trim_end(), call.schema);
        let prompt =
            format!("{task}\n\n{when}, as JSON, to the file that $PROOFRUN_RESULT names. Its schema:\n{schema}\n");
        transcript.say(&prompt)?;
        transcript.check_bounds()?;

        transcript.activity(&format!("{} is working", self.identity.name));
        let (command, log) = (launch.command.stdin(prompt), call.home.join("output.log"));
        let finished = call.sandbox.run(&launch.policy, &command, &log, call.deadline, call.cancel)?;
        if !finished.output.is_empty() {
            transcript.record(Record::Output { text: finished.output.clone() })?;
        }
        transcript.refused(&finished.refused)?;
        transcript.checkpoint()?;
        Ok(match finished.ending {
            Exited(0) => match result(&outbox) {
                Ok(result) => Ending::Stopped { result },
                Err(problem) => Ending::Malformed { problem: format!("the file in $PROOFRUN_RESULT {problem}") },
            },
            Exited(PARK) => {
                let last_words = finished.output.trim().lines().last().unwrap_or("its program exited with status 75");
                Ending::Limit { resets_at: None, detail: elide(last_words, 300) }
            }
            other => launch::unexpected(other, &finished.output),
        })
    }
}

fn result(outbox: &Folder) -> Result<Option<Value>, String> {
    let bytes = match outbox.read(RESULT, MAX_RESULT_BYTES) {
        Err(error) if error.kind() == ErrorKind::NotFound => return Ok(None),
        Err(error) if error.kind() == ErrorKind::FileTooLarge => return Err("is larger than the limit of 1 MiB".into()),
        read => read.map_err(|error| format!("cannot be read: {error}"))?,
    };
    match proofrun_config::decode(&bytes).ok_or("is not UTF-8 text")?.trim() {
        "" => Ok(None),
        text => serde_json::from_str(text).map_err(|error| format!("is not JSON: {error}")),
    }
}

impl Agent for CommandAgent {
    fn identity(&self) -> &Identity {
        &self.identity
    }

    fn preflight(&self) -> Result<(), AgentError> {
        self.program().map(drop)
    }

    fn examine(&self, _: &Sandbox, _: &Path) -> Result<String, AgentError> {
        Ok(self.program()?.display().to_string())
    }

    fn secrets(&self) -> Vec<String> {
        launch::secrets(&self.config, &self.environment)
    }

    fn call(&self, call: &Call<'_>, sink: &mut dyn Sink) -> Result<Ending, SinkError> {
        Transcript::keep(call, sink, |transcript| self.run(call, transcript))
    }
}
