//! The lines of JSON between a client and the gate's process.

use std::path::PathBuf;

use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::{GateError, Judge, Probe, Progress, Site};

/// The one line that the gate reads. Its input then stays open for as long as the answer is wanted.
#[derive(Debug, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub(crate) enum Request {
    PublicKey { key_file: PathBuf },
    About(Box<Site>, Question),
}

#[derive(Debug, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub(crate) enum Question {
    Provision,
    Baseline,
    ProvisionWorktree { dir: PathBuf, scratch: PathBuf },
    Tidy { tree: String, keep: Vec<String> },
    Probe(Probe),
    Judge(Judge),
    RollCall { tree: String, files: Option<Vec<String>> },
    Sign { evidence: String, claims: Value, path: PathBuf },
}

/// Any number of `Progress` lines, then one of the others.
#[derive(Debug, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub(crate) enum Reply {
    Progress(Progress),
    Answer(Value),
    Error(GateError),
}
