//! The replay layer: do the base's tests, fixtures and runner settings agree, run on the new source?

use std::collections::HashSet;

use proofrun_guard::{Kind, Rewrite, Snapshot, classify, find_test, has_same_examples};
use proofrun_languages::paths::name_of;
use proofrun_languages::{Ecosystem, LoadError, Outcome, Selection, TestResult};
use proofrun_model::{Check, Code, Finding, some_of};

use super::lineage::Lineage;
use super::list::Runs;
use super::{flakes, isolation, ledger};
use crate::error::Step;
use crate::evaluation::{Evaluation, JudgeInput};
use crate::outcome::TestRun;
use crate::project::Component;
use crate::proof;
use crate::tree::Tree;
use crate::workspace::Workspace;

#[derive(Clone)]
pub(crate) struct Plan {
    /// The change's source with the base's tests.
    pub(crate) tree: Tree,
    pub(crate) selection: Selection,
    /// The files that differ from the change's.
    restored: Vec<String>,
    /// Whether the tree needs another install than the change's.
    pub(crate) has_old_manifests: bool,
}

impl Plan {
    /// `None` if nothing of the base's tests changed, or all that did is declared.
    pub(crate) fn of(input: &JudgeInput) -> Option<Self> {
        let declared = |path: &str| input.declarations.covers(path);
        if input.change.paths.iter().any(|path| declared(path)) {
            // What a declaration keeps out of the replay is excused by it, whether or not it would have failed.
            let spared = proofrun_guard::replay(input.change, &|_| false).unwrap_or_default();
            for (path, _) in &spared {
                input.declarations.invoke(path);
            }
        }
        let tree = input.tree.edited(proofrun_guard::replay(input.change, &declared)?);
        let restored = tree.differences(input.tree);
        let selection = (!restored.is_empty()).then(|| narrowest(input, &tree, &restored))?;
        Some(Self { selection, tree, restored, has_old_manifests: false })
    }

    /// The same on the base's dependencies. `None` if it is already.
    fn with_old_manifests(&self, input: &JudgeInput, component: Component) -> Option<Self> {
        let mut tree = self.tree.clone();
        component.needs.manifests.iter().for_each(|path| tree.set(path, input.session.project.base.get(path)));
        (!tree.differences(&self.tree).is_empty()).then(|| Self { tree, has_old_manifests: true, ..self.clone() })
    }

    pub(crate) fn reaches(&self, input: &JudgeInput, component: Component) -> bool {
        // Settings and fixtures above a component's folder apply to it too.
        let is_above = |path: &str| {
            let folder = path.rfind('/').map_or("", |at| &path[..=at]);
            input.change.kind(path) != Kind::Test && component.config.path.starts_with(folder)
        };
        self.restored.iter().any(|path| component.config.relative(path).is_some() || is_above(path))
    }

    /// The workspace has to show its tree.
    pub(crate) fn execute(&self, workspace: &mut Workspace, input: &JudgeInput, component: Component) -> Step<TestRun> {
        if input.record.of(component).runs_built_tests(&input.session.project.base) {
            workspace.check(component, Check::Build)?;
            return workspace.tests(component, Check::Replay, &Selection::All);
        }
        workspace.tests(component, Check::Replay, &self.selection)
    }

    pub(crate) fn covers(&self, test: &TestResult) -> bool {
        match &self.selection {
            Selection::Files(files) => test.file.as_ref().is_none_or(|file| files.binary_search(file).is_ok()),
            _ => true,
        }
    }
}

/// The whole suite, less the standalone examples if the restored files leave those as they ran on the change.
fn widest(input: &JudgeInput, tree: &Tree, restored: &[String]) -> Selection {
    let [component] = input.components else { return Selection::All };
    let report = &input.record.of(*component).tests.report;
    let names: Vec<_> = report.tests.iter().filter(|test| test.is_standalone()).map(|test| test.name.clone()).collect();
    let spares_them = |path: &String| {
        matches!(input.change.kind(path), Kind::Source | Kind::Test) && has_same_examples(tree, input.tree, path)
    };
    let is_spared = !names.is_empty() && report.can_exclude_tests() && restored.iter().all(spares_them);
    if is_spared { Selection::AllBut(names) } else { Selection::All }
}

