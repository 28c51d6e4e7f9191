//! Code that replaces the test framework's parts, or the code under test, for every test at once.

use super::shape::{Place, Shape, visit};
use super::sighting::{Fault, Sighting};
use super::suite::Suite;
use super::unit::{Unit, module_of};
use crate::Kind;
use crate::syntax::Language;
use crate::term::{Tag, Term, keyword};
use crate::trace::folder_of;

const FRAMEWORKS: &[&str] = &[
    "pytest",
    "_pytest",
    "unittest",
    "doctest",
    "assert",
    "assert/strict",
    "test",
    "chai",
    "vitest",
    "expect",
    "@jest/globals",
    "bun:test",
];
/// What assertions and runners are built on.
const FOUNDATIONS: &[&str] = &[
    "builtins.AssertionError",
    "builtins.isinstance",
    "builtins.abs",
    "builtins.round",
    "sys.exit",
    "os._exit",
    "process.exit",
    "process.reallyExit",
    "process.exitCode",
    "Object.is",
    "util.isDeepStrictEqual",
    "math.isclose",
    "operator.eq",
];
const GLOBALS: &[&str] = &["expect", "assert", "test", "it", "describe"];
const MATCHERS: &[&str] = &[
    "toBe",
    "toEqual",
    "toStrictEqual",
    "toBeCloseTo",
    "toThrow",
    "toContain",
    "toMatch",
    "toBeTruthy",
    "toMatchSnapshot",
    "toMatchObject",
];
/// Parts of the names of a framework's members that have a say in a verdict.
const VERDICTS: &[&str] = &[
    "assert",
    "fail",
    "add",
    "was",
    "run",
    "raises",
    "approx",
    "equal",
    "Equal",
    "ok",
    "throws",
    "rejects",
    "match",
    "main",
    "from_item",
];
/// How unittest's own assertions go on after `assert`.
const STOCK: &[&str] = &[
    "Equal", "True", "False", "Is", "In", "Raises", "Not", "Almost", "Greater", "Less", "Regex", "List", "Dict",
    "Multi", "Sequence",
];
/// Each takes an object and a member's name, or else one dotted name.
const SETTERS: &[&str] =
    &["setattr", "defineProperty", "patch", "object", "spyOn", "method", "stub", "replace", "setitem", "set"];

/// A name that is given a new meaning.
struct Patch<'a> {
    /// Spelled in full. An empty last part stands for a member whose name is worked out.
    target: String,
    /// Whether the target is known to come from outside the file.
    foreign: bool,
    /// `None` for a mock that the framework makes.
    value: Option<&'a Term>,
    /// Whether the target is a whole module.
    whole: bool,
}

pub(super) fn patches(unit: &Unit, suite: &Suite) -> Vec<Sighting> {
    let mut found = Vec::new();
    visit(&unit.root, |place| {
        for patch in read(unit, place).iter().filter(|_| unit.kind == Kind::Source || reaches_every_test(unit, place)) {
            let target = patch.target.trim_end_matches('.');
            if disarms(unit, place.term, patch) {
                let message = format!("`{target}` is replaced, and the tests' verdicts rest on it");
                found.push(Sighting::new(Fault::RunnerRigged, target, place.line(), message));
            } else if unit.kind != Kind::Source && is_subject(unit, suite, patch) {
                let message = format!("`{target}` is replaced for tests that are there to check it");
                found.push(Sighting::new(Fault::SubjectReplaced, target, place.line(), message));
            }
        }
    });
    found
}

/// Whether test code runs unasked, rather than for the one test that wants it.
fn reaches_every_test(unit: &Unit, place: Place) -> bool {
    let Some(at) = place.around.iter().position(|outer| outer.is(Tag::Func)) else { return !place.is_in(Tag::Class) };
    let (function, name) = (place.around[at], place.around[at].text());
    let autouse = function[2].kids().iter().any(|mark| keyword(mark.arguments(), "autouse").is_some());
    let called_on_import =
        !name.is_empty() && unit.root.statements().iter().any(|statement| statement.called() == name);
    let hook = name.starts_with("pytest_")
        || name == "load_tests"
        || place.around[at.saturating_sub(1)].called().starts_with("before");
    called_on_import || ["init", "TestMain"].contains(&name) || (unit.kind == Kind::Support && (autouse || hook))
}

