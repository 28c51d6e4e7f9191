//! Picks what happens next. Every bound of a run is enforced here.

use crate::attempts::STALL_LIMIT;
use crate::state::Standing;
use crate::{Call, Conversation, Event, FollowUp, Halt, Job, Open, Reason, Route, State, Step, Task, Verify};

/// How often a criterion's test may be written again.
const REWRITES: u32 = 2;

#[derive(Clone, Debug, PartialEq)]
pub enum Decision {
    /// Journal this, apply it, and ask again.
    Record(Event),
    /// Carry out this step, whose intent is in the journal.
    Take(Step),
    /// The run has finished, stopped or parked.
    Rest,
}

pub fn decide(state: &State) -> Decision {
    if state.rest.is_some() {
        return Decision::Rest;
    }
    match &state.open {
        Some(Open { step: Step::Agent(_), .. }) if let Some(halt) = over_budget(state) => Decision::Record(halt),
        Some(open) => Decision::Take(open.step.clone()),
        None => Decision::Record(next(state)),
    }
}

fn next(state: &State) -> Event {
    if let Some(why) = &state.blocked {
        return halt(Reason::Blocked, state.last_task, why.clone());
    }
    setting_up(state)
        .or_else(|| planning(state))
        .or_else(|| testing(state))
        .or_else(|| building(state))
        .unwrap_or_else(|| delivering(state))
}

fn setting_up(state: &State) -> Option<Event> {
    let spec = &state.spec;
    if spec.follow_up.as_ref().is_some_and(FollowUp::is_idle) {
        return Some(Event::Finished);
    }
    if !state.provisioned {
        return Some(begin(Step::Provision));
    }
    if !state.measured {
        return Some(begin(Step::Baseline));
    }
    if spec.must_fix_baseline() && state.red.is_none() && spec.follow_up.is_none() {
        return Some(Event::Finished);
    }
    let why = state.unusable_baseline.clone().filter(|_| spec.route == Route::Run && !spec.options.accept_baseline)?;
    Some(halt(Reason::BaselineUnusable, None, why))
}

fn planning(state: &State) -> Option<Event> {
    let task = Task::Plan(state.planning.revision);
    Some(match state.planning.standing {
        Standing::Settled => return None,
        Standing::Wanted if state.planning.reviews.stalled >= STALL_LIMIT => no_progress(task, "plan reviews"),
        Standing::Wanted => attempt(state, Job::Plan, task),
        Standing::Unreviewed => review(state, Job::PlanReview),
        Standing::Unapproved => halt(Reason::AwaitingApproval, None, "The plan waits for your approval.".into()),
    })
}

fn testing(state: &State) -> Option<Event> {
    let testing = &state.testing;
    if testing.draft.is_some() {
        return Some(begin(Step::Probe));
    }
    if let Some(question) = &testing.question {
        return Some(review(state, Job::Arbitrate(question.clone())));
    }
    let paying = testing.wanted?;
    let rewrites = REWRITES.saturating_add(testing.rewrites_granted);
    if let Some((criterion, _)) = testing.unusable.iter().find(|(_, times)| **times > rewrites) {
        let detail = format!("The test of criterion {criterion} is still unusable after {rewrites} rewrites.");
        return Some(halt(Reason::CriterionUntestable, Some(Task::Tests), detail));
    }
    Some(retry(state, Job::Tests, paying))
}

fn building(state: &State) -> Option<Event> {
    let task = state.building_task();
    if let Some(occasion) = state.building.due {
        let last = state.planning.plan.as_ref().map(|plan| Task::Unit(plan.last()));
        return Some(begin(Step::Verify(Verify { task, full: task == Task::Repair || Some(task) == last, occasion })));
    }
    match &state.building.pass {
        None => Some(retry(state, Job::Implement, task)),
        Some(pass) if state.reviewing.approved.as_ref() == Some(&pass.tree) => None,
        Some(_) => Some(review(state, Job::Review { part: state.reviewing.part })),
    }
}

fn delivering(state: &State) -> Event {
    let delivery = &state.delivery;
    if delivery.receipt.is_none() {
        begin(Step::Sign)
    } else if delivery.commit.is_none() {
        begin(Step::Commit)
    } else if delivery.branch.is_none() {
        begin(Step::Promote)
    } else if state.spec.links.is_some() && !delivery.published {
        begin(Step::Publish)
    } else if state.spec.links.is_some() && !delivery.announced {
        begin(Step::Announce)
    } else {
        Event::Finished
    }
}

/// An attempt at writing, unless the failures so far say that another would be wasted.
fn retry(state: &State, job: Job, paying: Task) -> Event {
    let task = job.home(paying);
    if paying == Task::Repair && state.reviewing.reviews.stalled >= STALL_LIMIT {
        return no_progress(paying, "reviews");
    }
    match state.attempts.get(&task) {
        Some(attempts) if attempts.stuck => {
            halt(Reason::SameFailure, Some(task), format!("A fresh approach to {task} failed just as the old one did."))
        }
        Some(attempts) if attempts.stalled >= STALL_LIMIT => no_progress(task, "rounds"),
        Some(attempts) if attempts.repeated && state.has_attempts(paying) => Event::ChangedApproach { task },
        _ => attempt(state, job, paying),
    }
}

fn review(state: &State, job: Job) -> Event {
    attempt(state, job, Task::Review(state.reviewing.verdicts))
}

fn attempt(state: &State, job: Job, task: Task) -> Event {
    let spent = state.attempts.get(&task).map_or(0, |attempts| attempts.spent);
    if !state.has_attempts(task) {
        let detail = match spent {
            0 => "Your commits did not pass as they are, and no agent was asked to change them.".into(),
            _ => format!("No attempt is left for {task}, which has had {spent}."),
        };
        return halt(Reason::AttemptsExhausted, Some(task), detail);
    }
    let going_on = state.attempts.get(&job.home(task)).and_then(|attempts| attempts.conversation);
    let conversation = going_on.unwrap_or(Conversation(state.conversations));
    over_budget(state).unwrap_or_else(|| begin(Step::Agent(Call { job, task, attempt: spent + 1, conversation })))
}

pub(crate) fn over_budget(state: &State) -> Option<Event> {
    let spent = state.total_spent();
    let detail = if spent.tokens >= state.token_limit {
        format!("The run has used {} tokens, and its limit is {}.", spent.tokens, state.token_limit)
    } else {
        let limit = state.cost_limit.filter(|limit| spent.cost >= *limit)?;
        format!("The run has cost ${:.2}, and its limit is ${limit:.2}.", spent.cost)
    };
    Some(halt(Reason::CostExhausted, None, detail))
}

fn no_progress(task: Task, of: &str) -> Event {
    halt(Reason::NoProgress, Some(task), format!("The last {STALL_LIMIT} {of} brought {task} no further."))
}

fn begin(step: Step) -> Event {
    Event::Began { step }
}

fn halt(reason: Reason, task: Option<Task>, detail: String) -> Event {
    Event::Halted { halt: Halt { reason, detail, task, until: None } }
}
