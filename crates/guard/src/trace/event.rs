//! What a trace is made of.

use std::cell::OnceCell;
use std::rc::Rc;

use crate::TestRef;
use crate::term::{Tag, Term};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Role {
    /// A claim that must hold for the test to pass.
    Check,
    /// Something done for its effect.
    Step,
    /// A call whose result is given a name.
    Bind,
    /// A mock, a patch, or an assignment to something that the test does not own.
    Replace,
    /// A member of a class that the test code defines.
    Define,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Site {
    pub(crate) file: Rc<str>,
    pub(crate) line: u32,
}

#[derive(Clone)]
pub(crate) struct Event {
    pub(crate) role: Role,
    pub(crate) term: Term,
    pub(crate) guards: Vec<Term>,
    /// Where it is written, which may be in a helper.
    pub(crate) site: Site,
    /// The line of the test itself that led to it.
    pub(crate) origin: Site,
    /// The object number of the callback or class that it is part of. Zero for none.
    pub(crate) owner: u32,
    /// For a patch that is undone, how many events there were by then.
    pub(crate) until: usize,
    /// The objects that it involves, once somebody has worked them out.
    pub(crate) involves: OnceCell<Vec<u32>>,
    /// Those of them that stand in its term and are not constant data.
    pub(crate) mentions: OnceCell<Vec<u32>>,
}

/// One run of a test: the only one, or that for one row of its parameters.
pub(crate) struct Case {
    pub(crate) events: Vec<Event>,
    /// The events before this one happen as the file loads.
    pub(crate) start: usize,
    /// For each event a digest of what led up to it, once somebody has worked them out.
    pub(crate) pasts: OnceCell<Vec<u64>>,
}

impl Case {
    pub(super) fn new(events: Vec<Event>, start: usize) -> Self {
        Self { events, start, pasts: OnceCell::new() }
    }
}

pub(crate) struct Test {
    /// With an empty path for what a file does outside any test.
    pub(crate) reference: TestRef,
    pub(crate) cases: Vec<Case>,
    pub(crate) doctest: bool,
}

pub(super) fn guard(kind: &str, details: impl Into<Vec<Term>>) -> Term {
    Term::new(Tag::Guard, kind, details.into())
}
