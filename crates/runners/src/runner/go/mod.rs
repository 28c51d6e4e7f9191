//! `go test`: a shim puts each package's test binary under a wrapper, which keeps its verbose output.

mod package;
mod runner;
mod verbose;

pub(super) use runner::Go;

const NAME: &str = "go test";
