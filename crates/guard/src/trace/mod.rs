//! Works out what each test does without running it: its steps and checks in order, with local names, constants,
//! helpers, fixtures and tables resolved, and with whatever stands between the test's start and each of them.
//!
//! Two tests that are spelled differently and do the same have the same trace. The code under test is never entered.

mod assertions;
mod calls;
mod claims;
mod collect;
mod data;
mod effects;
mod event;
mod expectations;
mod expressions;
mod failures;
mod files;
mod fold;
mod imports;
mod machine;
mod mocks;
mod paths;
mod pytest;
mod signatures;
mod statements;
mod suites;
mod text;

pub(crate) use claims::normal;
pub(crate) use collect::{Traced, trace};
pub(crate) use event::{Case, Event, Role, Site, Test};
pub(crate) use files::{Files, folder_of, folders_above, join, name_of};
pub(crate) use fold::{fold, truth};

pub(crate) use signatures::Signatures;
