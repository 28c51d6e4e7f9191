//! How each new test fares on the base, and whether it proves anything.

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use proofrun_guard::{Change, Kind, Snapshot, find_test};
use proofrun_languages::paths::name_of;
use proofrun_languages::{Mutant, definitions, is_manifest, is_supported, names};
use proofrun_model::{Code, Finding, NewTest, OnBase, Proof};

use super::coverage::Coverage;
use super::mutants::Trials;
use super::ranking::{Test, Tests};
use super::runner::{Results, Runner};
use super::sources::{File, Sources, project_sources};
use crate::error::Step;
use crate::evaluation::JudgeInput;
use crate::outcome::TestRun;
use crate::tree::Tree;

/// What the mutants showed.
pub(super) struct Evidence<'a> {
    pub(super) sources: &'a Sources,
    pub(super) tests: &'a Tests<'a>,
    pub(super) coverage: &'a Coverage,
    pub(super) trials: &'a Trials,
    /// A run of some of the new tests on the base's source.
    pub(super) on_base: Option<&'a TestRun>,
}

/// A new test that noticed no mutant.
struct Suspect<'a> {
    index: usize,
    test: &'a Test<'a>,
    line: Option<u32>,
    /// The mutants that it passed with.
    missed: Vec<(&'a File, &'a Mutant)>,
}

/// With `only_tests`, the change is meant to add nothing else, so each new test has to notice some mutant.
pub(super) fn find(
    runner: &mut Runner,
    input: &JudgeInput,
    evidence: &Evidence,
    only_tests: bool,
    proof: &mut Proof,
) -> Step<Vec<Finding>> {
    let Evidence { sources, tests, coverage, trials, .. } = *evidence;
    let new: Vec<_> = tests.new_ones().collect();
    let suspect = |&index: &usize| {
        let (test, missed) = (&tests.all[index], trials.missed_by(index, sources, coverage)?);
        let line = test.file().and_then(|file| find_test(input.tree, file, &test.results[0].name)).map(|it| it.line);
        Some(Suspect { index, test, line, missed })
    };
    let is_known = |index: &&usize| sources.files.is_empty() || coverage.ran.contains(*index);
    let suspects: BTreeMap<_, _> = new.iter().filter(is_known).filter_map(suspect).map(|it| (it.index, it)).collect();
    // An acceptance test was seen to fail on the base when it was written.
    let is_accepted = |index: &usize| tests.all[*index].requirement.is_some() && !suspects.contains_key(index);
    let unseen: Vec<_> = new.iter().copied().filter(|index| !is_accepted(index)).collect();
    let base_tree = base_with_new_tests(input).filter(|_| !only_tests);
    let on_base = match &base_tree {
        Some(tree) => {
            let is_told = |index: &usize| evidence.on_base.is_some_and(|run| tells_of(run, &tests.all[*index]));
            let (told, untold): (Vec<_>, Vec<_>) = unseen.into_iter().partition(is_told);
            let mut results = run_on(runner, input, tree, tests, &untold)?;
            evidence.on_base.into_iter().for_each(|run| results.take(tests, &told, run));
            results
        }
        None => Results { passed: new.iter().copied().collect(), ..Results::default() },
    };
    let state = |index: &usize| match on_base.passed.contains(index) {
        true => OnBase::Green,
        false if on_base.failed.contains(index) || on_base.unloaded.contains(index) || is_accepted(index) => {
            OnBase::Red
        }
        false => OnBase::Unknown,
    };
    proof.new_tests.extend(new.iter().map(|index| {
        let test = &tests.all[*index];
        NewTest { id: test.id(), on_base: state(index) }
    }));

    let (mut findings, mut idle) = (Vec::new(), Vec::new());
    let failed_on_base = |suspect: &Suspect| on_base.failed.contains(&suspect.index);
    for suspect in suspects.values() {
        let reaches = |point| coverage.reached.get(&point).is_some_and(|reach| reach.surely.contains(&suspect.index));
        if !coverage.reached.keys().any(|point| reaches(*point)) {
            idle.push(suspect);
        } else if suspect.missed.iter().any(|(file, mutant)| reaches(file.first_point + mutant.point))
            && (only_tests || state(&suspect.index) == OnBase::Red)
            && !(failed_on_base(suspect) && suspect.may_test_an_unbroken_line(evidence))
        {
            let how = if only_tests { "" } else { " is red on the base, and yet" };
            findings.push(suspect.finding(&format!("{how} passes whichever way the code that it runs is broken")));
        }
    }
    let Some(project) = (!idle.is_empty()).then(|| project_sources(input)).flatten() else { return Ok(findings) };
    let values = unbroken_values(&project, evidence);
    let others = input.tree.files().filter(|path| !is_supported(path));
    let others: BTreeSet<_> = others.flat_map(|path| path.split('/')).collect();
    idle.retain(|suspect| {
        // One with no code of its own is an example in a comment.
        let (names, words) = (suspect.names(input, false), suspect.names(input, true));
        let names_a_file = words.difference(&names).any(|string| others.contains(name_of(string)));
        !names.is_empty() && words.is_disjoint(&values) && (failed_on_base(suspect) || !names_a_file)
    });
    // One that turns green without the changed source is about something else.
    let red: Vec<_> = idle.iter().filter(|it| failed_on_base(it)).map(|it| it.index).collect();
    let tree = without_source(input);
    if base_tree.is_some_and(|base| !base.differences(&tree).is_empty()) {
        let green = run_on(runner, input, &tree, tests, &red)?.passed;
        idle.retain(|suspect| !green.contains(&suspect.index));
    }
    runner.is_direct |= sources.files.is_empty() && tests.all.iter().any(|test| test.direct.is_some());
    findings.extend(run_no_code(runner, input, &project, tests, &idle)?);
    Ok(findings)
}

