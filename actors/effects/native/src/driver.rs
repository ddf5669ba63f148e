//! Moves lines, orders and signals between one process and Marina, and ends a process that misbehaves.

use std::time::Duration;

use marina_engine::agents::native::{AgentInput, Signal};
use marina_process::{Ending, Peer, Streamed};
use serde_json::Value;
use tokio::io::{AsyncBufReadExt, AsyncReadExt, AsyncWriteExt, BufReader};
use tokio::net::unix::pipe;
use tokio::sync::mpsc;
use tokio::time::{Instant, sleep};

use crate::conversation::{Conversation, Phase, Protocol, Turn};
use crate::stray_output::StrayOutput;

const MIB: usize = 1024 * 1024;
/// A line can hold an image, or a file twice.
pub(crate) const MAX_LINE_BYTES: usize = 32 * MIB;
const MAX_UNSENT_BYTES: usize = 32 * MIB;
const MAX_START_TIME: Duration = Duration::from_secs(60);
const MAX_INTERRUPT_TIME: Duration = Duration::from_secs(5);
/// How long an exit and the end of output wait for each other. A stray descendant can hold the pipe open.
pub(crate) const EXIT_GRACE: Duration = Duration::from_millis(500);

enum Stop {
    Dismissed,
    Left,
    Failed(String),
}

struct Driver {
    peer: Peer,
    input: pipe::Sender,
    output: BufReader<pipe::Receiver>,
    protocol: Box<dyn Protocol>,
    talk: Conversation,
    patience: Duration,
    started: Instant,
    last_active: Instant,
    stray_output: StrayOutput,
}

pub(crate) async fn drive(
    (peer, input, output): (Peer, pipe::Sender, pipe::Receiver),
    protocol: Box<dyn Protocol>,
    talk: Conversation,
    patience: Duration,
    mut orders: mpsc::UnboundedReceiver<AgentInput>,
    signals: mpsc::Sender<Signal>,
) {
    let (output, started, stray_output) = (BufReader::new(output), Instant::now(), StrayOutput::default());
    let mut driver =
        Driver { peer, input, output, protocol, talk, patience, started, last_active: started, stray_output };
    let stop = driver.converse(&mut orders, &signals).await;
    drop(orders);
    for signal in driver.end(stop).await {
        if signals.send(signal).await.is_err() {
            break;
        }
    }
}

impl Driver {
    async fn converse(
        &mut self,
        orders: &mut mpsc::UnboundedReceiver<AgentInput>,
        signals: &mpsc::Sender<Signal>,
    ) -> Stop {
        self.protocol.greet(&mut self.talk);
        let mut line = Vec::new();
        loop {
            self.talk.begin_next_turn(&mut *self.protocol);
            if self.talk.unsent.len() > MAX_UNSENT_BYTES {
                self.talk.give_up(&format!("left more than {} MiB of input unread.", MAX_UNSENT_BYTES / MIB));
            }
            if let Phase::Failed(reason) = &self.talk.phase {
                return Stop::Failed(reason.clone());
            }
            // While Marina is behind, the agent is neither read nor blamed for its silence.
            let is_behind = !self.talk.signals.is_empty();
            let (time_left, lapse) = self.time_left().unwrap_or((Duration::MAX, ""));
            // Checked here, since a timer never wins against an agent that prints without pause.
            if time_left.is_zero() && !is_behind {
                self.stray_output.note(&line);
                self.talk.give_up(lapse);
                continue;
            }
            let mut output = (&mut self.output).take((MAX_LINE_BYTES + 1 - line.len()) as u64);
            tokio::select! {
                order = orders.recv() => {
                    let Some(order) = order else { return Stop::Dismissed };
                    self.last_active = Instant::now();
                    self.talk.obey(order, &mut *self.protocol);
                }
                () = signals.closed() => return Stop::Dismissed,
                Ok(permit) = signals.reserve(), if is_behind => {
                    self.last_active = Instant::now();
                    if let Some(signal) = self.talk.signals.pop_front() {
                        permit.send(signal);
                    }
                }
                written = self.input.write(self.talk.unsent.as_slices().0), if !self.talk.unsent.is_empty() => {
                    // One that has closed its input may still have something to say.
                    self.talk.unsent.drain(..written.unwrap_or(self.talk.unsent.len()));
                }
                read = output.read_until(b'\n', &mut line), if !is_behind => {
                    if read.is_err() || line.is_empty() {
                        return Stop::Left;
                    }
                    self.receive(&std::mem::take(&mut line));
                }
                () = async { self.peer.exited().await; sleep(EXIT_GRACE).await }, if !is_behind => {
                    self.stray_output.note(&line);
                    return Stop::Left;
                }
                () = sleep(time_left), if !is_behind => {}
            }
        }
    }

