//! Which of the test author's files the implementer must never meet.

use std::collections::BTreeSet;

use proofrun_engine::Suite;
use proofrun_git::{Change, Repo};
use proofrun_guard::{Kind, classify};

use crate::Result;

/// The held-out tests, and each new data file that is named after one of them, or that they alone name.
pub(crate) fn files(repo: &Repo, suite: &Suite, changes: &[Change]) -> Result<BTreeSet<String>> {
    let mut hidden: BTreeSet<String> = suite.hidden().map(Into::into).collect();
    let (data, code): (Vec<_>, Vec<_>) = changes.iter().partition(|change| classify(&change.path) == Kind::Golden);
    if hidden.is_empty() || data.is_empty() {
        return Ok(hidden);
    }
    let (mut secret, mut open) = (String::new(), String::new());
    for change in code {
        let bytes = repo.read(&suite.tree, &change.path)?.unwrap_or_default();
        let words = if hidden.contains(&change.path) { &mut secret } else { &mut open };
        words.extend([" ", &change.path, " ", &String::from_utf8_lossy(&bytes)]);
    }
    let is_secret = |path: &str| {
        let stem = path.rsplit('/').next().unwrap_or(path).split(['.', '@']).next().unwrap_or_default();
        // insta names a snapshot `file__test`.
        let names: Vec<_> = stem.split("__").filter(|name| !name.is_empty()).collect();
        names.iter().any(|name| mentions(&secret, name) && !mentions(&open, name))
    };
    let private = data.into_iter().filter(|change| change.old.is_none() && is_secret(&change.path));
    hidden.extend(private.map(|change| change.path.clone()));
    Ok(hidden)
}

fn mentions(text: &str, name: &str) -> bool {
    let is_in_word = |c: char| c.is_alphanumeric() || c == '_';
    text.match_indices(name)
        .any(|(at, _)| !text[..at].ends_with(is_in_word) && !text[at + name.len()..].starts_with(is_in_word))
}
