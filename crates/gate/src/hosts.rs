//! Where a project's packages come from, as its base has it.

use std::path::Path;

use proofrun_guard::Snapshot;
use proofrun_sandbox::{Network, Policy, Registries};

use crate::error::Result;
use crate::session::Session;
use crate::{CacheLease, Project, Site};

/// In the repository's cache, beside what the base's `prepare` installed, so that neither outlasts the other.
const FOLDER: &str = "hosts";

/// The base's `prepare` is the user's own code, so it gets the network, and shows where a change's may go. A component
/// whose tests have the network keeps it.
pub(crate) fn open_for_prepare(policy: &mut Policy, session: &Session, is_base: bool) {
    policy.mirror_logins = true;
    if is_base {
        (policy.network, policy.registries) = (Network::Observed, Registries::new(session.home.join(FOLDER)));
    } else if policy.network == Network::Private {
        (policy.network, policy.registries) = (Network::Listed, session.project.registries_in(&session.home));
        policy.hosts.clone_from(&session.site.allowed.hosts);
    }
}

impl Project {
    /// The registries that an agent's commands may reach.
    pub fn registries(&self, site: &Site) -> Result<Registries> {
        Ok(self.registries_in(&CacheLease::take(&site.dirs.cache, &site.checkout)?.home))
    }

    fn registries_in(&self, home: &Path) -> Registries {
        let mut registries = Registries::new(home.join(FOLDER));
        for part in self.parts() {
            let prepare = part.component.prepare.as_deref().unwrap_or_default();
            registries.add(&part.component.path, prepare, &part.needs.manifests, |path| self.base.text(path));
        }
        registries
    }
}
