//! The commands of a Python project. Whatever it is built with, it is installed into a `.venv` in its folder.

use proofrun_config::Component;
use serde_json::Value;

use super::own::{Installs, Own};
use super::requirements::{List, Source, for_tests, lists, package_of};
use super::suite::Suite;
use crate::detect::folder::Folder;
use crate::detect::{Detected, spaced};
use crate::run::setup::quote;

pub(super) const LITTER: &[&str] =
    &["__pycache__/", ".pytest_cache/", ".mypy_cache/", ".ruff_cache/", ".hypothesis/", ".tox/", ".nox/", ".coverage"];

pub(super) fn outputs(folder: &Folder) -> Vec<String> {
    let tool = &folder.data("pyproject.toml")["tool"];
    let generated = [
        &tool["setuptools_scm"]["write_to"],
        &tool["setuptools_scm"]["version_file"],
        &tool["hatch"]["build"]["hooks"]["vcs"]["version-file"],
    ];
    let generated = generated.into_iter().filter_map(Value::as_str).map(|name| format!("/{}{name}", folder.prefix));
    let untracked = folder.untracked(&["build/", "htmlcov/", "coverage.xml", "uv.lock", "poetry.lock"]);
    // `.venv` has no closing slash, since a borrowed one is a link.
    let anywhere = [".venv", "*.egg-info/", ".eggs/"].iter().chain(LITTER).map(ToString::to_string);
    anywhere.chain(untracked).chain(generated).collect()
}

pub(super) fn covers(outer: &Folder, inner: &Folder) -> bool {
    tests_its_members(outer, &outer.data("pyproject.toml"))
        || !inner.has_any(&["pyproject.toml", "setup.py"])
        || inner.has("__init__.py")
}

pub(super) fn commands(folder: &Folder, test: Option<&str>) -> Detected {
    let pyproject = folder.data("pyproject.toml");
    let lists = lists(folder, &pyproject);
    let mut project = Project { folder, pyproject: &pyproject, chosen: for_tests(&lists), extra: Vec::new() };
    let mut suite = Suite::find(
        folder,
        lists.iter().any(|list| list.find("pytest").is_some()),
        tests_its_members(folder, &pyproject),
    );
    let own = Own::read(folder, &pyproject);
    let tools = project.tools(&lists, &own);
    let own_test = own.test(&suite);
    let mut installs = own.installs(own_test.as_ref().map(|it| it.from));
    installs.packages.extend(tools.iter().filter_map(|tool| tool.pinned.clone()));
    let mut sources: Vec<_> = tools.iter().filter_map(|tool| Some((tool.key, tool.source.clone()?))).collect();
    let mut variables = String::new();
    if let Some(own) = own_test {
        sources.push(("test", own.from.file.clone()));
        suite.needs_pytest = own.arguments.starts_with("-m pytest") || suite.is_for_pytest;
        (variables, suite.arguments) = (own.variables, own.arguments);
    }

    // A command of the user's own, in a project that asks for nothing, runs on the Python that the user has.
    let installs_more = test.is_none() && !(installs.packages.is_empty() && installs.files.is_empty());
    let wanted = installs_more
        || !project.chosen.is_empty()
        || !tools.is_empty()
        || project.has_dependencies()
        || project.uses_uv();
    let in_venv = match test {
        Some(test) => wanted || project.is_package() && regex!(r"\.venv/|\b(uv|poetry) run").is_match(test),
        None => wanted || project.is_package(),
    };
    if !in_venv {
        let test = suite.has_tests.then(|| format!("{variables}python3 {}", suite.arguments));
        return Detected { sources, ..Detected::new(Component { test, ..Component::default() }, suite.has_tests) };
    }

    let needs_pytest = suite.needs_pytest || test.is_some_and(|test| test.contains("pytest"));
    let listed_tools = tools.iter().filter(|tool| tool.pinned.is_none()).map(|tool| tool.package);
    let programs: Vec<_> = needs_pytest.then_some("pytest").into_iter().chain(listed_tools).collect();
    for package in programs.iter().chain(&suite.uses) {
        project.require(&lists, package);
    }
    // What the project's own set-up adds may need a compiler or a server's headers. The tests that do without still run.
    let least = project.install();
    project.add(&lists, &installs);
    let prepare = match project.install() {
        whole if whole == least => least,
        whole => format!("{{ {whole}; }} || {{ {least}; }}"),
    };
    sources.extend(installs.file.map(|file| ("prepare", file)));
    let run = if project.uses_uv() { "uv run --no-sync " } else { ".venv/bin/" };
    let command = |key| tools.iter().find(|tool| tool.key == key).map(|tool| format!("{run}{}", tool.command));
    let programs = programs.into_iter().chain(["python"]);
    // A workspace's members are installed as links to the checkout.
    let linked = folder.upwards().any(|above| is_workspace(&above.data("pyproject.toml")));
    let component = Component {
        prepare: Some(prepare),
        test: Some(format!("{variables}{run}python {}", suite.arguments)),
        typecheck: command("typecheck"),
        lint: command("lint"),
        format: command("format"),
        ..Component::default()
    };
    let borrowable = (!linked).then(|| (".venv", programs.map(|program| format!("bin/{program}")).collect()));
    Detected { component, sources, has_tests: suite.has_tests, borrowable }
}

