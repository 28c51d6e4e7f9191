//! Installs a checkout's dependencies, and decides whether what was installed for one tree serves another.

use std::collections::{BTreeMap, BTreeSet};
use std::time::{Duration, SystemTime};

use proofrun_git::os_path;
use proofrun_guard::{Kind, Snapshot, classify};
use proofrun_languages::paths::stem;
use proofrun_languages::{Ecosystem, is_manifest, is_supported};
use proofrun_model::{Check, Code, Finding};
use serde::{Deserialize, Serialize};

use super::reads::{GIT_HEAD, Reads, folders_of};
use super::watch::{Watch, Written};
use crate::declarations::Pattern;
use crate::error::{Halt, Result, Step};
use crate::executor::{Executor, Task};
use crate::outcome::Ended;
use crate::project::Component;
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
    /// How long the components' `prepare` took, if any has one.
    pub(super) took: Option<Duration>,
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
    pub(super) fn on_base(executor: &mut Executor, earlier: &Self) -> Result<Self> {
        let project = &executor.session.project;
        let mut install = Self { time: Some(SystemTime::now()), ..Self::default() };
        for component in project.each_component() {
            borrow::copy(component, &executor.session.site.checkout, &executor.root)?;
            let is_observed = component.config.prepare_inputs.is_none() && component.only_installs();
            let reads = is_observed.then(|| Reads::start(&executor.root, &project.base)).flatten();
            let watch = component.config.prepare.as_ref().map(|_| Watch::start(&executor.root, &project.base));
            if let Some(why) = prepare_or_borrow(executor, component, &project.base)? {
                install.borrowers.insert(component.name().into(), why);
            }
            let is_code = |path: &String| {
                let may_run =
                    Ecosystem::lists(|it| it.builds.run_by_installers, path) || classify(path) == Kind::Source;
                // A module that is only searched for its version is an input like any other.
                let is_data =
                    || !is_manifest(path) && Ecosystem::only_gave_its_version(&executor.root.join(os_path(path)));
                path == GIT_HEAD || (may_run && !is_data())
            };
            if let Some(mut read) =
                reads.map(|reads| reads.finish(&executor.root)).filter(|read| !read.iter().any(is_code))
            {
                read.extend(earlier.inputs.get(component.name()).into_iter().flatten().cloned());
                install.inputs.insert(component.name().into(), read);
            }
            if let Some(mut watch) = watch {
                install.took = install.time.and_then(|time| time.elapsed().ok());
                install.written.extend(&watch.look(&executor.root)?);
            }
        }
        Ok(install)
    }

    /// In a checkout that holds `tree` and nothing else. It borrows only what the base had to, and `ran` is told of
    /// each command.
    pub(super) fn for_change(&self, executor: &mut Executor, tree: &Tree, ran: &mut impl FnMut(&Ended)) -> Step<()> {
        let session = executor.session;
        for component in session.project.each_component() {
            borrow::copy(component, &session.site.checkout, &executor.root)?;
            if self.borrowers.contains_key(component.name()) && executor.borrow(component, tree)? {
                continue;
            }
            let Some(line) = &component.prepare_for(tree) else { continue };
            let ended = executor.run(&Task { component, check: Check::Prepare, shown: line, line })?.ended;
            ran(&ended);
            if !ended.succeeded() {
                let finding = Finding::new(Code::PrepareFailed, format!("`{line}` {} on the change", ended.status()));
                return Err(finding.excerpt(&ended.account()).log(ended.log()).into());
            }
        }
        Ok(())
    }

    pub(super) fn has_expired(&self) -> bool {
        let lifetime = if self.borrowers.is_empty() { LIFETIME } else { BORROWING_TIME };
        !self.time.is_some_and(|time| time.elapsed().is_ok_and(|age| age < lifetime))
    }

    /// Why a component borrows the user's folders, if it does.
    pub(super) fn why_borrowed(&self, component: Component) -> Option<&str> {
        self.borrowers.get(component.name()).map(String::as_str)
    }

    /// Whether installing anew for `new` would give what installing for `old` did.
    pub(super) fn serves(&self, session: &Session, old: &Tree, new: &Tree) -> bool {
        let changed = new.differences(old);
        let is_unaffected = |component: Component| {
            if self.borrowers.contains_key(component.name()) {
                return !component.borrowable(&session.site.checkout, new).is_empty();
            }
            match (component.prepare_for(new), &component.config.prepare_inputs, self.inputs.get(component.name())) {
                (None, ..) => true,
                (line, ..) if line != component.prepare_for(old) => false,
                _ if changed.iter().any(|path| is_manifest(path) || self.written.has(path)) => false,
                (_, Some(inputs), _) => {
                    let inputs: Vec<_> = inputs.iter().map(|input| Pattern::new(input)).collect();
                    !changed.iter().any(|path| inputs.iter().any(|input| input.covers(path)))
                }
                (_, None, Some(read)) => !affects_installer(component, read, &changed, old, new),
                (_, None, None) => false,
            }
        };
        changed.is_empty() || session.project.each_component().all(is_unaffected)
    }
}

/// A package manager also looks for files without reading them: its settings beside a manifest, and whatever a
/// manifest names. So a file that is added beside one counts, unless it is source that none of them names, and so does any
/// that is removed.
fn affects_installer(
    component: Component,
    read: &BTreeSet<String>,
    changed: &[String],
    old: &Tree,
    new: &Tree,
) -> bool {
    let old_folders: BTreeSet<_> = old.files().flat_map(folders_of).collect();
    let near_manifests: BTreeSet<_> = component.needs.manifests.iter().flat_map(|path| folders_of(path)).collect();
    let is_unnamed_source = |path: &str| {
        let names_it = |manifest: &String| new.text(manifest).is_some_and(|text| text.contains(stem(path)));
        is_supported(path)
            && !Ecosystem::lists(|it| it.builds.run_by_installers, path)
            && !component.needs.manifests.iter().any(names_it)
    };
    changed.iter().any(|path| match (old.get(path), new.get(path)) {
        (Some(before), Some(after)) => read.contains(path) || before.mode() != after.mode() || !after.mode().is_file(),
        (Some(_), None) => true,
        (None, _) => {
            let folder = folders_of(path).find(|folder| old_folders.contains(folder)).unwrap_or("./");
            read.contains(folder)
                || (near_manifests.contains(folder) && !is_unnamed_source(path))
                || path.starts_with('.')
        }
    })
}

/// Runs a component's `prepare` where a failure is no verdict, but ends the request. Says why, if it borrowed instead.
pub(crate) fn prepare_or_borrow(executor: &mut Executor, component: Component, tree: &Tree) -> Result<Option<String>> {
    let Some(line) = &component.prepare_for(tree) else {
        return Ok(executor.borrow(component, tree)?.then(|| "the component has no `prepare`".into()));
    };
    let (output, log) = match executor.run(&Task { component, check: Check::Prepare, shown: line, line }) {
        Ok(output) => {
            (executor.session.report)(Progress::Finished(output.ended.ran.clone()));
            if output.ended.succeeded() {
                return Ok(None);
            }
            (output.ended.account(), output.log)
        }
        Err(Halt::Red(finding)) => (finding.message, finding.log.unwrap_or_default()),
        Err(Halt::Error(error)) => return Err(error),
    };
    if executor.borrow(component, tree)? {
        return Ok(Some(format!("`prepare` fails on the base:\n{output}")));
    }
    Err(GateError::Unprepared { command: line.clone(), output, log })
}
