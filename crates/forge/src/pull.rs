//! Keeps a branch to one pull request, however often a delivery is repeated.

use crate::error::{ForgeError, Result, exactly_once, permitted};
use crate::{Forge, Proposal, PullRequest, PullState};

/// Readies the branch's pull request for a push. A closed one is reopened now, which forges refuse after a forced push.
///
/// Gives the pull request instead if it proposed this very commit, and a person has merged or closed it since.
pub fn reopen_unless_decided(forge: &dyn Forge, branch: &str, base: &str, commit: &str) -> Result<Option<PullRequest>> {
    match forge.pull_from(branch, base)? {
        Some(pull) if pull.state != PullState::Open && pull.head == commit => Ok(Some(pull)),
        // If the forge refuses, its branch is gone, and a new pull request takes its place.
        Some(pull) if pull.state == PullState::Closed => permitted(forge.reopen_pull(&pull)).map(|()| None),
        _ => Ok(None),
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
