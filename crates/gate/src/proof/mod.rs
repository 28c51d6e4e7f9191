//! The proof layer: do the tests run the changed lines, and notice when those are broken?
//!
//! One tree holds a marker on each changed line and every mutant behind a switch, so it is built once. Nothing that
//! runs here can make a change pass.

mod coverage;
mod early;
mod hollow;
mod mutants;
mod ranking;
mod removed;
pub(crate) mod rewrites;
mod runner;
mod sources;

use std::sync::mpsc::Receiver;
use std::time::{Duration, Instant};

use proofrun_guard::Kind;
use proofrun_languages::MutantPlan;
use proofrun_model::{Code, Finding, Proof, plural, some_of};

use self::coverage::Coverage;
use self::early::EarlyRuns;
pub(crate) use self::early::new_tests_on_base;
use self::ranking::Tests;
use self::runner::Runner;
use self::sources::Sources;
use crate::error::Step;
use crate::evaluation::{Evaluation, JudgeInput};
use crate::layers::list::{Runs, Suites};
use crate::outcome::TestRun;
use crate::workspace::Workspace;
use crate::{ProofRequest, Ran, Scope};

const LEAST_DEFAULT_TIME: Duration = Duration::from_secs(30);

/// What the layer found, in whichever checkout it ran.
pub(crate) struct Proved {
    findings: Vec<Finding>,
    /// `None` if there was nothing to prove.
    proof: Option<Proof>,
    ran: Option<Ran>,
}

pub(crate) fn run(eval: &mut Evaluation, input: &JudgeInput, runs: &mut Runs) -> Step<bool> {
    let Some(request) = request(input) else { return Ok(false) };
    // Time may have run out only because the machine was shared.
    let stands = |proved: &Proved| !request.required || !proved.findings.iter().any(Finding::is_blind_spot);
    let Proved { findings, proof, ran } = match runs.background.proved()?.filter(stands) {
        Some(proved) => proved,
        None => {
            let sources = Sources::of(input, request);
            prove(&mut eval.workspace, input, request, &sources, &runs.suites, &EarlyRuns::default())?
        }
    };
    eval.workspace.ran.extend(ran);
    eval.add(findings.into_iter().map(|finding| if request.required { required(finding) } else { finding.note() }));
    eval.proof = proof;
    Ok(eval.proof.is_some())
}

/// Takes proof in a checkout of its own. It begins while the suites run on the change, and goes on once they have `passed`.
pub(crate) fn beside_suite(
    workspace: &mut Workspace,
    input: &JudgeInput,
    passed: &Receiver<Suites>,
    on_base: Receiver<Option<TestRun>>,
) -> Step<Option<Proved>> {
    let Some(request) = request(input) else { return Ok(None) };
    let sources = Sources::of(input, request);
    workspace.warm_up()?;
    let early = EarlyRuns { on_base: Some(on_base), ..EarlyRuns::make(workspace, input, &sources)? };
    passed.recv().ok().map(|suites| prove(workspace, input, request, &sources, &suites, &early)).transpose()
}

fn prove(
    workspace: &mut Workspace,
    input: &JudgeInput,
    request: &ProofRequest,
    sources: &Sources,
    suites: &Suites,
    early: &EarlyRuns,
) -> Step<Proved> {
    let (started, before) = (Instant::now(), workspace.ran.len());
    workspace.ran.extend(early.rounds.iter().map(|round| round.run.ended.ran.clone()));
    let tests = Tests::of(input, suites, sources, request.subject.is_some());
    let (mut findings, mut proof) = (removed::find(input, request.required), None);
    findings.extend(sources.unread.iter().map(|(reason, files)| {
        about(input, Finding::blind(format!("{} cannot be proved: {reason}", some_of(files))), files)
    }));
    let exempting = sources.exempting.iter().filter(|_| request.required);
    findings.extend(exempting.map(|path| Finding::blind("the change keeps lines out of coverage").file(Some(path))));
    if request.subject.is_some() && sources.files.is_empty() {
        findings.push(Finding::blind("neither the ticket nor the new tests name a function or file that has mutants"));
    }
    if !sources.files.is_empty() || tests.new_ones().next().is_some() || !findings.is_empty() {
        let mut runner = Runner::new(workspace, input, started + time_limit(input, request).saturating_sub(early.time));
        proof = Some(measure(&mut runner, input, request, sources, &tests, early, &mut findings)?);
    }
    let ran = workspace.take_as_one(before, early.time + started.elapsed()).map(|ran| {
        let component = input.components.iter().find(|component| component.name() == ran.component);
        Ran { command: component.and_then(|component| component.config.test.clone()).unwrap_or_default(), ..ran }
    });
    Ok(Proved { findings, proof, ran })
}

