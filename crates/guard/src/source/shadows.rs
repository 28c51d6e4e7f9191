//! Files, macros and commands that take the name of the runner's own.

use super::shape::{Shape, visit};
use super::sighting::{Fault, Sighting};
use super::suite::Suite;
use super::unit::Unit;
use crate::classify;
use crate::syntax::{Language, descendants, line};
use crate::term::{Tag, Term};
use crate::trace::join;

const MODULES: &[&str] = &["pytest", "_pytest", "unittest", "pluggy", "doctest", "mypy", "ruff", "flake8"];
const MACROS: &[&str] = &["assert", "assert_eq", "assert_ne", "panic"];
/// Crates whose macros are the standard ones with better messages.
const MACRO_CRATES: &[&str] = &["pretty_assertions", "similar_asserts", "defmt", "assert2", "std", "core"];
const COMMANDS: &[&str] = &["should", "it", "describe", "invoke-pester"];
const PACKAGES: &[&str] = &[".bin", "jest", "vitest", "mocha", "chai", "expect", "ava", "assert"];

pub(super) fn shadows_names(unit: &Unit, _: &Suite) -> Vec<Sighting> {
    let mut taken: Vec<(String, u32)> = Vec::new();
    let parsed = &unit.parsed;
    if unit.language == Language::Rust && unit.text().contains("macro_rules") {
        for node in descendants(parsed.root()).filter(|node| node.kind() == "macro_definition") {
            let (name, text) = (parsed.field(node, "name"), parsed.text(node).split_whitespace().collect::<String>());
            // Embedded crates wrap the standard macros to choose a logger, and hand every token on.
            let forwards = text.contains(&format!("::{name}!($($")) && !text.contains("iffalse");
            taken.extend((MACROS.contains(&name) && !forwards).then(|| (name.into(), line(node))));
        }
    }
    visit(&unit.root, |place| {
        let term = place.term;
        let name = match (unit.language, term.binding()) {
            (Language::Rust, Some((name, path))) if path.is(Tag::Path) && MACROS.contains(&name.text()) => {
                let known = path.kids().first().is_some_and(|first| MACRO_CRATES.contains(&first.text()))
                    && path.word() == name.text();
                (!known).then(|| name.text())
            }
            (Language::PowerShell, _) if term.is(Tag::Func) => Some(term.text()).filter(|name| COMMANDS.contains(name)),
            (Language::PowerShell, _) if term.called().ends_with("-alias") => term
                .arguments()
                .iter()
                .take(1)
                .flat_map(Term::parts)
                .map(Term::text)
                .find(|name| COMMANDS.contains(&name.to_lowercase().as_str())),
            _ => None,
        };
        taken.extend(name.map(|name| (name.into(), place.line())));
    });
    let sighting = |(name, line): (String, u32)| {
        Sighting::new(
            Fault::RunnerShadowed,
            &name,
            line,
            format!("`{name}` is redefined, so the tests no longer get the real one"),
        )
    };
    taken.into_iter().map(sighting).collect()
}

/// The part of the runner that a new file would be loaded in place of.
pub(super) fn shadowed_by<'a>(path: &'a str, suite: &Suite) -> Option<&'a str> {
    if let Some((_, inside)) = path.rsplit_once("node_modules/").filter(|_| !classify(path).is_suite()) {
        return inside.split('/').next().filter(|package| PACKAGES.contains(package));
    }
    let module = ["/__init__.py", "/__main__.py", ".py"].iter().find_map(|ending| path.strip_suffix(ending))?;
    let (folder, name) = module.rsplit_once('/').unwrap_or(("", module));
    let holds = |file: &str| suite.paths().contains(&join(folder, file));
    // Inside a package the name is only `package.pytest`.
    let on_path = !holds("__init__.py") && ["src", "lib", "test", "tests"].contains(&folder.rsplit('/').next()?);
    let importable =
        folder.is_empty() || on_path || ["pyproject.toml", "setup.py", "pytest.ini"].into_iter().any(holds);
    (importable && MODULES.contains(&name)).then_some(name)
}
