//! One file for each test runner.

mod bun;
mod cargo;
mod compiler;
mod go;
mod javascript;
mod junit;
mod nextest;
mod nunit;
mod prove;
mod pytest;
mod python;
mod records;
mod reports;
mod rust;
mod tap;
mod unittest;

use std::io;
use std::path::Path;

use proofrun_config::Component;

use crate::rig::Rig;
use crate::session::Session;
use crate::site::Site;

pub(crate) use compiler::compile_errors;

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
        Box::new(pytest::Pytest),
        Box::new(unittest::Unittest),
        Box::new(cargo::Cargo),
        Box::new(nextest::Nextest),
        Box::new(go::Go),
        Box::new(bun::Bun),
        Box::new(javascript::JavaScript),
        Box::new(reports::Reports::pester()),
    ]
}