/// Tools that live in the environment which the detected `prepare` makes may not be in another's.
pub(super) fn with_other_prepare(found: &mut Detected) {
    if found.borrowable.is_some() {
        let Component { test, typecheck, lint, format, .. } = &mut found.component;
        (*typecheck, *lint, *format) = (None, None, None);
        *test = test.as_ref().map(|test| test.replace(".venv/bin/python", "python3"));
    }
}

fn is_workspace(pyproject: &Value) -> bool {
    !pyproject["tool"]["uv"]["workspace"].is_null()
}

/// A workspace that does not configure pytest leaves that to each member, whose test modules may share names.
fn tests_its_members(folder: &Folder, pyproject: &Value) -> bool {
    let configured =
        !pyproject["tool"]["pytest"].is_null() || folder.has_any(&["pytest.ini", "pytest.toml", "conftest.py"]);
    is_workspace(pyproject) && configured
}

struct Tool {
    /// Its key in `proofrun.toml`.
    key: &'static str,
    package: &'static str,
    command: String,
    /// The file in which the project runs it.
    source: Option<String>,
    /// What to install, if only a hook names the tool.
    pinned: Option<String>,
}

struct Project<'a> {
    folder: &'a Folder<'a>,
    pyproject: &'a Value,
    /// Lists that are installed whole.
    chosen: Vec<&'a List>,
    /// Requirements that none of those holds.
    extra: Vec<String>,
}

impl<'a> Project<'a> {
    fn is_package(&self) -> bool {
        let tool = &self.pyproject["tool"];
        let described = [&self.pyproject["project"], &self.pyproject["build-system"], &tool["poetry"]]
            .iter()
            .any(|table| !table.is_null());
        (described || self.folder.has("setup.py")) && tool["poetry"]["package-mode"] != false
    }

    fn has_dependencies(&self) -> bool {
        let (setup, setup_cfg) = (self.folder.text("setup.py"), self.folder.text("setup.cfg"));
        self.pyproject["project"]["dependencies"].as_array().is_some_and(|list| !list.is_empty())
            || !self.pyproject["tool"]["poetry"].is_null()
            || regex!(r"install_requires\s*=\s*(\[\s*[^\s\]]|[^\s\[])").is_match(&(setup + &setup_cfg))
    }

    fn uses_uv(&self) -> bool {
        let named =
            self.folder.upwards().any(|above| above.has("uv.lock") || is_workspace(&above.data("pyproject.toml")))
                || !self.pyproject["tool"]["uv"].is_null();
        named && (!self.pyproject["project"].is_null() || is_workspace(self.pyproject))
    }

