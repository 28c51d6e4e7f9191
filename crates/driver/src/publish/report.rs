//! Puts a run's evidence into the terms of a pull request.

use proofrun_config::Role;
use proofrun_engine::{Criterion, Event};
use proofrun_forge::{DraftReason, Report, Review, Suite, draft_reasons};
use proofrun_gate::Ran;
use proofrun_receipt::{Envelope, Receipt};

use super::links::{Links, Target};
use crate::Result;
use crate::feedback::describe_objection;
use crate::logbook::decode;
use crate::run::Run;

impl Run<'_> {
    /// Warns of each reason for a draft that is not yet in `told`.
    pub(crate) fn warn_of_draft(&self, told: &mut Vec<DraftReason>) -> Result<()> {
        let spec = &self.state().spec;
        let is_idle = spec.follow_up.as_ref().is_some_and(|follow_up| follow_up.is_idle());
        if is_idle || Links::of(&self.log.id, spec)?.target.is_none() {
            return Ok(());
        }
        for reason in self.draft_reasons()? {
            if !told.contains(&reason) {
                self.session.observer.warn(&format!("the pull request will be a draft: {reason}"));
                told.push(reason);
            }
        }
        Ok(())
    }

    /// Until the work is signed, this goes by who is expected to write and review it.
    fn draft_reasons(&self) -> Result<Vec<DraftReason>> {
        let state = self.state();
        let expected = |role| self.resources.roster.agent(role).identity().provider.as_deref();
        let mut writers: Vec<_> = state.building.authors.iter().map(|who| who.provider.as_deref()).collect();
        let mut reviewers: Vec<_> = state.reviewing.reviewers.iter().map(|who| who.provider.as_deref()).collect();
        let signed = state.delivery.receipt.is_some();
        if !signed {
            writers.push(expected(Role::Implement));
            reviewers = vec![expected(Role::Review)];
        }
        let proved_by_test = if state.spec.must_fix_baseline() {
            let was_red = |ran: &Ran| ran.check == proofrun_model::Check::Test && ran.exit != Some(0);
            (state.red.is_none() && !signed) || self.baseline_commands()?.iter().any(was_red)
        } else {
            let has_caught = state.mutants_caught() > 0 || !(signed || state.spec.options.no_proof);
            let plan = state.planning.plan.as_ref();
            let is_proved = |criterion: &u32| state.proof().is_none_or(|proof| !proof.hollow.contains(criterion));
            plan.is_none_or(|plan| plan.tested().iter().any(is_proved) || (plan.is_proved_by_mutants() && has_caught))
        };
        let pass = state.building.pass.as_ref();
        let review = Review {
            writers: &writers,
            reviewers: &reviewers,
            of_exact_diff: !signed || pass.is_some_and(|pass| state.reviewing.approved.as_ref() == Some(&pass.tree)),
            proved_by_test,
            declared_test_changes: pass.is_some_and(|pass| !pass.test_changes.is_empty()),
        };
        Ok(draft_reasons(&review, self.session.host.user.ready))
    }

    pub(super) fn report(&self, links: &Links, target: &Target, earlier: Option<String>) -> Result<Report> {
        let (state, plan, pass) = (self.state(), self.plan(), self.pass());
        // The implementer's last summary covers the whole change only if there was one unit.
        let detail = match &plan.units[..] {
            [_] => state.building.summary.clone().filter(|summary| *summary != plan.summary).unwrap_or_default(),
            units => units.iter().zip(1..).map(|(unit, number)| format!("{number}. {}\n", unit.title)).collect(),
        };
        let receipt = Envelope::read(&self.folder.receipt)?.unverified()?;
        let (spent, ticket) = (state.total_spent(), links.ticket.as_ref());
        let subject = self.unplanned_subject()?.filter(|_| state.spec.ticket.is_none());
        Ok(Report {
            title: subject.unwrap_or_else(|| state.spec.title().into()),
            summary: format!("{}\n{detail}", plan.summary),
            closes: ticket.and_then(|ticket| ticket.id.closing_reference(&target.project)),
            ticket_url: ticket.map(|ticket| ticket.url.clone()),
            draft: self.draft_reasons()?,
            test_changes: pass.test_changes.clone(),
            unplanned: pass.extra_files.clone(),
            criteria: self.criteria(),
            fixes_baseline: state.spec.must_fix_baseline(),
            mutants_caught: state.mutants_caught(),
            set_aside: state.set_aside(),
            proof: state.proof().map(|proof| proof.counts.to_string()),
            gaps: state.proof().iter().flat_map(|proof| &proof.gaps).map(ToString::to_string).collect(),
            blind_spots: receipt.predicate.blind_spots(),
            suites: self.suites(receipt)?,
            notes: state.advice.iter().map(describe_objection).chain(pass.notes.clone()).collect(),
            writers: state.building.authors.iter().cloned().collect(),
            reviewers: state.reviewing.reviewers.iter().cloned().collect(),
            tokens: spent.tokens,
            cost: spent.whole_cost(),
            run: self.log.id.clone(),
            commit: self.delivered().into(),
            base: target.base.clone(),
            earlier,
        })
    }

    /// The title stands for a criterion that is a whole ticket, and for that of a `fix` with none.
    fn criteria(&self) -> Vec<Criterion> {
        let (state, title) = (self.state(), self.state().spec.title());
        let mut criteria = state.criteria_with_proofs();
        if state.spec.must_fix_baseline() && state.red.is_some() {
            criteria.push(Criterion { number: 1, text: title.into(), proof: None, tests: Vec::new() });
        }
        criteria.iter_mut().filter(|it| it.text.contains('\n')).for_each(|it| it.text = title.into());
        criteria
    }

    /// The figures of the change come from the receipt, so that the two cannot disagree.
    fn suites(&self, receipt: Receipt) -> Result<Vec<Suite>> {
        let before = self.baseline_commands()?;
        let mut suites: Vec<Suite> = Vec::new();
        for after in receipt.predicate.commands {
            let is_repeat = suites.iter().any(|suite| suite.component == after.component && suite.check == after.check);
            if is_repeat || !["build", "test", "typecheck", "lint", "held-out"].contains(&after.check.as_str()) {
                continue;
            }
            let before =
                before.iter().find(|ran| ran.component == after.component && ran.check.to_string() == after.check);
            suites.push(Suite {
                before: before.and_then(|ran| ran.counts),
                after: after.counts,
                green: (before.map(|ran| ran.exit == Some(0)), after.exit == Some(0)),
                component: after.component,
                check: after.check,
            });
        }
        Ok(suites)
    }

    /// The baseline is the first step to note its commands.
    fn baseline_commands(&self) -> Result<Vec<Ran>> {
        let mut first = None;
        self.session.host.trail(&self.log.id, None, |_, event| {
            if let Event::Noted { about, detail } = event
                && about == "commands"
            {
                first.get_or_insert(detail);
            }
        })?;
        first.map_or(Ok(Vec::new()), |commands| decode(&self.log.id, &commands.to_string()))
    }
}
