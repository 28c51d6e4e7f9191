//! The type check and the lint: does the whole tree pass them, as the base has them?

use proofrun_model::{Check, Code, Finding};

use super::checks;
use super::list::Runs;
use crate::Scope;
use crate::error::Step;
use crate::evaluation::{Evaluation, JudgeInput};
use crate::project::Component;

pub(super) fn run(eval: &mut Evaluation, input: &JudgeInput, runs: &mut Runs, check: Check) -> Step<bool> {
    let components: Vec<_> =
        input.components.iter().copied().filter(|component| component.command(check).is_some()).collect();
    if components.is_empty() || input.ask.scope != Scope::Full {
        return Ok(false);
    }
    if input.secret.whole.is_base() {
        components.iter().for_each(|component| checks::as_on_base(eval, input, *component, check));
        return Ok(true);
    }
    eval.passed_aside.extend(runs.background.passed_checks()?);
    whole_tree(eval, input, &components, check)?;
    if !eval.is_red() {
        with_base_checkers(eval, input, &components, check)?;
    }
    Ok(true)
}

fn whole_tree(eval: &mut Evaluation, input: &JudgeInput, components: &[Component], check: Check) -> Step<()> {
    let all = |eval: &mut Evaluation| -> Step<Vec<Finding>> {
        let mut findings = Vec::new();
        for &component in components {
            findings.extend(eval.check(input, component, check)?);
        }
        findings.extend(eval.recheck_files(input)?);
        Ok(findings)
    };
    // Held-out files are checked with the rest, but in private. Only if that is red must the rest be checked in the open.
    let (secret, mut private) = (input.secret, Vec::new());
    if !secret.files.is_empty() {
        eval.workspace.revisit(input.tree)?;
        private = eval.in_private(secret.whole, all)?;
        if !private.iter().any(Finding::blocks) {
            eval.add(private.into_iter().filter(|note| note.is_blind_spot()));
            return Ok(());
        }
    }
    eval.workspace.revisit(input.tree)?;
    let found = all(eval)?;
    eval.add(found);
    if !eval.is_red() {
        private.retain(|finding| {
            finding.blocks() && !finding.excusing_paths().any(|path| input.declarations.covers(path))
        });
        let message = "a held-out test fails the type check or the linter";
        eval.add(private.iter().map(|finding| secret.redacted(Code::HeldOutUnclean, message, finding)));
    }
    Ok(())
}

/// Where the checker is the project's own code, and the change edits it, the base's version has to agree.
fn with_base_checkers(eval: &mut Evaluation, input: &JudgeInput, components: &[Component], check: Check) -> Step<()> {
    let edits = proofrun_guard::base_checkers(input.change);
    let paths: Vec<String> = edits.iter().map(|(path, _)| path.clone()).collect();
    let Some(first) = paths.first() else { return Ok(()) };
    eval.workspace.revisit(&input.tree.edited(edits))?;
    for &component in components {
        let Some(finding) = eval.check(input, component, check)?.into_iter().find(Finding::blocks) else {
            continue;
        };
        let finding =
            Finding::new(Code::CheckLoosened, format!("the {check} passes only because its own checker was changed"))
                .file(Some(first))
                .excerpt(&finding.excerpt.unwrap_or(finding.message))
                .help("put the checker back, and fix what it finds");
        eval.add([finding.excusable(paths.iter().map(String::as_str))]);
    }
    Ok(())
}
