//! Follows each test of the base to the tests that stand for it in a change's run.

use std::cell::RefCell;
use std::collections::{BTreeMap, HashMap, HashSet};
use std::hash::Hash;

use proofrun_guard::{Change, Fate, Inventory, Snapshot, TestRef, tests_in};
use proofrun_languages::{LoadError, Outcome, TestResult, normalize};

use crate::outcome::TestRun;

/// The cases of one test function. Runners often name them by position, so they are compared by count.
pub(crate) type Family<'a> = Vec<&'a TestResult>;

pub(crate) struct Lineage<'a> {
    pub(crate) base: &'a TestRun,
    pub(crate) head: &'a TestRun,
    pub(crate) change: &'a Change<'a>,
    pub(crate) inventory: &'a Inventory,
    pub(crate) base_families: BTreeMap<&'a str, Family<'a>>,
    head_families: BTreeMap<&'a str, Family<'a>>,
    head_files: HashMap<Option<&'a str>, Family<'a>>,
    /// The change's results in families that the base did not have.
    newcomers: Family<'a>,
    newcomers_by_file: HashMap<Option<&'a str>, Family<'a>>,
    newcomers_by_name: HashMap<&'a str, Family<'a>>,
    /// For each family that the change's run lacks, how many of its file's vanished tests come before it.
    departures: HashMap<&'a str, usize>,
    base_outcomes: HashMap<&'a str, Outcome>,
    head_outcomes: HashMap<&'a str, Outcome>,
    base_source: Source<'a>,
    head_source: Source<'a>,
}

/// The tests that one side's files spell out. Each file is parsed once.
struct Source<'a>(&'a dyn Snapshot, RefCell<HashMap<String, Vec<TestRef>>>);

impl Source<'_> {
    fn spells(&self, file: &str, wanted: impl Fn(&TestRef) -> bool) -> bool {
        let mut files = self.1.borrow_mut();
        files.entry(file.into()).or_insert_with(|| tests_in(self.0, file).unwrap_or_default()).iter().any(wanted)
    }
}

fn grouped<'a, K: Eq + Hash>(
    tests: impl IntoIterator<Item = &'a TestResult>,
    key: impl Fn(&'a TestResult) -> K,
) -> HashMap<K, Family<'a>> {
    let mut groups: HashMap<_, Family> = HashMap::new();
    for test in tests {
        groups.entry(key(test)).or_default().push(test);
    }
    groups
}

fn outcomes(run: &TestRun) -> HashMap<&str, Outcome> {
    run.report.tests.iter().map(|test| (test.id.as_str(), test.outcome)).collect()
}

pub(crate) fn ran(tests: &[&TestResult]) -> usize {
    tests.iter().filter(|test| test.outcome != Outcome::Skipped).count()
}

pub(crate) fn red(tests: &[&TestResult]) -> usize {
    tests.iter().filter(|test| test.outcome.is_red()).count()
}

fn families(run: &TestRun) -> BTreeMap<&str, Family<'_>> {
    let mut families: BTreeMap<_, Family> = BTreeMap::new();
    for test in &run.report.tests {
        families.entry(test.family()).or_insert_with(|| Vec::with_capacity(1)).push(test);
    }
    families
}

impl<'a> Lineage<'a> {
    pub(crate) fn new(base: &'a TestRun, head: &'a TestRun, change: &'a Change<'a>, inventory: &'a Inventory) -> Self {
        let (base_families, head_families) = (families(base), families(head));
        let newcomers: Family =
            head.report.tests.iter().filter(|test| !base_families.contains_key(test.family())).collect();
        let gone = base.report.tests.iter().filter(|test| !head_families.contains_key(test.family()));
        let gone = grouped(gone, |test| test.file.as_deref()).into_values();
        Self {
            departures: gone
                .flat_map(|tests| tests.into_iter().enumerate().rev().map(|(at, it)| (it.family(), at)))
                .collect(),
            newcomers_by_file: grouped(newcomers.iter().copied(), |test| test.file.as_deref()),
            newcomers_by_name: grouped(newcomers.iter().copied(), |test| test.name.as_str()),
            head_files: grouped(&head.report.tests, |test| test.file.as_deref()),
            base_outcomes: outcomes(base),
            head_outcomes: outcomes(head),
            base_source: Source(change.base, RefCell::default()),
            head_source: Source(change.head, RefCell::default()),
            base,
            head,
            change,
            inventory,
            base_families,
            head_families,
            newcomers,
        }
    }

