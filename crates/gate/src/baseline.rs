//! The base's results: every later comparison is with this record.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;
use std::path::PathBuf;
use std::time::{Duration, SystemTime};

use proofrun_guard::Change;
use proofrun_languages::Selection;
use proofrun_model::{Check, Finding};
use serde::{Deserialize, Serialize};

use crate::error::{Halt, Result, Step};
use crate::layers::{checks, flakes, ledger};
use crate::outcome::{CheckRun, Ended, TestRun};
use crate::project::Component;
use crate::session::Session;
use crate::store::{self, digest};
use crate::tree::Tree;
use crate::workspace::{Lane, Workspace, Written};
use crate::{Acceptance, Baseline, GateError, unusable};

const QUESTION: &str = "baseline";
/// A baseline that may come out better next time. It serves only those who were waiting while it ran.
const PASSING: &str = "doubtful baseline";
const PREPARED: &str = "prepared";

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(crate) struct Record {
    #[serde(rename = "parts")]
    components: BTreeMap<String, ComponentBaseline>,
    /// The tracked files that the project's own commands write.
    pub(crate) written: Written,
    /// The notes on what it borrowed from the user's checkout.
    pub(crate) borrowed: Vec<Finding>,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(crate) struct ComponentBaseline {
    /// Empty for a component with no tests.
    pub(crate) tests: TestRun,
    pub(crate) checks: BTreeMap<Check, CheckRun>,
}

/// Makes sure that the base can be prepared.
pub(crate) fn provision(session: &Session) -> Result<()> {
    let _reserved = session.reserve(&PREPARED)?;
    if session.recall::<()>(&PREPARED).is_none() {
        Workspace::new(session, Lane::Main).show_base()?;
        session.remember(&PREPARED, &())?;
    }
    Ok(())
}

/// Runs or recalls the baseline, and holds it for the later requests of this run.
pub(crate) fn pin(session: &Session) -> Result<Baseline> {
    let record = current(&mut Workspace::new(session, Lane::Main), true, &mut measure)?;
    store::save(&pinned(session), &record)?;
    session.project.base.check_reads()?;
    // The gate now waits for an agent.
    proofrun_languages::compile_queries(record.test_files().into_iter().take(1).collect(), true);
    Ok(record.summary(session))
}

/// [`measure`], with whatever the caller does meanwhile.
pub(crate) type Measure<'m, 's> = &'m mut dyn FnMut(&mut Workspace<'s>) -> Result<Record>;

/// The baseline that a change is compared with. With `confirm`, a remembered one serves only if all that was red in it
/// is red again.
pub(crate) fn record<'s>(workspace: &mut Workspace<'s>, confirm: bool, measure: Measure<'_, 's>) -> Result<Record> {
    let path = pinned(workspace.session);
    match store::load::<Record>(&path) {
        None => current(workspace, confirm, measure),
        Some(record) if !confirm || record.is_still_red(workspace)? => Ok(record),
        Some(_) => measure(workspace).and_then(|record| store::save(&path, &record).map(|()| record)),
    }
}

fn pinned(session: &Session) -> PathBuf {
    let key = digest(&(session.project.base.base_id(), &session.project.components));
    session.site.evidence.join(format!("baseline-{}.json", &key[..16]))
}

fn current<'s>(workspace: &mut Workspace<'s>, confirm: bool, measure: Measure<'_, 's>) -> Result<Record> {
    let session = workspace.session;
    let asked = SystemTime::now();
    let reserved = session.reserve(&QUESTION)?;
    let just_made = session.recall_since(&QUESTION, asked).or_else(|| session.recall_since(&PASSING, asked));
    let is_remembered = just_made.is_none();
    let Some(mut record) = just_made.or_else(|| session.recall::<Record>(&QUESTION)) else { return measure(workspace) };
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
    if confirm && is_remembered && !record.is_still_red(workspace)? { measure(workspace) } else { Ok(record) }
}

fn kept_log(session: &Session, index: usize) -> PathBuf {
    session.result_path(&(QUESTION, index))
}

pub(crate) fn measure(workspace: &mut Workspace) -> Result<Record> {
    let session = workspace.session;
    let all = |workspace: &mut Workspace| Ok((workspace.borrowed()?, run_all(workspace)?));
    let ((borrowed, components), written) = workspace.on_base(all).map_err(on_base)?;
    workspace.ran.clear();
    let mut record = Record { components, written, borrowed };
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
        Halt::Red(finding) => GateError::Configuration(format!(
            "on the base, {}; fix the command, or raise `verify` under [limits]",
            finding.message
        )),
    }
}

