//! The loop: ask the engine, journal its answer, take the step.

use std::fs::File;
use std::path::Path;
use std::sync::Arc;
use std::thread;
use std::time::{Duration, Instant};

use proofrun_agents::{Choice, Environment, Roster};
use proofrun_config::Limits;
use proofrun_engine::{Decision, Event, Grant, Halt, Options, Reason, Rest, RunSpec, State, Step, decide};
use proofrun_gate::{CacheLease, Gate, GateError, Progress, Project, Site};
use proofrun_git::{Checkout, Repo};
use proofrun_sandbox::{Cancel, Sandbox};
use proofrun_secrets::Secrets;

use crate::agent_workspace::AgentWorkspace;
use crate::folder::RunFolder;
use crate::logbook::Logbook;
use crate::waiting::Waits;
use crate::{DriveError, Host, Observer, Result, SharedLimits, Summary, branches, handover, notify, publish};

/// How often the gate's process may die at one step before the user is told.
const GATE_CRASHES: u32 = 3;
const POLL: Duration = Duration::from_millis(100);

/// The process that drives a run.
#[derive(Clone)]
pub struct Session {
    pub host: Host,
    pub observer: Arc<dyn Observer>,
    /// Raised by Ctrl-C.
    pub interruption: Cancel,
    pub shared_limits: Arc<SharedLimits>,
    /// Whether to sleep through a usage limit or an outage, rather than exit.
    pub wait: bool,
}

/// A run at rest.
pub struct Ended {
    pub summary: Summary,
    pub state: State,
}

/// What a run needs from this machine. All of it is checked before any model is called.
pub(crate) struct Resources {
    pub(crate) roster: Roster,
    pub(crate) sandbox: Sandbox,
    pub(crate) secrets: Secrets,
}

pub(crate) struct Run<'a> {
    pub(crate) session: &'a Session,
    pub(crate) log: Logbook,
    pub(crate) folder: RunFolder,
    pub(crate) checkout: Checkout,
    pub(crate) repo: Repo,
    pub(crate) project: Project,
    pub(crate) resources: Resources,
    pub(crate) gate: Gate<'a>,
    pub(crate) agent_workspace: AgentWorkspace,
    /// Raised by an interruption, by `proofrun cancel`, or when a batch has used up its money.
    pub(crate) cancel: Cancel,
    /// When this process took the run up.
    pub(crate) since: Instant,
    _lock: File,
}

/// A run's locked folder, and the repositories that it works on.
pub(crate) struct RunWorkspace {
    pub(crate) folder: RunFolder,
    pub(crate) lock: File,
    pub(crate) checkout: Checkout,
    pub(crate) repo: Repo,
    pub(crate) project: Project,
}

impl Resources {
    pub(crate) fn load(session: &Session, options: &Options) -> Result<Self> {
        let host = &session.host;
        let roster = host.roster(options)?;
        roster.preflight()?;
        let sandbox = if options.no_sandbox { Sandbox::unconfined() } else { session.shared_limits.sandbox()? };
        Ok(Self { secrets: host.secrets_with(Some(&roster)), roster, sandbox })
    }

    /// As [`Self::load`], with the secrets of the project too.
    pub(crate) fn load_for(session: &Session, options: &Options, workspace: &RunWorkspace) -> Result<Self> {
        let mut resources = Self::load(session, options)?;
        resources.secrets.merge(&workspace.project.secrets(&workspace.checkout.root, &session.host.dirs.cache)?);
        Ok(resources)
    }
}

impl Session {
    /// Fails as the start of a run would, if this machine has no usable agent or sandbox.
    pub fn check_resources(&self, options: &Options) -> Result<()> {
        Resources::load(self, options).map(drop)
    }
}

impl Host {
    pub(crate) fn roster(&self, options: &Options) -> Result<Roster> {
        let Options { agent, reviewer, model, .. } = options.clone();
        Ok(Roster::choose(&self.user, &Choice { agent, reviewer, model }, &Environment::of_process())?)
    }

    /// Where the gate works on `base` of the repository at `checkout`, with its files in `folder`.
    pub fn site(
        &self,
        checkout: &Path,
        base: &str,
        options: &Options,
        limits: &Limits,
        folder: &Path,
        sandbox: &Sandbox,
    ) -> Site {
        let (folder, mut allowed) = (RunFolder::apart(folder), self.user.sandbox.clone());
        allowed.hide.extend(options.hide.iter().cloned());
        Site {
            git_dir: folder.git_dir(),
            checkout: checkout.into(),
            base: base.into(),
            test: options.test.clone(),
            dirs: self.dirs.clone(),
            evidence: folder.evidence(),
            logs: folder.logs(),
            sandbox: sandbox.clone(),
            allowed,
            withheld: self.user.secret_variables(),
            timeout: limits.verify,
            no_cache: options.no_cache,
            draft: None,
        }
    }
}

