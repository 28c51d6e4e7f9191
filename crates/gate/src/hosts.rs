//! Where a project's packages come from, as its base has it.

use std::path::Path;

use proofrun_config::is_account_variable;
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
    policy.registries = session.project.registries_in(&session.home);
    if is_base && session.site.draft.is_none() {
        policy.network = Network::Observed;
    } else if policy.network == Network::Private {
        policy.network = Network::Listed;
    }
}

/// The variables that hold logins for `prepare`. The gate's process has no account's token to begin with.
pub(crate) fn login_variables(registries: &Registries) -> impl Iterator<Item = (String, String)> + use<> {
    proofrun_sandbox::login_variables(registries).into_iter().filter(|(name, _)| !is_account_variable(name))
}

impl Project {
    /// The registries that an agent's commands may reach.
    pub fn registries(&self, site: &Site) -> Result<Registries> {
        Ok(self.registries_in(&CacheLease::take(&site.dirs.cache, &site.checkout)?.home))
    }

    pub(crate) fn registries_in(&self, home: &Path) -> Registries {
        let mut registries = Registries::new(home.join(FOLDER));
        for component in self.each_component() {
            let prepare = component.config.prepare.as_deref().unwrap_or_default();
            registries.add(&component.config.path, prepare, &component.needs.manifests, |path| self.base.text(path));
        }
        self.base.files().for_each(|path| registries.add_file(path, |path| self.base.text(path)));
        registries
    }
}
