//! What the proof layer found, in a line for each thing.

use console::Style;
use proofrun_gate::Verdict;
use proofrun_model::{NewTest, OnBase};

use super::display::clip_lines;
use super::inert;

/// How many new tests are named. `--json` has the rest.
const MOST_TESTS: usize = 20;

/// The counts, and then the findings. Safe to print. `colour` is whether the stream takes colours.
pub(crate) fn render(verdict: &Verdict, colour: bool) -> Option<String> {
    let bold = Style::new().force_styling(colour).bold();
    let mut lines = Vec::from_iter(verdict.proof.as_ref().map(|proof| format!("{}: {proof}", bold.apply_to("proof"))));
    let mut helps = Vec::new();
    for (finding, gap) in verdict.findings.iter().filter_map(|finding| Some((finding, finding.gap()?))) {
        let (level, style) =
            if finding.blocking { ("error", bold.clone().red()) } else { ("note", bold.clone().yellow()) };
        let label = style.apply_to(format!("{level}[{}]", gap.code));
        lines.push(format!("  {label} {}{}", inert(&gap.place()), inert(&gap.brief())));
        if finding.blocking && helps.iter().all(|(code, _)| *code != gap.code) {
            helps.extend(finding.help.as_deref().map(|help| (gap.code, inert(help).replace('\n', " "))));
        }
    }
    lines.extend(helps.iter().map(|(_, help)| format!("  {}: {help}", bold.apply_to("help"))));
    (!lines.is_empty()).then(|| lines.join("\n"))
}

/// Safe to print.
pub(crate) fn new_tests(tests: &[NewTest]) -> String {
    let line = |test: &NewTest| {
        let result = match test.on_base {
            OnBase::Red => "red on the base",
            OnBase::Green => "green on the base",
            OnBase::Unknown => "not run on the base",
        };
        let file = test.id.file.as_ref().map(|file| format!("{file}: ")).unwrap_or_default();
        inert(&format!("  new test, {result}: {file}{}", test.id.name)).replace('\n', " ")
    };
    clip_lines(&tests.iter().map(line).collect::<Vec<_>>().join("\n"), MOST_TESTS)
}
