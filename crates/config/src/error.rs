//! What can be wrong with a configuration file.

use serde::de::DeserializeOwned;

/// The most that either file may hold.
const MAX_BYTES: usize = 1 << 20;

#[derive(Debug, thiserror::Error)]
pub enum ConfigError {
    #[error("cannot read {file}: {source}")]
    Unreadable { file: String, source: std::io::Error },
    #[error("{file} is not UTF-8 text; save it as UTF-8")]
    NotText { file: String },
    #[error("{file} is larger than 1 MiB, the limit for a configuration file; check that it is the right file")]
    TooLarge { file: String },
    #[error("{file} is not valid; docs/settings.md lists every key\n{detail}")]
    Malformed { file: String, detail: String },
    #[error("{file}: {problem}")]
    Invalid { file: String, problem: String },
    #[error("cannot find your home folder; set HOME")]
    NoHome,
}

/// Parses a file and checks what its types cannot express.
pub(crate) fn parse<T: DeserializeOwned>(
    file: &str,
    bytes: &[u8],
    check: impl FnOnce(&mut T) -> Result<(), String>,
) -> Result<T, ConfigError> {
    if bytes.len() > MAX_BYTES {
        return Err(ConfigError::TooLarge { file: file.into() });
    }
    let text = crate::decode(bytes).ok_or_else(|| ConfigError::NotText { file: file.into() })?;
    let mut parsed = toml::from_str(&text)
        .map_err(|error| ConfigError::Malformed { file: file.into(), detail: describe(&error, &text) })?;
    check(&mut parsed).map_err(|problem| ConfigError::Invalid { file: file.into(), problem })?;
    Ok(parsed)
}

/// The parser quotes the line at fault. That of an unknown key is left out, since it is often `api_key = "…"`.
fn describe(error: &toml::de::Error, text: &str) -> String {
    match error.span().filter(|_| error.message().starts_with("unknown field")) {
        Some(span) => format!("line {}: {}", text[..span.start].split('\n').count(), error.message()),
        None => error.to_string().trim_end().into(),
    }
}
