//! Tells a suite that proves nothing, because it does not run or most of it cannot start.

use std::collections::HashMap;

use proofrun_languages::{Cause, Outcome, normalize};
use proofrun_model::{Check, Code, Finding, plural};

use crate::Verdict;
use crate::evaluation::JudgeInput;
use crate::layers::lineage::Lineage;
use crate::outcome::TestRun;
use crate::project::Component;
use crate::tree::Tree;

pub(crate) fn has_tests(component: Component, tree: &Tree) -> bool {
    component.config.test.is_some() && tree.test_files().any(|file| component.config.relative(file).is_some())
}

/// A component whose runner finds none of its tests, beside others that have theirs run. It blocks if the change is in it.
pub(crate) fn finds_no_test(input: &JudgeInput, component: Component, lineage: &Lineage) -> Option<Finding> {
    let (project, Lineage { base, head, .. }) = (&input.session.project, lineage);
    let owns = |file: &str| project.owns(component, file);
    let is_empty = |run: &TestRun| run.report.complete && run.ended.succeeded() && run.report.tests.is_empty();
    let has_others = project.each_component().nth(1).is_some();
    (has_others && is_empty(base) && is_empty(head) && project.base.test_files().any(&owns)).then(|| {
        let message = format!("`{}` finds none of the tests of {}", head.ended.ran.command, component.name());
        match input.change.paths.iter().any(|path| owns(path)) {
            true => Finding::new(Code::NoTests, message),
            false => Finding::blind(message),
        }
    })
}

/// The cause and the remedy, where a project has tests and its command ends alike on both sides without showing one.
pub(crate) fn setup_fault(input: &JudgeInput, verdict: &Verdict) -> Option<String> {
    let is_about_setup = |code| matches!(code, Code::NoTests | Code::BaselineUnusable | Code::DidNotRun);
    if verdict.passed() || !verdict.blocking().all(|finding| is_about_setup(finding.code)) {
        return None;
    }
    input.components.iter().find_map(|&component| {
        let (name, base, tree) = (component.name(), &input.record.of(component).tests, &input.session.project.base);
        let head = verdict.commands.iter().rfind(|ran| ran.check == Check::Test && ran.component == name)?;
        let shows_none = head.counts.is_none_or(|counts| counts.passed + counts.failed + counts.skipped == 0);
        if !(shows_none
            && base.report.tests.is_empty()
            && head.exit == base.ended.ran.exit
            && has_tests(component, tree))
        {
            return None;
        }
        let cause = as_baseline(component, base, tree).unwrap_or_else(|| format!("`{}` found no test", head.command));
        let setting = if !base.ended.succeeded() {
            "`prepare`, if something is missing, or a `test` without the step that fails, such as a linter,"
        } else if base.has_no_report() {
            "`report`, or a `test` that calls the runner directly,"
        } else {
            "`test`"
        };
        Some(format!(
            "no test is seen on the base or on the change, so the set-up is at fault: {cause}\n\
             Set {setting} for the [[component]] named \"{name}\" in the base's proofrun.toml"
        ))
    })
}

/// Why nothing could be built on a component's suite.
pub(crate) fn as_baseline(component: Component, run: &TestRun, base: &Tree) -> Option<String> {
    let command = component.config.test.as_deref()?;
    if run.has_no_report() && run.ended.succeeded() && has_tests(component, base) {
        return Some(format!(
            "`{command}` reported no test by name; if it can write JUnit XML or TAP, name that as `report` in proofrun.toml"
        ));
    }
    let advice = run.ended.denial.as_ref().map(|denial| format!("\n{denial}")).unwrap_or_default();
    cannot_start(component, run, base).map(|why| why + &advice)
}

/// Why most of a component's tests cannot start, in the words of the commonest cause.
pub(crate) fn cannot_start(component: Component, TestRun { ended, report }: &TestRun, tree: &Tree) -> Option<String> {
    let command = component.config.test.as_deref()?;
    if report.tests.is_empty() && report.load_errors.is_empty() {
        let lacks_runner = report.runners.is_empty() && proofrun_languages::lacks_runner(&ended.excerpt);
        let is_stuck = !ended.succeeded() && (ended.did_not_run() || lacks_runner || has_tests(component, tree));
        let words = if ended.excerpt.trim().is_empty() { &format!("it {}", ended.status()) } else { &ended.excerpt };
        return is_stuck.then(|| format!("`{command}` ran no test:\n{}", words.trim_end()));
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
    (stuck > started).then(|| format!("under `{command}`, {what}:\n{}", message.trim_end()))
}
