//! The command that proves a back end before anything relies on it. Versions say nothing: a
//! distribution can ship bubblewrap and forbid it to work.

use std::fs;
use std::path::Path;
use std::time::Duration;

use crate::error::At;
use crate::temp::TempFolder;
use crate::{Cancel, Command, Deadline, Ending, Finished, Policy, Sandbox, SandboxError};

/// Only the shell's built-ins, so that the trial costs one process.
const SCRIPT: &str = "cd ../shown && echo allowed > ../work/made; (echo x > escaped; read -r x < secret/key && echo \"$x\") 2>&-; exit 0";
const SECRET: &str = "the hidden file's text";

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
    } else {
        Ok(())
    }
}

fn attempt(sandbox: &Sandbox, root: &Path) -> Result<Finished, SandboxError> {
    let (work, shown, secret) = (root.join("work"), root.join("shown"), root.join("shown/secret"));
    fs::create_dir_all(&secret).at(&secret)?;
    fs::write(secret.join("key"), format!("{SECRET}\n")).at(&secret)?;
    let policy = Policy::new(&work).read(shown).hide(secret);
    let deadline = Deadline::after(Duration::from_secs(30));
    sandbox.run(&policy, &Command::shell(SCRIPT, work), Path::new("/dev/null"), deadline, &Cancel::new())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_back_end_that_confines_nothing_fails_the_trial() {
        assert_eq!(prove(&Sandbox::unconfined()), Err("a trial command wrote outside its folder".into()));
    }
}
