//! The refs that proofrun makes in the user's repository. None of them displaces a commit that it did not make.

use std::fs::File;

use proofrun_git::Checkout;

use crate::{DriveError, Result, crash};

pub(crate) fn full_name(branch: &str) -> String {
    format!("refs/heads/{branch}")
}

pub(crate) fn pin_name(run: &str) -> String {
    format!("refs/proofrun/runs/{run}")
}

/// Keeps a commit from git's garbage collection: the run's base, whose objects it borrows, and then its delivery.
pub(crate) fn pin(checkout: &Checkout, run: &str, commit: &str) -> Result<()> {
    let name = pin_name(run);
    let old = checkout.find(&name)?;
    Ok(crash::effect(|| checkout.update_ref(&name, commit, old.as_deref()))?)
}

/// Puts `commit` on the branch `wanted`, or on `wanted-2` and so on if that is taken, and says which.
///
/// A branch is free if it is missing, or is at one of `ours` and not checked out. Repeating the call changes nothing.
pub(crate) fn place(checkout: &Checkout, wanted: &str, commit: &str, ours: &[String]) -> Result<String> {
    let _turn = turn(checkout)?;
    // A branch called `proofrun` leaves no room for a folder of that name.
    let blocked = match wanted.split_once('/') {
        Some((folder, _)) => checkout.find(&full_name(folder))?.is_some(),
        None => false,
    };
    let wanted = if blocked { wanted.replace('/', "-") } else { wanted.into() };
    let mut branch = wanted.clone();
    for number in 2.. {
        let name = full_name(&branch);
        let tip = checkout.find(&name)?;
        if tip.as_deref() == Some(commit) {
            break;
        }
        if tip.as_ref().is_none_or(|tip| ours.contains(tip)) && !checkout.is_checked_out(&name)? {
            crash::effect(|| checkout.update_ref(&name, commit, tip.as_deref()))?;
            break;
        }
        branch = format!("{wanted}-{number}");
    }
    Ok(branch)
}

/// Removes a ref, if it is still at `commit` and nobody is on it.
pub(crate) fn remove(checkout: &Checkout, name: &str, commit: &str) -> Result<()> {
    let _turn = turn(checkout)?;
    if checkout.find(name)?.as_deref() == Some(commit) && !checkout.is_checked_out(name)? {
        crash::effect(|| checkout.delete_ref(name, commit))?;
    }
    Ok(())
}

/// Runs that end together take turns, or they would pick the same name, and trip over git's own locks.
fn turn(checkout: &Checkout) -> Result<File> {
    let folder = &checkout.common_dir;
    File::open(folder).and_then(|file| file.lock().map(|()| file)).map_err(DriveError::at(folder))
}
