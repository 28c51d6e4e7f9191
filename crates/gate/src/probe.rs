//! Whether new tests are usable: each fails on today's code for a right reason, or passes if it is a guard, and adding
//! them harms nothing.

use std::sync::LazyLock;

use proofrun_guard::{Change, Kind, Snapshot, classify, find_test, tests_in};
use proofrun_languages::{Cause, Ecosystem, Outcome, Selection, TestResult, is_manifest, ships_differently};
use proofrun_model::{Check, Code, Finding, TestId};
use regex::Regex;

use crate::declarations::Declarations;
use crate::error::{Halt, Result, Step};
use crate::evaluation::{Evaluation, JudgeInput};
use crate::judge::run_stage;
use crate::layers::held_out::Secret;
use crate::layers::ledger;
use crate::layers::list::{Runs, Stage};
use crate::outcome::TestRun;
use crate::project::Component;
use crate::session::Session;
use crate::tree::Tree;
use crate::{Acceptance, Judge, Probe, Scope, Verdict};

/// How runners, linters and type checkers say that something does not exist yet.
static MISSING_NAME: LazyLock<Regex> = LazyLock::new(|| {
    let words = "ImportError|ModuleNotFoundError|NotImplementedError|has no attribute|unexpected keyword|positional argument|\
        is not a (function|constructor)|does not provide an export|cannot find|could not find|unresolved|unable to (import|resolve)|\
        not found in|undefined:|no-member|no-name-in-module|import-error|no-value-for-parameter|too-many-function-args|\
        unexpected-keyword-arg|import(-x)?/(named|namespace|default)|no-missing-(import|require)|no-unsafe-|attr-defined";
    Regex::new(&format!("(?i-u){words}")).expect("valid")
});

/// What a type checker says of the test itself. The rest may be about types that the change is yet to give.
const OWN_FAULTS: &[&str] = &["[no-untyped-def]", "[name-defined]", "[syntax]", "[TS6133]", "[TS7006]", "[TS2304]"];

pub(crate) fn probe(session: &Session, ask: &Probe) -> Result<Verdict> {
    let base = &session.project.base;
    let whole = base.open(&ask.tree)?;
    let declarations = Declarations::new(&ask.declarations, false);
    let mut eval = Evaluation::new(session, &declarations);
    let record = eval.baseline()?;
    let change = record.change(base, &whole, &[]);
    let input = JudgeInput {
        session,
        ask: &Judge { scope: Scope::Touched, accept_baseline: true, ..Judge::default() },
        tree: &whole,
        change: &change,
        inventory: &proofrun_guard::inventory(&change),
        record: &record,
        declarations: &declarations,
        components: &[],
        required: &[],
        secret: &Secret { whole: &whole, files: &[], required: &[] },
    };
    eval.add(ask.tests.iter().filter_map(|claim| misplaced(&input, claim, ask)));
    let unclaimed = change.paths.iter().filter(|path| !ask.tests.iter().any(|claim| claim.id.file == **path));
    eval.add(unclaimed.filter_map(|path| stray(path, &change)));
    let outcome = run_stage(&mut eval, &input, Stage::Read, &mut Runs::default())
        .and_then(|()| if eval.is_red() { Ok(()) } else { run(&mut eval, &input, &ask.tests) });
    eval.absorb(outcome)?;
    for finding in &mut eval.findings {
        let own = ask.tests.iter().find(|claim| finding.file.as_ref() == Some(&claim.id.file));
        finding.requirement = finding.requirement.or(own.map(|claim| claim.requirement));
    }
    Ok(eval.verdict())
}

fn about(claim: &Acceptance, tree: &Tree, code: Code, message: String) -> Finding {
    let line = find_test(tree, &claim.id.file, &claim.id.name).map(|spelled| spelled.line);
    Finding::new(code, message).file(Some(&claim.id.file)).line(line).requirement(Some(claim.requirement))
}

