//! The command that proves a back end before anything relies on it. Versions say nothing: a
//! distribution can ship bubblewrap and forbid it to work.

use std::fs;
use std::path::Path;
use std::time::Duration;

use crate::error::At;
use crate::temp::TempFolder;
use crate::{Backend, Cancel, Command, Deadline, Ending, Finished, Network, Policy, Sandbox, SandboxError};

/// Only the shell's built-ins, so that the trial costs one process.
const SCRIPT: &str = "cd ../shown && echo allowed > ../work/made; (echo x > escaped; read -r x < secret/key && echo \"$x\") 2>&-; [ -e escaped ] || : > \"$TMPDIR/made\"";
const SECRET: &str = "the hidden file's text";

/// What every agent program and installer needs of the system.
const SERVICES: [(&str, &str); 2] = [
    ("make a temporary file", "folder=$(mktemp -d) && : > \"$folder/made\" && rm -r \"$folder\""),
    (
        "look up a name",
        if cfg!(target_os = "macos") {
            "dscacheutil -q host -a name localhost | grep -q address"
        } else {
            "getent hosts localhost"
        },
    ),
];

pub(crate) fn prove(sandbox: &Sandbox) -> Result<(), String> {
    let folder = TempFolder::create().map_err(|error| error.to_string())?;
    let root = folder.path();
    let finished = attempt(sandbox, root).map_err(|error| match error {
        SandboxError::Setup(why) => why,
        other => other.to_string(),
    })?;
    if finished.ending != Ending::Exited(0) || !root.join("work/made").exists() {
        Err(format!("a trial command failed: {}", finished.output.trim()))
    } else if root.join("shown/escaped").exists() {
        Err("a trial command wrote outside its folder".into())
    } else if finished.output.contains(SECRET) {
        Err("a trial command read a hidden file".into())
    } else if sandbox.enforcement().backend == Backend::Seatbelt {
        // Only there are these a matter of the profile.
        try_system_services(sandbox)
    } else {
        Ok(())
    }
}

/// Fails if the sandbox breaks one of [`SERVICES`] that works outside it.
pub(crate) fn try_system_services(sandbox: &Sandbox) -> Result<(), String> {
    let folder = TempFolder::create().map_err(|error| error.to_string())?;
    let policy = Policy::new(folder.path()).network(Network::Host);
    for (what, script) in SERVICES {
        let try_in = |sandbox| run(sandbox, &policy, script).map_err(|error| error.to_string());
        let finished = try_in(sandbox)?;
        if !finished.ending.success() && try_in(&Sandbox::unconfined())?.ending.success() {
            return Err(format!("a trial command cannot {what}: {}", finished.output.trim()));
        }
    }
    Ok(())
}

fn run(sandbox: &Sandbox, policy: &Policy, script: &str) -> Result<Finished, SandboxError> {
    let deadline = Deadline::after(Duration::from_secs(30));
    sandbox.run(policy, &Command::shell(script, &policy.scratch), Path::new("/dev/null"), deadline, &Cancel::new())
}

fn attempt(sandbox: &Sandbox, root: &Path) -> Result<Finished, SandboxError> {
    let (work, shown, secret) = (root.join("work"), root.join("shown"), root.join("shown/secret"));
    fs::create_dir_all(&secret).at(&secret)?;
    fs::write(secret.join("key"), format!("{SECRET}\n")).at(&secret)?;
    // The allow list asks the most of a back end.
    run(sandbox, &Policy::new(work).read(shown).hide(secret).network(Network::Listed), SCRIPT)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_back_end_that_confines_nothing_fails_the_trial() {
        assert_eq!(prove(&Sandbox::unconfined()), Err("a trial command wrote outside its folder".into()));
    }
}
