//! A repository as its base describes it: the configuration, and the components with their commands.

use std::path::{Path, PathBuf};
use std::{env, fs};

use proofrun_config::{Component as ComponentConfig, Network, REPO_FILE, RepoConfig, decode, is_account_variable};
use proofrun_git::{Repo, os_path};
use proofrun_guard::{Kind, Snapshot, classify};
use proofrun_languages::ecosystem::{Borrowed, Ecosystem};
use proofrun_languages::{Needs, Origin, detect, draft, install_alike, is_manifest, origins};
use proofrun_model::Check;

use crate::declarations::Pattern;
use crate::error::Result;
use crate::tree::Tree;
use crate::{GateError, Site, borrow};

#[derive(Clone, Debug)]
pub struct Project {
    /// `proofrun.toml` as the base has it.
    pub config: RepoConfig,
    /// With every command that the configuration leaves out filled in.
    pub components: Vec<ComponentConfig>,
    needs: Vec<Needs>,
    pub(crate) base: Tree,
}

/// What the commands in a checkout of the project need from the sandbox, beyond the checkout itself.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Surroundings {
    /// Folders of the user's checkout that are lent to it.
    pub readable: Vec<PathBuf>,
    pub env: Vec<(String, String)>,
    pub network: Network,
}

/// One component, with what is known about it.
#[derive(Clone, Copy)]
pub(crate) struct Component<'a> {
    pub(crate) config: &'a ComponentConfig,
    pub(crate) needs: &'a Needs,
    /// Its table in `proofrun.toml`.
    configured: Option<&'a ComponentConfig>,
    base: &'a Tree,
}

impl Project {
    /// `test` is the `--test` flag.
    pub fn read(repo: &Repo, base: &str, test: Option<&str>) -> Result<Self> {
        Self::configured(Tree::base(repo, base)?, None, test)
    }

    pub(crate) fn of(site: &Site) -> Result<Self> {
        let base = Tree::base(&Repo::open(&site.git_dir)?, &site.base)?;
        Self::configured(base, site.draft.as_deref(), site.test.as_deref())
    }

    fn configured(base: Tree, draft: Option<&str>, test: Option<&str>) -> Result<Self> {
        let bad = |error: &dyn std::error::Error| GateError::Configuration(error.to_string());
        let config = match (draft, base.get(REPO_FILE)) {
            (Some(text), _) => RepoConfig::parse(text.as_bytes()).map_err(|error| bad(&error))?,
            (None, Some(content)) => RepoConfig::parse(&base.bytes(&content)?).map_err(|error| bad(&error))?,
            (None, None) => RepoConfig::default(),
        };
        let components = detect(&base.for_detection(), &config, test);
        base.check_reads()?;
        let components = components.map_err(|error| bad(&error))?;
        let needs = components.iter().map(|component| Needs::of(component, &base.for_detection())).collect();
        Ok(Self { config, components, needs, base })
    }

    /// What is detected in `tree`, whatever it configures, and the `proofrun.toml` that says so.
    pub fn draft(repo: &Repo, tree: &str, test: Option<&str>) -> Result<(Self, String)> {
        let base = Tree::base(repo, tree)?;
        let (components, text) =
            draft(&base.for_detection(), test).map_err(|error| GateError::Configuration(error.to_string()))?;
        let needs = components.iter().map(|component| Needs::of(component, &base.for_detection())).collect();
        Ok((Self { config: RepoConfig::default(), components, needs, base }, text))
    }

    pub fn origins(&self, component: &ComponentConfig) -> Vec<Origin> {
        origins(&self.base.for_detection(), &self.config, component)
    }

    /// The checks of the project's CI that the gate does not run, each after its file.
    pub fn checks_not_run(&self) -> Vec<(String, String)> {
        proofrun_guard::checks_not_run(&self.base, &self.components)
    }

    /// Gitignore patterns for what is put into a checkout, or what tools leave there, and is never part of a change.
    pub fn excludes(&self) -> Vec<String> {
        let mut patterns = Vec::new();
        for component in self.each_component() {
            let placed = component.needs.borrowable.iter().cloned().chain(component.copies());
            patterns.extend(component.needs.outputs.iter().cloned().chain(placed.map(|path| format!("/{path}"))));
        }
        patterns.sort();
        patterns.dedup();
        patterns
    }

    /// The components whose runners do not compile, so that a build's output may be in any folder that git ignores.
    pub fn interpreted_components(&self) -> impl Iterator<Item = &ComponentConfig> {
        self.each_component().filter(|component| !component.compiles()).map(|component| component.config)
    }

