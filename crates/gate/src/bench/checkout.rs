//! Brings a bench to the prepared base, and lays a change on top of it.

use std::path::PathBuf;
use std::time::Duration;

use proofrun_git::{Mode, Worktree, os_path};
use proofrun_guard::Snapshot;
use proofrun_model::{Check, Code};
use proofrun_sandbox::{Caches, Restorable};

use super::files::{self, clear};
use super::go;
use super::slot::{Lane, Saved, Slot};
use super::watch::{Watch, Written};
use crate::error::{Result, Step};
use crate::flag::Flag;
use crate::place::Place;
use crate::session::Session;
use crate::store::digest;
use crate::tree::Tree;
use crate::{Ran, toolchain};

/// Nothing is locked or written until a tree is shown.
pub(crate) struct Bench<'s> {
    pub(crate) session: &'s Session<'s>,
    /// The commands that ran here.
    pub(crate) ran: Vec<Ran>,
    /// For each command of a change.
    pub(crate) time_box: Duration,
    lane: Lane,
    pub(super) open: Option<Open<'s>>,
}

pub(super) struct Open<'s> {
    pub(super) place: Place<'s>,
    pub(super) slot: Slot,
    /// Whether anything has been written since the folder was saved or restored.
    pub(super) used: bool,
    saved: Saved,
    shown: Tree,
    watch: Option<Watch>,
    /// Whether `prepare` ran for the tree that is shown.
    prepared_again: bool,
}

impl<'s> Bench<'s> {
    pub(crate) fn new(session: &'s Session, lane: Lane) -> Self {
        Self { session, lane, ran: Vec::new(), time_box: session.site.time_box, open: None }
    }

    pub(super) fn open(&mut self) -> Result<&mut Open<'s>> {
        let open = self.open.take().map_or_else(|| Open::provide(self.session, self.lane), Ok)?;
        Ok(self.open.insert(open))
    }

    /// The prepared base, with nothing of any change.
    pub(crate) fn show_base(&mut self) -> Result<()> {
        self.open()?.restore()
    }

    /// `tree`, and nothing that an earlier change left.
    pub(crate) fn show(&mut self, tree: &Tree) -> Step<()> {
        self.show_base()?;
        self.put_on(tree)
    }

    pub(crate) fn show_in_private(&mut self, tree: &Tree) -> Step<()> {
        self.show_base()?;
        self.go_private()?;
        self.put_on(tree)
    }

    fn put_on(&mut self, tree: &Tree) -> Step<()> {
        let (session, time_box) = (self.session, self.time_box);
        self.open()?.place.time_box = Some(time_box);
        self.switch(tree)?;
        for part in session.project.parts() {
            let open = self.open()?;
            let borrowing = open.place.lent.get(part.name()).is_some_and(|lent| !lent.is_empty());
            let Some(line) = part.prepare_again(tree, borrowing) else { continue };
            open.place.give_back(part)?;
            open.prepared_again = true;
            let ended = self.shell(part, Check::Prepare, &line)?.ended;
            if !ended.succeeded() {
                let message = format!("`{line}` {} with the changed manifests", ended.status());
                return Err(Flag::new(Code::PrepareFailed, message).excerpt(&ended.account()).log(ended.log()).into());
            }
        }
        Ok(())
    }

    /// Another version of the change that is shown. Its builds and dependencies stay.
    pub(crate) fn switch(&mut self, tree: &Tree) -> Result<()> {
        let open = self.open()?;
        open.used = true;
        open.lay(tree, &tree.differences(&open.shown))?;
        open.watch = Some(Watch::start(&open.place.root, tree));
        open.shown = tree.clone();
        Ok(())
    }

    /// `None` while it shows the base, or nothing.
    pub(crate) fn shown_change(&self) -> Option<&Tree> {
        self.open.as_ref().filter(|open| open.place.time_box.is_some()).map(|open| &open.shown)
    }

    /// Whether showing the change anew would mean running `prepare`.
    pub(crate) fn prepared_again(&self) -> bool {
        self.open.as_ref().is_some_and(|open| open.prepared_again)
    }

    pub(crate) fn has_aside_lane(&self) -> bool {
        self.open.as_ref().is_some_and(|open| open.slot.is_first)
    }

    /// The tracked files that commands wrote since the tree was shown, or since the last look.
    pub(crate) fn written(&mut self) -> Result<Written> {
        let open = self.open()?;
        open.watch.as_mut().map_or(Ok(Written::default()), |watch| watch.look(&open.place.root))
    }

    /// Runs the base's own commands, and saves what they built. Also returns the tracked files that they write.
    pub(crate) fn on_base<T>(&mut self, work: impl FnOnce(&mut Self) -> Step<T>) -> Step<(T, Written)> {
        let base = self.session.project.base.clone();
        self.show_base()?;
        self.switch(&base)?;
        let result = work(self)?;
        let mut written = self.written()?;
        let open = self.open()?;
        open.lay(&base, &written.altered.iter().cloned().collect::<Vec<_>>())?;
        open.saved.warm = true;
        open.save()?;
        written.extend(&open.saved.written);
        Ok((result, written))
    }

    pub(crate) fn is_warm(&mut self) -> Result<bool> {
        Ok(self.open()?.saved.warm)
    }

    /// From now until the bench is restored, output goes to a log that is wiped with it.
    pub(crate) fn go_private(&mut self) -> Result<()> {
        let open = self.open()?;
        open.place.private_log = Some(open.slot.folder.join("passing/private.log"));
        Ok(())
    }

    pub(crate) fn path(&mut self, path: &str) -> Result<PathBuf> {
        Ok(self.open()?.place.root.join(os_path(path)))
    }
}

