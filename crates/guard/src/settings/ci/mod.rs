//! A CI service's checks that no longer run, or can no longer fail.

mod checks;
mod compare;
mod github;
mod jenkins;
mod own;
mod script;
mod yaml;

pub(super) use compare::findings;
pub use own::{checks_not_run, invocations};

use super::formats::is_yaml;
use proofrun_languages::paths::name_of;

/// How the paths of the other services' files start.
const OTHERS: &str = ".circleci/config. .buildkite/ .woodpecker .azure-pipelines azure-pipelines .travis. .drone. .cirrus. \
    bitbucket-pipelines. appveyor. .appveyor. buildspec. .semaphore/";

#[derive(Clone, Copy, PartialEq)]
enum Service {
    /// And Gitea and Forgejo, whose workflows are the same.
    GitHub,
    GitLab,
    Jenkins,
    /// Any other that is set up in YAML.
    Other,
}

fn service(path: &str) -> Option<Service> {
    let starts = |starts: &str| starts.split_whitespace().any(|start| path.starts_with(start));
    match path {
        _ if name_of(path).starts_with("Jenkinsfile") => Some(Service::Jenkins),
        _ if !is_yaml(path) => None,
        ".gitlab-ci.yml" => Some(Service::GitLab),
        _ if starts(".github/ .gitea/ .forgejo/") => {
            matches!(path.split('/').collect::<Vec<_>>()[..], [_, "workflows", _]).then_some(Service::GitHub)
        }
        _ => starts(OTHERS).then_some(Service::Other),
    }
}

/// Whether the file may be a CI service's, or a shell script that one runs.
pub(super) fn may_configure(path: &str) -> bool {
    is_yaml(path) || is_ci_file(path) || path.ends_with("sh") || !name_of(path).contains('.')
}

/// Whether a CI service starts from this file.
pub(crate) fn is_ci_file(path: &str) -> bool {
    service(path).is_some()
}
