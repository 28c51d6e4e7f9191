//! How a Python project tests and checks itself, from its CI, its task runners and its hooks.

use serde_json::Value;

use super::requirements::{is_requirement, package_of};
use super::suite::Suite;
use super::task_runners;
use crate::Invocation;
use crate::detect::folder::Folder;
use crate::detect::{spaced, values};

/// pytest's options that choose tests or set them up. The rest only report, measure or speed up.
const SWITCHES: &[&str] = &["--doctest-modules", "--pyargs"];
const OPTIONS: &[&str] =
    &["-m", "-k", "-c", "--ignore", "--ignore-glob", "--deselect", "--doctest-glob", "--import-mode", "--ds"];
/// What CI installs in order to drive or report on the tests, and not for them.
const DRIVERS: &str =
    "^(pip|uv|wheel|build|twine|tox.*|nox|hatch|poetry.*|pdm|flit|virtualenv|coveralls|codecov|pre-commit.*)$";

pub(super) struct Own<'a> {
    folder: &'a Folder<'a>,
    /// Task runners come first, since CI mostly just calls them.
    all: Vec<Invocation>,
}

pub(super) struct Test<'a> {
    pub(super) from: &'a Invocation,
    /// Each ends in a space.
    pub(super) variables: String,
    /// What follows `python`.
    pub(super) arguments: String,
}

#[derive(Default)]
pub(super) struct Installs {
    pub(super) file: Option<String>,
    pub(super) all_extras: bool,
    /// The names of extras, groups and files of requirements.
    pub(super) extras: Vec<String>,
    pub(super) groups: Vec<String>,
    pub(super) files: Vec<String>,
    pub(super) packages: Vec<String>,
}

fn is_install(run: &Invocation) -> bool {
    run.has("install") || run.has("sync")
}

impl<'a> Own<'a> {
    pub(super) fn read(folder: &'a Folder<'a>, pyproject: &Value) -> Self {
        let mut all = task_runners::invocations(folder, pyproject);
        all.extend(folder.invocations().filter(|run| !run.file.ends_with("tox.ini")).cloned());
        Self { folder, all }
    }

