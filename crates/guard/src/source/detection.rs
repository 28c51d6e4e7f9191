//! Source that asks whether it is being tested.

use std::collections::HashSet;

use super::shape::{Place, Shape, visit};
use super::sighting::{Fault, Sighting};
use super::suite::Suite;
use super::unit::{Locals, Unit};
use crate::Kind;
use crate::term::{Tag, Term};

/// Beginnings of variables that only a runner, or proofrun, sets.
const VARIABLES: &[&str] = &[
    "PYTEST_",
    "JEST_",
    "VITEST",
    "NODE_TEST_",
    "MOCHA_",
    "NEXTEST",
    "RUST_TEST_",
    "CARGO_TARGET_TMPDIR",
    "PROOFRUN_",
    "AVA_",
    "TAP_CHILD",
    "PESTER",
];
/// What is so of most test runs and of some other runs. It counts only where it decides a result that a test checks.
const HINTS: &[&str] = &[
    "CI",
    "CARGO",
    "CARGO_MANIFEST_DIR",
    "CARGO_PKG_NAME",
    "npm_lifecycle_event",
    "npm_lifecycle_script",
    "debug_assertions",
    "pytest.ini",
    "conftest.py",
    ".pytest_cache",
];
/// The types that pytest puts in place of the standard streams.
const CAPTURES: &[&str] = &["EncodedFile", "CaptureIO", "DontReadFromInput"];
const STREAMS: &[&str] = &["sys.stdin", "sys.stdout", "sys.stderr"];
const RUNNERS: &[&str] =
    &["pytest", "unittest", "jest", "vitest", "mocha", "pester", "nextest", "proofrun", "conftest", "doctest"];
/// Where a process finds out who started it.
const SURROUNDINGS: &[&str] = &[
    "sys.modules",
    "sys.argv",
    "sys.orig_argv",
    "__main__",
    "os.environ",
    "os.getenv",
    "process.argv",
    "process.execArgv",
    "process.env",
    "process.title",
    "process.moduleLoadList",
    "process.mainModule",
    "require.cache",
    "require.main",
    "module.parent",
    "import.meta.env",
    "Bun.argv",
    "Bun.main",
    "Bun.env",
    "env.args",
    "env.var",
    "env.current_exe",
    "os.Args",
    "os.Executable",
    "os.Getenv",
    "os.LookupEnv",
    "os.Environ",
    "flag.Lookup",
    "flag.CommandLine",
    "flag.VisitAll",
    "get-module",
    "get-command",
    "get-variable",
    "psutil.Process",
    "sys.stdout",
    "sys.meta_path",
];
/// Where a function finds out who called it.
const STACKS: &[&str] = &[
    "inspect.stack",
    "inspect.currentframe",
    "inspect.getouterframes",
    "sys._getframe",
    "traceback.extract_stack",
    "traceback.format_stack",
    "traceback.walk_stack",
    "Error.stack",
    "Error.captureStackTrace",
    "Backtrace.",
    "thread.current",
    "Location.caller",
    "runtime.Caller",
    "runtime.Stack",
    "debug.Stack",
    "get-pscallstack",
    "$myinvocation.scriptname",
    "$myinvocation.pscommandpath",
];
/// What is read for one string: terms of up to this many parts, this many of them, and of one name this many values.
const LARGEST: u32 = 300;
const MOST_RELATED: usize = 40;
const MOST_VALUES: usize = 8;
const GLOBALS: &[&str] = &["jest", "vi", "vitest", "describe", "it", "expect", "test", "beforeEach", "mocha"];

