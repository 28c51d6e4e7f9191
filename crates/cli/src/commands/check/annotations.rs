//! Findings as workflow commands, which GitHub Actions shows beside the lines of a pull request.

use proofrun_gate::{Finding, Verdict};

use crate::terminal::inert;

/// The proof's counts come first, since GitHub shows only a step's first ten notices.
pub(super) fn annotations(verdict: &Verdict) -> impl Iterator<Item = String> {
    let proof = verdict.proof.iter().map(|proof| format!("::notice title=proofrun proof::{proof}"));
    proof.chain(verdict.findings.iter().map(annotation))
}

fn annotation(finding: &Finding) -> String {
    let data = |text: &str| inert(text).replace('%', "%25").replace('\n', "%0A");
    let property = |text: &str| data(text).replace(':', "%3A").replace(',', "%2C");
    let mut properties = vec![format!("title={}", property(&format!("proofrun {}", finding.code)))];
    if let Some(file) = &finding.file {
        properties.push(format!("file={}", property(file)));
        properties.extend(finding.line.map(|line| format!("line={line}")));
    }
    let level = if finding.blocking { "error" } else { "notice" };
    format!("::{level} {}::{}", properties.join(","), data(&explanation(finding)))
}

/// All that a finding says but its code and place, as plain text.
pub(super) fn explanation(finding: &Finding) -> String {
    let parts = proofrun_driver::details(finding);
    let details = parts.into_iter().filter_map(|(label, text)| Some(format!("\n{label}{}", text.as_ref()?.trim_end())));
    [finding.message.clone()].into_iter().chain(details).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_finding_cannot_end_its_own_command_or_add_a_property() {
        let finding = Finding {
            blocking: true,
            file: Some("a,line=1::b%0A.py".into()),
            line: Some(3),
            help: Some("mend it".into()),
            ..Finding::new(proofrun_model::Code::TestFailed, "100%\r\nwrong")
        };
        let expected =
            "::error title=proofrun test-failed,file=a%2Cline=1%3A%3Ab%250A.py,line=3::100%25%0Awrong%0Ahelp: mend it";
        assert_eq!(annotation(&finding), expected);
    }
}
