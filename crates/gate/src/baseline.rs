//! How the base fares: every later comparison is with this record.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::PathBuf;
use std::time::{Duration, SystemTime};

use proofrun_guard::Change;
use proofrun_model::Check;
use proofrun_runners::Selection;
use serde::{Deserialize, Serialize};

use crate::bench::{Bench, Lane, Written};
use crate::error::{Halt, Result, Step};
use crate::layers::{checks, flakes, ledger};
use crate::outcome::{CheckRun, Ended, TestRun};
use crate::project::Part;
use crate::session::Session;
use crate::store::{self, digest};
use crate::tree::Tree;
use crate::{Acceptance, Baseline, Finding, GateError, unusable};

const QUESTION: &str = "baseline";
/// A baseline that may come out better next time. It serves only those who were waiting while it ran.
const PASSING: &str = "doubtful baseline";
const PREPARED: &str = "prepared";

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(crate) struct Record {
    parts: BTreeMap<String, Fared>,
    /// The tracked files that the project's own commands write.
    pub(crate) written: Written,
    /// The notes on what it borrowed from the user's checkout.
    pub(crate) borrowed: Vec<Finding>,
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
    let record = current(&mut Bench::new(session, Lane::Main), true)?;
    store::save(&pinned(session), &record)?;
    session.project.base.check_reads()?;
    Ok(record.summary(session))
}

/// The baseline that a change is compared with. With `confirm`, a remembered one serves only if all that was red in it
/// is red again.
pub(crate) fn record(bench: &mut Bench, confirm: bool) -> Result<Record> {
    let path = pinned(bench.session);
    match store::load::<Record>(&path) {
        None => current(bench, confirm),
        Some(record) if !confirm || record.is_still_red(bench)? => Ok(record),
        Some(_) => measure(bench).and_then(|record| store::save(&path, &record).map(|()| record)),
    }
}

fn pinned(session: &Session) -> PathBuf {
    let key = digest(&(session.project.base.base_id(), &session.project.components));
    session.site.evidence.join(format!("baseline-{}.json", &key[..16]))
}

fn current(bench: &mut Bench, confirm: bool) -> Result<Record> {
    let session = bench.session;
    let asked = SystemTime::now();
    let reserved = session.reserve(&QUESTION)?;
    let just_made = session.recall_since(&QUESTION, asked).or_else(|| session.recall_since(&PASSING, asked));
    let is_remembered = just_made.is_none();
    let Some(mut record) = just_made.or_else(|| session.recall::<Record>(&QUESTION)) else { return measure(bench) };
    // The logs of the run that made it are gone, or out of this run's reach.
    for (index, ended) in record.endings().enumerate() {
        let kept = kept_log(session, index);
        let copy = |log: PathBuf| fs::copy(&kept, &log).ok().map(|_| log);
        ended.ran.log = (!ended.succeeded() && kept.exists())
            .then(|| session.new_log(&ended.ran.component, &format!("base-{}", ended.ran.check)))
            .transpose()?
            .and_then(copy);
    }
    // Whoever holds this may wait for a checkout, so nobody who has a checkout may wait for it.
    drop(reserved);
    if confirm && is_remembered && !record.is_still_red(bench)? { measure(bench) } else { Ok(record) }
}

fn kept_log(session: &Session, index: usize) -> PathBuf {
    session.result_path(&(QUESTION, index))
}

fn measure(bench: &mut Bench) -> Result<Record> {
    let session = bench.session;
    let all = |bench: &mut Bench| Ok((bench.borrowed()?, run_all(bench)?));
    let ((borrowed, parts), written) = bench.on_base(all).map_err(on_base)?;
    bench.ran.clear();
    let mut record = Record { parts, written, borrowed: borrowed.into_iter().map(|note| note.finding).collect() };
    session.forget_expired();
    session.remember(&if record.is_repeatable(session) { QUESTION } else { PASSING }, &record)?;
    for (index, ended) in record.endings().enumerate().filter(|(_, ended)| !ended.succeeded()) {
        ended.log().map(|log| fs::copy(log, kept_log(session, index)));
    }
    Ok(record)
}