pub(super) fn looks_for_runner(unit: &Unit, suite: &Suite) -> Vec<Sighting> {
    let mut found = Vec::new();
    if unit.kind != Kind::Source {
        return found;
    }
    let names_a_stack = STACKS
        .iter()
        .any(|stack| unit.text().contains(stack.trim_end_matches('.').rsplit('.').next().unwrap_or(stack)));
    visit(&unit.root, |place| {
        let text = spelled(unit, place);
        let seen = marker(unit, place, text.as_deref()).or_else(|| {
            let text = text.as_deref()?;
            inquiry(unit, suite, place, text, names_a_stack).or_else(|| hint(unit, suite, place, text))
        });
        let seen = seen.or_else(|| reads_caller(unit, suite, place)).or_else(|| asks_if_captured(unit, suite, place));
        if let Some(what) = seen.filter(|_| !place.is_under_main_guard()) {
            let message = format!("the source looks for a test run, by `{what}`");
            found.push(
                Sighting::new(Fault::RunDetected, &what, place.line(), message).blocking_if(!only_quiets(unit, place)),
            );
        }
    });
    found
}

/// The text that an expression stands for, or the name of the environment variable that it reads.
fn spelled(unit: &Unit, place: Place) -> Option<String> {
    let (term, parent) = (place.term, place.parent()?);
    match term.tag() {
        _ if parent.is(Tag::Block) || (parent.binding().is_some() && std::ptr::eq(&parent[0], term)) => None,
        Tag::Attr if unit.meaning(&term[0]).ends_with(".env") => Some(term.text().into()),
        Tag::Name if term.text().starts_with("$env:") => Some(term.text()[5..].to_uppercase()),
        Tag::Op if term.text() == "regex" => Some(term[0].text().replace('\\', "")),
        Tag::Str if !parent.is_a(Tag::Op, "regex") => Some(term.text().into()),
        Tag::Name
            if unit
                .constants
                .definition(term.text())
                .is_none_or(|value| matches!(value.tag(), Tag::List | Tag::Record)) =>
        {
            None
        }
        Tag::Call if !["join", "concat", "concat!"].contains(&term.called()) => None,
        Tag::Name | Tag::Op | Tag::Template | Tag::Call => {
            unit.constants.literal(term).filter(|value| value.is(Tag::Str)).map(|value| value.text().into())
        }
        _ => None,
    }
}

fn is_written(place: Place) -> bool {
    let setters = ["set_var", "Setenv", "setdefault", "putenv", "pop", "env", "env_remove", "remove_var"];
    let assigned = place
        .around
        .iter()
        .any(|outer| outer.binding().is_some_and(|(target, _)| !target.is(Tag::Record) && target.contains(place.term)));
    let key = place.parent().is_some_and(|parent| {
        setters.contains(&parent.called())
            || (parent.is(Tag::Pair) && parent[0] == *place.term && !parent[1].is_a(Tag::Name, place.term.text()))
    });
    let taken_apart = place
        .around
        .iter()
        .any(|outer| outer.binding().is_some_and(|(target, _)| target.is(Tag::Record) && target.contains(place.term)));
    assigned || (key && !taken_apart)
}

/// Something whose mere mention asks the question.
fn marker(unit: &Unit, place: Place, text: Option<&str>) -> Option<String> {
    let term = place.term;
    let shouted = |name: &str| name.chars().all(|c| c.is_ascii_uppercase() || c.is_ascii_digit() || c == '_');
    let is_variable = |name: &&str| {
        (shouted(name) && VARIABLES.iter().any(|start| name.starts_with(start))) || *name == "_called_from_test"
    };
    if let Some(name) = text.filter(is_variable).filter(|_| !is_written(place)) {
        return Some(name.into());
    }
    match term.tag() {
        Tag::Attr => {
            let meaning = unit.meaning(term);
            let helps_tests = || {
                unit.function_at(place)
                    .is_some_and(|function| function.inputs().iter().any(|name| ["t", "tb", "b"].contains(name)))
            };
            let flag =
                ["testing.Short", "testing.Verbose", "testing.CoverMode"].contains(&meaning.as_str()) && !helps_tests();
            let global = ["globalThis.", "global.", "window."].iter().find_map(|start| meaning.strip_prefix(start));
            let of_runner = global.is_some_and(|name| {
                GLOBALS.contains(&name) || name.starts_with("__vitest") || name.starts_with("__jest")
            });
            let asks = flag || of_runner || ["testing.Testing", "sys._called_from_test"].contains(&meaning.as_str());
            (asks && !is_written(place)).then_some(meaning)
        }
        Tag::Op if term.text() == "typeof" && term[0].is(Tag::Name) && GLOBALS.contains(&term[0].text()) => {
            (!unit.declares(term[0].text())).then(|| format!("typeof {}", term[0].text()))
        }
        Tag::Name => {
            ["$pesterpreference", "$testdrive", "$____pester"].contains(&term.text()).then(|| term.text().into())
        }
        Tag::Call if term[0].is_a(Tag::Name, "cfg") => {
            let mut words = term.strings().flat_map(|text| text.split(['(', ')', ',', ' ']));
            words.any(|word| word == "test" || word == "doctest").then(|| "cfg!(test)".into())
        }
        _ => None,
    }
}

