//! Bounds the gate's own work on a change, as `limits.verify` bounds each command.

use std::sync::mpsc::{self, RecvTimeoutError};
use std::thread;
use std::time::Duration;

use proofrun_model::{Code, Finding};
use rustix::time::{ClockId, clock_gettime};

use crate::Verdict;
use crate::signature::signature;

const POLL: Duration = Duration::from_millis(100);

/// Runs `work`. If this process uses more than `limit` of processor time meanwhile, `give_up` gets the verdict, and has
/// to end the process: parsing cannot be interrupted. Waiting, and the commands that the gate starts, cost it none.
pub(crate) fn bounded<T>(limit: Duration, give_up: impl FnOnce(Verdict) + Send, work: impl FnOnce() -> T) -> T {
    let used = || Duration::try_from(clock_gettime(ClockId::ProcessCPUTime)).unwrap_or_default();
    let (end, (working, finished)) = (used().saturating_add(limit), mpsc::channel::<()>());
    thread::scope(|scope| {
        scope.spawn(move || {
            while finished.recv_timeout(POLL) == Err(RecvTimeoutError::Timeout) {
                if used() > end {
                    return give_up(timed_out(limit));
                }
            }
        });
        let _working = working;
        work()
    })
}

fn timed_out(limit: Duration) -> Verdict {
    let message = format!("reading the change was stopped at its timeout of {} s", limit.as_secs_f32().ceil());
    let findings = [Finding::new(Code::TimedOut, message)
        .help("leave generated files out of the change, or split it; `verify` under [limits] sets the timeout")];
    Verdict { signature: signature(&findings), findings: findings.into(), ..Verdict::default() }
}
