//! Tells the ticket, or those who commented on the pull request, what became of the run.

use proofrun_config::TrackerConfig;
use proofrun_engine::{Event, Outcome, Reason, Step};
use proofrun_forge::{Notice, Services, answer, notify, notify_pull};
use proofrun_sandbox::Cancel;

use super::links::{Following, Links, Target, Tracked, halt_on_forge_error};
use crate::logbook::Logbook;
use crate::run::Run;
use crate::{Host, Result, crash};

impl Run<'_> {
    /// Moves the ticket when work on it starts or goes on.
    pub(crate) fn announce_start(&mut self) -> Result<()> {
        let (host, state) = (&self.session.host, self.state());
        let is_working = state.rest.is_none() && state.delivery.branch.is_none();
        match Links::of(&self.log.id, &state.spec)?.ticket.filter(|_| is_working) {
            Some(ticket) => {
                move_ticket(host, &mut self.log, &host.services(&self.cancel)?, &ticket, |states| &states.on_start)
            }
            None => Ok(()),
        }
    }

    pub(crate) fn announce(&mut self) -> Result<Event> {
        let links = Links::of(&self.log.id, &self.state().spec)?;
        let services = self.services()?;
        let told = match &links {
            Links { ticket: Some(ticket), .. } => {
                self.comment(&services, ticket).map(|()| Some(format!("commented on {}", ticket.id)))
            }
            Links { target: Some(target), following: Some(following), .. } if !following.threads.is_empty() => {
                self.answer(&services, target, following).map(|()| Some("answered each comment".into()))
            }
            _ => Ok(None),
        };
        halt_on_forge_error(told.map(|told| Event::Ended { outcome: Outcome::Announced { told } }), &self.cancel)
    }

    fn comment(&mut self, services: &Services, ticket: &Tracked) -> Result<()> {
        let (delivery, secrets) = (&self.state().delivery, services.secrets());
        let notice = match &delivery.publication {
            Some(pull) if pull.draft.is_empty() => Notice::new("delivered as", Some(&pull.url), "", &secrets),
            Some(pull) => Notice::new("delivered as the draft", Some(&pull.url), &pull.draft.join("\n"), &secrets),
            None => {
                let branch = delivery.branch.as_deref().unwrap_or_default();
                let place = if self.state().spec.options.on_workers { "branch" } else { "local branch" };
                Notice::new(&format!("run {} delivered this to the {place} {branch}", self.log.id), None, "", &secrets)
            }
        };
        let tracker = services.tracker(&ticket.id)?;
        crash::named("comment", || notify(&*tracker, &ticket.id.key(), &notice))?;
        move_ticket(&self.session.host, &mut self.log, services, ticket, |states| &states.on_delivery)
    }

    fn answer(&self, services: &Services, target: &Target, following: &Following) -> Result<()> {
        let (state, commit) = (self.state(), self.delivered());
        let changed = state.spec.follow_up.as_ref().is_some_and(|follow_up| follow_up.tree != self.pass().tree);
        let headline = if changed {
            format!("proofrun: followed up in {commit}, which passed the gate.")
        } else {
            "proofrun: no file was changed for this.".into()
        };
        let words = |request: u32| state.building.answers.get(&request).or(state.building.summary.as_ref());
        let answers: Vec<_> = following
            .threads
            .iter()
            .zip(1..)
            .map(|(thread, request)| (thread, words(request).map_or("", String::as_str)))
            .collect();
        let forge = services.forge(&target.project)?;
        let pull = forge.pull(following.number)?;
        Ok(crash::named("answers", || answer(&*forge, &pull, &headline, &answers, &services.secrets()))?)
    }
}

/// Says why a run stopped or parked, once. It has halted either way, so a failure is only a warning; `resume` tries again.
pub(crate) fn announce_stop(host: &Host, log: &mut Logbook) -> Result<()> {
    let state = &log.state;
    // If the run halted while it was posting a comment, another would fail too.
    let can_tell = state.spec.links.is_some() && state.open.as_ref().is_none_or(|open| open.step != Step::Announce);
    let Some(halt) = state.halt().filter(|_| can_tell && !state.delivery.stop_announced) else {
        return Ok(());
    };
    let links = Links::of(&log.id, &state.spec)?;
    let parks = halt.reason.parks();
    // Ctrl-C has to be quick, and what parks a delivery is the service itself. A pull request would get one comment
    // for each park.
    if parks && (halt.reason == Reason::Interrupted || state.delivery.branch.is_some() || links.ticket.is_none()) {
        return Ok(());
    }
    // The run's own flag is already raised if it was cancelled.
    let services = host.services(&Cancel::new())?.with_secrets(&log.secrets);
    let detail = match halt.reason {
        // An installer's output can hold a registry's password, which proofrun would not know for one.
        Reason::ProvisionFailed => "The project's dependencies could not be installed.",
        // A provider's words about a limit can name the account.
        _ if parks => "Nothing is lost. It goes on from here when it is resumed.",
        _ => &halt.detail,
    };
    let headline = format!("run {} {} ({}).", log.id, if parks { "parked" } else { "stopped" }, halt.reason);
    let notice = Notice::new(&headline, None, detail, &services.secrets());
    let told = crash::named("comment", || match &links {
        Links { ticket: Some(ticket), .. } => notify(&*services.tracker(&ticket.id)?, &ticket.id.key(), &notice),
        Links { target: Some(target), following: Some(following), .. } => {
            notify_pull(&*services.forge(&target.project)?, following.number, &notice)
        }
        _ => Ok(()),
    });
    if let Err(error) = told {
        return log.warn(&format!("the reason for halting was not posted: {error}"));
    }
    if let Some(ticket) = links.ticket.as_ref().filter(|_| !parks) {
        move_ticket(host, log, &services, ticket, |states| &states.on_stop)?;
    }
    log.record(Event::StopAnnounced)
}

/// A workflow that forbids a move should not cost anybody their pull request, so a failure is only a warning.
fn move_ticket(
    host: &Host,
    log: &mut Logbook,
    services: &Services,
    ticket: &Tracked,
    pick: fn(&TrackerConfig) -> &Option<String>,
) -> Result<()> {
    let states = &host.user.tracker;
    let Some(state) = pick(states) else { return Ok(()) };
    let all = [&states.on_start, &states.on_delivery, &states.on_stop].into_iter().flatten();
    let leaving: Vec<_> = all.filter(|other| *other != state).map(String::as_str).collect();
    let moved = services.tracker(&ticket.id).and_then(|tracker| tracker.move_to(&ticket.id.key(), state, &leaving));
    moved.or_else(|error| log.warn(&format!("{} was not moved to {state}: {error}", ticket.id)))
}
