//! A checkout that is locked for this request, with the saved copy of the prepared base that it is restored from.

use std::collections::HashSet;
use std::fs;
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use proofrun_git::{Mode, Worktree, os_path};
use proofrun_guard::Snapshot;
use proofrun_languages::{Ecosystem, is_manifest};
use proofrun_sandbox::Restorable;
use serde::{Deserialize, Serialize};

use super::files::{self, clear};
use super::install::Install;
use super::slot::{Lane, Slot};
use super::watch::{Census, Watch};
use super::{Prepared, lfs, standard_library, warm};
use crate::error::{AtPath, Result};
use crate::executor::Executor;
use crate::session::Session;
use crate::store::digest;
use crate::toolchain;
use crate::tree::Tree;

/// What the saved copy holds: a checkout of a base, what its `prepare` installed, and the caches in [`warm`].
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(super) struct Saved {
    tree: String,
    /// A change to this calls for an empty folder: the tools, and what the components are handed.
    environment: String,
    /// A change to this calls for installing anew.
    commands: String,
    pub(super) install: Install,
    /// Whether this base's checks have run here. In the other lanes, an earlier base's with the same install will do.
    pub(super) warm: bool,
    pub(super) builds: Builds,
}

/// What runs of the bases have left in a checkout, and how long the first and the latest of them took.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(super) struct Builds {
    pub(super) caches: Vec<PathBuf>,
    pub(super) cold_time: Option<Duration>,
    pub(super) warm_time: Option<Duration>,
}

pub(super) struct Open<'s> {
    pub(super) executor: Executor<'s>,
    pub(super) slot: Slot,
    /// Whether the folder may differ from the saved copy.
    pub(super) used: bool,
    pub(super) saved: Saved,
    pub(super) shown: Tree,
    pub(super) watch: Option<Watch>,
    /// The paths that there were before a test command whose output is kept.
    pub(super) unswept: Option<Census>,
    /// Whether `prepare` ran for the tree that is shown.
    pub(super) prepared_again: bool,
    /// Whether this request installed the base.
    pub(super) has_installed: bool,
}

impl<'s> Open<'s> {
    /// If the base has to be installed, it is copied from `source` where that can be done.
    pub(super) fn new(session: &'s Session, lane: Lane, source: Option<&Prepared>) -> Result<Self> {
        let (site, project) = (session.site, &session.project);
        toolchain::require_tools(project, &site.checkout)?;
        let slot = Slot::take(session, lane)?;
        // Some projects import themselves by the name of their folder.
        let name = site.checkout.file_name().unwrap_or("checkout".as_ref());
        let live = slot.folder.join("live");
        let mut executor = Executor::new(session, live.join("tree").join(name), live.join("scratch"));
        executor.readable = session.origin.object_folders()?;
        if lane != Lane::Main {
            executor.cancel = session.cancels.aside.clone();
        }
        let copies: Vec<_> =
            project.each_component().flat_map(|component| component.copies().collect::<Vec<_>>()).collect();
        let handed = (toolchain::inputs(project, site), copies, lfs::missing(&project.base));
        let commands = project.components.iter().map(|it| (&it.name, &it.path, &it.prepare, &it.prepare_inputs));
        let wanted = Saved {
            tree: project.base.base_id().into(),
            environment: digest(&(&session.toolchain, handed, name.to_str(), site.no_cache.then_some(&site.evidence))),
            commands: digest(&commands.collect::<Vec<_>>()),
            ..Saved::default()
        };
        let saved = slot.saved().filter(|found| found.environment == wanted.environment).unwrap_or_default();
        let shown = project.base.clone();
        let mut open = Self {
            executor,
            slot,
            used: true,
            saved,
            shown,
            watch: None,
            unswept: None,
            prepared_again: false,
            has_installed: false,
        };
        open.bring_up(wanted, source)?;
        Ok(open)
    }

