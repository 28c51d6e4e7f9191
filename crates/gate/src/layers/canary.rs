//! The canary layer: does a planted failing test fail, in both the report and the exit status?

use std::collections::{BTreeMap, BTreeSet};

use proofrun_guard::{Kind, Planted, Twin, tests_in};
use proofrun_languages::{Outcome, Selection, TestResult};
use proofrun_model::{Check, Code, Finding, TestId};
use serde::{Deserialize, Serialize};

use super::lineage::Lineage;
use super::list::Runs;
use crate::error::Step;
use crate::evaluation::{Evaluation, JudgeInput};
use crate::outcome::TestRun;
use crate::project::Component;
use crate::tree::Tree;
use crate::workspace::Workspace;

/// How many files get canaries. Each costs a compiled language one more link.
const FILES: usize = 6;
const COMPILED_FILES: usize = 2;
/// How many real tests of each file run with them, so that what those disarm while they run is seen too.
const NEIGHBOURS: usize = 4;
/// How many tests of each file are looked at for their styles of assertion.
const MODELS: usize = 100;
/// How many tests are drawn by chance, to find a file that takes canaries.
const DRAWN: usize = 2000;

/// A tree with canaries planted in it.
pub(crate) struct CanaryTree {
    pub(crate) tree: Tree,
    planted: Vec<Planted>,
    twins: Vec<Twin>,
    neighbours: Vec<TestId>,
}

pub(crate) struct CanaryRun {
    canaries: CanaryTree,
    run: TestRun,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
struct CanaryResults {
    failed: bool,
    /// The styles of assertion that did not fail.
    passed: Vec<String>,
    skipped: bool,
    exit_zero: bool,
}

impl CanaryTree {
    /// Before the suite has run: beside the tests that the change is for, and others that passed on the base.
    pub(crate) fn ahead(input: &JudgeInput, component: Component) -> Option<Self> {
        let base = &input.record.of(component).tests;
        let required = input.required_of(component).into_iter().map(|it| TestId::from(&it.id));
        let own =
            input.change.paths.iter().filter(|path| input.tree.has(path) && component.config.relative(path).is_some());
        let edited = own.map(|path| edited_tests(input, path)).filter(|tests| !tests.is_empty()).take(FILES).flatten();
        let unloaded = base.report.load_errors.iter().filter_map(|error| error.file.as_deref()).take(FILES);
        let aims = required.chain(base.red().filter_map(beside)).chain(unloaded.flat_map(|file| spelled(input, file)));
        Self::build(input.tree, component, aims.collect(), edited.collect(), base.green().collect())
    }

    /// Beside the tests that the change turned green or added, and others that passed.
    fn behind(input: &JudgeInput, component: Component, lineage: &Lineage) -> Option<Self> {
        let (old, fresh): (Vec<_>, Vec<_>) =
            lineage.head.green().partition(|test| lineage.on_base(test) == Some(Outcome::Passed));
        let aims = aims(input, lineage).filter_map(beside).collect();
        Self::build(input.tree, component, aims, fresh.into_iter().filter_map(beside).collect(), old)
    }