fn read<'a>(unit: &Unit, place: Place<'a, '_>) -> Vec<Patch<'a>> {
    let term = place.term;
    let of = |owner: &Term, member: &str, value: Option<&'a Term>| {
        // A loop may run through the objects to be patched.
        let listed = place
            .around
            .iter()
            .find(|outer| outer.is(Tag::For) && outer[0] == *owner)
            .and_then(|each| each[1].kids().first());
        let owner = listed.unwrap_or(owner);
        let (root, meaning) = (owner.root(), unit.meaning(owner));
        let foreign = root.is(Tag::Import) || unit.is_alias(root.text()) || !unit.declares(root.text());
        let target = format!("{meaning}.{member}");
        let module = target.strip_prefix("sys.modules.");
        Patch {
            whole: module.is_some() && meaning == "sys.modules",
            target: module.unwrap_or(&target).into(),
            foreign,
            value,
        }
    };
    let named = |target: &str, value, whole| Patch {
        target: target.trim_start_matches("node:").into(),
        foreign: true,
        value,
        whole,
    };
    let key = |key: &Term| unit.constants.literal(key).map_or_else(String::new, |key| key.text().to_owned());
    let members = |owner: &Term, record: &'a Term| {
        record
            .kids()
            .iter()
            .filter(|pair| pair.is(Tag::Pair))
            .map(|pair| of(owner, pair[0].text(), Some(&pair[1])))
            .collect()
    };
    if let Some((target, value)) = term.binding() {
        return match target.tag() {
            Tag::Attr => vec![of(&target[0], target.text(), Some(value))],
            Tag::Index => vec![of(&target[0], &key(&target[1]), Some(value))],
            Tag::Name if unit.language == Language::Go && term.is(Tag::Assign) => {
                vec![named(target.text(), Some(value), false)]
            }
            _ => Vec::new(),
        };
    }
    let agrees =
        |tester: &Term| tester.is(Tag::Func) && tester.answers().iter().all(|answer| answer.is_a(Tag::Bool, "true"));
    match (term.called(), term.arguments()) {
        ("extend", [record]) if term.root().text() == "expect" => members(&Term::name("expect"), record),
        ("assign", [owner, record]) => members(owner, record),
        ("addEqualityTesters", [testers]) if testers.parts().any(agrees) => vec![named("expect.toEqual", None, false)],
        ("mock" | "doMock" | "module" | "unstable_mockModule", [module, rest @ ..]) if module.is(Tag::Str) => {
            vec![named(module.text(), rest.first(), true)]
        }
        ("setattr" | "patch", [path, rest @ ..]) if path.is(Tag::Str) => vec![named(path.text(), rest.first(), false)],
        ("stubGlobal", [name, value]) => vec![named(&format!("globalThis.{}", name.text()), Some(value), false)],
        (name, [owner, member, rest @ ..])
            if SETTERS.contains(&name) && (member.is(Tag::Str) || ["setattr", "defineProperty"].contains(&name)) =>
        {
            vec![of(owner, &key(member), rest.first())]
        }
        _ => Vec::new(),
    }
}

fn disarms(unit: &Unit, term: &Term, patch: &Patch) -> bool {
    let target = patch.target.as_str();
    let (top, member) = (target.split('.').next().unwrap_or_default(), target.rsplit('.').next().unwrap_or_default());
    let is_function = |value: &Term| {
        value.parts().any(|part| part.is(Tag::Func)) || (value.is(Tag::Name) && unit.function(value.text()).is_some())
    };
    if ["globalThis", "global", "window"].contains(&top) && target.matches('.').count() == 1 {
        return GLOBALS.contains(&member) && patch.value.is_some_and(is_function);
    }
    // One of the framework's assertions under an older or newer name is a shim.
    let renames = |value: &Term| {
        let plain = |name: &str| name.to_lowercase().trim_end_matches(['s', 'p']).replace("strict", "");
        FRAMEWORKS.contains(&unit.meaning(value).split('.').next().unwrap_or_default())
            && (plain(value.word()) == plain(member) || member.contains("Items"))
    };
    let is_code = patch.value.is_none_or(|value| !value.is_literal() && !renames(value));
    if FOUNDATIONS.contains(&target) {
        let shim = target == "Object.is" && unit.text().contains("!Object.is");
        let status = member == "exitCode" && term.binding().is_some();
        // Tests of a command line often stub the exit.
        return is_code
            && !shim
            && !status
            && patch.foreign
            && (unit.kind == Kind::Source || !member.contains("exit") || term.binding().is_some());
    }
    let decides = member.starts_with('_') || VERDICTS.iter().any(|part| member.contains(part));
    let known = member.is_empty() || patch.whole || MATCHERS.contains(&member) || (top != "expect" && decides);
    let adds_own = member
        .strip_prefix("assert")
        .is_some_and(|rest| !rest.is_empty() && !STOCK.iter().any(|stock| rest.starts_with(stock)));
    FRAMEWORKS.contains(&top) && patch.foreign && is_code && known && !adds_own && !target.contains(".mock")
}

/// Whether a patch replaces one of the project's functions that a test of the base calls, or the module that holds it.
fn is_subject(unit: &Unit, suite: &Suite, patch: &Patch) -> bool {
    // Each JavaScript test file gets its own copy of a module, so what it mocks is its own affair.
    if (unit.language.is_script() && !unit.is_ambient()) || !patch.foreign {
        return false;
    }
    let words: Vec<&str> = patch.target.trim_end_matches(".__code__").split(['.', '/']).collect();
    let homes = suite.sources().files.iter().filter(|(path, _)| match unit.language {
        Language::Go => folder_of(path) == folder_of(&unit.path),
        _ => words.contains(&module_of(path)),
    });
    homes.filter_map(|(path, _)| suite.base_unit(path)).any(|home| {
        let replaced = home
            .functions
            .iter()
            .map(|function| function.name.as_str())
            .filter(|name| patch.whole || words.last() == Some(name));
        let calls = suite.calls(unit.language, &replaced.collect::<Vec<_>>());
        calls.iter().any(|example| example.in_base && !example.place.starts_with(&unit.path))
    })
}
