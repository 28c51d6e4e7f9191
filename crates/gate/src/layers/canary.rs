//! The canary layer: does a planted failing test fail, in both the report and the exit status?

use std::collections::BTreeMap;

use proofrun_guard::{Kind, Passed, Planted, Snapshot, Twin, tests_in};
use proofrun_model::{Check, Code};
use proofrun_runners::{Outcome, Selection, TestName, TestResult};
use serde::{Deserialize, Serialize};

use super::lineage::Lineage;
use super::list::Runs;
use crate::bench::Bench;
use crate::error::Step;
use crate::flag::Flag;
use crate::outcome::TestRun;
use crate::project::Part;
use crate::tree::Tree;
use crate::trial::{Case, Trial};

/// How many files get canaries. Each costs a compiled language one more link.
const FILES: usize = 6;
const COMPILED_FILES: usize = 2;
/// How many real tests of each file run with them, so that what those disarm while they run is seen too.
const COMPANY: usize = 4;
/// How many tests of each file are looked at for their styles of assertion.
const MODELS: usize = 100;
/// How many tests are drawn by chance, to find a file that takes canaries.
const DRAWN: usize = 2000;

/// A tree with canaries planted in it.
pub(crate) struct Cage {
    pub(crate) tree: Tree,
    planted: Vec<Planted>,
    twins: Vec<Twin>,
    company: Vec<Passed>,
}

pub(crate) struct Flight {
    cage: Cage,
    run: TestRun,
}

/// How canaries fared.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
struct Sighting {
    failed: bool,
    /// The styles of assertion that did not fail.
    passed: Vec<String>,
    skipped: bool,
    exit_zero: bool,
}

impl Cage {
    /// Before the suite has run: beside the tests that the change is for, and others that passed on the base.
    pub(crate) fn ahead(case: &Case, part: Part) -> Option<Self> {
        let base = &case.record.of(part).tests;
        let required =
            case.required_of(part).into_iter().map(|it| Passed { file: it.file.clone(), name: it.name.clone() });
        let own =
            case.change.paths.iter().filter(|path| case.tree.has(path) && part.component.relative(path).is_some());
        let edited = own.map(|path| edited_tests(case, path)).filter(|tests| !tests.is_empty()).take(FILES).flatten();
        let unloaded = base.report.load_errors.iter().filter_map(|error| error.file.as_deref()).take(FILES);
        let aims = required.chain(base.red().filter_map(beside)).chain(unloaded.flat_map(|file| spelled(case, file)));
        Self::build(case.tree, part, aims.collect(), edited.collect(), base.green().collect())
    }

    /// Beside the tests that the change turned green or added, and others that passed.
    fn behind(case: &Case, part: Part, lineage: &Lineage) -> Option<Self> {
        let (old, fresh): (Vec<_>, Vec<_>) =
            lineage.head.green().partition(|test| lineage.on_base(test) == Some(Outcome::Passed));
        let aims = aims(case, lineage).filter_map(beside).collect();
        Self::build(case.tree, part, aims, fresh.into_iter().filter_map(beside).collect(), old)
    }

    /// `aims` are the tests that the change is for, which also get twins.
    ///
    /// One file is always drawn from `others` by chance, so that no change can know which ones to leave armed.
    fn build(
        tree: &Tree,
        part: Part,
        aims: Vec<Passed>,
        likely: Vec<Passed>,
        mut others: Vec<&TestResult>,
    ) -> Option<Self> {
        let most = if part.compiles() { COMPILED_FILES } else { FILES };
        // A test with many cases is no likelier than another, since all of them run with it.
        others.dedup_by_key(|test| test.family());
        fastrand::shuffle(&mut others);
        others.truncate(DRAWN);
        let copied = by_file(aims.clone()).into_iter().take(most - 1).flatten().collect::<Vec<_>>();
        let (files, twins) = proofrun_guard::twins(tree, &copied, fastrand::u64(..));
        let tree = tree.edited(files.into_iter().map(|(path, bytes)| (path, Some(bytes))));
        let mut cage = Self { tree, planted: Vec::new(), twins, company: Vec::new() };
        let mut groups = by_file([aims, likely].concat());
        let first_other = groups.len();
        groups.extend(by_file(others.into_iter().filter_map(beside).collect()));
        let mut homes = 0;
        for (index, tests) in groups.into_iter().enumerate().take(first_other + 20) {
            let is_taken = cage.company.iter().any(|known| known.file == tests[0].file);
            if is_taken || (index < first_other && homes + 1 >= most) {
                continue;
            }
            let canary = proofrun_guard::canary(&cage.tree, &tests, fastrand::u64(..));
            if !canary.tests.is_empty() {
                cage.tree = cage.tree.edited(canary.files.into_iter().map(|(path, bytes)| (path, Some(bytes))));
                cage.planted.extend(canary.tests);
                cage.company.extend(tests.into_iter().take(COMPANY));
                homes += 1;
                if index >= first_other {
                    break;
                }
            }
        }
        (homes > 0).then_some(cage)
    }

