//! The files that an agent with few turns starts with.

use proofrun_config::decode;
use proofrun_engine::{Job, Task};
use proofrun_git::TreeFiles;
use serde_json::{Value, json};

use super::Briefing;
use crate::Result;

/// How much of its files, and of the list of all files, an agent with few turns starts with.
const FILES_BYTES: usize = 64 << 10;
const LISTING_BYTES: usize = 8 << 10;

impl Briefing<'_> {
    /// The list of all files, and the text of those that the role will surely read.
    pub(super) fn starting_files(&self) -> Result<(String, Vec<Value>)> {
        let tree = self.repo.files(self.tree)?;
        let plan = self.state.planning.plan.iter().flat_map(|plan| plan.units.iter().enumerate());
        let own = plan.filter(|(index, _)| !matches!(self.call.task, Task::Unit(unit) if unit != *index));
        let mut wanted: Vec<&str> = own.flat_map(|(_, unit)| &unit.files).map(String::as_str).collect();
        if self.call.job == Job::Implement {
            wanted.splice(..0, self.state.testing.suite.iter().flat_map(|suite| &suite.frozen).map(String::as_str));
            let red = self.state.red.as_deref().filter(|_| self.state.spec.must_fix_baseline()).unwrap_or_default();
            wanted.extend(red.split([':', ' ', '\n']).filter(|word| tree.has(word)));
        }
        let (mut files, mut room, mut seen) = (Vec::new(), FILES_BYTES, std::collections::BTreeSet::new());
        for path in wanted.into_iter().filter(|path| seen.insert(*path)) {
            if let Some(text) = text_of(&tree, path)?.filter(|text| text.len() <= room) {
                room -= text.len();
                files.push(json!({"path": path, "text": text.trim_end()}));
            }
        }
        Ok((listing(&tree), files))
    }
}

pub(super) fn text_of(files: &TreeFiles, path: &str) -> Result<Option<String>> {
    let Some(entry) = files.get(path).filter(|entry| entry.mode.is_file()) else { return Ok(None) };
    Ok(files.repo.blob_up_to(&entry.id, 1 << 20)?.and_then(|bytes| decode(&bytes)))
}

/// The shallowest paths that fit.
fn listing(tree: &TreeFiles) -> String {
    let mut paths: Vec<_> = tree.paths().collect();
    paths.sort_by_key(|path| path.matches('/').count());
    let mut bytes = 0;
    let fitting = paths.iter().take_while(|path| {
        bytes += path.len() + 1;
        bytes <= LISTING_BYTES
    });
    let mut shown: Vec<_> = fitting.copied().collect();
    shown.sort_unstable();
    let more = paths.len() - shown.len();
    shown.join("\n") + &if more > 0 { format!("\n… and {more} more") } else { String::new() }
}
