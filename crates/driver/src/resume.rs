//! Takes up a run that crashed, parked or stopped, or ends one for good.

use std::fs;
use std::thread;
use std::time::Duration;

use proofrun_engine::{Event, Grant, Options, Reason, Rest};
use proofrun_sandbox::remove_tree;

use crate::agent_workspace::AgentWorkspace;
use crate::folder::RunFolder;
use crate::host::has_work;
use crate::logbook::Logbook;
use crate::run::{Resources, Run, RunWorkspace, cancelled};
use crate::{DriveError, Ended, Host, Message, Result, Session, Summary, branches, handover, publish};

/// What `resume` was given.
#[derive(Default)]
pub struct Resumption {
    pub grant: Grant,
    /// Agents to use from now on, in place of those that the run started with.
    pub agent: Option<String>,
    pub reviewer: Option<String>,
    pub model: Option<String>,
}

impl Session {
    pub fn resume(&self, run: &Summary, resumption: Resumption) -> Result<Ended> {
        if run.on_workers {
            return Err(DriveError::OnWorkers(run.id.clone()));
        }
        self.resume_copy(run, resumption)
    }

    /// Goes on with a run that [`Host::unpack`] has put here.
    pub fn resume_copy(&self, run: &Summary, resumption: Resumption) -> Result<Ended> {
        let folder = self.host.folder(&run.id);
        let lock = folder.lock()?;
        let mut log = self.host.logbook(run)?;
        let is_finished = log.state.rest == Some(Rest::Finished);
        if resumption.grant.note.is_some() && (is_finished || log.state.delivery.branch.is_some()) {
            let (id, first) = (&run.id, if is_finished { "" } else { "resume it without one, and then " });
            return Err(DriveError::Usage(match log.state.delivery.branch {
                Some(_) => format!(
                    "the work of run {id} is done, so no agent would read the note; {first}revise it with \
                     `proofrun follow-up {id} -m TEXT`"
                ),
                None => format!("run {id} had nothing to do, so no agent would read the note; start a new run with it"),
            }));
        }
        if is_finished {
            return Ok(Ended { summary: log.summary(), state: log.state });
        }
        let workspace = self.host.reopen(folder, lock, &mut log)?;
        let RunWorkspace { folder, checkout, repo, .. } = &workspace;
        // A `cancel` that the last process never acted on must not stop this one.
        remove_tree(&folder.cancellation()).map_err(DriveError::at(&folder.root))?;
        let Resumption { grant, agent, reviewer, model } = resumption;
        if !log.state.wakes_for(&grant) {
            handover::settle(&mut log, checkout, repo)?;
            handover::remove_agent_workspace(&log, folder, &|what| self.observer.removing(what))?;
            log.watch(&self.observer);
            publish::announce_stop(&self.host, &mut log)?;
            return Ok(Ended { summary: log.summary(), state: log.state });
        }
        let kept = log.state.spec.options.clone();
        // A model that was named for the old agent means nothing to a new one.
        let model = if agent.is_some() { model } else { model.or(kept.model.clone()) };
        let options = Options {
            agent: agent.or(kept.agent.clone()),
            reviewer: reviewer.or(kept.reviewer.clone()),
            model,
            ..kept
        };
        let resources = Resources::load(self, &options)?;
        Run::new(self, log, workspace, resources).drive(|run| {
            if run.state().delivery.commit.is_none() {
                branches::pin(&run.checkout, &run.log.id, &run.state().spec.base)?;
            }
            run.recover()?;
            run.log.record(Event::Resumed { grant })
        })
    }
}

impl Host {
    /// Stops a run, whether or not a process is driving it. A run that has finished or stopped stays as it is.
    pub fn cancel(&self, run: &Summary) -> Result<Ended> {
        let folder = self.folder(&run.id);
        let request = folder.cancellation();
        if folder.is_driven() {
            fs::write(&request, "").map_err(DriveError::at(&request))?;
            for _ in (0..600).take_while(|_| folder.is_driven()) {
                thread::sleep(Duration::from_millis(50));
            }
        }
        let lock = folder.lock()?;
        remove_tree(&request).map_err(DriveError::at(&request))?;
        let mut log = self.logbook(run)?;
        if log.state.rest.is_none() || log.state.halt().is_some_and(|halt| Reason::parks(halt.reason)) {
            let cut_off = log.state.open_call().filter(|call| log.state.rest.is_none() && call.job.role().writes());
            let cut_off = cut_off.cloned();
            let workspace = self.reopen(folder, lock, &mut log);
            log.record(cancelled())?;
            let RunWorkspace { folder, checkout, repo, project, .. } = &workspace?;
            if let Some(call) = cut_off
                && let Some(tree) = AgentWorkspace::new(folder, repo, project).collect(&call)?
            {
                log.record(Event::Checkpoint { tree })?;
            }
            handover::settle(&mut log, checkout, repo)?;
            publish::announce_stop(self, &mut log)?;
            handover::remove_agent_workspace(&log, folder, &|what| (self.tell)(Message::Removing(what)))?;
        }
        Ok(Ended { summary: log.summary(), state: log.state })
    }

    /// Also takes up what the user has changed since the run halted.
    fn reopen(&self, folder: RunFolder, lock: fs::File, log: &mut Logbook) -> Result<RunWorkspace> {
        let spec = &log.state.spec;
        if has_work(&log.state) && !folder.git_dir().join("HEAD").exists() {
            return Err(DriveError::Cleaned(folder.id));
        }
        let workspace =
            RunWorkspace::locked(folder, lock, self.checkout_of(&log.summary())?, &spec.base, &spec.options)?;
        log.secrets = self.secrets_at_rest(&workspace.project, &workspace.checkout.root, &spec.options)?;
        if log.state.halt().is_some() {
            handover::take_edits(log, &workspace)?;
        }
        Ok(workspace)
    }
}
