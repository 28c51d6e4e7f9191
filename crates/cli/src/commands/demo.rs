//! `proofrun demo`: a whole run on a small repository. Only the agent is scripted.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use clap::Args;
use proofrun_config::{Dirs, LimitOverrides, UserConfig};
use proofrun_driver::{Host, Request};
use proofrun_engine::{Options, Route, Ticket};
use serde_json::json;

use super::ending::conclude;
use super::run::session;
use crate::exit::{Exit, Failure};
use crate::terminal::display::quoted;
use crate::terminal::{inert, say};

const AGENT: &str = include_str!("../../demo/agent.sh");
const TICKET: &str = include_str!("../../demo/ticket.md");
const PROJECT: [(&str, &str); 4] = [
    ("Cargo.toml", "[package]\nname = \"cart\"\nversion = \"0.1.0\"\nedition = \"2021\"\n\n[workspace]\n"),
    (".gitignore", "/target\n/Cargo.lock\n"),
    ("src/lib.rs", include_str!("../../demo/project/src/lib.rs")),
    ("tests/limits.rs", include_str!("../../demo/project/tests/limits.rs")),
];

#[derive(Args)]
pub(crate) struct Demo {
    /// Where to make the repository [default: a new temporary folder]
    dir: Option<PathBuf>,
    /// Run the scripted agent and the tests unconfined
    #[arg(long)]
    no_sandbox: bool,
    /// Print the outcome as one JSON object
    #[arg(long)]
    json: bool,
}

impl Demo {
    pub(crate) fn execute(self) -> Result<Exit, Failure> {
        let dir = match self.dir {
            Some(dir) if fs::read_dir(&dir).is_ok_and(|mut entries| entries.next().is_some()) => {
                return Err(Failure::bad_input(format!("{} is not empty", dir.display())).hint("name a new folder"));
            }
            Some(dir) => dir,
            None => tempfile::Builder::new().prefix("proofrun-demo-").tempdir().map_err(Failure::fault)?.keep(),
        };
        make_repository(&dir)?;
        let place = inert(&quoted(&dir.display().to_string()));
        say(format_args!(
            "This demo calls no model. Its agent is a SCRIPT, which writes a weak test, cuts another, and fixes both.\n\
             The sandbox, the gate, the journal and the receipt are the real ones. The repository is {place}\n"
        ));

        let scripted = json!({"kind": "command", "command": ["sh", "-c", AGENT]});
        let user: UserConfig = serde_json::from_value(
            json!({"agent": "scripted", "reviewer": "scripted", "agents": {"scripted": scripted}}),
        )
        .expect("the demo's agent is well described");
        let request = Request {
            route: Route::Run,
            origin: proofrun_driver::Origin::Given,
            ticket: Some(Ticket::parse(TICKET.as_bytes()).expect("the demo's ticket is well formed")),
            file: None,
            limits: LimitOverrides::default(),
            options: Options { no_sandbox: self.no_sandbox, ..Options::default() },
        };
        let ended = session(Host { dirs: Dirs::from_env()?, user, tell: crate::terminal::tell }, false)?
            .start(&dir, request)?;
        let exit = conclude(&ended, self.json);
        say(format_args!("\nRun those after: cd {place}"));
        Ok(exit)
    }
}

fn make_repository(dir: &Path) -> Result<(), Failure> {
    for (name, text) in PROJECT {
        let path = dir.join(name);
        let written = fs::create_dir_all(path.parent().unwrap_or(dir)).and_then(|()| fs::write(&path, text));
        written.map_err(|error| Failure::bad_input(format!("cannot write {}: {error}", path.display())))?;
    }
    let steps: [&[&str]; 6] = [
        &["init", "--quiet", "--initial-branch=main"],
        &["config", "user.name", "proofrun demo"],
        &["config", "user.email", "demo@example.com"],
        &["config", "commit.gpgSign", "false"],
        &["add", "--all"],
        &["commit", "--quiet", "--message", "Add a shopping cart"],
    ];
    for arguments in steps {
        let mut git = Command::new("git");
        git.args(arguments).current_dir(dir).env_clear().envs(std::env::var_os("PATH").map(|path| ("PATH", path)));
        let output =
            git.output().map_err(|error| Failure::bad_input(format!("cannot run git: {error}")).hint("install git"))?;
        if !output.status.success() {
            return Err(Failure::fault(format!(
                "`git {}` failed: {}",
                arguments[0],
                String::from_utf8_lossy(&output.stderr)
            )));
        }
    }
    Ok(())
}