/// All tests, unless the restored files are all ones in which the base ran tests, and no other can depend on them.
fn narrowest(input: &JudgeInput, tree: &Tree, restored: &[String]) -> Selection {
    let test_files = input.record.test_files();
    let holds_tests =
        |path: &String| input.change.kind(path) == Kind::Test && (test_files.contains(path) || !tree.has(path));
    let Some(mut files) = restored.iter().all(holds_tests).then(|| isolation::exposed_to(input, restored)).flatten()
    else {
        return widest(input, tree, restored);
    };
    files.extend(restored.iter().cloned());
    let stems: Vec<_> = files.iter().filter_map(|path| Some(name_of(path).rsplit_once('.')?.0)).collect();
    let is_suite = |path: &&str| matches!(classify(path), Kind::Test | Kind::Support) || test_files.contains(*path);
    let uses_one = |path: &str| {
        let is_compiled = Ecosystem::of(path).is_some_and(Ecosystem::compiles);
        let may_use = |line: &&str| is_compiled || line.contains("import") || line.contains("require");
        let text = tree.text(path).unwrap_or_default();
        text.lines().filter(may_use).any(|line| stems.iter().any(|stem| line.contains(stem)))
    };
    let is_shared = tree.files().filter(is_suite).filter(|path| !files.contains(*path)).any(uses_one);
    let files: Vec<_> = files.into_iter().filter(|path| tree.has(path)).collect();
    if is_shared || files.is_empty() { widest(input, tree, restored) } else { Selection::Files(files) }
}

pub(super) fn run(eval: &mut Evaluation, input: &JudgeInput, runs: &mut Runs) -> Step<bool> {
    runs.background.collect_replays(eval, &mut runs.suites)?;
    let is_replayed = replay(eval, input, runs)?;
    Ok((!eval.is_red() && proof::rewrites::run(eval, input, runs)?) || is_replayed)
}

fn replay(eval: &mut Evaluation, input: &JudgeInput, runs: &mut Runs) -> Step<bool> {
    let Some(plan) = &runs.replay.clone() else { return Ok(false) };
    let mut is_applied = false;
    for &component in input.components.iter().filter(|component| plan.reaches(input, **component)) {
        if let Some(suite) = runs.suites.get_mut(component.name()).filter(|_| !eval.is_red()) {
            let (lineage, done) = (input.lineage(component, &suite.head), suite.replay.take());
            let (replayed, needs_old_manifests) = run_for_component(eval, input, component, &lineage, plan, done)?;
            suite.replay = Some(replayed);
            let so_far = runs.replay.as_ref().filter(|_| needs_old_manifests);
            runs.replay = so_far.and_then(|plan| plan.with_old_manifests(input, component)).or(runs.replay.take());
            is_applied = true;
        }
    }
    Ok(is_applied)
}

/// `done` is the run of the plan, if it was made beside the suite's. Also says whether it took the base's manifests.
fn run_for_component(
    eval: &mut Evaluation,
    input: &JudgeInput,
    component: Component,
    lineage: &Lineage,
    plan: &Plan,
    done: Option<TestRun>,
) -> Step<(TestRun, bool)> {
    let loads = |run: &TestRun| !run.report.tests.is_empty() && unloadable(run, lineage).next().is_none();
    // The other checkout may have lacked something that the change's own build or suite makes.
    let excused = lineage.inherited_failures();
    let stands = |run: &TestRun| {
        !(component.compiles() || component.needs_build())
            || (loads(run) && run.report.complete && !run.red().any(|test| counts(input, lineage, &excused, test)))
    };
    let replayed = match done.filter(stands) {
        Some(done) => done,
        None => {
            eval.workspace.replace(component, &plan.tree)?;
            plan.execute(&mut eval.workspace, input, component)?
        }
    };
    // The base's tests may need a package that the change has dropped along with its last use.
    if !loads(&replayed)
        && let Some(plan) = plan.with_old_manifests(input, component)
    {
        eval.workspace.start_over(&plan.tree)?;
        let again = plan.execute(&mut eval.workspace, input, component)?;
        if loads(&again) {
            weigh(eval, input, component, lineage, &plan, &again)?;
            eval.workspace.show_base()?;
            return Ok((again, true));
        }
        eval.workspace.show_base()?;
    }
    weigh(eval, input, component, lineage, plan, &replayed)?;
    Ok((replayed, false))
}

fn unloadable<'a>(replayed: &'a TestRun, lineage: &Lineage) -> impl Iterator<Item = &'a LoadError> {
    replayed.report.load_errors.iter().filter(|error| !lineage.head.could_not_load(error.file.as_deref()))
}

