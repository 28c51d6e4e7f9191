//! The two output streams. A reader that has gone away, as `head` does, is no error.

use std::fmt::Display;
use std::io::{self, Write};

use console::{Color, style};
use proofrun_display::{Tone, legible};
use proofrun_driver::Message;
use serde::Serialize;

use crate::exit::Failure;

/// Writes a line of the command's result.
pub(crate) fn show(line: impl Display) {
    let _ = writeln!(io::stdout().lock(), "{line}");
}

/// Writes the command's result as one line of JSON.
pub(crate) fn show_json(value: &impl Serialize) {
    // The same JSON, spelled so that GitHub's runner finds no command in it.
    show(serde_json::to_string(value).expect("results have string keys").replace("##[", r"#\u0023["));
}

/// Writes a line of progress.
pub(crate) fn say(line: impl Display) {
    let _ = writeln!(io::stderr().lock(), "{line}");
}

/// A line of progress, with its first word in a column of its own.
pub(crate) fn status(word: &str, color: Color, text: &str) -> String {
    format!("{} {}", style(format!("{word:>12}")).for_stderr().fg(color).bold(), inert(text))
}

pub(crate) fn warn(warning: impl Display) {
    say(format_args!("{}: {}", style("warning").for_stderr().yellow().bold(), inert(&warning.to_string())));
}

pub(crate) fn tell(message: Message) {
    match message {
        Message::Warning(text) => warn(text),
        Message::Removing(what) => say(status("Removing", Color::Cyan, what)),
    }
}

pub(crate) fn report(failure: &Failure) {
    say(format_args!("{}: {}", style("error").for_stderr().red().bold(), inert(&failure.cause)));
    for hint in &failure.hints {
        say(format_args!(" {}: {}", style("hint").for_stderr().cyan().bold(), inert(hint)));
    }
}

pub(crate) fn color(tone: Tone) -> Color {
    match tone {
        Tone::Good => Color::Green,
        Tone::Bad => Color::Red,
        Tone::Wary => Color::Yellow,
        Tone::Busy => Color::Cyan,
    }
}

/// Makes text from a ticket, an agent or a test safe to print: it can neither move the cursor nor reorder the line.
pub(crate) fn inert(text: &str) -> String {
    let text = legible(text);
    if under_actions() { without_workflow_commands(&text) } else { text }
}

pub(crate) fn under_actions() -> bool {
    std::env::var_os("GITHUB_ACTIONS").is_some_and(|set| set == "true")
}

/// GitHub's runner obeys `##[name]` anywhere in a line, and `::name::` at its start.
fn without_workflow_commands(text: &str) -> String {
    let defused =
        |line: &str| if line.trim_start().starts_with("::") { line.replacen("::", ": :", 1) } else { line.into() };
    text.replace("##[", "## [").split_inclusive('\n').map(defused).collect()
}
