//! The tree that is being looked at, and a folder of it.

use crate::{Ecosystem, Invocation};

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

/// The files that detection reads: a git tree, never a live folder. Paths are from the repository's root.
pub struct Files<'a> {
    /// Sorted.
    pub paths: Vec<&'a str>,
    pub read: Box<Reader<'a>>,
    /// What the project itself runs. The guard reads that, since it has the parsers for CI files and shell scripts.
    pub invocations: &'a [Invocation],
}

type Reader<'a> = dyn Fn(&str) -> Option<Vec<u8>> + 'a;

impl Files<'_> {
    pub(crate) fn folder(&self, path: &str) -> Folder<'_> {
        Folder { tree: self, prefix: if matches!(path, "." | "") { String::new() } else { format!("{path}/") } }
    }
}

#[derive(Clone)]
pub(crate) struct Folder<'a> {
    tree: &'a Files<'a>,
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
        let from = self.tree.paths.partition_point(|path| *path < prefix.as_str());
        self.tree.paths[from..].iter().map_while(move |path| path.strip_prefix(&prefix))
    }

    pub(crate) fn has(&self, name: &str) -> bool {
        self.tree.paths.binary_search(&format!("{}{name}", self.prefix).as_str()).is_ok()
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
        let bytes = self.has(name).then(|| (self.tree.read)(&format!("{}{name}", self.prefix))).flatten();
        bytes.and_then(|bytes| proofrun_config::decode(&bytes)).unwrap_or_default()
    }

    /// A TOML or JSON file, or null. JSON's type serves for both, since a missing key of it reads as null.
    pub(crate) fn data(&self, name: &str) -> serde_json::Value {
        parse(name, &self.text(name)).unwrap_or_default()
    }

    /// What the project itself runs in this folder, with CI first.
    pub(crate) fn invocations(&self) -> impl Iterator<Item = &'a Invocation> + use<'a> {
        let path = self.prefix.trim_end_matches('/').to_owned();
        self.tree.invocations.iter().filter(move |run| run.folder == path)
    }

    /// Gitignore patterns for those of these files and folders under whose names the project keeps nothing.
    pub(crate) fn untracked(&self, names: &[&str]) -> Vec<String> {
        names.iter().filter(|name| !self.has_starting(name)).map(|name| format!("/{}{name}", self.prefix)).collect()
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
