//! The refs that proofrun makes in the user's repository. None of them displaces a commit that it did not make.

use std::collections::BTreeSet;
use std::fs::File;

use proofrun_git::Checkout;

use crate::{DriveError, Result, crash};

const PINS: &str = "refs/proofrun/runs/";

pub(crate) fn full_name(branch: &str) -> String {
    format!("refs/heads/{branch}")
}

pub(crate) fn pin_name(run: &str) -> String {
    format!("{PINS}{run}")
}

/// The ids of the runs that have a pin in this repository.
pub(crate) fn pinned_runs(checkout: &Checkout) -> Result<BTreeSet<String>> {
    Ok(checkout.refs(&[PINS])?.keys().filter_map(|name| Some(name.strip_prefix(PINS)?.to_owned())).collect())
}

/// Keeps a commit from git's garbage collection: the run's base, whose objects it borrows, and then its delivery.
pub(crate) fn pin(checkout: &Checkout, run: &str, commit: &str) -> Result<()> {
    Ok(crash::effect(|| checkout.set_ref(&pin_name(run), commit))?)
}

/// Puts `commit` on the branch `wanted`, or on `wanted-2` and so on if that is taken, and says which.
///
/// A branch is free if it is missing, or is at one of `ours` and not checked out. Repeating the call changes nothing.
pub(crate) fn place(checkout: &Checkout, wanted: &str, commit: &str, ours: &[String]) -> Result<String> {
    let _turn = turn(checkout)?;
    let (folder, flat) = (wanted.split('/').next().unwrap_or(wanted), wanted.replace('/', "-"));
    let refs = checkout.refs(&[&full_name(folder), &full_name(&format!("{flat}*"))])?;
    // A branch called `proofrun` leaves no room for a folder of that name.
    let wanted = if refs.contains_key(&full_name(folder)) { &flat } else { wanted };
    let mut branch = wanted.to_owned();
    for number in 2.. {
        let name = full_name(&branch);
        let tip = refs.get(&name);
        if tip.is_some_and(|tip| tip.commit == commit) {
            break;
        }
        if tip.is_none_or(|tip| ours.contains(&tip.commit) && !tip.is_checked_out) {
            crash::effect(|| checkout.move_ref(&name, tip, Some(commit)))?;
            break;
        }
        branch = format!("{wanted}-{number}");
    }
    Ok(branch)
}

/// Refuses a branch that the user has named, if [`place`] would have to pick another name.
pub(crate) fn require_free(checkout: &Checkout, wanted: &str, ours: &[String]) -> Result<()> {
    let (name, folder) = (full_name(wanted), full_name(wanted.split('/').next().unwrap_or(wanted)));
    let is_inside = |inner: &str, outer: &str| inner.strip_prefix(outer).is_some_and(|rest| rest.starts_with('/'));
    for (other, tip) in checkout.refs(&[&folder])? {
        let is_taken = other == name && (tip.is_checked_out || !ours.contains(&tip.commit));
        if is_taken || is_inside(&other, &name) || is_inside(&name, &other) {
            let other = other.trim_start_matches("refs/heads/");
            return Err(DriveError::Usage(format!("the branch {other} exists already; give --branch another name")));
        }
    }
    Ok(())
}

/// Removes a ref, if it is still at `commit` and nobody is on it.
pub(crate) fn remove(checkout: &Checkout, name: &str, commit: &str) -> Result<()> {
    let _turn = turn(checkout)?;
    if let Some(tip) = checkout.refs(&[name])?.get(name).filter(|tip| tip.commit == commit && !tip.is_checked_out) {
        crash::effect(|| checkout.move_ref(name, Some(tip), None))?;
    }
    Ok(())
}

/// Runs that end together take turns, or they would pick the same name, and trip over git's own locks.
fn turn(checkout: &Checkout) -> Result<File> {
    let folder = &checkout.common_dir;
    File::open(folder).and_then(|file| file.lock().map(|()| file)).map_err(DriveError::at(folder))
}
