//! The lines of one side's files, read once however many findings quote them.

use std::cell::RefCell;
use std::collections::HashMap;
use std::rc::Rc;

use crate::Snapshot;
use crate::trace::Site;

/// A file's lines, less their indentation.
#[derive(Default)]
struct Text {
    lines: Vec<Rc<str>>,
    counts: HashMap<Rc<str>, usize>,
}

pub(super) struct Lines<'a> {
    snapshot: &'a dyn Snapshot,
    texts: RefCell<HashMap<String, Rc<Text>>>,
}

impl<'a> Lines<'a> {
    pub(super) fn new(snapshot: &'a dyn Snapshot) -> Self {
        Self { snapshot, texts: RefCell::default() }
    }

    fn text(&self, path: &str) -> Rc<Text> {
        let read = || {
            let mut text = Text::default();
            for line in self.snapshot.text(path).unwrap_or_default().lines().map(|line| Rc::from(line.trim())) {
                *text.counts.entry(Rc::clone(&line)).or_default() += 1;
                text.lines.push(line);
            }
            Rc::new(text)
        };
        self.texts.borrow_mut().entry(path.to_owned()).or_insert_with(read).clone()
    }

    pub(super) fn at(&self, site: &Site) -> Option<String> {
        Some(self.text(&site.file).lines.get((site.line as usize).checked_sub(1)?)?.to_string())
    }

    /// How many lines of the file read like this one.
    pub(super) fn count(&self, path: &str, line: &str) -> usize {
        self.text(path).counts.get(line).copied().unwrap_or(0)
    }

    /// Whether the file has a line here that it lacks on the other side.
    pub(super) fn exceeds(&self, other: &Self, path: &str) -> bool {
        let other = other.text(path);
        self.text(path).lines.iter().any(|line| !other.counts.contains_key(line))
    }
}
