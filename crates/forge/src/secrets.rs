//! The tokens and keys that proofrun holds, and how they are kept out of what it publishes.

use std::fmt;

use base64::Engine;
use base64::engine::general_purpose::STANDARD_NO_PAD;
use proofrun_config::is_placeholder;

/// A token, and where the user would go to change it.
#[derive(Clone)]
pub(crate) struct Token {
    pub(crate) value: String,
    pub(crate) origin: String,
}

#[derive(Clone, Default)]
pub struct Secrets {
    /// Longest first, so that a secret which holds another is removed whole.
    forms: Vec<Token>,
}

impl Secrets {
    pub fn add(&mut self, origin: &str, value: &str) {
        let value = value.trim();
        if is_placeholder(value) {
            return;
        }
        // Receipts and Basic credentials are Base64, which spells a value in three ways, by where it starts.
        let encoded = (0..3).map(|skip| {
            let bytes = &value.as_bytes()[skip..];
            STANDARD_NO_PAD.encode(&bytes[..bytes.len() / 3 * 3])
        });
        self.forms.extend(encoded.chain([value.into()]).map(|value| Token { value, origin: origin.into() }));
        self.forms.sort_by_key(|form| std::cmp::Reverse(form.value.len()));
    }

    pub fn scrub(&self, text: &str) -> String {
        self.forms.iter().fold(text.into(), |text: String, form| text.replace(&form.value, "[secret]"))
    }

    /// Where a secret that the text holds came from.
    pub fn found_in(&self, text: &str) -> Option<&str> {
        self.forms.iter().find(|form| text.contains(&form.value)).map(|form| form.origin.as_str())
    }
}

impl fmt::Debug for Secrets {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.debug_struct("Secrets").finish_non_exhaustive()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_secret_is_found_in_base64_wherever_it_starts() {
        let mut secrets = Secrets::default();
        secrets.add("MY_KEY", "key_0123456789abcdef\n");
        for before in ["", "a", "ab", "abc"] {
            let encoded = STANDARD_NO_PAD.encode(format!("{before}key_0123456789abcdef and more"));
            assert_eq!(secrets.found_in(&encoded), Some("MY_KEY"), "{before}");
        }
        assert_eq!(secrets.scrub("a key_0123456789abcdef b"), "a [secret] b");
    }

    #[test]
    fn a_placeholder_is_no_secret() {
        let mut secrets = Secrets::default();
        secrets.add("MY_KEY", "none");
        secrets.add("OTHER_KEY", "");
        secrets.add("THIRD_KEY", "placeholder");
        assert_eq!(secrets.scrub("none of it"), "none of it");
        assert_eq!(secrets.found_in("<input placeholder='Name'>"), None);
    }
}
