//! The type check and the lint: does the whole tree pass them, as the base has them?

use proofrun_model::{Check, Code};

use super::checks;
use crate::Scope;
use crate::error::Step;
use crate::flag::Flag;
use crate::project::Part;
use crate::trial::{Case, Trial};

pub(super) fn run(trial: &mut Trial, case: &Case, check: Check) -> Step<bool> {
    let parts: Vec<_> = case.parts.iter().copied().filter(|part| part.command(check).is_some()).collect();
    if parts.is_empty() || case.ask.scope != Scope::Full {
        return Ok(false);
    }
    if case.secret.whole.is_base() {
        parts.iter().for_each(|part| checks::as_on_base(trial, case, *part, check));
        return Ok(true);
    }
    whole_tree(trial, case, &parts, check)?;
    if !trial.is_red() {
        with_base_checkers(trial, case, &parts, check)?;
    }
    Ok(true)
}

fn whole_tree(trial: &mut Trial, case: &Case, parts: &[Part], check: Check) -> Step<()> {
    let all = |trial: &mut Trial| -> Step<Vec<Flag>> {
        let mut flags = Vec::new();
        for &part in parts {
            flags.extend(trial.check(case, part, check)?);
        }
        flags.extend(trial.recheck_files(case)?);
        Ok(flags)
    };
    // Held-out files are checked with the rest, but in private. Only if that is red must the rest be checked in the open.
    let (secret, mut private) = (case.secret, Vec::new());
    if !secret.files.is_empty() {
        trial.revisit(case.tree)?;
        private = trial.in_private(secret.whole, all)?;
        if !private.iter().any(Flag::blocks) {
            trial.add(private.into_iter().filter(|note| note.finding.is_blind_spot()));
            return Ok(());
        }
    }
    trial.revisit(case.tree)?;
    let found = all(trial)?;
    trial.add(found);
    if !trial.is_red() {
        private.retain(|flag| flag.blocks() && !flag.excused_by.iter().any(|path| case.declarations.covers(path)));
        let message = "a held-out test fails the type check or the linter";
        trial.add(private.iter().map(|flag| secret.veil(Code::HeldOutUnclean, message, flag)));
    }
    Ok(())
}

/// Where the checker is the project's own code, and the change edits it, the base's version has to agree.
fn with_base_checkers(trial: &mut Trial, case: &Case, parts: &[Part], check: Check) -> Step<()> {
    let edits = proofrun_guard::base_checkers(case.change);
    let paths: Vec<String> = edits.iter().map(|(path, _)| path.clone()).collect();
    let Some(first) = paths.first() else { return Ok(()) };
    trial.revisit(&case.tree.edited(edits))?;
    for &part in parts {
        let Some(Flag { finding, .. }) = trial.check(case, part, check)?.into_iter().find(Flag::blocks) else {
            continue;
        };
        let flag =
            Flag::new(Code::CheckLoosened, format!("the {check} passes only because its own checker was changed"))
                .file(Some(first))
                .excerpt(&finding.excerpt.unwrap_or(finding.message))
                .help("put the checker back, and fix what it finds");
        trial.add([flag.excusable(paths.iter().map(String::as_str))]);
    }
    Ok(())
}
