//! Decides whether a clone's pull requests go to `origin`, or to the repository that `origin` is a fork of.

use proofrun_forge::{ForgeError, Project, Remote, Services, TicketId, TicketName};
use proofrun_git::Checkout;

use super::links::{home, project_of};
use crate::{Origin, Request, Result};

const UPSTREAM: &str = "upstream";

/// The project whose issues `#12` names, and which gets the pull request. `named` is the one in a URL that the user gave.
///
/// Many forks are projects of their own, so the parent is chosen only if that URL or the remote `upstream` names it.
pub fn destination(services: &Services, checkout: &Checkout, named: Option<Project>) -> Result<Option<Project>> {
    let Some((origin, _)) = home(services, checkout)? else { return Ok(None) };
    let upstream = project_of(services, checkout, UPSTREAM)?.map(|(project, _)| project);
    let candidates: Vec<_> = named.into_iter().chain(upstream).filter(|other| other.site == origin.site).collect();
    if candidates.first().is_none_or(|first| first.is(&origin)) {
        return Ok(Some(origin));
    }
    let parent = match services.forge(&origin) {
        // Whatever needs the token will say that it is missing.
        Err(ForgeError::NoToken { .. }) => None,
        forge => forge?.parent()?,
    };
    let parent = parent.map(|path| Project { path, fork: Some(origin.path.clone()), ..origin.clone() });
    Ok(parent.filter(|parent| candidates.iter().any(|candidate| candidate.is(parent))).or(Some(origin)))
}

pub(super) fn destination_of(request: &Request, services: &Services, checkout: &Checkout) -> Result<Option<Project>> {
    let origin = home(services, checkout)?.map(|(project, _)| project);
    let named = match &request.origin {
        Origin::Tracker(name @ TicketName::Url(_)) => match services.locate(name, None)? {
            TicketId::Forge { project, .. } => Some(project),
            _ => None,
        },
        Origin::Given | Origin::Tracker(TicketName::Key(_)) if request.options.no_pr => return Ok(origin),
        _ => None,
    };
    destination(services, checkout, named)
}

/// The remote of a fork's parent. If the user has none, git is given one for each command.
pub(super) fn upstream(services: &Services, checkout: &Checkout, parent: &Project) -> Result<Remote> {
    let own = project_of(services, checkout, UPSTREAM)?.filter(|(project, _)| project.is(parent));
    let checkout = checkout.clone();
    if let Some((_, url)) = own {
        return Ok(services.remote(parent, UPSTREAM, &url, move || checkout.command())?);
    }
    let (name, url) = ("proofrun-upstream", format!("{parent}.git"));
    let setting = format!("remote.{name}.url={url}");
    Ok(services.remote(parent, name, &url, move || {
        let mut git = checkout.command();
        git.args(["-c", &setting]);
        git
    })?)
}
