//! A finding of the proof layer, in the short form that runs store and people read.

use std::fmt::{self, Display, Formatter};

use serde::{Deserialize, Serialize};

use crate::Code;

/// The most characters of each side of a mutant, and of a message, on a gap's one line.
const SOURCE_CHARS: usize = 60;
const MESSAGE_CHARS: usize = 200;
/// How many characters are kept before the first difference, where the start of a long line is cut.
const CONTEXT_CHARS: usize = 15;

/// Something about a change that its tests do not prove.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Gap {
    pub code: Code,
    pub file: Option<String>,
    pub line: Option<u32>,
    pub message: String,
    pub before: Option<String>,
    pub after: Option<String>,
}

impl Gap {
    pub const CODES: [Code; 4] =
        [Code::LineNotRun, Code::MutantSurvived, Code::UntestedCodeRemoved, Code::TestProvesNothing];

    /// `cart.py:6: `, or as much of that as is known.
    pub fn place(&self) -> String {
        let line = self.line.map(|line| format!(":{line}")).unwrap_or_default();
        self.file.as_ref().map(|file| format!("{}{line}: ", file.replace('\n', "\\n"))).unwrap_or_default()
    }

    /// One line, without the place. A mutant is shown as a diff.
    pub fn brief(&self) -> String {
        if self.code != Code::MutantSurvived {
            return excerpt(&characters(self.message.lines().next()), 0, MESSAGE_CHARS);
        }
        let [before, after] = [&self.before, &self.after].map(|source| characters(source.as_deref()));
        let same = before.iter().zip(&after).take_while(|(old, new)| old == new).count();
        let start = if before.len().max(after.len()) > SOURCE_CHARS { same.saturating_sub(CONTEXT_CHARS) } else { 0 };
        let [before, after] = [before, after].map(|source| {
            if source.is_empty() { "nothing".into() } else { format!("`{}`", excerpt(&source, start, SOURCE_CHARS)) }
        });
        format!("no test notices {before} → {after}")
    }
}

/// With each run of white space as one space.
fn characters(text: Option<&str>) -> Vec<char> {
    text.unwrap_or_default().split_whitespace().collect::<Vec<_>>().join(" ").chars().collect()
}

fn excerpt(text: &[char], start: usize, most: usize) -> String {
    let end = text.len().min(start + most);
    let mark = |is_cut: bool| is_cut.then_some(&'…');
    mark(start > 0).into_iter().chain(&text[start..end]).chain(mark(end < text.len())).collect()
}

impl Display for Gap {
    fn fmt(&self, formatter: &mut Formatter<'_>) -> fmt::Result {
        write!(formatter, "{}{} [{}]", self.place(), self.brief(), self.code)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn survivor(before: &str, after: &str) -> String {
        let (file, before, after) = (Some("a.py".into()), Some(before.into()), Some(after.into()));
        Gap { code: Code::MutantSurvived, file, line: Some(6), message: String::new(), before, after }.to_string()
    }

    #[test]
    fn a_mutant_takes_one_line_that_shows_where_it_differs() {
        assert_eq!(survivor("  a\n  b", ""), "a.py:6: no test notices `a b` → nothing [mutant-survived]");
        let long = |sign| format!("{} {sign} {}", "é".repeat(300), "x".repeat(300));
        let line = survivor(&long('<'), &long('>'));
        assert!(line.contains("é < x") && line.contains("é > x") && line.chars().count() < 180, "{line}");
    }
}
