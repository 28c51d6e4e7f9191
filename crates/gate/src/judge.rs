//! Whether a change passes: the layers in order, cheapest first, until one decides.

use proofrun_guard::Change;
use proofrun_model::{Check, Code};
use serde::{Deserialize, Serialize};

use crate::declarations::Declarations;
use crate::error::{Result, Step};
use crate::flag::Flag;
use crate::layers::{checkers, checks, held_out, suite};
use crate::project::Part;
use crate::session::Session;
use crate::store::digest;
use crate::tree::Tree;
use crate::trial::{Case, Trial};
use crate::{Acceptance, Declaration, Finding, Judge, Ran, Scope, Verdict, evidence};

/// Findings of these codes are about a whole file, so they are the concern of the requirement that it tests.
const ABOUT_A_FILE: &[Code] = &[Code::LoadFailed, Code::LintFailed, Code::TypecheckFailed, Code::AcceptanceEdited];

/// What a component's passing stage left, so that it need not run again on the same tree.
#[derive(Default, Serialize, Deserialize)]
struct Passed {
    commands: Vec<Ran>,
    notes: Vec<Finding>,
    declared: Vec<Declaration>,
}

pub(crate) fn judge(session: &Session, ask: &Judge) -> Result<Verdict> {
    let base = &session.project.base;
    let whole = base.open(&ask.tree)?;
    let (held, required): (Vec<_>, Vec<_>) = ask.required.iter().cloned().partition(|test| test.held_out);
    let mut hidden: Vec<_> = ask.hidden.iter().chain(held.iter().map(|test| &test.file)).cloned().collect();
    hidden.sort();
    hidden.dedup();
    let tree = whole.without_tests(&hidden);
    let change = Change::new(base, &tree, tree.changed());
    let declarations = Declarations::new(&ask.declarations, ask.strict);
    let mut trial = Trial::new(session, &declarations);

    trial.add(frozen(ask, &whole, &hidden, &held)?);
    let inventory = trial.read(&change);
    let mut outcome = Ok(());
    if !trial.is_red() {
        let record = trial.baseline()?;
        let (tree, change, cure) = (&tree, &change, ask.cure_baseline);
        let case = Case {
            session,
            tree,
            change,
            inventory: &inventory,
            record: &record,
            declarations: &declarations,
            required: &required,
            cure,
        };
        let secret = held_out::Secret { whole: &whole, files: &hidden, required: &held };
        outcome = run(&mut trial, &case, ask, &secret);
    }
    trial.absorb(outcome)?;
    for Flag { finding, .. } in trial.flags.iter_mut().filter(|flag| ABOUT_A_FILE.contains(&flag.finding.code)) {
        let own = required.iter().find(|test| finding.file.as_ref() == Some(&test.file));
        finding.requirement = finding.requirement.or(own.map(|test| test.requirement));
    }
    let mut verdict = trial.verdict();
    if verdict.passed() && ask.scope == Scope::Full {
        verdict.evidence = Some(evidence::store(session, ask, &verdict)?);
    }
    Ok(verdict)
}

fn frozen(ask: &Judge, whole: &Tree, hidden: &[String], held: &[Acceptance]) -> Result<Vec<Flag>> {
    let Some(frozen) = &ask.frozen else { return Ok(Vec::new()) };
    let original = whole.open(&frozen.tree)?;
    let flag = |path: &String| {
        let help = "put it back as it was; if the test is wrong, dispute it rather than edit it";
        if hidden.contains(path) {
            let requirement = held.iter().find(|test| test.file == *path).map(|test| test.requirement);
            return Flag::new(Code::AcceptanceEdited, "a held-out test was changed").requirement(requirement);
        }
        let what = if whole.has(path) { "changed" } else { "removed" };
        Flag::new(Code::AcceptanceEdited, format!("this file is frozen with the acceptance tests, and was {what}"))
            .file(Some(path))
            .help(help)
    };
    Ok(frozen.files.iter().filter(|path| whole.get(path) != original.get(path)).map(flag).collect())
}

