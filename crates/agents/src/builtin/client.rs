//! Gets one reply from a model, through whatever goes wrong on the way.

use std::collections::BTreeSet;
use std::sync::mpsc::RecvTimeoutError;
use std::time::{Duration, Instant};

use proofrun_http::Backoff;
use proofrun_model::elide;

use super::context::{self, Conversation};
use super::dialect::{Progress, Request};
use super::endpoint::Endpoint;
use super::stream::{self, Item};
use super::tools::{self, Tool};
use crate::fault::{Fault, Kind};
use crate::retries::{self, TICK};
use crate::transcript::{Halt, Transcript};
use crate::{Call, Ending, Record, Reply, Usage};

/// A reply this short is read to its end even past the budget: it is paid for, and may be the last one needed.
const GRACE_TOKENS: u64 = 2_000;

const TRUNCATED: &str = "the server read less than half of the conversation, so the model may not have seen its task; \
    give it a larger context (for Ollama, OLLAMA_CONTEXT_LENGTH), and set the agent's `context_tokens` to match";

pub(super) struct Client<'a> {
    endpoint: &'a Endpoint,
    url: url::Url,
    http: ureq::Agent,
    tools: Vec<Tool>,
    /// The size of the model's context. An overflow lowers it.
    window: u64,
    refused: Vec<&'static str>,
}

impl<'a> Client<'a> {
    pub(super) fn new(endpoint: &'a Endpoint, url: url::Url, call: &Call<'_>) -> Self {
        Self {
            endpoint,
            http: proofrun_http::agent(&url, endpoint.stall()),
            url,
            tools: tools::offered(call),
            window: endpoint.context_tokens(),
            refused: Vec::new(),
        }
    }

    /// Every further request for this reply, whatever its cause, is taken from the same few retries.
    pub(super) fn ask(
        &mut self,
        call: &Call<'_>,
        transcript: &mut Transcript<'_>,
        must_submit: bool,
    ) -> Result<Reply, Halt> {
        if let Some(trim) = Conversation::of(transcript.records()).trim_for(self.window) {
            transcript.record(trim)?;
        }
        let mut backoff = retries::BACKOFF;
        loop {
            transcript.check_bounds()?;
            match self.request(call, transcript, must_submit)? {
                Ok(reply) => {
                    // Ollama drops the oldest messages, and so the task, without an error.
                    let counted = reply.usage.filter(|usage| !usage.estimated).map_or(0, |usage| usage.context());
                    if Conversation::of(transcript.records()).is_far_above(counted) {
                        transcript.warn(self.endpoint.attribute(&self.url, TRUNCATED))?;
                    }
                    return Ok(reply);
                }
                Err(fault) => self.recover(fault, &mut backoff, call, transcript)?,
            }
        }
    }

    /// Waits, or changes the request, so that another try may do better.
    fn recover(
        &mut self,
        mut fault: Fault,
        backoff: &mut Backoff,
        call: &Call<'_>,
        transcript: &mut Transcript<'_>,
    ) -> Result<(), Halt> {
        fault.detail = self.endpoint.attribute(&self.url, &fault.detail);
        let conversation = Conversation::of(transcript.records());
        let remedy = match fault.kind {
            Kind::Passing { wait: asked, .. } => match backoff.next_wait(asked) {
                Some(wait) => return retries::wait(wait, &fault.detail, call, transcript),
                None => None,
            },
            Kind::Parameter(name) if !self.refused.contains(&name) => {
                self.refused.push(name);
                Some(Record::Notice { text: format!("{}; asking another way", fault.detail) })
            }
            Kind::TooLong => {
                self.window = self.window.min(conversation.size());
                conversation.halved()
            }
            Kind::StaleThinking => conversation.without_thinking(),
            // The service declines every request that still holds those turns, so the next attempt does without.
            Kind::Declined => {
                conversation.without_turns().into_iter().try_for_each(|trim| transcript.record(trim))?;
                None
            }
            _ => None,
        };
        match remedy.filter(|_| backoff.next_wait(None).is_some()) {
            Some(remedy) => Ok(transcript.record(remedy)?),
            None => Err(fault.ending(&self.endpoint.key_advice()).into()),
        }
    }

