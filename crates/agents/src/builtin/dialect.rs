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

pub(super) trait Dialect: Sync {
    /// The path of a request, given the path in `base_url`.
    fn path(&self, base: &str) -> String;
    fn headers(&self, key: Option<&str>) -> Vec<(&'static str, String)>;
    fn body(&self, request: &Request<'_>) -> Value;
    fn reader(&self) -> Box<dyn Reader>;
}

/// Puts one reply together.
pub(super) trait Reader {
    /// Takes one event of a stream, or the whole body from a server that does not stream.
    fn take(&mut self, event: &Value);
    /// How many bytes the model has written so far.
    fn written(&self) -> usize;
    /// The service's own counts so far.
    fn usage(&self) -> Option<Usage>;
    /// Whether the service has said that the reply is whole.
    fn is_complete(&self) -> bool;
    /// Why the service's filter stopped the reply, if it did.
    fn declined(&self) -> Option<String>;
    fn reply(&self) -> Reply;
}
