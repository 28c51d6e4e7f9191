//! How the base fares: every later comparison is with this record.

use std::collections::{BTreeMap, HashMap};
use std::fs;
use std::path::PathBuf;
use std::time::{Duration, SystemTime};

use proofrun_config::Network;
use proofrun_model::Check;
use proofrun_runners::{Cause, Outcome, Selection, normalize};
use serde::{Deserialize, Serialize};

use crate::bench::{Bench, Lane, Written};
use crate::error::{Halt, Result, Step};
use crate::flag::plural;
use crate::layers::{checks, flakes, ledger};
use crate::outcome::{CheckRun, Ended, TestRun};
use crate::project::Part;
use crate::session::Session;
use crate::store::{self, digest};
use crate::tree::Tree;
use crate::{Baseline, GateError};

const QUESTION: &str = "baseline";
/// A baseline that may come out better next time. It serves only those who were waiting while it ran.
const PASSING: &str = "doubtful baseline";
const PREPARED: &str = "prepared";

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(crate) struct Record {
    parts: BTreeMap<String, Fared>,
    /// The tracked files that the project's own commands write.
    pub(crate) written: Written,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(crate) struct Fared {
    /// Empty for a component with no tests.
    pub(crate) tests: TestRun,
    pub(crate) checks: BTreeMap<Check, CheckRun>,
}

/// Makes sure that the base can be prepared.
pub(crate) fn provision(session: &Session) -> Result<()> {
    let _reserved = session.reserve(&PREPARED)?;
    if session.recall::<()>(&PREPARED).is_none() {
        Bench::new(session, Lane::Main).show_base()?;
        session.remember(&PREPARED, &())?;
    }
    Ok(())
}

/// Runs or recalls the baseline, and holds it for the later requests of this run.
pub(crate) fn pin(session: &Session) -> Result<Baseline> {
    let record = current(&mut Bench::new(session, Lane::Main))?;
    store::save(&pinned(session), &record)?;
    session.project.base.check_reads()?;
    Ok(record.summary(session))
}

/// The baseline that a change is compared with.
pub(crate) fn record(bench: &mut Bench) -> Result<Record> {
    store::load(&pinned(bench.session)).map_or_else(|| current(bench), Ok)
}

fn pinned(session: &Session) -> PathBuf {
    let key = digest(&(session.project.base.base_id(), &session.project.components));
    session.site.evidence.join(format!("baseline-{}.json", &key[..16]))
}

fn current(bench: &mut Bench) -> Result<Record> {
    let session = bench.session;
    let kept_log = |index: usize| session.result_path(&(QUESTION, index));
    let asked = SystemTime::now();
    let _reserved = session.reserve(&QUESTION)?;
    if let Some(mut record) = session.recall::<Record>(&QUESTION).or_else(|| session.recall_since(&PASSING, asked)) {
        // The logs of the run that made it are gone, or out of this run's reach.
        for (index, ended) in record.endings().enumerate() {
            let copy = |log: PathBuf| fs::copy(kept_log(index), &log).ok().map(|_| log);
            let wanted = !ended.succeeded() && kept_log(index).exists();
            ended.ran.log = wanted
                .then(|| session.new_log(&ended.ran.component, &format!("base-{}", ended.ran.check)))
                .transpose()?
                .and_then(copy);
        }
        return Ok(record);
    }
    let (parts, written) = bench.on_base(measure).map_err(|halt| match halt {
        Halt::Error(error) => error,
        Halt::Red(flag) => GateError::Configuration(format!(
            "on the base, {}; mend the command, or raise `verify` under [limits]",
            flag.finding.message
        )),
    })?;
    bench.ran.clear();
    let mut record = Record { parts, written };
    session.forget_expired();
    session.remember(&if record.is_repeatable(session) { QUESTION } else { PASSING }, &record)?;
    for (index, ended) in record.endings().enumerate().filter(|(_, ended)| !ended.succeeded()) {
        ended.log().map(|log| fs::copy(log, kept_log(index)));
    }
    Ok(record)
}

fn measure(bench: &mut Bench) -> Step<BTreeMap<String, Fared>> {
    let project = &bench.session.project;
    let mut parts: BTreeMap<String, Fared> =
        project.parts().map(|part| (part.name().into(), Fared::default())).collect();
    let mut run = |bench: &mut Bench, part: Part, check: Option<Check>| -> Step<()> {
        let fared = parts.get_mut(part.name()).expect("every component has an entry");
        let Some(check) = check else {
            if part.component.test.is_some() {
                fared.tests = bench.tests(part, Check::Test, &Selection::All)?;
                flakes::settle_listed(bench, part, &mut fared.tests)?;
            }
            return Ok(());
        };
        let Some(run) = bench.check(part, check)? else { return Ok(()) };
        if run.ended.did_not_run() && part.insists_on(check) {
            let (command, name, account) = (&run.ended.ran.command, part.name(), run.ended.account());
            let cure = format!("install its tool, or change `{check}` of component `{name}` in proofrun.toml");
            return Err(GateError::Configuration(format!("`{command}` did not run; {cure}\n{account}")).into());
        }
        fared.checks.insert(check, run);
        Ok(())
    };
    for check in [Some(Check::Build), None, Some(Check::Typecheck), Some(Check::Lint)] {
        project.parts().try_for_each(|part| run(bench, part, check))?;
    }
    Ok(parts)
}

impl Record {
    pub(crate) fn of(&self, part: Part) -> &Fared {
        &self.parts[part.name()]
    }

    pub(crate) fn time(&self) -> Duration {
        Duration::from_millis(self.parts.values().flat_map(Fared::endings).map(|ended| ended.ran.millis).sum())
    }

    fn endings(&mut self) -> impl Iterator<Item = &mut Ended> {
        let all = self.parts.values_mut();
        all.flat_map(|fared| fared.checks.values_mut().map(|run| &mut run.ended).chain([&mut fared.tests.ended]))
    }

    /// A fault that lies outside the repository may be mended by the next try.
    fn is_repeatable(&self, session: &Session) -> bool {
        session.project.parts().all(|part| {
            let fared = self.of(part);
            let outside = part.component.network == Network::Host && fared.is_red();
            let killed = fared.endings().any(|ended| ended.ran.exit.is_none_or(|code| code > 128));
            !outside && !killed && unusable(part, fared, &session.project.base).is_none()
        })
    }

    fn summary(&self, session: &Session) -> Baseline {
        let base = &session.project.base;
        let (mut baseline, mut red, mut causes) = (Baseline::default(), Vec::new(), Vec::new());
        for part in session.project.parts() {
            let fared @ Fared { tests, .. } = self.of(part);
            baseline.commands.extend(fared.endings().map(|ended| ended.ran.clone()));
            causes.extend(unusable(part, fared, base));
            red.extend(ledger::failures(tests, &tests.red().collect::<Vec<_>>(), base));
            red.extend(tests.report.load_errors.iter().map(|error| ledger::load_failure(tests, error)));
            red.extend(ledger::unexplained(tests).filter(|_| has_tests(part, base) || !tests.report.tests.is_empty()));
            let ran = fared.checks.iter().filter(|(_, run)| !run.ended.did_not_run());
            red.extend(ran.flat_map(|(check, run)| checks::red(*check, run)));
        }
        baseline.red = red.into_iter().map(|flag| flag.finding).collect();
        baseline.unusable = (!causes.is_empty()).then(|| causes.join("\n"));
        baseline
    }
}

impl Fared {
    /// The commands that ran.
    fn endings(&self) -> impl Iterator<Item = &Ended> {
        let all = self.checks.values().map(|run| &run.ended).chain([&self.tests.ended]);
        all.filter(|ended| !ended.ran.command.is_empty())
    }

    pub(crate) fn is_red(&self) -> bool {
        self.tests.reports_failure() || self.endings().any(|ended| !ended.succeeded() && !ended.did_not_run())
    }

    /// Whether the runner is handed files that `build` makes, rather than the tracked ones.
    pub(crate) fn runs_built_tests(&self, base: &Tree) -> bool {
        let files = self.tests.report.tests.iter().filter_map(|test| test.file.as_deref());
        self.checks.contains_key(&Check::Build)
            && (self.tests.report.built || files.take(1).any(|file| !base.has(file)))
    }
}

fn has_tests(part: Part, base: &Tree) -> bool {
    part.component.test.is_some() && base.test_files().any(|file| part.component.relative(file).is_some())
}

/// Why a component's suite proves nothing, in the words of the commonest cause.
fn unusable(part: Part, fared: &Fared, base: &Tree) -> Option<String> {
    let (TestRun { ended, report }, command) = (&fared.tests, part.component.test.as_deref()?);
    if report.tests.is_empty() && report.load_errors.is_empty() {
        let is_empty_suite = !has_tests(part, base) || (report.complete && ended.succeeded());
        let lacks_runner = report.runners.is_empty() && ended.excerpt.contains("No module named");
        if ended.succeeded() && !is_empty_suite {
            return Some(format!(
                "`{command}` reported no test by name; if it can write JUnit XML or TAP, name that as `report` in proofrun.toml"
            ));
        }
        return (ended.did_not_run() || lacks_runner || !is_empty_suite)
            .then(|| format!("`{command}` ran no test:\n{}", ended.account()));
    }
    // A file that does not load counts as many tests as the others hold.
    let mut files: Vec<_> = report.tests.iter().map(|test| &test.file).collect();
    files.dedup();
    let per_file = (report.tests.len() / files.len().max(1)).max(1);
    let errored = report.tests.iter().filter(|test| test.outcome == Outcome::Errored).map(|test| (&test.message, 1));
    let unloaded = report.load_errors.iter().map(|error| (&error.message, per_file));
    let mut causes: HashMap<String, (usize, &String)> = HashMap::new();
    for (message, weight) in errored.chain(unloaded) {
        let own_words = message.lines().rev().find(|line| line.contains("Error")).unwrap_or(message);
        causes.entry(normalize(own_words)).or_insert((0, message)).0 += weight;
    }
    let stuck: usize = causes.values().map(|(count, _)| count).sum();
    let started = report.count(Outcome::Passed) + report.count(Outcome::Failed);
    let (_, message) = causes.into_values().max()?;
    let what = match report.load_errors.iter().any(|error| error.cause == Cause::Syntax) || report.tests.is_empty() {
        true => "the tests cannot be loaded".into(),
        false => format!("most tests cannot even start (only {} did)", plural(started, "test")),
    };
    let cure = ended.denial.as_ref().map(|denial| format!("\n{denial}")).unwrap_or_default();
    (stuck > started).then(|| format!("under `{command}`, {what}:\n{}{cure}", message.trim_end()))
}
