//! Starts a run. Bad input is refused here, before anything is journaled or any model is called.

use std::path::{Path, PathBuf};

use proofrun_config::{LimitOverrides, Limits, REPO_FILE, Role};
use proofrun_engine::{Event, Options, Reason, Route, RunSpec, Ticket};
use proofrun_forge::ForgeError;
use proofrun_gate::{GateError, Project};
use proofrun_git::{Checkout, Repo};
use proofrun_sandbox::remove_tree;
use sha2::{Digest, Sha256};

use crate::folder::RunFolder;
use crate::logbook::Logbook;
use crate::publish::{Origin, Preflight};
use crate::run::{Resources, Run, RunWorkspace};
use crate::{DriveError, Ended, Result, Resumption, Session, Standing, branches};

/// What `run` or `fix` was asked to do.
pub struct Request {
    pub route: Route,
    pub ticket: Option<Ticket>,
    /// The file that the ticket came from. A ticket that is edited there is still the same ticket.
    pub file: Option<PathBuf>,
    pub origin: Origin,
    pub limits: LimitOverrides,
    pub options: Options,
}

/// A run that is ready to start, and is not in the journal yet.
struct Draft {
    spec: RunSpec,
    workspace: RunWorkspace,
    resources: Resources,
    is_overtaken: bool,
}

impl Session {
    /// Starts from `--base` or the HEAD of the repository around `dir`, or for a pull request, from its remote.
    pub fn start(&self, dir: &Path, request: Request) -> Result<Ended> {
        self.start_as(&new_id(), dir, request)
    }

    /// Starts a run whose id is settled already.
    pub fn start_as(&self, id: &str, dir: &Path, request: Request) -> Result<Ended> {
        let checkout = Checkout::discover(dir)?;
        let head = checkout.head()?;
        self.launch(self.draft(id, checkout, head, request)?)
    }

    /// As `start` from `head`, unless the ticket has a run already and has not changed since.
    ///
    /// That run goes on if it can do so without the user's word, and otherwise repeats its outcome.
    pub fn start_once(&self, dir: &Path, head: String, request: Request) -> Result<Ended> {
        let draft = self.draft(&new_id(), Checkout::discover(dir)?, head, request)?;
        let (ticket, root) = (self.shared_limits.ticket(&draft.spec.key), &draft.workspace.folder.root);
        let Some(_turn) = ticket.enter(None, &self.interruption) else {
            drop(remove_tree(root));
            return Err(GateError::Cancelled.into());
        };
        let Some(earlier) = self.host.standing_run(&draft.spec, &draft.workspace.checkout)? else {
            return self.launch(draft);
        };
        remove_tree(root).map_err(DriveError::at(root))?;
        if earlier.summary.outcome == Standing::Running || earlier.summary.reason == Some(Reason::AwaitingApproval) {
            return Ok(earlier);
        }
        let Options { agent, reviewer, model, .. } = draft.spec.options;
        self.resume(&earlier.summary, Resumption { agent, reviewer, model, ..Resumption::default() })
    }

    fn draft(&self, id: &str, checkout: Checkout, head: String, mut request: Request) -> Result<Draft> {
        self.host.follow_moves(&checkout)?;
        let head = request.options.base.as_ref().map_or(Ok(head), |base| named_base(&checkout, base))?;
        if let Some(name) = request.options.branch.as_ref().filter(|name| !checkout.is_branch_name(name)) {
            return Err(DriveError::Usage(format!("git allows no branch called {name:?}; give --branch another name")));
        }
        let preflight = self.retry_outages(|| Preflight::make(self, &checkout, head.clone(), &mut request))?;
        let is_overtaken = preflight.is_overtaken;
        let (base, folder) = (preflight.base.clone(), self.host.folder(id));
        let root = folder.root.clone();
        let drafted = RunWorkspace::open(folder, checkout, &base, &request.options).and_then(|workspace| {
            let mut resources = Resources::load_for(self, &request.options, &workspace)?;
            resources.secrets.merge(&preflight.secrets);
            let spec = preflight.complete(self.spec(request, base, &workspace, &resources)?, &workspace, &resources)?;
            if spec.options.branch.is_some() {
                branches::require_free(&workspace.checkout, &spec.branch, &self.host.replaceable_commits(&spec)?)?;
            }
            Ok(Draft { spec, workspace, resources, is_overtaken })
        });
        drafted.inspect_err(|_| drop(remove_tree(&root)))
    }

