//! One run of a component's test command, with every runner's probe armed.

use std::io;
use std::path::Path;

use proofrun_config::Component;

use crate::run::rig::Rig;
use crate::run::site::Site;
use crate::run::{Runner, direct, homes, runner, session};
use crate::{Report, Selection, reports};

pub struct TestCommand {
    site: Site,
    runners: Vec<Box<dyn Runner>>,
    command: String,
    /// The component's own command, if its results come from a report.
    reporting: Option<String>,
}

impl TestCommand {
    /// Writes the probes for one run of `component.test` in the tree at `root`. Call it when the tree is in place.
    ///
    /// `work` is a folder outside the tree that is emptied first. The command must be able to write and execute there,
    /// at the same path.
    pub fn new(component: &Component, root: &Path, work: &Path, selection: &Selection) -> io::Result<Self> {
        let site = Site::new(component, root, work, selection)?;
        let mut runners = runner::for_component(component);
        let mut rig = Rig::new(&site, component.test.as_deref().unwrap_or_default())?;
        for runner in &mut runners {
            runner.arm(&site, &mut rig)?;
        }
        let command = rig.finish()?;
        Ok(Self { site, runners, command, reporting: component.report.as_ref().and(component.test.clone()) })
    }

    /// Has the runners stop at the first test that fails, so the report is then incomplete. `cargo test` finishes the
    /// binary that it is in, and `node --test` and bun go on to the end.
    pub fn fail_fast(self) -> io::Result<Self> {
        std::fs::write(self.site.work.join("fail-fast"), "")?;
        Ok(self)
    }

    /// For `sh -c`, in the component's folder. It sets its own variables on top of those that it is given.
    pub fn command(&self) -> &str {
        &self.command
    }

    /// Reads the results, while the tree is still as the command left it.
    ///
    /// `log` holds the command's output. `exit` is `None` if it was killed or timed out.
    pub fn collect(&self, log: &Path, exit: Option<i32>) -> Report {
        let mut sessions: Vec<_> = self.runners.iter().flat_map(|runner| runner.read(&self.site, log)).collect();
        let is_blank = sessions.iter().all(|session| session.tests.is_empty() && session.load_errors.is_empty());
        if is_blank && exit.is_some_and(|status| status != 0) {
            sessions.extend(reports::compile_errors(&self.site, log));
        }
        let mut report = session::merge(sessions, &self.site, exit);
        report.direct = direct::command(&self.site).filter(|_| report.runners.len() == 1 && !report.built);
        if let Some(command) = &self.reporting {
            homes::resolve(&mut report.tests, &self.site, command);
        }
        report
    }
}
