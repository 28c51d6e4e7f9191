//! Finds the named commands of one folder: a manifest's scripts, a Makefile's targets, and the like.

use std::collections::{BTreeMap, HashMap};

use proofrun_config::REPO_FILE;
use proofrun_languages::paths::{join, name_of};
use proofrun_languages::settings::{List, Role, TaskFile, task_files, tools};
use proofrun_model::clip;
use serde_json::Value;

use super::command::started_by;
use super::context::{Context, Script};
use super::formats::{items, members, plain, read};
use super::setting::QUOTED;
use crate::Snapshot;

const MAKEFILES: &[&str] = &["GNUmakefile", "makefile", "Makefile", "justfile", "Justfile"];
/// Words in the name of a task that is for a person at work, and is no check.
const BY_HAND: &str = "watch update fix debug dev snapshot snapshots ui only fast quick install clean";
/// What the words in a task's name say that it checks. The first that fits counts.
const ROLES: [(Role, List, &str); 4] = [
    (Role::Types, List::Types, "type types"),
    (Role::Lint, List::Lints, "style"),
    (Role::Test, List::Tests, "unit cov coverage"),
    (Role::Other, List::AnyCheck, "check"),
];

#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Task {
    pub(super) file: String,
    pub(super) name: String,
    pub(super) folder: String,
    /// Each is run by a shell of its own.
    lines: Vec<String>,
}

impl Task {
    pub(super) fn new(file: &str, name: &str, folder: &str, lines: Vec<String>) -> Self {
        Self { file: file.into(), name: name.into(), folder: folder.into(), lines }
    }

    pub(super) fn shown(&self) -> String {
        clip(&self.lines.join("; "), QUOTED)
    }

    pub(super) fn scripts(&self, context: &Context) -> Vec<Script> {
        self.lines.iter().map(|line| Script { text: line.clone(), context: context.clone() }).collect()
    }

    pub(super) fn role(&self) -> Option<Role> {
        let name = self.name.to_lowercase();
        let words: Vec<&str> = name.split(|c: char| !c.is_alphanumeric()).collect();
        let has = |wanted: &str| wanted.split(' ').any(|wanted| words.contains(&wanted));
        let found = ROLES.into_iter().find(|(_, list, more)| has(more) || words.iter().any(|word| list.has(word)));
        if has(BY_HAND) { None } else { Some(found?.0) }
    }

    pub(super) fn lints(&self) -> bool {
        matches!(self.role(), Some(Role::Lint | Role::Types))
    }

    /// Whether a program runs this task, by a word such as `unit`, `test:*` or `manager:unit`.
    pub(super) fn is_called_by(&self, program: &[String]) -> bool {
        let own = program.split(|word| word == "--").next().unwrap_or_default();
        if !own.iter().skip(1).any(|word| self.is_named_by(word)) {
            return false;
        }
        let is_tool = tools().any(|tool| started_by(&tool.programs, own).is_some());
        match task_files().find(|form| form.file == name_of(&self.file)) {
            Some(form) => !is_tool && started_by(&form.callers, own).is_some(),
            None => ["make", "just"].contains(&own[0].as_str()),
        }
    }

    fn is_named_by(&self, word: &str) -> bool {
        let bare = word.split_once(':').filter(|(start, _)| List::Launchers.has(start)).map_or(word, |(_, name)| name);
        match bare.split_once('*') {
            Some((start, _)) => !start.is_empty() && self.name.starts_with(start),
            None => word == self.name || bare == self.name,
        }
    }
}

pub(super) fn tasks(tree: &dyn Snapshot, folder: &str) -> Vec<Task> {
    let mut found = Vec::new();
    for form in task_files() {
        let path = join(folder, &form.file);
        let whole = read(tree, &path);
        let table = if form.table.is_empty() { &whole } else { &whole[&form.table] };
        for (name, _) in members(table).filter(|(name, _)| form.names.has(name)) {
            found.push(Task::new(&path, name, folder, task_lines(form, table, name)));
        }
    }
    let path = join(folder, REPO_FILE);
    for component in items(&read(tree, &path)["component"]) {
        let own = join(folder, component["path"].as_str().unwrap_or_default());
        for check in ["test", "lint", "typecheck"] {
            let name = format!("{check} of {}", plain(&component["name"]));
            found.extend(component[check].as_str().map(|line| Task::new(&path, &name, &own, vec![line.into()])));
        }
    }
    for path in MAKEFILES.iter().map(|name| join(folder, name)) {
        let text = tree.text(&path).unwrap_or_default().replace("\\\n", " ");
        found.extend(targets(&text).into_iter().map(|(name, lines)| Task::new(&path, name, folder, lines)));
    }
    found.sort();
    found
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

/// The lines of each target of a Makefile. A target that it needs is a line `make TARGET`.
fn targets(text: &str) -> BTreeMap<&str, Vec<String>> {
    let variables = variables(text);
    let flags = variables.get("MAKEFLAGS").map_or("", String::as_str);
    let ignored = text.lines().find_map(|line| line.strip_prefix(".IGNORE:")).map(str::trim);
    let all_may_fail =
        ignored == Some("") || flags.split_whitespace().any(|flag| ["-i", "--ignore-errors"].contains(&flag));
    let (mut targets, mut current) = (BTreeMap::<_, Vec<_>>::new(), Vec::new());
    let is_remark =
        |line: &str| line.is_empty() || ["#", "$(info ", "$(warning "].iter().any(|it| line.starts_with(it));
    for line in text.lines().filter(|line| !is_remark(line.trim_start())) {
        let mut lines = Vec::new();
        if line.starts_with([' ', '\t']) {
            lines.push(filled(line, &variables));
        } else if let Some((names, rest)) = line.split_once(':')
            && !names.contains('=')
            && !rest.starts_with('=')
        {
            current = names.split_whitespace().filter(|name| !name.starts_with('.')).collect();
            let rest = filled(rest.split('#').next().unwrap_or(rest), &variables);
            let (needs, inline) = rest.split_once(';').unwrap_or((&rest, ""));
            lines.extend(needs.split_whitespace().filter(|need| !need.contains(')')).map(|it| format!("make {it}")));
            lines.extend((!inline.is_empty()).then(|| inline.into()));
        }
        for &name in &current {
            let may_fail = all_may_fail || ignored.is_some_and(|names| names.split_whitespace().any(|it| it == name));
            targets.entry(name).or_default().extend(lines.iter().map(|line| recipe_line(line, may_fail)));
        }
    }
    targets
}

fn variables(makefile: &str) -> HashMap<&str, String> {
    let mut variables = HashMap::from([("MAKE", "make".to_owned())]);
    let unindented = makefile.lines().filter(|line| !line.starts_with([' ', '\t']));
    for (start, value) in unindented.filter_map(|line| line.split_once('=')) {
        let name = start.trim_end_matches([':', '?', '+', ' ']).trim_start_matches("export ");
        let earlier = variables.remove(name).filter(|_| start.ends_with('+')).unwrap_or_default();
        variables.insert(name, format!("{earlier} {value}").trim().to_owned());
    }
    variables
}

/// The variables are gone through twice, since the value of one may name another.
fn filled(line: &str, variables: &HashMap<&str, String>) -> String {
    let mut line = line.to_owned();
    for (name, value) in variables.iter().chain(variables) {
        if line.contains('$') && line.len() < 2000 {
            line = line.replace(&format!("$({name})"), value).replace(&format!("${{{name}}}"), value);
        }
    }
    line.replace("$$", "$")
}
