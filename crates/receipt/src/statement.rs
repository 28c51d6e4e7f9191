//! What a receipt says, and its form as an in-toto Statement v1. The field names are a compatibility promise.

use std::collections::BTreeMap;

use jiff::Timestamp;
use proofrun_model::{Counts, Declaration};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use crate::{ReceiptError, Result};

const STATEMENT_TYPE: &str = "https://in-toto.io/Statement/v1";

/// Fields may be added within a version. A change of meaning needs the next.
const PREDICATE_TYPE: &str = "urn:proofrun:receipt:v1";

/// That a tree passed the gate, and how.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Receipt {
    /// The id of the git tree: the statement's subject.
    pub tree: String,
    pub predicate: Predicate,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Predicate {
    /// The commit that the tree was compared with, and whose configuration was used.
    pub base: String,
    /// The version of proofrun that judged.
    pub version: String,
    pub judged_at: Timestamp,
    /// The components as the gate ran them, configured or detected.
    pub configuration: Value,
    /// What the caller chose that bears on the verdict, such as `strict` and `test`.
    pub options: Value,
    /// The back end, and which promises it kept.
    pub sandbox: Value,
    pub commands: Vec<Command>,
    /// How each layer ended. Early receipts have none.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub layers: Vec<Layer>,
    /// The tests that say nothing about the change.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub unchecked_tests: Vec<UncheckedTests>,
    /// What the proof layer measured, if it ran.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub proof: Option<Proof>,
    /// The declarations that excused a change to existing tests.
    pub test_changes: Vec<Declaration>,
    /// The caller's own word, which the gate did not check: criteria and their proofs, who wrote and who
    /// reviewed, the head of the audit trail.
    #[serde(default, skip_serializing_if = "Value::is_null")]
    pub claims: Value,
}

/// Its fields are text, so that the layers and results of a later release can be shown.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Layer {
    pub layer: String,
    /// `passed`, `not-applicable` or `blind`.
    pub result: String,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub reason: Option<String>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct UncheckedTests {
    pub component: String,
    /// `failing`, `skipped` or `unloadable`, as on the base.
    pub state: String,
    pub count: usize,
    /// The first few.
    pub names: Vec<String>,
}

/// How much of the change its tests run, and how many planted faults they notice.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Proof {
    /// The counts, as one line for a person.
    pub summary: String,
    pub lines: usize,
    pub lines_run: usize,
    pub mutants: usize,
    pub mutants_caught: usize,
    pub mutants_untried: usize,
    pub findings: usize,
    /// One line for each of the first few.
    pub first_findings: Vec<String>,
}

impl Predicate {
    /// One line for each layer that was blind, and for each kind of test that says nothing about the change.
    pub fn blind_spots(&self) -> Vec<String> {
        let blind = self.layers.iter().filter(|layer| layer.result == "blind");
        let blind = blind.map(|it| format!("{}: {}", it.layer, it.reason.as_deref().unwrap_or_default()));
        let unchecked = self.unchecked_tests.iter().map(|UncheckedTests { component, state, count, names }| {
            let rest = count.saturating_sub(names.len());
            let more = if rest == 0 { String::new() } else { format!(" and {rest} more") };
            format!("{state} in {component}, so not checked: {}{more}", names.join(", "))
        });
        blind.chain(unchecked).collect()
    }
}

/// A command that the gate ran.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Command {
    pub component: String,
    /// Such as `build`, `test` or `replay`.
    pub check: String,
    pub command: String,
    pub exit: Option<i32>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub counts: Option<Counts>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Statement {
    #[serde(rename = "_type")]
    kind: String,
    subject: Vec<Subject>,
    predicate_type: String,
    #[serde(default)]
    predicate: Value,
}

#[derive(Deserialize)]
struct Subject {
    digest: BTreeMap<String, String>,
}

impl Receipt {
    pub(crate) fn to_statement(&self) -> Vec<u8> {
        let statement = json!({
            "_type": STATEMENT_TYPE,
            "subject": [{"digest": {"gitTree": self.tree}}],
            "predicateType": PREDICATE_TYPE,
            "predicate": self.predicate,
        });
        statement.to_string().into_bytes()
    }

    pub(crate) fn from_statement(bytes: &[u8]) -> Result<Self> {
        let statement: Statement = serde_json::from_slice(bytes).map_err(ReceiptError::malformed)?;
        for (found, known) in [(statement.kind, STATEMENT_TYPE), (statement.predicate_type, PREDICATE_TYPE)] {
            if found != known {
                return Err(ReceiptError::UnknownType(found));
            }
        }
        let predicate: Predicate = serde_json::from_value(statement.predicate).map_err(ReceiptError::malformed)?;
        let tree = statement.subject.into_iter().find_map(|mut subject| subject.digest.remove("gitTree"));
        // A name such as `main` would mean whatever the verifier's repository says it does.
        let is_id = |id: &String| matches!(id.len(), 40 | 64) && id.bytes().all(|digit| digit.is_ascii_hexdigit());
        match tree {
            Some(tree) if is_id(&tree) && is_id(&predicate.base) => Ok(Self { tree, predicate }),
            _ => Err(ReceiptError::malformed("it does not name a tree and a base by their ids")),
        }
    }
}
