//! The record of a pass at full scope, and the receipt that is signed for it.

use std::path::{Path, PathBuf};

use proofrun_model::Check;
use proofrun_receipt::{Command, Envelope, Predicate, Proof, Receipt, ReceiptError, SigningKey};
use serde_json::{Value, json};

use crate::error::Result;
use crate::session::Session;
use crate::store::{self, digest};
use crate::{GateError, Judge, Ran, Site, Verdict};

/// A receipt travels in a commit message, so it lists only this many of the proof layer's findings.
const GAPS_LISTED: usize = 10;

fn path(site: &Site, id: &str) -> PathBuf {
    site.evidence.join(format!("pass-{id}.json"))
}

/// Returns the name by which it can be signed.
pub(crate) fn store(session: &Session, ask: &Judge, verdict: &Verdict) -> Result<String> {
    let (site, project) = (session.site, &session.project);
    let command = |ran: &Ran| Command {
        component: ran.component.clone(),
        check: ran.check.to_string(),
        command: ran.command.clone(),
        exit: ran.exit,
        counts: ran.counts,
    };
    let required = ask
        .required
        .iter()
        .map(|it| json!({"requirement": it.requirement, "file": it.id.file, "name": it.id.name, "heldOut": it.held_out, "guard": it.guard}));
    let proof = verdict.proof.as_ref().map(|proof| Proof {
        summary: proof.to_string(),
        lines: proof.lines,
        lines_run: proof.lines_run,
        mutants: proof.mutants,
        mutants_caught: proof.mutants_caught,
        mutants_untried: proof.mutants_untried,
        findings: verdict.gaps().count(),
        first_findings: verdict.gaps().take(GAPS_LISTED).map(|gap| gap.to_string()).collect(),
    });
    let predicate = Predicate {
        base: site.base.clone(),
        version: env!("CARGO_PKG_VERSION").into(),
        judged_at: jiff::Timestamp::now(),
        configuration: json!(project.components),
        options: json!({
            "strict": ask.strict,
            "test": site.test,
            "acceptBaseline": ask.accept_baseline,
            "cureBaseline": ask.must_fix_baseline,
            "noProof": ask.proof.is_none(),
            "requireProof": ask.proof.as_ref().is_some_and(|proof| proof.required),
            "requiredTests": required.collect::<Vec<_>>(),
        }),
        sandbox: json!(site.sandbox.enforcement()),
        commands: verdict.commands.iter().filter(|ran| ran.check != Check::Proof).map(command).collect(),
        layers: serde_json::from_value(json!(verdict.layers)).map_err(GateError::crashed)?,
        unchecked_tests: serde_json::from_value(json!(verdict.unchecked)).map_err(GateError::crashed)?,
        proof,
        test_changes: verdict.declared.clone(),
        claims: Value::Null,
    };
    let predicate = session.secrets.masked(predicate).map_err(GateError::crashed)?;
    let evidence = Receipt { tree: project.base.repo().tree_of(&ask.tree)?, predicate };
    let id = digest(&evidence);
    store::save(&path(site, &id), &evidence)?;
    Ok(id)
}

pub(crate) fn sign(site: &Site, id: &str, claims: Value, file: &Path) -> Result<()> {
    let stored = store::load::<Receipt>(&path(site, id)).filter(|evidence| digest(evidence) == id);
    let Some(mut receipt) = stored else {
        return Err(GateError::Crashed(format!("it has no evidence of a pass named {id}; judge the tree again")));
    };
    let key = SigningKey::open_or_create(&site.dirs.signing_key()).map_err(unusable)?;
    receipt.predicate.claims = claims;
    Envelope::sign(&receipt, &key).write(file).map_err(unusable)
}

pub(crate) fn public_key(key_file: &Path) -> Result<String> {
    Ok(SigningKey::open_or_create(key_file).map_err(unusable)?.public().to_string())
}

/// A damaged key, or a receipt's path that cannot be written, is the user's to fix.
fn unusable(error: ReceiptError) -> GateError {
    GateError::Configuration(error.to_string())
}
