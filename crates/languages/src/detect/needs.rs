//! What a component's tools read, need and leave behind.

use std::collections::BTreeSet;

use proofrun_config::Component;

use super::components::ecosystem_of;
use super::folder::{Tree, split};
use super::{ECOSYSTEMS, Ecosystem};
use crate::Files;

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
    pub fn of(component: &Component, files: &dyn Files) -> Self {
        let tree = Tree::new(files);
        let folder = tree.folder(&component.path);
        let test = component.test.as_deref();
        let ecosystem = ecosystem_of(&folder, test);
        let commands = ecosystem.map(|ecosystem| {
            // The detected test command is not one that the user gave.
            let detected = ecosystem.commands(&folder, None);
            if detected.test.as_deref() == test { detected } else { ecosystem.commands(&folder, test) }
        });
        let commands = commands.unwrap_or_default();

        // A workspace's manifests are above its members, and its members' are below it.
        let above = folder.upwards().skip(1).flat_map(|above| {
            above.files().filter(|name| !name.contains('/')).map(move |name| format!("{}{name}", above.prefix))
        });
        let is_own = |path: &String| {
            ECOSYSTEMS
                .iter()
                .any(|known| ecosystem.is_none_or(|own| own.name() == known.name()) && installs(*known, path))
        };
        let below = folder.files().map(|name| component.join(name)).filter(|path| is_manifest(path));
        let manifests: BTreeSet<_> = above.filter(is_own).chain(below).collect();

        let present = ECOSYSTEMS.into_iter().filter(|known| {
            ecosystem.is_some_and(|own| own.name() == known.name())
                || manifests.iter().any(|path| installs(*known, path))
        });
        let mut outputs: Vec<_> = present.flat_map(|known| known.outputs(&folder)).collect();
        let report = component.report.iter().filter(|report| *report != "-");
        outputs.extend(report.map(|report| format!("/{}", component.join(report))));

        let (borrowable, installed) = commands.borrowable.map_or_else(Default::default, |(name, files)| {
            (vec![component.join(name)], files.iter().map(|file| component.join(&format!("{name}/{file}"))).collect())
        });
        Self {
            manifests: manifests.into_iter().collect(),
            borrowable,
            installed,
            prepare: commands.prepare,
            programs: programs(component),
            outputs,
        }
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

fn installs(ecosystem: &dyn Ecosystem, path: &str) -> bool {
    let (folder, name) = split(path);
    let listed = ecosystem.name() == "python" && split(folder).1 == "requirements" && name.ends_with(".txt");
    listed || ecosystem.is_manifest(name) || ecosystem.lock_files().contains(&name)
}

/// Whether a file says what `prepare` installs. Lock files do.
pub fn is_manifest(path: &str) -> bool {
    ECOSYSTEMS.iter().any(|ecosystem| installs(*ecosystem, path))
}

pub fn is_lock_file(path: &str) -> bool {
    let name = split(path).1;
    matches!(
        name,
        "Gemfile.lock" | "composer.lock" | "mix.lock" | "packages.lock.json" | "gradle.lockfile" | "deno.lock"
    ) || ECOSYSTEMS.iter().any(|ecosystem| ecosystem.lock_files().contains(&name))
}
