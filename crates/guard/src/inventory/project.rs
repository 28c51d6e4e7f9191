//! What the project's own source defines. A file is parsed once, when a name in its text is first asked for.

use std::cell::{OnceCell, RefCell};
use std::collections::HashMap;

use proofrun_languages::paths::name_of;
use proofrun_languages::{Language, definitions};

use crate::{Change, Kind, Snapshot, classify};

pub(super) struct Project<'a> {
    change: &'a Change<'a>,
    base: Sources<'a>,
    head: Sources<'a>,
    found: RefCell<HashMap<String, Option<String>>>,
}

impl<'a> Project<'a> {
    pub(super) fn of(change: &'a Change<'a>) -> Self {
        let [base, head] = [change.base, change.head].map(|tree| Sources {
            tree,
            files: RefCell::default(),
            by_name: OnceCell::new(),
        });
        Self { change, base, head, found: RefCell::default() }
    }

    /// The line that defines a name in the change's source.
    pub(super) fn definition(&self, name: &str) -> Option<String> {
        let is_source = |path: &&str| Language::of(path).is_some() && classify(path) == Kind::Source;
        let find =
            || self.change.head.paths().into_iter().filter(is_source).find_map(|path| self.head.line(path, name));
        self.found.borrow_mut().entry(name.to_owned()).or_insert_with(find).clone()
    }

    /// The base's data file that a path in a test means, if no other file on either side has its name.
    pub(super) fn data_file(&self, path: &str) -> Option<String> {
        let name = Some(name_of(path)).filter(|name| name.contains('.'))?;
        let [only] = self.base.named(name) else { return None };
        let is_data = self.change.kind(only) == Kind::Golden && self.head.named(name).len() <= 1;
        is_data.then(|| self.change.base.text(only).unwrap_or_default())
    }

    /// Whether the change takes a name out of the source file that defined it.
    pub(super) fn has_moved(&self, name: &str) -> bool {
        let mut sources = self.change.paths.iter().filter(|path| self.change.kind(path) == Kind::Source);
        sources.any(|path| self.base.line(path, name).is_some() && self.head.line(path, name).is_none())
    }
}

struct Sources<'a> {
    tree: &'a dyn Snapshot,
    files: RefCell<HashMap<String, SourceFile>>,
    by_name: OnceCell<HashMap<String, Vec<String>>>,
}

/// Its text, and the line of each definition.
type SourceFile = (String, OnceCell<HashMap<String, u32>>);

impl Sources<'_> {
    /// The paths of the files that have this name.
    fn named(&self, name: &str) -> &[String] {
        let index = || {
            let mut by_name = HashMap::<_, Vec<_>>::new();
            self.tree
                .paths()
                .into_iter()
                .for_each(|path| by_name.entry(name_of(path).into()).or_default().push(path.into()));
            by_name
        };
        self.by_name.get_or_init(index).get(name).map_or(&[], Vec::as_slice)
    }

    fn line(&self, path: &str, name: &str) -> Option<String> {
        let mut files = self.files.borrow_mut();
        let read = || (self.tree.text(path).unwrap_or_default(), OnceCell::new());
        let (text, lines) = &*files.entry(path.into()).or_insert_with(read);
        let parse = || definitions(path, text).into_iter().rev().map(|it| (it.name, it.line)).collect();
        let line = *text.contains(name).then(|| lines.get_or_init(parse))?.get(name)?;
        text.lines().nth(line as usize - 1).map(Into::into)
    }
}
