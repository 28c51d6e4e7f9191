//! Starts git with a known environment, and collects what it says.

use std::ffi::OsStr;
use std::fs::File;
use std::io::{self, Read, Write};
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Command, Output, Stdio};
use std::sync::LazyLock;
use std::{env, thread};

use crate::{GitError, Result, path};

/// Set by git for its hooks, or by the user for other purposes. Each would point a call elsewhere or change its syntax.
const REDIRECTIONS: [&str; 17] = [
    "GIT_ALTERNATE_OBJECT_DIRECTORIES",
    "GIT_ATTR_SOURCE",
    "GIT_COMMON_DIR",
    "GIT_CONFIG",
    "GIT_DIR",
    "GIT_GLOB_PATHSPECS",
    "GIT_GRAFT_FILE",
    "GIT_ICASE_PATHSPECS",
    "GIT_IMPLICIT_WORK_TREE",
    "GIT_INDEX_FILE",
    "GIT_NAMESPACE",
    "GIT_NOGLOB_PATHSPECS",
    "GIT_OBJECT_DIRECTORY",
    "GIT_PREFIX",
    "GIT_QUARANTINE_PATH",
    "GIT_SHALLOW_FILE",
    "GIT_WORK_TREE",
];

/// By its whole path, git is started without a copy of this process being made first.
static PROGRAM: LazyLock<PathBuf> = LazyLock::new(|| which::which_global("git").unwrap_or_else(|_| "git".into()));

/// Enough for 5 million paths. No output is read past it.
const MAX_OUTPUT_BYTES: u64 = 1 << 30;

/// git with the user's configuration, less the hooks and anything that writes as a side effect.
pub fn as_user(dir: &Path) -> Command {
    let mut command = Command::new(&*PROGRAM);
    for name in REDIRECTIONS {
        command.env_remove(name);
    }
    command.envs([("GIT_OPTIONAL_LOCKS", "0"), ("GIT_NO_REPLACE_OBJECTS", "1")]);
    command.arg("-C").arg(dir).args(["-c", "core.hooksPath=/dev/null", "-c", "core.fsmonitor=false"]);
    command
}

/// git with no configuration but that of `git_dir`.
pub(crate) fn sealed(git_dir: &Path, dir: &Path) -> Command {
    let mut command = Command::new(&*PROGRAM);
    command.env_clear();
    for name in ["PATH", "TMPDIR", "DEVELOPER_DIR"] {
        command.envs(env::var_os(name).map(|value| (name, value)));
    }
    command.env("GIT_DIR", git_dir).env("GIT_CONFIG_GLOBAL", "/dev/null");
    command.envs([("GIT_CONFIG_NOSYSTEM", "1"), ("GIT_ATTR_NOSYSTEM", "1"), ("GIT_LITERAL_PATHSPECS", "1")]);
    // `-C` rather than a working directory, in which a relative entry of PATH could find an agent's `git`.
    command.arg("-C").arg(dir);
    // Ctrl-C is for proofrun to handle. It must not turn a quick git call into a failure.
    command.process_group(0);
    command
}

/// One git command, not yet run.
pub(crate) struct Call {
    pub(crate) command: Command,
    name: &'static str,
    input: Vec<u8>,
}

impl Call {
    /// `words` is the subcommand and its fixed options.
    pub(crate) fn new(mut command: Command, words: &'static str) -> Self {
        command.args(words.split(' ')).stdin(Stdio::null()).stdout(Stdio::piped()).stderr(Stdio::piped());
        Self { command, name: words, input: Vec::new() }
    }

    pub(crate) fn arg(self, arg: impl AsRef<OsStr>) -> Self {
        self.args([arg])
    }

    pub(crate) fn args(mut self, args: impl IntoIterator<Item = impl AsRef<OsStr>>) -> Self {
        self.command.args(args);
        self
    }

    pub(crate) fn env(mut self, name: &str, value: impl AsRef<OsStr>) -> Self {
        self.command.env(name, value);
        self
    }

    pub(crate) fn input(mut self, input: impl Into<Vec<u8>>) -> Self {
        self.input = input.into();
        self.command.stdin(Stdio::piped());
        self
    }

