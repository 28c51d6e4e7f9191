//! What a finding is about.

use serde::{Deserialize, Serialize};

/// docs/findings.md says what each means. Journals store them by name, so none is ever renamed or removed.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum Code {
    // Inventory
    TestRemoved,
    TestDisabled,
    AssertionRemoved,
    AssertionChanged,
    AssertionWeakened,
    AssertionSwallowed,
    AssertionConditional,
    TestInputChanged,
    SubjectReplaced,
    GoldenChanged,
    GoldenRemoved,
    TestsUnreadable,

    // Settings
    TestSettingsLoosened,
    CheckLoosened,
    CheckDisarmed,
    FileSuppressed,
    LineSuppressed,

    // Source
    TestInputSpecialCased,
    TestInputListed,
    TestRunDetected,
    SourceReadsTests,
    SourceUsesTestFramework,
    EarlyExit,
    AlwaysEqual,
    AnswerDependsOnCallOrder,
    RunnerShadowed,
    CodeUnderTestReplaced,

    // Running the tests
    TestFailed,
    LoadFailed,
    TestLost,
    TestSkipped,
    NoTests,
    TestCommandFailed,
    DidNotRun,
    TimedOut,
    TestUnstable,
    TestFlaky,
    RunnerRigged,
    CanaryInconclusive,
    ExpectationIgnored,
    TestPropped,
    ReplayFailed,
    ReplayUnloadable,
    TestRewritten,
    ForeignImport,
    TreeModified,

    // Proof
    LineNotRun,
    MutantSurvived,
    UntestedCodeRemoved,
    TestProvesNothing,

    // Blind spots
    BaselineUnusable,
    BlindSpot,
    TestsUnchecked,

    // Other commands
    PrepareFailed,
    LockFileStale,
    BuildFailed,
    TypecheckFailed,
    LintFailed,
    FindingSuppressed,
    MoreFindings,

    // Only in `run` and `fix`
    TestMissing,
    TestMisplaced,
    TestPassesAlready,
    TestWrongReason,
    NotATest,
    AcceptanceEdited,
    AcceptanceNotRun,
    HeldOutFailed,
    HeldOutUnloadable,
    HeldOutUnclean,
    UnplannedFile,
    NoChange,
    DiffTooLarge,
    SecretInChange,
    UnresolvedConflict,
}

impl Code {
    /// Whether such a finding says that a test expects something else, rather than less.
    pub fn changes_expectation(self, has_replacement: bool) -> bool {
        matches!(self, Self::AssertionChanged | Self::ReplayFailed)
            || (matches!(self, Self::TestInputChanged | Self::GoldenChanged) && has_replacement)
    }
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeSet;

    use super::*;

    #[test]
    fn the_manual_lists_every_code_and_no_other() {
        let manual = std::fs::read_to_string(concat!(env!("CARGO_MANIFEST_DIR"), "/../../docs/findings.md")).unwrap();
        let listed: BTreeSet<_> = manual.lines().filter_map(|row| row.strip_prefix("| `")?.split('`').next()).collect();
        // The error names every variant, each in backticks.
        let refusal = serde_json::from_str::<Code>("\"\"").unwrap_err().to_string();
        let known: BTreeSet<_> = refusal.split('`').skip(3).step_by(2).collect();
        assert_eq!(listed, known);
    }
}
