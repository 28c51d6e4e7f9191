//! What the gate is asked, and what it answers. These types cross the process boundary as JSON.

use std::path::{Path, PathBuf};
use std::time::Duration;

use proofrun_config::{Dirs, SandboxConfig};
use proofrun_model::{Check, Counts, Declaration, Finding, Gap, LayerReport, Proof, TestId, UncheckedTests};
use proofrun_sandbox::{Policy, Sandbox};
use serde::{Deserialize, Serialize};

/// The repository and base that every request is about.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Site {
    /// A private repository that holds the base and every tree to judge. No sandboxed command reads it.
    pub git_dir: PathBuf,
    /// The user's checkout, where `copy` files and borrowed dependencies come from. It is never written.
    pub checkout: PathBuf,
    /// The commit that changes are compared with, and whose configuration is used.
    pub base: String,
    /// `--test`: the runner of a repository that has none yet.
    pub test: Option<String>,
    pub dirs: Dirs,
    /// Where the baseline and the evidence of passed trees are kept for later requests. Only the gate reads it.
    pub evidence: PathBuf,
    /// Where command output is kept. The author of the change may read it, so held-out tests leave nothing there.
    pub logs: PathBuf,
    pub sandbox: Sandbox,
    /// Folders that the user opened to sandboxed commands.
    pub allowed: SandboxConfig,
    /// Variables that never reach a command, whatever a component's `env` says.
    pub withheld: Vec<String>,
    /// The least that one command of a change is given. It grows to three times what the baseline took.
    pub timeout: Duration,
    /// `--no-cache`: whether to set aside what earlier runs and checks left, and start from a clean checkout.
    pub no_cache: bool,
    /// An agent's text, in place of the base's `proofrun.toml`. Its `prepare` reaches no more than a change's does.
    pub draft: Option<String>,
}

impl Site {
    /// What holds for every sandboxed command: the checkout and proofrun's folders are hidden, and `[sandbox]` applies.
    pub fn policy(&self, scratch: &Path) -> Policy {
        let mut policy = Policy::new(scratch).hide(&self.checkout);
        policy.hidden.extend(self.dirs.all().into_iter().chain(self.allowed.hide.clone()));
        policy.readable.clone_from(&self.allowed.read);
        policy.writable.clone_from(&self.allowed.write);
        policy.hosts.clone_from(&self.allowed.hosts);
        policy
    }
}

/// The base's results.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Baseline {
    pub commands: Vec<Ran>,
    /// What is red: failing tests, and the findings of the build, type check and lint.
    pub red: Vec<Finding>,
    /// Why the suite proves nothing, if most of its tests cannot even start.
    pub unusable: Option<String>,
}

/// A change with its files formatted and its lock files updated.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Tidied {
    pub tree: String,
    /// The formatters, as they ran on the change.
    pub commands: Vec<Ran>,
    pub rewritten: Vec<String>,
    /// Changed files that stay as they are, since a formatter would rewrite them on the base too.
    pub left_alone: Vec<String>,
}

/// The outcome of running each component's `prepare`.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Provision {
    Ready,
    Failed { command: String, output: String, log: PathBuf },
}

/// A test that stands for a requirement.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Acceptance {
    /// The caller's number for the requirement, which findings about this test carry.
    pub requirement: u32,
    #[serde(flatten)]
    pub id: TestId<String>,
    pub held_out: bool,
    /// It holds behaviour that must not change, so it passes on the base too.
    pub guard: bool,
}

/// Asks whether new tests fail on today's code for the right reason, and whether adding them weakened anything.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Probe {
    /// The base, with the new tests and their support files.
    pub tree: String,
    pub tests: Vec<Acceptance>,
    pub declarations: Vec<Declaration>,
}

/// Asks whether a change passes.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Judge {
    /// The whole change, held-out files included.
    pub tree: String,
    pub scope: Scope,
    /// Tests that must pass every time.
    pub required: Vec<Acceptance>,
    /// Files of `tree` that the author must never meet. They are left out of every run but their own.
    pub hidden: Vec<String>,
    /// Files that must be exactly as they are in another tree.
    pub frozen: Option<Frozen>,
    /// Whatever is red on the base must be green, and its red tests must still be there.
    pub must_fix_baseline: bool,
    /// A suite of which most tests cannot start is a blind spot, and does not block.
    pub accept_baseline: bool,
    /// Old test files and golden files whose new version is yet to join the tree. Until then the tests that they bear on
    /// may fail. It has no effect at full scope.
    pub pending_updates: Vec<String>,
    /// `None` leaves the proof layer out. It runs only at full scope.
    pub proof: Option<ProofRequest>,
    pub declarations: Vec<Declaration>,
    /// Whether declarations come from a person alone, which changes the advice and is recorded in the receipt.
    pub strict: bool,
    /// A person's reason for accepting what the tests now expect. It excuses nothing else, and spares no run.
    pub approval: Option<String>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct ProofRequest {
    /// Its findings block unless a declaration covers their file, and so does its being blind.
    pub required: bool,
    /// `limits.proof`. Without it, the layer has the baseline's time, or 30 seconds if that is longer.
    pub timeout: Option<Duration>,
    /// For a change that is meant to add only tests: a text that names the files or functions which they are for. The
    /// mutants are then drawn from those, and only the new tests may catch them.
    pub subject: Option<String>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Frozen {
    pub tree: String,
    pub files: Vec<String>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Scope {
    /// Build, tests and guards, of the components that the change touches. Such a pass cannot be signed.
    Touched,
    /// Everything, with the type check and lint, of every component.
    #[default]
    Full,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Verdict {
    /// Blocking findings first.
    pub findings: Vec<Finding>,
    /// Which checks failed and how, less times, addresses, temporary paths, line numbers and flakes. Empty on a pass.
    pub signature: String,
    pub commands: Vec<Ran>,
    /// How each layer ended, in their order.
    pub layers: Vec<LayerReport>,
    pub unchecked: Vec<UncheckedTests>,
    /// `None` unless the proof layer ran.
    pub proof: Option<Proof>,
    /// The declarations that excused something.
    pub declared: Vec<Declaration>,
    /// Names the evidence that a receipt can be signed for. Only a pass at full scope has it.
    pub evidence: Option<String>,
    /// Set if all that blocks is a test command that shows no test on either side: the cause, and the setting to add.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub setup_fault: Option<String>,
}

impl Verdict {
    pub fn passed(&self) -> bool {
        self.blocking().next().is_none()
    }

    pub fn blocking(&self) -> impl Iterator<Item = &Finding> {
        self.findings.iter().filter(|finding| finding.blocking)
    }

    pub fn gaps(&self) -> impl Iterator<Item = Gap> {
        self.findings.iter().filter_map(Finding::gap)
    }
}

/// What the gate is doing, for a progress line.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Progress {
    /// A command has begun. `on_base` tells the baseline's runs from the change's.
    Started {
        component: String,
        check: Check,
        command: String,
        on_base: bool,
    },
    Finished(Ran),
    /// Something that the user should know, whatever the verdict.
    Warning(String),
}

/// A command that the gate ran.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Ran {
    pub component: String,
    pub check: Check,
    pub command: String,
    pub exit: Option<i32>,
    pub millis: u64,
    pub counts: Option<Counts>,
    pub log: Option<PathBuf>,
    /// The hosts that the sandbox kept it from.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub refused: Vec<String>,
}

impl Ran {
    /// Whether it is a whole suite's run in which some test passed.
    pub(crate) fn has_passing_test(&self) -> bool {
        self.check == Check::Test && self.counts.is_some_and(|counts| counts.passed > 0)
    }
}
