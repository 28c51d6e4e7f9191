//! What the gate and the reviewers found, by the step that found it.

use std::collections::VecDeque;

use proofrun_engine::Objection;
use proofrun_gate::Finding;
use serde::Serialize;
use serde_json::{Value, json};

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
    findings: Vec<Value>,
    findings_cut: usize,
}

impl Findings {
    pub(crate) fn of_gate(&mut self, step: usize, findings: Vec<Finding>) {
        self.add(step, "The gate", findings.iter().map(|finding| json!(finding)).collect());
    }

    pub(crate) fn of_reviewer(&mut self, step: usize, objections: &[Objection]) {
        let finding = |Objection { blocking, text, file, line }| json!({"blocking": blocking, "file": file, "line": line, "message": text});
        self.add(step, "The reviewer", objections.iter().cloned().map(finding).collect());
    }

    fn add(&mut self, step: usize, by: &'static str, mut findings: Vec<Value>) {
        // A gate that crashed judges again within the same step.
        self.steps.pop_front_if(|found| found.step == step);
        if findings.is_empty() {
            return;
        }
        findings.sort_by_key(|finding| finding["blocking"] != true);
        let findings_cut = findings.len().saturating_sub(MOST_PER_STEP);
        findings.truncate(MOST_PER_STEP);
        for field in findings.iter_mut().filter_map(Value::as_object_mut).flat_map(|finding| finding.values_mut()) {
            if let Value::String(text) = field {
                *text = cut(text, TEXT_BYTES);
            }
        }
        self.steps.push_front(Found { step, by, findings, findings_cut });
        self.steps_cut += self.steps.len().saturating_sub(MOST_STEPS);
        self.steps.truncate(MOST_STEPS);
    }
}
