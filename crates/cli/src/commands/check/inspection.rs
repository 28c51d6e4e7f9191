//! Puts a change of the user's repository before the gate, through a private repository that is then thrown away.

use std::fs;
use std::path::{Path, PathBuf};
use std::time::Duration;

use proofrun_config::{LimitOverrides, Limits};
use proofrun_driver::{Host, Message};
use proofrun_engine::Options;
use proofrun_gate::{CacheLease, Gate, GateError, Judge, Project, ProofRequest, Scope, Site, Verdict};
use proofrun_git::{Checkout, Repo, parse_declaration};
use proofrun_model::{Check, Declaration, LayerResult, plural, remove_older_than};
use proofrun_sandbox::Sandbox;
use proofrun_secrets::Secrets;

use crate::exit::Failure;
use crate::terminal::{tell, warn};

/// How long the logs that findings point to are kept.
const LOG_LIFETIME: Duration = Duration::from_secs(3 * 24 * 3600);

const DEFAULT_ATTEMPTS: u32 = 3;

/// The flags that `check` and the stop hook share.
#[derive(clap::Args, Clone, Debug)]
pub(crate) struct GateOptions {
    /// The branch that the change is meant for; its merge base is used [default: the default branch]
    #[arg(long, value_name = "REF")]
    pub(crate) base: Option<String>,
    /// Allow changes to the existing tests that match GLOB, and say why
    #[arg(long, value_name = "GLOB:REASON", value_parser = allowance)]
    pub(crate) allow_test_change: Vec<Declaration>,
    /// The test command, where the base has none yet
    #[arg(long, value_name = "COMMAND")]
    pub(crate) test: Option<String>,
    /// Judge by the tests that start, even if most cannot
    #[arg(long)]
    pub(crate) accept_baseline: bool,
    /// Reject a change that its tests do not prove [default: `require_proof` in the base's proofrun.toml]
    #[arg(long, conflicts_with = "no_proof")]
    pub(crate) require_proof: bool,
    /// Leave out the proof layer, which tries the tests on mutants
    #[arg(long)]
    pub(crate) no_proof: bool,
    /// Run the project's commands with all of your own access
    #[arg(long)]
    pub(crate) no_sandbox: bool,
}

fn allowance(text: &str) -> Result<Declaration, &'static str> {
    parse_declaration(text)
        .ok_or("give a path or glob, a colon and a reason, as in 'tests/test_old.py:the feature is gone'")
}

/// What is to be judged.
pub(crate) enum Subject<'a> {
    Commit(&'a str),
    /// Less the untracked files that match these gitignore patterns.
    WorkingTree(Vec<String>),
}

pub(crate) struct Inspection<'a> {
    pub(crate) base: String,
    pub(crate) tree: String,
    checkout: &'a Checkout,
    options: &'a GateOptions,
    host: Host,
    repo: Repo,
    /// A base that cannot be judged matters only once something has changed.
    project: Result<Project, GateError>,
    folder: Folder,
}

impl<'a> Inspection<'a> {
    pub(crate) fn new(
        checkout: &'a Checkout,
        base: String,
        subject: Subject,
        options: &'a GateOptions,
    ) -> Result<Self, Failure> {
        let host = Host::load(tell)?;
        let folder = Folder::create(&host.dirs.state.join("checks"))?;
        let repo = Repo::create(&folder.private().join("repo.git"), checkout)?;
        checkout.fetch_missing_files(&base)?;
        let project = Project::read(&repo, &base, options.test.as_deref());
        let tree = match subject {
            Subject::Commit(commit) => {
                checkout.fetch_missing_files(commit)?;
                repo.tree_of(commit)?
            }
            Subject::WorkingTree(mut excludes) => {
                excludes.extend(project.iter().flat_map(Project::excludes));
                let (tree, edited) =
                    checkout.with_submodule_edits(&repo, &checkout.snapshot_excluding(&repo, &excludes)?)?;
                for path in edited {
                    warn(format_args!(
                        "the submodule {path} has uncommitted edits, which are judged too; commit them there"
                    ));
                }
                tree
            }
        };
        Ok(Self { base, tree, checkout, options, host, repo, project, folder })
    }

    pub(crate) fn is_empty(&self) -> Result<bool, Failure> {
        Ok(self.repo.tree_of(&self.base)? == self.tree)
    }

