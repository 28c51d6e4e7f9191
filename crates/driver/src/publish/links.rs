//! Where a run's ticket came from and where its work goes, and the clients for both.

use std::env;
use std::path::Path;

use proofrun_engine::{Event, Halt, Reason, RunSpec};
use proofrun_forge::{Forge, ForgeError, Labelled, Project, Remote, Retries, Services, Thread, TicketId};
use proofrun_git::Checkout;
use proofrun_sandbox::Cancel;
use serde::{Deserialize, Serialize};

use super::forks::{destination, upstream};
use crate::logbook::decode;
use crate::{DriveError, Host, Result};

pub(super) const REMOTE: &str = "origin";

/// Kept in the spec, so this is a stored format. It holds no token.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub(super) struct Links {
    pub(super) ticket: Option<Tracked>,
    pub(super) target: Option<Target>,
    pub(super) following: Option<Following>,
    /// For a run that pushes its branch and opens no pull request: the branch that it starts from.
    pub(super) push_only: Option<String>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(super) struct Tracked {
    pub(super) id: TicketId,
    pub(super) url: String,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(super) struct Target {
    pub(super) project: Project,
    /// The branch that the pull request is for.
    pub(super) base: String,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(super) struct Following {
    pub(super) number: u64,
    /// The conversation behind each of the first requests, in their order.
    pub(super) threads: Vec<Thread>,
}

impl Links {
    pub(super) fn of(run: &str, spec: &RunSpec) -> Result<Self> {
        spec.links.as_ref().map_or_else(|| Ok(Self::default()), |links| decode(run, &links.to_string()))
    }
}

impl Host {
    /// The open tickets with a label, oldest first, each as `proofrun run` takes it in the repository around `dir`.
    pub fn labelled_tickets(&self, dir: &Path, label: &str, cancel: &Cancel) -> Result<Vec<Labelled>> {
        let services = self.services(cancel)?;
        let home = destination(&services, &Checkout::discover(dir)?, None)?;
        Ok(services.labelled(label, home.as_ref())?)
    }

    pub fn services(&self, cancel: &Cancel) -> Result<Services> {
        let environment =
            env::vars_os().filter_map(|(name, value)| name.into_string().ok().zip(value.into_string().ok()));
        let retries = Retries { cancel: cancel.clone(), ..Retries::default() };
        Ok(Services::new(&self.user, environment.collect(), retries)?)
    }
}

/// The project that the checkout's remote is, and the URL that git really uses for it.
pub(super) fn home(services: &Services, checkout: &Checkout) -> Result<Option<(Project, String)>> {
    project_of(services, checkout, REMOTE)
}

pub(super) fn project_of(services: &Services, checkout: &Checkout, remote: &str) -> Result<Option<(Project, String)>> {
    let Some(written) = checkout.remote_url(remote)? else { return Ok(None) };
    let used = checkout.rewritten_url(remote)?;
    Ok(services.project(&used).or_else(|| services.project(&written)).map(|project| (project, used)))
}

/// Both ways to reach the project, provided that it, or its fork, still is the checkout's remote.
pub(super) fn connect(services: &Services, checkout: &Checkout, project: &Project) -> Result<(Box<dyn Forge>, Remote)> {
    let pushed = Project { path: project.fork.as_ref().unwrap_or(&project.path).clone(), ..project.clone() };
    let Some((_, url)) = home(services, checkout)?.filter(|(home, _)| home.is(&pushed)) else {
        return Err(unusable(format!("the remote {REMOTE} is no longer {pushed}; put it, or [forge], back as it was")));
    };
    let (forge, own) = (services.forge(project)?, checkout.clone());
    let mut remote = services.remote(project, REMOTE, &url, move || own.command())?;
    if project.fork.is_some() {
        remote = remote.forked_from(upstream(services, checkout, project)?);
    }
    Ok((forge, remote))
}

/// The checkout's remote, on a forge or not.
pub(super) fn origin(services: &Services, checkout: &Checkout) -> Result<Remote> {
    let (url, checkout) = (checkout.rewritten_url(REMOTE)?, checkout.clone());
    Ok(services.any_remote(REMOTE, &url, move || checkout.command()))
}

pub(super) fn unusable(text: impl Into<String>) -> DriveError {
    ForgeError::Unusable(text.into()).into()
}

/// A service's failure halts the run with its step still open, so that `resume` takes that step again.
pub(crate) fn halt_on_forge_error(taken: Result<Event>, cancel: &Cancel) -> Result<Event> {
    let error = match taken {
        Err(DriveError::Forge(error)) if !cancel.is_cancelled() => error,
        other => return other,
    };
    let (reason, until) = match &error {
        ForgeError::Unreachable { retry_at, .. } => (Reason::Unreachable, retry_at.map(|time| time.as_second())),
        ForgeError::Unconfirmed { .. } => (Reason::Unreachable, None),
        ForgeError::NoToken { .. } | ForgeError::WrongToken { .. } | ForgeError::MissingScope { .. } => {
            (Reason::AuthFailed, None)
        }
        _ => (Reason::PublishRefused, None),
    };
    Ok(Event::Halted { halt: Halt { until, ..Halt::new(reason, error.to_string()) } })
}
