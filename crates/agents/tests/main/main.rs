//! Each kind of agent, driven through its trait against scripted servers and programs.

#![allow(clippy::unwrap_used, reason = "a failed set-up should fail the test")]

mod acp;
mod bench;
mod choice;
mod claude_code;
mod command;
mod context;
mod faults;
mod isolation;
mod logins;
mod model;
mod planted;
mod real_programs;
mod responses;
mod tools;
mod turns;
