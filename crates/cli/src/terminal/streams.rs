//! The two output streams. A reader that has gone away, as `head` does, is no error.

use std::fmt::Display;
use std::io::{self, Write};

use console::style;
use serde::Serialize;

use crate::exit::Failure;

/// Writes a line of the command's result.
pub(crate) fn show(line: impl Display) {
    let _ = writeln!(io::stdout().lock(), "{line}");
}

/// Writes the command's result as one line of JSON.
pub(crate) fn show_json(value: &impl Serialize) {
    show(serde_json::to_string(value).expect("results have string keys"));
}

/// Writes a line of progress.
pub(crate) fn say(line: impl Display) {
    let _ = writeln!(io::stderr().lock(), "{line}");
}

pub(crate) fn warn(warning: impl Display) {
    say(format_args!("{}: {}", style("warning").for_stderr().yellow().bold(), inert(&warning.to_string())));
}

pub(crate) fn report(failure: &Failure) {
    say(format_args!("{}: {}", style("error").for_stderr().red().bold(), inert(&failure.cause)));
    for hint in &failure.hints {
        say(format_args!(" {}: {}", style("hint").for_stderr().cyan().bold(), inert(hint)));
    }
}

/// Makes text from a ticket, an agent or a test safe to print: it can neither move the cursor nor reorder the line.
pub(crate) fn inert(text: &str) -> String {
    let reorders = |c: char| matches!(c, '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}');
    console::strip_ansi_codes(text)
        .replace("\r\n", "\n")
        .chars()
        .map(|c| if (c.is_control() && !matches!(c, '\n' | '\t')) || reorders(c) { '\u{fffd}' } else { c })
        .collect()
}