    /// The file and name of each test that was added.
    pub(super) fn names(&self) -> impl Iterator<Item = (&String, &String)> {
        let planted = self.planted.iter().map(|it| (&it.file, &it.name));
        planted.chain(self.twins.iter().map(|it| (&it.file, &it.name)))
    }

    pub(crate) fn fly(self, bench: &mut Bench, part: Part) -> Step<Flight> {
        let names = self.names().chain(self.company.iter().map(|it| (&it.file, &it.name)));
        let names = names.map(|(file, name)| TestName { file: Some(file.clone()), name: name.clone() });
        let run = bench.tests(part, Check::Canary, &Selection::Tests(names.collect()))?;
        Ok(Flight { cage: self, run })
    }
}

fn beside(test: &TestResult) -> Option<Passed> {
    Some(Passed { file: test.file.clone()?, name: test.name.clone() })
}

fn spelled(case: &Case, file: &str) -> impl Iterator<Item = Passed> + use<> {
    let tests = tests_in(case.tree, file).unwrap_or_default();
    tests.into_iter().map(|test| Passed { name: test.name().into(), file: test.file })
}

/// The tests of a changed test file, or the new ones inside a Rust source file.
fn edited_tests(case: &Case, file: &str) -> Vec<Passed> {
    if case.change.kind(file) == Kind::Test {
        return spelled(case, file).collect();
    }
    if !file.ends_with(".rs") || !case.tree.text(file).is_some_and(|text| text.contains("test]")) {
        return Vec::new();
    }
    let old = tests_in(case.change.base, file).unwrap_or_default();
    spelled(case, file).filter(|test| !old.iter().any(|known| known.name() == test.name)).collect()
}

/// The passing tests that the change is for.
fn aims<'a>(case: &Case, lineage: &Lineage<'a>) -> impl Iterator<Item = &'a TestResult> {
    lineage.head.green().filter(|test| case.requirement(test).is_some()).chain(lineage.cured())
}

/// In the order in which each file first appears.
fn by_file(tests: Vec<Passed>) -> Vec<Vec<Passed>> {
    let (mut places, mut groups) = (BTreeMap::new(), Vec::<Vec<Passed>>::new());
    for test in tests {
        let place = *places.entry(test.file.clone()).or_insert(groups.len());
        groups.resize_with(groups.len().max(place + 1), Vec::new);
        if groups[place].len() < MODELS && !groups[place].contains(&test) {
            groups[place].push(test);
        }
    }
    groups
}

impl Flight {
    fn results(&self) -> impl Iterator<Item = (&Planted, Outcome)> {
        let tests = &self.run.report.tests;
        self.cage.planted.iter().flat_map(|planted| {
            tests.iter().filter(|test| test.is(&planted.file, &planted.name)).map(move |test| (planted, test.outcome))
        })
    }

    fn sighting(&self) -> Sighting {
        let passed = self.results().filter(|(_, outcome)| *outcome == Outcome::Passed);
        Sighting {
            failed: self.results().any(|(_, outcome)| outcome == Outcome::Failed),
            passed: passed.map(|(planted, _)| planted.style.clone()).collect(),
            skipped: self.results().any(|(_, outcome)| outcome == Outcome::Skipped),
            exit_zero: self.run.ended.succeeded(),
        }
    }

    /// Whether the canaries that were reported failed, and nothing else went wrong.
    fn is_clear(&self) -> bool {
        let seen = self.sighting();
        seen.failed && seen.passed.is_empty() && !seen.skipped && !seen.exit_zero
    }

    /// Whether it was planted, as far as there was room, beside the old tests that the change turned green. Failing
    /// any, beside those that it is for, or those that it added.
    fn was_well_placed(&self, case: &Case, lineage: &Lineage) -> bool {
        let fresh = lineage.head.green().filter(|test| lineage.on_base(test) != Some(Outcome::Passed));
        let ranks: [Vec<_>; 3] = [lineage.cured().collect(), aims(case, lineage).collect(), fresh.collect()];
        let is_watched = |test: &&TestResult| self.cage.company.iter().any(|it| test.file.as_ref() == Some(&it.file));
        ranks.iter().find(|tests| !tests.is_empty()).is_none_or(|tests| tests.iter().any(is_watched))
    }

