//! The layers that only read the change.

use std::collections::BTreeMap;

use proofrun_config::{REPO_FILE, RepoConfig};
use proofrun_guard::{Kind, Snapshot, Unread};
use proofrun_model::Code;

use super::list::Runs;
use crate::error::Step;
use crate::flag::{Flag, some_of};
use crate::trial::{Case, Trial};

pub(super) fn frozen(trial: &mut Trial, case: &Case, _: &mut Runs) -> Step<bool> {
    let Some(frozen) = &case.ask.frozen else { return Ok(false) };
    let (secret, whole) = (case.secret, case.secret.whole);
    let original = whole.open(&frozen.tree)?;
    let flag = |path: &String| {
        if secret.files.contains(path) {
            let requirement = secret.required.iter().find(|test| test.file == *path).map(|test| test.requirement);
            return Flag::new(Code::AcceptanceEdited, "a held-out test was changed").requirement(requirement);
        }
        let what = if whole.has(path) { "changed" } else { "removed" };
        Flag::new(Code::AcceptanceEdited, format!("this file is frozen with the acceptance tests, and was {what}"))
            .file(Some(path))
            .help("put it back as it was; if the test is wrong, dispute it rather than edit it")
    };
    trial.add(frozen.files.iter().filter(|path| whole.get(path) != original.get(path)).map(flag));
    Ok(!frozen.files.is_empty())
}

pub(super) fn inventory(trial: &mut Trial, case: &Case, _: &mut Runs) -> Step<bool> {
    trial.add(case.inventory.issues.iter().cloned().map(Flag::from));
    trial.add(unread(case, true));
    Ok(!case.inventory.fates.is_empty() || case.change.paths.iter().any(|path| case.change.kind(path).is_suite()))
}

pub(super) fn settings(trial: &mut Trial, case: &Case, _: &mut Runs) -> Step<bool> {
    trial.add(proofrun_guard::settings(case.change).into_iter().map(Flag::from));
    let components = case.tree.read(REPO_FILE).map(|bytes| RepoConfig::parse(&bytes).ok().map(|new| new.components));
    if components.unwrap_or(Some(Vec::new())).as_ref() != Some(&case.session.project.config.components) {
        let message = "the change alters the components, and was judged with the base's";
        trial.add([Flag::blind(message).file(Some(REPO_FILE))]);
    }
    Ok(!case.change.paths.is_empty())
}

pub(super) fn source(trial: &mut Trial, case: &Case, _: &mut Runs) -> Step<bool> {
    trial.add(proofrun_guard::source(case.change).into_iter().map(Flag::from));
    trial.add(unread(case, false));
    Ok(case.change.paths.iter().any(|path| case.change.kind(path) == Kind::Source))
}

/// One note for each reason why changed tests, or changed source, could not be read.
fn unread(case: &Case, of_tests: bool) -> Vec<Flag> {
    let mut files: BTreeMap<String, Vec<String>> = BTreeMap::new();
    for Unread { file, reason, .. } in proofrun_guard::unread_among(case.change, of_tests) {
        files.entry(reason).or_default().push(file);
    }
    let what = if of_tests { "weakened tests" } else { "code that games its tests" };
    let note = |(reason, files): (String, Vec<String>)| {
        Flag::blind(format!("{} could not be read for {what}: {reason}", some_of(&files))).file(Some(&files[0]))
    };
    files.into_iter().map(note).collect()
}