fn run(trial: &mut Trial, case: &Case, ask: &Judge, secret: &held_out::Secret) -> Step<()> {
    let is_full = ask.scope == Scope::Full;
    let is_reached = |part: &Part| {
        let mut paths = case.change.paths.iter().chain(ask.required.iter().map(|test| &test.file));
        paths.any(|path| part.component.relative(path).is_some()) || (case.cure && case.record.of(*part).is_red())
    };
    let parts: Vec<_> = case.session.project.parts().filter(|part| is_full || is_reached(part)).collect();
    let terms = digest(&(Judge { scope: Scope::Full, frozen: None, strict: false, ..ask.clone() }, case.record.time()));

    stage(trial, case, &parts, (&terms, "suite"), |trial, parts| suite::run(trial, case, parts))?;
    if trial.is_red() {
        return Ok(());
    }
    let missing = suite::unmet(case, &trial.bench.ran, is_full);
    trial.add(missing);
    let due = secret.due(is_full);
    if !trial.is_red() && !due.is_empty() {
        let owners: Vec<_> = parts.iter().copied().take(1).collect();
        stage(trial, case, &owners, (&terms, &digest(&due)), |trial, _| held_out::run(trial, case, secret, &due))?;
    }
    if is_full && !trial.is_red() {
        stage(trial, case, &parts, (&terms, "checks"), |trial, parts| {
            widen(trial, case, parts, secret)?;
            checkers::run(trial, case, parts)
        })?;
    }
    Ok(())
}

/// Runs `work` for the components that have not already passed it on these terms.
fn stage(
    trial: &mut Trial,
    case: &Case,
    parts: &[Part],
    terms: (&str, &str),
    work: impl FnOnce(&mut Trial, &[Part]) -> Step<()>,
) -> Step<()> {
    let mut pending = Vec::new();
    for &part in parts {
        let Some(passed) = case.session.recall::<Passed>(&(terms, part.name())) else {
            pending.push(part);
            continue;
        };
        let with_live_log =
            |ran: Ran| Ran { log: ran.log.filter(|log| log.starts_with(&case.session.site.logs)), ..ran };
        trial.bench.ran.extend(passed.commands.into_iter().map(with_live_log));
        trial.flags.extend(passed.notes.into_iter().map(Flag::from));
        case.declarations.mark_used(&passed.declared);
    }
    if pending.is_empty() {
        return Ok(());
    }
    let (ran, flagged) = (trial.bench.ran.len(), trial.flags.len());
    work(trial, &pending)?;
    case.tree.check_reads()?;
    if trial.is_red() {
        return Ok(());
    }
    for part in &pending {
        let is_own = |ran: &&Ran| pending.len() == 1 || ran.component == part.name();
        let commands = trial.bench.ran[ran..].iter().filter(is_own).cloned().collect();
        let notes = trial.flags[flagged..].iter().map(|flag| Finding { log: None, ..flag.finding.clone() }).collect();
        case.session
            .remember(&(terms, part.name()), &Passed { commands, notes, declared: case.declarations.used() })?;
    }
    Ok(())
}

/// The type check and the linter, on the whole tree.
fn widen(trial: &mut Trial, case: &Case, parts: &[Part], secret: &held_out::Secret) -> Step<()> {
    let due: Vec<_> = (parts.iter().flat_map(|part| Check::STATIC.map(|check| (*part, check))))
        .filter(|(part, check)| part.command(*check).is_some())
        .collect();
    if due.is_empty() {
        return Ok(());
    }
    if secret.whole.is_base() {
        for (part, check) in due {
            let Some(run) = case.record.of(part).checks.get(&check).filter(|run| !run.ended.did_not_run()) else {
                continue;
            };
            trial.bench.ran.push(run.ended.ran.clone());
            trial.add(checks::red(check, run).into_iter().filter(|_| case.cure));
        }
        return Ok(());
    }
    let all = |trial: &mut Trial| -> Step<Vec<Flag>> {
        let mut flags = Vec::new();
        for &(part, check) in &due {
            flags.extend(trial.check(case, part, check)?);
        }
        flags.extend(trial.recheck_files(case)?);
        Ok(flags)
    };
    // Held-out files are checked with the rest, but in private. Only if that is red must the rest be checked in the open.
    let mut private = Vec::new();
    if !secret.files.is_empty() {
        trial.revisit(case, case.tree)?;
        private = trial.in_private(secret.whole, all)?;
        if !private.iter().any(Flag::blocks) {
            trial.add(private.into_iter().filter(|note| note.finding.code == Code::DidNotRun));
            return Ok(());
        }
    }
    trial.revisit(case, case.tree)?;
    let found = all(trial)?;
    trial.add(found);
    if !trial.is_red() {
        let blamed = private
            .iter()
            .filter(|flag| flag.blocks() && !flag.excused_by.iter().any(|path| case.declarations.covers(path)));
        trial.add(
            blamed
                .map(|flag| {
                    secret.veil(Code::HeldOutUnclean, "a held-out test fails the type check or the linter", flag)
                })
                .collect::<Vec<_>>(),
        );
    }
    Ok(())
}
