//! The step that pushes the delivered commit and puts it up for review. Each part of it may already have been done.

use proofrun_engine::{Event, Outcome, Publication};
use proofrun_forge::{ForgeError, Proposal, PullState, Remote, Services, ci_summary, propose, reopen_unless_decided};

use super::history::{is_all_ours, receipt_of};
use super::links::{Links, Target, connect, halt_on_forge_error, origin, unusable};
use super::preflight::tip_of;
use crate::run::Run;
use crate::{Result, crash};

impl Run<'_> {
    pub(crate) fn publish(&mut self) -> Result<Event> {
        let links = Links::of(&self.log.id, &self.state().spec)?;
        let publication = match (&links.target, &links.push_only) {
            (Some(target), _) => self.propose(&links, target).map(Some),
            (None, Some(trunk)) => {
                let services = self.services()?;
                self.push(&services, &origin(&services, &self.checkout)?, trunk).map(|_| None)
            }
            (None, None) => Ok(None),
        };
        halt_on_forge_error(
            publication.map(|publication| Event::Ended { outcome: Outcome::Published { publication } }),
            &self.cancel,
        )
    }

    pub(super) fn services(&self) -> Result<Services> {
        Ok(self.session.host.services(&self.cancel)?.with_secrets(&self.log.secrets))
    }

    pub(super) fn delivered(&self) -> &str {
        self.state().delivery.commit.as_deref().expect("the engine publishes only what is committed")
    }

    fn propose(&self, links: &Links, target: &Target) -> Result<Publication> {
        let (branch, commit) = (&self.state().spec.branch, self.delivered());
        let services = self.services()?;
        let (forge, remote) = connect(&services, &self.checkout, &target.project)?;
        let followed = links.following.as_ref().map(|following| forge.pull(following.number)).transpose()?;
        let decided = match &followed {
            None => reopen_unless_decided(&*forge, branch, &target.base, commit)?,
            Some(pull) if pull.state == PullState::Open => None,
            Some(pull) if pull.head == commit => Some(pull.clone()),
            Some(pull) => return Err(unusable(format!("{} was closed or merged during the follow-up", pull.url))),
        };
        let is_elsewhere = target.project.fork.is_some() || self.state().spec.options.base.is_some();
        let remote_base = is_elsewhere.then(|| format!("{}/{}", remote.base().name(), target.base));
        if let Some(pull) = decided {
            let ci = "not looked at: it is closed or merged".into();
            return Ok(Publication { url: pull.url, draft: Vec::new(), ci, target: remote_base });
        }
        let tip = self.push(&services, &remote, &target.base)?;

        let secrets = services.secrets();
        let report = self.report(links, target, followed.as_ref().map(|pull| pull.body.clone()))?;
        let proposal = Proposal {
            branch: branch.clone(),
            base: target.base.clone(),
            // People may have given it a better one since.
            title: followed.map_or_else(|| report.title(&secrets), |pull| pull.title),
            body: report.body(&secrets),
            draft: !report.draft.is_empty(),
        };
        // A later follow-up has described the pull request as it is now.
        let is_outdated = tip != commit && receipt_of(&self.checkout, &tip)?.is_some();
        let pull = match is_outdated.then(|| forge.pull_from(branch, &target.base)).transpose()?.flatten() {
            Some(pull) => pull,
            None => crash::named("pull-request", || propose(&*forge, &proposal))?,
        };
        match crash::named("status", || forge.set_gate_status(&pull, commit)) {
            // A status takes write access, which the owner of a fork seldom has.
            Err(ForgeError::MissingScope { .. } | ForgeError::NotFound { .. }) if target.project.fork.is_some() => {}
            set => set?,
        }
        let draft = report.draft.iter().map(ToString::to_string).collect();
        // The pull request stands whatever comes of this, so a failure to look is only reported.
        let ci = forge.checks(&pull, commit).map_or_else(|error| format!("not known: {error}"), |it| ci_summary(&it));
        Ok(Publication { url: pull.url, draft, ci, target: remote_base })
    }

    /// Gives the tip of the branch, which then holds the delivered commit.
    fn push(&self, services: &Services, remote: &Remote, trunk: &str) -> Result<String> {
        let (spec, commit) = (&self.state().spec, self.delivered());
        let tip = remote.fetch(&spec.branch)?;
        if let Some(tip) = &tip {
            if self.checkout.is_ancestor(commit, tip)? {
                return Ok(tip.clone());
            }
            let loses_nothing = match &spec.follow_up {
                Some(follow_up) => *tip == follow_up.head,
                None => is_all_ours(&self.checkout, tip, &tip_of(remote.base(), trunk)?)?,
            };
            if !loses_nothing {
                return Err(ForgeError::Overtaken { branch: spec.branch.clone() }.into());
            }
        }
        self.refuse_leaks(commit, &services.secrets())?;
        crash::named("push", || remote.push(commit, &spec.branch, tip.as_deref()))?;
        Ok(commit.into())
    }
}
