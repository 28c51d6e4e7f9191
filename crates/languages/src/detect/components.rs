//! Finds the projects in a tree, and fills in what a configured component leaves out.

use std::collections::BTreeSet;

use proofrun_config::{Component, RepoConfig};

use super::Detected;
use super::folder::{Folder, may_be_project, split};
use crate::{Ecosystem, Files};

#[derive(Debug, thiserror::Error)]
pub enum DetectError {
    #[error(
        "no test command was found; pass `--test COMMAND`, set `test` for a [[component]] in proofrun.toml, or have your agent draft that with `proofrun init --agent`"
    )]
    NoTests,
}

/// The configured components with what they leave out filled in, or all that are found if none is configured.
///
/// In the result a command is `None` if it is off or there is none, never empty. `test` is the `--test` flag, which
/// becomes the test command at the repository's root.
pub fn detect(tree: &Files, config: &RepoConfig, test: Option<&str>) -> Result<Vec<Component>, DetectError> {
    let mut components = config.components.iter().map(|given| complete(tree, given.clone())).collect::<Vec<_>>();
    if components.is_empty() {
        components = discover(tree);
    }
    if let Some(test) = test.filter(|test| !test.trim().is_empty()) {
        let root = tree.folder(".");
        let kind = |test: Option<&str>| ecosystem_of(&root, test).map(|ecosystem| ecosystem.name);
        let at_root = components.iter().enumerate().filter(|(_, component)| component.path == ".");
        let position =
            at_root.min_by_key(|(_, known)| kind(known.test.as_deref()) != kind(Some(test))).map(|(at, _)| at);
        let name = position.map_or_else(|| unused_name(&components, "root", "tests"), |at| components[at].name.clone());
        let given = config.components.iter().find(|given| given.name == name).cloned();
        let given = given.unwrap_or(Component { name, path: ".".into(), ..Component::default() });
        let component = complete(tree, Component { test: Some(test.into()), ..given });
        match position {
            Some(at) => components[at] = component,
            None => components.insert(0, component),
        }
    }
    if components.iter().any(|component| component.test.is_some()) { Ok(components) } else { Err(DetectError::NoTests) }
}

pub(super) fn complete(tree: &Files, given: Component) -> Component {
    let folder = tree.folder(&given.path);
    let test = given.test.as_deref().filter(|test| !test.trim().is_empty());
    let ecosystem = ecosystem_of(&folder, test);
    let mut found = ecosystem.map(|ecosystem| ecosystem.commands(&folder, test)).unwrap_or_default();
    if given.test.is_some() && given.test != found.component.test {
        found.component.report = None;
    }
    if let Some(amend) = ecosystem.and_then(|ecosystem| ecosystem.projects.with_other_prepare)
        && given.prepare.is_some()
        && given.prepare != found.component.prepare
    {
        amend(&mut found);
    }
    let found = found.component;
    let choose = |given: Option<String>, found| given.or(found).filter(|command| !command.trim().is_empty());
    Component {
        prepare_inputs: given.prepare_inputs.or(found.prepare_inputs.filter(|_| given.prepare.is_none())),
        prepare: choose(given.prepare, found.prepare),
        build: choose(given.build, found.build),
        test: choose(given.test, found.test.or_else(|| Some(test_target(&folder)?.1.into()))),
        report: choose(given.report, found.report),
        typecheck: choose(given.typecheck, found.typecheck),
        lint: choose(given.lint, found.lint),
        format: choose(given.format, found.format),
        ..given
    }
}

