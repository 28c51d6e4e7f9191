//! Tells a special case for a test from a constant, boundary or keyword that a test happens to use.

mod before;
mod data;
mod examples;
mod fences;
mod judge;
mod pins;
mod pretexts;
mod rarity;
mod rewrites;
mod rows;
mod samples;
mod search;
mod usage;
mod verdict;

pub(super) use examples::{Example, examples};
pub(super) use rarity::{Rarity, rarity};
pub(super) use search::special_cases;
pub(super) use usage::Usage;
