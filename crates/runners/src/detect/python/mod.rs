//! Python projects: how they are installed, and how their tests run.

mod project;
mod requirements;
mod suite;

pub(super) use project::Python;
