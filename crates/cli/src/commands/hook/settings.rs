//! Edits the hooks in an agent's settings file, and keeps all else. The three agents share one shape.

use std::fs;
use std::io;
use std::path::{Path, PathBuf};

use proofrun_config::decode;
use serde_json::{Map, Value, json};

use crate::exit::Failure;

pub(super) struct Settings {
    file: PathBuf,
    saved: Map<String, Value>,
    edited: Map<String, Value>,
}

impl Settings {
    pub(super) fn read(file: &Path) -> Result<Self, Failure> {
        let bytes = match fs::read(file) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => Vec::new(),
            read => read.map_err(|error| unusable(file, error))?,
        };
        let text = decode(&bytes).ok_or_else(|| unusable(file, "it is not text"))?;
        let text = if text.trim().is_empty() { "{}" } else { &text };
        let saved: Map<_, _> = serde_json::from_str(text).map_err(|error| unusable(file, error))?;
        Ok(Self { file: file.to_owned(), edited: saved.clone(), saved })
    }

    /// Makes `hook` proofrun's one hook for `event`. An earlier one keeps its place, by which Codex remembers approval.
    pub(super) fn set(&mut self, event: &str, hook: Value) -> Result<(), Failure> {
        let events = self.edited.entry("hooks").or_insert_with(|| json!({})).as_object_mut();
        let groups = events.and_then(|events| events.entry(event).or_insert_with(|| json!([])).as_array_mut());
        let groups = groups.ok_or_else(|| unusable(&self.file, format!("`hooks.{event}` cannot be a list there")))?;
        match groups.iter_mut().filter_map(hooks_of).flatten().find(|hook| is_ours(hook)) {
            Some(earlier) => *earlier = hook,
            None => groups.push(json!({"hooks": [hook]})),
        }
        Ok(())
    }

    /// Removes proofrun's hooks, and the lists that held nothing else.
    pub(super) fn unset(&mut self) {
        /// Whether there is reason to keep a list that went from `before` items to `after`.
        fn stays(before: usize, after: usize) -> bool {
            before == 0 || after > 0
        }
        fn prune(list: Option<&mut Vec<Value>>, keep: impl FnMut(&mut Value) -> bool) -> bool {
            list.is_none_or(|list| {
                let before = list.len();
                list.retain_mut(keep);
                stays(before, list.len())
            })
        }
        let Some(events) = self.edited.get_mut("hooks").and_then(Value::as_object_mut) else { return };
        let before = events.len();
        events.retain(|_, groups| prune(groups.as_array_mut(), |group| prune(hooks_of(group), |hook| !is_ours(hook))));
        if !stays(before, events.len()) {
            self.edited.shift_remove("hooks");
        }
    }

    /// Returns whether anything had changed. A file that is a symlink stays one, and a private one stays private.
    pub(super) fn save(&self) -> Result<bool, Failure> {
        if self.edited == self.saved {
            return Ok(false);
        }
        let write = || -> io::Result<()> {
            let file = fs::canonicalize(&self.file).unwrap_or_else(|_| self.file.clone());
            if self.edited.is_empty() && !self.file.is_symlink() {
                return fs::remove_file(file);
            }
            fs::create_dir_all(file.parent().unwrap_or(&file))?;
            proofrun_model::replace_file_with(&file, format!("{:#}\n", json!(self.edited)).as_bytes(), |draft| {
                fs::metadata(&file).map_or(Ok(()), |old| draft.set_permissions(old.permissions()))
            })
        };
        write().map(|()| true).map_err(|error| Failure::fault(format!("{}: {error}", self.file.display())))
    }
}

fn hooks_of(group: &mut Value) -> Option<&mut Vec<Value>> {
    group.get_mut("hooks")?.as_array_mut()
}

fn is_ours(hook: &Value) -> bool {
    let words = hook["command"].as_str().and_then(shlex::split).unwrap_or_default();
    let named_so = |program: &str| program.rsplit('/').next().is_some_and(|name| name.contains("proofrun"));
    matches!(&words[..], [program, hook, run, ..] if named_so(program) && hook == "hook" && run == "run")
}

fn unusable(file: &Path, problem: impl std::fmt::Display) -> Failure {
    Failure::bad_input(format!("{} is left as it is: {problem}", file.display()))
        .hint("make it plain JSON, without comments, and try again")
}
