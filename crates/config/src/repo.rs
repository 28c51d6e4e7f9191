//! `proofrun.toml`: how a repository is built and tested.

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};

use crate::{ConfigError, LimitOverrides, is_account_variable};

pub const REPO_FILE: &str = "proofrun.toml";

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(default, deny_unknown_fields)]
pub struct RepoConfig {
    /// Whose receipts `verify` accepts, as `proofrun key` prints them.
    pub trusted_keys: Vec<String>,
    /// The subject of each commit, with `{title}` standing for its unit's title.
    pub commit_message: Option<String>,
    /// Whether the proof layer's findings block a change, and its being blind too.
    pub require_proof: bool,
    /// The parts of the repository. With none, they are detected.
    #[serde(rename = "component")]
    pub components: Vec<Component>,
    /// The bounds of each run.
    pub limits: LimitOverrides,
}

/// A part of a repository with its own commands. A command that is left out is detected, and an empty one is off.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(deny_unknown_fields)]
pub struct Component {
    /// What findings and receipts call it.
    pub name: String,
    /// From the repository's root, with `/` between folders. The root itself is `.`.
    #[serde(default = "root")]
    pub path: String,
    /// Installs its dependencies. On a change, it reaches only the base's registries and `[sandbox] hosts`. Like the other commands, a shell runs it in `path`.
    pub prepare: Option<String>,
    /// The files, folders and globs that `prepare` depends on, from `path`, besides manifests and lock files. A change
    /// that touches none of them reuses what the base installed.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub prepare_inputs: Option<Vec<String>>,
    /// Builds it before its tests run.
    pub build: Option<String>,
    /// Runs all its tests.
    pub test: Option<String>,
    /// The JUnit XML or TAP that `test` writes: a path or glob from `path`, or `-` for its output.
    pub report: Option<String>,
    /// Checks its types.
    pub typecheck: Option<String>,
    /// Lints it.
    pub lint: Option<String>,
    /// Formats it. Only the edits to changed files are kept.
    pub format: Option<String>,
    /// Variables that are passed through to the commands; never an account token or a model's key.
    #[serde(default)]
    pub env: Vec<String>,
    /// Ignored files that the tests need, from `path`. They are never committed.
    #[serde(default)]
    pub copy: Vec<String>,
    /// `host` lets the tests reach this machine's servers and the internet. By default they have a loopback of their own.
    #[serde(default)]
    pub network: Network,
    /// Its tests share something, so they never run twice at once.
    #[serde(default)]
    pub exclusive: bool,
    /// Tests whose failure is excused when a rerun passes.
    #[serde(default)]
    pub flaky: Vec<String>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(test, derive(schemars::JsonSchema))]
#[serde(rename_all = "kebab-case")]
pub enum Network {
    /// A loopback of the command's own.
    #[default]
    Private,
    Host,
}

fn root() -> String {
    ".".into()
}

impl RepoConfig {
    pub fn parse(bytes: &[u8]) -> Result<Self, ConfigError> {
        crate::error::parse(REPO_FILE, bytes, Self::check)
    }

    fn check(&mut self) -> Result<(), String> {
        let mut names = BTreeSet::new();
        for component in &mut self.components {
            if component.name.trim().is_empty() || !names.insert(component.name.clone()) {
                return Err(format!("each component needs a name of its own, and `{}` is not one", component.name));
            }
            component.check().map_err(|problem| format!("component `{}`: {problem}", component.name))?;
        }
        self.limits.check()
    }
}

impl Component {
    fn check(&mut self) -> Result<(), String> {
        self.path = inside("path", &self.path)?;
        if let Some(report) = self.report.as_mut().filter(|report| !report.trim().is_empty()) {
            *report = inside("report", report)?;
        }
        for input in self.prepare_inputs.iter_mut().flatten() {
            // From here on, it is from the repository's root.
            let mut folder: Vec<_> = self.path.split('/').filter(|part| *part != ".").collect();
            let mut rest = input.trim();
            while let Some(below) = rest.strip_prefix("../").filter(|_| folder.pop().is_some()) {
                rest = below;
            }
            let rest = inside("prepare_inputs", rest)?;
            *input = folder.into_iter().chain(Some(&*rest).filter(|rest| *rest != ".")).collect::<Vec<_>>().join("/");
            input.extend(input.is_empty().then_some('.'));
        }
        for file in &mut self.copy {
            *file = inside("copy", file)?;
        }
        match self.env.iter().find(|name| is_account_variable(name)) {
            Some(name) => Err(format!(
                "{name} holds an account token or a model's key, which never reaches the project's commands; remove it from `env`"
            )),
            None => Ok(()),
        }
    }

    /// The part of a repository path below this component, if it is inside it.
    pub fn relative<'a>(&self, path: &'a str) -> Option<&'a str> {
        if self.path == "." { Some(path) } else { path.strip_prefix(&self.path)?.strip_prefix('/') }
    }

    /// The repository path of a path given from this component's folder.
    pub fn join(&self, path: &str) -> String {
        if self.path == "." { path.into() } else { format!("{}/{path}", self.path) }
    }
}

/// Spells a path one way, and refuses one that leaves the repository.
fn inside(key: &str, path: &str) -> Result<String, String> {
    let parts: Vec<_> = path.trim().split(['/', '\\']).filter(|part| !matches!(*part, "" | ".")).collect();
    if path.trim().starts_with(['/', '\\', '~']) || parts.contains(&"..") {
        return Err(format!(
            "`{key}` names {path}, which is outside the repository; give a relative path without `..`"
        ));
    }
    Ok(if parts.is_empty() { root() } else { parts.join("/") })
}