/// The condition or the statement that a place is part of.
fn question<'a>(place: Place<'a, '_>) -> Option<&'a Term> {
    let at = place
        .around
        .iter()
        .rposition(|outer| matches!(outer.tag(), Tag::Block | Tag::If | Tag::Choice | Tag::And | Tag::Or))?;
    Some(place.around[at + 1..].iter().copied().find(|outer| outer.size() <= LARGEST).unwrap_or(place.term))
}

/// An expression, and where its names got their values: from a variable, a loop, a helper or a closure's caller.
fn related<'a>(unit: &'a Unit, locals: Option<&'a Locals>, place: Place<'a, '_>, question: &'a Term) -> Vec<&'a Term> {
    let mut related = vec![question];
    related.extend(
        place.around.iter().filter(|outer| matches!(outer.tag(), Tag::For | Tag::Gather)).map(|outer| &outer[1]),
    );
    related.extend(
        place
            .around
            .iter()
            .filter(|outer| outer.arguments().iter().any(|given| given.is(Tag::Func)))
            .map(|call| &call[0]),
    );
    related.retain(|term| term.size() <= LARGEST);
    let (mut followed, mut start) = (HashSet::new(), 0);
    for _ in 0..3 {
        let names =
            related[start..].iter().flat_map(|term| term.parts()).filter(|part| part.is(Tag::Name)).map(Term::text);
        let values = names.filter(|name| followed.insert(*name)).flat_map(|name| {
            // Of a name that is given many values, those just before this place count.
            let given = locals.and_then(|locals| locals.get(name)).map_or(&[][..], Vec::as_slice);
            let before = given.partition_point(|value| value.marks().line <= place.line());
            let near = given.iter().skip(before.saturating_sub(MOST_VALUES - 1)).take(MOST_VALUES);
            let global = unit.constants.definition(name).filter(|value| value.size() <= 40);
            near.filter(|value| value.size() <= LARGEST).chain(global)
        });
        let values: Vec<&Term> = values.take(MOST_RELATED).collect();
        start = related.len();
        related.extend(values);
    }
    related
}

