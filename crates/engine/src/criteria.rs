//! The criteria in force: those that the plan states, and else the ticket's.

use serde::Serialize;

use crate::{Claim, Proof, State};

/// A criterion, and what is to prove it.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Criterion {
    pub number: u32,
    pub text: String,
    /// How it is proved, if not by a test.
    pub proof: Option<Proof>,
    pub tests: Vec<Claim>,
}

impl State {
    /// Criterion 1 comes first.
    pub fn criteria(&self) -> &[String] {
        match (&self.planning.plan, &self.spec.ticket) {
            (Some(plan), _) if !plan.criteria.is_empty() => &plan.criteria,
            (_, Some(ticket)) => &ticket.criteria,
            (_, None) => &[],
        }
    }

    pub fn criteria_with_proofs(&self) -> Vec<Criterion> {
        let criterion = |(number, text): (u32, &String)| Criterion {
            number,
            text: text.clone(),
            proof: self.planning.plan.as_ref().and_then(|plan| plan.proof(number)).cloned(),
            tests: self.claims().iter().filter(|claim| claim.criterion == number).cloned().collect(),
        };
        (1..).zip(self.criteria()).map(criterion).collect()
    }

    /// The frozen acceptance tests.
    pub fn claims(&self) -> &[Claim] {
        self.testing.suite.as_ref().map_or(&[], |suite| &suite.claims)
    }

    /// The items of the ticket's checklist that the plan drops or rewords.
    pub fn set_aside(&self) -> Vec<String> {
        let checklist = self.spec.ticket.iter().flat_map(|ticket| ticket.checklist());
        checklist.filter(|item| !self.criteria().contains(item)).cloned().collect()
    }
}
