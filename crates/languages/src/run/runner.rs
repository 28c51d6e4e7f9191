//! What each test runner provides.

use std::io;
use std::path::Path;

use proofrun_config::Component;

use crate::run::context::Context;
use crate::run::session::Session;
use crate::run::setup::Setup;
use crate::{Ecosystem, reports};

pub(crate) trait Runner: Send + Sync {
    /// Sets up a probe, which must cost nothing and change nothing if the command never starts this runner.
    fn arm(&mut self, context: &Context, setup: &mut Setup) -> io::Result<()>;

    /// One session for each time that the command started this runner. `log` holds the command's output.
    fn read(&self, context: &Context, log: &Path) -> Vec<Session>;
}

/// A wrapper may start any runner, so all are armed, unless the component says where its results are.
pub(crate) fn for_component(component: &Component) -> Vec<Box<dyn Runner>> {
    if let Some(report) = &component.report {
        return vec![Box::new(reports::Reports::named(report))];
    }
    Ecosystem::all().filter_map(|ecosystem| ecosystem.runners.all).flat_map(|all| all()).collect()
}
