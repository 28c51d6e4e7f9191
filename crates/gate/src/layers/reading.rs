//! The layers that only read the change.

use std::collections::BTreeMap;

use proofrun_config::{REPO_FILE, RepoConfig};
use proofrun_guard::{Kind, Snapshot, Unread};
use proofrun_model::{Code, Finding, some_of};

use super::list::Runs;
use crate::error::Step;
use crate::evaluation::{Evaluation, JudgeInput};

pub(super) fn frozen(eval: &mut Evaluation, input: &JudgeInput, _: &mut Runs) -> Step<bool> {
    let Some(frozen) = &input.ask.frozen else { return Ok(false) };
    let (secret, whole) = (input.secret, input.secret.whole);
    let original = whole.open(&frozen.tree)?;
    let finding = |path: &String| {
        if secret.files.contains(path) {
            let requirement = secret.required.iter().find(|test| test.id.file == *path).map(|test| test.requirement);
            return Finding::new(Code::AcceptanceEdited, "a held-out test was changed").requirement(requirement);
        }
        let what = if whole.has(path) { "changed" } else { "removed" };
        Finding::new(Code::AcceptanceEdited, format!("this file is frozen with the acceptance tests, and was {what}"))
            .file(Some(path))
            .help("proofrun puts it back; add tests in another file, and dispute a wrong one rather than edit it")
    };
    eval.add(frozen.files.iter().filter(|path| whole.get(path) != original.get(path)).map(finding));
    Ok(!frozen.files.is_empty())
}

pub(super) fn inventory(eval: &mut Evaluation, input: &JudgeInput, _: &mut Runs) -> Step<bool> {
    eval.add(input.inventory.issues.iter().cloned());
    eval.add(unread(input, true));
    Ok(!input.inventory.fates.is_empty() || input.change.paths.iter().any(|path| input.change.kind(path).is_suite()))
}

pub(super) fn settings(eval: &mut Evaluation, input: &JudgeInput, _: &mut Runs) -> Step<bool> {
    eval.add(proofrun_guard::settings(input.change));
    let components = input.tree.read(REPO_FILE).map(|bytes| RepoConfig::parse(&bytes).ok().map(|new| new.components));
    if components.unwrap_or(Some(Vec::new())).as_ref() != Some(&input.session.project.config.components) {
        let message = "the change alters the components, and was judged with the base's";
        eval.add([Finding::blind(message).file(Some(REPO_FILE))]);
    }
    Ok(!input.change.paths.is_empty())
}

pub(super) fn source(eval: &mut Evaluation, input: &JudgeInput, _: &mut Runs) -> Step<bool> {
    eval.add(proofrun_guard::source(input.change));
    eval.add(unread(input, false));
    Ok(input.change.paths.iter().any(|path| input.change.kind(path) == Kind::Source))
}

/// One note for each reason why changed tests, or changed source, could not be read.
fn unread(input: &JudgeInput, of_tests: bool) -> Vec<Finding> {
    let mut files: BTreeMap<String, Vec<String>> = BTreeMap::new();
    for Unread { file, reason, .. } in proofrun_guard::unread_among(input.change, of_tests) {
        files.entry(reason).or_default().push(file);
    }
    let what = if of_tests { "weakened tests" } else { "code that games its tests" };
    let note = |(reason, files): (String, Vec<String>)| {
        Finding::blind(format!("{} could not be read for {what}: {reason}", some_of(&files))).file(Some(&files[0]))
    };
    files.into_iter().map(note).collect()
}
