//! Reads the ticket and checks every access that the run will need, before anything is spent.

use std::path::Path;

use proofrun_engine::{Route, RunSpec, Ticket};
use proofrun_forge::{ForgeError, Project, Remote, Secrets, Services, TicketName};
use proofrun_git::Checkout;
use sha2::{Digest, Sha256};

use super::follow_up::Pending;
use super::forks::destination_of;
use super::history::is_all_ours;
use super::links::{Links, REMOTE, Target, Tracked, connect, origin, unusable};
use crate::logbook::decode;
use crate::run::{Resources, RunWorkspace};
use crate::{DriveError, Request, Result, Session};

/// Where a run's work order comes from.
#[derive(Default)]
pub enum Origin {
    /// The request itself.
    #[default]
    Given,
    Tracker(TicketName),
    /// A delivery, named by its run or its pull request, and what the user wants changed in it.
    Delivery {
        name: String,
        text: Option<String>,
    },
}

impl Origin {
    /// What an argument of `run` names, if it is `#12`, `12`, `ENG-123` or a URL, and no file has that name.
    pub fn of_argument(argument: &Path) -> Option<Self> {
        TicketName::parse(argument.to_str()?).filter(|_| !argument.is_file()).map(Self::Tracker)
    }
}

/// What a run has learned from the services before it starts.
#[derive(Default)]
pub(crate) struct Preflight {
    /// The commit that the change is judged against.
    pub(crate) base: String,
    /// Whether somebody else has pushed to the branch. A new run is then refused, but an earlier one still stands.
    pub(crate) is_overtaken: bool,
    /// The services' tokens, one of which may have been asked of `gh`.
    pub(crate) secrets: Secrets,
    pub(super) links: Links,
    /// Set where the branch must have the same name on every machine.
    pub(super) branch: Option<String>,
    pub(super) is_named_for_title: bool,
    pub(super) pending: Option<Pending>,
}

impl Preflight {
    /// Puts a tracker's ticket into the request. With no known remote and no such ticket, it makes no request at all.
    pub(crate) fn make(session: &Session, checkout: &Checkout, head: String, request: &mut Request) -> Result<Self> {
        let mut preflight = Self { base: head, ..Self::default() };
        let services = session.host.services(&session.interruption)?;
        if let Origin::Delivery { name, text } = &request.origin {
            return Self::of_delivery(session, &services, checkout, name, text.as_deref(), &mut request.options);
        }
        let home = destination_of(request, &services, checkout)?;
        match &request.origin {
            Origin::Given | Origin::Delivery { .. } => {}
            Origin::Tracker(name) => {
                let id = services.locate(name, home.as_ref())?;
                let tracker = services.tracker(&id).map_err(|error| match name {
                    TicketName::Key(key) => {
                        unusable(format!("{key} is not a file, so it is taken for a ticket's key: {error}"))
                    }
                    _ => error.into(),
                })?;
                let (ticket, url) = super::ticket::read(session, &*tracker, &id.key(), &services.secrets())?;
                request.ticket = Some(ticket);
                preflight.branch = Some(format!("proofrun/{}", id.slug(home.as_ref())));
                if !request.options.no_pr {
                    tracker.check_commenting(&id.key()).map_err(DriveError::NoAccess)?;
                    preflight.links.ticket = Some(Tracked { id, url });
                }
            }
        }
        preflight.is_named_for_title = preflight.branch.is_none();
        match home {
            _ if request.options.no_pr => {}
            Some(project) => {
                preflight.target_pull_request(session, &services, checkout, request, project).map_err(|error| {
                    match error {
                        DriveError::Forge(error) => DriveError::NoAccess(error),
                        other => other,
                    }
                })?
            }
            None if session.host.user.forge.is_some() || preflight.links.ticket.is_some() => {
                session.observer.warn(&format!("no pull request will be opened: {REMOTE} is not on a known forge"));
            }
            None => {}
        }
        if request.options.on_workers && preflight.links.target.is_none() {
            preflight.target_origin(&services, checkout, request)?;
        }
        Ok(Self { secrets: services.secrets(), ..preflight })
    }

    /// With no pull request, a worker pushes the branch to the origin, since nobody else can read its clone.
    fn target_origin(&mut self, services: &Services, checkout: &Checkout, request: &Request) -> Result<()> {
        let branch = self.branch.take().map_or_else(|| untracked_branch(request, &self.base, services), Ok)?;
        origin(services, checkout)?.check_access(&self.base, &branch)?;
        let trunk = checkout.default_branch()?.ok_or_else(|| unusable(format!("{REMOTE} has no default branch")))?;
        (self.branch, self.links.push_only) = (Some(branch), Some(trunk.name));
        Ok(())
    }

