//! Lets a test kill the process on either side of any journal write or git effect. Release builds have none of it.

/// Carries out an effect between two points at which `PROOFRUN_KILL_AT`, a count from 1, can end the process.
pub(crate) fn effect<T>(act: impl FnOnce() -> T) -> T {
    point();
    let done = act();
    point();
    done
}

#[cfg(debug_assertions)]
fn point() {
    use std::sync::atomic::{AtomicU32, Ordering};

    use rustix::process::{Signal, getpid, kill_process};

    static PASSED: AtomicU32 = AtomicU32::new(0);
    let number = PASSED.fetch_add(1, Ordering::Relaxed) + 1;
    if std::env::var("PROOFRUN_KILL_AT").is_ok_and(|wanted| wanted == number.to_string()) {
        let _ = kill_process(getpid(), Signal::KILL);
    }
}

#[cfg(not(debug_assertions))]
fn point() {}
