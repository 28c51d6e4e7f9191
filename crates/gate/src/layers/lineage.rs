//! Follows each test of the base to the tests that stand for it in a change's run.

use std::collections::{BTreeMap, HashMap, HashSet};

use proofrun_guard::{Change, Fate, Inventory, TestRef};
use proofrun_runners::{Outcome, TestResult};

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
    base_outcomes: HashMap<&'a str, Outcome>,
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
        families.entry(test.family()).or_default().push(test);
    }
    families
}

impl<'a> Lineage<'a> {
    pub(crate) fn new(base: &'a TestRun, head: &'a TestRun, change: &'a Change<'a>, inventory: &'a Inventory) -> Self {
        let base_families = families(base);
        let mut head_files: HashMap<_, Family> = HashMap::new();
        for test in &head.report.tests {
            head_files.entry(test.file.as_deref()).or_default().push(test);
        }
        Self {
            newcomers: head.report.tests.iter().filter(|test| !base_families.contains_key(test.family())).collect(),
            base_outcomes: base.report.tests.iter().map(|test| (test.id.as_str(), test.outcome)).collect(),
            head_families: families(head),
            base,
            head,
            change,
            inventory,
            base_families,
            head_files,
        }
    }

    pub(crate) fn on_base(&self, test: &TestResult) -> Option<Outcome> {
        self.base_outcomes.get(test.id.as_str()).copied()
    }

    /// The change's results under the same name as a test of the base.
    pub(crate) fn namesakes(&self, test: &TestResult) -> &[&'a TestResult] {
        self.head_families.get(test.family()).map_or(&[], Vec::as_slice)
    }

    pub(crate) fn in_file(&self, file: Option<&'a str>) -> &[&'a TestResult] {
        self.head_files.get(&file).map_or(&[], Vec::as_slice)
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
        let own = self.head_files.iter().find(|(file, _)| **file == Some(&wanted.file));
        match own {
            Some((_, tests)) => named(tests),
            None => named(&self.newcomers).into_iter().chain(named(self.in_file(None))).collect(),
        }
    }

    /// The change's results that make the checks of a base test, or `None` if some of them were not reported.
    pub(crate) fn heirs(&self, test: &TestResult) -> Option<Family<'a>> {
        let Some(fate) = self.fate(test) else {
            let namesakes = self.namesakes(test);
            return if namesakes.is_empty() { self.unspelled_heirs(test) } else { Some(namesakes.to_vec()) };
        };
        let mut heirs = self.namesakes(test).to_vec();
        for successor in &fate.successors {
            let kept = successor.file == fate.test.file && successor.path == fate.test.path;
            if kept && !heirs.is_empty() {
                continue;
            }
            let results = self.results_of(successor);
            if results.is_empty() {
                return None;
            }
            heirs.extend(results);
        }
        let mut seen = HashSet::new();
        heirs.retain(|heir| seen.insert(&heir.id));
        Some(heirs).filter(|heirs| !heirs.is_empty())
    }

    /// As many of a test's heirs as were reported.
    pub(crate) fn heirs_of_any(&self, test: &TestResult) -> Family<'a> {
        self.heirs(test).unwrap_or_else(|| self.namesakes(test).to_vec())
    }

    /// For a test whose name no source spells out: it is in a language that the inventory cannot read, or is made
    /// from data, a path or the time. It may have moved under the same name, or be named anew in its file.
    fn unspelled_heirs(&self, test: &TestResult) -> Option<Family<'a>> {
        let file = test.file.as_deref();
        if file.is_some_and(|file| self.change.touches(file)) {
            let moved: Family = self.newcomers.iter().copied().filter(|new| new.name == test.name).collect();
            if !moved.is_empty() {
                return Some(moved);
            }
        }
        let spelled = |file| proofrun_guard::find_test(self.change.base, file, &test.name);
        if file.and_then(spelled).is_some_and(|spelled| test.name.ends_with(spelled.name())) {
            return None;
        }
        // Names that are gone pair off, in order, with the names that are new in the same file.
        let gone = self.base.report.tests.iter().filter(|old| old.file == test.file && self.namesakes(old).is_empty());
        let place = gone.take_while(|old| old.family() != test.family()).count();
        let fresh = self.newcomers.iter().copied().filter(|new| new.file == test.file);
        let heirs: Family = fresh.skip(place).take(self.base_families.get(test.family()).map_or(1, Vec::len)).collect();
        Some(heirs).filter(|heirs| !heirs.is_empty())
    }

    /// The ids of the change's failures that were the base's already, under this name or another.
    pub(crate) fn inherited_failures(&self) -> HashSet<&'a str> {
        let mut inherited = HashSet::new();
        for family in self.base_families.values().filter(|family| red(family) > 0) {
            let (first, same) = (family[0], self.namesakes(family[0]));
            // A new case shifts the names of the cases behind it.
            let shifted = same.len() > family.len() && red(same) <= red(family);
            let heirs = self.heirs_of_any(first);
            let mut renamed =
                family.iter().filter(|old| old.outcome.is_red() && !same.iter().any(|new| new.id == old.id)).count();
            for heir in heirs.iter().filter(|heir| heir.outcome.is_red()) {
                let carried = match self.on_base(heir) {
                    Some(before) => before.is_red() || shifted,
                    // A test that was split or became a table may fail in several places. Replay watches the rest.
                    None if heir.family() != first.family() || family.len() == 1 && renamed > 0 => true,
                    None if renamed > 0 => {
                        renamed -= 1;
                        true
                    }
                    None => shifted,
                };
                if carried {
                    inherited.insert(heir.id.as_str());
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
