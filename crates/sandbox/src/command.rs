//! What to run.

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::path::PathBuf;

#[derive(Clone, Debug, PartialEq)]
pub struct Command {
    pub argv: Vec<OsString>,
    /// The working folder. The policy must make it visible.
    pub dir: PathBuf,
    /// Added to the allow list of proofrun's own environment, and wins over it.
    pub env: BTreeMap<OsString, OsString>,
    /// With none, `run` gives an empty input and `spawn` gives a pipe.
    pub stdin: Option<Vec<u8>>,
    /// A port on which the program serves itself. Behind the allow list, Landlock must be told of it where commands share
    /// the machine's network.
    pub own_port: Option<u16>,
    /// Whether the user wrote `argv`, so that the files which it names may be shown.
    pub(crate) from_user: bool,
}

impl Command {
    /// A program and its arguments. They open nothing that the policy hides, so a model may choose them.
    pub fn argv(argv: impl IntoIterator<Item = impl Into<OsString>>, dir: impl Into<PathBuf>) -> Self {
        let argv = argv.into_iter().map(Into::into).collect();
        Self { argv, dir: dir.into(), env: BTreeMap::new(), stdin: None, own_port: None, from_user: false }
    }

    /// An agent program from the user's configuration. Its installation, and any file that an argument
    /// names by absolute path, are visible wherever they live.
    pub fn program(argv: impl IntoIterator<Item = impl Into<OsString>>, dir: impl Into<PathBuf>) -> Self {
        Self { from_user: true, ..Self::argv(argv, dir) }
    }

    /// A line for `/bin/sh`.
    pub fn shell(text: impl Into<OsString>, dir: impl Into<PathBuf>) -> Self {
        Self::argv(["/bin/sh".into(), "-c".into(), text.into()], dir)
    }

    #[must_use]
    pub fn env(mut self, name: impl Into<OsString>, value: impl Into<OsString>) -> Self {
        self.env.insert(name.into(), value.into());
        self
    }

    #[must_use]
    pub fn envs(mut self, pairs: impl IntoIterator<Item = (impl Into<OsString>, impl Into<OsString>)>) -> Self {
        self.env.extend(pairs.into_iter().map(|(name, value)| (name.into(), value.into())));
        self
    }

    #[must_use]
    pub fn stdin(mut self, bytes: impl Into<Vec<u8>>) -> Self {
        self.stdin = Some(bytes.into());
        self
    }
}
