//! Lets a test kill the process on either side of any journal write or git effect. Release builds have none of it.

/// Carries out an effect between two points at which `PROOFRUN_KILL_AT`, a count from 1, can end the process.
pub(crate) fn effect<T>(act: impl FnOnce() -> T) -> T {
    point();
    let done = act();
    point();
    done
}

/// As [`effect`], for one that `PROOFRUN_KILL_AT` can also name, as in `after-push`.
pub(crate) fn named<T>(name: &str, act: impl FnOnce() -> T) -> T {
    let done = effect(act);
    kill_at(&format!("after-{name}"));
    done
}

fn point() {
    use std::sync::atomic::{AtomicU32, Ordering};

    static PASSED: AtomicU32 = AtomicU32::new(0);
    kill_at(&(PASSED.fetch_add(1, Ordering::Relaxed) + 1).to_string());
}

#[cfg(debug_assertions)]
fn kill_at(point: &str) {
    use rustix::process::{Signal, getpid, kill_process};

    if std::env::var("PROOFRUN_KILL_AT").is_ok_and(|wanted| wanted == point) {
        let _ = kill_process(getpid(), Signal::KILL);
    }
}

#[cfg(not(debug_assertions))]
fn kill_at(_point: &str) {}
