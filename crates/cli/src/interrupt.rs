//! Turns Ctrl-C, SIGTERM and a closed terminal into a cancellation, so that a command can end in order.

use std::thread;

use proofrun_sandbox::Cancel;
use signal_hook::consts::{SIGHUP, SIGINT, SIGTERM};
use signal_hook::iterator::Signals;

use crate::exit::Failure;

pub(crate) fn cancel_on_signal() -> Result<Cancel, Failure> {
    let mut signals = Signals::new([SIGINT, SIGTERM, SIGHUP]).map_err(Failure::fault)?;
    let cancel = Cancel::new();
    let raised = cancel.clone();
    thread::spawn(move || signals.forever().for_each(|_| raised.cancel()));
    Ok(cancel)
}
