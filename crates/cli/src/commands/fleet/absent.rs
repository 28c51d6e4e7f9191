//! What the commands for workers say in a build without them.

use proofrun_driver::{Host, Resumption};

use super::{Server, Submit, Worker};
use crate::exit::{Exit, Failure};

impl Submit {
    pub(crate) fn execute(self) -> Result<Exit, Failure> {
        refuse()
    }
}

impl Worker {
    pub(crate) fn execute(self) -> Result<Exit, Failure> {
        refuse()
    }
}

impl Server {
    pub(crate) fn list(&self, _: Host, _all: bool, _limit: u32, _json: bool) -> Result<usize, Failure> {
        refuse()
    }

    pub(crate) fn show(&self, _: Host, _run: Option<&str>, _json: bool) -> Result<Exit, Failure> {
        refuse()
    }

    pub(crate) fn cancel(&self, _: Host, _run: Option<&str>, _json: bool) -> Result<Exit, Failure> {
        refuse()
    }

    pub(crate) fn resume(
        &self,
        _: Host,
        _run: Option<&str>,
        _: Resumption,
        _wait: bool,
        _json: bool,
    ) -> Result<Exit, Failure> {
        refuse()
    }
}

fn refuse<T>() -> Result<T, Failure> {
    Err(Failure::bad_input("this proofrun was built without Temporal, which workers need")
        .hint("in proofrun's source, run `cargo install --locked --path crates/cli --features temporal`"))
}
