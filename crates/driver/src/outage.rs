//! What `--wait` does about a service that is down before there is a run to park.

use std::time::Duration;

use crate::run::MOST_WAITING;
use crate::shared_limits::{FIRST_WAIT, LONGEST_WAIT};
use crate::{Result, Session};

impl Session {
    /// Repeats `attempt` while a forge or a tracker cannot be reached, if this session waits.
    pub fn outlast<T>(&self, mut attempt: impl FnMut() -> Result<T>) -> Result<T> {
        let (mut pause, mut waited) = (FIRST_WAIT, Duration::ZERO);
        loop {
            let error = match attempt() {
                Err(error) if error.is_outage() && self.wait && !self.interruption.is_cancelled() => error,
                settled => return settled,
            };
            self.observer.warn(&format!("{error}; waiting {} s", pause.as_secs()));
            waited += pause;
            if !self.interruption.sleep(pause) || waited > MOST_WAITING {
                return Err(error);
            }
            pause = (pause * 2).min(LONGEST_WAIT);
        }
    }
}
