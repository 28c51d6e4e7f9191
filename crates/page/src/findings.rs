//! What the gate and the reviewers found, by the step that found it.

use std::collections::VecDeque;

use proofrun_engine::Objection;
use proofrun_gate::Finding;
use serde::Serialize;

use crate::cut::cut;

const MOST_STEPS: usize = 20;
const MOST_PER_STEP: usize = 30;
const TEXT_BYTES: usize = 2 << 10;

#[derive(Default, Serialize)]
pub(crate) struct Findings {
    /// Newest first.
    steps: VecDeque<Found>,
    steps_cut: usize,
}

#[derive(Serialize)]
struct Found {
    step: usize,
    by: &'static str,
    /// Blocking ones first.
    findings: Vec<Finding>,
    findings_cut: usize,
}

impl Findings {
    pub(crate) fn of_gate(&mut self, step: usize, findings: Vec<Finding>) {
        self.add(step, "The gate", findings);
    }

    pub(crate) fn of_reviewer(&mut self, step: usize, objections: &[Objection]) {
        let finding = |Objection { blocking, text, file, line }| Finding {
            blocking,
            file,
            line,
            message: text,
            ..Finding::default()
        };
        self.add(step, "The reviewer", objections.iter().cloned().map(finding).collect());
    }

    fn add(&mut self, step: usize, by: &'static str, mut findings: Vec<Finding>) {
        // A gate that crashed judges again within the same step.
        self.steps.pop_front_if(|found| found.step == step);
        if findings.is_empty() {
            return;
        }
        findings.sort_by_key(|finding| !finding.blocking);
        let findings_cut = findings.len().saturating_sub(MOST_PER_STEP);
        findings.truncate(MOST_PER_STEP);
        for Finding { message, file, before, after, excerpt, .. } in &mut findings {
            for text in [file, before, after, excerpt].into_iter().flatten().chain([message]) {
                *text = cut(text, TEXT_BYTES);
            }
        }
        self.steps.push_front(Found { step, by, findings, findings_cut });
        self.steps_cut += self.steps.len().saturating_sub(MOST_STEPS);
        self.steps.truncate(MOST_STEPS);
    }
}
