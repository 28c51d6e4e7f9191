//! Which tickets a batch takes on.

use std::collections::BTreeSet;
use std::path::Path;

use proofrun_driver::{Request, Session};
use proofrun_git::Checkout;

use crate::exit::Failure;

/// Turns a ticket's name into what its run is asked to do.
pub(crate) type Reader<'a> = &'a dyn Fn(&str) -> Result<Request, Failure>;

/// A ticket that waits for its run.
pub(super) struct Order {
    /// As the user or the tracker gave it.
    pub(super) name: String,
    /// What was checked out when it was taken on. The user may well have moved on by the time it starts.
    pub(super) head: String,
    pub(super) request: Request,
}

pub(super) struct Intake<'a> {
    session: &'a Session,
    label: Option<&'a str>,
    read: Reader<'a>,
    /// What the last look found. A ticket whose label is taken off and put on again is taken on again.
    known: BTreeSet<String>,
}

impl<'a> Intake<'a> {
    pub(super) fn new(session: &'a Session, label: Option<&'a str>, read: Reader<'a>) -> Self {
        Self { session, label, read, known: BTreeSet::new() }
    }

    /// `names`, and the tickets that have got the label since the last call. One that cannot be read fails them all.
    pub(super) fn take(&mut self, mut names: Vec<String>) -> Result<Vec<Order>, Failure> {
        let (here, session) = (Path::new("."), self.session);
        let head = Checkout::discover(here)?.head()?;
        if let Some(label) = self.label {
            names.extend(session.host.labelled_tickets(here, label, &session.interruption)?);
        }
        let mut found = BTreeSet::new();
        names.retain(|name| found.insert(name.clone()) && !self.known.contains(name));
        let order = |name: String| Ok(Order { request: (self.read)(&name)?, head: head.clone(), name });
        let orders = names.into_iter().map(order).collect::<Result<_, Failure>>()?;
        self.known = found;
        Ok(orders)
    }
}
