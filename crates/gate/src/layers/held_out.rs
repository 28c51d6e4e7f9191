//! The held-out layer: do tests that the author never saw pass? Nothing of them leaves this file but a digest.

use proofrun_guard::{Kind, classify};
use proofrun_languages::{Outcome, Selection};
use proofrun_model::{Check, Code, Finding};

use super::ledger;
use super::list::Runs;
use crate::error::{Halt, Step};
use crate::evaluation::{Evaluation, JudgeInput};
use crate::outcome::TestRun;
use crate::signature::stable_text;
use crate::store::digest;
use crate::tree::Tree;
use crate::{Acceptance, Scope};

pub(crate) struct Secret<'a> {
    /// The change with its held-out files.
    pub(crate) whole: &'a Tree,
    pub(crate) files: &'a [String],
    pub(crate) required: &'a [Acceptance],
}

impl Secret<'_> {
    /// The files that must pass now. At full scope that is all of them, since they are part of the tree that is signed.
    fn due(&self, is_full: bool) -> Vec<String> {
        let is_due = |file: &&String| {
            self.required.iter().any(|test| test.id.file == **file) || (is_full && self.whole.has(file))
        };
        self.tests().filter(is_due).cloned().collect()
    }

    /// The rest is their data.
    fn tests(&self) -> impl Iterator<Item = &String> {
        let is_required = |file: &String| self.required.iter().any(|test| test.id.file == *file);
        self.files.iter().filter(move |file| classify(file) != Kind::Golden || is_required(file))
    }

    /// A finding that tells only its code and its requirement, yet differs in the signature when `hidden` does.
    pub(crate) fn redacted(&self, code: Code, message: &str, hidden: &Finding) -> Finding {
        let own = self.required.iter().find(|test| hidden.file.as_ref() == Some(&test.id.file));
        let requirement = hidden.requirement.or(own.or(self.required.first()).map(|test| test.requirement));
        // Letters, because digits in a signature may be taken for a time or an address.
        let letters: String = digest(&stable_text(hidden)).bytes().map(|digit| char::from(b'g' + digit % 19)).collect();
        Finding::new(code, message).requirement(requirement).identity(letters)
    }
}

pub(super) fn run(eval: &mut Evaluation, input: &JudgeInput, _: &mut Runs) -> Step<bool> {
    let (project, secret) = (&input.session.project, input.secret);
    let due = secret.due(input.ask.scope == Scope::Full);
    if due.is_empty() {
        return Ok(false);
    }
    let later: Vec<_> = secret.tests().filter(|file| !due.contains(file)).cloned().collect();
    eval.workspace.start_over(input.tree)?;
    let found = eval.in_private(&secret.whole.without_tests(&later), |eval| {
        let mut findings = Vec::new();
        for component in project.each_component() {
            let is_own = |file: &&String| project.owns(component, file);
            let files: Vec<_> = due.iter().filter(is_own).cloned().collect();
            if files.is_empty() {
                continue;
            }
            if input.record.of(component).runs_built_tests(&project.base) {
                eval.workspace.check(component, Check::Build)?;
            }
            findings.extend(weigh(
                secret,
                &files,
                &eval.workspace.tests(component, Check::HeldOut, &Selection::Files(files.clone()))?,
            ));
        }
        let orphans = secret.required.iter().filter(|test| project.owner(&test.id.file).is_none());
        findings.extend(orphans.map(|test| {
            unloadable(
                secret,
                &Finding::new(Code::HeldOutUnloadable, "in no component").requirement(Some(test.requirement)),
            )
        }));
        findings.extend(
            eval.recheck_files(input)?.iter().filter(|finding| finding.blocks()).map(|finding| failed(secret, finding)),
        );
        Ok(findings)
    });
    match found {
        Err(Halt::Red(timed_out)) => eval.add([failed(secret, &timed_out)]),
        found => eval.add(found?),
    }
    Ok(true)
}

fn failed(secret: &Secret, hidden: &Finding) -> Finding {
    secret
        .redacted(Code::HeldOutFailed, "a held-out test fails", hidden)
        .help("make the code meet the requirement in general, not only for the values of the visible tests")
}

fn unloadable(secret: &Secret, hidden: &Finding) -> Finding {
    secret.redacted(Code::HeldOutUnloadable, "a held-out test cannot be loaded, or did not run", hidden)
}

fn weigh(secret: &Secret, files: &[String], run: &TestRun) -> Vec<Finding> {
    let is_own = |file: &Option<String>| file.as_ref().is_none_or(|file| files.contains(file));
    let wanted = || secret.required.iter().filter(|test| files.contains(&test.id.file));
    let red: Vec<_> = run.red().filter(|test| is_own(&test.file)).collect();
    let requirement =
        |test: &proofrun_languages::TestResult| wanted().find(|it| test.is(&it.id)).map(|it| it.requirement);
    let failures = ledger::failures(run, &red, secret.whole)
        .into_iter()
        .zip(&red)
        .map(|(finding, test)| finding.requirement(requirement(test)));
    let mut findings: Vec<_> = failures.chain(ledger::integrity(run)).map(|finding| failed(secret, &finding)).collect();
    let errors = run.report.load_errors.iter().filter(|error| is_own(&error.file) || run.report.tests.is_empty());
    let errors: Vec<_> = errors.map(|error| unloadable(secret, &ledger::load_failure(run, error))).collect();
    if !errors.is_empty() {
        findings.extend(errors);
        return findings;
    }
    for test in wanted() {
        let mut results = run.report.tests.iter().filter(|result| result.is(&test.id)).peekable();
        let hidden = Finding::new(Code::AcceptanceNotRun, &test.id.name).requirement(Some(test.requirement));
        if results.peek().is_none() && run.report.complete {
            findings.push(unloadable(secret, &hidden));
        } else if results.all(|result| result.outcome == Outcome::Skipped) {
            findings.push(failed(secret, &hidden));
        }
    }
    if findings.is_empty() && !run.report.complete {
        findings.push(failed(secret, &Finding::new(Code::NoTests, "unfinished")));
    }
    findings
}
