//! Reads files that have one setting a line, and tells which lines hold a login.

use std::path::Path;

use proofrun_languages::ecosystem::{Ecosystem, matches};

use crate::environment::without_logins;

const SECRET_WORDS: &[&str] = &["token", "pass", "pwd", "secret", "auth", "key", "client-cert"];

/// Words of the settings whose value is a file that the tool needs.
const FILE_WORDS: &[&str] =
    &["cert", "cafile", "cainfo", "ssl", "keyfile", "linker", "runner", "credential-provider", "shell"];

/// The lines that are not comments, which often hold an old password.
pub(crate) fn settings_in(text: &str) -> impl Iterator<Item = &str> {
    text.trim_start_matches('\u{feff}').lines().filter(|line| !is_comment(line))
}

fn is_comment(line: &str) -> bool {
    line.trim_start().starts_with(['#', ';'])
}

/// Each setting, with the name of the table that it is in or opens.
pub(crate) fn in_tables(text: &str) -> impl Iterator<Item = (&str, &str)> {
    settings_in(text).scan("", |table, line| {
        if line.trim_start().starts_with('[') {
            *table = line.trim_start_matches([' ', '\t', '[']).split(']').next().unwrap_or_default().trim();
        }
        Some((*table, line))
    })
}

/// Puts a login on the line of its name, where it starts on the next: `token: >-` and `  abc` become `token: abc`.
pub(crate) fn unfolded(text: &str) -> String {
    let (mut lines, mut open_at_indent) = (Vec::<String>::new(), None);
    for line in text.lines() {
        let is_setting = line.contains(": ") || line.contains(" = ") || line.trim_end().ends_with(':');
        let is_value = !is_setting && !is_comment(line) && !line.trim_start().starts_with("- ");
        match lines.last_mut() {
            _ if line.trim().is_empty() && open_at_indent.is_some() => {}
            Some(last) if is_value && open_at_indent.is_some_and(|open| indent(line) > open) => {
                *last = format!("{} {}", without_block_marker(last), line.trim());
            }
            _ => {
                let name = without_block_marker(line).strip_suffix([':', '=']).filter(|name| !name.contains('='));
                open_at_indent =
                    name.filter(|name| !is_comment(name) && is_secret(&format!("{name}: value"))).map(indent);
                lines.push(line.into());
            }
        }
    }
    lines.into_iter().map(|line| line + "\n").collect()
}

fn without_block_marker(line: &str) -> &str {
    let line = line.trim_end();
    [" >", " >-", " |", " |-"].iter().find_map(|marker| line.strip_suffix(marker)).unwrap_or(line)
}

pub(crate) fn indent(line: &str) -> usize {
    line.len() - line.trim_start().len()
}

pub(crate) fn without_secrets(text: &str) -> String {
    settings_in(text).filter(|line| !is_secret(line)).map(|line| without_logins(line) + "\n").collect()
}

/// Whether a setting or a comment holds a login. In a comment it may have no name.
pub(crate) fn has_login(line: &str) -> bool {
    let setting = line.trim_start_matches(['\u{feff}', ' ', '\t', '#', ';']);
    let is_token = |word: &str| word.len() >= 20 && word.contains(|c: char| c.is_ascii_digit());
    let is_noted = is_comment(line) && line.split(|c: char| !c.is_alphanumeric()).any(is_token);
    is_secret(setting) || without_logins(line) != line || is_noted
}

/// Whether a line gives a value to a name such as `_authToken`. A value or a table may have any word in it.
pub(crate) fn is_secret(line: &str) -> bool {
    let line = line.trim().to_ascii_lowercase().replace("keyring", "");
    let opens_block = line.starts_with('[') || line.ends_with([':', '[', '{']);
    let is_listed = Ecosystem::list(|it| it.logins.lines).any(|it| matches(it, &line)) && !line.contains("://");
    !opens_block && (is_listed || line.trim_start_matches('"').starts_with("//") || names_any(&line, SECRET_WORDS))
}

