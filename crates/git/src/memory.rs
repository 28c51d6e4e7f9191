//! Remembers git's answers about objects that are named by id, since those never change.

use std::collections::HashMap;
use std::sync::{Arc, Mutex, PoisonError};

use crate::Result;

/// All that is kept. A run asks about the same few trees again and again, and then moves on.
const MOST_BYTES: usize = 256 << 10;

/// Its clones share what they remember.
#[derive(Clone, Debug, Default)]
pub(crate) struct Memory(Arc<Mutex<HashMap<String, Vec<u8>>>>);

impl Memory {
    /// What `ask` answers to `question` about `objects`. A ref's name among them has it asked every time.
    pub(crate) fn recall(
        &self,
        question: &str,
        objects: &[&str],
        ask: impl FnOnce() -> Result<Vec<u8>>,
    ) -> Result<Vec<u8>> {
        let is_id = |name: &&str| matches!(name.len(), 40 | 64) && name.bytes().all(|byte| byte.is_ascii_hexdigit());
        if !objects.iter().all(is_id) {
            return ask();
        }
        let key = format!("{} {question}", objects.join(" "));
        let answers = || self.0.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some(answer) = answers().get(&key) {
            return Ok(answer.clone());
        }
        let answer = ask()?;
        let (mut answers, size) = (answers(), key.len() + answer.len());
        if size <= MOST_BYTES {
            if size + answers.iter().map(|(key, answer)| key.len() + answer.len()).sum::<usize>() > MOST_BYTES {
                answers.clear();
            }
            answers.insert(key, answer.clone());
        }
        Ok(answer)
    }
}
