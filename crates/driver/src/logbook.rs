//! One run's journal and state, kept in step: an event is on disk before it takes effect.

use std::sync::Arc;

use jiff::Timestamp;
use proofrun_engine::{Event, RunSpec, State};
use proofrun_journal::{Entry, Journal, Listing};
use proofrun_secrets::Secrets;
use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::{DriveError, Result, Summary, crash};

/// Hears what a run does. Every text has had its secrets taken out.
pub trait Observer: Send + Sync {
    /// `state` is as it was before the event.
    fn event(&self, run: &str, state: &State, event: &Event);
    /// What an agent or the gate is doing right now.
    fn activity(&self, text: &str);
    fn warn(&self, text: &str);
    /// What is about to be deleted, which may take a while.
    fn removing(&self, _what: &str) {}
    /// Called once an event is in the journal. The run goes no further until this returns, and ends if it fails.
    fn secure(&self, _event: &Event) -> Result<()> {
        Ok(())
    }
}

pub(crate) struct Logbook {
    pub(crate) id: String,
    pub(crate) state: State,
    pub(crate) started_at: Timestamp,
    /// The last entry, whose hash names the whole trail.
    pub(crate) head: Entry,
    pub(crate) secrets: Secrets,
    pub(crate) journal: Journal,
    observer: Option<Arc<dyn Observer>>,
}

impl Logbook {
    pub(crate) fn start(journal: Journal, id: String, spec: RunSpec) -> Result<Self> {
        let (state, started_at) = (State::new(spec.clone()), now());
        let (listing, event) = (listing(&id, started_at, &state), Event::Started { spec: Box::new(spec) });
        let head = crash::effect(|| journal.start(&listing, encode(&event)))?;
        Ok(Self { id, state, started_at, head, secrets: Secrets::default(), journal, observer: None })
    }

    pub(crate) fn load(journal: Journal, summary: &Summary) -> Result<Self> {
        let (state, head, _) = fold(&journal, &summary.id)?;
        let (id, started_at) = (summary.id.clone(), summary.started_at);
        Ok(Self { id, state, started_at, head, secrets: Secrets::default(), journal, observer: None })
    }

    pub(crate) fn watch(&mut self, observer: &Arc<dyn Observer>) {
        self.observer = Some(Arc::clone(observer));
    }

    /// The state takes the event as it is stored, so that a resumed run has exactly the same one.
    pub(crate) fn record(&mut self, event: Event) -> Result<()> {
        let mut value = serde_json::to_value(event).expect("events have string keys");
        self.secrets.mask_json(&mut value);
        let body = value.to_string();
        let event: Event = decode(&self.id, &body)?;
        let mut next = self.state.clone();
        next.apply(event.clone());
        let listing = listing(&self.id, self.started_at, &next);
        let kind = [&value["event"], &value["record"]["type"], &value["about"]].map(|word| word.as_str().unwrap_or(""));
        crash::reach(&self.state);
        self.head = crash::named(&kind.join(" "), || self.journal.append(&listing, body))?;
        crash::reach(&next);
        if let Some(observer) = &self.observer {
            observer.secure(&event)?;
            observer.event(&self.id, &self.state, &event);
        }
        self.state = next;
        Ok(())
    }

    pub(crate) fn note(&mut self, about: &str, detail: impl Serialize) -> Result<()> {
        self.record(Event::Noted {
            about: about.into(),
            detail: serde_json::to_value(detail).expect("notes have string keys"),
        })
    }

    /// Journals a failure that changes no outcome, and tells whoever is watching.
    pub(crate) fn warn(&mut self, text: &str) -> Result<()> {
        self.observer.iter().for_each(|observer| observer.warn(&self.secrets.mask(text)));
        self.note("warning", text)
    }

    pub(crate) fn summary(&self) -> Summary {
        Summary::of(&self.id, self.started_at, &self.state)
    }
}

/// A run's listing, made from its events alone.
pub(crate) fn listing_from_events(journal: &Journal, id: &str) -> Result<Listing> {
    let (state, _, started_at) = fold(journal, id)?;
    Ok(listing(id, decode(id, &encode(&started_at))?, &state))
}

pub(crate) fn listing(id: &str, started_at: Timestamp, state: &State) -> Listing {
    let (repository, key) = (state.spec.repository.display().to_string(), state.spec.key.clone());
    Listing { id: id.into(), repository, key, summary: encode(&Summary::of(id, started_at, state)) }
}

/// A run's state, its last entry, and the time of its first.
fn fold(journal: &Journal, id: &str) -> Result<(State, Entry, String)> {
    let (mut state, mut started_at) = (None::<State>, String::new());
    let head = journal.read(id, None, |entry| {
        match (&mut state, decode(id, &entry.body)?) {
            (Some(state), event) => state.apply(event),
            (None, event) => (state, started_at) = (State::fold([event]), entry.at.clone()),
        }
        Result::Ok(())
    })?;
    let (state, head) = state.zip(head).ok_or_else(|| DriveError::UnknownRun(id.into()))?;
    Ok((state, head, started_at))
}

fn now() -> Timestamp {
    Timestamp::from_second(Timestamp::now().as_second()).expect("the clock is within range")
}

fn encode(value: &impl Serialize) -> String {
    serde_json::to_string(value).expect("stored values have string keys")
}

pub(crate) fn decode<T: DeserializeOwned>(run: &str, json: &str) -> Result<T> {
    serde_json::from_str(json).map_err(|error| DriveError::Unreadable { run: run.into(), cause: error.to_string() })
}
