//! The one live line under the progress of a run, or of many.

use std::time::Duration;

use indicatif::{ProgressBar, ProgressStyle};

/// Hidden unless stderr is a terminal. Its `suspend` prints above the line, with no other thread's words in between.
pub(crate) type Board = ProgressBar;

pub(crate) fn board(tickets: usize) -> Board {
    let template = "{prefix:>21.cyan.bold} {spinner} {elapsed:>3} {pos} of {len} ended";
    live(ProgressBar::new(tickets as u64), template, "tickets")
}

pub(super) fn spinner(step: &'static str) -> ProgressBar {
    live(ProgressBar::new_spinner(), "{prefix:>12.cyan.bold} {spinner} {elapsed:>3} {wide_msg}", step)
}

fn live(line: ProgressBar, template: &str, prefix: &'static str) -> ProgressBar {
    let line = line.with_style(ProgressStyle::with_template(template).expect("the template is valid"));
    if !line.is_hidden() {
        line.enable_steady_tick(Duration::from_millis(100));
    }
    line.with_prefix(prefix)
}
