//! The verdict as the summary of a GitHub Actions job, with each test's old and new text side by side.

use proofrun_gate::{Finding, Verdict};
use proofrun_model::clip;

use super::summary;
use crate::terminal::inert;

/// GitHub drops a summary of over 1 MiB.
const MOST_ROWS: usize = 40;
const LONGEST_CELL: usize = 1000;

pub(super) fn render(verdict: &Verdict, needs_approval: bool) -> String {
    let (title, text) = match (verdict.passed(), needs_approval) {
        (true, _) => ("passed", summary(verdict)),
        (false, true) => {
            let text = "All else passes, and these tests now expect something else. An approving review of the head commit, \
                        by a person with write access who is not the author, accepts that.";
            ("needs approval", text.into())
        }
        (false, false) => ("rejected", proofrun_model::plural(verdict.blocking().count(), "blocking finding")),
    };
    let shown = verdict.findings.iter().filter(|finding| finding.blocking || finding.changes_expectation());
    let mut rows: String = shown.clone().take(MOST_ROWS).map(row).collect();
    if let more @ 1.. = shown.count().saturating_sub(MOST_ROWS) {
        let covered = if needs_approval { " An approval covers those too." } else { "" };
        rows += &format!("<tr><td colspan=\"3\">{more} more are in the diff.{covered}</td></tr>\n");
    }
    let table = format!("<table>\n<tr><th>Finding</th><th>Old</th><th>New</th></tr>\n{rows}</table>\n\n");
    format!("### proofrun: {title}\n\n<p>{}</p>\n\n{}", html(&text), if rows.is_empty() { "" } else { &table })
}

fn row(finding: &Finding) -> String {
    let line = finding.line.map(|line| format!(":{line}")).unwrap_or_default();
    let place = finding.file.as_ref().map(|file| format!("<br><code>{}{line}</code>", html(file))).unwrap_or_default();
    let [old, new] = [&finding.before, &finding.after]
        .map(|text| text.as_ref().map(|text| format!("<pre>{}</pre>", html(text))).unwrap_or_default());
    format!(
        "<tr><td><b>{}</b>{place}<br>{}</td><td>{old}</td><td>{new}</td></tr>\n",
        finding.code,
        html(&finding.message)
    )
}

/// On one line, since after a blank one Markdown would be read again.
fn html(text: &str) -> String {
    let text = inert(&clip(text, LONGEST_CELL));
    text.replace('&', "&amp;").replace('<', "&lt;").replace('>', "&gt;").replace('\n', "&#10;")
}

#[cfg(test)]
mod tests {
    use proofrun_model::Code;

    use super::*;

    #[test]
    fn a_summary_of_many_long_findings_fits_githubs_limit_and_counts_the_rest() {
        // Escaping makes each of these five bytes long.
        let long = "&".repeat(10_000);
        let mut finding = Finding::new(Code::ReplayFailed, &long).file(Some(&long));
        (finding.before, finding.after) = (Some(long.clone()), Some(long));
        let verdict = Verdict { findings: vec![finding; 100], ..Verdict::default() };
        for needs_approval in [true, false] {
            let summary = render(&verdict, needs_approval);
            assert!(summary.len() < 1 << 20 && summary.ends_with("</table>\n\n"), "{} bytes", summary.len());
            assert!(summary.contains(">60 more are in the diff."));
            assert_eq!(summary.contains("An approval covers"), needs_approval);
        }
    }
}
