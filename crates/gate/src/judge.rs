//! Whether a change passes: takes the stages of layers in order until one blocks, and caches those that pass.

use std::collections::{BTreeMap, BTreeSet};

use proofrun_config::Network;
use proofrun_model::{Code, Declaration, Finding, Layer, Proof, UncheckedTests};
use serde::{Deserialize, Serialize};

use crate::declarations::Declarations;
use crate::error::{Result, Step};
use crate::evaluation::{Evaluation, JudgeInput};
use crate::layers::held_out::Secret;
use crate::layers::list::{LAYERS, Runs, Stage, SuiteRun};
use crate::outcome::TestRun;
use crate::project::Component;
use crate::session::Session;
use crate::store::digest;
use crate::{Judge, Ran, Scope, Verdict, evidence, schedule, unusable};

/// Findings of these codes are about a whole file, so they are the concern of the requirement that it tests.
const ABOUT_A_FILE: &[Code] = &[Code::LoadFailed, Code::LintFailed, Code::TypecheckFailed, Code::AcceptanceEdited];

/// What a stage that passed left, so that it need not run again on the same tree.
#[derive(Default, Serialize, Deserialize)]
struct Passed {
    commands: Vec<Ran>,
    notes: Vec<(Option<Layer>, Finding)>,
    applied: BTreeSet<Layer>,
    unchecked: Vec<UncheckedTests>,
    proof: Option<Proof>,
    /// The suites' runs, by component.
    suites: BTreeMap<String, TestRun>,
    declared: Vec<Declaration>,
}

pub(crate) fn judge(session: &Session, ask: &Judge) -> Result<Verdict> {
    let (project, is_full) = (&session.project, ask.scope == Scope::Full);
    let whole = project.base.open(&ask.tree)?;
    let (held, required): (Vec<_>, Vec<_>) = ask.required.iter().cloned().partition(|test| test.held_out);
    let mut hidden: Vec<_> = ask.hidden.iter().chain(held.iter().map(|test| &test.id.file)).cloned().collect();
    hidden.sort();
    hidden.dedup();
    let tree = whole.without_tests(&hidden);
    let declarations = Declarations::new(&ask.declarations, ask.strict).approving(ask.approval.as_deref());
    let mut eval = Evaluation::new(session, &declarations);
    if !is_full {
        eval.pending_updates = &ask.pending_updates;
    }
    proofrun_languages::compile_queries(tree.changed(), ask.proof.is_some());
    // Only a pass that can be signed, and that lets the base's failures stand, has to see them fail again.
    let record = schedule::baseline(&mut eval, &tree, is_full && !ask.must_fix_baseline)?;
    let change = record.change(&project.base, &tree, &required);
    let is_reached = |component: &Component| {
        let mut paths = change.paths.iter().chain(ask.required.iter().map(|test| &test.id.file));
        paths.any(|path| component.config.relative(path).is_some())
            || (ask.must_fix_baseline && record.of(*component).is_red())
    };
    let input = JudgeInput {
        session,
        ask,
        tree: &tree,
        change: &change,
        inventory: &proofrun_guard::inventory(&change),
        record: &record,
        declarations: &declarations,
        components: &project.each_component().filter(|component| is_full || is_reached(component)).collect::<Vec<_>>(),
        required: &required,
        secret: &Secret { whole: &whole, files: &hidden, required: &held },
    };
    let outcome = schedule::with_background(&input, |background| {
        let mut runs = Runs { background, ..Runs::default() };
        run_stage(&mut eval, &input, Stage::Read, &mut runs)?;
        let stages = [Stage::Suite, Stage::HeldOut, Stage::Static, Stage::Proof];
        stages.into_iter().try_for_each(|stage| cached(&mut eval, &input, stage, &mut runs))
    });
    eval.absorb(outcome)?;
    for finding in eval.findings.iter_mut().filter(|finding| ABOUT_A_FILE.contains(&finding.code)) {
        let own = required.iter().find(|test| finding.file.as_ref() == Some(&test.id.file));
        finding.requirement = finding.requirement.or(own.map(|test| test.requirement));
    }
    let mut verdict = eval.verdict();
    verdict.setup_fault = unusable::setup_fault(&input, &verdict);
    if verdict.passed() && is_full {
        verdict.evidence = Some(evidence::store(session, ask, &verdict)?);
    }
    Ok(verdict)
}