fn misplaced(input: &JudgeInput, claim: &Acceptance, ask: &Probe) -> Option<Finding> {
    let (session, whole) = (input.session, input.tree);
    let Acceptance { id: TestId { file, name }, held_out, .. } = claim;
    let shares =
        || session.project.base.has(file) || ask.tests.iter().any(|other| other.id.file == *file && !other.held_out);
    let (code, message, help) = if !whole.has(file) {
        (
            Code::TestMissing,
            format!("`{name}` is claimed, but its file does not exist"),
            "give the path from the repository's root",
        )
    } else if !input.change.kind(file).is_suite() {
        (
            Code::TestMisplaced,
            format!("`{name}` is not in a test file"),
            "move it to a file of the test suite, which can be frozen",
        )
    } else if session.project.owner(file).is_none() {
        (
            Code::TestMisplaced,
            format!("`{name}` is in no component that has tests"),
            "move it to where the test command looks",
        )
    } else if *held_out && shares() {
        (Code::TestMisplaced, format!("`{name}` is held out, but its file is not its own"), "move it to a new file")
    } else {
        return None;
    };
    Some(about(claim, whole, code, message).help(help))
}

/// A changed file that is neither a test nor one of its supports.
fn stray(path: &str, change: &Change) -> Option<Finding> {
    let is_marker = || {
        Ecosystem::lists(|it| it.paths.markers, path)
            && change.base.read(path).is_none()
            && change.head.text(path).is_some_and(|text| text.trim().is_empty())
    };
    let versions = || change.base.text(path).zip(change.head.text(path));
    let message = match change.kind(path) {
        kind if kind.is_suite() => return None,
        _ if versions().is_some_and(|(old, new)| ships_differently(path, &old, &new)) => {
            "only development dependencies and test settings may change with the tests"
        }
        Kind::Settings => return None,
        _ if is_manifest(path) || is_marker() || path.ends_with(".gitignore") => return None,
        _ => "this is not a test or a support file of one",
    };
    Some(
        Finding::new(Code::NotATest, message)
            .file(Some(path))
            .help("undo this: the tests come before any implementation"),
    )
}

fn run(eval: &mut Evaluation, input: &JudgeInput, claims: &[Acceptance]) -> Step<()> {
    let files_of = |held_out: bool| {
        let mut files: Vec<_> =
            claims.iter().filter(|claim| claim.held_out == held_out).map(|claim| claim.id.file.clone()).collect();
        files.sort();
        files.dedup();
        files
    };
    let (visible, hidden) = (files_of(false), files_of(true));
    let all = [visible.as_slice(), &hidden].concat();
    let alone = |file: &String| {
        input.tree.without_tests(&all.iter().filter(|other| *other != file).cloned().collect::<Vec<_>>())
    };
    let mut compiled = true;

    support(eval, input, &input.tree.without_tests(&all))?;
    if eval.is_red() {
        return Ok(());
    }
    for file in &visible {
        eval.workspace.revisit(&alone(file))?;
        compiled &= try_file(eval, input, file, claims)?;
    }
    let rest = |eval: &mut Evaluation| {
        for file in &hidden {
            eval.workspace.switch(&alone(file))?;
            compiled &= try_file(eval, input, file, claims)?;
        }
        if eval.is_red() { Ok(()) } else { lint(eval, input, compiled) }
    };
    if hidden.is_empty() {
        return { rest }(eval);
    }
    let open = input.tree.without_tests(&hidden);
    if eval.workspace.shown_change().is_none() {
        eval.workspace.start_over(&open)?;
    }
    eval.in_private(&open, rest)
}

/// New fixtures and settings are frozen with the tests, so they are judged now, while their author can still fix them.
fn support(eval: &mut Evaluation, input: &JudgeInput, tree: &Tree) -> Step<()> {
    let base = &input.session.project.base;
    let acts_on_others = |path: &String| {
        let is_hook = Ecosystem::lists(|it| it.paths.hooks, path);
        base.has(path)
            || classify(path) == Kind::Settings
            || (is_hook && tree.text(path).is_some_and(|text| !text.trim().is_empty()))
    };
    let changed = tree.changed();
    let is_reached = |component: &Component| {
        changed.iter().any(|path| acts_on_others(path) && component.config.relative(path).is_some())
    };
    let components: Vec<_> = input.session.project.each_component().filter(is_reached).collect();
    if components.is_empty() {
        return Ok(());
    }
    let change = input.record.change(base, tree, &[]);
    let before = eval.findings.len();
    run_stage(
        eval,
        &JudgeInput { tree, change: &change, components: &components, ..*input },
        Stage::Suite,
        &mut Runs::default(),
    )?;
    // A helper that calls what does not exist yet stops a compiler, just as the tests that use it do.
    let awaits_code = |finding: &Finding| {
        components.iter().any(|component| component.compiles())
            && MISSING_NAME.is_match(finding.excerpt.as_ref().unwrap_or(&finding.message))
    };
    let added = eval.findings.split_off(before);
    // An old test that was updated to what the ticket asks for fails today, just as the new ones do.
    for finding in added.into_iter().filter(|finding| !awaits_code(finding)) {
        if !matches!(finding.code, Code::TestFailed | Code::LoadFailed) {
            eval.findings.push(finding);
            continue;
        }
        let file = finding.file.clone();
        let bears_on_it = |path: &&String| file.as_ref() == Some(path) || classify(path) == Kind::Golden;
        let updated = changed.iter().filter(|path| base.has(path)).filter(bears_on_it);
        eval.add([finding.excusable(updated.map(String::as_str))]);
    }
    Ok(())
}