    /// The tools that the project lists or pins in a hook, and either runs or configures. One that it runs gets the same paths.
    fn tools(&self, lists: &[List], own: &Own) -> Vec<Tool> {
        let (folder, tool) = (self.folder, &self.pyproject["tool"]);
        let sections = ["setup.cfg", "tox.ini", "mypy.ini", ".mypy.ini"].map(|name| folder.text(name)).join("\n");
        let configured = |name: &str, files: &[&str]| {
            !tool[name].is_null() || folder.has_any(files) || sections.contains(&format!("[{name}]"))
        };
        let ruff = configured("ruff", &["ruff.toml", ".ruff.toml"]);
        let ruff_formats = !tool["ruff"]["format"].is_null() || folder.text("ruff.toml").contains("[format]");
        let mypy_knows_its_files = !tool["mypy"]["files"].is_null()
            || !tool["mypy"]["packages"].is_null()
            || regex!(r"(?m)^(files|packages) *=.*\w").is_match(&folder.text("mypy.ini"));
        let mypy = if mypy_knows_its_files {
            ""
        } else if folder.has_starting("src/") {
            " src"
        } else {
            " ."
        };
        // Each with the options that it always gets, and its paths where the project gives none.
        let candidates = [
            (configured("mypy", &[]), "typecheck", "mypy", "", mypy),
            (configured("pyright", &["pyrightconfig.json"]), "typecheck", "pyright", "", ""),
            (ruff, "lint", "ruff check", " --no-fix", ""),
            (configured("flake8", &[".flake8"]), "lint", "flake8", " --extend-exclude .venv", ""),
            (configured("pylint", &[".pylintrc", "pylintrc"]), "lint", "pylint", " --recursive y --ignore .venv", " ."),
            (ruff_formats, "format", "ruff format", "", ""),
            (configured("black", &[]), "format", "black", "", " ."),
        ];
        let tool = |(is_configured, key, program, options, usual): (bool, _, &'static str, &str, &str)| {
            let run = own.checker(program);
            let paths = run.as_ref().filter(|(_, paths)| !paths.is_empty()).map_or(usual.into(), |it| spaced(&it.1));
            let source = run.map(|(file, _)| file.to_owned());
            let package = program.split(' ').next()?;
            let is_listed = lists.iter().any(|list| list.find(package).is_some());
            // A type checker's hook has stubs of its own, and none of the project's dependencies.
            let pinned = own.pinned(package).filter(|_| !is_listed && key != "typecheck");
            let is_used = (is_configured || source.is_some()) && (is_listed || pinned.is_some());
            is_used.then(|| Tool { key, package, command: format!("{program}{options}{paths}"), source, pinned })
        };
        let mut tools: Vec<_> = candidates.into_iter().filter_map(tool).collect();
        tools.dedup_by_key(|tool| tool.key);
        tools
    }

    /// Sees that a package is installed, at the version that the project asks for if it does.
    fn require(&mut self, lists: &'a [List], package: &str) {
        if self.chosen.iter().any(|list| list.find(package).is_some()) {
            return;
        }
        match lists.iter().find_map(|list| Some((list, list.find(package)?))) {
            // A lock file pins it, and a type checker's stubs are listed beside it.
            Some((list, _)) if list.source == Source::Group || list.source == Source::Extra && self.uses_uv() => {
                self.chosen.push(list)
            }
            listed => self.extra.push(listed.map_or(package, |(_, requirement)| requirement).into()),
        }
    }

    /// Adds what the project installs for its own runs of the tests.
    fn add(&mut self, lists: &'a [List], installs: &Installs) {
        for list in lists {
            let is_named = match list.source {
                Source::Extra => installs.all_extras || installs.extras.contains(&list.name),
                Source::Group => installs.groups.contains(&list.name),
                Source::File => installs.files.contains(&list.name),
                Source::Other => false,
            };
            // `django52` and `django60` are alternatives.
            let stem = |list: &'a List| list.name.trim_end_matches(|it: char| it.is_numeric() || it == '.');
            if is_named && !self.chosen.iter().any(|known| known.source == list.source && stem(known) == stem(list)) {
                self.chosen.push(list);
            }
        }
        for item in &installs.packages {
            let package = package_of(item);
            let is_listed = self.chosen.iter().any(|list| list.find(&package).is_some());
            if !is_listed && !self.extra.iter().any(|known| package_of(known) == package) {
                self.extra.push(item.clone());
            }
        }
    }

    fn install(&self) -> String {
        if self.uses_uv() { self.uv_sync() } else { self.pip_install() }
    }

