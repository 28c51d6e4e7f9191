//! Settles the rewritten tests by running them: the new ones must catch every mutant that the old ones caught.
//!
//! There are two kinds of mutant. One is a fault in the code that the old tests run. The other is a test with one of
//! its own values changed, which shows that a case is still reached and as strictly compared.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::time::{Duration, Instant};

use proofrun_guard::{MovedValue, Rewrite, Snapshot, TestRef, ValueChange, tests_in};
use proofrun_languages::Outcome;
use proofrun_model::{Check, Code, Finding, plural};

use super::coverage::Coverage;
use super::ranking::Tests;
use super::runner::{GRACE, Results, Runner};
use super::sources::{Sources, project_sources};
use crate::Ran;
use crate::error::Step;
use crate::evaluation::{Evaluation, JudgeInput};
use crate::layers::list::Runs;
use crate::tree::Tree;

/// How many faults in the code are tried. A rewrite that none of them has told about gets a few more.
const MUTANTS: usize = 32;
const TRIES_PER_REWRITE: usize = 4;
/// How many of the tests' own values are changed.
const VALUES: usize = 16;
/// A run with a changed value hangs once it has taken three times as long as the baseline, and this much more.
const VALUE_GRACE: Duration = Duration::from_secs(60);
/// How many of the tests that one edit reaches are run.
const TESTS_PER_REWRITE: usize = 40;
/// In a project with more source than this, a first run finds the files that are worth mutating.
const SMALL_PROJECT_BYTES: usize = 32 << 10;
/// All the runs together may take this many times what one command may.
const TIME_BOXES: u32 = 4;

/// A rewrite, and what the runs have shown of it.
struct Trial<'a> {
    rewrite: &'a Rewrite,
    /// Each old test, with the new ones that stand for it.
    pairs: Vec<(usize, Vec<usize>)>,
    /// Whether the new tests run all the code that the old ones do, and that is some.
    runs_as_much: bool,
    tried: usize,
    caught: usize,
    /// What an old test noticed and its successors did not.
    missed: Option<String>,
}

/// The two versions of the tests, each on the change's source.
struct Versions<'a> {
    input: &'a JudgeInput<'a>,
    old_tree: &'a Tree,
    old: Tests<'a>,
    new: Tests<'a>,
}

pub(crate) fn run(eval: &mut Evaluation, input: &JudgeInput, runs: &Runs) -> Step<bool> {
    let is_declared = |rewrite: &&Rewrite| rewrite.finding.excusing_paths().any(|path| input.declarations.covers(path));
    let is_in_scope = |rewrite: &&Rewrite| {
        let owner = input.session.project.owner(&rewrite.tests[0].test.file);
        owner.is_none_or(|owner| runs.suites.contains_key(owner.name()))
    };
    let (declared, open): (Vec<_>, Vec<_>) = input.inventory.rewrites.iter().filter(is_in_scope).partition(is_declared);
    eval.add(declared.iter().map(|rewrite| Finding { code: Code::AssertionChanged, ..rewrite.finding.clone() }));
    if open.is_empty() {
        return Ok(!declared.is_empty());
    }
    let suites =
        || input.components.iter().filter_map(|component| Some((*component, runs.suites.get(component.name())?)));
    let versions = Versions {
        input,
        old_tree: runs.replay.as_ref().map_or(input.tree, |plan| &plan.tree),
        old: Tests::listed(
            suites().filter_map(|(component, suite)| Some((component, suite.replay.as_ref()?))),
            &runs.suites,
        ),
        new: Tests::listed(suites().map(|(component, suite)| (component, &suite.head)), &runs.suites),
    };
    let mut trials = versions.trials(&open);
    let (started, before, timeout) = (Instant::now(), eval.workspace.ran.len(), eval.workspace.timeout);
    if trials.iter().any(|trial| !trial.pairs.is_empty()) {
        let mut runner = Runner::new(&mut eval.workspace, input, started + timeout * TIME_BOXES);
        runner.reinstalls = runs.replay.as_ref().is_some_and(|plan| plan.has_old_manifests);
        let outcome = versions
            .mutate_code(&mut runner, &mut trials)
            .and_then(|()| versions.mutate_values(&mut runner, &mut trials));
        eval.workspace.set_timeout(timeout);
        outcome?;
        eval.workspace.show_base()?;
    }
    let ran = eval.workspace.take_as_one(before, started.elapsed());
    eval.workspace.ran.extend(ran.map(|ran| Ran { check: Check::Replay, ..ran }));
    eval.add(trials.iter().map(|trial| trial.finding(input)));
    Ok(true)
}

