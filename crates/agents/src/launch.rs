//! How an agent's own program is put in the sandbox.

use std::ffi::OsString;
use std::path::{Path, PathBuf};

use proofrun_config::AgentConfig;
use proofrun_sandbox::{Command, Network, Policy};

use crate::{AgentError, Call, Ending, Environment};
use proofrun_sandbox::Folder;

pub(crate) struct Launch {
    pub(crate) policy: Policy,
    pub(crate) command: Command,
}

impl Launch {
    /// The role's policy, and besides it the folder `own` and the hosts of the agent's service. Where those are not
    /// known, and the agent's table lists none, it gets the network.
    pub(crate) fn new(
        call: &Call<'_>,
        config: &AgentConfig,
        program: &Path,
        own: &Folder,
        service: Option<&[String]>,
    ) -> Self {
        let is_open = config.hosts.is_none() && (service.is_none() || call.policy.network == Network::Host);
        let mut policy =
            call.policy.clone().write(own.path()).network(if is_open { Network::Host } else { Network::Listed });
        policy.hosts.extend(config.hosts.iter().flatten().chain(service.unwrap_or_default()).cloned());
        Self { policy, command: Command::program([program], call.worktree).envs(call.env) }
    }

    pub(crate) fn args(&mut self, args: impl IntoIterator<Item = impl Into<OsString>>) {
        self.command.argv.extend(args.into_iter().map(Into::into));
    }

    pub(crate) fn env(&mut self, name: &str, value: impl Into<OsString>) {
        self.command.env.insert(name.into(), value.into());
    }

    pub(crate) fn envs(&mut self, pairs: impl IntoIterator<Item = (impl AsRef<str>, impl Into<OsString>)>) {
        pairs.into_iter().for_each(|(name, value)| self.env(name.as_ref(), value));
    }
}

/// Finds an agent's program, and checks that the key which its table names is there.
pub(crate) fn locate(
    agent: &str,
    config: &AgentConfig,
    program: &Path,
    environment: &Environment,
) -> Result<PathBuf, AgentError> {
    if let Some(variable) = config.api_key_env.as_ref().filter(|variable| environment.get(variable).is_none()) {
        return Err(AgentError::unusable(agent, format!("{variable} is not set"), "export it with your key"));
    }
    environment.which(program).ok_or_else(|| {
        let key = if config.command.is_empty() { "program" } else { "command" };
        let advice = format!("install it, or give its full path in `{key}` under [agents.{agent}]");
        AgentError::unusable(agent, format!("`{}` was not found, or is not executable", program.display()), advice)
    })
}

/// The keys among the variables that an agent's table names.
pub(crate) fn secrets(config: &AgentConfig, environment: &Environment) -> Vec<String> {
    let names = config.env.iter().filter(|name| is_secret(name)).chain(&config.api_key_env);
    environment.select(names).into_values().collect()
}

pub(crate) fn is_secret(variable: &str) -> bool {
    ["KEY", "TOKEN", "SECRET", "PASSWORD", "HEADERS"].iter().any(|word| variable.contains(word))
}

/// What it means when a program ends without having said how its work ended.
pub(crate) fn unexpected(ending: proofrun_sandbox::Ending, output: &str) -> Ending {
    let how = match ending {
        proofrun_sandbox::Ending::TimedOut => return Ending::TimedOut,
        proofrun_sandbox::Ending::Cancelled => return Ending::Cancelled,
        proofrun_sandbox::Ending::Exited(code) => format!("its program exited with status {code}"),
        proofrun_sandbox::Ending::Signalled(signal) => format!("its program was ended by signal {signal}"),
    };
    let output = proofrun_model::elide(output.trim(), 1500);
    Ending::Crashed { detail: if output.is_empty() { how } else { format!("{how}:\n{output}") } }
}
