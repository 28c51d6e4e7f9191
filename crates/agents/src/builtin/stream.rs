//! One HTTP request, read on a thread of its own so that the caller can give up on it at any moment.

use std::io::{self, BufRead, BufReader, Read};
use std::sync::mpsc::{self, Receiver, SyncSender};
use std::thread;

use serde_json::Value;
use ureq::RequestBuilder;
use ureq::typestate::WithBody;

use crate::fault::Fault;

/// Far more than the longest reply takes, even at one token an event.
const MAX_STREAM_BYTES: u64 = 128 << 20;
const MAX_ERROR_BYTES: u64 = 64 << 10;

pub(super) enum Item {
    Event(Value),
    /// The stream's own sign that nothing is missing.
    Done,
    Fault(Fault),
}

/// Sends `body`. The channel closes with the stream; dropping it hangs up at the next event.
pub(super) fn post(request: RequestBuilder<WithBody>, body: String) -> Receiver<Item> {
    let (sender, receiver) = mpsc::sync_channel(256);
    thread::spawn(move || {
        if let Err(fault) = exchange(request, body, &sender) {
            let _ = sender.send(Item::Fault(fault));
        }
    });
    receiver
}

fn exchange(request: RequestBuilder<WithBody>, body: String, sender: &SyncSender<Item>) -> Result<(), Fault> {
    let response = request.content_type("application/json").send(body).map_err(|error| Fault::of_transport(&error))?;
    let (head, body) = response.into_parts();
    if !head.status.is_success() {
        let mut bytes = Vec::new();
        // The status alone is enough to go on.
        let _ = body.into_reader().take(MAX_ERROR_BYTES).read_to_end(&mut bytes);
        return Err(Fault::of_response(head.status.as_u16(), &head.headers, &String::from_utf8_lossy(&bytes)));
    }
    let broken = |error: io::Error| Fault::passing(format!("the stream broke: {error}"));
    let mut reader = BufReader::new(body.into_reader().take(MAX_STREAM_BYTES));
    // A server may ignore `stream`, and its content type is not to be relied on.
    if reader.fill_buf().map_err(broken)?.trim_ascii_start().starts_with(b"{") {
        return deliver(&io::read_to_string(reader).map_err(broken)?, sender).map(drop);
    }
    let mut data = String::new();
    for line in reader.lines() {
        let line = line.map_err(broken)?;
        if let Some(more) = line.trim_start_matches('\u{feff}').strip_prefix("data:") {
            data.extend([more, "\n"]);
        } else if line.is_empty() && !deliver(&std::mem::take(&mut data), sender)? {
            return Ok(());
        }
    }
    deliver(&data, sender).map(drop)
}

/// Returns whether to read on.
fn deliver(data: &str, sender: &SyncSender<Item>) -> Result<bool, Fault> {
    let event: Value = match data.trim() {
        "" => return Ok(true),
        "[DONE]" => {
            let _ = sender.send(Item::Done);
            return Ok(false);
        }
        json => {
            serde_json::from_str(json).map_err(|error| Fault::passing(format!("the stream is garbled: {error}")))?
        }
    };
    if let Some(fault) = Fault::of_event(&event) {
        return Err(fault);
    }
    let is_last = matches!(event["type"].as_str(), Some("message_stop" | "response.completed" | "response.incomplete"));
    Ok(sender.send(Item::Event(event)).is_ok() && !is_last)
}
