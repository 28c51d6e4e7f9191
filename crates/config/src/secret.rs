//! Tells a secret from the name of its variable.

/// Many tokens are spelled like a name. No name that anybody would type is as long, and has lower case in it too.
pub(crate) fn is_variable_name(name: &str) -> bool {
    let is_token = name.len() >= 32 && name.contains(|c: char| c.is_ascii_lowercase());
    !is_token
        && name.starts_with(|first: char| !first.is_ascii_digit())
        && name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_')
}