impl<'a> Run<'a> {
    pub(crate) fn new(session: &'a Session, mut log: Logbook, workspace: RunWorkspace, resources: Resources) -> Self {
        let RunWorkspace { folder, lock, checkout, repo, project } = workspace;
        log.watch(&session.observer);
        log.secrets.merge(&resources.secrets);
        resources.sandbox.fallback_warning().iter().for_each(|warning| session.observer.warn(warning));
        let cancel = Cancel::new();
        let RunSpec { repository, base, options, limits, .. } = &log.state.spec;
        let site = session.host.site(repository, base, options, limits, &folder.root, &resources.sandbox);
        let mut gate = Gate::new(site)
            .with_project(&project)
            .with_pool(&session.shared_limits.gates)
            .with_cancel(&cancel)
            .with_progress(|progress| match progress {
                Progress::Started { check: proofrun_model::Check::Proof, .. } => session.observer.activity("proof"),
                Progress::Started { check, command, .. } => session.observer.activity(&format!("{check}: {command}")),
                Progress::Warning(text) => session.observer.warn(text),
                _ => {}
            });
        gate.add_secrets(&log.secrets);
        let agent_workspace = AgentWorkspace::new(&folder, &repo, &project);
        Self {
            session,
            log,
            folder,
            checkout,
            repo,
            project,
            resources,
            gate,
            agent_workspace,
            cancel,
            since: Instant::now(),
            _lock: lock,
        }
    }

    pub(crate) fn state(&self) -> &State {
        &self.log.state
    }

    /// Does `first`, and then drives the run until it rests.
    pub(crate) fn drive(mut self, first: impl FnOnce(&mut Self) -> Result<()>) -> Result<Ended> {
        let (cancel, interruption, request) =
            (self.cancel.clone(), &self.session.interruption, self.folder.cancellation());
        let driven = thread::scope(|scope| {
            scope.spawn(|| {
                while cancel.sleep(POLL) {
                    if interruption.is_cancelled() || request.exists() {
                        cancel.cancel();
                    }
                }
            });
            let _ends_the_watcher = CancelOnDrop(&cancel);
            let _lease = CacheLease::take(&self.session.host.dirs.cache, &self.checkout.root)?;
            first(&mut self).and_then(|()| self.until_rest())?;
            self.free_space()
        });
        let driven = if self.is_state_deleted() { Err(self.unpin_deleted_run()) } else { driven };
        driven.map_err(|cause| DriveError::Midway { run: self.log.id.clone(), cause: Box::new(cause) })?;
        let summary = self.log.summary();
        if summary.reason != Some(Reason::Interrupted) {
            notify::send(self.session, &summary);
        }
        Ok(Ended { summary, state: self.log.state })
    }

    /// Ctrl-C has to be quick, so an interrupted run leaves the cache to the next.
    fn free_space(&self) -> Result<()> {
        let removing = |what: &str| self.session.observer.removing(what);
        handover::remove_agent_workspace(&self.log, &self.folder, &removing)?;
        if !self.session.interruption.is_cancelled() {
            self.session.host.trim_cache(removing);
        }
        Ok(())
    }

    /// Whether `resume` would no longer find what an unfinished run needs.
    fn is_state_deleted(&self) -> bool {
        let is_unlisted = || self.session.host.listings(&self.log.id).is_ok_and(|listings| listings.is_empty());
        self.state().rest != Some(Rest::Finished) && (!self.folder.git_dir().join("HEAD").exists() || is_unlisted())
    }

    /// Nothing will ask for the base of a run whose state is deleted, so its pin goes too.
    fn unpin_deleted_run(&self) -> DriveError {
        let _ = branches::remove(&self.checkout, &branches::pin_name(&self.log.id), &self.state().spec.base);
        DriveError::StateDeleted(self.session.host.dirs.state.clone())
    }

    fn until_rest(&mut self) -> Result<()> {
        let (mut waits, mut warned) = (Waits::default(), Vec::new());
        self.announce_start()?;
        loop {
            match decide(self.state()) {
                Decision::Rest => {
                    if !self.state().halt().is_some_and(|halt| self.session.wait_out(halt, &mut waits, &self.cancel)) {
                        handover::settle(&mut self.log, &self.checkout, &self.repo)?;
                        return publish::announce_stop(&self.session.host, &mut self.log);
                    }
                    self.log.record(Event::Resumed { grant: Grant::default() })?;
                }
                _ if self.is_cancelled() => self.log.record(self.cancellation())?,
                Decision::Record(event) => self.log.record(event)?,
                Decision::Take(step) => {
                    self.warn_of_draft(&mut warned)?;
                    let event = self.take_with_retries(&step)?;
                    self.log.record(event)?;
                }
            }
        }
    }

    /// A crash of the gate says nothing about the change, so it costs no attempt.
    fn take_with_retries(&mut self, step: &Step) -> Result<Event> {
        let mut crashes = 0;
        loop {
            match self.take(step) {
                // Ctrl-C also reaches the git commands in the terminal's process group.
                Err(_) if self.is_cancelled() => return Ok(self.cancellation()),
                Err(DriveError::Gate(GateError::Crashed(cause))) if crashes < GATE_CRASHES => {
                    crashes += 1;
                    self.log.note("gate-crash", cause)?;
                }
                taken => return taken,
            }
        }
    }

    fn is_cancelled(&self) -> bool {
        self.cancel.is_cancelled() || self.session.interruption.is_cancelled()
    }

    pub(crate) fn cancellation(&self) -> Event {
        if self.folder.cancellation().exists() {
            cancelled()
        } else if let Some(halt) =
            self.session.shared_limits.spent_out().filter(|_| !self.session.interruption.is_cancelled())
        {
            Event::Halted { halt }
        } else {
            Event::Halted { halt: Halt::new(Reason::Interrupted, "The run was interrupted.") }
        }
    }
}

pub(crate) fn cancelled() -> Event {
    Event::Halted { halt: Halt::new(Reason::Cancelled, "The run was cancelled.") }
}

struct CancelOnDrop<'a>(&'a Cancel);

impl Drop for CancelOnDrop<'_> {
    fn drop(&mut self) {
        self.0.cancel();
    }
}
