//! Finds the named commands of one folder: a manifest's scripts, a Makefile's targets, and the like.

use std::collections::{BTreeMap, HashMap};

use proofrun_config::REPO_FILE;
use proofrun_languages::settings::{List, Role, TaskFile, Tool, task_files};
use proofrun_model::clip;
use serde_json::Value;

use super::commands::{Started, Step, started_by};
use super::formats::{items, members, plain, read};
use super::setting::{QUOTED, options};
use super::shell::steps;
use crate::Snapshot;
use proofrun_languages::paths::{join, name_of};

const MAKEFILES: &[&str] = &["GNUmakefile", "makefile", "Makefile", "justfile", "Justfile"];
/// Words in the name of a task that is for a person at work, and is no check.
const BY_HAND: &str = "watch update fix debug dev snapshot snapshots ui only fast quick install clean";
/// How many tasks may call one another.
pub(super) const NESTING: usize = 4;

/// A command that has a name, with the tasks that it calls read in their place.
pub(super) struct Task {
    pub(super) file: String,
    pub(super) name: String,
    /// As it is written.
    pub(super) text: String,
    pub(super) steps: Vec<Step>,
}

impl Task {
    /// Each tool that it starts. In a task that lints, a program that is not known is the project's own linter.
    pub(super) fn tools(&self) -> Started {
        let (lints, linter) = (matches!(self.role(), Some(Role::Lint | Role::Types)), Tool::named("linter"));
        let is_linter =
            |step: &Step| !step.is_inert() && (lints || step.script().is_some_and(|it| it.contains("lint")));
        let started = |step: &Step| match step.tools(&self.file) {
            known if known.is_empty() && is_linter(step) => {
                vec![(linter, options(linter, step.arguments(), &self.file))]
            }
            known => known,
        };
        self.steps.iter().flat_map(started).collect()
    }

    /// What its name says that it checks.
    pub(super) fn role(&self) -> Option<Role> {
        let name = self.name.to_lowercase();
        let words = || name.split(|c: char| !c.is_alphanumeric());
        let has = |wanted: &str| wanted.split(' ').any(|wanted| words().any(|word| word == wanted));
        let lists = |list: List| words().any(|word| list.has(word));
        match () {
            () if has(BY_HAND) => None,
            () if lists(List::Types) || has("type types") => Some(Role::Types),
            () if lists(List::Lints) => Some(Role::Lint),
            () if lists(List::Tests) || has("unit cov coverage") => Some(Role::Test),
            () => has("check verify ci").then_some(Role::Other),
        }
    }
}

/// A task's file and name, and each line of it that a shell runs.
pub(super) type Recipes = BTreeMap<(String, String), Vec<String>>;

pub(super) fn tasks(tree: &dyn Snapshot, folder: &str, scripts: &[&String]) -> Vec<Task> {
    let mut recipes = recipes(tree, folder);
    for path in scripts {
        recipes.extend(tree.text(path).map(|text| ((path.to_string(), name_of(path).into()), vec![text])));
    }
    let task = |((file, name), lines): (&(String, String), &Vec<String>)| Task {
        file: file.clone(),
        name: name.clone(),
        text: clip(&lines.join("; "), QUOTED),
        steps: expand_lines(&recipes, lines, NESTING),
    };
    recipes.iter().map(task).collect()
}

pub(super) fn recipes(tree: &dyn Snapshot, folder: &str) -> Recipes {
    let mut recipes = Recipes::new();
    for form in task_files() {
        let path = join(folder, &form.file);
        let whole = read(tree, &path);
        let table = if form.table.is_empty() { &whole } else { &whole[&form.table] };
        for (name, _) in members(table).filter(|(name, _)| form.names.has(name)) {
            recipes.insert((path.clone(), name.clone()), task_lines(form, table, name));
        }
    }
    let path = join(folder, REPO_FILE);
    for component in items(&read(tree, &path)["component"]) {
        for check in ["test", "lint", "typecheck"] {
            let name = format!("{check} of {}", plain(&component["name"]));
            recipes.extend(component[check].as_str().map(|command| ((path.clone(), name), vec![command.into()])));
        }
    }
    for path in MAKEFILES.iter().map(|name| join(folder, name)) {
        recipes.extend(tree.text(&path).into_iter().flat_map(|text| targets(&text, &path)));
    }
    recipes
}

fn task_lines(form: &TaskFile, table: &Value, name: &str) -> Vec<String> {
    let Some(key) = &form.commands else {
        let [before, after] = form.hooks.each_ref().map(|hook| format!("{hook}{name}"));
        return [&before, name, &after].iter().filter_map(|name| table[name].as_str().map(String::from)).collect();
    };
    let may_fail = plain(&table[name][&form.may_fail]).eq_ignore_ascii_case("true");
    let commands = table[name][key].as_str().unwrap_or_default().replace("\\\n", " ");
    commands.lines().map(|line| recipe_line(line, may_fail)).collect()
}

