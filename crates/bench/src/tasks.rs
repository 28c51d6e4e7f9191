//! Reads a file of tasks, one JSON object a line. Fields that are not needed here are passed over.

use std::collections::HashMap;
use std::fs;
use std::path::Path;

use proofrun_engine::Ticket;
use serde::Serialize;
use serde_json::{Map, Value};
use sha2::{Digest, Sha256};

use crate::{BenchError, Result};

const MAX_FILE_BYTES: u64 = 1 << 30;
const MAX_NAME_BYTES: usize = 200;

#[derive(Debug, PartialEq, Serialize)]
pub(crate) struct Task {
    pub(crate) id: String,
    pub(crate) owner: String,
    pub(crate) name: String,
    pub(crate) base_commit: String,
    pub(crate) ticket: Ticket,
    pub(crate) patch: String,
    pub(crate) test_patch: String,
    pub(crate) fail_to_pass: Vec<String>,
    pub(crate) pass_to_pass: Vec<String>,
}

pub(crate) fn read(path: &Path) -> Result<Vec<Task>> {
    let bad = |problem: String| BenchError::Input(format!("{}: {problem}", path.display()));
    let unreadable = |error| bad(format!("{error}; name a JSONL file of SWE-bench tasks"));
    let found = fs::metadata(path).map_err(unreadable)?;
    if !found.is_file() {
        return Err(bad("this is not a plain file; name a JSONL file of SWE-bench tasks".into()));
    }
    if found.len() > MAX_FILE_BYTES {
        return Err(bad("it is larger than 1 GiB, the limit; split it".into()));
    }
    parse(&fs::read(path).map_err(unreadable)?).map_err(bad)
}

fn parse(bytes: &[u8]) -> std::result::Result<Vec<Task>, String> {
    let text = proofrun_config::decode(bytes).ok_or("it is not UTF-8 text; export the tasks as JSONL")?;
    let (mut tasks, mut lines) = (Vec::new(), HashMap::new());
    for (number, line) in (1..).zip(text.lines()).filter(|(_, line)| !line.trim().is_empty()) {
        let task = Task::parse(line).map_err(|problem| format!("line {number}: {problem}"))?;
        // An id names a folder, and some file systems ignore case.
        if let Some(first) = lines.insert(task.id.to_lowercase(), number) {
            return Err(format!("line {number}: `instance_id` repeats that of line {first}; give each task its own"));
        }
        tasks.push(task);
    }
    if tasks.is_empty() { Err("it holds no task; give one JSON object a line".into()) } else { Ok(tasks) }
}

impl Task {
    fn parse(line: &str) -> std::result::Result<Self, String> {
        let fields: Map<String, Value> = serde_json::from_str(line)
            .map_err(|error| format!("it is not a JSON object (column {}); give one task a line", error.column()))?;
        let field = |name: &str| fields.get(name).ok_or_else(|| format!("`{name}` is missing"));
        let text = |name: &str| field(name)?.as_str().ok_or_else(|| format!("`{name}` must be a string"));
        let tests = |name: &str| {
            let list = match field(name)? {
                Value::String(json) => serde_json::from_str::<Vec<String>>(json),
                list => serde_json::from_value(list.clone()),
            };
            list.map_err(|_| format!("`{name}` must be a list of test names, or a string that holds one as JSON"))
        };
        let id = text("instance_id")?;
        if !is_name(id) {
            return Err(format!(
                "`instance_id` must be up to {MAX_NAME_BYTES} letters, digits, `_`, `-` and inner dots"
            ));
        }
        let repo = text("repo")?.split_once('/').filter(|(owner, name)| is_name(owner) && is_name(name));
        let (owner, name) = repo.ok_or("`repo` must be OWNER/NAME")?;
        let commit = text("base_commit")?;
        if ![40, 64].contains(&commit.len()) || !commit.bytes().all(|byte| byte.is_ascii_hexdigit()) {
            return Err("`base_commit` must be a commit's whole id".into());
        }
        let ticket = Ticket::parse(text("problem_statement")?.as_bytes());
        Ok(Self {
            id: id.into(),
            owner: owner.into(),
            name: name.into(),
            base_commit: commit.to_lowercase(),
            ticket: ticket.map_err(|error| format!("`problem_statement`: {error}"))?,
            patch: text("patch")?.into(),
            test_patch: text("test_patch")?.into(),
            fail_to_pass: tests("FAIL_TO_PASS")?,
            pass_to_pass: tests("PASS_TO_PASS")?,
        })
    }

    /// Tells this task from an edited one with the same id.
    pub(crate) fn digest(&self) -> String {
        hex::encode(Sha256::digest(serde_json::to_vec(self).expect("a task has string keys")))
    }
}

fn is_name(text: &str) -> bool {
    let is_plain = text.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"._-".contains(&byte));
    is_plain && (1..=MAX_NAME_BYTES).contains(&text.len()) && !text.starts_with('.')
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn line(field: &str, value: Value) -> String {
        let mut task = json!({
            "instance_id": "shop__cart-1", "repo": "shop/cart", "base_commit": "a".repeat(40), "version": 1.5,
            "problem_statement": "Tax is wrong", "patch": "a\r\n", "test_patch": "",
            "FAIL_TO_PASS": ["t.py::a"], "PASS_TO_PASS": "[]",
        });
        task[field] = value;
        task.as_object_mut().unwrap().retain(|_, value| !value.is_null());
        task.to_string()
    }

    #[test]
    fn a_task_is_the_same_however_its_lists_are_given_or_its_file_is_saved() {
        let listed = line("FAIL_TO_PASS", json!(["t.py::a"]));
        let clean = parse(listed.as_bytes()).unwrap();
        assert_eq!((&clean[0].fail_to_pass[..], clean[0].patch.as_str()), (&["t.py::a".to_owned()][..], "a\r\n"));
        let saved = format!("\u{feff}{}\r\n\r\n", line("FAIL_TO_PASS", json!("[\"t.py::a\"]")));
        let wide: Vec<_> = saved.encode_utf16().flat_map(u16::to_le_bytes).collect();
        for bytes in [saved.as_bytes(), &wide] {
            assert_eq!(parse(bytes).unwrap(), clean);
        }
    }

    #[test]
    fn a_bad_task_is_refused_by_its_line_and_field() {
        let cases = [
            ("instance_id", json!("../up")),
            ("instance_id", json!("FIRST")),
            ("repo", json!("cart")),
            ("repo", json!("../cart")),
            ("base_commit", json!("--upload-pack=x")),
            ("problem_statement", json!(" ")),
            ("patch", json!(null)),
            ("test_patch", json!(3)),
            ("FAIL_TO_PASS", json!("t.py::a")),
            ("PASS_TO_PASS", json!([1])),
        ];
        for (field, value) in cases {
            let file = format!("{}\n\n{}\n", line("instance_id", json!("first")), line(field, value));
            let problem = parse(file.as_bytes()).unwrap_err();
            assert!(problem.starts_with(&format!("line 3: `{field}`")), "{problem}");
        }
        assert!(parse(b"[\n").unwrap_err().starts_with("line 1: it is not a JSON object"));
        assert!(parse(b"\n").unwrap_err().contains("no task"));
    }
}
