//! Formats a change, and brings its lock files up to date, before it is judged.

use std::collections::BTreeSet;
use std::fs;

use proofrun_languages::is_lock_file;
use proofrun_model::Check;

use crate::error::{Halt, Result, Step};
use crate::project::Component;
use crate::session::Session;
use crate::tree::Tree;
use crate::workspace::{Lane, Workspace};
use crate::{Project, Tidied};

/// Whether a formatter or a `prepare` would run.
pub(crate) fn has_work(project: &Project, tree: &str, keep: &[String]) -> Result<bool> {
    let has_lock = |component: &Component| component.needs.manifests.iter().any(|path| is_lock_file(path));
    if project.each_component().all(|component| component.config.format.is_none() && !has_lock(&component)) {
        return Ok(false);
    }
    let tree = project.base.open(tree)?;
    let relocks = |component: &Component| {
        has_lock(component) && component.prepare_for(&tree).is_some() && !component.changed_manifests(&tree).is_empty()
    };
    Ok(project.each_component().any(|component| formatter(component, &tree, keep).is_some() || relocks(&component)))
}

fn formatter<'a>(component: Component<'a>, tree: &Tree, keep: &[String]) -> Option<&'a str> {
    let is_open = |path: &String| tree.has(path) && !keep.contains(path) && component.config.relative(path).is_some();
    component.config.format.as_deref().filter(|_| tree.changed().iter().any(is_open))
}

pub(crate) fn tidy(session: &Session, id: &str, keep: &[String]) -> Result<Tidied> {
    let tree = session.project.base.open(id)?;
    let mut workspace = Workspace::new(session, Lane::Main);
    let tidied = rewrite(&mut workspace, &tree, keep);
    // The tree may hold held-out tests.
    workspace.show_base()?;
    match tidied {
        Ok(tidied) => Ok(tidied),
        // A change that cannot be prepared is for the verdict to report.
        Err(Halt::Red(_)) => Ok(Tidied { tree: id.into(), ..Tidied::default() }),
        Err(Halt::Error(error)) => Err(error),
    }
}

fn rewrite(workspace: &mut Workspace, tree: &Tree, keep: &[String]) -> Step<Tidied> {
    workspace.show_in_private(tree)?;
    let mut commands = Vec::new();
    for component in workspace.session.project.each_component() {
        // Many formatters fail on one broken file and still format the rest, so the exit status decides nothing.
        if let Some(line) = formatter(component, tree, keep) {
            commands.push(workspace.shell(component, Check::Format, line)?.ended.ran);
        }
    }
    let changed = tree.changed();
    let relocked =
        workspace.session.project.each_component().any(|component| !component.changed_manifests(tree).is_empty());
    let is_kept = |path: &String| {
        !keep.contains(path) && (changed.binary_search(path).is_ok() || (relocked && is_lock_file(path)))
    };
    let mut edits = Vec::new();
    for path in workspace.written()?.altered.into_iter().filter(is_kept) {
        // A link in its place, or on the way to it, could lead to any file of the user's.
        let on_disk = workspace.path(&path)?;
        let root = workspace.path("")?.canonicalize().ok();
        let is_own = on_disk.canonicalize().ok() == root.map(|root| root.join(proofrun_git::os_path(&path)))
            && on_disk.is_file();
        if let Some(bytes) = is_own.then(|| fs::read(&on_disk).ok()).flatten() {
            edits.push((path, Some(bytes)));
        }
    }
    let base = &workspace.session.project.base;
    let is_old = |path: &String| base.has(path) && !is_lock_file(path);
    let unformatted =
        if edits.iter().any(|(path, _)| is_old(path)) { unformatted_on_base(workspace)? } else { BTreeSet::new() };
    let (left_alone, edits): (Vec<_>, Vec<_>) =
        edits.into_iter().partition(|(path, _)| is_old(path) && unformatted.contains(path));
    let tidied = tree.edited(edits);
    Ok(Tidied {
        tree: tidied.store()?,
        commands,
        rewritten: tidied.differences(tree),
        left_alone: left_alone.into_iter().map(|(path, _)| path).collect(),
    })
}

/// The files that the formatters rewrite on the base, and that the project therefore does not keep formatted.
fn unformatted_on_base(workspace: &mut Workspace) -> Step<BTreeSet<String>> {
    const QUESTION: &str = "unformatted";
    let session = workspace.session;
    if let Some(known) = session.recall(&QUESTION) {
        return Ok(known);
    }
    workspace.show_as_base(&session.project.base)?;
    let mut succeeded = true;
    for component in session.project.each_component() {
        if let Some(line) = &component.config.format {
            succeeded &= workspace.shell(component, Check::Format, line)?.ended.succeeded();
        }
    }
    let altered = workspace.written()?.altered;
    if succeeded {
        session.remember(&QUESTION, &altered)?;
    }
    Ok(altered)
}
