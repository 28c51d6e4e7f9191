//! Where a project's packages come from, as its base has it.

use std::path::Path;

use proofrun_guard::Snapshot;
use proofrun_sandbox::Registries;

use crate::error::Result;
use crate::{CacheLease, Project, Site};

impl Project {
    /// The registries that an agent's commands may reach.
    pub fn registries(&self, site: &Site) -> Result<Registries> {
        Ok(self.registries_in(&CacheLease::take(&site.dirs.cache, &site.checkout)?.home))
    }

    /// `home` is the repository's folder in the cache. What the base's `prepare` reached is kept there, beside what it
    /// installed, so that neither outlasts the other.
    pub(crate) fn registries_in(&self, home: &Path) -> Registries {
        let mut registries = Registries::new(home.join("hosts"));
        for part in self.parts() {
            let prepare = part.component.prepare.as_deref().unwrap_or_default();
            registries.add(&part.component.path, prepare, &part.needs.manifests, |path| self.base.text(path));
        }
        registries
    }
}
