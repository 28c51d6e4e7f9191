//! Tells a test that cannot be parsed from one that only uses something which does not exist yet.

use crate::{Cause, Ecosystem};

pub(crate) fn cause(message: &str) -> Cause {
    let missing = regex!(&Ecosystem::either(|it| it.output.missing_name));
    let syntax = regex!(&format!(
        "SyntaxError|[Ss]yntax error|Parser?(Error|Exception)|{}",
        Ecosystem::either(|it| it.output.syntax_error)
    ));
    // Node calls a missing export a SyntaxError, so a line that says both is about a name.
    if message.lines().any(|line| syntax.is_match(line) && !missing.is_match(line)) {
        Cause::Syntax
    } else if missing.is_match(message) {
        Cause::MissingName
    } else {
        Cause::Other
    }
}

/// Whether a command's output says that its runner is not installed.
pub fn lacks_runner(output: &str) -> bool {
    regex!(&Ecosystem::either(|it| it.output.missing_runner)).is_match(output)
}
