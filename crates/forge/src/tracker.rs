//! What proofrun needs of an issue tracker, and the one comment that it leaves on a ticket.

use crate::error::{Result, exactly_once};
use crate::{Forge, Remark, Secrets, inert};

/// How proofrun's comment starts. Linear and Jira have no hidden markup to mark it with.
const SIGNATURE: &str = "proofrun: ";

/// Tickets are named by the `key` that [`crate::TicketId::key`] gives.
pub trait Tracker: Send + Sync {
    fn ticket(&self, key: &str) -> Result<Ticket>;

    /// The ticket's comments, oldest first, without those that only some of its readers may see.
    fn discussion(&self, key: &str) -> Result<Vec<Remark>>;

    /// Whether a [`Remark::account`] has write access. `None` where the service does not tell.
    fn can_write(&self, _account: &str) -> Result<Option<bool>> {
        Ok(None)
    }

    /// The open tickets that have a label, oldest first, each named by its key.
    fn labelled(&self, label: &str) -> Result<Vec<Labelled>>;

    /// Fails unless the token may comment on the ticket. Writes nothing.
    fn check_commenting(&self, key: &str) -> Result<()>;

    /// The token's own [`Remark::account`]. `None` where the service marks [`Remark::own`] in a discussion itself.
    fn me(&self) -> Result<Option<String>> {
        Ok(None)
    }

    /// Adds a comment, or rewrites the one whose id is given.
    fn write_comment(&self, key: &str, replacing: Option<&str>, notice: &Notice) -> Result<()>;

    /// Moves the ticket to a state. Where states are labels, those in `leaving` are taken off.
    fn move_to(&self, key: &str, state: &str, leaving: &[&str]) -> Result<()>;
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Ticket {
    pub title: String,
    /// Markdown.
    pub body: String,
    pub url: String,
    /// As a [`Remark::account`].
    pub author: Option<String>,
}

impl Ticket {
    pub fn markdown(&self) -> String {
        markdown(&self.title, &self.body)
    }
}

/// A ticket in a label's list. The list has its text, so that one request tells which of them were edited.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Labelled {
    pub name: String,
    pub markdown: String,
}

impl Labelled {
    pub fn new(name: impl ToString, title: &str, body: &str) -> Self {
        Self { name: name.to_string(), markdown: markdown(title, body) }
    }
}

fn markdown(title: &str, body: &str) -> String {
    let body = body.replace("\r\n", "\n");
    format!("# {}\n\n{}\n", title.split_whitespace().collect::<Vec<_>>().join(" "), body.trim_end())
}

/// What became of a ticket.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Notice {
    pub(crate) headline: String,
    pub(crate) link: Option<String>,
    /// Paragraphs that may hold an agent's words.
    pub(crate) detail: Vec<String>,
}

impl Notice {
    /// `headline` is proofrun's own sentence, and `detail` anybody's text.
    pub fn new(headline: &str, link: Option<&str>, detail: &str, secrets: &Secrets) -> Self {
        Self {
            headline: format!("{SIGNATURE}{}", secrets.mask(headline)),
            link: link.map(Into::into),
            detail: inert::lines(detail, secrets, 4000),
        }
    }

    pub(crate) fn markdown(&self) -> String {
        let link = self.link.as_ref().map(|link| format!(" {link}")).unwrap_or_default();
        format!("{}{link}\n\n{}", self.headline, inert::quote(&self.detail)).trim_end().into()
    }
}

/// Leaves the notice on the ticket, in place of any that an earlier run left.
pub fn notify(tracker: &dyn Tracker, key: &str, notice: &Notice) -> Result<()> {
    exactly_once(|| {
        let (me, comments) = (tracker.me()?, tracker.discussion(key)?);
        let mut own = comments.iter().filter(|comment| comment.own || (me.is_some() && comment.account == me));
        let earlier = own.find(|comment| comment.body.starts_with(SIGNATURE));
        tracker.write_comment(key, earlier.map(|comment| comment.id.as_str()), notice)
    })
}

/// Leaves the notice on a pull request, unless it is there already.
pub fn notify_pull(forge: &dyn Forge, number: u64, notice: &Notice) -> Result<()> {
    let (pull, text) = (forge.pull(number)?, notice.markdown());
    exactly_once(|| {
        let is_there = forge.remarks(&pull)?.iter().any(|remark| remark.own && remark.body.trim() == text);
        if is_there { Ok(()) } else { forge.reply(&pull, None, &text) }
    })
}
