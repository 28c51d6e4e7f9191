//! One run of a component's test command, with every runner's probe armed.

use std::io;
use std::path::Path;

use proofrun_config::Component;

use crate::run::context::Context;
use crate::run::setup::Setup;
use crate::run::{Runner, direct, runner, session, test_files};
use crate::{Report, Selection, reports};

pub struct TestCommand {
    context: Context,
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
        let context = Context::new(component, root, work, selection)?;
        let mut runners = runner::for_component(component);
        let mut setup = Setup::new(&context, component.test.as_deref().unwrap_or_default())?;
        for runner in &mut runners {
            runner.arm(&context, &mut setup)?;
        }
        let command = setup.finish()?;
        Ok(Self { context, runners, command, reporting: component.report.as_ref().and(component.test.clone()) })
    }

    /// Has the runners stop at the first test that fails, so the report is then incomplete. `cargo test` finishes the
    /// binary that it is in, and `node --test` and bun go on to the end.
    pub fn fail_fast(self) -> io::Result<Self> {
        std::fs::write(self.context.work.join("fail-fast"), "")?;
        Ok(self)
    }

    /// Has a runner end with its last test, where it would otherwise wait for a server or a timer that a test has left open.
    pub fn force_exit(self) -> io::Result<Self> {
        std::fs::write(self.context.work.join("force-exit"), "")?;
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
        let mut sessions: Vec<_> = self.runners.iter().flat_map(|runner| runner.read(&self.context, log)).collect();
        let is_blank = sessions.iter().all(|session| session.tests.is_empty() && session.load_errors.is_empty());
        if is_blank && exit.is_some_and(|status| status != 0) {
            sessions.extend(reports::compile_errors(&self.context, log));
        }
        let mut report = session::merge(sessions, &self.context, exit);
        report.direct = direct::command(&self.context).filter(|_| report.runners.len() == 1);
        if let Some(command) = &self.reporting {
            test_files::resolve(&mut report.tests, &self.context, command);
        }
        report
    }
}
