//! Finds the scripts that a tree's CI services run.

mod github;
mod jenkins;
mod yaml;

use std::sync::LazyLock;

use proofrun_languages::paths::name_of;
use regex::Regex;
use serde_json::Value;

use super::command::Command;
use super::context::{Context, Script};
use super::formats::{is_yaml, members, plain};
use super::reader::Reader;
use crate::{Change, Snapshot};

/// How the paths of the files start that [`yaml`] reads.
const OTHERS: &str = ".gitlab-ci.yml .circleci/config. .buildkite/ .woodpecker .azure-pipelines azure-pipelines .travis. .drone. \
    .cirrus. bitbucket-pipelines. appveyor. .appveyor. buildspec. .semaphore/";
const MAIN_BRANCHES: &[&str] = &["main", "master", "trunk", "develop", "dev"];
/// How many files may call or include, and jobs extend, one another.
const NESTING: usize = 4;

static EXPRESSION: LazyLock<Regex> = LazyLock::new(|| Regex::new(r"\$\{\{.*?\}\}").expect("the pattern is valid"));

fn is_workflow(path: &str) -> bool {
    let folders: Vec<&str> = path.split('/').collect();
    is_yaml(path) && matches!(folders[..], [".github" | ".gitea" | ".forgejo", "workflows", _])
}

fn is_jenkinsfile(path: &str) -> bool {
    name_of(path).starts_with("Jenkinsfile")
}

/// Whether a CI service starts from this file.
pub(crate) fn is_ci_file(path: &str) -> bool {
    let is_other = || is_yaml(path) && OTHERS.split_whitespace().any(|start| path.starts_with(start));
    is_workflow(path) || is_jenkinsfile(path) || is_other()
}

/// Whether the file may be a CI service's, or a shell script that one runs.
pub(super) fn may_configure(path: &str) -> bool {
    is_yaml(path) || is_ci_file(path) || path.ends_with("sh") || !name_of(path).contains('.')
}

/// The commands with which the base's CI and the change's check something. There are none if it edits no file of CI.
pub(super) fn checks(change: &Change) -> [Vec<Command>; 2] {
    if !change.paths.iter().any(|path| may_configure(path)) {
        return Default::default();
    }
    let files = change.base.paths().into_iter().filter(|path| is_ci_file(path));
    let before: String = files.filter_map(|path| change.base.text(path)).collect();
    [change.base, change.head].map(|tree| commands(tree, &before).into_iter().filter(|it| it.role.is_some()).collect())
}

/// `before` is the text of the base's CI files, where an unusual main branch is named.
pub(super) fn commands(tree: &dyn Snapshot, before: &str) -> Vec<Command> {
    let mut scripts = Vec::new();
    for path in tree.paths().into_iter().filter(|path| is_ci_file(path)) {
        let start = Context { files: vec![path.into()], shell: "-e", ..Context::default() };
        if is_workflow(path) {
            scripts.extend(github::scripts(tree, path, start, before));
        } else if is_jenkinsfile(path) {
            scripts.extend(jenkins::scripts(&tree.text(path).unwrap_or_default(), start));
        } else {
            scripts.extend(yaml::scripts(tree, path, start));
        }
    }
    Reader::new(tree).read(scripts, false)
}

/// A step's text as its shell gets it. What only the service knows is spelled `$VALUE`.
fn script(text: &str, context: &Context) -> Script {
    let text = format!("set {}\n{}", context.shell, EXPRESSION.replace_all(text, "$$VALUE"));
    Script { text, context: context.clone() }
}

fn variables(table: &Value) -> impl Iterator<Item = String> {
    members(table).map(|(name, value)| format!("{name}={}", plain(value)))
}
