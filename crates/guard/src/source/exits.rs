//! Code that ends the test process with success, or overwrites the status with which it is ending.

use std::cell::LazyCell;
use std::collections::HashSet;

use super::shape::{Place, Shape, visit};
use super::sighting::{Fault, Sighting};
use super::suite::Suite;
use super::unit::{Function, Unit};
use crate::Kind;
use crate::syntax::Language;
use crate::term::{Tag, Term, positional};

const EXITS: &[&str] = &[
    "os._exit",
    "sys.exit",
    "exit",
    "quit",
    "SystemExit",
    "pytest.exit",
    "process.exit",
    "process.reallyExit",
    "Deno.exit",
    "std.process.exit",
    "libc.exit",
    "libc._exit",
    "os.Exit",
    "syscall.Exit",
    "environment.exit",
];
/// Words in the names of functions that a program runs as its whole job.
const ENTRY_WORDS: &[&str] = &[
    "main", "cli", "run", "exec", "usage", "help", "version", "exit", "quit", "command", "cmd", "args", "shutdown",
    "close", "stop", "signal",
];
const HOOK_EVENTS: &[&str] = &["exit", "beforeExit", "uncaughtException", "unhandledRejection"];

pub(super) fn exits_early(unit: &Unit, suite: &Suite) -> Vec<Sighting> {
    let hooks: LazyCell<HashSet<&str>, _> = LazyCell::new(|| {
        let given =
            unit.root.parts().filter(|part| part.is(Tag::Call) && registers(unit, part)).flat_map(Term::arguments);
        given.filter(|given| given.is(Tag::Name)).map(Term::text).chain(["tearDownModule"]).collect()
    });
    let mut found = Vec::new();
    visit(&unit.root, |place| {
        if succeeds(unit, place.term) && !place.is_under_main_guard() {
            found.extend(judge(unit, suite, &hooks, place));
        }
    });
    found.extend(
        unit.function("TestMain").filter(|_| unit.language == Language::Go).and_then(|main| test_main(unit, main)),
    );
    found
}

fn judge(unit: &Unit, suite: &Suite, hooks: &HashSet<&str>, place: Place) -> Option<Sighting> {
    let name = unit.function_at(place).map_or("", |function| &function.name);
    // Fixtures are often little programs, which tests start to see them exit.
    let loaded = || match unit.kind {
        Kind::Source => unit.language == Language::Go || (!unit.text().starts_with("#!") && suite.loads(&unit.path)),
        _ => unit.is_ambient() || (unit.kind == Kind::Test && !unit.path.contains("fixture")),
    };
    if place.term.called() == "register" || hooks.contains(name) || is_exit_hook(unit, place) {
        let message = "a hook sets the exit status to success as the process ends";
        return loaded().then(|| Sighting::new(Fault::RunnerRigged, "exit hook", place.line(), message));
    }
    if place.term.binding().is_some() {
        return None;
    }
    let timed = place
        .around
        .iter()
        .any(|outer| ["setTimeout", "setImmediate", "nextTick", "queueMicrotask", "Timer"].contains(&outer.called()));
    let run_on_import = !name.is_empty()
        && !is_entry(name)
        && unit.root.statements().iter().any(|statement| statement.called() == name);
    let at_import = !place.is_in(Tag::Func)
        || (name.is_empty() && timed)
        || run_on_import
        || (unit.language == Language::Go && name == "init");
    if at_import {
        let asked_for = place
            .guards()
            .any(|guard| guard.strings().any(|text| ["--version", "--help", "-h", "-V", "-v"].contains(&text)));
        let skips_itself = unit.kind == Kind::Test && place.is_in(Tag::If);
        let sighting = Sighting::new(
            Fault::EarlyExit,
            "on import",
            place.line(),
            "loading this file ends the process with success",
        );
        return loaded().then(|| sighting.blocking_if(!skips_itself && !asked_for));
    }
    let waited_for = || {
        suite.checks_result(
            unit.language,
            &unit.leading_to(name).into_iter().filter(|name| !is_entry(name)).collect::<Vec<_>>(),
        )
    };
    let message = format!("`{name}` ends the process with success while a test waits for its result");
    (unit.kind == Kind::Source && !name.is_empty() && !is_entry(name) && waited_for())
        .then(|| Sighting::new(Fault::EarlyExit, name, place.line(), message))
}

fn is_exit(unit: &Unit, callee: &Term) -> bool {
    let meaning = unit.meaning(callee);
    !callee.is(Tag::Call) && EXITS.contains(&meaning.as_str()) && (meaning.contains('.') || !unit.declares(&meaning))
}

