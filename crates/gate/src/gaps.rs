//! Picks the proof layer's findings out of a verdict.

use proofrun_model::Gap;

use crate::{Finding, Verdict};

impl Finding {
    /// `None` unless it is a finding of the proof layer.
    pub fn gap(&self) -> Option<Gap> {
        Gap::CODES.contains(&self.code).then(|| {
            let Self { code, file, line, message, before, after, .. } = self.clone();
            Gap { code, file, line, message, before, after }
        })
    }
}

impl Verdict {
    pub fn gaps(&self) -> impl Iterator<Item = Gap> {
        self.findings.iter().filter_map(Finding::gap)
    }
}