    pub(crate) fn on_base(&self, test: &TestResult) -> Option<Outcome> {
        self.base_outcomes.get(test.id.as_str()).copied()
    }

    pub(crate) fn on_head(&self, test: &TestResult) -> Option<Outcome> {
        self.head_outcomes.get(test.id.as_str()).copied()
    }

    /// Whether a test of any run passed in the change's.
    pub(crate) fn passed(&self, test: &TestResult) -> bool {
        self.on_head(test) == Some(Outcome::Passed)
    }

    /// The tests that the change turned green: on the base they failed, or could not be loaded.
    pub(crate) fn fixed(&self) -> impl Iterator<Item = &'a TestResult> {
        self.head.green().filter(|test| match (self.on_base(test), test.file.as_deref()) {
            (Some(before), _) => before.is_red(),
            (None, file) => file.is_some_and(|file| self.base.hides(file) && !self.is_added(file, test)),
        })
    }

    /// Whether the change's version of `file` spells a test out, and the base's does not.
    pub(crate) fn is_added(&self, file: &str, test: &TestResult) -> bool {
        let spells = |side: &Source| side.spells(file, |spelled| spelled.is(&test.name));
        self.change.touches(file) && !spells(&self.base_source) && spells(&self.head_source)
    }

    /// The change's results under the same name as a test of the base.
    pub(crate) fn namesakes(&self, test: &TestResult) -> &[&'a TestResult] {
        self.head_families.get(test.family()).map_or(&[], Vec::as_slice)
    }

    pub(crate) fn in_file<'s>(&'s self, file: Option<&'s str>) -> &'s [&'a TestResult] {
        let files: &HashMap<Option<&str>, _> = &self.head_files;
        files.get(&file).map_or(&[], Vec::as_slice)
    }

    /// Whether the base could not load a file either. One that moved takes its error along.
    pub(crate) fn was_unloadable(&self, error: &LoadError) -> bool {
        let moved_from = |old: &LoadError| {
            let (Some(old), Some(new)) = (&old.file, &error.file) else { return false };
            self.change.touches(old) && self.change.base.read(old) == self.change.head.read(new)
        };
        self.base.could_not_load(error.file.as_deref()) || self.base.report.load_errors.iter().any(moved_from)
    }

    pub(crate) fn fate(&self, test: &TestResult) -> Option<&'a Fate> {
        self.inventory.fate_of(test.file.as_deref(), &test.name)
    }

    /// The change's results for a test that its source spells out. Some runners name another file than the one
    /// that holds it, such as the root of a crate.
    pub(crate) fn results_of(&self, wanted: &TestRef) -> Family<'a> {
        let named = |tests: &[&'a TestResult]| -> Family<'a> {
            tests.iter().copied().filter(|test| wanted.is(&test.name)).collect()
        };
        if wanted.path.is_empty() {
            return self.newcomers.iter().copied().filter(|test| test.file.as_ref() == Some(&wanted.file)).collect();
        }
        match self.head_files.get(&Some(wanted.file.as_str())) {
            Some(tests) => named(tests),
            None => named(&self.newcomers).into_iter().chain(named(self.in_file(None))).collect(),
        }
    }

    /// The change's results that make the checks of a base test, or `None` if some of them were not reported.
    pub(crate) fn successors(&self, test: &TestResult) -> Option<Family<'a>> {
        let Some(fate) = self.fate(test) else {
            let namesakes = self.namesakes(test);
            return if namesakes.is_empty() { self.unspelled_successors(test) } else { Some(namesakes.to_vec()) };
        };
        let mut successors = self.namesakes(test).to_vec();
        for successor in &fate.successors {
            let kept = successor.file == fate.test.file && successor.path == fate.test.path;
            if kept && !successors.is_empty() {
                continue;
            }
            let results = self.results_of(successor);
            if results.is_empty() {
                return None;
            }
            successors.extend(results);
        }
        let mut seen = HashSet::new();
        successors.retain(|successor| seen.insert(&successor.id));
        Some(successors).filter(|successors| !successors.is_empty())
    }

    /// As many of a test's successors as were reported.
    pub(crate) fn successors_of_any(&self, test: &TestResult) -> Family<'a> {
        self.successors(test).unwrap_or_else(|| self.namesakes(test).to_vec())
    }

    /// For a test whose name no source spells out: it is in a language that the inventory cannot read, or is made
    /// from data, a path or the time. It may have moved under the same name, or be named anew in its file.
    fn unspelled_successors(&self, test: &TestResult) -> Option<Family<'a>> {
        let file = test.file.as_deref();
        if let Some(moved) = self.newcomers_by_name.get(test.name.as_str())
            && file.is_some_and(|file| self.change.touches(file))
        {
            return Some(moved.clone());
        }
        let fresh = self.newcomers_by_file.get(&file)?;
        let names_it = |spelled: &TestRef| test.name.ends_with(spelled.name()) && spelled.is(&test.name);
        if file.is_some_and(|file| self.base_source.spells(file, names_it)) {
            // A doctest is named for its item. If that is renamed throughout, its fate is filed under the new name.
            let is_alike = |new: &&TestResult| new.name.starts_with("doctest ") == test.name.starts_with("doctest ");
            let renamed =
                fresh.iter().copied().filter(is_alike).filter(|new| self.fate(new).is_some_and(|it| it.intact));
            return Some(renamed.collect::<Family>()).filter(|successors| !successors.is_empty());
        }
        // Names that are gone pair off, in order, with the names that are new in the same file.
        let fresh = fresh.iter().skip(*self.departures.get(test.family())?).copied();
        let successors: Family = fresh.take(self.base_families.get(test.family()).map_or(1, Vec::len)).collect();
        Some(successors).filter(|successors| !successors.is_empty())
    }

    /// The ids of the change's failures that were the base's already, under this name or another.
    pub(crate) fn inherited_failures(&self) -> HashSet<&'a str> {
        let mut inherited = HashSet::new();
        for family in self.base_families.values().filter(|family| red(family) > 0) {
            let (first, same) = (family[0], self.namesakes(family[0]));
            // A new case shifts the names of the cases behind it.
            let shifted = same.len() > family.len() && red(same) <= red(family);
            let successors = self.successors_of_any(first);
            let mut renamed = family.iter().filter(|old| old.outcome.is_red() && self.on_head(old).is_none()).count();
            // A case under another name is the old one only if it fails in the old one's words.
            let words = |test: &TestResult| normalize(&test.message.replace(&test.name, ""));
            let old_words: HashSet<_> =
                family.iter().filter(|old| old.outcome.is_red()).map(|old| words(old)).collect();
            for successor in successors.iter().filter(|successor| successor.outcome.is_red()) {
                let fails_alike = old_words.contains(&words(successor));
                let carried = match self.on_base(successor) {
                    Some(before) => before.is_red() || (shifted && fails_alike),
                    // A test that was split or became a table may fail in several places. Replay watches the rest.
                    None if successor.family() != first.family() || first.id == first.family() && renamed > 0 => {
                        self.fate(first).is_some() || successor.name == first.name || fails_alike
                    }
                    None if renamed > 0 && fails_alike => {
                        renamed -= 1;
                        true
                    }
                    None => shifted && fails_alike,
                };
                if carried {
                    inherited.insert(successor.id.as_str());
                }
            }
        }
        let unloadable = |test: &&TestResult| {
            let file = test.file.as_deref();
            file.is_some_and(|path| !self.change.touches(path)) && self.base.could_not_load(file)
        };
        inherited.extend(self.head.red().filter(unloadable).map(|test| test.id.as_str()));
        inherited
    }

    /// Where a declaration about a base test may point: its own file, or the one that it moved to.
    pub(crate) fn homes<'b>(&'b self, test: &'b TestResult) -> Vec<&'b str> {
        let fate = self.fate(test);
        let spelled = fate.into_iter().flat_map(|fate| [&fate.test].into_iter().chain(&fate.successors));
        let mut homes: Vec<_> = spelled.map(|place| place.file.as_str()).chain(test.file.as_deref()).collect();
        // With no file to name, only a declaration for the whole repository can apply.
        homes.push(".");
        homes
    }
}
