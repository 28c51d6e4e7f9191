//! A ticket's workflow: hand the run to a worker until it rests, and sleep while it is parked.
//!
//! Temporal replays this code against old histories, so a change to what it asks for needs `ctx.patched`.

#![allow(unreachable_pub, reason = "the SDK's macros make public items")]

use std::time::{Duration, UNIX_EPOCH};

use proofrun_engine::Reason;
use temporalio_common::{Priority, RetryPolicy};
use temporalio_macros::{workflow, workflow_methods};
use temporalio_sdk::workflows::select;
use temporalio_sdk::{
    ActivityCancellationType, ActivityOptions, MemoValue, SyncWorkflowContext, WorkflowContext, WorkflowResult,
};

use crate::activity::WorkerState;
use crate::error::root_cause;
use crate::order::{Order, ResumeSignal};
use crate::report::Ending;
use crate::{Outcome, Report};

pub(crate) const TYPE: &str = "proofrun-ticket";
/// The key in a workflow's memo under which its latest report is, for lists.
pub(crate) const MEMO: &str = "report";

/// How many workers in a row may die or fail with a run.
const WORKERS: u32 = 10;
/// A run's own timeouts bound it. Temporal insists on a bound too.
const LONGEST_ASSIGNMENT: Duration = Duration::from_secs(365 * 24 * 3600);
const FIRST_WAIT: Duration = Duration::from_secs(5);
const LONGEST_WAIT: Duration = Duration::from_secs(30 * 60);
/// It outlasts a weekly limit.
const MOST_WAITING: Duration = Duration::from_secs(8 * 24 * 3600);

#[workflow]
#[derive(Default)]
pub(crate) struct TicketWorkflow {
    word: Option<ResumeSignal>,
}

#[workflow_methods]
impl TicketWorkflow {
    #[run(name = "proofrun-ticket")]
    pub(crate) async fn run(ctx: &mut WorkflowContext<Self>, order: Order) -> WorkflowResult<Ending> {
        run_to_end(ctx, order).await
    }

    #[signal]
    pub(crate) fn resume(&mut self, _ctx: &mut SyncWorkflowContext<Self>, word: ResumeSignal) {
        self.word = Some(word);
    }
}

async fn run_to_end(ctx: &WorkflowContext<TicketWorkflow>, mut order: Order) -> WorkflowResult<Ending> {
    let (mut pause, mut waited) = (FIRST_WAIT, Duration::ZERO);
    let is_cancelled = || ctx.cancellation_token().is_cancelled();
    let tell = |report: &Report| ctx.upsert_memo([(MEMO, Some(MemoValue::new(report.clone())))]);
    let mut ending = Ending::from(order.report.clone());
    while !is_cancelled() {
        ending =
            ctx.execute_activity(WorkerState::drive, order.clone(), options(&order)).await.unwrap_or_else(|error| {
                let detail = format!("No worker could go on with the run: {}", root_cause(&error));
                order.report.clone().halted(Outcome::Stopped, Report::ERROR, &detail).into()
            });
        let report = &ending.report;
        let waits = report.is_for(Reason::LimitReached) || report.is_for(Reason::Unreachable);
        if waits {
            let until = report
                .resets_at
                .map(|time| UNIX_EPOCH + Duration::from_secs(time.as_second().unsigned_abs()))
                .zip(ctx.workflow_time());
            let left = until.and_then(|(until, now)| until.duration_since(now).ok());
            let time = left.map_or(pause, |left| left + Duration::from_secs(1));
            (pause, waited) = ((pause * 2).min(LONGEST_WAIT), waited + time);
            if waited > MOST_WAITING || is_cancelled() {
                break;
            }
            tell(report)?;
            select! {
                _ = ctx.timer(time) => {}
                _ = ctx.wait_condition(|workflow: &TicketWorkflow| workflow.word.is_some()) => {}
            }
        } else if report.outcome != Outcome::Queued && ctx.state(|workflow| workflow.word.is_none()) {
            break;
        }
        // The old signal is kept, in case its worker parked before it could act on it.
        order.word = ctx.state_mut(|workflow| workflow.word.take()).or(order.word);
        order.brief.take_if(|_| report.stored);
        order.report = report.clone().going(Outcome::Queued);
        tell(&order.report)?;
    }
    if is_cancelled() && !matches!(ending.report.outcome, Outcome::Delivered | Outcome::NothingToDo) {
        ending.report = ending.report.cancelled();
    }
    tell(&ending.report)?;
    Ok(ending)
}

fn options(order: &Order) -> ActivityOptions {
    let retries = RetryPolicy::builder().maximum_attempts(WORKERS).backoff_coefficient(1.5);
    ActivityOptions::with_start_to_close_timeout(LONGEST_ASSIGNMENT)
        .heartbeat_timeout(order.silence)
        .retry_policy(retries.initial_interval(Duration::from_millis(500)).build())
        .cancellation_type(ActivityCancellationType::WaitCancellationCompleted)
        .do_not_eagerly_execute(true)
        // Work that has been paid for goes before the backlog, whose key is 3.
        .priority(Priority::builder().maybe_priority_key(order.report.stored.then_some(2)).build())
        .build()
}