/// The ecosystem that a test command names, or else the likeliest of those in the folder.
pub(super) fn ecosystem_of(folder: &Folder, test: Option<&str>) -> Option<&'static Ecosystem> {
    let named: Vec<_> = Ecosystem::all().filter(|ecosystem| ecosystem.is_named_in(test.unwrap_or_default())).collect();
    let candidates = if named.is_empty() { Ecosystem::all().collect() } else { named.clone() };
    let rank = |ecosystem: &&Ecosystem| {
        let manifest = folder.files().any(|name| !name.contains('/') && ecosystem.is_manifest(name));
        // With no manifest, stray test files do not say what another tool's command needs.
        let tests = (manifest || test.is_none()) && ecosystem.commands(folder, None).has_tests;
        (!(manifest && tests), !manifest, !tests)
    };
    if let [only] = candidates[..] {
        return Some(only);
    }
    let best = candidates.into_iter().map(|ecosystem| (rank(&ecosystem), ecosystem)).min_by_key(|(rank, _)| *rank);
    best.filter(|(rank, _)| *rank != (true, true, true) || !named.is_empty()).map(|(_, ecosystem)| ecosystem)
}

fn discover(tree: &Files) -> Vec<Component> {
    let root = tree.folder(".");
    let mut projects: Vec<(Folder, &Ecosystem, Detected)> = Vec::new();
    for ecosystem in Ecosystem::all().filter(|ecosystem| !ecosystem.projects.manifests.is_empty()) {
        let manifests =
            root.files().map(split).filter(|(folder, name)| ecosystem.is_manifest(name) && may_be_project(folder));
        let prefixes: BTreeSet<_> = manifests.map(|(folder, _)| tree.folder(folder).prefix).collect();
        let mut outer: Vec<Folder> = Vec::new();
        for folder in prefixes.iter().map(|prefix| tree.folder(prefix.trim_end_matches('/'))) {
            if outer.iter().any(|outer| folder.prefix.starts_with(&outer.prefix) && ecosystem.covers(outer, &folder)) {
                continue;
            }
            let commands = ecosystem.commands(&folder, None);
            if commands.component.test.is_some() {
                outer.push(folder.clone());
                projects.push((folder, ecosystem, commands));
            }
        }
    }
    if !projects.iter().any(|(folder, _, commands)| folder.prefix.is_empty() && commands.has_tests) {
        let taken = |ecosystem: &&Ecosystem| projects.iter().any(|(_, known, _)| known.name == ecosystem.name);
        let bare = Ecosystem::all().filter(|ecosystem| !taken(ecosystem));
        let bare = bare.map(|ecosystem| (root.clone(), ecosystem, ecosystem.commands(&root, None)));
        let bare: Vec<_> =
            bare.filter(|(_, _, commands)| commands.has_tests && commands.component.test.is_some()).collect();
        projects.extend(bare);
    }
    // A project with no tests yet is where the first ones will go, unless another has some.
    if projects.iter().any(|(_, _, commands)| commands.has_tests) {
        projects.retain(|(folder, ecosystem, commands)| {
            commands.has_tests || folder.prefix.is_empty() && ecosystem.compiles()
        });
    }
    projects.sort_by(|left, right| left.0.prefix.cmp(&right.0.prefix));

    let mut components = Vec::new();
    for (folder, ecosystem, commands) in projects {
        let name = if folder.prefix.is_empty() { ecosystem.name } else { folder.path() };
        let name = unused_name(&components, name, ecosystem.name);
        components.push(Component { name, path: folder.path().into(), ..commands.component });
    }
    if let Some((_, test)) = test_target(&root).filter(|_| components.is_empty()) {
        let name = test.trim_end_matches(" test").into();
        components.push(Component { name, path: ".".into(), test: Some(test.into()), ..Component::default() });
    }
    components
}

/// The file that has a `test` target, and the command that runs it.
pub(super) fn test_target(folder: &Folder) -> Option<(&'static str, &'static str)> {
    let files = [("Makefile", "make test"), ("justfile", "just test"), ("Justfile", "just test")];
    files.into_iter().find(|(file, _)| regex!(r"(?m)^test *:([^=]|$)").is_match(&folder.text(file)))
}

fn unused_name(components: &[Component], name: &str, suffix: &str) -> String {
    let mut name = name.to_owned();
    while components.iter().any(|known| known.name == name) {
        name = format!("{name}-{suffix}");
    }
    name
}
