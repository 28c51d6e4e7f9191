//! `proofrun ui` and `show --html`: runs as a web page.

use std::fs;
use std::path::{Path, PathBuf};

use clap::Args;
use proofrun_driver::Host;
use proofrun_page::{Site, standalone};

use super::inspect::{Target, follow_moves};
use crate::exit::{Exit, Failure};
use crate::terminal::{say, show};

#[derive(Args)]
pub(crate) struct Ui {
    /// The port to listen on, at 127.0.0.1 [default: any free one]
    #[arg(long, value_name = "N")]
    port: Option<u16>,
}

impl Ui {
    pub(crate) fn execute(self) -> Result<Exit, Failure> {
        let (host, port) = (Host::load(crate::terminal::tell)?, self.port.unwrap_or(0));
        // A journal that cannot be read is reported here, and not first in the browser.
        host.list(None, 1)?;
        follow_moves(&host)?;
        let site = Site::bind(host, port).map_err(|error| {
            Failure::bad_input(format!("cannot listen on 127.0.0.1:{port}: {error}"))
                .hint("name another with --port, or leave it out for any free one")
        })?;
        show(site.address());
        say("Open that address in a browser. Anyone on this machine who has it can read every run. Ctrl-C ends it.");
        Err(Failure::fault(format!("cannot accept connections: {}", site.serve())))
    }
}

/// Writes a run's page to `file`, or else to stdout.
pub(super) fn write(target: &Target, file: Option<PathBuf>) -> Result<Exit, Failure> {
    let (host, run) = target.find()?;
    let page = standalone(&host, &run)?;
    let Some(file) = file.filter(|file| file != Path::new("-")) else {
        show(page);
        return Ok(Exit::Success);
    };
    let name = file.to_string_lossy();
    if host.named(&name).is_ok() {
        return Err(Failure::bad_input(format!("`{name}` is a run, and --html takes the file to write"))
            .hint(format!("proofrun show {name} --html run.html")));
    }
    fs::write(&file, page).map_err(|error| {
        Failure::bad_input(format!("cannot write {name}: {error}"))
            .hint("name a file in a folder that you can write to")
    })?;
    Ok(Exit::Success)
}
