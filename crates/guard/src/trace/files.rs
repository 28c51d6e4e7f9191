//! One side of a change as the evaluator sees it: which file an import means, and each file as terms.

use std::cell::RefCell;
use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::rc::Rc;

use super::paths::Paths;
use super::signatures::Signatures;
use crate::lower::lower_among;
use crate::naming::Naming;
use crate::syntax::{Language, Parsed};
use crate::term::Term;
use crate::{Kind, Snapshot};

const SCRIPT_ENDINGS: &[&str] = &["js", "ts", "mjs", "cjs", "jsx", "tsx", "mts", "cts"];

pub(crate) struct Files<'a> {
    pub(crate) snapshot: &'a dyn Snapshot,
    pub(crate) paths: Paths<'a>,
    kind: &'a dyn Fn(&str) -> Kind,
    /// The files that have `setup` in their names, by folder.
    set_up: RefCell<HashMap<String, Vec<String>>>,
    /// For a data file that the change moved, the path that it had.
    pub(crate) moved: HashMap<String, String>,
    /// Likewise for folders of data files, less the part of the path that stayed.
    pub(crate) moved_folders: BTreeMap<String, String>,
    /// The data files that the other side has under no name. Their contents stand for them.
    pub(crate) unshared: BTreeSet<String>,
    /// Those of them that a test was seen to read.
    pub(crate) looked_into: RefCell<BTreeSet<String>>,
    /// With these, calls that pass the same values in different ways are one call.
    pub(crate) signatures: Option<&'a Signatures<'a>>,
    /// The files in which a run reported tests, source among them.
    pub(crate) reported: Option<&'a BTreeSet<String>>,
    namings: RefCell<HashMap<String, Rc<Naming>>>,
    parsed: RefCell<HashMap<String, Option<Rc<Parsed>>>>,
    lowered: RefCell<HashMap<String, Option<Term>>>,
}

pub(crate) fn folder_of(path: &str) -> &str {
    path.rsplit_once('/').map_or("", |(folder, _)| folder)
}

pub(crate) fn name_of(path: &str) -> &str {
    path.rsplit_once('/').map_or(path, |(_, name)| name)
}

/// `relative` as seen from `folder`, with `.` and `..` resolved.
pub(crate) fn join(folder: &str, relative: &str) -> String {
    let mut parts: Vec<&str> = Vec::new();
    for part in folder.split('/').chain(relative.split('/')) {
        match part {
            "" | "." => {}
            ".." => drop(parts.pop()),
            _ => parts.push(part),
        }
    }
    parts.join("/")
}

/// A file's folder and each one above it, the nearest first.
pub(crate) fn folders_above(path: &str) -> impl Iterator<Item = &str> {
    std::iter::successors(Some(folder_of(path)), |folder| (!folder.is_empty()).then(|| folder_of(folder)))
}

impl<'a> Files<'a> {
    pub(crate) fn new(snapshot: &'a dyn Snapshot, kind: &'a dyn Fn(&str) -> Kind, changed: &'a [String]) -> Self {
        Self {
            snapshot,
            paths: Paths::new(snapshot.paths(), changed),
            kind,
            set_up: RefCell::default(),
            moved: HashMap::new(),
            moved_folders: BTreeMap::new(),
            unshared: BTreeSet::new(),
            looked_into: RefCell::default(),
            signatures: None,
            reported: None,
            namings: RefCell::default(),
            parsed: RefCell::default(),
            lowered: RefCell::default(),
        }
    }

    pub(crate) fn kind(&self, path: &str) -> Kind {
        (self.kind)(path)
    }

    pub(super) fn naming(&self, path: &str) -> Rc<Naming> {
        let folder = folder_of(path);
        self.namings
            .borrow_mut()
            .entry(folder.to_owned())
            .or_insert_with(|| Naming::of(self.snapshot, folder).into())
            .clone()
    }

    /// Whether the file is test code that this side has, and so is looked into rather than named.
    pub(super) fn is_test_code(&self, path: &str) -> bool {
        self.paths.contains(path)
            && Language::of(path).is_some()
            && matches!(self.kind(path), Kind::Test | Kind::Support)
    }

