//! Applies renames to the text of the base's tests. No line moves, so that findings keep their places.

use std::collections::HashSet;
use std::ops::Range;

use super::Renames;
use crate::syntax::{Language, Parsed, descendants, is_comment};
use crate::text::saved_like;
use crate::{Change, Memory, Snapshot};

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
    pub(crate) fn applied<'a>(&self, change: &Change<'a>) -> Renamed<'a> {
        let mut files = Memory::default();
        if !(self.names.is_empty() && self.crates.is_empty() && self.files.is_empty() && self.homes.is_empty()) {
            let code = || change.paths.iter().filter(|path| Language::of(path).is_some());
            let texts: Vec<String> = code().filter_map(|path| change.head.text(path)).collect();
            let kept: HashSet<&str> = texts.iter().flat_map(|text| text.lines()).map(str::trim).collect();
            for (path, parsed) in code().filter_map(|path| Some((path, Parsed::read(change.base, path)?))) {
                let redirected = splice(&parsed.source, self.redirect(change, path, &parsed));
                let text = self.rename(&Parsed::new(parsed.language, redirected), &kept);
                let saved = || saved_like(&change.base.read(path).unwrap_or_default(), &text);
                files.0.extend((text != parsed.source).then(|| (path.clone(), saved())));
            }
        }
        Renamed { base: change.base, files }
    }

    /// A line that the change still has word for word is left alone: its `get` is not the `get` that was renamed.
    fn rename(&self, parsed: &Parsed, kept: &HashSet<&str>) -> String {
        let text = &parsed.source;
        let is_part = |character: char| {
            character.is_alphanumeric()
                || character == '_'
                || (character == '-' && parsed.language == Language::PowerShell)
        };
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
            // Of strings, only the target of a patch and a doctest hold names.
            if is_text
                && !token.contains(">>>")
                && !(parsed.language == Language::Python && is_patch_target(parsed, node))
            {
                continue;
            }
            for word in token.split(|character| !is_part(character)).filter(|word| !word.is_empty()) {
                let start = node.start_byte() + (word.as_ptr() as usize - token.as_ptr() as usize);
                let range = start..start + word.len();
                let starts_a_path = parsed.language == Language::Rust
                    && text[range.end..].starts_with("::")
                    && !text[..start].ends_with("::");
                let renamed = self.crates.get(word).filter(|_| starts_a_path).or_else(|| self.names.get(word));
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

pub(super) fn is_patch_target(parsed: &Parsed, node: crate::syntax::Node) -> bool {
    let call = crate::syntax::ancestors(node).take(3).find(|outer| outer.kind() == "call");
    call.is_some_and(|call| {
        ["patch", "object", "setattr"].iter().any(|name| parsed.field(call, "function").ends_with(name))
    })
}
