//! The agents' worktree and scratch folder.
//!
//! They are saved once provisioned, and restored whenever the side that uses them changes. So the implementer finds
//! no trace of a held-out test in a cache, and the reviewer none of the implementer's notes.

use std::collections::BTreeSet;
use std::fs;
use std::path::{Path, PathBuf};

use proofrun_config::{Component, Role, decode};
use proofrun_engine::Call;
use proofrun_gate::{Gate, Project, Provision};
use proofrun_git::{GitError, Repo, SCRATCH_DIR, Worktree};
use proofrun_languages::{Ecosystem, is_manifest};
use proofrun_model::create_private_folder;
use proofrun_sandbox::{Network, Policy, Restorable, Sandbox, remove_tree};
use serde::{Deserialize, Serialize};

use crate::folder::RunFolder;
use crate::{DriveError, Result, crash};

const STATE_FILE: &str = "desk.json";

pub(crate) struct AgentWorkspace {
    folder: RunFolder,
    saved: Restorable,
    worktree: Worktree,
}

/// What the workspace holds. It is on disk only while that is true, so a crash in mid-change leaves none.
#[derive(Serialize, Deserialize)]
struct WorkspaceState {
    side: Side,
    /// The call that it was prepared for.
    call: Option<Call>,
    /// Its files, when they were last looked at.
    tree: String,
    /// The changed manifests that its dependencies were installed for.
    manifests: Vec<(String, Option<String>)>,
}

#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
enum Side {
    Design,
    Implement,
    Review,
}

/// What an agent's commands may reach, and their variables.
pub(crate) struct Reach {
    pub(crate) policy: Policy,
    pub(crate) env: Vec<(String, String)>,
}

impl AgentWorkspace {
    pub(crate) fn new(folder: &RunFolder, repo: &Repo, project: &Project) -> Self {
        let (root, [store, _]) = (folder.workspace.clone(), Self::derived(folder));
        let worktree =
            Worktree::new(repo, root.join("work"), folder.root.join("desk.index")).excluding(project.excludes());
        Self { folder: folder.clone(), saved: Restorable::new(root, store), worktree }
    }

    /// The saved copy and the git view. Without them, the workspace is provisioned afresh once its files are collected.
    pub(crate) fn derived(folder: &RunFolder) -> [PathBuf; 2] {
        ["desk.saved", "view.git"].map(|name| folder.root.join(name))
    }

    /// Deletes the workspace, which is the bulk of a run's folder and can be made again from the run's trees.
    pub(crate) fn remove(folder: &RunFolder, removing: &dyn Fn(&str)) -> Result<()> {
        let ([store, view], root) = (Self::derived(folder), folder.workspace.clone());
        if root.exists() {
            removing("the run's worktree");
        }
        // In this order, a crash leaves nothing that is taken for whole.
        remove_tree(&folder.root.join(STATE_FILE)).map_err(DriveError::at(&folder.root))?;
        Restorable::new(&root, store).discard()?;
        [root, view].iter().try_for_each(|path| remove_tree(path).map_err(DriveError::at(path)))
    }

    pub(crate) fn dir(&self) -> &Path {
        &self.worktree.dir
    }

    fn scratch(&self) -> PathBuf {
        self.saved.dir().join("scratch")
    }

    /// Checks the base out afresh, and installs its dependencies.
    pub(crate) fn provision(&self, gate: &Gate) -> Result<Provision> {
        let base = &gate.site().base;
        self.invalidate()?;
        self.saved.discard()?;
        remove_tree(self.saved.dir()).map_err(DriveError::at(self.saved.dir()))?;
        create_private_folder(self.saved.dir()).map_err(DriveError::at(self.saved.dir()))?;
        let tree = self.worktree.repo.tree_of(base)?;
        self.fill(&tree, base)?;
        let provision = gate.provision_fresh_worktree(self.dir(), &self.scratch())?;
        if provision == Provision::Ready {
            if self.scratch().exists() {
                // Commands have run, and may have written more than dependencies.
                self.fill(&tree, base)?;
            }
            self.worktree.bookmark()?;
            self.saved.save()?;
            self.save_state(&WorkspaceState { side: Side::Design, call: None, tree, manifests: Vec::new() })?;
        }
        Ok(provision)
    }

