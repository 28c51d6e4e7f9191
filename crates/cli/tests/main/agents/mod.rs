//! Real agent programs take a ticket through the whole binary, against a scripted model.

mod deliveries;
// The agents' own tests use the same server, programs and planted files, and more of each.
#[allow(dead_code)]
#[path = "../../../../agents/tests/main/isolation.rs"]
pub(crate) mod isolation;
#[allow(dead_code)]
#[path = "../../../../agents/tests/main/model.rs"]
pub(crate) mod model;
#[path = "../../../../agents/tests/main/planted.rs"]
mod planted;