    /// The first command that runs most of the suite. Others are for benchmarks, examples and the like.
    pub(super) fn test(&self, suite: &Suite) -> Option<Test<'_>> {
        self.all.iter().filter(|run| !is_install(run)).find_map(|from| {
            let arguments = self.pytest(from, suite).or_else(|| self.unittest(from, suite))?;
            let is_tasks = from.role.is_none() && from.tool.is_none();
            let variables = from.words.iter().map_while(|word| word.split_once('=')).filter(|(name, value)| {
                // A workflow's other variables are for its services and its own steps.
                let is_wanted = matches!(*name, "DJANGO_SETTINGS_MODULE" | "PYTHONPATH")
                    || is_tasks && !regex!("^(PYTHON|PYTEST|PIP_|UV_|COVERAGE|VIRTUALENV)").is_match(name);
                is_wanted && regex!(r"^\w+$").is_match(name) && regex!(r"^[\w./:-]+$").is_match(value)
            });
            Some(Test {
                from,
                variables: variables.map(|(name, value)| format!("{name}={value} ")).collect(),
                arguments,
            })
        })
    }

    fn pytest(&self, run: &Invocation, suite: &Suite) -> Option<String> {
        let words = run.after("pytest").or_else(|| run.after("py.test"))?;
        let mut kept: Vec<String> = words.iter().filter(|word| SWITCHES.contains(&word.as_str())).cloned().collect();
        for option in OPTIONS {
            for value in values(words, &[option]) {
                if matches!(*option, "-m" | "-k") && !value.starts_with("not ") {
                    return None;
                }
                kept.extend([(*option).into(), value.into()]);
            }
        }
        let paths = self.paths(words);
        let is_named = |file: &&&str| paths.iter().any(|path| path == "." || file.starts_with(path.as_str()));
        let is_most = paths.is_empty() || suite.files.iter().filter(is_named).count() * 2 > suite.files.len();
        // With `--pyargs`, the operands are modules of an installed copy.
        (is_most && !run.has("--pyargs"))
            .then(|| format!("-m pytest{}{}{}", suite.ignored, spaced(kept), spaced(&paths)))
    }

    /// unittest, Django's runner, or a script of the project's that starts one of them.
    fn unittest(&self, run: &Invocation, suite: &Suite) -> Option<String> {
        let settings = spaced(values(&run.words, &["--settings"]).iter().map(|name| format!("--settings={name}")));
        if ["-m django test", "django-admin test"].iter().any(|command| run.after(command).is_some()) {
            return Some(format!("-m django test{settings}"));
        }
        let mut scripts = run.words.iter().map(|word| word.trim_start_matches("./")).filter(|it| self.folder.has(it));
        match scripts.find(|script| regex!(r"(^|/)(manage|run_?tests?)\.py$").is_match(script)) {
            Some(script) if script.ends_with("manage.py") => {
                run.has("test").then(|| format!("{script} test{settings}"))
            }
            Some(script) => Some(format!("{script}{settings}")),
            // Where pytest is wanted too, it runs the same tests and more, but for those that `load_tests` adds.
            None => {
                let words =
                    run.after("-m unittest").filter(|words| !words.iter().any(|word| word.contains(['$', '*'])))?;
                let words =
                    words.iter().filter(|word| !regex!("^(-[vqbf]+|--(verbose|buffer|failfast))$").is_match(word));
                let runs_pytest = || self.all.iter().any(|run| !is_install(run) && self.pytest(run, suite).is_some());
                (!suite.is_for_pytest || (suite.has_load_tests && !runs_pytest()))
                    .then(|| format!("-m unittest{}", spaced(words)))
            }
        }
    }

    /// The operands that are files or folders of the project.
    fn paths(&self, words: &[String]) -> Vec<String> {
        let is_value = |at: usize| {
            let takes_path = regex!("^--(cov|cov-config|rootdir|basetemp|.*config.*|rcfile|.*exclude|junit.?xml)$");
            at > 0 && (OPTIONS.contains(&words[at - 1].as_str()) || takes_path.is_match(&words[at - 1]))
        };
        let operands = (0..words.len()).filter(|at| !is_value(*at)).map(|at| words[at].trim_start_matches("./"));
        let operands =
            operands.map(|word| word.trim_end_matches('/')).map(|word| if word.is_empty() { "." } else { word });
        let exists =
            |path: &&str| *path == "." || self.folder.has(path) || self.folder.has_starting(&format!("{path}/"));
        operands.filter(exists).map(String::from).collect()
    }

    /// The file that runs a checker, such as `ruff format`, and the operands that it is given there.
    pub(super) fn checker(&self, command: &str) -> Option<(&str, Vec<String>)> {
        self.all.iter().filter(|run| !is_install(run)).find_map(|run| {
            // The older id of ruff's hook has no verb.
            let bare = || run.after("ruff").filter(|_| command == "ruff check" && !run.has("format"));
            let words = run.after(command).or_else(bare)?;
            let mut paths = match run.hook_paths(self.folder, ".py") {
                Some(paths) if paths.is_empty() => return None,
                Some(paths) => paths,
                None => self.paths(words),
            };
            let packages = values(words, &["-p", "--package"]).into_iter().filter(|_| command == "mypy");
            paths.extend(packages.map(|name| format!("--package={name}")).filter(|_| self.paths(words).is_empty()));
            Some((run.file.as_str(), paths))
        })
    }

    /// The requirement for the release of a tool that a hook installs.
    pub(super) fn pinned(&self, package: &str) -> Option<String> {
        let mut hooks = self.all.iter().filter(|run| run.words.first().is_some_and(|word| word == package));
        hooks.find_map(|hook| Some(format!("{package}=={}", hook.version.as_ref()?)))
    }

    /// What is installed beside the test command, and what the steps that set up a coding agent install.
    pub(super) fn installs(&self, test: Option<&Invocation>) -> Installs {
        let mut found = Installs::default();
        let is_beside = |run: &&Invocation| {
            run.file.contains("copilot-setup-steps") || test.is_some_and(|it| it.file == run.file && it.job == run.job)
        };
        for run in self.all.iter().filter(is_beside) {
            let listed =
                |options| values(&run.words, options).into_iter().flat_map(|it| it.split([',', ' '])).map(String::from);
            let pip = run.after("pip install").or_else(|| run.after("pip3 install"));
            if pip.is_none() && !["uv", "poetry", "pdm"].iter().any(|program| run.has(program)) {
                continue;
            }
            found.file.get_or_insert(run.file.clone());
            found.all_extras |= run.has("--all-extras");
            found.extras.extend(listed(&["--extra", "--extras", "-E"]));
            found.groups.extend(listed(&["--group", "--with", "-G"]));
            let words = pip.unwrap_or_default();
            for (at, word) in words.iter().enumerate() {
                let follows = |pattern: &regex::Regex| at > 0 && pattern.is_match(&words[at - 1]);
                if let Some(extras) = regex!(r"^(?:-e ?)?\./?\[(.*)\]$").captures(word) {
                    found.extras.extend(extras[1].split(',').map(|extra| extra.trim().to_owned()));
                } else if word.ends_with(".txt") && !follows(regex!("^(-c|--constraint)$")) && !word.starts_with("-c") {
                    found.files.push(word.trim_start_matches("-r").trim_start_matches("./").into());
                } else if is_requirement(word)
                    && !package_of(word).contains('.')
                    && !follows(regex!(
                        "^(--group|--python|-p|--.*-binary|--upgrade-strategy|--progress-bar|--resolution)$"
                    ))
                    && !regex!(DRIVERS).is_match(&package_of(word))
                {
                    found.packages.push(word.clone());
                }
            }
        }
        found.files.retain(|file| self.folder.has(file));
        found
    }
}