/// Runs one file alone. Returns whether it loaded.
fn try_file(eval: &mut Evaluation, input: &JudgeInput, file: &String, claims: &[Acceptance]) -> Step<bool> {
    let project = &input.session.project;
    let Some(component) = project.owner(file) else { return Ok(true) };
    let base = input.record.of(component);
    if base.runs_built_tests(&project.base) {
        eval.workspace.check(component, Check::Build)?;
    }
    let mut run_with = |component: Component| {
        eval.workspace.tests(component, Check::Probe, &Selection::Files(vec![file.clone()])).map_err(
            |halt| match halt {
                Halt::Red(finding) => Halt::from(finding.file(Some(file))),
                error => error,
            },
        )
    };
    let mut run = run_with(component)?;
    // A linter in the project's test script may stop at the name that is still missing, before the runner starts.
    let is_unstarted = run.report.tests.is_empty() && run.report.load_errors.is_empty();
    let direct = base.tests.report.direct.as_ref().filter(|_| !base.tests.report.built);
    if is_unstarted && direct.is_some() && MISSING_NAME.is_match(&run.ended.account()) {
        run = component.with_test(direct, run_with)?;
    }
    let own: Vec<_> = claims.iter().filter(|claim| claim.id.file == *file).collect();
    eval.add(
        own.iter()
            .filter_map(|claim| unusable(claim, &run, &base.tests, input.tree))
            .map(|finding| finding.log(run.ended.log())),
    );
    eval.add(ledger::integrity(&run));

    let was_green = |test: &&TestResult| base.tests.green().any(|old| old.id == test.id);
    let is_claimed = |test: &&TestResult| own.iter().any(|claim| test.is(&claim.id));
    let broken: Vec<_> = run
        .red()
        .filter(|test| test.file.as_ref() == Some(file))
        .filter(was_green)
        .filter(|test| !is_claimed(test))
        .collect();
    eval.add(
        ledger::failures(&run, &broken, input.tree)
            .into_iter()
            .map(|finding| finding.help("it passed before the new tests were added").excusable([file.as_str()])),
    );
    Ok(run.report.load_errors.is_empty())
}

