//! What a run's end, or its failure to begin, comes to: an exit status, and the object of `--json`.

use proofrun_driver::{DriveError, Ended, Session, Standing, Summary};
use proofrun_engine::Reason;
use serde_json::{Value, json};

use crate::exit::{Exit, Failure};
use crate::terminal;

/// With `--json`, the words for a person still go to stderr.
pub(super) fn conclude(ended: &Ended, json: bool) -> Exit {
    let closing = terminal::closing(&ended.summary, &ended.state);
    terminal::say("");
    if json {
        terminal::say(closing);
        terminal::show_json(&ended.summary);
    } else {
        terminal::show(closing);
    }
    exit_of(&ended.summary)
}

pub(super) fn exit_of(run: &Summary) -> Exit {
    match run.outcome {
        Standing::Delivered | Standing::NothingToDo => Exit::Success,
        Standing::Parked if run.reason == Some(Reason::Interrupted) => Exit::Interrupted,
        Standing::Parked => Exit::Parked,
        Standing::Stopped | Standing::Running | Standing::Crashed => Exit::Refused,
    }
}

/// Ctrl-C also cuts off requests and git commands, and their errors then say nothing of their own.
pub(super) fn failure_in(session: &Session, error: DriveError) -> Failure {
    if session.interruption.is_cancelled() && !matches!(error, DriveError::Midway { .. }) {
        return Failure { exit: Exit::Interrupted, ..Failure::fault("interrupted before a run began") };
    }
    let failure = Failure::from(error);
    Failure { exit: if session.interruption.is_cancelled() { Exit::Interrupted } else { failure.exit }, ..failure }
}

/// The fields that every run has, for one that has no summary to give them.
pub(super) fn outcome_of(run: Option<&str>, failure: &Failure) -> Value {
    let (outcome, reason) = match failure.exit {
        Exit::Parked => (Standing::Parked, json!(Reason::Unreachable)),
        Exit::Interrupted => (Standing::Parked, json!(Reason::Interrupted)),
        _ => (Standing::Stopped, json!("error")),
    };
    json!({
        "id": run, "outcome": outcome, "reason": reason, "branch": null, "receipt": null, "pull_request": null,
        "detail": failure.cause,
    })
}
