//! Where each step's outcome sends the run.

use std::collections::BTreeSet;
use std::mem;

use proofrun_model::Declaration;

use crate::state::Standing;
use crate::{
    Call, Claim, Failure, HeldOut, Implemented, Job, Objection, Occasion, Open, Outcome, Pass, Question, Route,
    Setback, State, Step, Suite, Task, Verify,
};

impl State {
    pub(crate) fn end(&mut self, open: Open, outcome: Outcome) {
        self.agent_failure = None;
        match (open.step, outcome) {
            (_, Outcome::Provisioned) => self.provisioned = true,
            (_, Outcome::Measured { red, unusable }) => {
                (self.measured, self.red, self.unusable_baseline) = (true, red, unusable);
            }
            (_, Outcome::Planned { plan }) => {
                self.planning.standing = Standing::Unreviewed;
                if !self.planning.plan.insert(plan).needs_review() && self.set_aside().is_empty() {
                    self.plan_is_sound();
                }
            }
            (Step::Agent(call), Outcome::Reviewed { findings, parts }) => {
                self.reviewing.verdicts += 1;
                // A ruling may speak of held-out tests.
                if !matches!(call.job, Job::Arbitrate(_)) {
                    self.keep_advice(&findings);
                }
                match call.job {
                    Job::Arbitrate(question) => self.ruled(&question, blocking(findings)),
                    Job::Review { part } => {
                        self.reviewing.reviewers.extend(open.who);
                        self.reviewed(findings, part + 1, parts);
                    }
                    _ => self.plan_reviewed(blocking(findings)),
                }
            }
            (_, Outcome::Wrote { suite }) => {
                self.testing.tree = suite.tree.clone();
                self.testing.claimed.extend(suite.claims.iter().map(|claim| claim.id.file.clone()));
                self.testing.draft = Some(suite);
            }
            (_, Outcome::Implemented { tree, result, capped }) => self.implemented(tree, result, capped),
            (_, Outcome::Blocked { why }) => self.blocked = Some(why),
            (Step::Agent(Call { task, .. }), Outcome::AgentFailed { problem }) => {
                self.attempts_at(task).tried.push((None, Setback::AgentFailure(problem.clone())));
                self.agent_failure = Some(problem);
            }
            (_, Outcome::Probed { suite }) => self.freeze(suite),
            (Step::Probe, Outcome::Failed(failure)) => self.probe_failed(failure),
            (Step::Verify(verify), Outcome::Passed(pass)) => self.passed(&verify, pass),
            (Step::Verify(verify), Outcome::Failed(failure)) => self.failed(&verify, failure),
            (_, Outcome::Signed { receipt }) => self.delivery.receipt = Some(receipt),
            (_, Outcome::Committed { commit }) => self.delivery.commit = Some(commit),
            (_, Outcome::Promoted { branch }) => self.delivery.branch = Some(branch),
            (_, Outcome::Published { publication }) => {
                (self.delivery.published, self.delivery.publication) = (true, publication);
            }
            (_, Outcome::Announced { .. }) => self.delivery.announced = true,
            // An outcome that its step cannot have changes nothing, so the step is taken again.
            (_, Outcome::Reviewed { .. } | Outcome::AgentFailed { .. } | Outcome::Passed(_) | Outcome::Failed(_)) => {}
        }
    }

    fn keep_advice(&mut self, findings: &[Objection]) {
        for finding in findings {
            if !finding.blocking && !self.advice.contains(finding) {
                self.advice.push(finding.clone());
            }
        }
    }

    fn plan_is_sound(&mut self) {
        self.planning.objections.clear();
        if self.spec.options.approve {
            self.planning.standing = Standing::Unapproved;
        } else {
            self.settle_plan();
        }
    }

    fn plan_reviewed(&mut self, objections: Vec<Objection>) {
        if objections.is_empty() {
            return self.plan_is_sound();
        }
        let summary = self.planning.plan.as_ref().map(|plan| plan.summary.clone());
        self.attempts_at(Task::Plan(self.planning.revision)).tried.push((summary, Setback::Review(objections.clone())));
        self.planning.reviews.blocked(&objections);
        self.planning.objections = objections;
        self.planning.standing = Standing::Wanted;
    }