fn run_all(workspace: &mut Workspace) -> Step<BTreeMap<String, ComponentBaseline>> {
    let project = &workspace.session.project;
    let mut components: BTreeMap<String, ComponentBaseline> =
        project.each_component().map(|component| (component.name().into(), ComponentBaseline::default())).collect();
    let mut run = |workspace: &mut Workspace, component: Component, check: Option<Check>| -> Step<()> {
        let entry = components.get_mut(component.name()).expect("every component has an entry");
        let Some(check) = check else {
            if component.config.test.is_some() {
                entry.tests = workspace.tests(component, Check::Test, &Selection::All)?;
                flakes::settle_listed(workspace, component, &mut entry.tests)?;
            }
            return Ok(());
        };
        let Some(run) = workspace.check(component, check)? else { return Ok(()) };
        if run.ended.did_not_run() && component.insists_on(check) {
            let (command, name, account) = (&run.ended.ran.command, component.name(), run.ended.account());
            let help = format!("install its tool, or change `{check}` of component `{name}` in proofrun.toml");
            return Err(GateError::Configuration(format!("`{command}` did not run; {help}\n{account}")).into());
        }
        entry.checks.insert(check, run);
        Ok(())
    };
    for check in [Some(Check::Build), None, Some(Check::Typecheck), Some(Check::Lint)] {
        project.each_component().try_for_each(|component| run(workspace, component, check))?;
    }
    Ok(components)
}

impl Record {
    pub(crate) fn of(&self, component: Component) -> &ComponentBaseline {
        &self.components[component.name()]
    }

    pub(crate) fn suite_time(&self, component: Component) -> Duration {
        Duration::from_millis(self.of(component).tests.ended.ran.millis)
    }

    pub(crate) fn time(&self) -> Duration {
        Duration::from_millis(
            self.components.values().flat_map(ComponentBaseline::endings).map(|ended| ended.ran.millis).sum(),
        )
    }

    /// For each command of a change, where `limit` is the user's.
    pub(crate) fn timeout(&self, limit: Duration) -> Duration {
        limit.max(self.time() * 3)
    }

    fn endings(&mut self) -> impl Iterator<Item = &mut Ended> {
        let all = self.components.values_mut();
        all.flat_map(|entry| entry.checks.values_mut().map(|run| &mut run.ended).chain([&mut entry.tests.ended]))
    }

    pub(crate) fn builds(&self) -> bool {
        self.components.values().filter_map(|entry| entry.checks.get(&Check::Build)).all(|run| run.ended.succeeded())
    }

    /// The files in which the base's run reported tests.
    pub(crate) fn test_files(&self) -> BTreeSet<String> {
        let tests = self.components.values().flat_map(|entry| &entry.tests.report.tests);
        tests.filter_map(|test| test.file.clone()).collect()
    }

    /// What `tree` makes of the base, knowing which files hold tests: those that were run, and those that have to be.
    pub(crate) fn change<'a>(&self, base: &'a Tree, tree: &'a Tree, required: &[Acceptance]) -> Change<'a> {
        let mut files = self.test_files();
        files.extend(required.iter().filter(|test| !base.has(&test.id.file)).map(|test| test.id.file.clone()));
        Change::new(base, tree, tree.changed()).with_test_files(files)
    }

    /// A fault that lies outside the repository may be fixed by the next try, and borrowed folders may change.
    fn is_repeatable(&self, session: &Session) -> bool {
        let is_sound = |component: Component| {
            let entry = self.of(component);
            let killed = entry.endings().any(|ended| ended.ran.exit.is_none_or(|code| code > 128));
            !killed && unusable::cannot_start(component, &entry.tests, &session.project.base).is_none()
        };
        self.borrowed.is_empty() && session.project.each_component().all(is_sound)
    }

    /// Runs what was red once more, since a failure that came from bad luck would excuse a real one.
    pub(crate) fn is_still_red(&self, workspace: &mut Workspace) -> Result<bool> {
        let project = &workspace.session.project;
        if !self.components.values().any(ComponentBaseline::is_red) {
            return Ok(true);
        }
        let unchanged = Change::new(&project.base, &project.base, Vec::new());
        let mut rerun = || -> Step<bool> {
            workspace.show_as_base(&project.base)?;
            for check in [Check::Build, Check::Test, Check::Typecheck, Check::Lint] {
                for component in project.each_component() {
                    let entry = self.of(component);
                    let is_alike = match entry.checks.get(&check) {
                        None if check == Check::Test => flakes::fails_again(workspace, component, &entry.tests)?,
                        Some(old) if check == Check::Build || !old.ended.succeeded() => {
                            let new = workspace.check(component, check)?;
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
        workspace.ran.clear();
        is_red
    }

    fn summary(&self, session: &Session) -> Baseline {
        let base = &session.project.base;
        let (mut baseline, mut red, mut causes) = (Baseline::default(), Vec::new(), Vec::new());
        for component in session.project.each_component() {
            let entry @ ComponentBaseline { tests, .. } = self.of(component);
            baseline.commands.extend(entry.endings().map(|ended| ended.ran.clone()));
            causes.extend(unusable::as_baseline(component, tests, base));
            red.extend(ledger::failures(tests, &tests.red().collect::<Vec<_>>(), base));
            red.extend(tests.report.load_errors.iter().map(|error| ledger::load_failure(tests, error)));
            red.extend(ledger::unexplained(tests).filter(|_| {
                unusable::has_tests(component, base) || !tests.report.tests.is_empty() || tests.has_no_report()
            }));
            let ran = entry.checks.iter().filter(|(_, run)| !run.ended.did_not_run());
            red.extend(ran.flat_map(|(check, run)| checks::red(*check, run)));
        }
        baseline.red = red;
        baseline.unusable = (!causes.is_empty()).then(|| causes.join("\n"));
        baseline
    }
}

impl ComponentBaseline {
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
