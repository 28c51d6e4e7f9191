//! Finds the source files that a change moves, and the names that it renames or moves.

use std::collections::{BTreeMap, HashMap, HashSet};

use crate::definitions::{Definition, definitions, similarity, words};
use crate::syntax::{Language, Parsed};
use crate::{Change, Kind, Snapshot};

#[derive(Default)]
pub(crate) struct Renames {
    /// Old name to new.
    pub(crate) names: BTreeMap<String, String>,
    /// Those of the old names that only parameters had.
    pub(crate) keywords: HashSet<String>,
    /// Old name to new, of Rust crates.
    pub(crate) crates: BTreeMap<String, String>,
    /// Old path to new, of source files.
    pub(crate) files: BTreeMap<String, String>,
    /// For a file of the base and a name that it no longer has, the file that now defines it.
    pub(crate) homes: BTreeMap<(String, String), String>,
}

type Sources<'a> = BTreeMap<&'a String, Parsed>;

/// How often each word occurs in those files.
fn word_counts<'a>(snapshot: &dyn Snapshot, paths: impl Iterator<Item = &'a String>) -> HashMap<String, usize> {
    let mut counts = HashMap::new();
    for text in paths.filter_map(|path| snapshot.text(path)) {
        let hyphens = text.contains("Should ");
        for word in text.split(|character: char| {
            !(character.is_alphanumeric() || character == '_' || (hyphens && character == '-'))
        }) {
            *counts.entry(word.to_owned()).or_default() += 1;
        }
    }
    counts
}

impl Renames {
    pub(crate) fn of(change: &Change) -> Self {
        let (sources, suite): (Vec<&String>, Vec<&String>) = change
            .paths
            .iter()
            .filter(|path| Language::of(path).is_some())
            .partition(|path| change.kind(path) == Kind::Source);
        let holds_tests = |path: &&&String| {
            let marks: &[&str] = if path.ends_with(".rs") { &["#[test]", "```", "cfg(test)"] } else { &[">>>"] };
            change.base.text(path).is_some_and(|text| marks.iter().any(|mark| text.contains(mark)))
        };
        let tests: Vec<&String> = suite.iter().chain(sources.iter().filter(holds_tests)).copied().collect();
        if tests.is_empty() {
            return Self::default();
        }
        let read = |snapshot| -> Sources {
            sources.iter().filter_map(|path| Some((*path, Parsed::read(snapshot, path)?))).collect()
        };
        let (before, after) = (read(change.base), read(change.head));
        let mut renames =
            Self { files: moved_files(&before, &after), crates: renamed_crates(change), ..Self::default() };
        let [old, new] = [&before, &after].map(|side| -> Vec<(&String, Definition)> {
            side.iter().flat_map(|(path, parsed)| definitions(parsed).into_iter().map(|found| (*path, found))).collect()
        });
        let moved_tests = sources.iter().filter(|path| renames.files.values().any(|new| new == **path)).copied();
        let uses = [
            word_counts(change.base, tests.iter().copied()),
            word_counts(change.head, tests.iter().copied().chain(moved_tests)),
        ];
        renames.names = renamed(&old, &new, &uses);
        let is_keyword =
            |name: &&String| old.iter().all(|(_, found)| found.name != **name || found.sort == "parameter");
        renames.keywords = renames.names.keys().filter(is_keyword).cloned().collect();
        for (path, found) in old.iter().filter(|(_, found)| found.top_level) {
            let name = renames.names.get(&found.name).unwrap_or(&found.name);
            let file = renames.files.get(*path).unwrap_or(path);
            let homes =
                || new.iter().filter(|(_, other)| other.top_level && other.name == *name).map(|(home, _)| *home);
            if let Some(home) = homes().next().filter(|_| homes().all(|home| home != file)) {
                renames.homes.insert(((*path).clone(), found.name.clone()), home.clone());
            }
        }
        renames
    }
}

fn renamed_crates(change: &Change) -> BTreeMap<String, String> {
    let name = |tree: &dyn Snapshot, path: &str| {
        let manifest: toml::Table = tree.text(path)?.parse().ok()?;
        let named = |table: &str| manifest.get(table)?.get("name")?.as_str();
        Some(named("lib").or(named("package"))?.replace('-', "_"))
    };
    let manifests = change.paths.iter().filter(|path| path.rsplit('/').next() == Some("Cargo.toml"));
    let names = manifests.filter_map(|path| name(change.base, path).zip(name(change.head, path)));
    names.filter(|(old, new)| old != new).collect()
}

fn moved_files(before: &Sources, after: &Sources) -> BTreeMap<String, String> {
    let only = |side: &Sources, other: &Sources| -> Vec<(String, HashSet<String>)> {
        let own = side.iter().filter(|(path, _)| !other.contains_key(**path));
        own.map(|(path, parsed)| ((*path).clone(), words(parsed, parsed.root()))).collect()
    };
    let (gone, new) = (only(before, after), only(after, before));
    let mut pairs = Vec::new();
    for ((old, then), (path, now)) in gone.iter().flat_map(|old| new.iter().map(move |new| (old, new))) {
        let same_name = old.rsplit('/').next() == path.rsplit('/').next();
        let score = if then == now { 1.0 } else { similarity(then, now) } + if same_name { 0.3 } else { 0.0 };
        let family = |path: &str| {
            Language::of(path).map(|language| if language.is_script() { Language::JavaScript } else { language })
        };
        pairs.extend((score >= 0.5 && family(old) == family(path)).then(|| (score, old.clone(), path.clone())));
    }
    best_first(pairs)
}

/// Pairs each old with at most one new, the most alike first.
fn best_first(mut pairs: Vec<(f64, String, String)>) -> BTreeMap<String, String> {
    pairs.sort_by(|a, b| b.0.total_cmp(&a.0));
    let mut chosen: BTreeMap<String, String> = BTreeMap::new();
    for (_, old, new) in pairs {
        if !chosen.contains_key(&old) && !chosen.values().any(|taken| *taken == new) {
            chosen.insert(old, new);
        }
    }
    chosen
}

/// A name is renamed if its definition gives way to a like one, and the tests use it less and the other more.
fn renamed(
    old: &[(&String, Definition)],
    new: &[(&String, Definition)],
    [used, uses]: &[HashMap<String, usize>; 2],
) -> BTreeMap<String, String> {
    let count = |side: &[(&String, Definition)], of: &Definition| {
        side.iter().filter(|(_, found)| found.name == of.name && found.sort == of.sort).count()
    };
    let fresh: Vec<&Definition> = new
        .iter()
        .map(|(_, found)| found)
        .filter(|found| uses.get(&found.name) > used.get(&found.name) && count(new, found) > count(old, found))
        .collect();
    let mut pairs = Vec::new();
    for (_, before) in old.iter().filter(|(_, found)| uses.get(&found.name) < used.get(&found.name)) {
        for after in fresh.iter().filter(|after| after.sort == before.sort && after.name != before.name) {
            let score = similarity(&before.words, &after.words);
            // The old name may stay as a thin alias of the new.
            let is_alias = |(_, kept): &(&String, Definition)| {
                kept.name == before.name
                    && kept.words.contains(&after.name)
                    && similarity(&before.words, &kept.words) < score
            };
            if score >= 0.25 && (count(new, before) < count(old, before) || new.iter().any(is_alias)) {
                pairs.push((score, before.name.clone(), after.name.clone()));
            }
        }
    }
    best_first(pairs)
}