    fn freeze(&mut self, suite: Suite) {
        self.attempts_at(Task::Tests).start_afresh();
        let testing = &mut self.testing;
        (testing.draft, testing.wanted, testing.failure) = (None, None, None);
        testing.objections.clear();
        testing.sound.clear();
        testing.tree = suite.tree.clone();
        if let Some(old) = testing.suite.replace(suite) {
            testing.replaced.push(old.tree);
            self.attempts_at(self.building_task()).start_afresh();
            self.building.failure = None;
            self.building.disputes.clear();
            self.building.due = (!self.building.unanswered).then_some(Occasion::NewTests);
        }
    }

    fn probe_failed(&mut self, failure: Failure) {
        let attempts = self.attempts_at(Task::Tests);
        attempts.failed(&failure.signature, true);
        attempts.tried.push((None, Setback::Gate(failure.text.clone())));
        self.testing.draft = None;
        self.testing.failure = Some(failure.text);
        self.want_rewrite(failure.criteria);
    }

    pub(crate) fn want_rewrite(&mut self, unusable: impl IntoIterator<Item = u32>) {
        self.testing.wanted = Some(Task::Tests);
        for criterion in unusable {
            *self.testing.unusable.entry(criterion).or_default() += 1;
        }
    }

    fn implemented(&mut self, tree: String, result: Implemented, capped: bool) {
        let building = &mut self.building;
        building.work = tree;
        building.unanswered = false;
        building.due = Some(if capped { Occasion::TurnCap } else { Occasion::Round });
        self.note_reasons(result);
    }

    pub(crate) fn note_reasons(&mut self, result: Implemented) {
        let building = &mut self.building;
        building.summary = result.summary;
        building.title = result.title.or(building.title.take());
        building.answers.extend(result.answers.into_iter().map(|answer| (answer.request, answer.text)));
        merge(&mut building.extra_files, result.extra_files);
        merge(&mut building.test_changes, result.test_changes);
        for dispute in result.disputed {
            building.disputes.retain(|old| old.criterion != dispute.criterion);
            building.disputes.push(dispute);
        }
    }

    fn passed(&mut self, verify: &Verify, pass: Pass) {
        self.finish_task(verify.task, pass.work.clone());
        self.building.failure = None;
        self.building.due = (pass.next_started && !verify.full).then_some(Occasion::Early);
        if verify.full {
            self.forget_review();
            if pass.proof.as_ref().is_some_and(|proof| self.return_hollow_tests(proof)) {
                return;
            }
            match self.reviewing.refused.get(&pass.tree) {
                Some(objections) => self.review_blocked(objections.clone()),
                None => self.building.pass = Some(pass),
            }
        }
    }

    fn finish_task(&mut self, task: Task, work: String) {
        self.attempts_at(task).start_afresh();
        if task != Task::Repair {
            self.building.milestones.push(work.clone());
        }
        self.building.footing = work.clone();
        self.building.work = work;
    }

    fn failed(&mut self, verify: &Verify, failure: Failure) {
        self.building.due = None;
        let work = failure.work.clone().unwrap_or_else(|| self.building.work.clone());
        if !failure.hollow.is_empty() {
            self.building.work = work;
            return self.refuse_hollow_tests(failure);
        }
        let (mut task, mut round) = (verify.task, verify.occasion == Occasion::Round);
        if failure.static_checks_only && task != Task::Repair && self.spec.route == Route::Run {
            self.finish_task(task, work.clone());
            (task, round) = (Task::Repair, false);
        } else if verify.occasion == Occasion::Early {
            return;
        }
        self.building.work = work;
        let summary = self.building.summary.take();
        let attempts = self.attempts_at(task);
        attempts.failed(&failure.signature, round);
        attempts.tried.push((summary, Setback::Gate(failure.text.clone())));
        let repeated = round && attempts.repeated;
        self.question_tests(&failure, repeated);
        self.building.failure = Some(failure.text);
    }

