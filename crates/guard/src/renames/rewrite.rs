//! Applies renames to the text of the base's tests. No line moves, so that findings keep their places.

use std::collections::HashSet;
use std::ops::Range;

use proofrun_languages::Language;
use proofrun_languages::replay::Moves;
use proofrun_languages::tree::{Parsed, descendants, is_comment};

use super::Renames;
use crate::text::saved_like;
use crate::{Change, Kind, Memory, Snapshot};

/// The base, with the renames applied to the files that the change touches.
pub(crate) struct Renamed<'a> {
    base: &'a dyn Snapshot,
    files: Memory,
}

impl Snapshot for Renamed<'_> {
    fn paths(&self) -> Vec<&str> {
        self.base.paths()
    }

    fn read(&self, path: &str) -> Option<Vec<u8>> {
        self.files.read(path).or_else(|| self.base.read(path))
    }
}

pub(crate) fn splice(text: &str, mut edits: Vec<(Range<usize>, String)>) -> String {
    edits.sort_by_key(|(range, _)| (range.start, range.end));
    let mut out = String::with_capacity(text.len());
    let mut at = 0;
    for (range, replacement) in edits {
        if range.start >= at {
            out.extend([&text[at..range.start], &replacement]);
            at = range.end;
        }
    }
    out + &text[at..]
}

impl Renames {
    /// `None` if nothing has moved.
    pub(crate) fn moves<'a>(&'a self, change: &'a Change) -> Option<Moves<'a>> {
        (!self.files.is_empty() || !self.homes.is_empty()).then(|| Moves {
            files: &self.files,
            homes: &self.homes,
            base: change.base.paths().into_iter().collect(),
            head: change.head.paths().into_iter().collect(),
            text: Box::new(|path| change.head.text(path)),
        })
    }

    pub(crate) fn applied<'a>(&self, change: &Change<'a>) -> Renamed<'a> {
        let mut files = Memory::default();
        if !(self.names.is_empty() && self.packages.is_empty() && self.files.is_empty() && self.homes.is_empty()) {
            let code = || change.paths.iter().filter(|path| Language::of(path).is_some());
            let texts: Vec<String> = code().filter_map(|path| change.head.text(path)).collect();
            let kept: HashSet<&str> = texts.iter().flat_map(|text| text.lines()).map(str::trim).collect();
            let moves = self.moves(change);
            for (path, parsed) in code().filter_map(|path| Some((path, change.base.parsed(path)?))) {
                let moves = moves.as_ref().filter(|_| change.kind(path) != Kind::Source);
                let edits = moves.and_then(|moves| parsed.language.replay.redirect(&parsed, moves)).unwrap_or_default();
                let Some(redirected) = Parsed::new(path, splice(&parsed.source, edits)) else { continue };
                let text = self.rename(&redirected, &kept);
                let saved = || saved_like(&change.base.read(path).unwrap_or_default(), &text);
                files.0.extend((text != parsed.source).then(|| (path.clone(), saved())));
            }
        }
        Renamed { base: change.base, files }
    }

    /// A line that the change still has word for word is left alone: its `get` is not the `get` that was renamed.
    fn rename(&self, parsed: &Parsed, kept: &HashSet<&str>) -> String {
        let (text, replay) = (&parsed.source, parsed.language.replay);
        let is_kept = |at: usize| {
            let line = text[..at].rsplit('\n').next().unwrap_or_default().len();
            kept.contains(text[at - line..].lines().next().unwrap_or_default().trim())
        };
        let mut edits = Vec::new();
        let mut locals = Vec::new();
        let mut end = 0;
        for node in descendants(parsed.root()) {
            let token = parsed.text(node);
            let is_text = node.kind().contains("string");
            if node.start_byte() < end
                || !(node.child_count() == 0 || is_comment(node) || node.kind() == "string_content")
            {
                continue;
            }
            end = node.end_byte();
            if is_text && !replay.is_code(parsed, node) {
                continue;
            }
            for word in token.split(|character| !replay.is_in_names(character)).filter(|word| !word.is_empty()) {
                let start = node.start_byte() + (word.as_ptr() as usize - token.as_ptr() as usize);
                let range = start..start + word.len();
                let package =
                    self.packages.get(word).filter(|_| replay.names_package(&text[..start], &text[range.end..]));
                let renamed = package.or_else(|| self.names.get(word));
                // A variable of the test may share its name with the parameter that it is passed to.
                let is_variable = self.keywords.contains(word) && !text[range.end..].trim_start().starts_with('=');
                if let Some(new) = renamed.filter(|_| !is_kept(start) && !is_variable) {
                    edits.push((range, new.clone()));
                } else if node.kind() == "identifier"
                    && !text[..start].ends_with(['.', ':'])
                    && self.names.values().any(|new| new == word)
                {
                    locals.push((range, format!("{word}_")));
                }
            }
        }
        // A variable that already has the new name would hide what is renamed to it.
        let is_variable = |word: &str| ["=", ":="].iter().any(|sign| text.contains(&format!("{word} {sign} ")));
        let hides = |(range, _): &(Range<usize>, String)| {
            let word = &text[range.clone()];
            is_variable(word)
                && edits.iter().any(|(at, new)| {
                    new == word && !text[..at.start].ends_with('.') && !text[at.end..].starts_with('=')
                })
        };
        let locals: Vec<_> = locals.into_iter().filter(hides).collect();
        splice(text, edits.into_iter().chain(locals).collect())
    }
}
