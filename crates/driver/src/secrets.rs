//! Gathers a run's secrets, and makes sure that none is in what it delivers.

use std::path::Path;

use proofrun_agents::Roster;
use proofrun_engine::Options;
use proofrun_forge::ForgeError;
use proofrun_gate::{Project, find_leaks};
use proofrun_secrets::Secrets;

use crate::run::Run;
use crate::{Host, Result};

/// Where a secret that an agent holds is said to come from.
pub(crate) const AGENT_ORIGIN: &str = "an agent's key or login";

impl Host {
    /// The tokens and keys in this process's environment, and the agents' keys and logins.
    pub(crate) fn secrets_with(&self, roster: Option<&Roster>) -> Secrets {
        let mut secrets = Secrets::of_user(&self.user);
        roster.iter().flat_map(|roster| roster.secrets()).for_each(|value| secrets.add(AGENT_ORIGIN, &value));
        secrets
    }

    /// The secrets of a run that calls no agent just now, so that its agents need not be usable.
    pub(crate) fn secrets_at_rest(&self, project: &Project, checkout: &Path, options: &Options) -> Result<Secrets> {
        let mut secrets = self.secrets_with(self.roster(options).ok().as_ref());
        secrets.merge(&project.secrets(checkout, &self.dirs.cache)?);
        Ok(secrets)
    }
}

impl Run<'_> {
    /// Refuses a delivery with a secret in the files or the message of any of its commits.
    ///
    /// The gate has passed each tree, but a resumed run may know secrets that it did not.
    pub(crate) fn refuse_leaks(&self, commit: &str, secrets: &Secrets) -> Result<()> {
        let spec = &self.state().spec;
        for commit in self.checkout.commits(commit, &spec.parents())? {
            let in_message = secrets.found_in(self.checkout.message(&commit)?.as_bytes()).pop_first();
            let in_files = find_leaks(&self.repo, &spec.base_tree, &commit, secrets)?.pop().map(|leak| leak.origin);
            if let Some(origin) = in_files.or_else(|| Some(secrets.origin(in_message?)?.into())) {
                return Err(ForgeError::Leak { origin }.into());
            }
        }
        Ok(())
    }
}