    /// Puts disputed tests, and held-out tests that look faulty, to the reviewer. Each goes there once.
    fn question_tests(&mut self, failure: &Failure, repeated: bool) {
        let Some(suite) = &self.testing.suite else { return };
        let suspect = failure.held_out == Some(HeldOut::CannotLoad) || (failure.held_out.is_some() && repeated);
        let suspects = failure.criteria.iter().copied().filter(|_| suspect);
        let (ruled, held_out): (Vec<_>, Vec<_>) =
            suspects.partition(|number| self.testing.sound.contains(&(*number, true)));
        if failure.held_out == Some(HeldOut::CannotLoad) && !ruled.is_empty() {
            // The implementer has had its turn, and cannot fix what it may not see.
            self.testing.failure = Some(format!(
                "The held-out tests of criteria {ruled:?} cannot load, although the visible tests pass. \
                 Use only the interface that the visible tests show."
            ));
            return self.want_rewrite(ruled);
        }
        let open = |criterion| {
            suite.claims.iter().any(|claim| claim.criterion == criterion) && !self.testing.is_sound(criterion)
        };
        let disputes: Vec<_> =
            self.building.disputes.iter().filter(|dispute| open(dispute.criterion)).cloned().collect();
        if !disputes.is_empty() || !held_out.is_empty() {
            self.testing.question = Some(Question { disputes, held_out });
        }
    }

    fn ruled(&mut self, question: &Question, mut objections: Vec<Objection>) {
        self.testing.question = None;
        objections.retain(|objection| objection.file.is_none() || self.is_on_a_test(objection));
        let disputed = question.disputes.iter().map(|dispute| (dispute.criterion, false));
        let asked: Vec<_> = disputed.chain(question.held_out.iter().map(|number| (*number, true))).collect();
        if objections.is_empty() {
            return self.testing.sound.extend(asked);
        }
        let is_named =
            |claim: &&Claim| objections.iter().any(|objection| objection.file.as_ref() == Some(&claim.id.file));
        let named: Vec<_> = self.claims().iter().filter(is_named).map(|claim| claim.criterion).collect();
        let mut unusable: BTreeSet<_> = asked.into_iter().map(|(criterion, _)| criterion).collect();
        if unusable.iter().any(|criterion| named.contains(criterion)) {
            unusable.retain(|criterion| named.contains(criterion));
        }
        self.testing.objections = objections;
        self.want_rewrite(unusable);
    }

    fn reviewed(&mut self, findings: Vec<Objection>, done: u32, parts: u32) {
        self.reviewing.findings.extend(findings);
        self.reviewing.part = done;
        if done < parts {
            return;
        }
        let Some(pass) = &self.building.pass else { return };
        let objections = blocking(self.reviewing.findings.clone());
        if objections.is_empty() {
            self.reviewing.approved = Some(pass.tree.clone());
            self.building.objections.clear();
        } else {
            self.reviewing.refused.insert(pass.tree.clone(), objections.clone());
            self.review_blocked(objections);
        }
    }

    pub(crate) fn review_blocked(&mut self, objections: Vec<Objection>) {
        let summary = self.building.summary.take();
        self.attempts_at(Task::Repair).tried.push((summary, Setback::Review(objections.clone())));
        self.reviewing.reviews.blocked(&objections);
        let (on_tests, on_code): (Vec<_>, Vec<_>) = objections.into_iter().partition(|each| self.is_on_a_test(each));
        self.building.pass = None;
        self.building.unanswered = !on_code.is_empty();
        self.building.objections = on_code;
        self.testing.wanted = (!on_tests.is_empty()).then_some(Task::Repair);
        self.testing.objections = on_tests;
    }

    fn is_on_a_test(&self, objection: &Objection) -> bool {
        let frozen = |file| self.testing.suite.as_ref().is_some_and(|suite| suite.frozen.contains(file));
        objection.file.as_ref().is_some_and(frozen)
    }

    pub(crate) fn forget_review(&mut self) {
        self.reviewing.approved = None;
        self.reviewing.part = 0;
        if !self.reviewing.findings.is_empty() {
            self.reviewing.earlier = mem::take(&mut self.reviewing.findings);
        }
        self.reviewing.reviewers.clear();
    }
}

fn blocking(mut findings: Vec<Objection>) -> Vec<Objection> {
    findings.retain(|finding| finding.blocking);
    findings
}

/// Keeps the latest reason for each path, so that a later attempt need not repeat it.
fn merge(excuses: &mut Vec<Declaration>, newer: Vec<Declaration>) {
    let older = mem::replace(excuses, newer);
    let kept: Vec<_> = older.into_iter().filter(|old| excuses.iter().all(|new| new.path != old.path)).collect();
    excuses.extend(kept);
}
