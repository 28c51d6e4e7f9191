//! `proofrun key`.

use proofrun_config::Dirs;

use crate::exit::{Exit, Failure};
use crate::terminal::show;

pub(crate) fn execute() -> Result<Exit, Failure> {
    show(proofrun_gate::public_key(&Dirs::from_env()?)?);
    Ok(Exit::Success)
}
