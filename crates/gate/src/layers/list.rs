//! The gate's layers, in the order in which they run.

use std::collections::BTreeMap;

use proofrun_model::{Check, Layer};

use super::{canary, held_out, isolation, reading, replay, static_checks, suite};
use crate::error::Step;
use crate::evaluation::{Evaluation, JudgeInput};
use crate::outcome::TestRun;
use crate::proof;
use crate::schedule::Background;

/// Adds its findings to the evaluation, and says whether it had anything to look at.
type Run = fn(&mut Evaluation, &JudgeInput, &mut Runs) -> Step<bool>;

#[rustfmt::skip]
pub(crate) const LAYERS: &[(Stage, Layer, Run)] = &[
    (Stage::Read,    Layer::Frozen,    reading::frozen),
    (Stage::Read,    Layer::Inventory, reading::inventory),
    (Stage::Read,    Layer::Settings,  reading::settings),
    (Stage::Read,    Layer::Source,    reading::source),
    (Stage::Suite,   Layer::Prepare,   suite::prepare),
    (Stage::Suite,   Layer::Build,     suite::build),
    (Stage::Suite,   Layer::Ledger,    suite::ledger),
    (Stage::Suite,   Layer::Canary,    canary::run),
    (Stage::Suite,   Layer::Replay,    replay::run),
    (Stage::Suite,   Layer::Isolation, isolation::run),
    (Stage::HeldOut, Layer::HeldOut,   held_out::run),
    (Stage::Static,  Layer::Typecheck, |eval, input, runs| static_checks::run(eval, input, runs, Check::Typecheck)),
    (Stage::Static,  Layer::Lint,      |eval, input, runs| static_checks::run(eval, input, runs, Check::Lint)),
    (Stage::Proof,   Layer::Proof,     proof::run),
];

/// Layers that are run, and whose pass is cached, together. No stage starts once an earlier one has blocked.
#[derive(Clone, Copy, Debug, PartialEq, Eq, serde::Serialize)]
pub(crate) enum Stage {
    Read,
    /// Each of its layers needs a pass of those before it.
    Suite,
    HeldOut,
    Static,
    Proof,
}

/// What the layers hand on to the later ones.
#[derive(Default)]
pub(crate) struct Runs {
    pub(crate) replay: Option<replay::Plan>,
    /// There are none for a tree that is the base.
    pub(crate) suites: Suites,
    pub(crate) background: Background,
}

/// By component.
pub(crate) type Suites = BTreeMap<String, SuiteRun>;

/// A component's whole suite, run on the change.
pub(crate) struct SuiteRun {
    pub(crate) head: TestRun,
    /// The later layers' runs, if they were made along with it.
    pub(crate) canary: Option<canary::CanaryRun>,
    pub(crate) replay: Option<TestRun>,
    pub(crate) without_new_files: Option<(isolation::Plan, TestRun)>,
    /// Whether an old test failed in the canaries' run, where the new test files were not loaded.
    pub(crate) order_dependent: bool,
}

impl SuiteRun {
    pub(crate) fn of(head: TestRun) -> Self {
        Self { head, canary: None, replay: None, without_new_files: None, order_dependent: false }
    }
}
