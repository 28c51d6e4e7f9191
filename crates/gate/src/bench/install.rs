//! Installs a checkout's dependencies, and decides whether what was installed for one tree serves another.

use std::collections::{BTreeMap, BTreeSet};
use std::time::{Duration, SystemTime};

use proofrun_guard::{Kind, classify};
use proofrun_model::{Check, Code};
use proofrun_runners::is_manifest;
use serde::{Deserialize, Serialize};

use super::reads::{GIT_HEAD, Reads, folders_of};
use super::watch::{Watch, Written};
use crate::declarations::Pattern;
use crate::error::{Halt, Result, Step};
use crate::flag::Flag;
use crate::outcome::Ended;
use crate::place::{Place, Task};
use crate::project::Part;
use crate::session::Session;
use crate::tree::Tree;
use crate::{GateError, Progress, borrow};

/// Without a lock file, a later install may get newer releases.
const LIFETIME: Duration = Duration::from_secs(24 * 60 * 60);
/// How long a `prepare` that failed is not tried again, while the user's folders stand in for it.
const BORROWING_TIME: Duration = Duration::from_secs(60 * 60);

/// What installing did in a checkout of the base.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct Install {
    pub(crate) time: Option<SystemTime>,
    /// For each component that borrows, why it does.
    borrowers: BTreeMap<String, String>,
    /// For each component whose `prepare` ran none of the project's code, what it read and listed.
    inputs: BTreeMap<String, BTreeSet<String>>,
    /// The tracked files that `prepare` wrote.
    pub(super) written: Written,
}

impl Install {
    /// In a checkout that holds the base and nothing else. Where `prepare` fails, the user's folders are borrowed.
    ///
    /// `earlier` is the install that filled the caches. A package manager need not read again what it has cached.
    pub(super) fn on_base(place: &mut Place, earlier: &Self) -> Result<Self> {
        let project = &place.session.project;
        let mut install = Self { time: Some(SystemTime::now()), ..Self::default() };
        for part in project.parts() {
            borrow::copy(part, &place.session.site.checkout, &place.root)?;
            let is_observed = part.component.prepare_inputs.is_none() && part.only_installs();
            let reads = is_observed.then(|| Reads::start(&place.root, &project.base)).flatten();
            let watch = part.component.prepare.as_ref().map(|_| Watch::start(&place.root, &project.base));
            if let Some(why) = prepare_or_borrow(place, part, &project.base)? {
                install.borrowers.insert(part.name().into(), why);
            }
            let is_code = |path: &String| path == GIT_HEAD || path.ends_with(".py") || classify(path) == Kind::Source;
            if let Some(mut read) =
                reads.map(|reads| reads.finish(&place.root)).filter(|read| !read.iter().any(is_code))
            {
                read.extend(earlier.inputs.get(part.name()).into_iter().flatten().cloned());
                install.inputs.insert(part.name().into(), read);
            }
            if let Some(mut watch) = watch {
                install.written.extend(&watch.look(&place.root)?);
            }
        }
        Ok(install)
    }

    /// In a checkout that holds `tree` and nothing else. It borrows only what the base had to, and `ran` is told of
    /// each command.
    pub(super) fn for_change(&self, place: &mut Place, tree: &Tree, ran: &mut impl FnMut(&Ended)) -> Step<()> {
        let session = place.session;
        for part in session.project.parts() {
            borrow::copy(part, &session.site.checkout, &place.root)?;
            if self.borrowers.contains_key(part.name()) && place.borrow(part, tree)? {
                continue;
            }
            let Some(line) = &part.prepare_for(tree) else { continue };
            let ended = place.run(&Task { part, check: Check::Prepare, shown: line, line })?.ended;
            ran(&ended);
            if !ended.succeeded() {
                let flag = Flag::new(Code::PrepareFailed, format!("`{line}` {} on the change", ended.status()));
                return Err(flag.excerpt(&ended.account()).log(ended.log()).into());
            }
        }
        Ok(())
    }

    pub(super) fn has_expired(&self) -> bool {
        let lifetime = if self.borrowers.is_empty() { LIFETIME } else { BORROWING_TIME };
        !self.time.is_some_and(|time| time.elapsed().is_ok_and(|age| age < lifetime))
    }

    /// Why a component borrows the user's folders, if it does.
    pub(super) fn why_borrowed(&self, part: Part) -> Option<&str> {
        self.borrowers.get(part.name()).map(String::as_str)
    }

    /// Whether installing anew for `new` would give what installing for `old` did.
    pub(super) fn serves(&self, session: &Session, old: &Tree, new: &Tree) -> bool {
        let changed = new.differences(old);
        let is_unaffected = |part: Part| {
            if self.borrowers.contains_key(part.name()) {
                return !part.borrowable(&session.site.checkout, new).is_empty();
            }
            match (part.prepare_for(new), &part.component.prepare_inputs, self.inputs.get(part.name())) {
                (None, ..) => true,
                _ if changed.iter().any(|path| is_manifest(path) || self.written.has(path)) => false,
                (_, Some(inputs), _) => {
                    let inputs: Vec<_> = inputs.iter().map(|input| Pattern::new(input)).collect();
                    !changed.iter().any(|path| inputs.iter().any(|input| input.covers(path)))
                }
                (_, None, Some(read)) => !affects_installer(part, read, &changed, old, new),
                (_, None, None) => false,
            }
        };
        changed.is_empty() || session.project.parts().all(is_unaffected)
    }
}

/// A package manager also looks for files without reading them: its settings beside a manifest, and whatever a
/// manifest names. So a file that is added beside one counts, and so does any that is removed.
fn affects_installer(part: Part, read: &BTreeSet<String>, changed: &[String], old: &Tree, new: &Tree) -> bool {
    let old_folders: BTreeSet<_> = old.files().flat_map(folders_of).collect();
    let near_manifests: BTreeSet<_> = part.needs.manifests.iter().flat_map(|path| folders_of(path)).collect();
    changed.iter().any(|path| match (old.get(path), new.get(path)) {
        (Some(before), Some(after)) => read.contains(path) || before.mode() != after.mode() || !after.mode().is_file(),
        (Some(_), None) => true,
        (None, _) => {
            let folder = folders_of(path).find(|folder| old_folders.contains(folder)).unwrap_or("./");
            read.contains(folder) || near_manifests.contains(folder) || path.starts_with('.')
        }
    })
}

/// Runs a component's `prepare` where a failure is no verdict, but ends the request. Says why, if it borrowed instead.
pub(crate) fn prepare_or_borrow(place: &mut Place, part: Part, tree: &Tree) -> Result<Option<String>> {
    let Some(line) = &part.prepare_for(tree) else {
        return Ok(place.borrow(part, tree)?.then(|| "the component has no `prepare`".into()));
    };
    let (output, log) = match place.run(&Task { part, check: Check::Prepare, shown: line, line }) {
        Ok(output) => {
            (place.session.report)(Progress::Finished(output.ended.ran.clone()));
            if output.ended.succeeded() {
                return Ok(None);
            }
            (output.ended.account(), output.log)
        }
        Err(Halt::Red(flag)) => (flag.finding.message, flag.finding.log.unwrap_or_default()),
        Err(Halt::Error(error)) => return Err(error),
    };
    if place.borrow(part, tree)? {
        return Ok(Some(format!("`prepare` fails on the base:\n{output}")));
    }
    Err(GateError::Unprepared { command: line.clone(), output, log })
}