impl Suspect<'_> {
    /// Whether its failure on the base may lie in a changed line that no mutant broke, such as a regular expression, or
    /// in code that is gone. If it calls a new function, it may have failed only for want of that.
    fn may_test_an_unbroken_line(&self, Evidence { sources, coverage, .. }: &Evidence) -> bool {
        let telling = self.missed.iter().filter(|(_, mutant)| !mutant.is_stub && !mutant.is_boundary);
        let broken: BTreeSet<_> = telling.map(|(file, mutant)| file.first_point + mutant.point).collect();
        let is_run = |id: &usize| {
            coverage
                .reached
                .get(id)
                .is_some_and(|it| it.surely.contains(&self.index) || it.perhaps.contains(&self.index))
        };
        let run: Vec<_> = sources.files.iter().flat_map(File::points).filter(|(id, _)| is_run(id)).collect();
        let changed = || run.iter().filter(|(_, point)| !point.lines.is_empty());
        changed().all(|(_, point)| !point.is_named_function)
            && (changed().any(|(id, _)| !broken.contains(id)) || run.iter().any(|(_, point)| point.has_lost_code))
    }

    /// The identifiers in it, and with `strings` those too.
    fn names(&self, input: &JudgeInput, strings: bool) -> BTreeSet<String> {
        let Some(file) = self.test.file().filter(|_| self.line.is_some()) else { return BTreeSet::new() };
        names(file, &input.tree.text(file).unwrap_or_default(), self.line, strings)
    }

    fn finding(&self, why: &str) -> Finding {
        Finding::new(Code::TestProvesNothing, format!("`{}`{why}", self.test.name()))
            .file(self.test.file())
            .line(self.line)
            .requirement(self.test.requirement)
            .help("call the code, and assert on what it returns or does")
    }
}

