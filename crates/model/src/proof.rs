//! What the proof layer measured.

use std::fmt::{self, Display, Formatter};

use serde::{Deserialize, Serialize};

use crate::TestId;

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct Proof {
    /// The changed lines that hold code of their own, and how many of them some test runs.
    pub lines: usize,
    pub lines_run: usize,
    /// The mutants that were tried to an end, and how many of them some test noticed.
    pub mutants: usize,
    pub mutants_caught: usize,
    /// Those for which `limits.proof` left no time.
    pub mutants_untried: usize,
    pub new_tests: Vec<NewTest>,
}

/// A test that the change adds.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct NewTest {
    #[serde(flatten)]
    pub id: TestId,
    pub on_base: OnBase,
}

/// How a new test fares on the base's source.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum OnBase {
    Red,
    Green,
    /// It could not be run there, or there was no time.
    Unknown,
}

/// `14 of 15 changed lines run, 9 of 10 faults noticed`.
impl Display for Proof {
    fn fmt(&self, formatter: &mut Formatter<'_>) -> fmt::Result {
        let Self { lines, lines_run, mutants, mutants_caught, mutants_untried, .. } = self;
        match lines {
            0 => write!(formatter, "no changed line was measured")?,
            _ => write!(formatter, "{lines_run} of {lines} changed lines run")?,
        }
        if *mutants > 0 {
            write!(formatter, ", {mutants_caught} of {mutants} faults noticed")?;
        }
        if *mutants_untried > 0 {
            write!(formatter, ", {mutants_untried} not tried")?;
        }
        Ok(())
    }
}