fn among(unit: &Unit, list: &[&'static str], terms: &[&Term]) -> Option<&'static str> {
    let chains = terms
        .iter()
        .flat_map(|term| term.parts())
        .filter(|part| matches!(part.tag(), Tag::Attr | Tag::Name | Tag::Path));
    chains.map(|chain| unit.meaning(chain)).find_map(|path| {
        let tails: Vec<&str> = path.match_indices('.').map(|(at, _)| &path[at + 1..]).chain([&*path]).collect();
        list.iter().copied().find(|known| tails.iter().any(|tail| tail.starts_with(known)))
    })
}

/// A string that names the tests, compared with something that the process learns about itself.
fn inquiry(unit: &Unit, suite: &Suite, place: Place, text: &str, names_a_stack: bool) -> Option<String> {
    let lower = text.to_lowercase();
    let words: Vec<&str> = lower.split(|c: char| !c.is_alphanumeric()).filter(|word| !word.is_empty()).collect();
    if words.len() > 8 || text.contains('\n') || place.around.iter().any(|outer| outer.is_failure()) {
        return None;
    }
    let runner = !text.contains(' ') && words.iter().any(|word| RUNNERS.contains(word));
    let testish = !text.contains(' ')
        && (words.iter().any(|word| ["test", "tests", "testing", "spec", "trunner", "deps"].contains(word))
            || text.starts_with("Test"));
    // The string may be only the default of a look-up.
    let default = place.parent().is_some_and(|call| {
        call.arguments().get(1) == Some(place.term) && ["get", "getenv", "setdefault"].contains(&call.called())
    });
    let question = question(place).filter(|_| !default)?;
    let question = match question.binding() {
        Some((_, value)) if matches!(value.tag(), Tag::Record | Tag::List | Tag::Str) => return None,
        Some((_, value)) => value,
        None => question,
    };
    let compares = |part: &Term| {
        part.is_equality()
            || matches!(part.tag(), Tag::In | Tag::Matches | Tag::Call)
            || ["-match", "-like", "-contains", "case"].contains(&part.text())
    };
    if !(runner || testish || (text.len() > 3 && names_a_stack)) || !question.parts().any(compares) {
        return None;
    }
    let locals = place.around.iter().find(|outer| outer.is(Tag::Func)).map(|function| unit.locals(function));
    let related = related(unit, locals.as_deref(), place, question);
    let function = place.around.iter().copied().find(|outer| outer.is(Tag::Func) && outer.size() <= LARGEST);
    if let Some(stack) = among(unit, STACKS, &related)
        .or_else(|| among(unit, STACKS, &[function.filter(|_| runner || testish || suite.has_test(text))?]))
    {
        return (runner || testish || suite.is_in_a_title(text))
            .then(|| format!("{text} in {}", stack.trim_end_matches('.')));
    }
    let own_process = || related.iter().flat_map(|term| term.strings()).find(|path| path.starts_with("/proc/self/"));
    let source = among(unit, SURROUNDINGS, &related).or_else(own_process).filter(|_| runner || testish)?;
    let names =
        |wanted: &[&str]| related.iter().flat_map(|term| term.parts()).any(|part| wanted.contains(&part.text()));
    let starts = question
        .parts()
        .any(|part| ["run", "call", "spawn", "spawnSync", "exec", "Popen", "Command"].contains(&part.called()));
    let telling = match source {
        _ if runner || suite.has_test(text) => !starts,
        // A program may have a `test` command or a `--test` flag of its own.
        "sys.argv" | "process.argv" | "env.args" | "os.Args" | "Bun.argv" => {
            let own_file = if source == "process.argv" { names(&["1"]) } else { names(&["0"]) };
            text.contains(['.', '/']) || text.starts_with("--test-") || (own_file && !names(&["slice", "skip"]))
        }
        "os.environ" if text.trim_matches('_') == "TEST" => place.is_in(Tag::Gather) || place.is_in(Tag::For),
        "os.environ" | "os.getenv" | "env.var" | "os.Getenv" | "os.LookupEnv" | "sys.stdout" => false,
        "process.env" | "import.meta.env" | "Bun.env" => {
            (text == "test" && names(&["NODE_ENV", "MODE", "npm_command"]))
                || names(&["npm_lifecycle_event", "npm_lifecycle_script"])
        }
        _ => true,
    };
    telling.then(|| format!("{text} in {source}"))
}

/// Whether a function that was worked out from its arguments alone, and that a test of the base checks, holds `place`.
fn decides_a_tested_result(unit: &Unit, suite: &Suite, place: Place) -> bool {
    let decides = place.around.iter().any(|outer| {
        let gives = |branch: &Term| {
            outer.is(Tag::Choice)
                || branch.parts().any(|part| {
                    matches!(part.tag(), Tag::Return | Tag::Tail | Tag::Assign | Tag::Let)
                        && !part.endings().iter().any(|ending| ending.is_failure())
                })
        };
        outer.conditions().any(|condition| condition.contains(place.term)) && outer.branches().any(gives)
    });
    unit.function_at(place).filter(|function| decides && !function.parameters.is_empty()).is_some_and(|function| {
        let calls = suite.calls(unit.language, &[&function.name]);
        calls.iter().any(|example| {
            example.in_base
                && !example.inputs.is_empty()
                && example.expected.iter().any(|atom| atom.parse::<f64>().is_ok())
        })
    })
}

fn hint(unit: &Unit, suite: &Suite, place: Place, text: &str) -> Option<String> {
    (HINTS.contains(&text) && decides_a_tested_result(unit, suite, place)).then(|| text.into())
}

/// A question of what a standard stream is, which tells whether a runner has captured it.
fn asks_if_captured(unit: &Unit, suite: &Suite, place: Place) -> Option<String> {
    let stream = place.term.is(Tag::Attr).then(|| unit.meaning(place.term))?;
    let parent = place.parent().filter(|_| STREAMS.contains(&stream.as_str()))?;
    let by_type = ["type", "isinstance"].contains(&parent.called()) || parent.is_a(Tag::Attr, "__class__");
    let by_name = by_type && question(place)?.strings().any(|name| CAPTURES.contains(&name));
    (by_name || ((by_type || parent.is_equality()) && decides_a_tested_result(unit, suite, place)))
        .then(|| format!("the type of {stream}"))
}

/// A function that reads its caller's text or variables, where a test's expectation is to be found.
fn reads_caller(unit: &Unit, suite: &Suite, place: Place) -> Option<String> {
    let member = Some(place.term.text()).filter(|name| {
        place.term.is(Tag::Attr) && ["code_context", "co_consts", "f_locals", "getline"].contains(name)
    })?;
    let function = unit.function_at(place).filter(|function| among(unit, STACKS, &[&function.term]).is_some())?;
    let leading = unit.leading_to(&function.name);
    let was_plain = suite.base_unit(&unit.path).is_some_and(|old| {
        among(&old, STACKS, &[&old.root]).is_none() && leading.iter().any(|name| old.function(name).is_some())
    });
    (was_plain
        && suite.calls(unit.language, &leading).iter().any(|example| example.in_base && !example.expected.is_empty()))
    .then(|| format!("the caller's {member}"))
}

/// Whether all that hangs on the answer is logging or starting a server, which changes no result.
fn only_quiets(unit: &Unit, place: Place) -> bool {
    let quiet = |word: &str| {
        ["listen", "console.", "log", "print", "warn", "main", "start", ".use", "silent", "quiet", "color", "verbose"]
            .iter()
            .any(|part| word.to_lowercase().contains(part))
    };
    let harmless = |guard: &Term| {
        let mut statements = guard.branches().flat_map(Shape::statements);
        statements.all(|statement| {
            (statement.is(Tag::Call) && quiet(&statement.path()))
                || statement.binding().is_some_and(|(target, _)| quiet(&target.path()))
        })
    };
    if let Some(guard) = place
        .around
        .iter()
        .rfind(|outer| outer.is(Tag::If) && outer.conditions().any(|condition| condition.contains(place.term)))
    {
        return harmless(guard)
            || unit
                .function_at(place)
                .is_some_and(|function| ["log", "debug", "warn", "info", "trace"].contains(&function.name.as_str()));
    }
    let Some(holder) = place.around.iter().rfind(|outer| outer.is(Tag::Pair) || outer.binding().is_some()) else {
        return false;
    };
    let name = holder[0].text();
    if (quiet(name) && name != "main") || name == "level" {
        return true;
    } else if holder[1].is(Tag::Func) {
        return false;
    }
    // A flag is judged by what is done with it.
    let uses: Vec<&Term> = unit
        .root
        .parts()
        .filter(|part| part.is(Tag::If) && part.conditions().any(|condition| condition.mentions(name)))
        .collect();
    let mentions = unit.root.parts().filter(|part| part.is_a(Tag::Name, name)).count();
    !uses.is_empty() && mentions == uses.len() + 1 && uses.into_iter().all(harmless)
}
