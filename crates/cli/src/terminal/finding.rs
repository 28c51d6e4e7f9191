//! A finding of the gate, laid out as a compiler lays out an error.

use console::Style;
use proofrun_gate::Finding;

use super::inert;

/// Safe to print, whatever the tests wrote. `colour` is whether the stream that it is meant for takes colours.
pub(crate) fn render(finding: &Finding, colour: bool) -> String {
    let plain = Style::new().force_styling(colour);
    let (bold, gutter) = (plain.clone().bold(), plain.clone().blue().bold());
    let (level, level_style) =
        if finding.blocking { ("error", bold.clone().red()) } else { ("note", bold.clone().yellow()) };
    let message = inert(finding.message.trim());
    let (headline, rest) = message.split_once('\n').unwrap_or((&message, ""));
    let label = level_style.apply_to(format!("{level}[{}]", finding.code));
    let mut lines = vec![format!("{label}: {}", bold.apply_to(headline))];
    if let Some(file) = &finding.file {
        let line = finding.line.map(|line| format!(":{line}")).unwrap_or_default();
        lines.push(format!("  {} {}{line}", gutter.apply_to("-->"), inert(file).replace('\n', "\\n")));
    }
    let quoted = [
        ("|", Some(rest), plain.clone()),
        ("-", finding.before.as_deref(), plain.clone().red()),
        ("+", finding.after.as_deref(), plain.clone().green()),
        ("|", finding.excerpt.as_deref(), plain),
    ];
    for (mark, text, style) in quoted {
        let text = inert(text.unwrap_or_default().trim_end());
        lines.extend(text.lines().map(|line| format!("   {} {}", gutter.apply_to(mark), style.apply_to(line))));
    }
    let log = finding.log.as_ref().map(|log| log.display().to_string());
    for (name, text) in [("help", &finding.help), ("log", &log)] {
        let text = text.as_deref().map(|text| inert(text.trim()).replace('\n', "\n     "));
        lines.extend(text.map(|text| format!("   {} {}: {text}", gutter.apply_to("="), bold.apply_to(name))));
    }
    lines.join("\n")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_finding_reads_like_a_compiler_error_and_cannot_drive_the_terminal() {
        let finding = Finding {
            blocking: true,
            file: Some("tests/a\n.py".into()),
            line: Some(7),
            before: Some("assert x == 1".into()),
            after: Some("assert x".into()),
            excerpt: Some("one\rtwo\n".into()),
            help: Some("restore it".into()),
            ..Finding::new(proofrun_model::Code::AssertionWeakened, "looser\x1b[2J\npassed: all")
        };
        let expected = [
            "error[assertion-weakened]: looser",
            "  --> tests/a\\n.py:7",
            "   | passed: all",
            "   - assert x == 1",
            "   + assert x",
            "   | one\u{fffd}two",
            "   = help: restore it",
        ];
        assert_eq!(render(&finding, false), expected.join("\n"));
    }
}
