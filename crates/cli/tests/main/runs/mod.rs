//! Whole runs through the built-in loop, with only the model scripted.

mod acceptance;
mod audit;
mod batches;
pub(crate) mod cart;
mod damage;
mod demo;
mod formats;
mod handover;
mod housekeeping;
mod inputs;
mod interruptions;
mod kills;
pub(crate) mod model;
mod moves;
mod proof;
mod published;
mod revisions;
mod roles;
mod routes;
mod secrets;
