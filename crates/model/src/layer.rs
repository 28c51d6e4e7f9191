//! The gate's layers, how each ended, and the tests that none of them could use.

use serde::{Deserialize, Serialize};

/// docs/verdicts.md says what each proves.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Layer {
    Frozen,
    Inventory,
    Settings,
    Source,
    Prepare,
    Build,
    Ledger,
    Canary,
    Replay,
    Isolation,
    HeldOut,
    Typecheck,
    Lint,
    Proof,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum LayerResult {
    Passed,
    Blocked,
    NotApplicable,
    /// Nothing blocks, but it could not see all that it is there to see.
    Blind,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct LayerReport {
    pub layer: Layer,
    pub result: LayerResult,
    /// What a blind layer could not see, or that a layer was left out because an earlier one blocked.
    pub reason: Option<String>,
}

/// Why a test says nothing about a change. It holds on the base too.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum UncheckedState {
    Failing,
    Skipped,
    Unloadable,
}

/// The tests of one component that are in one such state.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct UncheckedTests {
    pub component: String,
    pub state: UncheckedState,
    pub count: usize,
    /// The first few: tests' ids, or the files that cannot be loaded.
    pub names: Vec<String>,
}
