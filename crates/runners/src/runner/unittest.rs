//! unittest, and the runners that are built on its suites, such as Django's.

use std::io;
use std::path::Path;

use super::{Runner, python, records};
use crate::rig::Rig;
use crate::session::Session;
use crate::site::Site;

pub(super) struct Unittest;

impl Runner for Unittest {
    fn arm(&mut self, site: &Site, rig: &mut Rig) -> io::Result<()> {
        python::arm(site, rig)?;
        let probe = include_str!("../../probes/python/proofrun_probe/on_unittest.py");
        rig.file("python/proofrun_probe/on_unittest.py", probe)
    }

    fn read(&self, site: &Site, _: &Path) -> Vec<Session> {
        records::sessions(site, "unittest", "unittest")
    }
}
