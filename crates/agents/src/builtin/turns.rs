//! The loop: each turn the model asks for tools or stops.
//!
//! All its state is the conversation's records, so after a crash or a park it goes on from wherever they end.

use proofrun_config::Role;

use super::client::Client;
use super::context::{Conversation, Turn};
use super::tools::{self, SUBMIT};
use crate::transcript::{Halt, Transcript};
use crate::{Call, Ending, Record};

const SUBMIT_NOW: &str = "You stopped without a result. Call `submit` now.";
const CUT_SHORT: &str = "Your reply was cut off at the limit on its length. Go on in smaller steps.";

pub(super) fn converse(
    client: &mut Client<'_>,
    call: &Call<'_>,
    transcript: &mut Transcript<'_>,
) -> Result<Ending, Halt> {
    open(call, transcript)?;
    let mut left = call.turns;
    let mut reminded = false;
    loop {
        run_unanswered_calls(call, transcript, left)?;
        if let Some(ending) = conclusion(transcript.records()) {
            return Ok(ending);
        }
        if let Some(ending) = call.interruption() {
            return Ok(ending);
        }
        // A reply that asks for nothing, and yet does not end the call.
        let idle = Conversation::of(transcript.records())
            .open_turn()
            .and_then(|turn| turn.reply.calls.is_empty().then_some(turn.reply.cut_short));
        if call.needs_result() && (left == 0 || idle == Some(false) && reminded) {
            return Ok(Ending::Malformed { problem: "no result was given to the tool `submit`".into() });
        }
        if left == 0 {
            return Ok(Ending::TurnCap);
        }
        transcript.check_bounds()?;
        if let Some(cut_short) = idle {
            reminded |= !cut_short;
            transcript.say(&format!(
                "{}\n\n{}",
                if cut_short { CUT_SHORT } else { SUBMIT_NOW },
                turns_left(call, left)
            ))?;
        }
        let must_submit = call.needs_result() && (left == 1 || idle == Some(false));
        let reply = client.ask(call, transcript, must_submit)?;
        transcript.record(Record::Reply(reply))?;
        left -= 1;
    }
}

/// Says what this attempt has to say.
fn open(call: &Call<'_>, transcript: &mut Transcript<'_>) -> Result<(), Halt> {
    let begun = transcript.records().any(|record| matches!(record, Record::Prompt { .. }));
    if begun && call.resumed {
        return Ok(());
    }
    let text = call.follow_up.filter(|_| begun).unwrap_or(call.prompt);
    let how = if call.needs_result() {
        "Hand in your result by calling the tool `submit`."
    } else {
        "When you are done, just stop, or call the tool `submit` if you have a result to give."
    };
    Ok(transcript.say(&format!("{}\n\n{how} {}", text.trim_end(), turns_left(call, call.turns)))?)
}

/// Runs the last reply's tool calls that have no stored output.
fn run_unanswered_calls(call: &Call<'_>, transcript: &mut Transcript<'_>, left: u32) -> Result<(), Halt> {
    loop {
        let conversation = Conversation::of(transcript.records());
        let Some(turn) = conversation.turns.last() else { return Ok(()) };
        let Some(tool) = turn.reply.calls.get(turn.outputs.len()).cloned() else { return Ok(()) };
        let is_last = turn.outputs.len() + 1 == turn.reply.calls.len();
        let refusal = refusal(turn, left);
        transcript.activity(&tools::describe(&tool));
        let outcome = match refusal {
            Some(why) => Err(why.into()),
            None => tools::run(call, &tool)?,
        };
        // In this order, a stored output never speaks of an edit that a crash has lost.
        if tools::may_edit(&tool) {
            transcript.checkpoint()?;
        }
        let failed = outcome.is_err();
        let mut text = outcome.unwrap_or_else(|problem| format!("Error: {problem}"));
        if is_last && left > 0 && (failed || tool.name != SUBMIT) {
            text = format!("{}\n\n{}", text.trim_end(), turns_left(call, left));
        }
        transcript.record(Record::ToolOutput { id: tool.id, text: transcript.sink.mask(&text), failed })?;
    }
}

/// Why the turn's next tool call is not run at all.
fn refusal(turn: &Turn<'_>, left: u32) -> Option<&'static str> {
    let submits = turn.reply.calls.get(turn.outputs.len())?.name == SUBMIT;
    let edit_failed = turn.answered().any(|(call, output)| output.failed && tools::may_edit(call));
    (submits && edit_failed && left > 0).then_some("not submitted, because an earlier call of this turn failed")
}

/// The ending that the conversation has come to, if it has.
pub(super) fn conclusion<'a>(records: impl IntoIterator<Item = &'a Record>) -> Option<Ending> {
    let conversation = Conversation::of(records);
    let turn = conversation.open_turn().filter(|turn| turn.outputs.len() == turn.reply.calls.len())?;
    if let Some((submit, _)) = turn.answered().filter(|(call, output)| call.name == SUBMIT && !output.failed).last() {
        return Some(Ending::Stopped { result: tools::arguments(submit).ok() });
    }
    let stopped = turn.reply.calls.is_empty() && !turn.reply.cut_short;
    (stopped && conversation.role == Some(Role::Implement)).then_some(Ending::Stopped { result: None })
}

fn turns_left(call: &Call<'_>, left: u32) -> String {
    match left {
        1 if call.needs_result() => "[This is your last turn: call `submit`.]".into(),
        1 => "[This is your last turn.]".into(),
        _ => format!("[{left} turns left.]"),
    }
}
