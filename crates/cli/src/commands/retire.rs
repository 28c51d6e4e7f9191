//! `proofrun cancel` and `clean`: ending runs, and removing their files.

use std::path::Path;

use clap::Args;
use proofrun_driver::{Cleaned, DriveError, Host};
use serde_json::json;

use super::inspect::Anywhere;
use crate::exit::{Exit, Failure};
use crate::terminal::{self, show, show_json};

#[derive(Args)]
pub(crate) struct Clean {
    /// Runs' ids, or the starts of them [default: this repository's runs]
    runs: Vec<String>,
    /// The runs of every repository
    #[arg(short, long, conflicts_with = "runs")]
    all: bool,
    /// Also remove work that exists nowhere else, and runs that could be resumed
    #[arg(long)]
    force: bool,
    /// Print one JSON object
    #[arg(long)]
    json: bool,
}

pub(crate) fn cancel(Anywhere { target, server }: &Anywhere) -> Result<Exit, Failure> {
    let host = Host::load()?;
    if server.has(&host, target.run.as_deref()) {
        return server.cancel(host, target.run.as_deref(), target.json);
    }
    let (host, run) = target.find()?;
    if run.on_workers {
        return Err(DriveError::OnWorkers(run.id).into());
    }
    let ended = host.cancel(&run)?;
    if target.json {
        show_json(&ended.summary);
    } else {
        show(terminal::closing(&ended.summary, &ended.state));
    }
    Ok(Exit::Success)
}

impl Clean {
    pub(crate) fn execute(self) -> Result<Exit, Failure> {
        let (host, here) = (Host::load()?, Path::new("."));
        let runs = if self.runs.is_empty() {
            host.list((!self.all).then_some(here), u32::MAX)?
        } else {
            self.runs.iter().map(|prefix| host.find(Some(prefix), here)).collect::<Result<_, _>>()?
        };
        let (mut removed, mut kept) = (Vec::new(), Vec::new());
        for run in &runs {
            match host.clean(run, self.force)? {
                Cleaned::Removed => removed.push(&run.id),
                Cleaned::Kept(why) => kept.push((&run.id, why)),
                Cleaned::AlreadyGone => {}
            }
        }
        if self.json {
            let kept: Vec<_> = kept.iter().map(|(id, why)| json!({"id": id, "why": why})).collect();
            show_json(&json!({"removed": removed, "kept": kept}));
        } else {
            removed.iter().for_each(|id| show(format_args!("removed the files of {id}")));
            kept.iter().for_each(|(id, why)| show(format_args!("kept {id}: {why}")));
            if removed.is_empty() && kept.is_empty() {
                show("nothing to clean");
            } else if !kept.is_empty() && !self.force {
                terminal::say("`proofrun clean RUN --force` removes a run's files all the same.");
            }
        }
        Ok(if self.runs.is_empty() || kept.is_empty() { Exit::Success } else { Exit::Refused })
    }
}