    fn target_pull_request(
        &mut self,
        session: &Session,
        services: &Services,
        checkout: &Checkout,
        request: &Request,
        project: Project,
    ) -> Result<()> {
        let stay_local = |why: String| session.observer.warn(&format!("no pull request will be opened: {why}"));
        let (forge, remote) = match connect(services, checkout, &project) {
            // Whoever has set nothing up and brings their own ticket has not asked for a pull request.
            Err(DriveError::Forge(error @ ForgeError::NoToken { .. }))
                if self.links.ticket.is_none() && !services.is_configured(&project) =>
            {
                stay_local(error.to_string());
                return Ok(());
            }
            connected => connected?,
        };
        let (default, source) = (forge.check_access()?, remote.base().name());
        let named =
            request.options.base.as_ref().map(|base| branch_named(checkout, source, base)).transpose()?.flatten();
        let base = named.clone().unwrap_or_else(|| default.clone());
        let trunk = tip_of(remote.base(), &base)?;
        if request.route == Route::Fix && !checkout.is_ancestor(&self.base, &trunk)? {
            stay_local(format!("HEAD has commits that {source}/{base} lacks"));
            return Ok(());
        }
        if let Some(commit) = request.options.base.as_ref().filter(|_| named.is_none()) {
            if !checkout.is_ancestor(&self.base, &trunk)? {
                return Err(unusable(format!("{source}/{base} lacks {commit}; give --base a branch that is pushed")));
            }
        } else if request.route == Route::Run && self.base != trunk {
            let local = request.options.base.as_deref().unwrap_or("HEAD");
            session
                .observer
                .warn(&format!("the run starts from {source}/{base}, not from your {local}, which --no-pr would use"));
            checkout.fetch_missing_files(&trunk)?;
            self.base = trunk.clone();
        }
        let mut branch = self.branch.take().map_or_else(|| untracked_branch(request, &self.base, services), Ok)?;
        if base != default {
            // The same ticket for another branch is another pull request.
            branch = format!("{branch}.{}", base.replace(['/', '-'], "_"));
        }
        let pushed = request.options.branch.as_ref().unwrap_or(&branch);
        remote.check_access(&self.base, pushed)?;
        if let Some(fork) = &project.fork {
            session.observer.warn(&format!("the pull request will go to {project}, from the fork {fork}"));
        }
        if let Some(tip) = remote.fetch(pushed)? {
            if request.options.branch.is_some() && (*pushed == default || checkout.is_ancestor(&tip, &trunk)?) {
                return Err(DriveError::Usage(format!("{REMOTE} has a branch {pushed}; give --branch another name")));
            }
            self.is_overtaken = !is_all_ours(checkout, &tip, &trunk)?;
        }
        (self.branch, self.links.target) = (Some(branch), Some(Target { project, base }));
        Ok(())
    }

    /// Adds what was learned to a spec that was made for a local run.
    pub(crate) fn complete(
        self,
        mut spec: RunSpec,
        workspace: &RunWorkspace,
        resources: &Resources,
    ) -> Result<RunSpec> {
        if let Some(pending) = self.pending {
            let (ticket, follow_up) = pending.lay_out(&workspace.repo, &spec.base_tree)?;
            (spec.ticket, spec.follow_up) = (ticket, Some(follow_up));
        }
        if let Some(mut branch) = self.branch {
            // The spec's name is made from the ticket with the project's secrets masked too.
            if self.is_named_for_title
                && let Some((_, identity)) = branch.rsplit_once('-')
            {
                branch = format!("{}-{identity}", spec.branch);
            }
            (spec.key, spec.branch) = (hex::encode(Sha256::digest(&branch)), branch);
        }
        if let Some(base) = spec.options.base.as_ref().filter(|_| self.links.target.is_none()) {
            // A run of the same ticket from another base is no rerun.
            spec.key = hex::encode(Sha256::digest(format!("{}\n{base}", spec.key)));
        }
        if let Some(named) = &spec.options.branch {
            spec.branch.clone_from(named);
        }
        spec.links = (self.links != Links::default()).then(|| serde_json::json!(self.links));
        if spec.follow_up.is_none() {
            return Ok(spec);
        }
        // Comments and logs are anybody's text.
        let mut stored = serde_json::json!(spec);
        resources.secrets.mask_json(&mut stored);
        decode(&workspace.folder.id, &stored.to_string())
    }
}

/// The branch that `--base` names, if it names one and not a tag or a commit.
fn branch_named(checkout: &Checkout, remote: &str, base: &str) -> Result<Option<String>> {
    let name = base.strip_prefix(&format!("{remote}/")).unwrap_or(base);
    let full = [format!("refs/heads/{name}"), format!("refs/remotes/{remote}/{name}")];
    let refs = checkout.refs(&[&full[0], &full[1]])?;
    Ok((name != "HEAD" && full.iter().any(|full| refs.contains_key(full))).then(|| name.into()))
}

pub(super) fn tip_of(remote: &Remote, branch: &str) -> Result<String> {
    remote.fetch(branch)?.ok_or_else(|| unusable(format!("{} has no branch {branch}; push it first", remote.name())))
}

/// Two tickets may share a title, and must not share a pull request.
fn untracked_branch(request: &Request, base: &str, services: &Services) -> Result<String> {
    let scrubbed = |ticket: &Ticket| Ticket::parse(services.secrets().mask(&ticket.text).as_bytes());
    let ticket = request.ticket.as_ref().map(scrubbed).transpose()?;
    let identity = match (&ticket, request.file.as_ref().and_then(|file| file.file_name())) {
        (Some(_), Some(name)) => name.as_encoded_bytes(),
        (Some(ticket), None) => ticket.text.as_bytes(),
        (None, _) => base.as_bytes(),
    };
    let slug = ticket.as_ref().map_or("fix-the-red-build".into(), Ticket::slug);
    Ok(format!("proofrun/{slug}-{}", hex::encode(&Sha256::digest(identity)[..3])))
}
