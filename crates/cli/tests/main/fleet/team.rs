//! A stage's workers, each with folders of its own, on a task queue that no other test has.

use std::fs::{self, File};
use std::path::PathBuf;
use std::process::{Child, Command, Stdio};

use rustix::process::{Pid, Signal, kill_process};
use serde_json::Value;

use super::servers::{S3_KEY, SEAWEED, TEMPORAL};
use crate::runs::cart::Cart;
use crate::runs::model::{Turn, wait_until};
use crate::stage::{Done, Stage};

pub(crate) struct Team<'a> {
    stage: &'a Stage,
    pub(super) queue: String,
    store: String,
}

/// It is killed when it is dropped.
pub(crate) struct Worker {
    child: Child,
    pub(super) home: PathBuf,
}

impl<'a> Team<'a> {
    pub(crate) fn new(stage: &'a Stage) -> Self {
        let store = format!("file://{}/store", stage.root.display());
        Self { stage, queue: format!("queue-{}", fastrand::u64(..)), store }
    }

    /// With a bare repository as the origin.
    pub(super) fn of(cart: &'a Cart) -> Self {
        cart.git(&["clone", "--bare", ".", "../origin.git"]);
        cart.git(&["remote", "add", "origin", "../origin.git"]);
        Self::new(cart)
    }

    pub(super) fn on_s3(self) -> Self {
        Self { store: format!("s3://team/{}", self.queue), ..self }
    }

    /// With `--json` and the server's address.
    pub(super) fn command(&self, args: &[&str]) -> Command {
        let mut command = self.stage.proofrun_command(args);
        command.args(["--temporal", &TEMPORAL.address, "--json"]).env("TEMPORAL_TASK_QUEUE", &self.queue);
        command
    }

    pub(crate) fn proofrun(&self, args: &[&str]) -> Done {
        self.command(args).output().unwrap().into()
    }

    /// Submits the cart's ticket without waiting, and gives the run's id.
    #[track_caller]
    pub(super) fn submit(&self, flags: &[&str]) -> String {
        let report = self.proofrun(&[&["submit", "../ticket.md", "--no-proof"], flags].concat()).expect(0).json();
        report["id"].as_str().unwrap().into()
    }

    pub(super) fn wait(&self) -> Done {
        self.proofrun(&["submit", "../ticket.md", "--wait"])
    }

    #[track_caller]
    pub(super) fn show(&self, run: &str) -> Value {
        self.proofrun(&["show", run]).expect(0).json()
    }

    pub(crate) fn worker(&self, name: &str) -> Worker {
        self.worker_with(name, &[])
    }

    pub(super) fn worker_with(&self, name: &str, variables: &[(&str, &str)]) -> Worker {
        let home = self.stage.root.join(name);
        fs::create_dir_all(&home).unwrap();
        let mut command =
            self.stage.proofrun_command(&["worker", "--temporal", &TEMPORAL.address, "--store", &self.store]);
        command.current_dir(&home).env("TEMPORAL_TASK_QUEUE", &self.queue).envs(variables.iter().copied());
        command.env("XDG_STATE_HOME", home.join("state")).env("XDG_CACHE_HOME", home.join("cache"));
        if self.store.starts_with("s3:") {
            command.envs([("AWS_ACCESS_KEY_ID", S3_KEY.0), ("AWS_SECRET_ACCESS_KEY", S3_KEY.1)]);
            command.envs([("AWS_ENDPOINT", SEAWEED.endpoint.as_str()), ("AWS_ALLOW_HTTP", "true")]);
        }
        let child = command.stdout(Stdio::null()).stderr(File::create(home.join("log")).unwrap()).spawn().unwrap();
        let mut worker = Worker { child, home };
        wait_until(|| {
            assert!(worker.child.try_wait().unwrap().is_none(), "{}", worker.log());
            worker.log().contains("taking")
        });
        worker
    }

    /// The run's history in Temporal, with its payloads decoded.
    pub(crate) fn history(&self, run: &str) -> String {
        let id = format!("proofrun-{run}");
        TEMPORAL.ask(&["workflow", "show", "--workflow-id", &id, "--detailed"]).expect(0).stdout
    }

    /// Every object that a `file://` store has for the run, end to end.
    pub(crate) fn stored(&self, run: &str) -> String {
        let objects = fs::read_dir(self.stage.root.join("store/runs").join(run)).unwrap();
        objects.map(|object| String::from_utf8_lossy(&fs::read(object.unwrap().path()).unwrap()).into_owned()).collect()
    }

    /// git in the bare origin.
    pub(super) fn origin(&self, args: &[&str]) -> String {
        self.stage.git(&[&["-C", "../origin.git"], args].concat())
    }

    /// The delivered `cart.py`, as the origin has it.
    #[track_caller]
    pub(super) fn delivered(&self, done: Done) -> String {
        let report = done.expect(0).json();
        assert_eq!(report["outcome"], "delivered");
        self.origin(&["show", &format!("{}:cart.py", report["branch"].as_str().unwrap())])
    }
}

impl Worker {
    /// A turn whose command waits, on the worker called `one` alone, until [`Self::release`].
    pub(super) fn hang() -> Turn {
        Turn::shell(
            "case $PWD in */one/*) touch \"$PWD/.proofrun/hung\"; until test -e .proofrun/go; do sleep 0.2; done; esac",
        )
    }

    fn scratch(&self, run: &str) -> PathBuf {
        self.home.join("state/proofrun/runs").join(run).join("desk/work/.proofrun")
    }

    pub(super) fn wait_until_hung(&self, run: &str) {
        wait_until(|| self.scratch(run).join("hung").exists());
    }

    pub(super) fn release(&self, run: &str) {
        File::create(self.scratch(run).join("go")).unwrap();
    }

    pub(super) fn signal(&self, signal: Signal) {
        kill_process(Pid::from_child(&self.child), signal).unwrap();
    }

    /// Asks it to stop, which it must do in good order.
    #[track_caller]
    pub(super) fn stop(&mut self) {
        self.signal(Signal::TERM);
        assert!(self.child.wait().unwrap().success(), "{}", self.log());
    }

    pub(super) fn log(&self) -> String {
        fs::read_to_string(self.home.join("log")).unwrap_or_default()
    }
}

impl Drop for Worker {
    fn drop(&mut self) {
        let _ = self.child.kill().and_then(|()| self.child.wait());
        if std::thread::panicking() {
            #[allow(clippy::print_stderr, reason = "the test harness shows it with the failure")]
            {
                eprintln!("--- {}\n{}", self.home.display(), self.log());
            }
        }
    }
}