    pub(crate) fn is_provisioned(&self) -> bool {
        self.saved.is_saved()
    }

    /// Makes the worktree `tree`, for this call. Its dependencies are those of `visible`, which for a reviewer lacks the
    /// held-out tests: `prepare` may run the change's code, and the implementer can read its log.
    pub(crate) fn prepare_for(
        &self,
        call: &Call,
        tree: &str,
        visible: &str,
        gate: &Gate,
        project: &Project,
    ) -> Result<Reach> {
        let (role, site) = (call.job.role(), gate.site());
        let side = match role {
            Role::Plan | Role::PlanReview | Role::Tests => Side::Design,
            Role::Implement => Side::Implement,
            Role::Review => Side::Review,
        };
        let kept = self.load_state().filter(|state| state.side == side);
        self.invalidate()?;
        // The files of a read-only call are known to be unchanged only if a sandbox enforced that.
        let is_confined = site.sandbox != Sandbox::unconfined();
        let only_read = |call: &Call| is_confined && !call.job.role().writes();
        let mut view = match &kept {
            Some(state) if state.tree == tree && state.call.as_ref().is_none_or(only_read) => self.view(&site.base)?,
            Some(_) => self.fill(tree, &site.base)?,
            None => {
                self.saved.restore()?;
                crash::effect(|| self.worktree.reset_from_bookmark(tree))?;
                self.view(&site.base)?
            }
        };
        let mut manifests = kept.map(|state| state.manifests).unwrap_or_default();
        if role.writes() || side == Side::Review {
            // A reviewer cannot run `prepare` for itself.
            let is_input = |path: &str| is_manifest(path) || (side == Side::Review && project.may_feed_prepare(path));
            let changes = self.worktree.repo.changes(&site.base, visible)?;
            let changes = changes.into_iter().filter(|change| is_input(&change.path));
            let wanted: Vec<_> = changes.map(|change| (change.path, change.new.map(|entry| entry.id))).collect();
            if wanted != manifests {
                if visible != tree {
                    self.fill(visible, &site.base)?;
                }
                // A failure here is the change's own, and the gate reports it.
                gate.provision_worktree(self.dir(), &self.scratch())?;
                view = self.fill(tree, &site.base)?;
                manifests = wanted;
            }
        }
        self.save_state(&WorkspaceState { side, call: Some(call.clone()), tree: tree.into(), manifests })?;

        let surroundings = project.surroundings(site, self.dir());
        let mut policy = site.policy(&self.scratch()).read(self.folder.logs());
        policy = if role.writes() { policy.write(self.dir()).protect(view.git_file) } else { policy.read(self.dir()) };
        policy.readable.extend(view.readable.into_iter().chain(surroundings.readable));
        if side == Side::Review {
            policy.writable.extend(self.output_folders(tree, project)?);
        }
        policy.registries = project.registries(site)?;
        if surroundings.network == proofrun_config::Network::Host {
            policy.network = Network::Host;
        }
        Ok(Reach { policy, env: surroundings.env })
    }

