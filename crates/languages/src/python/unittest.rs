//! unittest, and the runners that are built on its suites, such as Django's.

use std::io;
use std::path::Path;

use super::probe;
use crate::run::rig::Rig;
use crate::run::session::Session;
use crate::run::site::Site;
use crate::run::{Runner, records};

pub(crate) struct Unittest;

impl Runner for Unittest {
    fn arm(&mut self, site: &Site, rig: &mut Rig) -> io::Result<()> {
        probe::arm(site, rig)?;
        let probe = include_str!("probes/proofrun_probe/on_unittest.py");
        rig.file("python/proofrun_probe/on_unittest.py", probe)
    }

    fn read(&self, site: &Site, _: &Path) -> Vec<Session> {
        records::sessions(site, "unittest", "unittest")
    }
}
