//! A running agent program that speaks in lines of JSON.

use std::io::{BufRead, BufReader, Read, Write};
use std::sync::mpsc::{self, Receiver, RecvTimeoutError, Sender, SyncSender};
use std::thread;
use std::time::{Duration, Instant};

use proofrun_sandbox::{Child, Deadline};
use serde_json::Value;

use super::driver::Visit;
use crate::elide::elide;
use crate::patience::TICK;
use crate::transcript::Halt;
use crate::{Ending, Record, launch};

/// A line may carry a whole file or picture. A longer one is read as several, none of which is JSON.
const LINE_BYTES: u64 = 32 << 20;
const NOISE_BYTES: usize = 16 << 10;
/// For a program that has said its last word to save its conversation.
const PARTING: Duration = Duration::from_secs(10);

enum Line {
    Message(Value),
    Noise(String),
}

pub(super) enum Heard {
    Message(Value),
    Nothing,
    /// The program has ended.
    End,
}

pub(super) struct Process {
    child: Child,
    input: Option<Sender<String>>,
    lines: Receiver<Line>,
    /// What it printed besides its messages.
    noise: String,
}

impl Process {
    pub(super) fn start(visit: &mut Visit<'_, '_>) -> Result<Self, Halt> {
        let mut child = visit.call.sandbox.spawn(&visit.launch.policy, &visit.launch.command)?;
        let (sender, lines) = mpsc::sync_channel(16);
        listen(child.stdout.take(), true, sender.clone());
        listen(child.stderr.take(), false, sender);
        // A program that does not read must not keep the call from seeing its deadline.
        let (input, pending) = mpsc::channel::<String>();
        if let Some(mut stdin) = child.stdin.take() {
            thread::spawn(move || pending.iter().try_for_each(|text| stdin.write_all(text.as_bytes())));
        }
        visit.transcript.activity("waiting for the model");
        Ok(Self { child, input: Some(input), lines, noise: String::new() })
    }

    /// A program that has gone is noticed by [`Process::hear`].
    pub(super) fn send(&mut self, text: String) {
        let _ = self.input.as_ref().map(|input| input.send(text));
    }

    pub(super) fn close_input(&mut self) {
        self.input = None;
    }

    /// Waits a moment for a message. It fails once the call is cancelled, out of time or out of budget.
    pub(super) fn hear(&mut self, visit: &mut Visit<'_, '_>) -> Result<Heard, Halt> {
        if let Err(ending) = visit.transcript.check_bounds() {
            visit.transcript.refused(&self.child.refused())?;
            return Err(ending.into());
        }
        if let Some(loan) = visit.loan {
            loan.tend(visit.state, visit.transcript);
        }
        Ok(self.receive())
    }

    fn receive(&mut self) -> Heard {
        match self.lines.recv_timeout(TICK) {
            Ok(Line::Message(message)) => return Heard::Message(message),
            Ok(Line::Noise(text)) => self.noise.push_str(&text),
            Err(RecvTimeoutError::Timeout) => {}
            Err(RecvTimeoutError::Disconnected) => return Heard::End,
        }
        if self.noise.len() > 2 * NOISE_BYTES {
            self.noise = elide(&self.noise, NOISE_BYTES);
        }
        Heard::Nothing
    }

    /// Lets the program end by itself. `ending` is what it has said of its work, if anything.
    pub(super) fn finish(&mut self, ending: Option<Ending>, visit: &mut Visit<'_, '_>) -> Result<Ending, Halt> {
        self.close_input();
        let start = Instant::now();
        while start.elapsed() < PARTING && !visit.call.cancel.is_cancelled() && !matches!(self.receive(), Heard::End) {}
        let exit = self.child.wait(Deadline::after(PARTING.saturating_sub(start.elapsed())), visit.call.cancel)?;
        visit.transcript.refused(&self.child.refused())?;
        let ending = ending.unwrap_or_else(|| launch::unexpected(exit, &self.noise));
        if !matches!(ending, Ending::Stopped { .. }) && !self.noise.trim().is_empty() {
            visit.transcript.record(Record::Output { text: std::mem::take(&mut self.noise) })?;
        }
        Ok(ending)
    }
}

fn listen(pipe: Option<impl Read + Send + 'static>, speaks_json: bool, sender: SyncSender<Line>) {
    let Some(mut pipe) = pipe.map(BufReader::new) else { return };
    thread::spawn(move || {
        loop {
            let mut bytes = Vec::new();
            if !matches!(pipe.by_ref().take(LINE_BYTES).read_until(b'\n', &mut bytes), Ok(1..)) {
                return;
            }
            let line = match speaks_json.then(|| serde_json::from_slice(&bytes)) {
                Some(Ok(message @ Value::Object(_))) => Line::Message(message),
                _ => Line::Noise(elide(&String::from_utf8_lossy(&bytes), NOISE_BYTES)),
            };
            if sender.send(line).is_err() {
                return;
            }
        }
    });
}
