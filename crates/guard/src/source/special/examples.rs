//! What the tests feed to which function, and what they expect back. Helpers, fixtures and tables are already traced.

use std::collections::HashMap;

use crate::source::shape::Shape;
use crate::source::value::{Constants, Names, atoms};
use crate::term::{Tag, Term};
use crate::trace::{Event, Files, Role, trace};

/// The most calls that are read of one check, and the most checks that are taken to follow from one step.
const MOST: usize = 24;

/// One call that a test makes of the code under test.
#[derive(Clone)]
pub(in crate::source) struct Example {
    pub(in crate::source) callee: String,
    pub(in crate::source) arguments: Vec<Term>,
    /// The atoms of the arguments.
    pub(in crate::source) inputs: Vec<String>,
    /// The atoms that went into the object whose method is called.
    pub(in crate::source) state: Vec<String>,
    /// The inputs and the state together, as [`bare`] spells them.
    pub(super) spelling: String,
    /// The atoms that the result is compared with.
    pub(in crate::source) expected: Vec<String>,
    pub(in crate::source) expects_failure: bool,
    /// The file and line of the call.
    pub(in crate::source) place: String,
    /// The line of the test that makes the call.
    pub(in crate::source) test: u32,
    /// Whether the base's tests made the call too.
    pub(in crate::source) in_base: bool,
}

/// A text's letters and digits, in lower case.
pub(super) fn bare(text: &str) -> String {
    text.chars().filter(|c| c.is_alphanumeric()).flat_map(char::to_lowercase).collect()
}

pub(in crate::source) fn examples(files: &Files, path: &str) -> Vec<Example> {
    let mut found: Vec<Example> = Vec::new();
    for test in trace(files, path).tests {
        let mut seen = HashMap::new();
        for case in &test.cases {
            for (index, event) in case
                .events
                .iter()
                .enumerate()
                .filter(|(_, event)| matches!(event.role, Role::Check | Role::Step | Role::Bind))
            {
                let calls = event
                    .term
                    .parts()
                    .filter(|part| part.is(Tag::Call) && part[0].marks().own && !part.called().is_empty());
                for call in calls.take(MOST) {
                    let at = *seen.entry(call.digest()).or_insert(found.len());
                    if at == found.len() {
                        found.push(example(call, event, &case.events[..index], test.reference.line));
                    }
                    let later = case.events[index..].iter().filter(|later| later.role == Role::Check);
                    let checks = later.take(match event.role {
                        Role::Check => 1,
                        Role::Step => MOST,
                        _ => 0,
                    });
                    for check in checks {
                        found[at].expected.extend(expected(&check.term, call, event.role == Role::Step));
                        found[at].expects_failure |= event.role == Role::Check && expects_failure(&check.term);
                    }
                }
            }
        }
    }
    found
}

fn plain(term: &Term) -> Term {
    Constants::default().value(term, &Names::new())
}

fn example(call: &Term, event: &Event, earlier: &[Event], test: u32) -> Example {
    let arguments: Vec<Term> =
        call.arguments().iter().filter(|given| !given.is_a(Tag::Keyword, "type")).map(plain).collect();
    let objects: Vec<&Term> = call
        .receiver()
        .into_iter()
        .chain(call.arguments())
        .filter(|object| object.marks().own && object.is(Tag::Call))
        .collect();
    let steps = earlier
        .iter()
        .filter(|step| step.role == Role::Step && objects.iter().any(|object| step.term.contains(object)));
    let inputs: Vec<String> = arguments.iter().flat_map(atoms).collect();
    let state: Vec<String> = call.receiver().into_iter().chain(steps.map(|step| &step.term)).flat_map(atoms).collect();
    Example {
        callee: call.called().into(),
        spelling: bare(&(inputs.concat() + &state.concat())),
        inputs,
        arguments,
        state,
        expected: Vec::new(),
        expects_failure: false,
        place: format!("{}:{}", event.origin.file, event.origin.line),
        test,
        in_base: false,
    }
}

/// What a claim holds a call's result to. After a step, any result may be its doing.
fn expected(claim: &Term, call: &Term, after_step: bool) -> Vec<String> {
    match (claim.tag(), claim.kids()) {
        (Tag::Not, [inner]) if inner == call => vec!["false".into()],
        _ if claim == call => vec!["true".into()],
        (Tag::Not, _) => Vec::new(),
        (_, sides) => {
            let sides = if claim.is(Tag::Near) { &sides[..2] } else { sides };
            let wanted = sides.iter().filter(|side| !side.contains(call) && (!after_step || side.is_literal()));
            // A doctest expects text, which for a string is that string in quotes.
            let shown = sides.iter().any(|side| side.called() == "shown");
            let unquoted = |atom: String| match atom.as_str() {
                "True" | "False" if shown => atom.to_lowercase(),
                text if shown => text.trim_matches('\'').into(),
                _ => atom,
            };
            wanted.flat_map(|side| atoms(&plain(side))).map(unquoted).collect()
        }
    }
}

fn expects_failure(claim: &Term) -> bool {
    let no_error = |inner: &Term| {
        inner.called() == "is_ok"
            || (inner.is_equality()
                && inner.kids().iter().any(|side| side.is(Tag::Null))
                && inner.kids().iter().any(|side| side.is(Tag::Index)))
    };
    claim.parts().any(|part| part.is(Tag::Raises) || part.called() == "unwrap_err")
        || (claim.is(Tag::Not) && no_error(&claim[0]))
}