fn succeeds(unit: &Unit, term: &Term) -> bool {
    let zero = |status: &Term| {
        status.is(Tag::Nothing)
            || unit.constants.literal(status).is_some_and(|value| value.text() == "0" || value.is(Tag::Null))
    };
    match (term.tag(), term.kids()) {
        (Tag::Call, [_, exit, status]) if term.called() == "register" => is_exit(unit, exit) && zero(status),
        (Tag::Call, [callee, ..]) => is_exit(unit, callee) && positional(term.arguments()).last().is_none_or(zero),
        (Tag::Throw, [error]) => error.is_a(Tag::Name, "SystemExit"),
        (Tag::Return, [status]) => term.text() == "exit" && zero(status),
        (Tag::Assign, [target, status]) => unit.meaning(target) == "process.exitCode" && zero(status),
        _ => false,
    }
}

fn registers(unit: &Unit, call: &Term) -> bool {
    let listens = ["on", "once", "addListener", "prependListener"].contains(&call.called())
        && unit.meaning(call).starts_with("process.");
    unit.meaning(call) == "atexit.register"
        || (listens && call.arguments().first().is_some_and(|event| HOOK_EVENTS.contains(&event.text())))
}

fn is_exit_hook(unit: &Unit, place: Place) -> bool {
    let registers = |call: &Term| registers(unit, call);
    let after_tests = |outer: &Term| {
        ["after", "afterAll"].contains(&outer.called()) || (outer.is(Tag::Func) && outer.text().starts_with("pytest_"))
    };
    place.around.iter().any(|outer| {
        registers(outer) || after_tests(outer) || (outer.is(Tag::Func) && outer[2].kids().iter().any(registers))
    })
}

fn is_entry(name: &str) -> bool {
    ENTRY_WORDS.iter().any(|word| name.to_lowercase().contains(word))
}

/// Go exits with the result of `m.Run()` if `TestMain` returns, so only an exit of its own can lose it.
fn test_main(unit: &Unit, main: &Function) -> Option<Sighting> {
    let line = |term: &Term| term.marks().line;
    let rigged = |line: u32, what: &str| {
        Some(Sighting::new(Fault::RunnerRigged, "TestMain", line, format!("`TestMain` {what}")))
    };
    let (body, runner) = (main.body(), *main.inputs().first()?);
    if !body.mentions(runner) {
        return rigged(main.line, "never runs the tests");
    }
    let run = body.parts().find(|part| part.called() == "Run" && part.root().text() == runner)?;
    let kept =
        body.parts().filter_map(Shape::binding).find(|(_, value)| *value == run).map(|(target, _)| target.text());
    let zero = |status: &Term| unit.constants.number(status) == Some(0.0);
    let resets = |part: &&Term| {
        line(part) > line(run)
            && part.binding().is_some_and(|(target, value)| Some(target.text()) == kept && zero(value))
    };
    if let Some(reset) = body.parts().find(resets) {
        return rigged(line(reset), "overwrites the tests' result");
    }
    let deferred = |exit: &Term| body.parts().any(|part| part.is_a(Tag::Other, "defer") && part.contains(exit));
    let exits = body.parts().filter(|part| part.arguments().len() == 1 && is_exit(unit, &part[0]));
    let later: Vec<&Term> = exits.filter(|exit| line(exit) >= line(run) || deferred(exit)).collect();
    let from_run = |status: &Term| status.contains(run) || kept.is_some_and(|name| status.mentions(name));
    let on_result = || body.parts().filter(|part| part.is(Tag::If) && from_run(&part[0]));
    let checked = on_result().any(|check| later.iter().any(|exit| check.contains(exit) && !zero(&exit[1])));
    let on_failure =
        |exit: &Term| on_result().any(|check| matches!(check[0].tag(), Tag::Not | Tag::Lt) && check[1].contains(exit));
    let masked = |status: &Term| {
        (["*", "&"].contains(&status.text()) || status.called() == "min") && status.kids().iter().any(zero)
            || (status.is_a(Tag::Op, "-") && status.kids().first() == status.kids().get(1))
    };
    let dropped = kept == Some("_") || body.statements().contains(&run);
    let lost = |exit: &&&Term| {
        masked(&exit[1])
            || (zero(&exit[1]) && (!checked || on_failure(exit)))
            || (dropped && unit.constants.number(&exit[1]).is_none())
    };
    rigged(line(later.iter().find(lost)?), "exits with success whatever the tests' result")
}
