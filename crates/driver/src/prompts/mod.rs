//! What agents are told.

mod briefing;
mod head_start;
mod parts;
mod templates;

pub(crate) use briefing::Briefing;
pub(crate) use parts::diff_parts;
pub(crate) use templates::render;
