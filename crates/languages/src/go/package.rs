//! The results of one package, each placed in the file that declares its function.

use std::collections::HashMap;
use std::path::{Path, PathBuf};

use super::NAME;
use super::verbose::Transcript;
use crate::Outcome;
use crate::run::context::{Context, children, read_text};
use crate::run::session::{CUT_OFF, Session};

pub(super) fn read(context: &Context, run: &Path) -> Session {
    let mut session = Session::new(NAME);
    let folder = PathBuf::from(read_text(&run.join("cwd")).unwrap_or_default().trim_end());
    let files = declaring_files(context, &folder);
    let file_of = |name: &str| files.get(name.split('/').next().unwrap_or(name)).cloned();
    let status = read_text(&run.join("status"));
    let attempts = children(run, "text");
    for (index, path) in attempts.iter().enumerate() {
        let transcript = Transcript::parse(&read_text(path).unwrap_or_default());
        let is_last = index + 1 == attempts.len();
        if transcript.tests.is_empty() && status.as_deref().is_some_and(|status| status.trim() != "0") {
            session.load_error(files.get("TestMain").or(files.values().min()).cloned(), &transcript.preamble);
        } else if is_last && !transcript.ended && (!transcript.tests.is_empty() || status.is_none()) {
            session.gaps.push(format!("did not finish the package in {}/", folder.display()));
        }
        for test in &transcript.tests {
            match test.outcome {
                Some(outcome) => session.test(file_of(&test.name), &test.name, outcome, &test.output),
                // The others had only been waiting their turn, and run again.
                None if transcript.was_running(test) => {
                    let message = format!("{CUT_OFF}\n{}", test.output);
                    session.test(file_of(&test.name), &test.name, Outcome::Failed, &message);
                }
                None => {}
            }
        }
    }
    session
}

/// The file of each test function in a folder.
fn declaring_files(context: &Context, folder: &Path) -> HashMap<String, String> {
    let entries = folder.read_dir().into_iter().flatten().flatten();
    let files = entries.filter_map(|entry| context.locate(folder, entry.file_name()));
    let mut files: Vec<_> = files.filter(|file| file.ends_with("_test.go")).collect();
    // Where each system has a file with the same function, the last one wins.
    let own = if cfg!(target_os = "macos") { "_darwin_" } else { "_linux_" };
    files.sort_by_key(|file| {
        (file.contains(own), !regex!("_(windows|darwin|linux|plan9|js)_").is_match(file), file.clone())
    });
    let declared =
        |file: String| test_functions(&context.root.join(&file)).into_iter().map(move |name| (name, file.clone()));
    files.into_iter().flat_map(declared).collect()
}

pub(super) fn test_functions(file: &Path) -> Vec<String> {
    let text = read_text(file).unwrap_or_default();
    let functions = regex!(r"(?m)(?:^|\};)\s*func\s+((?:Test|Example|Fuzz)\w*)\s*\(").captures_iter(&text);
    functions.map(|found| found[1].to_owned()).collect()
}