    /// Whether a change to this file may alter what a `prepare` that is more than an install leaves behind.
    pub fn may_feed_prepare(&self, path: &str) -> bool {
        self.each_component().any(|component| match &component.config.prepare_inputs {
            Some(inputs) => inputs.iter().any(|input| Pattern::new(input).covers(path)),
            None => component.config.prepare.is_some() && !component.only_installs(),
        })
    }

    /// For an agent's commands in the worktree `dir`, once it is provisioned. They may be any component's.
    pub fn surroundings(&self, site: &Site, dir: &Path) -> Surroundings {
        let mut all = Surroundings::default();
        for component in self.each_component() {
            let own = component.surroundings(site, dir, &component.borrowable(&site.checkout, &self.base));
            all.readable.extend(own.readable);
            if own.network == Network::Host {
                all.network = Network::Host;
            }
            for (name, value) in own.env {
                match all.env.iter_mut().find(|(known, _)| *known == name) {
                    Some((_, known)) if name.ends_with("PATH") => *known = merge_paths(&value, known),
                    Some(_) => {}
                    None => all.env.push((name, value)),
                }
            }
        }
        all
    }

    pub(crate) fn each_component(&self) -> impl Iterator<Item = Component<'_>> {
        self.components.iter().zip(&self.needs).map(|(component, needs)| Component {
            configured: self.config.components.iter().find(|configured| configured.name == component.name),
            base: &self.base,
            config: component,
            needs,
        })
    }

    pub(crate) fn compiles(&self) -> bool {
        self.each_component().any(|component| component.compiles())
    }

    pub(crate) fn owns(&self, component: Component, path: &str) -> bool {
        self.owner(path).is_some_and(|owner| owner.name() == component.name())
    }

    /// The component that runs a test file: the innermost around it, and of several there, the one for its language.
    pub(crate) fn owner(&self, path: &str) -> Option<Component<'_>> {
        let own = Ecosystem::of(path);
        let fit = |component: Component| {
            let (depth, test) = (path.len() - component.config.relative(path)?.len(), component.config.test.as_ref()?);
            let has_manifest = |own: &Ecosystem| component.needs.ecosystems().any(|it| it.name == own.name);
            Some((depth, own.map(|own| (own.is_named_in(test), has_manifest(own)))))
        };
        let fitting: Vec<_> =
            self.each_component().filter_map(|component| Some((fit(component)?, component))).collect();
        fitting.into_iter().rev().max_by_key(|(fit, _)| *fit).map(|(_, component)| component)
    }
}

fn command(component: &ComponentConfig, check: Check) -> Option<&str> {
    match check {
        Check::Prepare => &component.prepare,
        Check::Build => &component.build,
        Check::Typecheck => &component.typecheck,
        Check::Lint => &component.lint,
        Check::Format => &component.format,
        _ => &component.test,
    }
    .as_deref()
}

/// The folders of `first` that `second` lacks, and then `second`.
fn merge_paths(first: &str, second: &str) -> String {
    let known: Vec<_> = second.split(':').collect();
    first.split(':').filter(|folder| !known.contains(folder)).chain(known.iter().copied()).collect::<Vec<_>>().join(":")
}

