//! A program that the project itself starts: in CI, in a task such as a Makefile's target, or as a pre-commit hook.

use std::collections::BTreeSet;

use regex::Regex;

use super::folder::Folder;
use crate::paths::{folders_above, name_of};
use crate::run::setup::quote;
use crate::settings::Role;

#[derive(Clone, Debug, Default)]
pub struct Invocation {
    /// The file that says so.
    pub file: String,
    /// The CI job or the task that it is part of.
    pub job: String,
    /// Where it starts. Empty for the repository's root.
    pub folder: String,
    /// Its variables as `NAME=value`, and then the command. What only CI knows is spelled `$VALUE`.
    pub words: Vec<String>,
    /// The name of the [`crate::settings::Tool`] that it starts.
    pub tool: Option<&'static str>,
    pub role: Option<Role>,
    /// For a hook, regexes for the files that it is given and for those that it is not.
    pub files: Option<String>,
    pub excluded: Option<String>,
    /// For a hook that installs its own tool, the release that it pins.
    pub version: Option<String>,
}

impl Invocation {
    /// The words after `command`, such as `cargo test`, whatever starts that.
    pub(crate) fn after(&self, command: &str) -> Option<&[String]> {
        let wanted: Vec<_> = command.split(' ').collect();
        let is_it = |words: &[String]| name_of(&words[0]) == wanted[0] && words[1..] == wanted[1..];
        let at = self.words.windows(wanted.len()).rposition(is_it)?;
        Some(&self.words[at + wanted.len()..])
    }

    pub(crate) fn has(&self, word: &str) -> bool {
        self.words.iter().any(|own| own == word)
    }

    /// The paths that a hook is limited to, among the folder's files with this ending. `None` if it takes them all.
    pub(crate) fn hook_paths(&self, folder: &Folder, ending: &str) -> Option<Vec<String>> {
        let [files, excluded] = [&self.files, &self.excluded].map(|text| Regex::new(text.as_ref()?).ok());
        let is_taken = |file: &&str| {
            let path = format!("{}{file}", folder.prefix);
            files.as_ref().is_none_or(|it| it.is_match(&path))
                && !excluded.as_ref().is_some_and(|it| it.is_match(&path))
        };
        let (taken, left): (Vec<_>, Vec<_>) = folder.files().filter(|file| file.ends_with(ending)).partition(is_taken);
        let mixed: BTreeSet<_> = left.iter().flat_map(|file| folders_above(file)).collect();
        let widest =
            taken.iter().map(|file| folders_above(file).filter(|it| !mixed.contains(it)).last().unwrap_or(file));
        (!left.is_empty()).then(|| BTreeSet::from_iter(widest).into_iter().map(String::from).collect())
    }
}

/// Each value that these options are given, as `--name value` or as `--name=value`.
pub(crate) fn values<'a>(words: &'a [String], options: &[&str]) -> Vec<&'a str> {
    let value = |(at, word): (usize, &'a String)| match word.split_once('=') {
        Some((name, value)) if options.contains(&name) => Some(value),
        _ => words.get(at + 1).filter(|_| options.contains(&word.as_str())).map(String::as_str),
    };
    words.iter().enumerate().filter_map(value).filter(|value| !value.contains('$')).collect()
}

/// Words as they are added to a command, each after a space.
pub(crate) fn spaced(words: impl IntoIterator<Item = impl AsRef<str>>) -> String {
    let is_plain = |word: &str| regex!(r"^[\w./=:,@+-]+$").is_match(word);
    let word = |word: &str| if is_plain(word) { format!(" {word}") } else { format!(" {}", quote(word)) };
    words.into_iter().map(|it| word(it.as_ref())).collect()
}
