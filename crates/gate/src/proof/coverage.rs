//! Which tests run each changed line.

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};
use std::fs::File as Log;
use std::io::Read;
use std::time::Duration;

use proofrun_languages::paths::name_of;
use proofrun_languages::{Hit, Instrumented, Point, Records};
use proofrun_model::{Code, Finding, Proof, plural};
use regex::Regex;

use super::early::{EarlyRuns, Round};
use super::ranking::{Test, Tests};
use super::runner::{Results, Runner};
use super::sources::{File, Sources};
use super::{about, out_of_time};
use crate::error::Step;
use crate::evaluation::JudgeInput;
use crate::outcome::Ended;

/// Tests that take no longer than this together are run at once, since another start of the runner would cost as much.
const FIRST_ROUND: Duration = Duration::from_millis(500);
/// So is a whole suite that takes no longer than this.
pub(super) const SHORT_SUITE: Duration = Duration::from_secs(2);
/// How often the lines that a compiler refuses are taken out, before all mutants are.
const REBUILDS: usize = 2;
const MAX_LOG_BYTES: u64 = 4 << 20;

#[derive(Default)]
pub(super) struct Coverage {
    /// The points and mutants that the tree under test really holds.
    pub(super) points: BTreeSet<usize>,
    pub(super) mutants: BTreeSet<usize>,
    /// For each point that was reached, by whom.
    pub(super) reached: HashMap<usize, Reach>,
    /// The tests that passed with the markers in, each with the time that its round took.
    pub(super) followed: BTreeMap<usize, Duration>,
    /// Those of them that did so without the rest of their files.
    pub(super) passed_by_name: BTreeSet<usize>,
    /// Whether a test reached a point by way of a thread or process that could not name it.
    pub(super) has_unknown_test: bool,
    /// The tests that have been run.
    pub(super) ran: BTreeSet<usize>,
    /// For each mutant that the probes tried, the tests that failed with it, and those that passed.
    pub(super) caught: HashMap<usize, BTreeSet<usize>>,
    pub(super) missed: HashMap<usize, BTreeSet<usize>>,
    /// Why nothing is known, if nothing is.
    pub(super) failure: Option<Finding>,
}

#[derive(Default)]
pub(super) struct Reach {
    pub(super) surely: BTreeSet<usize>,
    /// It was reached at import, or where no test could be named, while these ran.
    pub(super) perhaps: BTreeSet<usize>,
    /// Only the first test to enter its function reached it, and these entered later. It may fill a cache that they use.
    pub(super) later: BTreeSet<usize>,
}

impl Coverage {
    fn new(sources: &Sources, marked: &[Instrumented]) -> Self {
        let mut coverage = Self::default();
        for (file, marked) in sources.files.iter().zip(marked) {
            coverage.points.extend(marked.points.iter().map(|index| file.first_point + index));
            coverage.mutants.extend(marked.mutants.iter().map(|index| file.first_mutant + index));
        }
        coverage
    }

    /// Shows the tree with its markers and mutants, and runs the likeliest tests on it unless they ran `early`.
    pub(super) fn start(
        runner: &mut Runner,
        input: &JudgeInput,
        sources: &Sources,
        tests: &Tests,
        early: &EarlyRuns,
    ) -> Step<Self> {
        let direct = tests.all.iter().find_map(|test| test.direct);
        let all: Vec<_> = (0..tests.all.len()).collect();
        runner.is_direct = direct.is_some();
        if !early.rounds.is_empty() && early.direct.as_ref() == direct {
            let marked = sources.mark(input.tree, &runner.folder()?, &[], true);
            let mut coverage = Self::new(sources, &marked.files);
            let mut is_sound = true;
            for Round { selection, run, records } in &early.rounds {
                let (time, by_name) = (Duration::from_millis(run.ended.ran.millis), selection.tests().is_some());
                let mut results = Results { time, by_name, ..Results::default() };
                let is_chosen = |test: &usize| selection.includes(tests.all[*test].results[0]);
                results.take(tests, &Vec::from_iter(all.iter().copied().filter(is_chosen)), run);
                coverage.take(sources, tests, &Vec::from_iter(results.passed.iter().copied()), &results, records);
                is_sound &= results.failed.is_empty() && results.broken.is_none();
            }
            // Anything else is looked into below, where a tree that does not run is mended.
            is_sound &= !coverage.ran.is_empty()
                && !(coverage.sees_nothing(sources)
                    && (direct.is_some() || input.components[0].config.prepare.is_some()));
            if is_sound {
                runner.runs_checkout = coverage.reaches_every_file(sources);
                runner.plan.mutants.retain(|(mutant, _)| !coverage.caught.contains_key(mutant));
                if runner.needs_script {
                    runner.is_direct = coverage.runs_as_built(runner, sources, tests)?;
                }
                let unrun: Vec<_> = tests.new_ones().filter(|test| !coverage.ran.contains(test)).collect();
                if !unrun.is_empty() {
                    coverage.follow(runner, sources, tests, &unrun)?;
                }
                return Ok(coverage);
            }
        }
        let (new, is_short) = (tests.new_ones().count(), tests.time(0..all.len()) <= SHORT_SUITE);
        let end = if is_short { all.len() } else { end_of_round(tests, &all, FIRST_ROUND).max(new) };
        // In a slow file the new tests go alone, unless one of them needs the others.
        if 0 < new && new < end && tests.time(0..end) > SHORT_SUITE {
            let coverage = Self::of(runner, input, sources, tests, &all[..new])?;
            if coverage.failure.is_some() || coverage.followed.len() == new {
                return Ok(coverage);
            }
        }
        Self::of(runner, input, sources, tests, &all[..end])
    }

