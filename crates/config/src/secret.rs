//! Tells a secret from a stand-in for one, and from the name of its variable.

/// Whether a key is only there because a client insists on one, as `dummy` is for a local model server.
///
/// Treating a plain word as a secret would corrupt the tickets and refuse the code that use it.
pub fn is_placeholder(key: &str) -> bool {
    key.len() < 8 || (key.len() < 16 && key.bytes().all(|byte| byte.is_ascii_lowercase()))
}

/// Many tokens are spelled like a name. No name that anybody would type is as long, and has lower case in it too.
pub(crate) fn is_variable_name(name: &str) -> bool {
    let is_token = name.len() >= 32 && name.contains(|c: char| c.is_ascii_lowercase());
    !is_token
        && name.starts_with(|first: char| !first.is_ascii_digit())
        && name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_')
}
