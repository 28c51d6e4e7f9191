//! Which review comments still wait for an answer, and answering each of them once.
//!
//! An answer names the comments that it covers, so the pull request itself is the record and any machine can follow up.

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};

use crate::comments::Writers;
use crate::error::{Result, exactly_once, permitted};
use crate::{Forge, PullRequest, Remark, Secrets, inert};

const MARK: &str = "<!-- proofrun answers ";

/// An unresolved conversation in which somebody with write access had the last word.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Thread {
    /// In order, without those of people who lack write access.
    pub remarks: Vec<Remark>,
    /// The ids of the remarks that have had no answer.
    pub waiting: Vec<String>,
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Feedback {
    pub threads: Vec<Thread>,
    /// Those whose comments were left out for lack of write access.
    pub ignored: BTreeSet<String>,
}

pub fn feedback(forge: &dyn Forge, pull: &PullRequest) -> Result<Feedback> {
    let remarks = forge.remarks(pull)?;
    let mut writers = Writers::new(forge);
    let answered = answered(&remarks, &mut writers)?;
    let mut feedback = Feedback::default();
    for remark in remarks.iter().filter(|remark| remark.open && !remark.body.trim().is_empty()) {
        if !(remark.own || writers.include_author_of(remark)?) {
            feedback.ignored.insert(remark.author.clone());
            continue;
        }
        let same = |thread: &Thread| remark.thread.is_some() && thread.remarks[0].thread == remark.thread;
        let at = feedback.threads.iter().position(same).unwrap_or_else(|| {
            feedback.threads.push(Thread { remarks: Vec::new(), waiting: Vec::new() });
            feedback.threads.len() - 1
        });
        let (thread, split) = (&mut feedback.threads[at], split_answer(&remark.body));
        if split.is_none() && !answered.contains(remark.id.as_str()) {
            thread.waiting.push(remark.id.clone());
        }
        thread
            .remarks
            .push(Remark { body: split.map_or(remark.body.as_str(), |(text, _)| text).into(), ..remark.clone() });
    }
    feedback.threads.retain(|thread| !thread.waiting.is_empty());
    Ok(feedback)
}

/// Fails unless the token may answer on the pull request. Writes nothing.
pub fn check_replying(forge: &dyn Forge, pull: &PullRequest) -> Result<()> {
    permitted(forge.reply(pull, None, ""))
}

/// Answers each thread that has no answer yet, with proofrun's own `headline` and an agent's words.
pub fn answer(
    forge: &dyn Forge,
    pull: &PullRequest,
    headline: &str,
    answers: &[(&Thread, &str)],
    secrets: &Secrets,
) -> Result<()> {
    exactly_once(|| {
        let remarks = forge.remarks(pull)?;
        let answered = answered(&remarks, &mut Writers::new(forge))?;
        for (thread, words) in answers {
            let Some(first) = thread.remarks.first() else { continue };
            if thread.waiting.iter().all(|id| answered.contains(id.as_str())) {
                continue;
            }
            // With no thread to stand in, the answer has to say what it answers.
            let about = match first.thread {
                Some(_) => String::new(),
                None => format!("On the review that begins “{}”:\n\n", inert::inline(&first.body, secrets, 80)),
            };
            let words = inert::quote(&inert::lines(words, secrets, 4000));
            let body = format!("{about}{headline}\n\n{words}\n{MARK}{} -->", thread.waiting.join(" "));
            forge.reply(pull, first.thread.as_deref(), &body)?;
        }
        Ok(())
    })
}

/// The ids that answers name. A passer-by cannot silence a reviewer by posting the mark.
fn answered<'a>(remarks: &'a [Remark], writers: &mut Writers) -> Result<BTreeSet<&'a str>> {
    let mut ids = BTreeSet::new();
    for remark in remarks {
        // A bot's answer counts: a workflow may have followed up before a person did, and only admins install bots.
        if let Some((_, named)) = split_answer(&remark.body)
            && (remark.author.ends_with("[bot]") || remark.own || writers.include_author_of(remark)?)
        {
            ids.extend(named.split(' '));
        }
    }
    Ok(ids)
}

/// An answer's text and the ids in its last line. A reply that quotes an answer is not one.
fn split_answer(body: &str) -> Option<(&str, &str)> {
    let (text, last) = body.trim_end().rsplit_once('\n')?;
    Some((text.trim_end(), last.strip_prefix(MARK)?.strip_suffix(" -->")?))
}
