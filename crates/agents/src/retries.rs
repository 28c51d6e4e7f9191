//! How often, and after what wait, a passing fault of an agent is retried.

use std::time::Duration;

use proofrun_http::Backoff;

use crate::Call;
use crate::transcript::{Halt, Transcript};

/// How often a wait looks whether the call was cancelled.
pub(crate) const TICK: Duration = Duration::from_millis(50);
pub(crate) const RETRIES: u32 = 5;
/// A server that asks for more parks the run instead.
pub(crate) const LONGEST_WAIT: Duration = Duration::from_secs(60);
pub(crate) const BACKOFF: Backoff = Backoff::new(RETRIES, Duration::from_secs(1), LONGEST_WAIT);

/// Sits out the wait before a retry, or as much of it as the call has left.
pub(crate) fn wait(wait: Duration, why: &str, call: &Call<'_>, transcript: &mut Transcript<'_>) -> Result<(), Halt> {
    transcript.notice(format!("trying again in {:.0} s after {why}", wait.as_secs_f64()))?;
    call.cancel.sleep(wait.min(call.deadline.remaining()));
    Ok(())
}
