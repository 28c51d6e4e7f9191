//! Which of a ticket's comments belong to it, and how they join its text.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::LazyLock;

use regex::Regex;

use crate::error::Result;
use crate::{Remark, Secrets, Ticket, Tracker, inert};

const HEADING: &str = "\n## Comments on the ticket\n";

/// A notice is known by its words, since another token may have left it, and people share their account with proofrun.
static NOTICE: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"^proofrun: (run \S+ )?(delivered|parked|stopped)\b").expect("a valid pattern"));

#[derive(Debug, PartialEq, Eq)]
pub struct Commented {
    /// The ticket and then its comments, oldest first, with secrets masked.
    pub markdown: String,
    /// Those whose comments were left out for lack of write access.
    pub ignored: BTreeSet<String>,
    /// How many comments did not fit.
    pub cut: usize,
}

/// The ticket with the comments of its author and of people with write access. The newest that fit `most_bytes` are kept.
pub fn with_comments(
    tracker: &dyn Tracker,
    key: &str,
    ticket: &Ticket,
    secrets: &Secrets,
    most_bytes: usize,
) -> Result<Commented> {
    let (mut writers, mut ignored, mut sections) = (Writers::new(tracker), BTreeSet::new(), Vec::new());
    for comment in tracker.discussion(key)? {
        let (author, body) = (inert::one_line(&comment.author, secrets, 100), comment.body.replace("\r\n", "\n"));
        if body.trim().is_empty() || NOTICE.is_match(&body) {
            continue;
        }
        let role = if comment.account.is_some() && comment.account == ticket.author {
            "who wrote the ticket"
        } else if writers.include_author_of(&comment)? {
            "who has write access"
        } else {
            ignored.insert(author);
            continue;
        };
        sections.push(format!("\n### From {author}, {role}\n\n{}\n", secrets.mask(body.trim_end())));
    }
    let mut markdown = secrets.mask(&ticket.markdown());
    let (all, mut room) = (sections.len(), most_bytes.saturating_sub(markdown.len() + HEADING.len()));
    sections.reverse();
    sections.retain(|section| room.checked_sub(section.len()).map(|left| room = left).is_some());
    if !sections.is_empty() {
        markdown.push_str(HEADING);
        markdown.extend(sections.iter().rev().map(String::as_str));
    }
    Ok(Commented { markdown, ignored, cut: all - sections.len() })
}

/// The part of a [`Commented::markdown`] that is the ticket itself.
pub fn without_comments(markdown: &str) -> &str {
    markdown.split_once(HEADING).map_or(markdown, |(ticket, _)| ticket).trim_end()
}

/// The people with write access. The service is asked about each account once.
pub(crate) struct Writers<'a> {
    tracker: &'a dyn Tracker,
    known: BTreeMap<String, Option<bool>>,
}

impl<'a> Writers<'a> {
    pub(crate) fn new(tracker: &'a dyn Tracker) -> Self {
        Self { tracker, known: BTreeMap::new() }
    }

    pub(crate) fn include_author_of(&mut self, remark: &Remark) -> Result<bool> {
        let Some(account) = &remark.account else { return Ok(false) };
        if !self.known.contains_key(account) {
            self.known.insert(account.clone(), self.tracker.can_write(account)?);
        }
        Ok(self.known[account].unwrap_or(remark.by_member))
    }
}
