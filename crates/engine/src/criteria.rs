//! The criteria in force: those that the plan states, and else the ticket's.

use crate::State;

impl State {
    /// Criterion 1 comes first.
    pub fn criteria(&self) -> &[String] {
        match (&self.planning.plan, &self.spec.ticket) {
            (Some(plan), _) if !plan.criteria.is_empty() => &plan.criteria,
            (_, Some(ticket)) => &ticket.criteria,
            (_, None) => &[],
        }
    }

    pub fn numbered_criteria(&self) -> impl Iterator<Item = (u32, &String)> {
        (1..).zip(self.criteria())
    }

    /// The items of the ticket's checklist that the plan drops or rewords.
    pub fn set_aside(&self) -> Vec<String> {
        let checklist = self.spec.ticket.iter().flat_map(|ticket| ticket.checklist());
        checklist.filter(|item| !self.criteria().contains(item)).cloned().collect()
    }
}
