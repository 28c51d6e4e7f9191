//! The tests that passed on the change, the likeliest to notice a fault in it first.

use std::cmp::Reverse;
use std::collections::{BTreeSet, HashMap, HashSet};
use std::time::Duration;

use proofrun_guard::{Kind, Snapshot};
use proofrun_languages::paths::stem;
use proofrun_languages::{Hit, Selection, TestResult, definitions, same_family};
use proofrun_model::TestId;

use super::sources::Sources;
use crate::evaluation::JudgeInput;
use crate::layers::list::Suites;
use crate::outcome::TestRun;
use crate::project::Component;

/// Beyond this many tests, a runner's pattern for their names gets too long.
pub(super) const MOST_NAMES: usize = 100;

/// A test with all its cases.
pub(super) struct Test<'a> {
    pub(super) component: Component<'a>,
    /// The command that starts its runner directly.
    pub(super) direct: Option<&'a String>,
    pub(super) results: Vec<&'a TestResult>,
    pub(super) is_new: bool,
    pub(super) requirement: Option<u32>,
    /// Its share of the suite's time.
    pub(super) time: Duration,
}

impl<'a> Test<'a> {
    pub(super) fn file(&self) -> Option<&'a str> {
        self.results[0].file.as_deref()
    }

    pub(super) fn id(&self) -> TestId {
        TestId { file: self.file().map(String::from), name: self.name().into() }
    }

    pub(super) fn family(&self) -> &'a str {
        self.results[0].family()
    }

    pub(super) fn name(&self) -> &'a str {
        let family = self.family();
        self.file().and_then(|file| family.strip_prefix(file)).unwrap_or(family).trim_start_matches("::")
    }

    /// Whether it is in this file or folder. One whose file is not known may be anywhere.
    fn is_in(&self, place: &str) -> bool {
        let is_below =
            |file: &str| file.strip_prefix(place).is_some_and(|rest| rest.is_empty() || rest.starts_with('/'));
        matches!(place, "" | ".") || self.file().is_none_or(is_below)
    }
}

/// Tests are known by their place in `all`.
pub(super) struct Tests<'a> {
    pub(super) all: Vec<Test<'a>>,
    by_name: HashMap<&'a str, Vec<usize>>,
    /// The name of every test that was reported, whatever became of it.
    reported: HashSet<&'a str>,
    /// The ids of those that fail without any mutant.
    pub(super) red: HashSet<&'a str>,
    /// How many tests each file has, those that are not in `all` too.
    sizes: HashMap<Option<&'a str>, usize>,
}

impl<'a> Tests<'a> {
    pub(super) fn of(input: &JudgeInput<'a>, suites: &'a Suites, sources: &Sources, only_new: bool) -> Self {
        let successors = input.inventory.fates.iter().flat_map(|fate| &fate.successors);
        let successors: HashSet<_> = successors.map(|test| (test.file.as_str(), test.name())).collect();
        let (mut all, mut sizes) = (Vec::<Test>::new(), HashMap::new());
        for &component in input.components {
            let Some(head) = suites.get(component.name()).map(|suite| &suite.head) else { continue };
            let (lineage, mut places) = (input.lineage(component, head), HashMap::new());
            let share = Duration::from_millis(head.ended.ran.millis) / head.report.tests.len().max(1) as u32;
            let is_new = |test: &TestResult| {
                let is_added = |file: &str| {
                    let is_moved = |(home, name): &(&str, &str)| *home == file && test.is_called(name);
                    lineage.is_added(file, test) && !successors.iter().any(is_moved)
                };
                !lineage.base_families.contains_key(test.family()) && test.file.as_deref().is_some_and(is_added)
            };
            for test in head.green() {
                let place = *places.entry(test.family()).or_insert_with(|| {
                    // A guard was not red on the base, so it counts as any other test.
                    let proves = input.required.iter().find(|it| !it.guard && test.is(&it.id));
                    let requirement = proves.map(|it| it.requirement);
                    let is_new = requirement.is_some() || is_new(test);
                    let direct = head.report.direct.as_ref();
                    all.push(Test {
                        component,
                        direct,
                        results: Vec::new(),
                        is_new,
                        requirement,
                        time: Duration::ZERO,
                    });
                    *sizes.entry(test.file.as_deref()).or_default() += 1;
                    all.len() - 1
                });
                all[place].results.push(test);
                all[place].time += share;
            }
        }
        let may_run = |test: &Test| {
            sources.files.iter().any(|source| {
                test.component.config.relative(&source.path).is_some()
                    || test.file().is_some_and(|file| same_family(file, &source.path))
            })
        };
        all.retain(|test| test.is_new || (!only_new && may_run(test)));
        let (names, mut scores) = (changed_names(input, sources), HashMap::new());
        all.sort_by_cached_key(|test| {
            let score = *scores
                .entry(test.file())
                .or_insert_with(|| test.file().map_or(0, |file| score(input, sources, &names, file)));
            let is_named = names.iter().any(|name| plain(test.name()).contains(&plain(name)));
            (Reverse(test.is_new), Reverse(score), test.file(), Reverse(is_named))
        });
        Self::indexed(all, sizes, suites)
    }