impl<'a> Component<'a> {
    pub(crate) fn name(&self) -> &'a str {
        &self.config.name
    }

    /// Calls `work` with this component, tested by `command` in place of its own if one is given.
    pub(crate) fn with_test<T>(self, command: Option<&String>, work: impl FnOnce(Component) -> T) -> T {
        let config = ComponentConfig { test: command.or(self.config.test.as_ref()).cloned(), ..self.config.clone() };
        work(Component { config: &config, ..self })
    }

    pub(crate) fn dir(&self, root: &Path) -> PathBuf {
        if self.config.path == "." { root.into() } else { root.join(&self.config.path) }
    }

    pub(crate) fn command(&self, check: Check) -> Option<&'a str> {
        command(self.config, check)
    }

    /// The user asked for this check, so it has to run. One that was only detected may lack its tool.
    pub(crate) fn insists_on(&self, check: Check) -> bool {
        self.configured.is_some_and(|configured| command(configured, check).is_some())
    }

    pub(crate) fn has_own_prepare(&self) -> bool {
        self.configured.is_some_and(|configured| configured.prepare.is_some()) && self.config.prepare.is_some()
    }

    /// Its runner compiles what it tests, so the tests need no `build`, and starting over is dear.
    pub(crate) fn compiles(&self) -> bool {
        self.needs.compiles(self.config)
    }

    /// Whether it has a `build` whose output the tests may use.
    pub(crate) fn needs_build(&self) -> bool {
        self.config.build.is_some() && (!self.compiles() || self.insists_on(Check::Build))
    }

    /// Whether its `prepare` is a package manager's, and has no script of the project's to run.
    pub(crate) fn only_installs(&self) -> bool {
        self.needs.only_installs(self.config, &self.base.for_detection())
    }

    /// The `copy` files, from the repository's root. One that the base tracks is the tree's to supply.
    pub(crate) fn copies(&self) -> impl Iterator<Item = String> {
        self.config.copy.iter().map(|path| self.config.join(path)).filter(|path| !self.is_tracked(path))
    }

    pub(crate) fn is_tracked(&self, path: &str) -> bool {
        self.base.has(path)
    }

    /// The installed folders of the user's checkout that can stand in for `prepare` in `tree`.
    pub(crate) fn borrowable(&self, checkout: &Path, tree: &Tree) -> Vec<String> {
        let installed =
            self.needs.borrowable.iter().chain(&self.needs.installed).all(|path| checkout.join(os_path(path)).exists());
        let suits = |path: &String| {
            let theirs = fs::read(checkout.join(os_path(path))).ok().and_then(|bytes| decode(&bytes));
            install_alike(path, theirs.as_deref(), tree.text(path).as_deref())
        };
        let manifests = || self.needs.manifests.iter().cloned().chain(self.changed_manifests(tree));
        let suitable = || self.config.prepare.is_none() || manifests().all(|path| suits(&path));
        if installed && !self.has_own_prepare() && !self.needs.borrowable.is_empty() && suitable() {
            self.needs.borrowable.clone()
        } else {
            Vec::new()
        }
    }

    pub(crate) fn changed_manifests(&self, tree: &Tree) -> Vec<String> {
        let is_own = |path: &String| is_manifest(path) && self.config.relative(path).is_some();
        tree.changed().into_iter().filter(|path| self.needs.manifests.contains(path) || is_own(path)).collect()
    }

    /// The `prepare` that `tree` needs. One that was detected follows the tree's own manifests and settings.
    pub(crate) fn prepare_for(&self, tree: &Tree) -> Option<String> {
        let is_configured = self.configured.is_some_and(|configured| configured.prepare.is_some());
        let edits_settings = || tree.changed().iter().any(|path| classify(path) == Kind::Settings);
        if is_configured || (self.changed_manifests(tree).is_empty() && !edits_settings()) {
            return self.config.prepare.clone();
        }
        Needs::of(self.config, &tree.for_detection()).prepare.or_else(|| self.config.prepare.clone())
    }

    /// For its commands in the checkout at `root`, which borrows the folders `lent`.
    pub(crate) fn surroundings(&self, site: &Site, root: &Path, lent: &[String]) -> Surroundings {
        let path = env::var("PATH").unwrap_or_default();
        let mut env = self.passed_through(site);
        env.extend(proofrun_languages::environment(self.config, root, &path));
        let mut readable: Vec<_> = lent.iter().map(|folder| site.checkout.join(os_path(folder))).collect();
        readable.extend(borrow::activated(&site.checkout, &path));
        let borrowed = Borrowed { folders: &readable, is_linked: !lent.is_empty(), checkout: &site.checkout, root };
        for (name, value) in Ecosystem::all().filter_map(|it| it.builds.borrowing).flat_map(|of| of(&borrowed)) {
            match env.iter_mut().rfind(|(known, _)| known == name && name.ends_with("PATH")) {
                Some((_, known)) => *known = merge_paths(&value, known),
                None => env.push((name.into(), value)),
            }
        }
        Surroundings { readable, env, network: self.config.network }
    }

    /// The variables of its `env` that are set and may pass.
    pub(crate) fn passed_through(&self, site: &Site) -> Vec<(String, String)> {
        let may_pass = |name: &&String| !is_account_variable(name) && !site.withheld.contains(name);
        self.config.env.iter().filter(may_pass).filter_map(|name| Some((name.clone(), env::var(name).ok()?))).collect()
    }

    /// The programs without which nothing can be judged.
    pub(crate) fn essential_programs(&self, borrowing: bool) -> Vec<String> {
        let mut essential = self.config.clone();
        essential.format = None;
        essential.prepare = essential.prepare.filter(|_| !borrowing);
        essential.typecheck = essential.typecheck.filter(|_| self.insists_on(Check::Typecheck));
        essential.lint = essential.lint.filter(|_| self.insists_on(Check::Lint));
        Needs::of(&essential, &self.base.for_detection()).programs
    }
}
