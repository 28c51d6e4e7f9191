//! Which tests run each changed line.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::fs::File as Log;
use std::io::Read;
use std::time::Duration;

use proofrun_languages::Instrumented;
use proofrun_model::{Code, Finding, Proof, plural};
use regex::Regex;

use super::out_of_time;
use super::ranking::Tests;
use super::runner::{Results, Runner};
use super::sources::{File, Sources, file_name, is_unshipped};
use crate::error::Step;
use crate::evaluation::JudgeInput;
use crate::outcome::Ended;

/// Tests that take no longer than this together are run at once, since another start of the runner would cost as much.
const FIRST_ROUND: Duration = Duration::from_millis(500);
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
    /// The tests before this one have been run.
    next: usize,
    /// Why nothing is known, if nothing is.
    pub(super) failure: Option<Finding>,
}

#[derive(Default)]
pub(super) struct Reach {
    pub(super) surely: BTreeSet<usize>,
    /// It was reached at import, or where no test could be named, while these ran.
    pub(super) perhaps: BTreeSet<usize>,
}

impl Coverage {
    /// Shows the tree with its markers and mutants, and runs the likeliest tests on it.
    pub(super) fn start(runner: &mut Runner, input: &JudgeInput, sources: &Sources, tests: &Tests) -> Step<Self> {
        let new = tests.new_ones().count();
        runner.is_direct = tests.all.iter().any(|test| test.direct.is_some());
        Self::of(runner, input, sources, tests, &(0..end_of_round(tests, 0, FIRST_ROUND).max(new)).collect::<Vec<_>>())
    }

    /// The same for the `first` tests, which have to be the first of all if it is to be widened.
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
            let (mut coverage, mut edits, mut written) = (Self::default(), Vec::new(), Vec::new());
            for (file, refused) in sources.files.iter().zip(&refused) {
                let mut marked = file.analysis.instrument(file.ids(), &folder, refused, with_mutants);
                coverage.points.extend(marked.points.iter().map(|index| file.first_point + index));
                coverage.mutants.extend(marked.mutants.iter().map(|index| file.first_mutant + index));
                edits.extend(marked.files.drain(..).map(|(path, text)| (path, Some(text.into_bytes()))));
                written.push(marked);
            }
            let Ok(built) = runner.show(&input.tree.edited(edits), afresh)? else { return Ok(Self::out_of_time()) };
            let broken = match built.filter(|_| input.record.builds()) {
                Some(build) => Some(build),
                None => {
                    let results = runner.run(tests, first, None, Duration::MAX)?;
                    if results.timed_out {
                        return Ok(Self::out_of_time());
                    }
                    coverage.take(runner, tests, first, &results)?;
                    if runner.is_direct && (coverage.reached.is_empty() || results.passed.len() * 4 < first.len() * 3) {
                        // The project's script may build what the tests run.
                        runner.is_direct = false;
                        continue;
                    }
                    results.broken
                }
            };
            let Some(broken) = broken else {
                if coverage.reached.is_empty() && runner.was_installed() && !afresh {
                    afresh = true;
                    continue;
                }
                return Ok(coverage);
            };
            if rebuilds < REBUILDS && blame(&broken, sources, &written, &mut refused) {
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

    fn out_of_time() -> Self {
        Self { failure: Some(out_of_time("no test could be run".into())), ..Self::default() }
    }

    /// Runs more of the tests. Says whether there were any, and time for them.
    pub(super) fn widen(&mut self, runner: &mut Runner, tests: &Tests) -> Step<bool> {
        let rest: Duration = tests.all[self.next..].iter().map(|test| test.time).sum();
        let done: Duration = tests.all[..self.next].iter().map(|test| test.time).sum();
        // The likelier tests go first where the rest takes long enough to be worth sparing.
        let wanted = if rest > 8 * done.max(FIRST_ROUND) { rest / 5 } else { rest };
        let round: Vec<_> =
            (self.next..end_of_round(tests, self.next, wanted.min(runner.time_left().mul_f32(0.8)))).collect();
        if round.is_empty() || self.failure.is_some() {
            return Ok(false);
        }
        let results = runner.run(tests, &round, None, Duration::MAX)?;
        self.take(runner, tests, &round, &results)?;
        Ok(!results.timed_out)
    }

    fn take(&mut self, runner: &mut Runner, tests: &Tests, round: &[usize], results: &Results) -> Step<()> {
        let (running, mut named, mut near) = (round.iter().copied().collect(), HashMap::new(), HashMap::new());
        for hit in runner.hits()? {
            let reach = self.reached.entry(hit.point).or_default();
            let key = (hit.place.clone(), hit.test.clone());
            let surely: &Vec<_> = named.entry(key).or_insert_with(|| tests.named_by(&hit, &running));
            reach.surely.extend(surely);
            if surely.is_empty() && !tests.is_named(&hit) {
                let place = hit.place.as_deref();
                let perhaps: &Vec<_> = near.entry(hit.place.clone()).or_insert_with(|| tests.at(place, &running));
                reach.perhaps.extend(perhaps);
            }
        }
        self.followed.extend(results.passed.iter().map(|index| (*index, results.time)));
        if !results.timed_out {
            self.next += round.len();
        }
        Ok(())
    }

    pub(super) fn is_complete(&self, tests: &Tests) -> bool {
        self.next >= tests.all.len()
    }

    /// Each counted line of a file, and whether it is run. A file that does not ship has none until a test runs it.
    fn lines(&self, file: &File) -> Vec<(u32, bool)> {
        if is_unshipped(&file.path) && !file.points().any(|(id, _)| self.reached.contains_key(&id)) {
            return Vec::new();
        }
        let points = file.points().filter(|(id, _)| self.points.contains(id));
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
    pub(super) fn report(&self, sources: &Sources, tests: &Tests, proof: &mut Proof) -> Vec<Finding> {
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
        let Some(first) = findings.first().map(|finding| finding.file.clone()) else { return findings };
        let unseen = format!("{} not seen to run", plural(proof.lines - proof.lines_run, "changed line"));
        // A few tests always mind the markers, such as one that checks the formatting.
        let disturbed = self.next.saturating_sub(self.followed.len());
        let blind = if !self.is_complete(tests) {
            out_of_time(format!("{unseen}: only {} of {} tests could be followed", self.next, tests.all.len()))
        } else if disturbed * 4 > self.next {
            Finding::blind(format!("{unseen}: {} fail with the changed lines marked", plural(disturbed, "test")))
        } else {
            return findings;
        };
        vec![blind.file(first.as_deref())]
    }
}

/// Where a round that starts at `from` and may take `time` ends. It takes whole files, and at least one if it is the first.
fn end_of_round(tests: &Tests, from: usize, time: Duration) -> usize {
    let (mut end, mut spent) = (from, Duration::ZERO);
    for file in tests.all[from..].chunk_by(|one, next| one.file() == next.file()) {
        spent += file.iter().map(|test| test.time).sum();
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
        let place = format!(r#"\b{}(?::|\(|", line )(\d+)"#, regex::escape(file_name(&file.path)));
        for found in Regex::new(&place).expect("the name is escaped").captures_iter(&output) {
            is_new |= found[1].parse::<u32>().is_ok_and(|line| refused.insert(marked.original_line(line)));
        }
    }
    is_new
}