    /// Makes the saved copy that of this base, keeping what the rules for a change would let it keep.
    fn bring_up(&mut self, wanted: Saved, source: Option<&Prepared>) -> Result<()> {
        let session = self.executor.session;
        let base = &session.project.base;
        // The earlier base may be gone from the repository.
        let Ok(earlier) = base.open(&self.saved.tree) else { return self.start_empty(wanted, source) };
        let Saved { install, commands, .. } = &self.saved;
        let is_installed =
            *commands == wanted.commands && !install.has_expired() && install.serves(session, &earlier, base);
        if is_installed && self.saved.tree == wanted.tree {
            return Ok(());
        }
        // A copy of the install is made in an empty folder, which would lose what a compiler has cached here.
        if !is_installed && source.is_some() && !session.project.compiles() {
            return self.start_empty(wanted, source);
        }
        self.slot.mark(None)?;
        self.has_installed = !is_installed;
        let restored = if is_installed { self.restore_except(&|_| false) } else { self.uninstall(&earlier) };
        if restored.is_err() {
            return self.start_empty(wanted, source);
        }
        self.shown = earlier;
        self.invalidate(base)?;
        self.lay(base)?;
        let kept = std::mem::take(&mut self.saved.install);
        let install = if is_installed { kept } else { Install::on_base(&mut self.executor, &kept)? };
        let warm = self.saved.warm && is_installed && self.slot.lane != Lane::Main;
        self.saved = Saved { install, warm, builds: std::mem::take(&mut self.saved.builds), ..wanted };
        self.save()
    }

    fn start_empty(&mut self, wanted: Saved, source: Option<&Prepared>) -> Result<()> {
        let session = self.executor.session;
        let base = &session.project.base;
        self.slot.mark(None)?;
        clear(&self.slot.folder)?;
        self.forget_change();
        self.worktree().reset(&wanted.tree)?;
        lfs::fill(&self.executor.root, base, base.files())?;
        self.lay(base)?;
        let copied = source
            .map(|source| source.copy_whole_install(&self.executor.root, &self.executor.scratch))
            .transpose()?
            .flatten();
        standard_library::seed(session, &self.executor.caches())?;
        let install = copied.map_or_else(|| Install::on_base(&mut self.executor, &Install::default()), Ok)?;
        self.saved = Saved { install, warm: false, builds: Builds::default(), ..wanted };
        self.has_installed = true;
        self.save()
    }

    /// Drops what compilers would wrongly take for current once `tree` is shown.
    pub(super) fn invalidate(&mut self, tree: &Tree) -> Result<()> {
        self.used = true;
        warm::invalidate(&self.saved.builds.caches, &self.executor.caches(), &self.shown, tree)?;
        standard_library::seed(self.executor.session, &self.executor.caches())
    }

    fn store(&self) -> Restorable {
        Restorable::new(self.slot.folder.join("live"), self.slot.folder.join("store"))
    }

    fn save(&mut self) -> Result<()> {
        clear(&self.executor.scratch.join("tmp"))?;
        self.store().save()?;
        self.used = false;
        self.slot.mark(Some(&self.saved))
    }

    /// Saves the caches that the base's commands have filled since `since`, and drops all else that they wrote.
    pub(super) fn save_caches(&mut self, since: SystemTime) -> Result<()> {
        let (root, parked) = (self.executor.root.clone(), self.slot.folder.join("parked"));
        let (built, bytecode) = (warm::build_caches(&root), warm::bytecode(&root, since)?);
        let mut kept: Vec<_> =
            built.iter().chain(&bytecode).cloned().chain(self.executor.caches().of_compilers()).collect();
        kept.retain(|path| path.exists());
        clear(&parked)?;
        fs::create_dir(&parked).at(&parked)?;
        let parking = |index: usize| parked.join(index.to_string());
        // One that is inside another has gone along with it.
        let moved: Vec<_> =
            kept.iter().enumerate().filter(|(at, path)| fs::rename(path, parking(*at)).is_ok()).collect();
        let absent: HashSet<_> = kept.iter().map(PathBuf::as_path).collect();
        self.restore_except(&|path| absent.contains(path))?;
        for (index, path) in moved.into_iter().rev() {
            let folder = path.parent().unwrap_or(path);
            // An empty folder that the build made would still be importable.
            if folder.exists() || !Ecosystem::is_bytecode_folder(path) {
                fs::create_dir_all(folder).and_then(|()| fs::rename(parking(index), path)).at(path)?;
            }
        }
        clear(&parked)?;
        let Builds { caches, cold_time, warm_time } = &mut self.saved.builds;
        *(if cold_time.is_none() { cold_time } else { warm_time }) = since.elapsed().ok();
        (self.saved.warm, *caches) = (true, built);
        self.save()
    }

