//! Pester's report, and what only its output tells.
//!
//! The report leaves out a file that does not parse. It calls a file a success although discovery failed half-way through
//! it, and a block although its `AfterAll` threw.

use std::io;
use std::path::Path;

use crate::Outcome;
use crate::output::{brief, strip_colour};
use crate::reports::Reports;
use crate::run::Runner;
use crate::run::context::{Context, read_text};
use crate::run::session::Session;
use crate::run::setup::Setup;

pub(super) struct Pester(pub(super) Reports);

impl Runner for Pester {
    fn arm(&mut self, context: &Context, setup: &mut Setup) -> io::Result<()> {
        self.0.arm(context, setup)
    }

    fn read(&self, context: &Context, log: &Path) -> Vec<Session> {
        let mut sessions = self.0.read(context, log);
        let Some(session) = sessions.first_mut() else { return sessions };
        for test in &mut session.tests {
            if test.message.starts_with("This test should run but it did not") {
                test.outcome = Outcome::Errored;
            }
            // A case's arguments follow its title, unless the title has places for them.
            if let Some(title) = test.name.strip_suffix("()") {
                test.test.name = title.into();
            }
        }
        let output = format!("\n{}", strip_colour(&read_text(log).unwrap_or_default()));
        for failure in output.split("\n[-] ").skip(1) {
            let why = regex!(r"\n(\[.\] |Discovery found|Tests completed)").split(failure).next().unwrap_or(failure);
            if let Some(found) = regex!(r"^Discovery in (.+) failed with:").captures(why) {
                session.load_error(context.locate(&context.dir, &found[1]), why[found[0].len()..].trim());
            } else if let Some(found) =
                regex!(r"^(?:(?:Describe|Context) (.+) failed|(.+) failed with:)\n").captures(why)
            {
                let block = found.get(1).map(|block| format!("{}.", block.as_str()));
                let file = found.get(2).and_then(|file| context.locate(&context.dir, file.as_str()));
                for test in
                    session.tests.iter_mut().filter(|it| matches!(it.outcome, Outcome::Passed | Outcome::Errored))
                {
                    let is_in_block =
                        block.as_ref().is_some_and(|block| test.name.replace(" > ", ".").starts_with(block));
                    if is_in_block || file.is_some() && test.file == file {
                        (test.outcome, test.message) = (Outcome::Errored, brief(why));
                    }
                }
            }
        }
        sessions
    }
}