    fn names(&self, source: Source) -> impl Iterator<Item = &str> {
        self.chosen.iter().filter(move |list| list.source == source).map(|list| list.name.as_str())
    }

    /// What no installer would find by itself, as its arguments.
    fn loose(&self, skip: &str) -> String {
        let listed = self
            .chosen
            .iter()
            .filter(|list| list.source == Source::Other && list.name != skip)
            .flat_map(|list| &list.items);
        let mut words: Vec<_> = listed.chain(&self.extra).map(|item| format!(" {}", quote(item))).collect();
        words.sort();
        words.dedup();
        words.concat()
    }

    fn uv_sync(&self) -> String {
        let mut sync = String::from("uv sync --inexact");
        if is_workspace(self.pyproject) {
            sync += " --all-packages";
        }
        sync.extend(self.names(Source::Extra).map(|name| format!(" --extra {}", quote(name))));
        sync.extend(self.names(Source::Group).map(|name| format!(" --group {}", quote(name))));
        let loose = self.loose("dev");
        if !loose.is_empty() {
            sync += &format!(" && uv pip install{loose}");
        }
        format!(
            "command -v uv >/dev/null || {{ python3 -m venv .venv && . .venv/bin/activate && pip install -q uv; }} && {sync}"
        )
    }

    /// uv is much the quicker, but only pip is everywhere and reads pip's settings.
    fn pip_install(&self) -> String {
        let mut arguments = String::new();
        if self.is_package() && (!self.pyproject["build-system"].is_null() || self.is_laid_out_as_a_package()) {
            let extras = self.names(Source::Extra).collect::<Vec<_>>().join(",");
            arguments +=
                &if extras.is_empty() { " -e .".into() } else { format!(" -e {}", quote(&format!(".[{extras}]"))) };
        } else {
            let runtime =
                self.pyproject["project"]["dependencies"].as_array().into_iter().flatten().filter_map(Value::as_str);
            let extras = self.chosen.iter().filter(|list| list.source == Source::Extra).flat_map(|list| &list.items);
            arguments.extend(runtime.chain(extras.map(String::as_str)).map(|item| format!(" {}", quote(item))));
        }
        if !self.pyproject["tool"]["poetry"].is_null() && !arguments.starts_with(" -e") {
            let runtime = self.pyproject["tool"]["poetry"]["dependencies"].as_object().into_iter().flatten();
            arguments
                .extend(runtime.filter(|(name, _)| *name != "python").map(|(name, _)| format!(" {}", quote(name))));
        }
        arguments.extend(self.names(Source::Group).map(|name| format!(" --group {}", quote(name))));
        arguments.extend(self.names(Source::File).map(|name| format!(" -r {}", quote(name))));
        arguments += &self.loose("");
        if arguments.is_empty() {
            return "python3 -m venv --without-pip .venv".into();
        }
        let newer_pip = if arguments.contains(" --group ") { " && .venv/bin/pip install -q 'pip>=25.1'" } else { "" };
        let install = format!(
            "set --{arguments}; command -v uv >/dev/null && uv venv -q --allow-existing .venv && uv pip install -q -p .venv \"$@\" \
             || {{ python3 -m venv .venv{newer_pip} && .venv/bin/pip install -q \"$@\"; }}"
        );
        if !self.folder.has("poetry.lock") {
            return install;
        }
        format!(
            "if command -v poetry >/dev/null; then POETRY_VIRTUALENVS_IN_PROJECT=true poetry install --all-extras; else {install}; fi"
        )
    }

    /// An application may have a `[project]` table and several top-level modules, which setuptools refuses to build.
    fn is_laid_out_as_a_package(&self) -> bool {
        let name =
            self.pyproject["project"]["name"].as_str().unwrap_or_default().to_lowercase().replace(['-', '.'], "_");
        let packages = self
            .folder
            .files()
            .filter(|file| regex!(r"^\w+/__init__\.py$").is_match(file) && !file.starts_with("test"));
        self.folder.has("setup.py")
            || self.folder.has_starting("src/")
            || !self.pyproject["tool"]["setuptools"].is_null()
            || self.folder.has(&format!("{name}/__init__.py")) && packages.count() == 1
    }
}
