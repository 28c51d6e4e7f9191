//! Formats a change, and brings its lock files up to date, before it is judged.

use std::fs;

use proofrun_model::Check;
use proofrun_runners::is_lock_file;

use crate::Project;
use crate::bench::{Bench, Lane};
use crate::error::{Halt, Result, Step};
use crate::project::Part;
use crate::session::Session;
use crate::tree::Tree;

/// Whether a formatter or a `prepare` would run.
pub(crate) fn has_work(project: &Project, tree: &str, keep: &[String]) -> Result<bool> {
    let has_lock = |part: &Part| part.needs.manifests.iter().any(|path| is_lock_file(path));
    if project.parts().all(|part| part.component.format.is_none() && !has_lock(&part)) {
        return Ok(false);
    }
    let tree = project.base.open(tree)?;
    let relocks =
        |part: &Part| has_lock(part) && part.prepare_for(&tree).is_some() && !part.changed_manifests(&tree).is_empty();
    Ok(project.parts().any(|part| formatter(part, &tree, keep).is_some() || relocks(&part)))
}

fn formatter<'a>(part: Part<'a>, tree: &Tree, keep: &[String]) -> Option<&'a str> {
    let is_open = |path: &String| tree.has(path) && !keep.contains(path) && part.component.relative(path).is_some();
    part.component.format.as_deref().filter(|_| tree.changed().iter().any(is_open))
}

pub(crate) fn tidy(session: &Session, id: &str, keep: &[String]) -> Result<String> {
    let tree = session.project.base.open(id)?;
    let mut bench = Bench::new(session, Lane::Main);
    let tidied = rewrite(&mut bench, &tree, keep);
    // The tree may hold held-out tests.
    bench.show_base()?;
    match tidied {
        Ok(tidied) if !tidied.differences(&tree).is_empty() => tidied.store(),
        // A change that cannot be prepared is for the verdict to report.
        Ok(_) | Err(Halt::Red(_)) => Ok(id.into()),
        Err(Halt::Error(error)) => Err(error),
    }
}

fn rewrite(bench: &mut Bench, tree: &Tree, keep: &[String]) -> Step<Tree> {
    bench.show_in_private(tree)?;
    for part in bench.session.project.parts() {
        // Many formatters fail on one broken file and still format the rest, so the exit status decides nothing.
        if let Some(line) = formatter(part, tree, keep) {
            bench.shell(part, Check::Format, line)?;
        }
    }
    let changed = tree.changed();
    let relocked = bench.session.project.parts().any(|part| !part.changed_manifests(tree).is_empty());
    let is_kept = |path: &String| {
        !keep.contains(path) && (changed.binary_search(path).is_ok() || (relocked && is_lock_file(path)))
    };
    let mut edits = Vec::new();
    for path in bench.written()?.altered.into_iter().filter(is_kept) {
        // A link in its place, or on the way to it, could lead to any file of the user's.
        let place = bench.path(&path)?;
        let root = bench.path("")?.canonicalize().ok();
        let is_own =
            place.canonicalize().ok() == root.map(|root| root.join(proofrun_git::os_path(&path))) && place.is_file();
        if let Some(bytes) = is_own.then(|| fs::read(&place).ok()).flatten() {
            edits.push((path, Some(bytes)));
        }
    }
    Ok(tree.edited(edits))
}