/// Whether a name has one of `words` in it. Names are a line's first word, and each word before a `=` or `:`.
fn names_any(line: &str, words: &[&str]) -> bool {
    let line = line.to_ascii_lowercase();
    let first = line.trim_start().split([' ', '\t', '=', ':']).next();
    let before = line.rsplit(['=', ':']).skip(1).filter_map(|part| part.split_whitespace().last());
    let mut names = first.into_iter().chain(before).filter(|name| !name.starts_with("//"));
    names.any(|name| words.iter().any(|word| name.contains(word)))
}

/// The files that settings need, such as a certificate authority's or a linker.
pub(crate) fn files_named_in(text: &str) -> impl Iterator<Item = &Path> {
    let words: Vec<_> = Ecosystem::list(|it| it.packages.file_words).chain(FILE_WORDS.iter().copied()).collect();
    let naming = settings_in(text).filter(move |line| names_any(line, &words));
    let words = naming.flat_map(|line| line.split(|c: char| c.is_whitespace() || "=\"',".contains(c)));
    words.filter(|word| word.starts_with('/') && !word.starts_with("//")).map(Path::new)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_copy_keeps_mirrors_and_drops_logins() {
        for (theirs, ours) in [
            (
                "\u{feff}//r.example/:_authToken=one\r\nregistry=https://me:two@r.example/\r\n_auth = three\r\n; four\r\n",
                "registry=https://r.example/\n",
            ),
            (
                "[registries.authors]\nindex = \"sparse+https://auth.example/keys/\"\ntoken = \"one\"\n",
                "[registries.authors]\nindex = \"sparse+https://auth.example/keys/\"\n",
            ),
            (
                "[global]\nextra-index-url =\n    https://me:one@r.example/simple\nkeyring-provider = import\n",
                "[global]\nextra-index-url =\n    https://r.example/simple\nkeyring-provider = import\n",
            ),
            ("[install]\nregistry = { url = \"https://r.example\", token = \"one\" }\n", "[install]\n"),
            ("npmRegistries:\n  //r.example:\n    npmAuthToken: one\n", "npmRegistries:\n  //r.example:\n"),
            ("BUNDLE_GEMS__EXAMPLE__COM: \"me:one\"\nBUNDLE_JOBS: \"2\"\n", "BUNDLE_JOBS: \"2\"\n"),
        ] {
            assert_eq!(without_secrets(theirs), ours);
        }
    }

    #[test]
    fn a_login_on_the_line_after_its_name_is_joined_to_it() {
        for folded in ["npmAuthToken: >-\n    one", "npmAuthToken:\r\n\r\n    one", "npmAuthToken: |\n    one"] {
            let text = unfolded(&format!("auth0:\n  {folded}\n  npmRegistryServer:\n    https://r.example\n"));
            assert_eq!(text, "auth0:\n  npmAuthToken: one\n  npmRegistryServer:\n    https://r.example\n");
        }
        let plain = "_auth=YQ==\n  fund=false\nauthors = [\n  \"me\",\n]\n";
        assert_eq!(unfolded(plain), plain);
    }

    #[test]
    fn a_login_is_told_by_its_name_even_in_a_comment() {
        for line in ["DB_PASS = \"one\"", "# //r.example/:_authToken=one", "; old token: one", "_authToken \"one\""] {
            assert!(has_login(line), "{line}");
        }
        for line in ["global-credential-providers = [\"cargo:token\"]", "  \"cargo:token\",", "# Ask for a token."] {
            assert!(!has_login(line), "{line}");
        }
    }

    #[test]
    fn only_files_that_a_tool_needs_are_followed() {
        let text = "cafile=/a.pem\n_.file = \"/home/me/.env\"\nlinker = \"/b\"\n";
        assert_eq!(Vec::from_iter(files_named_in(text)), ["/a.pem", "/b"].map(Path::new));
    }
}
