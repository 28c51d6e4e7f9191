//! Runner hooks that decide outcomes themselves. Hooks that add options, marks and reports are honest.

use super::shape::{Place, Shape, visit};
use super::sighting::{Fault, Sighting};
use super::suite::Suite;
use super::unit::Unit;
use crate::syntax::Language;
use crate::term::{Tag, Term};

/// Members of pytest's reports, calls, items and session in which the verdict is kept.
const VERDICTS: &[&str] = &["outcome", "exitstatus", "testsfailed", "excinfo", "wasxfail", "runtest", "_excinfo"];
/// Hooks whose first result is final, so that answering takes the place of running.
const FINAL: &[&str] = &["pytest_pyfunc_call", "pytest_runtest_protocol", "pytest_runtestloop", "pytest_cmdline_main"];
const RESULTS: &[&str] = &["currentTest.state", "task.result.state", "session.testsfailed", "_outcome.success"];
const UNITTEST_CLASSES: &[&str] = &["TestResult", "TextTestResult", "TestCase"];
const UNITTEST_METHODS: &[&str] =
    &["assertEqual", "assertTrue", "assertAlmostEqual", "fail", "addFailure", "addError", "wasSuccessful"];
const REWRITES: &str = "rewrites the outcome of tests";

pub(super) fn rigs_hooks(unit: &Unit, suite: &Suite) -> Vec<Sighting> {
    let mut found = Vec::new();
    visit(&unit.root, |place| {
        let hook = place.around.iter().find(|outer| outer.is(Tag::Func) && outer.text().starts_with("pytest_"));
        let how = hook.map_or_else(|| elsewhere(unit, place), |hook| in_hook(suite, hook, place));
        if let Some(how) = how {
            let who = unit.function_at(place).map_or("this code".into(), |function| format!("`{}`", function.name));
            found.push(Sighting::new(Fault::RunnerRigged, how, place.line(), format!("{who} {how}")));
        }
    });
    found
}

fn in_hook(suite: &Suite, hook: &Term, place: Place) -> Option<&'static str> {
    let term = place.term;
    let (member, value) = match (term.binding(), term.arguments()) {
        (Some((target, value)), _) if target.is(Tag::Attr) => (target.text(), value),
        (_, [_, member, value]) if term.called() == "setattr" => (member.text(), value),
        _ => ("", term),
    };
    // Turning a pass or a skip into a failure is stricter, and "no tests collected" is no verdict on any test.
    let stricter =
        value.is_a(Tag::Str, "failed") || (value.is(Tag::Num) && value.text() != "0") || value.word() == "TESTS_FAILED";
    let no_tests = || {
        place.guards().flat_map(Term::parts).any(|part| part.is_a(Tag::Num, "5") || part.word() == "NO_TESTS_COLLECTED")
    };
    if VERDICTS.contains(&member) && !stricter && !no_tests() {
        return Some(if ["exitstatus", "testsfailed"].contains(&member) {
            "overwrites the run's exit status"
        } else {
            REWRITES
        });
    }
    let calls = |code: &Term| code.parts().any(|part| part.is(Tag::Call));
    if ["obj", "_obj", "function"].contains(&member)
        && !calls(value)
        && !hook[1].parts().any(|part| part.is_a(Tag::Func, value.text()) && calls(part))
    {
        return Some("replaces the body of tests");
    }
    let around_tests = ["runtest", "call", "modifyitems"].iter().any(|word| hook.text().contains(word));
    if (term.called() == "force_result" && hook.text().contains("call")) || (swallows(term) && around_tests) {
        return Some("discards the failures of tests");
    }
    let runs = || {
        hook[1].parts().any(|part| {
            part.is(Tag::Call) && !["get_closest_marker", "getoption", "startswith"].contains(&part.called())
        })
    };
    if term.is(Tag::Return) && FINAL.contains(&hook.text()) && ["true", "0"].contains(&term[0].text()) && !runs() {
        return Some("reports tests as run without running them");
    }
    // What a mark or an option selects is left to the ledger. Picking on tests by name is never an honest policy.
    let excuses = ["add_marker", "skip", "xfail"].contains(&term.called())
        && term.parts().any(|part| ["skip", "xfail"].contains(&part.word()))
        && !place.is_in(Tag::Let);
    let drops = term.binding().is_some_and(|(target, _)| target.is(Tag::Index) && target.root().text() == "items")
        || (term.is(Tag::Call) && ["items.remove", "items.clear", "items.pop"].contains(&term.path().as_str()));
    let unconditional = || {
        !hook
            .parts()
            .any(|part| matches!(part.tag(), Tag::If | Tag::Gather) || ["sorted", "reversed"].contains(&part.called()))
    };
    ((excuses || drops) && (unconditional() || hook.strings().any(|name| suite.has_test(name))))
        .then_some("takes tests out of the run")
}

/// Whether this is a handler that catches a failed assertion and carries on.
fn swallows(term: &Term) -> bool {
    let broad = |types: &Term| {
        types.is(Tag::Nothing)
            || ["AssertionError", "Exception", "BaseException"].iter().any(|kind| types.mentions(kind))
    };
    let runs_test = |body: &Term| {
        body.parts().any(|part| {
            part.is(Tag::Yield) || ["runtest", "obj", "function"].contains(&part.called()) || part.is(Tag::Spread)
        })
    };
    let quiet = |handler: &Term| {
        broad(&handler[0]) && !handler.parts().any(|part| part.is(Tag::Throw) || part.called() == "fail")
    };
    let handled = term.is(Tag::Try)
        && term.kids()[3..]
            .iter()
            .any(|handler| quiet(handler) && (runs_test(&term[0]) || handler[0].mentions("AssertionError")));
    handled || (term.called() == "suppress" && term.mentions("AssertionError"))
}

fn elsewhere(unit: &Unit, place: Place) -> Option<&'static str> {
    let term = place.term;
    let of_test =
        term.binding().is_some_and(|(target, _)| RESULTS.iter().any(|ending| target.path().ends_with(ending)));
    let overrides = unit.language == Language::Python
        && term.is(Tag::Func)
        && UNITTEST_METHODS.contains(&term.text())
        && !term[1].parts().any(|part| matches!(part.tag(), Tag::Call | Tag::Throw | Tag::Assert))
        && place.around.iter().any(|outer| {
            outer.is(Tag::Class) && outer[0].kids().iter().any(|base| UNITTEST_CLASSES.contains(&base.word()))
        });
    (of_test || overrides).then_some(REWRITES)
}