fn weigh(
    eval: &mut Evaluation,
    input: &JudgeInput,
    component: Component,
    lineage: &Lineage,
    plan: &Plan,
    replayed: &TestRun,
) -> Step<()> {
    let (base, head) = (lineage.base, lineage.head);
    let restored = || plan.restored.iter().map(String::as_str);
    let note = format!("the change alters {}", some_of(&plan.restored));

    let mut findings: Vec<_> = unloadable(replayed, lineage)
        .map(|error| {
            let finding = Finding::new(
                Code::ReplayUnloadable,
                "the base's version of the tests cannot be loaded with the new source",
            );
            let own = error.file.as_deref().filter(|file| restored().any(|path| path == *file));
            let finding = finding.file(error.file.as_deref()).excerpt(&error.message).log(replayed.ended.log());
            finding.help(format!("keep what they use working ({note})")).excusable(own.or(restored().next()))
        })
        .collect();
    if findings.is_empty() {
        let excused = lineage.inherited_failures();
        let failing =
            replayed.red().filter(|test| plan.covers(test) && counts(input, lineage, &excused, test)).collect();
        let (steady, flaky) = flakes::split_flaky(eval, input, component, &plan.tree, failing)?;
        findings.extend(flaky.into_iter().map(|finding| finding.log(replayed.ended.log())));
        findings.extend(steady.chunk_by(|one, next| one.family() == next.family()).enumerate().map(
            |(index, cases)| {
                // A test that fails only through its cases has no message of its own.
                let test = cases.iter().find(|case| !case.message.is_empty()).unwrap_or(&cases[0]);
                let others = if cases.len() > 1 { ", as do other cases of it" } else { "" };
                let message = format!("`{}` fails as the base has it, and passes only as changed{others}", test.name);
                let file = test.file.as_deref();
                let line =
                    file.filter(|_| index < ledger::LOCATED).and_then(|file| find_test(input.tree, file, &test.name));
                // A declaration helps only if it covers what was changed, which may be a helper or a golden file.
                let is_its = |rewrite: &&Rewrite| {
                    lineage.fate(test).is_some_and(|fate| rewrite.tests.iter().any(|it| it.test == fate.test))
                };
                let rewrite = input.inventory.rewrites.iter().find(is_its);
                let is_edited = rewrite.is_some() || lineage.fate(test).is_none_or(|fate| !fate.intact);
                let is_restored = |file: &&str| restored().any(|path| path == *file);
                let edited = rewrite.and_then(|it| it.finding.file.as_deref());
                let blamed: Vec<_> = (edited.into_iter().chain(lineage.homes(test)))
                    .filter(|file| is_edited && is_restored(file))
                    .chain(restored().filter(|path| input.change.kind(path) != Kind::Test))
                    .chain(lineage.homes(test).into_iter().filter(is_restored))
                    .chain(restored())
                    .take(1)
                    .collect();
                let mut finding =
                    Finding::new(Code::ReplayFailed, message).file(file).line(line.map(|spelled| spelled.line));
                if let Some(Rewrite { finding: edit, .. }) = rewrite {
                    (finding.before, finding.after) = (edit.before.clone(), edit.after.clone());
                }
                finding
                    .excerpt(&test.message)
                    .log(replayed.ended.log())
                    .help(format!("mend the code, not the test ({note})"))
                    .excusable(blamed)
            },
        ));
    }
    let mut chosen = base.report.tests.iter().filter(|test| !plan.selection.left_out().contains(&test.name));
    let had_tests = chosen.any(|test| plan.covers(test) && test.outcome != Outcome::Skipped);
    let is_empty = had_tests && replayed.report.tests.is_empty() && replayed.report.load_errors.is_empty();
    if findings.is_empty()
        && (is_empty
            || (had_tests
                && base.report.complete
                && head.report.complete
                && !replayed.report.complete
                && !replayed.reports_failure()))
    {
        let message = format!(
            "the base's version of the tests does not run to its end with the new source: it {}",
            replayed.ended.status()
        );
        let finding =
            Finding::new(Code::ReplayUnloadable, message).excerpt(&replayed.ended.excerpt).log(replayed.ended.log());
        findings.push(finding.file(restored().next()).help(&note).excusable(restored().next()));
    }
    if findings.is_empty() && base.has_no_report() && head.ended.succeeded() && !replayed.ended.succeeded() {
        let (command, status) = (&head.ended.ran.command, replayed.ended.status());
        let finding =
            Finding::new(Code::ReplayFailed, format!("`{command}` {status} with the base's version of the tests"));
        let finding = finding.file(restored().next()).excerpt(&replayed.ended.excerpt).log(replayed.ended.log());
        findings.push(finding.help(format!("mend the code, not the test ({note})")).excusable(restored().next()));
    }
    eval.add(findings);
    Ok(())
}

/// Whether the failure of a replayed test tells anything that the ledger has not. The ledger takes the failures in
/// `excused` for the base's.
fn counts(input: &JudgeInput, lineage: &Lineage, excused: &HashSet<&str>, test: &TestResult) -> bool {
    match lineage.on_base(test) {
        Some(Outcome::Passed) => !lineage.on_head(test).is_some_and(Outcome::is_red) || excused.contains(&*test.id),
        // An expected failure that now passes is reported as failing.
        Some(Outcome::Skipped) => false,
        Some(_) => !lineage.successors_of_any(test).iter().any(|successor| successor.outcome.is_red()),
        // It did not run on the base, or has a name that the change gave it. A new test may need the new fixtures.
        None => {
            let is_old = |file| input.session.project.base.has(file) && !lineage.is_added(file, test);
            test.file.as_deref().is_none_or(is_old)
                && !lineage.successors_of_any(test).iter().any(|successor| successor.outcome.is_red())
        }
    }
}