    fn launch(&self, draft: Draft) -> Result<Ended> {
        let Draft { spec, workspace, resources, is_overtaken } = draft;
        if is_overtaken {
            drop(remove_tree(&workspace.folder.root));
            return Err(DriveError::NoAccess(ForgeError::Overtaken { branch: spec.branch }));
        }
        let start = |journal| Logbook::start(journal, workspace.folder.id.clone(), spec.clone());
        let log = self.host.with_journal(start)?;
        self.observer.event(&log.id, &log.state, &Event::Started { spec: Box::new(spec) });
        Run::new(self, log, workspace, resources).drive(|run| run.warn_at_start())
    }

    fn spec(&self, request: Request, base: String, workspace: &RunWorkspace, resources: &Resources) -> Result<RunSpec> {
        let Request { route, ticket, file, limits, options, .. } = request;
        // Before it is parsed, so that no part of a secret ends up in a title or a branch name.
        let ticket = ticket.map(|ticket| Ticket::parse(resources.secrets.mask(&ticket.text).as_bytes())).transpose()?;
        let ticket = if route == Route::Fix { ticket.map(Ticket::into_report) } else { ticket };
        let identity = match (&ticket, file) {
            (Some(ticket), Some(file)) => format!("{}\n{}", file.display(), ticket.title),
            (Some(ticket), None) => ticket.text.clone(),
            (None, _) => base.clone(),
        };
        let overlay = [&limits, &workspace.project.config.limits, &self.host.user.limits];
        Ok(RunSpec {
            key: hex::encode(Sha256::digest(identity)),
            branch: format!("proofrun/{}", ticket.as_ref().map_or("fix-the-red-build".into(), Ticket::slug)),
            limits: Limits::resolve(route.default_attempts(), &overlay),
            repository: workspace.checkout.root.clone(),
            base_tree: workspace.repo.tree_of(&base)?,
            base,
            route,
            ticket,
            options,
            links: None,
            follow_up: None,
        })
    }
}

/// The commit of `--base`. As for `git switch`, a branch need only be on the remote.
fn named_base(checkout: &Checkout, base: &str) -> Result<String> {
    let commit = match checkout.find(&format!("refs/remotes/origin/{base}"))? {
        Some(remote) => checkout.find(base)?.unwrap_or(remote),
        None => checkout.resolve(base)?,
    };
    checkout.fetch_missing_files(&commit)?;
    Ok(commit)
}

impl RunWorkspace {
    pub(crate) fn open(folder: RunFolder, checkout: Checkout, base: &str, options: &Options) -> Result<Self> {
        let lock = folder.lock()?;
        Self::locked(folder, lock, checkout, base, options)
    }

    pub(crate) fn locked(
        folder: RunFolder,
        lock: std::fs::File,
        checkout: Checkout,
        base: &str,
        options: &Options,
    ) -> Result<Self> {
        let repo = Repo::create(&folder.git_dir(), &checkout)?;
        let project = Project::read(&repo, base, options.test.as_deref())?;
        Ok(Self { folder, lock, checkout, repo, project })
    }
}

impl Run<'_> {
    /// Says what the user would otherwise learn only at the end.
    fn warn_at_start(&self) -> Result<()> {
        let warn = |text: &str| self.session.observer.warn(text);
        let spec = &self.state().spec;
        if std::fs::read(self.checkout.root.join(REPO_FILE)).is_ok() && self.repo.read(&spec.base, REPO_FILE)?.is_none()
        {
            warn("proofrun.toml is not in the commit that the run starts from, so it is not used");
        } else if self.checkout.is_dirty()? {
            warn("your uncommitted changes are not part of the run, and stay as they are");
        }
        if spec.options.no_sandbox {
            warn("--no-sandbox: agents and tests can do whatever you can, and the receipt will say so");
        }
        let [author, reviewer] =
            [Role::Implement, Role::Review].map(|role| self.resources.roster.agent(role).identity());
        self.session.observer.activity(&format!("{author} writes, and {reviewer} reviews"));
        branches::pin(&self.checkout, &self.log.id, &spec.base)
    }
}

/// Eight characters that are hard to misread, and that never spell a word.
pub fn new_id() -> String {
    const ALPHABET: &[u8] = b"23456789bcdfghjkmnpqrstvwxz";
    (0..8).map(|_| char::from(ALPHABET[fastrand::usize(..ALPHABET.len())])).collect()
}
