//! Finds the source files that a change moves, and the names that it renames or moves.

use std::collections::{BTreeMap, HashMap, HashSet};

use crate::definitions::{Definition, definitions, similarity, words};
use crate::syntax::{Language, Parsed};
use crate::trace::name_of;
use crate::{Change, Kind, Snapshot};

/// How many places to either side the successor of a file or a name is looked for.
const NEAR: usize = 100;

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
        let mut homes = HashMap::<&str, Vec<&String>>::new();
        for (home, found) in new.iter().filter(|(_, found)| found.top_level) {
            homes.entry(&found.name).or_default().push(home);
        }
        for (path, found) in old.iter().filter(|(_, found)| found.top_level) {
            let name = renames.names.get(&found.name).unwrap_or(&found.name);
            let file = renames.files.get(*path).unwrap_or(path);
            if let Some(homes) = homes.get(name.as_str()).filter(|homes| homes.binary_search(&file).is_err()) {
                renames.homes.insert(((*path).clone(), found.name.clone()), homes[0].clone());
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
    let [mut gone, mut new] = [only(before, after), only(after, before)];
    if new.len() > 2 * NEAR {
        [&mut gone, &mut new].into_iter().for_each(|side| side.sort_by(|a, b| name_of(&a.0).cmp(name_of(&b.0))));
    }
    let mut pairs = Vec::new();
    for ((old, then), (path, now)) in near(&gone, &new) {
        let same_name = old.rsplit('/').next() == path.rsplit('/').next();
        let score = if then == now { 1.0 } else { similarity(then, now) } + if same_name { 0.3 } else { 0.0 };
        let family = |path: &str| {
            Language::of(path).map(|language| if language.is_script() { Language::JavaScript } else { language })
        };
        pairs.extend((score >= 0.5 && family(old) == family(path)).then(|| (score, old.clone(), path.clone())));
    }
    best_first(pairs)
}

/// Each old with each new, or of very many with those at about the same place.
fn near<'a, T>(old: &'a [T], new: &'a [T]) -> impl Iterator<Item = (&'a T, &'a T)> {
    old.iter().enumerate().flat_map(move |(place, one)| {
        let start = (place * new.len() / old.len()).saturating_sub(NEAR).min(new.len().saturating_sub(2 * NEAR));
        new[start..].iter().take(2 * NEAR).map(move |other| (one, other))
    })
}

/// Pairs each old with at most one new, the most alike first.
fn best_first(mut pairs: Vec<(f64, String, String)>) -> BTreeMap<String, String> {
    pairs.sort_by(|a, b| b.0.total_cmp(&a.0));
    let mut chosen: BTreeMap<String, String> = BTreeMap::new();
    let mut taken = HashSet::new();
    for (_, old, new) in pairs {
        if !chosen.contains_key(&old) && taken.insert(new.clone()) {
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
    let [then, now] = [old, new].map(|side| {
        let mut named = HashMap::<&str, Vec<&Definition>>::new();
        side.iter().for_each(|(_, found)| named.entry(&found.name).or_default().push(found));
        named
    });
    let count = |side: &HashMap<&str, Vec<&Definition>>, of: &Definition| {
        side.get(of.name.as_str()).into_iter().flatten().filter(|found| found.sort == of.sort).count()
    };
    let fresh: Vec<&Definition> = new
        .iter()
        .map(|(_, found)| found)
        .filter(|found| uses.get(&found.name) > used.get(&found.name) && count(&now, found) > count(&then, found))
        .collect();
    let fading: Vec<&Definition> =
        old.iter().map(|(_, found)| found).filter(|found| uses.get(&found.name) < used.get(&found.name)).collect();
    let mut pairs = Vec::new();
    for (before, after) in
        near(&fading, &fresh).filter(|(before, after)| after.sort == before.sort && after.name != before.name)
    {
        let score = similarity(&before.words, &after.words);
        // The old name may stay as a thin alias of the new.
        let is_alias =
            |kept: &&Definition| kept.words.contains(&after.name) && similarity(&before.words, &kept.words) < score;
        let has_alias = || now.get(before.name.as_str()).into_iter().flatten().any(is_alias);
        if score >= 0.25 && (count(&now, before) < count(&then, before) || has_alias()) {
            pairs.push((score, before.name.clone(), after.name.clone()));
        }
    }
    best_first(pairs)
}