impl Trial<'_> {
    /// A mutant that the new tests missed could not be tried on the old ones.
    fn give_up(&mut self) {
        (self.caught, self.pairs) = (0, Vec::new());
    }

    fn is_open(&self) -> bool {
        self.missed.is_none() && !self.pairs.is_empty()
    }

    fn finding(&self, input: &JudgeInput) -> Finding {
        let Rewrite { finding, tests, .. } = self.rewrite;
        let others =
            if tests.len() > 1 { format!(" with {}", plural(tests.len() - 1, "other test")) } else { String::new() };
        let saying = |code, text: &str| Finding {
            code,
            message: format!("{}{others}, {text}", finding.message),
            ..finding.clone()
        };
        let on_base = || input.components.iter().map(|component| &input.record.of(*component).tests);
        let may_have_run = |test: &TestRef| {
            let name = test.name().split(['%', '$', '<']).next().unwrap_or_default();
            let mut results = on_base().flat_map(|run| &run.report.tests);
            on_base().any(|run| run.has_no_report() || run.hides(&test.file))
                || results.any(|result| result.outcome != Outcome::Skipped && result.name.contains(name))
        };
        match &self.missed {
            Some(fault) => saying(finding.code, "and no longer notices a fault that it did")
                .excerpt(fault)
                .help("check what the old version checked"),
            None if self.caught > 0 => {
                let text = format!("and catches all that it did of {}", plural(self.tried, "mutant"));
                Finding { help: None, ..saying(Code::TestRewritten, &text).note() }
            }
            None if !tests.iter().any(|fate| may_have_run(&fate.test)) => {
                Finding { help: None, ..saying(Code::BlindSpot, "and does not run here").note() }
            }
            None => saying(Code::AssertionChanged, "and no mutant can tell whether it is as strong")
                .help("keep the old checks beside the new"),
        }
    }
}

/// The tests of a run that one of the source stands for. A runner may name another file or class than the source does.
fn results(tests: &Tests, wanted: &TestRef, spelled: &[TestRef]) -> Vec<usize> {
    let all = || 0..tests.all.len();
    let is_here = |at: &usize| tests.all[*at].file().is_some_and(|file| wanted.file.starts_with(file));
    let best = |at: &usize| TestRef::best(spelled, &tests.all[*at].results[0].name);
    let exact =
        all().filter(is_here).filter(|at| wanted.path.is_empty() || best(at).is_some_and(|it| it.path == wanted.path));
    let exact: Vec<_> = exact.collect();
    let alone = TestRef { path: vec![wanted.name().into()], ..wanted.clone() };
    let named = || {
        all().filter(|at| alone.is(&tests.all[*at].results[0].name) && (is_here(at) || !alone.name().starts_with('%')))
    };
    let near: Vec<_> = named().filter(is_here).collect();
    [exact, near].into_iter().find(|found| !found.is_empty()).unwrap_or_else(|| named().collect())
}

fn limit(coverage: &Coverage, chosen: &[usize]) -> Duration {
    chosen.iter().filter_map(|test| coverage.followed.get(test)).max().map_or(GRACE, |time| *time * 2 + GRACE * 2)
}

fn edited(tree: &Tree, change: &ValueChange) -> Option<Tree> {
    let text = tree.text(&change.file)?;
    let mut lines: Vec<&str> = text.split('\n').collect();
    let at = (0..lines.len()).filter(|at| lines[*at] == change.before).nth(change.repeat)?;
    lines[at] = &change.after;
    Some(tree.edited([(change.file.clone(), Some(lines.join("\n").into_bytes()))]))
}

