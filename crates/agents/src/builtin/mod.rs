//! proofrun's own agent: a turn loop over a model's HTTP API.

mod anthropic;
mod client;
mod context;
mod dialect;
mod endpoint;
mod files;
mod openai;
mod responses;
mod stream;
mod tools;
mod turns;

pub(crate) use endpoint::Endpoint;
