//! An agent of the kind `claude-code`, `codex` or `acp`: what they all do around their program.

use std::path::{Path, PathBuf};
use std::time::Duration;

use proofrun_config::{AgentConfig, AgentKind};
use proofrun_model::elide;
use proofrun_sandbox::{Cancel, Command, Deadline, Policy, Sandbox, host_of};

use super::acp::AnyAcp;
use super::claude::ClaudeCode;
use super::codex::Codex;
use super::driver::{Access, Driver, Program};
use super::gemini::Gemini;
use super::login::Loan;
use super::opencode::OpenCode;
use super::relay::Relay;
use crate::launch::{self, Launch};
use crate::transcript::{Halt, Transcript};
use crate::{Agent, AgentError, Call, Ending, Environment, Identity, Record, Sink, SinkError};
use proofrun_sandbox::Folder;

const GO_ON: &str = "You were interrupted. Go on from where you were.";
/// How often in one call a refused login is tried again because it has been renewed elsewhere.
const RENEWALS: u32 = 2;

pub(crate) struct ProgramAgent {
    identity: Identity,
    config: AgentConfig,
    environment: Environment,
    program: PathBuf,
    driver: &'static dyn Driver,
}

impl ProgramAgent {
    pub(crate) fn new(name: &str, mut config: AgentConfig, environment: &Environment) -> Self {
        let names = |program: &str| config.command.iter().any(|word| is_program(word, program));
        let (driver, usual): (&dyn Driver, _) = match config.kind {
            AgentKind::ClaudeCode => (&ClaudeCode, "claude"),
            AgentKind::Codex => (&Codex, "codex"),
            _ if names("gemini") => (&Gemini, ""),
            _ if names("opencode") => (&OpenCode, ""),
            _ => (&AnyAcp, ""),
        };
        let program =
            config.program.clone().unwrap_or_else(|| config.command.first().map_or(usual, |first| first).into());
        let mut environment = environment.clone();
        driver.adopt(&mut config, &mut environment);
        Self { identity: Identity::new(name, &config, driver.provider()), config, environment, program, driver }
    }

    fn ready(&self) -> Result<(PathBuf, Access), AgentError> {
        let name = &self.identity.name;
        let program = launch::locate(name, &self.config, &self.program, &self.environment)?;
        let access = self.driver.access(&self.config, &self.environment);
        Ok((program, access.map_err(|advice| AgentError::unusable(name, "it is not set up to reach a model", advice))?))
    }

    fn work<'call>(&self, call: &Call<'call>, transcript: &mut Transcript<'call>) -> Result<Ending, Halt> {
        let (program, access) = self.ready()?;
        let state = Folder::create(call.home.join("state"))?;
        let mut loan =
            access.login.clone().map(|login| Loan::open(login, call.home, &state, transcript)).transpose()?;
        let relay = access.relayed.as_ref().map(Relay::start).transpose();
        let relay = relay.map_err(|error| Halt::crashed(format!("cannot relay to the model's service: {error}")))?;
        let base_url = relay.as_ref().map(|relay| relay.url.as_str()).or(self.config.base_url.as_deref());
        let mut variables = self.environment.select(&self.config.env);
        // An address among the variables that the user passes, such as a gateway's, is meant to be reached.
        let named = variables.iter().filter(|(name, _)| !name.to_uppercase().contains("PROXY"));
        let named = named.map(|(_, value)| value.as_str()).chain(base_url).filter_map(host_of);
        let hosts = access.hosts.clone().map(|hosts| hosts.into_iter().chain(named).collect::<Vec<_>>());
        variables.extend(access.variables.clone());
        if let Some(relay) = &relay {
            variables.values_mut().for_each(|value| *value = relay.conceal(value).into());
        }
        let how = self.driver.how_to_answer(call);
        let mut continued = continuation(call, transcript, call.resumed, &how);
        let mut renewals = RENEWALS;
        let ending = loop {
            let mut launch = Launch::new(call, &self.config, &program, &state, hosts.as_deref());
            launch.args(self.config.command.iter().skip(1));
            launch.envs(&variables);
            let (session, text) = continued.take().unzip();
            let text = text.unwrap_or_else(|| format!("{}\n\n{how}", call.prompt.trim_end()));
            let (resuming, earlier) = (session.is_some(), transcript.records().count());
            let lent = loan.as_ref().map(Loan::tokens).unwrap_or_default();
            transcript.say(&text)?;
            let (config, access, loan, state) = (&self.config, &access, &mut loan, &state);
            let mut started =
                Program { call, transcript, config, access, base_url, loan, state, launch, session, text };
            match started
                .transcript
                .check_bounds()
                .map_err(Halt::from)
                .and_then(|()| self.driver.converse(&mut started))
            {
                // A program that was killed can leave a conversation that it cannot load.
                Ok(Ending::Crashed { detail })
                    if resuming && !transcript.records().skip(earlier).any(Record::is_turn) =>
                {
                    transcript.notice(format!("starting a new conversation, since the last cannot go on: {detail}"))?;
                }
                Ok(Ending::AuthFailed { .. })
                    if renewals > 0
                        && loan
                            .as_ref()
                            .is_some_and(|loan| loan.is_renewed_since(&lent, state, transcript, call.cancel)) =>
                {
                    renewals -= 1;
                    transcript.notice("going on with the login that was renewed meanwhile".into())?;
                    continued = continuation(call, transcript, true, &how);
                }
                other => break other,
            }
        };
        if let Some(loan) = loan {
            loan.close(&state, transcript)?;
        }
        transcript.checkpoint()?;
        ending
    }
}

