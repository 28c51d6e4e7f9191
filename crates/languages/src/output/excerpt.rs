//! Cuts output down to what a reader needs in order to act.

use super::strip_colour;
use crate::Ecosystem;

const EXCERPT_LINES: usize = 24;
const BRIEF_LINES: usize = 10;
const LINE_WIDTH: usize = 240;
/// After a complaint come its place and its values.
const LINES_AFTER: usize = 3;
const CLOSING_LINES: usize = 3;

/// The few lines of a failed command's output that matter: its first complaints and how it ended.
pub fn excerpt(output: &str) -> String {
    let plain = strip_colour(output);
    let lines: Vec<_> = plain.lines().map(last_drawn).filter(|line| !is_noise(line)).collect();
    if lines.len() <= EXCERPT_LINES {
        return lines.iter().map(|line| clip(line)).collect::<Vec<_>>().join("\n");
    }
    let complaint = regex!(concat!(
        r"^(E  |> |\s*not ok |\s*--- FAIL|\s*(FAIL|FAILED|ERROR)\b|panic:|fatal:|\s*[●✖✗×] |make.*\*\*\*)",
        r"|\b\w*(Error|Exception)\b[:\[ ]|\berror(\[\w+\]| TS\d+)?:|panicked at|: (command )?not found|^\S+\.\w+:\d+:",
    ));
    let closing = lines.len() - CLOSING_LINES;
    let mut chosen: Vec<usize> = Vec::new();
    for index in (0..closing).filter(|index| complaint.is_match(lines[*index])) {
        let from = chosen.last().map_or(index, |last| index.max(last + 1));
        chosen.extend(from..(index + 1 + LINES_AFTER).min(closing));
        if chosen.len() >= EXCERPT_LINES - CLOSING_LINES {
            break;
        }
    }
    chosen.truncate(EXCERPT_LINES - CLOSING_LINES);
    chosen.extend(if chosen.is_empty() { lines.len() - EXCERPT_LINES / 2 } else { closing }..lines.len());

    let mut shown = Vec::new();
    for (position, index) in chosen.iter().enumerate() {
        if position > 0 && chosen[position - 1] + 1 < *index {
            shown.push("…".into());
        }
        shown.push(clip(lines[*index]));
    }
    shown.join("\n")
}

/// One test's failure, without stack frames.
pub(crate) fn brief(message: &str) -> String {
    let plain = strip_colour(message);
    let is_frame = |line: &str| regex!(r"^\s+at .*(:\d+:\d+\)?( \{)?|<anonymous>\)|\(index \d+\))$").is_match(line);
    let mut lines = plain.trim().lines().filter(|line| !line.trim().is_empty() && !is_frame(line));
    let mut shown: Vec<_> = lines.by_ref().take(BRIEF_LINES).map(clip).collect();
    // Some tools put the reason last.
    if let Some(last) = lines.next_back() {
        shown.extend(lines.next().map(|_| "…".into()));
        shown.push(clip(last));
    }
    shown.join("\n")
}

/// A progress bar redraws its line after each carriage return.
fn last_drawn(line: &str) -> &str {
    line.trim_end().rsplit('\r').next().unwrap_or_default()
}

fn is_noise(line: &str) -> bool {
    regex!(&format!(
        r"^\s*(\|?$|(Compiling|Checking|Downloading|Downloaded) |ok \d+ |[✓✔] |{})| PASSED +\[ *\d+%\]$",
        Ecosystem::either(|it| it.output.noise)
    ))
    .is_match(line)
}

fn clip(line: &str) -> String {
    proofrun_model::clip(line.trim_end(), LINE_WIDTH)
}
