//! Takes the secrets that proofrun holds out of what it stores and publishes.

use proofrun_config::is_placeholder;
use serde_json::Value;

const MASK: &str = "[redacted]";

#[derive(Clone, Default)]
pub struct Scrubber {
    secrets: Vec<String>,
}

impl Scrubber {
    /// Placeholder keys such as `dummy` or `ollama` are left alone: masking a plain word would corrupt paths and code.
    pub fn new(secrets: impl IntoIterator<Item = String>) -> Self {
        let mut secrets: Vec<_> = secrets.into_iter().map(|secret| secret.trim().to_owned()).collect();
        secrets.retain(|secret| !is_placeholder(secret));
        // Longest first, so that a secret that holds another is masked whole.
        secrets.sort_by_key(|secret| std::cmp::Reverse(secret.len()));
        Self { secrets }
    }

    pub fn finds(&self, text: &str) -> bool {
        self.secrets.iter().any(|secret| text.contains(secret))
    }

    pub fn text(&self, text: &str) -> String {
        self.secrets.iter().fold(text.into(), |text, secret| text.replace(secret, MASK))
    }

    pub fn json(&self, value: &mut Value) {
        match value {
            Value::String(text) if self.finds(text) => *text = self.text(text),
            Value::Array(items) => items.iter_mut().for_each(|item| self.json(item)),
            Value::Object(fields) => {
                if fields.keys().any(|key| self.finds(key)) {
                    *fields = std::mem::take(fields).into_iter().map(|(key, field)| (self.text(&key), field)).collect();
                }
                fields.values_mut().for_each(|field| self.json(field));
            }
            _ => {}
        }
    }
}
