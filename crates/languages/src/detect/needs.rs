//! What a component's tools read, need and leave behind.

use std::collections::BTreeSet;

use proofrun_config::Component;

use super::components::ecosystem_of;
use super::folder::split;
use super::manifests::{has_install_script, is_installer, is_manifest};
use crate::{Ecosystem, Files};

/// Paths are from the repository's root.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Needs {
    /// Its manifests and lock files. `prepare` runs again when one changes, and borrowing ends.
    pub manifests: Vec<String>,
    /// Installed folders, such as `.venv`, that the user's checkout can lend where a detected `prepare` fails. Empty if
    /// borrowing cannot stand in for it.
    pub borrowable: Vec<String>,
    /// Files in `borrowable` that its commands use. A checkout that lacks one has nothing worth borrowing.
    pub installed: Vec<String>,
    /// The `prepare` that these files call for, whatever is configured. A change that adds a first dependency has one
    /// where its base had none.
    pub prepare: Option<String>,
    /// Programs that its commands look for on `PATH`.
    pub programs: Vec<String>,
    /// Patterns, as in `.gitignore`, for what its tools write into the tree. They are never part of a change.
    pub outputs: Vec<String>,
}

impl Needs {
    pub fn of(component: &Component, files: &Files) -> Self {
        let folder = files.folder(&component.path);
        let test = component.test.as_deref();
        let ecosystem = ecosystem_of(&folder, test);
        let commands = ecosystem.map(|ecosystem| {
            // The detected test command is not one that the user gave.
            let detected = ecosystem.commands(&folder, None);
            if detected.component.test.as_deref() == test { detected } else { ecosystem.commands(&folder, test) }
        });
        let commands = commands.unwrap_or_default();

        // A workspace's manifests are above its members, and its members' are below it.
        let above = folder.upwards().skip(1).flat_map(|above| {
            above.files().filter(|name| !name.contains('/')).map(move |name| format!("{}{name}", above.prefix))
        });
        let is_own = |path: &String| ecosystem.map_or_else(|| is_manifest(path), |own| own.installs_from(path));
        let below = folder.files().map(|name| component.join(name)).filter(|path| is_manifest(path));
        let manifests: BTreeSet<_> = above.filter(is_own).chain(below).collect();

        let present = Ecosystem::all().filter(|known| {
            ecosystem.is_some_and(|own| own.name == known.name)
                || manifests.iter().any(|path| known.installs_from(path))
        });
        let mut outputs: Vec<_> =
            present.filter_map(|known| known.projects.outputs).flat_map(|of| of(&folder)).collect();
        let report = component.report.iter().filter(|report| *report != "-");
        outputs.extend(report.map(|report| format!("/{}", component.join(report))));

        let (borrowable, installed) = commands.borrowable.map_or_else(Default::default, |(name, files)| {
            (vec![component.join(name)], files.iter().map(|file| component.join(&format!("{name}/{file}"))).collect())
        });
        Self {
            manifests: manifests.into_iter().collect(),
            borrowable,
            installed,
            prepare: commands.component.prepare,
            programs: programs(component),
            outputs,
        }
    }

    /// Those that its manifests are for.
    pub fn ecosystems(&self) -> impl Iterator<Item = &'static Ecosystem> {
        Ecosystem::all().filter(|ecosystem| self.manifests.iter().any(|path| ecosystem.installs_from(path)))
    }

    /// Whether the component's `prepare` is a known package manager, and no manifest gives it a script to run.
    pub fn only_installs(&self, component: &Component, files: &Files) -> bool {
        let has_script = |path: &String| {
            let (folder, name) = split(path);
            has_install_script(name, || files.folder(folder).data(name))
        };
        let is_known = |line: &String| self.prepare.as_ref() == Some(line) || is_installer(line);
        component.prepare.as_ref().is_some_and(is_known) && !self.manifests.iter().any(has_script)
    }

    /// Whether the component's runner compiles what it tests, so that the tests need no `build`.
    pub fn compiles(&self, component: &Component) -> bool {
        let test = component.test.as_deref().unwrap_or_default();
        let is_wrapped = ["make", "just", "./"].iter().any(|wrapper| test.starts_with(wrapper));
        let names =
            self.manifests.iter().filter_map(|path| component.relative(path)).filter(|name| !name.contains('/'));
        let mut wrapped = names.filter(|_| is_wrapped);
        Ecosystem::list(|it| it.runners.compiling).any(|runner| test.contains(runner))
            || wrapped.any(|name| Ecosystem::all().any(|it| it.compiles() && it.is_manifest(name)))
    }
}

/// The program that each command starts with, unless `prepare` may be what installs it.
fn programs(component: &Component) -> Vec<String> {
    let checks = [&component.build, &component.test, &component.typecheck, &component.lint];
    let commands = checks.into_iter().flatten().filter(|_| component.prepare.is_none()).chain(&component.prepare);
    let first_words =
        commands.filter_map(|command| regex!(r"^\s*(?:\w+=\S* +)*([a-z][\w+-]*)(?: |$)").captures(command));
    let shell_word = regex!(
        "^(case|cd|command|echo|eval|exec|exit|export|false|for|if|printf|set|source|test|trap|true|ulimit|umask|unset|until|while)$"
    );
    let names: BTreeSet<_> =
        first_words.map(|found| found[1].to_owned()).filter(|word| !shell_word.is_match(word)).collect();
    names.into_iter().collect()
}
