//! The set itself: finding its values in bytes, and masking them.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;
use std::sync::OnceLock;
use std::{env, fmt, fs, io};

use aho_corasick::AhoCorasick;
use base64::Engine;
use base64::engine::general_purpose::STANDARD_NO_PAD;
use proofrun_config::UserConfig;
use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::Value;
use url::form_urlencoded;

use crate::{files, values};

const MASK: &[u8] = b"[redacted]";

#[derive(Clone, Default)]
pub struct Secrets {
    /// Each value, and where the user would go to change it.
    origins: BTreeMap<String, String>,
    search: OnceLock<Search>,
}

#[derive(Clone)]
struct Search {
    spellings: AhoCorasick,
    /// The value that each pattern spells.
    values: Vec<String>,
}

impl Secrets {
    /// The tokens and keys in this process's environment.
    pub fn of_user(user: &UserConfig) -> Self {
        let mut secrets = Self::default();
        for name in user.secret_variables() {
            secrets.add(&name, &env::var(&name).unwrap_or_default());
        }
        secrets
    }

    /// Adds what is known to be a token or a key, unless it is only a word such as `dummy`.
    pub fn add(&mut self, origin: &str, value: &str) {
        if !values::is_too_plain(value.trim()) {
            self.origins.entry(value.trim().into()).or_insert_with(|| origin.into());
            self.search.take();
        }
    }

    /// Adds what looks secret in one of the project's variables.
    pub fn add_variable(&mut self, name: &str, value: &str) {
        let nested = files::in_json(value).unwrap_or_default().into_iter();
        for (inner, value) in nested.chain([(String::new(), value.into())]) {
            values::secrets_in(&format!("{name} {inner}"), &value).iter().for_each(|secret| self.add(name, secret));
        }
    }

    /// Adds what looks secret in one of the project's files.
    pub fn add_file(&mut self, path: &str, bytes: &[u8]) {
        for (name, value) in files::settings(path, bytes) {
            values::secrets_in(&name, &value).iter().for_each(|secret| self.add(path, secret));
        }
    }

    pub fn merge(&mut self, other: &Self) {
        other.origins.iter().for_each(|(value, origin)| self.add(origin, value));
    }

    pub fn is_empty(&self) -> bool {
        self.origins.is_empty()
    }

    /// In a fixed order.
    pub fn values(&self) -> impl Iterator<Item = &str> {
        self.origins.keys().map(String::as_str)
    }

    pub fn retain(&mut self, mut keep: impl FnMut(&str) -> bool) {
        self.origins.retain(|value, _| keep(value));
        self.search.take();
    }

    /// Where a value of this set came from, such as `GITHUB_TOKEN` or `.env`.
    pub fn origin(&self, value: &str) -> Option<&str> {
        self.origins.get(value).map(String::as_str)
    }

    /// The values that the bytes hold, in any spelling.
    pub fn found_in(&self, bytes: &[u8]) -> BTreeSet<&str> {
        let Some(Search { spellings, values }) = self.search() else { return BTreeSet::new() };
        spellings.find_overlapping_iter(bytes).map(|found| values[found.pattern()].as_str()).collect()
    }

    /// `None` if the bytes hold no secret. Secrets that overlap get one mask, so that no part of either is left.
    pub fn mask_bytes(&self, bytes: &[u8]) -> Option<Vec<u8>> {
        let mut found: Vec<_> = self.search()?.spellings.find_overlapping_iter(bytes).map(|it| it.range()).collect();
        if found.is_empty() {
            return None;
        }
        found.sort_by_key(|range| range.start);
        let (mut masked, mut done) = (Vec::with_capacity(bytes.len()), 0);
        for range in found {
            if range.start >= done {
                masked.extend([&bytes[done..range.start], MASK].concat());
            }
            done = done.max(range.end);
        }
        masked.extend(&bytes[done..]);
        Some(masked)
    }

    pub fn mask(&self, text: &str) -> String {
        self.mask_bytes(text.as_bytes()).map_or_else(|| text.into(), |masked| String::from_utf8_lossy(&masked).into())
    }

    /// Masks every string, and every key.
    pub fn mask_json(&self, value: &mut Value) {
        match value {
            _ if self.is_empty() => {}
            Value::String(text) => *text = self.mask(text),
            Value::Array(items) => items.iter_mut().for_each(|item| self.mask_json(item)),
            Value::Object(fields) => {
                *fields = std::mem::take(fields).into_iter().map(|(key, field)| (self.mask(&key), field)).collect();
                fields.values_mut().for_each(|field| self.mask_json(field));
            }
            _ => {}
        }
    }

    /// The value with each of its strings masked. It fails only if a secret is part of a field's or a variant's name.
    pub fn masked<T: Serialize + DeserializeOwned>(&self, value: T) -> serde_json::Result<T> {
        if self.is_empty() {
            return Ok(value);
        }
        let mut json = serde_json::to_value(value)?;
        self.mask_json(&mut json);
        serde_json::from_value(json)
    }

    /// Rewrites a file of proofrun's own, if it holds a secret.
    pub fn mask_file(&self, path: &Path) -> io::Result<()> {
        if self.is_empty() {
            return Ok(());
        }
        self.mask_bytes(&fs::read(path)?).map_or(Ok(()), |masked| fs::write(path, masked))
    }

    fn search(&self) -> Option<&Search> {
        let build = || {
            let spelled = |value: &String| spellings(value).into_iter().zip(std::iter::repeat(value.clone()));
            let (patterns, values): (Vec<_>, _) = self.origins.keys().flat_map(spelled).unzip();
            Search { spellings: AhoCorasick::new(patterns).expect("secrets come from small files"), values }
        };
        (!self.is_empty()).then(|| self.search.get_or_init(build))
    }
}

/// A value as it is, and as JSON, a URL, UTF-16 and Base64 write it.
fn spellings(value: &str) -> BTreeSet<Vec<u8>> {
    let quoted = Value::from(value).to_string();
    let escaped = quoted[1..quoted.len() - 1].into();
    let in_url: String = form_urlencoded::byte_serialize(value.as_bytes()).collect();
    let mut wide: Vec<_> = value.encode_utf16().flat_map(u16::to_le_bytes).collect();
    // Without its last byte, it is also found in big-endian text.
    wide.pop();
    // Base64 spells a value in three ways, by where it starts.
    let encoded = (0..3).map(|skip| {
        let bytes = &value.as_bytes()[skip..];
        STANDARD_NO_PAD.encode(&bytes[..bytes.len() / 3 * 3])
    });
    [value.into(), escaped, in_url].into_iter().chain(encoded).map(String::into_bytes).chain([wide]).collect()
}

impl fmt::Debug for Secrets {
    fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
        out.debug_set().entries(self.origins.values()).finish()
    }
}
