//! What the model is sent of a conversation's records.
//!
//! Between two trims it only grows at its end. Prompt caches depend on that, and so does signed thinking, which a
//! service refuses once anything before it has changed.

use std::borrow::Cow;

use proofrun_config::Role;
use proofrun_model::elide;
use serde_json::Value;

use crate::{Record, Reply, ToolCall};

/// What is left of each text in a shortened turn.
const BRIEF_BYTES: usize = 400;
/// Code runs to three or four bytes a token. Erring high trims a little early, which is harmless.
const BYTES_PER_TOKEN: usize = 3;

pub(super) struct Conversation<'a> {
    pub(super) role: Option<Role>,
    /// What was said before the first reply.
    opening: Vec<&'a str>,
    pub(super) turns: Vec<Turn<'a>>,
    trim: Trim,
    /// How many turns there were at the last trim.
    trimmed_at: usize,
}

pub(super) struct Turn<'a> {
    pub(super) reply: &'a Reply,
    /// The outputs of the reply's calls, in their order.
    pub(super) outputs: Vec<Output<'a>>,
    /// What proofrun said after it.
    said: Vec<&'a str>,
}

pub(super) struct Output<'a> {
    text: &'a str,
    pub(super) failed: bool,
}

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(super) struct Trim {
    dropped: usize,
    shortened: usize,
}

/// One message, in no service's dialect yet.
pub(super) enum Message<'a> {
    User(Cow<'a, str>),
    /// `intact` is whether all that comes before it is as it was when the model wrote it.
    Assistant {
        text: Cow<'a, str>,
        calls: Vec<(&'a ToolCall, Value)>,
        carried: Option<&'a Value>,
        intact: bool,
    },
    Tool {
        id: &'a str,
        text: Cow<'a, str>,
        failed: bool,
    },
}

impl<'a> Conversation<'a> {
    pub(super) fn of(records: impl IntoIterator<Item = &'a Record>) -> Self {
        let mut this =
            Self { role: None, opening: Vec::new(), turns: Vec::new(), trim: Trim::default(), trimmed_at: 0 };
        for record in records {
            match (record, this.turns.last_mut()) {
                (Record::Prompt { role, text }, turn) => {
                    this.role = Some(*role);
                    turn.map_or(&mut this.opening, |turn| &mut turn.said).push(text);
                }
                (Record::Reply(reply), _) => this.turns.push(Turn { reply, outputs: Vec::new(), said: Vec::new() }),
                (Record::ToolOutput { text, failed, .. }, Some(turn)) => {
                    turn.outputs.push(Output { text, failed: *failed });
                }
                (&Record::Trimmed { dropped, shortened }, _) => {
                    this.trim = Trim { dropped, shortened };
                    this.trimmed_at = this.turns.len();
                }
                _ => {}
            }
        }
        this
    }

    /// The last turn, unless proofrun has spoken since.
    pub(super) fn open_turn(&self) -> Option<&Turn<'a>> {
        self.turns.last().filter(|turn| turn.said.is_empty())
    }

    pub(super) fn messages(&self) -> Vec<Message<'a>> {
        self.messages_after(self.trim)
    }

    fn messages_after(&self, trim: Trim) -> Vec<Message<'a>> {
        let mut messages: Vec<_> = self.opening.iter().map(|text| Message::User((*text).into())).collect();
        if trim.dropped > 0 {
            let note = format!("[Your first {} turns are left out here. Their edits are in the files.]", trim.dropped);
            messages.push(Message::User(note.into()));
        }
        // The latest thing said is the task at hand, however long ago that was.
        let latest = self.turns.iter().rposition(|turn| !turn.said.is_empty());
        for (index, turn) in self.turns.iter().enumerate() {
            let limit = if index < trim.shortened { BRIEF_BYTES } else { usize::MAX };
            if index >= trim.dropped {
                messages.extend(turn.messages(limit, index >= self.trimmed_at));
            }
            if latest == Some(index) {
                messages.extend(turn.said.iter().map(|text| Message::User((*text).into())));
            } else if index >= trim.dropped {
                messages.extend(turn.said.iter().map(|text| Message::User(cut(text, limit))));
            }
        }
        messages
    }

    /// About how many tokens the next request holds.
    pub(super) fn size(&self) -> u64 {
        let counted = self.turns.last().filter(|_| self.turns.len() > self.trimmed_at).and_then(|turn| {
            let since = turn.outputs.iter().map(|output| output.text).chain(turn.said.iter().copied());
            Some(turn.reply.usage?.tokens().saturating_add(tokens(since.map(str::len).sum())))
        });
        self.size_after(self.trim).max(counted.unwrap_or_default())
    }

    /// Whether a server that counted so few tokens cannot have read all of the next request.
    pub(super) fn is_far_above(&self, counted: u64) -> bool {
        // No context is smaller, so a lower count is only a server's way of not counting.
        const SMALLEST_CONTEXT: u64 = 1_000;
        (SMALLEST_CONTEXT..self.size_after(self.trim) / 2).contains(&counted)
    }

    fn size_after(&self, trim: Trim) -> u64 {
        tokens(self.messages_after(trim).iter().map(Message::bytes).sum())
    }

    /// The trim that keeps the next request well inside a context of `window` tokens, if one is due.
    pub(super) fn trim_for(&self, window: u64) -> Option<Record> {
        let (size, older) = (self.size(), self.turns.len().saturating_sub(1));
        if size > window {
            return self.halved();
        }
        // While there is room, the model gets to see the outputs that it has just asked for.
        let harshest = Trim { dropped: older, shortened: older.max(self.trim.shortened) };
        let gain = self.size_after(self.trim).saturating_sub(self.size_after(harshest));
        (size > window / 4 * 3 && gain > window / 16).then(|| self.halfway_to(harshest)).flatten()
    }

    /// `None` if nothing more can go.
    pub(super) fn halved(&self) -> Option<Record> {
        self.halfway_to(Trim { dropped: self.turns.len().saturating_sub(1), shortened: self.turns.len() })
    }

    /// The gentlest trim that saves half of what `harshest` would.
    ///
    /// Going that far keeps trims rare: each one costs the prompt cache and the model's earlier thinking.
    fn halfway_to(&self, harshest: Trim) -> Option<Record> {
        let (now, older) = (self.size_after(self.trim), harshest.dropped.max(self.trim.shortened));
        let shortening = (self.trim.shortened..=older).map(|shortened| Trim { shortened, ..self.trim });
        let dropping = (self.trim.dropped..=harshest.dropped).map(|dropped| Trim { dropped, shortened: older });
        let target = self.size_after(harshest).midpoint(now);
        let trim = shortening.chain(dropping).find(|trim| self.size_after(*trim) <= target).unwrap_or(harshest);
        (self.size_after(trim) < now).then_some(Record::Trimmed { dropped: trim.dropped, shortened: trim.shortened })
    }

    /// A trim that leaves only the task. `None` if nothing else is there.
    pub(super) fn without_turns(&self) -> Option<Record> {
        let all = self.turns.len();
        (self.trim.dropped < all).then_some(Record::Trimmed { dropped: all, shortened: all })
    }

    /// A trim that only gives up earlier thinking. `None` if there is none to give up.
    pub(super) fn without_thinking(&self) -> Option<Record> {
        let any = self.turns.iter().skip(self.trimmed_at).any(|turn| turn.reply.carried.is_some());
        any.then_some(Record::Trimmed { dropped: self.trim.dropped, shortened: self.trim.shortened })
    }
}

