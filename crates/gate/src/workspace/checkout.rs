//! Shows trees in the gate's checkout, each as a fresh clone of it would be once prepared.

use std::path::PathBuf;
use std::time::{Duration, SystemTime};

use proofrun_git::os_path;
use proofrun_guard::{Kind, classify};
use proofrun_languages::{Selection, is_manifest};
use proofrun_model::{Check, Finding, TestId};

use super::open::Open;
use super::slot::Lane;
use super::watch::{Watch, Written};
use crate::error::{Result, Step};
use crate::outcome::Ended;
use crate::project::Component;
use crate::session::Session;
use crate::tree::Tree;
use crate::{Progress, Ran, borrow};

/// Nothing is locked or written until a tree is shown.
pub(crate) struct Workspace<'s> {
    pub(crate) session: &'s Session<'s>,
    /// The commands that ran here.
    pub(crate) ran: Vec<Ran>,
    /// For each command of a change.
    pub(crate) timeout: Duration,
    lane: Lane,
    open: Option<Open<'s>>,
    /// The main checkout that this one took over from. It stays locked, since this lane is its holder's.
    _left: Option<Open<'s>>,
}

impl<'s> Workspace<'s> {
    pub(crate) fn new(session: &'s Session, lane: Lane) -> Self {
        Self { session, lane, ran: Vec::new(), timeout: session.site.timeout, open: None, _left: None }
    }