impl<'a> Versions<'a> {
    fn trials(&self, rewrites: &[&'a Rewrite]) -> Vec<Trial<'a>> {
        let mut spelled = BTreeMap::new();
        let mut find = |is_old: bool, wanted: &TestRef| {
            let (tree, tests) = if is_old { (self.old_tree, &self.old) } else { (self.input.tree, &self.new) };
            let all = spelled
                .entry((is_old, wanted.file.clone()))
                .or_insert_with(|| tests_in(tree, &wanted.file).unwrap_or_default());
            results(tests, wanted, all)
        };
        let trial = |rewrite: &&'a Rewrite| {
            let mut pairs = Vec::new();
            let is_replayed =
                rewrite.finding.excusing_paths().any(|path| self.old_tree.get(path) != self.input.tree.get(path));
            for fate in
                rewrite.tests.iter().step_by(rewrite.tests.len().div_ceil(TESTS_PER_REWRITE)).filter(|_| is_replayed)
            {
                let successors: Vec<_> = fate.successors.iter().flat_map(|it| find(false, it)).collect();
                pairs.extend(
                    find(true, &fate.test)
                        .into_iter()
                        .filter(|_| !successors.is_empty())
                        .map(|old| (old, successors.clone())),
                );
            }
            Trial { rewrite, pairs, runs_as_much: false, tried: 0, caught: 0, missed: None }
        };
        rewrites.iter().map(trial).collect()
    }

    /// The source of each version, with every mutant of the files that the old tests may run.
    fn sources(&self, runner: &mut Runner, on_old: &JudgeInput, chosen: &[usize]) -> Step<Option<[Sources; 2]>> {
        let Some(mut project) = project_sources(on_old) else { return Ok(None) };
        if project.iter().map(|(_, text)| text.len()).sum::<usize>() > SMALL_PROJECT_BYTES {
            let functions = Sources::functions_of(&project);
            let coverage = Coverage::of(runner, on_old, &functions, &self.old, chosen)?;
            let is_run = |point: usize| coverage.reached.get(&point).is_some_and(|reach| !reach.surely.is_empty());
            let is_loaded = |point: usize| coverage.reached.contains_key(&point);
            let files = |holds: &dyn Fn(usize) -> bool| -> BTreeSet<_> {
                functions
                    .files
                    .iter()
                    .filter(|file| file.points().any(|(id, _)| holds(id)))
                    .map(|file| &file.path)
                    .collect()
            };
            let run = Some(files(&is_run)).filter(|files| !files.is_empty()).unwrap_or_else(|| files(&is_loaded));
            project.retain(|(path, _)| run.contains(path));
        }
        // Tests inside a source file make its two versions differ, but not their mutants.
        let both = [self.old_tree, self.input.tree]
            .map(|tree| Sources::whole(project.iter().filter_map(|(path, _)| Some((path.as_str(), tree.text(path)?)))));
        let [old, new] = [&both[0], &both[1]].map(|it| it.mutant_points().collect::<Vec<_>>());
        Ok((old == new).then_some(both))
    }

    fn mutate_code(&self, runner: &mut Runner, trials: &mut [Trial]) -> Step<()> {
        let on_old = JudgeInput { tree: self.old_tree, ..*self.input };
        let pairs = || trials.iter().flat_map(|trial| &trial.pairs);
        let old_tests = Vec::from_iter(pairs().map(|(old, _)| *old).collect::<BTreeSet<_>>());
        let new_tests = Vec::from_iter(pairs().flat_map(|(_, new)| new.iter().copied()).collect::<BTreeSet<_>>());
        runner.is_direct = self.new.all.iter().any(|test| test.direct.is_some());
        let Some([old_sources, sources]) = self.sources(runner, &on_old, &old_tests)? else { return Ok(()) };
        let before = Coverage::of(runner, &on_old, &old_sources, &self.old, &old_tests)?;
        let now = Coverage::of(runner, self.input, &sources, &self.new, &new_tests)?;
        for trial in trials.iter_mut() {
            trial.pairs.retain(|(old, new)| {
                before.followed.contains_key(old) && new.iter().any(|it| now.followed.contains_key(it))
            });
            trial.pairs.iter_mut().for_each(|(_, new)| new.retain(|it| now.followed.contains_key(it)));
        }
        let reaches = |coverage: &Coverage, point: usize, test: usize| {
            coverage
                .reached
                .get(&point)
                .is_some_and(|reach| reach.surely.contains(&test) || reach.perhaps.contains(&test))
        };
        for trial in trials.iter_mut() {
            trial.runs_as_much = trial.pairs.iter().all(|(old, new)| {
                let mut run = before.reached.iter().filter(|(_, reach)| reach.surely.contains(old)).peekable();
                run.peek().is_some() && run.all(|(point, _)| new.iter().any(|test| reaches(&now, *point, *test)))
            });
        }
        // What only the old tests run comes first. Then the functions take turns, each with its stub first.
        let (mut queue, mut turns) = (Vec::new(), BTreeMap::new());
        for file in &sources.files {
            for (id, mutant) in file.mutants().filter(|(id, _)| before.mutants.contains(id) && now.mutants.contains(id))
            {
                let point = file.first_point + mutant.point;
                let places = trials
                    .iter()
                    .enumerate()
                    .flat_map(|(at, trial)| trial.pairs.iter().map(move |pair| (at, pair.clone())));
                let met: Vec<_> = places.filter(|(_, (old, _))| reaches(&before, point, *old)).collect();
                if !met.is_empty() {
                    let is_shared = met.iter().all(|(_, (_, new))| new.iter().any(|test| reaches(&now, point, *test)));
                    let turn = *turns
                        .entry((file.first_point, mutant.function, is_shared))
                        .and_modify(|turn| *turn += 1)
                        .or_insert(0);
                    let fault =
                        format!("{}:{}: `{}` becomes `{}`", file.path, mutant.line, mutant.before, mutant.after);
                    queue.push((
                        (is_shared || turn > 1, before.reached[&point].surely.is_empty(), turn, met.len()),
                        id,
                        fault,
                        met,
                    ));
                }
            }
        }
        queue.sort_by_key(|(order, id, ..)| (*order, *id));
        // Where the probes can repeat a test, one run shows most of what the new tests catch.
        let mut caught = HashMap::new();
        if queue.len() > 1 && !new_tests.iter().any(|test| self.new.all[*test].component.compiles()) {
            let first: BTreeSet<_> = queue.iter().take(MUTANTS).map(|(_, id, ..)| *id).collect();
            runner.plan.mutants = sources.mutant_points().filter(|(id, _)| first.contains(id)).collect();
            caught = Coverage::of(runner, self.input, &sources, &self.new, &new_tests)?.caught;
            runner.plan.mutants.clear();
        }
        let mut survivors = Vec::new();
        for (count, (_, id, fault, mut met)) in queue.into_iter().enumerate() {
            met.retain(|(at, _)| {
                count < MUTANTS
                    || (trials[*at].caught == 0 && trials[*at].tried < TRIES_PER_REWRITE + MUTANTS / trials.len())
            });
            let mut failed = caught.remove(&id).unwrap_or_default();
            let open = met.iter().map(|(_, (_, new))| new).filter(|new| !new.iter().any(|it| failed.contains(it)));
            let chosen = Vec::from_iter(open.flatten().copied().collect::<BTreeSet<_>>());
            let results = match chosen.is_empty() {
                true => Results::default(),
                false => runner.run(&self.new, &chosen, Some(id), limit(&now, &chosen))?,
            };
            failed.extend(results.failed);
            for at in met.iter().map(|(at, _)| *at).collect::<BTreeSet<_>>() {
                trials[at].tried += 1;
                trials[at].caught += usize::from(
                    met.iter().any(|(own, (_, new))| *own == at && new.iter().any(|it| failed.contains(it))),
                );
            }
            met.retain(|(_, (_, new))| new.iter().all(|test| results.passed.contains(test)));
            survivors.extend((!met.is_empty()).then_some((id, fault, met)));
        }
        // A new test may have written a mutant's output over the file that the old one compares with.
        if !survivors.is_empty() && !runner.workspace.written()?.altered.is_empty() {
            runner.show(self.old_tree, true)?.ok();
        }
        if !survivors.is_empty()
            && Coverage::of(runner, &on_old, &old_sources, &self.old, &old_tests)?.failure.is_some()
        {
            trials.iter_mut().for_each(Trial::give_up);
            return Ok(());
        }
        for (id, fault, mut met) in survivors {
            met.retain(|(at, _)| trials[*at].is_open());
            let chosen = Vec::from_iter(met.iter().map(|(_, (old, _))| *old).collect::<BTreeSet<_>>());
            if chosen.is_empty() {
                continue;
            }
            let Results { failed, unloaded, timed_out, .. } =
                runner.run(&self.old, &chosen, Some(id), limit(&before, &chosen))?;
            // A test that needs the others in its file fails without any mutant.
            let sound = if failed.is_empty() && unloaded.is_empty() {
                BTreeSet::new()
            } else {
                runner.run(&self.old, &chosen, None, Duration::MAX)?.passed
            };
            for (at, (old, _)) in met {
                if (failed.contains(&old) || (unloaded.contains(&old) && chosen.len() == 1)) && sound.contains(&old) {
                    trials[at].missed.get_or_insert(fault.clone());
                } else if timed_out && runner.time_left().is_zero() {
                    trials[at].give_up();
                }
            }
        }
        Ok(())
    }

    /// The rewrites take turns.
    fn mutate_values(&self, runner: &mut Runner, trials: &mut [Trial]) -> Step<()> {
        let mut queue = Vec::new();
        for (at, trial) in trials.iter().enumerate().filter(|(_, trial)| trial.is_open()) {
            // Some code has no mutants. If it is still run, the values alone can tell.
            let is_wanted = |it: &&MovedValue| if trial.caught > 0 { it.is_doubtful } else { trial.runs_as_much };
            let mut seen = BTreeSet::new();
            let values = trial.rewrite.values.iter().filter(is_wanted);
            let values = values.filter(|it| seen.insert((&it.new.file, it.new.line, &it.new.after)));
            queue.extend(values.enumerate().map(|(turn, value)| (turn, at, value)));
        }
        queue.sort_by_key(|(turn, at, _)| (*turn, *at));
        for (_, at, value) in queue.into_iter().take(VALUES) {
            let trial = &mut trials[at];
            let mut run =
                |tree: &Tree, change: &ValueChange, tests: &Tests, chosen: BTreeSet<usize>| -> Step<Option<Results>> {
                    let Some(tree) = edited(tree, change) else { return Ok(None) };
                    match runner.show(&tree, false)? {
                        Err(()) => return Ok(Some(Results { timed_out: true, ..Results::default() })),
                        Ok(Some(_)) if self.input.record.builds() => return Ok(None),
                        Ok(_) => {}
                    }
                    let (chosen, time) = (Vec::from_iter(chosen), self.input.record.time() * 3 + VALUE_GRACE);
                    runner.run(tests, &chosen, None, time).map(Some)
                };
            if !trial.is_open() {
                continue;
            }
            trial.tried += 1;
            let new = run(
                self.input.tree,
                &value.new,
                &self.new,
                trial.pairs.iter().flat_map(|(_, new)| new.iter().copied()).collect(),
            )?;
            trial.caught += usize::from(new.as_ref().is_some_and(|results| results.new_failures > 0));
            if new.is_some_and(|results| results.new_failures == 0 && results.broken.is_none() && !results.timed_out) {
                let old = run(self.old_tree, &value.old, &self.old, trial.pairs.iter().map(|(old, _)| *old).collect())?;
                if old.as_ref().is_some_and(|results| results.timed_out) {
                    trial.give_up();
                } else if old.is_some_and(|results| results.new_failures > 0) {
                    let ValueChange { file, line, before, after, .. } = &value.new;
                    trial.missed = Some(format!(
                        "{file}:{line}: it still passes when `{}` becomes `{}`",
                        before.trim(),
                        after.trim()
                    ));
                }
            }
        }
        Ok(())
    }
}
