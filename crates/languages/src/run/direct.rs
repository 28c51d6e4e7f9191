//! The command that starts a runner as a project's scripts were seen to, without the linters and builds around it.

use std::collections::BTreeMap;

use serde::Deserialize;

use crate::Ecosystem;
use crate::run::context::{Context, read_text};
use crate::run::setup::quote;

/// What a probe recorded of its own process.
#[derive(Deserialize)]
struct Start {
    folder: String,
    words: Vec<String>,
    /// Those that the script set.
    variables: BTreeMap<String, String>,
}

/// For a shell in the component's folder, in any checkout. `None` unless the run started exactly one runner.
pub(crate) fn command(context: &Context) -> Option<String> {
    let [start] = &context.outputs("start")[..] else { return None };
    let Start { folder, words, variables } = serde_json::from_str(&read_text(start)?).ok()?;
    let root = context.root.to_str()?;
    let word = |text: &String| text.split(root).map(quote).collect::<Vec<_>>().join("\"$root\"");
    let up = "../".repeat(context.dir.strip_prefix(&context.root).ok()?.components().count());
    let variables = variables.iter().map(|(name, value)| word(&format!("{name}={value}")));
    let words: Vec<_> = variables.chain(words.iter().map(word)).collect();
    let path: String = Ecosystem::list(|it| it.runners.program_folders).map(|bin| format!(":$PWD/{bin}")).collect();
    Some(format!("root=$(cd ./{up} && pwd -P) && cd {} && env PATH=\"$PATH{path}\" {}", word(&folder), words.join(" ")))
}
