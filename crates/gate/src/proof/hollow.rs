//! How each new test fares on the base, and whether it proves anything.

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use proofrun_guard::{Change, Kind, Snapshot, find_test};
use proofrun_languages::{PointKind, definitions, is_manifest, is_supported, names};
use proofrun_model::{Code, Finding, NewTest, OnBase, Proof};

use super::coverage::Coverage;
use super::mutants::Trials;
use super::ranking::{Test, Tests};
use super::runner::{Results, Runner};
use super::sources::{Sources, file_name, project_sources};
use crate::error::Step;
use crate::evaluation::JudgeInput;
use crate::tree::Tree;

/// What the mutants showed.
pub(super) struct Evidence<'a> {
    pub(super) sources: &'a Sources,
    pub(super) tests: &'a Tests<'a>,
    pub(super) coverage: &'a Coverage,
    pub(super) trials: &'a Trials,
}

/// With `only_tests`, the change is meant to add nothing else, so each new test has to notice some mutant.
pub(super) fn find(
    runner: &mut Runner,
    input: &JudgeInput,
    evidence: &Evidence,
    only_tests: bool,
    proof: &mut Proof,
) -> Step<Vec<Finding>> {
    let Evidence { sources, tests, coverage, trials } = *evidence;
    let new: Vec<_> = tests.new_ones().collect();
    // Those that noticed no mutant, with the ones that they missed.
    let is_known = |index: &&usize| sources.files.is_empty() || coverage.followed.contains_key(*index);
    let suspects: BTreeMap<_, _> = new
        .iter()
        .filter(is_known)
        .filter_map(|index| Some((*index, trials.missed_by(*index, sources, coverage)?)))
        .collect();
    // An acceptance test was seen to fail on the base when it was written.
    let is_accepted = |index: &usize| tests.all[*index].requirement.is_some() && !suspects.contains_key(index);
    let unseen: Vec<_> = new.iter().copied().filter(|index| !is_accepted(index)).collect();
    let on_base = match on_base(input) {
        Some(tree) if !only_tests => run_on(runner, input, &tree, tests, &unseen)?,
        _ => Results { passed: new.iter().copied().collect(), ..Results::default() },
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
        NewTest { file: test.file().map(String::from), name: test.name().into(), on_base: state(index) }
    }));

    let (mut findings, mut idle) = (Vec::new(), Vec::new());
    for (&index, missed) in &suspects {
        let reaches = |point: usize| coverage.reached.get(&point).is_some_and(|reach| reach.surely.contains(&index));
        let run: Vec<_> = missed.iter().filter(|(file, mutant)| reaches(file.first_point + mutant.point)).collect();
        // A test that a function does not raise notices no stub, and yet failed in that function on the base.
        let is_telling = !on_base.failed.contains(&index) || run.iter().any(|(_, mutant)| !mutant.is_stub);
        if !run.is_empty() && is_telling && (only_tests || state(&index) == OnBase::Red) {
            let how = if only_tests { "" } else { " is red on the base, and yet" };
            let why = format!("{how} passes whichever way the code that it runs is broken");
            findings.push(hollow(input, &tests.all[index], &why));
        } else if !coverage.reached.keys().any(|point| reaches(*point)) {
            idle.push(index);
        }
    }
    let Some(project) = (!idle.is_empty()).then(|| project_sources(input)).flatten() else { return Ok(findings) };
    let untouchable = untouchable(input, &project, evidence);
    idle.retain(|index| body_names(input, &tests.all[*index]).is_some_and(|names| names.is_disjoint(&untouchable)));
    if idle.iter().any(|index| on_base.failed.contains(index)) {
        // One that turns green without the changed source is about something else.
        let green = run_on(runner, input, &without_source(input), tests, &idle)?.passed;
        idle.retain(|index| !on_base.failed.contains(index) || !green.contains(index));
    }
    findings.extend(run_no_code(runner, input, &project, tests, &idle)?);
    Ok(findings)
}