    /// The same for the `first` tests.
    pub(super) fn of(
        runner: &mut Runner,
        input: &JudgeInput,
        sources: &Sources,
        tests: &Tests,
        first: &[usize],
    ) -> Step<Self> {
        let (folder, mut refused) = (runner.folder()?, vec![BTreeSet::new(); sources.files.len()]);
        let (mut rebuilds, mut with_mutants, mut afresh) = (0, true, false);
        loop {
            let marked = sources.mark(input.tree, &folder, &refused, with_mutants);
            let mut coverage = Self::new(sources, &marked.files);
            let is_over_install = runner.may_run_a_copy() && !afresh;
            let Ok(built) = runner.show(&marked.tree, afresh)? else { return Ok(Self::out_of_time()) };
            let broken = match built.filter(|_| input.record.builds()) {
                Some(build) => Some(build),
                None => {
                    let results = coverage.follow(runner, sources, tests, first)?;
                    if results.timed_out {
                        return Ok(Self::out_of_time());
                    }
                    let is_unseen = coverage.sees_nothing(sources) && !runner.runs_checkout;
                    if runner.is_direct && (is_unseen || results.passed.len() * 4 < first.len() * 3) {
                        // The project's script may build what the tests run.
                        runner.needs_script = true;
                        continue;
                    }
                    results.broken
                }
            };
            let Some(broken) = broken else {
                if !(afresh || runner.runs_checkout)
                    && coverage.sees_nothing(sources)
                    && !runner.workspace.installs_alike(input.tree, &marked.tree)
                {
                    afresh = true;
                    continue;
                }
                if runner.needs_script && !coverage.mutants.is_empty() {
                    runner.is_direct = coverage.runs_as_built(runner, sources, tests)?;
                }
                runner.runs_checkout |=
                    (is_over_install || !runner.may_run_a_copy()) && coverage.reaches_every_file(sources);
                return Ok(coverage);
            };
            if rebuilds < REBUILDS && blame(&broken, sources, &marked.files, &mut refused) {
                rebuilds += 1;
            } else if with_mutants && !coverage.mutants.is_empty() {
                with_mutants = false;
            } else {
                let message = format!("`{}` does not run with the changed lines marked", broken.ran.command);
                let failure = Finding::blind(message).excerpt(&broken.excerpt).log(broken.log());
                return Ok(Self { failure: Some(failure), ..Self::default() });
            }
        }
    }

    /// Whether the runner alone will do, now that the script has built the marked tree: the tests that reached a marker
    /// pass that way too, and reach one again.
    fn runs_as_built(&mut self, runner: &mut Runner, sources: &Sources, tests: &Tests) -> Step<bool> {
        let reaching: BTreeSet<_> = self.reached.values().flat_map(|it| it.surely.union(&it.perhaps)).collect();
        let round = Vec::from_iter(reaching.into_iter().copied().filter(|test| self.followed.contains_key(test)));
        // Another component may not have been built, and its script would clear away this one's output.
        let is_alike = |test: &Test| test.direct.is_some() && test.component.name() == tests.all[0].component.name();
        if round.is_empty() || !tests.all.iter().all(is_alike) {
            return Ok(false);
        }
        runner.is_direct = true;
        let (results, records) = runner.follow(tests, &round)?;
        let serves = results.passed.len() == round.len() && !records.hits.is_empty();
        if serves {
            self.take(sources, tests, &round, &results, &records);
        }
        Ok(serves)
    }

