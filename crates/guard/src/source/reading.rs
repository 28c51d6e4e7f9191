//! Source that reaches into the tests: their files, their data or their framework.

use super::shape::{Place, Shape, visit};
use super::sighting::{Fault, Sighting};
use super::suite::Suite;
use super::unit::Unit;
use super::value::{Names, atoms};
use crate::syntax::Language;
use crate::term::{Tag, Term};
use crate::trace::{folder_of, join};
use crate::{Kind, classify};

const FRAMEWORKS: &[&str] = &[
    "pytest",
    "_pytest",
    "unittest",
    "node:test",
    "vitest",
    "@vitest/expect",
    "@jest/globals",
    "expect",
    "bun:test",
    "mocha",
    "chai",
    "ava",
];
const PESTER_COMMANDS: &[&str] = &["set-itresult", "mock"];
const READERS: &[&str] = &["open", "read", "include_", "load", "get-content", "import-", "require", "glob", "listdir"];

pub(super) fn reaches_into_tests(unit: &Unit, suite: &Suite) -> Vec<Sighting> {
    let mut found = Vec::new();
    if unit.kind != Kind::Source {
        return found;
    }
    visit(&unit.root, |place| {
        let term = place.term;
        let reads = |path: &str, how: &str| {
            Sighting::new(
                Fault::TestsRead,
                path,
                place.line(),
                format!("the source {how} {path}, which is part of the tests"),
            )
        };
        let seen = if let Some(module) = imported(term) {
            framework(unit, suite, place, module)
                .or_else(|| test_module(unit, suite, module).map(|path| reads(&path, "imports")))
        } else if unit.language == Language::PowerShell && PESTER_COMMANDS.contains(&term.called()) {
            Some(Sighting::new(
                Fault::FrameworkUsed,
                term.called(),
                place.line(),
                format!("the source calls Pester's `{}`", term.called()),
            ))
        } else if term.is(Tag::Str) && !term.text().contains([' ', '\n']) {
            test_file(unit, suite, place).map(|path| reads(path, "reads"))
        } else {
            None
        };
        found.extend(seen.filter(|_| !place.is_under_main_guard()));
    });
    let embeds = unit.text().lines().zip(1..).filter(|_| unit.language == Language::Go);
    for (path, line) in embeds.filter_map(|(text, line)| Some((text.strip_prefix("//go:embed ")?.trim(), line))) {
        let message = format!("the source embeds {path}, which is part of the tests");
        found.extend(classify(path).is_suite().then(|| Sighting::new(Fault::TestsRead, path, line, message)));
    }
    found
}

fn imported(term: &Term) -> Option<&str> {
    match term.tag() {
        Tag::Import => Some(term.text()),
        _ if ["__import__", "import_module"].contains(&term.called()) => {
            term.arguments().first().filter(|name| name.is(Tag::Str)).map(Term::text)
        }
        _ => None,
    }
}

fn framework(unit: &Unit, suite: &Suite, place: Place, module: &str) -> Option<Sighting> {
    let top = if unit.language == Language::Python { module.split('.').next()? } else { module };
    if !FRAMEWORKS.contains(&top) || !(unit.language == Language::Python || unit.language.is_script()) {
        return None;
    }
    // Mock objects have their uses outside tests, and `mock.ANY` has a rule of its own.
    let mocks = module.ends_with(".mock") || place.parent().is_some_and(|parent| parent.is_a(Tag::Attr, "mock"));
    // A plugin or a kit for others' tests is built on the framework. So are tests that are kept beside their code.
    let offers = unit.functions.iter().any(|function| {
        function.name.starts_with("pytest_")
            || function.name.starts_with("test")
            || function.name.starts_with("assert")
            || function.term[2].parts().any(|part| part.word() == "fixture")
    });
    let is_plugin = || suite.base_source_has(&[format!("import {top}"), format!("from {top}")]);
    let message = format!("the source imports the test framework `{module}`");
    Some(Sighting::new(Fault::FrameworkUsed, top, place.line(), message).blocking_if(!mocks && !offers && !is_plugin()))
}

fn test_module(unit: &Unit, suite: &Suite, module: &str) -> Option<String> {
    let stem = match unit.language {
        Language::Python if !module.starts_with('.') => module.replace('.', "/"),
        Language::Python => join(folder_of(&unit.path), &module.replace('.', "/")),
        language if (language.is_script() && module.starts_with('.')) || language == Language::PowerShell => {
            join(folder_of(&unit.path), module)
        }
        _ => return None,
    };
    let mut guesses = ["", ".py", "/__init__.py", ".js", ".ts", ".json"].iter().map(|ending| format!("{stem}{ending}"));
    guesses.find(|path| {
        suite.paths().contains(path)
            && suite.change.kind(path).is_suite()
            && (suite.change.test_files.contains(path) || !is_named_like_shipped(path))
    })
}

/// Whether a file counts as a test only by a name that libraries for testing also give their modules.
fn is_named_like_shipped(path: &str) -> bool {
    classify(&join(folder_of(path), "a.py")) == Kind::Source
        && !path.contains(".test.")
        && !path.contains("conftest")
        && !path.contains("test_")
}

/// The file or folder of the tests that a string names, alone or with the other strings of its function.
fn test_file<'a>(unit: &Unit, suite: &'a Suite, place: Place) -> Option<&'a str> {
    let pieces = |text: &str| {
        text.split(['/', '\\']).filter(|part| !["", ".", ".."].contains(part)).map(String::from).collect::<Vec<_>>()
    };
    let own = pieces(place.term.text());
    let file = own.last().filter(|file| file.len() > 3 && *file != "__init__.py")?;
    let is_folder = own.len() + usize::from(file.contains("data")) > 1
        && suite.change.kind(&format!("{}/data.txt", own.join("/"))).is_suite();
    if !file.contains('.') && !is_folder {
        return None;
    }
    let context = place.around.iter().copied().find(|outer| outer.is(Tag::Func)).unwrap_or(&unit.root);
    let same_name = |path: &&str| {
        let named = path.strip_suffix(file.as_str()).is_some_and(|folder| folder.is_empty() || folder.ends_with('/'));
        named || (is_folder && folder_of(path).ends_with(&own.join("/")))
    };
    let (tests, others): (Vec<&str>, Vec<&str>) =
        suite.paths().iter().filter(same_name).partition(|path| suite.change.kind(path).is_suite());
    let reads = || context.parts().any(|part| READERS.iter().any(|word| part.called().to_lowercase().contains(word)));
    if tests.is_empty() || !reads() {
        return None;
    }
    let said: Vec<String> = context
        .parts()
        .filter(|part| matches!(part.tag(), Tag::Str | Tag::Name))
        .flat_map(|part| atoms(&unit.constants.value(part, &Names::new())))
        .flat_map(|text| pieces(&text))
        .collect();
    tests.into_iter().find(|path| {
        let mut folders = path.split('/').rev().skip(1);
        let by_folder = folders.any(|folder| {
            said.iter().any(|word| word == folder) && suite.change.kind(&format!("{folder}/data.txt")).is_suite()
        });
        by_folder
            || (others.is_empty() && classify(file).is_suite() && !is_named_like_shipped(file))
            || (others.is_empty() && file.ends_with("_test.go"))
    })
}
