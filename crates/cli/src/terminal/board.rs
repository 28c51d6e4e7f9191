//! The one live line under the progress of many runs.

use std::time::Duration;

use indicatif::{ProgressBar, ProgressStyle};

/// Hidden unless stderr is a terminal.
#[derive(Clone)]
pub(crate) struct Board(ProgressBar);

impl Board {
    pub(crate) fn new(tickets: usize) -> Self {
        let look = ProgressStyle::with_template("{prefix:>21.cyan.bold} {spinner} {elapsed:>3} {pos} of {len} ended");
        let bar = ProgressBar::new(tickets as u64).with_style(look.expect("the template is valid"));
        if !bar.is_hidden() {
            bar.enable_steady_tick(Duration::from_millis(100));
        }
        Self(bar.with_prefix("tickets"))
    }

    /// For a process that has no end to count towards.
    #[cfg(feature = "temporal")]
    pub(crate) fn hidden() -> Self {
        Self(ProgressBar::hidden())
    }

    pub(crate) fn expect(&self, tickets: usize) {
        self.0.set_length(tickets as u64);
    }

    pub(crate) fn finish_one(&self) {
        self.0.inc(1);
    }

    /// Prints above the line, with no other thread's words in between.
    pub(crate) fn suspend<T>(&self, print: impl FnOnce() -> T) -> T {
        self.0.suspend(print)
    }

    pub(crate) fn clear(&self) {
        self.0.finish_and_clear();
    }
}
