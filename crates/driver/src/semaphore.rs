//! Lets so many runs through at a time, the most urgent first.

use std::collections::BTreeSet;
use std::sync::{Condvar, Mutex, PoisonError};
use std::time::{Duration, Instant};

use proofrun_model::locked;
use proofrun_sandbox::Cancel;

/// How long a cancellation can go unnoticed by a run that waits for its turn.
const POLL: Duration = Duration::from_millis(100);

/// `None` goes before any time, and an earlier time before a later.
pub(crate) type Priority = Option<Instant>;

pub(crate) struct PrioritySemaphore(Mutex<Queue>, Condvar);

struct Queue {
    free: u32,
    arrivals: u64,
    waiting: BTreeSet<(Priority, u64)>,
}

pub(crate) struct Turn<'a>(&'a PrioritySemaphore);

impl PrioritySemaphore {
    pub(crate) fn new(places: u32) -> Self {
        Self(Mutex::new(Queue { free: places, arrivals: 0, waiting: BTreeSet::new() }), Condvar::new())
    }

    /// `None` if the run is cancelled while it waits.
    pub(crate) fn enter(&self, priority: Priority, cancel: &Cancel) -> Option<Turn<'_>> {
        let mut queue = locked(&self.0);
        queue.arrivals += 1;
        let place = (priority, queue.arrivals);
        queue.waiting.insert(place);
        loop {
            let is_due = queue.free > 0 && queue.waiting.first() == Some(&place);
            if is_due || cancel.is_cancelled() {
                queue.waiting.remove(&place);
                queue.free -= u32::from(is_due);
                self.1.notify_all();
                return is_due.then(|| Turn(self));
            }
            queue = self.1.wait_timeout(queue, POLL).unwrap_or_else(PoisonError::into_inner).0;
        }
    }
}

impl Default for PrioritySemaphore {
    fn default() -> Self {
        Self::new(u32::MAX)
    }
}

impl Drop for Turn<'_> {
    fn drop(&mut self) {
        locked(&self.0.0).free += 1;
        self.0.1.notify_all();
    }
}

#[cfg(test)]
mod tests {
    use std::thread;

    use super::*;

    #[test]
    fn the_most_senior_goes_first_and_a_cancelled_one_never() {
        let (semaphore, order, now) = (PrioritySemaphore::new(1), Mutex::new(Vec::new()), Instant::now());
        let (patient, cancelled) = (Cancel::new(), Cancel::new());
        let holder = semaphore.enter(None, &patient);
        cancelled.cancel();
        assert!(semaphore.enter(None, &cancelled).is_none());
        let arrivals = [Some(now + POLL), None, Some(now)];
        thread::scope(|scope| {
            for priority in arrivals {
                let (semaphore, order, patient) = (&semaphore, &order, &patient);
                scope.spawn(move || semaphore.enter(priority, patient).map(|_turn| locked(order).push(priority)));
            }
            while locked(&semaphore.0).waiting.len() < arrivals.len() {
                thread::yield_now();
            }
            drop(holder);
        });
        assert_eq!(*locked(&order), [None, Some(now), Some(now + POLL)]);
    }
}