pub(crate) fn run_stage(eval: &mut Evaluation, input: &JudgeInput, stage: Stage, runs: &mut Runs) -> Step<()> {
    for (_, layer, run) in LAYERS.iter().filter(|(own, ..)| *own == stage) {
        if stage == Stage::Suite && eval.is_red() {
            break;
        }
        eval.layer = Some(*layer);
        if run(eval, input, runs)? {
            eval.applied.insert(*layer);
        }
    }
    Ok(())
}

/// Runs a stage, unless it has already passed on these terms.
fn cached(eval: &mut Evaluation, input: &JudgeInput, stage: Stage, runs: &mut Runs) -> Step<()> {
    if eval.is_red() {
        return Ok(());
    }
    let (session, site) = (input.session, input.session.site);
    let question = |is_lasting: bool| {
        // The suite's layers do the same at either scope, given the same components.
        let scope = if stage == Stage::Suite { Scope::Full } else { input.ask.scope };
        let pending_updates =
            if input.ask.scope == Scope::Full { Vec::new() } else { input.ask.pending_updates.clone() };
        let proof = input.ask.proof.clone().filter(|_| stage == Stage::Proof);
        let ask = Judge { scope, pending_updates, proof, frozen: None, strict: false, ..input.ask.clone() };
        let components: Vec<_> = input.components.iter().map(Component::name).collect();
        digest(&(ask, stage, components, input.record.time(), (!is_lasting).then_some(&site.evidence)))
    };
    if let Some(passed) = [true, false].into_iter().find_map(|lasts| session.recall::<Passed>(&question(lasts))) {
        let with_live_log = |ran: Ran| Ran { log: ran.log.filter(|log| log.starts_with(&site.logs)), ..ran };
        eval.workspace.ran.extend(passed.commands.into_iter().map(with_live_log));
        eval.findings.extend(passed.notes.into_iter().map(|(layer, finding)| finding.of(layer)));
        eval.applied.extend(passed.applied);
        eval.unchecked.extend(passed.unchecked);
        eval.proof = passed.proof;
        runs.suites.extend(passed.suites.into_iter().map(|(name, head)| (name, SuiteRun::of(head))));
        input.declarations.mark_used(&passed.declared);
        return Ok(());
    }
    let (ran, found, unchecked) = (eval.workspace.ran.len(), eval.findings.len(), eval.unchecked.len());
    run_stage(eval, input, stage, runs)?;
    input.tree.check_reads()?;
    // A pass without one is good only at a narrow scope.
    let has_passing_test = eval.workspace.ran.iter().any(Ran::has_passing_test);
    if eval.is_red() || eval.workspace.ran.len() == ran || !has_passing_test {
        return Ok(());
    }
    let note = |finding: &Finding| (finding.layer, Finding { log: None, ..finding.clone() });
    let suites = runs.suites.iter().filter(|_| stage == Stage::Suite);
    let passed = Passed {
        commands: eval.workspace.ran[ran..].to_vec(),
        notes: eval.findings[found..].iter().map(note).collect(),
        applied: eval.applied.clone(),
        unchecked: eval.unchecked[unchecked..].to_vec(),
        proof: eval.proof.clone(),
        suites: suites.map(|(name, suite)| (name.clone(), suite.head.clone())).collect(),
        declared: input.declarations.used(),
    };
    // What rests on the user's folders or servers may be different for the next run.
    let is_closed = input.components.iter().all(|component| component.config.network == Network::Private)
        && site.allowed.write.is_empty()
        && !eval.findings.iter().any(|finding| finding.layer == Some(Layer::Prepare));
    Ok(session.remember(&question(is_closed), &passed)?)
}
