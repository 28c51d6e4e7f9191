//! A git patch, laid out by file with line numbers.

use proofrun_display::escapes_shown;
use proofrun_model::{Code, Gap};
use serde::Serialize;

use crate::cut::opening;

const LINE_BYTES: usize = 500;
/// The most lines of one file, so that a generated file leaves room for the rest.
const FILE_LINES: usize = 1000;

/// Its counts are of the whole patch, however little of it is kept.
#[derive(Default, Serialize)]
pub(crate) struct Diff {
    files: Vec<File>,
    files_cut: usize,
    added: usize,
    removed: usize,
}

#[derive(Default, Serialize)]
struct File {
    path: String,
    /// What happened to it, other than to its lines.
    notes: Vec<String>,
    added: usize,
    removed: usize,
    lines: Vec<Line>,
    lines_cut: usize,
}

#[derive(Debug, PartialEq, Serialize)]
struct Line {
    kind: &'static str,
    old: Option<u32>,
    new: Option<u32>,
    text: String,
    /// What the tests do not prove about it.
    gaps: Vec<String>,
}

impl Diff {
    pub(crate) fn read(patch: &str, most_files: usize, most_lines: usize) -> Self {
        let (mut diff, mut room) = (Self::default(), most_lines);
        // Every line of a hunk starts with a mark, so no file's content can pass for this.
        for section in patch.strip_prefix("diff --git ").into_iter().flat_map(|rest| rest.split("\ndiff --git ")) {
            let is_listed = diff.files.len() < most_files;
            let file = File::read(section, if is_listed { room.min(FILE_LINES) } else { 0 });
            room -= file.lines.len();
            diff.added += file.added;
            diff.removed += file.removed;
            if is_listed {
                diff.files.push(file);
            } else {
                diff.files_cut += 1;
            }
        }
        diff
    }

    /// Marks the line that `gap` is about, if it is shown.
    pub(crate) fn mark(&mut self, gap: &Gap) {
        let file = self.files.iter_mut().find(|file| gap.file.as_ref() == Some(&file.path));
        let is_its = |line: &&mut Line| {
            let number = if gap.code == Code::UntestedCodeRemoved { line.old } else { line.new };
            number.is_some() && number == gap.line
        };
        if let Some(line) = file.and_then(|file| file.lines.iter_mut().find(is_its)) {
            line.gaps.push(gap.brief());
        }
    }

    /// About how many bytes it adds to a page.
    pub(crate) fn weight(&self) -> usize {
        let lines = self.files.iter().flat_map(|file| &file.lines);
        lines.map(|line| line.text.len() + 80).sum::<usize>() + self.files.len() * 300
    }
}

impl File {
    fn read(section: &str, room: usize) -> Self {
        let mut lines = section.lines().peekable();
        // Both names are the same but in a rename, whose own line follows.
        let names = lines.next().unwrap_or_default();
        let path = names.get(names.len() / 2 + 1..).unwrap_or(names).replacen("b/", "", 1);
        let mut file = Self { path, ..Self::default() };
        while let Some(header) = lines.next_if(|line| !line.starts_with("@@")) {
            file.read_header(header);
        }
        let (mut old, mut new) = (0, 0);
        for line in lines {
            let next = |number: &mut u32| Some(std::mem::replace(number, number.saturating_add(1)));
            let (kind, old, new, text) = match line.split_at_checked(1) {
                Some(("+", text)) => ("added", None, next(&mut new), text),
                Some(("-", text)) => ("removed", next(&mut old), None, text),
                Some((" ", text)) => ("same", next(&mut old), next(&mut new), text),
                Some(("@", _)) => {
                    let start = |word| line.split(' ').nth(word)?.get(1..)?.split(',').next()?.parse().ok();
                    (old, new) = (start(1).unwrap_or_default(), start(2).unwrap_or_default());
                    ("hunk", None, None, line)
                }
                _ => ("hunk", None, None, line),
            };
            file.added += usize::from(kind == "added");
            file.removed += usize::from(kind == "removed");
            if file.lines.len() < room {
                let text = escapes_shown(&opening(text, LINE_BYTES));
                file.lines.push(Line { kind, old, new, text, gaps: Vec::new() });
            } else {
                file.lines_cut += 1;
            }
        }
        file
    }

    fn read_header(&mut self, header: &str) {
        let notes = [("new file", "new"), ("deleted file", "deleted"), ("Binary files", "binary")];
        if let Some(path) = header.strip_prefix("rename to ") {
            self.path = path.into();
        } else if let Some(path) = header.strip_prefix("rename from ") {
            self.notes.push(format!("was {path}"));
        } else if header.starts_with("new mode") {
            self.notes.push(header.into());
        } else {
            self.notes
                .extend(notes.iter().find(|(start, _)| header.starts_with(start)).map(|(_, note)| (*note).into()));
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const PATCH: &str = "diff --git a/a b/c.py b/a b/c.py\nindex 1..2 100644\n--- a/a b/c.py\t\n+++ b/a b/c.py\t\n\
        @@ -7,2 +9,2 @@ def f():\n same\x1b[0m\n--- a/old\n+diff --git a/x b/x\n\\ No newline at end of file\n\
        diff --git a/é b/longer\nsimilarity index 100%\nrename from é\nrename to longer\n\
        diff --git a/logo.png b/logo.png\nnew file mode 100644\nBinary files /dev/null and b/logo.png differ\n";

    #[test]
    fn lines_are_numbered_and_content_never_passes_for_a_header() {
        let diff = Diff::read(PATCH, 9, 99);
        let files: Vec<_> = diff.files.iter().map(|file| (file.path.as_str(), file.notes.join(", "))).collect();
        assert_eq!(files, [("a b/c.py", "".into()), ("longer", "was é".into()), ("logo.png", "new, binary".into())]);
        let lines: Vec<_> = diff.files[0].lines.iter().map(|line| (line.old, line.new, line.text.as_str())).collect();
        assert_eq!(
            lines[1..4],
            [
                (Some(7), Some(9), "same\u{fffd}[0m"),
                (Some(8), None, "-- a/old"),
                (None, Some(10), "diff --git a/x b/x")
            ]
        );
    }

    #[test]
    fn what_is_cut_is_still_counted() {
        let diff = Diff::read(PATCH, 1, 2);
        assert_eq!((diff.added, diff.removed, diff.files_cut, diff.files[0].lines_cut), (1, 1, 2, 3));
    }
}