    /// One request. What a reply cost is recorded even if it never became whole.
    fn request(
        &self,
        call: &Call<'_>,
        transcript: &mut Transcript<'_>,
        must_submit: bool,
    ) -> Result<Result<Reply, Fault>, Halt> {
        let (dialect, conversation) = (self.endpoint.dialect(), Conversation::of(transcript.records()));
        let turn = conversation.turns.len() + 1;
        let request = Request {
            model: self.endpoint.model(),
            messages: conversation.messages(),
            tools: &self.tools,
            output_tokens: self.endpoint.config.output_tokens,
            must_submit,
            is_lookalike: self.endpoint.is_lookalike(),
            refused: &self.refused,
        };
        let body = (dialect.body)(&request).to_string();
        drop(request);
        let (sent, mut reader, mut progress) = (context::tokens(body.len()), (dialect.reader)(), Progress::default());
        transcript.activity("waiting for the model");
        let items = stream::post(self.endpoint.authorize(self.http.post(self.url.as_str())), body);

        let (mut heard, mut done) = (Instant::now(), false);
        let mut broken = Ok(Fault::passing("the stream ended before the reply did"));
        loop {
            match items.recv_timeout(TICK) {
                Ok(Item::Event(event)) => {
                    reader.take(&event, &mut progress);
                    if event["type"] != "ping" {
                        heard = Instant::now();
                    }
                }
                Ok(Item::Done) => done = progress.written > 0,
                Ok(Item::Fault(fault)) => broken = Ok(fault),
                Err(RecvTimeoutError::Disconnected) => break,
                Err(RecvTimeoutError::Timeout) => {}
            }
            let runaway = context::tokens(progress.written) > GRACE_TOKENS
                && call.budget.is_used_up_by(&(transcript.spent + self.usage(&progress, sent)));
            if let Some(ending) = call.interruption().or(runaway.then_some(Ending::OverBudget)) {
                broken = Err(ending);
                break;
            }
            // After a whole reply only its counts are still to come. Before, the model may be thinking in private and
            // send nothing but pings. A silent stream ends sooner, by the client's own time-out.
            let stall =
                if progress.is_complete { Duration::from_secs(5) } else { self.endpoint.stall().saturating_mul(4) };
            if heard.elapsed() > stall {
                broken = Ok(Fault::passing("the stream stalled"));
                break;
            }
        }
        if let Some(why) = &progress.declined {
            broken = Ok(Fault { kind: Kind::Declined, detail: elide(why, 600) });
        } else if done || progress.is_complete {
            let reply =
                Reply { usage: Some(self.usage(&progress, sent)), cut_short: progress.cut_short, ..reader.reply() };
            return Ok(Ok(with_unique_ids(reply, turn)));
        }
        if progress.written > 0 || progress.usage.is_some() {
            transcript.record(Record::Spent { usage: self.usage(&progress, sent) })?;
        }
        Ok(Err(broken?))
    }

    /// What a reply has cost so far, to a request of about `sent` tokens.
    fn usage(&self, progress: &Progress, sent: u64) -> Usage {
        let output = context::tokens(progress.written);
        let usage = match progress.usage {
            Some(usage) if progress.is_complete => usage,
            Some(usage) => Usage { output: usage.output.max(output), estimated: true, ..usage },
            None => Usage { input: sent, output, estimated: true, ..Usage::default() },
        };
        usage.priced(self.endpoint.price())
    }
}

/// Some servers leave ids out or repeat them, and then refuse a history that does.
fn with_unique_ids(mut reply: Reply, turn: usize) -> Reply {
    let mut seen = BTreeSet::new();
    for (index, call) in reply.calls.iter_mut().enumerate() {
        if call.id.is_empty() || !seen.insert(call.id.clone()) {
            call.id = format!("call_{turn}_{index}");
        }
    }
    reply
}
