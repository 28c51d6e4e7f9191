//! The `sh` steps of a Jenkinsfile, with the blocks that they stand in.

use std::sync::LazyLock;

use proofrun_languages::settings::List;
use regex::Regex;

use super::script::{Condition, Script};

/// A comment, a step with its script, or a brace with what comes before it on its line.
static TOKEN: LazyLock<Regex> = LazyLock::new(|| {
    let script = r#"(?:'''((?s:.*?))'''|"""((?s:.*?))"""|'([^'\n]*)'|"([^"\n]*)")"#;
    let steps = Vec::from_iter(List::CiSteps.iter().chain(["sh", "bat"])).join("|");
    let step = format!(r#"\b(?:{steps})\b[ (]*(?:[^'"\n{{]*(?:'[^'\n]*',[^'"\n]*)?script: *)?{script}([^\n}}]*)"#);
    Regex::new(&format!(r"//.*|/\*(?s:.*?)\*/|{step}|\b\w+ *(?:\([^\n{{]*\))? *\{{|[{{}}]"))
        .expect("the pattern is valid")
});

pub(super) fn scripts(path: &str, text: &str) -> Vec<Script> {
    let mut found = Vec::new();
    // Each open block, with where it starts if it is a `when`.
    let mut blocks = vec![(Script { file: path.into(), shell: "-e", ..Script::default() }, None)];
    for token in TOKEN.captures_iter(text) {
        let (whole, mut script) = (token.get_match(), blocks[blocks.len() - 1].0.clone());
        let words = whole.as_str();
        if let Some(commands) = (1..=4).find_map(|group| token.get(group)) {
            script.waived = script.waived.or(words.contains("returnStatus").then(|| "returnStatus".into()));
            found.push(Script { text: commands.as_str().into(), ..script });
        } else if words == "}" && blocks.len() > 1 {
            let start = blocks.pop().and_then(|(_, start)| start);
            let when = start.and_then(|start| Condition::new([&text[start..whole.start()]]));
            blocks.last_mut().into_iter().for_each(|(stage, _)| stage.conditions.extend(when.clone()));
        } else if words.ends_with('{') && !words.starts_with('/') {
            match words.split(['(', ' ', '{']).next() {
                Some("catchError") if !words.contains("buildResult") || words.contains("buildResult: 'FAILURE'") => {}
                Some(name @ ("catchError" | "warnError")) => script.waived = Some(name.into()),
                Some("try") if swallows_failure(&text[whole.end()..]) => script.waived = Some("try".into()),
                Some("if") => script.only_if(words.trim_end_matches('{')),
                _ => {}
            }
            blocks.push((script, words.starts_with("when").then_some(whole.end())));
        }
    }
    found
}

/// Whether the first `catch` in this text lets the build go on.
fn swallows_failure(text: &str) -> bool {
    let body = text.split_once("catch ").and_then(|(_, rest)| rest.split('}').next());
    body.is_some_and(|body| !["throw", "error", "FAILURE"].iter().any(|word| body.contains(word)))
}
