//! Choosing a back end, and running commands in it.

use std::io;
use std::path::{Path, PathBuf};
use std::process::Stdio;
use std::time::Instant;

use serde::{Deserialize, Serialize};

use crate::capture::Capture;
use crate::error::At;
use crate::launch::launch;
use crate::{Backend, Cancel, Child, Command, Deadline, Enforcement, Finished, Policy, SandboxError, backend, trial};

/// A back end that has passed its trial. It can be handed to another process, which then needs none.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(transparent)]
pub struct Sandbox(pub(crate) Mechanism);

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(tag = "backend", rename_all = "kebab-case")]
pub(crate) enum Mechanism {
    Bubblewrap {
        program: PathBuf,
    },
    Landlock {
        abi: u8,
        /// Whether commands can have a network namespace, as they can where user namespaces are allowed.
        #[serde(default)]
        own_network: bool,
        /// Why bubblewrap was passed over, if it was.
        #[serde(skip)]
        fallback: Option<String>,
    },
    Seatbelt,
    None,
}

impl Sandbox {
    /// The back end that `PROOFRUN_SANDBOX` forces, or else the best one that passes its trial.
    pub fn select() -> Result<Self, SandboxError> {
        let forced = std::env::var_os("PROOFRUN_SANDBOX").unwrap_or_default();
        if !forced.is_empty() {
            let named = [Backend::Bubblewrap, Backend::Landlock, Backend::Seatbelt]
                .into_iter()
                .find(|backend| forced == *backend.to_string())
                .ok_or_else(|| SandboxError::UnknownBackend(forced.to_string_lossy().into()))?;
            Self::first_of(&[named], "unset PROOFRUN_SANDBOX to try the others")
        } else if cfg!(target_os = "macos") {
            Self::first_of(&[Backend::Seatbelt], "run proofrun outside any other sandbox")
        } else {
            let advice = "install bubblewrap and allow it user namespaces, or use Linux 6.2 or later with Landlock";
            Self::first_of(&[Backend::Bubblewrap, Backend::Landlock], advice)
        }
    }

    /// That back end if it passes its trial, and otherwise why not.
    pub fn try_backend(backend: Backend) -> Result<Self, String> {
        let sandbox = Self(match backend {
            Backend::Bubblewrap => {
                Mechanism::Bubblewrap { program: which::which("bwrap").map_err(|_| "bwrap is not on PATH")? }
            }
            Backend::Landlock => {
                let abi = backend::landlock::abi()?;
                let with = |own_network| Mechanism::Landlock { abi, own_network, fallback: None };
                if trial::prove(&Self(with(true))).is_ok() {
                    return Ok(Self(with(true)));
                }
                with(false)
            }
            Backend::Seatbelt if cfg!(target_os = "macos") => Mechanism::Seatbelt,
            Backend::Seatbelt => return Err("it exists only on macOS".into()),
            Backend::None => return Ok(Self::unconfined()),
        });
        trial::prove(&sandbox).map(|()| sandbox)
    }

    fn first_of(backends: &[Backend], advice: &'static str) -> Result<Self, SandboxError> {
        let mut tried = Vec::new();
        for &backend in backends {
            match Self::try_backend(backend) {
                Ok(Self(Mechanism::Landlock { abi, own_network, .. })) => {
                    return Ok(Self(Mechanism::Landlock { abi, own_network, fallback: tried.pop() }));
                }
                Ok(sandbox) => return Ok(sandbox),
                Err(why) => tried.push(format!("{backend}: {why}")),
            }
        }
        Err(SandboxError::Unavailable { tried: tried.join("; "), advice })
    }

    /// Tries a name look-up and a temporary file, and says which the sandbox breaks.
    pub fn try_system_services(&self) -> Result<(), String> {
        trial::try_system_services(self)
    }

    /// What to tell the user if [`Sandbox::select`] had to take a weaker back end.
    pub fn fallback_warning(&self) -> Option<String> {
        let Mechanism::Landlock { fallback: Some(why), own_network, .. } = &self.0 else { return None };
        let network = if *own_network { "" } else { " in which tests can reach the network" };
        Some(format!(
            "falling back to Landlock, a weaker sandbox{network} ({why}). \
             `proofrun doctor` lists its gaps, and PROOFRUN_SANDBOX=landlock accepts them"
        ))
    }

    /// No confinement. The environment, the caches, the bounds and the supervisor still apply.
    pub fn unconfined() -> Self {
        Self(Mechanism::None)
    }

    pub fn enforcement(&self) -> Enforcement {
        match self.0 {
            Mechanism::Bubblewrap { .. } => Enforcement::all(Backend::Bubblewrap, true),
            Mechanism::Landlock { abi, own_network, .. } => backend::landlock::enforcement(abi, own_network),
            Mechanism::Seatbelt => backend::seatbelt::enforcement(),
            Mechanism::None => Enforcement::all(Backend::None, false),
        }
    }

    /// Runs a command until it and all that it started have ended. Its stdout and stderr go, in the
    /// order they were written, to the file `log`, which is replaced.
    pub fn run(
        &self,
        policy: &Policy,
        command: &Command,
        log: &Path,
        deadline: Deadline,
        cancel: &Cancel,
    ) -> Result<Finished, SandboxError> {
        let attempt = || {
            let started = Instant::now();
            let mut capture = Capture::create(log)?;
            let (reader, writer) = io::pipe().at(log)?;
            let streams = [Stdio::null(), writer.try_clone().at(log)?.into(), writer.into()];
            let mut child = launch(self, policy, command, streams)?;
            let ending = capture.follow(reader, &mut child, deadline, cancel);
            capture.finish(ending, started.elapsed(), child.refused())
        };
        // Setting up fails if a socket or file that is to be covered vanishes meanwhile. The command has then not run.
        match attempt() {
            Err(SandboxError::Setup(_)) => attempt(),
            finished => finished,
        }
    }

    /// Starts a program with a pipe for each of its streams. Dropping the [`Child`] ends its whole tree.
    pub fn spawn(&self, policy: &Policy, command: &Command) -> Result<Child, SandboxError> {
        launch(self, policy, command, [Stdio::piped(), Stdio::piped(), Stdio::piped()])
    }
}
