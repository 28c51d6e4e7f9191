//! Names what a component's suite does not show about a change, although nothing in it blocks.

use std::collections::HashSet;

use proofrun_guard::{Kind, TestRef, tests_in};
use proofrun_languages::Outcome;
use proofrun_model::{Code, Finding, UncheckedState, UncheckedTests, plural, some_of};

use super::lineage::Lineage;
use super::list::{Runs, SuiteRun};
use crate::evaluation::{Evaluation, JudgeInput};
use crate::outcome::TestRun;
use crate::project::Component;
use crate::workspace::lfs;

/// How many names a verdict and a receipt keep of each kind.
const NAMED: usize = 10;

pub(super) fn name(eval: &mut Evaluation, input: &JudgeInput, component: Component, lineage: &Lineage) {
    let Lineage { base, head, .. } = lineage;
    eval.add(unreported(base, head));

    let inherited = lineage.inherited_failures();
    let failing = head.red().filter(|test| !input.ask.must_fix_baseline && inherited.contains(test.id.as_str()));
    let skipped = head.report.tests.iter().filter(|test| {
        test.outcome == Outcome::Skipped && lineage.on_base(test).is_none_or(|before| before == Outcome::Skipped)
    });
    let unloadable = head.report.load_errors.iter().filter(|error| lineage.was_unloadable(error));
    let unloadable = unloadable.filter(|_| !input.ask.must_fix_baseline);
    let groups: [(_, Vec<(&str, &str)>); 3] = [
        (UncheckedState::Failing, failing.map(|test| (&*test.id, &*test.message)).collect()),
        (UncheckedState::Skipped, skipped.map(|test| (&*test.id, &*test.message)).collect()),
        (
            UncheckedState::Unloadable,
            unloadable.map(|it| (it.file.as_deref().unwrap_or("all"), &*it.message)).collect(),
        ),
    ];
    for (state, found) in groups.into_iter().filter(|(_, found)| !found.is_empty()) {
        let (count, names): (_, Vec<_>) = (found.len(), found.iter().map(|(name, _)| (*name).to_owned()).collect());
        let what = match state {
            UncheckedState::Failing => format!("{} red on the base too", plural(count, "test")),
            UncheckedState::Skipped => format!("{} skipped, and not run on the base", plural(count, "test")),
            UncheckedState::Unloadable => format!("{} that the base cannot load either", plural(count, "test file")),
        };
        let first_words: Vec<_> = found[0].1.lines().take(4).collect();
        let mut finding = Finding::new(Code::TestsUnchecked, format!("{what}: {}", some_of(&names))).note();
        finding = finding.excerpt(&first_words.join("\n"));
        if state != UncheckedState::Skipped {
            finding.help = sandbox_advice(input, head);
            finding = finding.log(head.ended.log());
        }
        eval.add([finding]);
        let names = names.into_iter().take(NAMED).collect();
        eval.unchecked.push(UncheckedTests { component: component.name().into(), state, count, names });
    }
}

/// Changed code that no component covers, and new test files that no run reported.
pub(super) fn unreached(input: &JudgeInput, runs: &Runs) -> Vec<Finding> {
    let (project, change) = (&input.session.project, input.change);
    let code = change
        .paths
        .iter()
        .filter(|path| input.tree.has(path) && matches!(change.kind(path), Kind::Source | Kind::Test));
    let (owned, outside): (Vec<_>, Vec<_>) = code.partition(|path| project.owner(path).is_some());
    let names: HashSet<_> =
        runs.suites.values().flat_map(|suite| &suite.head.report.tests).map(|test| &test.name).collect();
    let is_unrun = |path: &&String| {
        let suite = project.owner(path).and_then(|owner| runs.suites.get(owner.name()));
        let is_reported = |suite: &SuiteRun| {
            suite.head.has_no_report()
                || suite.head.hides(path)
                || suite.head.report.tests.iter().any(|test| test.file.as_ref() == Some(path))
        };
        let has_no_result =
            |tests: Vec<TestRef>| tests.first().is_some_and(|test| !names.iter().any(|name| test.is(name)));
        !project.base.has(path)
            && suite.is_some_and(|suite| !is_reported(suite))
            && tests_in(input.tree, path).is_some_and(has_no_result)
    };
    let unrun: Vec<_> = owned.into_iter().filter(|path| change.kind(path) == Kind::Test).filter(is_unrun).collect();
    let groups =
        [(outside, "no component with tests covers"), (unrun, "the test command does not run the new tests in")];
    let note = |(files, what): (Vec<&String>, &str)| {
        Some(Finding::blind(format!("{what} {}", some_of(&files))).file(Some(files.first()?)))
    };
    groups.into_iter().filter_map(note).collect()
}

/// A run whose report does not cover all that it ran.
fn unreported(base: &TestRun, head: &TestRun) -> Option<Finding> {
    let command = &head.ended.ran.command;
    if head.has_no_report() {
        let finding =
            Finding::blind(format!("`{command}` reports no test by name, so only its exit status was checked"));
        return Some(finding.help("if it can write JUnit XML or TAP, name that as `report` in proofrun.toml"));
    }
    let runs_only_tests =
        !command.contains([';', '&', '|', '\n']) && head.report.runners.iter().all(|runner| command.contains(runner));
    if !runs_only_tests && head.reports_failure() && !head.ended.succeeded() && !base.ended.succeeded() {
        return Some(Finding::blind(format!(
            "`{command}` fails on the base too, which hides any other step of it that fails"
        )));
    }
    let is_cut_off = !head.report.complete && !base.report.complete && head.report.load_errors.is_empty();
    is_cut_off.then(|| {
        Finding::blind(format!("`{command}` stops early on the base too: {}", head.report.gaps.join("; ")))
            .log(head.ended.log())
    })
}

/// What the sandbox may have kept from a run's failing tests, and the setting that helps.
pub(super) fn sandbox_advice(input: &JudgeInput, run: &TestRun) -> Option<String> {
    let pointers = lfs::missing(input.tree);
    let lfs = (!pointers.is_empty()).then(|| {
        format!(
            "Tests get only the Git LFS pointer of {}, since your repository has not downloaded the content. \
             If they read it, run `git lfs pull`.",
            some_of(&pointers)
        )
    });
    let advice: Vec<_> = run.ended.denial.iter().cloned().chain(lfs).collect();
    (!advice.is_empty()).then(|| advice.join("\n"))
}
