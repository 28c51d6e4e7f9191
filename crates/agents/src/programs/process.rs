//! A running agent program that speaks in lines of JSON.

use std::io::{BufRead, BufReader, Read, Write};
use std::sync::mpsc::RecvTimeoutError::{Disconnected, Timeout};
use std::sync::mpsc::{self, Receiver, RecvTimeoutError, Sender, SyncSender};
use std::thread;
use std::time::{Duration, Instant};

use proofrun_model::elide;
use proofrun_sandbox::{Child, Deadline};
use serde_json::Value;

use super::driver::Program;
use crate::retries::TICK;
use crate::transcript::Halt;
use crate::{Ending, Record, SinkError, launch};

/// A line may carry a whole file or picture. A longer one is read as several, none of which is JSON.
const LINE_BYTES: u64 = 32 << 20;
const NOISE_BYTES: usize = 16 << 10;
/// For a program that has said its last word to save its conversation.
const PARTING: Duration = Duration::from_secs(10);

enum Line {
    Message(Value),
    Noise(String),
}

pub(super) struct Process {
    child: Child,
    input: Option<Sender<String>>,
    lines: Receiver<Line>,
    /// What it printed besides its messages.
    noise: String,
}

impl Process {
    pub(super) fn start(program: &mut Program<'_, '_>) -> Result<Self, Halt> {
        let mut child = program.call.sandbox.spawn(&program.launch.policy, &program.launch.command)?;
        let (sender, lines) = mpsc::sync_channel(16);
        listen(child.stdout.take(), true, sender.clone());
        listen(child.stderr.take(), false, sender);
        // A program that does not read must not keep the call from seeing its deadline.
        let (input, pending) = mpsc::channel::<String>();
        if let Some(mut stdin) = child.stdin.take() {
            thread::spawn(move || pending.iter().try_for_each(|text| stdin.write_all(text.as_bytes())));
        }
        program.transcript.activity("waiting for the model");
        Ok(Self { child, input: Some(input), lines, noise: String::new() })
    }

    /// Starts a program that reads its `text`, and nothing more.
    pub(super) fn prompt(program: &mut Program<'_, '_>) -> Result<Self, Halt> {
        let mut process = Self::start(program)?;
        process.send(program.text.clone());
        Ok(Self { input: None, ..process })
    }

    /// A program that has gone is noticed by [`Process::next_message`].
    pub(super) fn send(&mut self, text: String) {
        let _ = self.input.as_ref().map(|input| input.send(text));
    }

    /// The next message, or `None` once the program has ended. `tick` is called now and then meanwhile.
    ///
    /// It fails once the call is cancelled, out of time or out of budget.
    pub(super) fn next_message(
        &mut self,
        program: &mut Program<'_, '_>,
        mut tick: impl FnMut(&mut Program<'_, '_>) -> Result<(), SinkError>,
    ) -> Result<Option<Value>, Halt> {
        loop {
            tick(program)?;
            if let Err(ending) = program.transcript.check_bounds() {
                program.transcript.refused(&self.child.refused())?;
                return Err(ending.into());
            }
            if let Some(loan) = program.loan {
                loan.sync(program.state, program.transcript);
            }
            match self.receive() {
                Err(Timeout) => {}
                heard => return Ok(heard.ok()),
            }
        }
    }

    /// Waits a moment for a message. Noise counts as a time-out.
    fn receive(&mut self) -> Result<Value, RecvTimeoutError> {
        match self.lines.recv_timeout(TICK)? {
            Line::Message(message) => return Ok(message),
            Line::Noise(text) => self.noise.push_str(&text),
        }
        if self.noise.len() > 2 * NOISE_BYTES {
            self.noise = elide(&self.noise, NOISE_BYTES);
        }
        Err(Timeout)
    }

    /// Lets the program end by itself. `ending` is what it has said of its work, if anything.
    pub(super) fn finish(&mut self, ending: Option<Ending>, program: &mut Program<'_, '_>) -> Result<Ending, Halt> {
        self.input = None;
        let start = Instant::now();
        while start.elapsed() < PARTING && !program.call.cancel.is_cancelled() && self.receive() != Err(Disconnected) {}
        let exit = self.child.wait(Deadline::after(PARTING.saturating_sub(start.elapsed())), program.call.cancel)?;
        program.transcript.refused(&self.child.refused())?;
        let ending = ending.unwrap_or_else(|| launch::unexpected(exit, &self.noise));
        if !matches!(ending, Ending::Stopped { .. }) && !self.noise.trim().is_empty() {
            program.transcript.record(Record::Output { text: std::mem::take(&mut self.noise) })?;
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