impl<'a> Turn<'a> {
    pub(super) fn answered(&self) -> impl Iterator<Item = (&'a ToolCall, &Output<'a>)> {
        self.reply.calls.iter().zip(&self.outputs)
    }

    fn messages(&self, limit: usize, intact: bool) -> impl Iterator<Item = Message<'a>> {
        let reply = self.reply;
        let calls = reply.calls.iter().map(|call| (call, sendable_arguments(call, limit))).collect();
        let assistant =
            Message::Assistant { text: cut(&reply.text, limit), calls, carried: reply.carried.as_ref(), intact };
        let outputs = self.answered().map(move |(call, output)| Message::Tool {
            id: &call.id,
            text: cut(output.text, limit),
            failed: output.failed,
        });
        std::iter::once(assistant).chain(outputs)
    }
}

impl Message<'_> {
    fn bytes(&self) -> usize {
        const FRAMING: usize = 12;
        FRAMING
            + match self {
                Self::User(text) | Self::Tool { text, .. } => text.len(),
                Self::Assistant { text, calls, .. } => {
                    text.len() + calls.iter().map(|(_, arguments)| arguments.to_string().len()).sum::<usize>()
                }
            }
    }
}

/// Services refuse a history that holds arguments which are not a JSON object, though their own model wrote them.
fn sendable_arguments(call: &ToolCall, limit: usize) -> Value {
    let mut arguments: serde_json::Map<_, _> = serde_json::from_str(&call.arguments).unwrap_or_default();
    for value in arguments.values_mut() {
        if let Value::String(text) = value {
            *text = elide(text, limit);
        }
    }
    arguments.into()
}

fn cut(text: &str, limit: usize) -> Cow<'_, str> {
    if text.len() <= limit { text.into() } else { elide(text, limit).into() }
}

pub(super) fn tokens(bytes: usize) -> u64 {
    bytes.div_ceil(BYTES_PER_TOKEN) as u64
}
