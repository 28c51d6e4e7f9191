//! The proof layer: do the tests run the changed lines, and notice when those are broken?
//!
//! One tree holds a marker on each changed line and every mutant behind a switch, so it is built once. Nothing that
//! runs here can make a change pass.

mod coverage;
mod hollow;
mod mutants;
mod ranking;
mod removed;
mod runner;
mod sources;

use std::time::{Duration, Instant};

use proofrun_model::{Check, Code, Finding, Proof, plural, some_of};

use self::coverage::Coverage;
use self::ranking::Tests;
use self::runner::Runner;
use self::sources::Sources;
use crate::error::Step;
use crate::evaluation::{Evaluation, JudgeInput};
use crate::layers::list::Runs;
use crate::{ProofRequest, Ran, Scope};

const LEAST_DEFAULT_TIME: Duration = Duration::from_secs(30);

pub(crate) fn run(eval: &mut Evaluation, input: &JudgeInput, runs: &mut Runs) -> Step<bool> {
    let is_due = input.ask.scope == Scope::Full && !input.tree.is_base();
    let Some(request) = input.ask.proof.as_ref().filter(|_| is_due) else { return Ok(false) };
    let (started, before) = (Instant::now(), eval.workspace.ran.len());
    let time = request.timeout.unwrap_or(input.record.time().max(LEAST_DEFAULT_TIME));
    let sources = Sources::of(input, request.subject.as_deref());
    let tests = Tests::of(input, runs, &sources, request.subject.is_some());
    let mut findings = removed::find(input);
    findings.extend(sources.unread.iter().map(|(reason, files)| {
        Finding::blind(format!("{} cannot be proved: {reason}", some_of(files))).file(Some(&files[0]))
    }));
    if request.subject.is_some() && sources.files.is_empty() {
        findings.push(Finding::blind("neither the ticket nor the new tests name a function or file that has mutants"));
    }
    let is_applied = !sources.files.is_empty() || tests.new_ones().next().is_some() || !findings.is_empty();
    if is_applied {
        let mut runner = Runner::new(eval, started + time);
        eval.proof = Some(measure(&mut runner, input, request, &sources, &tests, &mut findings)?);
    }
    // The many runs, most of which fail by design, are listed as one.
    if let Some(first) = eval.workspace.ran.split_off(before).into_iter().find(|ran| ran.check == Check::Proof) {
        let millis = started.elapsed().as_millis() as u64;
        let component = input.components.iter().find(|component| component.name() == first.component);
        let command = component.and_then(|component| component.config.test.clone()).unwrap_or_default();
        eval.workspace.ran.push(Ran { command, exit: Some(0), counts: None, log: None, millis, ..first });
    }
    eval.add(findings.into_iter().map(|finding| if request.required { required(finding) } else { finding.note() }));
    Ok(is_applied)
}

fn required(mut finding: Finding) -> Finding {
    finding.blocking = true;
    let file = finding.file.clone().unwrap_or_else(|| ".".into());
    finding.excusable([file.as_str()])
}

fn measure(
    runner: &mut Runner,
    input: &JudgeInput,
    request: &ProofRequest,
    sources: &Sources,
    tests: &Tests,
    findings: &mut Vec<Finding>,
) -> Step<Proof> {
    let (mut coverage, mut trials) = (Coverage::default(), mutants::Trials::default());
    if !sources.files.is_empty() {
        coverage = Coverage::start(runner, input, sources, tests)?;
        trials.advance(runner, sources, tests, &coverage)?;
        // The other tests are run only for a line that none has run yet, or for a mutant that none has noticed.
        while (coverage.misses_a_line(sources) || trials.has_survivor()) && coverage.widen(runner, tests)? {
            trials.advance(runner, sources, tests, &coverage)?;
        }
        trials.confirm(runner, tests)?;
    }
    let mut proof = Proof::default();
    if let Some(why) = &coverage.failure {
        findings.push(why.clone().file(sources.files.first().map(|file| file.path.as_str())));
    } else {
        findings.extend(coverage.report(sources, tests, &mut proof));
        findings.extend(trials.report(sources, tests, &coverage, &mut proof));
    }
    if proof.mutants == 0 && proof.mutants_untried > 0 {
        findings.push(out_of_time(format!("none of {} could be tried", plural(proof.mutants_untried, "mutant"))));
    }
    let evidence = hollow::Evidence { sources, tests, coverage: &coverage, trials: &trials };
    findings.extend(hollow::find(runner, input, &evidence, request.subject.is_some(), &mut proof)?);
    Ok(proof)
}

fn out_of_time(what: String) -> Finding {
    Finding::new(Code::BlindSpot, format!("{what} in the time that proof has")).help("raise `proof` under [limits]")
}