/// The base's source with the change's tests and dependencies. `None` if that is the change itself.
pub(super) fn base_with_new_tests(input: &JudgeInput) -> Option<Tree> {
    let (base, paths) = (&input.session.project.base, &input.change.paths);
    let mut files = input.record.test_files();
    files.extend(paths.iter().filter(|path| input.change.kind(path) == Kind::Test).cloned());
    let backwards = Change::new(input.tree, base, paths.clone()).with_test_files(files);
    let mut tree = base.edited(proofrun_guard::replay(&backwards, &|_| false).unwrap_or_default());
    for path in paths.iter().filter(|path| is_manifest(path) || input.change.kind(path).is_suite()) {
        tree.set(path, input.tree.get(path));
    }
    let differs = |path: &String| tree.read(path) != input.tree.read(path);
    paths.iter().any(differs).then_some(tree)
}

fn tells_of(run: &TestRun, test: &Test) -> bool {
    run.could_not_load(test.file()) || run.report.tests.iter().any(|result| result.family() == test.family())
}

fn without_source(input: &JudgeInput) -> Tree {
    let mut tree = input.tree.clone();
    for path in input.change.paths.iter().filter(|path| is_supported(path) && input.change.kind(path) == Kind::Source) {
        tree.set(path, input.session.project.base.get(path));
    }
    tree
}

/// `tree` has the base's source.
fn run_on(runner: &mut Runner, input: &JudgeInput, tree: &Tree, tests: &Tests, chosen: &[usize]) -> Step<Results> {
    if chosen.is_empty() {
        return Ok(Results::default());
    }
    // Output that was built or installed from the change's source must not stand in for the base's, nor the reverse.
    let afresh = runner.may_run_a_copy()
        || input.components.iter().any(|component| component.config.build.is_some() && !component.compiles());
    let is_shown = match afresh {
        true => runner.in_time(|workspace| workspace.show_other_tests(tree))?.is_ok(),
        false => runner.show(tree, false)?.is_ok(),
    };
    let results = if is_shown { runner.run(tests, chosen, None, Duration::MAX)? } else { Results::default() };
    if afresh {
        runner.workspace.show_base()?;
    }
    Ok(results)
}

/// The names of what a test can check without running a function or meeting a mutant: constants and types.
fn unbroken_values(project: &[(String, String)], evidence: &Evidence) -> BTreeSet<String> {
    let mutants =
        evidence.sources.files.iter().flat_map(|file| file.mutants().map(move |(id, it)| (id, &file.path, it.line)));
    let mutated: BTreeSet<_> =
        mutants.filter(|(id, ..)| evidence.coverage.mutants.contains(id)).map(|(_, path, line)| (path, line)).collect();
    let defined = project.iter().flat_map(|(path, text)| definitions(path, text).into_iter().map(move |it| (path, it)));
    defined
        .filter(|(path, it)| !it.is_function && !mutated.contains(&(*path, it.line)))
        .map(|(_, it)| it.name)
        .collect()
}

/// Marks every function of the project, to see whether tests that run none of the changed files run any other.
fn run_no_code(
    runner: &mut Runner,
    input: &JudgeInput,
    project: &[(String, String)],
    tests: &Tests,
    idle: &[&Suspect],
) -> Step<Vec<Finding>> {
    if idle.is_empty() {
        return Ok(Vec::new());
    }
    let (everything, mut findings) = (Sources::functions_of(project), Vec::new());
    let together = Coverage::of(runner, input, &everything, tests, &Vec::from_iter(idle.iter().map(|it| it.index)))?;
    for suspect @ Suspect { index, test, .. } in idle.iter().copied() {
        let runs_code = |coverage: &Coverage| coverage.reached.values().any(|reach| reach.surely.contains(index));
        let mut coverage = &together;
        // What a thread or a child process runs can be put down to a test that runs alone.
        let mut alone = Coverage::default();
        if together.has_unknown_test && !runs_code(&together) {
            alone.follow(runner, &everything, tests, &[*index])?;
            coverage = &alone;
        }
        if runs_code(coverage) {
            continue;
        }
        let is_clear =
            coverage.followed.contains_key(index) && !coverage.reached.values().any(|it| it.perhaps.contains(index));
        findings.push(match is_clear {
            true => suspect.finding(" runs none of the project's code"),
            false => Finding::blind(format!("`{}` could not be followed into the project's code", test.name()))
                .file(test.file()),
        });
    }
    Ok(findings)
}
