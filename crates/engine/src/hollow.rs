//! Sends tests that prove nothing back to whoever wrote them.

use crate::{Failure, Plan, Proved, Route, Setback, State, Task};

const ADVICE: &str = "The tests pass on the finished change, but some prove nothing. \
    Make each of those call the code, and check its exact result.";

impl State {
    /// Returns whether any went back. A criterion's tests go back once, and after that the reviewer judges them.
    pub(crate) fn return_hollow_tests(&mut self, proof: &Proved) -> bool {
        let is_new = proof.hollow.iter().any(|criterion| !self.testing.returned.contains(criterion));
        // A follow-up's tests have been through this in the run that wrote them.
        if !is_new || self.spec.route == Route::FollowUp {
            return false;
        }
        self.testing.returned.extend(&proof.hollow);
        let lines = [ADVICE.into(), format!("Proof: {}", proof.counts)].into_iter();
        let text = lines.chain(proof.gaps.iter().map(ToString::to_string)).collect::<Vec<_>>().join("\n");
        if self.planning.plan.as_ref().is_some_and(Plan::is_proved_by_mutants) {
            let summary = self.building.summary.take();
            self.attempts_at(Task::Repair).tried.push((summary, Setback::Gate(text.clone())));
            self.building.failure = Some(text);
        } else {
            self.tell_test_author(text);
        }
        true
    }

    /// Where proof is required no reviewer can accept such a test, so it is unusable. The implementer is not at fault.
    pub(crate) fn refuse_hollow_tests(&mut self, failure: Failure) {
        self.tell_test_author(format!("{ADVICE}\n{}", failure.text));
        self.want_rewrite(failure.hollow);
    }

    fn tell_test_author(&mut self, text: String) {
        self.attempts_at(Task::Tests).tried.push((None, Setback::Gate(text.clone())));
        self.testing.failure = Some(text);
        self.testing.wanted = Some(Task::Tests);
    }
}
