//! The two reasons to stop waiting: the user said so, or time is up.

use std::net::Shutdown;
use std::os::unix::net::UnixStream;
use std::sync::{Arc, Condvar, Mutex, MutexGuard, PoisonError, Weak};
use std::time::{Duration, Instant};

use proofrun_model::locked;

/// A flag that all its clones share. Raising it ends every command that is being waited for with it.
#[derive(Clone, Debug, Default)]
pub struct Cancel(Arc<Shared>);

#[derive(Debug, Default)]
struct Shared {
    state: Mutex<State>,
    raised: Condvar,
}

#[derive(Debug, Default)]
struct State {
    cancelled: bool,
    lifelines: Vec<Weak<UnixStream>>,
}

impl Cancel {
    pub fn new() -> Self {
        Self::default()
    }

    /// Takes a lock, so call it from a thread that waits for signals, not from a signal handler.
    pub fn cancel(&self) {
        let mut state = self.state();
        state.cancelled = true;
        for lifeline in state.lifelines.drain(..).filter_map(|lifeline| lifeline.upgrade()) {
            cut(&lifeline);
        }
        self.0.raised.notify_all();
    }

    pub fn is_cancelled(&self) -> bool {
        self.state().cancelled
    }

    /// Sleeps, and wakes at once if cancelled. Returns whether it slept the whole time.
    pub fn sleep(&self, time: Duration) -> bool {
        let woken = self.0.raised.wait_timeout_while(self.state(), time, |state| !state.cancelled);
        !woken.unwrap_or_else(PoisonError::into_inner).0.cancelled
    }

    pub(crate) fn watch(&self, lifeline: &Arc<UnixStream>) {
        let mut state = self.state();
        if state.cancelled {
            return cut(lifeline);
        }
        let watched = Arc::downgrade(lifeline);
        state.lifelines.retain(|other| other.strong_count() > 0 && !other.ptr_eq(&watched));
        state.lifelines.push(watched);
    }

    fn state(&self) -> MutexGuard<'_, State> {
        locked(&self.0.state)
    }
}

/// Tells a supervisor to end its tree. This fails only if the supervisor has already gone.
pub(crate) fn cut(lifeline: &UnixStream) {
    let _ = lifeline.shutdown(Shutdown::Write);
}

/// A moment on the monotonic clock, which stands still while the machine sleeps on both Linux and macOS.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Deadline(Instant);

const CENTURY: Duration = Duration::from_secs(100 * 365 * 24 * 60 * 60);

impl Deadline {
    pub fn after(time: Duration) -> Self {
        Self(Instant::now() + time.min(CENTURY))
    }

    pub fn never() -> Self {
        Self::after(CENTURY)
    }

    pub fn remaining(self) -> Duration {
        self.0.saturating_duration_since(Instant::now())
    }

    pub fn has_passed(self) -> bool {
        self.remaining().is_zero()
    }
}