fn on_base(halt: Halt) -> GateError {
    match halt {
        Halt::Error(error) => error,
        Halt::Red(flag) => GateError::Configuration(format!(
            "on the base, {}; mend the command, or raise `verify` under [limits]",
            flag.finding.message
        )),
    }
}

fn run_all(bench: &mut Bench) -> Step<BTreeMap<String, Fared>> {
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

    pub(crate) fn builds(&self) -> bool {
        self.parts.values().filter_map(|fared| fared.checks.get(&Check::Build)).all(|run| run.ended.succeeded())
    }

    /// The files in which the base's run reported tests.
    pub(crate) fn test_files(&self) -> BTreeSet<String> {
        let tests = self.parts.values().flat_map(|fared| &fared.tests.report.tests);
        tests.filter_map(|test| test.file.clone()).collect()
    }

    /// What `tree` makes of the base, knowing which files hold tests: those that were run, and those that have to be.
    pub(crate) fn change<'a>(&self, base: &'a Tree, tree: &'a Tree, required: &[Acceptance]) -> Change<'a> {
        let mut files = self.test_files();
        files.extend(required.iter().filter(|test| !base.has(&test.file)).map(|test| test.file.clone()));
        Change::new(base, tree, tree.changed()).with_test_files(files)
    }

    /// A fault that lies outside the repository may be mended by the next try, and borrowed folders may change.
    fn is_repeatable(&self, session: &Session) -> bool {
        let is_sound = |part: Part| {
            let fared = self.of(part);
            let killed = fared.endings().any(|ended| ended.ran.exit.is_none_or(|code| code > 128));
            !killed && unusable::cannot_start(part, &fared.tests, &session.project.base).is_none()
        };
        self.borrowed.is_empty() && session.project.parts().all(is_sound)
    }

    /// Runs what was red once more, since a failure that came from bad luck would excuse a real one.
    fn is_still_red(&self, bench: &mut Bench) -> Result<bool> {
        let project = &bench.session.project;
        if !self.parts.values().any(Fared::is_red) {
            return Ok(true);
        }
        let unchanged = Change::new(&project.base, &project.base, Vec::new());
        let mut rerun = || -> Step<bool> {
            bench.show_as_base(&project.base)?;
            for check in [Check::Build, Check::Test, Check::Typecheck, Check::Lint] {
                for part in project.parts() {
                    let fared = self.of(part);
                    let is_alike = match fared.checks.get(&check) {
                        None if check == Check::Test => flakes::fails_again(bench, part, &fared.tests)?,
                        Some(old) if check == Check::Build || !old.ended.succeeded() => {
                            let new = bench.check(part, check)?;
                            checks::compare(check, new.as_ref(), old, &unchanged).is_empty()
                        }
                        _ => true,
                    };
                    if !is_alike {
                        return Ok(false);
                    }
                }
            }
            Ok(true)
        };
        let is_red = rerun().map_err(on_base);
        bench.ran.clear();
        is_red
    }

    fn summary(&self, session: &Session) -> Baseline {
        let base = &session.project.base;
        let (mut baseline, mut red, mut causes) = (Baseline::default(), Vec::new(), Vec::new());
        for part in session.project.parts() {
            let fared @ Fared { tests, .. } = self.of(part);
            baseline.commands.extend(fared.endings().map(|ended| ended.ran.clone()));
            causes.extend(unusable::as_baseline(part, tests, base));
            red.extend(ledger::failures(tests, &tests.red().collect::<Vec<_>>(), base));
            red.extend(tests.report.load_errors.iter().map(|error| ledger::load_failure(tests, error)));
            red.extend(ledger::unexplained(tests).filter(|_| {
                unusable::has_tests(part, base) || !tests.report.tests.is_empty() || tests.has_no_report()
            }));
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
