//! Asks the gate's process one question at a time.

use std::io::{BufRead, BufReader, Read, Write};
use std::os::unix::process::CommandExt;
use std::path::Path;
use std::process::{Command, Stdio};
use std::sync::OnceLock;
use std::sync::mpsc::{self, RecvTimeoutError};
use std::time::Duration;
use std::{env, thread};

use proofrun_config::{Dirs, is_account_variable};
use proofrun_git::Repo;
use proofrun_sandbox::Cancel;
use serde::de::DeserializeOwned;
use serde_json::Value;

use crate::error::Result;
use crate::wire::{Question, Reply, Request};
use crate::{
    Baseline, GateError, Judge, Probe, Progress, Project, Provision, RollCall, Site, Verdict, tidy, toolchain, worktree,
};

/// The argument that makes this program call [`crate::serve`].
pub const SUBCOMMAND: &str = "__gate";

/// How long a cancellation can go unnoticed.
const CANCEL_POLL: Duration = Duration::from_millis(50);

type Listener<'a> = Box<dyn Fn(&Progress) + Send + Sync + 'a>;

/// Each method starts the gate's process and waits for its answer, unless there is nothing for it to do.
pub struct Gate<'a> {
    site: Site,
    cancel: Cancel,
    listener: Listener<'a>,
    project: OnceLock<Project>,
}

impl<'a> Gate<'a> {
    pub fn new(site: Site) -> Self {
        Self { site, cancel: Cancel::new(), listener: Box::new(|_| {}), project: OnceLock::new() }
    }

    /// Raising `cancel` ends the gate and every command that it started.
    pub fn with_cancel(self, cancel: &Cancel) -> Self {
        Self { cancel: cancel.clone(), ..self }
    }

    /// `listener` is called on the thread that asked.
    pub fn with_progress(self, listener: impl Fn(&Progress) + Send + Sync + 'a) -> Self {
        Self { listener: Box::new(listener), ..self }
    }

    pub fn site(&self) -> &Site {
        &self.site
    }

    /// The base's configuration and components, read in this process.
    pub fn project(&self) -> Result<&Project> {
        if let Some(project) = self.project.get() {
            return Ok(project);
        }
        let project = Project::read(&Repo::open(&self.site.git_dir)?, &self.site.base, self.site.test.as_deref())?;
        Ok(self.project.get_or_init(|| project))
    }

    /// Checks the tools, and prepares the gate's own checkout of the base. The other methods do so too, if need be.
    pub fn provision(&self) -> Result<Provision> {
        let project = self.project()?;
        toolchain::require_tools(project, &self.site.checkout)?;
        if project.parts().all(|part| part.prepare(&self.site.checkout).is_none()) {
            return Ok(Provision::Ready);
        }
        self.ask(Question::Provision)
    }

    /// Runs every check on the base, or recalls how it fared. Later requests with this `evidence` compare with it.
    pub fn baseline(&self) -> Result<Baseline> {
        self.ask(Question::Baseline)
    }

    /// Gives another checkout its `copy` files, and the dependencies that the manifests now in it call for.
    ///
    /// `scratch` is that of its sandbox policy. Attach the checkout's git view again afterwards.
    pub fn provision_worktree(&self, dir: &Path, scratch: &Path) -> Result<Provision> {
        if !worktree::has_work(self.project()?, &self.site, dir) {
            return Ok(Provision::Ready);
        }
        self.ask(Question::ProvisionWorktree { dir: dir.into(), scratch: scratch.into() })
    }

    /// `tree` with its changed files formatted and its lock files updated. The files in `keep` stay as they are.
    pub fn tidy(&self, tree: &str, keep: &[String]) -> Result<String> {
        if !tidy::has_work(self.project()?, &self.site, tree, keep)? {
            return Ok(tree.into());
        }
        self.ask(Question::Tidy { tree: tree.into(), keep: keep.into() })
    }

    pub fn probe(&self, probe: Probe) -> Result<Verdict> {
        self.ask(Question::Probe(probe))
    }

