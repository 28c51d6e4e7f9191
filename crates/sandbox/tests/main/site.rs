//! The folders of one test, laid out as a run's are: a worktree inside proofrun's hidden state, and a
//! hidden checkout.

use std::fs;
use std::os::unix::fs::{PermissionsExt, symlink};
use std::path::{Path, PathBuf};
use std::time::Duration;

use proofrun_sandbox::{Cancel, Command, Deadline, Finished, Policy, Sandbox};

pub(crate) const WORK: &str = "state/proofrun/runs/2f0c9a7e-a-long-name-for-a-run/worktree";
pub(crate) const SCRATCH: &str = "state/proofrun/runs/2f0c9a7e-a-long-name-for-a-run/scratch-of-the-implementer";

pub(crate) struct Site {
    pub(crate) root: PathBuf,
    pub(crate) work: PathBuf,
    pub(crate) sandbox: Sandbox,
}

impl Site {
    pub(crate) fn new(root: PathBuf, sandbox: Sandbox) -> Self {
        for folder in [WORK, "home", "checkout/.git"] {
            fs::create_dir_all(root.join(folder)).unwrap();
        }
        Self { work: root.join(WORK), root, sandbox }
    }

    pub(crate) fn path(&self, name: impl AsRef<Path>) -> PathBuf {
        self.root.join(name)
    }

    fn place(&self, name: impl AsRef<Path>) -> PathBuf {
        let path = self.path(name);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        path
    }

    pub(crate) fn write(&self, name: impl AsRef<Path>, text: &str) -> PathBuf {
        let path = self.place(name);
        fs::write(&path, text).unwrap();
        path
    }

    pub(crate) fn script(&self, name: impl AsRef<Path>, text: &str) -> PathBuf {
        let path = self.write(name, &format!("#!/bin/sh\n{text}\n"));
        fs::set_permissions(&path, fs::Permissions::from_mode(0o755)).unwrap();
        path
    }

    pub(crate) fn link(&self, name: impl AsRef<Path>, target: impl AsRef<Path>) -> PathBuf {
        let path = self.place(name);
        symlink(target, &path).unwrap();
        path
    }

    pub(crate) fn read(&self, name: impl AsRef<Path>) -> String {
        fs::read_to_string(self.path(name)).unwrap()
    }

    pub(crate) fn policy(&self) -> Policy {
        Policy::new(self.path(SCRATCH)).write(&self.work).hide(self.path("checkout"))
    }

    /// A shell line in the worktree, with the site's folder in `$ROOT`.
    pub(crate) fn shell(&self, text: &str) -> Command {
        Command::shell(text, &self.work).env("ROOT", &self.root)
    }

    pub(crate) fn run(&self, policy: &Policy, command: &Command) -> Finished {
        let deadline = Deadline::after(Duration::from_secs(300));
        self.sandbox.run(policy, command, &self.path("log"), deadline, &Cancel::new()).unwrap()
    }

    /// The output of a line that must succeed.
    #[track_caller]
    pub(crate) fn ok(&self, policy: &Policy, text: &str) -> String {
        let finished = self.run(policy, &self.shell(text));
        assert!(finished.ending.success(), "{text}: {:?}\n{}", finished.ending, finished.output);
        finished.output
    }

    /// The output of a line that must fail.
    #[track_caller]
    pub(crate) fn fails(&self, policy: &Policy, text: &str) -> String {
        let finished = self.run(policy, &self.shell(text));
        assert!(!finished.ending.success(), "{text} succeeded:\n{}", finished.output);
        finished.output
    }

    /// Runs a line in the site's folder, as the user would, outside any sandbox.
    #[track_caller]
    pub(crate) fn outside(&self, text: &str) -> String {
        let output = std::process::Command::new("/bin/sh").args(["-ec", text]).output().unwrap();
        assert!(output.status.success(), "{text}: {}", String::from_utf8_lossy(&output.stderr));
        String::from_utf8_lossy(&output.stdout).into()
    }
}
