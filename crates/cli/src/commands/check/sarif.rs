//! Findings as a SARIF 2.1.0 log.

use std::collections::BTreeSet;
use std::os::unix::ffi::OsStrExt;

use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, percent_encode};
use proofrun_gate::{Finding, Verdict};
use proofrun_git::os_path;
use serde_json::{Value, json};

use super::annotations::explanation;
use crate::terminal::inert;

const SCHEMA: &str = "https://docs.oasis-open.org/sarif/sarif/v2.1.0/errata01/os/schemas/sarif-schema-2.1.0.json";

/// Its tables have a row for every code: the code, its effect and its meaning.
const FINDINGS: &str = include_str!("../../../../../docs/findings.md");

pub(super) fn log(verdict: &Verdict) -> Value {
    let findings = &verdict.findings;
    let codes: BTreeSet<_> = findings.iter().map(|finding| finding.code.to_string()).collect();
    let rules = codes.iter().map(|code| rule(code));
    let driver = json!({"name": "proofrun", "version": env!("CARGO_PKG_VERSION"), "rules": Value::from_iter(rules)});
    let results = Value::from_iter(findings.iter().map(result));
    let run = json!({"tool": {"driver": driver}, "results": results, "properties": {"proof": verdict.proof}});
    json!({"$schema": SCHEMA, "version": "2.1.0", "runs": [run]})
}

/// Code scanning requires all three texts.
fn rule(code: &str) -> Value {
    let start = format!("| `{code}` | ");
    let row = FINDINGS.lines().find_map(|line| line.strip_prefix(&start)?.strip_suffix(" |")?.split_once(" | "));
    let meaning = literal(row.map_or(code, |(_, meaning)| meaning));
    json!({
        "id": code,
        "shortDescription": {"text": code.replace('-', " ")},
        "fullDescription": {"text": meaning},
        "help": {"text": format!("{meaning} Run `proofrun check` on the change to see the finding in full.")},
    })
}

fn result(finding: &Finding) -> Value {
    // Code scanning refuses a result without a location, so one about the whole change points at the root.
    let uri = finding.file.as_deref().map_or_else(|| ".".to_owned(), uri);
    let mut location = json!({"artifactLocation": {"uri": uri, "uriBaseId": "%SRCROOT%"}});
    if let Some(line) = finding.line.filter(|line| *line > 0 && finding.file.is_some()) {
        location["region"] = json!({"startLine": line});
    }
    let text = literal(&inert(&explanation(finding)));
    json!({
        "ruleId": finding.code,
        "level": if finding.blocking { "error" } else { "note" },
        "message": {"text": text},
        "locations": [{"physicalLocation": location}],
    })
}

/// In a message, single braces hold a placeholder and `[text](target)` is a link.
fn literal(text: &str) -> String {
    text.replace('{', "{{").replace('}', "}}").replace("](", "] (")
}

fn uri(path: &str) -> String {
    const ESCAPED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'/').remove(b'-').remove(b'.').remove(b'_').remove(b'~');
    percent_encode(os_path(path).as_os_str().as_bytes(), ESCAPED).to_string()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn rules_are_unique_uris_are_encoded_lines_start_at_one_and_messages_are_text() {
        let finding = |file: Option<&str>, line| Finding {
            file: file.map(Into::into),
            line: Some(line),
            ..Finding::new(proofrun_model::Code::TestFailed, "{0} is not [x](1)")
        };
        let findings = vec![finding(Some("c:/é #1.py"), 4), finding(Some("a.py"), 0), finding(None, 4)];
        let log = log(&Verdict { findings, ..Verdict::default() });
        let run = &log["runs"][0];
        let place = |index: usize| &run["results"][index]["locations"][0]["physicalLocation"];
        assert_eq!(run["tool"]["driver"]["rules"].as_array().unwrap().len(), 1);
        let removed = rule("test-removed");
        assert!(removed["fullDescription"]["text"].as_str().unwrap().starts_with("A test is gone"), "{removed}");
        assert!(removed["help"]["text"].as_str().unwrap().contains("proofrun check"));
        assert_eq!(place(0)["artifactLocation"]["uri"], "c%3A/%C3%A9%20%231.py");
        assert_eq!([0, 1, 2].map(|index| place(index)["region"]["startLine"].as_u64()), [Some(4), None, None]);
        assert_eq!(run["results"][0]["message"]["text"], "{{0}} is not [x] (1)");
    }
}
