//! The lines of JSON between a client and the gate's process.

use std::path::PathBuf;

use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::{GateError, Judge, Probe, Progress, Site};

/// One line, sent once the last is answered. The gate's input stays open for as long as any answer is wanted.
#[derive(Debug, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub(crate) enum Request {
    PublicKey { key_file: PathBuf },
    About(Box<Site>, Box<Question>),
}

impl Request {
    pub(crate) fn opens_key(&self) -> bool {
        match self {
            Self::PublicKey { .. } => true,
            Self::About(_, question) => matches!(**question, Question::Sign { .. }),
        }
    }
}

#[derive(Debug, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub(crate) enum Question {
    Provision,
    Baseline,
    ProvisionWorktree { dir: PathBuf, scratch: PathBuf },
    CopyPrepared { dir: PathBuf, scratch: PathBuf },
    Tidy { tree: String, keep: Vec<String> },
    Probe(Probe),
    Judge(Judge),
    RunTests { tree: String, files: Option<Vec<String>>, private: bool },
    Sign { evidence: String, claims: Value, path: PathBuf },
}

/// Any number of `Progress` lines, then one of the others.
#[derive(Debug, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub(crate) enum Reply {
    Progress(Progress),
    Answer(Value),
    /// The process ends after it.
    LastAnswer(Value),
    Error(GateError),
}