/// A line that starts with a dash may fail.
fn recipe_line(line: &str, may_fail: bool) -> String {
    let command = line.trim_start_matches(['@', '-', '+', ' ', '\t']);
    let may_fail = may_fail || line[..line.len() - command.len()].contains('-');
    // A placeholder such as `{program}` opens no group of commands.
    let escape = if command.starts_with('{') && !command.starts_with("{ ") { "\\" } else { "" };
    format!("{escape}{command}{}", if may_fail { " || true" } else { "" })
}

fn targets(text: &str, path: &str) -> Recipes {
    let text = text.replace("\\\n", " ");
    let is_indented = |line: &str| line.starts_with([' ', '\t']);
    let mut variables = HashMap::from([("MAKE", "make".to_owned())]);
    for (name, value) in text.lines().filter(|line| !is_indented(line)).filter_map(|line| line.split_once('=')) {
        let known =
            variables.entry(name.trim_end_matches([':', '?', '+', ' ']).trim_start_matches("export ")).or_default();
        *known = format!("{} {value}", if name.ends_with('+') { known.as_str() } else { "" }).trim().to_owned();
    }
    // A variable's value may name another.
    let filled = |line: &str| {
        variables.iter().chain(&variables).fold(line.to_owned(), |line, (name, value)| match line.len() {
            ..2000 if line.contains('$') => {
                line.replace(&format!("$({name})"), value).replace(&format!("${{{name}}}"), value)
            }
            _ => line,
        })
    };
    let flags = variables.get("MAKEFLAGS").map_or("", String::as_str);
    let ignored = text.lines().find_map(|line| line.strip_prefix(".IGNORE:")).map(str::trim);
    let all_may_fail =
        ignored == Some("") || flags.split_whitespace().any(|flag| ["-i", "--ignore-errors"].contains(&flag));
    let (mut recipes, mut current) = (Recipes::new(), Vec::new());
    let is_remark =
        |line: &str| line.is_empty() || ["#", "$(info ", "$(warning "].iter().any(|it| line.starts_with(it));
    for line in text.lines().filter(|line| !is_remark(line.trim_start())) {
        let lines = match line.split_once(':') {
            _ if is_indented(line) => vec![filled(line)],
            Some((names, rest)) if !names.contains('=') && !rest.starts_with('=') => {
                current = names.split_whitespace().filter(|name| !name.starts_with('.')).collect();
                let rest = filled(rest.split('#').next().unwrap_or(rest));
                let (needs, inline) =
                    rest.split_once(';').map_or((&*rest, None), |(needs, it)| (needs, Some(it.into())));
                needs.split_whitespace().map(|need| format!("make {need}")).chain(inline).collect()
            }
            _ => Vec::new(),
        };
        for name in &current {
            let may_fail = all_may_fail || ignored.is_some_and(|names| names.split_whitespace().any(|it| it == *name));
            let recipe = recipes.entry((path.into(), (*name).into())).or_default();
            recipe.extend(lines.iter().map(|line| recipe_line(&line.replace("$$", "$"), may_fail)));
        }
    }
    recipes
}

fn expand_lines(recipes: &Recipes, lines: &[String], room: usize) -> Vec<Step> {
    lines.iter().flat_map(|line| steps(line)).flat_map(|step| expand(recipes, step, room)).collect()
}

/// The steps of the tasks that a step calls, or else the step itself.
pub(super) fn expand(recipes: &Recipes, mut step: Step, room: usize) -> Vec<Step> {
    step.counts &=
        !(step.name() == "make" && ["-i", "--ignore-errors", "-n", "--dry-run"].iter().any(|it| step.has(it)));
    let program = step.program();
    let (names, extra) = program.split_at(program.iter().position(|word| word == "--").unwrap_or(program.len()));
    let is_tool = || proofrun_languages::settings::tools().any(|tool| started_by(&tool.programs, names).is_some());
    let files: Vec<&str> = match task_files().find(|form| started_by(&form.callers, names).is_some()) {
        Some(form) if !is_tool() => vec![&form.file],
        _ if ["make", "just"].contains(&step.name()) => MAKEFILES.into(),
        _ => Vec::new(),
    };
    // As in `unit`, `test:*`, or `manager:unit`.
    let bare = |word: &'_ String| word.split_once(':').filter(|it| List::Launchers.has(it.0)).map(|it| it.1.to_owned());
    let given: Vec<_> = names.iter().skip(1).flat_map(|word| bare(word).into_iter().chain([word.clone()])).collect();
    let starts =
        |word: &str, name: &str| word.split_once('*').is_some_and(|it| !it.0.is_empty() && name.starts_with(it.0));
    let is_called = |name: &str| given.iter().any(|word| word == name || starts(word, name));
    let called =
        recipes.iter().filter(|((file, name), _)| room > 0 && files.contains(&name_of(file)) && is_called(name));
    let called: Vec<_> = called.take(16).map(|(_, lines)| expand_lines(recipes, lines, room - 1)).collect();
    if called.is_empty() {
        return vec![step];
    }
    let mut inner = called.concat();
    inner.iter_mut().for_each(|inner| inner.run_by(&step));
    if let Some(last) = inner.last_mut() {
        last.words.extend(extra.iter().skip(1).cloned());
    }
    inner
}