/// Why a claimed test cannot stand for its requirement, if it cannot.
fn unusable(claim: &Acceptance, run: &TestRun, base: &TestRun, tree: &Tree) -> Option<Finding> {
    let TestId { file, name } = &claim.id;
    let wrong = |why: &str, words: &str| {
        Some(about(claim, tree, Code::TestWrongReason, format!("`{name}` {why}")).excerpt(words))
    };
    let results: Vec<_> = run.report.tests.iter().filter(|test| test.is(&claim.id)).collect();
    if claim.guard {
        if let Some(test) = results.iter().find(|test| test.outcome.is_red()) {
            return wrong("is a guard, and fails on today's code", &test.message);
        }
        if results.iter().any(|test| test.outcome == Outcome::Passed) {
            return None;
        }
    } else if results.iter().any(|test| fails_rightly(test, tree, file)) {
        return None;
    }
    match results.iter().max_by_key(|test| (test.outcome.is_red(), test.outcome == Outcome::Passed)) {
        Some(test) if test.outcome == Outcome::Errored => {
            return wrong("cannot start, so it never reaches the code", &test.message);
        }
        Some(test) if test.outcome == Outcome::Failed => {
            return wrong("uses a name that it never imports or defines", &test.message);
        }
        Some(test) if test.outcome == Outcome::Skipped => {
            return wrong("is skipped, or expected to fail", &test.message);
        }
        Some(_) => {
            let finding = about(
                claim,
                tree,
                Code::TestPassesAlready,
                format!("`{name}` passes on today's code, so it proves nothing"),
            );
            return Some(
                finding.help("assert what the code does not yet do, or mark it as a `guard` of old behaviour"),
            );
        }
        None => {}
    }
    let is_own = |error: &&proofrun_languages::LoadError| {
        error.file.as_ref() == Some(file) || !base.could_not_load(error.file.as_deref())
    };
    let errors: Vec<_> = run.report.load_errors.iter().filter(is_own).collect();
    let is_spelled = tests_in(tree, file).is_none_or(|tests| tests.iter().any(|test| test.is(name)));
    match errors.iter().find(|error| error.cause != Cause::MissingName) {
        Some(error) if error.cause == Cause::Syntax => wrong("is in a file with a syntax error", &error.message),
        Some(error) => wrong("cannot be loaded, and not for a name that is still missing", &error.message),
        None if !errors.is_empty() && claim.guard => wrong(
            "is a guard, and its file does not load on today's code; move it to one that does",
            &errors[0].message,
        ),
        None if !errors.is_empty() && is_spelled => None,
        None if errors.is_empty() && (!run.report.complete || !run.report.load_errors.is_empty()) => {
            wrong(&format!("did not run: `{}` {}", run.ended.ran.command, run.ended.status()), &run.ended.account())
        }
        None => {
            let reported: Vec<_> = run.report.tests.iter().take(10).map(|test| format!("`{}`", test.name)).collect();
            let help = match reported.as_slice() {
                [] => {
                    "name the file and the test as the runner expects, and give the name as the file spells it".into()
                }
                _ => format!("the runner found {}", reported.join(", ")),
            };
            Some(
                about(claim, tree, Code::TestMissing, format!("the runner finds no test `{name}` in this file"))
                    .help(help),
            )
        }
    }
}

fn fails_rightly(test: &TestResult, tree: &Tree, file: &str) -> bool {
    match test.outcome {
        Outcome::Failed => !is_unbound_in(&test.message, tree, file),
        // A fixture that builds what does not exist yet is fine. A fixture that does not exist is not.
        Outcome::Errored => MISSING_NAME.is_match(&test.message) && !test.message.contains("fixture '"),
        Outcome::Passed | Outcome::Skipped => false,
    }
}

/// Whether the test itself uses a bare name that no implementation could ever supply.
fn is_unbound_in(message: &str, tree: &Tree, file: &str) -> bool {
    static UNBOUND: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r"(?-u)(?:NameError: name '|ReferenceError: )(\w+)'? is not defined").expect("valid")
    });
    let (Some(found), Some(text)) = (UNBOUND.captures(message), tree.text(file)) else { return false };
    let name = &found[1];
    let has_word = |line: &str| line.split(|c: char| !c.is_alphanumeric() && c != '_').any(|word| word == name);
    let is_used = |line: &str| line.contains(&format!("{name}(")) || line.contains(&format!("{name}."));
    let binds = |line: &str| {
        line.contains("import *") || (has_word(line) && (line.contains("import") || line.contains("require(")))
    };
    text.lines().any(|line| has_word(line) && is_used(line) && !line.contains(&format!(".{name}")))
        && !text.lines().any(binds)
}

/// A compiler's linter has nothing to add about tests that do not compile yet.
fn lint(eval: &mut Evaluation, input: &JudgeInput, compiled: bool) -> Step<()> {
    for component in input.session.project.each_component().filter(|component| compiled || !component.compiles()) {
        if !input.change.paths.iter().any(|path| component.config.relative(path).is_some()) {
            continue;
        }
        for check in Check::STATIC.into_iter().filter(|check| component.command(*check).is_some()) {
            eval.workspace.revisit(input.tree)?;
            let counts = |finding: &Finding| {
                let words = finding.excerpt.as_ref().unwrap_or(&finding.message);
                match check {
                    Check::Typecheck => OWN_FAULTS.iter().any(|rule| words.contains(rule)),
                    _ => !MISSING_NAME.is_match(words),
                }
            };
            let found = eval.check(input, component, check)?;
            eval.add(found.into_iter().filter(counts));
        }
    }
    Ok(())
}
