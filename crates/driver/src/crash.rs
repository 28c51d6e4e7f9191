//! Lets a test kill the process on either side of any journal write or git effect. Release builds have none of it.
//!
//! `PROOFRUN_KILL_AT` is a count of points from 1, a name such as `after-push`, or `new`: the first point that the file
//! `PROOFRUN_POINTS` does not list yet. Each point that is passed or died at is added to that file.

use std::env;
use std::fs::{self, File};
use std::io::Write;
use std::panic::Location;
use std::sync::Mutex;

use proofrun_engine::{State, Step};
use proofrun_model::locked;
use rustix::process::{Signal, getpid, kill_process};

/// The points that this process has passed.
static PASSED: Mutex<Vec<String>> = Mutex::new(Vec::new());
static PLACE: Mutex<String> = Mutex::new(String::new());

/// Carries out an effect between two points at which the process can be ended.
#[track_caller]
pub(crate) fn effect<T>(act: impl FnOnce() -> T) -> T {
    named(&Location::caller().to_string(), act)
}

pub(crate) fn named<T>(name: &str, act: impl FnOnce() -> T) -> T {
    point(&format!("before-{name}"));
    let done = act();
    point(&format!("after-{name}"));
    done
}

/// Notes how far the run has come, in words that stay the same however often it has crashed on the way.
pub(crate) fn reach(state: &State) {
    if is_armed() {
        let step = state.open.as_ref().map(|open| match &open.step {
            Step::Agent(call) => format!("{:?}", call.job),
            step => format!("{step:?}"),
        });
        let (units, tokens) = (state.building.milestones.len(), state.total_spent().tokens);
        *locked(&PLACE) = format!("{units} units, {tokens} tokens, {}", step.unwrap_or_default());
    }
}

fn is_armed() -> bool {
    cfg!(debug_assertions) && env::var_os("PROOFRUN_KILL_AT").is_some()
}

fn point(name: &str) {
    if !is_armed() {
        return;
    }
    let point = format!("{}: {name}", locked(&PLACE));
    let mut passed = locked(&PASSED);
    passed.push(point.clone());
    let is_new = list(&format!("{point} #{}", passed.iter().filter(|each| **each == point).count()));
    let wanted = env::var("PROOFRUN_KILL_AT").unwrap_or_default();
    if wanted == name || wanted == passed.len().to_string() || (wanted == "new" && is_new) {
        let _ = kill_process(getpid(), Signal::KILL);
    }
}

/// Returns whether the point had to be added.
fn list(point: &str) -> bool {
    let Some(path) = env::var_os("PROOFRUN_POINTS") else { return false };
    !fs::read_to_string(&path).unwrap_or_default().lines().any(|listed| listed == point)
        && File::options().create(true).append(true).open(path).and_then(|mut file| writeln!(file, "{point}")).is_ok()
}