    pub(crate) fn limits(&self) -> Limits {
        let project = self.project.iter().map(|project| &project.config.limits);
        Limits::resolve(DEFAULT_ATTEMPTS, &project.chain([&self.host.user.limits]).collect::<Vec<&LimitOverrides>>())
    }

    pub(crate) fn gate(&self, no_cache: bool) -> Result<Gate<'static>, Failure> {
        let project = self.project.as_ref().map_err(GateError::clone)?;
        let sandbox = if self.options.no_sandbox { Ok(Sandbox::unconfined()) } else { Sandbox::select() };
        sandbox.iter().filter_map(Sandbox::fallback_warning).for_each(crate::terminal::warn);
        let (sandbox, limits) = (sandbox.map_err(Failure::bad_input)?, self.limits());
        let options = Options { test: self.options.test.clone(), no_cache, ..Options::default() };
        let site = self.host.site(&self.checkout.root, &self.base, &options, &limits, &self.folder.private(), &sandbox);
        let mut gate =
            Gate::new(Site { git_dir: self.repo.git_dir().into(), logs: self.folder.0.join("logs"), ..site });
        gate.add_secrets(&Secrets::of_user(&self.host.user));
        Ok(gate.with_project(project))
    }

    /// Brings the cache within the user's limit, at the cost of other repositories. Call it once the gate has answered.
    pub(crate) fn trim_cache(&self) {
        let _lease = CacheLease::take(&self.host.dirs.cache, &self.checkout.root);
        self.host.trim_cache(|what| tell(Message::Removing(what)));
    }

    /// The question for the gate. `trailers` is `None` where only a person's word counts.
    pub(crate) fn question(&self, trailers: Option<Vec<Declaration>>) -> Judge {
        let strict = trailers.is_none();
        let declarations = [self.options.allow_test_change.clone(), trailers.unwrap_or_default()].concat();
        let (tree, accept_baseline) = (self.tree.clone(), self.options.accept_baseline);
        let proof = (!self.options.no_proof).then(|| ProofRequest {
            required: self.options.require_proof || self.project.as_ref().is_ok_and(|it| it.config.require_proof),
            timeout: self.limits().proof,
            subject: None,
        });
        Judge { tree, scope: Scope::Full, declarations, strict, accept_baseline, proof, ..Judge::default() }
    }
}

/// Asks the gate. A set-up that shows no test is bad configuration, and no verdict on the change.
pub(crate) fn judge(gate: &Gate, question: Judge) -> Result<Verdict, Failure> {
    let verdict = gate.judge(question)?;
    match &verdict.setup_fault {
        Some(fault) => Err(Failure::bad_input(fault).hint("`proofrun init --agent` has your agent draft that file")),
        None => Ok(verdict),
    }
}

/// What the tests did, and which layers were blind, such as `12 tests passed, 1 failed; blind: canary`.
pub(crate) fn summary(verdict: &Verdict) -> String {
    let runs = verdict.commands.iter().filter(|ran| ran.check == Check::Test).filter_map(|ran| ran.counts);
    let (passed, failed, skipped) =
        runs.fold((0, 0, 0), |sum, counts| (sum.0 + counts.passed, sum.1 + counts.failed, sum.2 + counts.skipped));
    let mut parts = vec![format!("{} passed", plural(passed, "test"))];
    let failed_how = if verdict.passed() { "failed as on the base" } else { "failed" };
    for (count, how) in [(failed, failed_how), (skipped, "skipped")] {
        parts.extend((count > 0).then(|| format!("{count} {how}")));
    }
    let blind = verdict.layers.iter().filter(|report| report.result == LayerResult::Blind);
    let blind: Vec<_> = blind.map(|report| report.layer.to_string()).collect();
    parts.join(", ") + &if blind.is_empty() { String::new() } else { format!("; blind: {}", blind.join(", ")) }
}

/// One check's own folder. Only its logs outlast it.
struct Folder(PathBuf);

impl Folder {
    fn create(parent: &Path) -> Result<Self, Failure> {
        remove_older_than(parent, LOG_LIFETIME);
        let made = fs::create_dir_all(parent).and_then(|()| tempfile::TempDir::with_prefix_in("", parent));
        made.map(|folder| Self(folder.keep())).map_err(|error| Failure::fault(format!("{}: {error}", parent.display())))
    }

    fn private(&self) -> PathBuf {
        self.0.join("private")
    }
}

impl Drop for Folder {
    fn drop(&mut self) {
        let _ = fs::remove_dir_all(self.private());
        let _ = fs::remove_dir(&self.0);
    }
}
