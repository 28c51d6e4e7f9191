//! Puts what CI says into words.

use std::sync::LazyLock;

use proofrun_model::clip;
use regex::Regex;

use crate::error::{ForgeError, Result};
use crate::{Check, CheckState, Forge, Secrets, inert};

const LOG_LINES: usize = 100;
const LINE_CHARS: usize = 300;

/// One line for the end of a run.
pub fn ci_summary(checks: &[Check]) -> String {
    let count = |state| checks.iter().filter(move |check| check.state == state);
    let failed: Vec<_> = count(CheckState::Failed).map(|check| check.name.as_str()).collect();
    let parts = [
        (failed.len(), format!("failed ({})", failed.join(", "))),
        (count(CheckState::Pending).count(), "pending".into()),
        (count(CheckState::Passed).count(), "passed".into()),
    ];
    let parts: Vec<_> =
        parts.iter().filter(|(count, _)| *count > 0).map(|(count, what)| format!("{count} {what}")).collect();
    if parts.is_empty() { "nothing has reported yet".into() } else { parts.join(", ") }
}

/// A failed check, with the end of its log if the forge still has one, for an agent to read.
pub fn failure_text(forge: &dyn Forge, check: &Check, secrets: &Secrets) -> Result<String> {
    let log = match check.job.map(|job| forge.job_log(job)) {
        // Logs expire, and GitLab does not tell its own jobs from outside ones.
        None | Some(Err(ForgeError::NotFound { .. })) => String::new(),
        Some(log) => log?,
    };
    let (name, summary) = (inert::one_line(&check.name, secrets, 200), inert::one_line(&check.summary, secrets, 2000));
    Ok(format!("The CI check {name} failed. {summary}\n{}", ending(&log, secrets)).trim_end().into())
}

fn ending(log: &str, secrets: &Secrets) -> String {
    static TIME: LazyLock<Regex> =
        LazyLock::new(|| Regex::new(r"(?m)^\d{4}-\d\d-\d\dT[\d:.]+Z ").expect("a valid pattern"));
    let log = inert::visible(&TIME.replace_all(log, ""), secrets);
    let mut lines: Vec<_> = log.lines().filter(|line| !line.trim().is_empty()).collect();
    // Actions goes on to log its clean-up, which would crowd the failure out.
    if let Some(last) = lines.iter().rposition(|line| line.starts_with("##[error]")) {
        lines.truncate(last + 1);
    }
    let kept = lines[lines.len().saturating_sub(LOG_LINES)..].iter().map(|line| clip(line, LINE_CHARS));
    kept.collect::<Vec<_>>().join("\n")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_log_ends_at_its_last_error_without_times_or_colours() {
        let stamped = |line: &str| format!("2026-01-02T03:04:05.678Z {line}\r\n");
        let log = [
            stamped("set-up").repeat(500),
            stamped("  \u{1b}[31mFAILED\u{1b}[0m"),
            stamped("##[error]exit 1"),
            stamped("clean-up").repeat(500),
        ];
        let ending = ending(&log.concat(), &Secrets::default());
        assert!(ending.ends_with("set-up\n  FAILED\n##[error]exit 1"), "{ending}");
        assert_eq!(ending.lines().count(), LOG_LINES);
    }
}