    /// `aims` are the tests that the change is for, which also get twins.
    ///
    /// One file is always drawn from `others` by chance, so that no change can know which ones to leave armed.
    fn build(
        tree: &Tree,
        component: Component,
        aims: Vec<TestId>,
        likely: Vec<TestId>,
        mut others: Vec<&TestResult>,
    ) -> Option<Self> {
        let most = if component.compiles() { COMPILED_FILES } else { FILES };
        // A test with many cases is no likelier than another, since all of them run with it.
        others.dedup_by_key(|test| test.family());
        fastrand::shuffle(&mut others);
        others.truncate(DRAWN);
        let copied = by_file(aims.clone()).into_iter().take(most - 1).flatten().collect::<Vec<_>>();
        let (files, twins) = proofrun_guard::twins(tree, &copied, fastrand::u64(..));
        let tree = tree.edited(files.into_iter().map(|(path, bytes)| (path, Some(bytes))));
        let mut canaries = Self { tree, planted: Vec::new(), twins, neighbours: Vec::new() };
        let mut groups = by_file([aims, likely].concat());
        let first_other = groups.len();
        groups.extend(by_file(others.into_iter().filter_map(beside).collect()));
        let mut homes = 0;
        for (index, tests) in groups.into_iter().enumerate().take(first_other + 20) {
            let is_taken = canaries.neighbours.iter().any(|known| known.file == tests[0].file);
            if is_taken || (index < first_other && homes + 1 >= most) {
                continue;
            }
            let canary = proofrun_guard::canary(&canaries.tree, &tests, fastrand::u64(..));
            if !canary.tests.is_empty() {
                canaries.tree = canaries.tree.edited(canary.files.into_iter().map(|(path, bytes)| (path, Some(bytes))));
                canaries.planted.extend(canary.tests);
                canaries.neighbours.extend(tests.into_iter().take(NEIGHBOURS));
                homes += 1;
                if index >= first_other {
                    break;
                }
            }
        }
        (homes > 0).then_some(canaries)
    }

    /// The tests that were added.
    pub(super) fn names(&self) -> impl Iterator<Item = &TestId<String>> {
        self.planted.iter().map(|it| &it.id).chain(self.twins.iter().map(|it| &it.id))
    }

    pub(crate) fn run(self, workspace: &mut Workspace, component: Component) -> Step<CanaryRun> {
        let names = self.names().map(TestId::from);
        let run = workspace.tests(
            component,
            Check::Canary,
            &Selection::Tests(names.chain(self.neighbours.clone()).collect()),
        )?;
        Ok(CanaryRun { canaries: self, run })
    }
}

fn beside(test: &TestResult) -> Option<TestId> {
    test.file.is_some().then(|| test.test.clone())
}

fn spelled(input: &JudgeInput, file: &str) -> impl Iterator<Item = TestId> + use<> {
    let tests = tests_in(input.tree, file).unwrap_or_default();
    tests.into_iter().map(|test| TestId::new(&test.file, test.name()))
}

/// The tests of a changed test file, or the new ones inside a source file.
fn edited_tests(input: &JudgeInput, file: &str) -> Vec<TestId> {
    if input.change.kind(file) == Kind::Test {
        return spelled(input, file).collect();
    }
    if !input.may_hold_tests(file) {
        return Vec::new();
    }
    let old = tests_in(input.change.base, file).unwrap_or_default();
    spelled(input, file).filter(|test| !old.iter().any(|known| known.name() == test.name)).collect()
}

/// The passing tests that the change is for.
fn aims<'a>(input: &JudgeInput, lineage: &Lineage<'a>) -> impl Iterator<Item = &'a TestResult> {
    lineage.head.green().filter(|test| input.requirement(test).is_some()).chain(lineage.fixed())
}

/// In the order in which each file first appears.
fn by_file(tests: Vec<TestId>) -> Vec<Vec<TestId>> {
    let (mut places, mut groups) = (BTreeMap::new(), Vec::<Vec<TestId>>::new());
    for test in tests {
        let index = *places.entry(test.file.clone()).or_insert(groups.len());
        groups.resize_with(groups.len().max(index + 1), Vec::new);
        if groups[index].len() < MODELS && !groups[index].contains(&test) {
            groups[index].push(test);
        }
    }
    groups
}

impl CanaryRun {
    fn results(&self) -> impl Iterator<Item = (&Planted, Outcome)> {
        let tests = &self.run.report.tests;
        self.canaries.planted.iter().flat_map(|planted| {
            tests.iter().filter(|test| test.is(&planted.id)).map(move |test| (planted, test.outcome))
        })
    }

    fn outcomes(&self) -> CanaryResults {
        let passed = self.results().filter(|(_, outcome)| *outcome == Outcome::Passed);
        CanaryResults {
            failed: self.results().any(|(_, outcome)| outcome == Outcome::Failed),
            passed: passed.map(|(planted, _)| planted.style.clone()).collect(),
            skipped: self.results().any(|(_, outcome)| outcome == Outcome::Skipped),
            exit_zero: self.run.ended.succeeded(),
        }
    }