fn request<'a>(input: &JudgeInput<'a>) -> Option<&'a ProofRequest> {
    input.ask.proof.as_ref().filter(|_| input.ask.scope == Scope::Full && !input.tree.is_base())
}

fn time_limit(input: &JudgeInput, request: &ProofRequest) -> Duration {
    request.timeout.unwrap_or(input.record.time().max(LEAST_DEFAULT_TIME))
}

fn plan(input: &JudgeInput, sources: &Sources) -> MutantPlan {
    let mut plan = MutantPlan { mutants: sources.mutant_points().collect(), ..MutantPlan::default() };
    let changed =
        input.change.paths.iter().filter(|path| input.change.kind(path) == Kind::Test && input.tree.has(path));
    plan.old_tests.extend(changed.map(|path| (path.clone(), Vec::new())));
    for test in input.components.iter().flat_map(|component| &input.record.of(*component).tests.report.tests) {
        if let Some(names) = test.file.as_ref().and_then(|file| plan.old_tests.get_mut(file)) {
            names.push(test.name.clone());
        }
    }
    plan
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
    early: &EarlyRuns,
    findings: &mut Vec<Finding>,
) -> Step<Proof> {
    let (mut coverage, mut trials) = (Coverage::default(), mutants::Trials::default());
    if !sources.files.is_empty() {
        runner.plan = plan(input, sources);
        coverage = Coverage::start(runner, input, sources, tests, early)?;
        // The other tests are run only for a line that none has run yet, or for a mutant that none has noticed.
        while coverage.misses_a_line(sources) && coverage.widen(runner, sources, tests)? {}
        // The new tests have yet to run on the base.
        let new = tests.new_ones().filter_map(|test| coverage.followed.get(&test)).max();
        let spared = new.map_or(Duration::ZERO, |time| (*time * 2).min(runner.time_left() / 3));
        runner.deadline -= spared;
        trials.advance(runner, sources, tests, &coverage)?;
        while trials.has_survivor() && coverage.widen(runner, sources, tests)? {
            trials.advance(runner, sources, tests, &coverage)?;
        }
        runner.deadline += spared;
        runner.plan.mutants.clear();
        trials.confirm(runner, tests, &coverage, request.required)?;
    }
    let mut proof = Proof::default();
    if let Some(why) = &coverage.failure {
        findings.push(about(input, why.clone(), sources.files.iter().map(|file| &file.path)));
    } else {
        findings.extend(coverage.report(input, sources, tests, &mut proof));
        let (survivors, open) = trials.report(sources, tests, &coverage, &mut proof);
        findings.extend(survivors);
        // One that was not tried to an end may be a survivor.
        if !open.is_empty() && (proof.mutants == 0 || request.required) {
            let untried = format!("{} could not be tried", plural(proof.mutants_untried, "mutant"));
            let blind = match open.iter().any(|it| it.has_tests) {
                true => out_of_time(untried),
                false => Finding::blind(format!("{untried}: their tests fail with the changed lines marked")),
            };
            findings.push(about(input, blind, open.iter().map(|it| it.path)));
        }
    }
    let on_base = tests.new_ones().next().and_then(|_| runner.untimed(|| early.on_base.as_ref()?.recv().ok()?));
    let evidence = hollow::Evidence { sources, tests, coverage: &coverage, trials: &trials, on_base: on_base.as_ref() };
    findings.extend(hollow::find(runner, input, &evidence, request.subject.is_some(), &mut proof)?);
    Ok(proof)
}

/// Puts a blind spot of several files on one that no declaration covers, so that it is excused only if all are.
fn about<'a>(input: &JudgeInput, blind: Finding, files: impl IntoIterator<Item = &'a String>) -> Finding {
    blind.file(files.into_iter().min_by_key(|file| input.declarations.covers(file)).map(String::as_str))
}

fn out_of_time(what: String) -> Finding {
    Finding::new(Code::BlindSpot, format!("{what} in the time that proof has")).help("raise `proof` under [limits]")
}