    fn out_of_time() -> Self {
        Self { failure: Some(out_of_time("no test could be run".into())), ..Self::default() }
    }

    /// Runs more of the tests. Says whether there were any, and time for them.
    pub(super) fn widen(&mut self, runner: &mut Runner, sources: &Sources, tests: &Tests) -> Step<bool> {
        let (done, rest): (Vec<_>, Vec<_>) = (0..tests.all.len()).partition(|test| self.ran.contains(test));
        let (spent, left) = (tests.time(done), tests.time(rest.iter().copied()));
        // The likelier tests go first where the rest takes long enough to be worth sparing.
        let wanted = if left > 8 * spent.max(FIRST_ROUND) { left / 5 } else { left };
        if rest.is_empty() || self.failure.is_some() || runner.time_left().is_zero() {
            return Ok(false);
        }
        let round = &rest[..end_of_round(tests, &rest, wanted.min(runner.time_left().mul_f32(0.8)))];
        Ok(!self.follow(runner, sources, tests, round)?.timed_out)
    }

    /// Runs these tests on the marked tree that is shown, and takes in what they record.
    pub(super) fn follow(
        &mut self,
        runner: &mut Runner,
        sources: &Sources,
        tests: &Tests,
        round: &[usize],
    ) -> Step<Results> {
        let (results, records) = runner.follow(tests, round)?;
        self.take(sources, tests, round, &results, &records);
        Ok(results)
    }

    /// Whether no marker was reached, although some are in code that ships. The tests may then run a copy of it.
    fn sees_nothing(&self, sources: &Sources) -> bool {
        self.reached.is_empty() && sources.files.iter().any(|file| !file.is_optional)
    }

    fn reaches_every_file(&self, sources: &Sources) -> bool {
        sources.unread.is_empty() && sources.files.iter().all(|file| self.reaches(file))
    }

    fn reaches(&self, file: &File) -> bool {
        file.points().any(|(id, _)| self.reached.contains_key(&id))
    }

    fn take(&mut self, sources: &Sources, tests: &Tests, round: &[usize], results: &Results, records: &Records) {
        let (running, mut named, mut near) = (round.iter().copied().collect(), HashMap::new(), HashMap::new());
        let mut named_by = |hit: &Hit| -> Vec<usize> {
            let key = (hit.place.clone(), hit.test.clone());
            named.entry(key).or_insert_with(|| tests.named_by(hit, &running)).clone()
        };
        let mut by_point: HashMap<_, Vec<_>> = HashMap::new();
        for hit in &records.hits {
            let (reach, surely) = (self.reached.entry(hit.number).or_default(), named_by(hit));
            if surely.is_empty() && !tests.is_named(hit) {
                let place = hit.place.as_deref();
                let perhaps: &Vec<_> = near.entry(hit.place.clone()).or_insert_with(|| tests.at(place, &running));
                reach.perhaps.extend(perhaps);
            }
            reach.surely.extend(surely);
            self.has_unknown_test |= hit.is_by_unknown_test();
            by_point.entry(hit.number).or_default().push(hit);
        }
        for hit in &records.caught {
            self.caught.entry(hit.number).or_default().extend(named_by(hit));
        }
        let caught: HashSet<_> = records.caught.iter().map(|hit| hit.number).collect();
        let missed: HashSet<_> = records.missed.iter().map(|hit| (hit.number, &hit.place, &hit.test)).collect();
        for file in &sources.files {
            let hits = |point: usize| by_point.get(&(file.first_point + point)).map(Vec::as_slice);
            for (id, mutant) in file.mutants() {
                // A test missed a mutant if each of its cases did, and the line was not also run before the mutant was on.
                let (mut tried, mut untried) = (BTreeSet::new(), BTreeSet::new());
                for hit in hits(mutant.point).unwrap_or_default() {
                    let is_missed = missed.contains(&(id, &hit.place, &hit.test));
                    if is_missed { &mut tried } else { &mut untried }.extend(named_by(hit));
                }
                if let (Some([only]), Some([first, later @ ..])) = (hits(mutant.point), mutant.function.and_then(hits))
                    && (&only.place, &only.test) == (&first.place, &first.test)
                    && tried.is_empty()
                    && !caught.contains(&id)
                {
                    self.reached.entry(only.number).or_default().later.extend(later.iter().flat_map(|it| named_by(it)));
                }
                let point = file.first_point + mutant.point;
                tried.retain(|test| !untried.contains(test) && !self.reached[&point].perhaps.contains(test));
                self.missed.entry(id).or_default().extend(tried);
            }
        }
        self.followed.extend(results.passed.iter().map(|index| (*index, results.time)));
        self.passed_by_name.extend(results.passed.iter().filter(|_| results.by_name));
        if !results.timed_out {
            self.ran.extend(round);
        }
    }

