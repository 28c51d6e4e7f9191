//! What a run's history adds up to.

use std::collections::{BTreeMap, BTreeSet};
use std::path::PathBuf;

use proofrun_config::Role;
use proofrun_model::Declaration;

use crate::attempts::Reviews;
use crate::decide::over_budget;
use crate::{
    Attempts, Dispute, Grant, Halt, Objection, Occasion, Pass, Plan, Proved, Publication, Question, Reason, Route,
    RunSpec, Spent, Step, Suite, Task, Who,
};

#[derive(Clone, Debug, PartialEq)]
pub struct State {
    pub spec: RunSpec,
    pub rest: Option<Rest>,
    pub open: Option<Open>,
    pub attempts: BTreeMap<Task, Attempts>,
    pub spent: BTreeMap<Role, Spent>,
    /// The token and cost limits, with what has been granted.
    pub token_limit: u64,
    pub cost_limit: Option<f64>,
    /// The user's guidance, oldest first.
    pub notes: Vec<String>,
    /// Those of them that no agent has been given yet.
    pub unread_notes: Vec<String>,
    /// Every finding of a review, of the plan or of the change, that did not block.
    pub advice: Vec<Objection>,
    /// What is red on the base.
    pub red: Option<String>,
    /// Why the last attempt gave nothing to judge, if it did not.
    pub agent_failure: Option<String>,
    /// What the formatter did when it last ran.
    pub formatted: Option<String>,
    pub planning: Planning,
    pub testing: Testing,
    pub building: Building,
    pub reviewing: Reviewing,
    pub delivery: Delivery,
    pub(crate) provisioned: bool,
    pub(crate) measured: bool,
    pub(crate) unusable_baseline: Option<String>,
    pub(crate) blocked: Option<String>,
    pub(crate) conversations: u32,
    pub(crate) last_task: Option<Task>,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Rest {
    Halted(Halt),
    Finished,
}

/// A step that has begun and not ended.
#[derive(Clone, Debug, PartialEq)]
pub struct Open {
    pub step: Step,
    pub who: Option<Who>,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Planning {
    pub plan: Option<Plan>,
    pub objections: Vec<Objection>,
    pub(crate) standing: Standing,
    pub(crate) revision: u32,
    pub(crate) reviews: Reviews,
}

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(crate) enum Standing {
    #[default]
    Wanted,
    Unreviewed,
    Unapproved,
    Settled,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Testing {
    /// The frozen tests.
    pub suite: Option<Suite>,
    /// The trees of the suites that it replaced.
    pub replaced: Vec<String>,
    /// The test author's tree.
    pub tree: String,
    /// Tests that wait for the gate.
    pub draft: Option<Suite>,
    /// Every file that any draft has claimed a test in.
    pub claimed: BTreeSet<String>,
    /// Why the gate refused the last draft.
    pub failure: Option<String>,
    pub objections: Vec<Objection>,
    /// The task that pays for the rewrite, while one is wanted.
    pub(crate) wanted: Option<Task>,
    /// How often each criterion's test has been unusable.
    pub(crate) unusable: BTreeMap<u32, u32>,
    /// The criteria whose tests have gone back to their author for proving nothing.
    pub(crate) returned: BTreeSet<u32>,
    pub(crate) rewrites_granted: u32,
    pub(crate) question: Option<Question>,
    /// Which tests of this suite the reviewer has upheld: the criterion, and whether the test is held out.
    pub(crate) sound: BTreeSet<(u32, bool)>,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Building {
    /// The implementer's tree. It never holds a held-out test.
    pub work: String,
    /// Its tree at the end of each unit that is done.
    pub milestones: Vec<String>,
    /// Why the gate refused `work`.
    pub failure: Option<String>,
    /// What the reviewer wants changed.
    pub objections: Vec<Objection>,
    pub extra_files: Vec<Declaration>,
    pub test_changes: Vec<Declaration>,
    pub disputes: Vec<Dispute>,
    /// The widen that `work` passed.
    pub pass: Option<Pass>,
    /// Everyone who wrote tests or code.
    pub authors: BTreeSet<Who>,
    /// The files that the user has edited by hand.
    pub hand_edited: BTreeSet<String>,
    /// The implementer's latest subject for the commit.
    pub title: Option<String>,
    /// What the implementer last said that it did.
    pub summary: Option<String>,
    /// What it last said to each request of a follow-up.
    pub answers: BTreeMap<u32, String>,
    /// The tree that a change of approach goes back to.
    pub footing: String,
    pub(crate) due: Option<Occasion>,
    /// Whether the implementer has yet to see `objections`.
    pub(crate) unanswered: bool,
    /// Whether the user has changed `work` since the run halted.
    pub(crate) edited: bool,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Reviewing {
    /// The tree that was reviewed whole with no blocking finding.
    pub approved: Option<String>,
    /// The findings on the tree under review, and who made them.
    pub findings: Vec<Objection>,
    pub reviewers: BTreeSet<Who>,
    /// The findings on the last tree that was reviewed before it.
    pub earlier: Vec<Objection>,
    pub(crate) part: u32,
    pub(crate) verdicts: u32,
    /// Trees that a reviewer blocked. Asking again would let a lucky second opinion overrule the first.
    pub(crate) refused: BTreeMap<String, Vec<Objection>>,
    pub(crate) reviews: Reviews,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Delivery {
    pub receipt: Option<PathBuf>,
    pub commit: Option<String>,
    pub branch: Option<String>,
    pub publication: Option<Publication>,
    pub(crate) published: bool,
    pub(crate) announced: bool,
    /// Whether the latest stop has been announced.
    pub stop_announced: bool,
    /// The branch and commit that last held the unverified work.
    pub unverified: Option<(String, String)>,
    /// Whether the user has ever edited the work, so that its branch may hold commits of theirs.
    pub edited: bool,
}

impl State {
    pub fn new(spec: RunSpec) -> Self {
        let base = spec.base_tree.clone();
        let mut state = Self {
            rest: None,
            open: None,
            attempts: BTreeMap::new(),
            spent: BTreeMap::new(),
            token_limit: spec.limits.tokens,
            cost_limit: spec.limits.cost,
            notes: Vec::new(),
            unread_notes: Vec::new(),
            advice: Vec::new(),
            red: None,
            agent_failure: None,
            formatted: None,
            planning: Planning::default(),
            testing: Testing { tree: base.clone(), ..Testing::default() },
            building: Building { work: base.clone(), footing: base, ..Building::default() },
            reviewing: Reviewing::default(),
            delivery: Delivery::default(),
            provisioned: false,
            measured: false,
            unusable_baseline: None,
            blocked: None,
            conversations: 0,
            last_task: None,
            spec,
        };
        if state.spec.route == Route::Fix {
            state.planning.plan = Some(Plan::whole(&state.spec));
            state.settle_plan();
        }
        if let Some(follow_up) = state.spec.follow_up.clone() {
            state.take_up(follow_up);
        }
        state
    }

    pub fn halt(&self) -> Option<&Halt> {
        match &self.rest {
            Some(Rest::Halted(halt)) => Some(halt),
            _ => None,
        }
    }

    pub fn total_spent(&self) -> Spent {
        let mut total = Spent::default();
        self.spent.values().for_each(|spent| total += *spent);
        total
    }

    /// The proof of the tree that passed.
    pub fn proof(&self) -> Option<&Proved> {
        self.building.pass.as_ref()?.proof.as_deref()
    }

    pub fn mutants_caught(&self) -> usize {
        self.proof().map_or(0, |proof| proof.counts.mutants_caught)
    }

    pub fn attempts_allowed(&self, task: Task) -> u32 {
        let only_judges = self.spec.follow_up.as_ref().is_some_and(|follow_up| follow_up.judge_only);
        let given = if only_judges && !matches!(task, Task::Review(_)) { 0 } else { self.spec.limits.attempts };
        given.saturating_add(self.attempts.get(&task).map_or(0, |attempts| attempts.granted))
    }

    /// Whether `task` can go on without a grant.
    pub fn has_attempts(&self, task: Task) -> bool {
        self.attempts.get(&task).map_or(0, |attempts| attempts.spent) < self.attempts_allowed(task)
    }

    /// The task that the implementer has: the first unit that is not done, and then the repair.
    pub fn building_task(&self) -> Task {
        let done = self.building.milestones.len();
        if self.planning.plan.as_ref().is_none_or(|plan| done < plan.units.len()) {
            Task::Unit(done)
        } else {
            Task::Repair
        }
    }

    /// Whether the plan, and the first tests, are settled.
    pub fn is_building(&self) -> bool {
        self.planning.standing == Standing::Settled && (self.testing.suite.is_some() || self.testing.wanted.is_none())
    }

    /// Whether `resume` with this grant can do anything but repeat the outcome.
    pub fn wakes_for(&self, grant: &Grant) -> bool {
        match &self.rest {
            None => true,
            Some(Rest::Finished) => false,
            Some(Rest::Halted(halt)) => {
                let fixed_outside = match halt.reason {
                    Reason::AuthFailed | Reason::ProvisionFailed | Reason::PublishRefused => true,
                    // It was its batch that ran out.
                    Reason::CostExhausted => over_budget(self).is_none(),
                    _ => false,
                };
                halt.reason.parks() || fixed_outside || *grant != Grant::default() || self.building.edited
            }
        }
    }

    pub(crate) fn attempts_at(&mut self, task: Task) -> &mut Attempts {
        self.attempts.entry(task).or_default()
    }

    pub(crate) fn settle_plan(&mut self) {
        self.planning.standing = Standing::Settled;
        if self.planning.plan.as_ref().is_some_and(|plan| !plan.tested().is_empty()) {
            self.testing.wanted = Some(Task::Tests);
        }
    }
}

impl Testing {
    /// Whether the reviewer has ruled that a criterion's visible test is sound.
    pub fn is_sound(&self, criterion: u32) -> bool {
        self.sound.contains(&(criterion, false))
    }
}
