//! Applies each event to the state.

use crate::state::Standing;
use crate::{
    Call, Delivery, Event, FORMAT_NOTE, Grant, Implemented, Job, Occasion, Open, Reason, Rest, State, Step, Task, Who,
};

impl State {
    /// The state after a history, which begins with `Started`.
    pub fn fold(history: impl IntoIterator<Item = Event>) -> Option<Self> {
        let mut history = history.into_iter();
        let Event::Started { spec } = history.next()? else { return None };
        let mut state = Self::new(*spec);
        history.for_each(|event| state.apply(event));
        Some(state)
    }

    pub fn apply(&mut self, event: Event) {
        match event {
            Event::Noted { about, detail } if about == FORMAT_NOTE => self.formatted = detail.as_str().map(Into::into),
            Event::Started { .. } | Event::Noted { .. } => {}
            Event::Began { step } => self.begin(step),
            Event::Ended { outcome } => {
                if let Some(open) = self.open.take() {
                    self.end(open, outcome);
                }
            }
            Event::ChangedApproach { task } => self.change_approach(task),
            Event::Assigned { who } => self.assign(who),
            Event::Heard { spent, .. } => {
                if let (Some(spent), Some(call)) = (spent, self.open_call()) {
                    *self.spent.entry(call.job.role()).or_default() += spent;
                }
            }
            Event::Checkpoint { tree } => match self.open_call().map(|call| &call.job) {
                Some(Job::Tests) => self.testing.tree = tree,
                Some(Job::Implement) => self.building.work = tree,
                _ => {}
            },
            Event::Halted { halt } => {
                self.rest = Some(Rest::Halted(halt));
                self.delivery.stop_announced = false;
            }
            Event::StopAnnounced => self.delivery.stop_announced = true,
            Event::HandedOver { branch, commit } => self.delivery.unverified = Some((branch, commit)),
            Event::Edited { tree, reasons } => self.take_edits(tree, reasons),
            Event::Moved { repository, receipt } => {
                (self.spec.repository, self.delivery.receipt) = (repository, receipt);
            }
            Event::Resumed { grant } => self.resume(grant),
            Event::Finished => self.rest = Some(Rest::Finished),
        }
    }

    pub fn open_call(&self) -> Option<&Call> {
        match &self.open.as_ref()?.step {
            Step::Agent(call) => Some(call),
            _ => None,
        }
    }

    fn begin(&mut self, step: Step) {
        if let Step::Agent(call) = &step {
            self.attempts_at(call.task).spent += 1;
            self.attempts_at(call.job.home(call.task)).conversation = Some(call.conversation);
            self.conversations = self.conversations.max(call.conversation.0 + 1);
            self.last_task = Some(call.task);
        }
        self.open = Some(Open { step, who: None });
    }

    fn assign(&mut self, who: Who) {
        self.unread_notes.clear();
        if self.open_call().is_some_and(|call| call.job.role().writes()) {
            self.building.authors.insert(who.clone());
        }
        if let Some(open) = &mut self.open {
            open.who = Some(who);
        }
    }

    fn change_approach(&mut self, task: Task) {
        self.attempts_at(task).change_approach();
        if task == Task::Tests {
            let frozen = self.testing.suite.as_ref().map(|suite| &suite.tree);
            self.testing.tree = frozen.unwrap_or(&self.spec.base_tree).clone();
        } else {
            self.building.work = self.building.footing.clone();
        }
    }

    /// Whatever was known of the old tree no longer holds. An implementer that was parked carries on from the edits.
    fn take_edits(&mut self, tree: String, reasons: Implemented) {
        if self.delivery.branch.is_some() {
            return;
        }
        self.building.footing = tree.clone();
        self.building.work = tree;
        self.building.pass = None;
        self.building.edited = true;
        self.building.hand_edited.extend(reasons.extra_files.iter().map(|file| file.path.clone()));
        self.note_reasons(reasons);
        self.delivery = Delivery { unverified: self.delivery.unverified.take(), edited: true, ..Delivery::default() };
        self.forget_review();
        self.reviewing.verdicts += 1;
        self.testing.question = None;
        self.blocked = None;
        self.open.take_if(|open| match &open.step {
            Step::Agent(call) => !call.job.role().writes(),
            step => *step != Step::Probe,
        });
        if self.open_call().is_none_or(|call| call.job != Job::Implement) {
            self.building.due = Some(Occasion::Edits);
        }
    }

    fn resume(&mut self, grant: Grant) {
        self.building.edited = false;
        let halt = self.halt().cloned();
        if halt.is_some() {
            self.rest = None;
        }
        let reason = halt.as_ref().map(|halt| halt.reason);
        if reason == Some(Reason::AwaitingApproval) {
            if grant.note.is_some() {
                self.planning.revision += 1;
                self.planning.standing = Standing::Wanted;
            } else {
                self.settle_plan();
            }
        }
        if grant.accept_baseline {
            self.spec.options.accept_baseline = true;
        }
        self.token_limit = self.token_limit.saturating_add(grant.tokens);
        self.cost_limit = self.cost_limit.map(|limit| limit + grant.cost);
        if grant.attempts > 0 || grant.note.is_some() {
            self.blocked = None;
            self.planning.reviews.stalled = 0;
            self.reviewing.reviews.stalled = 0;
            if let Some(task) = halt.and_then(|halt| halt.task).or(self.last_task) {
                let attempts = self.attempts_at(task);
                attempts.granted = attempts.granted.saturating_add(grant.attempts);
                attempts.start_afresh();
            }
            if reason == Some(Reason::CriterionUntestable) {
                self.testing.rewrites_granted = self.testing.rewrites_granted.saturating_add(grant.attempts);
            }
        }
        if let Some(note) = grant.note {
            // The reviewer reads notes too, so it may now judge an old tree differently.
            self.reviewing.refused.clear();
            self.unread_notes.push(note.clone());
            self.notes.push(note);
        }
    }
}

impl Job {
    /// The task whose conversation a job goes on with. The test author keeps its own, even on an attempt of the repair.
    pub(crate) fn home(&self, paying: Task) -> Task {
        if *self == Self::Tests { Task::Tests } else { paying }
    }
}