    pub(super) fn open(&mut self) -> Result<&mut Open<'s>> {
        let open = self.open.take().map_or_else(|| Open::new(self.session, self.lane, None), Ok)?;
        Ok(self.open.insert(open))
    }

    pub(crate) fn go_on_in(&mut self, other: Self) {
        *self = Self { _left: self.open.take(), ..other };
    }

    /// The prepared base, with nothing of any change, and nothing built.
    pub(crate) fn show_base(&mut self) -> Result<()> {
        self.open()?.restore()
    }

    /// The base or, for calibration, an edit of its tests, ready for the base's own commands.
    pub(crate) fn show_as_base(&mut self, tree: &Tree) -> Result<()> {
        self.show_base()?;
        self.open()?.invalidate(tree)?;
        self.switch(tree)
    }

    /// `tree` with its dependencies, and nothing that the base's build or an earlier change left.
    pub(crate) fn show(&mut self, tree: &Tree) -> Step<()> {
        self.put_on(tree, tree, false)
    }

    pub(crate) fn show_in_private(&mut self, tree: &Tree) -> Step<()> {
        self.put_on(tree, tree, true)
    }

    /// The base's source with other tests, built. It keeps the base's install unless more than code differs.
    pub(crate) fn show_other_tests(&mut self, tree: &Tree) -> Step<()> {
        let base = &self.session.project.base;
        let may_be_installed =
            |path: &String| is_manifest(path) || matches!(classify(path), Kind::Settings | Kind::Other);
        self.put_on(tree, if tree.differences(base).iter().any(may_be_installed) { tree } else { base }, false)?;
        self.build().map(drop)
    }

    /// `installed` is the tree whose dependencies it needs.
    fn put_on(&mut self, tree: &Tree, installed: &Tree, is_private: bool) -> Step<()> {
        let (session, timeout) = (self.session, self.timeout);
        let (base, open) = (&session.project.base, self.open()?);
        let is_installed = open.saved.install.serves(session, base, installed);
        if is_installed { open.restore() } else { open.restore_uninstalled() }?;
        open.executor.timeout = Some(timeout);
        if is_private {
            self.go_private()?;
        }
        self.open()?.invalidate(tree)?;
        self.switch(tree)?;
        let Some(open) = self.open.as_mut().filter(|_| !is_installed) else { return Ok(()) };
        open.prepared_again = true;
        open.saved.install.for_change(&mut open.executor, tree, &mut |ended| {
            (session.report)(Progress::Finished(ended.ran.clone()));
            self.ran.push(ended.ran.clone());
        })
    }

    /// Another version of the change that is shown. Its builds and dependencies stay.
    pub(crate) fn switch(&mut self, tree: &Tree) -> Result<()> {
        let open = self.open()?;
        open.sweep()?;
        open.lay(tree)?;
        open.watch = Some(Watch::start(&open.executor.root, tree));
        Ok(())
    }

    /// Shows another version of the change, starting over only if the workspace has since shown something else.
    pub(crate) fn revisit(&mut self, tree: &Tree) -> Step<()> {
        match self.shown_change() {
            Some(shown) if shown.differences(tree).is_empty() => Ok(()),
            Some(_) => Ok(self.switch(tree)?),
            None => self.start_over(tree),
        }
    }

    /// Shows a version of the change on a restored workspace. Its build is judged apart, and is only wanted for its output.
    pub(crate) fn start_over(&mut self, tree: &Tree) -> Step<()> {
        self.show(tree)?;
        self.build().map(drop)
    }

    /// Shows other tests for the same source. Starting over sheds whatever the change's own fixtures left, and is done
    /// wherever it costs no rebuild.
    pub(crate) fn replace(&mut self, component: Component, tree: &Tree) -> Step<()> {
        if component.compiles() || component.config.build.is_some() || self.prepared_again() {
            self.revisit(tree)
        } else {
            self.start_over(tree)
        }
    }

    /// Runs each `build` that tests need, only for its output. Gives the last one that failed.
    pub(crate) fn build(&mut self) -> Step<Option<Ended>> {
        let mut failed = None;
        for component in self.session.project.each_component().filter(Component::needs_build) {
            failed = self.check(component, Check::Build)?.map(|run| run.ended).filter(|it| !it.succeeded()).or(failed);
        }
        Ok(failed)
    }

    /// For the change that is shown, too.
    pub(crate) fn set_timeout(&mut self, timeout: Duration) {
        self.timeout = timeout;
        if let Some(open) = self.open.as_mut() {
            open.executor.timeout = open.executor.timeout.map(|_| timeout);
        }
    }

    /// A folder outside the tree that commands can write. It is restored with the tree.
    pub(crate) fn scratch(&mut self) -> Result<PathBuf> {
        Ok(self.open()?.executor.scratch.clone())
    }

    /// `None` while it shows the base, or nothing.
    pub(crate) fn shown_change(&self) -> Option<&Tree> {
        self.open.as_ref().filter(|open| open.executor.timeout.is_some()).map(|open| &open.shown)
    }

    /// Whether showing the change anew would mean running `prepare`.
    pub(crate) fn prepared_again(&self) -> bool {
        self.open.as_ref().is_some_and(|open| open.prepared_again)
    }

    /// Whether installing for `new` would give what installing for `old` did.
    pub(crate) fn installs_alike(&self, old: &Tree, new: &Tree) -> bool {
        self.open.as_ref().is_some_and(|open| open.saved.install.serves(self.session, old, new))
    }

    /// How long the base's install took, if it has one.
    pub(crate) fn install_time(&self) -> Option<Duration> {
        self.open.as_ref()?.saved.install.took
    }

    /// How long the base's commands took here with empty caches, and the last time since.
    pub(crate) fn cold_and_warm_time(&self) -> Option<(Duration, Duration)> {
        self.open.as_ref().and_then(|open| open.saved.builds.cold_time.zip(open.saved.builds.warm_time))
    }

    /// Whether an earlier request installed the base here.
    pub(crate) fn was_installed_before(&mut self) -> Result<bool> {
        Ok(!self.open()?.has_installed)
    }

    pub(crate) fn has_other_lanes(&self) -> bool {
        self.lane == Lane::Main && self.open.as_ref().is_some_and(|open| open.slot.is_first)
    }

    /// A note for each component whose commands use packages that the user installed, and the gate did not.
    pub(crate) fn borrowed(&mut self) -> Result<Vec<Finding>> {
        let (session, open) = (self.session, self.open()?);
        let notes = session.project.each_component().filter_map(|component| {
            let lent = component.needs.borrowable.iter().find(|folder| open.executor.lent.contains(folder));
            match lent.zip(open.saved.install.why_borrowed(component)) {
                Some((folder, why)) => Some(borrow::note(folder, why)),
                None => borrow::activated_note(component, &session.site.checkout),
            }
        });
        Ok(notes.collect())
    }

    /// The tracked files that commands wrote since the tree was shown, or since the last look.
    pub(crate) fn written(&mut self) -> Result<Written> {
        let open = self.open()?;
        open.watch.as_mut().map_or(Ok(Written::default()), |watch| watch.look(&open.executor.root))
    }

    /// Runs the base's own commands, and saves the caches that they filled. Also returns the tracked files that they write.
    pub(crate) fn on_base<T>(&mut self, work: impl FnOnce(&mut Self) -> Step<T>) -> Step<(T, Written)> {
        self.show_as_base(&self.session.project.base)?;
        let started = SystemTime::now();
        let result = work(self)?;
        let mut written = self.written()?;
        let open = self.open()?;
        open.save_caches(started)?;
        written.extend(&open.saved.install.written);
        Ok((result, written))
    }

    /// Compiles the base's tests if this checkout has not yet, since only runs of the base fill caches that last.
    pub(crate) fn warm_up(&mut self) -> Step<()> {
        let (project, ran) = (&self.session.project, self.ran.len());
        if !project.compiles() || self.open()?.saved.warm {
            return Ok(());
        }
        let nothing = Selection::Tests(vec![TestId { file: None, name: "no_test_has_this_name".into() }]);
        self.on_base(|workspace| {
            for component in project.each_component().filter(|component| component.compiles()) {
                workspace.check(component, Check::Build)?;
                if component.config.test.is_some() {
                    workspace.tests(component, Check::Build, &nothing)?;
                }
            }
            Ok(())
        })?;
        self.ran.truncate(ran);
        Ok(())
    }

    /// From now until the workspace is restored, output goes to a log that is wiped with it.
    pub(crate) fn go_private(&mut self) -> Result<()> {
        let open = self.open()?;
        (open.used, open.executor.private_log) = (true, Some(open.private_log()));
        Ok(())
    }

    pub(crate) fn path(&mut self, path: &str) -> Result<PathBuf> {
        Ok(self.open()?.executor.root.join(os_path(path)))
    }
}
