//! Finds the source files that a change moves, and the names that it renames or moves.

use std::collections::{BTreeMap, HashMap, HashSet};

use proofrun_languages::Language;
use proofrun_languages::paths::name_of;
use proofrun_languages::replay::{Sort, is_local};
use proofrun_languages::tree::{Node, Parsed, ancestors, descendants, is_comment};

use crate::{Change, Kind, Snapshot};

/// How many places to either side the successor of a file or a name is looked for.
const NEAR: usize = 100;

#[derive(Default)]
pub(crate) struct Renames {
    /// Old name to new.
    pub(crate) names: BTreeMap<String, String>,
    /// Those of the old names that only parameters had.
    pub(crate) keywords: HashSet<String>,
    /// Old name to new, of the packages that tests import by name.
    pub(crate) packages: BTreeMap<String, String>,
    /// Old path to new, of source files.
    pub(crate) files: BTreeMap<String, String>,
    /// For a file of the base and a name that it no longer has, the file that now defines it.
    pub(crate) homes: BTreeMap<(String, String), String>,
}

type Sources<'a> = BTreeMap<&'a String, Parsed>;

/// A name that a source file defines, which tests may use.
struct Definition {
    name: String,
    sort: Sort,
    top_level: bool,
    /// The tokens of its text, by which it is known again under another name.
    words: HashSet<String>,
}

fn definitions(file: &Parsed) -> Vec<Definition> {
    let replay = file.language.replay;
    let tests = replay.test_items(file, file.root());
    let shipped = descendants(file.root())
        .filter(|node| node.is_named() && !tests.iter().any(|it| it.contains(&node.start_byte())));
    let definition = |node: Node| {
        let (sort, name, text) = replay.definition(file, node)?;
        let is_nested = || {
            is_local(node) || ancestors(node).any(|outer| ["class", "impl"].iter().any(|it| outer.kind().contains(it)))
        };
        let top_level = !matches!(sort, Sort::Parameter | Sort::Member) && !is_nested();
        Some(Definition { name: file.text(name).into(), sort, top_level, words: words(file, text) })
    };
    shipped.filter_map(definition).collect()
}

fn words(file: &Parsed, node: Node) -> HashSet<String> {
    let leaves = descendants(node).filter(|part| part.child_count() == 0 && !is_comment(*part));
    leaves.map(|part| file.text(part).to_owned()).collect()
}

/// The share of their tokens that two texts have in common.
fn similarity(left: &HashSet<String>, right: &HashSet<String>) -> f64 {
    left.intersection(right).count() as f64 / left.union(right).count().max(1) as f64
}

/// How often each word occurs in those files.
fn word_counts<'a>(snapshot: &dyn Snapshot, paths: impl Iterator<Item = &'a String>) -> HashMap<String, usize> {
    let mut counts = HashMap::new();
    for (language, text) in paths.filter_map(|path| Language::of(path).zip(snapshot.text(path))) {
        for word in text.split(|character| !language.replay.is_in_names(character)) {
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
            Language::of(path).zip(change.base.text(path)).is_some_and(|(it, text)| it.replay.may_hold_tests(&text))
        };
        let tests: Vec<&String> = suite.iter().chain(sources.iter().filter(holds_tests)).copied().collect();
        if tests.is_empty() {
            return Self::default();
        }
        let read = |snapshot: &dyn Snapshot| -> Sources {
            sources.iter().filter_map(|path| Some((*path, snapshot.parsed(path)?))).collect()
        };
        let (before, after) = (read(change.base), read(change.head));
        let mut renames =
            Self { files: moved_files(&before, &after), packages: renamed_packages(change), ..Self::default() };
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
            |name: &&String| old.iter().all(|(_, found)| found.name != **name || found.sort == Sort::Parameter);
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

fn renamed_packages(change: &Change) -> BTreeMap<String, String> {
    let name =
        |tree: &dyn Snapshot, path: &str| Language::all().find_map(|it| it.replay.package(path, &|| tree.text(path)));
    let names = change.paths.iter().filter_map(|path| name(change.base, path).zip(name(change.head, path)));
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
        let same_name = name_of(old) == name_of(path);
        let score = if then == now { 1.0 } else { similarity(then, now) } + if same_name { 0.3 } else { 0.0 };
        let family = |path: &str| Language::of(path).map(|language| language.family);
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
