//! Which files a tool's settings have it check.

use std::collections::BTreeMap;
use std::sync::LazyLock;

use globset::{GlobBuilder, GlobMatcher};
use regex::Regex;

use super::rules::{Effect, effect};
use super::setting::{OPERANDS, Setting};
use super::tools::Tool;

/// The shell's extended globs, such as `+(spec|test)`.
static EXTENDED: LazyLock<Regex> = LazyLock::new(|| Regex::new(r"([?*+@])\(([^()]*)\)").expect("the pattern is valid"));

pub(super) enum Pattern {
    Glob(GlobMatcher, bool),
    Regex(Regex),
}

impl Pattern {
    /// `None` if it cannot be understood.
    pub(super) fn new(text: &str, regex: bool) -> Option<Self> {
        let text = text.trim_start_matches("<rootDir>");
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
        let (including, regex) = match effect(setting.tool, &setting.key) {
            Some(Effect::Includes { regex }) if !measured && !setting.tool.measures() => (true, regex),
            Some(Effect::Excludes { regex }) if !measured => (false, regex),
            Some(Effect::Measures) if measured => (true, false),
            Some(Effect::Omits { regex }) if measured => (false, regex),
            _ => continue,
        };
        for text in setting.values.iter().flat_map(|value| patterns(setting, value, regex)) {
            let Some(pattern) = Pattern::new(text.trim_start_matches('!'), regex) else { continue };
            if including && !text.starts_with('!') {
                // To the compiler, `files` and `include` are one list.
                let list = if setting.tool == Tool::Tsc { "" } else { &setting.key };
                includes.entry(list).or_insert((Vec::new(), setting)).0.push(pattern);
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

fn patterns(setting: &Setting, value: &str, regex: bool) -> Vec<String> {
    let listed = !regex && !value.contains('{');
    let pieces = value
        .split(|character: char| listed && (character == ',' || character.is_whitespace()))
        .filter(|piece| !piece.is_empty());
    let as_path = |piece: &str| match setting.tool {
        Tool::Unittest if setting.key == OPERANDS && !piece.ends_with(".py") => {
            format!("{}{{,.py}}", piece.replace('.', "/"))
        }
        // A package or a module may be named as it is imported, and to coverage.py a leading `*` crosses folders.
        Tool::Coverage if setting.key.starts_with("source") && !piece.contains('/') && piece != "." => {
            format!("**/{}{{,.py}}", piece.replace('.', "/"))
        }
        Tool::Coverage => piece.strip_prefix("*/").map_or(piece.into(), |rest| format!("**/{rest}")),
        _ => piece.split("::").next().unwrap_or(piece).to_owned(),
    };
    pieces.map(as_path).collect()
}
