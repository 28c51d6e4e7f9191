//! Says where each of a component's commands came from.

use proofrun_config::{Component, REPO_FILE, RepoConfig};

use super::components::{ecosystem_of, test_target};
use crate::Files;

#[derive(Debug, PartialEq, Eq)]
pub struct Origin {
    /// Its key in `proofrun.toml`.
    pub key: &'static str,
    pub command: String,
    /// Such as `from tox.ini`.
    pub source: String,
}

/// `component` is one that [`crate::detect`] gave for these files and this configuration.
pub fn origins(files: &Files, config: &RepoConfig, component: &Component) -> Vec<Origin> {
    let folder = files.folder(&component.path);
    let given = config.components.iter().find(|given| given.name == component.name).cloned().unwrap_or_default();
    let ecosystem = ecosystem_of(&folder, component.test.as_deref());
    let found = ecosystem.map(|ecosystem| ecosystem.commands(&folder, None)).unwrap_or_default();
    let manifest = folder.files().find(|name| !name.contains('/') && ecosystem.is_some_and(|it| it.is_manifest(name)));
    let origin = |((key, command), (_, given)): ((&'static str, Option<String>), (_, Option<String>))| {
        let command = command?;
        let is_detected = key != "test" || found.component.test.as_ref() == Some(&command);
        let source = match found.sources.iter().find(|(own, _)| *own == key) {
            _ if given.is_some() => format!("from {REPO_FILE}"),
            Some((_, file)) if is_detected => format!("from {file}"),
            _ => match test_target(&folder).filter(|(_, target)| *target == command) {
                Some((file, _)) => format!("from {}", component.join(file)),
                None => format!("usual for {}", manifest.map_or("these tests".into(), |name| component.join(name))),
            },
        };
        Some(Origin { key, command, source })
    };
    commands(component.clone()).into_iter().zip(commands(given)).filter_map(origin).collect()
}

fn commands(
    Component { prepare, build, test, typecheck, lint, format, .. }: Component,
) -> [(&'static str, Option<String>); 6] {
    [
        ("prepare", prepare),
        ("build", build),
        ("test", test),
        ("typecheck", typecheck),
        ("lint", lint),
        ("format", format),
    ]
}
