//! What each test runner provides.

use std::io;
use std::path::Path;

use proofrun_config::Component;

use crate::run::rig::Rig;
use crate::run::session::Session;
use crate::run::site::Site;
use crate::{go, javascript, python, reports, rust};

pub(crate) trait Runner: Send + Sync {
    /// Sets up a probe, which must cost nothing and change nothing if the command never starts this runner.
    fn arm(&mut self, site: &Site, rig: &mut Rig) -> io::Result<()>;

    /// One session for each time that the command started this runner. `log` holds the command's output.
    fn read(&self, site: &Site, log: &Path) -> Vec<Session>;
}

/// A wrapper may start any runner, so all are armed, unless the component says where its results are.
pub(crate) fn for_component(component: &Component) -> Vec<Box<dyn Runner>> {
    if let Some(report) = &component.report {
        return vec![Box::new(reports::Reports::named(report))];
    }
    vec![
        Box::new(python::pytest::Pytest),
        Box::new(python::unittest::Unittest),
        Box::new(rust::cargo::Cargo),
        Box::new(rust::nextest::Nextest),
        Box::new(go::runner::Go),
        Box::new(javascript::bun::Bun),
        Box::new(javascript::node::JavaScript),
        Box::new(reports::Reports::pester()),
    ]
}
