//! The programs in a tree's CI scripts, and which of them check something.

use std::collections::HashMap;
use std::rc::Rc;
use std::sync::LazyLock;

use proofrun_languages::settings::{Clue, List, Role, Tool};
use proofrun_model::clip;
use regex::Regex;

use super::script::{Condition, Script};
use super::{Service, github, jenkins, service, yaml};
use crate::Snapshot;
use crate::classify::words;
use crate::settings::commands::Step;
use crate::settings::setting::QUOTED;
use crate::settings::shell::steps;
use crate::settings::tasks::{NESTING, Recipes, expand, recipes};
use proofrun_languages::paths::{join, name_of};

static EXPRESSION: LazyLock<Regex> = LazyLock::new(|| Regex::new(r"\$\{\{.*?\}\}").expect("the pattern is valid"));

/// A program or task with one of these words checks nothing, whatever else its name says.
const NO_CHECK: &str =
    "install add sync restore setup build pull push create upload publish report reporter results docs";

/// One program of a script.
pub(super) struct Run {
    pub(super) script: Rc<Script>,
    pub(super) step: Step,
    pub(super) folder: String,
    pub(super) tool: Option<&'static Tool>,
    /// [`Role::Other`] for a program that may check anything.
    pub(super) role: Option<Role>,
    /// Why its failure fails nothing.
    pub(super) waived: Option<String>,
    pub(super) conditions: Vec<Condition>,
}

impl Run {
    pub(super) fn shown(&self) -> String {
        clip(&self.step.program().join(" "), QUOTED)
    }

    /// Whether both start one tool, or one program for one purpose.
    pub(super) fn is_like(&self, other: &Self) -> bool {
        self.tool == other.tool
            && self.role == other.role
            && (self.tool.is_some() || self.step.name() == other.step.name())
    }
}

/// `before` is the text of the base's CI files.
pub(super) fn runs(tree: &dyn Snapshot, before: &str) -> Vec<Run> {
    let scripts = tree.paths().into_iter().flat_map(|path| match service(path) {
        Some(Service::GitHub) => github::scripts(tree, path, before),
        Some(Service::Jenkins) => jenkins::scripts(path, &tree.text(path).unwrap_or_default()),
        Some(service) => yaml::scripts(tree, path, service),
        None => Vec::new(),
    });
    runs_of(tree, scripts)
}

pub(super) fn runs_of(tree: &dyn Snapshot, scripts: impl Iterator<Item = Script>) -> Vec<Run> {
    let mut reader = Reader { tree, recipes: HashMap::new(), runs: Vec::new() };
    for script in scripts.map(Rc::new) {
        let text = format!("set {}\n{}", script.shell, EXPRESSION.replace_all(&script.text, "$$VALUE"));
        reader.read(&script, &text, script.folder.clone(), &Step { counts: true, ..Step::default() }, NESTING);
    }
    reader.runs
}

struct Reader<'a> {
    tree: &'a dyn Snapshot,
    recipes: HashMap<String, Recipes>,
    runs: Vec<Run>,
}

impl Reader<'_> {
    /// Reads the tasks and the shell scripts that a text starts in their place. `caller` is the step that starts it.
    fn read(&mut self, script: &Rc<Script>, text: &str, mut folder: String, caller: &Step, room: usize) {
        let mut env = script.env.clone();
        for step in steps(text) {
            match step.words.iter().map(String::as_str).collect::<Vec<_>>()[..] {
                ["cd" | "pushd", to] => folder = join(&folder, to),
                ["export", ..] => env.extend(step.words[1..].iter().cloned()),
                _ => {}
            }
            let recipes = self.recipes.entry(folder.clone()).or_insert_with(|| recipes(self.tree, &folder));
            for mut step in expand(recipes, step, NESTING) {
                step.run_by(caller);
                match self.shell_text(&step, &folder).filter(|_| room > 0) {
                    Some(text) => self.read(script, &text, folder.clone(), &step, room - 1),
                    None if step.is_inert() => {}
                    None => self.runs.push(run(script, step, &env, &folder)),
                }
            }
        }
    }

    /// The shell script that a step runs, from its arguments or from a file.
    fn shell_text(&self, step: &Step, folder: &str) -> Option<String> {
        if let [shell, option, text, ..] = step.program()
            && shell.ends_with("sh")
            && option.starts_with('-')
            && option.ends_with('c')
        {
            return Some(text.clone());
        }
        let path = join(folder, step.script().unwrap_or(step.name()));
        let names_shell = |line: &str| line.starts_with("#!") && line.contains("sh");
        self.tree.text(&path).filter(|text| path.ends_with("sh") || text.lines().next().is_some_and(names_shell))
    }
}

fn run(script: &Rc<Script>, mut step: Step, env: &[String], folder: &str) -> Run {
    step.words.splice(0..0, env.iter().cloned());
    let tools = step.tools("");
    let mut settings = tools.iter().flat_map(|(_, all)| all);
    let judges_coverage = step.has("report") || settings.any(|setting| Clue::Enforcing.is_in(&setting.name));
    let tool = tools.iter().map(|(tool, _)| *tool).min_by_key(|tool| tool.role == Role::Other);
    let tool = tool.filter(|tool| tool.role != Role::Other || judges_coverage);
    let role = tool.map(|tool| tool.role).or_else(|| role(&step));
    let mut conditions = script.conditions.clone();
    conditions.extend(step.when.iter().filter_map(|condition| Condition::new([condition])));
    let mut waived = script.waived.clone().or((!step.counts).then(|| "its exit status is ignored".into()));
    if tool.is_none() && role.is_some() {
        let (program, line) = (step.program(), step.program().join(" "));
        let mut disabling = Clue::Disabling.patterns().flat_map(|pattern| pattern.find_iter(&line));
        let disabling = disabling.find(|option| !option.as_str().ends_with("=false"));
        waived = waived.or(disabling.map(|option| format!("it is given `{}`", option.as_str().trim())));
        let filters = (0..program.len()).filter(|at| List::Filters.has(&program[*at].to_lowercase()));
        conditions.extend(filters.filter_map(|at| Condition::new([program[at..program.len().min(at + 2)].join(" ")])));
    }
    Run { script: script.clone(), step, folder: folder.into(), tool, role, waived, conditions }
}

/// What the name of a program, or of the task that it is given, says that it checks.
fn role(step: &Step) -> Option<Role> {
    let name = name_of(step.name());
    let is_operand = |word: &&str| List::Launchers.has(name) && !word.starts_with('-') && !word.contains('=');
    let operands = step.program().iter().skip(1).map(String::as_str).filter(is_operand).take(4);
    let said: Vec<_> = operands.chain([name]).flat_map(|word| words(word.split('@').next().unwrap_or(word))).collect();
    let has = |wanted: &str| wanted.split(' ').any(|wanted| said.iter().any(|word| word == wanted));
    let lists = |list: List| said.iter().any(|word| list.has(word));
    match () {
        () if List::Builders.has(name) && has("verify install package build check") => Some(Role::Test),
        () if has(NO_CHECK) || (has("ci") && List::CleanInstallers.has(name)) => None,
        () if lists(List::Tests) => Some(Role::Test),
        () if lists(List::Types) => Some(Role::Types),
        () if lists(List::Lints) || has("style") || (has("pre") && has("commit")) => Some(Role::Lint),
        () => lists(List::AnyCheck).then_some(Role::Other),
    }
}