impl<'s> Open<'s> {
    fn provide(session: &'s Session, lane: Lane) -> Result<Self> {
        let (site, project) = (session.site, &session.project);
        toolchain::require_tools(project, &site.checkout)?;
        let slot = Slot::take(session, lane)?;
        // Some projects import themselves by the name of their folder.
        let name = site.checkout.file_name().unwrap_or("checkout".as_ref());
        let live = slot.folder.join("live");
        let mut place = Place::new(session, live.join("tree").join(name), slot.folder.join("passing/scratch"));
        place.caches = Some(Caches::new(live.join("caches")));
        if lane == Lane::Aside {
            place.cancel = session.cancels.aside.clone();
        }
        let lent: Vec<_> =
            project.parts().map(|part| (part.lent(&site.checkout), part.copies().collect::<Vec<_>>())).collect();
        let recipe = project.parts().filter_map(|part| {
            let manifests: Vec<_> = part.needs.manifests.iter().map(|path| project.base.id_of(path)).collect();
            Some((&part.component.path, part.prepare(&site.checkout)?, manifests))
        });
        let once = site.no_cache.then_some(&site.evidence);
        let wanted = Saved {
            tree: project.base.base_id().into(),
            footing: digest(&(&session.toolchain, toolchain::inputs(project, site), lent, once)),
            recipe: digest(&recipe.collect::<Vec<_>>()),
            ..Saved::default()
        };
        let mut open = Self {
            place,
            slot,
            used: true,
            saved: Saved::default(),
            shown: project.base.clone(),
            watch: None,
            prepared_again: false,
        };
        let found = open.slot.saved().filter(|found| found.footing == wanted.footing && open.restore().is_ok());
        open.bring_up(found, wanted)?;
        Ok(open)
    }

    /// Does as little as turns what the folder holds into what is wanted.
    fn bring_up(&mut self, found: Option<Saved>, wanted: Saved) -> Result<()> {
        let session = self.place.session;
        let base = &session.project.base;
        // The earlier base may be gone from the repository.
        let moved = found.as_ref().and_then(|found| base.repo().changes(&found.tree, &wanted.tree).ok());
        let found = found.filter(|_| moved.is_some());
        let is_ready =
            found.as_ref().is_some_and(|found| (&found.tree, &found.recipe) == (&wanted.tree, &wanted.recipe));
        if !is_ready {
            self.slot.mark(None)?;
        }
        match moved {
            Some(changes) => self.lay(base, &changes.into_iter().map(|change| change.path).collect::<Vec<_>>())?,
            None => {
                clear(&self.slot.folder)?;
                self.worktree().reset(&wanted.tree)?;
                session.project.parts().try_for_each(|part| self.place.furnish(part))?;
                self.place.caches.iter().try_for_each(|caches| go::seed(session, caches))?;
            }
        }
        self.place.view = Some(self.worktree().attach_view(&self.slot.folder.join("view"), &session.site.base)?);
        self.saved = match found {
            Some(found) if is_ready => {
                self.saved = found;
                return Ok(());
            }
            Some(found) if found.recipe == wanted.recipe => Saved { written: found.written, ..wanted },
            _ => {
                let mut watch = Watch::start(&self.place.root, base);
                session
                    .project
                    .parts()
                    .try_for_each(|part| self.place.prepare(part, part.prepare(&session.site.checkout)))?;
                Saved { written: watch.look(&self.place.root)?, ..wanted }
            }
        };
        self.save()
    }

    fn store(&self) -> Restorable {
        Restorable::new(self.slot.folder.join("live"), self.slot.folder.join("store"))
    }

    fn save(&mut self) -> Result<()> {
        self.store().save()?;
        self.used = false;
        clear(&self.slot.folder.join("passing"))?;
        self.slot.mark(Some(&self.saved))
    }

    fn restore(&mut self) -> Result<()> {
        let session = self.place.session;
        if self.used {
            clear(&self.slot.folder.join("passing"))?;
            self.store().restore()?;
            self.place.lent =
                session.project.parts().map(|part| (part.name().into(), part.lent(&session.site.checkout))).collect();
        }
        (self.used, self.prepared_again, self.watch, self.shown) = (false, false, None, session.project.base.clone());
        (self.place.time_box, self.place.private_log) = (None, None);
        Ok(())
    }

    fn worktree(&self) -> Worktree {
        let project = &self.place.session.project;
        Worktree::new(project.base.repo(), &self.place.root, self.slot.folder.join("index"))
            .excluding(project.excludes())
    }

    fn lay(&self, tree: &Tree, paths: &[String]) -> Result<()> {
        let is_module = |path: &String| {
            [tree, &self.shown].iter().any(|tree| tree.get(path).is_some_and(|found| found.mode() == Mode::Submodule))
        };
        let converts =
            |path: &str| path.ends_with(".gitattributes") && tree.text(path).is_some_and(|text| text.contains("crlf"));
        let (modules, plain): (Vec<_>, Vec<_>) = paths.iter().cloned().partition(is_module);
        files::write(&self.place.root, tree, &plain)?;
        if !modules.is_empty() {
            return Ok(self.worktree().reset(&tree.store()?)?);
        }
        if !plain.is_empty() && tree.files().any(converts) {
            files::convert_line_endings(&self.place.root, tree, &plain)?;
        }
        Ok(())
    }
}