    /// Back to the prepared base. A saved copy that is damaged is made anew.
    pub(super) fn restore(&mut self) -> Result<()> {
        if self.used && self.restore_except(&|_| false).is_err() {
            self.start_empty(self.saved.clone(), None)?;
        }
        self.used = false;
        let session = self.executor.session;
        // The user may have installed or removed packages since the links were made.
        for component in
            session.project.each_component().filter(|component| self.saved.install.why_borrowed(*component).is_some())
        {
            self.executor.borrow(component, &session.project.base)?;
        }
        Ok(())
    }

    /// Back to the base with nothing installed.
    pub(super) fn restore_uninstalled(&mut self) -> Result<()> {
        let base = &self.executor.session.project.base;
        self.uninstall(base).or_else(|_| self.start_empty(self.saved.clone(), None).and_then(|()| self.uninstall(base)))
    }

    /// Leaves only the files of `saved`, which is the saved copy's tree, and the caches.
    fn uninstall(&mut self, saved: &Tree) -> Result<()> {
        let root = self.executor.root.clone();
        let checked_out = self.worktree().files(&saved.store()?)?;
        let files: Vec<_> = checked_out.paths().map(|path| root.join(os_path(path))).collect();
        let caches: Vec<_> =
            self.saved.builds.caches.iter().cloned().chain(self.executor.caches().reusable()).collect();
        let on_the_way: HashSet<_> = files.iter().chain(&caches).flat_map(|path| path.ancestors()).collect();
        let is_cached = |path: &Path| caches.iter().any(|cache| path.starts_with(cache));
        self.restore_except(&|path| path != root && !on_the_way.contains(path) && !is_cached(path))?;
        self.used = true;
        // An installer may build a project anew only if its manifest's file is new.
        let altered = &self.saved.install.written.altered;
        let is_rewritten = |path: &&str| is_manifest(path) || altered.contains(*path);
        self.write(saved, &saved.files().filter(is_rewritten).map(String::from).collect::<Vec<_>>())
    }

    fn restore_except(&mut self, is_left_out: &dyn Fn(&Path) -> bool) -> Result<()> {
        clear(&self.private_log())?;
        self.store().restore_except(is_left_out)?;
        self.forget_change();
        Ok(())
    }

    pub(super) fn sweep(&mut self) -> Result<()> {
        self.unswept.take().map_or(Ok(()), |census| census.sweep(&self.executor.root))
    }

    fn forget_change(&mut self) {
        self.unswept = None;
        (self.prepared_again, self.watch, self.shown) = (false, None, self.executor.session.project.base.clone());
        (self.executor.timeout, self.executor.private_log, self.executor.lent) = (None, None, Vec::new());
    }

    pub(super) fn private_log(&self) -> PathBuf {
        self.slot.folder.join("private.log")
    }

    fn worktree(&self) -> Worktree {
        let project = &self.executor.session.project;
        Worktree::new(project.base.repo(), &self.executor.root, self.slot.folder.join("index"))
            .excluding(project.excludes())
    }

    /// Turns the tracked files, and git's view of them, from the tree that is shown into `tree`.
    pub(super) fn lay(&mut self, tree: &Tree) -> Result<()> {
        self.used = true;
        let is_module = |path: &String| {
            [tree, &self.shown].iter().any(|tree| tree.get(path).is_some_and(|found| found.mode() == Mode::Submodule))
        };
        let changed = tree.differences(&self.shown);
        let converts = changed.iter().any(|path| path.ends_with(".gitattributes"));
        let (modules, mut plain): (Vec<_>, Vec<_>) = changed.into_iter().partition(is_module);
        if converts {
            plain.extend(tree.files().map(String::from));
        }
        self.write(tree, &plain)?;
        if !modules.is_empty() {
            self.worktree().reset(&tree.store()?)?;
            lfs::fill(&self.executor.root, tree, tree.files())?;
        }
        clear(&self.executor.root.join(".git"))?;
        let session = self.executor.session;
        self.worktree().write_clone(&session.origin, &session.site.base, |clone| tree.store_in(clone))?;
        self.shown = tree.clone();
        Ok(())
    }

    fn write(&self, tree: &Tree, paths: &[String]) -> Result<()> {
        if paths.is_empty() {
            return Ok(());
        }
        let converts =
            |path: &str| path.ends_with(".gitattributes") && tree.text(path).is_some_and(|text| text.contains("crlf"));
        files::write(&self.executor.root, tree, paths)?;
        if tree.files().any(converts) {
            files::convert_line_endings(&self.executor.root, tree, paths)?;
        }
        lfs::fill(&self.executor.root, tree, paths.iter().map(String::as_str))
    }
}
