//! Which files a tool's settings have it check.

use std::collections::BTreeMap;
use std::sync::LazyLock;

use globset::{GlobBuilder, GlobMatcher};
use proofrun_languages::Language;
use proofrun_languages::settings::{Effect, Paths};
use regex::Regex;

use super::setting::Setting;

/// The shell's extended globs, such as `+(spec|test)`.
static EXTENDED: LazyLock<Regex> = LazyLock::new(|| Regex::new(r"([?*+@])\(([^()]*)\)").expect("the pattern is valid"));

pub(super) enum Pattern {
    Glob(GlobMatcher, bool),
    Regex(Regex),
}

impl Pattern {
    /// `None` if it cannot be understood.
    pub(super) fn new(text: &str, regex: bool) -> Option<Self> {
        // As in `<root>/tests`.
        let text = text.strip_prefix('<').and_then(|rest| rest.split_once('>')).map_or(text, |(_, rest)| rest);
        if regex {
            return Regex::new(&text.replace("\\/", "/")).ok().map(Self::Regex);
        }
        let text = text.trim_start_matches("./").trim_end_matches("...").trim_matches('/');
        let braces = EXTENDED.replace_all(text, |found: &regex::Captures| {
            format!("{{{}{}}}", found[2].replace('|', ","), if "?*".contains(&found[1]) { "," } else { "" })
        });
        let glob = if ["", "."].contains(&text) { "**" } else { &braces };
        let glob = GlobBuilder::new(glob).literal_separator(true).empty_alternates(true).build().ok()?;
        Some(Self::Glob(glob.compile_matcher(), !text.contains('/')))
    }

    /// Whether it takes the file or a folder above it. A glob with no slash fits a name at any depth.
    pub(super) fn takes(&self, path: &str) -> bool {
        match self {
            Self::Regex(regex) => regex.is_match(path) || regex.is_match(&format!("/{path}")),
            Self::Glob(glob, anywhere) => {
                let mut above = path.match_indices('/').map(|(at, _)| &path[..at]).chain([path]);
                above.any(|part| glob.is_match(part)) || (*anywhere && path.split('/').any(|name| glob.is_match(name)))
            }
        }
    }
}

/// For each of `files`, a setting that keeps the tool from it, if there is one. With `measured`, it is from their
/// coverage.
pub(super) fn hidden<'a>(settings: &[&'a Setting], files: &[&str], measured: bool) -> Vec<Option<&'a Setting>> {
    let mut hidden = vec![None; files.len()];
    let mut includes: BTreeMap<&str, (Vec<Pattern>, &Setting)> = BTreeMap::new();
    for setting in settings.iter().filter(|setting| setting.scope.is_empty()) {
        let (including, paths) = match setting.effect {
            Some(Effect::Includes(paths)) if !measured && !setting.tool.measures => (true, *paths),
            Some(Effect::Excludes(paths)) if !measured => (false, *paths),
            Some(Effect::Measures(paths)) if measured => (true, *paths),
            Some(Effect::Omits(paths)) if measured => (false, *paths),
            _ => continue,
        };
        let regex = paths == Paths::Regex;
        let pieces = setting.values.iter().flat_map(|value| {
            let is_list = !regex && !value.contains('{');
            value.split(move |c: char| is_list && (c == ',' || c.is_whitespace()))
        });
        for text in pieces.filter(|piece| !piece.is_empty()).map(|piece| glob(piece, paths)) {
            let Some(pattern) = Pattern::new(text.trim_start_matches('!'), regex) else { continue };
            if including && !text.starts_with('!') {
                includes.entry(&setting.key).or_insert((Vec::new(), setting)).0.push(pattern);
                continue;
            }
            for (slot, _) in hidden.iter_mut().zip(files).filter(|(_, file)| pattern.takes(file)) {
                *slot = (including || !text.starts_with('!')).then_some(*setting);
            }
        }
    }
    for (patterns, setting) in includes.values() {
        let taken: Vec<bool> = files.iter().map(|file| patterns.iter().any(|pattern| pattern.takes(file))).collect();
        // A list that takes nothing is about built files, or has been misread. If not, the run says so.
        for (slot, _) in hidden.iter_mut().zip(&taken).filter(|(_, this)| !**this && taken.contains(&true)) {
            *slot = Some(*setting);
        }
    }
    hidden
}

/// The pattern for what a setting names.
pub(super) fn glob(text: &str, paths: Paths) -> String {
    // A test's id names its file first.
    let text = text.split("::").next().unwrap_or(text);
    match (paths, text.strip_prefix("*/")) {
        (Paths::Module, _) if !text.contains('/') && text != "." && Language::of(text).is_none() => {
            format!("**/{}{{,.*}}", text.replace('.', "/"))
        }
        (Paths::Wildcard, Some(rest)) => format!("**/{rest}"),
        _ => text.into(),
    }
}