    /// The untracked folders in which tools keep caches and output. Tests and builds fail where they cannot write to those.
    fn output_folders(&self, tree: &str, project: &Project) -> Result<Vec<PathBuf>> {
        let root = self.dir().canonicalize().map_err(DriveError::at(self.dir()))?;
        let (repo, mut paths) = (&self.worktree.repo, BTreeSet::new());
        let known: Vec<_> = Ecosystem::list(|it| it.paths.litter).map(String::from).chain(project.excludes()).collect();
        for component in &project.components {
            paths.extend(known.iter().map(|pattern| place_of(pattern, "", component)));
        }
        for component in project.interpreted_components() {
            for file in [".gitignore".into(), component.join(".gitignore")] {
                let text = repo.read(tree, &file)?.and_then(|bytes| decode(&bytes)).unwrap_or_default();
                // A name with a dot, and no slash at its end, is more likely a file's.
                let slashed = |line: &str| format!("{}{}", line.trim(), if line.contains('.') { "" } else { "/" });
                let from = file.trim_end_matches(".gitignore");
                paths.extend(text.lines().map(|line| place_of(&slashed(line), from, component)));
            }
        }
        // A link could lead out of the worktree.
        let is_own = |path: &Path| path.is_dir() && path.canonicalize().is_ok_and(|real| real == path);
        let (files, mut folders) = (repo.files(tree)?, Vec::new());
        for (path, is_folder) in paths.into_iter().flatten() {
            let (folder, inside) = (root.join(&path), format!("{path}/"));
            if is_folder && folder.parent().is_some_and(is_own) {
                // It is there already, or a file of the change has its name.
                let _ = fs::create_dir(&folder);
            }
            if is_own(&folder) && !files.paths().any(|file| file.starts_with(&inside)) {
                folders.push(folder);
            }
        }
        Ok(folders)
    }

    fn fill(&self, tree: &str, base: &str) -> Result<proofrun_git::View> {
        crash::effect(|| self.worktree.reset(tree))?;
        self.view(base)
    }

    fn view(&self, base: &str) -> Result<proofrun_git::View> {
        // This fails if the folder exists, or if an agent put a file there. The agent then has no scratch folder.
        let _ = fs::create_dir(self.dir().join(SCRATCH_DIR));
        Ok(self.worktree.attach_view(&self.folder.root.join("view.git"), base)?)
    }

    /// The files that `call` has left, if the workspace is still as it was prepared for it.
    pub(crate) fn collect(&self, call: &Call) -> Result<Option<String>> {
        let Some(state) = self.load_state().filter(|state| state.call.as_ref() == Some(call)) else { return Ok(None) };
        let tree = crash::effect(|| self.worktree.snapshot())?;
        if tree != state.tree {
            self.save_state(&WorkspaceState { tree: tree.clone(), ..state })?;
        }
        Ok(Some(tree))
    }

    /// The implementer's files, if someone has changed them since they were last looked at.
    pub(crate) fn edits(&self) -> Result<Option<String>> {
        let Some(state) = self.load_state().filter(|state| state.side == Side::Implement) else { return Ok(None) };
        match self.worktree.snapshot() {
            Ok(tree) => Ok(Some(tree).filter(|tree| *tree != state.tree)),
            // The implementer was told of that file, and its next attempt starts without it.
            Err(GitError::TooLarge { .. }) => Ok(None),
            Err(error) => Err(error.into()),
        }
    }

    /// Makes the next call restore the workspace first.
    pub(crate) fn invalidate(&self) -> Result<()> {
        remove_tree(&self.state_file()).map_err(DriveError::at(&self.state_file()))
    }

    fn load_state(&self) -> Option<WorkspaceState> {
        let is_there = fs::read_dir(self.dir()).is_ok_and(|mut entries| entries.next().is_some());
        serde_json::from_slice(&fs::read(self.state_file()).ok()?).ok().filter(|_| is_there)
    }

    fn save_state(&self, state: &WorkspaceState) -> Result<()> {
        let path = self.state_file();
        let json = serde_json::to_vec(state).expect("the state has string keys");
        proofrun_model::replace_file(&path, &json).map_err(DriveError::at(&path))
    }

    fn state_file(&self) -> PathBuf {
        self.folder.root.join(STATE_FILE)
    }
}

/// The one path that a pattern of the `.gitignore` in the folder `from` names for a component, and whether it is a folder's.
fn place_of(pattern: &str, from: &str, component: &Component) -> Option<(String, bool)> {
    let name = pattern.trim_matches('/');
    let is_literal = |part: &str| !matches!(part, "" | "." | "..") && !part.contains(['*', '?', '[', '\\', '#', '!']);
    let is_anchored = pattern.trim_end_matches('/').contains('/');
    let path = if is_anchored { format!("{from}{name}") } else { component.join(name) };
    name.split('/').all(is_literal).then_some((path, pattern.ends_with('/')))
}
