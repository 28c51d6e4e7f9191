//! `proofrun init`.

use std::fs::OpenOptions;
use std::io::{ErrorKind, Write};
use std::path::Path;

use proofrun_config::{Component, REPO_FILE};
use proofrun_driver::{Drafted, Host};
use proofrun_engine::Options;
use proofrun_gate::Project;
use proofrun_git::{Checkout, Repo};
use proofrun_model::clip;

use super::run::session;
use crate::exit::{Exit, Failure};
use crate::terminal::{inert, say, show, tell};

/// How much of a command is shown beside its origin.
const SHOWN: usize = 100;

#[derive(clap::Args)]
pub(crate) struct Init {
    /// The test command, where none is detected or the wrong one is
    #[arg(long, value_name = "COMMAND")]
    test: Option<String>,
    /// Have your agent, or the one named, draft the file; it is kept only if the tests run and a planted one fails
    #[arg(long, value_name = "NAME", num_args = 0..=1, conflicts_with = "test")]
    agent: Option<Option<String>>,
    /// Replace an existing proofrun.toml
    #[arg(long)]
    force: bool,
    /// Print the file, and write nothing
    #[arg(long, conflicts_with = "force")]
    print: bool,
}

impl Init {
    pub(crate) fn execute(self) -> Result<Exit, Failure> {
        let checkout = Checkout::discover(Path::new("."))?;
        let scratch =
            tempfile::tempdir().map_err(|error| Failure::fault(error).hint("set TMPDIR to a writable folder"))?;
        let repo = Repo::create(&scratch.path().join("git"), &checkout)?;
        let path = checkout.root.join(REPO_FILE);
        let exists = || {
            Failure::bad_input(format!("{} already exists", path.display()))
                .hint("see what is detected with `proofrun init --print`, or replace it with `proofrun init --force`")
        };
        if !self.force && !self.print && path.exists() {
            return Err(exists());
        }
        let detected = Project::draft(&repo, &checkout.snapshot(&repo)?, self.test.as_deref());
        let text = match self.agent {
            Some(agent) => drafted(&checkout, agent, &detected.map(|(_, text)| text).unwrap_or_default())?,
            None => {
                let (project, text) = detected?;
                for component in &project.components {
                    say(inert(&format!("{} in {}:", component.name, component.path)));
                    origins(&project, component).iter().for_each(|line| say(inert(&format!("  {line}"))));
                }
                checks_not_run(&project).inspect(|checks| say(inert(checks)));
                text
            }
        };
        if self.print {
            show(text.trim_end());
            return Ok(Exit::Success);
        }

        let file = OpenOptions::new().write(true).create_new(!self.force).create(true).truncate(true).open(&path);
        file.and_then(|mut file| file.write_all(text.as_bytes())).map_err(|error| match error.kind() {
            ErrorKind::AlreadyExists => exists(),
            _ => Failure::fault(format!("cannot write {}: {error}", path.display())),
        })?;
        show(inert(&format!("Wrote {}. It is read from the base commit, so commit it.", path.display())));
        Ok(Exit::Success)
    }
}

fn drafted(checkout: &Checkout, agent: Option<String>, detected: &str) -> Result<String, Failure> {
    let session = session(Host::load(tell)?, false)?;
    let dirs = &session.host.dirs;
    let parent = if dirs.has_default_state { dirs.checkouts.join("drafts") } else { dirs.state.join("checks") };
    let folder = proofrun_model::create_private_folder(&parent)
        .and_then(|()| tempfile::Builder::new().prefix("draft-").tempdir_in(&parent));
    let folder = folder.map_err(|error| Failure::fault(format!("{}: {error}", parent.display())))?.keep();
    say(format_args!("The agent is drafting {REPO_FILE} for HEAD"));
    let drafted = session.draft_settings(&folder, checkout, detected, &Options { agent, ..Options::default() });
    let _ = proofrun_sandbox::remove_tree(&folder);
    match drafted? {
        Drafted::Accepted(text) => {
            say(
                "With this draft the tests ran, and a planted one failed. Read it: once committed, its `prepare` has the network.",
            );
            Ok(inert(&text))
        }
        Drafted::Refused(why) => Err(Failure::fault(format!("no draft was accepted: {}", why.trim_end()))
            .hint("start from `proofrun init --test COMMAND`, and edit the file")),
        Drafted::Halted(halt) => Err(halt.into()),
    }
}

/// A line for each of a component's commands, with where it came from.
pub(super) fn origins(project: &Project, component: &Component) -> Vec<String> {
    let origins = project.origins(component).into_iter();
    origins.map(|it| format!("{}: `{}` ({})", it.key, clip(&it.command, SHOWN), it.source)).collect()
}

pub(super) fn checks_not_run(project: &Project) -> Option<String> {
    let checks = project.checks_not_run().into_iter();
    let lines: String = checks.map(|(file, command)| format!("\n  `{command}` ({file})")).collect();
    (!lines.is_empty()).then(|| format!("CI has checks that the gate does not run:{lines}"))
}
