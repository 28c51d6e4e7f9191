//! The tools that the model is offered. Each acts through a command in the sandbox, under the role's policy.

use std::time::Duration;

use proofrun_model::elide;
use proofrun_sandbox::Ending::{Cancelled, Exited, Signalled, TimedOut};
use proofrun_sandbox::{Command, Deadline};
use serde::Deserialize;
use serde_json::{Value, json};

use super::files;
use crate::json::text;
use crate::transcript::Halt;
use crate::{Call, Ending, MAX_RESULT_BYTES, ToolCall};

pub(super) const SUBMIT: &str = "submit";
const OUTPUT_BYTES: usize = 16_000;
const SHELL_SECONDS: f64 = 300.0;

pub(super) struct Tool {
    pub(super) name: &'static str,
    pub(super) description: &'static str,
    pub(super) schema: Value,
}

#[derive(Deserialize)]
#[serde(tag = "name", content = "arguments", rename_all = "lowercase")]
enum Action {
    Shell { command: String, timeout: Option<f64> },
    Read { path: String, line: Option<usize>, lines: Option<usize> },
    Write { path: String, content: String },
    Edit { path: String, old: String, new: String, all: Option<bool> },
}

/// Why a tool gave no output.
pub(super) enum Failure {
    /// The model is told, and can try something else.
    Told(String),
    Halt(Halt),
}

impl From<String> for Failure {
    fn from(problem: String) -> Self {
        Self::Told(problem)
    }
}

impl From<proofrun_sandbox::SandboxError> for Failure {
    fn from(error: proofrun_sandbox::SandboxError) -> Self {
        match error {
            // Arguments that no program can be given, such as a NUL or a megabyte of them.
            proofrun_sandbox::SandboxError::Start { .. } => Self::Told(error.to_string()),
            _ => Self::Halt(error.into()),
        }
    }
}

pub(super) fn offered(call: &Call<'_>) -> Vec<Tool> {
    let field = |kind: &str, description: &str| json!({"type": kind, "description": description});
    let tool = |name, description, required: &[&str], properties: Value| Tool {
        name,
        description,
        schema: json!({"type": "object", "properties": properties, "required": required}),
    };
    let path = field("string", "Relative to the repository's root");
    let mut tools = vec![
        tool(
            "shell",
            "Runs a command in the repository's root. Each starts afresh, and leaves nothing running. Long output is \
             cut to its head and tail.",
            &["command"],
            json!({"command": {"type": "string"}, "timeout": field("number", "Seconds; 300 by default")}),
        ),
        tool(
            "read",
            "Shows a text file, with line numbers.",
            &["path"],
            json!({"path": path, "line": field("integer", "The first line, from 1"), "lines": field("integer", "How many")}),
        ),
    ];
    if call.role.writes() {
        let write = json!({"path": path, "content": {"type": "string"}});
        let old = field("string", "The exact text, without line numbers. It must occur once, unless `all` is set");
        let edit = json!({"path": path, "old": old, "new": {"type": "string"}, "all": {"type": "boolean"}});
        tools.push(tool("write", "Creates or replaces a file, and any folders above it.", &["path", "content"], write));
        tools.push(tool("edit", "Replaces text in a file.", &["path", "old", "new"], edit));
    }
    tools.push(Tool {
        name: SUBMIT,
        description: "Hands in your result, and ends your work.",
        schema: call.schema.clone(),
    });
    tools
}

/// The tool's output, or what the model is told went wrong.
pub(super) fn run(call: &Call<'_>, tool: &ToolCall) -> Result<Result<String, String>, Halt> {
    match act(call, tool) {
        Ok(output) => Ok(Ok(output)),
        Err(Failure::Told(problem)) => Ok(Err(elide(&problem, OUTPUT_BYTES))),
        Err(Failure::Halt(halt)) => Err(halt),
    }
}

fn act(call: &Call<'_>, tool: &ToolCall) -> Result<String, Failure> {
    let names: Vec<_> = offered(call).iter().map(|tool| tool.name).collect();
    if !names.contains(&tool.name.as_str()) {
        return Err(format!("there is no tool `{}`; use one of {}", tool.name, names.join(", ")).into());
    }
    let arguments = arguments(tool)?;
    if tool.name == SUBMIT {
        let fits = tool.arguments.len() <= MAX_RESULT_BYTES;
        return if fits { Ok("Submitted.".into()) } else { Err("a result may hold 1 MiB at most".to_string().into()) };
    }
    let action = serde_json::from_value(json!({"name": tool.name, "arguments": arguments}));
    match action.map_err(|error| format!("wrong arguments for `{}`: {error}", tool.name))? {
        Action::Shell { command, timeout } => shell(call, &command, timeout.unwrap_or(SHELL_SECONDS)),
        Action::Read { path, line, lines } => files::read(call, &path, line.unwrap_or(1), lines.unwrap_or(usize::MAX)),
        Action::Write { path, content } => files::write(call, &path, &content),
        Action::Edit { path, old, new, all } => files::edit(call, &path, &old, &new, all.unwrap_or(false)),
    }
}

pub(super) fn arguments(tool: &ToolCall) -> Result<Value, String> {
    match serde_json::from_str(if tool.arguments.trim().is_empty() { "{}" } else { &tool.arguments }) {
        Ok(object @ Value::Object(_)) => Ok(object),
        Ok(_) => Err("the arguments must be a JSON object".into()),
        Err(error) if error.is_eof() => {
            Err("the arguments are not valid JSON: they break off; send less at once".into())
        }
        Err(error) => Err(format!("the arguments are not valid JSON: {error}")),
    }
}

pub(super) fn may_edit(tool: &ToolCall) -> bool {
    ["shell", "write", "edit"].contains(&tool.name.as_str())
}

/// A line for the progress display.
pub(super) fn describe(tool: &ToolCall) -> String {
    let arguments = arguments(tool).unwrap_or_default();
    format!("{} {}", tool.name, text(arguments.get("command").unwrap_or(&arguments["path"])))
}

fn shell(call: &Call<'_>, line: &str, seconds: f64) -> Result<String, Failure> {
    // Models write for bash, whatever they are told.
    const PREFER_BASH: &str = r#"command -v bash >/dev/null && exec bash -c "$1"; exec sh -c "$1""#;
    let command = Command::argv(["/bin/sh", "-c", PREFER_BASH, "sh", line], call.worktree).envs(call.env);
    let time = Duration::try_from_secs_f64(seconds.max(1.0)).unwrap_or(Duration::MAX);
    let deadline = call.deadline.min(Deadline::after(time));
    let finished = call.sandbox.run(call.policy, &command, &call.home.join("shell.log"), deadline, call.cancel)?;
    let mut output = elide(finished.output.trim_end(), OUTPUT_BYTES);
    let status = match finished.ending {
        Exited(0) if output.is_empty() => return Ok("(no output)".into()),
        Exited(0) => return Ok(output),
        Exited(code) => format!("exit status {code}"),
        Signalled(signal) => format!("ended by signal {signal}"),
        // This is stored as the call's output even when the attempt is over, so that the next does not run it again.
        TimedOut => return Err(format!("out of time after {} s\n{output}", finished.elapsed.as_secs()).into()),
        Cancelled => return Err(Failure::Halt(Ending::Cancelled.into())),
    };
    if let Some(why) = proofrun_sandbox::explain_denial(&output, call.policy) {
        output = format!("{output}\n[{why}]");
    }
    Ok(format!("{output}\n[{status}]").trim_start().into())
}
