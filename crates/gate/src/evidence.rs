//! The record of a pass at full scope, and the receipt that is signed for it.

use std::path::{Path, PathBuf};

use proofrun_receipt::{Command, Counts, Envelope, Predicate, Receipt, ReceiptError, SigningKey, TestChange};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use crate::error::Result;
use crate::session::Session;
use crate::store::{self, digest};
use crate::{GateError, Judge, Ran, Site, Verdict};

#[derive(Serialize, Deserialize)]
struct Evidence {
    tree: String,
    predicate: Predicate,
}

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
        counts: ran.counts.map(|it| Counts { passed: it.passed, failed: it.failed, skipped: it.skipped }),
    };
    let required = ask
        .required
        .iter()
        .map(|it| json!({"requirement": it.requirement, "file": it.file, "name": it.name, "heldOut": it.held_out}));
    let predicate = Predicate {
        base: site.base.clone(),
        version: env!("CARGO_PKG_VERSION").into(),
        judged_at: jiff::Timestamp::now(),
        configuration: json!(project.components),
        options: json!({
            "strict": ask.strict,
            "test": site.test,
            "acceptBaseline": ask.accept_baseline,
            "cureBaseline": ask.cure_baseline,
            "requiredTests": required.collect::<Vec<_>>(),
        }),
        sandbox: json!(site.sandbox.enforcement()),
        commands: verdict.commands.iter().map(command).collect(),
        layers: serde_json::from_value(json!(verdict.layers)).map_err(GateError::crashed)?,
        unchecked_tests: serde_json::from_value(json!(verdict.unchecked)).map_err(GateError::crashed)?,
        test_changes: verdict
            .declared
            .iter()
            .map(|it| TestChange { path: it.path.clone(), reason: it.reason.clone() })
            .collect(),
        claims: Value::Null,
    };
    let predicate = session.secrets.masked(predicate).map_err(GateError::crashed)?;
    let evidence = Evidence { tree: project.base.repo().tree_of(&ask.tree)?, predicate };
    let id = digest(&evidence);
    store::save(&path(site, &id), &evidence)?;
    Ok(id)
}

pub(crate) fn sign(site: &Site, id: &str, claims: Value, receipt: &Path) -> Result<()> {
    let stored = store::load::<Evidence>(&path(site, id)).filter(|evidence| digest(evidence) == id);
    let Some(Evidence { tree, predicate }) = stored else {
        return Err(GateError::Crashed(format!("it has no evidence of a pass named {id}; judge the tree again")));
    };
    let key = SigningKey::open_or_create(&site.dirs.signing_key()).map_err(unusable)?;
    Envelope::sign(&Receipt { tree, predicate: Predicate { claims, ..predicate } }, &key)
        .write(receipt)
        .map_err(unusable)
}

pub(crate) fn public_key(key_file: &Path) -> Result<String> {
    Ok(SigningKey::open_or_create(key_file).map_err(unusable)?.public().to_string())
}

/// A damaged key, or a receipt's path that cannot be written, is the user's to mend.
fn unusable(error: ReceiptError) -> GateError {
    GateError::Configuration(error.to_string())
}
