//! Go ships its standard library as source, and takes half a minute to compile it into an empty cache.
//!
//! That is done once for each toolchain, with no project's code in sight, and every new checkout gets a copy.

use std::fs;
use std::path::Path;
use std::time::Duration;

use proofrun_sandbox::{Caches, Command, Deadline, Ending, Policy};

use super::files::clear;
use crate::error::{AtPath, Result};
use crate::session::Session;
use crate::{GateError, Project, toolchain};

const TRIVIAL_TEST: &str = r#"printf 'module seed\n' >go.mod &&
printf 'package seed\nimport "testing"\nfunc TestSeed(*testing.T) {}\n' >seed_test.go && go test"#;
const TIMEOUT: Duration = Duration::from_secs(20 * 60);

pub(crate) fn is_used(project: &Project) -> bool {
    project.each_component().any(|component| component.needs.manifests.iter().any(|path| path.ends_with("go.mod")))
}

/// Go names each entry by all that went into it, so one that does not suit the project is never used.
pub(crate) fn seed(session: &Session, caches: &Caches) -> Result<()> {
    let is_wanted = is_used(&session.project) && !session.site.no_cache && !caches.go_build().exists();
    let Some(go) = toolchain::identity("go").filter(|_| is_wanted) else { return Ok(()) };
    let built = session.site.dirs.cache.join("go").join(&go[..16]);
    let (_, _lock) = session.lock_any(&[built.with_extension("lock")])?;
    if !built.exists() {
        build(session, &built)?;
    }
    for entry in walkdir::WalkDir::new(&built).into_iter().flatten() {
        let copy = caches.go_build().join(entry.path().strip_prefix(&built).unwrap_or(Path::new("")));
        if entry.file_type().is_dir() { fs::create_dir_all(&copy) } else { fs::copy(entry.path(), &copy).map(drop) }
            .at(&copy)?;
    }
    Ok(())
}

/// A `go` that cannot do this is for the project's own commands to report.
fn build(session: &Session, built: &Path) -> Result<()> {
    let (site, draft) = (session.site, built.with_extension("draft"));
    let (module, scratch) = (draft.join("module"), draft.join("scratch"));
    clear(&draft)?;
    fs::create_dir_all(&module).at(&module)?;
    let mut policy = Policy::new(scratch).write(&module);
    policy.hidden.extend(site.dirs.all());
    policy.readable.extend(site.allowed.read.iter().cloned());
    let (command, deadline) = (Command::shell(TRIVIAL_TEST, module), Deadline::after(TIMEOUT));
    match site.sandbox.run(&policy, &command, &draft.join("log"), deadline, &session.cancels.main)?.ending {
        Ending::Exited(0) => fs::rename(policy.caches().go_build(), built).at(built)?,
        Ending::Cancelled => return Err(GateError::Cancelled),
        _ => {}
    }
    clear(&draft)
}
