//! A throwaway repository and home, sealed off from this machine's own settings, keys and agents.

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::process::{Command, Output, Stdio};
use std::{env, fs};

use serde_json::Value;

/// Agent programs that detection looks for. No folder on a stage's `PATH` offers one.
const AGENT_PROGRAMS: [&str; 5] = ["claude", "codex", "gemini", "opencode", "gh"];

/// What toolchains need to work and to reach their registries.
const INHERITED: [&str; 12] = [
    "LANG",
    "PROOFRUN_SANDBOX",
    "PIP_CERT",
    "PIP_INDEX_URL",
    "UV_DEFAULT_INDEX",
    "NODE_EXTRA_CA_CERTS",
    "REQUESTS_CA_BUNDLE",
    "SSL_CERT_DIR",
    "SSL_CERT_FILE",
    "HTTPS_PROXY",
    "NO_PROXY",
    "RUSTUP_TOOLCHAIN",
];

pub(crate) struct Stage {
    pub(crate) root: PathBuf,
    pub(crate) repo: PathBuf,
    /// The whole environment of every command.
    pub(crate) env: BTreeMap<String, OsString>,
    _folder: tempfile::TempDir,
}

impl Stage {
    /// An empty repository on the branch `main`.
    pub(crate) fn new() -> Self {
        let folder = tempfile::tempdir().unwrap();
        let root = folder.path().canonicalize().unwrap();
        let mut env: BTreeMap<_, _> =
            INHERITED.iter().filter_map(|name| Some((name.to_string(), env::var_os(name)?))).collect();
        for (name, default) in [("CARGO_HOME", ".cargo"), ("RUSTUP_HOME", ".rustup"), ("PYENV_ROOT", ".pyenv")] {
            env.insert(name.into(), env::var_os(name).unwrap_or(env::home_dir().unwrap().join(default).into()));
        }
        for name in ["state", "config", "cache", "data"] {
            env.insert(format!("XDG_{}_HOME", name.to_uppercase()), root.join(name).into());
        }
        env.insert("HOME".into(), root.join("home").into());
        env.insert("PATH".into(), path_without_agents(&root));
        env.insert("GIT_CONFIG_GLOBAL".into(), "/dev/null".into());
        env.insert("GIT_CONFIG_NOSYSTEM".into(), "1".into());
        let stage = Self { repo: root.join("repo"), root, env, _folder: folder };
        fs::create_dir(stage.root.join("home")).unwrap();
        fs::create_dir(&stage.repo).unwrap();
        stage.git(&["init", "-b", "main"]);
        stage.git(&["config", "user.name", "Test"]);
        stage.git(&["config", "user.email", "test@example.com"]);
        stage
    }

    /// Writes files into the repository's working tree.
    pub(crate) fn write(&self, files: &[(&str, &str)]) {
        for (name, text) in files {
            write_file(&self.repo.join(name), text);
        }
    }

    pub(crate) fn commit(&self, files: &[(&str, &str)]) {
        self.write(files);
        self.git(&["add", "-A"]);
        self.git(&["commit", "--allow-empty", "-m", "Change"]);
    }

    /// Replaces the user's `config.toml`.
    pub(crate) fn configure(&self, text: &str) {
        write_file(&self.root.join("config/proofrun/config.toml"), text);
    }

    /// Any program, set to run in the repository with the stage's environment.
    pub(crate) fn command(&self, program: impl AsRef<std::ffi::OsStr>) -> Command {
        let mut command = Command::new(program);
        command.current_dir(&self.repo).env_clear().envs(&self.env).stdin(Stdio::null());
        command
    }

    /// Runs git, which must succeed, and returns its output.
    #[track_caller]
    pub(crate) fn git(&self, args: &[&str]) -> String {
        Done::from(self.command("git").args(args).output().unwrap()).expect(0).stdout
    }

    pub(crate) fn proofrun_command(&self, args: &[&str]) -> Command {
        let mut command = self.command(env!("CARGO_BIN_EXE_proofrun"));
        command.args(args);
        command
    }

    pub(crate) fn proofrun(&self, args: &[&str]) -> Done {
        self.proofrun_command(args).output().unwrap().into()
    }
}

pub(crate) fn write_file(path: &Path, content: impl AsRef<[u8]>) {
    fs::create_dir_all(path.parent().unwrap()).unwrap();
    fs::write(path, content).unwrap();
}

/// This process's `PATH`, with each folder that holds an agent replaced by links to its other programs.
fn path_without_agents(root: &Path) -> OsString {
    let path = env::var_os("PATH").unwrap();
    let folders = env::split_paths(&path).enumerate().map(|(index, folder)| {
        if !AGENT_PROGRAMS.iter().any(|name| folder.join(name).exists()) {
            return folder;
        }
        let links = root.join(format!("path/{index}/bin"));
        fs::create_dir_all(&links).unwrap();
        for entry in fs::read_dir(&folder).unwrap().flatten() {
            if !AGENT_PROGRAMS.iter().any(|name| entry.file_name() == *name) {
                std::os::unix::fs::symlink(entry.path(), links.join(entry.file_name())).unwrap();
            }
        }
        links
    });
    env::join_paths(folders).unwrap()
}

/// A finished command. A signal is its negated number.
#[derive(Debug)]
pub(crate) struct Done {
    pub(crate) code: i32,
    pub(crate) stdout: String,
    pub(crate) stderr: String,
}

impl From<Output> for Done {
    fn from(output: Output) -> Self {
        use std::os::unix::process::ExitStatusExt;
        Self {
            code: output.status.code().unwrap_or_else(|| -output.status.signal().unwrap()),
            stdout: String::from_utf8_lossy(&output.stdout).into(),
            stderr: String::from_utf8_lossy(&output.stderr).into(),
        }
    }
}

impl Done {
    #[track_caller]
    pub(crate) fn expect(self, code: i32) -> Self {
        assert_eq!(self.code, code, "\n--- stdout\n{}\n--- stderr\n{}", self.stdout, self.stderr);
        self
    }

    #[track_caller]
    pub(crate) fn json(&self) -> Value {
        serde_json::from_str(&self.stdout).unwrap_or_else(|error| panic!("{error}: {self:?}"))
    }
}
