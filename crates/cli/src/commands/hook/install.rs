//! `hook install` and `hook uninstall`.

use std::path::{Path, PathBuf};
use std::time::Duration;
use std::{env, fs};

use clap::ValueEnum;
use proofrun_config::ConfigError;
use proofrun_git::Checkout;
use serde_json::json;

use super::agent::Agent;
use super::event::{Options, START_EVENT};
use super::settings::Settings;
use crate::exit::Failure;
use crate::terminal::show;

/// An agent that gives up on a hook lets the work through unchecked, so this is far above the gate's own timeouts.
const STOP_TIMEOUT: Duration = Duration::from_secs(2 * 3600);
const START_TIMEOUT: Duration = Duration::from_secs(60);

#[derive(clap::Args)]
pub(crate) struct Place {
    /// [default: install for those on PATH, uninstall for all]
    #[arg(value_name = "AGENT")]
    agents: Vec<Agent>,
    /// In your own settings, for every repository, instead of this repository's
    #[arg(long)]
    user: bool,
}

#[derive(clap::Args)]
pub(crate) struct Args {
    #[command(flatten)]
    place: Place,
    #[command(flatten)]
    options: Options,
}

impl Place {
    /// The settings file of each agent that was named, or else of each that is `usual`.
    fn files(&self, usual: impl Fn(Agent) -> bool) -> Result<Vec<(Agent, PathBuf)>, Failure> {
        let folder = if self.user {
            env::home_dir().ok_or(ConfigError::NoHome)?
        } else {
            Checkout::discover(Path::new("."))?.root
        };
        let file = |agent: Agent| if self.user { agent.user_file(&folder) } else { agent.project_file(&folder) };
        let chosen = |agent: &Agent| if self.agents.is_empty() { usual(*agent) } else { self.agents.contains(agent) };
        Ok(Agent::value_variants().iter().copied().filter(chosen).map(|agent| (agent, file(agent))).collect())
    }
}

pub(super) fn install(args: &Args) -> Result<(), Failure> {
    let files = args.place.files(|agent| which::which(agent.program()).is_ok())?;
    if files.is_empty() {
        return Err(Failure::bad_input("none of claude, codex and gemini is on PATH")
            .hint("name the agent, as in `proofrun hook install claude`"));
    }
    let words = [own_program()?, "hook".into(), "run".into()].into_iter().chain(args.options.flags());
    let command = shlex::try_join(words.collect::<Vec<_>>().iter().map(String::as_str)).map_err(Failure::bad_input)?;
    let mut edits = Vec::new();
    for (agent, file) in files {
        let mut settings = Settings::read(&file)?;
        for (event, timeout) in [(START_EVENT, START_TIMEOUT), (agent.stop_event(), STOP_TIMEOUT)] {
            settings.set(event, json!({"type": "command", "command": command, "timeout": agent.timeout(timeout)}))?;
        }
        edits.push((agent, file, settings));
    }
    for (agent, file, settings) in edits {
        let state = if settings.save()? { "installed" } else { "already installed" };
        show(format_args!("{}: {state} in {}\n  {}", agent.title(), file.display(), agent.approval()));
    }
    Ok(())
}

pub(super) fn uninstall(place: &Place) -> Result<(), Failure> {
    for (agent, file) in place.files(|_| true)? {
        let mut settings = Settings::read(&file)?;
        settings.unset();
        let state = if settings.save()? { "removed from" } else { "not installed in" };
        show(format_args!("{}: {state} {}", agent.title(), file.display()));
    }
    Ok(())
}

/// The bare name where PATH leads to this very program, since that survives an upgrade and suits a teammate too.
fn own_program() -> Result<String, Failure> {
    let own = env::current_exe().and_then(fs::canonicalize).map_err(Failure::fault)?;
    let on_path = which::which("proofrun").ok().and_then(|found| fs::canonicalize(found).ok());
    Ok(if on_path.as_ref() == Some(&own) { "proofrun".into() } else { own.to_string_lossy().into_owned() })
}