/// Whether a word of a command line is that program, or its npm package.
fn is_program(word: &str, program: &str) -> bool {
    let name = Path::new(word).file_name().and_then(|name| name.to_str()).unwrap_or_default();
    let name = name.split(['@', '.']).next().unwrap_or_default();
    name.strip_prefix(program).is_some_and(|rest| ["", "-cli", "-ai"].contains(&rest))
}

/// The conversation to continue and what to say in it. One in which the model has never answered is not worth it.
fn continuation(call: &Call<'_>, transcript: &Transcript<'_>, resumed: bool, how: &str) -> Option<(String, String)> {
    let history: Vec<_> = transcript.records().collect();
    let (start, id) = history.iter().enumerate().rev().find_map(|(index, record)| match record {
        Record::Session { id } => Some((index, id)),
        _ => None,
    })?;
    let since = &history[start..];
    let answered = since.iter().rposition(|record| record.is_turn())?;
    // A program may forget a message whose request failed.
    let unanswered = since[answered..].iter().rev().find_map(|record| match record {
        Record::Prompt { text, .. } => Some(text.clone()),
        _ => None,
    });
    let text = match unanswered {
        Some(text) if resumed => text,
        None if resumed => format!("{GO_ON}\n\n{how}"),
        _ => format!("{}\n\n{how}", call.follow_up.unwrap_or(call.prompt).trim_end()),
    };
    Some((id.clone(), text))
}

impl Agent for ProgramAgent {
    fn identity(&self) -> &Identity {
        &self.identity
    }

    fn preflight(&self) -> Result<(), AgentError> {
        self.ready().map(drop)
    }

    /// Whether a login is still good shows only when a model is called.
    fn examine(&self, sandbox: &Sandbox, scratch: &Path) -> Result<String, AgentError> {
        let (program, access) = self.ready()?;
        let has_key = access.variables.keys().any(|name| launch::is_secret(name));
        let access = match (&access.login, self.config.api_key_env.as_deref()) {
            (Some(_), _) => "with your login".into(),
            (None, Some(variable)) => format!("with the key in {variable}"),
            (None, None) if !has_key => "with no key".into(),
            (None, None) => "with a key from your environment".to_string(),
        };
        let homes = [
            "CLAUDE_CONFIG_DIR",
            "CODEX_HOME",
            "GEMINI_CLI_HOME",
            "XDG_CONFIG_HOME",
            "XDG_DATA_HOME",
            "XDG_STATE_HOME",
        ];
        let command = Command::program([program.as_os_str(), "--version".as_ref()], scratch)
            .envs(homes.map(|name| (name, scratch)));
        let (log, deadline) = (scratch.join("version.log"), Deadline::after(Duration::from_secs(60)));
        let problem = match sandbox.run(&Policy::new(scratch), &command, &log, deadline, &Cancel::new()) {
            Ok(finished) if finished.ending.success() => {
                let version = finished.output.trim().lines().last().unwrap_or_default();
                return Ok(format!("{} ({}), {access}", program.display(), elide(version, 80)));
            }
            // The protocol does not promise that flag.
            Ok(_) if self.config.kind == AgentKind::Acp && self.config.command.len() > 1 => {
                return Ok(format!("{}, {access}", program.display()));
            }
            Ok(finished) => elide(finished.output.trim(), 400),
            Err(error) => error.to_string(),
        };
        let advice = "reinstall it, or open the folder that it needs with `read` under [sandbox] in your config.toml";
        Err(AgentError::unusable(&self.identity.name, format!("it does not start in the sandbox: {problem}"), advice))
    }

    fn secrets(&self) -> Vec<String> {
        let mut secrets = launch::secrets(&self.config, &self.environment);
        if let Ok(access) = self.driver.access(&self.config, &self.environment) {
            secrets
                .extend(access.variables.into_iter().filter(|(name, _)| launch::is_secret(name)).map(|(_, key)| key));
            let extras = access.relayed.map_or(access.extras, |service| service.extras);
            let headers = extras.headers.into_iter().chain(extras.query);
            let is_key = |name: &str| launch::is_secret(name) || name.contains("AUTH");
            secrets.extend(headers.filter(|(name, _)| is_key(&name.to_uppercase())).map(|(_, value)| value));
            secrets.extend(access.login.iter().flat_map(|login| login.secrets()));
        }
        secrets
    }

    fn call(&self, call: &Call<'_>, sink: &mut dyn Sink) -> Result<Ending, SinkError> {
        Transcript::keep(call, sink, |transcript| self.work(call, transcript))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_profile_is_chosen_by_the_programs_name_and_not_by_a_likeness() {
        for word in ["gemini", "/opt/bin/gemini", "@google/gemini-cli@latest", "/x/bundle/gemini.js"] {
            assert!(is_program(word, "gemini"), "{word}");
        }
        for word in ["gemini-2.5-pro", "/home/gemini/agent", "my-gemini"] {
            assert!(!is_program(word, "gemini"), "{word}");
        }
    }
}
