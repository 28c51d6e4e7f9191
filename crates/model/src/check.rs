//! Why the gate runs a command.

use serde::{Deserialize, Serialize};

/// The first six are a component's commands. The rest are further runs of its `test`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Check {
    Prepare,
    Build,
    #[default]
    Test,
    Typecheck,
    Lint,
    Format,
    /// Some test files, ahead of the whole suite.
    Targets,
    Rerun,
    Replay,
    Canary,
    /// A new test file, alone on the base.
    Probe,
    HeldOut,
    /// With the changed lines marked, one of them broken, or the source put back.
    Proof,
}

impl Check {
    /// Those that read the code without running it.
    pub const STATIC: [Self; 2] = [Self::Typecheck, Self::Lint];
}

/// How many tests of a run ended in each way.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Counts {
    pub passed: u32,
    pub failed: u32,
    pub skipped: u32,
}