    pub(super) fn lowered(&self, path: &str) -> Option<Term> {
        let read = || {
            let neighbours: Vec<Rc<Parsed>> =
                self.neighbours(path).into_iter().filter_map(|other| self.parsed(other)).collect();
            Some(lower_among(&*self.parsed(path)?, self.kind(path).is_suite(), &neighbours))
        };
        self.lowered.borrow_mut().entry(path.to_owned()).or_insert_with(read).clone()
    }

    pub(crate) fn parsed(&self, path: &str) -> Option<Rc<Parsed>> {
        self.parsed
            .borrow_mut()
            .entry(path.to_owned())
            .or_insert_with(|| Parsed::read(self.snapshot, path).map(Rc::new))
            .clone()
    }

    /// The files whose Go structs or Rust macros a file can use with no import, the nearest last.
    fn neighbours(&self, path: &str) -> Vec<&'a str> {
        if path.ends_with(".go") {
            return self.paths.in_folder(folder_of(path)).filter(|other| other.ends_with(".go")).collect();
        }
        let shares = |other: &&str| {
            let name = name_of(other);
            let suite = folder_of(if name == "mod.rs" { folder_of(other) } else { other });
            other.ends_with(".rs")
                && *other != path
                && path.starts_with(suite)
                && self.is_test_code(other)
                && (self.kind(other) == Kind::Support || name.contains("macro") || matches!(name, "mod.rs" | "main.rs"))
        };
        if path.ends_with(".rs") { self.paths.iter().filter(shares).collect() } else { Vec::new() }
    }

    fn ending_in<'s>(&'s self, ending: &'s str) -> impl Iterator<Item = &'a str> {
        let named = self.paths.named_like(ending);
        named.filter(move |path| path.strip_suffix(ending).is_some_and(|rest| rest.is_empty() || rest.ends_with('/')))
    }

    /// The files of a folder that a JavaScript runner is likely to load before any test.
    pub(super) fn set_up_in(&self, folder: &str) -> Vec<String> {
        let is_set_up =
            |path: &&str| path[folder.len()..].to_lowercase().contains("setup") && self.kind(path) == Kind::Support;
        let find = || self.paths.in_folder(folder).filter(is_set_up).map(Into::into).collect();
        self.set_up.borrow_mut().entry(folder.to_owned()).or_insert_with(find).clone()
    }

    /// The file of a Python module, or the folder of a package that has no `__init__.py`.
    pub(crate) fn python_module(&self, from: &str, dotted: &str) -> Option<String> {
        let name = dotted.trim_start_matches('.');
        let relative = name.replace('.', "/");
        let mut roots: Vec<&str> = folders_above(from).collect();
        if let Some(up) = (dotted.len() - name.len()).checked_sub(1) {
            roots = roots.get(up).copied().into_iter().collect();
        }
        let endings = [join(&relative, "__init__.py"), format!("{relative}.py")];
        let in_root = |root: &&str| {
            let mut places = endings.iter().map(|ending| join(root, ending));
            places.find(|path| self.ending_in(path).any(|found| found == path))
        };
        // A package's folder is not on the import path, so its `json.py` is not what `import json` finds.
        let importable =
            |root: &&str| name != dotted || root.is_empty() || !self.paths.contains(&join(root, "__init__.py"));
        let elsewhere = || {
            let outside_packages = |ending: &String| {
                let root = |path: &&str| !self.paths.contains(&join(&path[..path.len() - ending.len()], "__init__.py"));
                self.ending_in(ending)
                    .filter(root)
                    .min_by_key(|path| (self.kind(path).is_suite(), path.len()))
                    .map(String::from)
            };
            endings.iter().filter(|_| name == dotted).find_map(outside_packages)
        };
        let namespace = || {
            let holds_code = |folder: &String| self.paths.in_folder(folder).any(|path| path.ends_with(".py"));
            roots.iter().chain(&["src"]).map(|root| join(root, &relative)).find(holds_code)
        };
        roots.iter().filter(|root| importable(root)).find_map(in_root).or_else(elsewhere).or_else(namespace)
    }

    /// The file that a relative JavaScript import means.
    pub(crate) fn script_module(&self, from: &str, specifier: &str) -> Option<String> {
        let path = join(folder_of(from), specifier);
        let stem = path
            .rsplit_once('.')
            .filter(|(_, ending)| SCRIPT_ENDINGS.contains(ending))
            .map_or(&*path, |(stem, _)| stem);
        let guesses = [stem.to_owned(), join(stem, "index")];
        let guesses =
            guesses.iter().flat_map(|stem| SCRIPT_ENDINGS.iter().map(move |ending| format!("{stem}.{ending}")));
        std::iter::once(path.clone()).chain(guesses).find(|guess| self.paths.contains(guess))
    }

    /// The file that an import means if it goes through `imports` in `package.json`, or the usual alias of the sources.
    pub(super) fn aliased_module(&self, from: &str, specifier: &str) -> Option<String> {
        let manifests = folders_above(from).map(|folder| join(folder, "package.json"));
        let manifest = manifests.into_iter().find(|path| self.paths.contains(path))?;
        if let Some(rest) = specifier.strip_prefix("@/").or(specifier.strip_prefix("~/")) {
            return self
                .script_module(&manifest, &format!("src/{rest}"))
                .or_else(|| self.script_module(&manifest, rest));
        }
        let text = specifier.starts_with('#').then(|| self.snapshot.text(&manifest))??;
        let package: serde_json::Value = serde_json::from_str(&text).ok()?;
        package["imports"].as_object()?.iter().find_map(|(pattern, target)| {
            let filler = match pattern.split_once('*') {
                Some((start, end)) => specifier.strip_prefix(start)?.strip_suffix(end)?,
                None => (pattern == specifier).then_some("")?,
            };
            self.script_module(&manifest, &target.as_str()?.replace('*', filler))
        })
    }

    /// The test code that a Rust module of this name is, seen from `from`.
    pub(super) fn rust_module(&self, from: &str, name: &str) -> Option<String> {
        let own_folder = from.trim_end_matches(".rs");
        let files = if name == "super" || name == "crate" {
            let parent = format!("{}.rs", folder_of(from));
            vec![
                "mod.rs".to_owned(),
                "main.rs".to_owned(),
                format!("../{}", parent.rsplit('/').next().unwrap_or_default()),
            ]
        } else {
            vec![format!("{name}.rs"), format!("{name}/mod.rs")]
        };
        let folders = std::iter::once(own_folder).chain(folders_above(from));
        let mut guesses = folders.flat_map(|folder| files.iter().map(move |file| join(folder, file)));
        guesses.find(|guess| guess != from && self.is_test_code(guess))
    }

    pub(super) fn is_default_feature(&self, from: &str, feature: &str) -> bool {
        let manifest = folders_above(from).find_map(|folder| self.snapshot.text(&join(folder, "Cargo.toml")));
        let manifest: toml::Table = manifest.and_then(|text| text.parse().ok()).unwrap_or_default();
        let mut on = vec!["default"];
        let mut next = 0;
        while let Some(name) = on.get(next) {
            let more = manifest.get("features").and_then(|features| features.get(name)?.as_array());
            let more: Vec<&str> =
                more.into_iter().flatten().filter_map(toml::Value::as_str).filter(|name| !on.contains(name)).collect();
            on.extend(more);
            next += 1;
        }
        on.contains(&feature)
    }

    /// The folder of a Go package of this repository.
    pub(super) fn go_package(&self, from: &str, import: &str) -> Option<String> {
        let root = folders_above(from).find(|folder| self.paths.contains(&join(folder, "go.mod")))?;
        let manifest = self.snapshot.text(&join(root, "go.mod"))?;
        let module = manifest.lines().find_map(|line| line.strip_prefix("module "))?.trim();
        Some(join(root, import.strip_prefix(module)?))
    }

    /// The data file of the suite that a path written in `from` means, by the path that it had on the base.
    pub(super) fn data_file(&self, from: &str, written: &str) -> Option<String> {
        let ending = join("", written);
        let shared = |path: &&str| path.bytes().zip(from.bytes()).take_while(|(a, b)| a == b).count();
        let present =
            self.ending_in(&ending).filter(|path| self.paths.contains(path) && self.kind(path) == Kind::Golden);
        let path = present.max_by_key(shared)?;
        Some(self.moved.get(path).map_or(path, String::as_str).into())
    }
}
