//! Which tickets a batch takes on, and which of them is next.

use std::collections::{BTreeMap, BTreeSet};
use std::mem;
use std::path::Path;

use proofrun_driver::{DriveError, Request, Session};
use proofrun_engine::unticked;
use proofrun_forge::Labelled;
use proofrun_git::Checkout;

use crate::commands::ending::failure_in;
use crate::exit::Failure;
use crate::terminal::warn;

/// Turns a ticket's name into what its run is asked to do.
pub(crate) type Reader<'a> = &'a dyn Fn(&str) -> Result<Request, Failure>;

/// A ticket that waits for its run.
pub(super) struct Order {
    /// As the user or the tracker gave it.
    pub(super) name: String,
    /// What was checked out when it was taken on. The user may well have moved on by the time it starts.
    pub(super) head: String,
    pub(super) request: Request,
    /// What it asked for when its label was last looked up.
    text: String,
}

pub(super) struct Intake<'a> {
    session: &'a Session,
    label: Option<&'a str>,
    read: Reader<'a>,
    waiting: Vec<Order>,
    /// What each ticket asked for when it was started. One that loses the label is forgotten, so it can be taken on again.
    started: BTreeMap<String, String>,
    /// Two runs of one ticket would write over each other's branch, so an edit waits for the run before it.
    running: BTreeSet<String>,
}

impl<'a> Intake<'a> {
    /// Takes on `names`, or the tickets that have the label. One that cannot be read fails them all.
    pub(super) fn open(
        session: &'a Session,
        names: Vec<String>,
        label: Option<&'a str>,
        read: Reader<'a>,
    ) -> Result<Self, Failure> {
        let (waiting, started, running) = Default::default();
        let mut intake = Self { session, label, read, waiting, started, running };
        let mut tickets = session.retry_outages(|| intake.labelled()).map_err(|error| failure_in(session, error))?;
        if let Some(label) = label.filter(|_| tickets.is_empty()) {
            warn(format_args!("no open ticket has the label `{label}`"));
        }
        tickets.extend(names.into_iter().map(|name| Labelled { name, markdown: String::new() }));
        intake.queue(tickets)?;
        Ok(intake)
    }

    /// Brings the queue up to date with the label. After a failed request it is as it was.
    pub(super) fn look_again(&mut self) -> Result<(), Failure> {
        self.queue(self.labelled()?)
    }

    pub(super) fn start_next(&mut self) -> Option<Order> {
        let order = self.waiting.remove(self.waiting.iter().position(|order| !self.running.contains(&order.name))?);
        self.running.insert(order.name.clone());
        self.started.insert(order.name.clone(), order.text.clone());
        Some(order)
    }

    pub(super) fn ended(&mut self, name: &str) {
        self.running.remove(name);
    }

    pub(super) fn running(&self) -> usize {
        self.running.len()
    }

    pub(super) fn waiting(&self) -> usize {
        self.waiting.len()
    }

    fn labelled(&self) -> Result<Vec<Labelled>, DriveError> {
        let Session { host, interruption, .. } = self.session;
        self.label.map_or(Ok(Vec::new()), |label| host.labelled_tickets(Path::new("."), label, interruption))
    }

    /// Makes the queue those of `tickets` that are new or edited.
    fn queue(&mut self, tickets: Vec<Labelled>) -> Result<(), Failure> {
        let head = Checkout::discover(Path::new("."))?.head()?;
        let mut heads: BTreeMap<_, _> =
            mem::take(&mut self.waiting).into_iter().map(|order| (order.name, order.head)).collect();
        let mut listed = BTreeSet::new();
        for Labelled { name, markdown } in tickets {
            let text = unticked(&markdown);
            if listed.insert(name.clone()) && self.started.get(&name) != Some(&text) {
                let head = heads.remove(&name).unwrap_or_else(|| head.clone());
                self.waiting.push(Order { request: (self.read)(&name)?, head, name, text });
            }
        }
        self.started.retain(|name, _| listed.contains(name));
        Ok(())
    }
}