    fn receive(&mut self, line: &[u8]) {
        if line.len() > MAX_LINE_BYTES {
            return self.talk.give_up(&format!("printed a line of more than {} MiB.", MAX_LINE_BYTES / MIB));
        }
        match serde_json::from_slice(line) {
            Ok(message @ Value::Object(_)) => {
                self.last_active = Instant::now();
                self.protocol.receive(&message, &mut self.talk);
            }
            _ => self.stray_output.note(line),
        }
    }

    /// The time that the agent has left, with what to say of the agent when that has run out.
    fn time_left(&self) -> Option<(Duration, &'static str)> {
        let (since, limit, lapse) = match self.talk.phase {
            Phase::Starting => {
                (self.started, self.patience.min(MAX_START_TIME), "did not get ready in time, and was ended.")
            }
            Phase::Turn(Turn { interrupted_at: Some(at), .. }) => {
                (at, MAX_INTERRUPT_TIME, "did not stop when it was interrupted, and was ended.")
            }
            Phase::Turn(_) if !self.talk.waits_for_marina() => {
                (self.last_active, self.patience, "was silent for too long, and was ended.")
            }
            _ => return None,
        };
        Some((limit.saturating_sub(since.elapsed()), lapse))
    }

    /// Returns the last signals once the process is gone, so that whoever reads `Exited` may resume at once.
    async fn end(mut self, stop: Stop) -> impl Iterator<Item = Signal> {
        if matches!(self.talk.phase, Phase::Turn(_)) {
            self.talk.obey(AgentInput::Interrupt, &mut *self.protocol);
        }
        // A last interrupt or denial goes out if the pipe has room for it.
        let _ = self.input.try_write(self.talk.unsent.make_contiguous());
        // In mid-turn, Claude takes the end of its input for a denial and calls its model again.
        let _open_input = (!matches!(self.talk.phase, Phase::Idle)).then_some(self.input);
        let grace = if matches!(stop, Stop::Left) { EXIT_GRACE } else { Duration::ZERO };
        // An agent that saves its conversation as it ends must not block on a full pipe, or die of a closed one.
        let discard =
            tokio::spawn(async move { tokio::io::copy(&mut self.output, &mut tokio::io::sink()).await });
        let outcome = self.peer.end(grace).await;
        discard.abort();
        if let Some(Ok(Streamed { stderr, .. })) = &outcome {
            self.stray_output.note(stderr);
        }
        let program = &self.talk.program;
        let reason = match (stop, outcome) {
            (Stop::Dismissed, _) => None,
            (_, Some(Err(error))) => Some(error.to_string()),
            (Stop::Failed(reason), _) => Some(reason),
            (Stop::Left, Some(Ok(Streamed { ending, .. }))) if ending != Ending::Cancelled => {
                Some(format!("`{program}` {ending}."))
            }
            (Stop::Left, _) => Some(format!("`{program}` closed its output, and was ended.")),
        };
        self.talk.withdraw(|_| true);
        self.talk.signal(Signal::Exited(reason.map(|reason| self.stray_output.after(reason))));
        self.talk.signals.into_iter()
    }
}
