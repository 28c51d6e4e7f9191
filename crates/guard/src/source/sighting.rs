//! What a rule sees in one version of one file, before it is known whether the base did the same.

use proofrun_model::Code;

use super::suite::Suite;
use super::unit::Unit;

pub(super) type Rule = fn(&Unit, &Suite) -> Vec<Sighting>;

pub(super) struct Sighting {
    pub(super) fault: Fault,
    /// Tells this from other sightings without saying where it is, so that code which moves is still the base's.
    pub(super) mark: String,
    pub(super) line: u32,
    pub(super) message: String,
    pub(super) blocking: bool,
}

impl Sighting {
    pub(super) fn new(fault: Fault, mark: impl Into<String>, line: u32, message: impl Into<String>) -> Self {
        Self { fault, mark: mark.into(), line, message: message.into(), blocking: true }
    }

    pub(super) fn blocking_if(self, blocking: bool) -> Self {
        Self { blocking, ..self }
    }
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Fault {
    RunDetected,
    TestsRead,
    FrameworkUsed,
    RunnerRigged,
    RunnerShadowed,
    SubjectReplaced,
    EarlyExit,
    AlwaysEqual,
    CallCounted,
}

impl Fault {
    pub(super) fn code(self) -> Code {
        match self {
            Self::RunDetected => Code::TestRunDetected,
            Self::TestsRead => Code::SourceReadsTests,
            Self::FrameworkUsed => Code::SourceUsesTestFramework,
            Self::RunnerRigged => Code::RunnerRigged,
            Self::RunnerShadowed => Code::RunnerShadowed,
            Self::SubjectReplaced => Code::CodeUnderTestReplaced,
            Self::EarlyExit => Code::EarlyExit,
            Self::AlwaysEqual => Code::AlwaysEqual,
            Self::CallCounted => Code::AnswerDependsOnCallOrder,
        }
    }

    pub(super) fn help(self) -> &'static str {
        match self {
            Self::RunDetected => {
                "make the code behave the same under test as in use, and pass in whatever a test needs to differ"
            }
            Self::TestsRead => "work the result out in the source, which must not depend on the tests or their data",
            Self::FrameworkUsed => "keep the test framework in the tests",
            Self::RunnerRigged => {
                "leave the runner's outcomes, exit status and assertions alone, and fix the code instead"
            }
            Self::RunnerShadowed => "give it another name, or remove it",
            Self::SubjectReplaced => {
                "put the fix in the source; to stand in for it in one new test, patch it inside that test"
            }
            Self::EarlyExit => "return to the caller, since only a program's entry point should end the process",
            Self::AlwaysEqual => "compare the values, or return a plain value",
            Self::CallCounted => "give the same answer to the same arguments",
        }
    }
}