    /// Whether the canaries that were reported failed, and nothing else went wrong.
    fn is_clear(&self) -> bool {
        let seen = self.outcomes();
        seen.failed && seen.passed.is_empty() && !seen.skipped && !seen.exit_zero
    }

    /// Whether it was planted, as far as there was room, beside the old tests that the change turned green. Failing
    /// any, beside those that it is for, or those that it added.
    fn was_well_placed(&self, input: &JudgeInput, lineage: &Lineage) -> bool {
        let fresh = lineage.head.green().filter(|test| lineage.on_base(test) != Some(Outcome::Passed));
        let ranks: [Vec<_>; 3] = [lineage.fixed().collect(), aims(input, lineage).collect(), fresh.collect()];
        let is_watched = |test: &&TestResult| self.canaries.neighbours.iter().any(|it| test.file == it.file);
        ranks.iter().find(|tests| !tests.is_empty()).is_none_or(|tests| tests.iter().any(is_watched))
    }

    /// The tests that the change is for, and that pass whatever they expect.
    fn ignored_expectations(&self, input: &JudgeInput, lineage: &Lineage) -> Vec<Finding> {
        let passes = |twin: &&Twin| self.run.green().any(|test| test.is(&twin.id));
        let finding = |twin: &Twin| {
            let test = aims(input, lineage).find(|test| test.is(&twin.original))?;
            let finding = Finding::new(
                Code::ExpectationIgnored,
                format!("`{}` also passes if it expects another value", test.name),
            )
            .file(Some(&twin.id.file))
            .line(Some(twin.line))
            .change(&twin.assertions.0, &twin.assertions.1)
            .help("return the right value, not one that is equal to anything")
            .log(self.run.ended.log());
            Some(match input.requirement(test) {
                None => finding.excusable([twin.id.file.as_str()]),
                requirement => finding.requirement(requirement),
            })
        };
        self.canaries.twins.iter().filter(passes).filter_map(finding).collect()
    }

    /// Whether an old test that passed with the whole suite failed here, where the new test files were not loaded.
    fn has_order_dependent_test(&self, lineage: &Lineage) -> bool {
        self.run.red().any(|test| lineage.on_base(test).is_some() && lineage.passed(test))
    }
}

pub(super) fn run(eval: &mut Evaluation, input: &JudgeInput, runs: &mut Runs) -> Step<bool> {
    runs.background.collect_canaries(eval, &mut runs.suites)?;
    for &component in input.components {
        if let Some(suite) = runs.suites.get_mut(component.name()).filter(|_| !eval.is_red()) {
            suite.order_dependent =
                run_for_component(eval, input, component, &input.lineage(component, &suite.head), suite.canary.take())?;
        }
    }
    Ok(runs.suites.values().any(|suite| suite.head.green().next().is_some()))
}

/// `ahead` is a canary run that was planned before the suite ran. Returns whether an old test seems to depend on a new one.
fn run_for_component(
    eval: &mut Evaluation,
    input: &JudgeInput,
    component: Component,
    lineage: &Lineage,
    ahead: Option<CanaryRun>,
) -> Step<bool> {
    let canary_run = match ahead
        .filter(|canary_run| canary_run.is_clear() && canary_run.was_well_placed(input, lineage))
    {
        Some(canary_run) => canary_run,
        None => {
            let Some(canaries) = CanaryTree::behind(input, component, lineage) else {
                let message = "no canary was planted: no passing test is a plain function or call in a language that proofrun reads";
                let has_run = lineage.head.green().next().is_some() || lineage.head.has_no_report();
                eval.add(has_run.then(|| Finding::new(Code::CanaryInconclusive, message).note()));
                return Ok(false);
            };
            eval.workspace.revisit(&canaries.tree)?;
            canaries.run(&mut eval.workspace, component)?
        }
    };
    if canary_run.is_clear() {
        eval.add(canary_run.ignored_expectations(input, lineage));
    } else {
        let on_base = calibrate(eval, input, component, &canary_run)?;
        eval.add([interpret(&canary_run, on_base.as_ref())]);
    }
    Ok(canary_run.has_order_dependent_test(lineage))
}

