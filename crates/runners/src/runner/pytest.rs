//! pytest, through a plugin, or through its JUnit report where a wrapper keeps the plugin out.

use std::io;
use std::path::Path;

use super::{Runner, junit, python, records};
use crate::rig::{Rig, quote};
use crate::session::Session;
use crate::site::{Site, read_text};

const FALLBACK: &str = "pytest.xml";

pub(super) struct Pytest;

impl Runner for Pytest {
    fn arm(&mut self, site: &Site, rig: &mut Rig) -> io::Result<()> {
        python::arm(site, rig)?;
        rig.file(
            "python/proofrun_probe/on_pytest.py",
            include_str!("../../probes/python/proofrun_probe/on_pytest.py"),
        )?;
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