/// The base's source with the change's tests and dependencies. `None` if that is the change itself.
fn on_base(input: &JudgeInput) -> Option<Tree> {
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

fn without_source(input: &JudgeInput) -> Tree {
    let mut tree = input.tree.clone();
    for path in input.change.paths.iter().filter(|path| is_supported(path) && input.change.kind(path) == Kind::Source) {
        tree.set(path, input.session.project.base.get(path));
    }
    tree
}

fn run_on(runner: &mut Runner, input: &JudgeInput, tree: &Tree, tests: &Tests, chosen: &[usize]) -> Step<Results> {
    // Output that was built or installed from the change's source must not stand in for the base's.
    let afresh = runner.was_installed()
        || input.components.iter().any(|component| component.config.build.is_some() && !component.compiles());
    if chosen.is_empty() || runner.show(tree, afresh)?.is_err() {
        return Ok(Results::default());
    }
    runner.run(tests, chosen, None, Duration::MAX)
}

/// The names of what a test can check without running a function or meeting a mutant: constants, types and other files.
fn untouchable(input: &JudgeInput, project: &[(String, String)], evidence: &Evidence) -> BTreeSet<String> {
    let mutants =
        evidence.sources.files.iter().flat_map(|file| file.mutants().map(move |(id, it)| (id, &file.path, it.line)));
    let mutated: BTreeSet<_> =
        mutants.filter(|(id, ..)| evidence.coverage.mutants.contains(id)).map(|(_, path, line)| (path, line)).collect();
    let values = project.iter().flat_map(|(path, text)| {
        let mutated = &mutated;
        definitions(path, text).into_iter().filter(move |it| !it.is_function && !mutated.contains(&(path, it.line)))
    });
    let others = input.tree.files().filter(|path| !is_supported(path)).flat_map(|path| path.split('/').chain([path]));
    values.map(|it| it.name).chain(others.map(String::from)).collect()
}

fn body_names(input: &JudgeInput, test: &Test) -> Option<BTreeSet<String>> {
    let (file, text) = test.file().and_then(|file| Some((file, input.tree.text(file)?)))?;
    let line = find_test(input.tree, file, &test.results[0].name)?.line;
    let found = names(file, &text, Some(line), true);
    Some(found.iter().flat_map(|name| [name.clone(), file_name(name).into()]).collect())
}

/// Marks every function of the project, to see whether tests that run none of the changed files run any other.
fn run_no_code(
    runner: &mut Runner,
    input: &JudgeInput,
    project: &[(String, String)],
    tests: &Tests,
    idle: &[usize],
) -> Step<Vec<Finding>> {
    if idle.is_empty() {
        return Ok(Vec::new());
    }
    let everything = Sources::functions_of(project);
    let coverage = Coverage::of(runner, input, &everything, tests, idle)?;
    let points = everything.files.iter().flat_map(|file| file.points());
    let functions = points.filter(|(_, point)| matches!(point.kind, PointKind::Function { .. }));
    let reached: Vec<_> = functions.filter_map(|(id, _)| coverage.reached.get(&id)).collect();
    let finding = |index: &usize| {
        let test = &tests.all[*index];
        if reached.iter().any(|reach| reach.surely.contains(index)) {
            None
        } else if !coverage.followed.contains_key(index) || reached.iter().any(|reach| reach.perhaps.contains(index)) {
            let message = format!("`{}` could not be followed into the project's code", test.name());
            Some(Finding::blind(message).file(test.file()))
        } else {
            Some(hollow(input, test, " runs none of the project's code"))
        }
    };
    Ok(idle.iter().filter_map(finding).collect())
}

fn hollow(input: &JudgeInput, test: &Test, why: &str) -> Finding {
    let line = test.file().and_then(|file| find_test(input.tree, file, &test.results[0].name)).map(|found| found.line);
    Finding::new(Code::TestProvesNothing, format!("`{}`{why}", test.name()))
        .file(test.file())
        .line(line)
        .requirement(test.requirement)
        .help("call the code, and assert on what it returns or does")
}
