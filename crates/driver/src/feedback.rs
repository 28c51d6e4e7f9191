//! Puts failures into words: the few lines that matter, and where the rest is.

use std::collections::BTreeSet;
use std::fmt::Write;

use proofrun_engine::{Objection, Setback};
use proofrun_gate::Finding;
use proofrun_model::{Code, Gap};

/// How many findings are given in full, and how many more by their first line.
const DETAILED: usize = 6;
const LISTED: usize = 30;

pub(crate) fn is_held_out(finding: &Finding) -> bool {
    matches!(finding.code, Code::HeldOutFailed | Code::HeldOutUnloadable | Code::HeldOutUnclean)
}

pub(crate) fn describe<'a>(findings: impl IntoIterator<Item = &'a Finding>, criteria: &[String]) -> String {
    let findings: Vec<_> = findings.into_iter().collect();
    let mut text = String::new();
    for (index, finding) in findings.iter().enumerate().take(LISTED) {
        if let Some(criterion) = finding.requirement.filter(|_| is_held_out(finding) && finding.file.is_none()) {
            let words = (1..).zip(criteria).find(|(number, _)| *number == criterion).map_or("", |(_, text)| text);
            let _ = writeln!(text, "A held-out test shows that criterion {criterion} is not met in general: {words}");
            continue;
        }
        let _ = writeln!(text, "{}", headline(finding));
        for (label, detail) in details(finding).into_iter().filter(|_| index < DETAILED) {
            for line in detail.iter().flat_map(|detail| detail.lines()) {
                let _ = writeln!(text, "    {label}{line}");
            }
        }
    }
    if findings.len() > LISTED {
        let _ = writeln!(text, "… and {} more", findings.len() - LISTED);
    }
    for log in findings.iter().take(DETAILED).filter_map(|finding| finding.log.as_ref()).collect::<BTreeSet<_>>() {
        let _ = writeln!(text, "Full log: {}", log.display());
    }
    text.trim_end().into()
}

/// What a finding says beyond its message, each part with its label.
pub fn details(finding: &Finding) -> [(&'static str, &Option<String>); 4] {
    [("before: ", &finding.before), ("after: ", &finding.after), ("", &finding.excerpt), ("help: ", &finding.help)]
}

pub(crate) fn headline(finding: &Finding) -> String {
    format!("{}{} [{}]", place(finding.file.as_deref(), finding.line), finding.message, finding.code)
}

/// With the whole of a mutant's source.
pub(crate) fn describe_gap(gap: &Gap) -> String {
    let mut text = format!("{}{} [{}]", gap.place(), gap.message, gap.code);
    for (label, source) in [("before", &gap.before), ("after", &gap.after)] {
        text.extend(source.iter().flat_map(|source| source.split('\n')).map(|line| format!("\n    {label}: {line}")));
    }
    text
}

pub fn describe_objection(objection: &Objection) -> String {
    format!("{}{}", place(objection.file.as_deref(), objection.line), objection.text.trim())
}

pub fn describe_setback(setback: &Setback) -> String {
    match setback {
        Setback::Gate(text) | Setback::AgentFailure(text) => text.clone(),
        Setback::Review(objections) => {
            objections.iter().map(|each| format!("review: {}", describe_objection(each))).collect::<Vec<_>>().join("\n")
        }
    }
}

fn place(file: Option<&str>, line: Option<u32>) -> String {
    match (file, line) {
        (Some(file), Some(line)) => format!("{file}:{line}: "),
        (Some(file), None) => format!("{file}: "),
        (None, _) => String::new(),
    }
}
