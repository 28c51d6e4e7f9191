//! Runs a component's commands, sandboxed, in a checkout.

use std::fs;
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use proofrun_languages::{Ecosystem, excerpt};
use proofrun_model::{Check, Code, Finding};
use proofrun_sandbox::{Caches, Cancel, Command, Deadline, Ending, Network, Policy, explain_denial, explain_refusal};

use crate::error::{AtPath, Result, Step};
use crate::outcome::Ended;
use crate::project::Component;
use crate::session::Session;
use crate::tree::Tree;
use crate::{GateError, Progress, Ran, borrow, hosts, secrets};

/// The base's time sets the change's timeout, so the base itself gets at least this.
pub(crate) const BASE_TIMEOUT: Duration = Duration::from_secs(60 * 60);

pub(crate) struct Executor<'s> {
    pub(crate) session: &'s Session<'s>,
    pub(crate) root: PathBuf,
    pub(crate) scratch: PathBuf,
    /// What git needs to read, outside the checkout.
    pub(crate) readable: Vec<PathBuf>,
    /// The folders that it borrows from the user's checkout.
    pub(crate) lent: Vec<String>,
    pub(crate) cancel: Cancel,
    /// `None` while the commands are the base's.
    pub(crate) timeout: Option<Duration>,
    /// While held-out files are here, the one log that takes all output.
    pub(crate) private_log: Option<PathBuf>,
}

/// One command to run.
pub(crate) struct Task<'a> {
    pub(crate) component: Component<'a>,
    pub(crate) check: Check,
    /// As the user knows it.
    pub(crate) shown: &'a str,
    pub(crate) line: &'a str,
}

pub(crate) struct Output {
    pub(crate) ended: Ended,
    pub(crate) text: String,
    pub(crate) log: PathBuf,
}

impl<'s> Executor<'s> {
    pub(crate) fn new(session: &'s Session, root: PathBuf, scratch: PathBuf) -> Self {
        let (cancel, lent) = (session.cancels.main.clone(), Vec::new());
        Self { session, root, scratch, lent, cancel, readable: Vec::new(), timeout: None, private_log: None }
    }

    pub(crate) fn caches(&self) -> Caches {
        Caches::of(&self.scratch)
    }

    pub(crate) fn run(&self, task: &Task) -> Step<Output> {
        let Task { component, check, shown, line } = *task;
        let site = self.session.site;
        let (policy, command) = self.confine(component, check, line);
        let label =
            if self.timeout.is_none() && check != Check::Prepare { format!("base-{check}") } else { check.to_string() };
        let log = self.private_log.clone().map_or_else(|| self.session.new_log(component.name(), &label), Ok)?;
        let name = component.name().to_string();
        let on_base = self.timeout.is_none();
        (self.session.report)(Progress::Started { component: name.clone(), check, command: shown.into(), on_base });

        let timeout = self.timeout.unwrap_or(site.timeout.max(BASE_TIMEOUT));
        let started = SystemTime::now();
        // Agents can read the logs and must not have a login, and a gate that is killed would never mask it.
        let is_logged_late = policy.mirror_logins && !self.session.secrets.is_empty();
        let live_log = if is_logged_late { Path::new("/dev/null") } else { &log };
        let finished = site.sandbox.run(&policy, &command, live_log, Deadline::after(timeout), &self.cancel);
        if policy.mirror_logins {
            secrets::sweep(&policy, &self.root, started, &self.session.secrets)?;
        }
        let mut finished = finished.map_err(GateError::from)?;
        finished.output = self.session.secrets.mask(&finished.output);
        if is_logged_late { fs::write(&log, &finished.output) } else { self.session.secrets.mask_file(&log) }
            .at(&log)?;
        let public_log = self.private_log.is_none().then(|| log.clone());
        let refused = finished.refused.iter().filter(|_| public_log.is_some());
        let refused: Vec<_> = refused.map(|host| self.session.secrets.mask(host)).collect();
        let refusal = explain_refusal(&refused).inspect(|text| (self.session.report)(Progress::Warning(text.clone())));
        let exit = match finished.ending {
            Ending::Exited(code) => Some(code),
            Ending::Signalled(_) => None,
            Ending::Cancelled => return Err(GateError::Cancelled.into()),
            Ending::TimedOut => {
                let message = format!("`{shown}` was stopped at its timeout of {} s", timeout.as_secs_f32().ceil());
                let finding = Finding::new(Code::TimedOut, message)
                    .identity(format!("{name} {check}"))
                    .log(public_log.as_deref());
                let finding =
                    finding.help("look for a loop or a wait that never ends; `verify` under [limits] sets the timeout");
                return Err(if public_log.is_some() {
                    finding.excerpt(&last_lines(&finished.output))
                } else {
                    finding
                }
                .into());
            }
        };
        let millis = finished.elapsed.as_millis() as u64;
        let ran =
            Ran { component: name, check, command: shown.into(), exit, millis, counts: None, log: public_log, refused };
        let mut ended = Ended { ran, ..Ended::default() };
        if !ended.succeeded() {
            ended.excerpt = excerpt(&finished.output);
            ended.denial = refusal.or_else(|| explain_denial(&finished.output, &policy));
        }
        Ok(Output { ended, text: finished.output, log })
    }

    fn confine(&self, component: Component, check: Check, line: &str) -> (Policy, Command) {
        let site = self.session.site;
        let around = component.surroundings(site, &self.root, &self.lent);
        let is_open = around.network == proofrun_config::Network::Host;
        let online = check == Check::Prepare || is_open;
        let network = if is_open { Network::Host } else { Network::Private };
        let mut policy = site.policy(&self.scratch).write(&self.root).network(network);
        if check == Check::Prepare {
            hosts::open_for_prepare(&mut policy, self.session, self.timeout.is_none());
        }
        policy.hidden.extend([&site.git_dir, &site.evidence, &site.logs].map(Clone::clone));
        policy.readable.extend(around.readable.into_iter().chain(self.readable.clone()));

        // A change may remove the folder, and that is for the command to report.
        let dir = Some(component.dir(&self.root)).filter(|dir| dir.is_dir());
        let command = match dir {
            Some(dir) => Command::shell(line, dir),
            None => Command::shell("echo \"the component's folder does not exist\"; exit 127", &self.root),
        };
        let offline = Ecosystem::list(|it| it.builds.offline).filter(|_| !online);
        let offline = offline.map(|(name, value)| (name.to_owned(), value.to_owned()));
        let logins = policy.mirror_logins.then(|| hosts::login_variables(&policy.registries)).into_iter().flatten();
        (policy, command.envs(logins.chain(around.env).chain(offline)))
    }

    /// Links the user's installed folders in place of a component's own, if they suit `tree`.
    pub(crate) fn borrow(&mut self, component: Component, tree: &Tree) -> Result<bool> {
        let checkout = &self.session.site.checkout;
        let folders = component.borrowable(checkout, tree);
        for folder in &folders {
            borrow::lend(checkout, &self.root, folder)?;
            if !self.lent.contains(folder) {
                self.lent.push(folder.clone());
            }
        }
        Ok(!folders.is_empty())
    }
}

/// A command that hangs has printed no error: where it stopped is what matters.
fn last_lines(output: &str) -> String {
    let lines: Vec<_> = output.lines().rev().take(6).map(|line| line.chars().take(200).collect::<String>()).collect();
    lines.into_iter().rev().collect::<Vec<_>>().join("\n")
}
