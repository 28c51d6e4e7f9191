//! What the hook remembers of one agent session in one repository.

use std::fs;
use std::io;
use std::path::{Path, PathBuf};
use std::time::Duration;

use proofrun_config::Dirs;
use proofrun_model::remove_older_than;
use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};

use crate::exit::Failure;

const LIFETIME: Duration = Duration::from_secs(30 * 24 * 3600);

#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
pub(super) struct Session {
    /// HEAD when the session began. Without it, an agent that commits to the default branch would leave no change.
    pub(super) start_commit: Option<String>,
    /// The files when the session began.
    pub(super) start_tree: Option<String>,
    pub(super) passed_tree: Option<String>,
    pub(super) rejected: Option<Rejected>,
    /// How often the agent was sent back since the last pass.
    pub(super) sent_back: u32,
    #[serde(skip)]
    file: PathBuf,
}

#[derive(Serialize, Deserialize)]
pub(super) struct Rejected {
    pub(super) tree: String,
    /// The hook's flags: a person may since have allowed what was rejected.
    pub(super) flags: Vec<String>,
    pub(super) summary: String,
}

impl Session {
    pub(super) fn load(id: &str, root: &Path) -> Result<Self, Failure> {
        let name = hex::encode(Sha256::digest(format!("{}\0{id}", root.display())));
        let file = Dirs::from_env()?.state.join("hooks").join(name).join("session.json");
        let known = fs::read(&file).ok().and_then(|bytes| serde_json::from_slice(&bytes).ok());
        Ok(Self { file, ..known.unwrap_or_default() })
    }

    pub(super) fn save(&self) -> Result<(), Failure> {
        let write = || -> io::Result<()> {
            let folder = self.file.parent().unwrap_or(&self.file);
            if !folder.exists() {
                folder.parent().into_iter().for_each(|sessions| remove_older_than(sessions, LIFETIME));
                fs::create_dir_all(folder)?;
            }
            proofrun_model::replace_file(&self.file, &serde_json::to_vec(self)?)
        };
        write().map_err(|error| Failure::fault(format!("{}: {error}", self.file.display())))
    }
}
