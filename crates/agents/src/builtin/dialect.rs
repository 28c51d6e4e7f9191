//! What differs between two services' APIs.

use serde_json::Value;

use super::context::Message;
use super::tools::Tool;
use crate::{Reply, Usage};

pub(super) const SYSTEM: &str = include_str!("system.md");

pub(super) struct Request<'a> {
    pub(super) model: &'a str,
    pub(super) messages: Vec<Message<'a>>,
    pub(super) tools: &'a [Tool],
    pub(super) output_tokens: Option<u64>,
    /// Leaves the model no choice but to call `submit`.
    pub(super) must_submit: bool,
    /// The server is not the one whose API this is.
    pub(super) is_lookalike: bool,
    /// The optional parameters that this service has refused.
    pub(super) refused: &'a [&'static str],
}

pub(super) struct Dialect {
    /// How the path of a request ends.
    pub(super) route: &'static str,
    pub(super) body: fn(&Request<'_>) -> Value,
    pub(super) reader: fn() -> Box<dyn Reader>,
}

/// Puts one reply together.
pub(super) trait Reader {
    /// Takes one event of a stream, or the whole body from a server that does not stream.
    fn take(&mut self, event: &Value, progress: &mut Progress);
    /// Its text, its calls and what it carries.
    fn reply(&self) -> Reply;
}

/// How far a reply has come.
#[derive(Default)]
pub(super) struct Progress {
    /// How many bytes the model has written.
    pub(super) written: usize,
    /// The service's own counts.
    pub(super) usage: Option<Usage>,
    /// Whether the service has said that the reply is whole.
    pub(super) is_complete: bool,
    /// Whether it ran into the service's limit on output.
    pub(super) cut_short: bool,
    /// Why the service's filter stopped the reply, if it did.
    pub(super) declined: Option<String>,
}