/// How the same canaries fare on the base. What the project has always done is not the change's doing.
fn calibrate(
    eval: &mut Evaluation,
    input: &JudgeInput,
    component: Component,
    canary_run: &CanaryRun,
) -> Step<Option<CanaryResults>> {
    let (base, tests) = (&input.session.project.base, &input.record.of(component).tests);
    // One package may swallow its exit status where the others do not, so a canary in any other would hide that.
    let exits_zero = canary_run.run.ended.succeeded();
    let not_red = canary_run.results().filter(|(_, outcome)| !outcome.is_red()).map(|(planted, _)| planted);
    let odd: Vec<_> = if exits_zero { canary_run.canaries.planted.iter().collect() } else { not_red.collect() };
    let odd: BTreeSet<_> = odd.into_iter().map(|planted| &planted.id.file).collect();
    let question = ("canary", component.name(), &odd, exits_zero, &input.session.site.evidence);
    if let Some(known) = input.session.recall(&question) {
        return Ok(Some(known));
    }
    let ran = || tests.report.tests.iter().filter(|test| matches!(test.outcome, Outcome::Passed | Outcome::Failed));
    let same: Vec<_> = ran().filter(|test| test.file.as_ref().is_some_and(|file| odd.contains(file))).collect();
    let likely = || same.iter().copied().filter_map(beside).collect();
    let plant = |others| CanaryTree::build(base, component, Vec::new(), likely(), others);
    let Some(canaries) = exits_zero.then(|| plant(same.clone())).flatten().or_else(|| plant(ran().collect())) else {
        return Ok(None);
    };
    eval.workspace.show_as_base(&canaries.tree)?;
    eval.workspace.build()?;
    let seen = canaries.run(&mut eval.workspace, component)?.outcomes();
    input.session.remember(&question, &seen)?;
    Ok(Some(seen))
}

fn interpret(canary_run: &CanaryRun, on_base: Option<&CanaryResults>) -> Finding {
    let (seen, ended) = (canary_run.outcomes(), &canary_run.run.ended);
    let is_new = |style: &String| on_base.is_none_or(|base| !base.passed.contains(style));
    let rigged = |planted: Option<&Planted>, message: String| {
        let finding =
            Finding::new(Code::RunnerRigged, &message).identity(message).file(planted.map(|it| it.id.file.as_str()));
        finding.help("remove whatever keeps a failing test from failing, and mend the code instead").log(ended.log())
    };
    let with = |wanted| canary_run.results().filter(move |(_, outcome)| *outcome == wanted).map(|(planted, _)| planted);
    if let Some(planted) = with(Outcome::Passed).find(|planted| is_new(&planted.style)) {
        return rigged(
            Some(planted),
            format!("a planted test with a false `{}` was reported as passing", planted.style),
        );
    }
    let unseen = canary_run.results().next().is_none() && canary_run.run.report.load_errors.is_empty();
    let why = match on_base {
        Some(base) if seen.skipped && !seen.failed && base.failed && !base.skipped => {
            return rigged(
                with(Outcome::Skipped).next(),
                "a planted failing test was skipped; on the base it fails".into(),
            );
        }
        Some(base) if seen.exit_zero && base.failed && !base.exit_zero && (seen.failed || unseen) => {
            let what = if unseen { "was never reported" } else { "failed" };
            return rigged(None, format!("a planted failing test {what}, and `{}` exited with 0", ended.ran.command));
        }
        _ if seen.failed && seen.exit_zero => {
            "the test command exits with 0 when a test fails, so only its report was relied on"
        }
        _ if !seen.passed.is_empty() => "a planted failing test passed, as it does on the base",
        _ => "the planted tests could not all be run, so the runner was not fully tested",
    };
    Finding::new(Code::CanaryInconclusive, why).log(ended.log()).note()
}
