//! An agent in its one-shot mode: a process for each turn, which asks Marina for no leave.

mod arguments;
mod inbox;
mod log;
mod report;

use std::io;
use std::path::PathBuf;
use std::time::Duration;

use marina_engine::agents::native::{AgentInput, Harness, Launch, Signal, TurnEnd};
use marina_process::{Command, Ending, Peer, Streamed};
use tokio::io::{AsyncBufReadExt, AsyncReadExt, AsyncWriteExt, BufReader};
use tokio::sync::mpsc;
use tokio::time::{Instant, interval, sleep_until};

use self::inbox::Inbox;
use self::log::Log;
use self::report::Report;
use crate::Settings;
use crate::driver::{EXIT_GRACE, MAX_LINE_BYTES};
use crate::stray_output::StrayOutput;

const INBOX_INTERVAL: Duration = Duration::from_millis(100);

#[derive(Clone, Default)]
pub struct Options {
    /// An agent that can may start others.
    pub subagents: bool,
    /// Where the latest runs' output is kept.
    pub logs: PathBuf,
}

pub(crate) struct Headless {
    harness: Harness,
    program: String,
    command: Command,
    directory: PathBuf,
    subagents: bool,
    patience: Duration,
    log: Log,
}

impl Headless {
    pub(crate) fn new(
        harness: Harness,
        program: String,
        command: Command,
        launch: &Launch,
        settings: &Settings,
    ) -> io::Result<Self> {
        let Settings { headless: Options { subagents, logs }, environment, patience, .. } = settings;
        let (log, directory) =
            (Log::create(logs, &launch.name, environment)?, launch.directory.clone().into());
        let command = arguments::prepare(command, harness, *subagents)?;
        Ok(Self { harness, program, command, directory, subagents: *subagents, patience: *patience, log })
    }

    /// A new process remembers nothing, so each is told all that the earlier ones were.
    pub(crate) async fn drive(
        mut self,
        mut orders: mpsc::UnboundedReceiver<AgentInput>,
        signals: mpsc::Sender<Signal>,
    ) {
        let mut told = String::new();
        drop(signals.send(Signal::Ready).await);
        while let Some(order) = orders.recv().await {
            let AgentInput::Prompt(prompt) = order else { continue };
            told += &prompt;
            let mut report = Report::default();
            let end = self.turn(told.clone(), &mut report, &mut orders, &signals).await;
            let end = end
                .unwrap_or_else(|cause| TurnEnd::Failed(format!("Cannot start `{}`: {cause}", self.program)));
            let Report { text, model, spent, .. } = report;
            told += &format!("\n\nYou have worked on that already, and said: {text}\n\n");
            let last = [Signal::Text(text), spent.ended(end)];
            for signal in model.map(Signal::Model).into_iter().chain(last) {
                drop(signals.send(signal).await);
            }
        }
        drop(signals.send(Signal::Exited(None)).await);
    }

    async fn turn(
        &mut self,
        prompt: String,
        report: &mut Report,
        orders: &mut mpsc::UnboundedReceiver<AgentInput>,
        signals: &mpsc::Sender<Signal>,
    ) -> io::Result<TurnEnd> {
        let mut inbox = Inbox::open(&self.directory)?;
        let (command, given) =
            arguments::complete(self.command.clone(), self.harness, self.subagents, prompt);
        let (peer, mut input, output) = Peer::start(command)?;
        tokio::spawn(async move { input.write_all(given.as_bytes()).await });
        let (mut output, mut line, mut stray_output) =
            (BufReader::new(output), Vec::new(), StrayOutput::default());
        let (mut looks, mut heard_at) = (interval(INBOX_INTERVAL), Instant::now());
        // `None` if its output ended by itself.
        let cut = loop {
            let mut bounded = (&mut output).take(MAX_LINE_BYTES.saturating_sub(line.len()) as u64);
            tokio::select! {
                order = orders.recv() => match order {
                    Some(AgentInput::Pictures { id, taken }) => inbox.answer(id, taken),
                    Some(AgentInput::Interrupt) | None => break Some(TurnEnd::Interrupted),
                    Some(_) => {}
                },
                read = bounded.read_until(b'\n', &mut line) => {
                    if read.is_err() || line.is_empty() {
                        break None;
                    }
                    self.log.write(&line);
                    match serde_json::from_slice(&line) {
                        Ok(event) => report.read(self.harness, &event),
                        Err(_) => stray_output.note(&line),
                    }
                    (line, heard_at) = (Vec::new(), Instant::now());
                }
                _ = looks.tick() => for (id, batch) in inbox.look() {
                    drop(signals.send(Signal::Shoots { id, batch }).await);
                },
                () = sleep_until(heard_at + self.patience) => {
                    break Some(TurnEnd::Failed(format!("`{}` was silent for too long, and was ended.", self.program)));
                }
            }
        };
        let outcome = peer.end(if cut.is_none() { EXIT_GRACE * 10 } else { Duration::ZERO }).await;
        let Streamed { ending, stderr } = outcome.ok_or(io::ErrorKind::Other)?.map_err(io::Error::other)?;
        self.log.write(&stderr);
        stray_output.note(&stderr);
        Ok(cut.unwrap_or_else(|| self.judge(report, ending, stray_output)))
    }

    fn judge(&self, report: &mut Report, ending: Ending, stray_output: StrayOutput) -> TurnEnd {
        match report.failure.take().filter(|why| !why.is_empty() || ending.success()) {
            Some(why) => TurnEnd::Failed(why),
            None if report.is_complete && ending.success() => TurnEnd::Finished,
            None => TurnEnd::Failed(
                stray_output.after(format!("`{}` {ending}, and gave no result.", self.program)),
            ),
        }
    }
}
