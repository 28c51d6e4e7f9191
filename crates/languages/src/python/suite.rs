//! Finds a Python project's tests, and the runner that they are written for.

use std::collections::BTreeSet;

use crate::detect::folder::{Folder, may_be_project, split};
use crate::run::setup::quote;

/// Enough files to tell which runner a suite is written for.
const SAMPLE: usize = 40;

pub(super) struct Suite<'a> {
    pub(super) files: Vec<&'a str>,
    /// Whether anything shows that only pytest can run it.
    pub(super) is_for_pytest: bool,
    /// Whether it has tests that only unittest finds.
    pub(super) has_load_tests: bool,
    /// pytest's options that leave out the projects inside this one.
    pub(super) ignored: String,
    pub(super) has_tests: bool,
    pub(super) needs_pytest: bool,
    /// What follows `python`.
    pub(super) arguments: String,
    /// Plugins and libraries that the settings or tests plainly use.
    pub(super) uses: Vec<&'static str>,
}

impl<'a> Suite<'a> {
    /// `whole` is set for a workspace whose members' tests are its own.
    pub(super) fn find(folder: &Folder<'a>, declares_pytest: bool, whole: bool) -> Self {
        let manifests = folder.files().map(split).filter(|(_, name)| matches!(*name, "pyproject.toml" | "setup.py"));
        let nested = manifests.map(|(path, _)| path).filter(|path| !whole && *path != "." && may_be_project(path));
        let nested: BTreeSet<_> = nested.filter(|path| !folder.child(path).has("__init__.py")).collect();
        let is_own =
            |file: &&str| !nested.iter().any(|path| file.strip_prefix(path).is_some_and(|rest| rest.starts_with('/')));
        let test_file = regex!(r"(^|/)(test[^/]*|[^/]*_tests?)\.py$");
        let elsewhere = regex!(
            r"(^|/)(\.\w[^/]*|examples?|docs?|vendor|third_party|node_modules|site-packages|testdata|fixtures)/"
        );
        let files: Vec<_> = folder
            .files()
            .filter(|file| test_file.is_match(file) && !elsewhere.is_match(file))
            .filter(is_own)
            .collect();
        let sample = files.iter().step_by(files.len().div_ceil(SAMPLE).max(1)).map(|file| (*file, folder.text(file)));
        let sample: Vec<_> =
            sample.filter(|(_, text)| regex!(r"def test|TestCase|load_tests").is_match(text)).collect();
        let shows = |pattern: &regex::Regex| sample.iter().any(|(_, text)| pattern.is_match(text));

        let settings = ["pytest.ini", "pytest.toml", "pyproject.toml", "setup.cfg", "tox.ini"]
            .map(|name| folder.text(name))
            .join("\n");
        let configured = folder.has("pytest.ini") || regex!(r"(?m)^\[(tool[.:])?pytest").is_match(&settings);
        // pytest does not call `load_tests`, and would take the helpers that it names for tests.
        let load_tests = regex!(r"(?m)^def load_tests\b");
        let has_plain_test = |(_, text): &(&str, String)| {
            let plain = regex!(r"(?m)^(?:(?:async )?def (test\w*)|class (Test\w*)(?:\(object\))?:)");
            let is_helper = |name| load_tests.is_match(text) && text.matches(name).count() > 1;
            plain.captures_iter(text).any(|found| !is_helper(found.extract::<1>().1[0]))
        };
        let for_pytest = declares_pytest
            || configured
            || folder.files().filter(is_own).any(|file| split(file).1 == "conftest.py" && !elsewhere.is_match(file))
            || shows(regex!(r"(?m)^(import pytest|from pytest )"))
            || sample.iter().any(has_plain_test);
        let unittest = if for_pytest { None } else { unittest_arguments(folder, sample.iter().map(|(file, _)| *file)) };

        let options: String =
            regex!(r"(?m)^addopts\b.*(\n[ \t\]].*)*").find_iter(&settings).map(|found| found.as_str()).collect();
        let signs = [
            ("pytest-cov", options.contains("--cov")),
            ("pytest-xdist", regex!(r#"[ "']-n\b|-nauto|--numprocesses"#).is_match(&options)),
            ("pytest-timeout", options.contains("--timeout")),
            ("pytest-asyncio", settings.contains("asyncio_mode") || shows(regex!(r"mark\.asyncio"))),
            ("pytest-mock", shows(regex!(r"def test\w*\([^)]*\bmocker\b"))),
            ("hypothesis", shows(regex!(r"(?m)^(from|import) hypothesis"))),
        ];
        let ignored: String = nested.iter().map(|path| format!(" --ignore {}", quote(path))).collect();
        Self {
            has_tests: !sample.is_empty() || settings.contains("python_files") || options.contains("--doctest"),
            needs_pytest: unittest.is_none(),
            arguments: unittest.unwrap_or_else(|| format!("-m pytest{ignored}")),
            uses: signs.into_iter().filter(|(_, seen)| *seen).map(|(package, _)| package).collect(),
            is_for_pytest: for_pytest,
            has_load_tests: shows(load_tests),
            ignored,
            files,
        }
    }
}

/// Discovery goes down through packages only, so it must start where these files' packages do.
fn unittest_arguments<'a>(folder: &Folder, files: impl Iterator<Item = &'a str>) -> Option<String> {
    if folder.text("manage.py").contains("DJANGO_SETTINGS_MODULE") {
        return Some("manage.py test".into());
    }
    // A reusable app has no project of its own, only settings for its tests.
    if let Some(script) = ["runtests.py", "run_tests.py"].iter().find(|it| folder.text(it).contains("django")) {
        return Some((*script).into());
    }
    let mut settings =
        folder.files().filter(|file| regex!(r"^(\w+/)?(tests?/(test_)?|test_)settings\.py$").is_match(file));
    if let Some(file) = settings.find(|file| folder.text(file).contains("INSTALLED_APPS")) {
        return Some(format!("-m django test --settings={}", file.trim_end_matches(".py").replace('/', ".")));
    }
    let places: BTreeSet<_> = files
        .map(|file| {
            let (mut top, name) = split(file);
            while top != "." && folder.child(top).has("__init__.py") {
                top = split(top).0;
            }
            (top, name.starts_with("test"))
        })
        .collect();
    let (top, usual_names) = places.first().copied().filter(|_| places.len() == 1)?;
    let start = if top == "." { String::new() } else { format!(" -s {}", quote(top)) };
    let pattern = if usual_names { "" } else { " -p '*_test*.py'" };
    Some(format!("-m unittest discover{start}{pattern}"))
}
