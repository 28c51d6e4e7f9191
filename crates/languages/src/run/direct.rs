//! The command that starts the runners as a project's scripts were seen to, without the linters and builds around them.

use std::collections::BTreeMap;
use std::path::PathBuf;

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

/// For a shell in the component's folder, in any checkout. `None` unless the run started one runner, or one in each of
/// several folders, as it does in a workspace.
pub(crate) fn command(context: &Context) -> Option<String> {
    let read = |path: &PathBuf| serde_json::from_str(&read_text(path)?).ok();
    let mut starts: Vec<Start> = context.outputs("start").iter().map(read).collect::<Option<_>>()?;
    starts.sort_by(|one, other| one.folder.cmp(&other.folder));
    if starts.is_empty() || starts.windows(2).any(|pair| pair[0].folder == pair[1].folder) {
        return None;
    }
    let root = context.root.to_str()?;
    let word = |text: &String| text.split(root).map(quote).collect::<Vec<_>>().join("\"$root\"");
    let up = "../".repeat(context.dir.strip_prefix(&context.root).ok()?.components().count());
    let path: String = Ecosystem::list(|it| it.runners.program_folders).map(|bin| format!(":$PWD/{bin}")).collect();
    let mut command = format!("root=$(cd ./{up} && pwd -P); status=0");
    for Start { folder, words, variables } in &starts {
        let variables = variables.iter().map(|(name, value)| word(&format!("{name}={value}")));
        let words: Vec<_> = variables.chain(words.iter().map(word)).collect();
        command += &format!("; (cd {} && env PATH=\"$PATH{path}\" {}) || status=$?", word(folder), words.join(" "));
    }
    Some(command + "; exit $status")
}