    pub(crate) fn input_file(mut self, file: File) -> Self {
        self.command.stdin(file);
        self
    }

    /// Shields the call from signals to proofrun's process group, so that it cannot die holding a lock.
    pub(crate) fn shielded(mut self) -> Self {
        self.command.process_group(0);
        self
    }

    pub(crate) fn bytes(self) -> Result<Vec<u8>> {
        let name = self.name;
        self.bytes_up_to(MAX_OUTPUT_BYTES)?.ok_or_else(|| GitError::unreadable(name))
    }

    /// `None` if there is more than `limit` to read.
    pub(crate) fn bytes_up_to(self, limit: u64) -> Result<Option<Vec<u8>>> {
        let name = self.name;
        match self.output(limit)? {
            output if output.stdout.len() as u64 > limit => Ok(None),
            output if output.status.success() => Ok(Some(output.stdout)),
            output => Err(failure(name, &output)),
        }
    }

    /// For output that may be too large to hold.
    pub(crate) fn write_to(mut self, file: &File) -> Result<()> {
        self.command.stdout(file.try_clone().map_err(GitError::NoGit)?);
        self.run()
    }

    pub(crate) fn run(self) -> Result<()> {
        self.bytes().map(drop)
    }

    /// The output, less its last line break.
    pub(crate) fn line(self) -> Result<String> {
        self.bytes().map(|bytes| line(&bytes))
    }

    /// As `line`, for the commands whose exit status 1 means "no".
    pub(crate) fn answer(self) -> Result<Option<String>> {
        let name = self.name;
        let output = self.output(MAX_OUTPUT_BYTES)?;
        match output.status.code() {
            Some(0) => Ok(Some(line(&output.stdout))),
            Some(1) => Ok(None),
            _ => Err(failure(name, &output)),
        }
    }

    /// The output, and whether the exit status was 0, for the commands that also have a result when it is 1.
    pub(crate) fn verdict(self) -> Result<(Vec<u8>, bool)> {
        let name = self.name;
        let output = self.output(MAX_OUTPUT_BYTES)?;
        match output.status.code() {
            Some(code @ (0 | 1)) if !output.stdout.is_empty() => Ok((output.stdout, code == 0)),
            _ => Err(failure(name, &output)),
        }
    }

    fn output(mut self, limit: u64) -> Result<Output> {
        let mut child = self.command.spawn().map_err(GitError::NoGit)?;
        let (stdin, stdout, stderr) = (child.stdin.take(), child.stdout.take(), child.stderr.take());
        let (stdout, stderr) = thread::scope(|scope| {
            if let Some(mut stdin) = stdin {
                // If git stops reading, its exit status says why.
                scope.spawn(move || stdin.write_all(&self.input));
            }
            let stderr = scope.spawn(|| -> io::Result<Vec<u8>> {
                let mut stderr = stderr;
                let head = read_up_to(stderr.as_mut(), 4096)?;
                stderr.map(|mut rest| io::copy(&mut rest, &mut io::sink())).transpose()?;
                Ok(head)
            });
            // Closing the pipe ends a git that has more to say than the limit.
            let stdout = read_up_to(stdout, limit + 1);
            (stdout, stderr.join().ok().and_then(io::Result::ok).unwrap_or_default())
        });
        let status = child.wait().map_err(GitError::NoGit)?;
        Ok(Output { status, stdout: stdout.map_err(GitError::NoGit)?, stderr })
    }
}

fn read_up_to(pipe: Option<impl Read>, limit: u64) -> io::Result<Vec<u8>> {
    let mut bytes = Vec::new();
    pipe.map(|pipe| pipe.take(limit).read_to_end(&mut bytes)).transpose()?;
    Ok(bytes)
}

fn line(bytes: &[u8]) -> String {
    path::decode(bytes.strip_suffix(b"\n").unwrap_or(bytes))
}

fn failure(words: &str, output: &Output) -> GitError {
    let said = String::from_utf8_lossy(&output.stderr);
    let said = said.trim().trim_start_matches("fatal: ");
    let detail = if said.is_empty() { output.status.to_string() } else { said.to_owned() };
    GitError::Failed { command: words.split(' ').next().unwrap_or(words).to_owned(), detail }
}