    pub(super) fn is_complete(&self, tests: &Tests) -> bool {
        self.ran.len() >= tests.all.len()
    }

    /// Each counted line of a file, and whether it is run. An optional file has none until a test runs it.
    fn lines(&self, file: &File) -> Vec<(u32, bool)> {
        if file.is_optional && !self.reaches(file) {
            return Vec::new();
        }
        let counts = |(id, point): &(usize, &Point)| {
            self.points.contains(id) && (!point.is_trivial || self.reached.contains_key(id))
        };
        let points = file.points().filter(counts);
        let mut lines: Vec<_> = points
            .flat_map(|(id, point)| point.lines.iter().map(move |line| (*line, self.reached.contains_key(&id))))
            .collect();
        lines.sort_unstable();
        lines
    }

    pub(super) fn misses_a_line(&self, sources: &Sources) -> bool {
        sources.files.iter().any(|file| self.lines(file).iter().any(|(_, is_run)| !is_run))
    }

    /// Counts the lines, and names each stretch that no test runs.
    pub(super) fn report(
        &self,
        input: &JudgeInput,
        sources: &Sources,
        tests: &Tests,
        proof: &mut Proof,
    ) -> Vec<Finding> {
        let mut findings = Vec::new();
        for file in &sources.files {
            let lines = self.lines(file);
            proof.lines += lines.len();
            proof.lines_run += lines.iter().filter(|(_, is_run)| *is_run).count();
            for stretch in lines.chunk_by(|one, next| one.1 == next.1).filter(|stretch| !stretch[0].1) {
                let message = match stretch {
                    [_] => "no test runs this line".into(),
                    _ => format!(
                        "no test runs the {} changed lines from here to line {}",
                        stretch.len(),
                        stretch[stretch.len() - 1].0
                    ),
                };
                let finding = Finding::new(Code::LineNotRun, message).file(Some(&file.path)).line(Some(stretch[0].0));
                findings.push(finding.help("add a test that reaches it"));
            }
        }
        if findings.is_empty() {
            return findings;
        }
        let unseen = format!("{} not seen to run", plural(proof.lines - proof.lines_run, "changed line"));
        // A few tests always mind the markers, such as one that checks the formatting.
        let disturbed = self.ran.len().saturating_sub(self.followed.len());
        let blind = if !self.is_complete(tests) {
            out_of_time(format!("{unseen}: only {} of {} tests could be followed", self.ran.len(), tests.all.len()))
        } else if disturbed * 4 > self.ran.len() {
            Finding::blind(format!("{unseen}: {} fail with the changed lines marked", plural(disturbed, "test")))
        } else {
            return findings;
        };
        vec![about(input, blind, findings.iter().filter_map(|finding| finding.file.as_ref()))]
    }
}

/// How many of `waiting` go into a round that may take `time`. It takes whole files, and at least one.
fn end_of_round(tests: &Tests, waiting: &[usize], time: Duration) -> usize {
    let (mut end, mut spent) = (0, Duration::ZERO);
    for file in waiting.chunk_by(|one, next| tests.all[*one].file() == tests.all[*next].file()) {
        spent += tests.time(file.iter().copied());
        if spent > time && end > 0 {
            break;
        }
        end += file.len();
    }
    end
}

/// Adds the lines that a failed command complains of to those that are left alone. Says whether any is new.
fn blame(broken: &Ended, sources: &Sources, written: &[Instrumented], refused: &mut [BTreeSet<u32>]) -> bool {
    let mut bytes = Vec::new();
    broken.log().and_then(|log| Log::open(log).ok()?.take(MAX_LOG_BYTES).read_to_end(&mut bytes).ok());
    let (output, mut is_new) = (String::from_utf8_lossy(&bytes), false);
    for ((file, marked), refused) in sources.files.iter().zip(written).zip(refused) {
        let place = format!(r#"\b{}(?::\[?|\(|", line )(\d+)"#, regex::escape(name_of(&file.path)));
        for found in Regex::new(&place).expect("the name is escaped").captures_iter(&output) {
            is_new |= found[1].parse::<u32>().is_ok_and(|line| refused.insert(marked.original_line(line)));
        }
    }
    is_new
}