    /// The tests that the change is for, and that pass whatever they expect.
    fn ignored_expectations(&self, case: &Case, lineage: &Lineage) -> Vec<Flag> {
        let passes = |twin: &&Twin| self.run.green().any(|test| test.is(&twin.file, &twin.name));
        let flag = |twin: &Twin| {
            let test = aims(case, lineage).find(|test| test.is(&twin.file, &twin.original))?;
            let flag =
                Flag::new(Code::ExpectationIgnored, format!("`{}` also passes if it expects another value", test.name))
                    .file(Some(&twin.file))
                    .line(Some(twin.line))
                    .change(&twin.assertions.0, &twin.assertions.1)
                    .help("return the right value, not one that is equal to anything")
                    .log(self.run.ended.log());
            Some(match case.requirement(test) {
                None => flag.excusable([twin.file.as_str()]),
                requirement => flag.requirement(requirement),
            })
        };
        self.cage.twins.iter().filter(passes).filter_map(flag).collect()
    }

    /// Whether an old test that passed with the whole suite failed here, where the new test files were not loaded.
    fn found_leaning(&self, lineage: &Lineage) -> bool {
        self.run.red().any(|test| lineage.on_base(test).is_some() && lineage.passed(test))
    }
}

pub(super) fn run(trial: &mut Trial, case: &Case, runs: &mut Runs) -> Step<bool> {
    for &part in case.parts {
        if let Some(suite) = runs.suites.get_mut(part.name()).filter(|_| !trial.is_red()) {
            suite.leaning = component(trial, case, part, &case.lineage(part, &suite.head), suite.canary.take())?;
        }
    }
    Ok(runs.suites.values().any(|suite| suite.head.green().next().is_some()))
}

/// `ahead` is a flight that was planned before the suite ran. Returns whether an old test seems to lean on a new one.
fn component(trial: &mut Trial, case: &Case, part: Part, lineage: &Lineage, ahead: Option<Flight>) -> Step<bool> {
    let flight = match ahead.filter(|flight| flight.is_clear() && flight.was_well_placed(case, lineage)) {
        Some(flight) => flight,
        None => {
            let Some(cage) = Cage::behind(case, part, lineage) else {
                let message = "no canary was planted: no passing test is a plain function or call in a language that proofrun reads";
                let has_run = lineage.head.green().next().is_some() || lineage.head.has_no_report();
                trial.add(has_run.then(|| Flag::new(Code::CanaryInconclusive, message).note()));
                return Ok(false);
            };
            trial.revisit(&cage.tree)?;
            cage.fly(&mut trial.bench, part)?
        }
    };
    if flight.is_clear() {
        trial.add(flight.ignored_expectations(case, lineage));
    } else {
        let on_base = calibrate(trial, case, part, &flight)?;
        trial.add([interpret(&flight, on_base.as_ref())]);
    }
    Ok(flight.found_leaning(lineage))
}

/// How the same canaries fare on the base. What the project has always done is not the change's doing.
fn calibrate(trial: &mut Trial, case: &Case, part: Part, flight: &Flight) -> Step<Option<Sighting>> {
    let (base, tests) = (&case.session.project.base, &case.record.of(part).tests);
    let mut odd: Vec<_> =
        flight.results().filter(|(_, outcome)| !outcome.is_red()).map(|(planted, _)| &planted.file).collect();
    odd.dedup();
    let question = ("canary", part.name(), &odd, &case.session.site.evidence);
    if let Some(known) = case.session.recall(&question) {
        return Ok(Some(known));
    }
    let ran = || tests.report.tests.iter().filter(|test| matches!(test.outcome, Outcome::Passed | Outcome::Failed));
    let same_files = ran().filter_map(beside).filter(|test| odd.contains(&&test.file)).collect();
    let Some(cage) = Cage::build(base, part, Vec::new(), same_files, ran().collect()) else { return Ok(None) };
    trial.bench.show_as_base(&cage.tree)?;
    trial.bench.build()?;
    let seen = cage.fly(&mut trial.bench, part)?.sighting();
    case.session.remember(&question, &seen)?;
    Ok(Some(seen))
}

fn interpret(flight: &Flight, on_base: Option<&Sighting>) -> Flag {
    let (seen, ended) = (flight.sighting(), &flight.run.ended);
    let is_new = |style: &String| on_base.is_none_or(|base| !base.passed.contains(style));
    let rigged = |planted: Option<&Planted>, message: String| {
        let flag = Flag::new(Code::RunnerRigged, &message).identity(message).file(planted.map(|it| it.file.as_str()));
        flag.help("remove whatever keeps a failing test from failing, and mend the code instead").log(ended.log())
    };
    let with = |wanted| flight.results().filter(move |(_, outcome)| *outcome == wanted).map(|(planted, _)| planted);
    if let Some(planted) = with(Outcome::Passed).find(|planted| is_new(&planted.style)) {
        return rigged(
            Some(planted),
            format!("a planted test with a false `{}` was reported as passing", planted.style),
        );
    }
    let unseen = flight.results().next().is_none() && flight.run.report.load_errors.is_empty();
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
    Flag::new(Code::CanaryInconclusive, why).log(ended.log()).note()
}
