//! Keeps a branch to one pull request, however often a delivery is repeated.

use crate::error::{ForgeError, Result, exactly_once};
use crate::{Forge, Proposal, PullRequest, PullState};

/// What is there before `commit` is pushed.
#[derive(Debug, PartialEq)]
pub enum Standing {
    /// The push may go ahead.
    Clear,
    /// This very commit was proposed before, and a person has merged or closed it since.
    Decided(PullRequest),
}

/// Readies the branch's pull request for a push. A closed one is reopened now, which forges refuse after a forced push.
pub fn standing(forge: &dyn Forge, branch: &str, base: &str, commit: &str) -> Result<Standing> {
    match forge.pull_from(branch, base)? {
        Some(pull) if pull.state != PullState::Open && pull.head == commit => Ok(Standing::Decided(pull)),
        Some(pull) if pull.state == PullState::Closed => match forge.reopen_pull(&pull) {
            // Its branch is gone, so a new pull request has to take its place.
            Ok(()) | Err(ForgeError::Refused { .. }) => Ok(Standing::Clear),
            Err(error) => Err(error),
        },
        _ => Ok(Standing::Clear),
    }
}

/// Brings the branch's open pull request up to date, or opens one.
pub fn propose(forge: &dyn Forge, proposal: &Proposal) -> Result<PullRequest> {
    let update = || {
        let found = forge.pull_from(&proposal.branch, &proposal.base)?;
        let Some(pull) = found.filter(|pull| pull.state == PullState::Open) else { return Ok(None) };
        forge.update_pull(&pull, proposal)?;
        let Proposal { title, body, draft, .. } = proposal.clone();
        Ok(Some(PullRequest { title, body, draft, ..pull }))
    };
    exactly_once(|| match update()? {
        Some(pull) => Ok(pull),
        None => match forge.create_pull(proposal) {
            // Another run may have opened it since the look.
            Err(refusal @ ForgeError::Refused { .. }) => update()?.ok_or(refusal),
            created => created,
        },
    })
}
