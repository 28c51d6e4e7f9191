//! A standard library that ships as source is compiled once for each toolchain, with no project's code in sight. Every
//! new checkout gets a copy.

use std::fs;
use std::path::Path;
use std::time::Duration;

use proofrun_languages::ecosystem::StandardLibrary;
use proofrun_sandbox::{Caches, Command, Deadline, Ending, Policy};

use super::files::clear;
use crate::error::{AtPath, Result};
use crate::session::Session;
use crate::{GateError, Project, toolchain};

const TIMEOUT: Duration = Duration::from_secs(20 * 60);

pub(crate) fn used(project: &Project) -> impl Iterator<Item = &'static StandardLibrary> {
    let ecosystems = project.each_component().flat_map(|component| component.needs.ecosystems());
    ecosystems.filter_map(|it| it.builds.standard_library.as_ref())
}

pub(crate) fn seed(session: &Session, caches: &Caches) -> Result<()> {
    used(&session.project).try_for_each(|library| copy(session, library, &caches.dir().join(library.cache)))
}

fn copy(session: &Session, library: &StandardLibrary, cache: &Path) -> Result<()> {
    let is_wanted = !session.site.no_cache && !cache.exists();
    let Some(id) = toolchain::identity(library.program).filter(|_| is_wanted) else { return Ok(()) };
    let built = session.site.dirs.cache.join(library.program).join(&id[..16]);
    let (_, _lock) = session.lock_any(&[built.with_extension("lock")])?;
    if !built.exists() {
        build(session, library, &built)?;
    }
    for entry in walkdir::WalkDir::new(&built).into_iter().flatten() {
        let copy = cache.join(entry.path().strip_prefix(&built).unwrap_or(Path::new("")));
        if entry.file_type().is_dir() { fs::create_dir_all(&copy) } else { fs::copy(entry.path(), &copy).map(drop) }
            .at(&copy)?;
    }
    Ok(())
}

/// A toolchain that cannot do this is for the project's own commands to report.
fn build(session: &Session, library: &StandardLibrary, built: &Path) -> Result<()> {
    let (site, draft) = (session.site, built.with_extension("draft"));
    let (module, scratch) = (draft.join("module"), draft.join("scratch"));
    clear(&draft)?;
    fs::create_dir_all(&module).at(&module)?;
    let mut policy = Policy::new(scratch).write(&module);
    policy.hidden.extend(site.dirs.all());
    policy.readable.extend(site.allowed.read.iter().cloned());
    let (command, deadline) = (Command::shell(library.script, module), Deadline::after(TIMEOUT));
    match site.sandbox.run(&policy, &command, &draft.join("log"), deadline, &session.cancels.main)?.ending {
        Ending::Exited(0) => fs::rename(policy.caches().dir().join(library.cache), built).at(built)?,
        Ending::Cancelled => return Err(GateError::Cancelled),
        _ => {}
    }
    clear(&draft)
}
