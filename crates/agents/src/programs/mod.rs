//! Other makers' agent programs, each run in the sandbox with a folder of its own in place of the user's.

mod acp;
mod acp_messages;
mod answer;
mod claude;
mod codex;
mod driver;
mod gemini;
mod login;
mod opencode;
mod process;
mod program;
mod relay;
mod rollout;
mod store;
mod updates;

pub(crate) use program::ProgramAgent;
