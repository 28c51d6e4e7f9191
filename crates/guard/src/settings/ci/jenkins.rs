//! The `sh` steps of a Jenkinsfile, with the blocks that they stand in.

use std::sync::LazyLock;

use proofrun_languages::settings::List;
use regex::Regex;

use super::script;
use crate::settings::context::{Context, Script};

/// A comment, a step with its script, or a brace with what comes before it on its line.
static TOKEN: LazyLock<Regex> = LazyLock::new(|| {
    let script = r#"(?:'''((?s:.*?))'''|"""((?s:.*?))"""|'([^'\n]*)'|"([^"\n]*)")"#;
    let steps = Vec::from_iter(List::CiSteps.iter().chain(["sh", "bat"])).join("|");
    let step = format!(r#"\b(?:{steps})\b[ (]*(?:[^'"\n{{]*(?:'[^'\n]*',[^'"\n]*)?script: *)?{script}([^\n}}]*)"#);
    Regex::new(&format!(r"//.*|/\*(?s:.*?)\*/|{step}|\b\w+ *(?:\([^\n{{]*\))? *\{{|[{{}}]"))
        .expect("the pattern is valid")
});

pub(super) fn scripts(text: &str, start: Context) -> Vec<Script> {
    let mut found = Vec::new();
    // Each open block, with where it starts if it is a `when`.
    let mut blocks = vec![(start, None)];
    for token in TOKEN.captures_iter(text) {
        let (whole, mut context) = (token.get_match(), blocks[blocks.len() - 1].0.clone());
        let words = whole.as_str();
        if let Some(commands) = (1..=4).find_map(|group| token.get(group)) {
            if words.contains("returnStatus") {
                context.waive("returnStatus".into());
            }
            found.push(script(commands.as_str(), &context));
        } else if words == "}" && blocks.len() > 1 {
            if let (Some((_, Some(start))), Some((stage, _))) = (blocks.pop(), blocks.last_mut()) {
                stage.only_if_any([&text[start..whole.start()]]);
            }
        } else if words.ends_with('{') && !words.starts_with('/') {
            match words.split(['(', ' ', '{']).next() {
                Some("catchError") if !words.contains("buildResult") || words.contains("buildResult: 'FAILURE'") => {}
                Some(name @ ("catchError" | "warnError")) => context.waive(name.into()),
                Some("try") if swallows_failure(&text[whole.end()..]) => context.waive("try".into()),
                Some("if") => context.only_if(words.trim_end_matches('{')),
                _ => {}
            }
            blocks.push((context, words.starts_with("when").then_some(whole.end())));
        }
    }
    found
}

/// Whether the first `catch` in this text lets the build go on.
fn swallows_failure(text: &str) -> bool {
    let body = text.split_once("catch ").and_then(|(_, rest)| rest.split('}').next());
    body.is_some_and(|body| !["throw", "error", "FAILURE"].iter().any(|word| body.contains(word)))
}
