//! A folder of the tree that is being looked at.

use std::collections::BTreeSet;
use std::ops::Bound;

use crate::{Ecosystem, Files, Invocation};

/// Folders that hold samples, test data or other people's code, and never a project of the repository's own.
const NOT_PROJECTS: &[&str] = &[
    "__fixtures__",
    "__tests__",
    "bench",
    "benches",
    "benchmark",
    "benchmarks",
    "build",
    "demo",
    "demos",
    "deps",
    "dist",
    "doc",
    "docs",
    "e2e",
    "example",
    "examples",
    "extern",
    "external",
    "fixture",
    "fixtures",
    "fuzz",
    "playground",
    "sample",
    "samples",
    "target",
    "template",
    "templates",
    "test",
    "test-data",
    "test_data",
    "testdata",
    "tests",
    "third-party",
    "third_party",
    "vendor",
    "vendored",
    "website",
];

pub(crate) struct Tree<'a> {
    files: &'a dyn Files,
    paths: BTreeSet<&'a str>,
}

impl<'a> Tree<'a> {
    pub(crate) fn new(files: &'a dyn Files) -> Self {
        Self { files, paths: files.paths().into_iter().collect() }
    }

    pub(crate) fn folder(&self, path: &str) -> Folder<'_> {
        Folder { tree: self, prefix: if matches!(path, "." | "") { String::new() } else { format!("{path}/") } }
    }
}

#[derive(Clone)]
pub(crate) struct Folder<'a> {
    tree: &'a Tree<'a>,
    /// Empty for the root, and otherwise ends in `/`.
    pub(crate) prefix: String,
}

impl<'a> Folder<'a> {
    pub(crate) fn path(&self) -> &str {
        self.prefix.strip_suffix('/').unwrap_or(".")
    }

    pub(crate) fn child(&self, path: &str) -> Self {
        Self { tree: self.tree, prefix: format!("{}{path}/", self.prefix) }
    }

    /// This folder and those above it, nearest first.
    pub(crate) fn upwards(&self) -> impl Iterator<Item = Self> + use<'a> {
        std::iter::successors(Some(self.clone()), |folder| {
            let path = folder.prefix.strip_suffix('/')?;
            Some(folder.tree.folder(path.rsplit_once('/').map_or(".", |(parent, _)| parent)))
        })
    }

    /// Every file below it, from it.
    pub(crate) fn files(&self) -> impl Iterator<Item = &'a str> + use<'a> {
        let prefix = self.prefix.clone();
        let from = self.tree.paths.range::<str, _>((Bound::Included(self.prefix.as_str()), Bound::Unbounded));
        from.map_while(move |path| path.strip_prefix(&prefix))
    }

    pub(crate) fn has(&self, name: &str) -> bool {
        self.tree.paths.contains(format!("{}{name}", self.prefix).as_str())
    }

    pub(crate) fn has_any(&self, names: &[&str]) -> bool {
        names.iter().any(|name| self.has(name))
    }

    /// Whether the path of some file starts with `start`.
    pub(crate) fn has_starting(&self, start: &str) -> bool {
        Self { tree: self.tree, prefix: format!("{}{start}", self.prefix) }.files().next().is_some()
    }

    /// Empty if the file is missing or is not text.
    pub(crate) fn text(&self, name: &str) -> String {
        let bytes = self.has(name).then(|| self.tree.files.read(&format!("{}{name}", self.prefix))).flatten();
        bytes.and_then(|bytes| proofrun_config::decode(&bytes)).unwrap_or_default()
    }

    /// A TOML or JSON file, or null. JSON's type serves for both, since a missing key of it reads as null.
    pub(crate) fn data(&self, name: &str) -> serde_json::Value {
        parse(name, &self.text(name)).unwrap_or_default()
    }

    /// What the project itself runs in this folder, with CI first.
    pub(crate) fn invocations(&self) -> impl Iterator<Item = &'a Invocation> + use<'a> {
        let path = self.prefix.trim_end_matches('/').to_owned();
        self.tree.files.invocations().iter().filter(move |run| run.folder == path)
    }

    /// The scripts in which a project says which tools it holds itself to, without their comments.
    pub(crate) fn automation(&self) -> String {
        let root = self.tree.folder(".");
        let workflows = root.child(".github/workflows");
        let named = ["Makefile", "justfile", "Justfile", ".gitlab-ci.yml", ".pre-commit-config.yaml"];
        let texts = workflows.files().map(|name| workflows.text(name)).chain(named.map(|name| root.text(name)));
        let all = texts.chain([self.text("Makefile")]).collect::<Vec<_>>().join("\n");
        all.lines().filter(|line| !line.trim_start().starts_with('#')).collect::<Vec<_>>().join("\n")
    }
}

pub(super) fn parse(name: &str, text: &str) -> Option<serde_json::Value> {
    if name.ends_with(".json") { serde_json::from_str(text).ok() } else { toml::from_str(text).ok() }
}

/// Whether a project in this folder would be one of the repository's own.
pub(crate) fn may_be_project(folder: &str) -> bool {
    !folder.split('/').any(|name| {
        name.starts_with(['.', '_']) && name != "."
            || name.contains("{{")
            || Ecosystem::list(|it| it.projects.foreign_folders)
                .chain(NOT_PROJECTS.iter().copied())
                .any(|known| known.eq_ignore_ascii_case(name))
    })
}

pub(crate) fn split(path: &str) -> (&str, &str) {
    path.rsplit_once('/').unwrap_or((".", path))
}
