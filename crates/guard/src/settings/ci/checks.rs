//! The programs in a tree's CI scripts, and which of them check something.

use std::collections::HashMap;
use std::rc::Rc;
use std::sync::LazyLock;

use regex::Regex;

use super::script::{Condition, Script};
use super::{Service, github, jenkins, service, yaml};
use crate::Snapshot;
use crate::classify::words;
use crate::settings::commands::{Step, steps};
use crate::settings::tasks::{NESTING, Recipes, expand, recipes};
use crate::settings::tools::{Role, Tool};
use crate::trace::{join, name_of};

static EXPRESSION: LazyLock<Regex> = LazyLock::new(|| Regex::new(r"\$\{\{.*?\}\}").expect("the pattern is valid"));

/// Programs whose first arguments say what they do.
const LAUNCHERS: &str = "uses npm npx pnpm yarn bun deno node nx turbo python python3 uv uvx poetry hatch pdm pipenv make just task \
    sh bash cargo cross go mvn mvnw gradle gradlew sbt lein dotnet mix swift dart flutter zig stack cabal meson bazel bundle rake \
    composer php tox nox xvfb-run docker docker-compose";
const TESTS: &str = "test tests runtests rspec phpunit pest ctest prove bats gotestsum playwright cypress e2e";
const LINTS: &str = "lint linter style rubocop shellcheck stylelint ktlint ruff clippy eslint";
const TYPES: &str = "typecheck typing mypy pyright phpstan";
/// These run whatever the project has set them to.
const ANYTHING: &str = "tox nox verify ci workflows";
/// With one of these, a program that is not known here runs no test, or passes whatever they do.
const DISABLING: &[&str] = &[
    "skiptests",
    "test.skip",
    "failure.ignore",
    "ignorefailures",
    "--fail-never",
    "--dry-run",
    "--list",
    "--help",
    "--notest",
    "--show-only",
    "--failure-exit-code",
];
/// With one of these, it picks some.
const FILTERS: &[&str] = &["--filter", "--tests", "-dtest=", "--exclude", "--tag", "--grep", "--example", "--group"];

/// One program of a script.
pub(super) struct Run {
    pub(super) script: Rc<Script>,
    pub(super) step: Step,
    pub(super) folder: String,
    pub(super) tool: Option<Tool>,
    /// [`Role::Aid`] for a program that may check anything.
    pub(super) role: Option<Role>,
    /// Why its failure fails nothing.
    pub(super) waived: Option<String>,
    pub(super) conditions: Vec<Condition>,
}

impl Run {
    pub(super) fn shown(&self) -> String {
        self.step.program().join(" ").chars().take(200).collect()
    }

    /// Whether both start one tool, or one program for one purpose.
    pub(super) fn is_like(&self, other: &Self) -> bool {
        let program = |run: &Self| run.step.program().first().cloned();
        self.tool == other.tool && self.role == other.role && (self.tool.is_some() || program(self) == program(other))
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
            let recipes = self.recipes.entry(folder.clone()).or_insert_with(|| recipes(self.tree, &folder, &[]));
            for mut step in expand(recipes, vec![step], NESTING) {
                step.run_by(caller);
                let inner = match step.program() {
                    [shell, option, text, ..]
                        if shell.ends_with("sh") && option.ends_with('c') && option.starts_with('-') =>
                    {
                        Some(text.clone())
                    }
                    [program, ..] => {
                        let path = join(&folder, step.script().unwrap_or(program));
                        let is_shell = |text: &String| {
                            path.ends_with("sh")
                                || text.lines().next().is_some_and(|line| line.starts_with("#!") && line.contains("sh"))
                        };
                        self.tree.text(&path).filter(is_shell)
                    }
                    [] => None,
                };
                match inner.filter(|_| room > 0) {
                    Some(text) => self.read(script, &text, folder.clone(), &step, room - 1),
                    None if step.is_inert() => {}
                    None => self.runs.push(run(script, step, &env, &folder)),
                }
            }
        }
    }
}

fn run(script: &Rc<Script>, mut step: Step, env: &[String], folder: &str) -> Run {
    step.words.splice(0..0, env.iter().cloned());
    let tools = step.tools("");
    let tool = tools.iter().map(|(tool, _)| *tool).min_by_key(|tool| tool.role() == Role::Aid);
    let is_check = |tool: &Tool| {
        tool.role() != Role::Aid
            || tools
                .iter()
                .flat_map(|(_, all)| all)
                .any(|setting| ["failunder", "checkcoverage"].contains(&setting.key.as_str()))
            || step.words.iter().any(|word| word == "report")
    };
    let tool = tool.filter(is_check);
    let role = tool.map(Tool::role).or_else(|| role(&step));
    let mut conditions = script.conditions.clone();
    conditions.extend(step.when.iter().filter_map(|condition| Condition::new([condition])));
    let mut waived = script.waived.clone().or((!step.counts).then(|| "its exit status is ignored".into()));
    if tool.is_none() {
        let program = step.program();
        for (word, next) in
            program.iter().map(|word| word.to_lowercase()).zip(program.iter().skip(1).map(String::as_str).chain([""]))
        {
            let is_off =
                DISABLING.iter().any(|flag| word.starts_with('-') && word.contains(flag) && !word.ends_with("=false"))
                    || (word == "-x" && next.ends_with("test"));
            waived = waived.or(is_off.then(|| format!("it is given `{word}`")));
            conditions.extend(
                FILTERS
                    .iter()
                    .any(|flag| word.starts_with(flag))
                    .then(|| Condition::new([format!("{word} {next}")]))
                    .flatten(),
            );
        }
    }
    Run { script: script.clone(), step, folder: folder.into(), tool, role, waived, conditions }
}

/// What the name of a program, or of the task that it is given, says that it checks.
fn role(step: &Step) -> Option<Role> {
    let (program, arguments) = step.program().split_first()?;
    let is_in = |list: &str, word: &str| list.split_whitespace().any(|known| known == word);
    let name = name_of(program);
    let operands =
        arguments.iter().filter(|word| is_in(LAUNCHERS, name) && !word.starts_with('-') && !word.contains('='));
    let operands: Vec<&str> = operands.take(4).map(String::as_str).collect();
    let said: Vec<String> =
        operands.iter().chain([&name]).flat_map(|word| words(word.split('@').next().unwrap_or(word))).collect();
    let has = |list: &str| said.iter().any(|word| is_in(list, word));
    let builds = matches!(name, "mvn" | "mvnw" | "gradle" | "gradlew") && has("verify install package build check");
    match () {
        () if builds => Some(Role::Test),
        () if has(
            "install add sync restore setup build pull push create upload publish report reporter results docs",
        ) || (has("ci") && name == "npm") =>
        {
            None
        }
        () if has(TESTS) => Some(Role::Test),
        () if has(TYPES) => Some(Role::Types),
        () if has(LINTS) || (has("pre") && has("commit")) => Some(Role::Lint),
        () => has(ANYTHING).then_some(Role::Aid),
    }
}
