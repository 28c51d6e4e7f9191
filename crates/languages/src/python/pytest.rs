//! pytest, through a plugin, or through its JUnit report where a wrapper keeps the plugin out.

use std::io;
use std::path::Path;

use super::probe;
use crate::reports::junit;
use crate::run::rig::{Rig, quote};
use crate::run::session::Session;
use crate::run::site::{Site, read_text};
use crate::run::{Runner, records};

const FALLBACK: &str = "pytest.xml";

pub(crate) struct Pytest;

impl Runner for Pytest {
    fn arm(&mut self, site: &Site, rig: &mut Rig) -> io::Result<()> {
        probe::arm(site, rig)?;
        rig.file("python/proofrun_probe/on_pytest.py", include_str!("probes/proofrun_probe/on_pytest.py"))?;
        // The plugin takes these options away again before pytest reads them.
        let report = quote(&rig.path(FALLBACK));
        rig.prepend("PYTEST_ADDOPTS", ' ', format!("--continue-on-collection-errors --junitxml={report}"));
        Ok(())
    }

    fn read(&self, site: &Site, _: &Path) -> Vec<Session> {
        let mut sessions = records::sessions(site, "pytest", "pytest");
        sessions.extend(read_text(&site.work.join(FALLBACK)).map(|xml| junit::read(site, &site.dir, &xml, "pytest")));
        sessions
    }
}