    pub fn judge(&self, judge: Judge) -> Result<Verdict> {
        self.ask(Question::Judge(judge))
    }

    /// Runs the tests of `tree`, or only those in `files`, and judges nothing.
    pub fn roll_call(&self, tree: &str, files: Option<Vec<String>>) -> Result<RollCall> {
        self.ask(Question::RollCall { tree: tree.into(), files })
    }

    /// Writes the receipt of a [`Verdict::evidence`] to `path`. `claims` is recorded as the caller's own word.
    pub fn sign(&self, evidence: &str, claims: Value, path: &Path) -> Result<()> {
        self.ask(Question::Sign { evidence: evidence.into(), claims, path: path.into() })
    }

    pub fn public_key(&self) -> Result<String> {
        public_key(&self.site.dirs)
    }

    fn ask<T: DeserializeOwned>(&self, question: Question) -> Result<T> {
        let request = Request::About(Box::new(self.site.clone()), question);
        exchange(&request, &self.site.withheld, &self.cancel, &self.listener)
    }
}

/// This user's public key, as `proofrun key` prints it. The first call makes the pair.
pub fn public_key(dirs: &Dirs) -> Result<String> {
    exchange(&Request::PublicKey { key_file: dirs.signing_key() }, &[], &Cancel::new(), &|_| {})
}

fn exchange<T: DeserializeOwned>(
    request: &Request,
    withheld: &[String],
    cancel: &Cancel,
    listener: &dyn Fn(&Progress),
) -> Result<T> {
    let mut line = serde_json::to_vec(request).map_err(GateError::crashed)?;
    line.push(b'\n');
    let mut child = gate_process(withheld)?.spawn().map_err(GateError::crashed)?;
    let (Some(mut input), Some(output), Some(mut errors)) =
        (child.stdin.take(), child.stdout.take(), child.stderr.take())
    else {
        unreachable!("all three streams are piped");
    };
    let (sender, replies) = mpsc::channel();
    thread::spawn(move || BufReader::new(output).lines().map_while(Result::ok).try_for_each(|line| sender.send(line)));
    let last_words = thread::spawn(move || {
        let mut bytes = Vec::new();
        errors.read_to_end(&mut bytes).map(|_| bytes).unwrap_or_default()
    });

    // A gate that died before reading is reported below, by its exit status.
    input.write_all(&line).ok();
    let answer = loop {
        if cancel.is_cancelled() {
            break Some(Err(GateError::Cancelled));
        }
        match replies.recv_timeout(CANCEL_POLL).map(|line| serde_json::from_str(&line)) {
            Ok(Ok(Reply::Progress(progress))) => listener(&progress),
            Ok(Ok(Reply::Answer(value))) => break Some(serde_json::from_value(value).map_err(GateError::crashed)),
            Ok(Ok(Reply::Error(error))) => break Some(Err(error)),
            Err(RecvTimeoutError::Timeout) => {}
            Ok(Err(_)) | Err(RecvTimeoutError::Disconnected) => break None,
        }
    };
    drop(input);
    let status = child.wait().map_err(GateError::crashed)?;
    answer.unwrap_or_else(|| {
        let said = last_words.join().unwrap_or_default();
        let cause = format!("it ended with {status} before answering\n{}", String::from_utf8_lossy(&said));
        Err(GateError::Crashed(cause.trim_end().into()))
    })
}

fn gate_process(withheld: &[String]) -> Result<Command> {
    let own = env::current_exe().map_err(GateError::crashed)?;
    // The link still leads to this very program after an upgrade has replaced its file in mid-run.
    let mut command = Command::new(if cfg!(target_os = "linux") { Path::new("/proc/self/exe") } else { &own });
    command.arg0(&own);
    // In a group of its own, Ctrl-C reaches it as a cancellation and is not taken for a crash.
    command.arg(SUBCOMMAND).process_group(0).stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
    let names = env::vars_os().filter_map(|(name, _)| name.into_string().ok());
    for name in names.filter(|name| is_account_variable(name) || withheld.contains(name)) {
        command.env_remove(name);
    }
    Ok(command)
}
