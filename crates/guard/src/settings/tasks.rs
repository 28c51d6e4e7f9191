//! Finds the named commands of one folder: scripts of `package.json`, targets of a Makefile, and their kin.

use std::collections::{BTreeMap, HashMap};

use serde_json::Value;

use super::commands::{Step, options, steps};
use super::formats::parse;
use super::setting::Setting;
use super::tools::{Role, Tool};
use crate::Snapshot;
use crate::trace::{join, name_of};

pub(super) const MAKEFILES: &[&str] = &["GNUmakefile", "makefile", "Makefile", "justfile", "Justfile"];
/// How many tasks may call one another.
pub(super) const NESTING: usize = 4;
/// Words in the name of a task that is for a person at work, and is no check.
const BY_HAND: &[&str] = &[
    "watch",
    "update",
    "fix",
    "debug",
    "dev",
    "snapshot",
    "snapshots",
    "ui",
    "only",
    "fast",
    "quick",
    "install",
    "clean",
];

/// A command that has a name, with the tasks that it calls read in their place.
pub(super) struct Task {
    pub(super) file: String,
    pub(super) name: String,
    /// As it is written.
    pub(super) text: String,
    pub(super) steps: Vec<Step>,
}

impl Task {
    /// Each tool that it starts, with the settings that it gives it.
    pub(super) fn tools(&self) -> Vec<(Tool, Vec<Setting>)> {
        let lints = matches!(self.role(), Some(Role::Lint | Role::Types));
        let started = |step: &Step| match step.tools(&self.file) {
            known
                if known.is_empty()
                    && !step.is_inert()
                    && (lints || step.script().is_some_and(|script| script.contains("lint"))) =>
            {
                vec![(Tool::Linter, options(Tool::Linter, step.arguments(), &self.file))]
            }
            known => known,
        };
        self.steps.iter().flat_map(started).collect()
    }

    /// What its name says that it checks.
    pub(super) fn role(&self) -> Option<Role> {
        let name = self.name.to_lowercase();
        let words: Vec<&str> = name.split(|c: char| !c.is_alphanumeric()).collect();
        let has = |wanted: &[&str]| words.iter().any(|word| wanted.contains(word));
        match () {
            () if has(BY_HAND) => None,
            () if has(&["typecheck", "types", "type", "tsc", "mypy", "typing"]) => Some(Role::Types),
            () if has(&["lint", "clippy", "vet", "eslint", "ruff"]) => Some(Role::Lint),
            () if has(&["test", "tests", "testenv", "runtests", "unit", "cov", "coverage"]) => Some(Role::Test),
            () => has(&["check", "verify", "ci"]).then_some(Role::Aid),
        }
    }
}

/// A task's file and name, and each line of it that a shell runs.
pub(super) type Recipes = BTreeMap<(String, String), Vec<String>>;

pub(super) fn tasks(tree: &dyn Snapshot, folder: &str, scripts: &[&String]) -> Vec<Task> {
    let recipes = recipes(tree, folder, scripts);
    let task = |((file, name), lines): (&(String, String), &Vec<String>)| Task {
        file: file.clone(),
        name: name.clone(),
        text: lines.join("; ").chars().take(200).collect(),
        steps: expand(&recipes, lines.iter().flat_map(|line| steps(line)).collect(), NESTING),
    };
    recipes.iter().map(task).collect()
}

pub(super) fn recipes(tree: &dyn Snapshot, folder: &str, scripts: &[&String]) -> Recipes {
    let mut recipes = Recipes::new();
    let read = |name: &str| {
        let path = join(folder, name);
        tree.text(&path).and_then(|text| parse(name, &text)).map(|whole| (path, whole))
    };
    let text = |value: &Value| value.as_str().map(String::from);
    if let Some((path, whole)) = read("package.json") {
        let all = &whole["scripts"];
        for name in all.as_object().into_iter().flat_map(|scripts| scripts.keys()) {
            let around = ["pre", "", "post"].iter().filter_map(|when| text(&all[format!("{when}{name}")]));
            recipes.insert((path.clone(), name.clone()), around.collect());
        }
    }
    if let Some((path, whole)) = read("proofrun.toml") {
        for component in whole["component"].as_array().into_iter().flatten() {
            for check in ["test", "lint", "typecheck"] {
                let name = format!("{check} of {}", component["name"].as_str().unwrap_or_default());
                recipes.extend(text(&component[check]).map(|command| ((path.clone(), name), vec![command])));
            }
        }
    }
    if let Some((path, whole)) = read("tox.ini") {
        for (name, section) in whole.as_object().into_iter().flatten().filter(|(name, _)| name.starts_with("testenv")) {
            let ignores = text(&section["ignore_outcome"]).is_some_and(|value| value.eq_ignore_ascii_case("true"));
            let commands = text(&section["commands"]).unwrap_or_default().replace("\\\n", " ");
            recipes.insert(
                (path.clone(), name.clone()),
                commands.lines().map(|line| recipe_line(line, ignores)).collect(),
            );
        }
    }
    for path in MAKEFILES.iter().map(|name| join(folder, name)) {
        recipes.extend(tree.text(&path).into_iter().flat_map(|text| targets(&text, &path)));
    }
    for path in scripts {
        let name = name_of(path);
        recipes.extend(tree.text(path).map(|text| (((*path).clone(), name.to_owned()), vec![text])));
    }
    recipes
}

