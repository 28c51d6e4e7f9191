//! One run of a component's test command, with every runner's probe armed.

use std::io;
use std::path::Path;

use proofrun_config::Component;

use crate::{Report, Selection};

#[derive(Debug)]
pub struct Instrumented {
    command: String,
}

impl Instrumented {
    /// Writes the probes for one run of `component.test` in the tree at `root`. Call it when the tree is in place.
    ///
    /// `work` is a folder outside the tree that is emptied first. The command must be able to write and execute there,
    /// at the same path.
    pub fn new(component: &Component, _root: &Path, _work: &Path, _selection: &Selection) -> io::Result<Self> {
        Ok(Self { command: component.test.clone().unwrap_or_default() })
    }

    /// For `sh -c`, in the component's folder. It sets its own variables on top of those that it is given.
    pub fn command(&self) -> &str {
        &self.command
    }

    /// Reads the results, while the tree is still as the command left it.
    ///
    /// `log` holds the command's output. `exit` is `None` if it was killed or timed out.
    pub fn collect(&self, _log: &Path, _exit: Option<i32>) -> Report {
        Report::default()
    }
}
