//! Starts a follow-up from a run's name, and adds the user's own request to any follow-up.

use proofrun_engine::{Options, RunSpec, Ticket};
use proofrun_forge::Services;
use proofrun_git::Checkout;
use proofrun_receipt::Envelope;

use super::follow_up::{Pending, request};
use super::preflight::Preflight;
use crate::{DriveError, Result, Session, Standing, Summary, branches};

impl Preflight {
    /// `options` gains those of the earlier run that describe the project.
    pub(super) fn of_delivery(
        session: &Session,
        services: &Services,
        checkout: &Checkout,
        name: &str,
        text: Option<&str>,
        options: &mut Options,
    ) -> Result<Self> {
        let of_pull = |name: &str| Self::of_pull_request(session, services, checkout, name);
        let mut preflight = if names_a_run(session, name) {
            let run = session.host.find(Some(name), &checkout.root)?;
            let (spec, tip) = (session.host.state(&run)?.spec, delivered_tip(checkout, &run)?);
            options.test = options.test.take().or_else(|| spec.options.test.clone());
            options.base.clone_from(&spec.options.base);
            match &run.pull_request {
                Some(url) => of_pull(url)?.unless_unpushed(checkout, tip)?,
                None => Self::of_local_branch(session, checkout, &run, &spec, tip, text.is_none())?,
            }
        } else {
            of_pull(name)?
        };
        if let Some((pending, text)) = preflight.pending.as_mut().zip(text) {
            if pending.requests.is_empty() {
                // Masked before it is cut short, so that no part of a secret ends up in a subject.
                let title = Ticket::parse(session.host.secrets_with(None).mask(text).as_bytes()).map(|it| it.title);
                pending.subject = title.as_deref().map_or("Revise the change", |it| it.trim_end_matches('.')).into();
            }
            pending.requests.push(request(text.trim().into(), None, None));
        }
        Ok(preflight)
    }

    fn of_local_branch(
        session: &Session,
        checkout: &Checkout,
        run: &Summary,
        spec: &RunSpec,
        tip: Option<String>,
        judge_only: bool,
    ) -> Result<Self> {
        let (branch, commit) = (run.branch.clone().unwrap_or_default(), run.commit.as_deref().unwrap_or_default());
        let head = tip.ok_or_else(|| {
            DriveError::Usage(format!("the branch {branch} is gone; `git branch {branch} {commit}` brings it back"))
        })?;
        let base = fork_point(checkout, spec, &head)?;
        if base == head || checkout.is_ancestor(commit, &base).unwrap_or(false) {
            return Err(DriveError::Usage(format!("{branch} has been merged; start a new run for more work")));
        }
        // A squash or a reworded commit loses the receipt in its message.
        let kept = run.receipt.as_ref().and_then(|path| Envelope::read(path).ok()?.unverified().ok());
        let mut pending = Pending::of_branch(session, checkout, &branch, &base, &head, kept)?.ok_or_else(|| {
            DriveError::Usage(format!("no commit of {branch} carries the receipt of a run; use `proofrun check` on it"))
        })?;
        pending.judge_only = judge_only;
        Ok(Self { base, branch: Some(branch), pending: Some(pending), ..Self::default() })
    }

    /// A pull request is taken as the forge has it, which would leave out commits that are only here.
    fn unless_unpushed(self, checkout: &Checkout, tip: Option<String>) -> Result<Self> {
        match (&self.pending, &self.branch, tip) {
            (Some(pending), Some(branch), Some(tip)) if !checkout.is_ancestor(&tip, &pending.head)? => {
                Err(DriveError::Usage(format!(
                    "your {branch} has commits that its pull request lacks; push them, or name the pull request to go without"
                )))
            }
            _ => Ok(self),
        }
    }
}

/// A number is a pull request's, unless it is the whole of a run's id.
fn names_a_run(session: &Session, name: &str) -> bool {
    let name = name.trim();
    if name.chars().all(|c| c.is_ascii_digit()) {
        session.host.named(name).is_ok_and(|run| run.id == name)
    } else {
        name.chars().all(|c| c.is_ascii_alphanumeric())
    }
}

/// Where the local branch of a delivered run is now, if it is still there.
fn delivered_tip(checkout: &Checkout, run: &Summary) -> Result<Option<String>> {
    let id = &run.id;
    let problem = match (run.outcome, &run.branch) {
        _ if run.repository != checkout.root && run.pull_request.is_none() => {
            format!("run {id} belongs to {}; repeat the command there", run.repository.display())
        }
        (Standing::Delivered, Some(branch)) => return Ok(checkout.find(&branches::full_name(branch))?),
        (Standing::NothingToDo, _) => format!("run {id} delivered nothing; `proofrun ls` lists those that did"),
        _ => format!("run {id} has not finished; go on with `proofrun resume {id}`, which takes a --note"),
    };
    Err(DriveError::Usage(problem))
}

/// The run's base, or a later one if the user has since merged the target branch in or rebased onto it.
fn fork_point(checkout: &Checkout, spec: &RunSpec, head: &str) -> Result<String> {
    let default = checkout.default_branch()?.into_iter().flat_map(|branch| [branch.local, branch.remote]).flatten();
    let targets: Vec<_> = spec.options.base.clone().map_or_else(|| default.collect(), |named| vec![named]);
    let mut base = checkout.merge_base(head, &spec.base)?.unwrap_or_else(|| spec.base.clone());
    // `HEAD~2` named another commit when the run began.
    for target in targets.iter().filter(|target| checkout.is_branch_name(target)) {
        if let Some(tip) = checkout.find(target)?
            && let Some(fork) = checkout.merge_base(head, &tip)?
            && checkout.is_ancestor(&base, &fork)?
        {
            base = fork;
        }
    }
    Ok(base)
}
