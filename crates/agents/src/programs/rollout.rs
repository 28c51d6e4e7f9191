//! Codex's own log of a conversation.
//!
//! Its stream gives token counts only at the very end, and errors only as prose. The log has counts after each
//! request, which is what a budget needs, and a name for each error.

use std::fs::File;
use std::io::{BufRead, BufReader, Read};

use serde_json::Value;
use walkdir::WalkDir;

use super::driver::Program;
use crate::json::{count, text};
use crate::{SinkError, Usage, prices};

/// The lines of interest are short. A longer one is read as several, none of which is JSON.
const LINE_BYTES: u64 = 4 << 20;

#[derive(Default)]
pub(super) struct Rollout {
    file: Option<BufReader<File>>,
    /// A line that the program is still writing.
    line: Vec<u8>,
    pub(super) model: Option<String>,
    /// Why the last turn failed.
    pub(super) error: Value,
}

impl Rollout {
    /// Reads what is new, and records its spending.
    pub(super) fn catch_up(&mut self, program: &mut Program<'_, '_>) -> Result<(), SinkError> {
        if self.file.is_none() {
            self.file = open(program).map(BufReader::new);
        }
        let mut total = None;
        while let Some(entry) = self.next_entry() {
            let payload = &entry["payload"];
            match (text(&entry["type"]), text(&payload["type"])) {
                ("turn_context", _) => self.model = payload["model"].as_str().map(Into::into),
                ("token_usage_record", _) => total = Some(usage(&payload["thread_token_usage"])),
                (_, "token_count") if payload["info"].is_object() => {
                    total = Some(usage(&payload["info"]["total_token_usage"]))
                }
                (_, "task_complete") => self.error = payload["error"]["codex_error_info"].clone(),
                _ => {}
            }
        }
        let price = prices::of(program.config, self.model.as_deref());
        total.map_or(Ok(()), |total| program.spend_up_to(total.priced(price)))
    }

    fn next_entry(&mut self) -> Option<Value> {
        let room = LINE_BYTES - self.line.len() as u64;
        let read = self.file.as_mut()?.take(room).read_until(b'\n', &mut self.line).ok()?;
        let is_whole = self.line.ends_with(b"\n") || read as u64 == room;
        is_whole.then(|| serde_json::from_slice(&std::mem::take(&mut self.line)).unwrap_or_default())
    }
}

fn open(program: &Program<'_, '_>) -> Option<File> {
    let ending = format!("{}.jsonl", program.session.as_ref()?);
    let root = program.state.path();
    let found = WalkDir::new(root.join("sessions")).follow_root_links(false).max_depth(4).into_iter().flatten();
    let log = found.take(1000).find(|entry| entry.file_name().to_string_lossy().ends_with(&ending))?;
    program.state.open(log.path().strip_prefix(root).ok()?).ok()
}

/// Here the input's count includes its cached tokens.
pub(super) fn usage(counts: &Value) -> Usage {
    let (cache_read, cache_write) = (count(&counts["cached_input_tokens"]), count(&counts["cache_write_input_tokens"]));
    let input = count(&counts["input_tokens"]).saturating_sub(cache_read).saturating_sub(cache_write);
    Usage { input, output: count(&counts["output_tokens"]), cache_read, cache_write, ..Usage::default() }
}
