//! `proofrun init`.

use std::fs::OpenOptions;
use std::io::{ErrorKind, Write};
use std::path::Path;

use proofrun_config::REPO_FILE;
use proofrun_git::{Checkout, Repo, TreeFiles};
use proofrun_languages::{Files, draft};

use crate::exit::{Exit, Failure};
use crate::terminal::{inert, say, show};

#[derive(clap::Args)]
pub(crate) struct Init {
    /// The test command, where none is detected or the wrong one is
    #[arg(long, value_name = "COMMAND")]
    test: Option<String>,
    /// Replace an existing proofrun.toml
    #[arg(long)]
    force: bool,
    /// Print the file, and write nothing
    #[arg(long, conflicts_with = "force")]
    print: bool,
}

/// The working tree as `git add --all` would stage it.
struct Staged(TreeFiles);

impl Files for Staged {
    fn paths(&self) -> Vec<&str> {
        self.0.paths().collect()
    }

    fn read(&self, path: &str) -> Option<Vec<u8>> {
        self.0.read(path).ok().flatten()
    }
}

impl Init {
    pub(crate) fn execute(self) -> Result<Exit, Failure> {
        let checkout = Checkout::discover(Path::new("."))?;
        let scratch =
            tempfile::tempdir().map_err(|error| Failure::fault(error).hint("set TMPDIR to a writable folder"))?;
        let repo = Repo::create(&scratch.path().join("git"), &checkout)?;
        let files = Staged(repo.files(&checkout.snapshot(&repo)?)?);
        let (components, text) = draft(&files, self.test.as_deref()).map_err(Failure::bad_input)?;
        if self.print {
            show(text.trim_end());
            return Ok(Exit::Success);
        }

        let path = checkout.root.join(REPO_FILE);
        let file = OpenOptions::new().write(true).create_new(!self.force).create(true).truncate(true).open(&path);
        file.and_then(|mut file| file.write_all(text.as_bytes())).map_err(|error| match error.kind() {
            ErrorKind::AlreadyExists => Failure::bad_input(format!("{} already exists", path.display()))
                .hint("see what is detected with `proofrun init --print`, or replace it with `proofrun init --force`"),
            _ => Failure::fault(format!("cannot write {}: {error}", path.display())),
        })?;
        for component in components {
            let test = component.test.unwrap_or_default();
            say(inert(&format!("{} in {} is tested by `{test}`", component.name, component.path)));
        }
        show(inert(&format!("Wrote {}. It is read from the base commit, so commit it.", path.display())));
        Ok(Exit::Success)
    }
}
