//! What a workflow asks of a worker. It is kept in Temporal's history, so this is a stored format, with no secrets.

use std::time::Duration;

use proofrun_config::LimitOverrides;
use proofrun_driver::{Origin, Request, Resumption};
use proofrun_engine::{Grant, Options, Route, Ticket};
use proofrun_forge::TicketName;
use serde::{Deserialize, Serialize};

use crate::{FleetError, Report, Result};

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Order {
    /// Which run it is, and what was last heard of it.
    pub(crate) report: Report,
    /// Left out once the store has the run.
    pub(crate) brief: Option<RunInput>,
    pub(crate) word: Option<ResumeSignal>,
    /// How long a worker may be silent before the run goes to another.
    pub(crate) silence: Duration,
}

/// What a run starts with.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct RunInput {
    pub(crate) source: Source,
    limits: LimitOverrides,
    options: Options,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub(crate) enum Source {
    /// The ticket itself.
    Text(String),
    /// A name that the worker looks up with its own token.
    Tracker(String),
}

/// A person's `resume`.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct ResumeSignal {
    /// Lets a worker tell whether one before it has acted on this already.
    pub(crate) id: u64,
    pub(crate) grant: Grant,
    pub(crate) agent: Option<String>,
    pub(crate) reviewer: Option<String>,
    pub(crate) model: Option<String>,
}

impl RunInput {
    pub(crate) fn of(Request { ticket, origin, limits, options, .. }: Request) -> Self {
        let source = match origin {
            Origin::Tracker(TicketName::Number(number)) => Source::Tracker(format!("#{number}")),
            Origin::Tracker(TicketName::Key(key)) => Source::Tracker(key),
            Origin::Tracker(TicketName::Url(url)) => Source::Tracker(url.into()),
            _ => Source::Text(ticket.map(|ticket| ticket.text).unwrap_or_default()),
        };
        Self { source, limits, options }
    }

    /// Whether to do without a sandbox is for the worker's owner to say, and never for a submitter.
    pub(crate) fn into_request(self, no_sandbox: bool) -> Result<Request> {
        self.limits.check().map_err(FleetError::Unusable)?;
        let (ticket, origin) = match self.source {
            Source::Text(text) => (Some(parse(&text)?), Origin::Given),
            Source::Tracker(name) => {
                let unknown = || FleetError::Unusable(format!("{name} names no ticket"));
                (None, Origin::Tracker(TicketName::parse(&name).ok_or_else(unknown)?))
            }
        };
        let options = Options { on_workers: true, no_sandbox, ..self.options };
        Ok(Request { route: Route::Run, ticket, file: None, origin, limits: self.limits, options })
    }
}

impl From<ResumeSignal> for Resumption {
    fn from(ResumeSignal { grant, agent, reviewer, model, .. }: ResumeSignal) -> Self {
        Self { grant, agent, reviewer, model }
    }
}

pub(crate) fn parse(text: &str) -> Result<Ticket> {
    Ticket::parse(text.as_bytes()).map_err(|error| FleetError::Drive(error.into()))
}
