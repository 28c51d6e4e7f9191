//! What `--wait` does about a usage limit or a service that is down.

use std::time::Duration;

use jiff::Timestamp;
use proofrun_engine::{Halt, Reason};
use proofrun_sandbox::Cancel;

use crate::shared_limits::{FIRST_WAIT, LONGEST_WAIT};
use crate::{Result, Session};

/// `--wait` outlasts a weekly limit, and then gives up.
const MOST_WAITING: Duration = Duration::from_secs(8 * 24 * 3600);

/// The waits so far, each of which is twice as long as the last.
#[derive(Default)]
pub(crate) struct Waits {
    count: u32,
    total: Duration,
}

impl Waits {
    /// How long to wait now, for a limit that ends at `until` if that is known. `None` means to give up.
    fn next(&mut self, until: Option<i64>) -> Option<Duration> {
        let left = until.and_then(|until| u64::try_from(until - Timestamp::now().as_second()).ok());
        let doubled = FIRST_WAIT.saturating_mul(2u32.saturating_pow(self.count)).min(LONGEST_WAIT);
        let time = left.map_or(doubled, |seconds| Duration::from_secs(seconds + 1));
        (self.count, self.total) = (self.count + 1, self.total + time);
        (self.total < MOST_WAITING).then_some(time)
    }
}

impl Session {
    /// Sleeps until it is worth trying again, or until `cancel`. False if this session does not wait for such a halt.
    pub(crate) fn wait_out(&self, halt: &Halt, waits: &mut Waits, cancel: &Cancel) -> bool {
        let may_pass = self.wait && matches!(halt.reason, Reason::LimitReached | Reason::Unreachable);
        let Some(time) = waits.next(halt.until).filter(|_| may_pass) else { return false };
        self.observer.warn(&format!("waiting {} s, and then going on", time.as_secs()));
        // By the wall clock, since a limit also runs out while the machine sleeps.
        let end = Timestamp::now().as_second().saturating_add_unsigned(time.as_secs());
        while Timestamp::now().as_second() < end && cancel.sleep(Duration::from_secs(1)) {}
        true
    }

    /// Repeats `attempt` while a forge or a tracker cannot be reached, if this session waits.
    pub fn retry_outages<T>(&self, mut attempt: impl FnMut() -> Result<T>) -> Result<T> {
        let mut waits = Waits::default();
        loop {
            let error = match attempt() {
                Err(error) if error.is_outage() && self.wait && !self.interruption.is_cancelled() => error,
                settled => return settled,
            };
            let time =
                waits.next(None).inspect(|time| self.observer.warn(&format!("{error}; waiting {} s", time.as_secs())));
            if !time.is_some_and(|time| self.interruption.sleep(time)) {
                return Err(error);
            }
        }
    }
}
