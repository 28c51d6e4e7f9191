//! `proofrun cancel` and `clean`: ending runs, and removing their files and caches.

use std::path::Path;

use bytesize::ByteSize;
use clap::Args;
use proofrun_driver::{Cleaned, DriveError, Host, Message, describe_cache};
use proofrun_gate::CacheFolder;
use proofrun_git::Checkout;
use serde_json::json;

use super::inspect::{Anywhere, listed_runs};
use crate::exit::{Exit, Failure};
use crate::terminal::{self, inert, show, show_json};

#[derive(Args)]
pub(crate) struct Clean {
    /// Runs' ids, or the starts of them [default: this repository's runs and its cache]
    runs: Vec<String>,
    /// The runs and caches of every repository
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
    let host = Host::load(terminal::tell)?;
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

/// A folder of the cache, its size, and why it was left, if it was.
struct Cache(CacheFolder, u64, Option<&'static str>);

impl Clean {
    pub(crate) fn execute(self) -> Result<Exit, Failure> {
        let host = Host::load(terminal::tell)?;
        let runs = if self.runs.is_empty() {
            listed_runs(&host, self.all, u32::MAX)?
        } else {
            self.runs.iter().map(|prefix| host.find(Some(prefix), Path::new("."))).collect::<Result<_, _>>()?
        };
        let mut results = if self.all { host.clean_unlisted(self.force)? } else { Vec::new() };
        for run in runs {
            results.push((run.id.clone(), host.clean(&run, self.force)?));
        }
        let (mut removed, mut kept) = (Vec::new(), Vec::new());
        for (id, cleaned) in results {
            match cleaned {
                Cleaned::Removed(bytes) => removed.push((id, bytes)),
                Cleaned::Kept(why) => kept.push((id, why)),
                Cleaned::AlreadyGone => {}
            }
        }
        let caches = if self.runs.is_empty() { self.clean_caches(&host)? } else { Vec::new() };
        let evicted = caches.iter().filter(|Cache(_, _, why)| why.is_none()).map(|Cache(_, bytes, _)| bytes);
        let freed: u64 = removed.iter().map(|(_, bytes)| bytes).chain(evicted).sum();

        if self.json {
            let cache = |Cache(folder, bytes, why): &Cache| json!({"path": folder.path, "repository": folder.checkout, "bytes": bytes, "removed": why.is_none(), "why": why});
            show_json(&json!({
                "removed": Vec::from_iter(removed.iter().map(|(id, _)| id)),
                "kept": Vec::from_iter(kept.iter().map(|(id, why)| json!({"id": id, "why": why}))),
                "caches": Vec::from_iter(caches.iter().map(cache)),
                "freed_bytes": freed,
            }));
        } else {
            removed
                .iter()
                .for_each(|(id, bytes)| show(format_args!("removed the files of {id} ({})", ByteSize(*bytes))));
            kept.iter().for_each(|(id, why)| show(format_args!("kept {id}: {why}")));
            for Cache(folder, bytes, why) in &caches {
                let what = inert(&format!("{} ({})", describe_cache(folder), ByteSize(*bytes)));
                show(why.map_or_else(|| format!("removed {what}"), |why| format!("kept {what}: {why}")));
            }
            show(if freed == 0 { "nothing to clean".into() } else { format!("freed {}", ByteSize(freed)) });
            if !kept.is_empty() && !self.force {
                terminal::say("`proofrun clean RUN --force` removes a run's files all the same.");
            }
        }
        Ok(if self.runs.is_empty() || kept.is_empty() { Exit::Success } else { Exit::Refused })
    }

    fn clean_caches(&self, host: &Host) -> Result<Vec<Cache>, Failure> {
        let here = if self.all { None } else { Some(Checkout::discover(Path::new("."))?.root) };
        let clean = |folder: CacheFolder| {
            let bytes = folder.measure();
            let why = if !self.all && !folder.is_orphan() && folder.checkout != here {
                Some("only --all removes it")
            } else {
                let evicted = folder.evict(|| terminal::tell(Message::Removing(&describe_cache(&folder))))?;
                (!evicted).then_some("it is in use")
            };
            Ok(Cache(folder, bytes, why))
        };
        CacheFolder::all(&host.dirs.cache).into_iter().map(clean).collect()
    }
}
