//! Reads a tracker's ticket together with its comments.

use proofrun_engine::{MAX_TICKET_BYTES, Ticket};
use proofrun_forge::{Secrets, Tracker, with_comments};

use crate::{Result, Session};

/// The ticket and its URL. The user hears of each comment that is left out.
pub(super) fn read(session: &Session, tracker: &dyn Tracker, key: &str, secrets: &Secrets) -> Result<(Ticket, String)> {
    let ticket = tracker.ticket(key)?;
    let whole = with_comments(tracker, key, &ticket, secrets, MAX_TICKET_BYTES)?;
    if !whole.ignored.is_empty() {
        let names = Vec::from_iter(whole.ignored).join(", ");
        session.observer.warn(&format!("comments by {names} on {} are left out, for lack of write access", ticket.url));
    }
    if whole.cut > 0 {
        session.observer.warn(&format!(
            "{} of the comments on {} did not fit the limit of {} KiB; move what matters into its description",
            whole.cut,
            ticket.url,
            MAX_TICKET_BYTES >> 10,
        ));
    }
    Ok((Ticket::parse(whole.markdown.as_bytes())?, ticket.url))
}