/// To make and tox, a line that starts with a dash may fail.
fn recipe_line(line: &str, ignores: bool) -> String {
    let command = line.trim_start_matches(['@', '-', '+', ' ', '\t']);
    if ignores || line[..line.len() - command.len()].contains('-') {
        format!("{command} || true")
    } else {
        command.into()
    }
}

fn targets(text: &str, path: &str) -> Recipes {
    let text = text.replace("\\\n", " ");
    let mut variables = HashMap::from([("MAKE".to_owned(), "make".to_owned())]);
    let indented = |line: &str| line.starts_with([' ', '\t']);
    for (name, value) in text.lines().filter(|line| !indented(line)).filter_map(|line| line.split_once('=')) {
        let known = variables
            .entry(name.trim_end_matches([':', '?', '+', ' ']).trim_start_matches("export ").into())
            .or_default();
        *known = format!("{} {value}", if name.ends_with('+') { known.as_str() } else { "" }).trim().to_owned();
    }
    let filled = |line: &str| {
        let once = |line: String| {
            variables.iter().fold(line, |line, (name, value)| {
                line.replace(&format!("$({name})"), value).replace(&format!("${{{name}}}"), value)
            })
        };
        (0..2).fold(line.to_owned(), |line, _| if line.contains('$') && line.len() < 2000 { once(line) } else { line })
    };
    let by_flag = variables
        .get("MAKEFLAGS")
        .is_some_and(|flags| flags.split_whitespace().any(|flag| ["-i", "--ignore-errors"].contains(&flag)));
    let ignored = text.lines().find_map(|line| line.strip_prefix(".IGNORE:"));
    let (mut recipes, mut current) = (Recipes::new(), Vec::new());
    for line in text.lines().filter(|line| !line.trim().is_empty() && !line.trim_start().starts_with('#')) {
        let rule = line
            .split_once(':')
            .filter(|(names, rest)| !indented(line) && !names.contains('=') && !rest.starts_with('='));
        let lines = match rule {
            Some((names, needs)) => {
                current = names.split_whitespace().filter(|name| !name.starts_with('.')).collect();
                let (needs, inline) = needs
                    .split('#')
                    .next()
                    .and_then(|needs| needs.split_once(';'))
                    .unwrap_or((needs.split('#').next().unwrap_or(needs), ""));
                filled(needs)
                    .split_whitespace()
                    .map(|need| format!("make {need}"))
                    .chain((!inline.is_empty()).then(|| filled(inline)))
                    .collect()
            }
            None if indented(line) => vec![filled(line)],
            None => Vec::new(),
        };
        for name in &current {
            let ignores = by_flag
                || ignored.is_some_and(|names| {
                    names.trim().is_empty() || names.split_whitespace().any(|ignored| ignored == *name)
                });
            recipes
                .entry((path.into(), (*name).into()))
                .or_default()
                .extend(lines.iter().map(|line| recipe_line(line, ignores)));
        }
    }
    recipes
}

pub(super) fn expand(recipes: &Recipes, own: Vec<Step>, room: usize) -> Vec<Step> {
    let mut found = Vec::new();
    for mut step in own {
        let is_make = step.program().first().is_some_and(|name| name == "make");
        step.counts &= !(is_make
            && step.words.iter().any(|word| ["-i", "--ignore-errors", "-n", "--dry-run"].contains(&word.as_str())));
        let (names, extra) = step
            .program()
            .split_at(step.program().iter().position(|word| word == "--").unwrap_or(step.program().len()));
        let home: &[&str] = match names.first().map(String::as_str) {
            Some("bun") if names.get(1).is_some_and(|verb| verb == "test") => &[],
            Some("npm" | "pnpm" | "yarn" | "bun" | "run-s" | "run-p" | "npm-run-all" | "concurrently") => {
                &["package.json"]
            }
            Some("node") if names.iter().any(|word| word == "--run") => &["package.json"],
            Some("make" | "just") => MAKEFILES,
            _ => &[],
        };
        let is_called = |name: &str| {
            let fits = |word: &str| {
                word == name
                    || word.split_once('*').is_some_and(|(start, _)| !start.is_empty() && name.starts_with(start))
            };
            names[1..].iter().any(|word| fits(word.trim_start_matches("npm:")))
        };
        let called: Vec<_> = recipes
            .iter()
            .filter(|((file, name), _)| room > 0 && home.iter().any(|home| file.ends_with(home)) && is_called(name))
            .take(16)
            .collect();
        if called.is_empty() {
            found.push(step);
            continue;
        }
        let mut inner: Vec<Step> = called
            .into_iter()
            .flat_map(|(_, lines)| expand(recipes, lines.iter().flat_map(|line| steps(line)).collect(), room - 1))
            .collect();
        inner.iter_mut().for_each(|inner| inner.run_by(&step));
        if let Some(last) = inner.last_mut() {
            last.words.extend(extra.iter().skip(1).cloned());
        }
        found.append(&mut inner);
    }
    found
}