    /// Every test that passed in these runs. Each counts as new, so that no run stops at its first failure.
    pub(super) fn listed(runs: impl Iterator<Item = (Component<'a>, &'a TestRun)>, suites: &'a Suites) -> Self {
        let heads = suites.values().flat_map(|suite| &suite.head.report.tests);
        let mut sizes: HashMap<_, _> = heads.map(|test| (test.file.as_deref(), 0)).collect();
        let (mut all, mut places) = (Vec::<Test>::new(), HashMap::new());
        for (component, run) in runs {
            for test in run.green() {
                let place = *places.entry((component.name(), test.family())).or_insert_with(|| {
                    let (direct, time) = (run.report.direct.as_ref(), Duration::ZERO);
                    all.push(Test { component, direct, results: Vec::new(), is_new: true, requirement: None, time });
                    *sizes.entry(test.file.as_deref()).or_default() += 1;
                    all.len() - 1
                });
                all[place].results.push(test);
            }
        }
        Self::indexed(all, sizes, suites)
    }

    fn indexed(all: Vec<Test<'a>>, sizes: HashMap<Option<&'a str>, usize>, suites: &'a Suites) -> Self {
        let mut by_name: HashMap<_, Vec<_>> = HashMap::new();
        for (index, test) in all.iter().enumerate() {
            test.results.iter().for_each(|result| by_name.entry(result.name.as_str()).or_default().push(index));
        }
        let reported = suites.values().flat_map(|suite| &suite.head.report.tests).map(|test| test.name.as_str());
        let red = suites.values().flat_map(|suite| suite.replay.iter().chain([&suite.head])).flat_map(TestRun::red);
        Self { all, by_name, reported: reported.collect(), red: red.map(|test| test.id.as_str()).collect(), sizes }
    }

    pub(super) fn new_ones(&self) -> impl Iterator<Item = usize> {
        (0..self.all.len()).filter(|index| self.all[*index].is_new)
    }

    pub(super) fn time(&self, some: impl IntoIterator<Item = usize>) -> Duration {
        some.into_iter().map(|index| self.all[index].time).sum()
    }

    /// Those of `running` that a hit names.
    pub(super) fn named_by(&self, hit: &Hit, running: &BTreeSet<usize>) -> Vec<usize> {
        let Some(name) = &hit.test else { return Vec::new() };
        if hit.is_by_unknown_test() {
            return running.iter().copied().filter(|_| running.len() == 1).collect();
        }
        let is_there =
            |index: &usize| running.contains(index) && hit.place.as_ref().is_none_or(|it| self.all[*index].is_in(it));
        let has_name = |index: &usize| {
            let test = &self.all[*index];
            test.results.iter().any(|result| result.is_called(name))
        };
        match self.by_name.get(name.as_str()) {
            Some(exact) => exact.iter().copied().filter(is_there).collect(),
            None => running.iter().copied().filter(is_there).filter(has_name).collect(),
        }
    }

    /// Whether a hit names a test at all. It may be one that ran only because its file did.
    pub(super) fn is_named(&self, hit: &Hit) -> bool {
        hit.test.as_deref().is_some_and(|name| self.reported.contains(name))
    }

    /// Those of `running` that a hit which names none may have been for.
    pub(super) fn at(&self, place: Option<&str>, running: &BTreeSet<usize>) -> Vec<usize> {
        let there = running.iter().copied().filter(|index| place.is_some_and(|it| self.all[*index].is_in(it)));
        let there: Vec<_> = there.collect();
        if there.is_empty() { running.iter().copied().collect() } else { there }
    }

    /// These tests by name or, where that saves little, their whole files. Says which it is.
    pub(super) fn selection(&self, chosen: &[usize]) -> (Selection, bool) {
        let tests = || chosen.iter().map(|index| &self.all[*index]);
        let files: BTreeSet<_> = tests().map(Test::file).collect();
        if chosen.len() <= MOST_NAMES && chosen.len() * 2 <= files.iter().map(|file| self.sizes[file]).sum() {
            let name = |test: &Test| test.id();
            return (Selection::Tests(tests().map(name).collect()), true);
        }
        let is_whole = files.len() == self.sizes.len();
        let files: Option<Vec<_>> = files.into_iter().map(|file| file.map(String::from)).collect();
        (files.filter(|_| !is_whole).map_or(Selection::All, Selection::Files), false)
    }
}

/// The file of the base's tests that is the likeliest to notice a fault.
pub(super) fn likeliest_file(input: &JudgeInput, sources: &Sources) -> Option<String> {
    let names = changed_names(input, sources);
    input.record.test_files().into_iter().max_by_key(|file| score(input, sources, &names, file))
}

/// The last definition that starts above each changed line.
fn changed_names(input: &JudgeInput, sources: &Sources) -> BTreeSet<String> {
    let mut names = BTreeSet::new();
    for file in &sources.files {
        let defined = definitions(&file.path, &input.tree.text(&file.path).unwrap_or_default());
        for line in file.points().filter_map(|(_, point)| point.lines.first()) {
            let above = defined.iter().filter(|it| it.line <= *line).max_by_key(|it| it.line);
            names.extend(above.map(|it| it.name.clone()).filter(|name| name.len() > 2));
        }
    }
    names
}

/// Only the order in which tests are tried rests on this guess.
fn score(input: &JudgeInput, sources: &Sources, names: &BTreeSet<String>, file: &str) -> u32 {
    let text = input.tree.text(file).unwrap_or_default();
    let folder = |path: &str| path.rfind('/').map(|at| path[..at].to_owned());
    let any = |holds: &dyn Fn(&str) -> bool| u32::from(sources.files.iter().any(|source| holds(&source.path)));
    8 * u32::from(input.change.touches(file) && input.change.kind(file) != Kind::Golden)
        + 4 * any(&|source| plain(stem(file)).contains(&plain(stem(source))))
        + 3 * u32::from(names.iter().any(|name| text.contains(name)))
        + 2 * any(&|source| folder(source) == folder(file))
        + any(&|source| text.contains(stem(source)))
}

fn plain(name: &str) -> String {
    name.to_lowercase().replace(['_', '-', ' '], "")
}
